//! Masks, shifts and rotates.

use super::arithmetic::reassociate;
use super::{Folded, becomes, same_as, wrap};
use crate::lir::{Builder, Flags, Inst, Op, Shape, Type, Value};

#[inline(never)]
pub(super) fn logic(b: &mut Builder, inst: &Inst) -> Option<Folded> {
    let (ty, [x, y, _]) = (inst.ty, inst.args);
    match (inst.op, b.as_int(y)) {
        (Op::Or | Op::Xor, Some(0)) => same_as(x),
        (Op::Or, Some(-1)) => same_as(y),
        (Op::Xor, Some(-1)) => becomes(Op::Not, ty, &[x]),
        (Op::Xor, Some(1)) if is_boolean(b, x) && ty == Type::I32 => b.becomes_with_int(Op::Eq, ty, x, 0),
        (Op::And, Some(k)) => mask(b, ty, x, k).or_else(|| reassociate(b, inst, k)),
        (_, Some(k)) => reassociate(b, inst, k),
        (Op::Xor, None) if x == y => b.becomes_int(ty, 0),
        (_, None) if x == y => same_as(x),
        (Op::And, None) => None,
        (_, None) => rotate(b, inst),
    }
}

/// A mask that keeps every bit that `x` may have is needless, and one that keeps none gives 0.
fn mask(b: &mut Builder, ty: Type, x: Value, k: i64) -> Option<Folded> {
    let possible = possible_bits(b, x);
    if possible & !k == 0 {
        same_as(x)
    } else if possible & k == 0 {
        b.becomes_int(ty, 0)
    } else {
        let wider = without_extension(b, x, k)?;
        b.becomes_with_int(Op::And, ty, wider, k)
    }
}

/// The bits that may be set in the integer `value`, sign-extended, judging by its own instruction alone.
pub(super) fn possible_bits(b: &Builder, value: Value) -> i64 {
    let Inst { op, ty, args: [_, y, _], .. } = b.definition(value);
    let count = || b.as_int(y).map(|count| count as u32 % ty.bits());
    match op {
        Op::Load8U => 0xff,
        Op::Load16U => 0xffff,
        Op::UToI64 => 0xffff_ffff,
        Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes => (2 * ty.bits() - 1).into(),
        Op::And => b.as_int(y).unwrap_or(-1),
        Op::Shl => count().map_or(-1, |count| -1 << count),
        Op::ShrU => count().map_or(-1, |count| low_bits(ty, ty.bits() - count)),
        _ if op.shape() == Shape::Compare => 1,
        _ => -1,
    }
}

pub(super) fn is_boolean(b: &Builder, value: Value) -> bool {
    possible_bits(b, value) & !1 == 0
}

/// A simpler value that agrees with `value` in the `needed` bits.
pub(super) fn simpler_in(b: &Builder, value: Value, needed: i64) -> Option<Value> {
    match b.made_with_int(value, Op::And) {
        Some((x, k)) => (needed & !k == 0).then_some(x),
        None => without_extension(b, value, needed),
    }
}

fn without_extension(b: &Builder, value: Value, needed: i64) -> Option<Value> {
    let inst = b.definition(value);
    let kept = match inst.op {
        Op::Extend8 => 0xff,
        Op::Extend16 => 0xffff,
        _ => return None,
    };
    (needed & !kept == 0).then_some(inst.args[0])
}

/// A mask of from 1 to all of `ty`'s bits.
fn low_bits(ty: Type, count: u32) -> i64 {
    wrap(ty, (u64::MAX >> (64 - count)) as i64)
}

#[inline(never)]
pub(super) fn shift(b: &mut Builder, inst: &Inst) -> Option<Folded> {
    let (op, ty, [x, count, _]) = (inst.op, inst.ty, inst.args);
    let width = i64::from(ty.bits());
    match b.as_int(count) {
        None if b.as_int(x) == Some(0) => same_as(x),
        None if inst.flags.contains(Flags::IN_RANGE) => None,
        // The count wraps anyway.
        None => becomes(op, ty, &[x, simpler_in(b, count, width - 1)?]),
        Some(0) => same_as(x),
        Some(k) if !(0..width).contains(&k) => b.becomes_with_int(op, ty, x, k & (width - 1)),
        Some(k) if op == Op::RotateRight => b.becomes_with_int(Op::RotateLeft, ty, x, width - k),
        Some(k) => shift_twice(b, inst, k),
    }
}

/// Two shifts one way are one shift. There and back is a mask or an extension.
fn shift_twice(b: &mut Builder, outer: &Inst, k: i64) -> Option<Folded> {
    let (op, ty, width) = (outer.op, outer.ty, i64::from(outer.ty.bits()));
    let inner = Some(b.definition(outer.args[0])).filter(|inner| inner.op.shape() == Shape::Shift)?;
    let (x, j) = (inner.args[0], b.as_int(inner.args[1])? & (width - 1));
    match (inner.op, op) {
        _ if b.function().is_swapped_halfword(outer.args[0]) => None,
        (Op::Shl, Op::Shl) | (Op::ShrU, Op::ShrU) if j + k >= width => b.becomes_int(ty, 0),
        (Op::Shr, Op::Shr) => b.becomes_with_int(op, ty, x, (j + k).min(width - 1)),
        _ if inner.op == op => b.becomes_with_int(op, ty, x, j + k),
        _ if j != k => None,
        (Op::Shl, Op::ShrU) => b.becomes_with_int(Op::And, ty, x, low_bits(ty, (width - k) as u32)),
        (Op::Shr | Op::ShrU, Op::Shl) => b.becomes_with_int(Op::And, ty, x, -1 << k),
        (Op::Shl, Op::Shr) if (ty, k) == (Type::I32, 24) => becomes(Op::Extend8, ty, &[x]),
        (Op::Shl, Op::Shr) if (ty, k) == (Type::I32, 16) => becomes(Op::Extend16, ty, &[x]),
        _ => None,
    }
}

/// `x << n | x >>> (width - n)` is a rotate. So is their sum or exclusive or, when `n` is known not to be 0.
pub(super) fn rotate(b: &Builder, inst: &Inst) -> Option<Folded> {
    let [first, second, _] = inst.args;
    let shifts = |left, right| Some((b.made_by(left, Op::Shl)?, b.made_by(right, Op::ShrU)?));
    let ((x, left), (y, right)) = shifts(first, second).or_else(|| shifts(second, first))?;
    let width = i64::from(inst.ty.bits());
    let is_rest_of = |rest: Value, n: Value| match b.definition(rest) {
        Inst { op: Op::Neg, args: [negated, ..], .. } => negated == n,
        Inst { op: Op::Sub, args: [k, less, _], .. } => less == n && b.as_int(k).is_some_and(|k| k % width == 0),
        _ => false,
    };
    match (b.as_int(left), b.as_int(right)) {
        _ if x != y => None,
        (Some(j), Some(k)) if j + k == width && j % width != 0 => becomes(Op::RotateLeft, inst.ty, &[x, left]),
        _ if inst.op != Op::Or => None,
        _ if is_rest_of(right, left) => becomes(Op::RotateLeft, inst.ty, &[x, left]),
        _ if is_rest_of(left, right) => becomes(Op::RotateRight, inst.ty, &[x, right]),
        _ => None,
    }
}
