//! Division of pairs, in line and with no loop. `flags` are the division's own, which say whether it can trap.

use super::arithmetic::{carrying, compare, magnitude, multiply, negate_if};
use super::convert::to_double;
use super::{Emitter, Pair, either};
use crate::lir::{Flags, Inst, Op, Type, Value};
use crate::opt::legalise::float::power_of_two;

pub(super) fn signed(e: &mut Emitter<'_>, x: Pair, y: Pair, flags: Flags) -> Pair {
    let [dividend, divisor] = [x, y].map(|operand| magnitude(e, operand));
    let size = unsigned(e, dividend, divisor, flags);
    let signs = e.binary(Op::Xor, x.high, y.high);
    if !flags.contains(Flags::CANNOT_TRAP) {
        // Only the most negative over -1 gives 2^63 from like signs. Dividing their high words traps in the same way.
        let alike = e.unary(Op::Not, signs);
        let top = e.binary(Op::And, size.high, alike);
        let fits = e.with_int(Op::Ge, top, 0);
        e.builder.guard(fits, |b| {
            b.div(x.high, y.high);
            b.trap();
        });
    }
    let sign = e.sign_mask(signs);
    negate_if(e, sign, size)
}

/// Long division, with a word for a digit. A divisor of zero always comes to a division of words, which traps.
pub(super) fn unsigned(e: &mut Emitter<'_>, x: Pair, y: Pair, flags: Flags) -> Pair {
    let by_low_word =
        |e: &mut Emitter<'_>, word| e.emit(Inst { flags, ..Inst::new(Op::DivU, Type::I32, &[word, y.low]) });
    let short = |e: &mut Emitter<'_>| {
        let quotient = by_low_word(e, x.low);
        Pair::unsigned(e, quotient)
    };
    let long = |e: &mut Emitter<'_>| {
        let first_digit = |e: &mut Emitter<'_>| {
            let high = by_low_word(e, x.high);
            let product = e.binary(Op::Mul, high, y.low);
            Pair { low: e.binary(Op::Sub, x.high, product), high }
        };
        let Pair { low: left, high } = either(e, y.high, |e| Pair::unsigned(e, x.high), first_digit);
        Pair { low: last_digit(e, Pair { high: left, ..x }, y), high }
    };
    let is_long = e.binary(Op::Or, x.high, y.high);
    either(e, is_long, long, short)
}

/// A quotient that is known to fit a word. In doubles it comes out within 2^-19, so the nearest whole number, less
/// one, is the answer or one short of it.
fn last_digit(e: &mut Emitter<'_>, x: Pair, y: Pair) -> Value {
    let [dividend, divisor] = [x, y].map(|operand| to_double(e, operand, false));
    let (ratio, one) = (e.binary(Op::Div, dividend, divisor), e.float(Type::F64, 1.0));
    let is_small = e.binary(Op::Lt, ratio, one);
    let ratio = e.select(is_small, one, ratio);
    let rounded = e.with_float(Op::Add, ratio, power_of_two(52) - 1.0);
    let estimate = e.unary(Op::LowWord, rounded);

    let wide = Pair::unsigned(e, estimate);
    let product = multiply(e, y, wide);
    let remainder = carrying(e, Op::Sub, x, product);
    let is_short = compare(e, Op::GeU, remainder, y);
    e.binary(Op::Add, estimate, is_short)
}
