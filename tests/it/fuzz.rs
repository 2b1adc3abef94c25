//! A seeded slice of the fuzzer, and its commands.

use assert_cmd::Command;
use ppcjit::Pass;
use ppcjit::fuzz::Campaign;

const PROGRAMS: u64 = 5000;

#[test]
fn random_programs_agree_on_every_target_and_hold_every_opcode() {
    let findings = Campaign::new(1, 0..PROGRAMS).run(|| ());
    if let Some(mut difference) = findings.difference.into_iter().chain(findings.cliffs).next() {
        difference.shrink();
        panic!("{difference}\n{}\n{}", difference.command("FILE"), difference.source());
    }
    // Each program tries one pass, which is too few tries for the rarer peepholes.
    use Pass::*;
    for pass in [
        Inline,
        Thread,
        Gvn,
        Ranges,
        Rotate,
        Hoist,
        Peel,
        Cells,
        DeadStores,
        IfConvert,
        Stream,
        Induction,
        Reassociate,
        Sink,
        Unroll,
        Outline,
    ] {
        let fired: u64 = findings.coverage.iter().map(|coverage| coverage.firings(pass).0).sum();
        assert!(fired > 0, "`{pass}` changed no program");
    }
    for coverage in findings.coverage {
        assert_eq!((coverage.programs(), coverage.missing_opcodes().count()), (PROGRAMS, 0), "{coverage}");
    }
}

/// Checks the exit status, and gives all that the command printed.
#[track_caller]
fn ppcjit(args: &str, stdin: &str, status: i32) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_ppcjit")).args(args.split(' ')).write_stdin(stdin).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{args}\n{printed}");
    printed
}

#[test]
fn the_report_names_what_was_not_reached_and_does_not_depend_on_threads() {
    let [one, three] = [1, 3].map(|n| ppcjit(&format!("fuzz --seed 7 --count 5 --target x86 --threads {n}"), "", 0));
    for part in ["x86: 5 programs agree", "opcodes: ", "machine instructions: ", "never reached: ", "MovImm64"] {
        assert!(one.contains(part), "`{part}` is not in:\n{one}");
    }
    assert!(!one.contains("ppc32"));
    assert_eq!(one.split("no difference").next(), three.split("no difference").next());
}

#[test]
fn replay_tells_agreement_from_difference() {
    assert_eq!(ppcjit("replay - -O1", "n = immi 42\nreti n", 0), "no difference\n");
    // The interpreter's stack is somewhere else.
    let printed = ppcjit("replay -", "slot = allocp 4\nreti slot", 1);
    assert!(printed.contains("differs on unicorn") && printed.contains("line 1 of the output"), "{printed}");
}
