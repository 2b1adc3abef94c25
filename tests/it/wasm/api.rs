//! The Rust interface, as an embedder uses it.

use std::sync::Arc;

use ppcjit::wasm::{
    Caller, Config, Engine, Error, ExnRef, ExternRef, Func, FuncType, Global, GlobalType, Instance, Linker, Memory,
    MemoryType, Module, Mutability, Store, Table, TableType, Tag, Trap, Val, ValType,
};

use super::{configs, instantiate};
use crate::cli::assert_mentions;

#[test]
fn a_host_function_reads_its_callers_memory_and_calls_back() {
    let text = r#"(module
        (import "host" "greet" (func $greet (param i32 i32) (result i64 f32)))
        (memory (export "memory") 1)
        (data (i32.const 8) "PowerPC")
        (func (export "twice") (param i64) (result i64) (i64.add (local.get 0) (local.get 0)))
        (func (export "run") (result i64 f32) (return_call $greet (i32.const 8) (i32.const 7))))"#;
    for config in configs() {
        let engine = Engine::new(&config);
        let (mut linker, mut store) = (Linker::new(&engine), Store::new(&engine, String::new()).unwrap());
        let greet = |mut caller: Caller<'_, String>, at: u32, len: u32| {
            let memory = caller.get_export("memory").unwrap().into_memory().unwrap();
            let (bytes, seen) = memory.data_and_store_mut(&mut caller);
            seen.push_str(str::from_utf8(&bytes[at as usize..][..len as usize]).unwrap());
            let twice = caller.get_export("twice").unwrap().into_func().unwrap().typed::<i64, i64>(&caller)?;
            Ok((twice.call(&mut caller, 1 << 40)?, 2.5_f32))
        };
        linker.func_wrap("host", "greet", greet).unwrap();
        let instance = linker.instantiate(&mut store, &Module::new(&engine, text).unwrap()).unwrap();
        let run = instance.get_typed_func::<(), (i64, f32)>(&store, "run").unwrap();
        assert_eq!((run.call(&mut store, ()).unwrap(), &**store.data()), ((1 << 41, 2.5), "PowerPC"));
    }
}

#[test]
fn the_hosts_memories_tables_and_globals_are_the_modules() {
    let text = r#"(module
        (import "" "" (memory 1)) (import "" "" (table 1 funcref)) (import "" "" (global (mut f64)))
        (func (export "run") (result i32)
            (i32.store (i32.const 65536) (i32.const 0x01020304))
            (global.set 0 (f64.mul (global.get 0) (f64.const 2)))
            (call_indirect (param i32) (result i32) (i32.load16_u (i32.const 0)) (i32.const 1))))"#;
    for config in configs() {
        let engine = Engine::new(&config);
        let mut store = Store::new(&engine, ()).unwrap();
        let memory = Memory::new(&mut store, MemoryType::new(1, Some(2))).unwrap();
        let table = Table::new(&mut store, TableType::new(ValType::FuncRef, 1, None), Val::FuncRef(None)).unwrap();
        let global = Global::new(&mut store, GlobalType::new(ValType::F64, Mutability::Var), 1.5.into()).unwrap();
        let module = Module::new(&engine, text).unwrap();
        let instance = Instance::new(&mut store, &module, &[memory.into(), table.into(), global.into()]).unwrap();
        let next = Val::FuncRef(Some(Func::wrap(&mut store, |x: i32| x + 1)));
        assert_eq!(table.grow(&mut store, 1, next.clone()).unwrap(), 1);
        assert_eq!(memory.grow(&mut store, 1).unwrap(), 1);
        memory.write(&mut store, 0, &[0x34, 0x12]).unwrap();

        let mut results = [Val::I32(0)];
        instance.get_func(&store, "run").unwrap().call(&mut store, &[], &mut results).unwrap();
        assert_eq!((results, global.get(&mut store)), ([Val::I32(0x1235)], 3.0.into()));
        assert_eq!(memory.data(&store)[65536..][..4], [4, 3, 2, 1]);
        assert_eq!(table.get(&mut store, 1), Some(next));
        assert!(memory.grow(&mut store, 1).is_err() && memory.read(&store, 131071, &mut [0; 2]).is_err());
    }
}

#[test]
fn a_trap_names_its_kind_function_and_offset_and_keeps_earlier_stores() {
    let text = r#"(module
        (memory (export "memory") 1) (table 2 funcref) (global (export "global") (mut i32) (i32.const 0))
        (elem (i32.const 1) $other)
        (func $other (param f32))
        (func $faulty (export "run") (param i32)
            (global.set 0 (local.get 0)) (i32.store8 (i32.const 0) (local.get 0))
            (block (block (block (block (block (block (block
                (br_table 0 1 2 3 4 5 6 (local.get 0)))
                (unreachable))
                (drop (i32.load (i32.shl (local.get 0) (i32.const 16)))))
                (drop (i64.div_s (i64.const 1) (i64.extend_i32_u (i32.sub (local.get 0) (i32.const 2))))))
                (call_indirect (i32.const 0)))
                (call_indirect (i32.const 1)))
                (drop (i32.trunc_f32_s (f32.const nan))))
            (table.fill 0 (i32.const 2) (ref.null func) (i32.const 1))
            (global.set 0 (i32.const 99)) (i32.store8 (i32.const 0) (i32.const 99))))"#;
    // Each trap with the opcode of its instruction.
    let traps = [
        (Trap::UnreachableCodeReached, 0x00),
        (Trap::MemoryOutOfBounds, 0x28),
        (Trap::IntegerDivisionByZero, 0x7f),
        (Trap::IndirectCallToNull, 0x11),
        (Trap::BadSignature, 0x11),
        (Trap::BadConversionToInteger, 0xa8),
        (Trap::TableOutOfBounds, 0xfc),
    ];
    let binary = wat::parse_str(text).unwrap();
    for config in configs() {
        let (mut store, instance) = instantiate(&config, text);
        let run = instance.get_typed_func::<i32, ()>(&store, "run").unwrap();
        for (case, expected) in (0..).zip(traps) {
            let Err(Error::Trap(trap, Some(at))) = run.call(&mut store, case) else { panic!("case {case}") };
            assert_eq!(((trap, binary[at.offset]), at.function, at.name.as_deref()), (expected, 1, Some("faulty")));
            assert_eq!(instance.get_global(&store, "global").unwrap().get(&mut store), Val::I32(case));
            assert_eq!(i32::from(instance.get_memory(&store, "memory").unwrap().data(&store)[0]), case);
        }
    }
}

#[test]
fn exceptions_and_errors_cross_host_functions() {
    let text = r#"(module
        (import "" "" (tag $tag (param i32))) (import "" "" (func $host (param i32)))
        (func (export "throw") (param i32) (throw $tag (local.get 0)))
        (func (export "catch") (param i32) (result i32)
            (block $caught (result i32) (try_table (catch $tag $caught) (call $host (local.get 0))) (i32.const -1))))"#;
    for config in configs() {
        let engine = Engine::new(&config);
        let mut store = Store::new(&engine, ()).unwrap();
        let tag = Tag::new(&mut store, [ValType::I32]).unwrap();
        let host = Func::wrap(&mut store, move |mut caller: Caller<'_, ()>, case: i32| {
            let throw = caller.get_export("throw").unwrap().into_func().unwrap().typed::<i32, ()>(&caller)?;
            match case {
                0 => Err(Error::Exception(ExnRef::new(&caller, tag, &[Val::I32(10)])?)),
                1 => throw.call(&mut caller, 11),
                2 => throw.call(&mut caller, 12).or(Ok(())),
                _ => Err(Error::host(std::fmt::Error)),
            }
        });
        let instance =
            Instance::new(&mut store, &Module::new(&engine, text).unwrap(), &[tag.into(), host.into()]).unwrap();
        let catch = instance.get_typed_func::<i32, i32>(&store, "catch").unwrap();
        assert_eq!([0, 1, 2].map(|case| catch.call(&mut store, case).unwrap()), [10, 11, -1]);
        assert!(catch.call(&mut store, 3).unwrap_err().downcast_ref::<std::fmt::Error>().is_some());
        let thrown = instance.get_func(&store, "throw").unwrap().invoke(&mut store, &[Val::I32(13)]);
        assert!(matches!(thrown, Err(Error::Exception(it)) if it.tag() == tag && it.payload() == [Val::I32(13)]));
    }
}

#[test]
fn host_references_keep_their_identity_and_are_dropped_once_unused() {
    let text = r#"(module
        (global $kept (mut externref) (ref.null extern))
        (func (export "keep") (param externref) (global.set $kept (local.get 0)))
        (func (export "kept") (param externref) (result externref) (global.get $kept)))"#;
    let (mut store, instance) = instantiate(&Config::new(), text);
    let (first, counter) = (Some(ExternRef::new("first")), Arc::new(()));
    instance.get_typed_func::<_, ()>(&store, "keep").unwrap().call(&mut store, first.clone()).unwrap();
    let kept = instance.get_typed_func::<_, Option<ExternRef>>(&store, "kept").unwrap();
    for _ in 0..50_000 {
        assert_eq!(kept.call(&mut store, Some(ExternRef::new(counter.clone()))).unwrap(), first);
    }
    assert!(Arc::strong_count(&counter) < 10_000);
}

#[test]
fn copies_and_fills_of_every_length_match_rusts() {
    let lengths = || (0..=70).chain([511, 512, 600]);
    let functions = lengths().map(|length| {
        format!(
            r#"(func (export "copy{length}") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (i32.const {length})))
            (func (export "fill{length}") (param i32 i32 i32) (memory.fill (local.get 0) (i32.const 0x1a5) (i32.const {length})))"#
        )
    });
    let text = format!(
        r#"(module (memory (export "memory") 1) {}
        (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
        (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (i32.const 0x1a5) (local.get 2))))"#,
        String::from_iter(functions)
    );
    for config in configs() {
        let (mut store, instance) = instantiate(&config, &text);
        let memory = instance.get_memory(&store, "memory").unwrap();
        let first = Vec::from_iter((0..1 << 16).map(|index| (index % 251) as u8));
        for (length, is_copy) in lengths().flat_map(|length| [(length, true), (length, false)]) {
            let (last, verb) = ((1 << 16) - length, if is_copy { "copy" } else { "fill" });
            for (to, from) in [(3, 0), (0, 3), (100, 90), (last, 1), (1, last), (last + 1, 1), (1, last + 1)] {
                for name in [verb.into(), format!("{verb}{length}")] {
                    let (mut expected, fits) = (first.clone(), to <= last && (from <= last || !is_copy));
                    match (fits, is_copy) {
                        (false, _) => {}
                        (true, true) => expected.copy_within(from..from + length, to),
                        (true, false) => expected[to..to + length].fill(0xa5),
                    }
                    memory.write(&mut store, 0, &first).unwrap();
                    let func = instance.get_typed_func::<_, ()>(&store, &name).unwrap();
                    let outcome = func.call(&mut store, (to as u32, from as u32, length as u32));
                    assert_eq!(
                        outcome.err().and_then(|error| error.trap()),
                        (!fits).then_some(Trap::MemoryOutOfBounds)
                    );
                    assert!(memory.data(&store) == expected, "{name} of {length} from {from} to {to}: {config:?}");
                }
            }
        }
    }
}

#[test]
fn a_function_is_compiled_by_its_first_call() {
    let text = r#"(module
        (table 1 funcref) (elem (i32.const 0) $indirect)
        (func $direct (result i32) (i32.const 1))
        (func $indirect (result i32) (i32.const 2))
        (func $unused)
        (func (export "run") (param i32) (result i32)
            (if (result i32) (local.get 0) (then (call $direct)) (else (call_indirect (result i32) (i32.const 0))))))"#;
    for mut config in configs() {
        let (mut store, instance) = instantiate(&config, text);
        let run = instance.get_typed_func::<i32, i32>(&store, "run").unwrap();
        assert_eq!((instance.hottest(&store), store.stats().code_bytes), (vec![], 0));
        assert_eq!((run.call(&mut store, 1).unwrap(), instance.hottest(&store)), (1, vec![0, 3]));
        assert_eq!((run.call(&mut store, 0).unwrap(), instance.hottest(&store)), (2, vec![0, 1, 3]));
        let (store, instance) = instantiate(config.lazy(false), text);
        assert_eq!(instance.hottest(&store), [0, 1, 2, 3]);
    }
}

#[test]
fn the_hosts_mistakes_are_errors() {
    let text = r#"(module (global (export "one") i32 (i32.const 1)) (func (export "id") (param i32) (result i32) (local.get 0)))"#;
    let (engine, (mut store, instance)) = (Engine::default(), instantiate(&Config::new(), text));
    let (id, one) = (instance.get_func(&store, "id").unwrap(), instance.get_global(&store, "one").unwrap());
    let wrong = Func::new(&mut store, FuncType::new([], [ValType::I32]), |_, _, results| {
        results[0] = Val::I64(0);
        Ok(())
    });
    let importer = Module::new(&engine, r#"(module (import "a" "b" (func (param f32))))"#).unwrap();
    let mut linker = Linker::new(&engine);
    for (error, cause) in [
        (id.invoke(&mut store, &[]).err(), "must be [i32], not []"),
        (id.call(&mut store, &[Val::I32(0)], &mut []).err(), "has 1 results"),
        (id.typed::<f32, ()>(&store).err(), "[i32] -> [i32], not [f32] -> []"),
        (one.set(&mut store, Val::I32(2)).err(), "is a constant"),
        (wrong.unwrap().invoke(&mut store, &[]).err(), "must be [i32], not [i64]"),
        (Table::new(&mut store, TableType::new(ValType::I32, 1, None), Val::I32(8)).err(), "holds references"),
        (Tag::new(&mut store, [ValType::I32; 1001]).err(), "more than 1000"),
        (Instance::new(&mut store, &importer, &[]).err(), "expected 1 imports"),
        (linker.instantiate(&mut store, &importer).err(), "unknown import `a::b`"),
        (linker.define("a", "b", id).unwrap().define("a", "b", id).err(), "defined twice"),
        (linker.instantiate(&mut store, &importer).err(), "expected `func [f32] -> []`, found `func [i32] -> [i32]`"),
    ] {
        assert_mentions(&error.unwrap().to_string(), &[cause]);
    }
}

#[test]
#[should_panic(expected = "a store that did not make it")]
fn a_handle_is_of_no_use_in_another_store() {
    let [(store, instance), (mut other, _)] =
        [(); 2].map(|()| instantiate(&Config::new(), r#"(module (func (export "")))"#));
    instance.get_func(&store, "").unwrap().invoke(&mut other, &[]).unwrap();
}
