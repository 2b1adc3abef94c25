//! SSE arithmetic on singles and doubles, and conversions.

use super::Cx;
use super::source::Source;
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Datum, Inst, Op, Type};
use crate::x86::op::X86Op;
use crate::x86::table::Opcode;

pub(super) fn arithmetic(cx: &mut Cx<'_>, inst: &Inst) {
    let ([x, y], ty, result) = (cx.best_order(inst), inst.ty, cx.result());
    let x = cx.vreg(x);
    match inst.op {
        Op::Add | Op::Mul => {
            let (opcode, y) = (if inst.op == Op::Add { Opcode::AddFloat } else { Opcode::MulFloat }, Source::of(cx, y));
            cx.combine(X86Op::Commutative, opcode, ty, [result, x], y);
        }
        Op::Sub | Op::Div => {
            let (opcode, y) = (if inst.op == Op::Sub { Opcode::SubFloat } else { Opcode::DivFloat }, Source::of(cx, y));
            cx.modify(opcode, ty, [result, x], y);
        }
        Op::Sqrt => cx.put(X86Op::Partial, Opcode::SqrtFloat, ty, &[result.in_role(Role::DefReusing)], x.into()),
        Op::Nearest | Op::Floor | Op::Ceil | Op::Trunc => {
            let (opcode, x) = (if ty == Type::F32 { Opcode::Roundss } else { Opcode::Roundsd }, Source::from(x));
            cx.put(X86Op::Partial, opcode, ty, &[result.in_role(Role::DefReusing)], x.with(rounding(inst.op)));
        }
        Op::Neg => negate(cx, ty, result, x),
        Op::Abs => {
            let mask = cx.constant(Datum::from_bits(ty, !sign_bits(ty)));
            cx.combine(X86Op::Commutative, Opcode::Andps, ty, [result, x], mask.into());
        }
        Op::Min => {
            let y = cx.vreg(y);
            minimum(cx, ty, result, [x, y]);
        }
        Op::Max => {
            let (y, [negated_x, negated_y, least]) = (cx.vreg(y), [ty; 3].map(|ty| cx.temp(ty)));
            negate(cx, ty, negated_x, x);
            negate(cx, ty, negated_y, y);
            minimum(cx, ty, least, [negated_x, negated_y]);
            negate(cx, ty, result, least);
        }
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

/// The immediate of `roundsd` or its like for `op`, which also keeps it from signalling an inexact result.
pub(super) fn rounding(op: Op) -> i32 {
    8 + [Op::Nearest, Op::Floor, Op::Ceil, Op::Trunc].iter().position(|&own| own == op).expect("it rounds") as i32
}

fn sign_bits(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

fn negate(cx: &mut Cx<'_>, ty: Type, to: VReg, x: VReg) {
    let signs = cx.constant(Datum::from_bits(ty, sign_bits(ty)));
    cx.combine(X86Op::Commutative, Opcode::Xorps, ty, [to, x], signs.into());
}

/// For a NaN or two zeros the instruction gives its second operand. Both orders ored together give a NaN, and -0.
fn minimum(cx: &mut Cx<'_>, ty: Type, to: VReg, [x, y]: [VReg; 2]) {
    let [one_way, other_way] = [ty; 2].map(|ty| cx.temp(ty));
    cx.modify(Opcode::MinFloat, ty, [one_way, x], y.into());
    cx.modify(Opcode::MinFloat, ty, [other_way, y], x.into());
    cx.combine(X86Op::Commutative, Opcode::Orps, ty, [to, one_way], other_way.into());
}

pub(super) fn convert(cx: &mut Cx<'_>, inst: &Inst) {
    let (from, to, result) = (inst.ty, cx.function.type_of(cx.value()), cx.result());
    if matches!(inst.op, Op::ToI32 | Op::ToI64 | Op::ToF32 | Op::ToF64) {
        let x = Source::of(cx, inst.args[0]);
        let (kind, opcode, ty): (fn(_) -> _, _, _) = match (from, to) {
            (Type::F32, Type::F64) | (Type::F64, Type::F32) => (X86Op::Partial, Opcode::CvtOtherFloat, from),
            (Type::F32, _) => (X86Op::Plain, Opcode::Cvttss2si, to),
            (Type::F64, _) => (X86Op::Plain, Opcode::Cvttsd2si, to),
            (_, Type::F32) => (X86Op::Partial, Opcode::Cvtsi2ss, from),
            _ => (X86Op::Partial, Opcode::Cvtsi2sd, from),
        };
        return cx.put(kind, opcode, ty, &[result.defined()], x);
    }
    let x = cx.vreg(inst.args[0]);
    let copy = |cx: &mut Cx<'_>, ty, to: VReg, from: VReg| cx.push(X86Op::Copy(ty), &[to.defined(), from.used()]);
    match inst.op {
        Op::AsI32 | Op::AsI64 | Op::LowWord => copy(cx, to, result, x),
        Op::AsF32 | Op::AsF64 => copy(cx, from, result, x),
        Op::HighWord => {
            let high = cx.temp(from);
            cx.put(X86Op::Plain, Opcode::Pshufd, Type::V128, &[high.defined()], Source::from(x).with(1));
            copy(cx, to, result, high);
        }
        Op::FromWords => {
            let (y, [low, high]) = (cx.vreg(inst.args[1]), [to; 2].map(|ty| cx.temp(ty)));
            copy(cx, from, low, x);
            copy(cx, from, high, y);
            cx.modify(Opcode::Punpckldq, to, [result, low], high.into());
        }
        op => unreachable!("legalisation leaves no {op:?} of {from}"),
    }
}
