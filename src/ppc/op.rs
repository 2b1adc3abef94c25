//! What lowering produces: instructions and short sequences whose registers are yet to be chosen.

use super::{Cond, Opcode, Template};
use crate::codegen::frame::Area;
use crate::lir::{Access, MemoryOrder, Op, Trap, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) enum PpcOp {
    /// One instruction, whose registers are the operands in assembler order.
    Plain(Template),
    /// Like `Plain`, but skipped unless cr0 says "equal".
    IfEqual(Template),
    /// A load or store of the first operand, at the second plus the offset.
    Displaced(Opcode, Access),
    /// The first operand becomes the second plus the offset, and the third is loaded or stored there.
    Updating(Opcode, Access),
    /// A load or store of the first operand, at the sum of the rest.
    Indexed(Opcode, Access),
    /// A load or store of the operand, in the frame.
    InFrame(Opcode, Area, Access),
    /// `tw` or one of its like, which compares its operands and may trap.
    Trapping(Template, Trap),
    /// A branch to a trap out of line.
    TrapIf(Cond, Trap),
    /// The first operand becomes the second if the condition holds, else the third.
    Select(Cond, Type),
    /// The first operand becomes the first constant or else the second operand if the condition holds, else the last constant.
    SelectConstant(Cond, Option<i16>, i16),
    /// The first operand becomes the second if the condition holds, else what the instruction makes of the rest.
    Unless(Cond, Template),
    /// The first operand becomes the last if this bit of the CR is clear, else the one between or zero.
    Isel(i32),
    /// Reverses the bytes of the second operand into the first, which must be another register.
    ByteSwap,
    /// The first operand becomes the second, with a field of the third put in by `rlwimi` or `rldimi`.
    Insert(Template),
    /// An atomic operation or a fence, with its result if it has one, and then its operands.
    Atomic(Op, Type, MemoryOrder),
    /// Nothing, if the two operands have one register.
    Copy,
}

#[inline(always)]
pub(super) fn fits_signed(value: i32) -> bool {
    i16::try_from(value).is_ok()
}

#[inline(always)]
pub(super) fn fits_unsigned(value: i32) -> bool {
    u16::try_from(value).is_ok()
}

/// The halves for `addis` and a signed displacement or `addi`: the high one makes up for the low one's sign.
#[inline(always)]
pub(super) fn signed_halves(value: i32) -> (i32, i32) {
    let low = i32::from(value as i16);
    (value.wrapping_sub(low) >> 16, low)
}

/// The halves for `oris` and `ori`, or their like.
#[inline(always)]
pub(super) fn unsigned_halves(value: i32) -> (i32, i32) {
    ((value as u32 >> 16) as i32, value & 0xffff)
}
