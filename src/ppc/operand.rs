//! The operand fields of an instruction word, under the names that the architecture books use.

use core::ops::RangeInclusive;

use super::ZERO;
use crate::target::{Reg, RegClass};

/// A field, and what the instruction does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub kind: Kind,
    shift: u8,
    bits: u8,
    /// What every value must be a multiple of. The bits below that are not stored.
    step: u8,
    /// For a 6-bit field, the bit of the word that holds its highest, apart from the other five.
    sixth_bit: u8,
    /// These three follow from the rest, and are here because they are asked of every instruction.
    main_mask: u32,
    least: i32,
    most: i32,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Gpr,
    /// A GPR, except that r0's number stands for zero.
    Base,
    Fpr,
    /// A vector register. Vector register n stands in for fn, so that the allocator has one class for both.
    Vr,
    /// A floating-point register as VSX names it, or with `upper` a vector register.
    Vsr {
        upper: bool,
    },
    CrField,
    CrBit,
    Unsigned,
    Signed,
    /// A signed upper half, which may also be given as its unsigned bits.
    Upper,
    /// An offset from the base that follows it.
    Offset,
    /// A branch's distance in bytes.
    Displacement,
}

/// Where an operand's bits go.
#[derive(Clone, Copy)]
pub(super) struct Field {
    mask: u32,
    pub shift: u8,
    sixth_bit: u8,
}

impl Field {
    pub const NONE: Field = Field { mask: 0, shift: 0, sixth_bit: 0 };

    /// A word with nothing but `value` in this field.
    #[inline(always)]
    pub const fn place(&self, value: i32) -> u32 {
        (value as u32) << (self.shift & 31) & self.mask | (value << 26 >> 31) as u32 & self.sixth_bit as u32
    }
}

/// An operand that names a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct RegisterField {
    shift: u8,
    class: RegClass,
    /// What the number zero stands for, if it is allowed.
    zero: Option<Reg>,
}

impl RegisterField {
    /// A word with nothing but `reg` in this field, if the field can name it.
    #[inline(always)]
    pub fn place(self, reg: Reg) -> Option<u32> {
        let fits = if reg.number() == 0 { Some(reg) == self.zero } else { reg.class() == self.class };
        fits.then_some(u32::from(reg.number()) << self.shift)
    }
}

pub(super) const RT: Operand = Operand::new(Kind::Gpr, 21, 5).written();
pub(super) const RS: Operand = Operand::new(Kind::Gpr, 21, 5).read();
pub(super) const RA: Operand = Operand::new(Kind::Gpr, 16, 5).read();
pub(super) const RA_OUT: Operand = Operand::new(Kind::Gpr, 16, 5).written();
pub(super) const RA_IN_OUT: Operand = RA.written();
pub(super) const RA_OR_0: Operand = Operand::new(Kind::Base, 16, 5).read();
pub(super) const RA_UPDATED: Operand = RA_OR_0.written();
pub(super) const RB: Operand = Operand::new(Kind::Gpr, 11, 5).read();

/// The addend of POWER9's integer multiply-adds.
#[cfg(feature = "std")]
pub(super) const ADDEND: Operand = Operand::new(Kind::Gpr, 6, 5).read();

pub(super) const FRT: Operand = Operand::new(Kind::Fpr, 21, 5).written();
pub(super) const FRS: Operand = Operand::new(Kind::Fpr, 21, 5).read();
pub(super) const FRA: Operand = Operand::new(Kind::Fpr, 16, 5).read();
pub(super) const FRB: Operand = Operand::new(Kind::Fpr, 11, 5).read();
pub(super) const FRC: Operand = Operand::new(Kind::Fpr, 6, 5).read();

pub(super) const VRT: Operand = Operand::new(Kind::Vr, 21, 5).written();
pub(super) const VRS: Operand = Operand::new(Kind::Vr, 21, 5).read();
pub(super) const VRA: Operand = Operand::new(Kind::Vr, 16, 5).read();
pub(super) const VRB: Operand = Operand::new(Kind::Vr, 11, 5).read();
pub(super) const VRC: Operand = Operand::new(Kind::Vr, 6, 5).read();

pub(super) const XT: Operand = Operand { kind: Kind::Vsr { upper: true }, ..VRT };
pub(super) const XS: Operand = Operand { kind: XT.kind, ..VRS };
pub(super) const XA: Operand = Operand { kind: XT.kind, ..VRA };
pub(super) const XB: Operand = Operand { kind: XT.kind, ..VRB };
pub(super) const XT_SCALAR: Operand = Operand { kind: Kind::Vsr { upper: false }, ..VRT };
pub(super) const XB_SCALAR: Operand = Operand { kind: XT_SCALAR.kind, ..VRB };
pub(super) const XA_SCALAR: Operand = Operand { kind: XT_SCALAR.kind, ..VRA };
pub(super) const DM: Operand = Operand::new(Kind::Unsigned, 8, 2);
pub(super) const SHB: Operand = Operand::new(Kind::Unsigned, 6, 4);
pub(super) const SIM: Operand = Operand::new(Kind::Signed, 16, 5);
pub(super) const IMM8: Operand = Operand::new(Kind::Unsigned, 11, 8);
pub(super) const UIM5: Operand = Operand::new(Kind::Unsigned, 16, 5);
pub(super) const UIM4: Operand = Operand::new(Kind::Unsigned, 16, 4);
pub(super) const UIM3: Operand = Operand::new(Kind::Unsigned, 16, 3);
pub(super) const UIM: Operand = Operand::new(Kind::Unsigned, 16, 2);

pub(super) const BF: Operand = Operand::new(Kind::CrField, 23, 3).written();
pub(super) const BFA: Operand = Operand::new(Kind::CrField, 18, 3).read();
/// Writing one bit keeps the rest of its field, which counts as reading it.
pub(super) const BT: Operand = Operand::new(Kind::CrBit, 21, 5).read().written();
pub(super) const BA: Operand = Operand::new(Kind::CrBit, 16, 5).read();
pub(super) const BB: Operand = Operand::new(Kind::CrBit, 11, 5).read();
pub(super) const BI: Operand = BA;
pub(super) const BC: Operand = Operand::new(Kind::CrBit, 6, 5).read();

pub(super) const SI: Operand = Operand::new(Kind::Signed, 0, 16);
pub(super) const SI_UPPER: Operand = Operand::new(Kind::Upper, 0, 16);
pub(super) const UI: Operand = Operand::new(Kind::Unsigned, 0, 16);
pub(super) const D: Operand = Operand::new(Kind::Offset, 0, 16);
pub(super) const DS: Operand = D.in_steps_of(4);
pub(super) const DQ: Operand = D.in_steps_of(16);
pub(super) const SH: Operand = Operand::new(Kind::Unsigned, 11, 5);
pub(super) const MB: Operand = Operand::new(Kind::Unsigned, 6, 5);
pub(super) const ME: Operand = Operand::new(Kind::Unsigned, 1, 5);
pub(super) const SH6: Operand = SH.with_sixth_bit(1);
/// Also the end of the mask, for `rldicr`.
pub(super) const MB6: Operand = MB.with_sixth_bit(5);
pub(super) const FXM: Operand = Operand::new(Kind::Unsigned, 12, 8);
pub(super) const FLM: Operand = Operand::new(Kind::Unsigned, 17, 8);
#[cfg(feature = "std")]
pub(super) const CY: Operand = Operand::new(Kind::Unsigned, 9, 2);
pub(super) const TO: Operand = Operand::new(Kind::Unsigned, 21, 5);
pub(super) const BO: Operand = Operand::new(Kind::Unsigned, 21, 5);
pub(super) const BD: Operand = Operand::new(Kind::Displacement, 0, 16).in_steps_of(4);
pub(super) const LI: Operand = Operand::new(Kind::Displacement, 0, 26).in_steps_of(4);

/// Every register operand lies where one of these does.
pub(super) const REGISTER_FIELDS: [Operand; 4] = [FRC, FRB, FRA, FRT];

/// Values of BO. The first two have room for a hint in their two low bits.
pub(super) const BO_IF_CLEAR: i32 = 0b00100;
pub(super) const BO_IF_SET: i32 = 0b01100;
pub(super) const BO_COUNT_LEFT: i32 = 0b10000;
pub(super) const BO_COUNT_DONE: i32 = 0b10010;
pub(super) const BO_ALWAYS: i32 = 0b10100;
pub(super) const BO_HINT: i32 = 0b00011;

impl Kind {
    const fn is_signed(self) -> bool {
        matches!(self, Kind::Signed | Kind::Upper | Kind::Offset | Kind::Displacement)
    }
}

impl Operand {
    const fn new(kind: Kind, shift: u8, bits: u8) -> Operand {
        let (main_mask, half) = (((1 << bits) - 1) << shift, 1 << (bits - 1));
        let least = if kind.is_signed() { -half } else { 0 };
        let most = if kind.is_signed() && !matches!(kind, Kind::Upper) { half - 1 } else { 2 * half - 1 };
        Operand { kind, shift, bits, step: 1, sixth_bit: 0, main_mask, least, most, reads: false, writes: false }
    }

    const fn in_steps_of(self, step: u8) -> Operand {
        let low = step as u32 - 1;
        Operand { step, main_mask: self.main_mask & !(low << self.shift), most: self.most & !(low as i32), ..self }
    }

    const fn with_sixth_bit(self, bit: u8) -> Operand {
        Operand { sixth_bit: 1 << bit, most: 63, ..self }
    }

    const fn read(self) -> Operand {
        Operand { reads: true, ..self }
    }

    const fn written(self) -> Operand {
        Operand { writes: true, ..self }
    }

    pub const fn is_register(self) -> bool {
        matches!(self.kind, Kind::Gpr | Kind::Base | Kind::Fpr | Kind::Vr | Kind::Vsr { .. })
    }

    /// For a register operand: its class, its place in `REGISTER_FIELDS`, and a bit for each register that it can name.
    pub const fn registers(self) -> Option<(RegClass, usize, u32)> {
        if !self.is_register() {
            return None;
        }
        let regs = if matches!(self.kind, Kind::Base) { !1 } else { !0 };
        Some((self.as_register().class, ((self.shift - FRC.shift) / self.bits) as usize, regs))
    }

    pub const fn as_register(self) -> RegisterField {
        let (class, zero) = match self.kind {
            Kind::Gpr => (RegClass::Int, Some(Reg::int(0))),
            Kind::Base => (RegClass::Int, if self.writes { None } else { Some(ZERO) }),
            _ => (RegClass::Float, Some(Reg::float(0))),
        };
        RegisterField { shift: self.shift, class, zero }
    }

    pub const fn step(self) -> i32 {
        self.step as i32
    }

    pub const fn range(self) -> RangeInclusive<i32> {
        self.least..=self.most
    }

    #[inline(always)]
    pub fn holds(self, value: i32) -> bool {
        self.range().contains(&value) && value & (self.step() - 1) == 0
    }

    /// The bits of the word that it takes up.
    pub const fn mask(self) -> u32 {
        self.main_mask | self.sixth_bit as u32
    }

    /// `word` with `value` in this field.
    #[inline(always)]
    pub const fn insert(self, word: u32, value: i32) -> u32 {
        word & !self.mask() | self.place(value)
    }

    #[inline(always)]
    pub const fn field(self) -> Field {
        Field { mask: self.main_mask, shift: self.shift, sixth_bit: self.sixth_bit }
    }

    #[inline(always)]
    pub const fn place(self, value: i32) -> u32 {
        self.field().place(value)
    }

    /// Like `extract`, for a field that names a register, a CR field or a CR bit.
    #[inline(always)]
    pub const fn number(self, word: u32) -> u8 {
        ((word & self.main_mask) >> self.shift) as u8
    }

    #[inline(always)]
    pub const fn extract(self, word: u32) -> i32 {
        let value = ((word & self.main_mask) >> self.shift) as i32 | ((word & self.sixth_bit as u32 != 0) as i32) << 5;
        let unused = if self.kind.is_signed() { 32 - self.bits } else { 0 };
        value << unused >> unused
    }
}
