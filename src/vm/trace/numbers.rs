//! Arithmetic. Integers stay integers behind overflow guards, until an instruction has been seen to overflow. Then it
//! uses 64 bits if they are exact, and otherwise doubles.

use byteorder::ByteOrder;

use super::Recorder;
use super::helpers::{Helper, Maths};
use super::state::{Form, Known};
use crate::lir::{Datum, Likelihood, Op, Value as Ssa};
use crate::vm::heap::{Tag, Value};
use crate::vm::number::{truncate, whole};
use crate::vm::operators::{Arithmetic, exact_int, plain_number};

/// A double holds every integer up to 2 to this power.
const EXACT_BITS: u32 = f64::MANTISSA_DIGITS;

pub fn int(value: Ssa) -> Form {
    Form::Word(Tag::Int, value)
}

impl<B: ByteOrder> Recorder<'_, '_, B> {
    /// ToNumber, unless that needs the heap.
    pub fn numeric(&mut self, x: Known) -> Option<Known> {
        let now = plain_number(x.now)?;
        let form = match x.form {
            Form::Constant(value) => Form::Constant(plain_number(value)?),
            Form::Word(_, word) => int(word),
            number => number,
        };
        Some(Known { form, now })
    }

    /// Of a number.
    pub(super) fn as_double(&mut self, form: Form) -> Ssa {
        match form {
            Form::Constant(value) => self.b.constant(value.as_f64()),
            Form::Double(double) => double,
            Form::Wide { low, whole, .. }
                if self.b.unary(Op::UToI64, low) == whole && self.target.word_bytes() == 4 =>
            {
                self.b.unary(Op::UToF64, low)
            }
            Form::Word(_, value) | Form::Wide { whole: value, .. } => self.b.unary(Op::ToF64, value),
        }
    }

    /// Of an integer: its low word, all of it, and the power of two that bounds it.
    pub(super) fn as_wide(&mut self, form: Form) -> Option<(Ssa, Ssa, u32)> {
        match form {
            Form::Constant(value) => {
                let (x, magnitude) = (value.as_f64(), whole(value.as_f64().abs()).filter(|&x| x < 1 << EXACT_BITS)?);
                let bits = i64::BITS - magnitude.leading_zeros();
                (x != 0.0 || x.is_sign_positive())
                    .then(|| (self.b.constant(truncate(x)), self.b.constant(x as i64), bits))
            }
            Form::Word(_, word) => Some((word, self.b.unary(Op::ToI64, word), i32::BITS - 1)),
            Form::Wide { low, whole, bits } => Some((low, whole, bits)),
            Form::Double(_) => None,
        }
    }

    fn wide(&mut self, whole: Ssa, bits: u32) -> Form {
        let low = self.b.unary(Op::ToI32, whole);
        if bits < i32::BITS - 1 { int(low) } else { Form::Wide { low, whole, bits } }
    }

    /// A word that is taken as unsigned.
    pub(super) fn unsigned(&mut self, low: Ssa, is_large: bool) -> Form {
        if is_large || self.has_overflowed() {
            return Form::Wide { low, whole: self.b.unary(Op::UToI64, low), bits: u32::BITS };
        }
        self.guard_that(Op::Ge, low, 0);
        int(low)
    }

    /// Guards that `x` equals a 32-bit integer, if it does now, and gives both.
    pub(super) fn index(&mut self, x: Known) -> Option<(Ssa, i32)> {
        let now = exact_int(x.now)?;
        let (index, back) = match x.form {
            Form::Constant(_) => return Some((self.b.constant(now), now)),
            Form::Word(_, word) => return Some((word, now)),
            Form::Wide { low, whole, .. } => (low, (Op::ToI64, whole)),
            Form::Double(double) => (self.b.unary(Op::ToI32, double), (Op::ToF64, double)),
        };
        let converted = self.b.unary(back.0, index);
        self.guard_between(Op::Eq, converted, back.1);
        Some((index, now))
    }

    /// ToInt32.
    pub fn truncate(&mut self, x: Known) -> Option<Form> {
        let x = self.numeric(x)?;
        let double = match x.form {
            Form::Constant(value) => return Some(Form::Constant(Value::int(truncate(value.as_f64())))),
            Form::Double(double) => double,
            integer => return Some(int(self.payload(integer))),
        };
        let is_within = |bits: i32| x.now.as_f64().abs() < 2f64.powi(bits);
        let bits = if self.target.word_bytes() == 4 && is_within(31) { 31 } else { 63 };
        if !is_within(bits) {
            let truncated = self.maths(Maths::Truncate, [double; 2]);
            return Some(int(self.b.unary(Op::ToI32, truncated)));
        }
        let magnitude = self.b.unary(Op::Abs, double);
        self.guard_that(Op::Lt, magnitude, 2f64.powi(bits));
        let exact = if bits == 63 { self.b.unary(Op::ToI64, double) } else { double };
        Some(int(self.b.unary(Op::ToI32, exact)))
    }

    pub fn bitwise(&mut self, op: Op, a: Known, b: Known) -> Option<Form> {
        let (x, y) = (self.truncate(a)?, self.truncate(b)?);
        let (x, y) = (self.payload(x), self.payload(y));
        let result = self.b.binary(op, x, y);
        let always_shifts = matches!(self.b.constant_of(y), Some(Datum::I32(count)) if count & 31 != 0);
        if op != Op::ShrU || always_shifts {
            return Some(int(result));
        }
        let [a, b] = [a, b].map(|known| plain_number(known.now).map_or(0, |number| truncate(number.as_f64())));
        Some(self.unsigned(result, a < 0 && b & 31 == 0))
    }

    pub fn negate(&mut self, x: Known) -> Option<Form> {
        let minus_one = self.constant(Value::int(-1));
        match x.form {
            Form::Double(double) => Some(Form::Double(self.b.neg(double))),
            _ => self.arithmetic(Arithmetic::Multiply, x, minus_one),
        }
    }

    pub fn arithmetic(&mut self, op: Arithmetic, a: Known, b: Known) -> Option<Form> {
        if op == Arithmetic::Add && (a.now.is(Tag::String) || b.now.is(Tag::String)) {
            let halves = [self.stringify(a)?, self.stringify(b)?];
            return Some(Form::Word(Tag::String, self.checked_helper(Helper::Concatenate, halves)));
        }
        let (a, b) = (self.numeric(a)?, self.numeric(b)?);
        let result = Value::number(op.on_doubles(a.now.as_f64(), b.now.as_f64()).as_f64());
        if let (Form::Constant(_), Form::Constant(_)) = (a.form, b.form) {
            return Some(Form::Constant(result));
        }
        let are_ints = a.form.tag() == Tag::Int && b.form.tag() == Tag::Int;
        let exact = match op {
            _ if are_ints && result.is(Tag::Int) && !self.has_overflowed() => Some(self.on_ints(op, a, b)),
            Arithmetic::Divide => None,
            Arithmetic::Remainder => self.whole_remainder(a, b),
            _ => self.on_wide(op, a, b, result.as_f64()),
        };
        Some(exact.unwrap_or_else(|| {
            let (x, y) = (self.as_double(a.form), self.as_double(b.form));
            Form::Double(match op {
                Arithmetic::Remainder => self.maths(Maths::Remainder, [x, y]),
                _ => self.b.binary(plain(op), x, y),
            })
        }))
    }

    pub(super) fn stringify(&mut self, x: Known) -> Option<Ssa> {
        let word = matches!(x.form.tag(), Tag::String | Tag::Int).then(|| self.payload(x))?;
        Some(if x.form.tag() == Tag::Int { self.checked_helper(Helper::Stringify, [word; 2]) } else { word })
    }

    /// Leaves if `is_zero` and `signs` is negative, for then the result is -0.
    fn guard_sign(&mut self, is_zero: Ssa, signs: Ssa) {
        let (is_other, exit) = (self.b.binary_imm(Op::Eq, is_zero, 0), self.bailout());
        self.b.guard(is_other, |b| {
            let is_negative = b.binary_imm(Op::Lt, signs, 0);
            b.jump_if(is_negative, exit, Likelihood::Unlikely);
        });
    }

    fn guard_product(&mut self, is_zero: Ssa, [a, b]: [Known; 2]) {
        let is_positive = |x: Known| matches!(x.form, Form::Constant(value) if value.as_f64() > 0.0);
        if !is_positive(a) && !is_positive(b) && a.form != b.form {
            let [x, y] = [a, b].map(|x| match self.as_wide(x.form) {
                Some((_, whole, _)) if x.form.tag() != Tag::Int => {
                    let high = self.b.binary_imm(Op::Shr, whole, 32);
                    self.b.unary(Op::ToI32, high)
                }
                _ => self.payload(x),
            });
            let signs = self.b.or(x, y);
            self.guard_sign(is_zero, signs);
        }
    }

    fn on_ints(&mut self, op: Arithmetic, a: Known, b: Known) -> Form {
        let (x, y) = (self.payload(a), self.payload(b));
        let checked = match op {
            Arithmetic::Add => Op::AddOverflow,
            Arithmetic::Subtract => Op::SubOverflow,
            Arithmetic::Multiply => Op::MulOverflow,
            Arithmetic::Divide | Arithmetic::Remainder => return self.divide_ints(op, a, b),
        };
        let exit = self.bailout();
        let result = self.b.jump_on_overflow(checked, x, y, exit, Likelihood::Unlikely);
        if op == Arithmetic::Multiply {
            let is_zero = self.b.binary_imm(Op::Eq, result, 0);
            self.guard_product(is_zero, [a, b]);
        }
        int(result)
    }

    fn divide_ints(&mut self, op: Arithmetic, a: Known, b: Known) -> Form {
        let (x, y) = (self.payload(a), self.payload(b));
        if a.now.as_f64() >= 0.0 && b.now.as_f64() > 0.0 {
            self.guard_that(Op::Ge, x, 0);
            self.guard_that(Op::Gt, y, 0);
        } else if op == Arithmetic::Remainder && b.now.as_f64() > 0.0 {
            self.guard_that(Op::Gt, y, 0);
            let rest = self.b.rem(x, y);
            let is_zero = self.b.binary_imm(Op::Eq, rest, 0);
            self.guard_sign(is_zero, x);
            return int(rest);
        } else {
            let (x, y) = (self.as_double(a.form), self.as_double(b.form));
            return Form::Double(if op == Arithmetic::Divide {
                self.b.div(x, y)
            } else {
                self.maths(Maths::Remainder, [x, y])
            });
        }
        if op == Arithmetic::Remainder {
            return int(self.b.binary(Op::RemU, x, y));
        }
        let quotient = self.b.binary(Op::DivU, x, y);
        let product = self.b.mul(quotient, y);
        self.guard_between(Op::Eq, product, x);
        int(quotient)
    }

    fn on_wide(&mut self, op: Arithmetic, a: Known, b: Known, now: f64) -> Option<Form> {
        let (x, y) = (self.as_wide(a.form)?, self.as_wide(b.form)?);
        let bits = if op == Arithmetic::Multiply { x.2 + y.2 } else { x.2.max(y.2) + 1 };
        let limit = 1i64 << EXACT_BITS;
        if bits >= i64::BITS - 1 || now.abs() >= limit as f64 || now == 0.0 && now.is_sign_negative() {
            return None;
        }
        let (low, whole) = (self.b.binary(plain(op), x.0, y.0), self.b.binary(plain(op), x.1, y.1));
        if bits > EXACT_BITS {
            let raised = self.b.binary_imm(Op::Add, whole, limit);
            self.guard_that(Op::LeU, raised, 2 * limit);
        }
        if op == Arithmetic::Multiply {
            let is_zero = self.b.binary_imm(Op::Eq, whole, 0i64);
            self.guard_product(is_zero, [a, b]);
        }
        Some(Form::Wide { low, whole, bits: bits.min(EXACT_BITS) })
    }

    /// Guards that `x` is a whole number from 0 to 2 to the power `bits`, and gives it and a bound that may be lower.
    fn natural(&mut self, x: Known, bits: u32) -> (Ssa, u32) {
        if let Some((_, whole, bits)) = self.as_wide(x.form) {
            self.guard_that(Op::Ge, whole, 0i64);
            return (whole, bits);
        }
        let double = self.as_double(x.form);
        self.guard_below(double, bits);
        let whole = self.b.unary(Op::ToI64, double);
        let back = self.b.unary(Op::ToF64, whole);
        self.guard_between(Op::Eq, back, double);
        (whole, bits)
    }

    /// Guards that a double is from 0 up to 2 to the power `bits`, and is not -0.
    pub(super) fn guard_below(&mut self, double: Ssa, bits: u32) {
        let high = self.b.unary(Op::HighWord, double);
        self.guard_that(Op::LtU, high, (2f64.powi(bits as i32).to_bits() >> 32) as i32);
    }

    fn whole_remainder(&mut self, a: Known, b: Known) -> Option<Form> {
        whole(a.now.as_f64()).zip(whole(b.now.as_f64()).filter(|divisor| (1..1 << EXACT_BITS).contains(divisor)))?;
        let ((x, _), (y, bits)) = (self.natural(a, i64::BITS - 1), self.natural(b, EXACT_BITS));
        self.guard_that(Op::Gt, y, 0i64);
        let rest = self.b.binary(Op::RemU, x, y);
        let is_small =
            b.form.tag() == Tag::Int || matches!(b.form, Form::Constant(value) if value.as_f64() <= 2f64.powi(31));
        Some(self.wide(rest, if is_small { 0 } else { bits }))
    }
}

fn plain(op: Arithmetic) -> Op {
    match op {
        Arithmetic::Add => Op::Add,
        Arithmetic::Subtract => Op::Sub,
        Arithmetic::Multiply => Op::Mul,
        Arithmetic::Divide => Op::Div,
        Arithmetic::Remainder => Op::Rem,
    }
}
