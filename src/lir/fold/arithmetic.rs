//! Sums, differences and products. The `strength` peephole deals with other products and quotients by constants.

use super::{Folded, becomes, bits, same_as};
use crate::lir::{Builder, Datum, Inst, Op, Type, Value};

#[inline(never)]
pub(super) fn integer(b: &mut Builder, inst: &Inst) -> Option<Folded> {
    let (ty, [x, y, _]) = (inst.ty, inst.args);
    match (inst.op, b.as_int(y)) {
        (Op::Add, Some(0)) | (Op::Mul, Some(1)) => same_as(x),
        (Op::Mul, Some(0)) => same_as(y),
        (Op::Sub, Some(k)) => b.becomes_with_int(Op::Add, ty, x, k.wrapping_neg()),
        (Op::Add, Some(k)) => reassociate(b, inst, k).or_else(|| add_to_difference(b, ty, x, k)),
        (Op::Mul, Some(k)) => reassociate(b, inst, k),
        (Op::Add, None) => add(b, ty, x, y).or_else(|| add(b, ty, y, x)).or_else(|| bits::rotate(b, inst)),
        (Op::Sub, None) => subtract(b, ty, x, y),
        (Op::Min | Op::Max | Op::MinU | Op::MaxU, _) if x == y => same_as(x),
        _ => None,
    }
}

/// `(x op j) op k` is `x op (j op k)`.
pub(super) fn reassociate(b: &mut Builder, inst: &Inst, k: i64) -> Option<Folded> {
    let (x, j) = b.made_with_int(inst.args[0], inst.op)?;
    let both = match inst.op {
        Op::Add => j.wrapping_add(k),
        Op::Mul => j.wrapping_mul(k),
        Op::And => j & k,
        Op::Or => j | k,
        Op::Xor => j ^ k,
        _ => return None,
    };
    b.becomes_with_int(inst.op, inst.ty, x, both)
}

/// `(j - y) + k` is `(j + k) - y`.
fn add_to_difference(b: &mut Builder, ty: Type, x: Value, k: i64) -> Option<Folded> {
    let (j, y) = b.made_by(x, Op::Sub)?;
    let sum = b.int(ty, b.as_int(j)?.wrapping_add(k));
    becomes(Op::Sub, ty, &[sum, y])
}

/// `x + -z` is `x - z`, and `x + (z - x)` is `z`.
fn add(b: &Builder, ty: Type, x: Value, y: Value) -> Option<Folded> {
    let Inst { op, args: [z, subtracted, _], .. } = b.definition(y);
    match op {
        Op::Neg => becomes(Op::Sub, ty, &[x, z]),
        Op::Sub if subtracted == x => same_as(z),
        _ => None,
    }
}

/// `x - x` is 0, `0 - y` is `-y`, `x - -z` is `x + z`, and `(y + z) - y` is `z`.
fn subtract(b: &mut Builder, ty: Type, x: Value, y: Value) -> Option<Folded> {
    if x == y {
        return b.becomes_int(ty, 0);
    }
    if b.as_int(x) == Some(0) {
        return becomes(Op::Neg, ty, &[y]);
    }
    if let Some((z, _)) = b.made_by(y, Op::Neg) {
        return becomes(Op::Add, ty, &[x, z]);
    }
    match b.made_by(x, Op::Add)? {
        (added, z) | (z, added) if added == y => same_as(z),
        _ => None,
    }
}

/// `x * 1`, `x / 1`, `x - 0` and `x + -0` are `x`, unless that is a signalling NaN. But `x + 0` is not, when `x` is -0.
#[inline(never)]
pub(super) fn float(b: &Builder, inst: &Inst) -> Option<Folded> {
    let identity: f32 = match inst.op {
        Op::Mul | Op::Div => 1.0,
        Op::Sub => 0.0,
        Op::Add => -0.0,
        _ => return None,
    };
    let k = b.function().constant(inst.args[1])?;
    let identity = match inst.ty {
        Type::F32 => Datum::F32(identity),
        Type::F64 => Datum::F64(identity.into()),
        _ => Datum::F32x4([identity; 4]),
    };
    (k.bits() == identity.bits() && is_quiet(b, inst.args[0])).then_some(Folded::Value(inst.args[0]))
}

/// Whether the floating-point `x` is sure not to be a signalling NaN. PowerPC widens a single with no instruction.
pub(super) fn is_quiet(b: &Builder, x: Value) -> bool {
    let inst = b.definition(x);
    match inst.op {
        Op::ToF64 if inst.ty == Type::F32 => is_quiet(b, inst.args[0]),
        op => matches!(
            op,
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt | Op::ToF32 | Op::UToF32 | Op::ToF64 | Op::UToF64
        ),
    }
}
