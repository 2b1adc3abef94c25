//! One instruction on physical registers, as its bytes.

use alloc::vec::Vec;

use super::table::{ByteOperand, FlagUse, Form, Immediate, Opcode, Prefix};
use crate::lir::Type;
use crate::target::Reg;

pub(super) const AX: Reg = Reg::int(0);
pub(super) const CX: Reg = Reg::int(1);
pub(super) const DX: Reg = Reg::int(2);
pub(super) const SP: Reg = Reg::int(4);
pub(super) const R11: Reg = Reg::int(11);

/// A state of the flags, by its number in `jcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cond(pub(super) u8);

impl Cond {
    pub const OVERFLOW: Cond = Cond(0);
    pub const BELOW: Cond = Cond(2);
    pub const EQUAL: Cond = Cond(4);
    pub const ABOVE: Cond = Cond(7);
    pub const SIGN: Cond = Cond(8);
    pub const LESS: Cond = Cond(12);
    pub const GREATER: Cond = Cond(15);

    #[must_use]
    pub const fn inverted(self) -> Cond {
        Cond(self.0 ^ 1)
    }
}

/// `base + (index << shift) + offset`. With no register it is absolute on x86, and relative to the next instruction on
/// x86-64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mem {
    pub base: Option<Reg>,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Mem {
    pub fn at(base: Reg, offset: i32) -> Mem {
        Mem { base: Some(base), index: None, offset }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rm {
    None,
    Reg(Reg),
    Mem(Mem),
}

/// The operands of an instruction. Those that its form lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operands {
    /// `I64` makes it 64 bits wide, and a floating-point type picks the form of an SSE instruction.
    pub ty: Type,
    pub reg: Reg,
    pub rm: Rm,
    pub imm: i64,
    pub cond: Cond,
}

impl Operands {
    pub const NONE: Operands = Operands { ty: Type::I32, reg: AX, rm: Rm::None, imm: 0, cond: Cond(0) };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    /// Those past `len` mean nothing.
    bytes: [u8; 14],
    len: u8,
    pub(super) flags: FlagUse,
}

/// An instruction being put together from its end, so that it can stay in registers. Its first byte is the lowest.
struct Tail {
    bits: u128,
    len: u8,
}

impl Inst {
    #[inline]
    pub(super) fn new(opcode: Opcode, Operands { ty, reg, rm, imm, cond }: Operands) -> Inst {
        let row = opcode.row();
        let reg = match row.form {
            Form::RegRm => reg.number(),
            Form::Rm(digit) => digit,
            Form::InOpcode | Form::Bare => 0,
        };
        let (base, index) = match rm {
            Rm::None => (0, 0),
            Rm::Reg(reg) => (reg.number(), 0),
            Rm::Mem(mem) => (mem.base.map_or(0, Reg::number), mem.index.map_or(0, |index| index.0.number())),
        };
        let (imm_bytes, shrunk) = match row.immediate {
            Immediate::None => (0, 0),
            Immediate::Bytes(bytes) => (bytes, 0),
            Immediate::Shortest if i8::try_from(imm).is_ok() => (1, 2),
            Immediate::Shortest => (4, 0),
        };
        let mut tail = Tail { bits: (imm as u64).into(), len: imm_bytes };
        match (row.form, rm) {
            (Form::InOpcode | Form::Bare, _) => {}
            (_, Rm::Mem(mem)) => tail.prepend_address(reg & 7, mem),
            _ => tail.prepend([0b11 << 6 | (reg & 7) << 3 | base & 7]),
        }
        tail.prepend([row.code as u8 + cond.0 + shrunk + if row.form == Form::InOpcode { base & 7 } else { 0 }]);
        if row.code > 0xff {
            tail.prepend([0x0f]);
        }
        let rex = u8::from(ty == Type::I64) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        let high_byte_reg = match row.byte_operand {
            ByteOperand::None => false,
            ByteOperand::Reg => reg >= 4,
            ByteOperand::Rm => matches!(rm, Rm::Reg(_)) && base >= 4,
        };
        if rex != 0 || high_byte_reg {
            tail.prepend([0x40 | rex]);
        }
        match (row.prefix, ty) {
            (Prefix::Always(byte), _) => tail.prepend([byte]),
            (Prefix::OfType, Type::F32) => tail.prepend([0xf3]),
            (Prefix::OfType, Type::F64) => tail.prepend([0xf2]),
            _ => {}
        }
        let [bytes @ .., _, _] = tail.bits.to_le_bytes();
        Inst { bytes, len: tail.len, flags: row.flags }
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// A copy of a fixed size needs no call.
    #[inline]
    pub(super) fn append_to(&self, out: &mut Vec<u8>) {
        let end = out.len() + usize::from(self.len);
        out.extend_from_slice(&self.bytes);
        out.truncate(end);
    }
}

impl Tail {
    #[inline]
    fn prepend<const N: usize>(&mut self, bytes: [u8; N]) {
        let low = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        (self.bits, self.len) = (self.bits << (8 * N) | u128::from(low), self.len + N as u8);
    }

    #[inline]
    fn prepend_address(&mut self, reg: u8, Mem { base, index, offset }: Mem) {
        // In the place of a register, sp's number means "a SIB byte follows" or "no index", and bp's "no base".
        const SIB: u8 = 4;
        const NO_BASE: u8 = 5;
        debug_assert!(index.is_none_or(|(index, shift)| index != SP && shift < 4));
        let base = base.map(|base| base.number() & 7);
        let mode = match base {
            Some(base) if offset == 0 && base != NO_BASE => 0b00,
            Some(_) if i8::try_from(offset).is_ok() => {
                self.prepend([offset as u8]);
                0b01
            }
            _ => {
                self.prepend(offset.to_le_bytes());
                if base.is_some() { 0b10 } else { 0b00 }
            }
        };
        let base = base.unwrap_or(NO_BASE);
        if index.is_some() || base == SIB {
            let (index, shift) = index.map_or((SIB, 0), |(index, shift)| (index.number() & 7, shift));
            self.prepend([mode << 6 | reg << 3 | SIB, shift << 6 | index << 3 | base]);
        } else {
            self.prepend([mode << 6 | reg << 3 | base]);
        }
    }
}
