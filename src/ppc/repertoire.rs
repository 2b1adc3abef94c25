//! What this back end lowers by itself.

use crate::lir::{Op, Type};
use crate::opt::Repertoire;
use crate::target::Features;

pub(super) const REPERTOIRE: Repertoire = Repertoire {
    lowers,
    // `srawi` leaves the rounding in the carry, for `addze`.
    divides_by_shifting: true,
    multiplies_by_any_constant: false,
    prefers_wide_products: false,
    vectors: super::lower::vector::REPERTOIRE,
};

fn lowers(features: Features, op: Op, ty: Type) -> bool {
    use Op::*;
    features.contains(match op {
        DivNoTrap | DivUNoTrap | RemNoTrap | RemUNoTrap | Min | Max | MinU | MaxU | Carry | RotateRight => {
            return false;
        }
        Nearest | SaturateI32 | SaturateU32 | SaturateI64 | SaturateU64 => return false,
        Abs => return !ty.is_int(),
        Sqrt | DynamicSqrt => Features::SQRT,
        ToF64 | DynamicToF64 if ty.is_int() => Features::DOUBLEWORD,
        ToF32 | DynamicToF32 if ty.is_int() => Features::POWER8,
        CountOnes | Floor | Ceil | Trunc | CopySign | UToF32 | UToF64 => Features::POWER8,
        Rem | RemU | TrailingZeros => Features::POWER9,
        _ => return true,
    })
}
