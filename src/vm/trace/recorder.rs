//! Follows the interpreter an instruction at a time, and turns what it does into LIR. The rest of the recorder is the
//! `record` bodies of `javascript.vm`, and the files beside this one that they call.

use byteorder::ByteOrder;
use hashbrown::{HashMap, HashSet};

use super::exits::{Exit, Kind, Waiting};
use super::helpers::Helper;
use super::state::{Form, State};
use super::variables::Import;
use crate::Target;
use crate::lir::{Block, Builder, Function, Likelihood, Op, Type, Value as Ssa, Variable};
use crate::vm::bytecode::Opcode;
use crate::vm::heap::layout::{NEXT_FRAME, VALUE_BYTES};
use crate::vm::machine::{Machine, Stop};
use crate::vm::object::ShapeId;

/// A longer trace ends, and another goes on from there.
const MAX_LENGTH: usize = 500;
/// After this many traces have failed at one instruction, the next leaves that instruction to the interpreter.
const MAX_RETRIES: u32 = 6;

/// Where and how to record.
#[derive(Clone, Default)]
pub struct Plan {
    pub state: State,
    /// Whether it starts at an anchor, rather than at another trace's exit.
    pub is_root: bool,
    /// Whether it is to be a loop, which loads and checks its variables once, before it starts.
    pub is_loop: bool,
    /// Whether to give up if it leaves that loop, in the hope of a turn that does not.
    pub must_stay: bool,
    /// Whether to give up if the loop mostly calls the interpreter.
    pub must_pay: bool,
    /// Whether a global that has been assigned once is a constant, even if it is no function.
    pub trusts_data: bool,
    /// Whether it ends at the first join, so that paths do not multiply.
    pub stops_at_joins: bool,
    /// How many traces have started at this instruction and failed a guard there.
    pub retries: u32,
}

pub struct Recording {
    pub function: Function,
    pub loops: bool,
    pub exits: Vec<Exit>,
    /// The instructions that it follows. An instruction's tag in the LIR is its place here, from 1.
    pub path: Vec<u32>,
    /// The functions that it calls through a lazily linked global.
    pub callees: Vec<u32>,
}

pub enum Failure {
    Aborted(&'static str),
    Stopped(Stop),
}

pub struct Recorder<'r, 'a, B> {
    pub vm: &'r mut Machine<'a, B>,
    pub(super) b: Builder,
    pub(super) target: Target,
    pub(super) plan: Plan,
    pub(super) state: State,
    pub(super) memory: Ssa,
    pub(super) frame: Ssa,
    /// What there was at the start of this turn.
    pub(super) fuel: Variable,
    /// The bytecodes that have run as machine code since then.
    pub(super) executed: u32,
    pub(super) path: Vec<u32>,
    pub(super) callees: Vec<u32>,

    pub(super) exits: Vec<Waiting>,
    /// The exit for the current instruction's guards, once one needs it.
    pub(super) bailout: Option<Block>,
    /// The current instruction's condition, which makes it jump if it is as given, and where to.
    pub(super) jump: Option<(Ssa, bool, u32)>,
    pub(super) imports: Vec<Import>,
    /// Whether a register that is read for the first time still holds what it did when the loop began.
    pub(super) may_import: bool,

    /// The conditions that have been guarded, the shapes that objects have, and the values of globals.
    pub(super) proven: HashSet<Ssa>,
    pub(super) shapes: HashMap<Ssa, ShapeId>,
    pub(super) globals: HashMap<u32, Form>,
}

impl<'r, 'a, B: ByteOrder> Recorder<'r, 'a, B> {
    /// Records from where `vm` is, and leaves it where the trace ends.
    pub fn run(vm: &'r mut Machine<'a, B>, target: Target, name: &str, plan: Plan) -> Result<Recording, Failure> {
        let mut b = Builder::new(name, super::signature(target), target);
        let (memory, frame, given, fuel) = (b.arg(0), b.arg(1), b.arg(2), b.variable(Type::I32));
        b.set(fuel, given);
        let mut recorder = Recorder {
            vm,
            b,
            target,
            state: plan.state.clone(),
            may_import: plan.is_loop,
            plan,
            memory,
            frame,
            fuel,
            executed: 0,
            path: Vec::new(),
            callees: Vec::new(),
            exits: Vec::new(),
            bailout: None,
            jump: None,
            imports: Vec::new(),
            proven: HashSet::new(),
            shapes: HashMap::new(),
            globals: HashMap::new(),
        };
        let loops = recorder.follow_from_start()?;
        let exits = recorder.fill_exits();
        let Recorder { b, path, callees, .. } = recorder;
        Ok(Recording { function: b.finish().expect("the recorder's LIR is well formed"), loops, exits, path, callees })
    }

    /// Says whether the trace jumps back to its own start.
    fn follow_from_start(&mut self) -> Result<bool, Failure> {
        let entrance = self.plan.is_loop.then(|| (self.b.block(), self.b.block()));
        if let Some((prologue, head)) = entrance {
            self.b.jump(prologue);
            self.b.start(head);
        }
        // Every cycle of traces passes an anchor.
        if self.plan.is_root {
            let (fuel, exit) = (self.b.get(self.fuel), self.exit(Kind::Refuel));
            let is_empty = self.b.binary_imm(Op::Le, fuel, 0);
            self.b.jump_if(is_empty, exit, Likelihood::Unlikely);
        }
        let has_come_round = self.follow()?;
        if let (Some((_, head)), true) = (entrance, has_come_round) {
            if self.plan.must_pay && self.executed as usize * 2 < self.path.len() {
                return Err(Failure::Aborted("mostly helper calls"));
            }
            self.close_loop(head);
        }
        let loops = has_come_round && !self.b.is_open();
        if self.b.is_open() {
            let exit = self.exit(Kind::Transfer);
            self.b.jump(exit);
        }
        entrance.into_iter().for_each(|(prologue, head)| self.fill_prologue(prologue, head));
        Ok(loops)
    }

    /// Says whether it has come back to its start.
    fn follow(&mut self) -> Result<bool, Failure> {
        let (program, start) = (self.vm.program, self.state.pc);
        let end = program.notes[start as usize].loop_end.unwrap_or(start);
        while self.b.is_open() {
            let (pc, is_outermost) = (self.state.pc, self.state.calls.is_empty());
            let (instruction, note) = (&program.code[pc as usize], &program.notes[pc as usize]);
            if self.plan.must_stay
                && is_outermost
                && (!(start..=end).contains(&pc) || instruction.opcode == Opcode::Return)
            {
                return Err(Failure::Aborted("left its loop"));
            }
            let is_anchor = note.loop_end.is_some() || note.is_join && self.plan.stops_at_joins;
            if !self.path.is_empty() && is_anchor || self.path.len() == MAX_LENGTH {
                return Ok(pc == start && is_outermost);
            }
            self.path.push(pc);
            self.b.set_tag(self.path.len() as u64);
            let is_hopeless = self.retries() >= MAX_RETRIES;
            match if is_hopeless { None } else { self.record(instruction) } {
                Some(()) if self.b.is_open() => self.follow_recorded()?,
                Some(()) => {}
                None => self.follow_interpreted()?,
            }
            self.bailout = None;
        }
        Ok(false)
    }

    /// How many traces have failed at the current instruction.
    pub(super) fn retries(&self) -> u32 {
        if self.path.len() == 1 { self.plan.retries } else { 0 }
    }

    /// Interprets the current instruction, and says whether it threw.
    fn advance(&mut self) -> Result<bool, Failure> {
        self.vm.run(1).map_err(Failure::Stopped)?;
        if self.vm.traces_are_stale {
            return Err(Failure::Aborted("an assumption changed"));
        }
        Ok(self.vm.program.code[self.vm.pc as usize].opcode == Opcode::Catch)
    }

    fn follow_recorded(&mut self) -> Result<(), Failure> {
        let (next, jump) = (self.state.pc + 1, self.jump.take());
        if self.advance()? {
            return Err(Failure::Aborted("an exception"));
        }
        self.executed += 1;
        if let Some((condition, when, to)) = jump.filter(|jump| jump.2 != next) {
            let has_jumped = self.vm.pc == to;
            let stays = if has_jumped == when { condition } else { self.b.binary_imm(Op::Eq, condition, 0) };
            self.state.pc = if has_jumped { next } else { to };
            let is_loop = self.vm.program.notes[self.state.pc as usize].loop_end.is_some();
            self.guard_with(stays, |this| this.exit(if is_loop { Kind::Transfer } else { Kind::Guard }));
        }
        self.state.pc = self.vm.pc;
        Ok(())
    }

    /// Calls the interpreter for the current instruction, which may collect, throw or call.
    fn follow_interpreted(&mut self) -> Result<(), Failure> {
        let (pc, frame) = (self.state.pc, self.vm.frame);
        self.flush();
        let here = self.frame_at(self.state.base);
        let here = self.b.sub(here, self.memory);
        let here = if self.target.word_bytes() == 8 { self.b.unary(Op::ToI32, here) } else { here };
        let at = self.b.constant(pc as i32);
        let next = self.helper(Helper::Interpret, [here, at]);
        self.shapes.clear();
        self.globals.clear();
        if let Some(result) = self.vm.program.code[pc as usize].result() {
            self.state.slots.remove(&(self.state.base + result as i32));
        }
        let has_thrown = self.advance()?;
        let onward = self.b.block();
        if !has_thrown && self.vm.frame == frame {
            let is_expected = self.b.binary_imm(Op::Eq, next, self.vm.pc as i32);
            self.b.jump_if(is_expected, onward, Likelihood::Likely);
            self.b.mark_cold();
        }
        let offset = self.load_word(self.fixed(NEXT_FRAME), "next");
        let next_frame = self.address(offset, 0).base;
        self.dispatch(next_frame, next);
        self.b.start(onward);
        if has_thrown || self.vm.frame != frame {
            self.b.trap();
        }
        self.state.pc = self.vm.pc;
        Ok(())
    }

    pub(super) fn frame_at(&mut self, base: i32) -> Ssa {
        let distance = self.b.address(i64::from(base * VALUE_BYTES as i32) as u64);
        self.b.add(self.frame, distance)
    }

    /// Whether the current instruction has ever given a double in place of an integer.
    pub(super) fn has_overflowed(&self) -> bool {
        self.vm.overflows[self.state.pc as usize]
    }
}
