use std::format;
use std::string::String;
use std::vec::Vec;

use super::Interpreter;
use crate::lir::{Datum, Module, Signature, Trap, Type, parse};
use crate::runtime::{Fault, MemoryFault, Outcome, RunError};
use crate::target::Target;

/// Reads LIR text in which `|` also ends a line.
fn module(text: &str, target: Target) -> Module {
    parse(&text.replace('|', "\n"), target).unwrap()
}

fn run_on(text: &str, target: Target) -> Result<Outcome, RunError> {
    Interpreter::new(&module(text, target), target).call("main", &[], &mut String::new())
}

fn run(text: &str) -> Result<Outcome, RunError> {
    run_on(text, Target::PPC32)
}

fn returned(datum: impl Into<Datum>) -> Result<Outcome, RunError> {
    Ok(Outcome::Return(Some(datum.into())))
}

#[test]
fn memory_has_the_targets_byte_order_and_needs_no_alignment() {
    let text = "p = allocp 8 | v = immi 0x81828384 | sti v p 1 | h = lds2i p 1 | reti h";
    assert_eq!(run_on(text, Target::PPC32), returned(0x8182_u16 as i16 as i32));
    assert_eq!(run_on(text, Target::X86_64), returned(0x8384_u16 as i16 as i32));
}

#[test]
fn faults_name_their_function_and_line() {
    let null = "p = immi 0 | v = ldi p 4 | reti v";
    assert_eq!(run(null), Err(RunError::at(MemoryFault::Read(4), "main", 2)));
    let wrapped = "p = immi 4 | sti p p -8 | reti p";
    assert_eq!(run(wrapped), Err(RunError::at(MemoryFault::Write(0xffff_fffc), "main", 2)));
    let nested =
        ".begin f | z = immi 0 | q = divi z z | reti z | .end | .begin main | r = calli f cdecl | reti r | .end";
    assert_eq!(run(nested), Err(RunError::at(Trap::DivisionByZero, "f", 3)));
    assert_eq!(run("p = immi 64 | callv free cdecl p | reti p"), Err(RunError::at(Fault::BadFree(64), "main", 2)));
    let wild = "p = immi 64 | r = icalli p cdecl | reti r";
    assert_eq!(run(wild), Err(RunError::at(MemoryFault::Execute(64), "main", 2)));
}

#[test]
fn endless_recursion_overflows_and_endless_loops_can_be_stopped() {
    for slot in [4, 1 << 20] {
        let text = format!(".begin main() i | p = allocp {slot} | r = calli main cdecl | reti r | .end");
        assert_eq!(run(&text), Err(RunError::at(Fault::StackOverflow, "main", 3)));
    }
    for text in
        ["L: j L", ".begin main() | tailcall main cdecl | .end", ".begin main | g = x | .end | .patch main.g -> main"]
    {
        let (module, mut polls) = (module(text, Target::PPC32), 0..3);
        let mut interpreter = Interpreter::new(&module, Target::PPC32);
        interpreter.stop_when(move || polls.next().is_none());
        assert_eq!(interpreter.call("main", &[], &mut String::new()).unwrap_err().cause, Fault::Timeout);
    }
}

#[test]
fn tail_calls_and_links_reuse_a_large_frame() {
    let counter = ".begin count(i) i | n = arg 0 | p = allocp 50000000 | sti n p 49999996 | m = ldi p 49999996
        one = immi 1 | less = subi m one | jf less Done | tailcall count cdecl less | Done: reti one | .end
        .begin main() i | n = immi 1000 | r = calli count cdecl n | reti r | .end";
    assert_eq!(run(counter), returned(1));
    let linked = ".begin count(p) i | c = arg 0 | p = allocp 50000000 | n = ldi c 0 | one = immi 1 | less = subi n one
        sti less c 0 | g = xt less | reti n | .end | .patch count.g -> count
        .begin main() i | c = allocp 4 | n = immi 1000 | sti n c 0 | r = calli count cdecl c | reti r | .end";
    assert_eq!(run(linked), returned(1));
}

#[test]
fn an_unlinked_exit_is_an_outcome_or_a_result() {
    let exit = crate::runtime::FragmentId::first(0).exit(2);
    assert_eq!(run("one = immi 1 | xt one | reti one"), Ok(Outcome::Exit { exit, values: Vec::new() }));
    let nested = |t| format!(".begin f() {t} | x | .end | .begin main | r = call{t} f cdecl | ret{t} r | .end");
    assert_eq!(run(&nested("i")), returned(2));
    assert_eq!(run(&nested("d")), returned(0.0));
}

#[test]
fn a_switch_reads_its_index_as_unsigned() {
    for (index, taken) in [(0, 10), (1, 11), (2, 9), (-1, 9)] {
        let text = format!(
            "i = immi {index} | jtbl i D A B | A: a = immi 10 | reti a | B: b = immi 11 | reti b | D: d = immi 9 | reti d"
        );
        assert_eq!(run(&text), returned(taken));
    }
}

#[test]
fn a_client_supplies_memory_functions_and_arguments() {
    let text = ".extern peek(p) d | .begin f(p p) d | text = arg 0 | code = arg 1 | calli puts cdecl text
        direct = calld peek cdecl text | indirect = icalld code cdecl text | sum = addd direct indirect | retd sum | .end";
    for target in [Target::PPC32, Target::X86_64] {
        let (module, mut output) = (module(text, target), String::new());
        let mut interpreter = Interpreter::new(&module, target);
        // The text lies across two pages.
        let text = interpreter.allocate(1 << 20).unwrap() + (1 << 16) - 2;
        interpreter.memory().write(text, b"Abc\0").unwrap();
        let pointer = |address| Datum::pointer(target, address);

        let unbound = interpreter.call("f", &[pointer(text), pointer(0)], &mut output).unwrap_err();
        assert_eq!(unbound.cause, Fault::UnknownFunction("peek".into()));
        let too_few = interpreter.call("f", &[pointer(text)], &mut output).unwrap_err();
        assert!(matches!(too_few.cause, Fault::WrongArguments { .. }));

        interpreter.define("peek", Signature::new(&[Type::pointer(target)], Some(Type::F64)), |memory, args| {
            let mut byte = [0];
            memory.read(args[0].bits() as u64, &mut byte)?;
            Ok(Some(f64::from(byte[0]).into()))
        });
        let args = [pointer(text), pointer(interpreter.address_of("peek").unwrap())];
        assert_eq!(interpreter.call("f", &args, &mut output), returned(130.0));
        assert_eq!(output, "Abc\nAbc\n");
    }
}

#[test]
fn malloc_gives_null_when_there_is_no_room() {
    assert_eq!(run("n = immi -1 | p = callp malloc cdecl n | reti p"), returned(0));
}
