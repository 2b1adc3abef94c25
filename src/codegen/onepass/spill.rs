//! Stack slots for the values that lose their registers.

use alloc::vec::Vec;

use super::OnePass;
use crate::codegen::backend::Backend;
use crate::codegen::moves::{Move, Place};
use crate::codegen::vcode::VReg;
use crate::entity::{Id, IdVec};
use crate::lir::{Op, Type};
use crate::target::{Reg, RegSet};

const NONE: u32 = u32::MAX;
/// Every scalar takes this much, so that any can have another's slot.
const SCALAR_BYTES: u32 = 8;

#[derive(Default)]
pub(super) struct Slots {
    /// It ends at the last value that has a slot.
    pub offsets: IdVec<VReg, u32>,
    /// Those that the instruction at hand has freed, and may still use.
    ended: Vec<u32>,
    free: Vec<u32>,
    /// Those freed in the loop at hand. A value that lives round the loop would share one with the last owner.
    free_in_loop: Vec<u32>,
    in_loop: bool,
}

impl Slots {
    pub fn clear(&mut self) {
        self.offsets.clear();
        self.ended.clear();
        self.free.clear();
        self.free_in_loop.clear();
        self.in_loop = false;
    }

    #[inline(always)]
    pub fn recycle(&mut self) {
        if !self.ended.is_empty() {
            if self.in_loop { &mut self.free_in_loop } else { &mut self.free }.append(&mut self.ended);
        }
    }

    pub fn set_in_loop(&mut self, in_loop: bool) {
        self.in_loop = in_loop;
        if !in_loop {
            self.free.append(&mut self.free_in_loop);
        }
    }
}

impl<B: Backend> OnePass<'_, B> {
    /// Empties a register outside `avoid` that suits `vreg`.
    #[cold]
    pub(super) fn evict_for(&mut self, vreg: VReg, avoid: RegSet) -> Reg {
        let candidates =
            (self.occupied & self.available & self.registers.suiting(self.cx.out.code.vregs[vreg].ty)) - avoid;
        let cost = |reg: &Reg| {
            let location = self.cx.out.code.vregs[self.buffers.holders[reg.index()]];
            (!location.is_spilled, location.origin)
        };
        let reg = candidates.min_by_key(cost).expect("no instruction needs more registers than there are");
        self.evict(reg);
        reg
    }

    /// Reloads the value that the code below expects in `reg`, so that above this point it is only in its slot.
    pub(super) fn evict(&mut self, reg: Reg) {
        let vreg = self.buffers.holders[reg.index()];
        let from = self.spill(vreg);
        self.emit_move(Move { from, to: Place::Reg(reg), ty: self.cx.out.code.vregs[vreg].ty });
        self.release(reg, vreg);
    }

    /// Has the definition of `vreg` store it.
    pub(super) fn spill(&mut self, vreg: VReg) -> Place {
        (self.cx.out.code.vregs[vreg].is_spilled, self.has_spilled) = (true, true);
        self.give_slot(vreg);
        Place::Slot(vreg)
    }

    pub(super) fn give_slot(&mut self, vreg: VReg) {
        if self.buffers.slots.offsets.get(vreg).is_some_and(|&offset| offset != NONE) {
            return;
        }
        self.start_locals();
        let (location, slots) = (self.cx.out.code.vregs[vreg], &mut self.buffers.slots);
        let is_local = (self.cx.first..=self.cx.value.0).contains(&location.origin.0)
            && self.cx.function.insts[location.origin].op != Op::Param;
        let offset = match location.ty {
            Type::V128 => self.out.frame.reserve(16, 16),
            _ => {
                let used = if is_local { slots.free_in_loop.pop() } else { None };
                used.or_else(|| slots.free.pop()).unwrap_or_else(|| self.out.frame.reserve(SCALAR_BYTES, SCALAR_BYTES))
            }
        };
        (slots.offsets.len()..=vreg.index()).for_each(|_| _ = slots.offsets.push(NONE));
        slots.offsets[vreg] = offset;
    }

    /// At the definition of `vreg`, which is in `reg`.
    #[inline(always)]
    pub(super) fn store_if_spilled(&mut self, vreg: VReg, reg: Reg) {
        if vreg.index() < self.buffers.slots.offsets.len() {
            self.store_and_end_slot(vreg, reg);
        }
    }

    #[inline(never)]
    fn store_and_end_slot(&mut self, vreg: VReg, reg: Reg) {
        if self.cx.out.code.vregs[vreg].is_spilled {
            self.emit_move(Move { from: Place::Reg(reg), to: Place::Slot(vreg), ty: self.cx.out.code.vregs[vreg].ty });
        }
        self.end_slot(vreg);
    }

    /// At the definition of `vreg`, above which its slot is free.
    #[inline]
    pub(super) fn end_slot(&mut self, vreg: VReg) {
        let (location, slots) = (&mut self.cx.out.code.vregs[vreg], &mut self.buffers.slots);
        if let Some(&offset) = slots.offsets.get(vreg).filter(|&&offset| offset != NONE && !location.is_pinned) {
            // Pinned, it cannot end twice, as a value that two branches have computed for themselves would.
            (location.is_spilled, location.is_pinned) = (false, true);
            slots.ended.push(offset);
        }
    }

    fn start_locals(&mut self) {
        if !self.out.frame.has_locals() {
            self.out.frame.leave_room(self.cx.outgoing_bound());
        }
    }

    /// Gives a place to the slots and the conversion area that lowering has asked for.
    #[inline(always)]
    pub(super) fn place_locals(&mut self) {
        if self.cx.out.needs.conversion > 0 || !self.cx.out.needs.slots.is_empty() {
            self.place_new_locals();
        }
    }

    #[inline(never)]
    fn place_new_locals(&mut self) {
        self.start_locals();
        self.out.frame.place(self.cx.function, &mut self.cx.out.needs);
    }
}
