//! What each back end lowers by itself.

use super::pair::{involves_pair, is_split};
use crate::lir::{Op, Type};
use crate::target::{Features, Target};

/// Whether the back end for `target` lowers `op` on `ty`. Legalisation expands whatever it does not.
#[inline]
pub(super) fn is_native(target: Target, op: Op, ty: Type) -> bool {
    let (x86, has) = (!target.arch().is_power_pc(), |features| target.features().contains(features));
    match op {
        _ if involves_pair(target, op, ty) => is_split(op),
        // Whatever the back end lacks for a float4 is gone by now.
        _ if ty == Type::F32x4 => true,
        Op::DivNoTrap | Op::DivUNoTrap | Op::RemNoTrap | Op::RemUNoTrap => false,
        Op::Min | Op::Max if !ty.is_int() => x86,
        Op::Min | Op::Max | Op::MinU | Op::MaxU | Op::Carry | Op::Nearest => false,
        Op::CountOnes | Op::Floor | Op::Ceil | Op::Trunc | Op::CopySign => has(Features::POWER8),
        Op::SaturateI32 | Op::SaturateU32 | Op::SaturateI64 | Op::SaturateU64 => false,
        Op::Abs => !ty.is_int(),
        Op::RotateRight => x86,
        Op::Rem | Op::RemU | Op::TrailingZeros => x86 || has(Features::POWER9),
        Op::ToF32 => !ty.is_int() || x86 || has(Features::POWER8),
        Op::ToF64 => !ty.is_int() || x86 || has(Features::DOUBLEWORD),
        Op::UToF32 | Op::UToF64 => has(Features::POWER8),
        Op::Sqrt => has(Features::SQRT),
        _ => true,
    }
}

/// Whether the back end has a better way than shifts to divide a signed integer by a positive power of two: `srawi`
/// leaves the rounding in the carry, for `addze`.
pub(in crate::opt) fn divides_by_shifting(target: Target) -> bool {
    target.arch().is_power_pc()
}
