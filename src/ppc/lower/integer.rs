//! Integer arithmetic and logic.

use super::{Cx, rotate};
use crate::lir::{Flags, Inst, Op, Trap, Value};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{PpcOp, fits_signed, signed_halves, unsigned_halves};

pub(super) fn arithmetic(cx: &mut Cx<'_>, inst: &Inst) {
    if let Some(field) = rotate::field(cx, cx.value()) {
        let result = cx.result();
        return field.extract(cx, result, Opcode::Rlwinm);
    }
    let [mut x, mut y, _] = inst.args;
    if inst.op.commutes() && cx.word(x).is_some() {
        (x, y) = (y, x);
    }
    if let Some((x, minuend)) = from_constant(cx, inst.op, x, y).filter(|&(_, minuend)| fits_signed(minuend)) {
        return unary(cx, Opcode::Subfic, x, &[minuend]);
    }
    match inst.op {
        Op::Neg => unary(cx, Opcode::Neg, x, &[]),
        Op::Not => not(cx, x),
        Op::LeadingZeros => unary(cx, Opcode::Cntlzw, x, &[]),
        Op::Extend8 => unary(cx, Opcode::Extsb, x, &[]),
        Op::Extend16 => unary(cx, Opcode::Extsh, x, &[]),
        Op::Add => add(cx, x, y),
        Op::Sub => binary(cx, Opcode::Subf, y, x),
        Op::Mul => match cx.word(y) {
            Some(factor) if fits_signed(factor) => unary(cx, Opcode::Mulli, x, &[factor]),
            _ => binary(cx, Opcode::Mullw, x, y),
        },
        Op::MulHigh => binary(cx, Opcode::Mulhw, x, y),
        Op::MulHighU => binary(cx, Opcode::Mulhwu, x, y),
        Op::Div | Op::DivU => divide(cx, inst),
        Op::And => match cx.word(y).map(unsigned_halves) {
            Some((0, low)) => unary(cx, Opcode::AndiDot, x, &[low]),
            Some((high, 0)) => unary(cx, Opcode::AndisDot, x, &[high]),
            _ => logic(cx, [Opcode::And, Opcode::Andc, Opcode::Nor], x, y),
        },
        Op::Or | Op::Xor => {
            let (halves, registers) = match inst.op {
                Op::Or => ([Opcode::Oris, Opcode::Ori], [Opcode::Or, Opcode::Orc, Opcode::Nand]),
                _ => ([Opcode::Xoris, Opcode::Xori], [Opcode::Xor, Opcode::Eqv, Opcode::Xor]),
            };
            if !cx.word(y).is_some_and(|constant| by_halves(cx, halves, x, unsigned_halves(constant))) {
                logic(cx, registers, x, y);
            }
        }
        Op::Shl => shift(cx, Opcode::Slw, x, y),
        Op::Shr => match cx.word(y) {
            Some(count) => unary(cx, Opcode::Srawi, x, &[count & 31]),
            None => shift(cx, Opcode::Sraw, x, y),
        },
        Op::ShrU => shift(cx, Opcode::Srw, x, y),
        Op::RotateLeft => {
            let from = [cx.vreg(x), cx.vreg(y)];
            cx.finish(Opcode::Rlwnm, &from, &[0, 31]);
        }
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

/// `z` and `k`, if `op` of `x` and `y` comes to `k - z`. A complement is `-1 - z`.
#[inline]
fn from_constant(cx: &Cx<'_>, op: Op, x: Value, y: Value) -> Option<(Value, i32)> {
    match op {
        Op::Sub => Some((y, cx.word(x)?)),
        Op::Neg | Op::Not => {
            let sum = cx.fusable(x, Op::Add)?;
            Some((sum.args[0], (-i32::from(op == Op::Not)).wrapping_sub(cx.word(sum.args[1])?)))
        }
        Op::Add => {
            let inner = cx.fusable(x, Op::Neg).or_else(|| cx.fusable(x, Op::Not))?;
            Some((inner.args[0], cx.word(y)?.wrapping_sub((inner.op == Op::Not).into())))
        }
        _ => None,
    }
}

fn unary(cx: &mut Cx<'_>, opcode: Opcode, x: Value, imms: &[i32]) {
    let x = cx.vreg(x);
    cx.finish(opcode, &[x], imms);
}

pub(super) fn binary(cx: &mut Cx<'_>, opcode: Opcode, x: Value, y: Value) {
    let from = [cx.vreg(x), cx.vreg(y)];
    cx.finish(opcode, &from, &[]);
}

fn add(cx: &mut Cx<'_>, x: Value, y: Value) {
    if !cx.word(y).is_some_and(|addend| by_halves(cx, [Opcode::Addis, Opcode::Addi], x, signed_halves(addend))) {
        binary(cx, Opcode::Add, x, y);
    }
}

/// Applies a constant a half at a time, unless that would take two instructions in a loop where a register takes one.
fn by_halves(cx: &mut Cx<'_>, [upper, lower]: [Opcode; 2], x: Value, halves: (i32, i32)) -> bool {
    match halves {
        (0, low) => unary(cx, lower, x, &[low]),
        (high, 0) => unary(cx, upper, x, &[high]),
        _ if cx.in_loop() => return false,
        (high, low) => {
            let x = cx.vreg(x);
            let partial = cx.step(upper, &[x], &[high]);
            cx.finish(lower, &[partial], &[low]);
        }
    }
    true
}

/// Uses the form that complements its second operand, or both, where operands are complements.
fn logic(cx: &mut Cx<'_>, [plain, complementing, both]: [Opcode; 3], x: Value, y: Value) {
    match (cx.nearby(x, Op::Not), cx.nearby(y, Op::Not)) {
        (Some(x), Some(y)) => binary(cx, both, x.args[0], y.args[0]),
        (_, Some(not)) => binary(cx, complementing, x, not.args[0]),
        (Some(not), _) => binary(cx, complementing, y, not.args[0]),
        _ => binary(cx, plain, x, y),
    }
}

fn not(cx: &mut Cx<'_>, x: Value) {
    for (op, opcode) in [(Op::And, Opcode::Nand), (Op::Or, Opcode::Nor), (Op::Xor, Opcode::Eqv)] {
        if let Some(inner) = cx.fusable(x, op).filter(|inner| cx.word(inner.args[1]).is_none()) {
            return binary(cx, opcode, inner.args[0], inner.args[1]);
        }
    }
    binary(cx, Opcode::Nor, x, x);
}

/// The CPU reads six bits of the count, and LIR only five.
fn shift(cx: &mut Cx<'_>, opcode: Opcode, x: Value, count: Value) {
    let mask = cx.nearby(count, Op::And).and_then(|and| cx.word(and.args[1]));
    let (x, mut count) = (cx.vreg(x), cx.vreg(count));
    if mask.is_none_or(|mask| mask & 32 != 0) {
        count = cx.step(Opcode::Rlwinm, &[count], &[0, 27, 31]);
    }
    cx.finish(opcode, &[x, count], &[]);
}

/// The CPU's division never traps: it just gives an undefined result.
fn divide(cx: &mut Cx<'_>, inst: &Inst) {
    let (signed, divisor) = (inst.op == Op::Div, cx.word(inst.args[1]));
    let x = cx.vreg(inst.args[0]);
    let power_of_two = divisor.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
    if let Some(divisor) = power_of_two.filter(|_| signed && cx.options.runs(Pass::Strength)) {
        // The carry says that a negative number lost one bits, and so was rounded down rather than toward zero.
        let floor = cx.step(Opcode::Srawi, &[x], &[divisor.trailing_zeros() as i32]);
        cx.finish(Opcode::Addze, &[floor], &[]);
        return cx.note(Pass::Strength, format_args!("divide by {divisor} as a shift and its carry"));
    }
    let y = cx.vreg(inst.args[1]);
    if !inst.flags.contains(Flags::CANNOT_TRAP) {
        cx.push(PpcOp::TrapIfZero(Trap::DivisionByZero), &[y.used()]);
        if signed {
            let zero_if_min = cx.step(Opcode::Xoris, &[x], &[0x8000]);
            let zero_if_both = cx.step(Opcode::Orc, &[zero_if_min, y], &[]);
            cx.push(PpcOp::TrapIfZero(Trap::DivisionOverflow), &[zero_if_both.used()]);
        }
    }
    cx.finish(if signed { Opcode::Divw } else { Opcode::Divwu }, &[x, y], &[]);
}
