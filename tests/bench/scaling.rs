//! How the time and the memory to build and compile a function grow with its size.

use std::hint::black_box;

use ppcjit::lir::{Builder, Signature};
use ppcjit::{Compiler, OptLevel, Options, Target};

use crate::clock::best_time;
use crate::heap;
use crate::shapes::{self, SHAPES, Shape};
use crate::table::Table;

const TARGET: Target = Target::PPC32;

/// Nanoseconds once warm, and the most bytes held from cold, for each of about `size` instructions.
fn measure(shape: Shape, size: i64, level: OptLevel) -> (f64, f64) {
    let new_builder = || Builder::new("", Signature::default(), TARGET);
    let made = |asked: i64| {
        let mut b = new_builder();
        shapes::build(&mut b, shape, asked as i32, TARGET);
        b.finish().unwrap().instruction_count() as i64
    };
    // The builder shares some instructions, so a first try finds how much to ask for.
    let asked = size * size / made(size);
    let (mut b, mut compiler) = (new_builder(), Compiler::default());
    let mut work = || {
        shapes::build(&mut b, shape, asked as i32, TARGET);
        black_box(compiler.compile(b.verify().unwrap(), TARGET, &Options::new(level)).unwrap());
    };
    let (bytes, instructions) = (heap::watch(&mut work).most_bytes, made(asked) as f64);
    (best_time(work) / instructions, bytes as f64 / instructions)
}

pub fn report() {
    for level in [OptLevel::O1, OptLevel::O2] {
        let mut table = Table::new(&["Shape", "1,000", "10,000", "100,000", "1,000,000", "Growth", "Bytes"]);
        for &(name, shape) in SHAPES {
            let figures = [1_000, 10_000, 100_000, 1_000_000].map(|size| measure(shape, size, level));
            let (growth, bytes) = (figures[3].0 / figures[1].0, figures[1..].iter().map(|f| f.1).fold(0.0, f64::max));
            let times = figures.map(|(time, _)| format!("{time:.0}"));
            table.row([name.into()].into_iter().chain(times).chain([format!("{growth:.2}"), format!("{bytes:.0}")]));
        }
        table.print(&format!("Nanoseconds a LIR instruction to build and compile at -O{level} for ppc32, by size"));
    }
}
