//! A float4 as four singles. The rewriter itself splits parameters, edge arguments and operand lists.

use core::array::from_fn;

use super::{Context, Legaliser, parts};
use crate::lir::{Datum, Op, Type, Value};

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
        Op::Call => parts::call::<4>(cx, value, Type::F32),
        Op::Splat => cx.define_parts(value, &[cx.value(inst.args[0]); 4]),
        Op::LaneX => cx.define(value, lane_of_first(cx, 0)),
        Op::LaneY => cx.define(value, lane_of_first(cx, 1)),
        Op::LaneZ => cx.define(value, lane_of_first(cx, 2)),
        Op::LaneW => cx.define(value, lane_of_first(cx, 3)),
        Op::Eq => {
            let [x, rest @ ..] = parts::one_by_one::<4>(legaliser, cx, value, Type::F32);
            let all = rest.into_iter().fold(x, |all, lane| cx.out.binary(Op::And, all, lane));
            cx.define(value, all);
        }
        _ => {
            let lanes = parts::one_by_one::<4>(legaliser, cx, value, Type::F32);
            cx.define_parts(value, &lanes);
        }
    }
}
