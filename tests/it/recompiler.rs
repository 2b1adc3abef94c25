//! The example recompiler runs what gcc builds for RV32IM.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../docs/examples/rv32/main.rs"]
mod rv32;

use std::path::Path;
use std::process::Command;

use ppcjit::Target;
use ppcjit::jit::Jit;

use self::rv32::guest::Guest;
use self::rv32::kernel::{GCC, Kernel, link};
use crate::machines::{Machine, on_every_machine};
use crate::support::skip;

const INTEGER_KERNELS: [&str; 8] = ["bsearch", "crc32", "digits", "isort", "rounds", "scan", "sieve", "stencil"];

on_every_machine!(
    kernels_give_their_output,
    instructions_do_as_the_specification_says,
    calls_go_through_the_dispatch_table,
    an_unknown_instruction_is_an_error_once_reached,
);

fn has_gcc() -> bool {
    Command::new(GCC).arg("--version").output().inspect_err(|_| skip(&format!("{GCC} is not installed"))).is_ok()
}

fn kernels() -> impl Iterator<Item = (&'static str, Kernel)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("ppc-fixtures/kernels");
    let names = has_gcc().then_some(INTEGER_KERNELS).into_iter().flatten();
    names.map(move |name| (name, Kernel::build(&folder.join(name).with_extension("c")).unwrap()))
}

fn assemble(machine: Machine, assembly: &str) -> Option<Guest<'static>> {
    let source = tempfile::Builder::new().suffix(".s").tempfile().unwrap();
    std::fs::write(&source, format!(".globl kernel\n.balign 64\nkernel:\n{assembly}\n")).unwrap();
    has_gcc().then(|| Guest::load(machine.jit(), &link(source.path()).unwrap()).unwrap())
}

fn kernels_give_their_output(machine: Machine) {
    for (name, kernel) in kernels() {
        let mut guest = Guest::load(machine.jit(), &kernel.elf).unwrap();
        kernel.run(&mut guest).unwrap_or_else(|error| panic!("{name}: {error}"));
        guest.exits = 0;
        kernel.run(&mut guest).unwrap_or_else(|error| panic!("{name}, warm: {error}"));
        assert_eq!(guest.exits, 1, "{name} leaves compiled code only to return");
    }
}

#[test]
fn a_guest_instruction_takes_under_three_of_ppc32() {
    for (name, kernel) in kernels() {
        let [counted, plain] = [true, false].map(|counts| {
            let mut guest = Guest::load(Jit::emulated(Target::PPC32).unwrap(), &kernel.elf).unwrap();
            guest.counts = counts;
            guest.jit.start_counting().unwrap();
            kernel.run(&mut guest).unwrap();
            guest
        });
        let (guest, machine) = (counted.retired().unwrap(), plain.jit.counters().unwrap().instructions);
        assert!(machine < 3 * u64::from(guest), "{name}: {machine} for {guest}");
    }
}

fn instructions_do_as_the_specification_says(machine: Machine) {
    type Row = (&'static str, fn(i32, i32) -> i32);
    let rows: &[Row] = &[
        ("add a0,a0,a1", i32::wrapping_add),
        ("sub a0,a0,a1", i32::wrapping_sub),
        ("sll a0,a0,a1", |x, y| x << (y & 31)),
        ("srl a0,a0,a1", |x, y| (x as u32 >> (y & 31)) as i32),
        ("sra a0,a0,a1", |x, y| x >> (y & 31)),
        ("slt a0,a0,a1", |x, y| (x < y).into()),
        ("sltu a0,a0,a1", |x, y| ((x as u32) < y as u32).into()),
        ("xor a2,a0,a1; and a3,a0,a1; or a0,a2,a3", |x, y| x | y),
        ("mul a0,a0,a1", i32::wrapping_mul),
        ("mulh a0,a0,a1", |x, y| ((i64::from(x) * i64::from(y)) >> 32) as i32),
        ("mulhsu a0,a0,a1", |x, y| ((i64::from(x) * i64::from(y as u32)) >> 32) as i32),
        ("mulhu a0,a0,a1", |x, y| ((u64::from(x as u32) * u64::from(y as u32)) >> 32) as i32),
        ("div a0,a0,a1", |x, y| if y == 0 { -1 } else { x.wrapping_div(y) }),
        ("divu a0,a0,a1", |x, y| (x as u32).checked_div(y as u32).map_or(-1, |quotient| quotient as i32)),
        ("rem a0,a0,a1", |x, y| if y == 0 { x } else { x.wrapping_rem(y) }),
        ("remu a0,a0,a1", |x, y| (x as u32).checked_rem(y as u32).map_or(x, |remainder| remainder as i32)),
        ("addi a0,a0,-2048; xori a0,a0,-1; ori a0,a0,1024; andi a0,a0,-3", |x, _| (!x.wrapping_sub(2048) | 1024) & -3),
        ("slti a0,a0,-1; sltiu a1,a1,-1; add a0,a0,a1", |x, y| i32::from(x < -1) + i32::from(y != -1)),
        ("srai a0,a0,31; srli a1,a1,3; slli a1,a1,1; xor a0,a0,a1", |x, y| x >> 31 ^ ((y as u32 >> 3) << 1) as i32),
        ("add zero,a0,a1; fence; lui a0,0xfffff; add a0,a0,zero", |_, _| -4096),
        ("auipc a0,1; jal a1,1f; 1: sub a0,a0,a1", |_, _| 4096 - 8),
        ("mv tp,a0; mv s11,a1; j 1f; 1: sub a0,tp,s11", i32::wrapping_sub),
        ("beq a0,a1,1f; li a0,9; 1:", |x, y| if x == y { x } else { 9 }),
        ("bne a0,a1,1f; li a0,9; 1:", |x, y| if x != y { x } else { 9 }),
        ("blt a0,a1,1f; li a0,9; 1:", |x, y| if x < y { x } else { 9 }),
        ("bge a0,a1,1f; li a0,9; 1:", |x, y| if x >= y { x } else { 9 }),
        ("bltu a0,a1,1f; li a0,9; 1:", |x, y| if (x as u32) < y as u32 { x } else { 9 }),
        ("bgeu a0,a1,1f; li a0,9; 1:", |x, y| if x as u32 >= y as u32 { x } else { 9 }),
        ("sw a0,-8(sp); lb a0,-8(sp)", |x, _| (x as i8).into()),
        ("sw a0,-8(sp); lbu a0,-7(sp)", |x, _| x >> 8 & 0xff),
        ("sw a0,-8(sp); lh a0,-6(sp)", |x, _| x >> 16),
        ("sw a0,-7(sp); lhu a0,-6(sp)", |x, _| x >> 8 & 0xffff),
        ("sw a0,-40(sp); sh a1,-38(sp); sb a1,-40(sp); lw a0,-40(sp)", |x, y| y << 16 | x & 0xff00 | y & 0xff),
    ];
    let assembly: String = rows.iter().map(|(code, _)| [".balign 64\n", code, "\nret\n"].concat()).collect();
    let Some(mut guest) = assemble(machine, &assembly) else { return };
    let values = [0, 1, -1, 7, -33, 0x1234_f687, i32::MIN, i32::MAX];
    for (address, (code, meaning)) in (guest.entry..).step_by(64).zip(rows) {
        for (x, y) in values.into_iter().flat_map(|x| values.map(|y| (x, y))) {
            let result = guest.call(address, &[x as u32, y as u32]).unwrap();
            assert_eq!(result as i32, meaning(x, y), "`{code}` of {x} and {y}");
        }
    }
}

fn calls_go_through_the_dispatch_table(machine: Machine) {
    let sum_of_squares = "mv s1,ra; li s0,0; la s2,square; mv s3,a0
        1: mv a0,s3; jalr s2; add s0,s0,a0; addi s3,s3,-1; bnez s3,1b
        mv a0,s0; jr s1
        square: mul a0,a0,a0; ret";
    let Some(mut guest) = assemble(machine, sum_of_squares) else { return };
    guest.counts = true;
    assert_eq!(guest.call(guest.entry, &[100]).unwrap(), 338_350);
    // `la` is two instructions.
    assert_eq!(guest.retired().unwrap(), 5 + 100 * 7 + 2);
    assert!(guest.exits < 10, "{} exits", guest.exits);
}

fn an_unknown_instruction_is_an_error_once_reached(machine: Machine) {
    let Some(mut guest) = assemble(machine, "bnez a0,1f; ecall; 1: ret") else { return };
    assert_eq!(guest.call(guest.entry, &[5]).unwrap(), 5);
    let error = guest.call(guest.entry, &[0]).unwrap_err();
    assert_eq!(error.to_string(), format!("cannot run 0x00000073 at {:#x}", guest.entry + 4));
}
