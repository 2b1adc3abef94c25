//! Decides what to record, links traces to each other, and gives up on what does not pay.

use byteorder::ByteOrder;
use hashbrown::HashMap;

use super::Settings;
use super::engine::{Engine, failed};
use super::exits::{self, Kind};
use super::recorder::{Failure, Plan, Recorder};
use super::state::State;
use crate::jit::{Exit, FragmentId};
use crate::lir::Case;
use crate::vm::Stats;
use crate::vm::heap::layout::NEXT_PC;
use crate::vm::machine::{Machine, Result};
use crate::vm::program::LEAVE;

/// How often the interpreter must reach a loop or a function, and compiled code an exit, before it is recorded.
const LOOP_HOTNESS: u32 = 64;
const FUNCTION_HOTNESS: u32 = 128;
const EXIT_HOTNESS: u32 = 16;
/// How often a loop's recording may be given up because it left the loop.
const PATIENCE: u32 = 3;
const MAX_ATTEMPTS: u32 = 8;
/// The versions of one loop for different types. The last checks each type where it is used.
const MAX_VERSIONS: u32 = 4;
/// Once the traces from one root or one case have this many bytecodes, the rest end at the first join.
const MAX_FAMILY: usize = 1000;
/// Compiling may take this many LIR instructions, and one more for so many bytecodes that have been interpreted, or have
/// run as machine code. That is about a twentieth of the time spent, and a third of the time saved.
const ALLOWANCE: u64 = 25_000;
const INTERPRETED_PER_LIR: u64 = 4000;
const COMPILED_PER_LIR: u64 = 600;
/// After this many flushes, the only globals that are taken for constants are those that hold functions.
const MAX_SURPRISES: u64 = 4;
/// About as many bytecodes as the interpreter runs in the time of a trip into compiled code and back.
const TRIP_COST: i64 = 80;
/// How far an anchor's trips may fall behind that, with no new trace to help, before it is left alone for a while.
const MAX_DEBT: i64 = 1_000_000;
const REST: u32 = 50_000;

#[derive(Default)]
struct Anchor {
    trace: Option<FragmentId>,
    /// How often the monitor has been brought here, while there is no trace.
    arrivals: u32,
    attempts: u32,
    versions: u32,
    credit: i64,
    /// The number of traces when its credit was last in doubt.
    progress: u64,
    rests: u32,
}

struct Trace {
    exits: Vec<exits::Exit>,
    /// Its index in `Monitor::families`.
    family: usize,
}

pub struct Monitor<'s> {
    engine: Engine,
    hotness: Option<u32>,
    stats: &'s mut Stats,
    anchors: HashMap<u32, Anchor>,
    traces: HashMap<FragmentId, Trace>,
    /// How often each exit that is not linked has been taken.
    hits: HashMap<Exit, u32>,
    /// How many bytecodes the traces from each root or case have.
    families: Vec<usize>,
}

impl Drop for Monitor<'_> {
    fn drop(&mut self) {
        (self.stats.code.executed, self.stats.code.cycles) = (self.engine.jit.counters(), self.engine.jit.cycles());
    }
}

impl<'s> Monitor<'s> {
    pub fn new<B: ByteOrder + 'static>(
        vm: &mut Machine<'_, B>,
        settings: &Settings,
        stats: &'s mut Stats,
    ) -> Result<Option<Self>> {
        let Some(engine) = Engine::new(vm, settings)? else { return Ok(None) };
        let (anchors, traces, hits, families) = Default::default();
        let mut monitor = Monitor { engine, hotness: settings.hotness, stats, anchors, traces, hits, families };
        monitor.reset(vm);
        Ok(Some(monitor))
    }

    /// Code must be hotter the further compiling is from having paid.
    fn threshold<B>(&self, vm: &Machine<'_, B>, usual: u32) -> u32 {
        let earned = ALLOWANCE + vm.interpreted / INTERPRETED_PER_LIR + self.stats.compiled / COMPILED_PER_LIR;
        let overdraft = self.stats.code.lir_instructions.checked_sub(earned);
        self.hotness.unwrap_or(usual << overdraft.map_or(0, |overdraft| (4 + overdraft / ALLOWANCE).min(20)))
    }

    fn reset<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) {
        self.engine.clear(vm);
        (self.anchors, self.traces, self.hits, self.families) = Default::default();
        (vm.pinned, vm.pinned_shapes, vm.traces_are_stale) = Default::default();
        let [of_loop, of_function] = [LOOP_HOTNESS, FUNCTION_HOTNESS].map(|usual| self.hotness.unwrap_or(usual) - 1);
        for (heat, note) in vm.heat.iter_mut().zip(&vm.program.notes) {
            *heat = if note.loop_end.is_some() { of_loop } else { of_function };
        }
    }

    fn flush<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) {
        self.stats.flushes += u64::from(!self.traces.is_empty());
        self.reset(vm);
    }

    fn abort(&mut self, reason: &'static str) {
        tracing::debug!(reason, "abort");
        *self.stats.aborts.entry(reason).or_default() += 1;
    }

    /// Takes over when the interpreter is at hot code, and leaves it wherever it should go on.
    pub fn attend<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) -> Result<()> {
        if vm.traces_are_stale {
            self.flush(vm);
            return Ok(());
        }
        let pc = vm.pc;
        let Some(first) = self.anchors.get(&pc).and_then(|anchor| anchor.trace) else { return self.warm(vm) };
        let (mut next, mut gain) = (Some(first), 0);
        while let Some(trace) = next {
            let (exit, frame, executed) = self.engine.run(vm, trace)?;
            (self.stats.exits, self.stats.compiled) = (self.stats.exits + 1, self.stats.compiled + executed);
            gain += executed as i64 - TRIP_COST;
            if let Some(outcome) = vm.halt.take() {
                return outcome;
            }
            vm.poll()?;
            vm.frame = frame;
            next = self.leave(vm, exit)?;
        }
        self.account(vm, pc, gain);
        Ok(())
    }

    /// The interpreter has come to an anchor that has no trace.
    fn warm<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) -> Result<()> {
        let (threshold, anchor) = (self.threshold(vm, 1), self.anchors.entry(vm.pc).or_default());
        anchor.arrivals = anchor.arrivals.saturating_add(1);
        if self.hotness.is_some() || anchor.arrivals >= threshold {
            return self.record_root(vm);
        }
        vm.heat[vm.pc as usize] = LOOP_HOTNESS;
        Ok(())
    }

    fn account<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>, pc: u32, gain: i64) {
        let Some(anchor) = self.anchors.get_mut(&pc) else { return };
        anchor.credit = (anchor.credit + gain).min(MAX_DEBT);
        if anchor.credit < -MAX_DEBT {
            anchor.credit = 0;
            if std::mem::replace(&mut anchor.progress, self.stats.traces) == self.stats.traces {
                (vm.heat[pc as usize], anchor.rests) = (REST << anchor.rests.min(12), anchor.rests + 1);
                self.abort("did not pay");
            }
        }
    }

    /// Puts the interpreter where `exit` leads, and gives the trace to go on in, if there is one.
    fn leave<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>, exit: Exit) -> Result<Option<FragmentId>> {
        let Some(trace) = self.traces.get(&exit.fragment) else {
            vm.pc = vm.arena.word(NEXT_PC);
            return if vm.pc == LEAVE { Ok(None) } else { self.arrive(vm) };
        };
        let (&exits::Exit { kind, ref state, .. }, program) = (&trace.exits[exit.number as usize], vm.program);
        vm.pc = match (kind, exit.case) {
            (Kind::Table(..), Some(Case::Index(case))) | (Kind::Table(_, case), _) => {
                program.code[(state.pc + 1 + case) as usize].operands[0]
            }
            _ => state.pc,
        };
        state.settle(vm.current_frame());
        match kind {
            Kind::Refuel => self.arrive(vm),
            Kind::Transfer => self.arrive(vm)?.map(|to| self.link(vm, exit, to).map(|()| to)).transpose(),
            // It was only time to collect.
            _ if std::mem::take(&mut vm.has_refused) => Ok(None),
            _ => {
                let (threshold, hits) = (self.threshold(vm, EXIT_HOTNESS), self.hits.entry(exit).or_default());
                *hits += 1;
                if *hits >= threshold {
                    *hits = 0;
                    self.record_branch(vm, exit)?;
                }
                Ok(None)
            }
        }
    }

    /// Compiled code has come to an anchor.
    fn arrive<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) -> Result<Option<FragmentId>> {
        let (threshold, anchor) = (self.threshold(vm, EXIT_HOTNESS), self.anchors.entry(vm.pc).or_default());
        anchor.arrivals = anchor.arrivals.saturating_add(1);
        match anchor.trace {
            None if anchor.arrivals >= threshold => self.record_root(vm).map(|()| None),
            trace => Ok(trace),
        }
    }

    fn link<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>, exit: Exit, to: FragmentId) -> Result<()> {
        self.engine.jit.link(exit, to).map_err(|cause| failed(vm, cause))
    }

    fn root_plan<B: ByteOrder>(&mut self, vm: &Machine<'_, B>) -> Plan {
        let anchor = self.anchors.entry(vm.pc).or_default();
        let is_loop = vm.program.notes[vm.pc as usize].loop_end.is_some() && anchor.versions < MAX_VERSIONS;
        anchor.attempts += 1;
        let state = State { pc: vm.pc, ..State::default() };
        Plan { state, is_root: true, is_loop, must_stay: is_loop && anchor.attempts <= PATIENCE, ..Plan::default() }
    }

    fn record_root<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>) -> Result<()> {
        let pc = vm.pc;
        if self.anchors.get(&pc).is_some_and(|anchor| anchor.attempts >= MAX_ATTEMPTS) {
            vm.heat[pc as usize] = u32::MAX;
            return Ok(());
        }
        let plan = self.root_plan(vm);
        if let Some(trace) = self.record(vm, plan, None)? {
            self.anchors.insert(pc, Anchor { trace: Some(trace), versions: 1, ..Anchor::default() });
            self.engine.publish(vm, pc, trace);
            vm.heat[pc as usize] = 0;
        }
        Ok(())
    }

    fn record_branch<B: ByteOrder>(&mut self, vm: &mut Machine<'_, B>, exit: Exit) -> Result<()> {
        let (pc, trace) = (vm.pc, &self.traces[&exit.fragment]);
        let exits::Exit { kind, ref state, retries } = trace.exits[exit.number as usize];
        let (family, state) = ((kind == Kind::Guard).then_some(trace.family), State { pc, ..state.clone() });
        let stops_at_joins = family.is_some_and(|family| self.families[family] >= MAX_FAMILY);
        let plan = if kind == Kind::Misfit {
            self.root_plan(vm)
        } else {
            Plan { state, stops_at_joins, retries, ..Plan::default() }
        };
        let Some(branch) = self.record(vm, plan, family)? else { return Ok(()) };
        if let (Kind::Misfit, Some(anchor)) = (kind, self.anchors.get_mut(&pc)) {
            (anchor.versions, anchor.attempts) = (anchor.versions + 1, 0);
        }
        self.link(vm, exit, branch)
    }

    /// A trace that has no family founds one.
    fn record<B: ByteOrder>(
        &mut self,
        vm: &mut Machine<'_, B>,
        mut plan: Plan,
        family: Option<usize>,
    ) -> Result<Option<FragmentId>> {
        let name = format!("{}{}", if plan.is_loop { "loop" } else { "trace" }, self.stats.traces + 1);
        plan.trusts_data = self.stats.flushes < MAX_SURPRISES;
        plan.must_pay = self.hotness.is_none() && self.anchors.get(&vm.pc).is_some_and(|anchor| anchor.trace.is_none());
        let recording = match Recorder::run(vm, self.engine.target(), &name, plan) {
            Ok(recording) => recording,
            Err(Failure::Stopped(stop)) => return Err(stop),
            Err(Failure::Aborted(reason)) => {
                self.abort(reason);
                return Ok(None);
            }
        };
        if vm.traces_are_stale {
            return Ok(None);
        }
        let Some(id) = self.engine.install(vm, &recording, &mut self.stats.code)? else {
            self.abort("the code cache was full");
            self.stats.flushes += 1;
            self.reset(vm);
            return Ok(None);
        };
        tracing::debug!(name, start = recording.path[0], bytecodes = recording.path.len(), "trace");
        self.stats.traces += 1;
        let family = family.unwrap_or_else(|| {
            self.families.push(0);
            self.families.len() - 1
        });
        self.families[family] += recording.path.len();
        self.traces.insert(id, Trace { exits: recording.exits, family });
        Ok(Some(id))
    }
}
