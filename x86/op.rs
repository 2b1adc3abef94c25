//! What lowering produces: instructions and short sequences whose registers are yet to be chosen.

use super::inst::Cond;
use super::table::Opcode;
use crate::codegen::frame::Area;
use crate::lir::{Trap, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) enum X86Op {
    /// One instruction. Its operands are the register of a `RegRm` form, and then those of its source.
    Plain(Plain),
    /// A `Plain` load that names a label for its fault.
    TryLoad(Plain),
    /// A `Plain` store that does.
    TryStore(Plain),
    /// The first operand becomes a copy of the second, and then the instruction changes it. Further operands are those
    /// of the source of a `RegRm` form.
    TwoAddress(Plain),
    /// Like `TwoAddress`, but the result may have the register of either input.
    Commutative(Plain),
    /// A `Commutative` addition whose flags do not matter, so that `lea` can spare it the copy.
    Sum(Plain),
    /// A `Plain` conversion that writes only part of its register, which is cleared so as to wait for nothing.
    Partial(Plain),
    /// The first operand becomes the second, shifted by this count or by cl, and filled from the third.
    Funnel(Opcode, i32),
    /// The first operand becomes the second, shifted by the third.
    ShiftBy(Opcode, Type),
    /// Divides the accumulator by the first operand.
    Divide {
        signed: bool,
        ty: Type,
    },
    TrapIf(Cond, Trap),
    /// Applies the opcode and the last operand to the memory at the third, by a `cmpxchg` loop. The first, which is the
    /// accumulator, gets the old value, and the second the new.
    AtomicLoop(Opcode, Type),
    /// Keeps earlier stores before later loads.
    Fence,
    /// The first operand becomes the second if the condition holds, else the third.
    Select(Cond, Type),
    /// The operand becomes 1 or 0.
    Truth(Cond),
    /// Nothing, if the two operands have one register.
    Copy(Type),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plain {
    pub opcode: Opcode,
    pub ty: Type,
    /// Where the register-or-memory operand is, if not in a register.
    pub address: Option<Address>,
    pub imm: i32,
}

/// The shape of an address, whose registers are operands: the base and then the index.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub base: Base,
    /// How far left the index is shifted, if there is one.
    pub shift: Option<u8>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    None,
    Register,
    Frame(Area),
}
