//! Vectors that are built from constants, and shuffles of shuffles.

use super::{Folded, same_as};
use crate::lir::{Builder, Inst, Lanes, Pattern, Shuffle, Value, VectorOp};

#[inline(never)]
pub(super) fn simplify(b: &mut Builder, inst: &Inst) -> Option<Folded> {
    let ((op, lanes), [x, y, z], function) = (inst.vector_form()?, inst.args, b.function());
    let scalar = |value| Some(function.constant(value)?.bits() as u64);
    let bits = match op {
        VectorOp::Splat => lanes.splat(scalar(x)?),
        VectorOp::Replace => {
            let (old, new, index) = (function.vector(x)?, scalar(y)?, function.lane_index(z, lanes)?);
            lanes.build(|lane| if lane == index { new } else { lanes.get(old, lane) })
        }
        VectorOp::Extract | VectorOp::ExtractU => {
            let lane = lanes.datum(function.vector(x)?, function.lane_index(y, lanes)?, op.is_signed());
            return same_as(b.constant(lane));
        }
        VectorOp::Swizzle => {
            let (picks, zero) = (function.vector(y)?.to_le_bytes(), b.constant(0_u128));
            return shuffling(b, Shuffle::new([x, zero], Pattern(picks.map(|pick| pick.min(16)))));
        }
        VectorOp::ExtendLow | VectorOp::ExtendLowU => return extension(b, op, lanes, x),
        _ => return shuffle(b, function.shuffle(inst)?),
    };
    same_as(b.constant(bits))
}

fn shuffling(b: &mut Builder, shuffle: Shuffle) -> Option<Folded> {
    Some(Folded::Inst(Inst::on_vectors(VectorOp::Shuffle, Lanes::I8, &b.shuffle_operands(shuffle))))
}

/// An extension of a shuffle that only brings down one half of a vector extends that half itself.
fn extension(b: &Builder, op: VectorOp, lanes: Lanes, x: Value) -> Option<Folded> {
    let shuffle = b.function().shuffle(&b.function().insts[x])?;
    let (source, first) = shuffle.origin(0);
    let op = match (first, op) {
        (0, _) => op,
        (8, VectorOp::ExtendLow) => VectorOp::ExtendHigh,
        (8, _) => VectorOp::ExtendHighU,
        _ => return None,
    };
    let is_half = (0..8).all(|byte| shuffle.origin(byte.into()) == (source, first + byte));
    is_half.then(|| Folded::Inst(Inst::on_vectors(op, lanes, &[source])))
}

/// Two shuffles become one if that reads a single source, or if either only reverses the bytes of an access. Any other
/// pair may be two cheap instructions, where one general shuffle would take more.
fn shuffle(b: &mut Builder, outer: Shuffle) -> Option<Folded> {
    let function = b.function();
    if outer.pattern == Pattern::window(0) {
        return same_as(outer.sources[0]);
    }
    if let [Some(x), Some(y)] = outer.sources.map(|source| function.vector(source)) {
        let byte = |pick: u8| Lanes::I8.get(if pick < 16 { x } else { y }, pick.into()) as u8;
        return same_as(b.constant(u128::from_le_bytes(outer.pattern.0.map(byte))));
    }
    let joins = |inner: &Shuffle| {
        [outer.pattern, inner.pattern].contains(&Pattern::REVERSAL) || outer.has_one_source() && inner.has_one_source()
    };
    let joined = outer.after(outer.sources.map(|source| function.shuffle(&function.insts[source]).filter(joins)))?;
    shuffling(b, joined)
}
