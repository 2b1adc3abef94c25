//! Vector operations in terms of others, for a CPU that lacks them. A rule that could lead back to itself, or to several
//! trips through scalars, first asks for what it needs.

use super::Expander;
use crate::lir::Lanes::{self, F32, F64, I8, I16, I32, I64};
use crate::lir::VectorOp::{self, *};
use crate::lir::{self, Op, Pattern, Value, VectorShape};

impl Expander<'_> {
    pub(super) fn by_identity(&mut self, op: VectorOp, lanes: Lanes, operands: [Value; 3]) -> Option<Value> {
        // A unit with no arithmetic only holds vectors, as JavaScript's does.
        if !self.has(Add, I32) {
            return None;
        }
        match op.shape() {
            VectorShape::Compare => self.compare(op, lanes, operands),
            VectorShape::Shift => self.shift(op, lanes, operands),
            VectorShape::Reduce => Some(self.test(op, lanes, operands[0])),
            VectorShape::Splat | VectorShape::Extract => None,
            VectorShape::Replace => self.insert(lanes, operands),
            _ if op.source(lanes) != lanes => self.convert(op, lanes, operands),
            _ => self.arithmetic(op, lanes, operands),
        }
    }

    fn splat(&mut self, lanes: Lanes, lane: u64) -> Value {
        self.b.constant(lanes.splat(lane))
    }

    fn zero(&mut self) -> Value {
        self.b.constant(0_u128)
    }

    fn apply(&mut self, op: VectorOp, lanes: Lanes, x: Value, y: Value) -> Value {
        self.emit(op, lanes, &[x, y])
    }

    fn bitwise(&mut self, op: VectorOp, x: Value, y: Value) -> Value {
        self.emit(op, I32, &[x, y])
    }

    /// `x op y`, where `y` has `lane` in each of its `lanes`.
    fn with_lanes(&mut self, op: VectorOp, lanes: Lanes, x: Value, lane: u64) -> Value {
        let y = self.splat(lanes, lane);
        self.apply(op, if matches!(op, And | AndNot | Xor) { I32 } else { lanes }, x, y)
    }

    fn shifted(&mut self, op: VectorOp, lanes: Lanes, x: Value, count: u32) -> Value {
        let count = self.word(count);
        self.apply(op, lanes, x, count)
    }

    fn shuffled(&mut self, sources: [Value; 2], pattern: Pattern) -> Value {
        let operands = self.b.shuffle_operands(lir::Shuffle::new(sources, pattern));
        self.emit(Shuffle, I8, &operands)
    }

    fn permuted(&mut self, x: Value, lanes: Lanes, source: impl Fn(usize) -> usize) -> Value {
        self.shuffled([x; 2], Pattern::of_lanes(lanes, source))
    }

    /// All ones in each negative lane.
    fn signs(&mut self, lanes: Lanes, x: Value) -> Value {
        if self.has(Shr, lanes) {
            return self.shifted(Shr, lanes, x, lanes.bits() - 1);
        }
        if lanes == I64 {
            let words = self.signs(I32, x);
            return self.permuted(words, I32, |word| word | 1);
        }
        let zero = self.zero();
        self.apply(Gt, lanes, zero, x)
    }

    fn compare(&mut self, op: VectorOp, lanes: Lanes, [x, y, _]: [Value; 3]) -> Option<Value> {
        let opposite = |this: &mut Self, op| {
            let mask = this.apply(op, lanes, x, y);
            this.emit(Not, I32, &[mask])
        };
        let mirrored =
            [[Lt, Gt], [Le, Ge]].into_iter().find(|pair| pair.contains(&op)).map(|[a, b]| if op == a { b } else { a });
        Some(match (op, lanes) {
            (Ne, _) if lanes.is_int() || self.has(Eq, lanes) => opposite(self, Eq),
            (_, F32 | F64) => self.apply(mirrored.filter(|&op| self.has(op, lanes))?, lanes, y, x),
            (Lt, _) => self.apply(Gt, lanes, y, x),
            (LtU, _) => self.apply(GtU, lanes, y, x),
            (GeU, _) => self.apply(LeU, lanes, y, x),
            (Le, _) => opposite(self, Gt),
            (Ge, _) => opposite(self, Lt),
            (LeU, _) if !self.has(GtU, lanes) && self.has(MinU, lanes) => {
                let least = self.apply(MinU, lanes, x, y);
                self.apply(Eq, lanes, least, x)
            }
            (LeU, _) => opposite(self, GtU),
            (GtU, _) => {
                let [x, y] = [x, y].map(|operand| self.flip_signs(lanes, operand));
                self.apply(Gt, lanes, x, y)
            }
            (Eq, I64) => {
                let words = self.apply(Eq, I32, x, y);
                let others = self.permuted(words, I32, |word| word ^ 1);
                self.bitwise(And, words, others)
            }
            (Gt, I64) => {
                let [greater, equal, above] = [Gt, Eq, GtU].map(|op| self.apply(op, I32, x, y));
                let low_above = self.permuted(above, I32, |word| word & !1);
                let by_low = self.bitwise(And, equal, low_above);
                let high = self.bitwise(Or, greater, by_low);
                self.permuted(high, I32, |word| word | 1)
            }
            _ => return None,
        })
    }

    fn flip_signs(&mut self, lanes: Lanes, x: Value) -> Value {
        match self.b.function().vector(x) {
            Some(bits) => self.b.constant(bits ^ lanes.splat(lanes.sign())),
            None => self.with_lanes(Xor, lanes, x, lanes.sign()),
        }
    }

    fn shift(&mut self, op: VectorOp, lanes: Lanes, [x, count, _]: [Value; 3]) -> Option<Value> {
        let known = self.b.function().int(count).map(|count| count as u32 % lanes.bits());
        let lane_shifted = |this: &mut Self, lane: u64, op: VectorOp| match known {
            Some(count) => this.splat(lanes, if op == Shl { lane << count } else { lane >> count }),
            None if lanes == I8 => {
                let (lane, count) = (this.word(lane as u32), this.with(Op::And, count, 7));
                let shifted = this.b.binary(if op == Shl { Op::Shl } else { Op::ShrU }, lane, count);
                this.emit(Splat, lanes, &[shifted])
            }
            None => {
                let all = this.splat(lanes, lane);
                this.apply(op, lanes, all, count)
            }
        };
        Some(match (op, lanes) {
            (Shr, _) if known == Some(lanes.bits() - 1) => self.signs(lanes, x),
            // With the sign's bit flipped, subtracting that bit spreads it upward.
            (Shr, _) if lanes == I8 || self.has(ShrU, lanes) => {
                let (shifted, sign) = (self.apply(ShrU, lanes, x, count), lane_shifted(self, lanes.sign(), ShrU));
                let flipped = self.bitwise(Xor, shifted, sign);
                self.apply(Sub, lanes, flipped, sign)
            }
            (_, I8) => {
                let count = self.with(Op::And, count, 7);
                let (shifted, kept) = (self.apply(op, I16, x, count), lane_shifted(self, 0xff, op));
                self.bitwise(And, shifted, kept)
            }
            _ => return None,
        })
    }

    fn test(&mut self, op: VectorOp, lanes: Lanes, x: Value) -> Value {
        if op == Bitmask {
            return self.bitmask(lanes, x);
        }
        // A comparison's lanes need no second one to spread their truth.
        let compared = self.b.function().insts[x].vector_form().filter(|form| form.0.shape() == VectorShape::Compare);
        let is_mask = compared.is_some_and(|form| op == AnyTrue || form.1.bytes() >= lanes.bytes());
        let mask = if is_mask { x } else { self.with_lanes(Eq, lanes, x, 0) };
        if !is_mask && op == AllTrue && self.has(AnyTrue, I32) {
            let has_zero = self.emit(AnyTrue, I32, &[mask]);
            return self.with(Op::Eq, has_zero, 0);
        }
        let bits = self.emit(Bitmask, I8, &[mask]);
        self.with(
            if op == AllTrue { Op::Eq } else { Op::Ne },
            bits,
            if is_mask == (op == AllTrue) { 0xffff } else { 0 },
        )
    }

    fn bitmask(&mut self, lanes: Lanes, x: Value) -> Value {
        if lanes == I16 && self.has(Bitmask, I8) {
            let zero = self.zero();
            let bytes = self.apply(Narrow, I8, x, zero);
            return self.emit(Bitmask, I8, &[bytes]);
        }
        // Each negative lane gets its own bit, and then the lanes are folded together.
        let (signs, weights) = (self.signs(lanes, x), self.b.constant(lanes.build(|lane| 1 << (lane % 8))));
        let mut bits = self.bitwise(And, signs, weights);
        if lanes == I8 {
            bits = self.permuted(bits, I8, |byte| byte / 2 + byte % 2 * 8);
        }
        for distance in [8, 4, 2].into_iter().filter(|&distance| distance >= lanes.bytes()) {
            let others = self.shuffled([bits; 2], Pattern::window(distance));
            bits = self.bitwise(Or, bits, others);
        }
        let first = self.word(0);
        self.apply(ExtractU, I16, bits, first)
    }

    fn insert(&mut self, lanes: Lanes, [vector, scalar, index]: [Value; 3]) -> Option<Value> {
        let index = self.b.function().lane_index(index, lanes)?;
        if lanes.scalar().is_pair(self.target) {
            return Some(self.halves(scalar).into_iter().zip(2 * index as u32..).fold(
                vector,
                |vector, (half, word)| {
                    let word = self.word(word);
                    self.emit(Replace, I32, &[vector, half, word])
                },
            ));
        }
        let all = self.emit(Splat, lanes, &[scalar]);
        let mask = self.b.constant(lanes.build(|lane| if lane == index { u64::MAX } else { 0 }));
        Some(self.emit(BitSelect, I32, &[all, vector, mask]))
    }

    fn arithmetic(&mut self, op: VectorOp, lanes: Lanes, [x, y, z]: [Value; 3]) -> Option<Value> {
        let choose = |this: &mut Self, comparison, [x, y]: [Value; 2]| {
            let mask = this.apply(comparison, lanes, x, y);
            this.emit(BitSelect, I32, &[x, y, mask])
        };
        Some(match (op, lanes) {
            (Not, _) => self.with_lanes(Xor, I32, x, u64::MAX),
            (BitSelect, _) => {
                let differing = self.bitwise(Xor, x, y);
                let chosen = self.bitwise(And, differing, z);
                self.bitwise(Xor, chosen, y)
            }
            (Swizzle, _) if self.has(Shuffle, I8) => {
                let (zero, picks) = (self.zero(), self.with_lanes(MinU, I8, y, 16));
                self.emit(Shuffle, I8, &[x, zero, picks])
            }
            (Shuffle, _) if self.has(Swizzle, I8) => {
                let low = self.with_lanes(And, I8, z, 31);
                let high = self.with_lanes(Xor, I8, low, 16);
                let (first, second) = (self.apply(Swizzle, I8, x, low), self.apply(Swizzle, I8, y, high));
                self.bitwise(Or, first, second)
            }
            (CountOnes, _) if self.has(Swizzle, I8) || self.has(Shuffle, I8) => {
                let table = self.b.constant(I8.build(|nibble| nibble.count_ones().into()));
                let nibbles = [self.with_lanes(And, I8, x, 15), self.shifted(ShrU, I8, x, 4)];
                let [low, high] = nibbles.map(|nibble| self.apply(Swizzle, I8, table, nibble));
                self.apply(Add, I8, low, high)
            }
            (Neg, F32 | F64) => self.flip_signs(lanes, x),
            (Abs, F32 | F64) => self.with_lanes(And, lanes, x, !lanes.sign()),
            (PseudoMin, _) if self.has(Eq, lanes) => choose(self, Lt, [y, x]),
            (PseudoMax, _) if self.has(Eq, lanes) => choose(self, Gt, [y, x]),
            (_, F32 | F64) => return None,
            (Neg, _) => {
                let zero = self.zero();
                self.apply(Sub, lanes, zero, x)
            }
            (Abs, _) if lanes != I64 && self.has(Max, lanes) => {
                let negated = self.emit(Neg, lanes, &[x]);
                self.apply(Max, lanes, x, negated)
            }
            (Abs, _) => {
                let signs = self.signs(lanes, x);
                let flipped = self.bitwise(Xor, x, signs);
                self.apply(Sub, lanes, flipped, signs)
            }
            (Min, _) => choose(self, Lt, [x, y]),
            (Max, _) => choose(self, Gt, [x, y]),
            (MinU, _) => choose(self, LtU, [x, y]),
            (MaxU, _) => choose(self, GtU, [x, y]),
            // The mask of each low word's carry or borrow goes to the high word, where it counts as -1.
            (Add | Sub, I64) => {
                let (words, zero) = (self.apply(op, I32, x, y), self.zero());
                let carries = if op == Add { self.apply(GtU, I32, x, words) } else { self.apply(GtU, I32, y, x) };
                let raised = self.shuffled([carries, zero], Pattern::of_lanes(I32, |word| [4, 0, 4, 2][word]));
                self.apply(if op == Add { Sub } else { Add }, I32, words, raised)
            }
            (Mul, I32) if self.has(MulEvenU, I64) => {
                let [even, odd] = [MulEvenU, MulOddU].map(|half| self.apply(half, I64, x, y));
                let [even, odd] = [even, odd].map(|products| self.permuted(products, I32, |word| word % 2 * 2));
                self.shuffled([even, odd], Pattern::interleaving(I32, false))
            }
            (Mul, I32) if self.fits_half(x) && self.fits_half(y) => self.apply(MulEvenU, I32, x, y),
            (Mul, I32) => {
                if let Some((op, [x, y])) = self.as_wide_product([x, y]).filter(|_| self.has(MulOdd, I32)) {
                    return Some(self.apply(op, I32, x, y));
                }
                let (low, crossed) = (self.apply(MulEvenU, I32, x, y), self.permuted(y, I16, |half| half ^ 1));
                let middle = self.apply(Dot, I32, x, crossed);
                let raised = self.shifted(Shl, I32, middle, 16);
                self.apply(Add, I32, low, raised)
            }
            (Mul, I64) if self.has(MulEvenU, I64) => {
                let [high_x, high_y] = [x, y].map(|factor| self.shifted(ShrU, I64, factor, 32));
                let [low, one, other] =
                    [(x, y), (high_x, y), (x, high_y)].map(|(x, y)| self.apply(MulEvenU, I64, x, y));
                let middle = self.apply(Add, I64, one, other);
                let raised = self.shifted(Shl, I64, middle, 32);
                self.apply(Add, I64, low, raised)
            }
            _ => return None,
        })
    }

    /// Whether the upper half of each 32-bit lane is plainly zero.
    fn fits_half(&self, x: Value) -> bool {
        let (function, inst) = (self.b.function(), &self.b.function().insts[x]);
        let is_small = |value| function.vector(value).is_some_and(|bits| bits & I32.splat(0xffff_0000) == 0);
        match inst.vector_form() {
            Some((And, _)) => is_small(inst.args[0]) || is_small(inst.args[1]),
            Some((ShrU, I32)) => function.int(inst.args[1]).is_some_and(|count| count & 31 >= 16),
            _ => is_small(x),
        }
    }

    /// The product of 16-bit lanes that two `factors` are extended from alike.
    fn as_wide_product(&self, factors: [Value; 2]) -> Option<(VectorOp, [Value; 2])> {
        let [x, y] = factors.map(|factor| &self.b.function().insts[factor]);
        let op = match x.vector_form().filter(|_| x.vector_form() == y.vector_form())? {
            (ExtendLow, I32) => MulLow,
            (ExtendHigh, I32) => MulHigh,
            _ => return None,
        };
        Some((op, [x.args[0], y.args[0]]))
    }

    /// The operations whose result has other lanes than their operands.
    fn convert(&mut self, op: VectorOp, lanes: Lanes, [x, y, _]: [Value; 3]) -> Option<Value> {
        let (source, is_high) = (op.source(lanes), matches!(op, ExtendHigh | ExtendHighU | MulHigh | MulHighU));
        let [even, odd, low, high] = match op.is_signed() {
            true => [MulEven, MulOdd, ExtendLow, ExtendHigh],
            false => [MulEvenU, MulOddU, ExtendLowU, ExtendHighU],
        };
        Some(match op {
            ExtendLow | ExtendHigh | ExtendLowU | ExtendHighU => {
                let upper = if op.is_signed() { self.signs(source, x) } else { self.zero() };
                self.shuffled([x, upper], Pattern::interleaving(source, is_high))
            }
            MulLow | MulLowU | MulHigh | MulHighU if self.has(odd, lanes) => {
                let products = [even, odd].map(|half| self.apply(half, lanes, x, y));
                self.shuffled(products, Pattern::interleaving(lanes, is_high))
            }
            MulLow | MulLowU | MulHigh | MulHighU if self.has(even, lanes) => {
                let [x, y] = [x, y].map(|factor| self.shuffled([factor; 2], Pattern::interleaving(source, is_high)));
                self.apply(even, lanes, x, y)
            }
            MulLow | MulLowU | MulHigh | MulHighU if lanes != I64 => {
                let [x, y] = [x, y].map(|factor| self.emit(if is_high { high } else { low }, lanes, &[factor]));
                self.apply(Mul, lanes, x, y)
            }
            MulOdd | MulOddU if self.has(even, lanes) => {
                let [x, y] = [x, y].map(|factor| self.permuted(factor, source, |lane| lane | 1));
                self.apply(even, lanes, x, y)
            }
            MulEven | MulEvenU | MulOdd | MulOddU if lanes != I64 => {
                let [x, y] = [x, y].map(|factor| self.alternate(lanes, factor, op == odd, op.is_signed()));
                self.apply(Mul, lanes, x, y)
            }
            AddPairs if lanes == I32 => {
                let ones = self.splat(I16, 1);
                self.apply(Dot, I32, x, ones)
            }
            AddPairs | AddPairsU => {
                let [even, odd] = [false, true].map(|is_odd| self.alternate(lanes, x, is_odd, op.is_signed()));
                self.apply(Add, lanes, even, odd)
            }
            // Each half converts exactly, so only the sum rounds.
            ConvertU if lanes == F32 && self.has(Convert, F32) => {
                let halves = [false, true].map(|is_odd| self.alternate(I32, x, is_odd, false));
                let [low, high] = halves.map(|half| self.emit(Convert, F32, &[half]));
                let scaled = self.with_lanes(Mul, F32, high, 65536_f32.to_bits().into());
                self.apply(Add, F32, scaled, low)
            }
            // As the low word of 2^52, an integer is added to that exactly.
            ConvertU if lanes == F64 && self.has(Sub, F64) => {
                let large = ((1_u64 << 52) as f64).to_bits();
                let high_words = self.splat(I32, large >> 32);
                let sums = self.shuffled([x, high_words], Pattern::interleaving(I32, false));
                self.with_lanes(Sub, F64, sums, large)
            }
            _ => return None,
        })
    }

    /// The lower or the upper half of each lane, extended to fill it.
    fn alternate(&mut self, lanes: Lanes, x: Value, is_upper: bool, is_signed: bool) -> Value {
        let half = lanes.bits() / 2;
        if !is_upper && !is_signed {
            return self.with_lanes(And, lanes, x, lanes.mask() >> half);
        }
        let at_top = if is_upper { x } else { self.shifted(Shl, lanes, x, half) };
        self.shifted(if is_signed { Shr } else { ShrU }, lanes, at_top, half)
    }
}
