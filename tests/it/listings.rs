//! Whole listings, which show each peephole firing and declining. The conformance tests run the same programs.
//!
//! After a deliberate change, `INSTA_UPDATE=always ./dev test listings` rewrites them for review.

use std::fs;

use ppcjit::target::Cpu;
use ppcjit::{OptLevel, Options, Pass, Target, lir, report};

const FAST: Options = Options::new(OptLevel::O1);

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ppc-fixtures/peepholes");

fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => FOLDER, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

fn assert_golden(name: &str, program: &str, target: Target, options: Options) {
    let source = fs::read_to_string(format!("{FOLDER}/{program}.lir")).unwrap();
    assert_snapshot(
        name,
        &report::list(&lir::parse(&source, target).unwrap(), Some(&source), target, &options).unwrap(),
    );
}

#[test]
fn swap() {
    assert_golden("swap", "swap", Target::PPC32, FAST);
    assert_golden("swap-off", "swap", Target::PPC32, FAST.without(&[Pass::Swap]));
}

#[test]
fn hint() {
    assert_golden("hint", "hint", Target::PPC32, FAST);
    assert_golden("hint-970", "hint", Target::PPC32.with_cpu(Cpu::Ppc970).unwrap(), FAST);
}

#[test]
fn strength() {
    assert_golden("strength", "strength", Target::PPC32, FAST);
}

/// `compares` shows `record`, `reuse-compare`, `cr-fields` and `early-return`.
#[test]
fn powerpc_at_o2() {
    for program in ["compares", "insert", "carry", "overflow", "fsel"] {
        let source = fs::read_to_string(format!("{FOLDER}/{program}.lir")).unwrap();
        let (examples, _callers) = source.split_once(".begin show").unwrap();
        let parsed = lir::parse(examples, Target::PPC32).unwrap();
        assert_snapshot(
            program,
            &report::list(&parsed, Some(examples), Target::PPC32, &Options::default().without(&[Pass::Inline]))
                .unwrap(),
        );
    }
}

#[test]
fn short_branch() {
    assert_golden("short-branch-off", "hint", Target::PPC32, FAST.without(&[Pass::ShortBranch]));
}

#[cfg(feature = "std")]
#[test]
fn x86_operands() {
    assert_golden("operands-x86", "operands", Target::X86, FAST);
    assert_golden("operands-x86-64", "operands", Target::X86_64, FAST);
}

#[cfg(feature = "std")]
#[test]
fn x86_idioms() {
    assert_golden("idioms-x86-64", "idioms", Target::X86_64, FAST);
}

/// Whatever comes before the loop, in its function or in the code space.
#[cfg(feature = "unicorn")]
#[test]
fn a_short_x86_loop_is_placed_within_one_cache_line() {
    let mut jit = ppcjit::jit::Jit::emulated(Target::X86_64).unwrap();
    let mut crosses = |stores: usize, options: Options| {
        let before = "sti x p 0 volatile\n".repeat(stores);
        let body = "top: y = ldi p 0 volatile\nsti y p 1000 volatile\njt y top\nreti x";
        let source = format!(".begin spin(p i) i\np = arg 0\nx = arg 1\n{before}{body}\n.end\n");
        let id = jit.install_module(&lir::parse(&source, Target::X86_64).unwrap(), &options).unwrap()[0];
        // The loop's last instruction is the function's last short `jne`.
        let text = jit.code(id).unwrap().text();
        let branch = text.iter().rposition(|&byte| byte == 0x75).unwrap();
        let end = jit.start(id).unwrap() + branch as u64 + 2;
        end.wrapping_add_signed((text[branch + 1] as i8).into()) / 64 != (end - 1) / 64
    };
    assert!((0..40).any(|stores| crosses(stores, Options::default().without(&[Pass::Align]))));
    assert!(!(0..40).any(|stores| crosses(stores, Options::default())));
}

/// The branch is over 32 KiB from its label, where the 14-bit form would be wrong.
#[test]
fn short_branch_declines_out_of_reach() {
    let body = "sti x p 0 volatile\n".repeat(8200);
    let source = format!(".begin far(p i) i\np = arg 0\nx = arg 1\njt x end\n{body}end:\nreti x\n.end\n");
    let listing = report::list(&lir::parse(&source, Target::PPC32).unwrap(), None, Target::PPC32, &FAST).unwrap();
    let branches: Vec<&str> = listing.lines().filter(|line| line.contains("  b")).collect();
    assert_snapshot("short-branch-far", &branches.join("\n"));
}
