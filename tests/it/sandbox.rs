//! Under the emulator and the interpreter, a program reaches nothing of the host's.

use std::time::Duration;

use ppcjit::jit::Jit;
use ppcjit::lir::{self, Signature};
use ppcjit::report::{EngineKind, Runner};
use ppcjit::runtime::Fault;
use ppcjit::target::{Arch, Endian};
use ppcjit::{Code, Options, Target};

#[test]
fn a_host_address_is_a_fault() {
    let secret = Box::new(*b"the host's own\0\0");
    let uses = [
        "v = ldi p 0 volatile",
        "stp p p 0 volatile",
        "r = calli puts cdecl p",
        "callv free cdecl p",
        "icallv p cdecl",
    ];
    for target in [Target::PPC64, Target::PPC64LE, Target::X86_64] {
        for (statement, engine) in uses.iter().flat_map(|it| [(it, EngineKind::Unicorn), (it, EngineKind::Interp)]) {
            let module = lir::parse(&format!("p = immp {}\n{statement}", secret.as_ptr().addr()), target).unwrap();
            let mut printed = String::new();
            let run = Runner::new(target, Options::default()).on(engine).run(&module, &mut printed).unwrap();
            let cause = run.outcome.unwrap_err().cause;
            assert!(matches!(cause, Fault::Memory(_) | Fault::BadFree(_)), "{statement} on {engine}: {cause}");
            assert_eq!(printed, "");
        }
    }
    assert_eq!(&*secret, b"the host's own\0\0");
}

/// A wild jump may land in a constant, and so run any bytes at all.
fn run_each(target: Target, instructions: impl Iterator<Item = Vec<u8>>) {
    let mut jit = Jit::emulated(target).unwrap();
    jit.set_timeout(Some(Duration::from_millis(20)));
    let mut refused = 0;
    for bytes in instructions {
        let id = jit.install(Code::foreign("wild", target, Signature::new(&[], None), bytes)).unwrap();
        refused += u32::from(jit.call(id, &[]).is_err());
        jit.free(id).unwrap();
    }
    assert!(refused > 1000, "only {refused} were refused on {target}");
}

#[test]
fn no_x86_instruction_crashes_the_emulator() {
    const INT3: u8 = 0xcc;
    let starts: [&[u8]; 7] = [&[], &[0x0f], &[0xf0], &[0xf0, 0x0f], &[0x66, 0x0f], &[0xf3, 0x0f], &[0xc5, 0xf8]];
    // Each digit of ModRM, with a register and with memory.
    let operands = || (0..8).flat_map(|digit| [0xc0 | digit << 3, digit << 3]);
    let endings = || (0..=255).flat_map(move |opcode| operands().map(move |modrm| [opcode, modrm]));
    for target in [Target::X86, Target::X86_64] {
        run_each(
            target,
            starts.iter().flat_map(|&start| endings().map(move |end| [start, &end, &[INT3; 12]].concat())),
        );
    }
}

#[test]
fn no_powerpc_instruction_crashes_the_emulator() {
    const TRAP: u32 = 0x7fe0_0008;
    let extended = [4, 19, 31, 59, 60, 63].into_iter().flat_map(|op| (0..1024).map(move |xo| op << 26 | xo << 1));
    let extended = extended.flat_map(|word| [word, word | 0x0021_0801]);
    // `mfspr`, `mftb` and `mtspr`, with r1.
    let special =
        [339, 371, 467].into_iter().flat_map(|xo| (0..1024).map(move |spr| 0x7c20_0000 | spr << 11 | xo << 1));
    let words = (0..64).map(|op| op << 26 | 0x1234).chain(extended).chain(special);
    for target in Arch::ALL.iter().filter(|arch| arch.is_power_pc()).map(|&arch| Target::new(arch)) {
        let bytes = if target.endian() == Endian::Big { u32::to_be_bytes } else { u32::to_le_bytes };
        run_each(target, words.clone().map(|word| [word, TRAP].map(bytes).concat()));
    }
}
