//! One instruction on physical registers, as its bytes.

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inst {
    bytes: [u8; 14],
    len: u8,
    pub(super) flags: FlagUse,
}

impl Inst {
    #[inline]
    pub(super) fn new(opcode: Opcode, Operands { ty, reg, rm, imm, cond }: Operands) -> Inst {
        let row = opcode.row();
        let mut inst = Inst { flags: row.flags, ..Inst::default() };
        match (row.prefix, ty) {
            (Prefix::Always(byte), _) => inst.push(byte),
            (Prefix::OfType, Type::F32) => inst.push(0xf3),
            (Prefix::OfType, Type::F64) => inst.push(0xf2),
            _ => {}
        }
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
        let rex = u8::from(ty == Type::I64) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        let high_byte_reg = match row.byte_operand {
            ByteOperand::None => false,
            ByteOperand::Reg => reg >= 4,
            ByteOperand::Rm => matches!(rm, Rm::Reg(_)) && base >= 4,
        };
        if rex != 0 || high_byte_reg {
            inst.push(0x40 | rex);
        }
        if row.code > 0xff {
            inst.push(0x0f);
        }
        let (imm_bytes, shrunk) = match row.immediate {
            Immediate::None => (0, 0),
            Immediate::Bytes(bytes) => (bytes, 0),
            Immediate::Shortest if i8::try_from(imm).is_ok() => (1, 2),
            Immediate::Shortest => (4, 0),
        };
        inst.push(row.code as u8 + cond.0 + shrunk + if row.form == Form::InOpcode { base & 7 } else { 0 });
        match (row.form, rm) {
            (Form::InOpcode | Form::Bare, _) => {}
            (_, Rm::Mem(mem)) => inst.push_address(reg & 7, mem),
            _ => inst.push(0b11 << 6 | (reg & 7) << 3 | base & 7),
        }
        inst.push_integer(imm, imm_bytes);
        inst
    }

    #[inline]
    fn push_address(&mut self, reg: u8, Mem { base, index, offset }: Mem) {
        // In the place of a register, sp's number means "a SIB byte follows" or "no index", and bp's "no base".
        const SIB: u8 = 4;
        const NO_BASE: u8 = 5;
        debug_assert!(index.is_none_or(|(index, shift)| index != SP && shift < 4));
        let base = base.map(|base| base.number() & 7);
        let (mode, offset_bytes) = match base {
            None => (0b00, 4),
            Some(base) if offset == 0 && base != NO_BASE => (0b00, 0),
            Some(_) if i8::try_from(offset).is_ok() => (0b01, 1),
            Some(_) => (0b10, 4),
        };
        let base = base.unwrap_or(NO_BASE);
        if index.is_some() || base == SIB {
            let (index, shift) = index.map_or((SIB, 0), |(index, shift)| (index.number() & 7, shift));
            self.push(mode << 6 | reg << 3 | SIB);
            self.push(shift << 6 | index << 3 | base);
        } else {
            self.push(mode << 6 | reg << 3 | base);
        }
        self.push_integer(offset.into(), offset_bytes);
    }

    #[inline]
    fn push(&mut self, byte: u8) {
        self.bytes[usize::from(self.len)] = byte;
        self.len += 1;
    }

    #[inline]
    fn push_integer(&mut self, value: i64, bytes: u8) {
        value.to_le_bytes().into_iter().take(bytes.into()).for_each(|byte| self.push(byte));
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}
