//! Expressions that are wanted only for a jump.

use oxc_ast::ast::Expression;
use oxc_span::GetSpan;
use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator};

use super::Compiler;
use super::assembler::{Label, count};
use super::expression::literal_number;
use crate::vm::bytecode::Operation;
use crate::vm::operators::Relation;

/// What an operator tests, the operation that jumps on that, and whether the operator is its opposite.
pub fn relation(operator: BinaryOperator) -> Option<(Relation, Operation, bool)> {
    Some(match operator {
        BinaryOperator::LessThan => (Relation::Less, Operation::JumpIfLess, false),
        BinaryOperator::GreaterThan => (Relation::Greater, Operation::JumpIfGreater, false),
        BinaryOperator::LessEqualThan => (Relation::AtMost, Operation::JumpIfAtMost, false),
        BinaryOperator::GreaterEqualThan => (Relation::AtLeast, Operation::JumpIfAtLeast, false),
        BinaryOperator::Equality => (Relation::Equal, Operation::JumpIfEqual, false),
        BinaryOperator::Inequality => (Relation::Equal, Operation::JumpIfEqual, true),
        BinaryOperator::StrictEquality => (Relation::Same, Operation::JumpIfSame, false),
        BinaryOperator::StrictInequality => (Relation::Same, Operation::JumpIfSame, true),
        _ => return None,
    })
}

impl<'a> Compiler<'a, '_, '_> {
    /// Jumps if the truth of `test` is `when`.
    pub fn jump_if(&mut self, test: &'a Expression<'a>, when: bool, to: Label) {
        let mark = self.body.next;
        let literal = if let Expression::BooleanLiteral(literal) = test { Some(literal.value) } else { None };
        if let Some(truth) = literal.or(literal_number(test).map(|number| number != 0.0)) {
            if truth == when {
                self.jump(to);
            }
            return;
        }
        self.at(test.span(), |this| {
            if let Expression::BinaryExpression(binary) = test
                && let Some((_, operation, is_negated)) = relation(binary.operator)
            {
                let [a, b] = this.pair(&binary.left, &binary.right);
                this.finish(mark, operation, &[a, b, count(when != is_negated), to.into()], None);
                return;
            }
            match test {
                Expression::UnaryExpression(not) if not.operator == UnaryOperator::LogicalNot => {
                    this.jump_if(&not.argument, !when, to)
                }
                Expression::LogicalExpression(logical) => {
                    let (decides, end) = (logical.operator == LogicalOperator::Or, this.label());
                    this.jump_if(&logical.left, decides, if decides == when { to } else { end });
                    this.jump_if(&logical.right, when, to);
                    this.place(end);
                }
                _ => {
                    let value = this.expression(test, None);
                    this.finish(mark, Operation::JumpIfTruthy, &[value, count(when), to.into()], None);
                }
            }
        });
    }
}
