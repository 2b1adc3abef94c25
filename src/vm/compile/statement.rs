//! Statements, and the ways out of them.

use oxc_ast::ast::{self, Statement};
use oxc_span::{GetSpan, Span};

use super::Compiler;
use super::assembler::{Label, count, register, small};
use super::expression::Reference;
use super::guarded::Finally;
use super::scopes::bound_name;
use crate::vm::bytecode::{Assembler, Operand, Operation};
use crate::vm::heap::Value;

/// A statement that the code being compiled is inside.
pub enum Enclosing<'a> {
    /// A loop has a place to continue at. It and a `switch` can be left without a name.
    Target {
        names: Vec<&'a str>,
        end: Label,
        next: Option<Label>,
        needs_name: bool,
    },
    Finally(Finally),
}

/// Where a `break`, a `continue` or a `return` goes.
#[derive(Clone, Copy)]
pub enum Departure {
    /// To a label of the enclosing statement at this depth.
    Jump(usize, Label),
    Return(Operand),
}

impl<'a> Compiler<'a, '_, '_> {
    pub fn statements(&mut self, statements: &'a [Statement<'a>]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    pub fn block(&mut self, block: &'a ast::BlockStatement<'a>) {
        self.in_scope(self.scopes.index(&block.scope_id), |this| this.statements(&block.body));
    }

    fn statement(&mut self, statement: &'a Statement<'a>) {
        let mark = self.body.next;
        self.at(statement.span(), |this| match statement {
            Statement::ExpressionStatement(statement) => this.effect(&statement.expression),
            Statement::VariableDeclaration(declaration) => this.declaration(declaration),
            Statement::FunctionDeclaration(function) => this.publish_function(function),
            Statement::BlockStatement(block) => this.block(block),
            Statement::IfStatement(statement) => this.if_statement(statement),
            Statement::TryStatement(statement) => this.try_statement(statement),
            Statement::BreakStatement(statement) => this.break_or_continue(statement.label.as_ref(), false),
            Statement::ContinueStatement(statement) => this.break_or_continue(statement.label.as_ref(), true),
            Statement::ReturnStatement(statement) => {
                let value = this.value_or_undefined(statement.argument.as_ref(), "", None);
                this.depart(Departure::Return(value));
            }
            Statement::ThrowStatement(statement) => {
                let value = this.expression(&statement.argument, None);
                this.op(Operation::Throw, &[value], None);
            }
            Statement::EmptyStatement(_) | Statement::DebuggerStatement(_) => {}
            _ => this.breakable(statement),
        });
        self.body.next = mark;
    }

    fn value_or_undefined(
        &mut self,
        expression: Option<&'a ast::Expression<'a>>,
        name: &str,
        into: Option<u32>,
    ) -> Operand {
        match expression {
            Some(expression) => self.named(expression, name, into),
            None => self.constant(Value::UNDEFINED),
        }
    }

    fn declaration(&mut self, declaration: &'a ast::VariableDeclaration<'a>) {
        let is_var = declaration.kind.is_var();
        for declarator in declaration.declarations.iter().filter(|declarator| declarator.init.is_some() || !is_var) {
            let (mark, name) = (self.body.next, bound_name(&declarator.id));
            let into = self.local(name).and_then(|variable| self.register_of(variable));
            self.at(declarator.span, |this| {
                let value = this.value_or_undefined(declarator.init.as_ref(), name, into);
                this.bind(name, value, is_var);
            });
            self.body.next = mark;
        }
    }

    pub fn bind(&mut self, name: &str, value: Operand, is_var: bool) {
        match self.scopes.resolve(self.body.scope, name) {
            Some(variable) if !is_var => self.initialise(variable, value),
            _ => self.assign(name, value),
        }
    }

    fn if_statement(&mut self, statement: &'a ast::IfStatement<'a>) {
        let (otherwise, end) = (self.label(), self.label());
        self.jump_if(&statement.test, false, otherwise);
        self.statement(&statement.consequent);
        statement.alternate.iter().for_each(|_| self.jump(end));
        self.place(otherwise);
        statement.alternate.iter().for_each(|alternate| self.statement(alternate));
        self.place(end);
    }

    /// A loop, a `switch`, or any statement with a name.
    fn breakable(&mut self, mut statement: &'a Statement<'a>) {
        let mut names = Vec::new();
        while let Statement::LabeledStatement(labelled) = statement {
            names.push(labelled.label.name.as_str());
            statement = &labelled.body;
        }
        let (end, next, is_loop) = (self.label(), self.label(), statement.is_iteration_statement());
        let needs_name = !is_loop && !matches!(statement, Statement::SwitchStatement(_));
        self.body.enclosing.push(Enclosing::Target { names, end, next: is_loop.then_some(next), needs_name });
        match statement {
            Statement::SwitchStatement(switch) => self.switch(switch, end),
            Statement::WhileStatement(statement) => self.repeat(|this| {
                this.jump_if(&statement.test, false, end);
                this.statement(&statement.body);
                this.place(next);
            }),
            Statement::DoWhileStatement(statement) => self.repeat(|this| {
                this.statement(&statement.body);
                this.place(next);
                this.jump_if(&statement.test, false, end);
            }),
            Statement::ForStatement(statement) => {
                self.in_scope(self.scopes.index(&statement.scope_id), |this| this.for_loop(statement, next, end));
            }
            Statement::ForInStatement(statement) => self.for_in(statement, next, end),
            _ => self.statement(statement),
        }
        self.body.enclosing.pop();
        self.place(end);
    }

    fn repeat(&mut self, turn: impl FnOnce(&mut Self)) {
        let head = self.label();
        self.place(head);
        turn(self);
        self.op(Operation::Loop, &[head.into()], None);
    }

    fn for_loop(&mut self, statement: &'a ast::ForStatement<'a>, next: Label, end: Label) {
        match &statement.init {
            Some(ast::ForStatementInit::VariableDeclaration(declaration)) => self.declaration(declaration),
            Some(init) => self.effect(init.to_expression()),
            None => {}
        }
        let cell = self.body.cells.get(&self.body.scope).copied();
        let renew = |this: &mut Self| cell.map(|cell| this.op(Operation::CopyScope, &[register(cell)], Some(cell)));
        renew(self);
        self.repeat(|this| {
            statement.test.iter().for_each(|test| this.jump_if(test, false, end));
            this.statement(&statement.body);
            this.place(next);
            renew(this);
            statement.update.iter().for_each(|update| this.effect(update));
        });
    }

    fn for_in(&mut self, statement: &'a ast::ForInStatement<'a>, next: Label, end: Label) {
        if let ast::ForStatementLeft::VariableDeclaration(declaration) = &statement.left
            && declaration.kind.is_var()
        {
            self.declaration(declaration);
        }
        let (scope, subject, index) = (self.scopes.index(&statement.scope_id), self.temporary(), self.temporary());
        self.in_scope(scope, |this| this.expression_in(&statement.right, subject));
        let keys = self.op(Operation::Enumerate, &[register(subject)], None);
        let length = self.get(self.body.next, Reference::Property(keys, "length"), None);
        let index = self.copy(small(0), index);
        self.repeat(|this| {
            this.op(Operation::JumpIfLess, &[index, length, count(false), end.into()], None);
            let key = this.op(Operation::GetElement, &[keys, index], None);
            this.op(Operation::Step, &[index, small(1)], Some(index.bits));
            let remains = this.op(Operation::StillHas, &[register(subject), key], None);
            this.op(Operation::JumpIfTruthy, &[remains, count(false), next.into()], None);
            this.in_scope(scope, |this| {
                if let ast::ForStatementLeft::VariableDeclaration(declaration) = &statement.left {
                    this.bind(bound_name(&declaration.declarations[0].id), key, declaration.kind.is_var());
                } else {
                    let target = this.reference(
                        statement.left.to_assignment_target().to_simple_assignment_target(),
                        Span::default(),
                    );
                    this.set(target, key);
                }
                this.statement(&statement.body);
            });
            this.place(next);
        });
    }

    fn break_or_continue(&mut self, name: Option<&ast::LabelIdentifier<'a>>, continues: bool) {
        let target = self.body.enclosing.iter().enumerate().rev().find_map(|(depth, enclosing)| {
            let Enclosing::Target { names, end, next, needs_name } = enclosing else { return None };
            let is_meant = name.map_or(!needs_name, |name| names.contains(&name.name.as_str()));
            Some(Departure::Jump(depth, if continues { *next } else { Some(*end) }.filter(|_| is_meant)?))
        });
        self.depart(target.expect("the parser has checked that there is a target"));
    }
}
