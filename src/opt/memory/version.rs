//! `version`: on a 64-bit target, lets the accesses at 32-bit addresses `x + k` share one extension of `x`.
//!
//! Each sum may wrap, so each takes its own addition and extension. But one comparison of `x` shows that none does. A run of
//! such accesses is made twice: with offsets from one base, and as it was, for when the comparison fails.

use alloc::vec::Vec;

use crate::entity::{IdVec, Span, sort};
use crate::lir::{Block, Function, Inst, Likelihood, Op, Shape, Type, Value};
use crate::opt::loops::with_int;
use crate::opt::rewrite::{Context, Transform};
use crate::opt::stage::{Plan, Subject};

/// A run is repeated if that saves at least this many instructions, and one in so many of its own.
const MIN_GAIN: i32 = 3;
const MAX_COST: i32 = 8;
/// How often its block must run.
const MIN_FREQUENCY: f32 = 1.5;
/// How many steps of arithmetic within the run may lead to an `x`.
const MAX_DEPTH: u32 = 2;

#[derive(Default)]
pub(in crate::opt) struct Versioner {
    runs: IdVec<Block, Run>,
    /// Each `x`, with the least that it may be as a signed number.
    checks: Vec<(Value, i64)>,
    /// The extensions of the block at hand, as `x`, `k` and the extension.
    extensions: Vec<(Value, i64, Value)>,
    /// The extensions that a check covers.
    is_covered: IdVec<Value, bool>,
    /// The uses that each value of a run has within it.
    inner_uses: IdVec<Value, u32>,
}

#[derive(Clone, Copy, Default)]
struct Run {
    values: Span,
    checks: Span,
}

/// `x` and `k`, for an extension of `x + k`.
fn terms(function: &Function, extension: Value) -> (Value, i64) {
    let narrow = function.insts[extension].args[0];
    let Inst { op: Op::Add, args: [x, k, _], .. } = function.insts[narrow] else { return (narrow, 0) };
    function.int(k).filter(|&k| i16::try_from(k).is_ok()).map_or((narrow, 0), |k| (x, k))
}

/// Whether `value` is there before the instructions of `run`, or can be worked out then.
fn is_ready(function: &Function, value: Value, run: Span, depth: u32) -> bool {
    let inst = &function.insts[value];
    !run.range().contains(&(value.0 as usize))
        || inst.op.is_floating()
        || depth > 0
            && matches!(inst.op.shape(), Shape::Binary | Shape::Shift)
            && !inst.has_effect()
            && inst.args[..2].iter().all(|&operand| is_ready(function, operand, run, depth - 1))
}

/// Emits what [is ready](is_ready) in that way.
fn emit_early(cx: &mut Context<'_>, value: Value, run: Span) {
    let inst = &cx.source.insts[value];
    if run.range().contains(&(value.0 as usize)) && !inst.op.is_floating() {
        inst.args[..2].iter().for_each(|&operand| emit_early(cx, operand, run));
        cx.copy(value);
    }
}

impl Plan for Versioner {
    fn needs_frequencies(&self) -> bool {
        true
    }

    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let Subject { function, flow, .. } = subject;
        // Nothing may come between an access and the branch on its fault.
        if !flow.has_loops() || !function.forms.contains(Op::UToI64, Type::I32) || function.recovers() {
            return false;
        }
        self.runs.reset(function.blocks.len(), Run::default());
        self.is_covered.reset(function.insts.len(), false);
        self.inner_uses.reset(function.insts.len(), 0);
        self.checks.clear();
        for &block in flow.cfg.rpo().iter().filter(|&&block| flow.frequencies.of(block) >= MIN_FREQUENCY) {
            let first = self.checks.len();
            match self.plan_run(subject, block) {
                Some(values) => self.runs[block] = Run { values, checks: Span::new(first..self.checks.len()) },
                None => self.checks.truncate(first),
            }
        }
        !self.checks.is_empty()
    }
}

impl Versioner {
    fn plan_run(&mut self, Subject { function, flow, target, .. }: Subject<'_>, block: Block) -> Option<Span> {
        let extension_in = |access: &Inst| {
            let address = Some(&function.insts[access.footprint()?.0]).filter(|address| address.op == Op::Add)?;
            let is_own = |&term: &Value| function.insts[term].op == Op::UToI64 && flow.home(term) == block;
            address.args[..2].iter().copied().find(is_own)
        };
        self.extensions.clear();
        for extension in flow.uses.live(function, block).filter_map(|(_, inst)| extension_in(inst)) {
            let (x, k) = terms(function, extension);
            self.extensions.push((x, k, extension));
        }
        sort(&mut self.extensions);
        self.extensions.dedup();
        // On x86 an addition extends its sum for nothing. The check takes two instructions, and the base one more.
        let extending = i32::from(target.arch().is_power_pc());
        let gain = |group: &[(Value, i64, Value)]| {
            group.iter().map(|member| i32::from(member.1 != 0) + extending).sum::<i32>() - 3 - extending
        };
        let groups = || self.extensions.chunk_by(|a, b| a.0 == b.0).filter(|group| gain(group) > 0);
        let start = groups().flatten().map(|member| member.2.0).min()?;
        let (mut run, mut total) = (Span { start, end: function.terminator(block).0 }, 0);
        for group in groups().filter(|group| is_ready(function, group[0].0, run, MAX_DEPTH)) {
            self.checks.push((group[0].0, -group[0].1.min(0)));
            group.iter().for_each(|member| self.is_covered[member.2] = true);
            total += gain(group);
        }
        let is_covered =
            |(_, inst): &(_, &Inst)| extension_in(inst).is_some_and(|extension| self.is_covered[extension]);
        run.end = flow.uses.live(function, block).rfind(is_covered)?.0.0 + 1;
        let mut size = 0;
        for (_, inst) in flow.uses.live(function, block).filter(|(value, _)| (run.start..run.end).contains(&value.0)) {
            size += if inst.op == Op::Call { return None } else { 1 };
            let inner = function.operands_of(inst).iter().filter(|operand| (run.start..run.end).contains(&operand.0));
            inner.for_each(|&operand| self.inner_uses[operand] += 1);
        }
        (total >= MIN_GAIN && total * MAX_COST >= size).then_some(run)
    }

    fn emit_run(&self, cx: &mut Context<'_>, Run { values, checks }: Run) {
        let (source, uses) = (cx.source, &cx.flow.uses);
        let run = || {
            (values.start..values.end).map(Value).filter(|&it| uses.is_live(it) && !source.insts[it].op.is_floating())
        };
        let results: Vec<_> = run().filter(|&value| uses.count(value) > self.inner_uses[value]).collect();
        let types: Vec<_> = results.iter().map(|&value| source.type_of(value)).collect();
        let checks = &self.checks[checks.range()];
        checks.iter().for_each(|&(x, _)| emit_early(cx, x, values));
        let (wrapping, join) = (cx.out.block(), cx.out.block_with_params(&types));
        for &(x, least) in checks {
            let may_wrap = with_int(cx.out, Op::Lt, cx.value(x), least);
            cx.out.jump_if(may_wrap, wrapping, Likelihood::Unlikely);
        }
        for may_wrap in [false, true] {
            if may_wrap {
                cx.out.start(wrapping);
                cx.out.mark_cold();
            }
            for value in run() {
                cx.out.set_tag(source.tag(value));
                if self.is_covered[value] && !may_wrap {
                    let (x, k) = terms(source, value);
                    let wide = cx.out.unary(Op::UToI64, cx.value(x));
                    let sum = with_int(cx.out, Op::Add, wide, k);
                    cx.define(value, sum);
                } else {
                    cx.copy(value);
                }
            }
            let args: Vec<_> = results.iter().map(|&value| cx.value(value)).collect();
            cx.out.jump(join.with(&args));
        }
        cx.out.start(join);
        results.iter().zip(cx.out.function().params(join)).for_each(|(&value, param)| cx.define(value, param));
    }
}

impl Transform for Versioner {
    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let run = self.runs[cx.block];
        if cx.source.insts[value].op.is_floating() || !(run.values.start..run.values.end).contains(&value.0) {
            cx.copy(value);
        } else if value.0 == run.values.start {
            self.emit_run(cx, run);
        }
    }
}
