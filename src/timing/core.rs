//! Takes one instruction at a time through fetch, dispatch, issue and completion.
//!
//! Each stage's cycle depends only on the instructions before it, so nothing is simulated cycle by cycle. The stages up
//! to issue are counted as one cycle, and their real depth shows only in the penalties.

use super::cache::InstructionCache;
use super::predictor::Predictor;
use super::profile::{Passage, Stall};
use super::stores::Stores;
use super::units::{InOrder, OutOfOrder};
use crate::ppc::{Goal, Operation, Resources, Transfer};
use crate::target::{Cost, Issue, Pipeline, Work};

/// Longer than any fetch queue or window, and more than any CPU has rename registers.
const RING: usize = 256;
/// One cycle's fetch stays within an aligned block of this many bytes.
const FETCH_BLOCK: u64 = 32;

/// An operation with what a pipeline makes of it.
pub(super) struct Prepared {
    pub operation: Operation,
    pub cost: Cost,
    /// The GPRs that it writes, each of which takes a rename register.
    renames: u8,
}

impl Prepared {
    pub fn new(operation: Operation, pipeline: &Pipeline) -> Prepared {
        // `lmw` gives its registers back as it goes.
        let renames = operation.writes.gprs().numbers().count_ones().min(2) as u8;
        Prepared { operation, cost: operation.cost(pipeline), renames }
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
    /// The first cycle from `earliest` on that has `slots` left.
    #[inline]
    fn next(&self, earliest: u64, slots: u8, width: u8) -> u64 {
        earliest.max(self.cycle + u64::from(self.used > 0 && self.used + slots > width))
    }

    #[inline]
    fn pass(&mut self, earliest: u64, slots: u8, width: u8) -> u64 {
        let cycle = self.next(earliest, slots, width);
        *self = Gate { cycle, used: slots + if cycle == self.cycle { self.used } else { 0 } };
        cycle
    }
}

/// Entries that are taken and given back in program order.
struct Pool {
    /// When each can be used again.
    freed: [u64; RING],
    taken: usize,
    size: usize,
}

impl Pool {
    fn new(size: u8) -> Pool {
        Pool { freed: [0; RING], taken: 0, size: size.into() }
    }

    /// Takes `count` entries, and says when the last of them was free.
    #[inline]
    fn take(&mut self, count: u8) -> u64 {
        self.taken += usize::from(count);
        self.freed[self.taken.wrapping_sub(self.size) % RING]
    }

    /// Gives back the last `count` that were taken.
    #[inline]
    fn free(&mut self, count: u8, cycle: u64) {
        (0..count.into()).for_each(|age| self.freed[self.taken.wrapping_sub(age) % RING] = cycle);
    }
}

/// How an instruction went through its units.
struct Execution {
    unit: usize,
    dispatched: u64,
    start: Moment,
    finished: u64,
    /// When the base of an update form has its new value.
    stepped: u64,
}

pub(super) struct Core {
    pipeline: &'static Pipeline,
    predictor: Predictor,
    cache: InstructionCache,
    stores: Stores,
    in_order: InOrder,
    out_of_order: OutOfOrder,
    fetch: Gate,
    fetch_block: Option<u64>,
    /// Where fetching starts again after the last taken branch or cache miss.
    redirect: Moment,
    dispatch: Gate,
    completion: Gate,
    write_back: Gate,
    fetch_queue: Pool,
    window: Pool,
    renames: Pool,
    ready: [Moment; Resources::COUNT],
}

impl Core {
    pub fn new(pipeline: &'static Pipeline) -> Core {
        let (fetch, fetch_block, dispatch, completion, write_back) = Default::default();
        let start = Moment(0, Stall::Latency);
        Core {
            pipeline,
            predictor: Predictor::new(pipeline),
            cache: InstructionCache::new(pipeline.cache),
            stores: Stores::new(),
            in_order: InOrder::new(pipeline),
            out_of_order: OutOfOrder::new(),
            fetch,
            fetch_block,
            redirect: start,
            dispatch,
            completion,
            write_back,
            fetch_queue: Pool::new(pipeline.fetch_queue),
            window: Pool::new(pipeline.window),
            renames: Pool::new(pipeline.renames),
            ready: [start; Resources::COUNT],
        }
    }

    pub fn cycles(&self) -> u64 {
        self.completion.cycle
    }

    #[cfg(test)]
    pub fn preload(&mut self, address: u64) {
        self.cache.misses(address);
    }

    /// Runs the instruction at `address`, after which the program goes to `next`. Also says what it last waited for.
    #[inline]
    pub fn step(&mut self, prepared: &Prepared, address: u64, next: Option<u64>) -> (Passage, Stall) {
        let (pipeline, operation) = (self.pipeline, &prepared.operation);
        let taken = operation.transfer.is_some() && next != Some(address.wrapping_add(4));
        let fetched = self.fetch(address);
        let (execution, entries) = match pipeline.issue {
            Issue::InOrder { .. } if operation.transfer.is_some() => self.branch_early(prepared, fetched, taken),
            Issue::InOrder { .. } => (self.execute_in_order(prepared, fetched), 1),
            Issue::OutOfOrder { .. } => (self.execute_out_of_order(prepared, fetched), 1),
        };
        let Execution { unit, dispatched, start, finished, .. } = execution;
        self.fetch_queue.free(1, dispatched);
        if let Some(transfer) = operation.transfer {
            self.steer(operation, transfer, (address, next), start.0);
        }
        self.publish(prepared, &execution);

        let mut completed = finished.max(dispatched + 1);
        if prepared.renames > 0 {
            completed = self.write_back.next(completed, prepared.renames, pipeline.completion_width);
        }
        completed = self.completion.pass(completed, entries, pipeline.completion_width);
        self.write_back.pass(completed, prepared.renames, u8::MAX);
        let reusable = completed + u64::from(pipeline.reuse);
        self.window.free(entries, reusable);
        self.renames.free(prepared.renames, reusable);
        let (dispatched, unit) = (dispatched.min(start.0), pipeline.units[unit]);
        (Passage { dispatched, issued: start.0, finished, completed, unit }, start.1)
    }

    #[inline]
    fn fetch(&mut self, address: u64) -> Moment {
        let mut earliest = self.redirect.0.max(self.fetch_queue.take(1));
        let block = Some(address / FETCH_BLOCK);
        if block != self.fetch_block {
            let misses = self.cache.misses(address);
            // The clock starts when the first instruction arrives.
            if core::mem::replace(&mut self.fetch_block, block).is_some() {
                earliest = earliest.max(self.fetch.cycle + 1);
                if misses {
                    earliest += u64::from(self.pipeline.cache.miss);
                    self.redirect = Moment(earliest, Stall::CacheMiss);
                }
            }
        }
        let fetched = self.fetch.pass(earliest, 1, self.pipeline.fetch_width);
        if fetched == self.redirect.0 && fetched > self.dispatch.cycle {
            self.redirect
        } else {
            Moment(fetched, Stall::Latency)
        }
    }

    /// The branch unit of the 750 and 74xx takes a branch straight from the fetch queue. Also says how many entries of
    /// the window the branch takes.
    #[inline]
    fn branch_early(&mut self, prepared: &Prepared, fetched: Moment, taken: bool) -> (Execution, u8) {
        let (pipeline, cost) = (self.pipeline, prepared.cost);
        let sets_register = prepared.operation.writes != Resources::NONE;
        let entries = u8::from(sets_register || !taken && pipeline.keeps_branches);
        let mut dispatched = fetched.0;
        if sets_register || !taken {
            let has_entry = if entries > 0 { self.window.take(1) } else { 0 };
            dispatched = self.dispatch.pass(dispatched.max(has_entry), 1, pipeline.dispatch_width);
        }
        let (unit, mut start) = (cost.units.trailing_zeros() as usize, self.operands(prepared, fetched));
        start.wait_for(Moment(self.in_order.start(unit, cost, start.0), Stall::Unit));
        (Execution { unit, dispatched, start, finished: start.0 + u64::from(cost.latency), stepped: 0 }, entries)
    }

    #[inline]
    fn execute_in_order(&mut self, prepared: &Prepared, fetched: Moment) -> Execution {
        let (pipeline, cost) = (self.pipeline, prepared.cost);
        let has_room = self.window.take(1).max(self.renames.take(prepared.renames));
        let earliest = self.dispatch.next(fetched.0.max(has_room), cost.slots, pipeline.dispatch_width);
        let admission = self.in_order.admit(cost, earliest);
        let dispatched = self.dispatch.pass(admission.dispatched, cost.slots, pipeline.dispatch_width);

        let mut start = Moment(earliest, fetched.1);
        start.wait_for(Moment(admission.stationed, Stall::Unit));
        start = self.operands(prepared, start);
        if cost.serialises {
            let oldest = self.completion.cycle + u64::from(pipeline.serial_start);
            start.wait_for(Moment(oldest, Stall::Serialising));
        }
        start.wait_for(Moment(self.in_order.start(admission.unit, cost, start.0), Stall::Unit));
        let has_data = self.known(prepared.operation.stored) + u64::from(pipeline.data_to_store);
        let finished = (start.0 + u64::from(cost.latency)).max(if prepared.operation.stores() { has_data } else { 0 });
        Execution { unit: admission.unit, dispatched, start, finished, stepped: start.0 + 1 }
    }

    #[inline]
    fn execute_out_of_order(&mut self, prepared: &Prepared, fetched: Moment) -> Execution {
        let (pipeline, operation, cost) = (self.pipeline, &prepared.operation, prepared.cost);
        let Issue::OutOfOrder { slot_units, store_data } = pipeline.issue else { unreachable!("its units reorder") };
        let (dispatched, slot) = self.dispatch_in_group(prepared, fetched.0);
        // Of a pair of units, an instruction may have to take the one that its slot feeds.
        let from_slot = |units: u16, slot: u8| match slot_units.get(usize::from(slot)) {
            Some(&fed) if units & fed != 0 => units & fed,
            _ => units,
        };
        let mut start = self.operands(prepared, Moment(dispatched, fetched.1));
        let (unit, issued) = self.out_of_order.book(from_slot(cost.units, slot), cost.busy, start.0);
        let (simple, operands) = (pipeline.cost(Work::Simple), start.0);
        start.wait_for(Moment(issued, Stall::Unit));
        let (mut finished, mut stepped) = (issued + u64::from(cost.latency), 0);

        if operation.stores() {
            let units = store_data[usize::from(matches!(operation.work, Work::FloatStore | Work::VectorStore))];
            let data = self.known(operation.stored).max(dispatched);
            let sent = if units == 0 { data } else { self.out_of_order.book(from_slot(units, slot), 1, data).1 };
            finished = finished.max(sent + u64::from(pipeline.data_to_store));
        }
        // The second half of a cracked instruction is a simple one.
        if operation.updates != Resources::NONE {
            let issued = self.out_of_order.book(from_slot(simple.units, slot + 1), 1, operands).1;
            stepped = issued + u64::from(simple.latency);
        } else if pipeline.groups && cost.slots == 2 {
            let ready = finished.saturating_sub(simple.latency.into());
            finished =
                self.out_of_order.book(from_slot(simple.units, slot + 1), 1, ready).1 + u64::from(simple.latency);
        }
        Execution { unit, dispatched, start, finished, stepped }
    }

    /// Says when an instruction is dispatched, and in which slot.
    #[inline]
    fn dispatch_in_group(&mut self, prepared: &Prepared, fetched: u64) -> (u64, u8) {
        let (pipeline, operation, slots) = (self.pipeline, &prepared.operation, prepared.cost.slots);
        let (width, renamed) = (pipeline.dispatch_width, self.renames.take(prepared.renames));
        if !pipeline.groups {
            return (self.dispatch.pass(fetched.max(renamed).max(self.window.take(1)), slots, width), 0);
        }
        let leads = matches!(
            operation.work,
            Work::CrLogic | Work::ToBranchUnit | Work::FromBranchUnit | Work::Special | Work::Divide | Work::WideDivide
        );
        let Gate { mut cycle, mut used } = self.dispatch;
        if used == 0 || leads || fetched > cycle || used + slots > width {
            (cycle, used) = (fetched.max(cycle + u64::from(used > 0)).max(self.window.take(1)), 0);
        }
        let cycle = cycle.max(renamed);
        let ends_group = operation.transfer.is_some() || slots >= width;
        let further_groups = u64::from(slots.saturating_sub(1) / width);
        self.dispatch = Gate { cycle: cycle + further_groups, used: if ends_group { width + 1 } else { used + slots } };
        (cycle, used)
    }

    /// When an instruction that could start at `start` has its operands. A store's data is not among them.
    #[inline]
    fn operands(&mut self, prepared: &Prepared, mut start: Moment) -> Moment {
        let (pipeline, operation) = (self.pipeline, &prepared.operation);
        operation.reads.each(|resource| start.wait_for(self.ready[resource]));
        if let Some(store) = operation.loads().then(|| self.stores.hit_by(operation)).flatten() {
            let flush = if store.entry == self.window.taken { pipeline.flush } else { 0 };
            start.wait_for(Moment(store.ready + u64::from(pipeline.store_to_load.max(flush)), Stall::LoadHitStore));
            if flush > 0 {
                self.redirect = Moment(start.0, Stall::LoadHitStore);
            }
        }
        start
    }

    /// Records when the results of an instruction can be used.
    #[inline]
    fn publish(&mut self, prepared: &Prepared, execution: &Execution) {
        let (pipeline, operation) = (self.pipeline, &prepared.operation);
        if operation.stores() {
            self.stores.record(operation, self.window.taken, execution.start.0.max(self.known(operation.stored)));
        }
        self.stores.advance(operation);
        let cause = if operation.loads() { Stall::LoadUse } else { Stall::Operand };
        // A move to LR or CTR forwards its result to the branch unit, even if it serialises.
        let is_held = prepared.cost.serialises && operation.work != Work::ToBranchUnit;
        let finished = execution.finished + u64::from(if is_held { pipeline.serial_result } else { 0 });
        operation.writes.each(|resource| {
            let delay = if Resources::CR.has(resource) { pipeline.to_branch } else { 0 };
            self.ready[resource] = Moment(finished + u64::from(delay), cause);
        });
        operation.updates.each(|base| self.ready[base] = Moment(execution.stepped, Stall::Operand));
    }

    /// When all of `resources` are ready.
    #[inline]
    fn known(&self, resources: Resources) -> u64 {
        let mut cycle = 0;
        resources.each(|resource| cycle = self.ready[resource].0.max(cycle));
        cycle
    }

    /// Sends fetching after a branch that went from `address` to `next`, and was `resolved` at some cycle.
    fn steer(&mut self, branch: &Operation, transfer: Transfer, (address, next): (u64, Option<u64>), resolved: u64) {
        let (pipeline, taken) = (self.pipeline, next != Some(address.wrapping_add(4)));
        let is_early = matches!(pipeline.issue, Issue::InOrder { .. });
        let seen = if is_early { self.fetch.cycle } else { self.dispatch.cycle };
        // An early branch unit does not guess what it can already see.
        let can_see = |resources| is_early && self.known(resources) <= seen;
        let (sees_condition, sees_all) = (can_see(branch.reads.within(Resources::CR)), can_see(branch.reads));
        let guess = self.predictor.guesses(transfer, address, next, sees_condition);
        let bubble = match transfer.goal {
            _ if !taken => 0,
            Goal::Direct => pipeline.taken,
            _ => pipeline.taken_indirect,
        };
        let after = |cycle: u64| cycle + 1 + u64::from(bubble);
        // With no guess it waits for LR or CTR alone, and not for the branches before it.
        let goal = || self.known(branch.reads.without(Resources::CR));
        self.redirect = match guess {
            Some(false) if !sees_all => Moment(resolved + u64::from(pipeline.mispredict), Stall::Mispredict),
            None if goal() > seen => Moment(after(goal()), Stall::Mispredict),
            _ if taken => Moment(after(self.fetch.cycle), Stall::Fetch),
            _ => return,
        };
    }
}
