//! Loop bodies of the kinds that the optimiser looks for, which statements chosen at random seldom add up to.

use alloc::vec::Vec;

use super::loops::Lap;
use super::memory::{Place, SHARED_BYTES, WIDEST};
use super::{Generator, Name};
use crate::lir::{Op, Type};

impl Generator<'_> {
    /// A short loop over arrays, with no checks of their bounds.
    pub(super) fn array_loop(&mut self) {
        self.loop_around(|g, lap| {
            for _ in 0..g.rng.u8(1..4) {
                g.part(|g| g.walk(lap));
            }
        });
    }

    /// Accesses the element for this iteration, of an array that has one for each.
    fn walk(&mut self, Lap { counter, ty, start, known_start, step, trips }: Lap) {
        let (place, scale) = (self.known_place(|_| true), self.rng.u32(..4));
        let reach = (i128::from(step) << scale) * i128::from(trips.saturating_sub(1));
        if reach.abs() > (place.bytes - WIDEST).into() {
            return self.accumulate(counter, ty);
        }
        let (index, skipped) = match known_start.filter(|start| (-1000..1000).contains(start) && trips > 1) {
            Some(start) => (counter, (start as i32) << scale),
            None => (self.binary(Op::Sub, ty, counter, start), 0),
        };
        let index = self.pointer_sized(index, ty, "i2p");
        let base = self.element(place.base, index, self.pointer, scale);
        let Some(offset) = (place.offset - reach.min(0) as i32).checked_sub(skipped).filter(|&at| at < i32::MAX - 256)
        else {
            return;
        };
        let first = self.body.values.len();
        self.load_or_store(Place { base, offset, bytes: place.bytes - reach.abs() as i32, ..place });
        if let Some(&loaded) = self.body.values[first..].last() {
            self.accumulate(loaded.name, loaded.ty);
        }
    }

    /// Mixes `value` into a variable, which unlike the checksum need not touch memory.
    fn accumulate(&mut self, value: Name, ty: Type) {
        let Some(variable) = self.rng.choice(self.variables_of(ty)) else { return self.observe([(value, ty)].into()) };
        let old = self.get(&variable);
        let scaled = if ty.is_int() { self.with(Op::Mul, ty, old, 3) } else { old };
        let new = self.binary(Op::Add, ty, scaled, value);
        self.set(&variable, new);
    }

    /// A loop as a tracing compiler records it: words that `main` prints are updated among guards.
    pub(super) fn trace_loop(&mut self) {
        let places: Vec<Place> = (0..2).map(|_| self.known_place(|place| place.writable)).collect();
        let mut cells = Vec::new();
        for _ in 0..self.rng.u8(1..9) {
            let place = self.pick(&places);
            let at = place.offset + self.rng.i32(0..place.bytes.min(SHARED_BYTES) / 4) * 4;
            cells.push(alloc::format!("{} {at}{}", place.base, place.region));
        }
        let (statements, has_others) = (self.pick(&[3, 6, 12, 24]), self.one_in(4));
        self.loop_around(|g, Lap { counter, ty, start, step, trips, .. }| {
            for _ in 0..statements {
                let cell = g.pick(&cells);
                g.body.cost += g.body.trips;
                g.part(|g| match g.rng.u8(..12) {
                    0..=2 => {
                        // Most are not taken, or the loop would seldom get far.
                        let lap = g.rng.i64(0..=i64::from(trips) * statements / 2);
                        let then = g.with(Op::Add, ty, start, step.wrapping_mul(lap));
                        let is_due = g.binary(Op::Eq, ty, counter, then);
                        g.exit(&alloc::format!("xt {is_due}"));
                    }
                    3 => {
                        let (old, by) = (def!(g, "ldi {cell}"), g.pick(&[1, -1, 2, 1 << 26]));
                        let by = g.integer(Type::I32, by);
                        let new = def!(g, "{} {old} {by} as {}", g.pick(&["addxovi", "subxovi"]), g.number());
                        line!(g, "sti {new} {cell}");
                    }
                    4 if has_others => g.statement(),
                    5 if has_others => g.call(),
                    6 if g.one_in(3) => g.escape(),
                    7 => {
                        let skip = g.label();
                        let odd = g.with(Op::And, ty, counter, 1);
                        let is_even = g.with(Op::Eq, ty, odd, 0);
                        g.jump("jt", is_even, skip);
                        let value = g.any_integer(Type::I32);
                        line!(g, "sti {} {cell}", g.integer(Type::I32, value));
                        g.place_label(skip);
                    }
                    8 => g.side_exit(&cell),
                    _ => {
                        let (old, other) = (def!(g, "ldi {cell}"), g.pick(&cells));
                        let other = if ty == Type::I32 && g.rng.bool() { counter } else { def!(g, "ldi {other}") };
                        let op = g.pick(&[Op::Add, Op::Sub, Op::Xor]);
                        let new = g.binary(op, Type::I32, old, other);
                        line!(g, "{} {new} {cell}", if g.one_in(24) { "sti2s" } else { "sti" });
                    }
                });
            }
        });
    }

    /// Changes a word, with a rare way out that stores something made of what it held before.
    fn side_exit(&mut self, cell: &str) {
        let ([stay, leave], old) = ([(); 2].map(|()| self.label()), def!(self, "ldi {cell}"));
        let (op, by) = (self.pick(&[Op::Xor, Op::Shl, Op::Mul]), self.pick(&[1, 5, -3, 1 << 28]));
        let (made, by) = (self.with(op, Type::I32, old, by), self.integer(Type::I32, by));
        let new = def!(self, "{} {old} {by} {leave} unlikely", self.pick(&["addjovi", "subjovi"]));
        line!(self, "sti {new} {cell}");
        let low = self.with(Op::And, Type::I32, new, 15);
        line!(self, "jt {low} {stay} likely");
        line!(self, "sti {made} {cell}");
        self.exit("x");
        self.place_label(leave);
        line!(self, "sti {old} {cell}");
        self.exit("x");
        self.place_label(stay);
    }

    pub(super) fn calling_loop(&mut self) {
        self.loop_around(|g, _| g.part(Self::call));
    }

    /// A branch on a flag that an earlier branch has set.
    pub(super) fn flag(&mut self) {
        let (flag, [join, end]) = (def!(self, "allocp 4"), [(); 2].map(|()| self.label()));
        for is_last in [false, false, true].into_iter().skip(self.rng.usize(..2)) {
            self.scoped(|g| {
                let value = g.rng.i64(0..3);
                let value = if g.one_in(5) { g.value(Type::I32) } else { g.integer(Type::I32, value) };
                line!(g, "sti {value} {flag} 0");
                if !is_last {
                    g.maybe_jump(join);
                }
            });
        }
        self.place_label(join);
        let (set, test) = (def!(self, "ldi {flag} 0"), self.pick(&[Op::Eq, Op::Ne, Op::Lt, Op::GeU]));
        let condition = if self.rng.bool() { set } else { self.with(test, Type::I32, set, 1) };
        self.jump("jf", condition, end);
        self.block();
        self.place_label(end);
        self.offer(set, Type::I32);
    }
}
