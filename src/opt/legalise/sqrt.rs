//! A correctly rounded square root from multiplication and addition, with no loop, division or table.

use super::Emitter;
use super::float::{power_of_two, quietened, round_by_adding};
use crate::lir::{Op, Type, Value};

/// Where the exponent starts in a double's high word, and what is added to it there.
const EXPONENT_SHIFT: u32 = 20;
const EXPONENT_BIAS: i32 = 1023;

pub(super) fn expand(e: &mut Emitter<'_>, x: Value) -> Value {
    let ty = e.type_of(x);
    let root = if ty == Type::F32 { single_root(e, x) } else { double_root(e, x) };
    // Zeros, infinity and NaNs are their own roots.
    let is_finite = e.with_float(Op::Lt, x, f64::INFINITY);
    let if_positive = e.select(is_finite, root, x);
    let own_root = quietened(e, x);
    let (is_negative, nan) = (e.with_float(Op::Lt, x, 0.0), e.float(ty, f64::NAN));
    let otherwise = e.select(is_negative, nan, own_root);
    let is_positive = e.with_float(Op::Gt, x, 0.0);
    e.select(is_positive, if_positive, otherwise)
}

/// The root of a single is never within 2^-51 of halfway between two singles, and this double is closer than that.
fn single_root(e: &mut Emitter<'_>, x: Value) -> Value {
    let x = e.unary(Op::ToF64, x);
    let high = e.unary(Op::HighWord, x);
    let reciprocal = reciprocal_root(e, x, high);
    let guess = e.binary(Op::Mul, x, reciprocal);
    let (_, correction) = newton_step(e, x, guess, reciprocal);
    let root = e.binary(Op::Add, guess, correction);
    e.unary(Op::ToF32, root)
}

/// Writes `x` as `m * 4^k` with `m` from 1 up to 4, whose root is `sqrt(m) * 2^k`.
fn double_root(e: &mut Emitter<'_>, x: Value) -> Value {
    const DENORMAL_K: i32 = 27;
    let is_denormal = e.with_float(Op::Lt, x, f64::MIN_POSITIVE);
    let enlarged = e.with_float(Op::Mul, x, power_of_two(2 * DENORMAL_K));
    let x = e.select(is_denormal, enlarged, x);
    let [lowered, usual] = [EXPONENT_BIAS - DENORMAL_K, EXPONENT_BIAS].map(|bias| e.int(Type::I32, bias.into()));
    let bias = e.select(is_denormal, lowered, usual);

    let (low, high) = (e.unary(Op::LowWord, x), e.unary(Op::HighWord, x));
    let unbiased = e.with_int(Op::Sub, high, EXPONENT_BIAS << EXPONENT_SHIFT);
    let k = e.shift(Op::Shr, unbiased, EXPONENT_SHIFT + 1);
    let removed = e.shift(Op::Shl, k, EXPONENT_SHIFT + 1);
    let high = e.binary(Op::Sub, high, removed);
    let m = e.binary(Op::FromWords, low, high);

    let exponent = e.binary(Op::Add, k, bias);
    let exponent = e.shift(Op::Shl, exponent, EXPONENT_SHIFT);
    let scale = from_high_word(e, exponent);
    let root = rounded_root(e, m, high);
    e.binary(Op::Mul, root, scale)
}

/// The root of an `m` from 1 up to 4, as a head and a tail so short that their products are exact.
fn rounded_root(e: &mut Emitter<'_>, m: Value, high: Value) -> Value {
    const ULP: f64 = f64::EPSILON;
    let reciprocal = reciprocal_root(e, m, high);
    let guess = e.binary(Op::Mul, m, reciprocal);
    let head = round_by_adding(e, guess, power_of_two(27));

    // The step overshoots by up to half an ulp. Less a quarter and rounded, it gives the answer or the double below.
    let (residue, correction) = newton_step(e, m, head, reciprocal);
    let correction = e.with_float(Op::Sub, correction, ULP / 4.0);
    let tail = round_by_adding(e, correction, 1.5);
    let lower = e.binary(Op::Add, head, tail);
    let upper = e.with_float(Op::Add, lower, ULP);

    // The root is past the halfway point just when `m - lower^2` is more than `lower * ulp`.
    let twice_head = e.binary(Op::Add, head, head);
    let residue = [twice_head, tail].into_iter().fold(residue, |residue, factor| {
        let product = e.binary(Op::Mul, factor, tail);
        e.binary(Op::Sub, residue, product)
    });
    let halfway = e.with_float(Op::Mul, lower, ULP);
    let is_past = e.binary(Op::Gt, residue, halfway);
    e.select(is_past, upper, lower)
}

/// `x - guess^2`, and what Newton's method adds to `guess` for it.
fn newton_step(e: &mut Emitter<'_>, x: Value, guess: Value, reciprocal: Value) -> (Value, Value) {
    let square = e.binary(Op::Mul, guess, guess);
    let residue = e.binary(Op::Sub, x, square);
    let slope = e.with_float(Op::Mul, reciprocal, 0.5);
    (residue, e.binary(Op::Mul, residue, slope))
}

/// `1 / sqrt(x)` to 34 bits, for a normal double with the high word `high`.
fn reciprocal_root(e: &mut Emitter<'_>, x: Value, high: Value) -> Value {
    // A double's bits are nearly its logarithm, so halving and negating them comes within 3.5%.
    let (origin, halved) = (e.int(Type::I32, 0x5fe6_eb50), e.shift(Op::ShrU, high, 1));
    let estimate = e.binary(Op::Sub, origin, halved);
    let estimate = from_high_word(e, estimate);
    let (half_x, three_halves) = (e.with_float(Op::Mul, x, 0.5), e.float(Type::F64, 1.5));
    (0..3).fold(estimate, |y, _| {
        let square = e.binary(Op::Mul, y, y);
        let nearly_half = e.binary(Op::Mul, half_x, square);
        let factor = e.binary(Op::Sub, three_halves, nearly_half);
        e.binary(Op::Mul, y, factor)
    })
}

fn from_high_word(e: &mut Emitter<'_>, high: Value) -> Value {
    let low = e.int(Type::I32, 0);
    e.binary(Op::FromWords, low, high)
}
