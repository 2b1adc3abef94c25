//! Truth, order and equality.

use byteorder::ByteOrder;

use super::Recorder;
use super::helpers::Helper;
use super::state::{Form, Known};
use crate::lir::{Op, Value as Ssa};
use crate::vm::heap::layout::{STACK, string};
use crate::vm::heap::{Tag, Value};
use crate::vm::operators::Relation;

fn boolean(value: Ssa) -> Form {
    Form::Word(Tag::Boolean, value)
}

pub fn certain(truth: bool) -> Form {
    Form::Constant(Value::boolean(truth))
}

impl<B: ByteOrder> Recorder<'_, '_, B> {
    pub fn truth(&mut self, x: Known) -> Form {
        boolean(match x.form {
            Form::Constant(_) | Form::Word(Tag::Object, _) => return certain(self.vm.is_truthy(x.now)),
            Form::Word(Tag::Boolean, word) => word,
            Form::Word(Tag::String, _) => {
                let length = self.field(x, string::LENGTH, "string");
                self.b.binary_imm(Op::Ne, length, 0)
            }
            Form::Word(_, word) => self.b.binary_imm(Op::Ne, word, 0),
            Form::Wide { whole, .. } => self.b.binary_imm(Op::Ne, whole, 0i64),
            Form::Double(double) => {
                let magnitude = self.b.unary(Op::Abs, double);
                self.b.binary_imm(Op::Gt, magnitude, 0.0)
            }
        })
    }

    pub fn not(&mut self, x: Known) -> Form {
        let truth = self.payload(x);
        boolean(self.b.binary_imm(Op::Eq, truth, 0))
    }

    pub fn type_of(&mut self, x: Known) -> Form {
        if x.now.is(Tag::Object) {
            self.guard_class(x);
        }
        Form::Constant(self.vm.type_of(x.now))
    }

    pub fn compare(&mut self, relation: Relation, a: Known, b: Known) -> Option<Form> {
        let op = match relation {
            Relation::Less => Op::Lt,
            Relation::Greater => Op::Gt,
            Relation::AtMost => Op::Le,
            Relation::AtLeast => Op::Ge,
            Relation::Equal | Relation::Same => Op::Eq,
        };
        let (tags, are_numbers) = ((a.form.tag(), b.form.tag()), a.form.is_number() && b.form.is_number());
        let by_type = relation.at_once(a.now, b.now);
        let (x, y) = match tags {
            (Tag::String, Tag::String) => self.comparable_strings(a, b, op),
            (Tag::Object, Tag::Object) | (Tag::Boolean, Tag::Boolean) if op == Op::Eq => {
                (self.payload(a), self.payload(b))
            }
            _ if op == Op::Eq && !are_numbers && by_type.is_some() => return by_type.map(certain),
            _ => {
                let (a, b) = (self.numeric(a)?.form, self.numeric(b)?.form);
                match (self.as_wide(a), self.as_wide(b)) {
                    (Some(x), Some(y)) if (a.tag(), b.tag()) == (Tag::Int, Tag::Int) => (x.0, y.0),
                    (Some(x), Some(y)) => (x.1, y.1),
                    _ => (self.as_double(a), self.as_double(b)),
                }
            }
        };
        Some(boolean(self.b.binary(op, x, y)))
    }

    /// Two words that compare as the strings do.
    fn comparable_strings(&mut self, a: Known, b: Known, op: Op) -> (Ssa, Ssa) {
        let (x, y) = (self.payload(a), self.payload(b));
        let is_atom = |string: Known| self.vm.arena.word(string.now.payload() + string::RIGHT) == string.now.payload();
        // No other string has the units of one that is below the stack.
        let mut short = [(b, y), (a, x)].into_iter().filter(|(string, _)| string.now.payload() < STACK);
        if let (Op::Eq, Some((_, word))) = (op, short.next()) {
            self.guard_that(Op::LtU, word, STACK as i32);
        } else if op == Op::Eq && is_atom(a) && is_atom(b) {
            for (string, word) in
                [(a, x), (b, y)].into_iter().filter(|(string, _)| !matches!(string.form, Form::Constant(_)))
            {
                let atom = self.field(string, string::RIGHT, "string");
                self.guard_between(Op::Eq, atom, word);
            }
        } else {
            let helper = if op == Op::Eq { Helper::EqualStrings } else { Helper::CompareStrings };
            return (self.checked_helper(helper, [x, y]), self.b.constant(Helper::EQUAL));
        }
        (x, y)
    }
}
