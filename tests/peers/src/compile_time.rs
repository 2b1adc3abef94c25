//! How long each compiler takes, from the first instruction to finished bytes.

use ppcjit::lir::Type;
use ppcjit::{OptLevel, Target};

use crate::cranelift::Cranelift;
use crate::ours::Ours;
use crate::script::{self, Script};
use crate::table::{Table, geometric_mean};
use crate::{Peer, clock, kernels, run_time};

const TURNS: usize = 15;
/// A turn compiles at least this many instructions, so that reading the clock does not count.
const BATCH: usize = 10_000;

/// Nanoseconds an instruction, in the order of the table's columns.
fn measure(program: impl Fn(Type) -> Vec<Script>) -> Vec<f64> {
    let (wide, narrow) = (program(Type::I64), program(Type::I32));
    let mut rivals: [(Box<dyn Peer>, &[Script]); 7] = [
        (Box::new(Ours::new(Target::X86_64, OptLevel::O1)), &wide),
        (Box::new(Ours::new(Target::X86_64, OptLevel::O2)), &wide),
        (Box::new(Ours::new(Target::PPC32, OptLevel::O1)), &narrow),
        (Box::new(Ours::new(Target::PPC32, OptLevel::O2)), &narrow),
        (Box::new(Cranelift::new("none", "backtracking")), &wide),
        (Box::new(Cranelift::new("speed", "backtracking")), &wide),
        (Box::new(Cranelift::new("none", "single_pass")), &wide),
    ];
    let instructions: usize = wide.iter().map(Script::instructions).sum();
    let repeats = BATCH.div_ceil(instructions);
    let seconds = clock::best_of(TURNS, &mut rivals, |(peer, program)| {
        clock::spent(|| (0..repeats).for_each(|_| peer.compile(program)))
    });
    seconds.iter().map(|seconds| seconds * 1e9 / (repeats * instructions) as f64).collect()
}

pub fn report() {
    let mut rows = Vec::new();
    for size in [100, 1_000, 10_000] {
        run_time::check_trace(script::trace(size, Type::I64));
        rows.push((format!("Trace of {size}"), measure(|pointer| vec![script::trace(size, pointer)])));
    }
    for (name, kernels) in [("Reference kernels", kernels::reference()), ("Further kernels", kernels::further())] {
        let times = Vec::from_iter(kernels.iter().map(|one| measure(|pointer| script::kernel(&one.source, pointer))));
        let mean = |column: usize| geometric_mean(&Vec::from_iter(times.iter().map(|row| row[column])));
        rows.push((name.into(), (0..times[0].len()).map(mean).collect()));
    }

    let mut times = Table::new(&["Input", "-O1", "-O2", "ppc32 -O1", "ppc32 -O2", "none", "speed", "single_pass"]);
    let mut ratios = Table::new(&["Input", "none / -O1", "speed / -O2", "ppc32 / x86-64, -O1", "-O2"]);
    for (name, row) in rows {
        times.row([name.clone()].into_iter().chain(row.iter().map(|time| format!("{time:.0}"))));
        let (peers, targets) = ([4, 5].map(|at| row[at] / row[at - 4]), [2, 3].map(|at| row[at] / row[at - 2]));
        let cells = [peers.map(|ratio| format!("{ratio:.1}")), targets.map(|ratio| format!("{ratio:.2}"))];
        ratios.row([name].into_iter().chain(cells.into_iter().flatten()));
    }
    times.print("Nanoseconds an instruction to build and compile, for x86-64 unless it says ppc32");
    ratios.print("The same as ratios");
}
