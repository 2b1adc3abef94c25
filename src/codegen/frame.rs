//! The stack frame. From the stack pointer up it has the ABI's header, outgoing arguments, locals and saved registers.
//! The locals are the conversion area, spills and slots.

use alloc::vec::Vec;

use super::vcode::VCode;
use crate::entity::{IdVec, align_up, sort};
use crate::lir::{Convention, Function, SlotId};
use crate::target::{Reg, RegClass, RegSet, Target};

/// Every ABI here aligns the stack to this at a call.
const STACK_ALIGNMENT: u32 = 16;

/// The smallest page, and so the smallest guard below a stack. A larger frame touches each page as it grows.
pub(crate) const PROBE_INTERVAL: u32 = 4096;

/// A part of the stack that lowering can name before it has an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    /// That of an `Op::Slot`.
    Slot(SlotId),
    /// Where a value changes its register class.
    Conversion,
    /// From where the stack pointer will be on entry to a callee.
    Outgoing,
    /// From where the stack pointer was on entry to this function.
    Incoming,
}

/// What lowering found that the frame must hold.
#[derive(Default)]
pub(crate) struct Needs {
    /// The most that one call takes for its stack arguments, if there is any call.
    pub outgoing_bytes: Option<u32>,
    /// The size of the conversion area.
    pub conversion: u32,
    /// How many cells of it have been handed out.
    pub conversions: u32,
    /// In any order, and with repeats.
    pub slots: Vec<SlotId>,
    /// Whether lowering has named a slot or the conversion area since this was cleared.
    pub is_touched: bool,
}

#[derive(Default)]
pub(crate) struct Frame {
    /// How far the prologue moves the stack pointer in all. Zero if there is no frame.
    pub size: u32,
    /// The size of a frame that fits below the stack pointer, and so needs no move.
    in_red_zone: u32,
    pub makes_calls: bool,
    pub uses_vectors: bool,
    pub saved: RegSet,
    /// If it uses vectors: the numbers of the vector registers that it may change, as the floating-point class has them.
    pub changed_vectors: RegSet,
    /// Those of them that it saves, and the local where they go, with VRSAVE after them.
    saved_vectors: RegSet,
    vector_saves: u32,
    target: Target,
    has_locals: bool,
    /// Where the locals so far end.
    end: u32,
    conversion: u32,
    conversion_bytes: u32,
    slots: IdVec<SlotId, u32>,
}

impl Frame {
    /// Starts on the frame of `function`.
    #[inline]
    pub fn start(&mut self, function: &Function, target: Target, uses_vectors: bool) {
        (self.target, self.uses_vectors, self.makes_calls) = (target, uses_vectors, false);
        (self.has_locals, self.end, self.conversion_bytes, self.in_red_zone) = (false, 0, 0, 0);
        self.slots.reset(function.slots.len(), 0);
    }

    fn header(&self) -> u32 {
        self.target.abi_spec().first_stack_arg - self.target.abi_spec().pushed_by_call
    }

    pub fn has_locals(&self) -> bool {
        self.has_locals
    }

    /// Leaves `bytes` below the locals for outgoing arguments. It comes before the first local is given its place.
    pub fn leave_room(&mut self, bytes: u32) {
        (self.has_locals, self.end) = (true, self.header() + bytes);
    }

    /// The offset of a new local.
    pub fn reserve(&mut self, bytes: u32, alignment: u32) -> u32 {
        let start = align_up(self.end, alignment);
        self.end = start + bytes;
        start
    }

    /// Gives a place to the conversion area and to each slot that `needs` has, unless it has one.
    pub fn place(&mut self, function: &Function, needs: &mut Needs) {
        if needs.conversion > self.conversion_bytes {
            (self.conversion, self.conversion_bytes) =
                (self.reserve(needs.conversion, needs.conversion.min(STACK_ALIGNMENT)), needs.conversion);
        }
        needs.conversion = 0;
        for slot in needs.slots.drain(..) {
            if self.slots[slot] == 0 {
                let (bytes, widest) = (slot_bytes(function, slot), if self.uses_vectors { 16 } else { 8 });
                // One more than the offset, which may be zero.
                self.slots[slot] = self.reserve(bytes, bytes.clamp(4, widest).next_power_of_two()) + 1;
            }
        }
    }

    /// Places all the locals at once, the small slots nearest. Gives the offset of the spill area.
    pub fn place_all(&mut self, function: &Function, needs: &mut Needs, spill_bytes: u32) -> u32 {
        if needs.conversion == 0 && spill_bytes == 0 && needs.slots.is_empty() {
            return 0;
        }
        let mut slots = Vec::from_iter(needs.slots.drain(..).map(|slot| (slot_bytes(function, slot), slot.0)));
        self.leave_room(needs.outgoing_bytes.unwrap_or(0));
        self.place(function, needs);
        let is_wide = self.uses_vectors || self.target.abi_spec().has_vectors;
        let spills = if spill_bytes > 0 { self.reserve(spill_bytes, if is_wide { 16 } else { 8 }) } else { 0 };
        sort(&mut slots);
        needs.slots.extend(slots.into_iter().map(|(_, slot)| SlotId(slot)));
        self.place(function, needs);
        spills
    }

    /// Settles the size, now that the `changed` registers are known. Locals whose offsets have been used `are_fixed`.
    pub fn finish(
        &mut self,
        function: &Function,
        code: &VCode,
        outgoing_bytes: Option<u32>,
        mut changed: RegSet,
        are_fixed: bool,
    ) {
        if self.uses_vectors && self.target.has_vector_registers() {
            changed = self.place_vector_saves(function, code, outgoing_bytes, changed);
        }
        let (abi, header) = (self.target.abi_spec(), self.header());
        self.makes_calls = outgoing_bytes.is_some();
        self.saved =
            if function.signature.convention == Convention::C { changed & abi.callee_saved } else { RegSet::EMPTY };
        let (end, saved_bytes) =
            (self.end.max(header + outgoing_bytes.unwrap_or(0)), self.saves().last().map_or(0, |save| save.1));
        self.size = if end == header && !self.makes_calls && (saved_bytes == 0 || header == 0) {
            saved_bytes
        } else {
            align_up(end + saved_bytes + abi.pushed_by_call, STACK_ALIGNMENT) - abi.pushed_by_call
        };
        let may_move = !self.makes_calls && abi.red_zone > 0 && !(are_fixed && self.has_locals());
        if may_move && self.size <= header + abi.red_zone {
            self.in_red_zone = core::mem::take(&mut self.size);
        }
    }

    /// Makes room to save vector registers. Each shares its number with a floating-point register, so this gives those of
    /// the `changed` that are not only vector registers.
    #[cold]
    fn place_vector_saves(
        &mut self,
        function: &Function,
        code: &VCode,
        outgoing: Option<u32>,
        changed: RegSet,
    ) -> RegSet {
        let (abi, floats) = (self.target.abi_spec(), RegSet::class(RegClass::Float));
        self.changed_vectors = changed & floats;
        self.saved_vectors = if may_save_vectors(function) { changed & abi.saved_vectors } else { RegSet::EMPTY };
        let bytes = 16 * (self.saved_vectors.len() as u32 + u32::from(abi.has_vrsave));
        if bytes > 0 {
            if !self.has_locals {
                self.leave_room(outgoing.unwrap_or(0));
            }
            self.vector_saves = self.reserve(bytes, 16);
        }
        match code.has_floats() {
            _ if function.calls_trace() => changed,
            true => changed - (floats - abi.saved_vectors),
            false => changed - floats,
        }
    }

    /// Each saved vector register, and its offset from the stack pointer.
    #[cfg_attr(feature = "only-750", allow(dead_code, reason = "only AltiVec saves vectors"))]
    pub fn vector_saves(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let first = self.local(self.vector_saves);
        self.saved_vectors.zip(0..).map(move |(reg, index)| (reg, first.wrapping_add(16 * index)))
    }

    /// The offset from the stack pointer of the caller's VRSAVE, where the ABI has one.
    #[cfg_attr(feature = "only-750", allow(dead_code, reason = "only AltiVec saves vectors"))]
    pub fn vrsave(&self) -> u32 {
        self.local(self.vector_saves + 16 * self.saved_vectors.len() as u32)
    }

    /// How far below the stack pointer on entry the function and a call's return address may reach.
    pub fn depth(&self) -> u32 {
        self.size + self.in_red_zone + self.target.abi_spec().pushed_by_call
    }

    /// Each saved register, and how far below the top of the frame it goes.
    pub fn saves(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let (mut left, mut depth, word_bytes) = (self.saved, 0, self.target.word_bytes());
        core::iter::from_fn(move || {
            let reg = left.highest()?;
            left.remove(reg);
            depth += if reg.class() == RegClass::Float { 8 } else { word_bytes };
            Some((reg, depth))
        })
    }

    /// The offset from the stack pointer of the byte `offset` into `area`. It wraps, as addresses do.
    pub fn offset(&self, area: Area, offset: i32) -> u32 {
        let start = match area {
            Area::Slot(slot) => self.local(self.slots[slot] - 1),
            Area::Conversion => self.local(self.conversion),
            Area::Outgoing => self.target.abi_spec().pushed_by_call.wrapping_neg(),
            Area::Incoming => self.size,
        };
        start.wrapping_add_signed(offset)
    }

    /// The offset from the stack pointer of the local that was [reserved](Self::reserve) at `offset`.
    pub fn local(&self, offset: u32) -> u32 {
        offset.wrapping_sub(self.in_red_zone)
    }
}

/// Whether `function` may use the vector registers that a callee must preserve. No vector is kept in one across a call,
/// so neither the host nor whatever unwinds the stack has to restore any for generated code.
pub(crate) fn may_save_vectors(function: &Function) -> bool {
    function.signature.convention == Convention::C && function.calls.is_empty()
}

fn slot_bytes(function: &Function, slot: SlotId) -> u32 {
    (function.insts[function.slots[slot].address].imm as u32).max(1)
}
