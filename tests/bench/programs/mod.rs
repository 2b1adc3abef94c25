//! Real C libraries, compiled to WebAssembly and translated to both LIR and C, beside gcc's code for that C.
//!
//! Our side runs the `ppcjit` command, so `--ppcjit=PATH` can measure any build of it.

mod cache;
mod gcc;
mod sources;
pub mod vectors;
pub mod wasm;

use std::ops::Sub;
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::{env, fs, thread};

use ppcjit::target::Cpu;
use ppcjit::{Options, Pass, Target};
use serde_json::Value;

use self::sources::{Program, SHARED};
use crate::cycles::on;
use crate::foreign::run;
use crate::table::{Table, geometric_mean};

const MODELLED: [Cpu; 2] = [Cpu::Ppc750, Cpu::Ppc7450];
/// Each native run calls `run` with this, and the best of so many runs counts.
const NATIVE_N: &str = "100";
const NATIVE_RUNS: usize = 7;

#[derive(Clone, Copy)]
struct Cost {
    instructions: u64,
    /// Zero for a CPU with no model.
    cycles: u64,
}

impl From<&Value> for Cost {
    fn from(stats: &Value) -> Cost {
        Cost { instructions: stats["instructions"].as_u64().unwrap(), cycles: stats["cycles"].as_u64().unwrap_or(0) }
    }
}

impl Sub for Cost {
    type Output = Cost;

    fn sub(self, other: Cost) -> Cost {
        Cost { instructions: self.instructions - other.instructions, cycles: self.cycles - other.cycles }
    }
}

/// What follows `--NAME=` on the command line.
fn option(name: &str) -> Option<String> {
    env::args().find_map(|arg| Some(arg.strip_prefix(&format!("--{name}="))?.to_owned()))
}

/// Whether `name` is in the option's list, or there is no such option.
fn is_chosen(option_name: &str, name: &str) -> bool {
    option(option_name).is_none_or(|list| list.split(',').any(|chosen| chosen == name))
}

/// The programs that the command line asks for, and what to call them.
fn chosen_programs() -> Option<(Vec<Program>, &'static str)> {
    if !Path::new(SHARED).is_dir() {
        println!("\nThe real programs are skipped, since they need ../shared/programs");
        return None;
    }
    let held_out = env::args().any(|arg| arg == "--held-out");
    let mut programs = sources::programs(held_out);
    programs.retain(|program| is_chosen("only", &program.name));
    assert!(!programs.is_empty(), "`--only` names none of the programs");
    Some((programs, if held_out { "the held-out programs" } else { "real programs" }))
}

/// Maps `items` on all the cores.
fn in_parallel<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results = Vec::from_iter(items.iter().map(|_| OnceLock::new()));
    let queue = Mutex::new(items.iter().zip(&results));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(item, result)| _ = result.set(work(item))));
        }
    });
    results.into_iter().map(|result| result.into_inner().unwrap()).collect()
}

/// Runs a `ppcjit` command on `lir`, and gives what it prints.
fn ppcjit(command: &str, lir: &Path, target: Target, more: &[&str]) -> String {
    let ppcjit = option("ppcjit").unwrap_or(env!("CARGO_BIN_EXE_ppcjit").into());
    let args = [command, lir.to_str().unwrap(), "--target", target.arch().name(), "--cpu", target.cpu().name()];
    run(&ppcjit, &[&args, more].concat(), ".".as_ref())
}

/// The same, with the command's statistics.
fn with_stats(command: &str, lir: &Path, target: Target, more: &[&str]) -> (String, Value) {
    let stats = tempfile::NamedTempFile::new().unwrap();
    let printed = ppcjit(command, lir, target, &[more, &["--stats", stats.path().to_str().unwrap()]].concat());
    (printed, serde_json::from_slice(&fs::read(stats).unwrap()).unwrap())
}

/// The cost of making an instance and calling `run(n)`.
fn our_cost(program: &Program, target: Target, n: u32, more: &[&str]) -> Cost {
    let (printed, stats) = with_stats("run", &program.lir(target, Some(n)), target, more);
    let is_right = n == 0 || printed == format!("Output is: {}\n", program.checksum);
    assert!(is_right, "{} gives {printed:?} on the {} with {more:?}", program.name, target.cpu());
    Cost::from(&stats)
}

/// Our instructions and cycles over gcc's.
fn cost_ratios(program: &Program, target: Target) -> [f64; 2] {
    let (ours, gccs) =
        (our_cost(program, target, 1, &[]) - our_cost(program, target, 0, &[]), gcc::cost(program, target));
    [ours.instructions as f64 / gccs.instructions as f64, ours.cycles as f64 / gccs.cycles as f64]
}

fn size_ratio(program: &Program, target: Target) -> f64 {
    let (_, stats) = with_stats("list", &program.lir(target, None), target, &[]);
    stats["code_bytes"].as_f64().unwrap() / gcc::bytes(program, target) as f64
}

/// Links our code and gcc's with the same runtime, and gives the two executables.
fn native_executables(program: &Program) -> [String; 2] {
    let gccs = gcc::object(program, Target::X86_64);
    let ours = gccs.with_file_name("ours.o");
    ppcjit("obj", &program.lir(Target::X86_64, None), Target::X86_64, &["-o", ours.to_str().unwrap()]);
    [ours, gccs].map(|object| {
        let (runtime, executable) = (format!("{SHARED}/runtime.c"), object.with_extension("").display().to_string());
        let flags = ["-O2", "-w", "-no-pie", "-I.", r#"-DMODULE="module.h""#];
        let files = [&runtime, object.to_str().unwrap(), "-lm", "-o", &executable];
        run("gcc", &[flags, files].concat(), object.parent().unwrap());
        executable
    })
}

fn native_time_ratio(program: &Program, executables: &[String; 2]) -> f64 {
    let call = |executable: &str, n| {
        let printed = run(executable, &[n], &program.folder);
        let (checksum, microseconds) = printed.trim().split_once(' ').unwrap();
        (checksum.to_owned(), microseconds.parse::<f64>().unwrap())
    };
    assert_eq!(call(&executables[0], "1").0, program.checksum, "{} on x86-64", program.name);
    let mut best = [f64::MAX; 2];
    // They take turns, so that a busy spell slows both.
    for _ in 0..NATIVE_RUNS {
        let [ours, gccs] = executables.each_ref().map(|executable| call(executable, NATIVE_N));
        assert_eq!(ours.0, gccs.0, "{} on x86-64", program.name);
        best = [best[0].min(ours.1), best[1].min(gccs.1)];
    }
    best[0] / best[1]
}

pub fn report() {
    let Some((programs, title)) = chosen_programs() else { return };
    let measured = in_parallel(&programs, |program| {
        let ([g3, g4], power8) = (MODELLED.map(|cpu| cost_ratios(program, on(cpu))), Target::PPC64LE);
        let sizes = [Target::PPC32, power8].map(|target| size_ratio(program, target));
        (vec![g3[0], cost_ratios(program, power8)[0], g3[1], g4[1], sizes[0], sizes[1]], native_executables(program))
    });
    let rows = Vec::from_iter(programs.iter().zip(measured).map(|(program, (mut row, executables))| {
        row.push(native_time_ratio(program, &executables));
        row
    }));
    let costs = ["Instructions, 750", "Instructions, POWER8", "Modelled cycles, 750", "Modelled cycles, 7450"];
    let mut table = Table::new(&[&["Program"][..], &costs, &["Size, 750", "Size, POWER8", "Time, x86-64"]].concat());
    let mean = |column| geometric_mean(&Vec::from_iter(rows.iter().map(|row: &Vec<f64>| row[column])));
    let means = Vec::from_iter((0..rows[0].len()).map(mean));
    let names = programs.iter().map(|program| program.name.as_str());
    for (name, row) in names.zip(&rows).chain([("Geometric mean", &means)]) {
        table.row([name.into()].into_iter().chain(row.iter().map(|ratio| format!("{ratio:.3}"))));
    }
    table.print(&format!("-O2 over gcc -O2, on {title}"));
}

pub fn report_passes() {
    let Some((programs, title)) = chosen_programs() else { return };
    let cpus = Vec::from_iter(MODELLED.into_iter().filter(|cpu| is_chosen("cpu", cpu.name())));
    let cycles =
        |cpu, more: &[&str]| in_parallel(&programs, |program| our_cost(program, on(cpu), 1, more).cycles as f64);
    let with_all = Vec::from_iter(cpus.iter().map(|&cpu| cycles(cpu, &[])));
    let headings =
        Vec::from_iter(cpus.iter().flat_map(|cpu| ["Mean", "Least", "Most"].map(|what| format!("{what}, {cpu}"))));
    let mut table = Table::new(&Vec::from_iter(["Turned off"].into_iter().chain(headings.iter().map(String::as_str))));
    for pass in Pass::ALL.iter().filter(|&&pass| Options::default().runs(pass) && is_chosen("passes", pass.name())) {
        let cells = cpus.iter().zip(&with_all).flat_map(|(&cpu, with_all)| {
            let without = cycles(cpu, &["--disable", pass.name()]);
            let mut ratios = Vec::from_iter(without.iter().zip(with_all).map(|(without, with)| without / with));
            ratios.sort_by(f64::total_cmp);
            let figures = [geometric_mean(&ratios), ratios[0], ratios[ratios.len() - 1]];
            figures.map(|ratio| format!("{:+.2}%", 100.0 * (ratio - 1.0)))
        });
        table.row([pass.name().into()].into_iter().chain(cells));
    }
    table.print(&format!("The change in modelled cycles at -O2 when a pass is turned off alone, on {title}"));
}
