//! Floating-point operations in terms of simpler ones, at either precision.

use super::integer::choose;
use super::{Emitter, fma, sqrt};
use crate::lir::{Inst, Op, Type, Value};
use crate::target::Arch;

pub(super) fn expand(e: &mut Emitter<'_>, inst: Inst) -> Value {
    let [x, y, _] = inst.args;
    match inst.op {
        Op::Min | Op::Max => extreme(e, inst.op, x, y),
        Op::CopySign => {
            let magnitude = e.unary(Op::Abs, x);
            with_sign_of(e, magnitude, y)
        }
        Op::Nearest | Op::Trunc => round_magnitude(e, inst.op, x),
        Op::Floor => floor(e, x),
        Op::Ceil => {
            let negated = e.unary(Op::Neg, x);
            let floor = floor(e, negated);
            e.unary(Op::Neg, floor)
        }
        // Every PowerPC has the instruction.
        Op::MulAdd if Arch::X86.is_built() => fma::expand(e, inst.args),
        Op::Sqrt => sqrt::expand(e, x),
        Op::SaturateI32 => saturate_signed(e, x, Type::I32),
        Op::SaturateI64 => saturate_signed(e, x, Type::I64),
        Op::SaturateU32 => saturate_unsigned(e, x, Type::I32),
        Op::SaturateU64 => saturate_unsigned(e, x, Type::I64),
        op => unreachable!("{op:?} on floating point has no expansion"),
    }
}

/// A comparison decides, unless there is a NaN or both are zero. Addition gets those cases right for a maximum, and
/// between negations for a minimum.
fn extreme(e: &mut Emitter<'_>, op: Op, x: Value, y: Value) -> Value {
    let compared = choose(e, if op == Op::Max { Op::Gt } else { Op::Lt }, x, y);
    let added = if op == Op::Max {
        e.binary(Op::Add, x, y)
    } else {
        let negated = e.unary(Op::Neg, x);
        let sum = e.binary(Op::Sub, negated, y);
        e.unary(Op::Neg, sum)
    };
    let [x_size, y_size] = [x, y].map(|operand| e.unary(Op::Abs, operand));
    let size = e.binary(Op::Add, x_size, y_size);
    let is_ordinary = e.with_float(Op::Gt, size, 0.0);
    e.select(is_ordinary, compared, added)
}

/// `magnitude`, negated if the sign bit of `sign` is set. Only that one word moves between register files.
fn with_sign_of(e: &mut Emitter<'_>, magnitude: Value, sign: Value) -> Value {
    let word = e.unary(if e.type_of(sign) == Type::F32 { Op::AsI32 } else { Op::HighWord }, sign);
    let is_negative = e.with_int(Op::Lt, word, 0);
    let negated = e.unary(Op::Neg, magnitude);
    e.select(is_negative, negated, magnitude)
}

/// `Nearest` or `Trunc`. From some power of two on every number is whole, so adding that power rounds a fraction away.
fn round_magnitude(e: &mut Emitter<'_>, op: Op, x: Value) -> Value {
    let digits = if e.type_of(x) == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let all_whole = power_of_two(digits as i32 - 1);
    let magnitude = e.unary(Op::Abs, x);
    let nearest = round_by_adding(e, magnitude, all_whole);
    let rounded = if op == Op::Trunc { not_above(e, nearest, magnitude) } else { nearest };
    let signed = with_sign_of(e, rounded, x);
    let may_have_fraction = e.with_float(Op::Lt, magnitude, all_whole);
    let whole = quietened(e, x);
    e.select(may_have_fraction, signed, whole)
}

/// `x`, or a quiet NaN if it is a signalling one.
pub(super) fn quietened(e: &mut Emitter<'_>, x: Value) -> Value {
    e.with_float(Op::Mul, x, 1.0)
}

fn floor(e: &mut Emitter<'_>, x: Value) -> Value {
    let nearest = e.unary(Op::Nearest, x);
    not_above(e, nearest, x)
}

/// `whole`, or one less if it is above `limit`.
fn not_above(e: &mut Emitter<'_>, whole: Value, limit: Value) -> Value {
    let is_above = e.binary(Op::Gt, whole, limit);
    let lower = e.with_float(Op::Sub, whole, 1.0);
    e.select(is_above, lower, whole)
}

/// `x`, rounded to a multiple of the last place of `x + large`.
pub(super) fn round_by_adding(e: &mut Emitter<'_>, x: Value, large: f64) -> Value {
    let sum = e.with_float(Op::Add, x, large);
    e.with_float(Op::Sub, sum, large)
}

fn saturate_signed(e: &mut Emitter<'_>, x: Value, to: Type) -> Value {
    let truncated = truncate_below_limit(e, x, to);
    let (is_low, min) = (e.with_float(Op::Lt, x, -signed_limit(to)), e.int(to, sign_bit(to)));
    let result = e.select(is_low, min, truncated);
    let (is_number, zero) = (e.binary(Op::Eq, x, x), e.int(to, 0));
    e.select(is_number, result, zero)
}

/// The upper half of the range is moved down for a signed conversion, and gets its top bit afterwards.
fn saturate_unsigned(e: &mut Emitter<'_>, x: Value, to: Type) -> Value {
    let is_lower = e.with_float(Op::Lt, x, signed_limit(to));
    let moved = e.with_float(Op::Sub, x, signed_limit(to));
    let signed = e.select(is_lower, x, moved);
    let lower = truncate_below_limit(e, signed, to);
    let upper = e.with_int(Op::Xor, lower, sign_bit(to));
    let result = e.select(is_lower, lower, upper);
    let (is_positive, zero) = (e.with_float(Op::Gt, x, 0.0), e.int(to, 0));
    e.select(is_positive, result, zero)
}

/// `x` truncated, or the greatest signed integer if that is less. PowerPC's `fctiwz` would clamp by itself, but
/// Unicorn's gives the most negative integer for everything out of range, as x86 does.
fn truncate_below_limit(e: &mut Emitter<'_>, x: Value, to: Type) -> Value {
    let truncated = e.unary(if to == Type::I32 { Op::ToI32 } else { Op::ToI64 }, x);
    let (fits, max) = (e.with_float(Op::Lt, x, signed_limit(to)), e.int(to, !sign_bit(to)));
    e.select(fits, truncated, max)
}

fn sign_bit(ty: Type) -> i64 {
    -1 << (ty.bits() - 1)
}

/// The first whole number that is too great for the signed type `ty`.
fn signed_limit(ty: Type) -> f64 {
    power_of_two(ty.bits() as i32 - 1)
}

pub(super) fn power_of_two(exponent: i32) -> f64 {
    libm::scalbn(1.0, exponent)
}
