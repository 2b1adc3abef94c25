//! Loops that count down in a register of the CPU's own, which the allocator never sees.

use super::Lowering;
use crate::codegen::backend::Backend;
use crate::lir::cfg::{Cfg, Loops};
use crate::lir::{Block, Edge, Function, Inst, Op, Shape, Value};
use crate::options::Pass;

impl<B: Backend> Lowering<'_, B> {
    /// Marks the parameters that live in the count register.
    pub(super) fn find_counters(&mut self, cfg: &Cfg, loops: &Loops) {
        let (function, out) = (self.function, &mut self.out.blocks);
        out.counters.reset(function.blocks.len(), None);
        let may_count = || self.options.runs(Pass::Ctr) && B::count_down(function, self.options).is_some();
        let Some(uses) = self.uses.filter(|_| loops.all().len() > 0 && may_count()) else { return };
        for of in loops.all().filter(|&of| !loops.is_irreducible(of)) {
            let header = loops.header(of);
            let [entries @ .., (latch, _)] = cfg.preds(header) else { continue };
            let just_jumps = |&(from, _): &(Block, usize)| {
                !loops.contains(of, from) && function.insts[function.terminator(from)].op == Op::Jump
            };
            out.counters[header] =
                function.counts_down(header, *latch, uses).filter(|_| entries.iter().all(just_jumps));
        }
        // Calls and jump tables take the register, and an inner loop may.
        for of in loops.all().filter_map(|of| loops.parent(of)) {
            out.counters[loops.header(of)] = None;
        }
        for &block in cfg.rpo() {
            let takes_it = |value: Value| matches!(function.insts[value].op, Op::Call | Op::Switch);
            if let Some(of) = loops.innermost(block).filter(|_| function.body(block).any(takes_it)) {
                out.counters[loops.header(of)] = None;
            }
        }
    }

    /// Whether `param` of `block` is passed along edges in the ordinary way.
    pub(super) fn is_passed(&self, block: Block, param: Value) -> bool {
        block != Function::ENTRY && self.may_be_live(param) && self.out.blocks.counters[block] != Some(param)
    }

    /// Whether the only branch to `block` has shown that `count` is not zero.
    pub(super) fn is_nonzero_in(&self, cfg: &Cfg, block: Block, count: Value) -> bool {
        let (function, &[(pred, edge)]) = (self.function, cfg.preds(block)) else { return false };
        let Inst { op: Op::Branch, args: [tested, ..], .. } = function.insts[function.terminator(pred)] else {
            return false;
        };
        let (test, difference) = (&function.insts[tested], &function.insts[count]);
        if test.op.shape() != Shape::Compare || !test.ty.is_int() {
            return tested == count && edge == 0;
        }
        let (known, [x, y, _]) = (if edge == 0 { Some(test.op) } else { test.op.negated(test.ty) }, test.args);
        let is_difference =
            difference.op == Op::Sub && [[x, y], [y, x]].contains(&[difference.args[0], difference.args[1]]);
        matches!(known, Some(Op::Ne | Op::Lt | Op::Gt | Op::LtU | Op::GtU))
            && (is_difference || x == count && function.int(y) == Some(0))
    }

    /// What `edge` passes for the counter of the block that it leads to.
    pub(super) fn count_on(&self, edge: Edge) -> Option<Value> {
        let position = self.out.blocks.counters[edge.to]?.0 - self.function.blocks[edge.to].params.start;
        Some(self.function.args(edge)[position as usize])
    }
}
