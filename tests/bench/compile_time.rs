//! How long compilation takes, for each LIR instruction.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ppcjit::lir::{self, Builder, Function, Op, Signature, Type};
use ppcjit::{Compiler, OptLevel, Options, Target};

use crate::table::Table;

/// The fastest of as many runs as fit a fifth of a second, and at least three, in nanoseconds.
pub fn best_time(mut work: impl FnMut()) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(200) {
        let run = Instant::now();
        work();
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    best.as_nanos() as f64
}

/// Labels and directives are not counted as statements. Parsing is not timed.
pub fn nanoseconds_per_statement(source: &str, target: Target, options: &Options) -> f64 {
    let is_statement = |line: &&str| !(line.is_empty() || line.ends_with(':') || line.starts_with(['.', ';']));
    let statements = source.lines().map(str::trim).filter(is_statement).count();
    let (module, mut compiler) = (lir::parse(source, target).unwrap(), Compiler::default());
    let time = best_time(|| {
        for function in &module.functions {
            black_box(compiler.compile(function, target, options).unwrap());
        }
    });
    time / statements as f64
}

/// A straight line of loads, arithmetic and stores, with a guard in every ten instructions.
fn trace(instructions: usize, target: Target) -> Function {
    let mut b = Builder::new("trace", Signature::new(&[Type::pointer(target), Type::I32], Some(Type::I32)), target);
    let (state, mut x) = (b.arg(0), b.arg(1));
    let mut y = x;
    for step in 0..instructions as i32 / 10 {
        let loaded = b.load(Op::Load, Type::I32, state, step % 1000 * 8);
        let sum = b.add(x, loaded);
        let shifted = b.binary_imm(Op::Shr, sum, 1 + step % 7);
        (x, y) = (b.xor(shifted, y), b.sub(sum, y));
        b.store(Op::Store, x, state, step % 1000 * 8 + 4);
        let in_range = b.binary_imm(Op::Lt, y, step);
        b.guard(in_range, |b| b.exit(step as u32, &[]));
    }
    b.ret(x);
    b.finish().unwrap()
}

pub fn report() {
    let mut table = Table::new(&["Instructions", "Building", "-O0", "-O1", "-O2"]);
    let (target, mut compiler) = (Target::PPC32, Compiler::default());
    for size in [100, 1_000, 10_000, 100_000] {
        let function = trace(size, target);
        let building = best_time(|| drop(black_box(trace(size, target))));
        let compiling = OptLevel::ALL.iter().map(|&level| {
            best_time(|| drop(black_box(compiler.compile(&function, target, &Options::new(level)).unwrap())))
        });
        let times = [building].into_iter().chain(compiling).map(|time| format!("{:.0}", time / size as f64));
        table.row([size.to_string()].into_iter().chain(times));
    }
    table.print("Nanoseconds a LIR instruction for a ppc32 trace with a guard in every ten");
}
