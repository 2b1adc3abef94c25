//! Shifts, rotates and bit counts of pairs. Bit 5 of a count moves whole words, and the bits below it do the rest.

use super::{Emitter, Pair, choose};
use crate::lir::{Op, Type, Value};

pub(super) fn shift(e: &mut Emitter<'_>, op: Op, x: Pair, count: Value) -> Pair {
    // Bits go from the `source` word into the other.
    let (source, other) = if op == Op::Shl { (x.low, x.high) } else { (x.high, x.low) };
    let shifted = e.binary(op, source, count);
    let ordered = |pair: Pair| if op == Op::Shl { pair } else { pair.swapped() };
    let far = |e: &mut Emitter<'_>| {
        let fill = if op == Op::Shr { e.sign_mask(source) } else { e.int(Type::I32, 0) };
        ordered(Pair { low: fill, high: shifted })
    };
    let near = |e: &mut Emitter<'_>| {
        let filled = funnel(e, if op == Op::Shl { op } else { Op::ShrU }, other, source, count);
        ordered(Pair { low: shifted, high: filled })
    };
    let is_far = moves_a_word(e, count);
    choose(e, is_far, far, near)
}

pub(super) fn rotate_left(e: &mut Emitter<'_>, x: Pair, count: Value) -> Pair {
    let near = x.zip(x.swapped(), |word, source| funnel(e, Op::Shl, word, source, count));
    let is_far = moves_a_word(e, count);
    choose(e, is_far, |_| near.swapped(), |_| near)
}

fn moves_a_word(e: &mut Emitter<'_>, count: Value) -> Value {
    match e.known(count) {
        Some(count) => e.int(Type::I32, count & 32),
        None => e.with_int(Op::And, count, 32),
    }
}

/// `word` shifted by `Shl` or `ShrU`, with the bits that the same shift takes out of `source` in place of zeros.
fn funnel(e: &mut Emitter<'_>, op: Op, word: Value, source: Value, count: Value) -> Value {
    let back = if op == Op::Shl { Op::ShrU } else { Op::Shl };
    let incoming = match e.known(count).map(|count| count as u32 % 32) {
        Some(0) => return word,
        Some(count) => e.shift(back, source, 32 - count),
        None => {
            // In two steps, since a count of 32 would wrap.
            let (first, rest) = (e.shift(back, source, 1), e.unary(Op::Not, count));
            e.binary(back, first, rest)
        }
    };
    let shifted = e.binary(op, word, count);
    e.binary(Op::Or, shifted, incoming)
}

/// `LeadingZeros`, `TrailingZeros` or `CountOnes`.
pub(super) fn count(e: &mut Emitter<'_>, op: Op, x: Pair) -> Pair {
    let (first, second) = if op == Op::LeadingZeros { (x.high, x.low) } else { (x.low, x.high) };
    let [in_first, in_second] = [first, second].map(|word| e.unary(op, word));
    let both = e.binary(Op::Add, in_first, in_second);
    let total = if op == Op::CountOnes { both } else { e.select(first, in_first, both) };
    Pair::unsigned(e, total)
}
