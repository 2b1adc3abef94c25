//! A `Builder` and a `Compiler` that are used again: what they allocate, that they remember nothing, and that each
//! thread can have its own.

#[path = "../bench/shapes.rs"]
mod shapes;

use std::sync::Barrier;
use std::thread;

use ppcjit::lir::{Builder, Callee, Op, Signature, Type};
use ppcjit::{Code, Compiler, OptLevel, Options, Target, compile};
use shapes::{SHAPES, Shape};

use crate::heap;

/// What a function hands to other code is described in its `Code`, and on ppc32 this is split first.
const PASSING: Shape = |m, size| {
    let callee = m.b.declare(Callee::named("wide", Signature::new(&[Type::I32], Some(Type::I64))));
    for step in 0..size / 10 {
        let loaded = m.b.load(Op::Load, Type::I32, m.state, 0);
        let (wide, third) = (m.b.call(callee, &[loaded]).unwrap(), m.b.binary_imm(Op::Div, loaded, 3));
        m.b.guard(loaded, |b| b.exit(2 * step as u32, &[wide, third]));
        m.b.guard(third, |b| b.exit_table(2 * step as u32 + 1, loaded, 2, &[third]));
    }
};

fn all_shapes() -> impl Iterator<Item = (&'static str, Shape)> + Clone {
    SHAPES.iter().copied().chain([("Calls and exits", PASSING)])
}

fn settings() -> impl Iterator<Item = (Target, OptLevel)> + Clone {
    [Target::PPC32, Target::X86_64]
        .into_iter()
        .flat_map(|target| OptLevel::ALL.iter().map(move |&level| (target, level)))
}

struct Context(Builder, Compiler);

impl Context {
    fn new() -> Context {
        Context(Builder::new("", Signature::default(), Target::PPC32), Compiler::default())
    }

    fn compile(&mut self, shape: Shape, size: i32, (target, level): (Target, OptLevel)) -> Code {
        shapes::build(&mut self.0, shape, size, target);
        self.1.compile(self.0.verify().unwrap(), target, &Options::new(level)).unwrap()
    }
}

#[test]
fn a_warm_context_allocates_nothing_for_each_instruction() {
    for ((name, shape), setting) in all_shapes().flat_map(|shape| settings().map(move |setting| (shape, setting))) {
        let mut context = Context::new();
        let mut allocations = |size| heap::allocations(|| drop(context.compile(shape, size, setting)));
        // Passes exchange their buffers, so it takes a few runs to grow them all.
        let [cold, .., large, small] = [8000, 8000, 8000, 8000, 1000].map(&mut allocations);
        // The few lists that the result owns each double three times more.
        assert!(large <= small + 16 && 4 * large < cold, "{name}, {setting:?}: {small}, {large}, and {cold} when cold");
    }
}

#[test]
fn contexts_compile_at_once_on_separate_threads_and_remember_nothing() {
    const THREADS: usize = 4;
    let jobs = Vec::from_iter(all_shapes().flat_map(|shape| settings().map(move |setting| (shape, setting))));
    let expected = Vec::from_iter(jobs.iter().map(|&((_, shape), (target, level))| {
        let mut b = Builder::new("", Signature::default(), target);
        shapes::build(&mut b, shape, 300, target);
        compile(&b.finish().unwrap(), target, &Options::new(level)).unwrap()
    }));
    let (jobs, expected, start) = (&jobs, &expected, &Barrier::new(THREADS));
    thread::scope(|scope| {
        for thread in 0..THREADS {
            // It is made here, so it must be `Send`.
            let mut context = Context::new();
            scope.spawn(move || {
                start.wait();
                for job in (0..jobs.len()).map(|turn| (turn + thread * jobs.len() / THREADS) % jobs.len()) {
                    let ((name, shape), setting) = jobs[job];
                    assert!(context.compile(shape, 300, setting) == expected[job], "{name}, {setting:?}");
                }
            });
        }
    });
}
