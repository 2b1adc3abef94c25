//! Scripts and functions: their frames, and their place in the program.

use oxc_ast::ast;

use super::Compiler;
use super::assembler::{Body, register};
use super::scopes::{Kind, PARAMETER_CELL};
use crate::vm::bytecode::{Assembler, Liveness, Opcode, Operand, Operation, Type};
use crate::vm::heap::Value;
use crate::vm::heap::layout::frame::{ARGUMENTS, CALLEE, THIS};
use crate::vm::program::{Function, Note};

/// Liveness keeps a bit for each register at each instruction.
const MAX_LIVENESS_BITS: u32 = 1 << 31;

impl<'a> Compiler<'a, '_, '_> {
    fn add_function(&mut self, function: Function) -> u32 {
        self.linker.program.functions.push(Function { is_builtin: self.is_builtin, ..function });
        self.linker.program.functions.len() as u32 - 1
    }

    /// A function with no name of its own takes `name`.
    pub fn closure(&mut self, function: &'a ast::Function<'a>, name: &str, into: Option<u32>) -> Operand {
        let (mark, scope) = (self.body.next, self.scopes.index(&function.scope_id));
        let own = &self.scopes.all[scope];
        let number = self.add_function(Function {
            name: function.name().map_or(name, |name| name.as_str()).into(),
            span: function.span,
            parameters: function.params.items.len() as u32,
            uses_arguments: own
                .variables
                .iter()
                .any(|&variable| self.scopes.variables[variable].kind == Kind::Arguments),
            uses_callee: own.uses_callee,
            fields: own.fields.len() as u32,
            ..Function::default()
        });
        self.waiting.push((number, function));
        let scope = self.innermost_cell();
        self.finish(mark, Operation::Closure, &[Type::Function.of(number), scope], into)
    }

    pub fn script(&mut self, script: &'a ast::Program<'a>) {
        let number = self.add_function(Function { name: "script".into(), ..Function::default() });
        self.linker.program.scripts.push(number);
        self.open_frame(number, 0);
        self.declare_globals();
        self.hoist_functions();
        self.statements(&script.body);
        self.close_frame(number);
    }

    pub fn function(&mut self, number: u32, function: &'a ast::Function<'a>) {
        let (scope, parameters) = (self.scopes.index(&function.scope_id), function.params.items.len() as u32);
        self.open_frame(number, scope);
        self.open_variables();
        for index in 0..self.scopes.all[scope].variables.len() {
            let variable = self.scopes.all[scope].variables[index];
            let given = match self.scopes.variables[variable].kind {
                Kind::Parameter(index) if self.scopes.as_argument(variable).is_none() => register(ARGUMENTS + index),
                Kind::Callee => register(CALLEE),
                Kind::Arguments => register(ARGUMENTS + parameters),
                _ if self.scopes.variables[variable].name != PARAMETER_CELL => continue,
                _ => self.op(Operation::ParametersIn, &[register(ARGUMENTS + parameters)], None),
            };
            self.initialise(variable, given);
        }
        self.hoist_functions();
        function.body.iter().for_each(|body| self.statements(&body.statements));
        self.body.note.span.start = function.span.end - 1;
        self.body.note.span.end = function.span.end;
        self.close_frame(number);
    }

    fn open_frame(&mut self, number: u32, scope: usize) {
        let function = &mut self.linker.program.functions[number as usize];
        function.is_strict = self.scopes.all[scope].is_strict;
        let next = ARGUMENTS + function.parameters + u32::from(function.uses_arguments);
        self.body = Body {
            note: Note { function: number, span: function.span, ..Note::default() },
            next,
            scope,
            ..Body::default()
        };
        self.body.environment = self.temporary();
    }

    fn liveness(&mut self) -> Liveness {
        let bits = (self.body.code.len() as u32).saturating_mul(self.body.registers);
        self.check_limit(bits, MAX_LIVENESS_BITS, "for a function's instructions times its registers");
        let Body { code, notes, registers, .. } = &self.body;
        if self.refusal.is_some() {
            Liveness::default()
        } else {
            Liveness::new(code, *registers, |pc| notes[pc as usize].handler)
        }
    }

    fn relabel(&mut self, new: impl Fn(u32) -> u32) {
        self.body.code.iter_mut().for_each(|instruction| instruction.relabel(&new));
        self.body.notes.iter_mut().for_each(|note| note.handler = note.handler.map(&new));
    }

    /// Puts first what gives a value to each register that the body may read before it writes.
    fn add_prologue(&mut self, number: u32, liveness: &Liveness) -> bool {
        let Function { is_strict, span, .. } = self.linker.program.functions[number as usize];
        let (code, notes) = (std::mem::take(&mut self.body.code), std::mem::take(&mut self.body.notes));
        let (environment, undefined) = (self.body.environment, self.constant(Value::UNDEFINED));
        self.body.note.span = span;
        for live in (0..self.body.registers).filter(|&register| liveness.is_live(0, register)) {
            match live {
                THIS if !is_strict => self.op(Operation::CoerceThis, &[register(THIS)], Some(THIS)),
                _ if live == environment => self.op(Operation::Environment, &[register(CALLEE)], Some(live)),
                _ if live > environment => self.copy(undefined, live),
                _ => continue,
            };
        }
        let added = self.body.code.len() as u32;
        self.body.code.extend(code);
        self.body.notes.extend(notes);
        self.relabel(|target| target + added);
        added > 0
    }

    fn close_frame(&mut self, number: u32) {
        let undefined = self.constant(Value::UNDEFINED);
        self.op(Operation::Return, &[undefined], None);
        let labels = std::mem::take(&mut self.body.labels);
        self.relabel(|label| labels[label as usize]);
        let mut liveness = self.liveness();
        if self.add_prologue(number, &liveness) {
            liveness = self.liveness();
        }
        let entry = self.linker.program.code.len() as u32;
        self.relabel(|target| target + entry);

        let Body { code, notes, registers, .. } = &mut self.body;
        for (pc, instruction) in (entry..).zip(&*code) {
            for target in instruction.inputs().filter(|operand| operand.ty == Type::Label) {
                let note = &mut notes[(target.bits - entry) as usize];
                note.is_join = true;
                note.loop_end = note.loop_end.max((instruction.opcode == Opcode::Loop).then_some(pc));
            }
        }
        let program = &mut self.linker.program;
        program.code.append(code);
        program.notes.append(notes);
        let function = &mut program.functions[number as usize];
        (function.entry, function.registers, function.liveness) = (entry, *registers, liveness);
    }
}
