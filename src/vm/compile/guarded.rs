//! `try`. Each instruction notes its handler, so entering one costs nothing. A `finally` is compiled once, and a
//! register says where to go after it.

use oxc_ast::ast;

use super::Compiler;
use super::assembler::{Label, count, register, small};
use super::scopes::bound_name;
use super::statement::{Departure, Enclosing};
use crate::vm::bytecode::{Assembler, Operation};
use crate::vm::heap::Value;

/// The reason for falling into a `finally`. An exception's is where it was thrown, and departures count down from here.
const NORMAL: i32 = -1;

pub struct Finally {
    start: Label,
    reason: u32,
    /// The register for an exception or a result.
    value: u32,
    departures: Vec<Departure>,
}

impl<'a> Compiler<'a, '_, '_> {
    /// Leaves by way of each `finally` on the way.
    pub fn depart(&mut self, departure: Departure) {
        let depth = if let Departure::Jump(depth, _) = departure { depth } else { 0 };
        let mut left = self.body.enclosing[depth..].iter_mut().rev();
        let finally = left.find_map(|left| if let Enclosing::Finally(finally) = left { Some(finally) } else { None });
        let Some(Finally { start, reason, value, departures }) = finally else {
            return match departure {
                Departure::Jump(_, label) => self.jump(label),
                Departure::Return(value) => _ = self.op(Operation::Return, &[value], None),
            };
        };
        departures.push(if let Departure::Return(_) = departure {
            Departure::Return(register(*value))
        } else {
            departure
        });
        let (start, reason, value, number) = (*start, *reason, *value, NORMAL - departures.len() as i32);
        if let Departure::Return(result) = departure {
            self.copy(result, value);
        }
        self.copy(small(number), reason);
        self.jump(start);
    }

    /// Compiles `inside`, and then the start of its handler, which puts the exception in `into`.
    fn guard(&mut self, inside: impl FnOnce(&mut Self), past: Label, into: u32) {
        let handler = self.label();
        let outer = self.body.note.handler.replace(handler.0);
        inside(self);
        self.body.note.handler = outer;
        self.jump(past);
        self.place(handler);
        self.op(Operation::Catch, &[], Some(into));
    }

    fn try_and_catch(&mut self, statement: &'a ast::TryStatement<'a>) {
        let Some(clause) = &statement.handler else { return self.block(&statement.block) };
        let (end, caught) = (self.label(), self.temporary());
        self.guard(|this| this.block(&statement.block), end, caught);
        self.in_scope(self.scopes.index(&clause.scope_id), |this| {
            clause
                .param
                .iter()
                .for_each(|parameter| this.bind(bound_name(&parameter.pattern), register(caught), false));
            this.block(&clause.body);
        });
        self.place(end);
    }

    pub fn try_statement(&mut self, statement: &'a ast::TryStatement<'a>) {
        let Some(finalizer) = &statement.finalizer else { return self.try_and_catch(statement) };
        let (start, reason, value, undefined) =
            (self.label(), self.temporary(), self.temporary(), self.constant(Value::UNDEFINED));
        self.copy(small(NORMAL), reason);
        self.copy(undefined, value);
        self.body.enclosing.push(Enclosing::Finally(Finally { start, reason, value, departures: Vec::new() }));
        self.guard(|this| this.try_and_catch(statement), start, value);
        let Some(Enclosing::Finally(Finally { departures, .. })) = self.body.enclosing.pop() else { unreachable!() };
        self.op(Operation::ThrownAt, &[], Some(reason));
        self.place(start);
        self.block(finalizer);

        let end = self.label();
        self.op(Operation::JumpIfSame, &[register(reason), small(NORMAL), count(true), end.into()], None);
        for (number, departure) in (1..).zip(departures) {
            let next = self.label();
            self.op(
                Operation::JumpIfSame,
                &[register(reason), small(NORMAL - number), count(false), next.into()],
                None,
            );
            self.depart(departure);
            self.place(next);
        }
        self.op(Operation::Rethrow, &[register(value), register(reason)], None);
        self.place(end);
    }
}
