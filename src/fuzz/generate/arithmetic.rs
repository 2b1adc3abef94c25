//! Operations from the opcode table, and the combinations that compilers fuse.

use alloc::vec::Vec;

use super::{Generator, Name};
use crate::lir::{Op, Shape, Type};

const DIVISIONS: &[Op] =
    &[Op::Div, Op::DivU, Op::Rem, Op::RemU, Op::DivNoTrap, Op::DivUNoTrap, Op::RemNoTrap, Op::RemUNoTrap];
const SHIFTS: &[Op] = &[Op::Shl, Op::Shr, Op::ShrU, Op::RotateLeft, Op::RotateRight];
const LOGIC: &[Op] = &[Op::And, Op::Or, Op::Xor];

pub(super) fn computes(shape: Shape) -> bool {
    use Shape::*;
    matches!(shape, Unary | Binary | Ternary | Shift | Compare | Select | Convert(_) | Join(_))
}

impl Generator<'_> {
    /// An operation on `ty` whose shape is `wanted`.
    fn choose(&mut self, ty: Type, wanted: impl Fn(Shape) -> bool) -> Op {
        loop {
            let (op, taken) = self.pick(&self.vocabulary.operations);
            if taken == ty && wanted(op.shape()) {
                return op;
            }
        }
    }

    pub(super) fn any_operation(&mut self) {
        let ty = self.any_type();
        if ty == Type::V128 && !self.one_in(16) {
            return self.vector_operations(2);
        }
        let op = self.choose(ty, |_| true);
        self.produce(op.shape().result(ty).expect("it computes a value"), |g| {
            let x = match g.rng.u8(..8) {
                0 => g.constant(ty),
                1 | 2 => g.hidden_constant(ty),
                _ => g.value(ty),
            };
            g.apply(op, ty, x)
        });
    }

    /// One of two constants, chosen at run time. Computed values are seldom at an edge.
    pub(super) fn hidden_constant(&mut self, ty: Type) -> Name {
        self.compute(ty, |g| {
            let (condition, a, b) = (g.condition(), g.constant(ty), g.constant(ty));
            def!(g, "cmov{ty} {condition} {a} {b}")
        })
    }

    /// The number that `make` gives, by way of a volatile slot, so that no pass can see it.
    pub(super) fn opaque(&mut self, ty: Type, make: impl FnOnce(&mut Self) -> Name) -> Name {
        let (slot, number) = (def!(self, "allocp 8"), make(self));
        line!(self, "st{ty} {number} {slot} 0 volatile");
        def!(self, "ld{ty} {slot} 0 volatile")
    }

    /// Applies `op` to `x` and whatever else it takes, after ruling out the cases that LIR leaves open.
    fn apply(&mut self, op: Op, ty: Type, x: Name) -> Name {
        match (op, op.shape()) {
            (Op::ToI32 | Op::ToI64, Shape::Convert(to)) if !ty.is_int() => {
                let x = self.within_range(x, ty, to);
                self.unary(op, ty, x)
            }
            (Op::AsI32 | Op::AsI64 | Op::LowWord | Op::HighWord, _) => {
                let x = self.without_nan(x, ty);
                self.unary(op, ty, x)
            }
            (_, Shape::Unary | Shape::Convert(_)) => self.unary(op, ty, x),
            (_, Shape::Ternary) => {
                let (y, mut z) = (self.operand(ty), self.operand(ty));
                // The rounded product cancels all but what an unfused sum would lose. Unicorn rounds any other sum
                // of singles twice.
                if ty == Type::F32 || self.one_in(3) {
                    let product = self.binary(Op::Mul, ty, x, y);
                    z = self.unary(Op::Neg, ty, product);
                }
                def!(self, "{} {x} {y} {z}", self.spell(op, ty))
            }
            (_, Shape::Select) => {
                let (y, condition) = (self.operand(ty), self.condition());
                def!(self, "{} {condition} {x} {y}", self.spell(op, ty))
            }
            _ => {
                let y = self.second_operand(op, ty, x);
                self.binary(op, ty, x, y)
            }
        }
    }

    fn second_operand(&mut self, op: Op, ty: Type, first: Name) -> Name {
        match op {
            _ if op.shape() == Shape::Shift && self.rng.bool() => {
                let count = self.rng.i64(0..=ty.bits().into());
                self.integer(Type::I32, count)
            }
            _ if op.shape() == Shape::Shift => self.operand(Type::I32),
            // A trap ends the program before it has shown its memory, so few may happen.
            _ if op.may_trap(ty) && !self.one_in(20) => self.divisor(ty),
            Op::CopySign => {
                let y = self.operand(ty);
                self.without_nan(y, ty)
            }
            Op::And if self.one_in(3) => {
                let mask = self.mask(ty);
                self.integer(ty, mask)
            }
            _ if self.one_in(16) => first,
            // Equal magnitudes bring out the signs of zeros, and the sum of opposite infinities.
            _ if self.one_in(if ty.is_int() { 24 } else { 6 }) => self.unary(Op::Neg, ty, first),
            _ if self.one_in(4) => self.constant(ty),
            _ => self.operand(ty),
        }
    }

    fn divisor(&mut self, ty: Type) -> Name {
        if self.rng.bool() {
            let divisor = self.any_integer(ty);
            return self.integer(ty, if divisor == 0 { 7 } else { divisor });
        }
        let (y, bit) = (self.value(ty), self.rng.u8(..4));
        self.with(Op::Or, ty, y, 1 << bit)
    }

    /// `x`, or another number if the integer type `to` cannot hold it.
    fn within_range(&mut self, x: Name, ty: Type, to: Type) -> Name {
        let limit = (1_u64 << (to.bits() - 1)) as f64;
        let [low, high, instead] = [-limit, limit, -7.75].map(|number| self.float(ty, number));
        let (above, below) = (self.binary(Op::Ge, ty, x, low), self.binary(Op::Lt, ty, x, high));
        let inside = def!(self, "andi {above} {below}");
        def!(self, "cmov{ty} {inside} {x} {instead}")
    }

    /// Operations that each feed only the next, as folding rules and instruction selection look for.
    pub(super) fn chain(&mut self) {
        let mut ty = self.any_type();
        if ty == Type::V128 {
            return self.vector_operations(4);
        }
        let family = self.pick::<&[Op]>(&[
            &[],
            &[],
            &[Op::Shl, Op::Shr, Op::ShrU, Op::RotateLeft, Op::RotateRight, Op::And, Op::And, Op::And, Op::Or],
            &[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Shl, Op::Abs],
            &[Op::And, Op::Or, Op::Xor, Op::Not, Op::ByteSwap, Op::Extend8, Op::Extend16, Op::ShrU],
        ]);
        let mut x = if self.one_in(3) { self.compute(ty, |g| g.load(ty)) } else { self.value(ty) };
        for _ in 0..self.rng.u8(2..=4) {
            let related = self.rng.choice(family).copied().filter(|op| op.mnemonic(ty).is_some());
            let op = related.unwrap_or_else(|| self.choose(ty, |_| true));
            let result = op.shape().result(ty).expect("it computes a value");
            (x, ty) = (self.compute(result, |g| g.apply(op, ty, x)), result);
        }
        self.offer(x, ty);
    }

    /// Now and then, so many of one costly form that they may be outlined.
    pub(super) fn one_form_often(&mut self) {
        use Op::*;
        const FLOATING: &[Op] = &[Sqrt, Floor, Trunc, Min, MulAdd, SaturateI64, SaturateU64, SaturateU32];
        if !self.one_in(3) {
            return self.any_operation();
        }
        let (op, ty) = match self.rng.bool() {
            true => (self.pick(DIVISIONS), Type::I64),
            false => (self.pick(FLOATING), self.pick(&[Type::F32, Type::F64])),
        };
        if !self.vocabulary.operations.contains(&(op, ty)) {
            return;
        }
        let (result, mut x) = (op.shape().result(ty).expect("it computes a value"), self.value(ty));
        let step = self.compute(ty, |g| g.opaque(ty, |g| g.constant(ty)));
        let mut total = self.value(result);
        let odd = op.may_trap(ty).then(|| self.with(Op::Or, ty, step, 2));
        for _ in 0..self.rng.u8(40..160) {
            total = self.compute(result, |g| {
                let term = if let Some(divisor) = odd { g.binary(op, ty, x, divisor) } else { g.apply(op, ty, x) };
                g.binary(Op::Add, result, total, term)
            });
            x = self.compute(ty, |g| g.binary(Op::Add, ty, x, step));
        }
        self.offer(total, result);
    }

    /// Sums or differences that each take the carry of the one before, with or without other work between them.
    pub(super) fn carry_chain(&mut self) {
        let (ty, ops) = (self.integer_type(), [Op::AddCarry, Op::SubBorrow]);
        let (mut op, mut carry) =
            (self.pick(&ops), if self.rng.bool() { self.integer(Type::I32, 0) } else { self.condition() });
        let terms = Vec::from_iter(
            (0..self.rng.u8(1..4))
                .map(|_| [(); 2].map(|()| if self.one_in(3) { self.hidden_constant(ty) } else { self.operand(ty) })),
        );
        for [x, y] in terms {
            if self.one_in(6) {
                op = self.pick(&ops);
            }
            let y = if self.one_in(6) { self.load(ty) } else { y };
            let result = def!(self, "{} {x} {y} {carry}", self.spell(op, ty));
            carry = def!(self, "cout {result}");
            self.offer(result, ty);
            if self.one_in(3) {
                self.offer(carry, Type::I32);
            }
        }
    }

    /// Dynamic operations between two changes of mode. JavaScript has none, so they are left to scripts.
    pub(super) fn in_rounding_mode(&mut self) {
        if !self.is_script {
            return self.any_operation();
        }
        let is_dynamic =
            |op: &Op| matches!(op.shape(), Shape::DynamicUnary | Shape::DynamicBinary | Shape::DynamicConvert(_));
        let forms = Vec::from_iter(
            Op::ALL.iter().copied().filter(is_dynamic).flat_map(|op| op.forms().iter().map(move |it| (op, it.0))),
        );
        let work = Vec::from_iter((0..self.rng.u8(1..4)).map(|_| {
            let (op, ty) = self.pick(&forms);
            let [x, y] = [(); 2].map(|()| if self.rng.bool() { self.hidden_constant(ty) } else { self.operand(ty) });
            let x = match op.shape() {
                Shape::DynamicConvert(Type::I32) => {
                    // Half the range leaves room to round up.
                    let (inside, half) = (self.within_range(x, ty, Type::I32), self.float(ty, 0.5));
                    self.binary(Op::Mul, ty, inside, half)
                }
                Shape::DynamicConvert(Type::I64) => self.within_range(x, ty, Type::I64),
                _ => x,
            };
            (op, ty, x, y)
        }));
        let (mode, before) = (self.operand(Type::I32), def!(self, "getround"));
        line!(self, "setround {mode}");
        let during = def!(self, "getround");
        self.offer(during, Type::I32);
        for (op, ty, x, y) in work {
            let result =
                if op.shape() == Shape::DynamicBinary { self.binary(op, ty, x, y) } else { self.unary(op, ty, x) };
            self.offer(result, op.shape().result(ty).expect("it computes a value"));
        }
        line!(self, "setround {before}");
    }

    pub(super) fn idiom(&mut self) {
        let ty = self.integer_type();
        self.produce(ty, |g| {
            let (x, count, mask) = (g.value(ty), g.rng.i64(1..ty.bits().into()), g.mask(ty));
            let (shift, logic) = (g.pick(SHIFTS), g.pick(LOGIC));
            match g.rng.u8(..11) {
                0 => {
                    let shifted = g.apply(shift, ty, x);
                    g.with(Op::And, ty, shifted, mask)
                }
                1 => {
                    let masked = g.with(Op::And, ty, x, mask);
                    g.with(shift, ty, masked, count)
                }
                2 => {
                    let left = g.with(Op::Shl, ty, x, count);
                    let right = g.with(Op::ShrU, ty, x, i64::from(ty.bits()) - count);
                    g.binary(logic, ty, left, right)
                }
                3 => {
                    let (y, shifted) = (g.value(ty), g.with(shift, ty, x, count));
                    let (field, rest) = (g.with(Op::And, ty, shifted, mask), g.with(Op::And, ty, y, !mask));
                    g.binary(Op::Or, ty, field, rest)
                }
                4 => {
                    let (y, inverse) = (g.value(ty), g.unary(Op::Not, ty, x));
                    let (a, b) = g.pick(&[(y, inverse), (inverse, y)]);
                    g.binary(logic, ty, a, b)
                }
                5 => {
                    let any = g.value(Type::I32);
                    let kept = g.pick(&[15, 31, 63]);
                    let count = g.with(Op::And, Type::I32, any, kept);
                    g.binary(shift, ty, x, count)
                }
                10 => {
                    let (width, join) = (g.pick(&[4, 8, 8, 16]), g.pick(&[Op::Or, Op::Or, Op::Xor, Op::Add]));
                    let mut packed = g.with(Op::And, ty, x, (1 << width) - 1);
                    for place in 1..g.rng.i64(2..=4) {
                        let part = if g.rng.bool() { g.load(ty) } else { g.value(ty) };
                        let part = if g.one_in(4) { part } else { g.with(Op::And, ty, part, (1 << width) - 1) };
                        let overlap = i64::from(g.one_in(8));
                        let part = g.with(Op::Shl, ty, part, place * width - overlap);
                        packed = g.binary(join, ty, packed, part);
                    }
                    packed
                }
                6 | 7 => {
                    let factor = (g.pick(&[1_i64, 1, -1, 3, 5, 9]) << count).wrapping_add(g.rng.i64(-1..=1));
                    let factor = if g.rng.bool() { factor } else { g.rng.i64(-20..100) };
                    g.with(Op::Mul, ty, x, factor)
                }
                _ => {
                    let divisor = if g.rng.bool() { g.rng.i64(2..30) } else { 1 << count };
                    let (op, sign) = (g.pick(DIVISIONS), g.pick(&[1, 1, -1]));
                    g.with(op, ty, x, divisor.wrapping_mul(sign))
                }
            }
        });
    }

    /// The opcodes of the text that stand for something else, or for nothing.
    pub(super) fn oddity(&mut self) {
        let (ty, pointer) = (self.any_type(), self.pointer);
        match self.rng.u8(..7) {
            0 => drop(self.produce(Type::I32, |g| {
                let x = g.value(Type::I32);
                let quotient = g.apply(Op::Div, Type::I32, x);
                def!(g, "modi {quotient}")
            })),
            1 => drop(self.produce(pointer, |g| def!(g, "{} {}", g.pick(&["i2p", "ui2p"]), g.value(Type::I32)))),
            2 => drop(self.produce(Type::I32, |g| def!(g, "p2i {}", g.value(pointer)))),
            3 => line!(self, "{}", self.pick(&["regfence", "xbarrier"])),
            _ => line!(self, "live{} {}", self.suffix(ty), self.value(ty)),
        }
    }

    /// An `i` that is about as often zero as not.
    pub(super) fn condition(&mut self) -> Name {
        self.compute(Type::I32, |g| match g.rng.u8(..12) {
            0 => g.operand(Type::I32),
            1 => {
                let (x, bit) = (g.value(Type::I32), g.rng.u8(..32));
                g.with(Op::And, Type::I32, x, 1 << bit)
            }
            2 => {
                let (a, b, op) = (g.comparison(), g.comparison(), g.pick(LOGIC));
                g.binary(op, Type::I32, a, b)
            }
            3 => {
                let (inner, op, truth) = (g.comparison(), g.pick(&[Op::Eq, Op::Ne, Op::Xor]), g.rng.i64(0..=1));
                g.with(op, Type::I32, inner, truth)
            }
            4 | 5 => {
                let (ty, op) = (g.integer_type(), g.pick(&[Op::And, Op::And, Op::Add, Op::Sub, Op::ShrU, Op::Xor]));
                let op = if g.rng.bool() {
                    op
                } else {
                    g.choose(ty, |shape| shape.result(ty) == Some(ty) && computes(shape))
                };
                let (x, test) = (g.value(ty), g.choose(ty, |shape| shape == Shape::Compare));
                let result = g.apply(op, ty, x);
                if g.rng.bool() {
                    g.offer(result, ty);
                }
                g.with(test, ty, result, 0)
            }
            _ => g.comparison(),
        })
    }

    fn comparison(&mut self) -> Name {
        let ty = self.any_type();
        if ty == Type::V128 {
            return self.vector_test();
        }
        let (op, x) = (self.choose(ty, |shape| shape == Shape::Compare), self.operand(ty));
        self.apply(op, ty, x)
    }

    /// An `i` that is seldom `truth`.
    pub(super) fn seldom(&mut self, truth: bool) -> Name {
        self.compute(Type::I32, |g| {
            let (ty, wanted) = (g.integer_type(), g.rng.i64(1..16));
            let x = g.value(ty);
            let (x, y) = match g.rng.bool() {
                true => (g.with(Op::And, ty, x, 15), g.integer(ty, wanted)),
                false => (x, g.constant(ty)),
            };
            g.binary(if truth { Op::Eq } else { Op::Ne }, ty, x, y)
        })
    }
}
