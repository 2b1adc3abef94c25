//! `induction`: gives addresses and other multiples of a loop's variable a variable of their own, which is cheaper to step
//! than they are to compute, and makes a counted loop count down to zero.

use alloc::vec::Vec;

use super::affine::{Affine, Affines, Line, with_int};
use super::cost::is_indexed_only;
use super::count::TripCount;
use crate::entity::{IdVec, Span, sort_by};
use crate::lir::cfg::Loop;
use crate::lir::{Access, Block, Inst, Op, Shape, Type, Value};
use crate::opt::ranges::Ranges;
use crate::opt::rewrite::{Context, Transform};
use crate::opt::stage::{Plan, Subject};

/// Accesses share a pointer if they are in one stretch of this size, so that a 16-bit offset reaches them all.
const STRETCH_BITS: u32 = 14;

/// A loop that goes round at most this often, and may stop sooner, would not repay the set-up.
const SHORT_LOOP: u64 = 8;

#[derive(Default)]
pub(in crate::opt) struct Reducer {
    affines: Affines,
    candidates: Vec<Candidate>,
    steppers: Vec<Stepper>,
    roles: IdVec<Value, Option<Role>>,
    /// By header.
    plans: IdVec<Block, Option<LoopPlan>>,
    /// By latch.
    headers: IdVec<Block, Option<Block>>,
    /// The uses of each affine value that are left once the plan is carried out.
    remaining: IdVec<Value, u32>,
}

/// A load or store at an affine address, or an affine value that something other than a sum uses.
#[derive(Clone, Copy)]
struct Candidate {
    value: Value,
    /// Its place among the candidates as they run.
    order: u32,
    is_access: bool,
    /// It is an access with no displacement, and so with no update form either.
    is_indexed: bool,
    form: Affine,
    /// It runs on every iteration that goes round.
    always_runs: bool,
}

/// A new variable.
struct Stepper {
    line: Line,
    offset: i64,
    /// The access that it is stepped right after, so that one instruction can do both.
    anchor: Option<Value>,
    /// As it is emitted: its value on entry and then on this iteration, its step, and its value on the next.
    current: Value,
    stride: Value,
    next: Option<Value>,
}

/// The instruction's value, or its address, is this far past a stepper.
#[derive(Clone, Copy)]
struct Role {
    stepper: u32,
    distance: i64,
}

#[derive(Clone, Copy)]
struct LoopPlan {
    steppers: Span,
    latch: Block,
    count: Option<TripCount>,
    /// Like a stepper's `current`, and then its `next`.
    counter: Value,
}

pub(in crate::opt) struct Induction<'a> {
    state: &'a mut Reducer,
    ranges: &'a mut Ranges,
}

impl Reducer {
    pub fn with<'a>(&'a mut self, ranges: &'a mut Ranges) -> Induction<'a> {
        Induction { state: self, ranges }
    }

    fn plan_loop(&mut self, subject: Subject<'_>, ranges: &Ranges, of: Loop) -> Option<LoopPlan> {
        let Subject { function, flow, target, .. } = subject;
        let (latch, back_edge) = flow.latch(function, of)?;
        self.affines.find(subject, ranges, of, function.args(back_edge));
        let count = TripCount::of(subject, &self.affines, ranges, of, latch);
        let is_short = count.is_some_and(|count| count.at_most(ranges) <= SHORT_LOOP);
        if is_short && flow.members(of).iter().any(|&block| block != latch && flow.tests_for_exit(function, block, of))
        {
            return None;
        }
        self.list_candidates(subject, of, latch);

        let (first, mut candidates) = (self.steppers.len(), core::mem::take(&mut self.candidates));
        let key = |one: &Candidate| {
            (!one.is_access, one.form.line, one.form.offset.wrapping_add(1 << (STRETCH_BITS - 1)) >> STRETCH_BITS)
        };
        sort_by(&mut candidates, |a, b| (key(a), a.order) < (key(b), b.order));
        let room = target.traits().steppers / if flow.facts[of].has_inner || flow.facts[of].has_call { 3 } else { 1 };
        let groups = || candidates.chunk_by(|a, b| key(a) == key(b)).filter(|group| pays(subject, group)).take(room);
        groups().for_each(|group| self.add_stepper(subject, group));
        // A variable that has to be kept anyway serves as an index for less set-up, and with no more steps.
        if let Some(variable) = groups().find_map(|group| index_of(subject, group))
            && !self.is_replaced(subject, of, variable, latch, count.is_some())
        {
            self.steppers.truncate(first);
            candidates.iter().for_each(|candidate| self.roles[candidate.value] = None);
            let others = groups().filter(|group| index_of(subject, group) != Some(variable));
            others.for_each(|group| self.add_stepper(subject, group));
        }
        self.candidates = candidates;

        let facts = flow.facts[of];
        let has_register = target.traits().counts && !facts.has_inner && !facts.has_call;
        let count = count.filter(|_| function.counts_down(flow.loops.header(of), latch, &flow.uses).is_none()).filter(
            |count| has_register || !facts.has_inner && self.is_replaced(subject, of, count.variable, latch, true),
        );
        let steppers = Span::new(first..self.steppers.len());
        (count.is_some() || !steppers.is_empty()).then_some(LoopPlan { steppers, latch, count, counter: Value(0) })
    }

    fn list_candidates(&mut self, subject: Subject<'_>, of: Loop, latch: Block) {
        let Subject { function, flow, .. } = subject;
        self.candidates.clear();
        for &block in flow.members(of).iter().filter(|&&block| !function.blocks[block].cold) {
            let always_runs = flow.dominators.dominates(block, latch);
            for (user, inst) in flow.uses.live(function, block).filter(|&(user, _)| !self.affines.has(user)) {
                let address = inst.footprint().map(|_| usize::from(matches!(inst.op.shape(), Shape::Store(_))));
                for (index, &operand) in function.operands(user).iter().enumerate() {
                    let form = self.affines.has(operand).then(|| self.affines.within(subject, of, operand));
                    let Some(Some(mut form)) = form else { continue };
                    let is_access = address == Some(index);
                    if is_access {
                        form.offset = form.offset.wrapping_add(inst.access().offset.into());
                    }
                    self.candidates.push(Candidate {
                        value: if is_access { user } else { operand },
                        order: self.candidates.len() as u32,
                        is_access,
                        is_indexed: is_access && is_indexed_only(subject, user),
                        form,
                        always_runs,
                    });
                }
            }
        }
    }

    fn add_stepper(&mut self, Subject { function, target, .. }: Subject<'_>, group: &[Candidate]) {
        let (last, line) = (group[group.len() - 1], group[0].form.line);
        let stride = function.int(line.step).and_then(|step| i16::try_from(step.checked_mul(line.scale)?).ok());
        let stride =
            stride.filter(|_| last.is_access && !last.is_indexed && last.always_runs && target.traits().updates);
        // An update form steps the pointer first, and then uses it.
        let offset = stride.map_or(group[0].form.offset, |stride| last.form.offset.wrapping_sub(stride.into()));
        for member in group {
            let distance = member.form.offset.wrapping_sub(offset);
            self.roles[member.value] = Some(Role { stepper: self.steppers.len() as u32, distance });
        }
        let anchor = stride.map(|_| last.value);
        self.steppers.push(Stepper { line, offset, anchor, current: Value(0), stride: Value(0), next: None });
    }

    /// Whether the steppers leave `variable` with nothing to do, but for ending a loop that `is_counted`.
    fn is_replaced(&mut self, subject: Subject<'_>, of: Loop, variable: Value, latch: Block, is_counted: bool) -> bool {
        let Subject { function, flow, .. } = subject;
        let body = || flow.members(of).iter().flat_map(|&block| function.body(block));
        body().chain([variable]).for_each(|value| self.remaining[value] = flow.uses.count(value));
        let test = is_counted.then(|| function.operands(function.terminator(latch))[0]);
        let position = variable.0 - function.blocks[flow.loops.header(of)].params.start;
        let next = flow.latch(function, of).map(|(_, edge)| function.args(edge)[position as usize]);
        for value in next.into_iter().chain(test) {
            self.remaining[value] = self.remaining[value].saturating_sub(1);
        }
        for value in body().rev().filter(|&value| flow.uses.is_live(value)) {
            let inst = &function.insts[value];
            let dropped = match inst.footprint() {
                Some((base, _)) if self.roles[value].is_some() => &[base][..],
                None if self.roles[value].is_some() || self.remaining[value] == 0 && !inst.has_effect() => {
                    function.operands(value)
                }
                _ => &[],
            };
            dropped.iter().for_each(|&operand| self.remaining[operand] = self.remaining[operand].saturating_sub(1));
        }
        self.remaining[variable] == 0
    }
}

/// The variable that a group of accesses could have as its index, from one base that `reassociate` makes before the loop.
fn index_of(Subject { function, target, .. }: Subject<'_>, group: &[Candidate]) -> Option<Value> {
    let Candidate { is_access, form: Affine { line, offset, .. }, .. } = group[0];
    let is_unscaled = line.scale == 1 && function.type_of(line.variable) == line.ty;
    (is_access && is_unscaled && target.traits().updates && group.iter().all(|member| member.form.offset == offset))
        .then_some(line.variable)
}

/// Whether one addition an iteration, or none with an update form, is less than what the group takes now.
fn pays(Subject { function, target, .. }: Subject<'_>, group: &[Candidate]) -> bool {
    let (traits, Candidate { is_access, form, .. }) = (target.traits(), group[0]);
    let Line { scale, terms, variable, step, ty } = form.line;
    if !group.iter().any(|member| member.always_runs) {
        return false;
    }
    if !is_access {
        return form.cost >= 2
            && (scale != 1 || function.type_of(variable) != ty)
            && group.iter().all(|member| member.form.offset == form.offset);
    }
    let last = group[group.len() - 1];
    // The variable can be the index for each of a few bases, which `reassociate` makes before the loop.
    if last.is_indexed && scale == 1 && function.type_of(variable) == ty {
        return group.iter().any(|member| ![form.offset, last.form.offset].contains(&member.form.offset));
    }
    let bases = terms.iter().flatten().map(|term| if term.1 == 1 { 1 } else { 2 }).sum::<u32>();
    let is_free = function.type_of(variable) == ty
        && (1..=traits.max_scale).contains(&scale)
        && scale.count_ones() == 1
        && bases <= 1
        && (bases == 0 || traits.max_scale > 1 || group.iter().all(|member| member.form.offset == 0));
    !is_free || traits.updates && function.int(step).is_some() && last.always_runs
}

impl Plan for Induction<'_> {
    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let (Subject { function, flow, .. }, state) = (subject, &mut *self.state);
        self.ranges.compute(subject);
        state.affines.reset(subject);
        state.steppers.clear();
        state.roles.reset(function.insts.len(), None);
        state.remaining.reset(function.insts.len(), 0);
        state.plans.reset(function.blocks.len(), None);
        state.headers.reset(function.blocks.len(), None);
        let mut any = false;
        for of in flow.natural_loops() {
            let Some(plan) = state.plan_loop(subject, self.ranges, of) else { continue };
            (state.plans[flow.loops.header(of)], any) = (Some(plan), true);
            state.headers[plan.latch] = plan.count.map(|_| flow.loops.header(of));
        }
        any
    }
}

impl Transform for Induction<'_> {
    fn has_preheader(&self, header: Block) -> bool {
        self.state.plans[header].is_some()
    }

    fn preheader(&mut self, cx: &mut Context<'_>, header: Block) {
        let Reducer { plans, steppers, .. } = &mut *self.state;
        let Some(plan) = &mut plans[header] else { return };
        for stepper in &mut steppers[plan.steppers.range()] {
            (stepper.current, stepper.stride) = (stepper.line.start(cx, stepper.offset), stepper.line.stride(cx));
            stepper.next = Some(stepper.current);
        }
        if let Some(count) = plan.count {
            plan.counter = count.emit(cx);
        }
    }

    fn extra_params(&self, block: Block, types: &mut Vec<Type>) {
        let Some(plan) = self.state.plans[block] else { return };
        types.extend(self.state.steppers[plan.steppers.range()].iter().map(|stepper| stepper.line.ty));
        types.extend(plan.count.map(|_| Type::I32));
    }

    fn extra_args(&mut self, cx: &mut Context<'_>, to: Block, args: &mut Vec<Value>) {
        let Some(plan) = self.state.plans[to] else { return };
        let steppers = &self.state.steppers[plan.steppers.range()];
        args.extend(
            steppers.iter().map(|stepper| stepper.next.unwrap_or_else(|| cx.out.add(stepper.current, stepper.stride))),
        );
        args.extend(plan.count.map(|_| plan.counter));
    }

    fn enter(&mut self, _: &mut Context<'_>, block: Block, extra: &[Value]) {
        let Reducer { plans, steppers, .. } = &mut *self.state;
        let Some(plan) = &mut plans[block] else { return };
        for (stepper, &param) in steppers[plan.steppers.range()].iter_mut().zip(extra) {
            (stepper.current, stepper.next) = (param, None);
        }
        plan.counter = extra[extra.len() - 1];
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let Some(Role { stepper, distance }) = self.state.roles[value] else { return cx.copy(value) };
        let stepper = &mut self.state.steppers[stepper as usize];
        let mut inst = cx.translate(value);
        let new = if inst.footprint().is_some() {
            inst.args[usize::from(matches!(inst.op.shape(), Shape::Store(_)))] = stepper.current;
            cx.out.simplify_and_push(inst.with_access(Access { offset: distance as i32, ..inst.access() }))
        } else {
            with_int(cx.out, Op::Add, stepper.current, distance)
        };
        cx.define(value, new);
        if stepper.anchor == Some(value) {
            stepper.next = Some(cx.out.add(stepper.current, stepper.stride));
        }
    }

    fn terminator(&mut self, cx: &mut Context<'_>, value: Value) -> Inst {
        let inst = cx.translate(value);
        let Some(plan) = self.state.headers[cx.block].and_then(|header| self.state.plans[header].as_mut()) else {
            return inst;
        };
        plan.counter = with_int(cx.out, Op::Add, plan.counter, -1);
        let stays_on_true = plan.count.is_some_and(|count| count.stays_on_true);
        let condition = if stays_on_true { plan.counter } else { with_int(cx.out, Op::Eq, plan.counter, 0) };
        Inst { args: [condition, inst.args[1], inst.args[2]], ..inst }
    }
}
