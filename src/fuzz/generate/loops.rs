//! Loops: counted ones of every form, and tangles of jumps that only fuel brings to an end.

use alloc::vec::Vec;

use super::constants::wrap;
use super::flow::Label;
use super::{Generator, Name};
use crate::lir::{Op, Type};

/// At most how often a line runs in one call of its fragment.
pub(super) const MAX_TRIPS: u32 = 100;
const TESTS: &[Op] = &[Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::LtU, Op::LeU, Op::GtU, Op::GeU, Op::Eq];

/// How a loop counts. It goes on while `counter test limit` holds.
#[derive(Clone, Copy)]
struct Count {
    ty: Type,
    /// `None` for any value, to which the limit is then added.
    start: Option<i64>,
    step: i64,
    limit: i64,
    /// The bits of a run-time value that are added to the limit.
    slack: i64,
    test: Op,
    tests_first: bool,
    /// It would go on for too long, so a second counter leaves it midway.
    is_cut_short: bool,
}

/// What a loop's body may rely on.
#[derive(Clone, Copy)]
pub(super) struct Lap {
    pub counter: Name,
    pub ty: Type,
    /// The counter's first value.
    pub start: Name,
    pub known_start: Option<i64>,
    pub step: i64,
    /// At most how often the body runs.
    pub trips: u32,
}

impl Count {
    fn holds(&self, counter: i64, limit: i64) -> bool {
        // Sign extension keeps the unsigned order too.
        let (signed, unsigned) = (counter.cmp(&limit), (counter as u64).cmp(&(limit as u64)));
        match self.test {
            Op::Eq => signed.is_eq(),
            Op::Ne => signed.is_ne(),
            Op::Lt => signed.is_lt(),
            Op::Le => signed.is_le(),
            Op::Gt => signed.is_gt(),
            Op::Ge => signed.is_ge(),
            Op::LtU => unsigned.is_lt(),
            Op::LeU => unsigned.is_le(),
            Op::GtU => unsigned.is_gt(),
            _ => unsigned.is_ge(),
        }
    }

    /// The most trips that it makes from `start`, unless that is above `most`.
    fn trips(&self, start: i64, most: u32) -> Option<u32> {
        (0..=self.slack).try_fold(0, |worst, extra| {
            let limit = wrap(self.ty, self.limit.wrapping_add(extra));
            let counter = |trips: u32| wrap(self.ty, start.wrapping_add(self.step.wrapping_mul(trips.into())));
            let trips = (u32::from(!self.tests_first)..=most).find(|&trips| !self.holds(counter(trips), limit))?;
            Some(trips.max(worst))
        })
    }
}

impl Generator<'_> {
    /// A way of counting, and the most trips that it makes. Candidates are simulated, so any that ends will do.
    fn count(&mut self, most: u32) -> (Count, u32) {
        let ty = self.integer_type();
        if most >= 7 && self.one_in(5) {
            let (step, limit, test) =
                self.pick(&[(1, 0, Op::Lt), (1, 0, Op::LtU), (1, 0, Op::Ne), (-1, -7, Op::Gt), (-1, -7, Op::GtU)]);
            return (Count { ty, start: None, step, limit, slack: 7, test, tests_first: true, is_cut_short: false }, 7);
        }
        loop {
            let step = if self.one_in(5) { self.edge_integer(ty) } else { self.pick(&[1, 1, 1, -1, -1, 2, -2, 3, 4]) };
            let distance = step.wrapping_mul(self.rng.i64(0..=most.into())).wrapping_add(self.pick(&[0, 0, 1, -1]));
            // Half-way round is where the count wraps, if this is an edge.
            let anchor = if self.rng.bool() { 0 } else { self.edge_integer(ty) };
            let start = wrap(ty, anchor.wrapping_sub(self.pick(&[0, 0, distance, distance / 2])));
            let (slack, test, tests_first) = (self.pick(&[0, 1, 3, 7]), self.pick(TESTS), self.rng.bool());
            let limit = start.wrapping_add(distance);
            let count = Count { ty, start: Some(start), step, limit, slack, test, tests_first, is_cut_short: false };
            match count.trips(start, most) {
                Some(trips) if trips > 1 || self.one_in(8) => return (count, trips),
                None if self.one_in(12) => return (Count { is_cut_short: true, ..count }, most),
                _ => {}
            }
        }
    }

    pub(super) fn counted_loop(&mut self) {
        self.loop_with(|g, _, may_skip, escapes| {
            if may_skip || g.rng.bool() {
                g.body.escapes.extend(escapes);
                g.block();
            } else {
                // With no way round them, the body's values outlive the loop.
                g.body.depth += 1;
                g.part(|g| g.statements(4));
                g.body.depth -= 1;
            }
        });
    }

    /// A counted loop whose body's values stay inside it.
    pub(super) fn loop_around(&mut self, body: impl FnOnce(&mut Self, Lap)) {
        self.loop_with(|g, lap, _, escapes| {
            g.body.escapes.extend(escapes);
            g.scoped(|g| body(g, lap));
        });
    }

    /// `body` is also told whether the loop may end before it, and where to continue and to break.
    fn loop_with(&mut self, body: impl FnOnce(&mut Self, Lap, bool, [Label; 2])) {
        let (outer_trips, longest) = (self.body.trips, self.pick(&[3, 8, 8, 20]));
        let (count, trips) = self.count((MAX_TRIPS / outer_trips).clamp(1, longest));
        let Count { ty, step, test, tests_first, .. } = count;
        let (start, limit) = self.bounds(count);
        let (next, end) = (self.label(), self.label_taking(None));
        // The counter is in a slot or a variable, or else it is the header's first parameter.
        let home = (!self.is_script || !self.one_in(3)).then(|| self.new_variable(ty, start));
        let top = self.label_taking(home.is_none().then_some(ty));
        let tank = count.is_cut_short.then(|| self.tank(trips + 1));
        let param = self.enter(top, home.is_none().then_some(start));
        let counter = param.or_else(|| home.as_ref().map(|home| def!(self, "{}", home.reading(ty.name()))));
        let counter = counter.expect("it is one or the other");
        if tests_first {
            let more = self.binary(test, ty, counter, limit);
            self.jump("jf", more, end);
        }

        if let Some(tank) = tank {
            self.burn(tank, end);
        }

        self.body.trips *= trips.max(1);
        self.body.counters.push((counter, ty));
        self.offer(counter, ty);
        let escapes = self.body.escapes.len();
        body(
            self,
            Lap { counter, ty, start, known_start: count.start, step, trips },
            tests_first || tank.is_some(),
            [next, end],
        );
        self.body.escapes.truncate(escapes);
        self.body.counters.pop();
        self.body.trips = outer_trips;

        self.place_label(next);
        let (op, by) = self.pick(&[(Op::Add, step), (Op::Sub, step.wrapping_neg())]);
        let stepped = self.with(op, ty, counter, by);
        home.iter().for_each(|home| line!(self, "{}", home.writing(ty.name(), stepped)));
        let back = self.destination(top, param.map(|_| stepped));
        if tests_first {
            line!(self, "j {back}");
        } else {
            let more = self.binary(test, ty, stepped, limit);
            line!(self, "jt {more} {back}{}", self.hint());
        }
        self.enter(end, None);
        if self.rng.bool() {
            // The counter is dead after the loop, as it must be for some ways of counting.
            self.body.values.retain(|live| live.name != counter);
        }
    }

    /// The first value of the counter, and its limit.
    fn bounds(&mut self, Count { ty, start, limit, slack, .. }: Count) -> (Name, Name) {
        let (start, limit) = match start {
            Some(start) => (self.bound(ty, start), self.bound(ty, limit)),
            None => {
                let start = self.value(ty);
                (start, self.with(Op::Add, ty, start, limit))
            }
        };
        if slack == 0 {
            return (start, limit);
        }
        let any = self.value(ty);
        let extra = self.with(Op::And, ty, any, slack);
        (start, self.binary(Op::Add, ty, limit, extra))
    }

    /// A number that the compiler may or may not be able to see.
    pub(super) fn bound(&mut self, ty: Type, number: i64) -> Name {
        let known = self.integer(ty, number);
        if !self.one_in(3) {
            return known;
        }
        let slot = def!(self, "allocp 8");
        line!(self, "st{ty} {known} {slot} 0 volatile");
        def!(self, "ld{ty} {slot} 0 volatile")
    }

    pub(super) fn tank(&mut self, fuel: u32) -> Name {
        let (tank, full) = (def!(self, "allocp 4"), self.integer(Type::I32, fuel.into()));
        line!(self, "sti {full} {tank} 0");
        tank
    }

    /// Takes one from a tank, and goes to `end` if that empties it.
    pub(super) fn burn(&mut self, tank: Name, end: Label) {
        let before = def!(self, "ldi {tank} 0");
        let after = self.with(Op::Sub, Type::I32, before, 1);
        line!(self, "sti {after} {tank} 0");
        let empty = self.with(Op::Le, Type::I32, after, 0);
        self.jump("jt", empty, end);
    }

    /// Blocks that jump among themselves at random, which makes loops with several entries.
    pub(super) fn tangle(&mut self) {
        let outer_trips = self.body.trips;
        let fuel = (MAX_TRIPS / outer_trips).clamp(1, 6);
        let tank = self.tank(fuel);
        let has_params = self.rng.bool();
        let label = |g: &mut Self| if has_params { g.label_taking(None) } else { g.label() };
        let labels: Vec<Label> = (0..self.rng.u8(3..7)).map(|_| label(self)).collect();
        let (&end, blocks) = labels.split_last().expect("there are at least three");
        self.jump_among(blocks);
        self.body.trips *= fuel;
        for (index, &label) in blocks.iter().enumerate() {
            let first = self.body.values.len();
            self.enter(label, None);
            self.observe_from(first);
            self.block();
            self.part(|g| {
                if g.one_in(3) {
                    return g.jump_among(&labels[index + 1..]);
                }
                g.burn(tank, end);
                g.jump_among(blocks);
            });
            self.body.values.truncate(first);
        }
        self.body.trips = outer_trips;
        self.enter(end, None);
    }

    fn jump_among(&mut self, labels: &[Label]) {
        let to = self.pick(labels);
        self.scoped(|g| match g.rng.u8(..6) {
            0 if !labels.iter().any(|label| g.body.params.contains_key(label)) => g.jump_table(labels),
            1 => g.go_to(to),
            _ => g.maybe_jump(to),
        });
    }
}
