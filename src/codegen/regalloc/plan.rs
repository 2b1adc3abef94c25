//! Gives webs their home registers, the heaviest first, with an allowance for length.
//!
//! One plan covers the function. Each inner loop then gets its own, in which values that the loop leaves idle give way
//! to those that it uses and to its constants. So live ranges are split at loops. A plan says what the registers hold
//! where paths join. In between, the forward pass departs from it as calls and crowded blocks demand.

use alloc::vec::Vec;

use super::ranges::{Interval, NEVER, Ranges, weight_of};
use super::webs::Webs;
use crate::codegen::vcode::{Registers, Role, VBlock, VCode, VReg};
use crate::entity::{Id, IdVec, Span, heaviest_first, sorted};
use crate::target::{Reg, RegClass, RegSet};

/// What it costs a value to lose its register for a while: a reload, and mostly a store.
const EVICTION_COST: f32 = 1.7;
/// How much a save in the prologue counts. Its frequency is certain, and that of the spills which it spares is apt to be
/// underestimated in the functions that matter.
const SAVE_WEIGHT: f32 = 0.7;
/// Added to each length, so that the shortest ranges do not outrank everything.
const LENGTH_BIAS: u32 = 16;
/// A length counts by its square root until that reaches this. Past there it counts in full, or in a huge function
/// the values that live throughout would outrank all the short ones.
const MAX_LENGTH_ROOT: u32 = 256;
/// A loop that holds more levels than this keeps to the plan outside it, so no instruction is planned often.
const MAX_PLANNED_HEIGHT: u32 = 3;
/// What a use in an inner loop is worth to the plan outside, for each entry to that loop.
const ENTRY_WEIGHT: f32 = 1.5;
/// How far ahead a local value looks for registers that the plan is about to need.
const MAX_LOOKAHEAD: u32 = 32;

/// One class of registers at one point.
#[derive(Clone, Copy, Default)]
struct Point {
    /// A bit for the number of each register that is some web's home.
    busy: u32,
    /// How many registers neither those nor the local values take.
    room: i32,
}

/// A web or a constant that wants a home.
#[derive(Clone, Copy)]
struct Candidate {
    web: VReg,
    /// What a register throughout would save.
    benefit: f32,
    hint: Option<Reg>,
    hint_weight: f32,
}

/// What a plan is made from.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub code: &'a VCode,
    pub registers: &'a Registers,
    pub ranges: &'a Ranges,
    pub webs: &'a Webs,
}

/// The part of the function that a plan is for.
#[derive(Clone, Copy)]
struct Region {
    header: Option<VBlock>,
    points: Span,
    allowed: RegSet,
    /// Registers that some candidate would rather have, which the others avoid.
    wanted: RegSet,
}

/// The most important of the candidates that would rather have some register.
#[derive(Clone, Copy, Default)]
struct Claim {
    candidate: usize,
    priority: f32,
}

#[derive(Default)]
pub(super) struct Plan {
    /// By web or constant.
    pub homes: IdVec<VReg, Option<Reg>>,
    /// The registers that have been anything's home.
    pub used: RegSet,
    /// By class.
    points: [Vec<Point>; 2],
    /// The blocks that start as the plan says, each after its first point.
    joins: Vec<(u32, VBlock)>,
    /// By block, the start of a linked list in `residents`.
    first_resident: IdVec<VBlock, u32>,
    residents: Vec<(Reg, VReg, u32)>,
    candidates: Vec<Candidate>,
    /// By web, its place among the candidates, if that names it.
    places: IdVec<VReg, u32>,
    /// The homes that the open loops have changed, each with the block at which its loop ends.
    outer_homes: Vec<(u32, VReg, Option<Reg>)>,
    /// By register, for those that are wanted.
    claims: Vec<Claim>,
    keys: Vec<u64>,
}

impl Plan {
    /// Plans the whole function. `is_join` says which blocks start as planned.
    pub fn start(&mut self, subject: Subject<'_>, is_join: impl Fn(VBlock) -> bool) {
        let Subject { code, registers, ranges, webs } = subject;
        self.homes.reset(code.vregs.len(), None);
        self.places.reset(code.vregs.len(), 0);
        self.first_resident.reset(code.blocks.len(), NEVER);
        self.residents.clear();
        self.outer_homes.clear();
        self.joins.clear();
        self.joins.extend(
            code.blocks.ids().filter(|&block| is_join(block)).map(|block| (code.blocks[block].insts.start, block)),
        );
        self.points.iter_mut().for_each(|points| points.resize(code.insts.len(), Point::default()));
        self.used = RegSet::EMPTY;
        self.candidates.clear();
        for &web in ranges.globals.iter().filter(|&&vreg| webs.of(vreg) == vreg && !ranges.values[vreg].in_memory) {
            let value = &ranges.values[web];
            self.candidates.push(Candidate {
                web,
                benefit: value.weight,
                hint: value.hint,
                hint_weight: value.hint_weight,
            });
        }
        self.colour(subject, None, Span::new(0..code.insts.len()), registers.allocatable);
    }

    /// Plans the loop at `header` afresh, among the `allowed` registers. On entry, each of `held` is in a register and
    /// perhaps in its slot too. Of two in one register, the first keeps it.
    pub fn enter_loop(
        &mut self,
        subject: Subject<'_>,
        header: VBlock,
        allowed: RegSet,
        held: impl Iterator<Item = (Reg, VReg, bool)>,
    ) {
        let Subject { code, ranges, webs, .. } = subject;
        let (data, points) = (&code.blocks[header], code.loop_insts(header));
        let entering = data.entering;
        self.candidates.clear();
        (header.0..data.loop_end).for_each(|block| self.weigh_block(subject, header, VBlock(block)));
        for index in 0..self.candidates.len() {
            let Candidate { web, benefit, .. } = self.candidates[index];
            let is_live_in =
                clip(webs.intervals(ranges, web), points).next().is_some_and(|first| first.from == points.start);
            let cost = if code.has_recipe(web) { code.recipe_cost(web).instructions } else { is_live_in.into() };
            let hint = self.homes[web].or(ranges.values[web].hint);
            self.candidates[index] =
                Candidate { web, benefit: benefit - entering * f32::from(cost), hint, hint_weight: entering };
        }
        let mut kept = RegSet::EMPTY;
        for (reg, vreg, is_backed) in held {
            let is_needed = if code.has_recipe(vreg) { self.homes[vreg] == Some(reg) } else { true };
            let is_used =
                self.candidates.get(self.places[webs.of(vreg)] as usize).is_some_and(|it| it.web == webs.of(vreg));
            if is_needed || is_used {
                let candidate = self.candidate(webs.of(vreg));
                candidate.benefit += entering * if is_backed { 1.0 } else { 2.0 };
                if !kept.contains(reg) {
                    (candidate.hint, candidate.hint_weight) = (Some(reg), 2.0 * entering);
                }
                kept.insert(reg);
            }
        }
        for candidate in &mut self.candidates {
            // A home outside the loop is no reason to displace what is in that register now.
            candidate.hint.take_if(|hint| kept.contains(*hint) && candidate.hint_weight <= entering);
            self.outer_homes.push((data.loop_end, candidate.web, self.homes[candidate.web].take()));
        }
        let first_join = self.joins.partition_point(|join| join.0 < points.start);
        for &(_, join) in self.joins[first_join..].iter().take_while(|join| join.0 < points.end) {
            self.first_resident[join] = NEVER;
        }
        self.colour(subject, Some(header), points, allowed);
    }

    /// Goes back to the homes of the plan that `block` is in.
    #[inline]
    pub fn leave_loops(&mut self, block: VBlock) {
        while let Some((_, web, home)) = self.outer_homes.pop_if(|saved| saved.0 <= block.0) {
            self.homes[web] = home;
        }
    }

    /// The values that are to be in their homes at the start of a join.
    pub fn residents(&self, join: VBlock) -> impl Iterator<Item = (Reg, VReg)> {
        let resident = |link: u32| self.residents.get(link as usize);
        core::iter::successors(resident(self.first_resident[join]), move |last| resident(last.2)).map(|it| (it.0, it.1))
    }

    /// The registers of `class` that are homes at the first few of the points `from..to`.
    #[inline]
    pub fn busy(&self, class: RegClass, from: u32, to: u32) -> RegSet {
        let points = &self.points[class as usize];
        let near = &points[from as usize..(to.clamp(from + 1, from + MAX_LOOKAHEAD) as usize).min(points.len())];
        RegSet::from_word(class, near.iter().fold(0, |busy, point| busy | point.busy))
    }

    fn candidate(&mut self, web: VReg) -> &mut Candidate {
        if self.candidates.get(self.places[web] as usize).is_none_or(|candidate| candidate.web != web) {
            self.places[web] = self.candidates.len() as u32;
            self.candidates.push(Candidate { web, benefit: 0.0, hint: None, hint_weight: 0.0 });
        }
        &mut self.candidates[self.places[web] as usize]
    }

    /// Adds what `block` uses and defines to the candidates for the loop at `header`.
    fn weigh_block(&mut self, Subject { code, ranges, webs, .. }: Subject<'_>, header: VBlock, block: VBlock) {
        let data = &code.blocks[block];
        let frequency = frequency_in(code, Some(header), block);
        // An inner loop can make its own constants as it starts.
        let for_constants =
            if data.header == Some(header) { frequency } else { frequency.min(code.blocks[header].frequency) };
        for operand in data.insts.range().flat_map(|inst| &code.operands[code.operand_range(inst)]) {
            match operand.role {
                Role::Use if code.has_recipe(operand.vreg) => {
                    self.candidate(operand.vreg).benefit +=
                        for_constants * f32::from(code.recipe_cost(operand.vreg).instructions);
                }
                _ if ranges.intervals(operand.vreg).is_empty() => {}
                role => self.candidate(webs.of(operand.vreg)).benefit += frequency * weight_of(role),
            }
        }
        for edge in code.edges(block) {
            for (arg, param) in code.bindings(edge).filter(|&(arg, param)| webs.of(arg) != webs.of(param)) {
                for vreg in [arg, param].into_iter().filter(|&vreg| !ranges.intervals(vreg).is_empty()) {
                    self.candidate(webs.of(vreg)).benefit += edge.frequency.min(frequency);
                }
            }
        }
    }

    /// Finds homes for the candidates at `points`, forgetting any that were there.
    fn colour(&mut self, subject: Subject<'_>, header: Option<VBlock>, points: Span, allowed: RegSet) {
        for class in [RegClass::Int, RegClass::Float] {
            let count = subject.registers.of_class(class).len() as i32;
            for (point, pressure) in
                self.points[class as usize][points.range()].iter_mut().zip(&subject.ranges.pressure[points.range()])
            {
                *point = Point { busy: 0, room: count - pressure[class as usize] };
            }
        }
        let (mut keys, mut wanted) = (core::mem::take(&mut self.keys), RegSet::EMPTY);
        keys.clear();
        self.claims.resize(Reg::COUNT, Claim::default());
        for (index, candidate) in self.candidates.iter().enumerate().filter(|(_, candidate)| candidate.benefit > 0.0) {
            let mut length = LENGTH_BIAS;
            subject.each_interval(candidate.web, points, |interval| length += interval.to - interval.from);
            let priority = candidate.benefit / length.isqrt().max(length / MAX_LENGTH_ROOT) as f32;
            keys.push(heaviest_first(priority, index));
            if let Some(hint) = candidate.hint
                && (!wanted.contains(hint) || self.claims[hint.index()].priority < priority)
            {
                self.claims[hint.index()] = Claim { candidate: index, priority };
                wanted.insert(hint);
            }
        }
        for index in sorted(&mut keys) {
            let (candidate, region) = (self.candidates[index], Region { header, points, allowed, wanted });
            let home = self.choose(subject, &candidate, region);
            if let Some(reg) = home {
                self.settle(subject, candidate.web, reg, points);
            }
            if let Some(hint) =
                candidate.hint.filter(|&hint| home != Some(hint) && self.claims[hint.index()].candidate == index)
            {
                wanted.remove(hint);
            }
        }
        self.keys = keys;
    }

    /// The register in which `candidate` gains most, if it gains in any.
    fn choose(&self, subject: Subject<'_>, candidate: &Candidate, region: Region) -> Option<Reg> {
        let (Subject { code, registers, ranges, .. }, web) = (subject, candidate.web);
        let (ty, saved) = (code.vregs[web].ty, registers.callee_saved);
        let (points, mut busy, mut crowding, mut calls) = (&self.points[ty.class() as usize], 0, 0.0, [0.0; 2]);
        subject.each_interval(web, region.points, |Interval { from, to, .. }| {
            let mut least_room = i32::MAX;
            for point in &points[from as usize..to as usize] {
                (busy, least_room) = (busy | point.busy, least_room.min(point.room));
            }
            if least_room <= 0 {
                crowding += crowded_frequency(code, region.header, points, from, to);
            }
            let met = ranges.calls_within(from, to);
            calls = [calls[0] + met[0], calls[1] + met[1]];
        });
        let free = (region.allowed & registers.suiting(ty)) - RegSet::from_word(ty.class(), busy);
        let eviction_cost =
            if code.has_recipe(web) { code.recipe_cost(web).instructions.into() } else { EVICTION_COST };
        let gain = |reg: Reg| {
            let (evictions, save) = match saved.contains(reg) {
                true => (calls[1], if self.used.contains(reg) { 0.0 } else { registers.save_cost * SAVE_WEIGHT }),
                false => (calls[0], 0.0),
            };
            let bonus = if candidate.hint == Some(reg) { candidate.hint_weight } else { 0.0 };
            candidate.benefit + bonus - save - (crowding + evictions) * eviction_cost
        };
        // The least important claim is the likeliest to get no register anyway, and so to displace no other in turn.
        let best_of = |regs: RegSet| match regs - region.wanted {
            RegSet::EMPTY => regs.min_by_key(|reg| self.claims[reg.index()].priority.to_bits()),
            unwanted => (unwanted & registers.spare).or_else(unwanted).highest(),
        };
        let hint = candidate.hint.filter(|&hint| free.contains(hint));
        let mut best = (f32::MIN, None);
        for reg in [hint, best_of(free & saved & self.used), best_of(free - saved), best_of((free & saved) - self.used)]
            .into_iter()
            .flatten()
        {
            // Taking another's register costs that one a move. At a loop it may take a third's in turn, so the gain must cover it.
            let is_taken = Some(reg) != hint && region.wanted.contains(reg);
            let claimant = is_taken.then(|| &self.candidates[self.claims[reg.index()].candidate]);
            let (gain, displacing) = (gain(reg), claimant.map_or(0.0, |it| it.hint_weight.min(it.benefit)));
            if gain > if region.header.is_some() { displacing } else { 0.0 } && gain - displacing > best.0 {
                best = (gain - displacing, Some(reg));
            }
        }
        best.1
    }

    fn settle(&mut self, subject: Subject<'_>, web: VReg, reg: Reg, points: Span) {
        self.homes[web] = Some(reg);
        self.used.insert(reg);
        subject.each_interval(web, points, |Interval { from, to, vreg }| {
            for point in &mut self.points[reg.class() as usize][from as usize..to as usize] {
                *point = Point { busy: point.busy | 1 << reg.number(), room: point.room - 1 };
            }
            let first = self.joins.partition_point(|join| join.0 < from);
            for &(_, join) in self.joins[first..].iter().take_while(|join| join.0 < to) {
                self.residents.push((reg, vreg, self.first_resident[join]));
                self.first_resident[join] = self.residents.len() as u32 - 1;
            }
        });
    }
}

impl Subject<'_> {
    /// Visits the parts of a web's intervals that lie among `points`. A constant lives at all of those.
    #[inline(always)]
    fn each_interval(&self, web: VReg, points: Span, visit: impl FnMut(Interval)) {
        let throughout = [Interval { from: points.start, to: points.end, vreg: web }];
        clip(if self.code.has_recipe(web) { &throughout } else { self.webs.intervals(self.ranges, web) }, points)
            .for_each(visit);
    }
}

#[inline]
fn clip(intervals: &[Interval], points: Span) -> impl Iterator<Item = Interval> {
    let inside = intervals[intervals.partition_point(|interval| interval.to <= points.start)..].iter();
    let clipped = move |&it: &Interval| Interval { from: it.from.max(points.start), to: it.to.min(points.end), ..it };
    inside.take_while(move |interval| interval.from < points.end).map(clipped)
}

/// How often a value at the points `from..to` would be in a block that has no room for it.
#[inline(never)]
fn crowded_frequency(code: &VCode, header: Option<VBlock>, points: &[Point], mut from: u32, to: u32) -> f32 {
    let mut total = 0.0;
    while let Some(crowded) = (from..to).find(|&point| points[point as usize].room <= 0) {
        let block = VBlock::new(code.blocks.as_slice().partition_point(|block| block.insts.end <= crowded));
        (total, from) = (total + frequency_in(code, header, block), code.blocks[block].insts.end);
    }
    total
}

/// Whether `block` heads a loop that has a plan of its own. One with several entries would change plans at each of them.
#[inline]
pub(super) fn is_planned(code: &VCode, block: VBlock) -> bool {
    code.is_header(block) && code.blocks[block].height <= MAX_PLANNED_HEIGHT && !code.blocks[block].is_irreducible
}

/// How much `block` matters to the plan for the loop at `header`, or else for the function. A loop inside that has its
/// own plan matters only as often as it is entered.
#[inline]
pub(super) fn frequency_in(code: &VCode, header: Option<VBlock>, block: VBlock) -> f32 {
    let (mut inner, mut limit) = (code.blocks[block].header, f32::INFINITY);
    while let Some(own) = inner.filter(|&own| inner != header && is_planned(code, own)) {
        (inner, limit) = (code.blocks[own].outer, ENTRY_WEIGHT * code.blocks[own].entering);
    }
    code.blocks[block].frequency.min(limit)
}
