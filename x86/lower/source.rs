//! The operand that may be a register or memory, and the addressing modes.

use super::Cx;
use crate::codegen::vcode::VReg;
use crate::lir::{Op, Type, Value};
use crate::x86::op::{Address, Base};

#[derive(Clone, Copy, Default)]
pub(super) struct Source {
    pub address: Option<Address>,
    pub regs: [Option<VReg>; 2],
    pub imm: i32,
    /// The load that it stands for.
    pub load: Option<Value>,
}

impl From<VReg> for Source {
    fn from(vreg: VReg) -> Source {
        Source { regs: [Some(vreg), None], ..Source::default() }
    }
}

impl Source {
    pub fn immediate(imm: i32) -> Source {
        Source::default().with(imm)
    }

    /// The memory at a register that the caller gives as an operand itself.
    pub fn at_operand() -> Source {
        Source { address: Some(Address { base: Base::Register, shift: None, offset: 0 }), ..Source::default() }
    }

    pub fn with(self, imm: i32) -> Source {
        Source { imm, ..self }
    }

    /// `value`, left in memory if it is a load that can wait until here. SSE would want a vector aligned.
    #[inline(always)]
    pub fn of(cx: &mut Cx<'_>, value: Value) -> Source {
        match cx.sinkable(value, Op::Load).filter(|load| load.ty != Type::V128) {
            Some(load) => Source { load: Some(value), ..Source::at(cx, load.args[0], load.access().offset) },
            None => cx.vreg(value).into(),
        }
    }

    /// The memory at `base + offset`.
    pub fn at(cx: &mut Cx<'_>, base: Value, offset: i32) -> Source {
        let (base, offset) = without_addend(cx, base, offset);
        match cx.nearby(base, Op::Add).filter(|add| cx.immediate(add.args[1]).is_none()) {
            Some(add) => Source::at_sum(cx, add.args[0], add.args[1], offset),
            None => Source::from_parts(cx, base, None, offset),
        }
    }

    /// The memory at `x + y + offset`.
    pub fn at_sum(cx: &mut Cx<'_>, x: Value, y: Value, offset: i32) -> Source {
        let suits_index = |value| (scaled(cx, value).1, cx.function.insts[value].op != Op::Slot);
        let (base, index) = if suits_index(x) > suits_index(y) { (y, x) } else { (x, y) };
        let (base, offset) = without_addend(cx, base, offset);
        Source::from_parts(cx, base, Some(scaled(cx, index)), offset)
    }

    #[inline(always)]
    fn from_parts(cx: &mut Cx<'_>, base: Value, index: Option<(Value, u8)>, offset: i32) -> Source {
        let absolute = cx.immediate(base).filter(|_| cx.target.word_bytes() == 4);
        let (kind, base, offset) = match (cx.slot_area(base).filter(|_| fits_frame(offset)), absolute) {
            (Some(area), _) => (Base::Frame(area), None, offset),
            (_, Some(address)) => (Base::None, None, offset.wrapping_add(address)),
            _ => (Base::Register, Some(cx.vreg(without_extension(cx, base))), offset),
        };
        let address = Some(Address { base: kind, shift: index.map(|index| index.1), offset });
        let regs = [base, index.map(|index| cx.vreg(without_extension(cx, index.0)))];
        Source { address, regs, ..Source::default() }
    }
}

/// Whether `offset` can be added to that of any slot without leaving 32 bits.
fn fits_frame(offset: i32) -> bool {
    offset < 1 << 29
}

/// Whether the upper half of the register that holds the `i` `value` is clear. An instruction that writes 32 bits
/// clears it, and so do the allocator's copies and reloads.
pub(super) fn is_zero_extended(cx: &Cx<'_>, value: Value) -> bool {
    use Op::*;
    let inst = &cx.function.insts[value];
    matches!(inst.op, Add | Sub | Mul | And | Or | Xor | Shl | Shr | ShrU | Select | Load8U | Load16U)
        || cx.loads_whole(inst)
}

/// The `i` whose register serves for `value`, or else `value`.
fn without_extension(cx: &Cx<'_>, value: Value) -> Value {
    let narrow = cx.nearby(value, Op::UToI64).map(|extension| extension.args[0]);
    narrow.filter(|&narrow| is_zero_extended(cx, narrow)).unwrap_or(value)
}

/// Moves a constant that `base` adds into `offset`.
fn without_addend(cx: &Cx<'_>, base: Value, offset: i32) -> (Value, i32) {
    let moved =
        cx.nearby(base, Op::Add).and_then(|add| Some((add.args[0], cx.immediate(add.args[1])?.checked_add(offset)?)));
    moved.unwrap_or((base, offset))
}

/// `value` as an index, and the shift that the addressing mode can do for it.
pub(super) fn scaled(cx: &Cx<'_>, value: Value) -> (Value, u8) {
    match cx.nearby(value, Op::Shl).map(|shift| (shift.args[0], cx.immediate(shift.args[1]))) {
        Some((index, Some(shift @ 1..=3))) => (index, shift as u8),
        _ => (value, 0),
    }
}
