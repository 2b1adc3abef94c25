//! What is in scope, how operands are chosen from it, and how its values come to be seen.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::calls::Interface;
use super::flow::Label;
use super::memory::{CHECKSUM, Place, Variable};
use super::{Generator, Name};
use crate::lir::{Op, Type};

const MAX_DEPTH: u32 = 4;

/// The fragment being written. Its lists hold only what dominates the next line.
#[derive(Default)]
pub(super) struct Body {
    pub interface: Interface,
    pub arena: Name,
    pub values: Vec<Live>,
    pub places: Vec<Place>,
    pub variables: Vec<Variable>,
    /// The counters of the enclosing loops.
    pub counters: Vec<(Name, Type)>,
    /// Labels further on, to which any statement may jump.
    pub escapes: Vec<Label>,
    /// Its guards, and the cases of its exit tables, as `.patch` names them.
    pub guards: Vec<String>,
    /// The guards that pass what one fragment takes, each with that fragment.
    pub links: Vec<(String, usize)>,
    /// The types of the parameters of each label that has any.
    pub params: BTreeMap<Label, Vec<Type>>,
    /// A few of its frames would overflow the stack.
    pub has_huge_frame: bool,
    /// How many more statements it should have.
    pub room: u32,
    pub depth: u32,
    /// At most how often the next line runs in one call.
    pub trips: u32,
    /// At most how many statements one call runs.
    pub cost: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Live {
    pub name: Name,
    pub ty: Type,
    pub used: bool,
    /// Its line, if running that again is harmless.
    pub recipe: Option<usize>,
}

impl Body {
    pub fn has_room_to_nest(&self) -> bool {
        self.depth < MAX_DEPTH && self.room > 1
    }

    pub fn count_statement(&mut self) {
        self.room = self.room.saturating_sub(1);
        self.cost += self.trips;
    }
}

impl Generator<'_> {
    /// Brings a value into scope.
    pub(super) fn offer(&mut self, name: Name, ty: Type) {
        self.program.data.insert(name, ty);
        self.body.values.push(Live { name, ty, used: false, recipe: None });
    }

    /// Computes a value with no effect, and brings it into scope.
    pub(super) fn produce(&mut self, ty: Type, write: impl FnOnce(&mut Self) -> Name) -> Name {
        let name = self.compute(ty, write);
        let last = self.program.lines.len() - 1;
        let recipe = self.program.lines[last].split(' ').next().filter(|&word| Name::parse(word) == Some(name));
        self.body.values.push(Live { name, ty, used: false, recipe: recipe.map(|_| last) });
        name
    }

    /// Writes an earlier computation or load again, to tempt the passes that share them.
    pub(super) fn repeat(&mut self) {
        let recipes: Vec<_> = self.body.values.iter().filter_map(|live| Some((live.recipe?, live.ty))).collect();
        // By now a `result` may belong to another call.
        let means_the_same = |&(line, _): &(usize, Type)| !self.program.lines[line].contains(" = result ");
        if let Some((line, ty)) = self.rng.choice(recipes).filter(means_the_same) {
            let line = self.program.lines[line].clone();
            self.produce(ty, |g| def!(g, "{}", line.split_once(" = ").expect("it defines a value").1));
        }
    }

    /// A value that is unlikely to be a constant.
    pub(super) fn value(&mut self, ty: Type) -> Name {
        let found: Vec<usize> = (0..self.body.values.len()).filter(|&index| self.body.values[index].ty == ty).collect();
        if found.is_empty() || self.one_in(10) {
            return self.compute(ty, |g| g.read_variable(ty).unwrap_or_else(|| g.load(ty)));
        }
        let recent = if self.rng.bool() { found.len().saturating_sub(3) } else { 0 };
        let index = self.pick(&found[recent..]);
        self.body.values[index].used = true;
        self.body.values[index].name
    }

    pub(super) fn operand(&mut self, ty: Type) -> Name {
        if self.one_in(4) { self.constant(ty) } else { self.value(ty) }
    }

    /// Runs `write`, and then takes what it defined out of scope.
    pub(super) fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let (values, places) = (self.body.values.len(), self.body.places.len());
        self.body.depth += 1;
        write(self);
        self.body.depth -= 1;
        self.body.values.truncate(values);
        self.body.places.truncate(places);
    }

    /// Up to `most` statements, whose values stay in scope.
    pub(super) fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(1..=most).min(self.body.room.max(1)) {
            self.statement();
        }
    }

    /// A few statements, and the observation of their values.
    pub(super) fn block(&mut self) {
        let first = self.body.values.len();
        self.part(|g| {
            g.scoped(|g| {
                g.statements(4);
                g.observe_from(first);
            });
        });
    }

    /// Observes the values from `first` on that nothing has used, and some of the others, since a use may hide a fault.
    pub(super) fn observe_from(&mut self, first: usize) {
        let mut values = self.body.values[first..].to_vec();
        values.retain(|live| !live.used || self.rng.bool());
        self.observe(values.iter().map(|live| (live.name, live.ty)).collect());
    }

    /// Makes the program's output depend on every bit of `values`.
    pub(super) fn observe(&mut self, values: Vec<(Name, Type)>) {
        if values.is_empty() {
            return;
        }
        self.part(|g| {
            let (arena, region) = (g.body.arena, g.pick(&["", " @sum"]));
            let mut sum = g.compute(Type::I32, |g| def!(g, "ldi {arena} {CHECKSUM}{region}"));
            for (value, ty) in values {
                sum = g.compute(Type::I32, |g| {
                    let (digest, op) = (g.digest(value, ty), g.pick(&[Op::Add, Op::Add, Op::Sub, Op::Xor]));
                    g.binary(op, Type::I32, sum, digest)
                });
            }
            // Without this, a fault in the top bit would cancel itself when it happens twice.
            let turned = g.compute(Type::I32, |g| g.with(Op::RotateLeft, Type::I32, sum, 7));
            line!(g, "sti {turned} {arena} {CHECKSUM}{region}");
        });
    }

    /// An `i` that depends on all of `value` but a NaN's bits.
    pub(super) fn digest(&mut self, value: Name, ty: Type) -> Name {
        let words = match ty {
            Type::I32 => return value,
            Type::I64 => {
                let high = self.with(Op::ShrU, ty, value, 32);
                Vec::from([value, high].map(|half| def!(self, "q2i {half}")))
            }
            Type::F32 => {
                let number = self.without_nan(value, ty);
                return def!(self, "fasi {number}");
            }
            Type::F64 => {
                let number = self.without_nan(value, ty);
                Vec::from(["dlo2i", "dhi2i"].map(|half| def!(self, "{half} {number}")))
            }
            Type::F32x4 => Vec::from(["x", "y", "z", "w"].map(|lane| {
                let lane = def!(self, "f4{lane} {value}");
                self.digest(lane, Type::F32)
            })),
            Type::V128 => Vec::from([0, 1, 2, 3].map(|lane| {
                let lane = self.integer(Type::I32, lane);
                def!(self, "i32x4.extract_lane {value} {lane}")
            })),
        };
        words[1..].iter().fold(words[0], |digest, &word| {
            let scaled = self.with(Op::Mul, Type::I32, digest, 3);
            def!(self, "addi {scaled} {word}")
        })
    }

    /// `value`, or a number in place of a NaN, so that its bits may be seen.
    pub(super) fn without_nan(&mut self, value: Name, ty: Type) -> Name {
        if ty.is_int() || ty == Type::V128 {
            return value;
        }
        let (is_number, instead) = (self.binary(Op::Eq, ty, value, value), self.float(ty, 1234.5));
        def!(self, "cmov{ty} {is_number} {value} {instead}")
    }

    /// Keeps more values alive across a block than there are registers.
    pub(super) fn crowd(&mut self) {
        let ty = self.any_type();
        let count = if ty == Type::F32x4 { self.rng.usize(6..20) } else { self.rng.usize(8..40) };
        // Floats start small, so that no NaN or infinity swallows the rest.
        let (mut last, step) = match ty.is_int() || ty == Type::V128 {
            true => (self.value(ty), self.value(ty)),
            false => (self.small_float(ty), self.float(ty, 1.375)),
        };
        let mut members = Vec::new();
        for _ in 0..count {
            let op = self.pick(&[Op::Add, Op::Add, if ty.is_int() { Op::Sub } else { Op::Mul }]);
            let other = if ty.is_int() { self.rng.choice(&members).copied().unwrap_or(step) } else { step };
            last = self.compute(ty, |g| g.binary(op, ty, last, other));
            members.push(last);
        }
        self.scoped(|g| {
            members.iter().for_each(|&member| g.offer(member, ty));
            g.block();
        });
        self.rng.shuffle(&mut members);
        for member in members {
            let op = self.pick(&[Op::Add, Op::Sub]);
            last = self.compute(ty, |g| g.binary(op, ty, member, last));
        }
        self.observe([(last, ty)].into());
    }

    fn small_float(&mut self, ty: Type) -> Name {
        let whole = self.value(Type::I32);
        let byte = def!(self, "c2i {whole}");
        let number = def!(self, "{} {byte}", if ty == Type::F64 { "i2d" } else { "i2f" });
        if ty == Type::F32x4 { def!(self, "f2f4 {number}") } else { number }
    }
}
