//! Operations and conversions that undo or repeat the one before.

use super::arithmetic::is_quiet;
use super::bits::{possible_bits, simpler_in};
use super::{Folded, becomes, same_as};
use crate::lir::{Builder, Inst, Op, Type};

#[inline(never)]
pub(super) fn unary(b: &Builder, inst: &Inst) -> Option<Folded> {
    let (op, ty, x) = (inst.op, inst.ty, inst.args[0]);
    let inner = b.definition(x);
    let is_rounding = |op| matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::Nearest);
    match (inner.op, op) {
        (Op::Neg, Op::Neg) | (Op::Not, Op::Not) | (Op::ByteSwap, Op::ByteSwap) => same_as(inner.args[0]),
        (Op::Neg | Op::Abs, Op::Abs) => becomes(op, ty, &inner.args[..1]),
        // Not for floating point, where `x - x` and its negation are different zeros.
        (Op::Sub, Op::Neg) if ty.is_int() => becomes(Op::Sub, ty, &[inner.args[1], inner.args[0]]),
        (Op::Load8 | Op::Extend8, Op::Extend8 | Op::Extend16) | (Op::Load16 | Op::Extend16, Op::Extend16) => same_as(x),
        (_, Op::Extend8) => extend(b, inst, 0xff),
        (_, Op::Extend16) => extend(b, inst, 0xffff),
        _ if is_rounding(op) && is_rounding(inner.op) => same_as(x),
        _ => None,
    }
}

/// An extension does nothing to a small positive number, and ignores the bits that are not `kept`.
fn extend(b: &Builder, inst: &Inst, kept: i64) -> Option<Folded> {
    let x = inst.args[0];
    if possible_bits(b, x) & !(kept >> 1) == 0 {
        return same_as(x);
    }
    becomes(inst.op, inst.ty, &[simpler_in(b, x, kept)?])
}

#[inline(never)]
pub(super) fn conversion(b: &Builder, inst: &Inst) -> Option<Folded> {
    use Op::*;
    let inner = b.definition(inst.args[0]);
    let [x, y, _] = inner.args;
    match (inner.ty, inner.op, inst.op) {
        // The first of each pair is exact.
        (Type::I32, ToI64 | UToI64 | ToF64, ToI32)
        | (Type::I32, ToF64, SaturateI32)
        | (Type::I32, UToF64, SaturateU32)
        | (_, AsI32, AsF32)
        | (_, AsF32, AsI32)
        | (_, AsI64, AsF64)
        | (_, AsF64, AsI64)
        | (_, FromWords, LowWord)
        | (_, Splat, LaneX | LaneY | LaneZ | LaneW) => same_as(x),
        (Type::F32, ToF64, ToF32) if is_quiet(b, x) => same_as(x),
        (_, FromWords, HighWord) => same_as(y),
        (_, LowWord, FromWords) if b.made_by(inst.args[1], HighWord).is_some_and(|high| high.0 == x) => same_as(x),
        (Type::I32, ToI64, ToF32 | ToF64) => becomes(inst.op, Type::I32, &[x]),
        // A signed conversion of the wide value must stay, since legalisation turns the narrow one into it.
        (Type::I32, UToI64, UToF32 | UToF64) => becomes(inst.op, Type::I32, &[x]),
        _ => None,
    }
}
