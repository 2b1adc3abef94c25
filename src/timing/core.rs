//! Takes one instruction at a time through fetch, dispatch, issue and completion.
//!
//! Each stage's cycle depends only on the instructions before it, so nothing is simulated cycle by cycle. Registers are
//! taken to be renamed without limit.

use super::predictor::Predictor;
use super::profile::{Passage, Stall};
use super::units::Units;
use crate::ppc::{Goal, Operation, Resources};
use crate::target::{Cost, Issue, Pipeline, Work};

/// Longer than any fetch queue or window.
const RING: usize = 256;
/// How many stores a load is checked against.
const STORES: usize = 4;

/// An operation with what a pipeline makes of it.
pub(super) struct Prepared {
    operation: Operation,
    cost: Cost,
}

impl Prepared {
    pub fn new(operation: Operation, pipeline: &Pipeline) -> Prepared {
        Prepared { operation, cost: operation.cost(pipeline) }
    }
}

/// A cycle, and what is to blame if it is late.
#[derive(Clone, Copy)]
struct Moment(u64, Stall);

impl Moment {
    #[inline]
    fn wait_for(&mut self, other: Moment) {
        if other.0 > self.0 {
            *self = other;
        }
    }
}

/// A stage that so many instructions pass in a cycle, in order.
#[derive(Default)]
struct Gate {
    cycle: u64,
    used: u8,
}

impl Gate {
    #[inline]
    fn pass(&mut self, earliest: u64, slots: u8, width: u8) -> u64 {
        let cycle = earliest.max(self.cycle + u64::from(self.used + slots > width));
        *self = Gate { cycle, used: slots + if cycle == self.cycle { self.used } else { 0 } };
        cycle
    }
}

/// The model sees no addresses, so a load is matched with a store by its base register, while that is unchanged.
#[derive(Clone, Copy, Default)]
struct Store {
    base: (usize, u64),
    bytes: (i32, i32),
    dispatched: u64,
    issued: u64,
}

pub(super) struct Core {
    pipeline: &'static Pipeline,
    predictor: Predictor,
    units: Units,
    fetch: Gate,
    /// Where fetching starts again after the last taken branch.
    redirect: Moment,
    dispatch: Gate,
    completion: Gate,
    ready: [Moment; Resources::COUNT],
    /// For each resource, the number of the instruction that wrote it last.
    writers: [u64; Resources::COUNT],
    stores: [Store; STORES],
    count: u64,
    dispatched: [u64; RING],
    /// When each entry of the window came free, and how many have been taken.
    released: [u64; RING],
    entries: usize,
}

impl Core {
    pub fn new(pipeline: &'static Pipeline) -> Core {
        let (fetch, dispatch, completion, stores, count, entries) = Default::default();
        let start = Moment(0, Stall::Latency);
        let (ready, writers, dispatched, released) =
            ([start; Resources::COUNT], [0; Resources::COUNT], [0; RING], [0; RING]);
        let (predictor, units) = (Predictor::new(pipeline), Units::new(pipeline.issue));
        Core {
            pipeline,
            predictor,
            units,
            fetch,
            redirect: start,
            dispatch,
            completion,
            ready,
            writers,
            stores,
            count,
            dispatched,
            released,
            entries,
        }
    }

    pub fn cycles(&self) -> u64 {
        self.completion.cycle
    }

    /// Runs the instruction at `address`, after which the program goes to `next`. Also says what it last waited for.
    #[inline]
    pub fn step(&mut self, prepared: &Prepared, address: u64, next: Option<u64>) -> (Passage, Stall) {
        self.count += 1;
        let (pipeline, operation, mut cost) = (self.pipeline, &prepared.operation, prepared.cost);
        let taken = operation.transfer.is_some() && next != Some(address.wrapping_add(4));
        // The branch unit takes a branch straight from the fetch queue.
        let runs_early = cost.slots == 0 && !pipeline.groups;
        if runs_early && pipeline.keeps_branches {
            cost.slots = u8::from(!taken || operation.writes != Resources::NONE);
        }
        let is_folded = runs_early && cost.slots == 0;

        let fetched = self.fetch();
        let mut dispatched = if is_folded { fetched.0 } else { self.dispatch(operation, cost, fetched.0) };
        let seen = if runs_early { fetched.0 } else { dispatched };
        let mut start = Moment(seen, fetched.1);
        for resource in operation.reads.indices() {
            start.wait_for(self.ready[resource]);
        }
        if cost.serialises {
            start.wait_for(Moment(self.completion.cycle, Stall::Serialising));
        }
        if matches!(operation.work, Work::Load | Work::SignedLoad | Work::FloatLoad) {
            self.wait_for_stores(operation, dispatched, &mut start);
        }
        let booking = self.units.book(cost, start.0);
        start.wait_for(Moment(booking.issued, Stall::Unit));
        if !runs_early && booking.accepted > dispatched {
            self.dispatch = Gate { cycle: booking.accepted, used: cost.slots };
            dispatched = booking.accepted;
        }
        self.dispatched[self.count as usize % RING] = dispatched;

        if let Some(transfer) = operation.transfer {
            let guess = self.predictor.guesses(transfer, address, next);
            self.steer(operation, guess, taken.then_some(transfer.goal), seen, start.0);
        }
        let finished = start.0 + u64::from(cost.latency);
        self.publish(operation, dispatched, start.0, finished);
        let completed = self.completion.pass(finished.max(dispatched + 1), cost.slots, pipeline.completion_width);
        if !is_folded {
            self.released[self.entries % RING] = completed;
        }
        let (dispatched, unit) = (dispatched.min(start.0), pipeline.units[booking.unit]);
        (Passage { dispatched, issued: start.0, finished, completed, unit }, start.1)
    }

    #[inline]
    fn fetch(&mut self) -> Moment {
        let has_room = self.dispatched[(self.count as usize + RING - usize::from(self.pipeline.fetch_queue)) % RING];
        let fetched = self.fetch.pass(self.redirect.0.max(has_room), 1, self.pipeline.fetch_width);
        if fetched == self.redirect.0 && fetched > self.dispatch.cycle {
            self.redirect
        } else {
            Moment(fetched, Stall::Latency)
        }
    }

    #[inline]
    fn dispatch(&mut self, operation: &Operation, cost: Cost, fetched: u64) -> u64 {
        let pipeline = self.pipeline;
        let leads = pipeline.groups
            && matches!(
                operation.work,
                Work::CrLogic | Work::ToBranchUnit | Work::FromBranchUnit | Work::Special | Work::Divide
            );
        let earliest = fetched.max(self.dispatch.cycle + u64::from(leads && self.dispatch.used > 0));
        let joins_group = pipeline.groups
            && earliest == self.dispatch.cycle
            && self.dispatch.used + cost.slots <= pipeline.dispatch_width;
        self.entries += usize::from(!joins_group);
        let has_entry = self.released[(self.entries + RING - usize::from(pipeline.window)) % RING];
        let cycle = self.dispatch.pass(earliest.max(has_entry), cost.slots, pipeline.dispatch_width);
        if pipeline.groups && operation.transfer.is_some() {
            self.dispatch.used = pipeline.dispatch_width + 1;
        }
        cycle
    }

    fn locate(&self, operation: &Operation) -> Option<Store> {
        let (base, offset, bytes) = operation.address?;
        let bytes = (offset.into(), i32::from(offset) + i32::from(bytes));
        Some(Store { base: (base.index(), self.writers[base.index()]), bytes, dispatched: 0, issued: 0 })
    }

    #[inline]
    fn wait_for_stores(&mut self, operation: &Operation, dispatched: u64, start: &mut Moment) {
        let Some(load) = self.locate(operation) else { return };
        let hits =
            |store: &&Store| store.base == load.base && store.bytes.0 < load.bytes.1 && load.bytes.0 < store.bytes.1;
        if let Some(store) = self.stores.iter().find(hits) {
            let flush = if store.dispatched == dispatched { self.pipeline.flush } else { 0 };
            start.wait_for(Moment(
                store.issued + u64::from(self.pipeline.store_to_load.max(flush)),
                Stall::LoadHitStore,
            ));
            if flush > 0 {
                self.redirect = Moment(start.0, Stall::LoadHitStore);
            }
        }
    }

    #[inline]
    fn publish(&mut self, operation: &Operation, dispatched: u64, issued: u64, finished: u64) {
        let mut steps = issued;
        let cause = match operation.work {
            Work::Load | Work::SignedLoad | Work::FloatLoad => Stall::LoadUse,
            Work::Store | Work::FloatStore => {
                if let Some(store) = self.locate(operation) {
                    self.stores.rotate_right(1);
                    self.stores[0] = Store { dispatched, issued, ..store };
                }
                // Out of order, a store steps its base without waiting for its data.
                if self.pipeline.issue == Issue::OutOfOrder {
                    steps = dispatched.max(self.known(operation.updates));
                }
                Stall::Operand
            }
            _ => Stall::Operand,
        };
        for resource in operation.writes.indices() {
            let delay = if Resources::CR.has(resource) { self.pipeline.to_branch } else { 0 };
            (self.ready[resource], self.writers[resource]) = (Moment(finished + u64::from(delay), cause), self.count);
        }
        for base in operation.updates.indices() {
            self.ready[base] = Moment(steps + u64::from(self.pipeline.latency(Work::Simple)), Stall::Operand);
        }
    }

    /// When all of `resources` are ready.
    fn known(&self, resources: Resources) -> u64 {
        resources.indices().map(|resource| self.ready[resource].0).max().unwrap_or(0)
    }

    /// Sends fetching after a branch that was `seen` at one cycle and `resolved` at another.
    fn steer(&mut self, branch: &Operation, guess: Option<bool>, taken: Option<Goal>, seen: u64, resolved: u64) {
        let pipeline = self.pipeline;
        let bubble = match taken {
            None => 0,
            Some(Goal::Direct) => pipeline.taken,
            Some(_) => pipeline.taken_indirect,
        };
        let after = |cycle: u64| cycle + 1 + u64::from(bubble);
        // With no guess it waits for LR or CTR alone, and not for the branches before it.
        let goal = || self.known(branch.reads.without(Resources::CR));
        self.redirect = match guess {
            // An early branch unit does not guess what it can already see.
            Some(false) if pipeline.issue == Issue::OutOfOrder || self.known(branch.reads) > seen => {
                Moment(resolved + u64::from(pipeline.mispredict), Stall::Mispredict)
            }
            None if goal() > seen => Moment(after(goal()), Stall::Mispredict),
            _ if taken.is_some() => Moment(after(self.fetch.cycle), Stall::Fetch),
            _ => return,
        };
    }
}
