//! `unroll`: repeats the body of a small loop that counts down to zero, so that it counts, and steps, less often.

use alloc::vec::Vec;

use super::affine::with_int;
use super::cost::is_indexed_only;
use crate::entity::{IdVec, sort_by};
use crate::lir::cfg::Loop;
use crate::lir::{Block, Builder, Likelihood, Op, Value};
use crate::opt::clone::{Duplication, Instance};
use crate::opt::flow::{Flow, argument};
use crate::opt::stage::{Plan, Subject};

/// The most instructions that a loop grows to.
const MAX_SIZE: u32 = 40;
const MAX_FACTOR: u32 = 4;
/// An unknown count that must be below this would not repay the set-up.
const MIN_TRIPS: i64 = 16;
/// A function grows by at most this many instructions, plus half its size.
const ALLOWANCE: u32 = 48;

#[derive(Default)]
pub(in crate::opt) struct Unroller {
    plans: IdVec<Loop, Option<Unrolling>>,
    order: Vec<Loop>,
}

#[derive(Clone, Copy)]
struct Unrolling {
    latch: Block,
    /// The place of the counter among the header's parameters.
    counter: usize,
    /// The copies that run once, before those that go round.
    lead: u32,
    factor: u32,
    /// How often those go round. If it is not known, the one leading copy runs only for an odd count.
    rounds: Option<u32>,
}

impl Plan for Unroller {
    fn plan(&mut self, subject: Subject<'_>) -> bool {
        let flow = subject.flow;
        self.plans.reset(flow.loops.all().len(), None);
        self.order.clear();
        self.order.extend(flow.natural_loops().filter(|&of| !flow.facts[of].has_inner && !flow.facts[of].has_call));
        // The deepest are taken to be the hottest, and the smallest gain the most.
        let depth = |of| flow.loops.depth(flow.loops.header(of));
        let rank = |of| (core::cmp::Reverse(depth(of)), flow.facts[of].size, of);
        sort_by(&mut self.order, |&a, &b| rank(a) < rank(b));
        let deepest = self.order.first().map_or(0, |&of| depth(of));
        let mut budget = ALLOWANCE + flow.size / 2;
        for &of in &self.order {
            // A loop that runs once, beside others that are nested, is not where the time goes.
            let Some(plan) = Unrolling::of(subject, of).filter(|_| depth(of) > 1 || deepest == 1) else { continue };
            if let Some(left) = budget.checked_sub((plan.lead + plan.factor - 1) * body_size(flow, of)) {
                (self.plans[of], budget) = (Some(plan), left);
            }
        }
        self.plans.iter().any(Option::is_some)
    }
}

/// Without the counting, which is not repeated.
fn body_size(flow: &Flow, of: Loop) -> u32 {
    flow.facts[of].size.saturating_sub(2).max(1)
}

impl Unrolling {
    fn of(subject: Subject<'_>, of: Loop) -> Option<Unrolling> {
        let Subject { function, flow, .. } = subject;
        let (header, (latch, _)) = (flow.loops.header(of), flow.latch(function, of)?);
        let counter = function.counts_down(header, latch, &flow.uses)?;
        let position = (counter.0 - function.blocks[header].params.start) as usize;
        let count = match *flow.entries_and_latches(of).0 {
            [entry] => Some(argument(function, entry, counter)),
            _ => None,
        };
        let trips = count.and_then(|count| function.int(count)).map(|trips| trips as u32);
        // Such a loop does what is left over from one that was unrolled at its source.
        let is_remainder = count.map(|count| &function.insts[count]).is_some_and(|count| {
            count.op == Op::And && function.int(count.args[1]).is_some_and(|mask| (0..MIN_TRIPS).contains(&mask))
        });
        let most = MAX_SIZE / body_size(flow, of);
        // Each copy of such an access would need an addition for its offset.
        let has_indexed_sum = || {
            let mut body = flow.members(of).iter().flat_map(|&block| flow.uses.live(function, block));
            let is_sum = |(base, _)| function.insts[base].op == Op::Add;
            body.any(|(value, inst)| inst.footprint().is_some_and(is_sum) && is_indexed_only(subject, value))
        };
        let (lead, factor) = match trips {
            Some(0) => return None,
            Some(trips) if trips <= most => (0, trips),
            _ if has_indexed_sum() => return None,
            Some(trips) => (2..=most.min(MAX_FACTOR))
                .map(|factor| (trips % factor, factor))
                .filter(|(lead, factor)| lead + factor <= most)
                .max_by_key(|&(lead, factor)| factor - lead)?,
            // A loop with other ways out may seldom get far enough to repay its set-up.
            None if most >= 3 && flow.members(of).len() == 1 && !is_remainder => (1, 2),
            None => return None,
        };
        Some(Unrolling { latch, counter: position, lead, factor, rounds: trips.map(|trips| trips / factor) })
    }

    fn last(&self) -> u32 {
        self.lead + self.factor - 1
    }
}

impl Unroller {
    fn plan_for(&self, flow: &Flow, block: Block) -> Option<Unrolling> {
        self.plans[flow.loops.innermost(block)?]
    }
}

impl Duplication for Unroller {
    fn group<'a>(&self, flow: &'a Flow, first: &'a Block) -> Option<(&'a [Block], u32)> {
        let of = flow.headed_by(*first)?;
        self.plans[of].map(|plan| (flow.members(of), plan.last() + 1))
    }

    fn route(&self, flow: &Flow, from: Instance, to: Block, _: usize) -> u32 {
        match self.plan_for(flow, to).filter(|_| flow.is_back_edge(from.block, to)) {
            None => 0,
            Some(plan) if from.copy == plan.last() => plan.lead,
            Some(_) => from.copy + 1,
        }
    }

    /// The first edge of a loop that counts down is its back edge.
    fn known_edge(&self, flow: &Flow, at: Instance) -> Option<usize> {
        let plan = self.plan_for(flow, at.block).filter(|plan| plan.latch == at.block)?;
        match plan.rounds {
            Some(1) if at.copy == plan.last() => Some(1),
            None if at.copy == 0 => None,
            _ => (at.copy != plan.last()).then_some(0),
        }
    }

    fn on_edge(&self, flow: &Flow, from: Instance, to: Block) -> bool {
        !flow.is_back_edge(from.block, to) || self.plan_for(flow, to).is_some_and(|plan| from.copy != plan.last())
    }

    /// Only the last copy counts, and what it counts is rounds.
    fn emit_edge(&self, out: &mut Builder, flow: &Flow, from: Instance, [to, second]: [Block; 2], args: &mut [Value]) {
        let Some(plan) = self.plan_for(flow, to) else { return };
        let counter = args[plan.counter];
        args[plan.counter] = match (flow.is_back_edge(from.block, to), plan.rounds) {
            (false, Some(rounds)) => out.constant(rounds as i32),
            (false, None) => {
                let (is_odd, even) = (with_int(out, Op::And, counter, 1), out.block());
                out.branch(is_odd, to.with(args), even, Likelihood::Unknown);
                out.start_unrelated(even);
                // Zero stands for 2^32, whose half a shift alone would lose.
                let less = with_int(out, Op::Add, counter, -1);
                let half = with_int(out, Op::ShrU, less, 1);
                args[plan.counter] = with_int(out, Op::Add, half, 1);
                return out.jump(second.with(args));
            }
            (true, None) if from.copy == 0 => with_int(out, Op::ShrU, counter, 1),
            (true, _) => with_int(out, Op::Add, counter, 1),
        };
    }
}
