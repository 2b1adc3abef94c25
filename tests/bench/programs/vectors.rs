//! Loops that clang vectorises, in the WebAssembly engine: beside their scalar builds, gcc's vectors and Wasmtime.

use std::fs;
use std::path::{Path, PathBuf};

use ppcjit::target::Cpu;
use ppcjit::wasm::{Config, Engine, Instance, Module, Store, TypedFunc};
use ppcjit::{OptLevel, Options, Target};

use super::wasm::{PEER, print};
use crate::clock::best_time;
use crate::foreign::run;
use crate::gcc::Compiled;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/programs/vectors.c");
const KERNELS: [&str; 10] =
    ["blend", "blur", "lighten", "difference", "grey", "mix", "correlate", "fade", "internet", "scramble"];
const FLAGS: [&str; 2] = ["-O3", "-ffp-contract=off"];
const DATA_BYTES: u64 = 1 << 18;
const TIMED_COUNT: i32 = 20_000;

fn build(kernel: &str, vectors: &str, folder: &Path) -> PathBuf {
    let (choice, output) = (format!("-DKERNEL={kernel}"), format!("{kernel}{vectors}.wasm"));
    let own = ["--target=wasm32", "-nostdlib", "-Wl,--no-entry", vectors, &choice, SOURCE, "-o", &output];
    run("clang", &[&FLAGS[..], &own].concat(), folder);
    folder.join(output)
}

fn instantiate(module: &Path, config: &mut Config) -> (Store<()>, TypedFunc<i32, i32>) {
    let engine = Engine::new(config.options(Options::new(OptLevel::O2)));
    let (mut store, module) =
        (Store::new(&engine, ()).unwrap(), Module::new(&engine, fs::read(module).unwrap()).unwrap());
    let run = Instance::new(&mut store, &module, &[]).unwrap().get_typed_func(&store, "run").unwrap();
    (store, run)
}

/// The instructions and modelled cycles that `run(2)` adds to `run(1)`, which gives `result`.
fn cost(module: &Path, target: Target, result: i32) -> [f64; 2] {
    let (mut store, run) = instantiate(module, Config::new().emulate(target).counting(true));
    let [warm, once, twice] = [1, 1, 2].map(|count| {
        let found = run.call(&mut store, count).unwrap();
        assert!(count > 1 || found == result, "{module:?} on {target:?}");
        [store.stats().executed.unwrap().instructions, store.stats().cycles.unwrap()]
    });
    [0, 1].map(|at| (twice[at] + warm[at] - 2 * once[at]) as f64)
}

fn gccs_instructions(kernel: &str, target: Target, result: i32) -> f64 {
    // Without the last, gcc does not use AltiVec for floats.
    let own = ["-maltivec", "-fno-pie", &format!("-DKERNEL={kernel}"), "-funsafe-math-optimizations"];
    let compiled = Compiled::with_flags(SOURCE.as_ref(), target, &[&FLAGS[..], &own].concat());
    let [once, twice] = [1, 2].map(|count| compiled.run(count, DATA_BYTES));
    assert_eq!(once.0, format!("Output is: {result}"), "{kernel} from gcc");
    (twice.1.instructions - once.1.instructions) as f64
}

fn ratios(kernel: &str) -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    let [vector, scalar] = ["-msimd128", "-mno-simd128"].map(|flag| build(kernel, flag, folder.path()));
    let args = [PEER, "time", "cranelift", vector.to_str().unwrap(), &TIMED_COUNT.to_string()];
    let printed = run("python3", &args, folder.path());
    let words = Vec::from_iter(printed.split_whitespace());
    let (wasmtimes, result) = (words[1].parse::<f64>().unwrap(), words[2].parse().unwrap());
    let (mut store, run) = instantiate(&vector, &mut Config::new());
    assert_eq!(run.call(&mut store, 1).unwrap(), result, "{kernel}");
    let seconds = best_time(|| _ = run.call(&mut store, TIMED_COUNT).unwrap()) / 1e9;

    let [g4, power8] = [Target::PPC32.with_cpu(Cpu::Ppc7450).unwrap(), Target::PPC64LE].map(|target| {
        let [vector, scalar] = [&vector, &scalar].map(|module| cost(module, target, result));
        [vector[0] / scalar[0], vector[0] / gccs_instructions(kernel, target, result), vector[1] / scalar[1]]
    });
    g4.into_iter().zip(power8).flat_map(<[f64; 2]>::from).chain([seconds / wasmtimes]).collect()
}

pub fn report() {
    let instructions = ["Instructions over scalar, 7450", "POWER8", "Over gcc's, 7450", "POWER8"];
    let headings =
        [&instructions[..], &["Modelled cycles over scalar, 7450", "POWER8", "Time over Wasmtime's"]].concat();
    print("Vectors in the WebAssembly engine at -O2", &headings, &KERNELS, &KERNELS.map(ratios));
}
