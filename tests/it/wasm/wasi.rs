//! WASI, through C programs that clang builds.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;

use assert_cmd::Command;
use tempfile::TempDir;

use crate::cli::{assert_mentions, ppcjit};
use crate::support::skip;

const PPCJIT: &str = env!("CARGO_BIN_EXE_ppcjit");

/// A folder that holds `source` as `program.wasm`.
fn build(source: &str) -> Option<TempDir> {
    let (folder, mut clang) = (tempfile::tempdir().unwrap(), Command::new("clang"));
    if !Path::new("/usr/lib/wasm32-wasi").is_dir() {
        skip("there is no C library for WASI");
        return None;
    }
    let flags = ["--target=wasm32-wasi", "-O2", "-Wall", "-Wextra", "-Werror", source, "-o"];
    clang.args(flags).arg(folder.path().join("program.wasm")).assert().success();
    Some(folder)
}

#[test]
fn the_readmes_program_runs_on_a_g3() {
    let Some(folder) = build("docs/examples/primes.c") else { return };
    let program = folder.path().join("program.wasm");
    let printed = ppcjit(&["wasm", program.to_str().unwrap(), "--target", "ppc32", "--", "1000000"], "", 0).stdout;
    assert_eq!(printed, "There are 78498 primes below 1000000.\n");
    assert_mentions(include_str!("../../../README.md"), &[printed.trim()]);
}

#[test]
fn a_program_sees_what_it_would_natively() {
    let Some(folder) = build("tests/wasm/posix.c") else { return };
    let (native, work) = (folder.path().join("native"), folder.path().join("work"));
    Command::new("cc").args(["-w", "tests/wasm/posix.c", "-o"]).arg(&native).assert().success();
    let run = |command: &mut Command| {
        fs::create_dir(&work).unwrap();
        let output =
            command.args(["one", "two words", "-\u{e9}"]).current_dir(&folder).write_stdin("a\nb\n").output().unwrap();
        fs::remove_dir_all(&work).unwrap();
        (output.status.code(), [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()))
    };
    let expected = run(Command::new(&native).env_clear().env("GREETING", "a=b"));
    assert!(expected.0 == Some(7) && expected.1[0].lines().count() > 50);
    for machine in ["-O2", "--target=ppc32", "--target=ppc64", "--target=x86", "--timeout=600"] {
        let options = ["wasm", "program.wasm", machine, "--dir", "work", "--env", "GREETING=a=b", "--"];
        let found = run(Command::new(PPCJIT).args(options));
        expected.1[0]
            .lines()
            .zip(found.1[0].lines())
            .for_each(|(expected, found)| assert_eq!(found, expected, "{machine}"));
        assert_eq!(found, expected, "{machine}");
    }
}

#[test]
fn no_path_or_link_leaves_the_granted_folder() {
    let Some(folder) = build("tests/wasm/confined.c") else { return };
    let (root, secret) = (folder.path(), folder.path().join("secret"));
    fs::create_dir_all(root.join("granted/below")).unwrap();
    fs::write(root.join("granted/inside"), "").unwrap();
    fs::write(&secret, "kept").unwrap();
    for (target, link) in
        [("..", "up"), ("../secret", "relative"), (secret.to_str().unwrap(), "absolute"), ("../new", "dangling")]
    {
        symlink(target, root.join("granted").join(link)).unwrap();
    }
    let before = fs::metadata(&secret).unwrap().modified().unwrap();
    let paths =
        "../secret ../new .. below/../../secret up/secret up/new relative absolute dangling made ../granted/inside";
    let run = |options: &[&str]| {
        let mut command = Command::new(PPCJIT);
        command.args(["wasm", "program.wasm"]).args(options).arg("--").args(paths.split(' ')).arg(&secret);
        String::from_utf8(command.arg("below/../inside").current_dir(root).ok().unwrap().stdout).unwrap()
    };
    assert_eq!(run(&[]), "");
    let allowed = ["read", "write", "stat", "touch"].map(|verb| format!("{verb} below/../inside\n"));
    assert_eq!(run(&["--dir", "granted::/"]), allowed.concat());
    assert_eq!(
        (fs::read_to_string(&secret).unwrap(), fs::metadata(&secret).unwrap().modified().unwrap()),
        ("kept".into(), before)
    );
    assert_eq!(fs::read_dir(root).unwrap().count(), 3);
}

/// A module whose `run` calls WASI's function `name` with `args`, and gives its result.
fn calling(name: &str, args: &[i32], data: &str) -> String {
    let (params, args) =
        ("i32 ".repeat(args.len()), String::from_iter(args.iter().map(|arg| format!("(i32.const {arg})"))));
    format!(
        r#"(module (import "wasi_snapshot_preview1" "{name}" (func (param {params}) (result i32)))
        (memory (export "memory") 2) (data (i32.const 0) "{data}") (func (export "run") (result i32) (call 0 {args}))
        (func (export "repeat") (loop (drop (call 0 {args})) (br 0))))"#
    )
}

#[test]
fn bad_arguments_get_the_specified_errors_and_bad_pointers_trap() {
    const INVOKE: [&str; 4] = ["wasm", "-", "--invoke", "run"];
    for (name, args, errno) in [
        ("fd_close", &[-1][..], 8),
        ("fd_write", &[0, 0, 0, 0], 8),
        ("fd_renumber", &[1, 9], 8),
        ("fd_prestat_get", &[3, 0], 8),
        ("fd_fdstat_set_flags", &[1, 1], 76),
        ("clock_res_get", &[4, 0], 28),
        ("poll_oneoff", &[0, 0, 0, 0], 28),
        ("path_create_directory", &[1, 0, 1], 54),
        ("sock_shutdown", &[1, 1], 57),
    ] {
        assert_eq!(ppcjit(&INVOKE, calling(name, args, ""), 0).stdout, format!("{errno}\n"), "{name}");
    }
    for (name, args) in [("random_get", &[131071, 2][..]), ("args_get", &[-1, 0]), ("fd_write", &[1, -8, 1, 0])] {
        assert_mentions(&ppcjit(&INVOKE, calling(name, args, ""), 3).stderr, &["out of bounds memory access in"]);
    }
}

#[test]
fn the_time_limit_ends_a_wait() {
    let (buffer, long_sleep) = ("\\10\\00\\00\\00\\00\\00\\01\\00", "\\00".repeat(24) + &"\\7f".repeat(8));
    for module in [
        calling("fd_read", &[0, 0, 1, 8], buffer),
        calling("fd_write", &[1, 0, 1, 8], buffer),
        calling("poll_oneoff", &[0, 64, 1, 128], &long_sleep),
    ] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(module.as_bytes()).unwrap();
        let mut command = std::process::Command::new(PPCJIT);
        command.args(["wasm", "--timeout", "0.1", "--invoke", "repeat"]).arg(file.path());
        // Nothing writes its input or reads its output.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let _open = child.stdin.take();
        assert_eq!(child.wait().unwrap().code(), Some(3), "{module}");
    }
}
