//! The real programs in the WebAssembly engine, with its whole sandbox: beside gcc's unchecked code, Wasmtime and node.

use std::fs;
use std::time::Instant;

use ppcjit::wasm::{Config, Engine, ExternType, Linker, Module, Store, TypedFunc, Val};
use ppcjit::{OptLevel, Options, Target};

use super::sources::Program;
use super::{chosen_programs, gcc, in_parallel};
use crate::foreign::run;
use crate::table::{Table, geometric_mean};

pub(super) const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wasm/peer.py");
/// Each timed call is of `run` with this, and the best of so many counts, as in the peers.
const TIMED_N: i32 = 30;
const REPEATS: usize = 3;
const LIFTOFF_ALONE: &str =
    "--liftoff-only --no-wasm-lazy-compilation --single-threaded --wasm-num-compilation-tasks=0";
/// V8 keeps the code of bytes that it has seen, so each copy ends in a custom section of its own.
const TIME_IN_NODE: &str = "
    const [binary, n] = [require('fs').readFileSync(process.argv[1]), +process.argv[2]];
    const best = work => Math.min(...[1, 2, 3].map(i => { const start = performance.now(); work(i); return performance.now() - start; }));
    const copies = [0, 1, 2, 3].map(i => Buffer.concat([binary, Buffer.from([0, 2, 0, i])]));
    const compiling = best(i => new WebAssembly.Module(copies[i]));
    const imports = new Proxy({}, { get: () => new Proxy({}, { get: () => () => 8 }) });
    const { run } = new WebAssembly.Instance(new WebAssembly.Module(copies[0]), imports).exports, result = run(1);
    console.log(`${compiling / 1000} ${best(() => run(n)) / 1000} ${result}`);";

/// Gives the seconds from the module's bytes to its instance. As in the peers, every import fails with `EBADF`.
fn instantiate(program: &Program, config: &Config) -> (f64, Store<()>, TypedFunc<i32, i32>) {
    let (binary, engine) = (fs::read(&program.wasm).unwrap(), Engine::new(config));
    let (mut store, mut linker, start) = (Store::new(&engine, ()).unwrap(), Linker::new(&engine), Instant::now());
    let module = Module::from_binary(&engine, binary).unwrap();
    for import in module.imports() {
        let ExternType::Func(ty) = import.ty() else { panic!("{import} is not a function") };
        let fail = |_: ppcjit::wasm::Caller<'_, ()>, _: &[Val], results: &mut [Val]| {
            results.fill(Val::I32(8));
            Ok(())
        };
        linker.func_new(import.module(), import.name(), ty.clone(), fail).unwrap();
    }
    let instance = linker.instantiate(&mut store, &module).unwrap();
    let (seconds, run) = (start.elapsed().as_secs_f64(), instance.get_typed_func(&store, "run").unwrap());
    assert_eq!(
        TypedFunc::<i32, i32>::call(&run, &mut store, 1).unwrap().to_string(),
        program.checksum,
        "{}",
        program.name
    );
    (seconds, store, run)
}

/// Our instructions and modelled cycles over gcc's.
fn cost_ratios(program: &Program, target: Target) -> [f64; 2] {
    let (stats, gccs) =
        (instantiate(program, Config::new().emulate(target).counting(true)).1.stats(), gcc::cost(program, target));
    [
        stats.executed.unwrap().instructions as f64 / gccs.instructions as f64,
        stats.cycles.unwrap() as f64 / gccs.cycles as f64,
    ]
}

/// The seconds to compile everything, and to run.
fn our_times(program: &Program, level: OptLevel) -> [f64; 2] {
    let config = Config::new().options(Options::new(level)).lazy(false).clone();
    (0..REPEATS).fold([f64::MAX; 2], |best, _| {
        let ((compiling, mut store, run), start) = (instantiate(program, &config), Instant::now());
        run.call(&mut store, TIMED_N).unwrap();
        [best[0].min(compiling), best[1].min(start.elapsed().as_secs_f64())]
    })
}

fn peers_times(program: &Program, peer: &str, args: &[&str]) -> [f64; 2] {
    let printed = run(peer, &[args, &[program.wasm.to_str().unwrap(), &TIMED_N.to_string()]].concat(), ".".as_ref());
    let words = Vec::from_iter(printed.split_whitespace());
    assert_eq!(words[2], program.checksum, "{} in {peer}", program.name);
    [0, 1].map(|index| words[index].parse().unwrap())
}

fn time_ratios(program: &Program) -> Vec<f64> {
    let [plain, optimised] = [OptLevel::O0, OptLevel::O2].map(|level| our_times(program, level));
    let [winch, cranelift] =
        ["winch", "cranelift"].map(|compiler| peers_times(program, "python3", &[PEER, "time", compiler]));
    let liftoff = peers_times(program, "node", &Vec::from_iter(LIFTOFF_ALONE.split(' ').chain(["-e", TIME_IN_NODE])));
    let compiling = [winch[0] / plain[0], liftoff[0] / plain[0], cranelift[0] / optimised[0]];
    [compiling, [plain[1] / winch[1], plain[1] / liftoff[1], optimised[1] / cranelift[1]]].concat()
}

pub(super) fn print(title: &str, headings: &[&str], programs: &[impl AsRef<str>], rows: &[Vec<f64>]) {
    let mut table = Table::new(&[&["Program"], headings].concat());
    let means =
        Vec::from_iter((0..headings.len()).map(|at| geometric_mean(&Vec::from_iter(rows.iter().map(|row| row[at])))));
    for (name, row) in programs.iter().map(AsRef::as_ref).zip(rows).chain([("Geometric mean", &means)]) {
        table.row([name.into()].into_iter().chain(row.iter().map(|ratio| format!("{ratio:.2}"))));
    }
    table.print(title);
}

pub fn report_costs() {
    let Some((programs, title)) = chosen_programs() else { return };
    let rows = in_parallel(&programs, |program| {
        let [g3, power8] = [Target::PPC32, Target::PPC64LE].map(|target| cost_ratios(program, target));
        vec![g3[0], power8[0], g3[1]]
    });
    let headings = ["Instructions, 750", "Instructions, POWER8", "Modelled cycles, 750"];
    print(
        &format!("The WebAssembly engine at -O2 over gcc -O2's unchecked code, on {title}"),
        &headings,
        &programs,
        &rows,
    );
}

pub fn report_peers() {
    let Some((programs, title)) = chosen_programs() else { return };
    let compiling = ["Compile speed, -O0 over Winch", "-O0 over Liftoff", "-O2 over Cranelift"];
    let headings = [compiling, ["Run time, -O0 over Winch", "-O0 over Liftoff", "-O2 over Cranelift"]].concat();
    let rows = Vec::from_iter(programs.iter().map(time_ratios));
    print(&format!("The WebAssembly engine on x86-64, on {title}"), &headings, &programs, &rows);
}
