//! ELF objects, linked by gcc and run.

mod atomics;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod command;
mod signatures;
mod system;

use std::fs;

use ppcjit::lir::{self, Module, Type};
use ppcjit::object::{ObjectError, ObjectWriter};
use ppcjit::target::{Abi, Cpu};
use ppcjit::{OptLevel, Options, Target};

use self::system::{LINKAGES, Linkage, System};
use crate::corpus::{Program, fixtures};

/// A module of tests for each system with a C library.
macro_rules! on_systems {
    ($($name:ident = $target:expr),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn kernels_print_what_gccs_do() {
                System::of($target).inspect(check_kernels);
            }

            #[test]
            fn fixtures_print_what_they_do_in_the_emulator() {
                System::of($target).inspect(check_fixtures);
            }

            #[test]
            fn a_c_client_works_however_it_is_linked() {
                System::of($target).inspect(check_client);
            }

            #[test]
            fn variadic_functions_are_reached_every_way() {
                System::of($target).inspect(check_variadic);
            }

            #[test]
            fn a_large_frame_cannot_step_over_the_guard_page() {
                System::of($target).inspect(check_probes);
            }

            #[test]
            fn atomics_hold_between_real_threads() {
                System::of($target).inspect(atomics::check_threads);
            }

            #[test]
            fn rounding_and_data_are_as_c_has_them() {
                System::of($target).inspect(check_rounding_and_data);
            }

            #[test]
            fn calls_agree_with_gcc() {
                System::of($target).inspect(signatures::check);
            }
        }
    )*};
}

on_systems!(
    ppc32 = Target::PPC32,
    ppc64 = Target::PPC64,
    ppc64le = Target::PPC64LE,
    x86 = Target::X86,
    x86_64 = Target::X86_64
);

#[test]
fn calls_agree_with_gcc_on_big_endian_elfv2() {
    System::of(Target::PPC64.with_abi(Abi::ElfV2).unwrap()).inspect(signatures::check);
}

fn writer(target: Target, level: OptLevel) -> ObjectWriter {
    ObjectWriter::new(target, Options::new(level).checked())
}

fn is_kernel(program: &Program) -> bool {
    program.module.function("kernel").is_some()
}

fn check_kernels(system: &System) {
    system.write("driver.c", include_str!("../../../ppc-fixtures/kernels/driver.c"));
    system.gcc(&["-fPIE", "-c", "driver.c"]);
    let kernels: Vec<Program> = fixtures(system.target).into_iter().filter(is_kernel).collect();
    assert!(kernels.len() >= 18);
    for (kernel, &linkage) in kernels.iter().zip(LINKAGES.iter().cycle()) {
        let source = fs::read_to_string(kernel.path.with_extension("c")).unwrap();
        let settings = source.lines().find_map(|line| line.strip_prefix("// run: n=")).unwrap();
        let args: Vec<&str> = settings.split(" bytes=").collect();
        let writer = writer(system.target, OptLevel::O2).omitting("main");
        let writer =
            if matches!(linkage, Linkage::Fixed | Linkage::Static) { writer.for_fixed_address() } else { writer };
        system.write("ours.o", writer.write(&kernel.module).unwrap());
        system.link(linkage, &["driver.o"]);
        assert_eq!(system.run(&args), kernel.expected, "{} as {linkage:?}", kernel.path.display());
    }
}

fn check_fixtures(system: &System) {
    system.write("runner.c", include_str!("runner.c"));
    system.gcc(&["-fPIE", "-c", "runner.c"]);
    let (mut ways, mut count) = (LINKAGES.iter().cycle().zip(OptLevel::ALL.iter().cycle()), 0);
    for program in fixtures(system.target).iter().filter(|program| !is_kernel(program)) {
        let ((&linkage, &level), name) = (ways.next().unwrap(), program.path.display());
        let result = match program.module.function("main").unwrap().signature().result() {
            Some(Type::I32) => "i",
            Some(Type::F64) => "d",
            _ => continue,
        };
        match writer(system.target, level).write(&program.module) {
            Err(ObjectError::WrongGlobalCall { .. }) if program.path.ends_with("counts.lir") => continue,
            bytes => system.write("ours.o", bytes.unwrap()),
        }
        // The runner has only `printi` of lirasm's own builtins, and qemu-ppc 7.2 lacks an instruction of glibc's `sin`.
        let needs = system.tool("nm", &["--undefined-only", "ours.o"]);
        if needs.contains(" call") || needs.contains(" sin\n") && system.target == Target::PPC32 {
            continue;
        }
        system.link(linkage, &["runner.o", "-Wl,--wrap=main"]);
        // C sees only the number of an exit.
        let expected = match program.expected.split_once("Exited block on line: ") {
            Some((before, exit)) => format!("{before}Output is: {}\n", exit.split([',', '\n']).next().unwrap()),
            None => program.expected.clone(),
        };
        assert_eq!(system.run(&[result]), expected, "{name} at -O{level} as {linkage:?}");
        count += 1;
    }
    assert!(count >= 24, "only {count} ran");
}

fn check_client(system: &System) {
    let module = lir::parse(include_str!("client.lir"), system.target).unwrap();
    system.write("ours.o", writer(system.target, OptLevel::O2).write(&module).unwrap());
    let listing = system.tool("objdump", &["--disassemble", "--reloc", "--dwarf=frames", "ours.o"]);
    assert!(listing.contains("weigh>:") && !listing.contains("(bad)"), "{listing}");

    system.write("client.c", include_str!("client.c"));
    system.gcc(&["-fPIE", "-fasynchronous-unwind-tables", "-c", "client.c"]);
    let trap = if system.target.arch().is_power_pc() { "SIGTRAP" } else { "SIGILL" };
    for linkage in LINKAGES {
        system.link(linkage, &["client.o"]);
        let expected = format!("weights 3 0.3 -14 2e+100 nan\nsteps 55 38\nsaid\nhook -7 49\nframes 5\n{trap}\n");
        assert_eq!(system.run(&[]), expected, "{linkage:?}");
        let headers = system.tool("readelf", &["--wide", "--segments", "program"]);
        assert!(headers.lines().all(|line| !(line.contains("GNU_STACK") && line.contains("RWE"))), "{headers}");
    }
}

fn check_variadic(system: &System) {
    let module = lir::parse(include_str!("variadic.lir"), system.target).unwrap();
    system.write("variadic.c", include_str!("variadic.c"));
    for &level in OptLevel::ALL {
        system.write("ours.o", writer(system.target, level).write(&module).unwrap());
        system.link(Linkage::Pie, &["variadic.c"]);
        assert_eq!(system.run(&[]), "3.75\n7 -0.5\n5\n2.5\nplain\n", "-O{level}");
    }
}

fn check_rounding_and_data(system: &System) {
    system.write("rounding.c", include_str!("rounding.c"));
    system.gcc(&["-fPIE", "-c", "rounding.c"]);
    let module = lir::parse(include_str!("rounding.lir"), system.target).unwrap();
    for &level in OptLevel::ALL {
        system.write("ours.o", writer(system.target, level).write(&module).unwrap());
        system.link(Linkage::Pie, &["rounding.o", "-lm"]);
        assert_eq!(system.run(&[]), "hello; world\n0x1.000002p+0 0:2,-2 1:1,-1 2:2,-1 3:1,-2 1\n", "-O{level}");
    }
}

fn check_probes(system: &System) {
    let frame = |(index, bytes)| {
        format!(
            ".begin frame{index}(i) i \n n = arg 0 \n s = allocp {bytes} \n sti n s 0 volatile \n r = ldi s 0 volatile \n reti r \n .end\n"
        )
    };
    let text: String = [12_000, 30_000, 300_000].into_iter().enumerate().map(frame).collect();
    system.write(
        "ours.o",
        writer(system.target, OptLevel::O2).write(&lir::parse(&text, system.target).unwrap()).unwrap(),
    );
    system.write("guard.c", include_str!("guard.c"));
    system.link(Linkage::Pie, &["guard.c"]);
    assert_eq!(system.run(&[]), "41 guarded\n".repeat(3));
}

#[test]
fn a_64_bit_cpu_without_fsqrt_gets_none() {
    let Some(mut system) = System::of(Target::PPC64.with_cpu(Cpu::E5500).unwrap()) else { return };
    let module = lir::parse(".begin root(d) d \n x = arg 0 \n y = sqrtd x \n retd y \n .end", system.target).unwrap();
    system.write("ours.o", writer(system.target, OptLevel::O2).write(&module).unwrap());
    // Debian's C library is for later CPUs.
    system.write("harness.h", include_str!("harness.h"));
    system.write("bare.c", include_str!("bare.c"));
    system.write(
        "root.c",
        r#"int printf(const char *, ...); double root(double); int main(void) { printf("%d", (int)root(49)); return 0; }"#,
    );
    system.gcc(&[
        "-mcpu=e5500",
        "-ffreestanding",
        "-nostdlib",
        "-static",
        "root.c",
        "bare.c",
        "ours.o",
        "-o",
        "program",
    ]);
    system.cpu = Some("e5500");
    assert_eq!(system.run(&[]), format!("{:016x}", 7));
}

#[test]
fn a_trap_before_the_prologue_unwinds_as_the_entry_does() {
    let source = ".extern g(d) d \n .begin f(i d) d \n n = arg 0 \n x = arg 1 \n jt n work unlikely \n c = ned x x
                  trapt c 1 \n retd x \n work: \n r = calld g cdecl x \n retd r \n .end";
    for system in [Target::PPC32, Target::PPC64LE, Target::X86_64].into_iter().filter_map(System::of) {
        let module = lir::parse(source, system.target).unwrap();
        system.write("ours.o", writer(system.target, OptLevel::O2).write(&module).unwrap());
        let address = |word: &str| u64::from_str_radix(word.trim_end_matches(':'), 16).ok();
        let listing = system.tool("objdump", &["--disassemble", "ours.o"]);
        let is_trap = |line: &&str| line.split_whitespace().any(|word| matches!(word, "trap" | "ud2"));
        let trap = listing.lines().find(is_trap).and_then(|line| address(line.split_whitespace().next()?)).unwrap();
        // Each row of the function's table has an address, and the rule for the frame from there on.
        let frames = system.tool("objdump", &["--dwarf=frames-interp", "ours.o"]);
        let rules = Vec::from_iter(frames.split("FDE").nth(1).unwrap().lines().skip(2).map_while(|row| {
            let mut words = row.split_whitespace();
            Some((address(words.next()?)?, words.next()?))
        }));
        assert!(rules.iter().any(|rule| rule.0 < trap && rule.1 != rules[0].1), "{listing}{frames}");
        assert_eq!(rules.iter().rfind(|rule| rule.0 <= trap).unwrap().1, rules[0].1, "{listing}{frames}");
    }
}

#[test]
fn a_module_that_no_object_can_hold_is_refused() {
    let parse = |text| lir::parse(text, Target::PPC32).unwrap();
    let refusal = |module: &Module| writer(Target::PPC32, OptLevel::O1).write(module).unwrap_err().to_string();
    let mut twice = parse(".begin f() \n ret \n .end");
    twice.functions.push(twice.functions[0].clone());
    assert_eq!(refusal(&twice), "two symbols would be called `f`");

    let mut mismatched = parse(".extern f(d) \n .begin g(d) \n x = arg 0 \n callv f cdecl x \n ret \n .end");
    mismatched.functions.push(twice.functions.remove(0));
    assert_eq!(refusal(&mismatched), "`g` goes to `f(d)`, which is defined as `f()`");

    let short = parse(".global g = printi \n .begin f() \n gcallv g cdecl \n ret \n .end");
    assert!(refusal(&short).starts_with("`f` calls the global `g` as (), but it holds a function that is (i)"));
}
