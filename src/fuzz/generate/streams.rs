//! Counted loops of vectors in one block, over a buffer that is long enough for `stream` to take them up.

use alloc::format;

use super::memory::Variable;
use super::{Generator, Name};
use crate::lir::{Op, Type, VectorOp};

const BUFFER_BYTES: i64 = 1024;
/// An array's elements take at most this much of the buffer. The rest is for where it starts, and for offsets.
const ARRAY_BYTES: i64 = 768;

/// Where an iteration's element is.
#[derive(Clone, Copy)]
struct Element {
    index: Name,
    address: Name,
    bytes: i64,
}

impl Generator<'_> {
    pub(super) fn stream_loop(&mut self) {
        if self.body.trips > 2 || !self.types.contains(&Type::V128) {
            return self.array_loop();
        }
        self.body.cost += 200 * self.body.trips;
        let (buffer, seed) = (def!(self, "allocp {BUFFER_BYTES}"), self.operand(Type::V128));
        let sum = self.new_variable(Type::V128, seed);
        self.over_buffer(buffer, |g, at| {
            let noise = g.rng.u128(..);
            let noise = g.vector(noise);
            line!(g, "stv128 {} {at} 0", g.mix(&sum, noise));
        });

        let (scale, stores) = (self.rng.u32(2..=5), self.rng.bool());
        let (step, promise) = (self.pick(&[1, 1, 1, 2, 3]), self.pick(&["", " precise"]));
        let trips = self.rng.i64(1..=((ARRAY_BYTES >> scale) / step).min(64));
        let starts = [(); 2].map(|()| {
            let start = if self.rng.bool() { 16 * self.rng.i64(0..4) } else { self.rng.i64(0..64) };
            self.bound(Type::I32, start)
        });
        self.count_up(trips, step, |g, counter| {
            let scaled = g.with(Op::Shl, Type::I32, counter, scale.into());
            for _ in 0..g.rng.u8(1..6) {
                g.part(|g| {
                    let (start, skip) = (g.pick(&starts), g.pick(&[0, 0, 0, 16, 8, 5]));
                    let index = g.binary(Op::Add, Type::I32, start, scaled);
                    let index = g.with(Op::Add, Type::I32, index, skip);
                    let wide = g.pointer_sized(index, Type::I32, "ui2p");
                    let address = g.binary(Op::Add, g.pointer, buffer, wide);
                    g.touch(Element { index, address, bytes: step << scale }, &sum, promise, stores);
                });
            }
        });

        self.over_buffer(buffer, |g, at| {
            let loaded = def!(g, "ldv128 {at} 0");
            g.mix(&sum, loaded);
        });
        let result = def!(self, "{}", sum.reading("v128"));
        self.observe([(result, Type::V128)].into());
    }

    fn touch(&mut self, Element { index, address, bytes }: Element, sum: &Variable, promise: &str, stores: bool) {
        let (first, order) = (self.pick(&[0, 0, 16, 32, 4, 7]), self.pick(&["", " le", " be"]));
        let at = |offset: i64| format!("{address} {}{promise}{order}", first + offset);
        match self.rng.u8(..8) {
            0 => {
                let limit = if self.one_in(8) { self.rng.i64(0..BUFFER_BYTES) } else { BUFFER_BYTES };
                let is_within = self.with(Op::LtU, Type::I32, index, limit);
                line!(self, "trapf {is_within} {}", self.rng.u16(..));
            }
            1 | 2 if stores => line!(self, "stv128 {} {}", def!(self, "{}", sum.reading("v128")), at(0)),
            3 if stores => line!(self, "sti {index} {}", at(0)),
            1..=4 => {
                let (ty, lanes, size) = self.pick(&[(Type::I32, "i32x4", 4), (Type::I64, "i64x2", 8)]);
                for offset in (0..bytes.min(32)).step_by(size) {
                    let word = def!(self, "ld{ty} {}", at(offset));
                    self.take_word(word, lanes, sum);
                }
            }
            _ => {
                for offset in (0..bytes.min(32)).step_by(16) {
                    let loaded = def!(self, "ldv128 {}", at(offset));
                    self.take(loaded, sum);
                }
            }
        }
    }

    fn take_word(&mut self, word: Name, lanes: &str, sum: &Variable) {
        let vector = if self.one_in(3) {
            def!(self, "{lanes}.splat {word}")
        } else {
            let (rest, lane) =
                (if self.rng.bool() { self.vector(0) } else { self.any_vector() }, self.pick(&[0, 0, 1]));
            def!(self, "{lanes}.replace_lane {rest} {word} {}", self.integer(Type::I32, lane))
        };
        self.take(vector, sum);
    }

    fn take(&mut self, mut vector: Name, sum: &Variable) {
        if self.rng.bool() {
            let op = self.pick(&[VectorOp::Shuffle, VectorOp::ExtendLow, VectorOp::ExtendLowU]);
            let lanes = self.pick(op.forms()).0;
            vector = self.apply_to_vector(op, lanes, vector);
        }
        self.mix(sum, vector);
    }

    /// Makes `sum` depend on `vector` and on its place among the others, and gives the new sum.
    fn mix(&mut self, sum: &Variable, vector: Name) -> Name {
        let old = def!(self, "{}", sum.reading("v128"));
        let twice = def!(self, "i32x4.add {old} {old}");
        let thrice = def!(self, "i32x4.add {twice} {old}");
        let new = def!(self, "i32x4.add {thrice} {vector}");
        line!(self, "{}", sum.writing("v128", new));
        new
    }

    fn over_buffer(&mut self, buffer: Name, body: impl FnOnce(&mut Self, Name)) {
        self.count_up(BUFFER_BYTES / 16, 1, |g, counter| {
            let at = g.element(buffer, counter, Type::I32, 4);
            body(g, at);
        });
    }

    /// A loop whose counter starts at zero.
    fn count_up(&mut self, trips: i64, step: i64, body: impl FnOnce(&mut Self, Name)) {
        let ([start, limit], top) = ([0, trips * step].map(|number| self.bound(Type::I32, number)), self.label());
        let home = self.new_variable(Type::I32, start);
        self.place_label(top);
        let counter = def!(self, "{}", home.reading("i"));
        self.scoped(|g| body(g, counter));
        let (next, test) = (self.with(Op::Add, Type::I32, counter, step), self.pick(&[Op::Ne, Op::Lt, Op::LtU]));
        line!(self, "{}", home.writing("i", next));
        let more = self.binary(test, Type::I32, next, limit);
        line!(self, "jt {more} {top}");
    }
}
