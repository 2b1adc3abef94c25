//! Operations on a `v128`.

use super::Builder;
use crate::lir::{Inst, Lanes, Mistake, Pattern, Shuffle, Value, VectorOp};

impl Builder {
    /// A vector operation, with the [operands](VectorOp::operands) that it takes.
    ///
    /// ```
    /// use ppcjit::Target;
    /// use ppcjit::lir::{Builder, Lanes, Signature, Type, VectorOp};
    ///
    /// let mut b = Builder::new("brighten", Signature::new(&[Type::V128, Type::I32], Some(Type::V128)), Target::PPC32);
    /// let (pixels, step) = (b.arg(0), b.arg(1));
    /// let steps = b.vector(VectorOp::Splat, Lanes::I8, &[step]);
    /// let brighter = b.vector(VectorOp::AddSatU, Lanes::I8, &[pixels, steps]);
    /// b.ret(brighter);
    /// b.finish()?;
    /// # Ok::<(), ppcjit::lir::BuildError>(())
    /// ```
    pub fn vector(&mut self, op: VectorOp, lanes: Lanes, operands: &[Value]) -> Value {
        let (expected, found) = (op.operands(lanes).len(), operands.len());
        if op.mnemonic(lanes).is_none() {
            self.fail(Mistake::NoSuchLanes { op, lanes })
        } else if expected != found {
            self.fail(Mistake::WrongCount { expected, found })
        } else {
            self.emit(Inst::on_vectors(op, lanes, operands))
        }
    }

    /// The vector with its sixteen bytes in reverse order.
    pub(super) fn reverse_bytes(&mut self, vector: Value) -> Value {
        let operands = self.shuffle_operands(Shuffle::new([vector; 2], Pattern::REVERSAL));
        self.vector(VectorOp::Shuffle, Lanes::I8, &operands)
    }

    /// A lone source is named once, so that it can have a single use.
    pub(crate) fn shuffle_operands(&mut self, shuffle: Shuffle) -> [Value; 3] {
        let ([x, y], mask) = (shuffle.sources, self.constant(shuffle.pattern.bits()));
        [x, if shuffle.has_one_source() { mask } else { y }, mask]
    }
}
