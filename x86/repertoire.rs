//! What this back end lowers by itself.

use crate::lir::{Op, Type};
use crate::opt::Repertoire;
use crate::target::Features;

pub(super) const REPERTOIRE: Repertoire = Repertoire {
    lowers,
    divides_by_shifting: false,
    multiplies_by_any_constant: true,
    // The high half ties up two fixed registers.
    prefers_wide_products: true,
    vectors: super::lower::vector::REPERTOIRE,
};

fn lowers(features: Features, op: Op, ty: Type) -> bool {
    use Op::*;
    match op {
        DivNoTrap | DivUNoTrap | RemNoTrap | RemUNoTrap | MinU | MaxU | Carry => false,
        CountOnes => features.contains(Features::SSE42),
        Floor | Ceil | Trunc | Nearest => features.contains(Features::SSE41),
        CopySign | MulAdd | UToF32 | UToF64 => false,
        SaturateI32 | SaturateU32 | SaturateI64 | SaturateU64 => false,
        // The sequence for lanes may give a NaN that signals, or that has the bits of both operands.
        Min | Max => ty == Type::F32x4,
        Abs => !ty.is_int(),
        _ => true,
    }
}
