//! How many times a loop that is tested at the bottom goes round, unless it leaves some other way first.

use super::affine::{Affines, with_int};
use crate::lir::cfg::Loop;
use crate::lir::{Block, Likelihood, Op, Shape, Type, Value};
use crate::opt::flow::argument;
use crate::opt::ranges::{Range, Ranges};
use crate::opt::rewrite::Context;
use crate::opt::stage::Subject;

/// The loop goes on while `variable + offset`, compared by `op` with `limit`, holds.
#[derive(Clone, Copy)]
pub(super) struct TripCount {
    pub variable: Value,
    offset: i64,
    step: i64,
    op: Op,
    /// `None` stands for zero.
    limit: Option<Value>,
    /// The loop is entered only if the variable itself passes the test, and `offset` is `step`.
    is_guarded: bool,
    /// The first of the latch's edges is the back edge.
    pub stays_on_true: bool,
}

impl TripCount {
    pub fn of(subject: Subject<'_>, affines: &Affines, ranges: &Ranges, of: Loop, latch: Block) -> Option<TripCount> {
        let count = TripCount::at_least(subject, affines, ranges, of, latch)?;
        (count.reaches_limit(ranges) || count.lands_on_limit(subject, ranges, of)).then_some(count)
    }

    /// The same, for a variable that may step over its limit and wrap around, so that the loop goes on for longer.
    pub fn at_least(
        subject: Subject<'_>,
        affines: &Affines,
        ranges: &Ranges,
        of: Loop,
        latch: Block,
    ) -> Option<TripCount> {
        let Subject { function, flow, .. } = subject;
        let terminator = &function.insts[function.terminator(latch)];
        let stays_on_true =
            flow.tests_for_exit(function, latch, of).then(|| function.edges(latch)[0].to == flow.loops.header(of))?;
        let seldom_stays =
            terminator.likelihood() == if stays_on_true { Likelihood::Unlikely } else { Likelihood::Likely };
        let (op, tested, limit) = match relation(subject, terminator.args[0], stays_on_true)? {
            (op, x, Some(y)) if flow.is_outside(x, of) => (op.mirrored(), y, Some(x)),
            relation => relation,
        };
        let tested = affines.within(subject, of, tested).filter(|_| !seldom_stays)?;
        let (line, step) = (tested.line, function.int(tested.line.step)?);
        if line.ty != Type::I32
            || line.scale != 1
            || line.terms.iter().any(Option::is_some)
            || limit.is_some_and(|limit| !flow.is_outside(limit, of))
        {
            return None;
        }
        let mut count = TripCount {
            variable: line.variable,
            offset: tested.offset,
            step,
            op,
            limit,
            is_guarded: false,
            stays_on_true,
        };
        count.is_guarded = count.offset == step && op != Op::Ne && count.entry_passes(subject, ranges, of);
        let nears_limit = match op {
            Op::Ne => step != 0,
            Op::Lt | Op::Le | Op::LtU | Op::LeU => step > 0,
            _ => op != Op::Eq && step < 0,
        };
        nears_limit.then_some(count)
    }

    /// Whether the variable cannot step over the limit and wrap around.
    fn reaches_limit(&self, ranges: &Ranges) -> bool {
        let limit = self.limit.map_or((0, 0), |limit| (ranges.of(limit).low, ranges.of(limit).high));
        let overshoot = self.step.abs() - i64::from(self.is_strict());
        match self.op {
            Op::Ne => self.step.abs() == 1,
            Op::Lt | Op::Le => limit.1 + overshoot <= i32::MAX.into(),
            Op::Gt | Op::Ge => limit.0 - overshoot >= i32::MIN.into(),
            Op::LtU | Op::LeU => overshoot == 0 || limit.0 >= 0,
            Op::GtU | Op::GeU => overshoot == 0 || limit.0 >= overshoot,
            _ => false,
        }
    }

    /// Whether a variable that is tested for inequality is a whole number of steps from the limit.
    fn lands_on_limit(&self, Subject { function, flow, .. }: Subject<'_>, ranges: &Ranges, of: Loop) -> bool {
        let (&[entry], Op::Ne, 1..) = (flow.entries_and_latches(of).0, self.op, self.step.abs()) else { return false };
        let initial = ranges.of(argument(function, entry, self.variable));
        let limit = self.limit.map_or(Range::exactly(0), |limit| ranges.of(limit));
        match initial.constant().zip(limit.constant()) {
            Some((initial, limit)) => {
                i64::from(((limit - initial - self.offset) * self.step.signum()) as u32) % self.step == 0
            }
            None => {
                self.step.unsigned_abs().is_power_of_two() && (initial.bits | limit.bits | self.offset) % self.step == 0
            }
        }
    }

    pub fn at_most(&self, ranges: &Ranges) -> u64 {
        let variable = ranges.of(self.variable);
        variable.high.abs_diff(variable.low) / self.step.unsigned_abs() + 1
    }

    fn is_strict(&self) -> bool {
        !matches!(self.op, Op::Le | Op::Ge | Op::LeU | Op::GeU)
    }

    /// Whether the initial value is known to pass the test, by its range or by the branch that rotation left.
    fn entry_passes(&self, subject: Subject<'_>, ranges: &Ranges, of: Loop) -> bool {
        let Subject { function, flow, .. } = subject;
        let &[(mut from, mut edge)] = flow.entries_and_latches(of).0 else { return false };
        let initial = argument(function, (from, edge), self.variable);
        if self.limit.is_some_and(|limit| ranges.of(initial).compare(self.op, ranges.of(limit)) == Some(true)) {
            return true;
        }
        if let (Op::Jump, &[only]) = (function.insts[function.terminator(from)].op, flow.cfg.preds(from)) {
            (from, edge) = only;
        }
        let guard = &function.insts[function.terminator(from)];
        let known = (guard.op == Op::Branch).then(|| relation(subject, guard.args[0], edge == 0)).flatten();
        known == Some((self.op, initial, self.limit))
            || self.limit.is_some_and(|limit| known == Some((self.op.mirrored(), limit, Some(initial))))
    }

    /// The count, where 0 means 2^32. The variable must stand for its initial value.
    pub fn emit(&self, cx: &mut Context<'_>) -> Value {
        let limit = self.limit.map(|limit| cx.value(limit));
        let (limit, initial, out) =
            (limit.unwrap_or_else(|| cx.out.constant(0)), cx.value(self.variable), &mut *cx.out);
        if self.op == Op::Ne && self.step.abs() == 1 {
            let start = with_int(out, Op::Add, initial, self.offset - self.step);
            return if self.step > 0 { out.sub(limit, start) } else { out.sub(start, limit) };
        }
        // A guard is as good as a first test that was passed, an iteration earlier.
        let first = if self.is_guarded { initial } else { with_int(out, Op::Add, initial, self.offset) };
        let distance = if self.step > 0 { out.sub(limit, first) } else { out.sub(first, limit) };
        let is_exact = self.op == Op::Ne;
        let span = with_int(out, Op::Add, distance, -i64::from(self.is_strict() && !is_exact));
        let steps = if self.step.abs() == 1 { span } else { with_int(out, Op::DivU, span, self.step.abs()) };
        let count = with_int(out, Op::Add, steps, if self.is_guarded || is_exact { 1 } else { 2 });
        if self.is_guarded || is_exact {
            return count;
        }
        let (passes, once) = (out.binary(self.op, first, limit), out.constant(1));
        out.select(passes, count, once)
    }
}

/// The comparison of 32-bit integers that holds when `condition` has the given `truth`.
fn relation(
    Subject { function, .. }: Subject<'_>,
    condition: Value,
    truth: bool,
) -> Option<(Op, Value, Option<Value>)> {
    let inst = &function.insts[condition];
    let (op, x, y) = match inst.op.shape() {
        Shape::Compare if inst.ty == Type::I32 => (inst.op, inst.args[0], Some(inst.args[1])),
        _ => (Op::Ne, condition, None),
    };
    Some((if truth { op } else { op.negated(Type::I32)? }, x, y))
}
