//! `carry`: comparisons as numbers, masks and selects, with neither a branch nor the CR.

use super::flag::{Flag, Test};
use super::{Cx, rotate};
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Op, Shape, Value};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{fits_signed, fits_unsigned};
use crate::target::Features;

/// Lowers `inst`, which is on integers, if one of the rules fits it.
pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let [x, y, _] = inst.args;
    let done = match inst.op {
        Op::Add => add(cx, x, y).or_else(|| add(cx, y, x)),
        Op::Sub => subtract(cx, x, y),
        Op::Neg => negate(cx, x),
        // `isel` is shorter.
        Op::Select if !cx.has(Features::POWER8) => magnitude(cx, inst).or_else(|| select(cx, inst)),
        op if op.shape() == Shape::Compare => number(cx, inst).or_else(|| signed_at_least(cx, inst)),
        _ => None,
    };
    done.inspect(|text| cx.note(Pass::Carry, text)).is_some()
}

/// What a rule that fitted has to say.
type Done = Option<&'static str>;

/// The test of a comparison that nothing else uses.
fn fused(cx: &Cx<'_>, value: Value) -> Option<Test> {
    let op = cx.function.insts[value].op;
    Test::comparing(cx, cx.fusable(value, op).filter(|_| op.shape() == Shape::Compare)?)
}

fn mask(cx: &mut Cx<'_>, test: Test, truth: bool) -> VReg {
    let mask = cx.whole_temp();
    test.mask(cx, mask, truth);
    mask
}

/// 1 or 0. Equality has a way as short that needs no carry.
fn number(cx: &mut Cx<'_>, inst: &Inst) -> Done {
    let test = Test::comparing(cx, inst).filter(|test| !test.is_equality())?;
    let truth = test.can_raise(true);
    match test.raise(cx, truth) {
        Flag::Carry(_) if truth => {
            let zero = cx.constant(0);
            cx.finish(Opcode::Addze, &[zero], &[]);
        }
        Flag::Carry(any) => {
            let mask = cx.step(Opcode::Subfe, &[any, any], &[]);
            cx.finish(Opcode::Neg, &[mask], &[]);
        }
        Flag::Bit(x, bit) => {
            let x = if truth { x } else { cx.step(Opcode::Nor, &[x, x], &[]) };
            rotate::finish_with_bit(cx, x, bit);
        }
    }
    Some("a comparison without the CR")
}

/// The unsigned answer, less 1 if `x` is negative, plus 1 if `y` is.
fn signed_at_least(cx: &mut Cx<'_>, inst: &Inst) -> Done {
    let [x, y] = match inst.op {
        _ if cx.target.has_wide_registers() => return None,
        Op::Ge => [inst.args[0], inst.args[1]],
        Op::Le => [inst.args[1], inst.args[0]],
        _ => return None,
    }
    .map(|value| cx.reg(value));
    let signs = [cx.step(Opcode::Srawi, &[x], &[31]), cx.step(Opcode::Rlwinm, &[y], &[1, 31, 31])];
    cx.step(Opcode::Subfc, &[y, x], &[]);
    cx.finish(Opcode::Adde, &signs, &[]);
    Some("a comparison without the CR")
}

fn add(cx: &mut Cx<'_>, x: Value, comparison: Value) -> Done {
    let test = fused(cx, comparison).filter(|test| test.uses_carry())?;
    if !test.can_raise(true) {
        let from = [mask(cx, test, true), cx.reg(x)];
        cx.finish(Opcode::Subf, &from, &[]);
        return Some("adds a comparison by subtracting its mask");
    }
    test.raise(cx, true);
    if let Some(sum) = cx.fusable(x, Op::Add).filter(|sum| cx.word(sum.args[1]).is_none()) {
        let from = [cx.reg(sum.args[0]), cx.reg(sum.args[1])];
        cx.finish(Opcode::Adde, &from, &[]);
    } else {
        let x = cx.reg(x);
        cx.finish(Opcode::Addze, &[x], &[]);
    }
    Some("adds a comparison as the carry")
}

fn subtract(cx: &mut Cx<'_>, x: Value, comparison: Value) -> Done {
    let test = fused(cx, comparison).filter(|test| test.uses_carry() && test.can_raise(false))?;
    test.raise(cx, false);
    if let Some(difference) = cx.fusable(x, Op::Sub) {
        let from = [cx.reg(difference.args[1]), cx.reg(difference.args[0])];
        cx.finish(Opcode::Subfe, &from, &[]);
    } else {
        let x = cx.reg(x);
        cx.finish(Opcode::Addme, &[x], &[]);
    }
    Some("subtracts a comparison as the borrow")
}

fn negate(cx: &mut Cx<'_>, comparison: Value) -> Done {
    let (test, result) = (fused(cx, comparison).filter(|test| test.can_mask(true))?, cx.result());
    test.mask(cx, result, true);
    Some("a comparison as a mask")
}

/// For a select on a signed comparison of some `x` with zero: `x`, and the choices for below zero and above.
fn by_sign(cx: &Cx<'_>, select: &Inst) -> Option<[Value; 3]> {
    let [condition, a, b] = select.args;
    let inst =
        Some(&cx.function.insts[condition]).filter(|inst| inst.ty.is_int() && inst.op.shape() == Shape::Compare)?;
    match cx.comparison(inst) {
        (Op::Lt | Op::Le, x, y) if cx.word(y) == Some(0) => Some([x, a, b]),
        (Op::Gt | Op::Ge, x, y) if cx.word(y) == Some(0) => Some([x, b, a]),
        _ => None,
    }
}

/// `x < 0 ? -x : x`.
fn magnitude(cx: &mut Cx<'_>, inst: &Inst) -> Done {
    let [x, below, above] = by_sign(cx, inst)?;
    cx.fusable(below, Op::Neg).filter(|negation| negation.args[0] == x && above == x)?;
    let (sign, x) = (mask(cx, Test::negative(cx, x, true), true), cx.reg(x));
    let flipped = cx.step(Opcode::Xor, &[x, sign], &[]);
    cx.finish(Opcode::Subf, &[sign, flipped], &[]);
    Some("a magnitude without a branch")
}

/// The instructions that compare, branch and make each of two choices.
const BRANCH_LENGTH: u32 = 4;

/// A select with a constant, by a mask, if that is no longer than by a branch.
fn select(cx: &mut Cx<'_>, inst: &Inst) -> Done {
    let (test, mut a, mut b) = match by_sign(cx, inst) {
        // Between `x` and zero, it makes no odds which way zero itself goes.
        Some([x, a, b]) if (a, cx.word(b)) == (x, Some(0)) || (b, cx.word(a)) == (x, Some(0)) => {
            (Test::negative(cx, x, true), a, b)
        }
        _ => (Test::of(cx, inst.args[0])?, inst.args[1], inst.args[2]),
    };
    // The mask is to be all ones where `a` is chosen. It is best to mask a constant against zero.
    let truth = if test.can_mask(true) && test.can_mask(false) { cx.word(a) != Some(0) } else { test.can_mask(true) };
    if !truth {
        (a, b) = (b, a);
    }
    let (opcode, other) = match (cx.word(a), cx.word(b)) {
        (Some(a), Some(b)) if b != 0 || a == -1 => return between_constants(cx, test, truth, [a, b]),
        (_, Some(0)) => (Opcode::And, a),
        (Some(0), _) => (Opcode::Andc, b),
        (Some(-1), _) => (Opcode::Or, b),
        (_, Some(-1)) => (Opcode::Orc, a),
        _ => return None,
    };
    // At worst the branch is guessed wrong half the time, which costs a short pipeline less than a long mask does.
    let length = test.mask_length() + 1;
    if length >= BRANCH_LENGTH || length > u32::from(cx.target.cpu().spec().pipeline.mispredict / 2) {
        return None;
    }
    let mask = mask(cx, test, truth);
    match cx.word(other) {
        Some(k) if opcode == Opcode::And && fits_unsigned(k) => cx.finish(Opcode::AndiDot, &[mask], &[k]),
        _ => {
            let other = cx.reg(other);
            cx.finish(opcode, &[other, mask], &[]);
        }
    }
    Some("a select by a mask")
}

/// `(mask & (a - b)) + b`.
fn between_constants(cx: &mut Cx<'_>, test: Test, truth: bool, [a, b]: [i32; 2]) -> Done {
    let step = a.wrapping_sub(b);
    if !fits_signed(b) {
        return None;
    }
    match step {
        -1 if b == 0 => {
            let result = cx.result();
            test.mask(cx, result, truth);
        }
        -1 | 1 => {
            let mask = mask(cx, test, truth);
            cx.finish(if step < 0 { Opcode::Addi } else { Opcode::Subfic }, &[mask], &[b]);
        }
        _ if test.mask_length() + 2 > BRANCH_LENGTH || !fits_unsigned(step.wrapping_abs()) => return None,
        _ => {
            let mask = mask(cx, test, truth);
            let part = cx.step(Opcode::AndiDot, &[mask], &[step.abs()]);
            cx.finish(if step > 0 { Opcode::Addi } else { Opcode::Subfic }, &[part], &[b]);
        }
    }
    Some("a select between constants by a mask")
}
