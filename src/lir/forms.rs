//! Sets of forms. A form is an operation on a controlling type.

use super::{Op, Type};

const WORDS: usize = Op::ALL.len().div_ceil(32);

/// For each controlling type, a bit for each operation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Forms([[u32; WORDS]; Type::ALL.len()]);

impl Forms {
    #[inline(always)]
    pub fn insert(&mut self, op: Op, ty: Type) {
        self.0[ty as usize][op as usize / 32] |= 1 << (op as u32 % 32);
    }

    #[inline(always)]
    pub fn contains(&self, op: Op, ty: Type) -> bool {
        self.0[ty as usize][op as usize / 32] >> (op as u32 % 32) & 1 == 1
    }

    pub fn has_stores(&self) -> bool {
        Type::ALL.iter().any(|&ty| self.contains(Op::Store, ty))
            || self.contains(Op::Store8, Type::I32)
            || self.contains(Op::Store16, Type::I32)
    }

    /// Whether any form takes or gives a `v128`. Legalisation leaves no other vector.
    #[inline]
    pub fn has_vectors(&self) -> bool {
        self.0[Type::V128 as usize].iter().any(|&word| word != 0)
    }

    #[inline]
    pub fn is_subset(&self, other: &Forms) -> bool {
        self.0.as_flattened().iter().zip(other.0.as_flattened()).fold(0, |extra, (own, other)| extra | own & !other)
            == 0
    }

    /// Calls `visit` with each form that `other` lacks.
    pub fn each_not_in(&self, other: &Forms, mut visit: impl FnMut(Op, Type)) {
        for (index, (own, other)) in self.0.as_flattened().iter().zip(other.0.as_flattened()).enumerate() {
            let mut extra = own & !other;
            while extra != 0 {
                visit(Op::ALL[index % WORDS * 32 + extra.trailing_zeros() as usize], Type::ALL[index / WORDS]);
                extra &= extra - 1;
            }
        }
    }
}
