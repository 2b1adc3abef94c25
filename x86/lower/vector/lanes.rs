//! Moves between vectors and scalars.

use super::table::direct;
use super::{Cx, Source};
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Lanes, Type, Value, VectorOp};
use crate::x86::op::X86Op;
use crate::x86::table::Opcode;

/// A register whose first lane is `scalar`. An integer has zeros above it.
fn in_first_lane(cx: &mut Cx<'_>, lanes: Lanes, scalar: Value) -> VReg {
    if !lanes.is_int() {
        return cx.vreg(scalar);
    }
    let (moved, source) = (cx.temp(Type::V128), Source::of(cx, scalar));
    cx.put(X86Op::Plain, Opcode::MovToXmm, lanes.scalar(), &[moved.defined()], source);
    moved
}

pub(super) fn splat(cx: &mut Cx<'_>, lanes: Lanes, scalar: Value) {
    let (mut x, result) = (in_first_lane(cx, lanes, scalar), cx.result());
    if lanes == Lanes::I8 && Opcode::Pshufb.is_in(cx.features) {
        let zero = cx.constant(0_u128);
        return cx.sse(result, Opcode::Pshufb, x, zero);
    }
    if lanes == Lanes::I8 {
        x = cx.sse_step(Opcode::Punpcklbw, x, x);
    }
    if lanes.bytes() < 4 {
        x = cx.sse_step_from(Opcode::Pshuflw, x);
    }
    cx.sse_from(result, Opcode::Pshufd, Source::from(x).with(if lanes.bytes() == 8 { 0b0100_0100 } else { 0 }));
}

fn lane(cx: &Cx<'_>, index: Value, lanes: Lanes) -> i32 {
    cx.function.lane_index(index, lanes).expect("legalisation leaves only constants") as i32
}

pub(super) fn extract(cx: &mut Cx<'_>, lanes: Lanes, vector: Value, index: Value) {
    let (x, lane, result, ty) = (cx.vreg(vector), lane(cx, index, lanes), cx.result(), lanes.scalar());
    // These name the vector first, and then where its lane goes.
    let outward = |cx: &mut Cx<'_>, opcode| {
        cx.put(X86Op::Plain, opcode, ty, &[x.used(), result.defined()], Source::immediate(lane))
    };
    let first_word = lane * lanes.bytes() as i32 / 4;
    let to_front = Source::from(x).with(first_word | (first_word | 1) << 2);
    match lanes {
        Lanes::I8 => outward(cx, Opcode::Pextrb),
        Lanes::I16 => cx.finish(Opcode::Pextrw, ty, Source::from(x).with(lane)),
        _ if lane == 0 => cx.push(X86Op::Copy(ty), &[result.defined(), x.used()]),
        Lanes::F32 | Lanes::F64 => cx.sse_from(result, Opcode::Pshufd, to_front),
        _ if Opcode::Pextrd.is_in(cx.features) => outward(cx, Opcode::Pextrd),
        _ => {
            let moved = cx.sse_step_from(Opcode::Pshufd, to_front);
            cx.push(X86Op::Copy(ty), &[result.defined(), moved.used()]);
        }
    }
}

/// The integer that a replacement with these operands puts in the first lane of zeros, if that is what it does.
fn widened(cx: &Cx<'_>, lanes: Lanes, [base, scalar, index]: [Value; 3]) -> Option<Value> {
    let suits = matches!(lanes, Lanes::I32 | Lanes::I64) && cx.function.vector(base) == Some(0);
    (suits && lane(cx, index, lanes) == 0).then_some(scalar)
}

pub(super) fn replace(cx: &mut Cx<'_>, lanes: Lanes, inst: &Inst) {
    if let Some(scalar) = widened(cx, lanes, inst.args) {
        let source = Source::of(cx, scalar);
        return cx.finish(Opcode::MovToXmm, lanes.scalar(), source);
    }
    let ([base, scalar, index], result) = (inst.args, cx.result());
    let (base, lane) = (cx.vreg(base), lane(cx, index, lanes));
    let (opcode, source) = match lanes {
        Lanes::I8 => (Opcode::Pinsrb, Source::from(cx.vreg(scalar)).with(lane)),
        Lanes::I16 => (Opcode::Pinsrw, Source::from(cx.vreg(scalar)).with(lane)),
        Lanes::F32 => (Opcode::Insertps, Source::from(cx.vreg(scalar)).with(lane << 4)),
        Lanes::I32 | Lanes::I64 if Opcode::Pinsrd.is_in(cx.features) => {
            let source = Source::of(cx, scalar).with(lane);
            return cx.modify(Opcode::Pinsrd, lanes.scalar(), [result, base], source);
        }
        _ if lane == 1 => (Opcode::Punpcklqdq, in_first_lane(cx, lanes, scalar).into()),
        // Between registers, `movsd` keeps the upper half.
        _ => {
            let new = in_first_lane(cx, lanes, scalar);
            return cx.modify(Opcode::LoadFloat, Type::F64, [result, base], new.into());
        }
    };
    cx.sse(result, opcode, base, source);
}

/// Lowers the extension of eight bytes together with their load, if that is what `op` of `x` is.
pub(super) fn extend_load(cx: &mut Cx<'_>, op: VectorOp, lanes: Lanes, x: Value) -> Option<()> {
    let opcode = matches!(op, VectorOp::ExtendLow | VectorOp::ExtendLowU).then(|| direct(cx.features, op, lanes))??;
    let (.., operands) = cx.fusable_vector(x).filter(|inner| (inner.0, inner.1) == (VectorOp::Replace, Lanes::I64))?;
    let load = widened(cx, Lanes::I64, operands).filter(|&load| cx.sinkable(load, crate::lir::Op::Load).is_some())?;
    let source = Source::of(cx, load);
    cx.finish(opcode, Type::V128, source);
    Some(())
}
