//! The PowerPC back end.

mod branch;
mod dependence;
mod disassemble;
mod encoder;
mod inst;
mod isa;
mod operand;
mod peephole;
mod resource;
mod row;
mod table;
#[cfg(test)]
mod tests;

use branch::{Cond, CrBit};
use encoder::Assembler;
use inst::{Inst, ZERO};
pub(crate) use isa::isa;
use table::Opcode;
