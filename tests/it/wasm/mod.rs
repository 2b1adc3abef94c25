//! The WebAssembly engine.

mod api;
mod command;
mod limits;
mod random;
mod scripts;
mod streams;
mod wasi;

use ppcjit::target::Cpu;
use ppcjit::wasm::{Config, Engine, Instance, Module, Store};
use ppcjit::{OptLevel, Options, Target};

const TARGETS: [Target; 5] = [Target::PPC32, Target::PPC64, Target::PPC64LE, Target::X86, Target::X86_64];

/// Native code if there is no `target`. The allocator's results are checked.
fn config(target: Option<Target>, level: OptLevel) -> Config {
    let mut config = Config::new();
    target.into_iter().for_each(|target| _ = config.emulate(target));
    config.options(Options::new(level).checked()).clone()
}

/// The host, and each target under the emulator.
fn machines() -> impl Iterator<Item = Option<Target>> {
    [None].into_iter().chain(TARGETS.map(Some))
}

/// The CPUs that treat vectors otherwise than those of `TARGETS`.
fn vector_targets() -> impl Iterator<Item = Target> + Clone {
    let power_pc = [(Target::PPC32, Cpu::Ppc7450), (Target::PPC64, Cpu::Power5), (Target::PPC64LE, Cpu::Power9)];
    let others = [(Target::PPC64, Cpu::Power8), (Target::X86, Cpu::Ssse3), (Target::X86_64, Cpu::Sse41)];
    power_pc.into_iter().chain(others).map(|(target, cpu)| target.with_cpu(cpu).unwrap())
}

fn configs() -> impl Iterator<Item = Config> {
    machines().map(|target| config(target, OptLevel::O2))
}

fn instantiate(config: &Config, text: &str) -> (Store<()>, Instance) {
    let engine = Engine::new(config);
    let mut store = Store::new(&engine, ()).unwrap();
    let instance = Instance::new(&mut store, &Module::new(&engine, text).unwrap(), &[]).unwrap();
    (store, instance)
}
