//! Constant folding and algebraic simplification, as instructions are built.
//!
//! A rule keeps the result's type and its bits (but for a NaN's sign and payload), never removes a trap, and only
//! simplifies. Constants go to the right first, so that the other rules look for them only there.

mod arithmetic;
mod bits;
mod compare;
mod convert;
mod flow;
mod memory;
#[cfg(test)]
mod tests;
mod vector;

pub(super) use flow::{terminator, turn_branch};

use super::{Builder, Inst, Op, Shape, Type, Value, eval};

/// How many rules may apply to one instruction. Some look one step down a chain that may be as long as the function.
const MAX_STEPS: usize = 8;

/// What a rule makes of an instruction.
enum Folded {
    Value(Value),
    Inst(Inst),
}

/// Gives a value that `inst` equals, or else leaves it in its simplest form.
#[inline(always)]
pub(super) fn instruction(b: &mut Builder, inst: &mut Inst) -> Option<Value> {
    if may_fold(b, inst) { apply_rules(b, inst) } else { None }
}

/// Spares the commonest instructions the rules: an access whose address is no sum, and a full store of any value.
#[inline(always)]
fn may_fold(b: &Builder, inst: &Inst) -> bool {
    match inst.op {
        Op::Load => b.function().insts[inst.args[0]].op == Op::Add,
        Op::Store => b.function().insts[inst.args[1]].op == Op::Add,
        _ => true,
    }
}

/// Most instructions meet no rule, so that way out comes before the loop, and each family of rules is out of line.
#[inline(never)]
fn apply_rules(b: &mut Builder, inst: &mut Inst) -> Option<Value> {
    step(b, inst).and_then(|folded| follow(b, inst, folded))
}

#[inline(never)]
fn follow(b: &mut Builder, inst: &mut Inst, mut folded: Folded) -> Option<Value> {
    for steps in 1.. {
        match folded {
            Folded::Value(value) => return Some(value),
            Folded::Inst(simpler) => *inst = simpler,
        }
        folded = (steps < MAX_STEPS).then(|| step(b, inst))??;
    }
    None
}

#[inline(always)]
fn step(b: &mut Builder, inst: &mut Inst) -> Option<Folded> {
    let shape = inst.op.shape();
    match shape {
        Shape::Load(_) | Shape::Store(_) => return memory::simplify(b, inst),
        Shape::Select => return compare::select(b, inst),
        Shape::Guard => return flow::guard(b, inst),
        Shape::Check => return flow::check(b, inst),
        Shape::Vector(_) => return vector::simplify(b, inst),
        Shape::Unary | Shape::Convert(_) | Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) => {}
        _ => return None,
    }
    if b.is_constant(inst.args[0]) {
        if let Some(result) = evaluate(b, inst) {
            return Some(Folded::Value(result));
        }
        constant_to_the_right(inst);
    }
    match (shape, inst.op) {
        (_, Op::And | Op::Or | Op::Xor) => bits::logic(b, inst),
        (Shape::Binary, _) if inst.ty.is_int() => arithmetic::integer(b, inst),
        (Shape::Binary, _) => arithmetic::float(b, inst),
        (Shape::Shift, _) => bits::shift(b, inst),
        (Shape::Compare, _) => compare::comparison(b, inst),
        (Shape::Unary, _) => convert::unary(b, inst),
        _ => convert::conversion(b, inst),
    }
}

/// The result, if every operand is constant and it does not trap.
#[inline(never)]
fn evaluate(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let constant = |value| b.function().constant(value);
    let result = match *b.function().operands_of(inst) {
        [_, y] if !b.is_constant(y) => None,
        [x] => eval(inst.op, &[constant(x)?]).ok(),
        [x, y] => eval(inst.op, &[constant(x)?, constant(y)?]).ok(),
        _ => None,
    };
    result.map(|result| b.constant(result))
}

/// `k + x` is `x + k`, and `k < x` is `x > k`.
fn constant_to_the_right(inst: &mut Inst) {
    if inst.op.commutes() || inst.op.mirrored() != inst.op {
        inst.op = inst.op.mirrored();
        inst.args.swap(0, 1);
    }
}

/// The low bits of `bits` that an integer of type `ty` has, sign-extended.
#[inline(always)]
pub(crate) fn wrap(ty: Type, bits: i64) -> i64 {
    if ty == Type::I32 { (bits as i32).into() } else { bits }
}

fn same_as(value: Value) -> Option<Folded> {
    Some(Folded::Value(value))
}

fn becomes(op: Op, ty: Type, operands: &[Value]) -> Option<Folded> {
    Some(Folded::Inst(Inst::new(op, ty, operands)))
}

/// The vocabulary of the rules.
impl Builder {
    #[inline(always)]
    fn definition(&self, value: Value) -> Inst {
        self.function().insts[value]
    }

    #[inline(always)]
    fn is_constant(&self, value: Value) -> bool {
        self.function().insts[value].op == Op::Const
    }

    #[inline(always)]
    fn as_int(&self, value: Value) -> Option<i64> {
        self.function().int(value)
    }

    /// The first two operands of `value`, if `op` made it.
    #[inline(always)]
    fn made_by(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let inst = &self.function().insts[value];
        (inst.op == op).then_some((inst.args[0], inst.args[1]))
    }

    /// `x` and `k`, if `value` is `x op k` for an integer constant `k`.
    #[inline(always)]
    fn made_with_int(&self, value: Value, op: Op) -> Option<(Value, i64)> {
        let (x, k) = self.made_by(value, op)?;
        Some((x, self.as_int(k)?))
    }

    fn becomes_int(&mut self, ty: Type, k: i64) -> Option<Folded> {
        same_as(self.int(ty, k))
    }

    /// `x op k`.
    fn becomes_with_int(&mut self, op: Op, ty: Type, x: Value, k: i64) -> Option<Folded> {
        let k = self.int(op.shape().operand(1, ty, ty), k);
        becomes(op, ty, &[x, k])
    }
}
