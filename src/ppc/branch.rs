//! The fields of a branch: its displacement and its hint.

use core::ops::RangeInclusive;

use crate::lir::Likelihood;
use crate::target::HintEncoding;

/// The displacements that `bc` can hold.
pub(super) const REACH_14: RangeInclusive<i64> = -(1 << 15)..=(1 << 15) - 4;
/// The displacements that `b` and `bl` can hold.
pub(super) const REACH_24: RangeInclusive<i64> = -(1 << 25)..=(1 << 25) - 4;

const BD: u32 = 0xfffc;
const LI: u32 = 0x03ff_fffc;
const BO_SHIFT: u32 = 21;
/// The bits of BO that hold the hint of a branch on a CR bit.
const BO_HINT: u32 = 0b11;

/// The low bits of BO that say `hint` for a branch on a CR bit. A branch through LR or CTR counts as forward.
pub(super) fn hint_bits(encoding: HintEncoding, hint: Likelihood, backward: bool) -> u32 {
    let likely = hint == Likelihood::Likely;
    match encoding {
        _ if hint == Likelihood::Unknown => 0,
        HintEncoding::None => 0,
        HintEncoding::YBit => u32::from(likely != backward),
        HintEncoding::AtBits => 0b10 | u32::from(likely),
    }
}

/// The `b` or `bl` in `word`, with another displacement if it fits.
pub(super) fn retarget_b(word: u32, displacement: i64) -> Option<u32> {
    (REACH_24.contains(&displacement) && displacement % 4 == 0).then_some(word & !LI | displacement as u32 & LI)
}

/// The `bc` in `word`, with another displacement if it fits, and with `hint` encoded for that direction.
pub(super) fn retarget_bc(word: u32, displacement: i64, encoding: HintEncoding, hint: Likelihood) -> Option<u32> {
    let fields = hint_bits(encoding, hint, displacement < 0) << BO_SHIFT | displacement as u32 & BD;
    (REACH_14.contains(&displacement) && displacement % 4 == 0).then_some(word & !(BO_HINT << BO_SHIFT | BD) | fields)
}
