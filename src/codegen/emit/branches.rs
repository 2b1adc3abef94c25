//! Jumps and two-way branches: which edge falls through, and which short blocks are repeated to save a jump.

use super::BlockEmitter;
use super::placement::Ending;
use crate::codegen::assembly::Label;
use crate::codegen::backend::Backend;
use crate::codegen::lower::Action;
use crate::codegen::vcode::{Clobbers, VBlock, VCode};
use crate::lir::Likelihood;
use crate::options::Pass;

/// The most instructions and moves that are repeated to save a jump. An interpreter's dispatch may have more, since each
/// copy of its indirect branch is predicted apart.
pub(super) const MAX_REPEATED: usize = 8;
const MAX_DISPATCH: usize = 16;
/// The most blocks in a row that are repeated.
const MAX_COPIES: u32 = 3;
/// How often a jump must run for each instruction that is repeated to save it.
const MIN_FREQUENCY: f32 = 0.08;

/// Whether `block` mostly leaves by one edge.
pub(super) fn is_lopsided(code: &VCode, block: VBlock) -> bool {
    code.edges(block).iter().any(|edge| edge.frequency >= 0.75 * code.blocks[block].frequency)
}

impl<B: Backend> BlockEmitter<'_, B> {
    /// Goes to `label`, as part of `edge`, from the end of a line of `copies` repeated blocks.
    pub(super) fn go_to(&mut self, label: Label, edge: usize, copies: u32) {
        if Some(label) == self.next {
            return;
        }
        match self.reason_to_repeat(label, edge, copies) {
            Some((pass, size)) => {
                self.budget = self.budget.saturating_sub(size);
                self.emit_block(VBlock(label.0), copies + 1);
                let what = if pass == Pass::LoopTest { "the test" } else { "the block" };
                self.out.asm.note_pass(pass, format_args!("repeats {what} at L{}", label.0));
            }
            None => self.out.asm.jump(label),
        }
    }

    pub(super) fn emit_branch(&mut self, block: VBlock, cond: B::Cond, likelihood: Likelihood, copies: u32) {
        let (code, first) = (self.code, self.code.blocks[block].edges.start as usize);
        let target = |edge: usize| self.buffers.placement.targets[edge];
        // The edge that falls through pays for a jump unless its target is next, so it is the rarer one.
        let falls_first = !B::needs_confirming(cond)
            && Some(target(first + 1)) != self.next
            && (Some(target(first)) == self.next || code.edges[first].frequency < code.edges[first + 1].frequency);
        let (taken, fallen, cond, likelihood) = match falls_first {
            true => (first + 1, first, B::invert(cond), likelihood.inverted()),
            false => (first, first + 1, cond, likelihood),
        };
        let likelihood = match likelihood {
            Likelihood::Unknown if code.leaves_loop(&code.edges[fallen]) && !code.leaves_loop(&code.edges[taken]) => {
                Likelihood::Likely
            }
            stated => stated,
        };
        let (label, onward) = (target(taken), target(fallen));
        self.out.asm.branch(cond, label, likelihood);
        match likelihood {
            Likelihood::Unknown => {}
            Likelihood::Likely => self.mark_if_guard(fallen),
            Likelihood::Unlikely => self.mark_if_guard(taken),
        }
        if B::needs_confirming(cond) {
            self.out.asm.bind(self.resume_label(label));
        } else if likelihood == Likelihood::Unlikely && self.out.asm.options().runs(Pass::Schedule) {
            // Work that rises above a branch is wasted when that is taken, so only a guard allows it.
            let base = self.out.pool_base.into_iter().collect();
            self.out.asm.leave_live(self.allocation.live_on(code, taken) | base | self.out.unsaved());
        }
        self.go_to(onward, fallen, if copies > 0 { MAX_COPIES } else { 0 });
    }

    /// Marks the last branch if its `unlikely` edge goes to an exit, or to a cold block that may.
    fn mark_if_guard(&mut self, unlikely: usize) {
        let exits = |block| matches!(self.lowered.terminator(block).action, Action::Exit(_));
        let to = VBlock(self.buffers.placement.landing(self.code, unlikely).0);
        if exits(to) || self.code.edges(to).iter().any(|edge| self.code.blocks[edge.to].cold || exits(edge.to)) {
            self.out.asm.mark_guard();
        }
    }

    /// The pass by which the block at `label` is worth repeating in place of a jump to it along `edge`, and its size.
    fn reason_to_repeat(&self, mut label: Label, edge: usize, mut copies: u32) -> Option<(Pass, usize)> {
        let (code, placement, options) = (self.code, &self.buffers.placement, self.out.asm.options());
        let (from, frequency, mut sizes) = (code.edges[edge].from, code.edges[edge].frequency, (0, 0));
        if code.is_rare(from) || !options.runs(Pass::LoopTest) && !options.runs(Pass::Duplicate) {
            return None;
        }
        let (pass, is_dispatch) = loop {
            let block =
                Some(VBlock(label.0)).filter(|_| placement.nodes[label].edge.is_none() && copies < MAX_COPIES)?;
            let (data, first) = (&code.blocks[block], code.blocks[block].edges.start as usize);
            if data.insts.len() > MAX_DISPATCH
                || data.insts.range().any(|inst| code.insts[inst].clobbers != Clobbers::None)
            {
                return None;
            }
            let size = data.insts.len() + self.allocation.moves_in(code, block).len();
            sizes = (if sizes.1 == 0 { size } else { sizes.0 }, sizes.1 + size);
            match (self.lowered.ending(block), &self.lowered.terminator(block).action) {
                (Ending::Jump, _) if !self.wrap.crosses(code, first) => {
                    sizes.1 += self.allocation.moves_on(first).len();
                    (label, copies) = (placement.targets[first], copies + 1);
                    if Some(label) == self.next {
                        break (Pass::Duplicate, false);
                    }
                }
                (Ending::Branch, _) => {
                    let edges = || data.edges.range().map(|edge| (&code.edges[edge], placement.targets[edge]));
                    let is_test = code.is_header(block) || edges().any(|(edge, _)| edge.to <= block);
                    let saves_jump = is_lopsided(code, block) || edges().any(|(_, target)| Some(target) == self.next);
                    break (saves_jump.then_some(if is_test { Pass::LoopTest } else { Pass::Duplicate })?, false);
                }
                (Ending::Other, Action::Switch(_)) => break (Pass::Duplicate, data.header.is_some()),
                (_, Action::Return) => {
                    sizes.1 += self.out.epilogue_length();
                    break (Pass::Duplicate, false);
                }
                _ => return None,
            }
        };
        let pays = match is_dispatch {
            true => sizes.1 <= MAX_DISPATCH,
            false => sizes.1 <= MAX_REPEATED && frequency >= MIN_FREQUENCY * sizes.1 as f32,
        };
        (pays && options.runs(pass) && (sizes.1 <= self.budget || pass == Pass::LoopTest)).then_some((pass, sizes.0))
    }
}
