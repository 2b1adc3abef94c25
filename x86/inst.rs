//! One instruction on physical registers, as its bytes.

use super::table::{ByteOperand, FlagUse, Form, Immediate, Opcode, Prefix};
use crate::codegen::code::Code;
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

/// A row of the table, in the form that takes least work to fill in.
#[derive(Clone, Copy)]
struct Template {
    /// The opcode's bytes and any ModRM byte, with the first lowest. The registers go in the last.
    bits: u32,
    /// Where the opcode's last byte and the last byte of all are in `bits`.
    opcode_shift: u8,
    last_shift: u8,
    /// The bits of the `reg` operand's number that count, and those that the `rm` operand gives the last byte.
    reg_mask: u8,
    rm_mask: u8,
    /// For each of the two, the bits of its number that call for a REX prefix because it is a byte.
    byte_masks: [u8; 2],
    imm_bytes: u8,
    may_shrink: bool,
    prefix: Prefix,
    is_vex: bool,
    flags: FlagUse,
}

static TEMPLATES: [Template; Opcode::ALL.len()] = {
    let (mut all, mut index) = ([Template::of(Opcode::ALL[0]); Opcode::ALL.len()], 0);
    while index < all.len() {
        all[index] = Template::of(Opcode::ALL[index]);
        index += 1;
    }
    all
};

impl Template {
    const fn of(opcode: Opcode) -> Template {
        let (row, code) = (opcode.row(), opcode.row().code);
        let is_vex = matches!(row.form, Form::Vex);
        let code = if is_vex { code & 0xff } else { code };
        let opcode_shift = (code | 1).ilog2() as u8 & !7;
        let bits = code.swap_bytes() >> (24 - opcode_shift);
        let (digit, last_shift, reg_mask, rm_mask) = match row.form {
            Form::RegRm | Form::Vex => (0, opcode_shift + 8, 0xf, 0xc7),
            Form::Rm(digit) => (digit, opcode_shift + 8, 0, 0xc7),
            Form::InOpcode => (0, opcode_shift, 0, 7),
            Form::Bare => (0, opcode_shift, 0, 0),
        };
        let byte_masks = match row.byte_operand {
            ByteOperand::None => [0, 0],
            ByteOperand::Reg => [0xc, 0],
            ByteOperand::Rm => [0, 0xc],
        };
        let (imm_bytes, may_shrink) = match row.immediate {
            Immediate::None => (0, false),
            Immediate::Bytes(bytes) => (bytes, false),
            Immediate::Shortest => (4, true),
        };
        let (bits, prefix, flags) = (bits | (digit as u32) << 3 << last_shift, row.prefix, row.flags);
        Template {
            bits,
            opcode_shift,
            last_shift,
            reg_mask,
            rm_mask,
            byte_masks,
            imm_bytes,
            may_shrink,
            prefix,
            is_vex,
            flags,
        }
    }
}

/// What the register-or-memory operand adds to an instruction.
struct Placed {
    /// Its fields of the ModRM byte, and above them any SIB byte.
    bits: u32,
    sib_bytes: u32,
    rex: u8,
    displacement: u64,
    displacement_bytes: u32,
}

impl Placed {
    #[inline(always)]
    fn register(number: u8, rm_mask: u8) -> Placed {
        let bits = ((0b11 << 6 | number & 7) & rm_mask).into();
        Placed { bits, sib_bytes: 0, rex: number >> 3, displacement: 0, displacement_bytes: 0 }
    }

    #[inline(always)]
    fn memory(Mem { base, index, offset }: Mem) -> Placed {
        // In the place of a register, sp's number means "a SIB byte follows" or "no index", and bp's "no base".
        const SIB: u8 = 4;
        const NO_BASE: u8 = 5;
        debug_assert!(index.is_none_or(|(index, shift)| index != SP && shift < 4));
        let number = base.map_or(NO_BASE, Reg::number);
        let (mode, displacement, displacement_bytes) = match base {
            None => (0b00, offset as u32, 4),
            _ if offset == 0 && number & 7 != NO_BASE => (0b00, 0, 0),
            _ if i8::try_from(offset).is_ok() => (0b01, (offset as u8).into(), 1),
            _ => (0b10, offset as u32, 4),
        };
        let (has_sib, low) = (index.is_some() || number & 7 == SIB, number & 7);
        let (index, shift) = index.map_or((SIB, 0), |(index, shift)| (index.number(), shift));
        let bytes = if has_sib { [mode << 6 | SIB, shift << 6 | (index & 7) << 3 | low] } else { [mode << 6 | low, 0] };
        let (bits, rex) = (u16::from_le_bytes(bytes).into(), index >> 3 << 1 | number >> 3);
        Placed { bits, sib_bytes: has_sib.into(), rex, displacement: displacement.into(), displacement_bytes }
    }
}

impl Operands {
    /// Whether `opcode` would name the low byte of a register that is not among the first four.
    #[inline(always)]
    pub fn has_high_byte(&self, opcode: Opcode) -> bool {
        let ([reg_mask, rm_mask], rm) = (TEMPLATES[opcode as usize].byte_masks, self.rm.register_number());
        self.reg.number() & reg_mask | rm & rm_mask != 0
    }
}

impl Rm {
    #[inline(always)]
    fn register_number(self) -> u8 {
        if let Rm::Reg(reg) = self { reg.number() } else { 0 }
    }
}

impl Inst {
    pub(super) fn new(opcode: Opcode, operands: Operands) -> Inst {
        Inst::new_inline(opcode, operands)
    }

    /// The same in line, for where the kind of the operands is known.
    #[inline(always)]
    pub(super) fn new_inline(opcode: Opcode, operands: Operands) -> Inst {
        let (template, Operands { ty, reg, rm, imm, cond }) = (&TEMPLATES[opcode as usize], operands);
        let placed = match rm {
            Rm::Mem(mem) => Placed::memory(mem),
            _ => Placed::register(rm.register_number(), template.rm_mask),
        };
        let (reg, shrinks) = (reg.number() & template.reg_mask, template.may_shrink && i8::try_from(imm).is_ok());
        let opcode_bits = template.bits + (u32::from(cond.0 + 2 * u8::from(shrinks)) << template.opcode_shift);
        // All before the displacement takes at most seven bytes, and the rest at most eight.
        let mut head =
            u64::from(opcode_bits) + (u64::from(placed.bits | u32::from(reg & 7) << 3) << template.last_shift);
        let mut head_bits = u32::from(template.last_shift) + 8 + 8 * placed.sib_bytes;
        let mut prepend = |byte: u8| (head, head_bits) = (head << 8 | u64::from(byte), head_bits + 8);
        let rex = u8::from(ty == Type::I64) << 3 | reg >> 3 << 2 | placed.rex;
        if (rex != 0 || operands.has_high_byte(opcode)) && !template.is_vex {
            prepend(0x40 | rex);
        }
        match (template.prefix, ty) {
            (Prefix::None, _) => {}
            // Three bytes stand for the prefix, REX and the escape 0x0f38, and name a third register.
            (Prefix::Always(byte), _) if template.is_vex => {
                let implied = 1 + u8::from(byte != 0x66) + u8::from(byte == 0xf2);
                [rex >> 3 << 7 | (!imm as u8 & 15) << 3 | implied, !rex << 5 | 2, 0xc4].into_iter().for_each(prepend);
            }
            (Prefix::Always(byte), _) => prepend(byte),
            (Prefix::OfType, Type::F32) => prepend(0xf3),
            (Prefix::OfType, Type::F64) => prepend(0xf2),
            _ => {}
        }
        let rest = placed.displacement | (imm as u64) << (8 * placed.displacement_bytes);
        let all = u128::from(head | rest << head_bits) | u128::from(rest >> (64 - head_bits)) << 64;
        let [bytes @ .., _, _] = all.to_le_bytes();
        let len = (head_bits / 8 + placed.displacement_bytes) as u8 + if shrinks { 1 } else { template.imm_bytes };
        Inst { bytes, len, flags: template.flags }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.len.into()
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// Writes it at an offset, and gives its end. A copy of a fixed size needs no call.
    #[inline(always)]
    pub(super) fn write(&self, at: u32, code: &mut Code) -> u32 {
        code.write(at, self.bytes);
        at + self.len()
    }
}
