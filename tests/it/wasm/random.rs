//! Modules from `wasm-smith`, which must do on every machine what they do in Wasmtime.
//!
//! `./dev fuzz-wasm COUNT [SEED]` runs more of them.

use std::{env, fs};

use arbitrary::Unstructured;
use assert_cmd::Command;
use fastrand::Rng;
use ppcjit::OptLevel;
use ppcjit::wasm::{
    Config, Engine, Error, ExternType, FuncType, Instance, Memory, MemoryType, Module, Store, Trap, Val, ValType,
};
use serde_json::{Value, json};

use super::{config, machines, vector_targets};
use crate::support::skip;

const BATCH: u64 = 100;
/// A call traps after so many calls and trips round loops.
const FUEL: u32 = 300;

struct Case {
    seed: u64,
    binary: Vec<u8>,
    module: Module,
    calls: Vec<(String, FuncType, Vec<Val>)>,
}

fn generate(random: &mut Rng) -> Vec<u8> {
    let config = wasm_smith::Config {
        // So that every result is specified.
        canonicalize_nans: true,
        memory_max_size_required: true,
        table_max_size_required: true,
        max_memory32_bytes: 1 << 19,
        max_table_elements: 100,
        // Most modules that may trap do so at once, so many are kept from it.
        disallow_traps: random.u8(..3) > 0,
        allow_start_export: random.u8(..8) == 0,
        export_everything: true,
        max_imports: 0,
        min_types: 3,
        max_types: 12,
        min_funcs: 2,
        max_funcs: 8,
        max_globals: 8,
        max_tags: 3,
        max_tables: 3,
        min_memories: random.u32(..8).min(1),
        max_data_segments: random.usize(..3),
        max_element_segments: random.usize(..4),
        max_instructions: 400,
        simd_enabled: random.bool(),
        relaxed_simd_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        threads_enabled: false,
        extended_const_enabled: false,
        ..Default::default()
    };
    let entropy = Vec::from_iter((0..6000).map(|_| random.u8(..)));
    let mut module = wasm_smith::Module::new(config, &mut Unstructured::new(&entropy)).unwrap();
    module.ensure_termination(FUEL).unwrap();
    module.to_bytes()
}

fn argument(random: &mut Rng, ty: ValType) -> Val {
    let number = if random.bool() { random.i64(-2..70) } else { random.i64(..) >> random.u8(..64) };
    match ty {
        ValType::I32 => Val::I32(number as i32),
        ValType::I64 => Val::I64(number),
        ValType::F32 => (number as f32 / 4.0).into(),
        ValType::F64 => (number as f64 / 4.0).into(),
        _ => Val::default_for(ty),
    }
}

fn is_number(ty: ValType) -> bool {
    matches!(ty, ValType::I32 | ValType::I64 | ValType::F32 | ValType::F64)
}

fn show(value: &Val) -> String {
    match *value {
        _ if value.f32().is_some_and(f32::is_nan) || value.f64().is_some_and(f64::is_nan) => "nan".into(),
        Val::F32(bits) => bits.to_string(),
        Val::F64(bits) => bits.to_string(),
        Val::I32(_) | Val::I64(_) => value.to_string(),
        _ => "reference".into(),
    }
}

/// In Wasmtime's words.
fn stopped(error: &Error) -> String {
    match error {
        Error::Exception(_) => "exception".into(),
        Error::Trap(Trap::UnreachableCodeReached, _) => "UNREACHABLE".into(),
        Error::Trap(Trap::UndefinedElement, _) => "TABLE_OUT_OF_BOUNDS".into(),
        Error::Trap(trap, _) => {
            let words = format!("{trap:?}")
                .chars()
                .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]))
                .collect::<String>();
            words[1..].to_uppercase()
        }
        _ => error.to_string(),
    }
}

impl Case {
    fn new(seed: u64) -> Case {
        let mut random = Rng::with_seed(seed);
        let binary = generate(&mut random);
        let module = Module::new(&Engine::default(), &binary).unwrap();
        // Wasmtime's Python interface can pass only these.
        let can_cross = |&ty: &ValType| is_number(ty) || matches!(ty, ValType::FuncRef | ValType::ExternRef);
        let calls = module.exports().filter_map(|export| match export.ty() {
            ExternType::Func(ty) if ty.params().iter().chain(ty.results()).all(can_cross) => Some((
                export.name().into(),
                ty.clone(),
                ty.params().iter().map(|&ty| argument(&mut random, ty)).collect(),
            )),
            _ => None,
        });
        Case { seed, calls: calls.collect(), binary, module }
    }

    fn globals(&self) -> impl Iterator<Item = (&str, ValType)> {
        self.module.exports().filter_map(|export| match export.ty() {
            ExternType::Global(ty) if is_number(ty.content()) => Some((export.name(), ty.content())),
            _ => None,
        })
    }

    fn memories(&self) -> impl Iterator<Item = &str> {
        self.module.exports().filter(|export| matches!(export.ty(), ExternType::Memory(_))).map(|export| export.name())
    }

    fn to_json(&self) -> Value {
        let argument = |arg: &Val| json!([arg.ty().to_string(), show(arg).parse::<Value>().unwrap_or_default()]);
        let calls = self.calls.iter().map(|(name, ty, args)| {
            let results = Vec::from_iter(ty.results().iter().map(ValType::to_string));
            json!({ "name": name, "args": Vec::from_iter(args.iter().map(argument)), "results": results })
        });
        let globals = Vec::from_iter(self.globals().map(|(name, ty)| json!([name, ty.to_string()])));
        json!({ "module": self.binary, "calls": Vec::from_iter(calls), "globals": globals, "memories": Vec::from_iter(self.memories()) })
    }

    /// What each call gives or how it stops, and the globals and the memory after it.
    fn observe(&self, config: &Config) -> Vec<String> {
        let (mut store, mut seen, mut instance) = (Store::new(&Engine::new(config), ()).unwrap(), Vec::new(), None);
        // A memory that is not its store's first is reached in another way.
        if self.seed.is_multiple_of(5) {
            Memory::new(&mut store, MemoryType::new(0, None)).unwrap();
        }
        for (name, _, args) in &self.calls {
            let current = match instance.map_or_else(|| Instance::new(&mut store, &self.module, &[]), Ok) {
                Ok(current) => current,
                Err(error) => return vec![stopped(&error)],
            };
            let ending = match current.get_func(&store, name).unwrap().invoke(&mut store, args) {
                Ok(results) => Vec::from_iter(results.iter().map(show)).join(" "),
                Err(error) => stopped(&error),
            };
            let globals =
                self.globals().map(|(name, _)| show(&current.get_global(&store, name).unwrap().get(&mut store)));
            let mut state = Vec::from_iter(globals);
            let memories = self.memories().map(|name| current.get_memory(&store, name).unwrap().data(&store));
            state.extend(memories.map(|bytes| crc32fast::hash(bytes).to_string()));
            seen.push(format!("{name}: {ending}; {}", state.join(" ")));
            instance = (ending != "UNREACHABLE").then_some(current);
        }
        seen
    }
}

#[test]
fn random_modules_agree_with_wasmtime() {
    if Command::new("python3").args(["-c", "import wasmtime"]).ok().is_err() {
        return skip("Python has no `wasmtime`");
    }
    let setting = |name, default: u64| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (count, first) = (setting("PPCJIT_COUNT", 500), setting("PPCJIT_SEED", 1) << 32);
    let (mut calls, mut returns) = (0, 0);
    for start in (0..count).step_by(BATCH as usize) {
        let cases = Vec::from_iter((start..count.min(start + BATCH)).map(|index| Case::new(first + index)));
        let request = Value::from_iter(cases.iter().map(Case::to_json)).to_string();
        let answer =
            Command::new("python3").args(["tests/wasm/peer.py", "observe"]).write_stdin(request).unwrap().stdout;
        let answers: Vec<Vec<String>> = serde_json::from_slice(&answer).unwrap();
        assert_eq!(answers.len(), cases.len());
        for (case, expected) in cases.iter().zip(answers) {
            let other_cpu = vector_targets().cycle().nth(case.seed as u8 as usize);
            for (target, number) in machines().chain([other_cpu]).zip(case.seed..) {
                let level = [OptLevel::O2, OptLevel::O0, OptLevel::O2, OptLevel::O1][number as usize % 4];
                let found = case.observe(&config(target, level));
                if found != expected {
                    let path = format!("{}/{}.wasm", env!("CARGO_TARGET_TMPDIR"), case.seed);
                    fs::write(&path, &case.binary).unwrap();
                    assert_eq!(found, expected, "{path} on {target:?} at -O{level}, with {:?}", case.calls);
                }
            }
            calls += expected.len();
            returns += expected
                .iter()
                .filter(|seen| !seen.contains(char::is_uppercase) && !seen.contains("exception"))
                .count();
        }
    }
    println!("{count} modules agree, in {calls} calls of which {returns} returned");
    assert!(returns as u64 > count / 2);
}
