//! How 32-bit code reaches data wherever it is put, though no address can count from the instruction pointer.

use super::inst::{Inst, Mem, Operands, Rm};
use super::table::Opcode;
use crate::codegen::code::{RelocationKind, Unwind};
use crate::target::Reg;

/// Instructions that leave their own address in `base`, and the flags alone. CPUs know that a call to the next
/// instruction is no real one.
pub(super) fn locate(base: Reg) -> [(Inst, Unwind); 2] {
    let pop = Inst::new(Opcode::Pop, Operands { rm: Rm::Reg(base), ..Operands::NONE });
    [(Inst::new(Opcode::Call, Operands::NONE), Unwind::Grew(4)), (pop, Unwind::Grew(-4))]
}

/// The instruction that comes right after those, with the kind of its field. `operands` has an address with no base.
pub(super) fn reach(opcode: Opcode, operands: Operands, base: Reg) -> (Inst, RelocationKind) {
    let Rm::Mem(mem) = operands.rm else { unreachable!("data is in memory") };
    // The offset makes the field four bytes long.
    let inst =
        Inst::new(opcode, Operands { rm: Rm::Mem(Mem { base: Some(base), offset: i32::MAX, ..mem }), ..operands });
    let [_, (pop, _)] = locate(base);
    (inst, RelocationKind::RelativeBack32((pop.bytes().len() + inst.bytes().len() - 4) as u8))
}
