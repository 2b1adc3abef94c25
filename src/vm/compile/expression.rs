//! Expressions. Each gives an operand, which may be a constant or a variable's own register.
//!
//! `into` is a register that the result may be put in. It may be a variable that the expression reads, so only the
//! last instruction writes it.

use oxc_ast::ast::{self, Expression};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator, UpdateOperator};

use super::Compiler;
use super::assembler::{count, register, small};
use super::condition::relation;
use crate::vm::bytecode::{Assembler, Operand, Operation, Type};
use crate::vm::heap::Value;
use crate::vm::heap::layout::frame::THIS;
use crate::vm::number;
use crate::vm::object::ShapeId;

/// What can be assigned to, with its parts evaluated.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    Variable(&'a str),
    Property(Operand, &'a str),
    Element(Operand, Operand),
}

/// A literal number, with or without a minus sign.
pub fn literal_number(expression: &Expression<'_>) -> Option<f64> {
    match expression {
        Expression::NumericLiteral(literal) => Some(literal.value),
        Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::UnaryNegation => match &unary.argument {
            Expression::NumericLiteral(literal) => Some(-literal.value),
            _ => None,
        },
        _ => None,
    }
}

fn units(literal: &ast::StringLiteral<'_>) -> Vec<u16> {
    // The parser spells a lone surrogate as the replacement character and four hex digits.
    let mut parts = literal.value.split(|c| c == char::REPLACEMENT_CHARACTER && literal.lone_surrogates);
    let mut units = Vec::from_iter(parts.next().unwrap_or_default().encode_utf16());
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(4)) {
        units.extend(u16::from_str_radix(digits, 16).into_iter().chain(rest.encode_utf16()));
    }
    units
}

impl<'a> Compiler<'a, '_, '_> {
    /// Compiles `inside`, whose instructions come from `span`.
    pub fn at<T>(&mut self, span: Span, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body.note.span, span);
        let result = inside(self);
        self.body.note.span = outer;
        result
    }

    pub fn expression(&mut self, expression: &'a Expression<'a>, into: Option<u32>) -> Operand {
        if let Some(number) = literal_number(expression) {
            return self.constant(Value::number(number));
        }
        self.at(expression.span(), |this| match expression {
            Expression::BooleanLiteral(literal) => this.constant(Value::boolean(literal.value)),
            Expression::NullLiteral(_) => this.constant(Value::NULL),
            Expression::StringLiteral(literal) => this.string(units(literal)),
            Expression::Identifier(name) => this.read(&name.name, into),
            Expression::ThisExpression(_) => register(THIS),
            Expression::ArrayExpression(array) => this.array(array, into),
            Expression::ObjectExpression(object) => this.object(object, into),
            Expression::FunctionExpression(function) => this.closure(function, "", into),
            Expression::CallExpression(call) => this.call(call),
            Expression::NewExpression(new) => this.construct(new, into),
            Expression::UnaryExpression(unary) => this.unary(unary, into),
            Expression::UpdateExpression(update) => this.update(update, update.prefix),
            Expression::AssignmentExpression(assignment) => this.assignment(assignment),
            Expression::LogicalExpression(logical) => this.logical(logical, into),
            Expression::ConditionalExpression(conditional) => this.conditional(conditional, into),
            Expression::BinaryExpression(binary) => {
                let (mark, operands) = (this.body.next, this.pair(&binary.left, &binary.right));
                this.binary(mark, binary.operator, operands, into)
            }
            Expression::SequenceExpression(sequence) => {
                let (last, rest) = sequence.expressions.split_last().expect("a sequence is never empty");
                rest.iter().for_each(|expression| this.effect(expression));
                this.expression(last, into)
            }
            _ => {
                let mark = this.body.next;
                let reference = this.member(expression.to_member_expression(), Span::default());
                this.get(mark, reference, into)
            }
        })
    }

    /// The same, where a function with no name takes `name`.
    pub fn named(&mut self, expression: &'a Expression<'a>, name: &str, into: Option<u32>) -> Operand {
        match expression {
            Expression::FunctionExpression(function) => self.closure(function, name, into),
            _ => self.expression(expression, into),
        }
    }

    pub fn expression_in(&mut self, expression: &'a Expression<'a>, to: u32) {
        let (mark, value) = (self.body.next, self.expression(expression, Some(to)));
        self.copy(value, to);
        self.body.next = mark;
    }

    /// Compiles an expression whose value is not wanted.
    pub fn effect(&mut self, expression: &'a Expression<'a>) {
        let mark = self.body.next;
        match expression {
            Expression::UpdateExpression(update) => _ = self.at(update.span, |this| this.update(update, true)),
            Expression::SequenceExpression(sequence) => sequence.expressions.iter().for_each(|part| self.effect(part)),
            _ => _ = self.expression(expression, None),
        }
        self.body.next = mark;
    }

    /// An operand that stays as it is while the code in `later` runs.
    fn kept(&mut self, expression: &'a Expression<'a>, later: Span) -> Operand {
        let operand = self.expression(expression, None);
        self.keep(operand, later)
    }

    pub fn pair(&mut self, left: &'a Expression<'a>, right: &'a Expression<'a>) -> [Operand; 2] {
        [self.kept(left, right.span()), self.expression(right, None)]
    }

    /// A register that may be written more than once: `into`, unless that is a variable.
    fn scratch(&mut self, into: Option<u32>) -> u32 {
        into.filter(|into| !self.body.residents.contains_key(into)).unwrap_or_else(|| self.temporary())
    }

    fn array(&mut self, array: &'a ast::ArrayExpression<'a>, into: Option<u32>) -> Operand {
        let into = self.scratch(into);
        let result = self.op(Operation::NewArray, &[count(array.elements.len() as u32)], Some(into));
        for (index, element) in (0u32..).zip(&array.elements) {
            if let Some(element) = element.as_expression() {
                let (mark, value) = (self.body.next, self.expression(element, None));
                self.finish(mark, Operation::InitElement, &[result, count(index), value], None);
            }
        }
        result
    }

    fn object(&mut self, object: &'a ast::ObjectExpression<'a>, into: Option<u32>) -> Operand {
        let room = if object.properties.is_empty() { ShapeId::DEFAULT_INLINE } else { object.properties.len() as u32 };
        let into = self.scratch(into);
        let result = self.op(Operation::NewObject, &[count(room.min(ShapeId::MAX_INLINE))], Some(into));
        for property in &object.properties {
            let ast::ObjectPropertyKind::ObjectProperty(property) = property else { continue };
            let name = match &property.key {
                ast::PropertyKey::StringLiteral(literal) => units(literal),
                ast::PropertyKey::NumericLiteral(literal) => number::shortest(literal.value).encode_utf16().collect(),
                key => key.static_name().unwrap_or_default().encode_utf16().collect(),
            };
            let (mark, text) = (self.body.next, String::from_utf16_lossy(&name));
            let (value, name) = (self.named(&property.value, &text, None), self.string(name));
            let (operation, key) = match number::index(&text) {
                Some(index) => (Operation::InitElement, count(index)),
                None if text == "__proto__" => (Operation::SetProperty, self.site(name)),
                None => (Operation::InitProperty, self.site(name)),
            };
            self.finish(mark, operation, &[result, key, value], None);
        }
        result
    }

    fn logical(&mut self, logical: &'a ast::LogicalExpression<'a>, into: Option<u32>) -> Operand {
        let (result, end) = (self.scratch(into), self.label());
        self.expression_in(&logical.left, result);
        let decides = count(logical.operator == LogicalOperator::Or);
        self.op(Operation::JumpIfTruthy, &[register(result), decides, end.into()], None);
        self.expression_in(&logical.right, result);
        self.place(end);
        register(result)
    }

    fn conditional(&mut self, conditional: &'a ast::ConditionalExpression<'a>, into: Option<u32>) -> Operand {
        let result = into.unwrap_or_else(|| self.temporary());
        let (otherwise, end) = (self.label(), self.label());
        self.jump_if(&conditional.test, false, otherwise);
        self.expression_in(&conditional.consequent, result);
        self.jump(end);
        self.place(otherwise);
        self.expression_in(&conditional.alternate, result);
        self.place(end);
        register(result)
    }

    fn binary(&mut self, mark: u32, operator: BinaryOperator, [a, b]: [Operand; 2], into: Option<u32>) -> Operand {
        if let Some((relation, _, is_negated)) = relation(operator) {
            let result = self.finish(mark, Operation::Compare, &[Type::Relation.of(relation as u32), a, b], into);
            return if is_negated { self.op(Operation::Not, &[result], Some(result.bits)) } else { result };
        }
        let operation = match operator {
            BinaryOperator::Addition => Operation::Add,
            BinaryOperator::Subtraction => Operation::Subtract,
            BinaryOperator::Multiplication => Operation::Multiply,
            BinaryOperator::Division => Operation::Divide,
            BinaryOperator::Remainder => Operation::Remainder,
            BinaryOperator::BitwiseAnd => Operation::And,
            BinaryOperator::BitwiseOR => Operation::Or,
            BinaryOperator::BitwiseXOR => Operation::Xor,
            BinaryOperator::ShiftLeft => Operation::ShiftLeft,
            BinaryOperator::ShiftRight => Operation::ShiftRight,
            BinaryOperator::ShiftRightZeroFill => Operation::ShiftUnsigned,
            BinaryOperator::In => Operation::In,
            _ => Operation::InstanceOf,
        };
        // Converting a constant has no effect, so it may as well come second, where overloads expect it.
        let commutes = matches!(operation, Operation::Multiply | Operation::And | Operation::Or | Operation::Xor);
        let operands = if commutes && matches!(a.ty, Type::Small | Type::Literal) { [b, a] } else { [a, b] };
        self.finish(mark, operation, &operands, into)
    }

    fn unary(&mut self, unary: &'a ast::UnaryExpression<'a>, into: Option<u32>) -> Operand {
        let mark = self.body.next;
        let global = match &unary.argument {
            Expression::Identifier(name)
                if self.local(&name.name).is_none() && self.fixed_global(&name.name).is_none() =>
            {
                Some(name.name.as_str())
            }
            _ => None,
        };
        let operand = match (unary.operator, global) {
            (UnaryOperator::Delete, _) => return self.delete(&unary.argument, global, into),
            (UnaryOperator::Typeof, Some(name)) => {
                let global = self.global(name);
                self.op(Operation::PeekGlobal, &[global], None)
            }
            _ => self.expression(&unary.argument, None),
        };
        match unary.operator {
            UnaryOperator::UnaryNegation => self.finish(mark, Operation::Negate, &[operand], into),
            UnaryOperator::LogicalNot => self.finish(mark, Operation::Not, &[operand], into),
            UnaryOperator::BitwiseNot => self.finish(mark, Operation::Xor, &[operand, small(-1)], into),
            UnaryOperator::Typeof => self.finish(mark, Operation::TypeOf, &[operand], into),
            UnaryOperator::UnaryPlus => {
                self.convert(operand, Type::Number, true, None).expect("any value can be coerced")
            }
            UnaryOperator::Void | UnaryOperator::Delete => self.constant(Value::UNDEFINED),
        }
    }

    fn delete(&mut self, argument: &'a Expression<'a>, global: Option<&'a str>, into: Option<u32>) -> Operand {
        let mark = self.body.next;
        let reference = match (argument.as_member_expression(), global) {
            (Some(member), _) => self.member(member, Span::default()),
            (_, Some(name)) => Reference::Property(self.op(Operation::GlobalObject, &[], None), name),
            _ => {
                self.effect(argument);
                Reference::Variable("")
            }
        };
        let operands = match reference {
            Reference::Property(base, name) => [base, self.string(name.encode_utf16())],
            Reference::Element(base, key) => [base, key],
            Reference::Variable(_) => return self.constant(Value::boolean(!argument.is_identifier_reference())),
        };
        self.finish(mark, Operation::Delete, &operands, into)
    }

    /// Its parts stay as they are while the code in `later` runs.
    fn member(&mut self, member: &'a ast::MemberExpression<'a>, later: Span) -> Reference<'a> {
        let base = self.kept(member.object(), Span::new(member.object().span().end, member.span().end.max(later.end)));
        self.member_of(base, member, later)
    }

    pub fn member_of(&mut self, base: Operand, member: &'a ast::MemberExpression<'a>, later: Span) -> Reference<'a> {
        match member {
            ast::MemberExpression::ComputedMemberExpression(member) => {
                Reference::Element(base, self.kept(&member.expression, later))
            }
            _ => Reference::Property(base, member.static_property_name().unwrap_or_default()),
        }
    }

    pub fn reference(&mut self, target: &'a ast::SimpleAssignmentTarget<'a>, later: Span) -> Reference<'a> {
        match target.as_member_expression() {
            Some(member) => self.member(member, later),
            None => Reference::Variable(target.get_identifier_name().unwrap_or_default()),
        }
    }

    pub fn get(&mut self, mark: u32, reference: Reference<'a>, into: Option<u32>) -> Operand {
        match reference {
            Reference::Variable(name) => self.read(name, into),
            Reference::Element(base, key) => self.finish(mark, Operation::GetElement, &[base, key], into),
            Reference::Property(base, name) => {
                let (operation, site) = (
                    if name == "length" { Operation::GetLength } else { Operation::GetProperty },
                    self.named_site(name),
                );
                self.finish(mark, operation, &[base, site], into)
            }
        }
    }

    pub fn set(&mut self, reference: Reference<'a>, value: Operand) {
        match reference {
            Reference::Variable(name) => self.assign(name, value),
            Reference::Element(base, key) => _ = self.op(Operation::SetElement, &[base, key, value], None),
            Reference::Property(base, name) => {
                let site = self.named_site(name);
                self.op(Operation::SetProperty, &[base, site, value], None);
            }
        }
    }

    fn register_for(&self, reference: Reference<'a>) -> Option<u32> {
        if let Reference::Variable(name) = reference { self.assignable_register(name) } else { None }
    }

    fn assignment(&mut self, assignment: &'a ast::AssignmentExpression<'a>) -> Operand {
        let later = assignment.right.span();
        let reference = self.reference(assignment.left.to_simple_assignment_target(), later);
        let (mark, into) = (self.body.next, self.register_for(reference));
        let value = match (assignment.operator.to_binary_operator(), reference) {
            (Some(operator), _) => {
                let old = self.get(mark, reference, None);
                let operands = [self.keep(old, later), self.expression(&assignment.right, None)];
                self.binary(mark, operator, operands, into)
            }
            (None, Reference::Variable(name)) => self.named(&assignment.right, name, into),
            (None, _) => self.expression(&assignment.right, None),
        };
        self.set(reference, value);
        value
    }

    fn update(&mut self, update: &'a ast::UpdateExpression<'a>, gives_new: bool) -> Operand {
        let reference = self.reference(&update.argument, Span::default());
        let mut old = self.get(self.body.next, reference, None);
        if !gives_new {
            let copy = self.temporary();
            old = self.coerce(old, Type::Number, copy);
        }
        let by = small(if update.operator == UpdateOperator::Increment { 1 } else { -1 });
        let new = self.op(Operation::Step, &[old, by], self.register_for(reference));
        self.set(reference, new);
        if gives_new { new } else { old }
    }
}
