//! The built-in functions that a trace does itself.

use byteorder::ByteOrder;

use super::Recorder;
use super::calls::Invocation;
use super::comparisons::certain;
use super::helpers::Maths;
use super::numbers::int;
use super::state::{Form, Known};
use crate::lir::{Op, Value as Ssa};
use crate::vm::builtins::MATHS;
use crate::vm::heap::{Tag, Value};
use crate::vm::object::Class;

impl<B: ByteOrder> Recorder<'_, '_, B> {
    pub(super) fn call_native(&mut self, &Invocation { callee, this, ref arguments }: &Invocation) -> Option<Form> {
        let native = self.vm.native(callee.now);
        let (path, row, is_text) = (native.path.clone(), native.row, this.now.is(Tag::String));
        match (&*path, &arguments[..]) {
            ("Array#push", &[value]) => self.dense_length(this).map(|length| self.append(this, length, value)),
            ("Array#pop", _) => self.pop(this),
            ("Array.isArray", &[x]) => {
                x.now.as_object().into_iter().for_each(|_| self.guard_class(x));
                Some(certain(self.vm.is_a(x.now, Class::Array)))
            }
            ("String", &[x]) if this.now != Value::HOLE => {
                self.stringify(x).map(|string| Form::Word(Tag::String, string))
            }
            ("String#charAt", &[index]) if is_text => self.get_element(this, index),
            ("String#charCodeAt", &[index]) if is_text => {
                self.index(index).and_then(|index| self.unit(this, index)).map(|unit| int(unit.0))
            }
            ("String.fromCharCode", &[unit]) => self.index(unit).and_then(|(unit, now)| self.character(unit, now)),
            ("Math.random", _) => {
                let unused = self.b.constant(0.0);
                Some(Form::Double(self.maths(Maths::Random, [unused; 2])))
            }
            ("Math.min", &[a, b]) => self.extreme(Op::Min, a, b),
            ("Math.max", &[a, b]) => self.extreme(Op::Max, a, b),
            ("Math.imul", &[a, b]) => self.bitwise(Op::Mul, a, b),
            _ if path.strip_prefix("Math.") == Some(MATHS[row.min(MATHS.len() - 1)].0) => self.math(row, arguments),
            _ => None,
        }
    }

    fn extreme(&mut self, op: Op, a: Known, b: Known) -> Option<Form> {
        let (a, b) = (self.numeric(a)?, self.numeric(b)?);
        let (is_nan, a, b) = (a.now.as_f64().is_nan() || b.now.as_f64().is_nan(), a.form, b.form);
        if (a.tag(), b.tag()) == (Tag::Int, Tag::Int) {
            let (x, y) = (self.payload(a), self.payload(b));
            return Some(int(self.b.binary(op, x, y)));
        }
        let (x, y) = (self.as_double(a), self.as_double(b));
        // x86 mixes the other operand's bits into a NaN.
        let extreme = self.b.binary(op, x, y);
        Some(self.tamed(extreme, is_nan))
    }

    fn math(&mut self, row: usize, arguments: &[Known]) -> Option<Form> {
        let (name, length, function) = MATHS[row];
        let (a, b) = (self.numeric(*arguments.first()?)?, self.numeric(*arguments.get(length as usize - 1)?)?);
        let (x, y, result) = (self.as_double(a.form), self.as_double(b.form), function(a.now.as_f64(), b.now.as_f64()));
        let is_whole = Value::number(result).is(Tag::Int) && !self.has_overflowed();
        let double = match name {
            _ if matches!((a.form, b.form), (Form::Constant(_), Form::Constant(_))) => {
                return Some(Form::Constant(Value::number(result)));
            }
            "floor" | "ceil" | "round" | "trunc" if self.as_wide(a.form).is_some() => return Some(a.form),
            "floor" | "ceil" | "round" | "trunc" if is_whole && a.now.as_f64().abs() < 2f64.powi(30) => {
                return Some(self.round(name, a));
            }
            "abs" if a.form.tag() == Tag::Int && result < 2f64.powi(31) => {
                let word = self.payload(a);
                self.guard_that(Op::Ne, word, i32::MIN);
                return Some(int(self.b.unary(Op::Abs, word)));
            }
            "clz32" => {
                let word = self.truncate(a).map(|word| self.payload(word))?;
                return Some(int(self.b.unary(Op::LeadingZeros, word)));
            }
            "fround" => {
                let single = self.b.unary(Op::ToF32, x);
                self.b.unary(Op::ToF64, single)
            }
            "abs" => self.b.unary(Op::Abs, x),
            "sqrt" => self.b.unary(Op::Sqrt, x),
            "floor" => self.b.unary(Op::Floor, x),
            _ => self.maths(Maths::Row(row), [x, y]),
        };
        Some(Form::Double(double))
    }

    /// Rounds by truncating, and then correcting by one.
    fn round(&mut self, how: &str, number: Known) -> Form {
        let x = self.as_double(number.form);
        let is_negative = number.now.as_f64().is_sign_negative();
        let magnitude = if is_negative { self.b.neg(x) } else { x };
        self.guard_below(magnitude, 30);
        let truncated = self.b.unary(Op::ToI32, x);
        let back = self.b.unary(Op::ToF64, truncated);
        let fraction = self.b.sub(x, back);
        let result = match (how, is_negative) {
            ("floor", true) => self.corrected(truncated, Op::Sub, (Op::Lt, fraction, 0.0)),
            ("round", true) => self.corrected(truncated, Op::Sub, (Op::Lt, fraction, -0.5)),
            ("ceil", false) => self.corrected(truncated, Op::Add, (Op::Gt, fraction, 0.0)),
            ("round", false) => self.corrected(truncated, Op::Add, (Op::Ge, fraction, 0.5)),
            _ => truncated,
        };
        if is_negative {
            self.guard_that(Op::Ne, result, 0);
        }
        int(result)
    }

    fn corrected(&mut self, word: Ssa, by: Op, (test, fraction, bound): (Op, Ssa, f64)) -> Ssa {
        let one_or_none = self.b.binary_imm(test, fraction, bound);
        self.b.binary(by, word, one_or_none)
    }
}
