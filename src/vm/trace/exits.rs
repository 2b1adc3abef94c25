//! Guards, and the ways out of a trace. An exit accounts for all that is live and dirty, inlined frames included.

use byteorder::ByteOrder;

use super::Recorder;
use super::state::{Form, Known, State};
use crate::lir::{Block, Callee, Datum, Likelihood, Op, Type, Value as Ssa};
use crate::vm::heap::layout::{ENTRIES, ENTRY_BYTES, NEXT_PC};
use crate::vm::operators::Relation;

/// A `switch` with fewer cases is guards, and the trace goes on through it.
const MIN_TABLE: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A branch trace may grow from it.
    Guard,
    /// The same for each case of a `switch`, by this index and with this many before the default.
    Table(Ssa, u32),
    /// It goes to the anchor at its instruction.
    Transfer,
    /// A loop's variables have other types than it was compiled for. Another version of the loop may grow from it.
    Misfit,
    Refuel,
}

/// An exit whose code cannot be made until it is known which registers change round the loop.
pub struct Waiting {
    block: Block,
    kind: Kind,
    state: State,
    executed: u32,
    /// Whether the frame may still lack what the last turn of the loop left in variables.
    is_behind: bool,
    retries: u32,
    tag: u64,
}

pub struct Exit {
    pub kind: Kind,
    pub state: State,
    pub retries: u32,
}

impl<B: ByteOrder> Recorder<'_, '_, B> {
    /// A block that leaves with the state as it is now.
    pub(super) fn exit(&mut self, kind: Kind) -> Block {
        let (block, state, is_behind) = (self.b.block(), self.state.clone(), self.may_import);
        let retries = if self.path == [state.pc] { self.retries() + 1 } else { 0 };
        self.exits.push(Waiting {
            block,
            kind,
            state,
            executed: self.executed,
            is_behind,
            retries,
            tag: self.path.len() as u64,
        });
        block
    }

    /// The exit that has the interpreter start the current instruction again.
    pub(super) fn bailout(&mut self) -> Block {
        let block = self.bailout.unwrap_or_else(|| self.exit(Kind::Guard));
        *self.bailout.insert(block)
    }

    pub(super) fn guard(&mut self, condition: Ssa) {
        self.guard_with(condition, Self::bailout);
    }

    pub(super) fn guard_that(&mut self, op: Op, x: Ssa, y: impl Into<Datum>) {
        let condition = self.b.binary_imm(op, x, y);
        self.guard(condition);
    }

    pub(super) fn guard_between(&mut self, op: Op, x: Ssa, y: Ssa) {
        let condition = self.b.binary(op, x, y);
        self.guard(condition);
    }

    pub(super) fn guard_with(&mut self, condition: Ssa, exit: impl FnOnce(&mut Self) -> Block) {
        if self.b.constant_of(condition).is_none_or(|truth| truth == Datum::I32(0)) && self.proven.insert(condition) {
            let (exit, fails) = (exit(self), self.b.binary_imm(Op::Eq, condition, 0));
            self.b.jump_if(fails, exit, Likelihood::Unlikely);
        }
    }

    /// The guard is made once the interpreter has shown which way it goes.
    pub fn branch(&mut self, truth: Form, when: u32, to: u32) {
        self.jump = Some((self.payload(truth), when != 0, to));
    }

    pub fn branch_on(&mut self, relation: Relation, [a, b]: [Known; 2], when: u32, to: u32) -> Option<()> {
        self.compare(relation, a, b).map(|truth| self.branch(truth, when, to))
    }

    pub fn switch(&mut self, subject: Known, lowest: Known, jumps: u32) -> Option<()> {
        let ((subject, now), (lowest, first)) = (self.index(subject)?, self.index(lowest)?);
        let (index, case, cases) = (self.b.sub(subject, lowest), now.wrapping_sub(first), jumps - 1);
        if cases >= MIN_TABLE && self.b.constant_of(index).is_none() {
            self.executed += 1;
            let exit = self.exit(Kind::Table(index, cases));
            self.b.jump(exit);
        } else if (case as u32) < cases {
            self.guard_that(Op::Eq, index, case);
        } else {
            self.guard_that(Op::GeU, index, cases as i32);
        }
        Some(())
    }

    fn arguments(&mut self, frame: Ssa) -> [Ssa; 3] {
        let fuel = self.b.get(self.fuel);
        [self.memory, frame, self.b.binary_imm(Op::Sub, fuel, self.executed as i32)]
    }

    /// Ends the block by going to whatever has been compiled for the instruction `pc`. The frames are up to date.
    pub(super) fn dispatch(&mut self, frame: Ssa, pc: Ssa) {
        let entry = self.indexed(self.fixed(ENTRIES), pc, ENTRY_BYTES.ilog2());
        let code = self.load(Op::Load, Type::pointer(self.target), entry, "entries");
        self.go_to(Callee::indirect(super::signature(self.target)), &[code], frame, pc);
    }

    pub(super) fn go_to(&mut self, callee: Callee, address: &[Ssa], frame: Ssa, pc: Ssa) {
        self.store_word(self.fixed(NEXT_PC), "next", pc);
        let (callee, arguments) = (self.b.declare(callee), self.arguments(frame));
        self.b.tail_call(callee, &[address, &arguments].concat());
    }

    pub(super) fn fill_exits(&mut self) -> Vec<Exit> {
        let waiting = std::mem::take(&mut self.exits);
        let fill = |(number, waiting)| {
            let Waiting { block, kind, state, executed, is_behind, retries, tag } = waiting;
            (self.state, self.executed) = (state, executed);
            self.b.start(block);
            self.b.set_tag(tag);
            if matches!(kind, Kind::Guard | Kind::Misfit | Kind::Refuel) {
                self.b.mark_cold();
            }
            if is_behind {
                self.catch_up();
            }
            match kind {
                Kind::Guard | Kind::Table(..) => self.store_payloads(),
                _ => self.store_dirty(|_| true),
            }
            let frame = self.frame_at(self.state.base);
            let arguments = self.arguments(frame);
            match kind {
                Kind::Table(index, cases) => self.b.exit_table(number, index, cases, &arguments),
                _ => self.b.exit(number, &arguments),
            }
            Exit { kind, state: self.state.inheritance(self.vm.program), retries }
        };
        (0..).zip(waiting).map(fill).collect()
    }
}
