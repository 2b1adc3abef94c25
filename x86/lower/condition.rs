//! Comparisons and overflow checks. The flags are set right before their use.

use super::source::Source;
use super::{Cx, integer, pair};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::x86::inst::Cond;
use crate::x86::op::X86Op;
use crate::x86::table::Opcode;

/// Room for a constant and a comparison between an instruction and a branch.
const NEAR: u32 = 3;

pub(in crate::x86) fn lower_test(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    if inst.op == Op::Branch {
        return from_arithmetic(cx, inst.args[0]).unwrap_or_else(|| condition(cx, inst.args[0]));
    }
    let result = cx.result();
    integer::setting_flags(cx, inst, result);
    Cond::OVERFLOW
}

/// A branch on the sign of a result, or on whether it is zero, does the arithmetic itself and takes its flags.
fn from_arithmetic(cx: &mut Cx<'_>, tester: Value) -> Option<Cond> {
    let test = &cx.function.insts[tester];
    let (value, cond) = match (test.op.shape() == Shape::Compare).then(|| cx.comparison(test)) {
        None => (tester, Cond::EQUAL.inverted()),
        Some((_, _, y)) if cx.immediate(y) != Some(0) => return None,
        Some((op @ (Op::Eq | Op::Ne), x, _)) => (x, after_comparing(op)),
        Some((Op::Lt, x, _)) => (x, Cond::SIGN),
        Some((Op::Ge, x, _)) => (x, Cond::SIGN.inverted()),
        Some(_) => return None,
    };
    let inst = &cx.function.insts[value];
    // `test` does a lone `and` and needs no register for it.
    let suits =
        matches!(inst.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor) && cx.fusable(value, Op::And).is_none();
    // Two operands would hold one register more than their result while they wait.
    let is_cheap = || cx.immediate(inst.args[1]).is_some() || cx.value().0 - value.0 <= NEAR;
    (suits && is_cheap() && cx.can_wait(value, tester)).then(|| {
        let result = cx.postpone(value);
        integer::setting_flags(cx, inst, result);
        cond
    })
}

pub(super) fn check(cx: &mut Cx<'_>, inst: &Inst) {
    let cond = condition(cx, inst.args[0]);
    cx.push(X86Op::TrapIf(if inst.op == Op::TrapIf { cond } else { cond.inverted() }, inst.trap()), &[]);
}

/// Like [`condition`], for a select. It shares the flags of a select on the same integer condition just before it.
pub(super) fn for_select(cx: &mut Cx<'_>, value: Value) -> Cond {
    let (insts, inst) = (&cx.function.insts, &cx.function.insts[value]);
    let is_select = |earlier| insts[earlier].op == Op::Select && cx.pair_comparison(earlier).is_none();
    let twin = cx.previous().filter(|&earlier| is_select(earlier) && insts[earlier].args[0] == value);
    let is_comparison = inst.op.shape() == Shape::Compare;
    match twin {
        Some(twin) if !is_comparison || inst.ty.is_int() => {
            cx.vreg(twin);
            after_comparing(match cx.pair_comparison(value) {
                Some(pairs) => pairs.as_subtraction().op,
                None if is_comparison => cx.comparison(inst).0,
                None => Op::Ne,
            })
        }
        _ => condition(cx, value),
    }
}

/// The condition that `value` is not zero.
fn condition(cx: &mut Cx<'_>, value: Value) -> Cond {
    if cx.function.insts[value].op.shape() == Shape::Compare || cx.pair_comparison(value).is_some() {
        return cx.looking_through(value, |cx| compare(cx, value));
    }
    compare_with_zero(cx, value, Type::I32);
    Cond::EQUAL.inverted()
}

pub(super) fn compare(cx: &mut Cx<'_>, comparison: Value) -> Cond {
    if let Some(pairs) = cx.pair_comparison(comparison) {
        return pair::compare(cx, pairs);
    }
    let inst = &cx.function.insts[comparison];
    let ((op, x, y), ty) = (cx.comparison(inst), inst.ty);
    if !ty.is_int() {
        return compare_floats(cx, op, ty, x, y);
    }
    match cx.immediate(y) {
        Some(0) => compare_with_zero(cx, x, ty),
        Some(imm) => {
            let source = Source::of(cx, x).with(imm);
            cx.put(X86Op::Plain, Opcode::CmpImm, ty, &[], source);
        }
        None => {
            let (x, y) = (cx.vreg(x), Source::of(cx, y));
            cx.put(X86Op::Plain, Opcode::Cmp, ty, &[x.used()], y);
        }
    }
    after_comparing(op)
}

pub(super) fn after_comparing(op: Op) -> Cond {
    match op {
        Op::Eq => Cond::EQUAL,
        Op::Ne => Cond::EQUAL.inverted(),
        Op::Lt => Cond::LESS,
        Op::Ge => Cond::LESS.inverted(),
        Op::Gt => Cond::GREATER,
        Op::Le => Cond::GREATER.inverted(),
        Op::LtU => Cond::BELOW,
        Op::GeU => Cond::BELOW.inverted(),
        Op::GtU => Cond::ABOVE,
        Op::LeU => Cond::ABOVE.inverted(),
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

/// `test` leaves the same flags as a comparison with zero.
fn compare_with_zero(cx: &mut Cx<'_>, value: Value, ty: Type) {
    let [x, y] = cx.fusable(value, Op::And).map_or([value; 2], |and| cx.best_order(and));
    let x = cx.vreg(x);
    match cx.immediate(y) {
        Some(mask) => cx.put(X86Op::Plain, Opcode::TestImm, ty, &[], Source::from(x).with(mask)),
        None => {
            let y = cx.vreg(y);
            cx.put(X86Op::Plain, Opcode::Test, ty, &[x.used()], y.into());
        }
    }
}

fn compare_floats(cx: &mut Cx<'_>, op: Op, ty: Type, x: Value, y: Value) -> Cond {
    if matches!(op, Op::Eq | Op::Ne) {
        // `ucomis` would take two branches to tell equal from unordered.
        let (x, y, equal, lanes) = (cx.vreg(x), Source::of(cx, y), cx.temp(ty), cx.temp(Type::I32));
        cx.combine(X86Op::Commutative, Opcode::CmpFloat, ty, [equal, x], y);
        cx.put(X86Op::Plain, Opcode::Movmskps, Type::I32, &[lanes.defined()], equal.into());
        cx.put(X86Op::Plain, Opcode::TestImm, Type::I32, &[], Source::from(lanes).with(1));
        return if op == Op::Eq { Cond::EQUAL.inverted() } else { Cond::EQUAL };
    }
    // A NaN counts as below, so only the "above" conditions are false for it.
    let (greater, lesser) = if matches!(op, Op::Gt | Op::Ge) { (x, y) } else { (y, x) };
    let (greater, lesser) = (cx.vreg(greater), Source::of(cx, lesser));
    cx.put(
        X86Op::Plain,
        if ty == Type::F32 { Opcode::Ucomiss } else { Opcode::Ucomisd },
        ty,
        &[greater.used()],
        lesser,
    );
    if matches!(op, Op::Gt | Op::Lt) { Cond::ABOVE } else { Cond::BELOW.inverted() }
}
