//! Functions of any size, in shapes that each strain other parts of the compiler.

use ppcjit::Target;
use ppcjit::lir::{Access, Block, Builder, Likelihood, Op, Signature, Type, Value, Variable};

/// Each is given about how many instructions to make.
pub type Shape = fn(&mut Maker<'_>, i32);

pub const SHAPES: &[(&str, Shape)] = &[
    ("A straight line", |m, size| (0..size / 5).for_each(|step| m.step(step))),
    ("Many guards", |m, size| (0..size / 12).for_each(|step| m.guarded_step(step))),
    ("One loop of guards and stores", |m, size| {
        let open = m.open_loop();
        (0..size / 12).for_each(|step| m.guarded_step(step));
        m.close_loop(open);
    }),
    ("One loop of stores", |m, size| {
        let open = m.open_loop();
        (0..size / 5).for_each(|step| m.step(step));
        m.close_loop(open);
    }),
    ("Many small loops", |m, size| {
        for step in 0..size / 20 {
            let open = m.open_loop();
            m.step(step);
            m.close_loop(open);
        }
    }),
    ("A deep nest", |m, size| {
        let nest = Vec::from_iter((0..size / 20).map(|step| (m.open_loop(), m.step(step)).0));
        nest.into_iter().rev().for_each(|open| m.close_loop(open));
    }),
    ("Many blocks", |m, size| (0..size / 10).for_each(|step| m.diamond(step))),
    ("Many live values", |m, size| {
        let live = Vec::from_iter((0..size / 14).map(|step| m.b.load(Op::Load, Type::I32, m.state, step * 4)));
        (0..size / 14).for_each(|step| m.diamond(step));
        live.into_iter().for_each(|value| _ = m.mix(Op::Add, value));
    }),
    ("Many slots", |m, size| {
        let slots = Vec::from_iter((0..size / 18).map(|step| {
            let (slot, value) = (m.b.variable(Type::I32), m.b.load(Op::Load, Type::I32, m.state, step * 4));
            m.b.set(slot, value);
            slot
        }));
        (0..size / 18).for_each(|step| m.diamond(step));
        for slot in slots {
            let value = m.b.get(slot);
            m.mix(Op::Add, value);
        }
    }),
];

pub struct Maker<'a> {
    pub b: &'a mut Builder,
    pub state: Value,
    limit: Value,
    sum: Variable,
}

impl Maker<'_> {
    fn mix(&mut self, op: Op, value: Value) -> Value {
        let old = self.b.get(self.sum);
        let new = self.b.binary(op, old, value);
        self.b.set(self.sum, new);
        new
    }

    fn step(&mut self, step: i32) {
        let cell = Access::at(step % 4000 * 4).within(self.b.region("state"));
        let loaded = self.b.load(Op::Load, Type::I32, self.state, cell);
        let sum = self.mix(Op::Add, loaded);
        self.b.store(Op::Store, sum, self.state, cell);
    }

    fn guarded_step(&mut self, step: i32) {
        self.step(step);
        let sum = self.mix(Op::Xor, self.limit);
        let differs = self.b.binary_imm(Op::Ne, sum, step);
        self.b.guard(differs, |b| b.exit(step as u32, &[]));
    }

    fn diamond(&mut self, step: i32) {
        let (sum, [other, join]) = (self.b.get(self.sum), [(); 2].map(|()| self.b.block()));
        let is_less = self.b.binary_imm(Op::Lt, sum, step);
        self.b.jump_if(is_less, other, Likelihood::Unknown);
        self.mix(Op::Xor, self.limit);
        self.b.jump(join);
        self.b.start(other);
        self.step(step);
        self.b.start(join);
    }

    fn open_loop(&mut self) -> (Variable, Block, Block) {
        let (counter, zero) = (self.b.variable(Type::I32), self.b.constant(0));
        let [top, end] = [(); 2].map(|()| self.b.block());
        self.b.set(counter, zero);
        self.b.start(top);
        let count = self.b.get(counter);
        let is_done = self.b.binary(Op::Ge, count, self.limit);
        self.b.jump_if(is_done, end, Likelihood::Unknown);
        self.mix(Op::Xor, count);
        (counter, top, end)
    }

    fn close_loop(&mut self, (counter, top, end): (Variable, Block, Block)) {
        let count = self.b.get(counter);
        let next = self.b.binary_imm(Op::Add, count, 1);
        self.b.set(counter, next);
        self.b.jump(top);
        self.b.start(end);
    }
}

/// Has `b` hold a function of that shape, with about `size` instructions.
pub fn build(b: &mut Builder, shape: Shape, size: i32, target: Target) {
    b.reset("shape", Signature::new(&[Type::pointer(target), Type::I32], Some(Type::I32)), target);
    let (state, limit, sum) = (b.arg(0), b.arg(1), b.variable(Type::I32));
    b.set(sum, limit);
    shape(&mut Maker { b, state, limit, sum }, size);
    let result = b.get(sum);
    b.ret(result);
}
