//! The fields of a branch: its condition, hint and displacement.

use super::operand::{BD, BO, BO_COUNT_DONE, BO_COUNT_LEFT, BO_HINT, BO_IF_CLEAR, BO_IF_SET, LI, Operand};
use super::{Inst, Opcode};
use crate::lir::Likelihood;
use crate::target::HintEncoding;

/// A bit of a CR field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CrBit {
    Lt,
    Gt,
    Eq,
    /// Summary overflow, or unordered after `fcmpu`.
    So,
    /// No bit of the CR: that CTR is not zero, once 1 has been taken from it.
    Count,
}

/// That a bit of the CR is set, if `sense` is true, or else clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cond {
    pub field: u8,
    pub bit: CrBit,
    pub sense: bool,
}

impl Cond {
    /// After `addo.` or its like: that it or an earlier one overflowed.
    pub const OVERFLOW: Cond = Cond::new(0, CrBit::So, true);

    pub const COUNT_LEFT: Cond = Cond::new(0, CrBit::Count, true);

    pub const fn new(field: u8, bit: CrBit, sense: bool) -> Cond {
        Cond { field, bit, sense }
    }

    #[must_use]
    pub const fn inverted(self) -> Cond {
        Cond { sense: !self.sense, ..self }
    }

    /// The bit's number in the whole CR, as `bc` and `cror` take it.
    pub const fn bit_number(self) -> i32 {
        self.field as i32 * 4 + self.bit as i32
    }

    /// The `bc` that goes `displacement` bytes when this holds.
    pub(super) fn branch(self, displacement: i32, encoding: HintEncoding, hint: Likelihood) -> Inst {
        if self.bit == CrBit::Count {
            return Inst::new(
                Opcode::Bc,
                &[],
                &[if self.sense { BO_COUNT_LEFT } else { BO_COUNT_DONE }, 0, displacement],
            );
        }
        let bo = self.bo() | hint_bits(encoding, hint, displacement < 0);
        Inst::new(Opcode::Bc, &[], &[bo, self.bit_number(), displacement])
    }

    /// The `bclr` that returns when this holds, which must be about a CR bit.
    pub(super) fn conditional_return(self, encoding: HintEncoding, hint: Likelihood) -> Inst {
        Inst::new(Opcode::Bclr, &[], &[self.bo() | hint_bits(encoding, hint, false), self.bit_number()])
    }

    fn bo(self) -> i32 {
        if self.sense { BO_IF_SET } else { BO_IF_CLEAR }
    }
}

/// The low bits of BO that say `hint` for a branch on a CR bit. A branch through LR or CTR counts as forward.
pub(super) fn hint_bits(encoding: HintEncoding, hint: Likelihood, backward: bool) -> i32 {
    let likely = hint == Likelihood::Likely;
    match encoding {
        _ if hint == Likelihood::Unknown => 0,
        HintEncoding::None => 0,
        HintEncoding::YBit => i32::from(likely != backward),
        HintEncoding::AtBits => 0b10 | i32::from(likely),
    }
}

/// The `b` or `bl` in `word`, with another displacement if it fits.
pub(super) fn retarget_b(word: u32, displacement: i64) -> Option<u32> {
    retarget(LI, word, displacement)
}

/// The `bc` in `word`, with another displacement if it fits, and with `hint` encoded for that direction.
pub(super) fn retarget_bc(word: u32, displacement: i64, encoding: HintEncoding, hint: Likelihood) -> Option<u32> {
    let bo = match BO.extract(word) {
        bo @ (BO_COUNT_LEFT | BO_COUNT_DONE) => bo,
        bo => bo & !BO_HINT | hint_bits(encoding, hint, displacement < 0),
    };
    retarget(BD, BO.insert(word, bo), displacement)
}

fn retarget(field: Operand, word: u32, displacement: i64) -> Option<u32> {
    let displacement = i32::try_from(displacement).ok()?;
    field.holds(displacement).then(|| field.insert(word, displacement))
}
