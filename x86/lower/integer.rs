//! Integer arithmetic and logic.

use super::Cx;
use super::source::{Source, is_zero_extended, scaled};
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Datum, Inst, Op, Trap, Type, Value};
use crate::x86::inst::{AX, CX, Cond, DX};
use crate::x86::op::{Plain, X86Op};
use crate::x86::table::Opcode;

#[inline]
pub(super) fn arithmetic(cx: &mut Cx<'_>, inst: &Inst) {
    let ([x, y], ty) = (if inst.op == Op::And { cx.best_order(inst) } else { [inst.args[0], inst.args[1]] }, inst.ty);
    if let Some((x, y, offset)) = as_address(cx, inst) {
        let sum = Source::at_sum(cx, x, y, offset);
        return cx.finish(Opcode::Lea, ty, sum);
    }
    match inst.op {
        Op::And if cx.immediate(y) == Some(0xff) && cx.target.word_bytes() == 8 => {
            let x = cx.vreg(x);
            cx.finish(Opcode::Movzx8, Type::I32, x.into());
        }
        Op::And if cx.immediate(y) == Some(0xffff) => {
            let x = cx.vreg(x);
            cx.finish(Opcode::Movzx16, Type::I32, x.into());
        }
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
            let result = cx.result();
            binary(cx, inst, result, X86Op::Sum);
        }
        Op::Shl if cx.immediate(y) == Some(1) => {
            let regs = [cx.result(), cx.vreg(x)];
            cx.combine(X86Op::Sum, Opcode::Add, ty, regs, regs[1].into());
        }
        Op::Shl | Op::Shr | Op::ShrU if cx.immediate(y).is_none() && Opcode::Shlx.is_in(cx.features) => {
            let opcode = match inst.op {
                Op::Shl => Opcode::Shlx,
                Op::Shr => Opcode::Sarx,
                _ => Opcode::Shrx,
            };
            let operands = [cx.result().defined(), cx.vreg(x).used(), cx.vreg(y).used()];
            cx.push(X86Op::ShiftBy(opcode, ty), &operands);
        }
        Op::Shl => shift(cx, inst, [Opcode::Shl, Opcode::ShlImm]),
        Op::Shr => shift(cx, inst, [Opcode::Sar, Opcode::SarImm]),
        Op::ShrU => shift(cx, inst, [Opcode::Shr, Opcode::ShrImm]),
        Op::RotateLeft => shift(cx, inst, [Opcode::Rol, Opcode::RolImm]),
        Op::RotateRight => shift(cx, inst, [Opcode::Ror, Opcode::RorImm]),
        Op::Neg => in_place(cx, inst, Opcode::Neg, 0),
        Op::Not => in_place(cx, inst, Opcode::Not, 0),
        Op::ByteSwap => in_place(cx, inst, Opcode::Bswap, 0),
        Op::Extend8 | Op::Extend16 => {
            let x = cx.vreg(x);
            cx.finish(if inst.op == Op::Extend8 { Opcode::Movsx8 } else { Opcode::Movsx16 }, ty, x.into());
        }
        Op::LeadingZeros | Op::TrailingZeros if !Opcode::Lzcnt.is_in(cx.features) => count_zeros(cx, inst),
        Op::LeadingZeros => count(cx, inst, Opcode::Lzcnt),
        Op::TrailingZeros => count(cx, inst, Opcode::Tzcnt),
        Op::CountOnes => count(cx, inst, Opcode::Popcnt),
        Op::MulHigh | Op::MulHighU | Op::Div | Op::DivU | Op::Rem | Op::RemU => double_width(cx, inst),
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

/// The terms and the offset of a sum with a shift in it, which one `lea` can do.
fn as_address(cx: &Cx<'_>, inst: &Inst) -> Option<(Value, Value, i32)> {
    let (sum, offset) = match (inst.op == Op::Add).then(|| cx.immediate(inst.args[1]))? {
        Some(offset) => cx.fusable(inst.args[0], Op::Add).map_or((inst, 0), |inner| (inner, offset)),
        None => (inst, 0),
    };
    let joins = |term: Value, other: Value| {
        let (shifted, shift) = scaled(cx, term);
        shift > 0 && (shifted == other || cx.fusable(term, Op::Shl).is_some())
    };
    let [x, y, _] = sum.args;
    (joins(x, y) || joins(y, x)).then_some((x, y, offset))
}

/// The forms of `op` with a register or memory, and with a constant.
pub(super) fn opcodes(op: Op) -> [Opcode; 2] {
    match op {
        Op::Add | Op::AddOverflow => [Opcode::Add, Opcode::AddImm],
        Op::Sub | Op::SubOverflow => [Opcode::Sub, Opcode::SubImm],
        Op::Mul | Op::MulOverflow => [Opcode::Imul, Opcode::ImulImm],
        Op::And => [Opcode::And, Opcode::AndImm],
        Op::Or => [Opcode::Or, Opcode::OrImm],
        _ => [Opcode::Xor, Opcode::XorImm],
    }
}

/// A binary operation or an overflow operation, whose flags are then read.
pub(super) fn setting_flags(cx: &mut Cx<'_>, inst: &Inst, result: VReg) {
    binary(cx, inst, result, X86Op::Commutative);
}

/// `addition` says whether the flags of a sum matter.
#[inline(always)]
fn binary(cx: &mut Cx<'_>, inst: &Inst, result: VReg, addition: fn(Plain) -> X86Op) {
    let ([x, y], ty, [opcode, with_immediate]) = (cx.best_order(inst), inst.ty, opcodes(inst.op));
    if let (Opcode::Imul, Some(factor)) = (opcode, cx.immediate(y)) {
        let source = Source::of(cx, x).with(factor);
        return cx.put(X86Op::Plain, with_immediate, ty, &[result.defined()], source);
    }
    let regs = [result, cx.vreg(x)];
    let (opcode, source) = match cx.immediate(y) {
        Some(imm) => (with_immediate, Source::immediate(imm)),
        None => (opcode, Source::of(cx, y)),
    };
    match inst.op {
        Op::Add => cx.combine(addition, opcode, ty, regs, source),
        op if op.commutes() => cx.combine(X86Op::Commutative, opcode, ty, regs, source),
        _ => cx.modify(opcode, ty, regs, source),
    }
}

fn in_place(cx: &mut Cx<'_>, inst: &Inst, opcode: Opcode, imm: i32) {
    let regs = [cx.result(), cx.vreg(inst.args[0])];
    cx.modify(opcode, inst.ty, regs, Source::immediate(imm));
}

/// The CPU wraps the count just as LIR does.
fn shift(cx: &mut Cx<'_>, inst: &Inst, [by_cl, by_immediate]: [Opcode; 2]) {
    if let Some(count) = cx.immediate(inst.args[1]) {
        return in_place(cx, inst, by_immediate, count & (inst.ty.bits() as i32 - 1));
    }
    let (x, count) = (cx.vreg(inst.args[0]), cx.vreg(inst.args[1]));
    let operands = [cx.result().in_role(Role::DefTied(1)), x.used(), count.in_role(Role::UseFixed(CX))];
    cx.put(X86Op::TwoAddress, by_cl, inst.ty, &operands, Source::default());
}

fn count(cx: &mut Cx<'_>, inst: &Inst, opcode: Opcode) {
    let source = Source::of(cx, inst.args[0]);
    cx.finish(opcode, inst.ty, source);
}

/// `bsf` and `bsr` give a bit's number, or for zero only a flag.
fn count_zeros(cx: &mut Cx<'_>, inst: &Inst) {
    let (ty, top, leading) = (inst.ty, inst.ty.bits() - 1, inst.op == Op::LeadingZeros);
    let (x, found, result) = (cx.vreg(inst.args[0]), cx.temp(ty), cx.result());
    cx.put(X86Op::Plain, if leading { Opcode::Bsr } else { Opcode::Bsf }, ty, &[found.defined()], x.into());
    let for_zero = cx.constant(Datum::from_bits(ty, if leading { ty.bits() ^ top } else { ty.bits() }.into()));
    let chosen = if leading { cx.temp(ty) } else { result };
    cx.select(Cond::EQUAL, ty, [chosen, for_zero, found]);
    if leading {
        cx.modify(Opcode::XorImm, ty, [result, chosen], Source::immediate(top as i32));
    }
}

/// The operations on the pair dx:ax. A division that overflows is left to the CPU's own trap.
fn double_width(cx: &mut Cx<'_>, inst: &Inst) {
    let (ty, x, y) = (inst.ty, cx.vreg(inst.args[0]), cx.vreg(inst.args[1]));
    let (wanted, other) = if matches!(inst.op, Op::Div | Op::DivU) { (AX, DX) } else { (DX, AX) };
    let is_low_half = |&earlier: &Value| {
        let product = &cx.function.insts[earlier];
        matches!(inst.op, Op::MulHigh | Op::MulHighU) && product.op == Op::Mul && product.args == inst.args
    };
    let rest = match cx.previous().filter(|low| is_low_half(low) && !cx.is_postponing()) {
        Some(low) => cx.postpone(low),
        None => cx.temp(ty),
    };
    let (result, rest) = (cx.result().in_role(Role::DefFixed(wanted)), rest.in_role(Role::DefFixed(other)));
    let operands = [y.used(), x.in_role(Role::UseFixed(AX)), result, rest];
    match inst.op {
        Op::MulHigh => cx.put(X86Op::Plain, Opcode::ImulWide, ty, &operands, Source::default()),
        Op::MulHighU => cx.put(X86Op::Plain, Opcode::MulWide, ty, &operands, Source::default()),
        op => {
            if cx.may_trap_dividing(inst) {
                cx.put(X86Op::Plain, Opcode::Test, ty, &[y.used()], y.into());
                cx.push(X86Op::TrapIf(Cond::EQUAL, Trap::DivisionByZero), &[]);
            }
            cx.push(X86Op::Divide { signed: matches!(op, Op::Div | Op::Rem), ty }, &operands);
        }
    }
}

/// Between 32 and 64 bits. The upper half of a register that holds an `i` may be undefined.
pub(super) fn resize(cx: &mut Cx<'_>, inst: &Inst) {
    let is_done = inst.op == Op::UToI64 && is_zero_extended(cx, inst.args[0]);
    if inst.op == Op::ToI32 || is_done && cx.sinkable(inst.args[0], Op::Load).is_none() {
        let (result, x) = (cx.result(), cx.vreg(inst.args[0]));
        return cx.push(X86Op::Copy(Type::I32), &[result.in_role(Role::DefTied(1)), x.used()]);
    }
    let source = Source::of(cx, inst.args[0]);
    match inst.op {
        Op::ToI64 => cx.finish(Opcode::Movsxd, Type::I64, source),
        _ => cx.finish(Opcode::Mov, Type::I32, source),
    }
}
