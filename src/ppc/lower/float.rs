//! Floating-point arithmetic and conversions. A register holds a single in the format of a double.

use super::Cx;
use crate::codegen::vcode::{Operand, Role, VReg};
use crate::lir::{Access, Datum, Inst, Op, Shape, Type};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{Imms, PpcOp};

/// Where the halves of a double are in memory.
const HIGH: i32 = 0;
const LOW: i32 = 4;

pub(super) fn arithmetic(cx: &mut Cx<'_>, inst: &Inst) {
    let [double, single] = match inst.op {
        Op::Add => [Opcode::Fadd, Opcode::Fadds],
        Op::Sub => [Opcode::Fsub, Opcode::Fsubs],
        Op::Mul => [Opcode::Fmul, Opcode::Fmuls],
        Op::Div => [Opcode::Fdiv, Opcode::Fdivs],
        Op::Sqrt => [Opcode::Fsqrt, Opcode::Fsqrts],
        Op::Neg => [Opcode::Fneg; 2],
        Op::Abs => [Opcode::Fabs; 2],
        op => unreachable!("legalisation leaves no {op:?}"),
    };
    let operands = cx.function.operands(cx.value());
    let from = [cx.vreg(operands[0]), cx.vreg(operands[operands.len() - 1])];
    cx.finish(if inst.ty == Type::F32 { single } else { double }, &from[..operands.len()], &[]);
}

pub(super) fn convert(cx: &mut Cx<'_>, inst: &Inst) {
    let (result, x) = (cx.result(), cx.vreg(inst.args[0]));
    match (inst.op, inst.ty) {
        (Op::ToF64, Type::F32) => cx.push(PpcOp::Copy, &[Operand { vreg: result, role: Role::DefTied(1) }, x.used()]),
        (Op::ToF32, Type::F64) => cx.finish(Opcode::Frsp, &[x], &[]),
        (Op::ToI32, _) => {
            let truncated = cx.temp(Type::F64);
            cx.assign(truncated, Opcode::Fctiwz, &[x], &[]);
            through_memory(cx, &[(Opcode::Stfd, truncated, 0)], (Opcode::Lwz, result, LOW));
        }
        (Op::AsI32, _) => through_memory(cx, &[(Opcode::Stfs, x, 0)], (Opcode::Lwz, result, 0)),
        (Op::AsF32, _) => through_memory(cx, &[(Opcode::Stw, x, 0)], (Opcode::Lfs, result, 0)),
        (Op::LowWord, _) => through_memory(cx, &[(Opcode::Stfd, x, 0)], (Opcode::Lwz, result, LOW)),
        (Op::HighWord, _) => through_memory(cx, &[(Opcode::Stfd, x, 0)], (Opcode::Lwz, result, HIGH)),
        (Op::FromWords, _) => {
            let high = cx.vreg(inst.args[1]);
            through_memory(cx, &[(Opcode::Stw, high, HIGH), (Opcode::Stw, x, LOW)], (Opcode::Lfd, result, 0));
        }
        (op, ty) => unreachable!("legalisation leaves no {op:?} of {ty}"),
    }
}

/// Before POWER8, memory is the only way between the two register files.
fn through_memory(cx: &mut Cx<'_>, stores: &[(Opcode, VReg, i32)], (load, to, offset): (Opcode, VReg, i32)) {
    let area = cx.conversion_area();
    for &(store, from, offset) in stores {
        cx.push(PpcOp::InFrame(store, area, Access::at(offset)), &[from.used()]);
    }
    cx.push(PpcOp::InFrame(load, area, Access::at(offset)), &[to.defined()]);
}

/// `fsel`: lowers a select on a comparison with zero, if that is what `inst` is. The instruction tests `x >= 0`, which a
/// NaN fails. Other comparisons would need a subtraction, which is wrong for equal infinities.
pub(super) fn select(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let test = &cx.function.insts[inst.args[0]];
    if inst.ty.is_int() || test.op.shape() != Shape::Compare || !cx.options.runs(Pass::Fsel) {
        return false;
    }
    let is_zero = |value| matches!(cx.function.constant(value), Some(Datum::F32(0.0) | Datum::F64(0.0)));
    let (op, x) = match test.args {
        [x, y, _] if is_zero(y) => (test.op, x),
        [x, y, _] if is_zero(x) => (test.op.mirrored(), y),
        _ => return false,
    };
    let [x, yes, no] = [x, inst.args[1], inst.args[2]].map(|value| cx.vreg(value));
    let (result, mut negated) = (cx.result(), x);
    if op != Op::Ge {
        negated = cx.temp(Type::F64);
        cx.assign(negated, if matches!(op, Op::Eq | Op::Ne) { Opcode::Fnabs } else { Opcode::Fneg }, &[x], &[]);
    }
    match op {
        Op::Ge => fsel(cx, result, [x, yes, no]),
        Op::Le | Op::Eq => fsel(cx, result, [negated, yes, no]),
        Op::Ne => fsel(cx, result, [negated, no, yes]),
        _ => {
            let (toward, away) = if op == Op::Gt { (x, negated) } else { (negated, x) };
            let unless_zero = cx.temp(inst.ty);
            fsel(cx, unless_zero, [toward, yes, no]);
            fsel(cx, result, [away, no, unless_zero]);
        }
    }
    cx.note(Pass::Fsel, "a select by the sign");
    true
}

fn fsel(cx: &mut Cx<'_>, to: VReg, [test, yes, no]: [VReg; 3]) {
    cx.push(PpcOp::Plain(Opcode::Fsel, Imms::new(&[])), &[to.defined(), test.used(), yes.used(), no.used()]);
}
