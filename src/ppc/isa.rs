//! Placing, patching and reading finished PowerPC code.

use alloc::vec::Vec;

use byteorder::{BigEndian, ByteOrder};

use super::branch::{retarget_b, retarget_bc};
use super::disassemble::disassemble;
use super::operand::SI;
use super::row::Action;
use super::{Inst, Opcode};
use crate::codegen::code::RelocationKind;
use crate::codegen::isa::{Class, Disassembly, Gate, Isa, OutOfReach, Patch};
use crate::lir::Likelihood;
use crate::target::{HintEncoding, Reg, Target};

/// Free at every branch and call, so long branches and veneers build addresses in it.
pub(super) const SCRATCH: Reg = Reg::int(12);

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

/// The upper half of `address`, with the carry that makes up for a sign-extended lower half.
fn high_adjusted(address: u32) -> i32 {
    (address.wrapping_add(0x8000) >> 16) as i32
}

fn low(address: u32) -> i32 {
    (address as i16).into()
}

/// Classifies the 32-bit instructions that other compilers emit but the table lacks, by their place in the opcode map.
fn foreign_action(word: u32) -> Action {
    let extended = word >> 1 & 0x3ff;
    let primary = match word >> 26 {
        // Indexed accesses are in the same order as those with a displacement.
        31 if extended % 32 == 23 => 32 + extended / 32,
        primary => primary,
    };
    match primary {
        16 | 18 => Action::Branch,
        19 if matches!(extended, 16 | 528) => Action::Branch,
        32..=35 | 40..=43 | 46 | 48..=51 => Action::Load(0),
        36..=39 | 44 | 45 | 47 | 52..=55 | 62 => Action::Store(0),
        _ => Action::None,
    }
}

impl Isa for Ppc {
    fn relocate(&self, kind: RelocationKind, bytes: &mut [u8], address: u64, symbol: u64) -> Result<(), OutOfReach> {
        let word = BigEndian::read_u32(bytes);
        let absolute = u32::try_from(symbol).ok();
        let word = match kind {
            RelocationKind::Branch => retarget_b(word, displacement(address, symbol)),
            RelocationKind::High16Adjusted => absolute.map(|symbol| SI.insert(word, high_adjusted(symbol))),
            RelocationKind::Low16 => absolute.map(|symbol| SI.insert(word, low(symbol))),
            RelocationKind::Absolute32 => absolute,
            RelocationKind::Relative32 | RelocationKind::Absolute64 => unreachable!("ppc32 has no {kind:?} fields"),
        };
        BigEndian::write_u32(bytes, word.ok_or(OutOfReach)?);
        Ok(())
    }

    fn veneer_len(&self) -> u32 {
        16
    }

    fn write_veneer(&self, bytes: &mut [u8], _address: u64, cell: u64) {
        let cell = cell as u32;
        let veneer = [
            Inst::lis(SCRATCH, high_adjusted(cell)),
            Inst::new(Opcode::Lwzu, &[Reg::int(0), SCRATCH], &[low(cell)]),
            Inst::new(Opcode::Mtctr, &[Reg::int(0)], &[]),
            Inst::bctr(),
        ];
        BigEndian::write_u32_into(&veneer.map(Inst::encode), &mut bytes[..self.veneer_len() as usize]);
    }

    fn veneer_register(&self) -> Reg {
        SCRATCH
    }

    fn gate(&self, gate: &Gate) -> Vec<u8> {
        super::gate::gate(gate)
    }

    fn retarget_jump(&self, bytes: &[u8], address: u64, target: u64) -> Option<Patch> {
        let word = retarget_b(BigEndian::read_u32(bytes), displacement(address, target))?;
        Some(Patch { address, bytes: word.to_be_bytes() })
    }

    fn retarget_guard(&self, bytes: &[u8], address: u64, target: u64, hint: Likelihood) -> Option<Patch> {
        let word = retarget_bc(BigEndian::read_u32(bytes), displacement(address, target), self.hints, hint)?;
        Some(Patch { address, bytes: word.to_be_bytes() })
    }

    fn disassemble(&self, bytes: &[u8], address: u64) -> Disassembly {
        match bytes.first_chunk() {
            Some(&word) => disassemble(u32::from_be_bytes(word), address, self.hints),
            None => Disassembly::byte(bytes[0]),
        }
    }

    fn instruction_set(&self) -> Vec<&'static str> {
        Opcode::ALL.iter().map(|opcode| opcode.row().mnemonic).collect()
    }

    fn instructions_in(&self, text: &[u8]) -> Vec<&'static str> {
        let instructions = text.chunks_exact(4).filter_map(|word| Inst::decode(BigEndian::read_u32(word)));
        instructions.map(|inst| inst.opcode().row().mnemonic).collect()
    }

    fn classify(&self, bytes: &[u8]) -> Class {
        let action = bytes.first_chunk().map_or(Action::None, |&word| {
            let word = u32::from_be_bytes(word);
            Inst::decode(word).map_or_else(|| foreign_action(word), |inst| inst.opcode().row().action)
        });
        Class {
            len: bytes.len().min(4) as u32,
            loads: matches!(action, Action::Load(_)),
            stores: matches!(action, Action::Store(_)),
            branches: action == Action::Branch,
        }
    }
}
