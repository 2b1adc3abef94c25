//! Takes one instruction at a time through fetch, dispatch, issue and completion.
//!
//! Each stage's cycle depends only on the instructions before it, so nothing is simulated cycle by cycle. Registers are
//! taken to be renamed without limit.

use super::predictor::Predictor;
use super::profile::{InstructionProfile, Passage, Stall};
use super::units::Units;
use crate::ppc::{Operation, Resources};
use crate::target::{Cost, Pipeline, Work};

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

    /// `next` is where the program goes after it.
    #[inline]
    pub fn step(
        &mut self,
        &Prepared { ref operation, cost }: &Prepared,
        profile: &mut InstructionProfile,
        next: Option<u64>,
    ) {
        self.count += 1;
        let (pipeline, before) = (self.pipeline, self.completion.cycle);
        let mut dispatched = self.dispatch(operation, cost);
        let mut start = dispatched;
        for resource in operation.reads.indices() {
            start.wait_for(self.ready[resource]);
        }
        if cost.serialises {
            start.wait_for(Moment(before, Stall::Serialising));
        }
        if matches!(operation.work, Work::Load | Work::SignedLoad | Work::FloatLoad) {
            self.wait_for_stores(operation, dispatched.0, &mut start);
        }
        let booking = self.units.book(cost, start.0);
        start.wait_for(Moment(booking.issued, Stall::Unit));
        if operation.transfer.is_none() && booking.accepted > dispatched.0 {
            self.dispatch = Gate { cycle: booking.accepted, used: cost.slots };
            dispatched.0 = booking.accepted;
        }
        self.dispatched[self.count as usize % RING] = dispatched.0;

        let finished = start.0 + u64::from(cost.latency);
        self.publish(operation, dispatched.0, start.0, finished);
        if let Some(transfer) = operation.transfer {
            let guess = self.predictor.guesses(transfer, profile.address, next);
            self.steer(guess, next != Some(profile.address + 4), dispatched.0, start.0);
        }
        let completed = self.completion.pass(finished, cost.slots, pipeline.completion_width);
        self.released[self.entries % RING] = completed;

        profile.executions += 1;
        profile.cycles += completed - before;
        // An instruction that started in time is late by its own latency, whatever it had waited for.
        let cause = if start.0 > before {
            start.1
        } else if cost.latency > 1 && start.0 < before {
            Stall::Latency
        } else {
            start.1
        };
        profile.stalls[cause as usize] += (completed - before).saturating_sub(1);
        profile.latest = Passage {
            dispatched: dispatched.0,
            issued: start.0,
            finished,
            completed,
            unit: pipeline.units[booking.unit],
        };
    }

    #[inline]
    fn dispatch(&mut self, operation: &Operation, cost: Cost) -> Moment {
        let pipeline = self.pipeline;
        let has_room = self.dispatched[(self.count as usize + RING - usize::from(pipeline.fetch_queue)) % RING];
        let fetched = self.fetch.pass(self.redirect.0.max(has_room), 1, pipeline.fetch_width);
        let cause =
            if fetched == self.redirect.0 && fetched > self.dispatch.cycle { self.redirect.1 } else { Stall::Latency };
        if cost.slots == 0 && !pipeline.groups {
            // The branch unit takes a branch straight from the fetch queue.
            return Moment(fetched, cause);
        }
        let leads = pipeline.groups
            && matches!(operation.work, Work::CrLogic | Work::ToBranchUnit | Work::Special | Work::Divide);
        let earliest = fetched.max(self.dispatch.cycle + u64::from(leads && self.dispatch.used > 0));
        let joins_group = pipeline.groups
            && earliest == self.dispatch.cycle
            && self.dispatch.used + cost.slots <= pipeline.dispatch_width;
        self.entries += usize::from(!joins_group);
        let has_entry = self.released[(self.entries + RING - usize::from(pipeline.window)) % RING];
        let cycle = self.dispatch.pass(earliest.max(has_entry), cost.slots, pipeline.dispatch_width);
        if operation.transfer.is_some() {
            self.dispatch.used = pipeline.dispatch_width + 1;
        }
        Moment(cycle, cause)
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
        let cause = match operation.work {
            Work::Load | Work::SignedLoad | Work::FloatLoad => Stall::LoadUse,
            Work::Store | Work::FloatStore => {
                if let Some(store) = self.locate(operation) {
                    self.stores.rotate_right(1);
                    self.stores[0] = Store { dispatched, issued, ..store };
                }
                Stall::Operand
            }
            _ => Stall::Operand,
        };
        for resource in operation.writes.indices() {
            let delay = if Resources::CR.has(resource) { self.pipeline.to_branch } else { 0 };
            (self.ready[resource], self.writers[resource]) = (Moment(finished + u64::from(delay), cause), self.count);
        }
        // A store steps its base without waiting for its data.
        for base in operation.updates.indices() {
            self.ready[base] = Moment(issued + u64::from(self.pipeline.latency(Work::Simple)), Stall::Operand);
        }
    }

    /// Sends fetching after a branch that was `seen` at one cycle and `resolved` at another.
    fn steer(&mut self, guess: Option<bool>, taken: bool, seen: u64, resolved: u64) {
        let after = |cycle: u64| cycle + 1 + u64::from(self.pipeline.taken);
        self.redirect = match guess {
            // What is known when the branch is seen needs no guess.
            Some(false) if resolved > seen || self.pipeline.groups => {
                Moment(resolved + u64::from(self.pipeline.mispredict), Stall::Mispredict)
            }
            None if resolved > seen => Moment(after(resolved), Stall::Mispredict),
            _ if taken => Moment(after(self.fetch.cycle), Stall::Fetch),
            _ => return,
        };
    }
}
