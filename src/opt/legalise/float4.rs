//! A float4 as four singles. The rewriter itself splits parameters, edge arguments and operand lists.

use core::array::from_fn;

use super::{Context, Legaliser};
use crate::lir::{Access, Datum, Inst, Op, Shape, Type, Value};

/// Emits the lanes of an instruction that takes or gives a float4.
pub(super) fn split(legaliser: &Legaliser<'_>, cx: &mut Context<'_>, value: Value) {
    let inst = cx.source.insts[value];
    let lane_of_first = |cx: &Context<'_>, lane: usize| cx.parts(inst.args[0])[lane];
    match inst.op {
        Op::Const => {
            let bits = cx.source.vectors[inst.imm as usize];
            let lanes: [_; 4] = from_fn(|lane| cx.out.constant(Datum::from_bits(Type::F32, bits >> (32 * lane))));
            cx.define_parts(value, &lanes);
        }
        Op::Call => {
            let call = Inst { ty: Type::F32, result: Some(Type::F32), ..cx.translate(value) };
            let call = cx.out.emit(call);
            let lanes: [_; 4] = from_fn(|lane| if lane == 0 { call } else { cx.out.call_part(call, lane) });
            cx.define_parts(value, &lanes);
        }
        Op::Splat => cx.define_parts(value, &[cx.value(inst.args[0]); 4]),
        Op::LaneX => cx.define(value, lane_of_first(cx, 0)),
        Op::LaneY => cx.define(value, lane_of_first(cx, 1)),
        Op::LaneZ => cx.define(value, lane_of_first(cx, 2)),
        Op::LaneW => cx.define(value, lane_of_first(cx, 3)),
        Op::Eq => {
            let [x, rest @ ..] = lane_by_lane(legaliser, cx, value);
            let all = rest.into_iter().fold(x, |all, lane| cx.out.binary(Op::And, all, lane));
            cx.define(value, all);
        }
        _ => {
            let lanes = lane_by_lane(legaliser, cx, value);
            cx.define_parts(value, &lanes);
        }
    }
}

/// The same operation on each lane in turn. A condition or an address serves all four.
fn lane_by_lane(legaliser: &Legaliser<'_>, cx: &mut Context<'_>, value: Value) -> [Value; 4] {
    let (inst, operands) = (cx.source.insts[value], cx.source.operands(value));
    from_fn(|lane| {
        let mut scalar = Inst::new(inst.op, Type::F32, &[]);
        for (new, &operand) in scalar.args.iter_mut().zip(operands) {
            let parts = cx.parts(operand);
            *new = parts[lane % parts.len()];
        }
        let e = &mut legaliser.emitter(cx);
        if matches!(inst.op.shape(), Shape::Load(_) | Shape::Store(_)) {
            let (access, base) = (inst.access(), &mut scalar.args[operands.len() - 1]);
            let step = lane as i32 * Type::F32.bytes() as i32;
            let offset = access.offset.checked_add(step).unwrap_or_else(|| {
                *base = e.with_int(Op::Add, *base, step);
                access.offset
            });
            scalar = scalar.with_access(Access { offset, ..access });
        }
        e.emit(scalar)
    })
}
