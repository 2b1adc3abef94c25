//! `stream`: puts a faster copy before a counted loop of vectors, for all but its last iteration.
//!
//! A stream is a run of accesses whose addresses rise by a constant. What holds for its first and last holds for all, so the
//! copy has no bounds checks, no extensions of addresses and no tests of alignment. The original does whatever is left,
//! which is everything if a check may fail or a store is unaligned.

mod emit;
mod windows;

use alloc::vec::Vec;

use self::windows::{Pick, Window};
use super::affine::{Affine, Affines, Line};
use super::count::TripCount;
use crate::entity::sort_by;
use crate::lir::cfg::Loop;
use crate::lir::{Block, Flags, Inst, Op, Type, Value, wrap};
use crate::opt::ranges::Ranges;
use crate::opt::stage::{Plan, Subject};
use crate::target::{Endian, Features};

/// The most instructions in the copy.
const MAX_SIZE: u32 = 256;
/// The most iterations that one round of the copy does.
const MAX_FACTOR: i64 = 4;
/// The longest stride, and the greatest distance from a stream's first access to another.
const MAX_DISTANCE: i64 = 1 << 12;
/// A loop whose fastest stream covers less would not repay the set-up.
const MIN_BYTES: i64 = 128;
const VECTOR_BYTES: i64 = 16;

pub(in crate::opt) struct Streamer<'a> {
    ranges: &'a mut Ranges,
    endian: Endian,
    plans: Vec<LoopPlan>,
}

/// The addresses `base + first + displacement`. Where there is a `base`, `first` has 32 bits and is zero-extended.
struct Stream {
    base: Option<Value>,
    first: Affine,
    displacement: i64,
    stride: i64,
    /// An offset whose address must be a multiple of 16.
    aligned_at: Option<i64>,
}

/// Where an access is: so far past its stream's address.
#[derive(Clone, Copy)]
struct Site {
    access: Value,
    stream: usize,
    offset: i64,
}

/// From `least` to `most` past it, a 32-bit `line` must neither wrap nor reach any `limit`.
struct Bound {
    line: Line,
    stride: i64,
    least: i64,
    most: i64,
    limit: Option<Value>,
}

/// What the copy does for an instruction, other than repeat it.
#[derive(Clone, Copy)]
enum Role {
    Dropped,
    /// The access goes by its stream's index, and may be known to be aligned.
    Indexed(Site, Flags),
    /// The window with this number is read here, in place of a load.
    Reads(usize),
    Picks(Pick),
}

struct LoopPlan {
    header: Block,
    count: TripCount,
    /// The variables that grow by a constant, with those constants.
    steps: Vec<(Value, i64)>,
    streams: Vec<Stream>,
    bounds: Vec<Bound>,
    windows: Vec<Window>,
    /// For each iteration of a round. The last role that an instruction is given holds.
    roles: Vec<Vec<(Value, Role)>>,
}

impl<'a> Streamer<'a> {
    pub fn new(ranges: &'a mut Ranges, endian: Endian) -> Streamer<'a> {
        Streamer { ranges, endian, plans: Vec::new() }
    }
}

impl Plan for Streamer<'_> {
    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let (Subject { function, flow, .. }, mut affines) = (subject, Affines::default());
        self.ranges.compute(subject);
        affines.reset(subject);
        for of in flow.natural_loops() {
            let (header, facts) = (flow.loops.header(of), flow.facts[of]);
            let is_plain = flow.members(of).len() == 1 && !facts.has_inner && !facts.has_call && facts.size <= MAX_SIZE;
            if is_plain
                && !function.blocks[header].cold
                && flow.uses.live(function, header).any(|(_, inst)| inst.ty == Type::V128)
                && let Some((_, back_edge)) = flow.latch(function, of)
            {
                affines.find(subject, self.ranges, of, function.args(back_edge));
                self.plans.extend(LoopPlan::of(subject, &affines, self.ranges, of));
            }
        }
        sort_by(&mut self.plans, |a, b| a.header < b.header);
        !self.plans.is_empty()
    }
}

impl LoopPlan {
    fn of(subject: Subject<'_>, affines: &Affines, ranges: &Ranges, of: Loop) -> Option<LoopPlan> {
        let Subject { function, flow, .. } = subject;
        let (header, form) = (flow.loops.header(of), |value| affines.within(subject, of, value));
        let count = TripCount::at_least(subject, affines, ranges, of, header)?;
        let step_of = |variable| Some((variable, function.int(form(variable)?.line.step)?));
        let (steps, (streams, bounds, windows, roles)) =
            (function.params(header).filter_map(step_of).collect(), Default::default());
        let mut plan = LoopPlan { header, count, steps, streams, bounds, windows, roles };

        let rising = |value| {
            let form = form(value)?;
            let stride = wrap(form.line.ty, function.int(form.line.step)?.wrapping_mul(form.line.scale));
            (1..=MAX_DISTANCE).contains(&stride).then_some((form, stride))
        };
        let extended = |base, index| {
            let Inst { op: Op::UToI64, args: [narrow, ..], .. } = function.insts[index] else { return None };
            flow.is_outside(base, of).then_some(Some(base)).zip(rising(narrow))
        };
        let (mut sites, mut common, mut is_quiet) = (Vec::new(), Vec::new(), true);
        for (value, inst) in flow.uses.live(function, header).filter(|it| it.0 != function.terminator(header)) {
            if inst.op == Op::TrapUnless
                && let Inst { op: Op::LtU, ty: Type::I32, args: [index, limit, _], .. } = function.insts[inst.args[0]]
                && let Some(index) = rising(index).filter(|_| flow.is_outside(limit, of))
            {
                plan.bound(index, index.0.offset, Some(limit));
                common.push((value, Role::Dropped));
                continue;
            }
            is_quiet &= !inst.has_effect() || inst.is_precise_load();
            let Some((address, _)) = inst.footprint().filter(|_| !inst.flags.contains(Flags::VOLATILE)) else {
                continue;
            };
            let Inst { op, args: [x, y, _], .. } = function.insts[address];
            let found = rising(address).map(|address| (None, address));
            let found = found.or_else(|| (op == Op::Add).then(|| extended(x, y).or_else(|| extended(y, x)))?);
            sites.extend(found.map(|(base, index)| plan.site(value, inst, base, index)));
        }

        let factor = windows::factor(subject, &plan, &sites, is_quiet);
        let factor = if factor as u32 * flow.facts[of].size <= MAX_SIZE { factor } else { 1 };
        for iteration in 0..factor {
            let later =
                |site: &Site| Site { offset: site.offset + iteration * plan.streams[site.stream].stride, ..*site };
            let indexed = sites.iter().map(|site| (site.access, Role::Indexed(later(site), Flags::empty())));
            plan.roles.push(indexed.chain(common.iter().copied()).collect());
        }
        plan.align_stores(subject, &sites);
        windows::choose(subject, &mut plan, &sites, is_quiet);

        let has_stores = plan.streams.iter().any(|stream| stream.aligned_at.is_some());
        let may_be_long = count.at_most(ranges).saturating_mul(plan.longest_stride()? as u64) > MIN_BYTES as u64;
        (may_be_long && (has_stores || !plan.bounds.is_empty() || !plan.windows.is_empty())).then_some(plan)
    }

    fn factor(&self) -> i64 {
        self.roles.len() as i64
    }

    fn longest_stride(&self) -> Option<i64> {
        self.streams.iter().map(|stream| stream.stride).chain(self.bounds.iter().map(|bound| bound.stride)).max()
    }

    /// Whether each round finds the stream as far from a multiple of 16 as the one before.
    fn keeps_alignment(&self, stream: usize) -> bool {
        self.streams[stream].stride * self.factor() % VECTOR_BYTES == 0
    }

    /// Bounds `form`, and all from there to another offset.
    fn bound(&mut self, (Affine { line, offset, .. }, stride): (Affine, i64), other: i64, limit: Option<Value>) {
        let (least, most) = (offset.min(other), offset.max(other));
        let suits = |it: &&mut Bound| {
            (it.line, it.limit) == (line, limit) && are_near(least, it.most) && are_near(most, it.least)
        };
        match self.bounds.iter_mut().find(suits) {
            Some(bound) => (bound.least, bound.most) = (bound.least.min(least), bound.most.max(most)),
            None => self.bounds.push(Bound { line, stride, least, most, limit }),
        }
    }

    fn site(&mut self, access: Value, inst: &Inst, base: Option<Value>, (form, stride): (Affine, i64)) -> Site {
        let displacement = inst.access().offset.into();
        let suits = |it: &Stream| {
            (it.base, it.first.line) == (base, form.line)
                && are_near(form.offset, it.first.offset)
                && are_near(displacement, it.displacement)
        };
        let stream = self.streams.iter().position(suits).unwrap_or_else(|| {
            self.streams.push(Stream { base, first: form, displacement, stride, aligned_at: None });
            self.streams.len() - 1
        });
        let Stream { first, displacement: own, .. } = self.streams[stream];
        if base.is_some() {
            self.bound((form, stride), first.offset, None);
        }
        Site { access, stream, offset: form.offset - first.offset + displacement - own }
    }

    /// An aligned store needs no test of its address. Nor can it be partly out of bounds, so its probe goes too.
    fn align_stores(&mut self, Subject { function, flow, target, .. }: Subject<'_>, sites: &[Site]) {
        for (index, &Site { access, stream, offset }) in sites.iter().enumerate() {
            let inst = &function.insts[access];
            if (inst.op, inst.ty) != (Op::Store, Type::V128) || !self.keeps_alignment(stream) {
                continue;
            }
            let probe = sites[..index].last().filter(|probe| {
                let load = &function.insts[probe.access];
                let end = probe.offset + i64::from(load.ty.bytes());
                load.flags.contains(Flags::PROBE | Flags::PRECISE)
                    && inst.flags.contains(Flags::PRECISE)
                    && flow.uses.count(probe.access) == 0
                    && (probe.stream == stream && probe.offset >= offset && end <= offset + VECTOR_BYTES)
                    && (probe.access.0 + 1..access.0).all(|between| !function.insts[Value(between)].has_effect())
            });
            if probe.is_none() && (inst.flags.contains(Flags::ALIGNED) || target.features().contains(Features::POWER8))
            {
                continue;
            }
            let Stream { aligned_at, stride, .. } = &mut self.streams[stream];
            for (iteration, roles) in self.roles.iter_mut().enumerate() {
                let site = Site { access, stream, offset: offset + iteration as i64 * *stride };
                if (site.offset - *aligned_at.get_or_insert(offset)) % VECTOR_BYTES == 0 {
                    roles.push((access, Role::Indexed(site, Flags::ALIGNED)));
                    roles.extend(probe.map(|probe| (probe.access, Role::Dropped)));
                }
            }
        }
    }
}

fn are_near(a: i64, b: i64) -> bool {
    a.abs_diff(b) < MAX_DISTANCE as u64
}
