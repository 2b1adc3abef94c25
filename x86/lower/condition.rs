//! Comparisons and overflow checks. The flags are set right before each use, and never kept.

use super::source::Source;
use super::{Cx, integer};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::x86::inst::Cond;
use crate::x86::op::X86Op;
use crate::x86::table::Opcode;

pub(in crate::x86) fn lower_test(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    if inst.op == Op::Branch {
        return condition(cx, inst.args[0]);
    }
    integer::binary(cx, inst);
    Cond::OVERFLOW
}

/// The condition that `value` is not zero.
pub(super) fn condition(cx: &mut Cx<'_>, value: Value) -> Cond {
    let inst = &cx.function.insts[value];
    if inst.op.shape() == Shape::Compare {
        return cx.looking_through(value, |cx| compare(cx, inst));
    }
    compare_with_zero(cx, value, Type::I32);
    Cond::EQUAL.inverted()
}

pub(super) fn compare(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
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
        let (opcode, imm, if_equal) = match ty {
            Type::F32x4 => (Opcode::CmpImm, 0b1111, Cond::EQUAL),
            _ => (Opcode::TestImm, 1, Cond::EQUAL.inverted()),
        };
        cx.put(X86Op::Plain, opcode, Type::I32, &[], Source::from(lanes).with(imm));
        return if op == Op::Eq { if_equal } else { if_equal.inverted() };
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
