//! The machine state that instructions read and write, apart from memory.

use core::ops::{BitOr, BitOrAssign};

use crate::target::{Reg, RegClass, RegSet};

/// A set of registers, CR fields and XER bits. The FPSCR is left out, since nothing changes places with an instruction that moves it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resources {
    ints: u32,
    floats: u32,
    special: u32,
}

impl Resources {
    pub const COUNT: usize = Reg::COUNT + 16;
    pub const NONE: Resources = Resources::special(0);
    /// All eight fields.
    pub const CR: Resources = Resources::special(0xff);
    pub const CA: Resources = Resources::special(1 << 8);
    pub const OV: Resources = Resources::special(1 << 9);
    pub const SO: Resources = Resources::special(1 << 10);
    pub const XER: Resources = Resources::CA.union(Resources::OV).union(Resources::SO);
    pub const LR: Resources = Resources::special(1 << 11);
    pub const CTR: Resources = Resources::special(1 << 12);

    #[inline(always)]
    const fn special(special: u32) -> Resources {
        Resources { ints: 0, floats: 0, special }
    }

    /// The registers of each class whose numbers are the ones of a word.
    #[inline(always)]
    pub const fn numbered(ints: u32, floats: u32) -> Resources {
        Resources { ints, floats, special: 0 }
    }

    #[inline(always)]
    pub const fn reg(reg: Reg) -> Resources {
        Resources::regs(RegSet::of(reg))
    }

    #[inline(always)]
    pub const fn regs(regs: RegSet) -> Resources {
        Resources::numbered(regs.word(RegClass::Int), regs.word(RegClass::Float))
    }

    /// The fields whose numbers are the ones of `fields`.
    #[inline(always)]
    pub const fn cr_fields(fields: u8) -> Resources {
        Resources::special(fields as u32)
    }

    #[inline(always)]
    pub const fn cr_field(field: u8) -> Resources {
        Resources::special(1 << (field % 8))
    }

    #[inline(always)]
    pub const fn union(self, other: Resources) -> Resources {
        Resources {
            ints: self.ints | other.ints,
            floats: self.floats | other.floats,
            special: self.special | other.special,
        }
    }

    #[inline(always)]
    pub const fn without(self, other: Resources) -> Resources {
        self.within(Resources { ints: !other.ints, floats: !other.floats, special: !other.special })
    }

    #[inline(always)]
    pub const fn within(self, other: Resources) -> Resources {
        Resources {
            ints: self.ints & other.ints,
            floats: self.floats & other.floats,
            special: self.special & other.special,
        }
    }

    #[inline(always)]
    #[cfg(feature = "std")]
    pub const fn gprs(self) -> Resources {
        Resources::numbered(self.ints, 0)
    }

    /// The numbers of its registers as the ones of a word, whatever their class.
    #[inline(always)]
    pub const fn numbers(self) -> u32 {
        self.ints | self.floats
    }

    /// Calls `visit` with each member, as a number below `COUNT`. A register's is its index.
    #[inline(always)]
    pub fn each(self, mut visit: impl FnMut(usize)) {
        let Resources { mut ints, mut floats, mut special } = self;
        let mut first = 0;
        loop {
            for index in members(ints) {
                visit(first + index);
            }
            if floats | special == 0 {
                return;
            }
            (ints, floats, special, first) = (floats, special, 0, first + 32);
        }
    }

    #[cfg(feature = "std")]
    pub fn has(self, index: usize) -> bool {
        [self.ints, self.floats, self.special][index / 32] >> (index % 32) & 1 == 1
    }

    #[inline(always)]
    pub const fn intersects(self, other: Resources) -> bool {
        let both = self.within(other);
        both.ints | both.floats | both.special != 0
    }
}

/// The positions of the ones in `set`, from the highest down.
#[inline(always)]
pub(super) fn members(set: u32) -> Members {
    Members(set)
}

pub(super) struct Members(u32);

impl Iterator for Members {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let highest = self.0.checked_ilog2()?;
        self.0 ^= 1 << highest;
        Some(highest as usize)
    }
}

impl BitOr for Resources {
    type Output = Resources;

    #[inline(always)]
    fn bitor(self, other: Resources) -> Resources {
        self.union(other)
    }
}

impl BitOrAssign for Resources {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Resources) {
        *self = self.union(other);
    }
}
