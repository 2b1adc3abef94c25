//! Branches whose way is known, or whose condition is roundabout.

use super::compare::tested_for_zero;
use super::{Folded, constant_to_the_right};
use crate::entity::Span;
use crate::lir::{Builder, Edge, Function, Inst, Op, Shape, Type, Value, eval, overflows};

/// The most cases that a switch gains to save a subtraction.
const MAX_BIAS: i64 = 8;

/// Simplifies a terminator and its `edges`. Gives the result of an overflow operation that has become a jump.
#[inline(always)]
pub(in crate::lir) fn terminator(b: &mut Builder, inst: &mut Inst, edges: &mut Span) -> Option<Value> {
    let (taken, result) = match inst.op {
        Op::Branch => (branch(b, inst, *edges)?, None),
        Op::Switch => (switch(b, inst, edges)?, None),
        op if op.shape() == Shape::Overflow => {
            let (overflows, result) = overflow(b, inst)?;
            (usize::from(!overflows), Some(result))
        }
        _ => return None,
    };
    b.function_mut().edges[edges.range()].swap(0, taken);
    edges.end = edges.start + 1;
    *inst = Inst::new(Op::Jump, Type::I32, &[]);
    result
}

/// The edge taken, if it is known.
#[inline(always)]
fn branch(b: &mut Builder, inst: &mut Inst, edges: Span) -> Option<usize> {
    if turn_branch(b, inst) {
        b.function_mut().edges[edges.range()].swap(0, 1);
    }
    b.as_int(inst.args[0]).map(|condition| usize::from(condition == 0))
}

/// A branch on `x == 0` is a branch on `x` the other way. Says whether the edges must change places.
#[inline(always)]
pub(in crate::lir) fn turn_branch(b: &Builder, inst: &mut Inst) -> bool {
    let Some((test, x)) = tested_for_zero(b, inst.args[0]) else { return false };
    inst.args[0] = x;
    if test == Op::Eq {
        inst.flags = inst.likelihood().inverted().flags();
    }
    test == Op::Eq
}

/// A guard on `x == 0` is a guard on `x` the other way.
#[inline(never)]
pub(super) fn guard(b: &mut Builder, inst: &Inst) -> Option<Folded> {
    let first = inst.list().start as usize;
    let (test, x) = tested_for_zero(b, b.function().lists[first])?;
    b.function_mut().lists[first] = x;
    Some(Folded::Inst(if test == Op::Eq {
        Inst { flags: inst.likelihood().inverted().flags(), ..*inst }
    } else {
        *inst
    }))
}

/// A check that cannot trap is nothing. One of `x == 0` is a check of `x` the other way.
pub(super) fn check(b: &Builder, inst: &Inst) -> Option<Folded> {
    let (condition, traps_if_set) = (inst.args[0], inst.op == Op::TrapIf);
    if b.as_int(condition).is_some_and(|known| (known != 0) != traps_if_set) {
        return Some(Folded::Value(condition));
    }
    let (test, x) = tested_for_zero(b, condition)?;
    let op = if traps_if_set == (test == Op::Ne) { Op::TrapIf } else { Op::TrapUnless };
    Some(Folded::Inst(Inst { imm: inst.imm, ..Inst::new(op, Type::I32, &[x]) }))
}

/// The edge taken, if it is known. A switch on `x - k` is one on `x`, with `k` more cases that go to the default.
fn switch(b: &mut Builder, inst: &mut Inst, edges: &mut Span) -> Option<usize> {
    if let Some((x, k)) = b.made_with_int(inst.args[0], Op::Add).filter(|(_, k)| (-MAX_BIAS..0).contains(k)) {
        let (Function { edges: all, lists, .. }, first) = (b.function_mut(), edges.start as usize);
        for _ in k..0 {
            let start = lists.len();
            lists.extend_from_within(all[first].args.range());
            all.insert(first + 1, Edge { to: all[first].to, args: Span::new(start..lists.len()) });
        }
        (inst.args[0], edges.end) = (x, edges.end + -k as u32);
    }
    let cases = edges.len() - 1;
    let index = if cases == 0 { 0 } else { b.as_int(inst.args[0])? as u32 as usize };
    Some(if index < cases { index + 1 } else { 0 })
}

/// Whether it overflows, and its result, if they are known.
fn overflow(b: &mut Builder, inst: &mut Inst) -> Option<(bool, Value)> {
    if let Some(x) = b.function().constant(inst.args[0]) {
        if let Some(y) = b.function().constant(inst.args[1]) {
            return Some((overflows(inst.op, x, y), b.constant(eval(inst.op, &[x, y]).ok()?)));
        }
        constant_to_the_right(inst);
    }
    let [x, y, _] = inst.args;
    match (inst.op, b.as_int(y)?) {
        (Op::AddOverflow | Op::SubOverflow, 0) | (Op::MulOverflow, 1) => Some((false, x)),
        (Op::MulOverflow, 0) => Some((false, y)),
        _ => None,
    }
}
