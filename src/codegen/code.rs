//! Compiled code: bytes, and all that is needed to place, link and explain them.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use super::convention::stack_area;
use crate::entity::{Span, sort};
use crate::lir::{Callee, CalleeId, Datum, Function, Signature, Trap, Type};
use crate::options::Pass;
use crate::target::{Reg, Target};

/// One function as relocatable machine code. It is entered at its first byte, which must be aligned to 16.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub(crate) name: String,
    pub(crate) target: Target,
    /// As the client gave it, before any type was split into parts.
    pub(crate) signature: Signature,
    /// Instructions, then constants and jump tables.
    pub(crate) bytes: Vec<u8>,
    pub(crate) text_len: u32,
    /// Its loops are laid out for an address that is a multiple of this.
    pub(crate) best_alignment: u32,
    pub(crate) relocations: Vec<Relocation>,
    /// Indexed by `CalleeId`, with their signatures as the client gave them.
    pub(crate) callees: Vec<Callee>,
    pub(crate) exits: Vec<ExitSite>,
    /// In order of number.
    pub(crate) removed_exits: Box<[RemovedExit]>,
    pub(crate) exit_types: Vec<Type>,
    /// Whether a link may go past an exit's veneer.
    pub(crate) short_branches: bool,
    /// Each trap instruction's offset, in order.
    pub(crate) traps: Vec<(u32, Trap)>,
    /// In order of offset.
    pub(crate) recoveries: Vec<Recovery>,
    pub(crate) constants: Vec<PatchableConstant>,
    /// Where each run of instructions with one tag starts, in order.
    pub(crate) tags: Vec<(u32, u64)>,
    /// In order of offset. Empty unless the options asked for them.
    pub(crate) notes: Vec<(u32, Note)>,
    /// Each after the instruction that ends at its offset. Asked for with the notes.
    pub(crate) unwinding: Vec<(u32, Unwind)>,
    /// If the options asked for it, and the function makes calls.
    pub(crate) frame: Option<Box<FrameLayout>>,
}

/// A function's frame as it is at each of its calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FrameLayout {
    pub size: u32,
    /// Each saved register, and how far below the top of the frame it is.
    pub saves: Vec<(Reg, u32)>,
}

/// An access that names a label for its fault, by offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Recovery {
    pub access: u32,
    /// Where control goes on after a fault, with the registers as they are.
    pub landing: u32,
    /// What a jump there may replace: the access, or an instruction just before it.
    pub site: u32,
    /// The first bytes there.
    pub original: [u8; 5],
}

/// An aligned word among the data, which the client may change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PatchableConstant {
    pub number: u32,
    pub offset: u32,
    pub first: Datum,
}

/// A field that depends on where something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relocation {
    /// The field's own, or on PowerPC that of the instruction that holds it.
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationKind {
    /// The displacement of a direct jump or call, which may need a veneer to reach.
    Branch,
    /// Bits 32 to 47 of an address, adjusted for a signed low half.
    Higher16Adjusted,
    /// Bits 16 to 31, likewise.
    High16Adjusted,
    Low16,
    /// The adjusted high half of the distance from the instruction before.
    RelativeHigh16,
    /// The low half of the distance from two instructions before.
    RelativeLow16,
    /// The distance to data from the end of the field, which is last in its instruction.
    Relative32,
    /// The distance to data from this many bytes before the field.
    RelativeBack32(u8),
    Absolute32,
    Absolute64,
}

impl RelocationKind {
    pub fn pointer(target: Target) -> RelocationKind {
        if target.word_bytes() == 8 { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symbol {
    /// An offset in this code.
    Own(u32),
    Callee(CalleeId),
    /// Wherever this entry of `Code::exits` leads.
    Exit(u32),
}

/// A jump that leaves the function, once the frame is gone and the exit's values are placed as a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExitSite {
    /// The client's number. Several sites may share one.
    pub number: u32,
    /// The values' types, as the client gave them, in `Code::exit_types`.
    pub types: Span,
    pub jump: u32,
    /// A conditional branch that leads straight to the jump, and so may be patched to go past it.
    pub guard: Option<Guard>,
    /// For an exit table, whose default case the jump then is.
    pub table: Option<Table>,
}

/// An exit that the client made and that can never be taken. It has no site, and links to it patch nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RemovedExit {
    pub number: u32,
    /// The values' types, in `Code::exit_types`.
    pub types: Span,
    /// The length of an exit table.
    pub cases: Option<u32>,
}

/// A pointer for each case, which the installer fills in. Code jumps through one as a veneer does through its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Table {
    pub offset: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub offset: u32,
    /// The hint that was meant. Its encoding may depend on the branch's direction, which a patch can change.
    pub hint: crate::lir::Likelihood,
}

/// What a listing says about an offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Note {
    /// A block starts here, with a label of this name.
    Label(String),
    /// What the instruction is for: a spill, a reload, part of the prologue.
    Purpose(&'static str),
    /// What a pass did here.
    Pass(Pass, String),
}

/// A change in how to find the caller's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "object"), allow(dead_code, reason = "only an object file needs it"))]
pub(crate) enum Unwind {
    /// The stack pointer went down by this much.
    Grew(i32),
    /// Until the next `Grew`, the stack pointer on entry is this far above the register.
    Anchored(Reg, i32),
    /// The register is at this offset from the stack pointer on entry.
    Saved(Reg, i32),
    /// The return address is in the ABI's slot for it.
    SavedLink,
    /// It is in this register, unless it is saved.
    LinkIn(Reg),
    /// It is in the link register again.
    LinkBack,
    /// The same, and its saved copy no longer counts.
    LinkRestored,
    /// A prologue that is not at the function's start ends here.
    Remember,
    /// All is as it was on entry, in code that runs before that prologue.
    Forget,
    /// All is as that prologue left it.
    Recall,
}

impl Code {
    /// Writes over the bytes from the offset `at` on.
    #[inline(always)]
    pub(crate) fn write<const N: usize>(&mut self, at: u32, bytes: [u8; N]) {
        *self.bytes[at as usize..].first_chunk_mut().expect("there is room") = bytes;
    }

    /// A function from another compiler, so that it can be installed, called and measured. Its `bytes` are installed as
    /// they are, so they must be position-independent, or else linked for the place that they are given.
    pub fn foreign(name: &str, target: Target, signature: Signature, bytes: Vec<u8>) -> Code {
        let (name, text_len) = (name.into(), bytes.len() as u32);
        Code { name, target, signature, bytes, text_len, best_alignment: 1, short_branches: true, ..Code::default() }
    }

    /// Records the exits of `source` that have no site here. `kept` is working memory.
    pub(crate) fn record_removed_exits(&mut self, source: &Function, kept: &mut Vec<u32>) {
        kept.clear();
        kept.extend(self.exits.iter().map(|site| site.number));
        sort(kept);
        let mut removed = Vec::new();
        for &last in &source.exits {
            let (inst, number) = (&source.insts[last], source.insts[last].imm as u32);
            if kept.binary_search(&number).is_err() {
                let types = source.exit_values(last).iter().map(|&value| source.type_of(value));
                // Most of a trace's exits pass the same types, which are then stored once.
                let same = removed.last().map(|exit: &RemovedExit| exit.types);
                let same = same.filter(|span| self.exit_types[span.range()].iter().copied().eq(types.clone()));
                let types = same.unwrap_or_else(|| Span::append(&mut self.exit_types, types));
                removed.push(RemovedExit { number, types, cases: inst.cases() });
            }
        }
        sort(&mut removed);
        removed.dedup_by_key(|exit| exit.number);
        self.removed_exits = removed.into();
    }

    pub(crate) fn passed_by(&self, site: &ExitSite) -> &[Type] {
        &self.exit_types[site.types.range()]
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a profiler or debugger calls it: its name, or else `unnamed_` and its first tag in hex.
    pub fn symbol_name(&self) -> String {
        let tag = self.tags.iter().map(|run| run.1).find(|&tag| tag != 0).unwrap_or(0);
        if self.name.is_empty() { alloc::format!("unnamed_{tag:x}") } else { self.name.clone() }
    }

    /// The machine that it is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The instructions and their constant data, before relocation.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The instructions alone.
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.text_len as usize]
    }

    /// What it means if the instruction at `offset` traps, for a client with its own signal handler.
    pub fn trap_at(&self, offset: u32) -> Option<Trap> {
        self.traps.binary_search_by_key(&offset, |&(offset, _)| offset).ok().map(|index| self.traps[index].1)
    }

    /// Replaces each tag, as by the number of a line for a [listing](crate::report::Listing::with_source) to show.
    pub fn map_tags(&mut self, mut map: impl FnMut(u64) -> u64) {
        self.tags.iter_mut().for_each(|run| run.1 = map(run.1));
    }

    /// How much of the stack a call with `signature` takes for its arguments on `target`. A tail call in the C convention
    /// may take no more than its function's own signature does.
    pub fn argument_bytes(signature: &Signature, target: Target) -> u32 {
        stack_area(target, signature.convention(), signature.params().iter().copied())
    }

    /// The tag of the LIR instruction that the byte at `offset` came from.
    pub fn tag_at(&self, offset: u32) -> Option<u64> {
        let run = self.tags.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
        (offset < self.text_len).then(|| self.tags[run].1)
    }
}
