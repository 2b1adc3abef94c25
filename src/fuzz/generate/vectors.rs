//! Operations on a `v128`. Every bit of one may be seen, so no lane keeps a NaN that arithmetic has given.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Generator, Name};
use crate::lir::{Lanes, Type, VectorOp, VectorShape};

impl Generator<'_> {
    /// Up to `most` operations that each feed only the next, as instruction selection looks for.
    pub(super) fn vector_operations(&mut self, most: u8) {
        let (mut x, favoured) = (self.operand(Type::V128), self.pick(Lanes::ALL));
        for _ in 0..self.rng.u8(1..=most) {
            let op = if self.one_in(4) { self.pick(&[VectorOp::Shuffle, VectorOp::Add]) } else { self.any_vector_op() };
            let lanes =
                if op.mnemonic(favoured).is_some() && self.rng.bool() { favoured } else { self.pick(op.forms()).0 };
            x = self.compute(op.result(lanes), |g| g.apply_to_vector(op, lanes, x));
            if op.result(lanes) != Type::V128 {
                return self.offer(x, op.result(lanes));
            }
        }
        if self.one_in(6) {
            x = self.compute(Type::V128, |g| g.rotated_lanes(x));
        }
        self.offer(x, Type::V128);
    }

    /// An operation comes up as often as it has forms, so that no form is rare.
    fn any_vector_op(&mut self) -> VectorOp {
        self.pick(&Vec::from_iter(VectorOp::ALL.iter().flat_map(|&op| op.forms().iter().map(move |_| op))))
    }

    /// An `i` that says whether any lane is set, or all are, and mostly of a comparison.
    pub(super) fn vector_test(&mut self) -> Name {
        let mut x = self.operand(Type::V128);
        if !self.one_in(4) {
            let op = self.pick(&[VectorOp::Eq, VectorOp::Gt, VectorOp::GtU, VectorOp::Ne]);
            let lanes = self.pick(op.forms()).0;
            x = self.apply_to_vector(op, lanes, x);
        }
        let op = self.pick(&[VectorOp::AnyTrue, VectorOp::AllTrue]);
        def!(self, "{} {x}", self.pick(op.forms()).1)
    }

    fn rotated_lanes(&mut self, x: Name) -> Name {
        let lanes = self.pick(VectorOp::Shl.forms()).0;
        let count = self.rng.i64(0..=lanes.bits().into());
        let [left, right] = [count, i64::from(lanes.bits()) - count].map(|count| self.integer(Type::I32, count));
        let (high, low) = (def!(self, "{lanes}.shl {x} {left}"), def!(self, "{lanes}.shr_u {x} {right}"));
        def!(self, "v128.{} {high} {low}", self.pick(&["or", "xor"]))
    }

    /// Applies `op` to `x`, if it takes a vector, and to whatever else it takes.
    pub(super) fn apply_to_vector(&mut self, op: VectorOp, lanes: Lanes, x: Name) -> Name {
        let (mut line, count) = (String::from(op.mnemonic(lanes).expect("it is a form")), op.operands(lanes).len());
        for (position, ty) in op.operands(lanes).enumerate() {
            let is_index = position > 0 && position + 1 == count && ty == Type::I32;
            let operand = match ty {
                Type::V128 if position == 0 || self.one_in(8) => x,
                Type::V128 if position + 1 == count && matches!(op, VectorOp::Shuffle | VectorOp::Swizzle) => {
                    self.pattern()
                }
                _ if is_index && !self.one_in(4) => {
                    let index = self.rng.i64(0..=lanes.bits().max(16).into());
                    self.integer(ty, index)
                }
                _ => {
                    let operand = self.operand(ty);
                    self.without_nan(operand, ty)
                }
            };
            line += &format!(" {operand}");
        }
        let result = def!(self, "{line}");
        let is_exact = matches!(op, VectorOp::Neg | VectorOp::Abs | VectorOp::PseudoMin | VectorOp::PseudoMax);
        if lanes.is_int() || is_exact || !matches!(op.shape(), VectorShape::Unary | VectorShape::Binary) {
            return result;
        }
        let (is_number, instead) = (def!(self, "{lanes}.eq {result} {result}"), self.constant(Type::V128));
        def!(self, "v128.bitselect {result} {instead} {is_number}")
    }

    /// A shuffle's pattern, which is often one that some instruction has.
    fn pattern(&mut self) -> Name {
        if self.one_in(6) {
            return self.value(Type::V128);
        }
        let lanes = self.pick(&Lanes::ALL[..4]);
        let (size, count, kind) = (lanes.bytes(), lanes.count(), self.rng.u8(..8));
        let (first, flip) = (self.rng.usize(..2 * count), self.pick(&[0, 0, count]));
        let sources = Vec::from_iter((0..count).map(|lane| match kind {
            0 => first,
            1 => first + lane,
            2 => first % 2 * count / 2 + lane / 2 + lane % 2 * count,
            3 => 2 * lane,
            4 => lane + count * self.rng.usize(..2),
            5 if lane * 2 / count == first % 2 => lane,
            5 => lane / 4 * 4 + self.rng.usize(..count.min(4)),
            6 => self.rng.usize(..count) + lane * 2 / count * count,
            _ => self.rng.usize(..2 * count),
        }));
        self.vector(Lanes::I8.build(|byte| ((sources[byte / size] ^ flip) * size + byte % size) as u64))
    }

    /// A constant whose lanes are at the edges of their type, and often all alike.
    pub(super) fn any_vector(&mut self) -> Name {
        let (lanes, kind) = (self.pick(Lanes::ALL), self.rng.u8(..8));
        let mut lane = || match lanes {
            Lanes::F32 => (self.any_float(Type::F32) as f32).to_bits().into(),
            Lanes::F64 => self.any_float(Type::F64).to_bits(),
            _ if self.one_in(3) => (self.rng.i64(-2..2) as u64).wrapping_add(1 << (lanes.bits() - 1)),
            _ if self.one_in(3) => self.rng.i64(-32..32) as u64,
            _ => self.any_integer(lanes.scalar()) as u64,
        };
        let first = if kind == 0 { 0 } else { lane() };
        let bits = lanes.build(|_| if kind < 4 { first } else { lane() });
        self.vector(bits)
    }

    pub(super) fn vector(&mut self, bits: u128) -> Name {
        def!(self, "immv128 i64x2 {} {}", bits as i64, (bits >> 64) as i64)
    }
}
