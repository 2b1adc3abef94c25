//! The C interface on this host: its header is current, and C and C++ clients work with both libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use ppcjit::Target;

use crate::support::say_skipped;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_current() {
    let folder = Path::new(ROOT).join("src/capi");
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(folder.join("mod.rs")).generate().unwrap().write(&mut header);
    if env::var_os("PPCJIT_WRITE_HEADER").is_some() {
        fs::write(folder.join("ppcjit.h"), &header).unwrap();
    }
    assert!(fs::read(folder.join("ppcjit.h")).unwrap() == header, "src/capi/ppcjit.h is stale; run `./dev header`");
}

fn output_of(command: &mut Command) -> String {
    let output = command.current_dir(ROOT).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {}\n{out}{error}", output.status);
    out
}

/// The folder of the two libraries, which are not optimised, to save time.
static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let build = "rustc --lib --no-default-features --features capi,native --crate-type staticlib,cdylib --target-dir";
    output_of(Command::new(env!("CARGO")).args(build.split(' ')).arg(target).args(["--", "-Copt-level=0"]));
    target.join("debug")
});

/// Builds `source` with `compiler` and `library`, and expects it to print `expected`.
fn assert_prints(compiler: &[&str], source: &str, library: &str, expected: &str) {
    if Target::host().is_none() {
        return say_skipped("running code from C needs x86-64 or PowerPC Linux");
    }
    let program = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Isrc/capi", source, "-xnone", "-pthread", "-o"];
    output_of(Command::new(compiler[0]).args(&compiler[1..]).args(flags).arg(&program).arg(LIBRARIES.join(library)));
    assert_eq!(output_of(&mut Command::new(&program)), expected);
}

const EXAMPLE: &str = "docs/examples/c/example.c";
const EXAMPLE_OUTPUT: &str = include_str!("../../docs/examples/c/example.out");

#[test]
fn the_example_works_as_c_with_the_static_library() {
    assert_prints(&["cc", "-std=c99"], EXAMPLE, "libppcjit.a", EXAMPLE_OUTPUT);
}

#[test]
fn the_example_works_as_cpp_with_the_shared_library() {
    assert_prints(&["c++", "-std=c++11", "-xc++"], EXAMPLE, "libppcjit.so", EXAMPLE_OUTPUT);
}

#[test]
fn every_call_works_and_refuses_what_is_wrong() {
    assert_prints(&["cc", "-std=c11"], "tests/c/interface.c", "libppcjit.so", "");
}
