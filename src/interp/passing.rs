//! Passing values between a caller and a callee whose signatures differ.
//!
//! One side may have been legalised, and lirasm lets a call site pass what the fragment never declares. So values are
//! matched as registers would match them: integers in order, floating point in order, and a float4 as four singles.

use alloc::vec::Vec;

use crate::lir::{Datum, Type};

/// `values`, with each float4 as its lanes.
pub(super) fn scalars(values: &[Datum]) -> impl Iterator<Item = Datum> {
    values.iter().flat_map(|&value| match value {
        Datum::F32x4(lanes) => lanes.map(Datum::F32).into_iter().take(4),
        _ => [value; 4].into_iter().take(1),
    })
}

/// Makes `values` one of each of `types`, dropping any to spare. If there are too few, changes nothing and says so.
pub(super) fn adapt(values: &mut Vec<Datum>, types: &[Type]) -> bool {
    if values.iter().map(|value| value.ty()).eq(types.iter().copied()) {
        return true;
    }
    regroup(values, types).map(|adapted| *values = adapted).is_some()
}

fn regroup(values: &[Datum], types: &[Type]) -> Option<Vec<Datum>> {
    let mut ints = scalars(values).filter(|value| value.ty().is_int());
    let mut floats = scalars(values).filter(|value| !value.ty().is_int());
    let mut float = |ty| floats.next().filter(|value| value.ty() == ty).map(Datum::bits);
    let mut bits = |ty| match ty {
        Type::I32 | Type::I64 => ints.next().map(Datum::bits),
        Type::F32 | Type::F64 => float(ty),
        Type::F32x4 => (0..4).try_fold(0, |bits, lane| Some(bits | float(Type::F32)? << (32 * lane))),
    };
    types.iter().map(|&ty| Some(Datum::from_bits(ty, bits(ty)?))).collect()
}
