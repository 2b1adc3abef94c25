//! Floating-point arithmetic and conversions. A register holds a single in the format of a double.

use super::Cx;
use crate::codegen::vcode::{Operand, Role, VReg};
use crate::lir::{Access, Inst, Op, Type};
use crate::ppc::Opcode;
use crate::ppc::op::PpcOp;

/// Where the halves of a double are in memory.
const HIGH: i32 = 0;
const LOW: i32 = 4;

/// The high word of 2^52. With an integer as its low word, that double is 2^52 plus the integer.
const TWO_TO_THE_52: i32 = 0x4330_0000;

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
        (Op::ToF64, Type::I32) => {
            let biased = cx.step(Opcode::Xoris, &[x], &[0x8000]);
            from_unsigned(cx, biased, 1 << 31);
        }
        (Op::UToF64, Type::I32) => from_unsigned(cx, x, 0),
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
            from_words(cx, result, x, high);
        }
        (op, ty) => unreachable!("legalisation leaves no {op:?} of {ty}"),
    }
}

/// The result is the unsigned `x` less `bias`.
fn from_unsigned(cx: &mut Cx<'_>, x: VReg, bias: u64) {
    let (high, sum) = (cx.constant(TWO_TO_THE_52), cx.temp(Type::F64));
    from_words(cx, sum, x, high);
    let excess = cx.constant(f64::from_bits((TWO_TO_THE_52 as u64) << 32 | bias));
    cx.finish(Opcode::Fsub, &[sum, excess], &[]);
}

fn from_words(cx: &mut Cx<'_>, to: VReg, low: VReg, high: VReg) {
    through_memory(cx, &[(Opcode::Stw, high, HIGH), (Opcode::Stw, low, LOW)], (Opcode::Lfd, to, 0));
}

/// Before POWER8, memory is the only way between the two register files.
fn through_memory(cx: &mut Cx<'_>, stores: &[(Opcode, VReg, i32)], (load, to, offset): (Opcode, VReg, i32)) {
    let area = cx.conversion_area();
    for &(store, from, offset) in stores {
        cx.push(PpcOp::InFrame(store, area, Access::at(offset)), &[from.used()]);
    }
    cx.push(PpcOp::InFrame(load, area, Access::at(offset)), &[to.defined()]);
}
