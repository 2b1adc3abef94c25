//! What a back end says that it can do. Legalisation and `strength` do the rest.

use crate::lir::{Lanes, Op, Shuffle, Type, VectorOp};
use crate::target::Features;

pub(crate) struct Repertoire {
    /// Whether it lowers an operation on a scalar type that fits a register, on a CPU with these features.
    pub lowers: fn(Features, Op, Type) -> bool,
    /// It has a better way than shifts and adds to divide a signed integer by a positive power of two.
    pub divides_by_shifting: bool,
    /// It multiplies by any constant in one instruction, and must copy a value to shift it.
    pub multiplies_by_any_constant: bool,
    /// A product in a wider register is better than the high half of one.
    pub prefers_wide_products: bool,
    pub vectors: VectorRepertoire,
}

/// What it can do on a CPU that has vector registers, with these features.
pub(crate) struct VectorRepertoire {
    /// Whether it lowers an operation. A lane's index is then a constant, and a shuffle's pattern is not.
    pub lowers: fn(Features, VectorOp, Lanes) -> bool,
    /// Whether it lowers a shuffle with a constant pattern.
    pub shuffles: fn(Features, &Shuffle) -> bool,
    pub stores_unaligned: fn(Features) -> bool,
}
