//! The one fallback: any vector operation as scalar ones, on a lane or a word at a time.

use core::array::from_fn;

use super::{Expander, Operand, Scalars};
use crate::lir::{Datum, Lanes, Op, Pattern, Type, Value, VectorOp, VectorShape};
use crate::target::Endian;

impl Expander<'_> {
    /// The result of an operation that gives a scalar.
    pub(super) fn reduce(&mut self, op: VectorOp, lanes: Lanes, [x, y, _]: [Operand; 3]) -> Value {
        let count = lanes.count();
        if op.shape() == VectorShape::Extract {
            let index = scalar(y);
            if let Some(index) = self.b.function().lane_index(index, lanes) {
                return self.unpack(x, lanes, op.is_signed(), index..index + 1).values[index];
            }
            let values = self.unpack(x, lanes, op.is_signed(), 0..count).values;
            return (1..count).fold(values[0], |chosen, lane| self.if_lane(index, lanes, lane, values[lane], chosen));
        }
        let values = self.unpack(x, lanes, false, 0..count).values;
        let term = |this: &mut Self, lane: usize| match op {
            VectorOp::AnyTrue => values[lane],
            VectorOp::AllTrue => this.with(Op::Ne, values[lane], 0),
            _ => {
                let word = if lanes == Lanes::I64 { this.halves(values[lane])[1] } else { values[lane] };
                let sign = this.with(Op::ShrU, word, lanes.bits().min(32) - 1);
                this.with(Op::Shl, sign, lane as u32)
            }
        };
        let all = (1..count).fold(term(self, 0), |so_far, lane| {
            let next = term(self, lane);
            self.b.binary(if op == VectorOp::AllTrue { Op::And } else { Op::Or }, so_far, next)
        });
        if op == VectorOp::AnyTrue { self.with(Op::Ne, all, 0) } else { all }
    }

    /// The lanes of the result of an operation that gives a vector.
    pub(super) fn scalarise(&mut self, op: VectorOp, lanes: Lanes, operands: [Operand; 3]) -> Scalars {
        use VectorOp::*;
        let ([x, y, z], is_narrow) = (operands, lanes.bytes() < 4);
        let signs = Operand::Constant(lanes.splat(lanes.sign()));
        match (op, y, z) {
            (Splat, ..) if is_narrow => {
                let lane = self.field(scalar(x), lanes, 0);
                let word = self.with(Op::Mul, lane, lanes.splat(1) as u32);
                Scalars::new(Lanes::I32, |_| word)
            }
            (Splat, ..) => Scalars::new(lanes, |_| scalar(x)),
            (Replace, ..) => self.replace(lanes, x, scalar(y), scalar(z)),
            (Shuffle, _, Operand::Constant(mask)) => self.move_bytes([x, y], Pattern(mask.to_le_bytes())),
            (Shuffle, ..) => self.look_up_bytes([x, y], z, |this, pick| this.with(Op::And, pick, 31)),
            (Swizzle, ..) => {
                self.look_up_bytes([x, Operand::Constant(0)], y, |this, pick| this.with(Op::MinU, pick, 16))
            }
            (Neg, ..) if !lanes.is_int() => self.scalarise(Xor, Lanes::I32, [x, signs, z]),
            (Abs, ..) if !lanes.is_int() => self.scalarise(AndNot, Lanes::I32, [x, signs, z]),
            (Add | Sub | Shl | ShrU, ..) if is_narrow => self.within_words(op, lanes, x, y),
            _ => self.lane_by_lane(op, lanes, operands),
        }
    }

    fn lane_by_lane(&mut self, op: VectorOp, lanes: Lanes, operands: [Operand; 3]) -> Scalars {
        let (source, mut all) = (op.source(lanes), [[Value(0); 16]; 3]);
        for ((values, operand), ty) in all.iter_mut().zip(operands).zip(op.operands(lanes)) {
            *values = match ty {
                Type::V128 => self.unpack(operand, source, op.is_signed(), 0..source.count()).values,
                _ => [self.with(Op::And, scalar(operand), lanes.bits() - 1); 16],
            };
        }
        if op.shape() != VectorShape::Compare {
            return Scalars::new(lanes, |lane| self.lane(op, lanes, &all, lane));
        }
        let masks = Scalars::new(lanes, |lane| {
            let truth = self.lane(op, lanes, &all, lane);
            self.b.neg(truth)
        });
        let per_lane = lanes.bytes().div_ceil(4);
        Scalars::new(Lanes::of_size(lanes.bytes() / per_lane), |index| masks.values[index / per_lane])
    }

    /// Lane number `lane` of the result, from the lanes of each operand.
    fn lane(&mut self, op: VectorOp, lanes: Lanes, [xs, ys, zs]: &[[Value; 16]; 3], lane: usize) -> Value {
        use VectorOp::*;
        let (x, y, count) = (xs[lane], ys[lane], lanes.count());
        let widen = |this: &mut Self, narrow: Value| match lanes {
            Lanes::I64 => this.b.unary(if op.is_signed() { Op::ToI64 } else { Op::UToI64 }, narrow),
            _ => narrow,
        };
        let product = |this: &mut Self, index: usize| {
            let [x, y] = [xs[index], ys[index]].map(|factor| widen(this, factor));
            this.b.mul(x, y)
        };
        let clamp = |this: &mut Self, exact: Value| {
            let least = if matches!(op, AddSatU | SubSatU | NarrowU) { 0 } else { -(lanes.sign() as i64) };
            let above = if matches!(op, AddSatU | MulQ15) { exact } else { this.with(Op::Max, exact, least) };
            if op == SubSatU { above } else { this.with(Op::Min, above, least + lanes.mask() as i64) }
        };
        match op {
            AndNot => {
                let kept = self.b.not(y);
                self.b.and(x, kept)
            }
            BitSelect => {
                let differing = self.b.xor(x, y);
                let chosen = self.b.and(differing, zs[lane]);
                self.b.xor(chosen, y)
            }
            AddSat | AddSatU | SubSat | SubSatU => {
                let exact = self.b.binary(if matches!(op, AddSat | AddSatU) { Op::Add } else { Op::Sub }, x, y);
                clamp(self, exact)
            }
            PseudoMin | PseudoMax => {
                let prefers_second = self.b.binary(if op == PseudoMin { Op::Lt } else { Op::Gt }, y, x);
                self.b.select(prefers_second, y, x)
            }
            AverageU => {
                let sum = self.b.add(x, y);
                let rounded = self.with(Op::Add, sum, 1);
                self.with(Op::ShrU, rounded, 1)
            }
            MulQ15 => {
                let exact = product(self, lane);
                let rounded = self.with(Op::Add, exact, 0x4000);
                let scaled = self.with(Op::Shr, rounded, 15);
                clamp(self, scaled)
            }
            Narrow | NarrowU => clamp(self, if lane < count / 2 { x } else { ys[lane - count / 2] }),
            ExtendLow | ExtendLowU => widen(self, x),
            ExtendHigh | ExtendHighU => widen(self, xs[count + lane]),
            MulLow | MulLowU => product(self, lane),
            MulHigh | MulHighU => product(self, count + lane),
            MulEven | MulEvenU => product(self, 2 * lane),
            MulOdd | MulOddU => product(self, 2 * lane + 1),
            AddPairs | AddPairsU => self.b.add(xs[2 * lane], xs[2 * lane + 1]),
            Dot => {
                let (even, odd) = (product(self, 2 * lane), product(self, 2 * lane + 1));
                self.b.add(even, odd)
            }
            _ if lane >= op.source(lanes).count() => self.b.constant(Datum::from_bits(lanes.scalar(), 0)),
            // On PowerPC `f2d` passes a signalling NaN on, which the product quietens.
            ConvertFloat if lanes == Lanes::F64 && self.target.arch().is_power_pc() => {
                let wide = self.b.unary(Op::ToF64, x);
                self.b.binary_imm(Op::Mul, wide, 1.0)
            }
            _ => {
                let scalar = op.scalar(lanes).expect("the others are above");
                if op.shape() == VectorShape::Unary { self.b.unary(scalar, x) } else { self.b.binary(scalar, x, y) }
            }
        }
    }

    /// Works on all the narrow lanes of a word at once, with masks that keep each from reaching its neighbours.
    fn within_words(&mut self, op: VectorOp, lanes: Lanes, x: Operand, y: Operand) -> Scalars {
        let (xs, signs) = (self.words(x), lanes.splat(lanes.sign()) as u32);
        if op.shape() == VectorShape::Shift {
            let shift = if op == VectorOp::Shl { Op::Shl } else { Op::ShrU };
            let (count, ones) = (self.with(Op::And, scalar(y), lanes.bits() - 1), self.word(lanes.mask() as u32));
            let kept = self.b.binary(shift, ones, count);
            let kept = self.scalarise(VectorOp::Splat, lanes, [Operand::Whole(kept); 3]).values[0];
            return Scalars::new(Lanes::I32, |word| {
                let shifted = self.b.binary(shift, xs[word], count);
                self.b.and(shifted, kept)
            });
        }
        let ys = self.words(y);
        Scalars::new(Lanes::I32, |word| {
            // The sign bits stop the carries or the borrows, and are put right afterwards.
            let (differing, low_y) = (self.b.xor(xs[word], ys[word]), self.with(Op::And, ys[word], !signs));
            let (rough, wrong) = if op == VectorOp::Add {
                let low_x = self.with(Op::And, xs[word], !signs);
                (self.b.add(low_x, low_y), differing)
            } else {
                let high_x = self.with(Op::Or, xs[word], signs);
                (self.b.sub(high_x, low_y), self.b.not(differing))
            };
            let correction = self.with(Op::And, wrong, signs);
            self.b.xor(rough, correction)
        })
    }

    /// `chosen` if `index` names lane number `lane`, and else `other`.
    fn if_lane(&mut self, index: Value, lanes: Lanes, lane: usize, chosen: Value, other: Value) -> Value {
        let wrapped = self.with(Op::And, index, lanes.count() as u32 - 1);
        let is_named = self.with(Op::Eq, wrapped, lane as u32);
        self.b.select(is_named, chosen, other)
    }

    fn replace(&mut self, lanes: Lanes, vector: Operand, new: Value, index: Value) -> Scalars {
        let Some(index) = self.b.function().lane_index(index, lanes) else {
            let old = self.unpack(vector, lanes, false, 0..lanes.count()).values;
            return Scalars::new(lanes, |lane| self.if_lane(index, lanes, lane, new, old[lane]));
        };
        let (mut words, first) = (self.words(vector), index * lanes.bytes() / 4);
        match lanes {
            Lanes::I8 | Lanes::I16 => {
                let shift = index as u32 * lanes.bits() % 32;
                let rest = self.with(Op::And, words[first], !((lanes.mask() as u32) << shift));
                let field = self.field(new, lanes, shift);
                words[first] = self.b.or(rest, field);
            }
            Lanes::I32 => words[first] = new,
            Lanes::F32 => words[first] = self.b.unary(Op::AsI32, new),
            Lanes::I64 | Lanes::F64 => [words[first], words[first + 1]] = self.halves(new),
        }
        Scalars::new(Lanes::I32, |word| words[word])
    }

    /// A constant shuffle. The bytes that go from one word to another by the same rotation move together.
    fn move_bytes(&mut self, sources: [Operand; 2], Pattern(picks): Pattern) -> Scalars {
        let words = sources.map(|source| self.words(source));
        Scalars::new(Lanes::I32, |word| {
            let picks: [usize; 4] = from_fn(|byte| usize::from(picks[4 * word + byte] % 32));
            let source = |byte: usize| words[picks[byte] / 16][picks[byte] % 16 / 4];
            if (0..4).all(|byte| source(byte) == source(0) && picks[byte] % 4 == 3 - byte) {
                return self.b.unary(Op::ByteSwap, source(0));
            }
            let route = |byte: usize| (source(byte), byte.wrapping_sub(picks[byte]) as u32 % 4 * 8);
            let mut joined = None;
            for first in (0..4).filter(|&byte| (0..byte).all(|earlier| route(earlier) != route(byte))) {
                let mask: u32 = (0..4).filter(|&byte| route(byte) == route(first)).map(|byte| 0xff << (8 * byte)).sum();
                let rotated = self.with(Op::RotateLeft, source(first), route(first).1);
                let part = if mask == u32::MAX { rotated } else { self.with(Op::And, rotated, mask) };
                joined = Some(joined.map_or(part, |others| self.b.or(others, part)));
            }
            joined.expect("the first byte starts a group")
        })
    }

    /// A shuffle whose pattern is known only as it runs. `limit` brings each of its bytes below 32.
    fn look_up_bytes(
        &mut self,
        [x, y]: [Operand; 2],
        pattern: Operand,
        limit: fn(&mut Self, Value) -> Value,
    ) -> Scalars {
        let picks = self.unpack(pattern, Lanes::I8, false, 0..16).values;
        self.spill(x, 0);
        let slot = self.spill(y, 16);
        Scalars::new(Lanes::I8, |byte| {
            let pick = limit(self, picks[byte]);
            let offset = if self.target.endian() == Endian::Big { self.with(Op::Xor, pick, 15) } else { pick };
            let offset = self.b.pointer_sized(offset);
            let address = self.b.add(slot, offset);
            self.b.load(Op::Load8U, Type::I32, address, 0)
        })
    }
}

fn scalar(operand: Operand) -> Value {
    let Operand::Whole(value) = operand else { unreachable!("a scalar is whole") };
    value
}
