//! The command as it is built without the emulator.

use assert_cmd::Command;

const LOOP: &str = "ppc-fixtures/loop.lir";

/// The exit status, and all that was printed.
fn ppcjit(line: &str) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_ppcjit")).args(line.split(' ')).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_defaults_are_what_it_can_run() {
    for options in ["", " --engine interp --target ppc64"] {
        let expected = include_str!("../../ppc-fixtures/loop.out");
        assert_eq!(ppcjit(&format!("run {LOOP}{options}")), (Some(0), expected.into()));
    }
    for line in [&format!("compare {LOOP}"), &format!("replay {LOOP}"), &format!("list {LOOP}"), "fuzz --count 5"] {
        let (status, said) = ppcjit(line);
        assert_eq!(status, Some(0), "{line}: {said}");
    }
}

#[test]
fn modules_run_natively() {
    assert_eq!(ppcjit("wasm ppc-fixtures/gcd.wat --invoke gcd -- 84 18"), (Some(0), "6\n".into()));
    let (status, said) = ppcjit("list ppc-fixtures/gcd.wat");
    assert!(status == Some(0) && said.contains("i32.rem_u"), "{said}");
}

#[test]
fn the_rest_is_refused_with_the_cause() {
    let on_x86 =
        ["run", "compare", "replay", "vm", "wasm", "wast"].map(|command| format!("{command} {LOOP} --target x86"));
    let others = [format!("run {LOOP} --engine unicorn"), format!("list {LOOP} --profile"), "fuzz --target x86".into()];
    for line in on_x86.iter().chain(&others) {
        let (status, said) = ppcjit(line);
        assert!(status == Some(2) && said.contains("without the `unicorn` feature"), "{line}: {said}");
    }
}
