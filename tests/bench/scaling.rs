//! How the time and the memory to build and compile a function grow with its size.

use std::env;
use std::hint::black_box;
use std::process::Command;

use ppcjit::lir::{Builder, Signature};
use ppcjit::{Compiler, OptLevel, Options, Target};

use crate::process::{kib, timed};
use crate::shapes::{self, SHAPES, Shape};
use crate::table::Table;

const TARGET: Target = Target::PPC32;
const SIZES: [usize; 4] = [1_000, 10_000, 100_000, 1_000_000];
const ROUNDS: usize = 3;
/// Set in a process that is to compile just one function: a shape's index, a size and a level.
const ALONE: &str = "PPCJIT_SCALING_ALONE";

struct Job {
    shape: Shape,
    asked: i32,
    options: Options,
    builder: Builder,
    compiler: Compiler,
}

impl Job {
    fn new(shape: Shape, size: usize, level: OptLevel) -> Job {
        // The builder shares some instructions, so a first try finds how much to ask for.
        let mut builder = Builder::new("", Signature::default(), TARGET);
        shapes::build(&mut builder, shape, 1000, TARGET);
        let asked = (size * 1000 / builder.verify().unwrap().instruction_count()) as i32;
        Job { shape, asked, options: Options::new(level), builder, compiler: Compiler::default() }
    }

    /// Gives the nanoseconds for each instruction, and their number.
    fn run(&mut self) -> (f64, f64) {
        let (time, instructions) = timed(libc::RUSAGE_SELF, || {
            shapes::build(&mut self.builder, self.shape, self.asked, TARGET);
            let function = self.builder.verify().unwrap();
            black_box(self.compiler.compile(function, TARGET, &self.options).unwrap());
            function.instruction_count() as f64
        });
        (time.as_nanos() as f64 / instructions, instructions)
    }
}

fn most_resident_bytes() -> f64 {
    kib("self", "VmHWM").unwrap() as f64 * 1024.0
}

fn run_alone(case: &str) {
    let words = Vec::from_iter(case.split(' '));
    let (shape, before) = (SHAPES[words[0].parse::<usize>().unwrap()].1, most_resident_bytes());
    let (time, instructions) = Job::new(shape, words[1].parse().unwrap(), words[2].parse().unwrap()).run();
    println!("{time} {}", (most_resident_bytes() - before) / instructions);
}

/// Nanoseconds and bytes for each instruction, in a new process.
fn cold(shape: usize, size: usize, level: OptLevel) -> [f64; 2] {
    let mut alone = Command::new(env::current_exe().unwrap());
    let output = alone.arg("scaling").env(ALONE, format!("{shape} {size} {level}")).output().unwrap();
    let figures = String::from_utf8(output.stdout).unwrap();
    [0, 1].map(|index| figures.split_whitespace().nth(index).unwrap().parse().unwrap())
}

/// The sizes take turns, so that a busy spell slows them all.
fn row(shape: usize, level: OptLevel) -> impl Iterator<Item = String> {
    let mut jobs = SIZES.map(|size| Job::new(SHAPES[shape].1, size, level));
    let (mut warm, mut first, mut bytes) = ([f64::MAX; 4], [f64::MAX; 2], 0.0);
    for _ in 0..ROUNDS {
        for ((job, best), size) in jobs.iter_mut().zip(&mut warm).zip(SIZES) {
            *best = (0..SIZES[2].div_ceil(size)).map(|_| job.run().0).fold(*best, f64::min);
        }
        for (best, size) in first.iter_mut().zip([SIZES[1], SIZES[3]]) {
            let time;
            [time, bytes] = cold(shape, size, level);
            *best = best.min(time);
        }
    }
    let growths = [warm[3] / warm[1], first[1] / first[0]].map(|growth| format!("{growth:.1}"));
    warm.map(|time| format!("{time:.0}")).into_iter().chain(growths).chain([format!("{bytes:.0}")])
}

pub fn report() {
    if let Ok(case) = env::var(ALONE) {
        return run_alone(&case);
    }
    for level in [OptLevel::O1, OptLevel::O2] {
        let headings = ["Shape", "1,000", "10,000", "100,000", "1,000,000", "Growth", "Cold growth", "Bytes"];
        let mut table = Table::new(&headings);
        for (shape, (name, _)) in SHAPES.iter().enumerate() {
            table.row([name.to_string()].into_iter().chain(row(shape, level)));
        }
        table.print(&format!("Nanoseconds a LIR instruction to build and compile at -O{level} for ppc32, by size"));
    }
}
