//! `hoist`: moves what is the same on every iteration to before the loop, or before several.

use alloc::vec::Vec;

use super::affine::with_int;
use super::cost::Pressure;
use super::invariant::Invariants;
use crate::entity::{IdVec, sort, under};
use crate::lir::cfg::Loop;
use crate::lir::{Block, Flags, Inst, Op, Shape, Value};
use crate::opt::flow::Flow;
use crate::opt::rewrite::{Context, Transform};
use crate::opt::stage::{Plan, Subject};

/// The most loops that one instruction leaves.
const MAX_LEVELS: usize = 8;

#[derive(Default)]
pub(in crate::opt) struct Hoister {
    invariants: Invariants,
    pressure: Pressure,
    /// The outermost loop that each value leaves.
    leaves: IdVec<Value, Option<Loop>>,
    /// By the header that they go before, and numbered so that operands come first.
    moved: Vec<(Block, (u32, Value))>,
    /// The shifts that stay, and whose counts are masked before the header of their loop.
    shifts: Vec<(Block, Value)>,
    /// The new value of each such count.
    masked: IdVec<Value, Option<Value>>,
}

impl Plan for Hoister {
    fn needs_frequencies(&self) -> bool {
        true
    }

    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let Subject { function, flow, .. } = subject;
        self.invariants.list_effects(subject);
        self.leaves.reset(function.insts.len(), None);
        self.moved.clear();
        self.shifts.clear();
        self.pressure.reset(subject);
        for &block in flow.dominators.preorder() {
            // A cold block would gain nothing for the register that it took.
            if flow.loops.innermost(block).is_none() || function.blocks[block].cold {
                continue;
            }
            let mut runs_first = flow.headed_by(block).is_some();
            for (value, inst) in flow.uses.live(function, block) {
                self.leaves[value] = self.destination(subject, value, runs_first);
                if let Some(of) = self.leaves[value] {
                    self.moved.push((flow.loops.header(of), (self.moved.len() as u32, value)));
                } else if inst.op.shape() == Shape::Shift {
                    self.plan_mask(subject, value);
                }
                runs_first &= !inst.has_effect() || inst.is_plain_store() || self.leaves[value].is_some();
            }
        }
        sort(&mut self.moved);
        sort(&mut self.shifts);
        self.masked.reset(if self.shifts.is_empty() { 0 } else { function.insts.len() }, None);
        !self.moved.is_empty() || !self.shifts.is_empty()
    }
}

impl Hoister {
    /// `runs_first` says that it runs whenever its loop is entered, before anything that can be seen or can stop it.
    fn destination(&mut self, subject: Subject<'_>, value: Value, runs_first: bool) -> Option<Loop> {
        let Subject { function, flow, .. } = subject;
        let inst = &function.insts[value];
        let is_safe_anywhere = match inst.op.shape() {
            Shape::Load(_) => function.stays_within_slot(inst),
            Shape::Check => false,
            // It is computed again for each branch anyway.
            Shape::Compare
                if flow.uses.count(value) == 1
                    && function.operands(function.terminator(flow.home(value))) == [value] =>
            {
                return None;
            }
            Shape::Fetch | Shape::Carrying | Shape::CallPart => return None,
            _ if inst.op.always_acts() || function.needs_nearest(inst) => return None,
            // A square root is a long sequence on some CPUs, which a wrong guess of frequency would run for nothing.
            _ if inst.op == Op::Sqrt => false,
            _ => {
                !inst.op.may_trap(inst.ty)
                    || function.int(inst.args[1]).is_some_and(|divisor| !matches!(divisor, 0 | -1))
            }
        };
        let levels = if is_safe_anywhere { MAX_LEVELS } else { runs_first.into() };
        let may_leave = |&of: &Loop| {
            !flow.loops.is_irreducible(of)
                && function.operands(value).iter().all(|&operand| self.ends_outside(flow, operand, of))
                && (inst.footprint().is_none() || self.invariants.reads_the_same(subject, of, value))
        };
        let around = core::iter::successors(flow.loops.innermost(flow.home(value)), |&of| flow.loops.parent(of));
        // It goes where it runs least often.
        let (mut best, mut least) = (None, flow.frequencies.of(flow.home(value)));
        for of in around.take(levels).take_while(may_leave) {
            if flow.facts[of].entries < least {
                (best, least) = (Some(of), flow.facts[of].entries);
            }
        }
        // With no register for it, one cheap instruction would become one load.
        let frees_register =
            |&operand: &Value| function.insts[operand].op != Op::Const && flow.uses.count(operand) == 1;
        if best.is_some()
            && inst.result.is_some_and(|ty| ty.is_int())
            && !function.operands(value).iter().any(frees_register)
        {
            let spare = self.pressure.spare(subject, flow.loops.innermost(flow.home(value))?);
            if *spare <= 0 && matches!(inst.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Shl | Op::UToI64) {
                return None;
            }
            *spare -= 1;
        }
        best
    }

    /// Whether `value` is outside a loop, or will be.
    fn ends_outside(&self, flow: &Flow, value: Value, of: Loop) -> bool {
        match self.leaves[value] {
            Some(left) => left == of || !flow.loops.contains(of, flow.loops.header(left)),
            None => flow.is_outside(value, of),
        }
    }

    /// PowerPC has to mask a shift's count, which need not be done each time if that is fixed in the loop.
    fn plan_mask(&mut self, subject: Subject<'_>, shift: Value) {
        let Subject { function, flow, target, .. } = subject;
        let (Inst { op, ty, flags, args: [_, count, _], .. }, block) = (function.insts[shift], flow.home(shift));
        let needs_mask = matches!(op, Op::Shl | Op::Shr | Op::ShrU)
            && function.int(count).is_none()
            && !flags.contains(Flags::IN_RANGE);
        if let Some(of) = flow.loops.innermost(block)
            && needs_mask
            && target.arch().is_power_pc()
            && !ty.is_pair(target)
            && !flow.loops.is_irreducible(of)
            && self.ends_outside(flow, count, of)
            && flow.frequencies.of(block) > 2.0 * flow.facts[of].entries
            && *self.pressure.spare(subject, of) > 0
        {
            *self.pressure.spare(subject, of) -= 1;
            self.shifts.push((flow.loops.header(of), shift));
        }
    }

    fn before(&self, header: Block) -> impl Iterator<Item = Value> {
        under(&self.moved, header).map(|moved| moved.1)
    }
}

impl Transform for Hoister {
    fn has_preheader(&self, header: Block) -> bool {
        self.before(header).next().is_some() || under(&self.shifts, header).next().is_some()
    }

    fn preheader(&mut self, cx: &mut Context<'_>, header: Block) {
        for value in self.before(header) {
            cx.out.set_tag(cx.source.tag(value));
            cx.copy(value);
        }
        for &shift in under(&self.shifts, header) {
            let Inst { ty, args: [_, count, _], .. } = cx.source.insts[shift];
            self.masked[shift] = Some(with_int(cx.out, Op::And, cx.value(count), i64::from(ty.bits()) - 1));
        }
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        if let Some(&Some(count)) = self.masked.get(value) {
            let mut shift = Inst { flags: Flags::IN_RANGE, ..cx.translate(value) };
            shift.args[1] = count;
            let new = cx.out.simplify_and_push(shift);
            cx.define(value, new);
        } else if self.leaves[value].is_none() {
            cx.copy(value);
        }
    }
}
