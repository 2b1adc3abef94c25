//! Comparisons in the places where a back end can do without a branch, or without comparing again.

use super::{Generator, Name};
use crate::lir::{Op, Type};

const INT: Type = Type::I32;
const RELATIONS: &[Op] =
    &[Op::Eq, Op::Ne, Op::Lt, Op::Gt, Op::Le, Op::Ge, Op::LtU, Op::GtU, Op::LeU, Op::GeU, Op::Carry];
const SIGNED: &[Op] = RELATIONS.split_at(6).0;

impl Generator<'_> {
    pub(super) fn use_comparison(&mut self) {
        if self.one_in(6) {
            return self.select_by_sign();
        }
        self.produce(INT, |g| {
            let x = g.near_edge();
            let y = match g.rng.u8(..4) {
                0 => g.near_edge(),
                1 => g.constant(INT),
                2 => g.small(),
                _ => g.integer(INT, 0),
            };
            let relation = g.pick(RELATIONS);
            let test = if g.one_in(6) { g.condition() } else { g.binary(relation, INT, x, y) };
            match g.rng.u8(..8) {
                0 => g.unary(Op::Neg, INT, test),
                1 | 2 => {
                    let (op, a, b) = (g.pick(&[Op::Add, Op::Sub]), g.value(INT), g.value(INT));
                    let rest = if g.rng.bool() { a } else { g.binary(op, INT, a, b) };
                    g.binary(op, INT, rest, test)
                }
                3 => {
                    let ((a, b), relation) = (g.pick(&[(x, y), (y, x)]), g.pick(RELATIONS));
                    let (again, [p, q, r]) = (g.binary(relation, INT, a, b), [(); 3].map(|()| g.value(INT)));
                    let first = def!(g, "cmovi {test} {p} {q}");
                    def!(g, "cmovi {again} {r} {first}")
                }
                _ => {
                    let [a, b] = [(); 2].map(|()| match g.rng.u8(..8) {
                        0 | 1 => x,
                        2 => g.unary(Op::Neg, INT, x),
                        3 => g.operand(INT),
                        _ => g.small(),
                    });
                    def!(g, "cmovi {test} {a} {b}")
                }
            }
        });
    }

    fn small(&mut self) -> Name {
        let reach = self.pick(&[0, 1, 2, 40]);
        let number = self.rng.i64(-reach..=reach);
        self.integer(INT, number)
    }

    /// An `i` that is not a constant, yet often equals one or is next to one.
    fn near_edge(&mut self) -> Name {
        if self.rng.bool() {
            return self.value(INT);
        }
        let (condition, a, b) = (self.condition(), self.small(), self.constant(INT));
        def!(self, "cmovi {condition} {a} {b}")
    }

    fn select_by_sign(&mut self) {
        let (ty, tested) = (self.pick(&[Type::F32, Type::F64]), self.pick(&[Type::F32, Type::F64]));
        self.produce(ty, |g| {
            let x = if g.rng.bool() { g.value(tested) } else { g.hidden_constant(tested) };
            let (zero, relation) = (g.pick(&[0.0, -0.0]), g.pick(SIGNED));
            let zero = g.float(tested, zero);
            let (a, b) = g.pick(&[(x, zero), (zero, x)]);
            let (test, yes, no) = (g.binary(relation, tested, a, b), g.operand(ty), g.operand(ty));
            def!(g, "cmov{ty} {test} {yes} {no}")
        });
    }
}
