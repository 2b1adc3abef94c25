//! How `-O2`'s compile time grows with the size of a function, for shapes that each strain other passes.

use std::hint::black_box;

use ppcjit::lir::{Access, Block, Builder, Function, Likelihood, Op, Signature, Type, Value, Variable};
use ppcjit::{Compiler, Options, Target};

use crate::compile_time::best_time;
use crate::table::Table;

/// Each is given about how many instructions to make.
type Shape = fn(&mut Maker, i32);

const SHAPES: &[(&str, Shape)] = &[
    ("A trace with guards", |m, size| (0..size / 12).for_each(|step| m.guarded_step(step))),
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
    ("Many diamonds", |m, size| (0..size / 10).for_each(|step| m.diamond(step))),
    ("Many live values", |m, size| {
        let live = Vec::from_iter((0..size / 14).map(|step| m.b.load(Op::Load, Type::I32, m.state, step * 4)));
        (0..size / 14).for_each(|step| m.diamond(step));
        live.into_iter().for_each(|value| _ = m.mix(Op::Add, value));
    }),
];

struct Maker {
    b: Builder,
    state: Value,
    limit: Value,
    sum: Variable,
}

impl Maker {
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

fn make(shape: Shape, size: i32) -> Function {
    let mut b = Builder::new("shape", Signature::new(&[Type::I32; 2], Some(Type::I32)), Target::PPC32);
    let (state, limit, sum) = (b.arg(0), b.arg(1), b.variable(Type::I32));
    b.set(sum, limit);
    let mut maker = Maker { b, state, limit, sum };
    shape(&mut maker, size);
    let result = maker.b.get(sum);
    maker.b.ret(result);
    maker.b.finish().unwrap()
}

pub fn report() {
    let (mut table, mut compiler) = (Table::new(&["Shape", "1,000", "10,000", "100,000"]), Compiler::default());
    for &(name, shape) in SHAPES {
        let times = [1_000, 10_000, 100_000].map(|size| {
            // The builder shares some instructions, so a first try finds how much to ask for.
            let asked = i64::from(size) * 1000 / make(shape, 1000).instruction_count() as i64;
            let function = make(shape, asked as i32);
            let compile = || drop(black_box(compiler.compile(&function, Target::PPC32, &Options::default()).unwrap()));
            format!("{:.0}", best_time(compile) / function.instruction_count() as f64)
        });
        table.row([name.to_string()].into_iter().chain(times));
    }
    table.print("Nanoseconds a LIR instruction at -O2 for ppc32, by the size of the function");
}
