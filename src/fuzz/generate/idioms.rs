//! What a C compiler leaves in the code that it hands on: state machines, addresses in parts, pointers that move together,
//! and checks before a conversion.

use alloc::format;
use alloc::vec::Vec;

use super::Generator;
use super::loops::MAX_TRIPS;
use super::memory::{Place, WIDEST};
use crate::lir::{Op, Type};

const INT: Type = Type::I32;

impl Generator<'_> {
    /// A loop round a switch, each of whose cases names the next.
    pub(super) fn state_machine(&mut self) {
        let outer_trips = self.body.trips;
        let fuel = (MAX_TRIPS / outer_trips).clamp(1, 6);
        let (tank, state, bias) = (self.tank(fuel), def!(self, "allocp 4"), self.pick(&[0, 0, 1, 3, -1]));
        let (top, end) = (self.label(), self.label());
        let cases: Vec<_> = (0..self.rng.u8(1..5)).map(|_| self.label()).collect();
        let choose = |g: &mut Self| {
            let number = g.rng.i64(0..=cases.len() as i64);
            let any = if g.one_in(4) { g.value(INT) } else { g.integer(INT, number) };
            let case = g.with(Op::And, INT, any, 3);
            let next = g.with(Op::Add, INT, case, bias);
            line!(g, "sti {next} {state} 0");
        };
        choose(self);
        self.place_label(top);
        let now = def!(self, "ldi {state} 0");
        let index = self.with(Op::Sub, INT, now, bias);
        line!(self, "jtbl {index} {end} {}", Vec::from_iter(cases.iter().map(|case| format!("{case}"))).join(" "));
        self.body.trips *= fuel;
        for &case in &cases {
            self.place_label(case);
            self.block();
            self.scoped(|g| {
                g.burn(tank, end);
                choose(g);
            });
            line!(self, "j {top}");
        }
        self.body.trips = outer_trips;
        self.place_label(end);
    }

    /// A loop whose addresses add up values from before it, from within it, and constants.
    pub(super) fn gather_loop(&mut self) {
        let place = self.known_place(|_| true);
        // Each of the three parts is at most this, and one is doubled.
        let mask = (1 << ((place.bytes - WIDEST) / 4 + 1).ilog2()) - 1;
        let small = move |g: &mut Self| {
            let any = g.value(INT);
            g.with(Op::And, INT, any, mask.into())
        };
        let before = small(self);
        self.loop_around(|g, lap| {
            let (first, counter) = (g.body.values.len(), g.with(Op::And, lap.ty, lap.counter, mask.into()));
            let counter = if lap.ty == INT { counter } else { def!(g, "q2i {counter}") };
            let array = if g.one_in(4) { small(g) } else { before };
            for _ in 0..g.rng.u8(1..4) {
                let (constant, within) = (g.rng.i64(0..=mask.into()), if g.one_in(3) { small(g) } else { counter });
                let mut parts = [array, within, g.integer(INT, constant)];
                g.rng.shuffle(&mut parts);
                let (ty, extension) = if g.rng.bool() { (INT, "") } else { (g.pointer, "ui2p") };
                let [a, b, c] =
                    parts.map(|part| if extension.is_empty() { part } else { def!(g, "{extension} {part}") });
                let a = if g.rng.bool() { g.with(Op::Shl, ty, a, 1) } else { a };
                let sum = g.binary(Op::Add, ty, a, b);
                let index = g.binary(Op::Add, ty, sum, c);
                let base = g.element(place.base, index, ty, 0);
                g.load_or_store(Place { base, bytes: place.bytes - 4 * mask, ..place });
            }
            g.observe_from(first);
        });
    }

    /// A loop that reaches neighbouring bytes by 32-bit sums, which may wrap.
    pub(super) fn neighbours(&mut self) {
        let place = self.known_place(|_| true);
        let bias = self.pick(&[0, 0, 8, -8, 30_000, -30_000]);
        self.loop_around(|g, _| {
            let (first, any) = (g.body.values.len(), g.value(INT));
            let (slot, room) = (def!(g, "allocp 4"), place.bytes - WIDEST);
            let small = g.with(Op::And, INT, any, (room / 2).into());
            let biased = g.with(Op::Add, INT, small, bias);
            line!(g, "sti {biased} {slot} 0 volatile");
            let hidden = def!(g, "ldi {slot} 0 volatile");
            for _ in 0..g.rng.u8(3..8) {
                let offset = g.rng.i64(0..=(room / 2).into());
                let index = g.with(Op::Add, INT, hidden, offset - bias);
                let index = g.pointer_sized(index, INT, "ui2p");
                let base = g.binary(Op::Add, g.pointer, place.base, index);
                g.load_or_store(Place { base, bytes: WIDEST, ..place });
            }
            g.observe_from(first);
        });
    }

    /// Two variables that mostly keep their distance round a loop.
    pub(super) fn twins(&mut self) {
        let ty = self.integer_type();
        let (distance, slots) = (self.pick(&[0, 1, 4, -4, i32::MIN.into()]), [(); 2].map(|()| def!(self, "allocp 8")));
        let set = move |g: &mut Self, low| {
            let distance = distance + i64::from(g.one_in(8));
            let high = g.with(Op::Add, ty, low, distance);
            line!(g, "st{ty} {low} {} 0", slots[0]);
            line!(g, "st{ty} {high} {} 0", slots[1]);
        };
        let start = self.operand(ty);
        set(self, start);
        self.loop_around(|g, _| {
            let (both, skip) = (slots.map(|slot| def!(g, "ld{ty} {slot} 0")), g.label());
            g.observe(both.map(|value| (value, ty)).into());
            if g.rng.bool() {
                g.scoped(|g| g.maybe_jump(skip));
            }
            g.scoped(|g| {
                let next = if g.one_in(4) { g.value(ty) } else { g.pick(&both) };
                set(g, next);
            });
            g.place_label(skip);
        });
    }

    /// A comparison of a number behind a branch on it, or on its magnitude.
    pub(super) fn bounded_number(&mut self) {
        let (ty, skip) = (self.pick(&[Type::F32, Type::F64]), self.label());
        let number = |g: &mut Self| {
            let number = g.pick(&[0.0, -0.0, 1.0, -1.0, 2.0, -2.0]);
            if g.one_in(6) { g.constant(ty) } else { g.float(ty, number) }
        };
        let x = self.opaque(ty, number);
        let test = |g: &mut Self| {
            let tested = if g.one_in(3) { g.unary(Op::Abs, ty, x) } else { x };
            let (relation, bound) = (g.pick(&[Op::Eq, Op::Ne, Op::Lt, Op::Gt, Op::Le, Op::Ge]), number(g));
            g.binary(relation, ty, tested, bound)
        };
        let (first, opcode) = (test(self), self.pick(&["jf", "jf", "jt"]));
        self.jump(opcode, first, skip);
        self.scoped(|g| {
            let second = test(g);
            g.observe([(second, INT)].into());
        });
        self.place_label(skip);
    }
}
