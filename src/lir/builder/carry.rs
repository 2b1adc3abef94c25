//! Sums and differences with carries. A CPU's flag serves only its own word size, so the other is made from that.

use super::Builder;
use crate::lir::{Inst, Mistake, Op, Shape, Type, Value};

impl Builder {
    /// The wrapped result of an [`Op::AddCarry`] or an [`Op::SubBorrow`], and then an `i` that is 1 if the unsigned result
    /// did not fit, and else 0. `carry` is an `i` that counts as 1 unless it is zero.
    pub fn carrying(&mut self, op: Op, x: Value, y: Value, carry: Value) -> (Value, Value) {
        let ty = self.controlling(x);
        let (inst, suits) = (Inst::new(op, ty, &[x, y, carry]), op.shape() == Shape::Carrying);
        if !(suits && self.check(&inst)) {
            let nothing = self.fail(Mistake::WrongMethod { op });
            return (nothing, nothing);
        }
        if ty == self.function.pointer {
            let result = self.push_value(inst);
            return (result, self.push_value(Inst { imm: 1, ..Inst::new(Op::CarryOut, Type::I32, &[result]) }));
        }
        if ty == Type::I32 {
            let carry = self.binary_imm(Op::Ne, carry, 0);
            let [x, y, carry] = [x, y, carry].map(|word| self.unary(Op::UToI64, word));
            let partial = self.binary(op.unchecked(), x, y);
            let exact = self.binary(op.unchecked(), partial, carry);
            let [result, high] = self.words_of(exact);
            return (result, self.binary_imm(Op::And, high, 1));
        }
        let ([x_low, x_high], [y_low, y_high]) = (self.words_of(x), self.words_of(y));
        let (low, carry) = self.carrying(op, x_low, y_low, carry);
        let (high, carry) = self.carrying(op, x_high, y_high, carry);
        (self.join_words(low, high), carry)
    }

    /// The low and high halves of a `q`.
    fn words_of(&mut self, quad: Value) -> [Value; 2] {
        let high = self.binary_imm(Op::ShrU, quad, 32);
        [quad, high].map(|half| self.unary(Op::ToI32, half))
    }
}
