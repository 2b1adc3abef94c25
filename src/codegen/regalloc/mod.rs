//! The register allocator.
//!
//! `ranges` finds where each value is live and what it weighs, and `webs` coalesces values. `plan` gives webs their home
//! registers. One forward pass then assigns every operand, carrying the contents of the register file from block to
//! block (`assign`, `entry`). `edges` makes the ends of each edge agree, `slots` packs what was spilled, and `checker`
//! can prove the result.

mod assign;
mod checker;
mod edges;
mod entry;
mod file;
mod plan;
mod ranges;
mod slots;
#[cfg(test)]
mod tests;
mod webs;

use alloc::vec::Vec;

pub(crate) use checker::check;

use super::moves::{Move, Place};
use super::vcode::{Registers, VBlock, VCode, VReg};
use super::wrap::Wrap;
use crate::entity::{IdVec, Span};
use crate::target::{Reg, RegSet};

#[derive(Debug, Default)]
pub(crate) struct Allocation {
    /// For each operand but the `Pass` ones.
    pub regs: Vec<Reg>,
    moves: Vec<Move>,
    /// For each instruction, where in `moves` those before it start; and then where the last one's end.
    move_starts: Vec<u32>,
    /// Moves of one edge that run just before its block's branch, and so on the other edge too.
    early_moves: IdVec<VBlock, Span>,
    edge_moves: Vec<Span>,
    entry_regs: IdVec<VBlock, RegSet>,
    /// For each web that has a slot, its offset in the spill area.
    pub slot_offsets: IdVec<VReg, u32>,
    pub spill_bytes: u32,
    /// Every register that may change.
    pub used: RegSet,
}

impl Allocation {
    #[inline]
    pub fn moves_before(&self, inst: usize) -> &[Move] {
        &self.moves[self.move_starts[inst] as usize..self.move_starts[inst + 1] as usize]
    }

    /// Those before each of the instructions of `block`.
    pub fn moves_in(&self, code: &VCode, block: VBlock) -> &[Move] {
        let Span { start, end } = code.blocks[block].insts;
        &self.moves[self.move_starts[start as usize] as usize..self.move_starts[end as usize] as usize]
    }

    pub fn moves_before_branch(&self, block: VBlock) -> &[Move] {
        &self.moves[self.early_moves[block].range()]
    }

    /// How often a constant is read from the pool.
    pub fn pool_accesses(&self, code: &VCode) -> f32 {
        let is_pooled = |one: &&Move| matches!(one.from, Place::Recipe(vreg) if code.recipe_cost(vreg).is_pooled);
        let count = |moves: &[Move]| moves.iter().filter(is_pooled).count() as f32;
        let in_blocks = code.blocks.ids().map(|block| code.blocks[block].frequency * count(self.moves_in(code, block)));
        in_blocks
            .chain(code.edges.iter().enumerate().map(|(index, edge)| edge.frequency * count(self.moves_on(index))))
            .sum()
    }

    /// The registers whose values matter at the start of an edge, and perhaps a few more.
    pub fn live_on(&self, code: &VCode, edge: usize) -> RegSet {
        let reg = |place| if let Place::Reg(reg) = place { RegSet::of(reg) } else { RegSet::EMPTY };
        let moves = self.moves_on(edge).iter().rev();
        moves.fold(self.entry_regs[code.edges[edge].to], |live, one| (live - reg(one.to)) | reg(one.from))
    }

    #[inline]
    pub fn moves_on(&self, edge: usize) -> &[Move] {
        &self.moves[self.edge_moves[edge].range()]
    }
}

#[derive(Default)]
pub(crate) struct Allocator {
    ranges: ranges::Ranges,
    webs: webs::Webs,
    buffers: assign::Buffers,
    slots: slots::Packer,
    pub allocation: Allocation,
}

impl Allocator {
    /// Allocates `code`, keeping callee-saved registers out of the blocks that `wrap` hopes to run with no frame.
    pub fn run(&mut self, code: &VCode, registers: &Registers, wrap: &Wrap) {
        let Allocator { ranges, webs, buffers, slots, allocation } = self;
        ranges.compute(code);
        webs.compute(code, ranges);
        let subject = plan::Subject { code, registers, ranges, webs };
        buffers.forget_stores(code);
        assign::Assigner::new(subject, wrap, buffers, allocation).run();
        // Only now is it known which values are stored more often than they are defined.
        if buffers.move_stores_to_definitions(code, ranges) {
            assign::Assigner::new(subject, wrap, buffers, allocation).run();
        }
        slots.pack(subject, allocation);
    }
}
