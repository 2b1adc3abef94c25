//! Integer arithmetic and logic.

use super::{Cx, memory, rotate, sized, trap};
use crate::lir::{Flags, Inst, Op, Trap, Type, Value};
use crate::options::Pass;
use crate::ppc::op::{PpcOp, fits_signed};
use crate::ppc::{Opcode, Template};
use crate::target::Features;

pub(super) fn arithmetic(cx: &mut Cx<'_>, inst: &Inst) {
    let is_done = match inst.op {
        Op::ByteSwap => return memory::byte_swap(cx, inst),
        Op::Add | Op::Or | Op::Xor => {
            cx.in_loop() && memory::with_update(cx, inst) || cx.options.runs(Pass::Insert) && rotate::insert(cx, inst)
        }
        Op::ShrU if memory::swapped_halfword(cx, inst) => true,
        Op::Shl if cx.has(Features::POWER9) && shift_extended(cx, inst) => true,
        Op::And | Op::Shl | Op::ShrU | Op::RotateLeft => rotate::field(cx, cx.value()).is_some_and(|field| {
            let result = cx.result();
            field.extract(cx, result, false);
            true
        }),
        _ => false,
    };
    if is_done {
        return;
    }
    let (ty, [mut x, mut y, _]) = (inst.ty, inst.args);
    if cx.function.int(x).is_some() && inst.op.commutes() {
        (x, y) = (y, x);
    }
    if let Some((x, minuend)) = from_constant(cx, inst.op, x, y).filter(|&(_, minuend)| fits_signed(minuend)) {
        return unary(cx, Opcode::Subfic, x, &[minuend]);
    }
    match inst.op {
        Op::Neg => unary(cx, Opcode::Neg, x, &[]),
        Op::Not => not(cx, x),
        Op::LeadingZeros => unary(cx, sized(ty, Opcode::Cntlzw, Opcode::Cntlzd), x, &[]),
        Op::TrailingZeros => unary(cx, sized(ty, Opcode::Cnttzw, Opcode::Cnttzd), x, &[]),
        Op::CountOnes => unary(cx, sized(ty, Opcode::Popcntw, Opcode::Popcntd), x, &[]),
        Op::Extend8 => unary(cx, Opcode::Extsb, x, &[]),
        Op::Extend16 => unary(cx, Opcode::Extsh, x, &[]),
        Op::Add => add(cx, x, y),
        Op::Sub => match cx.word(y).map(i32::wrapping_neg) {
            Some(addend) if fits_signed(addend) => unary(cx, Opcode::Addi, x, &[addend]),
            _ => binary(cx, Opcode::Subf, y, x),
        },
        Op::Mul => match cx.word(y) {
            Some(factor) if fits_signed(factor) => unary(cx, Opcode::Mulli, x, &[factor]),
            _ => {
                // The 750 and its like finish sooner when the second factor is small.
                let (x, y) = if significant_bits(cx, x) < significant_bits(cx, y) { (y, x) } else { (x, y) };
                binary(cx, sized(ty, Opcode::Mullw, Opcode::Mulld), x, y);
            }
        },
        Op::MulHigh => binary(cx, sized(ty, Opcode::Mulhw, Opcode::Mulhd), x, y),
        Op::MulHighU => binary(cx, sized(ty, Opcode::Mulhwu, Opcode::Mulhdu), x, y),
        Op::Div | Op::DivU | Op::Rem | Op::RemU => divide(cx, inst),
        Op::And => match cx.pattern(y) {
            Some((0, low)) => unary(cx, Opcode::AndiDot, x, &[low]),
            Some((high, 0)) => unary(cx, Opcode::AndisDot, x, &[high]),
            _ => logic(cx, [Opcode::And, Opcode::Andc, Opcode::Nor], x, y),
        },
        Op::Or | Op::Xor => {
            let (halves, registers) = match inst.op {
                Op::Or => ([Opcode::Oris, Opcode::Ori], [Opcode::Or, Opcode::Orc, Opcode::Nand]),
                _ => ([Opcode::Xoris, Opcode::Xori], [Opcode::Xor, Opcode::Eqv, Opcode::Xor]),
            };
            if !cx.pattern(y).is_some_and(|pattern| by_halves(cx, halves, x, pattern)) {
                logic(cx, registers, x, y);
            }
        }
        Op::Shl => shift(cx, sized(ty, Opcode::Slw, Opcode::Sld), x, y),
        Op::Shr => match cx.word(y) {
            Some(count) => unary(cx, sized(ty, Opcode::Srawi, Opcode::Sradi), x, &[count & (ty.bits() as i32 - 1)]),
            None => shift(cx, sized(ty, Opcode::Sraw, Opcode::Srad), x, y),
        },
        Op::ShrU => shift(cx, sized(ty, Opcode::Srw, Opcode::Srd), x, y),
        Op::RotateLeft => {
            let from = [cx.reg(x), cx.reg(y)];
            cx.finish(sized(ty, Opcode::Rlwnm, Opcode::Rldcl), &from, sized(ty, &[0, 31], &[0]));
        }
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

/// At most how many bits the magnitude of `value` has, going by its own instruction.
fn significant_bits(cx: &Cx<'_>, value: Value) -> u32 {
    let (inst, of_constant) = (&cx.function.insts[value], |k: i64| i64::BITS - k.unsigned_abs().leading_zeros());
    let bits = match inst.op {
        Op::Const => cx.function.int(value).map(of_constant),
        Op::Load8 | Op::Extend8 => Some(7),
        Op::Load8U => Some(8),
        Op::Load16 | Op::Extend16 => Some(15),
        Op::Load16U => Some(16),
        Op::And => cx.function.int(inst.args[1]).filter(|&mask| mask >= 0).map(of_constant),
        Op::Shr | Op::ShrU => cx.word(inst.args[1]).map(|count| inst.ty.bits() - count as u32 % inst.ty.bits()),
        _ => None,
    };
    bits.unwrap_or(i64::BITS)
}

/// `z` and `k`, if `op` of `x` and `y` comes to `k - z`. A complement is `-1 - z`.
#[inline(always)]
fn from_constant(cx: &Cx<'_>, op: Op, x: Value, y: Value) -> Option<(Value, i32)> {
    match op {
        Op::Sub => Some((y, cx.word(x)?)),
        Op::Neg | Op::Not => {
            let sum = cx.fusable(x, Op::Add)?;
            Some((sum.args[0], (-i32::from(op == Op::Not)).saturating_sub(cx.word(sum.args[1])?)))
        }
        Op::Add => {
            let inner = cx.fusable(x, Op::Neg).or_else(|| cx.fusable(x, Op::Not))?;
            Some((inner.args[0], cx.word(y)?.wrapping_sub((inner.op == Op::Not).into())))
        }
        _ => None,
    }
}

#[inline(always)]
fn unary(cx: &mut Cx<'_>, opcode: Opcode, x: Value, imms: &[i32]) {
    apply(cx, Template::new(opcode, imms), x);
}

#[inline(never)]
fn apply(cx: &mut Cx<'_>, template: Template, x: Value) {
    let operands = [cx.result().defined(), cx.reg(x).used()];
    cx.push_plain(PpcOp::Plain(template), operands);
}

#[inline(never)]
pub(super) fn binary(cx: &mut Cx<'_>, opcode: Opcode, x: Value, y: Value) {
    let operands = [cx.result().defined(), cx.reg(x).used(), cx.reg(y).used()];
    cx.push_plain(PpcOp::Plain(Template::new(opcode, &[])), operands);
}

#[inline(always)]
fn add(cx: &mut Cx<'_>, x: Value, y: Value) {
    if !cx.addend(y).is_some_and(|addend| by_halves(cx, [Opcode::Addis, Opcode::Addi], x, addend)) {
        binary(cx, Opcode::Add, x, y);
    }
}

/// Applies a constant a half at a time, unless that would take two instructions in a loop where a register takes one.
#[inline(always)]
fn by_halves(cx: &mut Cx<'_>, [upper, lower]: [Opcode; 2], x: Value, halves: (i32, i32)) -> bool {
    match halves {
        (0, low) => unary(cx, lower, x, &[low]),
        (high, 0) => unary(cx, upper, x, &[high]),
        _ if cx.keeps_constants() => return false,
        (high, low) => {
            let x = cx.reg(x);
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
        if let Some(inner) = cx.fusable(x, op).filter(|inner| cx.function.int(inner.args[1]).is_none()) {
            return binary(cx, opcode, inner.args[0], inner.args[1]);
        }
    }
    binary(cx, Opcode::Nor, x, x);
}

/// The CPU reads one more bit of the count than LIR does.
fn shift(cx: &mut Cx<'_>, opcode: Opcode, x: Value, count: Value) {
    let bits = cx.function.type_of(x).bits() as i32;
    let mask = cx.nearby(count, Op::And).and_then(|and| cx.word(and.args[1]));
    let is_masked = cx.function.insts[cx.value()].flags.contains(Flags::IN_RANGE);
    let (x, mut count) = (cx.reg(x), cx.reg(count));
    if !is_masked && mask.is_none_or(|mask| mask & bits != 0) {
        count = cx.step(Opcode::Rlwinm, &[count], &[0, 32 - bits.ilog2() as i32, 31]);
    }
    cx.finish(opcode, &[x, count], &[]);
}

/// Lowers the left shift `inst` as one `extswsli`, if it scales a signed index.
fn shift_extended(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let can = cx.options.runs(Pass::Strength);
    let index = can.then(|| cx.fusable(inst.args[0], Op::ToI64)).flatten().filter(|extension| extension.ty.is_int());
    let Some((index, count)) = index.and_then(|index| Some((index, cx.word(inst.args[1])?))) else { return false };
    unary(cx, Opcode::Extswsli, index.args[0], &[count & 63]);
    true
}

/// The CPU's division never traps: it just gives an undefined result.
fn divide(cx: &mut Cx<'_>, inst: &Inst) {
    let (ty, x, divisor) = (inst.ty, cx.reg(inst.args[0]), cx.function.int(inst.args[1]));
    let power_of_two = divisor.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
    if let Some(divisor) = power_of_two.filter(|_| inst.op == Op::Div && cx.options.runs(Pass::Strength)) {
        // The carry says that a negative number lost one bits, and so was rounded down rather than toward zero.
        let floor = cx.step(sized(ty, Opcode::Srawi, Opcode::Sradi), &[x], &[divisor.trailing_zeros() as i32]);
        cx.finish(Opcode::Addze, &[floor], &[]);
        return cx.note(Pass::Strength, format_args!("divide by {divisor} as a shift and its carry"));
    }
    let y = cx.reg(inst.args[1]);
    if cx.may_trap_dividing(inst) {
        trap::if_zero(cx, y, ty, Trap::DivisionByZero);
        if matches!(inst.op, Op::Div | Op::Rem) {
            let zero_if_min = if ty == Type::I32 {
                cx.step(Opcode::Xoris, &[x], &[0x8000])
            } else {
                let sign_last = cx.step(Opcode::Rldicl, &[x], &[1, 0]);
                cx.step(Opcode::Xori, &[sign_last], &[1])
            };
            let zero_if_both = cx.step(Opcode::Orc, &[zero_if_min, y], &[]);
            trap::if_zero(cx, zero_if_both, ty, Trap::DivisionOverflow);
        }
    }
    let opcode = match inst.op {
        Op::Div => sized(ty, Opcode::Divw, Opcode::Divd),
        Op::DivU => sized(ty, Opcode::Divwu, Opcode::Divdu),
        Op::Rem => sized(ty, Opcode::Modsw, Opcode::Modsd),
        _ => sized(ty, Opcode::Moduw, Opcode::Modud),
    };
    cx.finish(opcode, &[x, y], &[]);
}
