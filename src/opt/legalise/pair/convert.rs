//! Conversions between pairs and floating point.

use super::arithmetic::negate_if;
use super::bits::shift;
use super::{Emitter, Pair};
use crate::lir::{Op, Type, Value};
use crate::opt::legalise::float::power_of_two;

/// How many bits of a 64-bit integer a double may have no room for. Its sign and exponent take one more.
const SPARE_BITS: u32 = 64 - f64::MANTISSA_DIGITS;
const EXPONENT_BIAS: i32 = 1023;

/// The bits of the double `x`.
pub(super) fn words(e: &mut Emitter<'_>, x: Value) -> Pair {
    Pair { low: e.unary(Op::LowWord, x), high: e.unary(Op::HighWord, x) }
}

/// Each word goes below a power of two whose last place has that word's weight. Taking the powers away is exact, so
/// only the last addition rounds.
pub(super) fn to_double(e: &mut Emitter<'_>, x: Pair, signed: bool) -> Value {
    let (high, bias) = if signed { (e.with_int(Op::Xor, x.high, i32::MIN), power_of_two(63)) } else { (x.high, 0.0) };
    let [low_power, high_power] = [52, 84].map(power_of_two);
    let [high, low] = [(high, high_power), (x.low, low_power)].map(|(word, power)| {
        let top = e.int(Type::I32, (power.to_bits() >> 32) as i64);
        e.binary(Op::FromWords, word, top)
    });
    let high = e.with_float(Op::Sub, high, high_power + bias + low_power);
    e.binary(Op::Add, high, low)
}

/// Rounding twice could make a tie of what was none. So the bits that a double would lose are first gathered into the
/// lowest that it keeps.
pub(super) fn to_single(e: &mut Emitter<'_>, x: Pair, signed: bool) -> Value {
    const LOST: i32 = (1 << SPARE_BITS) - 1;
    const EXACT: i32 = 1 << (32 - SPARE_BITS);
    let lost = e.with_int(Op::And, x.low, LOST);
    let sticky = e.with_int(Op::Add, lost, LOST);
    let gathered = e.binary(Op::Or, x.low, sticky);
    let gathered = e.with_int(Op::And, gathered, !LOST);
    let (size, limit) = if signed { (e.with_int(Op::Add, x.high, EXACT), 2 * EXACT) } else { (x.high, EXACT) };
    let is_large = e.with_int(Op::And, size, -limit);
    let low = e.select(is_large, gathered, x.low);
    let exact = to_double(e, Pair { low, ..x }, signed);
    e.unary(Op::ToF32, exact)
}

/// Puts the significand at the top of a pair, and shifts it down as its exponent says.
pub(super) fn truncate(e: &mut Emitter<'_>, x: Value) -> Pair {
    let x = if e.type_of(x) == Type::F32 { e.unary(Op::ToF64, x) } else { x };
    let (bits, spare) = (words(e, x), e.int(Type::I32, SPARE_BITS.into()));
    let fraction = shift(e, Op::Shl, bits, spare);
    let significand = Pair { high: e.with_int(Op::Or, fraction.high, i32::MIN), ..fraction };

    let exponent = e.shift(Op::ShrU, bits.high, 31 - SPARE_BITS);
    let exponent = e.with_int(Op::And, exponent, (1 << SPARE_BITS) - 1);
    let unbiased = e.with_int(Op::Sub, exponent, EXPONENT_BIAS);
    // The count wraps, so this is 63 less the exponent. It is negative unless the number is below 1.
    let count = e.unary(Op::Not, unbiased);
    let (whole, keep) = (shift(e, Op::ShrU, significand, count), e.sign_mask(count));
    let magnitude = whole.map(|word| e.binary(Op::And, word, keep));
    let sign = e.sign_mask(bits.high);
    negate_if(e, sign, magnitude)
}
