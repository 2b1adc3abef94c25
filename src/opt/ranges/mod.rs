//! The bounds and known bits of integers, and what dominating branches say about them.
//!
//! One walk down the dominator tree is sound by itself, taking a loop's parameters to be anything. A second starts from
//! what the first saw on the back edges, and notices variables that only ever move one way.

mod guarded;
mod interval;
mod margins;
mod narrow;
mod relations;

use alloc::vec::Vec;

pub(super) use interval::Range;
pub(super) use narrow::Narrower;
use narrow::Verdict;
use relations::Relations;

use super::flow::{Equality, argument};
use super::stage::Subject;
use crate::entity::{Id, IdVec};
use crate::lir::{Block, Flags, Function, Inst, Node, Op, Shape, Type, Value};

/// The search for the bits that parameters pass among themselves gives up after this many sweeps.
const MAX_SWEEPS: usize = 4;
/// The scope of what holds on one edge alone.
const ON_EDGE: Block = Block(u32::MAX);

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
    /// For each parameter, the bits that may reach it. Empty unless a back edge passes a parameter.
    reaching: Vec<i64>,
    /// Where each block's parameters start in those.
    first_param: IdVec<Block, u32>,
    verdicts: IdVec<Value, Option<Verdict>>,
    /// Whether the last walk gave any verdict, and any on a terminator.
    has_verdicts: bool,
    removes_branches: bool,
    /// The values that branches test or edges pass, and those that their ranges follow from.
    steers: IdVec<Value, bool>,
    /// The sums that the first walk found to fit their type.
    never_wraps: IdVec<Value, bool>,
    walk: Walk,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Walk {
    /// There is no loop to learn about.
    #[default]
    Only,
    /// It is only to learn what the back edges pass, so it keeps to the values that steer, and to their bounds.
    First,
    Second,
}

impl Ranges {
    pub fn compute(&mut self, subject: Subject<'_>) {
        if core::mem::replace(&mut self.version, subject.version) == subject.version {
            return;
        }
        let function = subject.function;
        self.current.refill(function.insts.iter().map(|inst| match inst.op {
            Op::Const if inst.ty.is_int() => Range::exactly(inst.imm as i64),
            Op::Const if !inst.ty.is_vector() => Range::of_number(inst.ty, inst.imm),
            _ => Range::all(inst.result.unwrap_or(inst.ty)),
        }));
        self.reaching.clear();
        self.first_param.clear();
        self.arriving.clear();
        for block in function.blocks.iter() {
            self.first_param.push(self.arriving.len() as u32);
            self.arriving.extend(block.params.range().map(|_| [None; 2]));
        }
        self.verdicts.reset(function.insts.len(), None);
        self.relations.reset(function);
        (self.has_verdicts, self.removes_branches) = (false, false);
        if subject.flow.natural_loops().next().is_some() {
            self.find_steering(function);
            self.never_wraps.reset(function.insts.len(), false);
            self.walk(subject, Walk::First);
            self.find_reaching_bits(subject);
            self.walk(subject, Walk::Second);
        } else {
            self.walk(subject, Walk::Only);
        }
    }

    /// Every instruction comes after its operands, so one sweep backward finds them.
    fn find_steering(&mut self, function: &Function) {
        self.steers.reset(function.insts.len(), false);
        let nodes = function.insts.nodes();
        let steers = &mut self.steers.as_mut_slice()[..nodes.len()];
        function.edges.iter().for_each(|&edge| function.args(edge).iter().for_each(|arg| steers[arg.index()] = true));
        function
            .blocks
            .iter()
            .filter(|block| block.edges.len() > 1)
            .for_each(|block| steers[block.body.end as usize - 1] = true);
        for (index, Node { inst, .. }) in nodes.iter().enumerate().rev() {
            if steers[index] && inst.footprint().is_none() {
                function.operands_of(inst).iter().for_each(|operand| steers[operand.index()] = true);
            }
        }
    }

    /// A parameter that a loop passes round, or replaces, has only the bits of what it starts as and is replaced with.
    fn find_reaching_bits(&mut self, Subject { function, flow, .. }: Subject<'_>) {
        let passes_param = |&(from, edge): &(Block, usize)| {
            function.args(function.edges(from)[edge]).iter().any(|&arg| function.insts[arg].op == Op::Param)
        };
        if !flow.loops.all().any(|of| flow.entries_and_latches(of).1.iter().any(passes_param)) {
            return;
        }
        self.reaching.resize(self.arriving.len(), 0);
        self.reaching[..function.params(Function::ENTRY).len()].fill(-1);
        for _ in 0..MAX_SWEEPS {
            let mut is_stable = true;
            for &block in flow.cfg.rpo() {
                for &edge in function.edges(block) {
                    for (place, &arg) in (self.first_param[edge.to] as usize..).zip(function.args(edge)) {
                        let (inst, mut bits) = (&function.insts[arg], self.current[arg].bits);
                        if inst.op == Op::Param {
                            let home = Block(inst.imm as u32);
                            bits &= self.reaching
                                [(self.first_param[home] + arg.0 - function.blocks[home].params.start) as usize];
                        }
                        is_stable &= bits & !self.reaching[place] == 0
                            || flow.cfg.rpo_index(edge.to) > flow.cfg.rpo_index(block);
                        self.reaching[place] |= bits;
                    }
                }
            }
            if is_stable {
                return;
            }
        }
        self.reaching.clear();
    }

    #[inline]
    pub fn of(&self, value: Value) -> Range {
        self.current[value]
    }

    fn walk(&mut self, subject: Subject<'_>, walk: Walk) {
        let Subject { function, flow, .. } = subject;
        self.walk = walk;
        for &block in flow.dominators.preorder() {
            self.forget(|from| !flow.dominators.dominates(from, block));
            // Most blocks behind a guard only leave, and have nothing to learn for.
            if function.insts[Value(function.blocks[block].body.start)].op.shape() == Shape::Leave {
                continue;
            }
            if let &[(pred, edge)] = flow.cfg.preds(block) {
                self.assume_edge(function, pred, edge, block);
            }
            if block != Function::ENTRY && !function.blocks[block].params.is_empty() {
                self.enter_params(subject, block);
            }
            for (value, inst) in flow.uses.live(function, block) {
                if walk != Walk::First || self.steers[value] {
                    self.judge(subject, block, value, inst);
                }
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

    fn enter_params(&mut self, subject: Subject<'_>, block: Block) {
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
                [Some(entering), Some(again)] if self.walk == Walk::Second => {
                    let bound = entering.union(again).with_bits(self.reaching.get(place).copied().unwrap_or(-1));
                    counted(subject, param, entering).unwrap_or_else(|| self.monotonic(subject, param, entering, bound))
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
            let next = argument(function, (latch, edge), param);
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
            let never_wraps = is_checked || self.never_wraps[next];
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
            self.assume_edge(function, block, index, ON_EDGE);
            let is_back = flow.cfg.rpo_index(edge.to) <= flow.cfg.rpo_index(block);
            for (place, &arg) in (self.first_param[edge.to] as usize..).zip(function.args(edge)) {
                let (known, arg) = (&mut self.arriving[place][usize::from(is_back)], self.current[arg]);
                *known = Some(known.map_or(arg, |known| known.union(arg)));
            }
            self.forget(|from| from == ON_EDGE);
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
                if self.walk != Walk::First {
                    self.relations.add_checked(inst, terminator, scope);
                }
            }
            _ => {}
        }
    }

    fn assume(&mut self, function: &Function, condition: Value, truth: bool, scope: Block) {
        let (inst, keeps_relations) = (&function.insts[condition], self.walk != Walk::First);
        if inst.op.shape() != Shape::Compare {
            self.set(
                condition,
                self.of(condition).given(if truth { Op::Ne } else { Op::Eq }, Range::exactly(0)),
                scope,
            );
            if keeps_relations {
                self.relations.add_nonzero(condition, truth, scope);
            }
            return;
        }
        if truth && matches!(inst.ty, Type::F32 | Type::F64) && inst.op != Op::Ne {
            self.assume_of_numbers(function, inst, scope);
        }
        if self.of(condition).constant().is_none() {
            self.set(condition, Range::exactly(truth.into()), scope);
        }
        let [x, y, _] = inst.args;
        if let Some(op) = if truth { Some(inst.op) } else { inst.op.negated(inst.ty) }
            .filter(|&op| inst.ty.is_int() && op != Op::Carry)
        {
            let (x_range, y_range) = (self.of(x), self.of(y));
            self.set(x, x_range.given(op, y_range), scope);
            if y_range.constant().is_none() {
                self.set(y, y_range.given(op.mirrored(), x_range), scope);
            }
            if keeps_relations {
                self.relations.add(op, x, y, scope);
                self.assume_margin(function, op, [x, y], scope);
            }
        }
    }

    /// A comparison that holds has met no NaN. A bound on a magnitude is one on the number too.
    fn assume_of_numbers(&mut self, function: &Function, comparison: &Inst, scope: Block) {
        let [x, y, _] = comparison.args;
        let range = Range::numbers(comparison.ty).given(comparison.op, self.of(y));
        self.narrow(x, range, scope);
        if function.insts[x].op == Op::Abs {
            self.narrow(function.insts[x].args[0], Range::between(-range.high, range.high), scope);
        }
    }

    fn narrow(&mut self, value: Value, range: Range, scope: Block) {
        self.set(value, self.of(value).intersection(range), scope);
    }

    #[inline(always)]
    fn set(&mut self, value: Value, range: Range, scope: Block) {
        let current = &mut self.current[value];
        if *current != range {
            self.undo.push((scope, value, core::mem::replace(current, range)));
        }
    }

    /// Finds the range of an instruction's result, and anything simpler that it could be.
    #[inline(always)]
    fn judge(&mut self, subject: Subject<'_>, block: Block, value: Value, inst: &Inst) {
        let ([first, second, third], shape) = (inst.args, inst.op.shape());
        if inst.flags.contains(Flags::PRECISE) && self.pass_precise(subject, block, value) {
            return;
        }
        let second = match shape {
            Shape::Compare if !inst.ty.is_int() => {
                let Range { low, high, .. } = Range::numbers(inst.ty);
                if inst.ty == Type::F32x4 || !self.of(first).union(self.of(second)).is_within(low, high) {
                    // A branch on it may have settled it already, which its users then find.
                    return self.current[value] = Range::TRUTH;
                }
                second
            }
            _ if !inst.ty.is_int() => return,
            Shape::Check => return self.pass_check(subject.function, block, value),
            Shape::Binary | Shape::Shift | Shape::Compare | Shape::Overflow | Shape::Select => second,
            Shape::Unary | Shape::Branch | Shape::Load(Some(_)) | Shape::Convert(Type::I32 | Type::I64) => first,
            _ => return,
        };
        let (x, y) = (self.of(first), self.of(second));
        let range = match shape {
            Shape::Compare => {
                self.outcome(subject.function, inst).map_or(Range::TRUTH, |truth| Range::exactly(truth.into()))
            }
            Shape::Select => y.union(self.of(third)),
            // Most addresses are sums like this, of which nothing is to be learned.
            _ if inst.op == Op::Add && x == Range::all(inst.ty) => return self.current[value] = x,
            _ => Range::of(inst.op, inst.ty, x, y).unwrap_or(Range::all(inst.result.unwrap_or(inst.ty))),
        };
        self.current[value] = range;
        if self.walk == Walk::First {
            if matches!(inst.op, Op::Add | Op::AddOverflow) {
                self.never_wraps[value] = Range::fitting(inst.ty, x.exact_sum(y)).is_some();
            }
        } else if let Some(verdict) = self.verdict(subject, value, inst, x, y) {
            (self.verdicts[value], self.has_verdicts) = (Some(verdict), true);
            self.removes_branches |= shape.ends_block();
        }
    }

    /// Removes a check that cannot trap. What follows any other knows that it did not.
    #[inline(never)]
    fn pass_check(&mut self, function: &Function, block: Block, check: Value) {
        let (condition, passes_if) = (function.insts[check].args[0], function.insts[check].op == Op::TrapUnless);
        // The comparison may have been judged before the check that settles it.
        let test =
            Some(&function.insts[condition]).filter(|test| test.op.shape() == Shape::Compare && test.ty.is_int());
        if test.and_then(|test| self.outcome(function, test)).or(self.truth(condition)) == Some(passes_if)
            || self.is_within_slack(function, &function.insts[check])
        {
            (self.verdicts[check], self.has_verdicts) = (Some(Verdict::Same(condition)), true);
        } else {
            self.assume(function, condition, passes_if, block);
        }
    }

    /// Whether `condition` holds here, if that is known.
    #[inline(always)]
    fn truth(&self, condition: Value) -> Option<bool> {
        let range = self.of(condition);
        if range.contains(0) {
            range.constant().map(|_| false).or(self.relations.is_nonzero(condition).then_some(true))
        } else {
            Some(true)
        }
    }

    fn outcome(&self, function: &Function, comparison: &Inst) -> Option<bool> {
        let (op, [x, y, _]) = (comparison.op, comparison.args);
        let (x_range, y_range) = (self.of(x), self.of(y));
        (x_range.compare(op, y_range))
            .or_else(|| self.relations.outcome(op, x, y, x_range.low >= 0 && y_range.low >= 0))
            .or_else(|| self.outcome_by_margin(function, op, x, y))
    }
}

/// The range of a variable that goes from one constant to another by steps, and whose loop stops when it gets there.
fn counted(Subject { function, flow, .. }: Subject<'_>, param: Value, entering: Range) -> Option<Range> {
    let (&[latch], first) = (flow.entries_and_latches(flow.headed_by(flow.home(param))?).1, entering.constant()?)
    else {
        return None;
    };
    let lead = |value: Value| match function.insts[value] {
        Inst { op: Op::Add, args: [x, k, _], .. } if x == param => function.int(k),
        _ => (value == param).then_some(0),
    };
    let step = lead(argument(function, latch, param))?;
    let last = flow.approach(latch).find_map(|way| {
        let test = Equality::on(function, way).filter(|test| !test.holds)?;
        test.constant.checked_sub(lead(test.value)?)
    })?;
    let distance = last.checked_sub(first)?;
    let arrives = distance.checked_rem(step)? == 0 && (distance < 0) == (step < 0);
    let range = Range::fitting(function.type_of(param), (first.min(last).into(), first.max(last).into()))?;
    arrives.then(|| range.with_bits(-1 << (first | step).trailing_zeros()))
}
