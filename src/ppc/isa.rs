//! Placing, patching and reading finished PowerPC code.

use byteorder::{BigEndian, ByteOrder};

use super::branch::{retarget_b, retarget_bc};
use crate::codegen::code::RelocationKind;
use crate::codegen::isa::{Class, Disassembly, Isa, OutOfReach, Patch};
use crate::lir::Likelihood;
use crate::target::{HintEncoding, Reg, Target};

struct Ppc {
    hints: HintEncoding,
}

pub(crate) fn isa(target: Target) -> &'static dyn Isa {
    match target.cpu().spec().hints {
        HintEncoding::None => &Ppc { hints: HintEncoding::None },
        HintEncoding::YBit => &Ppc { hints: HintEncoding::YBit },
        HintEncoding::AtBits => &Ppc { hints: HintEncoding::AtBits },
    }
}

fn displacement(address: u64, target: u64) -> i64 {
    target.wrapping_sub(address) as i64
}

impl Isa for Ppc {
    fn relocate(&self, kind: RelocationKind, bytes: &mut [u8], address: u64, symbol: u64) -> Result<(), OutOfReach> {
        let word = BigEndian::read_u32(bytes);
        let absolute = u32::try_from(symbol).ok();
        let word = match kind {
            RelocationKind::Branch => retarget_b(word, displacement(address, symbol)),
            RelocationKind::High16Adjusted => absolute.map(|symbol| word & !0xffff | symbol.wrapping_add(0x8000) >> 16),
            RelocationKind::Low16 => absolute.map(|symbol| word & !0xffff | symbol & 0xffff),
            RelocationKind::Absolute32 => absolute,
        };
        BigEndian::write_u32(bytes, word.ok_or(OutOfReach)?);
        Ok(())
    }

    fn veneer_len(&self) -> u32 {
        16
    }

    fn write_veneer(&self, bytes: &mut [u8], _address: u64, cell: u64) {
        let cell = cell as u32;
        let words =
            [0x3d80_0000 | cell.wrapping_add(0x8000) >> 16, 0x840c_0000 | cell & 0xffff, 0x7c09_03a6, 0x4e80_0420];
        BigEndian::write_u32_into(&words, &mut bytes[..16]);
    }

    fn veneer_register(&self) -> Reg {
        Reg::int(12)
    }

    fn retarget_jump(&self, bytes: &[u8], address: u64, target: u64) -> Option<Patch> {
        let word = retarget_b(BigEndian::read_u32(bytes), displacement(address, target))?;
        Some(Patch { address, bytes: word.to_be_bytes() })
    }

    fn retarget_guard(&self, bytes: &[u8], address: u64, target: u64, hint: Likelihood) -> Option<Patch> {
        let word = retarget_bc(BigEndian::read_u32(bytes), displacement(address, target), self.hints, hint)?;
        Some(Patch { address, bytes: word.to_be_bytes() })
    }

    fn disassemble(&self, bytes: &[u8], _address: u64) -> Disassembly {
        Disassembly { len: 4, text: alloc::format!(".long {:#010x}", BigEndian::read_u32(bytes)), target: None }
    }

    fn classify(&self, _bytes: &[u8]) -> Class {
        Class { len: 4, loads: false, stores: false, branches: false }
    }

    fn return_instruction(&self) -> &'static [u8] {
        &[0x4e, 0x80, 0x00, 0x20]
    }

    fn trap_instruction(&self) -> &'static [u8] {
        &[0x7f, 0xe0, 0x00, 0x08]
    }
}
