//! What each back end lowers by itself.

use crate::lir::{Op, Type};
use crate::target::{Arch, Features, Target};

/// Whether the back end for `target` lowers `op` on `ty`. Legalisation expands whatever it does not.
#[inline]
pub(super) fn is_native(target: Target, op: Op, ty: Type) -> bool {
    let x86 = matches!(target.arch(), Arch::X86 | Arch::X86_64);
    match op {
        _ if ty == Type::F32x4 => target.abi_spec().has_vectors,
        Op::DivNoTrap | Op::DivUNoTrap | Op::RemNoTrap | Op::RemUNoTrap => false,
        Op::Min | Op::Max if !ty.is_int() => x86,
        Op::Min | Op::Max | Op::MinU | Op::MaxU | Op::Carry | Op::CountOnes => false,
        Op::Floor | Op::Ceil | Op::Trunc | Op::Nearest | Op::CopySign => false,
        Op::SaturateI32 | Op::SaturateU32 | Op::SaturateI64 | Op::SaturateU64 => false,
        Op::Abs => !ty.is_int(),
        Op::Rem | Op::RemU | Op::RotateRight | Op::TrailingZeros => x86,
        Op::ToF32 | Op::ToF64 => !ty.is_int() || x86,
        Op::UToF32 | Op::UToF64 => false,
        Op::Sqrt => target.features().contains(Features::SQRT),
        _ => true,
    }
}

/// Whether the back end has a better way than shifts to divide a signed integer by a positive power of two: `srawi`
/// leaves the rounding in the carry, for `addze`.
pub(in crate::opt) fn divides_by_shifting(target: Target) -> bool {
    target.arch() == Arch::Ppc32
}
