//! The specification's scripts and the project's own, on every machine at every level.

use std::fs;
use std::path::{Path, PathBuf};

use ppcjit::lir::{Type, VectorOp, VectorShape};
use ppcjit::wasm::{Engine, script};
use ppcjit::{OptLevel, Target};

use super::{config, instantiate, vector_targets};
use crate::cli::{assert_mentions, ppcjit};
use crate::support::skip;

/// Outside test data.
const SPECIFICATION: &str = "../shared/wasm-spec";

fn scripts_in(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let scripts = Vec::from_iter(files.filter(|path| path.extension() == Some("wast".as_ref())));
    assert!(!scripts.is_empty(), "{folder}");
    scripts
}

fn all_pass(target: Option<Target>) {
    chosen_pass(target, OptLevel::ALL, "");
}

/// Runs the scripts that have `word` in their text.
fn chosen_pass(target: Option<Target>, levels: &[OptLevel], word: &str) {
    let mut scripts = scripts_in("tests/wasm/scripts");
    match Path::new(SPECIFICATION).is_dir() {
        true => scripts.extend(scripts_in(SPECIFICATION)),
        false => skip("the specification's scripts are not beside the checkout"),
    }
    let mut scripts =
        Vec::from_iter(scripts.iter().map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())));
    let bounds = fs::read_to_string("tests/wasm/scripts/bounds.wast").unwrap();
    scripts.push(("bounds.wast, after another memory".into(), format!("(module (memory 1)) {bounds}")));
    scripts.retain(|script| script.1.contains(word));
    for &level in levels {
        let engine = Engine::new(&config(target, level));
        for (path, text) in &scripts {
            let report = script::run(&engine, text).unwrap();
            assert!(
                report.passed > 0 && report.failures.is_empty(),
                "{path} on {target:?} at -O{level}: {:#?}",
                report.failures
            );
        }
    }
}

#[test]
fn all_pass_natively() {
    all_pass(None);
}

#[test]
fn all_pass_on_ppc32() {
    all_pass(Some(Target::PPC32));
}

#[test]
fn all_pass_on_ppc64() {
    all_pass(Some(Target::PPC64));
}

#[test]
fn all_pass_on_ppc64le() {
    all_pass(Some(Target::PPC64LE));
}

#[test]
fn all_pass_on_x86() {
    all_pass(Some(Target::X86));
}

#[test]
fn all_pass_on_x86_64() {
    all_pass(Some(Target::X86_64));
}

#[test]
fn those_with_vectors_pass_on_the_other_cpus() {
    vector_targets().for_each(|target| chosen_pass(Some(target), &[OptLevel::O2], "v128"));
}

#[test]
fn every_operation_on_vectors_is_translated() {
    let forms = VectorOp::all_forms().filter(|form| !form.2.contains("_even_") && !form.2.contains("_odd_"));
    let functions = forms.map(|(op, lanes, mnemonic)| {
        let mut operands = Vec::from_iter(op.operands(lanes).map(|ty| match ty {
            Type::V128 => "(global.get 0)".into(),
            _ => format!("({}.const 1)", format!("{ty:?}").to_lowercase()),
        }));
        let count = match op {
            VectorOp::Shuffle => 16,
            _ => matches!(op.shape(), VectorShape::Extract | VectorShape::Replace).into(),
        };
        operands.truncate(operands.len() - count.min(1));
        format!("(func (drop ({mnemonic} {} {})))", "1 ".repeat(count), operands.concat())
    });
    let module = format!("(module (global (mut v128) (v128.const i64x2 1 2)) {})", String::from_iter(functions));
    instantiate(config(None, OptLevel::O0).lazy(false), &module);
}

#[test]
fn the_projects_own_pass_under_the_other_abis() {
    let scripts = scripts_in("tests/wasm/scripts");
    for options in ["--abi darwin --cpu 970", "--abi eabi --cpu 750cl", "--target ppc64 --abi elfv2 --cpu power9"] {
        let args = ["wast"].into_iter().chain(options.split(' ')).chain(scripts.iter().map(|it| it.to_str().unwrap()));
        assert_mentions(&ppcjit(&Vec::from_iter(args), "", 0).stdout, &[" passed, 0 failed"]);
    }
}

#[test]
fn the_runner_fails_each_assertion_that_does_not_hold() {
    let module = r#"(module
        (func (export "one") (result i32) (i32.const 1))
        (func (export "nan") (result f32) (f32.const nan:0x200000))
        (func (export "zero") (result f64) (f64.const 0))
        (func (export "trap") (unreachable)))"#;
    for (assertion, cause) in [
        (r#"(assert_return (invoke "one") (i32.const 2))"#, "the result was [I32(1)]"),
        (r#"(assert_return (invoke "one") (i64.const 1))"#, "the result was [I32(1)]"),
        (r#"(assert_return (invoke "one"))"#, "the result was [I32(1)]"),
        (r#"(assert_return (invoke "zero") (f64.const -0))"#, "the result was"),
        (r#"(assert_return (invoke "nan") (f32.const nan:arithmetic))"#, "the result was"),
        (r#"(assert_return (invoke "nan") (f32.const nan:canonical))"#, "the result was"),
        (r#"(assert_return (invoke "trap"))"#, "unreachable"),
        (r#"(assert_trap (invoke "one") "unreachable")"#, "it succeeded"),
        (r#"(assert_trap (invoke "trap") "integer overflow")"#, "it failed with \"unreachable"),
        (r#"(assert_exhaustion (invoke "trap") "call stack exhausted")"#, "it failed with \"unreachable"),
        (r#"(assert_exception (invoke "trap"))"#, "it failed with \"unreachable"),
        (r#"(assert_invalid (module (func (result i32) (i32.const 0))) "type mismatch")"#, "it succeeded"),
        (r#"(assert_malformed (module quote "(func)") "unexpected token")"#, "it succeeded"),
        (r#"(assert_unlinkable (module (import "spectest" "print" (func))) "unknown import")"#, "it succeeded"),
        (r#"(module (func (result i32)))"#, "type mismatch"),
        (r#"(invoke "absent")"#, "`absent`"),
    ] {
        let printed = ppcjit(&["wast", "-"], format!("{module}\n{assertion}"), 1).stdout;
        assert_mentions(&printed, &["<stdin>:6: ", cause]);
        assert!(printed.ends_with("\n1 passed, 1 failed\n"), "{printed}");
    }
    let unparsed = ppcjit(&["wast", "-", "absent.wast"], "(module", 1);
    assert_eq!(unparsed.stdout, "0 passed, 2 failed\n");
    assert_mentions(&unparsed.stderr, &["<stdin>:1:8", "cannot read absent.wast"]);
}
