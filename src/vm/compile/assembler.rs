//! The function being compiled: its instructions, labels and registers. Temporaries are a stack above its variables.

use hashbrown::HashMap;

use super::Compiler;
use super::statement::Enclosing;
use crate::vm::bytecode::{Assembler, Instruction, Kind, Operand, Operation, Type};
use crate::vm::heap::Value;
use crate::vm::heap::layout::MAX_GLOBALS;
use crate::vm::heap::layout::frame::MAX_REGISTERS;
use crate::vm::program::{Literal, Note};

#[derive(Clone, Copy)]
pub struct Label(pub u32);

impl From<Label> for Operand {
    fn from(label: Label) -> Operand {
        Type::Label.of(label.0)
    }
}

#[derive(Default)]
pub struct Body<'a> {
    /// Until the function ends, a jump or a handler holds a label's number.
    pub code: Vec<Instruction>,
    pub notes: Vec<Note>,
    /// The note for the next instruction.
    pub note: Note,
    pub labels: Vec<u32>,
    /// The first free register, and the most that have been in use.
    pub next: u32,
    pub registers: u32,
    pub scope: usize,
    /// The register with the scope that the function was made in.
    pub environment: u32,
    /// The register of each open scope that has a cell.
    pub cells: HashMap<usize, u32>,
    /// The register of each variable that has one, and the reverse.
    pub homes: HashMap<usize, u32>,
    pub residents: HashMap<u32, usize>,
    pub enclosing: Vec<Enclosing<'a>>,
}

pub fn register(number: u32) -> Operand {
    Type::Value.of(number)
}

pub fn small(value: i32) -> Operand {
    Type::Small.of(value as u32)
}

pub fn count(value: impl Into<u32>) -> Operand {
    Type::Count.of(value.into())
}

impl Assembler for Compiler<'_, '_, '_> {
    fn temporary(&mut self) -> u32 {
        self.check_limit(self.body.next + 1, MAX_REGISTERS, "variables and temporaries in a function");
        self.body.next = (self.body.next + 1).min(MAX_REGISTERS);
        self.body.registers = self.body.registers.max(self.body.next);
        self.body.next - 1
    }

    fn push(&mut self, instruction: Instruction) {
        self.body.code.push(instruction);
        self.body.notes.push(self.body.note);
    }

    fn uses_overloads(&self) -> bool {
        self.linker.uses_overloads
    }
}

impl Compiler<'_, '_, '_> {
    /// Emits an operation, and frees the temporaries from `mark` up. The result goes in `into`, or else takes the first.
    pub fn finish(&mut self, mark: u32, operation: Operation, operands: &[Operand], into: Option<u32>) -> Operand {
        let result = self.emit(operation, operands, Some(into.unwrap_or(mark))).expect("every `impl` takes any value");
        self.body.next = mark;
        if into.is_none() && result.ty != Type::Void {
            self.temporary();
        }
        result
    }

    pub fn op(&mut self, operation: Operation, operands: &[Operand], into: Option<u32>) -> Operand {
        self.finish(self.body.next, operation, operands, into)
    }

    /// Puts `operand` in the register `to`, as a `ty`.
    pub fn coerce(&mut self, operand: Operand, ty: Type, to: u32) -> Operand {
        let converted = self.convert(operand, ty, true, Some(to)).expect("any value can be coerced");
        if converted.bits != to {
            self.op(Operation::Move, &[converted], Some(to));
        }
        ty.of(to)
    }

    /// Puts `operand` in the register `to`, and gives that with what is known of its type.
    pub fn copy(&mut self, operand: Operand, to: u32) -> Operand {
        let copied = self.coerce(operand, Type::Value, to);
        if operand.ty.kind() == Kind::Register { operand.ty.of(to) } else { copied }
    }

    pub fn label(&mut self) -> Label {
        self.body.labels.push(0);
        Label(self.body.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.body.labels[label.0 as usize] = self.body.code.len() as u32;
    }

    pub fn jump(&mut self, to: Label) {
        self.op(Operation::Jump, &[to.into()], None);
    }

    fn literal(&mut self, literal: Literal) -> Operand {
        let all = &mut self.linker.program.literals;
        Type::Literal.of(*self.linker.literals.entry(literal).or_insert_with_key(|literal| {
            all.push(literal.clone());
            all.len() as u32 - 1
        }))
    }

    pub fn constant(&mut self, value: Value) -> Operand {
        value.as_int().map_or_else(|| self.literal(Literal::Plain(value)), small)
    }

    pub fn string(&mut self, units: impl IntoIterator<Item = u16>) -> Operand {
        self.literal(Literal::String(units.into_iter().collect()))
    }

    /// A new inline cache, for the property that a literal names.
    pub fn site(&mut self, name: Operand) -> Operand {
        self.linker.program.sites.push(name.bits);
        Type::Site.of(self.linker.program.sites.len() as u32 - 1)
    }

    pub fn named_site(&mut self, name: &str) -> Operand {
        let name = self.string(name.encode_utf16());
        self.site(name)
    }

    pub fn global(&mut self, name: &str) -> Operand {
        let all = &mut self.linker.program.globals;
        let number = *self.linker.globals.entry_ref(name).or_insert_with(|| {
            all.push(name.into());
            all.len() as u32 - 1
        });
        self.check_limit(number, MAX_GLOBALS / 2, "globals");
        Type::Global.of(number)
    }
}
