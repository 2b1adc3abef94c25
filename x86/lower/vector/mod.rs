//! A `v128` in an SSE register.

mod float;
mod lanes;
mod shuffle;
mod table;

pub(in crate::x86) use table::REPERTOIRE;
use table::direct;

use super::Cx;
use super::source::Source;
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Lanes, Type, Value, VectorOp, VectorShape};
use crate::x86::op::X86Op;
use crate::x86::table::Opcode;

#[inline(never)]
pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    let ((op, lanes), [x, y, _], result) = (inst.vector_form().expect("its shape says so"), inst.args, cx.result());
    match op.shape() {
        VectorShape::Splat => lanes::splat(cx, lanes, x),
        VectorShape::Extract => lanes::extract(cx, lanes, x, y),
        VectorShape::Replace => lanes::replace(cx, lanes, inst),
        VectorShape::Ternary => shuffle::lower(cx, inst),
        VectorShape::Shift => shift(cx, result, cx.direct(op, lanes), lanes, x, y),
        _ if lanes::extend_load(cx, op, lanes, x).is_some() => {}
        shape => {
            let is_unary = matches!(shape, VectorShape::Unary | VectorShape::Reduce);
            let operands = [x, if is_unary { x } else { y }].map(|value| cx.vreg(value));
            let lower = if op.computes_floats(lanes) { float::lower } else { integer };
            lower(cx, result, op, lanes, operands);
        }
    }
}

fn integer(cx: &mut Cx<'_>, to: VReg, op: VectorOp, lanes: Lanes, [x, y]: [VReg; 2]) {
    use VectorOp::*;
    let opcode = cx.direct(op, lanes);
    match op {
        AndNot => cx.sse(to, opcode, y, x),
        // `pshufb` gives zero for a byte with its top bit set, and else looks at the low four bits.
        Swizzle => {
            let bias = cx.constant(Lanes::I8.splat(0x70));
            let picks = cx.sse_step(Opcode::Paddusb, y, bias);
            cx.sse(to, opcode, x, picks);
        }
        // Only the square of -1 overflows, and it gives -1.
        MulQ15 => {
            let (product, least) = (cx.sse_step(opcode, x, y), cx.constant(lanes.splat(lanes.sign())));
            let overflowed = cx.sse_step(Opcode::Pcmpeqw, product, least);
            cx.sse(to, Opcode::Pxor, product, overflowed);
        }
        // The first operand's bytes are unsigned, and the second's signed.
        AddPairs | AddPairsU => {
            let ones = cx.constant(Lanes::I8.splat(1));
            if op == AddPairs { cx.sse(to, opcode, ones, x) } else { cx.sse(to, opcode, x, ones) }
        }
        MulLow | MulLowU | MulHigh | MulHighU => {
            let (low, high) = (cx.sse_step(Opcode::Pmullw, x, y), cx.sse_step(opcode, x, y));
            cx.sse(to, if matches!(op, MulLow | MulLowU) { Opcode::Punpcklwd } else { Opcode::Punpckhwd }, low, high);
        }
        ExtendHigh => {
            let upper = cx.temp(Type::V128);
            cx.sse_from(upper, Opcode::Pshufd, Source::from(x).with(0b1110_1110));
            cx.sse_from(to, opcode, upper);
        }
        _ if op.operands(lanes).len() == 1 => cx.sse_from(to, opcode, x),
        _ => cx.sse(to, opcode, x, y),
    }
}

/// SSE does not wrap the count.
fn shift(cx: &mut Cx<'_>, to: VReg, by_register: Opcode, lanes: Lanes, x: Value, count: Value) {
    let (x, mask) = (cx.vreg(x), lanes.bits() as i32 - 1);
    if let Some(count) = cx.immediate(count) {
        return cx.sse(to, table::by_immediate(by_register), x, Source::immediate(count & mask));
    }
    let (count, wrapped, moved) = (cx.vreg(count), cx.temp(Type::I32), cx.temp(Type::V128));
    cx.modify(Opcode::AndImm, Type::I32, [wrapped, count], Source::immediate(mask));
    cx.put(X86Op::Plain, Opcode::MovToXmm, Type::I32, &[moved.defined()], wrapped.into());
    cx.sse(to, by_register, x, moved);
}

impl Cx<'_> {
    fn direct(&self, op: VectorOp, lanes: Lanes) -> Opcode {
        direct(self.features, op, lanes).unwrap_or_else(|| unreachable!("legalisation leaves no {op:?} of {lanes}"))
    }

    /// `to` becomes `x`, changed by `opcode` and `source`.
    fn sse(&mut self, to: VReg, opcode: Opcode, x: VReg, source: impl Into<Source>) {
        let source = source.into();
        if table::commutes(opcode, source.imm) {
            self.combine(X86Op::Commutative, opcode, Type::V128, [to, x], source);
        } else {
            self.modify(opcode, Type::V128, [to, x], source);
        }
    }

    /// The same on the way to the result.
    fn sse_step(&mut self, opcode: Opcode, x: VReg, source: impl Into<Source>) -> VReg {
        let temp = self.temp(Type::V128);
        self.sse(temp, opcode, x, source);
        temp
    }

    /// `to` is made from `source` alone.
    fn sse_from(&mut self, to: VReg, opcode: Opcode, source: impl Into<Source>) {
        self.put(X86Op::Plain, opcode, Type::V128, &[to.defined()], source.into());
    }

    /// The same on the way to the result.
    fn sse_step_from(&mut self, opcode: Opcode, source: impl Into<Source>) -> VReg {
        let temp = self.temp(Type::V128);
        self.sse_from(temp, opcode, source);
        temp
    }
}
