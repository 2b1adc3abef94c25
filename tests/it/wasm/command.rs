//! `ppcjit wasm`, and `list` and `compare` of a module.

use std::fs;
use std::path::Path;

use crate::cli::{assert_mentions, ppcjit, stats};
use crate::support::skip;

const GCD: &str = "ppc-fixtures/gcd.wat";
/// Outside test data: C libraries, with node's result for each.
const PROGRAMS: &str = "../shared/programs";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn invoke_takes_numbers_and_prints_each_result() {
    let module = r#"(module (func (export "same") (param i32 i64 f32 f64) (result i32 i64 f32 f64)
        (local.get 0) (local.get 1) (local.get 2) (local.get 3)))"#;
    for machine in ["-O0", "--target=ppc32", "--cpu=970"] {
        let finished = ppcjit(&words(&format!("wasm - {machine} --invoke same -- 4294967295 -9 0.1 -inf")), module, 0);
        assert_eq!((&*finished.stdout, &*finished.stderr), ("-1\n-9\n0.1\n-inf\n", ""));
    }
    for (line, cause) in [
        ("wasm -", "no function is exported as `_start`; `--invoke` can call `same`"),
        ("wasm - --invoke same -- 1", "was given 1 arguments"),
        ("wasm - --invoke same -- 4294967296 0 0 0", "`4294967296` of `same` is not of the type i32"),
        ("wasm - --dir absent --invoke same -- 0 0 0 0", "cannot open the folder absent"),
    ] {
        assert_mentions(&ppcjit(&words(line), module, 1).stderr, &[cause]);
    }
    assert_mentions(&ppcjit(&words("wasm - --env NAME"), "", 2).stderr, &["NAME=VALUE"]);
    assert_mentions(
        &ppcjit(&words("list ppc-fixtures/loop.lir --invoke main"), "", 2).stderr,
        &["not a WebAssembly module"],
    );
}

#[test]
fn the_status_is_the_programs_or_says_what_went_wrong() {
    let exits = |status: i32| {
        format!(
            r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func (param i32))) (func (export "_start") (call 0 (i32.const {status}))))"#
        )
    };
    for (given, status) in [(0, 0), (42, 42), (-1, 255), (256, 1)] {
        assert_eq!(ppcjit(&["wasm", "-"], exits(given), status).stderr, "");
    }
    for (line, fields, status, cause) in [
        (
            "wasm -",
            r#"(func $main (export "_start") (nop) (unreachable))"#,
            3,
            "unreachable in `main` (function 0) at offset 0x24",
        ),
        ("wasm -", r#"(tag) (func (export "_start") (throw 0))"#, 3, "uncaught exception"),
        ("wasm - --timeout 0.05", r#"(func (export "_start") (loop (br 0)))"#, 3, "timed out"),
        ("wasm - --max-memory 65536", r#"(memory 2) (func (export "_start"))"#, 1, "limit of 65536"),
        ("wasm -", r#"(import "env" "f" (func)) (func (export "_start"))"#, 1, "unknown import `env::f`"),
        ("wasm -", "(func (result i32))", 1, "(at offset 0x18)"),
        ("wasm -", "\n(func (i32.frob))", 1, "<stdin>:2:8"),
    ] {
        assert_mentions(&ppcjit(&words(line), format!("(module {fields})"), status).stderr, &[cause]);
    }
    assert_mentions(&ppcjit(&["wasm", "-"], b"\0asm\x01\0\0\0\x01".to_vec(), 1).stderr, &["offset 0x9"]);
    assert_mentions(&ppcjit(&["run", "-"], b"\0asm\x01\0\0\0".to_vec(), 1).stderr, &["`ppcjit wasm`"]);
}

#[test]
fn text_may_be_in_any_usual_encoding() {
    let text = format!("\u{feff};; caf\u{e9}\n{}", fs::read_to_string(GCD).unwrap()).replace('\n', "\r\n");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = text[3..].chars().map(|c| c as u8).collect();
    for bytes in [text.clone().into(), text.replace('\n', "").into(), utf16, latin] {
        assert_eq!(ppcjit(&words("wasm - --invoke gcd -- 84 18"), Vec::<u8>::clone(&bytes), 0).stdout, "6\n");
        assert_mentions(&ppcjit(&words("list -"), bytes, 0).stdout, &["gcd#0(i i) i"]);
    }
}

#[test]
fn statistics_count_only_under_the_emulator() {
    let figures = |machine: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        ppcjit(&words(&format!("wasm {GCD} {machine} --stats {} --invoke gcd -- 84 18", file.path().display())), "", 0);
        serde_json::from_slice::<serde_json::Value>(&fs::read(file).unwrap()).unwrap()
    };
    let (native, emulated) = (figures("-O2"), figures("--target ppc32"));
    assert!(native["code_bytes"].as_u64() > Some(0) && emulated["cycles"].as_u64() > emulated["instructions"].as_u64());
    assert_eq!(native["instructions"].is_null(), ppcjit::Target::host().is_some());
    assert_eq!(stats(&["list", GCD], "")["code_bytes"], emulated["code_bytes"]);
}

#[test]
fn a_listing_shows_each_instruction_with_its_code_and_runs_nothing() {
    assert_mentions(
        &ppcjit(&["list", GCD], "", 0).stdout,
        &["gcd#0(i i) i", "| i32.rem_u", "divwu", "| return_call $gcd"],
    );
    let starts = r#"(module (import "env" "f" (func)) (memory 1) (start 1) (func (drop (i32.load offset=12 (i32.const 4))) (unreachable)))"#;
    assert_mentions(&ppcjit(&["list", "-"], starts, 0).stdout, &["func#1", "i32.const 4", "i32.load offset=12"]);
    let profile = ppcjit(&words(&format!("list {GCD} --profile --invoke gcd -- 84 18")), "", 0).stdout;
    assert!(profile.lines().any(|line| line.trim_start().starts_with("3 ") && line.contains("divwu")), "{profile}");
    let compared = ppcjit(&words(&format!("compare {GCD} --listing --invoke gcd -- 84 18")), "", 0).stdout;
    assert_mentions(&compared, &["no strength", "All agree: Output is: 6", "divwu"]);
}

#[test]
fn a_functions_name_stays_text_in_a_page() {
    let page = tempfile::NamedTempFile::new().unwrap();
    let module = r#"(module (func (@name "</pre><script>\n") (export "_start")))"#;
    ppcjit(&["list", "-", "--html", page.path().to_str().unwrap()], module, 0);
    let page = fs::read_to_string(page).unwrap();
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;") && !page.contains("</pre><script>") && page.contains("WebAssembly")
    );
}

#[test]
fn real_programs_give_nodes_results_and_show_their_hottest_functions() {
    if !Path::new(PROGRAMS).is_dir() {
        return skip("the real programs are not beside the checkout");
    }
    let baseline: serde_json::Value =
        serde_json::from_slice(&fs::read(format!("{PROGRAMS}/baseline.json")).unwrap()).unwrap();
    for (name, figures) in baseline.as_object().unwrap() {
        for machine in ["-O0", "-O2", "--target ppc32", "--target ppc64le -O1", "--target ppc64 -O0", "--target x86"] {
            let line = format!("wasm {PROGRAMS}/{name}.wasm {machine} --invoke run -- 1");
            assert_eq!(ppcjit(&words(&line), "", 0).stdout, format!("{}\n", figures["result"]), "{line}");
        }
    }
    let profile = ppcjit(&words(&format!("list {PROGRAMS}/lua.wasm --profile --invoke run -- 1")), "", 0);
    assert!(profile.stdout.starts_with("luaV_execute#"));
    assert_mentions(&profile.stderr, &["of 585 functions", "--function"]);
    let chosen = ppcjit(&words(&format!("list {PROGRAMS}/lua.wasm --function run")), "", 0);
    assert!(chosen.stdout.starts_with("run#") && chosen.stdout.matches("; ppc32").count() == 1);
}
