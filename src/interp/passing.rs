//! Passing values between a caller and a callee whose signatures differ.
//!
//! One side may have been legalised, so a float4 and four singles stand for each other. As in registers, values to
//! spare at the end are ignored.

use alloc::vec::Vec;

use crate::lir::{Datum, Type};

/// `values`, with each float4 as its lanes.
pub(super) fn scalars(values: &[Datum]) -> impl Iterator<Item = Datum> {
    values.iter().flat_map(|&value| match value {
        Datum::F32x4(lanes) => lanes.map(Datum::F32).into_iter().take(4),
        _ => [value; 4].into_iter().take(1),
    })
}

/// Makes `values` one of each of `types`. If that cannot be done, changes nothing and gives false.
pub(super) fn adapt(values: &mut Vec<Datum>, types: &[Type]) -> bool {
    if values.iter().map(|value| value.ty()).eq(types.iter().copied()) {
        return true;
    }
    regroup(values, types).map(|adapted| *values = adapted).is_some()
}

fn regroup(values: &[Datum], types: &[Type]) -> Option<Vec<Datum>> {
    let mut scalars = scalars(values);
    let mut next = |ty| scalars.next().filter(|value| value.ty() == ty).map(Datum::bits);
    let mut bits = |ty| match ty {
        Type::F32x4 => (0..4).try_fold(0, |bits, lane| Some(bits | next(Type::F32)? << (32 * lane))),
        _ => next(ty),
    };
    types.iter().map(|&ty| Some(Datum::from_bits(ty, bits(ty)?))).collect()
}
