//! The machine state that instructions read and write, apart from memory.

use core::ops::{BitOr, BitOrAssign};

use crate::target::{Reg, RegClass, RegSet};

/// A set of registers, CR fields and XER bits. The FPSCR is left out, since generated code never consults it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resources {
    regs: u64,
    special: u16,
}

impl Resources {
    pub const COUNT: usize = Reg::COUNT + u16::BITS as usize;
    pub const NONE: Resources = Resources::special(0);
    /// All eight fields.
    pub const CR: Resources = Resources::special(0xff);
    pub const CA: Resources = Resources::special(1 << 8);
    pub const OV: Resources = Resources::special(1 << 9);
    pub const SO: Resources = Resources::special(1 << 10);
    pub const XER: Resources = Resources::CA.union(Resources::OV).union(Resources::SO);
    pub const LR: Resources = Resources::special(1 << 11);
    pub const CTR: Resources = Resources::special(1 << 12);

    /// Every floating-point and vector register.
    pub const FLOATS: Resources = Resources { regs: RegSet::class(RegClass::Float).bits(), special: 0 };

    const fn special(special: u16) -> Resources {
        Resources { regs: 0, special }
    }

    pub const fn reg(reg: Reg) -> Resources {
        Resources { regs: 1 << reg.index(), special: 0 }
    }

    pub fn regs(regs: RegSet) -> Resources {
        Resources { regs: regs.bits(), special: 0 }
    }

    pub const fn cr_field(field: u8) -> Resources {
        Resources::special(1 << (field % 8))
    }

    pub const fn union(self, other: Resources) -> Resources {
        Resources { regs: self.regs | other.regs, special: self.special | other.special }
    }

    pub const fn without(self, other: Resources) -> Resources {
        Resources { regs: self.regs & !other.regs, special: self.special & !other.special }
    }

    pub const fn within(self, other: Resources) -> Resources {
        Resources { regs: self.regs & other.regs, special: self.special & other.special }
    }

    /// The members as numbers below `COUNT`. A register's is its index.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = usize> {
        members(self.regs).chain(members(self.special.into()).map(|index| Reg::COUNT + index))
    }

    pub fn has(self, index: usize) -> bool {
        self.bits() >> index & 1 == 1
    }

    fn bits(self) -> u128 {
        u128::from(self.regs) | u128::from(self.special) << Reg::COUNT
    }

    pub const fn intersects(self, other: Resources) -> bool {
        self.regs & other.regs | (self.special & other.special) as u64 != 0
    }
}

/// The positions of the ones in `set`, from the lowest up.
#[inline]
pub(super) fn members(mut set: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

impl BitOr for Resources {
    type Output = Resources;

    fn bitor(self, other: Resources) -> Resources {
        self.union(other)
    }
}

impl BitOrAssign for Resources {
    fn bitor_assign(&mut self, other: Resources) {
        *self = self.union(other);
    }
}
