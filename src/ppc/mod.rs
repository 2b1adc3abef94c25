//! The PowerPC back end.

#![cfg_attr(feature = "only-750", allow(dead_code, reason = "the table has no vector instructions"))]

mod atomic;
mod backend;
mod branch;
mod decoder;
mod dependence;
mod disassemble;
mod encoder;
mod frame;
mod gate;
mod inst;
mod isa;
mod linkage;
mod lower;
#[cfg(feature = "object")]
mod object;
mod op;
mod operand;
#[cfg(feature = "std")]
mod operation;
mod peephole;
mod repertoire;
mod resource;
mod row;
mod schedule;
mod table;
#[cfg(test)]
mod tests;

use branch::{Cond, CrBit};
pub(crate) use decoder::decoder;
use encoder::Assembler;
pub(crate) use gate::gate;
pub(crate) use inst::Inst;
use inst::{Template, ZERO};
pub(crate) use isa::isa;
#[cfg(all(native_engine, not(target_arch = "x86_64")))]
pub(crate) use linkage::load_immediate;
#[cfg(feature = "object")]
pub(crate) use object::accessor;
#[cfg(feature = "std")]
pub(crate) use operation::{Factor, Goal, Operation, Sum, Test, Transfer};
pub(crate) use resource::Resources;
pub(crate) use table::Opcode;

use crate::target::{Endian, Features, HintEncoding};

/// The back end, for the code generator to be instantiated with. Its fields are what encoding needs of the target.
#[derive(Clone, Copy)]
pub(crate) struct Ppc {
    lacks: Features,
    hints: HintEncoding,
    endian: Endian,
}
