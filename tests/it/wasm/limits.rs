//! What keeps a module within bounds, and what is refused.

use std::time::Duration;

use ppcjit::wasm::{Caller, Config, Engine, Error, Func, Instance, Module, Store, Trap};

use super::{configs, instantiate};
use crate::cli::assert_mentions;

fn refusal(config: &Config, source: impl AsRef<[u8]>) -> Error {
    let engine = Engine::new(config);
    let instance = |module| Instance::new(&mut Store::new(&engine, ()).unwrap(), &module, &[]);
    Module::new(&engine, source).and_then(instance).unwrap_err()
}

#[test]
fn a_call_that_is_too_deep_or_too_long_traps_and_the_store_goes_on() {
    let text = r#"(module
        (func $down (export "down") (param i32) (result i32)
            (if (result i32) (local.get 0)
                (then (i32.add (call $down (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
                (else (i32.const 0))))
        (func (export "spin") (loop (br 0)))
        (func $again (export "again") (return_call $again)))"#;
    for mut config in configs() {
        let (mut store, instance) = instantiate(config.max_wasm_stack(256 << 10), text);
        let down = instance.get_typed_func::<i32, i32>(&store, "down").unwrap();
        assert_eq!(down.call(&mut store, 20_000).unwrap_err().trap(), Some(Trap::StackOverflow));
        assert_eq!(down.call(&mut store, 1000).unwrap(), 1000);
        let (mut store, instance) = instantiate(config.timeout(Duration::from_millis(20)), text);
        for name in ["spin", "again"] {
            let error = instance.get_func(&store, name).unwrap().invoke(&mut store, &[]).unwrap_err();
            assert_eq!(error.trap(), Some(Trap::Interrupt));
        }
    }
}

#[test]
fn recursion_through_the_host_is_bounded() {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ()).unwrap();
    let host = Func::wrap(&mut store, |mut caller: Caller<'_, ()>| {
        caller.get_export("run").unwrap().into_func().unwrap().invoke(&mut caller, &[]).map(drop)
    });
    let module = Module::new(&engine, r#"(module (import "" "" (func)) (func (export "run") (call 0)))"#).unwrap();
    let run = Instance::new(&mut store, &module, &[host.into()]).unwrap().get_func(&store, "run").unwrap();
    assert_eq!(run.invoke(&mut store, &[]).unwrap_err().trap(), Some(Trap::StackOverflow));
}

#[test]
fn memories_and_tables_grow_only_to_the_stores_limits() {
    let text = r#"(module (memory 1) (table 10 funcref) (table 10 funcref)
        (func (export "memory") (param i32) (result i32) (memory.grow (local.get 0)))
        (func (export "table") (param i32) (result i32) (table.grow 1 (ref.null func) (local.get 0))))"#;
    for mut config in configs() {
        let (mut store, instance) = instantiate(config.max_memory_size(3 << 16).max_table_elements(100), text);
        let [memory, table] =
            ["memory", "table"].map(|name| instance.get_typed_func::<i32, i32>(&store, name).unwrap());
        assert_eq!([3, 2, 1].map(|pages| memory.call(&mut store, pages).unwrap()), [-1, 1, -1]);
        assert_eq!([-1, 81, 80, 1].map(|count| table.call(&mut store, count).unwrap()), [-1, -1, 10, -1]);
        assert_mentions(&refusal(&config, "(module (memory 4))").to_string(), &["262144", "limit of 196608"]);
        assert_mentions(&refusal(&config, "(module (table 101 funcref))").to_string(), &["101", "100"]);
    }
}

#[test]
fn a_64_bit_machine_has_all_of_a_memory() {
    let text = r#"(module (memory 65536)
        (func (export "last") (result i32) (i32.store8 (i32.const -1) (i32.const 7)) (i32.load8_u offset=0xffffffff (i32.const 0))))"#;
    let (mut store, instance) = instantiate(Config::new().emulate(ppcjit::Target::PPC64), text);
    assert_eq!(instance.get_typed_func::<(), i32>(&store, "last").unwrap().call(&mut store, ()).unwrap(), 7);
    assert!(matches!(refusal(Config::new().emulate(ppcjit::Target::PPC32), text), Error::Limit(_)));
}

#[test]
fn what_is_too_large_is_refused() {
    assert_mentions(
        &refusal(Config::new().max_module_size(10), "(module (func))").to_string(),
        &["more than 10 bytes"],
    );
    // Each of these branches carries a thousand values.
    let (types, values) = ("i32 ".repeat(1000), "(i32.const 0) ".repeat(1000));
    let wide =
        format!("(module (func (param i32) (result {types}) {values} {}))", "(br_if 0 (local.get 0)) ".repeat(5000));
    assert_mentions(&refusal(Config::new().lazy(false), wide).to_string(), &["more than 4194304 instructions"]);
    for (ty, step) in [("f64", "i64.trunc_sat_f64_s f64.reinterpret_i64 "), ("v128", "i8x16.popcnt ")] {
        let long = format!("(module (func (param {ty}) (result {ty}) local.get 0 {}))", step.repeat(70_000));
        assert_mentions(&refusal(Config::new().lazy(false), long).to_string(), &["more than 4194304 instructions"]);
    }
    let chain = r#"(module (tag $link (param exnref)) (start 0) (func (local exnref) (loop
        (local.set 0 (block (result exnref) (try_table (catch_all_ref 0) (throw $link (local.get 0))) (unreachable)))
        (br 0))))"#;
    assert_mentions(&refusal(&Config::new(), chain).to_string(), &["an exception holds more than"]);
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = format!(
        r#"(module (func (export "run") (result i32) {} i32.const 7 {}))"#,
        "block (result i32) ".repeat(100_000),
        "end ".repeat(100_000)
    );
    let (mut store, instance) = instantiate(&Config::new(), &text);
    assert_eq!(instance.get_typed_func::<(), i32>(&store, "run").unwrap().call(&mut store, ()).unwrap(), 7);
}

#[test]
fn another_proposal_is_refused_by_name() {
    for (fields, name) in [
        ("(memory 1) (memory 1)", "multi-memory"),
        ("(memory i64 1)", "memory64"),
        ("(memory 1 1 shared)", "threads"),
        ("(memory 1) (func (drop (i32.atomic.load (i32.const 0))))", "threads"),
        ("(type (struct))", "gc"),
        ("(type (func)) (func (param (ref 0)))", "function-references"),
        ("(global i32 (i32.add (i32.const 1) (i32.const 2)))", "extended-const"),
        ("(func try catch_all end)", "legacy-exceptions"),
        ("(memory 1 (pagesize 1))", "custom-page-sizes"),
        ("(func (unreachable) (i64.add128) (drop) (drop))", "wide-arithmetic"),
        ("(func (unreachable) (f32x4.relaxed_madd) (drop))", "relaxed-simd"),
    ] {
        let error = refusal(&Config::new(), format!("(module {fields})"));
        assert!(matches!(error, Error::Unsupported { proposal, .. } if proposal == name), "{fields}: {error}");
    }
    assert_mentions(&refusal(&Config::new(), b"\0asm\x0d\0\x01\0").to_string(), &["component-model"]);
}

#[test]
fn a_damaged_module_is_an_error_with_its_offset_or_else_it_compiles() {
    let binary = wat::parse_str(
        r#"(module (memory 1) (table 2 funcref) (tag (param i32)) (global (mut i32) (i32.const 1))
        (elem (i32.const 0) $f) (data (i32.const 4) "text")
        (func $f (export "f") (param i32) (result i32)
            (block (result i32) (try_table (catch 0 0) (throw 0 (i32.load (local.get 0)))) (global.get 0))
            (call_indirect (param i32) (result i32) (i32.const 0))))"#,
    )
    .unwrap();
    let (engine, mut refused) = (Engine::new(Config::new().lazy(false)), 0);
    let cut = (0..binary.len()).map(|len| binary[..len].to_vec());
    let changed = |(at, mask): (usize, u8)| [&binary[..at], &[binary[at] ^ mask], &binary[at + 1..]].concat();
    for damaged in cut.chain((0..binary.len()).flat_map(|at| [1, 2, 0x10, 0x80].map(|mask| changed((at, mask))))) {
        match Module::from_binary(&engine, &*damaged) {
            Err(Error::Invalid { offset, .. } | Error::Unsupported { offset, .. }) => {
                assert!(offset <= damaged.len());
                refused += 1;
            }
            module => {
                let instance = Instance::new(&mut Store::new(&engine, ()).unwrap(), &module.unwrap(), &[]);
                assert!(!matches!(instance, Err(Error::Engine(_))), "{instance:?}");
            }
        }
    }
    assert!(refused > binary.len());
}
