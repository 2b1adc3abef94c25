//! The bounds and known bits of integers, and what dominating branches say about them.
//!
//! One walk down the dominator tree is sound by itself, taking a loop's parameters to be anything. A second starts from
//! what the first saw on the back edges, and notices variables that only ever move one way.

mod interval;
mod narrow;
mod relations;

use alloc::vec::Vec;

pub(super) use interval::Range;
pub(super) use narrow::Narrower;
use narrow::Verdict;
use relations::Relations;

use super::stage::Subject;
use crate::entity::IdVec;
use crate::lir::{Block, Function, Op, Shape, Type, Value};

#[derive(Default)]
pub(super) struct Ranges {
    /// At this point of the walk. When that is over, what holds wherever the value exists.
    current: IdVec<Value, Range>,
    /// What `current` was before a dominating edge narrowed it.
    undo: Vec<(Block, Value, Range)>,
    relations: Relations,
    version: u64,
    /// For each parameter, the union of its arguments on forward edges, and on the other edges.
    arriving: Vec<[Option<Range>; 2]>,
    /// Where each block's parameters start in that.
    first_param: IdVec<Block, u32>,
    verdicts: IdVec<Value, Option<Verdict>>,
}

impl Ranges {
    pub fn compute(&mut self, subject: Subject<'_>) {
        if core::mem::replace(&mut self.version, subject.version) == subject.version {
            return;
        }
        let function = subject.function;
        let at_first = |value| function.int(value).map_or(Range::all(function.type_of(value)), Range::exactly);
        self.current.refill(function.insts.ids().map(at_first));
        self.first_param.clear();
        self.arriving.clear();
        for block in function.blocks.iter() {
            self.first_param.push(self.arriving.len() as u32);
            self.arriving.extend(block.params.range().map(|_| [None; 2]));
        }
        self.verdicts.reset(function.insts.len(), None);
        self.walk(subject, false);
        if subject.flow.natural_loops().next().is_some() {
            self.walk(subject, true);
        }
    }

    #[inline]
    pub fn of(&self, value: Value) -> Range {
        self.current[value]
    }

    fn walk(&mut self, subject: Subject<'_>, knows_back_edges: bool) {
        let Subject { function, flow, .. } = subject;
        for &block in flow.dominators.preorder() {
            self.forget(|from| !flow.dominators.dominates(from, block));
            // Most blocks behind a guard only leave, and have nothing to learn for.
            if function.insts[Value(function.blocks[block].body.start)].op.shape() == Shape::Leave {
                continue;
            }
            if let &[(pred, edge)] = flow.cfg.preds(block) {
                self.assume_edge(function, pred, edge, block);
            }
            if block != Function::ENTRY {
                self.enter_params(subject, block, knows_back_edges);
            }
            for value in function.body(block).filter(|&value| flow.uses.is_live(value)) {
                self.verdicts[value] = self.judge(function, value);
            }
            self.leave(subject, block);
        }
        self.forget(|_| true);
    }

    fn forget(&mut self, is_over: impl Fn(Block) -> bool) {
        while let Some((_, value, before)) = self.undo.pop_if(|change| is_over(change.0)) {
            self.current[value] = before;
        }
        self.relations.forget(is_over);
    }

    fn enter_params(&mut self, subject: Subject<'_>, block: Block, knows_back_edges: bool) {
        let Subject { function, flow, .. } = subject;
        let is_header = flow
            .cfg
            .preds(block)
            .last()
            .is_some_and(|&(pred, _)| flow.cfg.rpo_index(pred) >= flow.cfg.rpo_index(block));
        let params = (self.first_param[block] as usize..).zip(function.params(block));
        for (place, param) in params.filter(|&(_, param)| function.type_of(param).is_int()) {
            let all = Range::all(function.type_of(param));
            self.current[param] = match core::mem::take(&mut self.arriving[place]) {
                [Some(entering), _] if !is_header => entering,
                [Some(entering), Some(again)] if knows_back_edges => {
                    self.monotonic(subject, param, entering, entering.union(again))
                }
                _ => all,
            };
        }
    }

    /// A variable that only rises, and never wraps, is at least what it started as. Likewise one that only falls.
    fn monotonic(
        &self,
        Subject { function, flow, .. }: Subject<'_>,
        param: Value,
        entering: Range,
        bound: Range,
    ) -> Range {
        let header = flow.home(param);
        let Some(of) = flow.headed_by(header) else { return bound };
        let (mut rises, mut falls) = (true, true);
        for &(latch, edge) in flow.entries_and_latches(of).1 {
            let next =
                function.args(function.edges(latch)[edge])[(param.0 - function.blocks[header].params.start) as usize];
            let inst = &function.insts[next];
            // These ranges are from the first walk, so they hold too.
            let step = match inst.args {
                _ if next == param => continue,
                [x, step, _] | [step, x, _] if x == param && matches!(inst.op, Op::Add | Op::AddOverflow) => {
                    self.of(step)
                }
                _ => return bound,
            };
            let is_checked = inst.op == Op::AddOverflow && {
                let passed = function.edges(flow.home(next))[1].to;
                flow.cfg.preds(passed).len() == 1 && flow.dominators.dominates(passed, latch)
            };
            let never_wraps =
                is_checked || matches!(self.verdicts[next], Some(Verdict::Fits | Verdict::NeverOverflows));
            let (all, (low, high)) = (Range::all(inst.ty), bound.exact_sum(step));
            rises &= step.low >= 0 && (never_wraps || high <= all.high.into());
            falls &= step.high <= 0 && (never_wraps || low >= all.low.into());
        }
        let (low, high) =
            (if rises { entering.low } else { bound.low }, if falls { entering.high } else { bound.high });
        bound.intersection(Range::between(low, high))
    }

    /// Passes what is known of the edges' arguments to their parameters.
    fn leave(&mut self, Subject { function, flow, .. }: Subject<'_>, block: Block) {
        for (index, &edge) in function.edges(block).iter().enumerate().filter(|(_, edge)| !edge.args.is_empty()) {
            // The entry block is the target of no edge, so it marks what holds on this one alone.
            self.assume_edge(function, block, index, Function::ENTRY);
            let is_back = flow.cfg.rpo_index(edge.to) <= flow.cfg.rpo_index(block);
            for (place, &arg) in (self.first_param[edge.to] as usize..).zip(function.args(edge)) {
                let (known, arg) = (&mut self.arriving[place][usize::from(is_back)], self.current[arg]);
                *known = Some(known.map_or(arg, |known| known.union(arg)));
            }
            self.forget(|from| from == Function::ENTRY);
        }
    }

    /// Narrows by what taking an edge out of `from` says, for as long as `scope` dominates the walk.
    fn assume_edge(&mut self, function: &Function, from: Block, edge: usize, scope: Block) {
        let terminator = function.terminator(from);
        let inst = &function.insts[terminator];
        let [x, y, _] = inst.args;
        match inst.op {
            Op::Branch => self.assume(function, x, edge == 0, scope),
            Op::Switch if edge > 0 => self.narrow(x, Range::exactly(edge as i64 - 1), scope),
            op if op.shape() == Shape::Overflow && edge == 1 => {
                let (all, (low, high)) = (Range::all(inst.ty), self.of(x).exact(op, self.of(y)));
                let clamp = |bound: i128| bound.clamp(all.low.into(), all.high.into()) as i64;
                self.narrow(terminator, Range::between(clamp(low), clamp(high)), scope);
                self.relations.add_checked(inst, terminator, scope);
            }
            _ => {}
        }
    }

    fn assume(&mut self, function: &Function, condition: Value, truth: bool, scope: Block) {
        let (inst, zero) = (&function.insts[condition], Range::exactly(0));
        self.narrow(condition, self.of(condition).given(if truth { Op::Ne } else { Op::Eq }, zero), scope);
        if inst.op.shape() != Shape::Compare {
            return self.relations.add_nonzero(condition, truth, scope);
        }
        let [x, y, _] = inst.args;
        if let Some(op) = if truth { Some(inst.op) } else { inst.op.negated(inst.ty) }
            .filter(|&op| inst.ty.is_int() && op != Op::Carry)
        {
            let (x_range, y_range) = (self.of(x), self.of(y));
            self.narrow(x, x_range.given(op, y_range), scope);
            self.narrow(y, y_range.given(op.mirrored(), x_range), scope);
            self.relations.add(op, x, y, scope);
        }
    }

    fn narrow(&mut self, value: Value, range: Range, scope: Block) {
        let before = self.current[value];
        self.current[value] = before.intersection(range);
        if self.current[value] != before {
            self.undo.push((scope, value, before));
        }
    }

    /// Finds the range of an instruction's result, and anything simpler that it could be.
    #[inline]
    fn judge(&mut self, function: &Function, value: Value) -> Option<Verdict> {
        let inst = &function.insts[value];
        let shape = inst.op.shape();
        let [x, y, z] = match inst.op.arity() {
            Some(1..) if inst.ty.is_int() => inst.args.map(|operand| self.of(operand)),
            Some(_) if shape == Shape::Compare => {
                // A branch on it may have settled it already, which its users then find.
                self.current[value] = Range::between(0, 1);
                return None;
            }
            _ => return None,
        };
        let range = match shape {
            Shape::Compare => Some(
                self.outcome(inst.op, inst.args[0], inst.args[1])
                    .map_or(Range::between(0, 1), |truth| Range::exactly(truth.into())),
            ),
            Shape::Select => Some(y.union(z)),
            _ if inst.result.is_some_and(Type::is_int) => Range::of(inst.op, inst.ty, x, y),
            _ => None,
        };
        self.current[value] = range.unwrap_or(Range::all(function.type_of(value)));
        self.verdict(function, value, x, y)
    }

    fn outcome(&self, op: Op, x: Value, y: Value) -> Option<bool> {
        let (x_range, y_range) = (self.of(x), self.of(y));
        x_range.compare(op, y_range).or_else(|| self.relations.outcome(op, x, y, x_range.low >= 0 && y_range.low >= 0))
    }
}
