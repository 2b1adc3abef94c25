//! The command in a shell: outputs that fail, signals, completions and the examples in its help.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::cli::{assert_mentions, ppcjit};

const SAMPLES: [&str; 3] = ["loop.lir", "gcd.wat", "remainder.wast"];

/// A folder that holds `loop.lir`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy("ppc-fixtures/loop.lir", folder.path().join("loop.lir")).unwrap();
    folder
}

/// The status of `script`, and all that it printed.
fn bash(folder: &TempDir, script: &str) -> (Option<i32>, String) {
    let own = Path::new(env!("CARGO_BIN_EXE_ppcjit")).parent().unwrap();
    let path = format!("{}:{}", own.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("bash");
    let output = command.args(["-o", "pipefail", "-c", script]).env("PATH", path).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

const PRINTERS: [&str; 8] = [
    "run loop.lir",
    "run - <<< $'a = immi 1\\nL: callv printi cdecl a\\nj L'",
    "list loop.lir",
    "compare loop.lir",
    "js loop.lir",
    "replay loop.lir",
    "fuzz --count 1",
    "completions bash",
];

#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_none() {
    let folder = folder();
    for command in PRINTERS {
        let (status, said) = bash(&folder, &format!("ppcjit {command} >/dev/full"));
        assert!(status == Some(1) && said.contains("cannot write to standard output"), "{command}: {said}");
        assert_eq!(bash(&folder, &format!("ppcjit {command} &>/dev/full")), (Some(1), String::new()), "{command}");
        let closed = format!("exec 3> >(true); wait $!; ppcjit {command} >&3");
        assert_eq!(bash(&folder, &closed), (Some(0), String::new()), "{command}");
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_no_other() {
    let folder = folder();
    for command in ["obj loop.lir -o", "run loop.lir --stats", "list loop.lir --html", "compare loop.lir --html"] {
        // Going past this limit raises a signal in the middle of the write.
        let (status, said) = bash(&folder, &format!("echo old >out; ulimit -f 0; ppcjit {command} out"));
        assert!(status == Some(1) && said.contains("cannot write out"), "{command}: {status:?} {said}");
        assert_eq!(bash(&folder, "cat out; ls -A").1, "old\nloop.lir\nout\n", "{command}");
    }
}

#[test]
fn no_output_overwrites_an_input_by_any_name() {
    let folder = folder();
    bash(&folder, "cp loop.lir original; mkdir sub; ln -s loop.lir soft; ln loop.lir hard; ln -s . here");
    let writers = ["obj -o", "obj -o new.o --stats", "run --stats", "list --stats", "list --html", "vm --stats"];
    for writer in writers.iter().chain(&["compare --stats", "compare --html"]) {
        for files in [
            "loop.lir loop.lir",
            "$PWD/sub/../loop.lir ./loop.lir",
            "soft loop.lir",
            "here/loop.lir soft",
            "hard loop.lir",
            "loop.lir - <loop.lir",
            "/dev/stdout loop.lir >>loop.lir",
        ] {
            let (status, said) = bash(&folder, &format!("ppcjit {writer} {files}"));
            assert!(status == Some(2) && said.contains("would overwrite the input"), "{writer} {files}: {said}");
        }
    }
    let (status, said) = bash(&folder, "ppcjit obj loop.lir -o new.o --stats here/new.o");
    assert!(status == Some(2) && said.contains("two outputs"), "{said}");
    assert_eq!(bash(&folder, "cmp loop.lir original && test ! -e new.o"), (Some(0), String::new()));
    assert_eq!(bash(&folder, "ppcjit obj loop.lir -o /dev/null --stats /dev/null").0, Some(0));
}

#[test]
fn a_file_keeps_its_mode_and_its_links() {
    let script = "touch real; chmod 600 real; ln -s real link; ppcjit run loop.lir --stats link >/dev/null
        stat -c %a real; readlink link; grep -c code_bytes real
        ppcjit run loop.lir --stats /dev/stdout >both; grep -cE 'Output is|code_bytes' both";
    assert_eq!(bash(&folder(), script), (Some(0), "600\nreal\n1\n2\n".into()));
}

#[test]
fn ctrl_c_ends_a_run_and_writes_nothing() {
    let script = "timeout --preserve-status -s INT 0.5 ppcjit run - --stats out <<< 'L: j L'; echo $?; ls -A";
    assert_eq!(bash(&folder(), script).1, "130\nloop.lir\n");
}

#[test]
fn bash_completes_commands_and_values() {
    let script = "source <(ppcjit completions bash)
        COMP_WORDS=(ppcjit comp); COMP_CWORD=1; _ppcjit ppcjit comp ppcjit; echo ${COMPREPLY[*]}
        COMP_WORDS=(ppcjit run --cpu pow); COMP_CWORD=3; _ppcjit ppcjit pow --cpu; echo ${COMPREPLY[*]}";
    assert_eq!(bash(&folder(), script).1, "compare completions\npower8 power9 power4 power5 power6 power7\n");
}

#[test]
fn every_command_has_examples_and_those_on_the_samples_work() {
    let (folder, help) = (folder(), ppcjit(&["--help"], "", 0).stdout);
    for sample in SAMPLES {
        fs::copy(format!("ppc-fixtures/{sample}"), folder.path().join(sample)).unwrap();
    }
    let has_sample = |line: &str| SAMPLES.iter().any(|sample| line.contains(sample));
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let helps = Vec::from_iter(commands.map(|name| ppcjit(&[name, "--help"], "", 0).stdout));
    assert!(helps.len() >= 8);
    for help in helps.iter().chain([&help]) {
        assert_mentions(help, &["Examples:\n  ppcjit "]);
        for example in help.lines().filter(|line| line.starts_with("  ppcjit ") && has_sample(line)) {
            let (status, said) = bash(&folder, example);
            assert_eq!(status, Some(0), "{example}\n{said}");
        }
    }
}
