//! Integer operations in terms of simpler ones, at either width.

use super::Emitter;
use crate::lir::{Flags, Function, Inst, Op, Type, Value};

/// The plain form of a division that has yet to be marked as safe, although its constant divisor makes it so.
#[inline]
pub(super) fn safe_division(function: &Function, inst: &Inst) -> Option<Op> {
    let plain = match inst.op {
        Op::Div | Op::DivNoTrap => Op::Div,
        Op::Rem | Op::RemNoTrap => Op::Rem,
        Op::DivU | Op::DivUNoTrap => Op::DivU,
        Op::RemU | Op::RemUNoTrap => Op::RemU,
        _ => return None,
    };
    let divisor = function.int(inst.args[1])?;
    let may_trap = divisor == 0 || divisor == -1 && matches!(plain, Op::Div | Op::Rem);
    let marked = inst.op == plain && inst.flags.contains(Flags::CANNOT_TRAP);
    (!may_trap && !marked).then_some(plain)
}

pub(super) fn expand(e: &mut Emitter<'_>, inst: Inst) -> Value {
    let [x, y, _] = inst.args;
    match inst.op {
        Op::Rem => remainder(e, Inst { op: Op::Div, ..inst }),
        Op::RemU => remainder(e, Inst { op: Op::DivU, ..inst }),
        Op::RemNoTrap => remainder(e, Inst { op: Op::DivNoTrap, ..inst }),
        Op::RemUNoTrap => remainder(e, Inst { op: Op::DivUNoTrap, ..inst }),
        Op::DivNoTrap => divide_without_trap(e, x, y),
        Op::DivUNoTrap => divide_unsigned_without_trap(e, x, y),
        Op::Min => choose(e, Op::Lt, x, y),
        Op::Max => choose(e, Op::Gt, x, y),
        Op::MinU => choose(e, Op::LtU, x, y),
        Op::MaxU => choose(e, Op::GtU, x, y),
        Op::Abs => {
            let sign = e.sign_mask(x);
            let flipped = e.binary(Op::Xor, x, sign);
            e.binary(Op::Sub, flipped, sign)
        }
        Op::Carry => {
            let sum = e.binary(Op::Add, x, y);
            e.binary(Op::LtU, sum, y)
        }
        Op::RotateRight => {
            let count = match e.known(y) {
                Some(count) => e.int(Type::I32, (-count).rem_euclid(inst.ty.bits().into())),
                None => e.unary(Op::Neg, y),
            };
            e.binary(Op::RotateLeft, x, count)
        }
        Op::TrailingZeros => trailing_zeros(e, x),
        Op::CountOnes => count_ones(e, x),
        Op::ToF32 | Op::UToF32 | Op::ToF64 | Op::UToF64 => super::convert::expand(e, inst.op, x),
        op => unreachable!("{op:?} on integers has no expansion"),
    }
}

/// `x - x / y * y`. The division keeps its trap, and CSE shares it with one that the program has.
fn remainder(e: &mut Emitter<'_>, division: Inst) -> Value {
    let [x, y, _] = division.args;
    let quotient = e.emit(division);
    let product = e.binary(Op::Mul, quotient, y);
    e.binary(Op::Sub, x, product)
}

/// Dividing by 0 or -1 gives what multiplying would, which is `-x & y`.
fn divide_without_trap(e: &mut Emitter<'_>, x: Value, y: Value) -> Value {
    let next = e.with_int(Op::Add, y, 1);
    let is_safe = e.with_int(Op::GtU, next, 1);
    let one = e.int(e.type_of(x), 1);
    let divisor = e.select(is_safe, y, one);
    let quotient = e.divide(Op::Div, x, divisor);
    let negated = e.unary(Op::Neg, x);
    let product = e.binary(Op::And, negated, y);
    e.select(is_safe, quotient, product)
}

/// A divisor of 0 becomes 1, and its quotient is masked away.
fn divide_unsigned_without_trap(e: &mut Emitter<'_>, x: Value, y: Value) -> Value {
    let is_zero = e.with_int(Op::Eq, y, 0);
    let is_zero = e.widen(is_zero, e.type_of(x));
    let divisor = e.binary(Op::Or, y, is_zero);
    let quotient = e.divide(Op::DivU, x, divisor);
    let mask = e.with_int(Op::Add, is_zero, -1);
    e.binary(Op::And, quotient, mask)
}

/// `x` if it wins `comparison`, else `y`.
pub(super) fn choose(e: &mut Emitter<'_>, comparison: Op, x: Value, y: Value) -> Value {
    let wins = e.binary(comparison, x, y);
    e.select(wins, x, y)
}

/// `(x - 1) & !x` has ones just where `x` has trailing zeros.
fn trailing_zeros(e: &mut Emitter<'_>, x: Value) -> Value {
    let (below, inverse) = (e.with_int(Op::Add, x, -1), e.unary(Op::Not, x));
    let trailing = e.binary(Op::And, below, inverse);
    let others = e.unary(Op::LeadingZeros, trailing);
    let width = e.int(e.type_of(x), e.type_of(x).bits().into());
    e.binary(Op::Sub, width, others)
}

/// Counts within fields of 2, 4 and 8 bits. One multiplication then sums the bytes into the top one.
fn count_ones(e: &mut Emitter<'_>, x: Value) -> Value {
    const EACH_BYTE: i64 = 0x0101_0101_0101_0101;
    let odd = e.shift(Op::ShrU, x, 1);
    let odd = e.with_int(Op::And, odd, 0x55 * EACH_BYTE);
    let pairs = e.binary(Op::Sub, x, odd);

    let high = e.shift(Op::ShrU, pairs, 2);
    let [low, high] = [pairs, high].map(|half| e.with_int(Op::And, half, 0x33 * EACH_BYTE));
    let nibbles = e.binary(Op::Add, low, high);

    let high = e.shift(Op::ShrU, nibbles, 4);
    let sums = e.binary(Op::Add, nibbles, high);
    let bytes = e.with_int(Op::And, sums, 0x0f * EACH_BYTE);

    let total = e.with_int(Op::Mul, bytes, EACH_BYTE);
    e.shift(Op::ShrU, total, e.type_of(x).bits() - 8)
}
