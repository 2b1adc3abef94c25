//! The checks before a streamed loop, and its copy.

use alloc::vec::Vec;

use super::windows::{Pick, Window};
use super::{Bound, LoopPlan, MIN_BYTES, Role, Site, Stream, Streamer, VECTOR_BYTES};
use crate::entity::sort;
use crate::lir::{
    Access, Block, Builder, Flags, Lanes, Likelihood, Op, Pattern, Shape, Shuffle, Type, Value, VectorOp,
};
use crate::opt::loops::with_int;
use crate::opt::rewrite::{Context, Transform};
use crate::target::Endian;

/// The copy covers less of any stream, so that no length overflows.
const MAX_BYTES: i64 = 1 << 30;

impl Streamer<'_> {
    fn plan_for(&self, header: Block) -> Option<&LoopPlan> {
        self.plans.binary_search_by_key(&header, |plan| plan.header).ok().map(|place| &self.plans[place])
    }
}

impl Transform for Streamer<'_> {
    fn has_preheader(&self, header: Block) -> bool {
        self.plan_for(header).is_some()
    }

    fn preheader(&mut self, cx: &mut Context<'_>, header: Block) {
        let Some(plan) = self.plan_for(header) else { return };
        let (source, uses, before) = (cx.source, &cx.flow.uses, cx.out.current_block());
        let variables = Vec::from_iter(source.params(header).filter(|&param| uses.is_live(param)));
        let types = Vec::from_iter(variables.iter().map(|&variable| source.type_of(variable)));
        let initial = Vec::from_iter(variables.iter().map(|&variable| cx.value(variable)));
        let original = cx.out.block_with_params(&types);

        let (rounds, trips, starts) = plan.check(cx, |out, fails| {
            out.jump_if(fails, original.with(&initial), Likelihood::Unlikely);
        });
        let mut last = plan.go_round(cx, &variables, rounds, &starts, self.endian);
        // The copy need not step a variable just for the original's sake.
        for ((variable, last), &first) in variables.iter().zip(&mut last).zip(&initial) {
            if let Some(&(_, step)) = plan.steps.iter().find(|step| step.0 == *variable) {
                let trips =
                    if source.type_of(*variable) == Type::I32 { trips } else { cx.out.unary(Op::UToI64, trips) };
                let growth = with_int(cx.out, Op::Mul, trips, step);
                *last = cx.out.add(first, growth);
            }
        }
        cx.out.jump(original.with(&last));
        cx.out.start_below(original, before, None);
        variables.iter().zip(cx.out.function().params(original)).for_each(|(&variable, new)| cx.define(variable, new));
    }
}

impl LoopPlan {
    /// Has `leave_if` skip the copy unless it suits. Gives its rounds, the iterations in them, and each stream's first address.
    fn check(&self, cx: &mut Context<'_>, leave_if: impl Fn(&mut Builder, Value)) -> (Value, Value, Vec<Value>) {
        let (count, shift) = (self.count.emit(cx), self.factor().ilog2().into());
        let spare = with_int(cx.out, Op::Add, count, -1);
        let rounds = with_int(cx.out, Op::ShrU, spare, shift);
        let round_bytes = self.factor() * self.longest_stride().unwrap_or(1);
        let extra = with_int(cx.out, Op::Add, rounds, -(MIN_BYTES / round_bytes).max(1));
        let is_unfit = with_int(cx.out, Op::GeU, extra, MAX_BYTES / round_bytes);
        leave_if(cx.out, is_unfit);

        let trips = with_int(cx.out, Op::Shl, rounds, shift);
        for &Bound { line, stride, least, most, limit } in &self.bounds {
            let (first, length) = (line.start(cx, least), with_int(cx.out, Op::Mul, trips, stride));
            let span = with_int(cx.out, Op::Add, length, most - least - stride);
            let last = cx.out.add(first, span);
            for (op, y) in [(Op::LtU, Some(first)), (Op::GeU, limit.map(|limit| cx.value(limit)))] {
                y.map(|y| cx.out.binary(op, last, y)).inspect(|&fails| leave_if(cx.out, fails));
            }
        }
        let starts = Vec::from_iter(self.streams.iter().map(|stream| stream.start(cx)));
        for (stream, &start) in self.streams.iter().zip(&starts) {
            stream.aligned_at.map(|offset| misalignment(cx.out, start, offset)).inspect(|&bits| leave_if(cx.out, bits));
        }
        (rounds, trips, starts)
    }

    /// Emits the copy, and gives what it leaves in the `variables`.
    fn go_round(
        &self,
        cx: &mut Context<'_>,
        variables: &[Value],
        rounds: Value,
        starts: &[Value],
        endian: Endian,
    ) -> Vec<Value> {
        let frames = Vec::from_iter(self.windows.iter().map(|it| Frame::new(cx.out, it, starts[it.stream], endian)));
        let mut strides = Vec::from_iter(self.streams.iter().map(|stream| stream.stride));
        sort(&mut strides);
        strides.dedup();

        let (source, zero) = (cx.source, cx.out.address(0));
        let mut args = Vec::from_iter(variables.iter().map(|&variable| cx.value(variable)));
        args.extend(strides.iter().map(|_| zero).chain([rounds]));
        let types = Vec::from_iter(args.iter().map(|&arg| cx.out.function().type_of(arg)));
        let (before, top) = (cx.out.current_block(), cx.out.block_with_params(&types));
        cx.out.jump(top.with(&args));
        cx.out.start_below(top, before, None);
        args = cx.out.function().params(top).collect();

        let (values, own) = args.split_at_mut(variables.len());
        let index_of = |stream: &Stream| own[strides.partition_point(|&stride| stride < stream.stride)];
        let indices = self.streams.iter().map(index_of).collect();
        let mut round = Round { plan: self, starts, indices, frames, picked: Vec::new(), endian };
        let (_, back_edge) =
            cx.flow.headed_by(self.header).and_then(|of| cx.flow.latch(source, of)).expect("it is planned");
        let first = source.blocks[self.header].params.start;
        for roles in &self.roles {
            variables.iter().zip(&*values).for_each(|(&variable, &value)| cx.define(variable, value));
            round.iterate(cx, roles);
            for (variable, value) in variables.iter().zip(&mut *values) {
                *value = cx.value(source.args(back_edge)[(variable.0 - first) as usize]);
            }
        }
        cx.out.set_tag(source.tag(source.terminator(self.header)));
        let steps = strides.iter().map(|stride| stride * self.factor()).chain([-1]);
        own.iter_mut().zip(steps).for_each(|(value, step)| *value = with_int(cx.out, Op::Add, *value, step));
        let (bottom, after) = (cx.out.current_block(), cx.out.block());
        cx.out.branch(args[args.len() - 1], top.with(&args), after, Likelihood::Likely);
        cx.out.start_below(after, bottom, Some(bottom));
        args.truncate(variables.len());
        args
    }
}

impl Stream {
    fn start(&self, cx: &mut Context<'_>) -> Value {
        let mut address = self.first.line.start(cx, self.first.offset);
        if let Some(base) = self.base {
            let index = cx.out.unary(Op::UToI64, address);
            address = cx.out.add(cx.value(base), index);
        }
        with_int(cx.out, Op::Add, address, self.displacement)
    }
}

/// How far `start + offset` is past a multiple of 16.
fn misalignment(out: &mut Builder, start: Value, offset: i64) -> Value {
    let address = with_int(out, Op::Add, start, offset.rem_euclid(VECTOR_BYTES));
    let low = if out.function().type_of(address) == Type::I32 { address } else { out.unary(Op::ToI32, address) };
    with_int(out, Op::And, low, VECTOR_BYTES - 1)
}

/// How a window is read.
struct Frame {
    /// The aligned blocks of its first byte and of its last in the first round, each as an address and an offset.
    blocks: [(Value, i64); 2],
    /// The pattern that takes it out of those two.
    picks: Value,
    /// What the round has read of these so far.
    lower: Option<Value>,
    bytes: Option<Value>,
}

impl Frame {
    fn new(out: &mut Builder, window: &Window, start: Value, endian: Endian) -> Frame {
        let blocks = [window.offset, window.offset + window.bytes - 1].map(|offset| {
            let address = with_int(out, Op::Add, start, offset.rem_euclid(VECTOR_BYTES));
            (with_int(out, Op::And, address, -VECTOR_BYTES), offset & -VECTOR_BYTES)
        });
        let skipped = misalignment(out, start, window.offset);
        let skipped = out.vector(VectorOp::Splat, Lanes::I8, &[skipped]);
        let order = out.constant(if window.is_reversed { Pattern::REVERSAL } else { Pattern::window(0) }.bits());
        let places = out.vector(VectorOp::Add, Lanes::I8, &[order, skipped]);
        // A big-endian block has its first byte in its last lane. `vperm` wants a pattern's complement, which both then have.
        let complement = if endian == Endian::Big { places } else { out.vector(VectorOp::Not, Lanes::I32, &[places]) };
        Frame { blocks, picks: out.vector(VectorOp::Not, Lanes::I32, &[complement]), lower: None, bytes: None }
    }
}

/// The body of the copy, as it is emitted.
struct Round<'a> {
    plan: &'a LoopPlan,
    /// For each stream, its first address and how far it has come.
    starts: &'a [Value],
    indices: Vec<Value>,
    frames: Vec<Frame>,
    /// The new vectors that were picked out of windows.
    picked: Vec<Value>,
    endian: Endian,
}

impl Round<'_> {
    fn iterate(&mut self, cx: &mut Context<'_>, roles: &[(Value, Role)]) {
        let (source, header) = (cx.source, self.plan.header);
        for (value, inst) in cx.flow.uses.live(source, header) {
            if inst.op.is_floating() || value == source.terminator(header) {
                continue;
            }
            cx.out.set_tag(source.tag(value));
            match roles.iter().rfind(|role| role.0 == value).map(|role| role.1) {
                None => self.copy(cx, value),
                Some(Role::Dropped) => {}
                Some(Role::Indexed(Site { stream, offset, .. }, known)) => {
                    let mut new = cx.translate(value);
                    new.args[usize::from(matches!(inst.op.shape(), Shape::Store(_)))] =
                        cx.out.add(self.starts[stream], self.indices[stream]);
                    let access = Access { offset: offset as i32, flags: inst.flags | known, ..inst.access() };
                    let new = cx.out.simplify_and_push(new.with_access(access));
                    cx.define(value, new);
                }
                Some(Role::Reads(window)) => _ = self.read(cx, window),
                Some(Role::Picks(Pick { window, rest, pattern })) => {
                    let bytes = self.read(cx, window);
                    let sources = [bytes, rest.map_or(bytes, |rest| cx.value(rest))];
                    self.pick(cx, value, Shuffle::new(sources, pattern));
                }
            }
        }
    }

    /// `vperm` does any shuffle, so one of a picked vector is joined to that.
    fn copy(&mut self, cx: &mut Context<'_>, value: Value) {
        let joined = cx.source.shuffle(&cx.source.insts[value]).and_then(|outer| {
            let (outer, new) = (outer.map(|source| cx.value(source)), cx.out.function());
            let inner = |source| new.shuffle(&new.insts[source]).filter(|_| self.picked.contains(&source));
            outer.after(outer.sources.map(inner))
        });
        match joined {
            Some(joined) => self.pick(cx, value, joined),
            None => cx.copy(value),
        }
    }

    fn pick(&mut self, cx: &mut Context<'_>, value: Value, shuffle: Shuffle) {
        let operands = cx.out.shuffle_operands(shuffle);
        let new = cx.out.vector(VectorOp::Shuffle, Lanes::I8, &operands);
        self.picked.push(new);
        cx.define(value, new);
    }

    fn read(&mut self, cx: &mut Context<'_>, window: usize) -> Value {
        if let Some(bytes) = self.frames[window].bytes {
            return bytes;
        }
        let lower = self.lower_block(cx, window);
        // An aligned window needs no second block, and any other's is the first of the next.
        let upper = match self.plan.windows[window].next {
            Some(next) => self.lower_block(cx, next),
            None => self.block(cx, window, 1),
        };
        let [x, y] = if self.endian == Endian::Big { [upper, lower] } else { [lower, upper] };
        let frame = &mut self.frames[window];
        *frame.bytes.insert(cx.out.vector(VectorOp::Shuffle, Lanes::I8, &[x, y, frame.picks]))
    }

    fn lower_block(&mut self, cx: &mut Context<'_>, window: usize) -> Value {
        let lower = self.frames[window].lower.unwrap_or_else(|| self.block(cx, window, 0));
        *self.frames[window].lower.insert(lower)
    }

    fn block(&self, cx: &mut Context<'_>, window: usize, end: usize) -> Value {
        let (Window { stream, ends, .. }, (first, offset)) =
            (self.plan.windows[window], self.frames[window].blocks[end]);
        let access = cx.source.insts[ends[end]].access();
        cx.out.set_tag(cx.source.tag(ends[end]));
        let (address, flags) =
            (cx.out.add(first, self.indices[stream]), (access.flags - Flags::PROBE) | Flags::ALIGNED);
        cx.out.load(Op::Load, Type::V128, address, Access { offset: offset as i32, flags, ..access })
    }
}
