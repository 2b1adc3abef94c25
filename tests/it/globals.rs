//! Named globals, and the calls through them that link and unlink themselves.

use ppcjit::interp::Interpreter;
use ppcjit::jit::{FragmentId, Jit};
use ppcjit::lir::{self, Builder, Callee, Convention, Datum, Op, Signature, Type};
use ppcjit::runtime::{Fault, Memory, Outcome, RunError};
use ppcjit::{Options, Target};

use crate::machines::{Machine, on_every_machine};

on_every_machine! {
    the_host_and_the_code_see_one_word,
    missing_arguments_get_the_latest_default,
    a_bad_call_is_the_interpreter_s_error,
    a_handler_stands_in_for_what_is_not_a_function,
    conventions_may_differ,
    several_results_come_back_from_another_convention,
    a_patch_is_one_aligned_word_until_the_global_keeps_changing,
    freeing_a_function_empties_its_globals,
    a_freed_caller_that_still_runs_sees_a_put,
    freed_callers_and_adapters_give_their_space_back,
}

const FIB: &str = include_str!("../../ppc-fixtures/globals/fib.lir");
const CALLER: &str = ".begin caller(i) i\n x = arg 0\n y = gcalli f cdecl x\n reti y\n.end\n";
const SAME: &str = ".begin same(i) i\n x = arg 0\n reti x\n.end\n";
const SUM: &str = ".begin sum(i i) i\n x = arg 0\n y = arg 1\n z = addi x y\n reti z\n.end\n";

/// Gives the first fragment.
fn install(jit: &mut Jit, source: &str) -> FragmentId {
    jit.install_module(&lir::parse(source, jit.target()).unwrap(), &Options::default().checked()).unwrap()[0]
}

fn hold(jit: &mut Jit, function: FragmentId) {
    jit.put_global("f", jit.address(function).unwrap());
}

fn cause(jit: &mut Jit, caller: FragmentId) -> Fault {
    jit.call_typed::<i32>(caller, 1).unwrap_err().cause
}

/// The instructions of `id` as they now stand.
fn text(jit: &Jit, id: FragmentId) -> Vec<u8> {
    let mut bytes = jit.code(id).unwrap().text().to_vec();
    jit.read(jit.start(id).unwrap(), &mut bytes).unwrap();
    bytes
}

fn the_host_and_the_code_see_one_word(machine: Machine) {
    let (mut jit, word) = (machine.jit(), |word| Datum::pointer(machine.target(), word));
    let swap = install(&mut jit, ".begin swap(p) p\n new = arg 0\n old = getg w\n putg w new\n retp old\n.end");
    let mut held = 0;
    for next in [1, u64::MAX, 0x1234_5678_9abc_def0, 0] {
        assert_eq!(jit.call(swap, &[word(next)]), Ok(Outcome::Return(Some(word(held)))));
        assert_eq!(u128::from(jit.get_global("w")), word(next).bits());
        held = !next;
        jit.put_global("w", held);
        assert_eq!(u128::from(jit.get_global("w")), word(held).bits());
    }
}

fn missing_arguments_get_the_latest_default(machine: Machine) {
    let source = format!("{CALLER}{SUM}.global f = sum");
    let module = lir::parse(&source, machine.target()).unwrap();
    let (mut jit, mut interpreter) = (machine.jit(), Interpreter::new(&module, machine.target()));
    let caller = install(&mut jit, &source);
    for (default, sum) in [(Datum::F64(9.0), 1), (Datum::I32(10), 11), (Datum::I32(-5), -4)] {
        jit.set_default_argument(default);
        interpreter.set_default_argument(default);
        assert_eq!(jit.call_typed(caller, 1), Ok(sum));
        assert_eq!(interpreter.call("caller", &[1.into()], &mut String::new()), Ok(Outcome::Return(Some(sum.into()))));
    }
}

fn a_bad_call_is_the_interpreter_s_error(machine: Machine) {
    for (rest, message) in [
        ("", "global `f` is not a function"),
        (".global f = sin", "arguments (i) were given where (d) are needed"),
        (
            ".begin two(i) i i\n x = arg 0\n ret x x\n.end\n.global f = two",
            "a call as `(i) i` reached a function that is `(i) i i`, and with several results the two must match",
        ),
        (".global f = printi", "a result of type `i` was expected from a function that gives no result"),
    ] {
        let (source, mut jit) = (format!("{CALLER}{rest}"), machine.jit());
        let module = lir::parse(&source, machine.target()).unwrap();
        let expected = Interpreter::new(&module, machine.target()).call("caller", &[1.into()], &mut String::new());
        assert_eq!(expected.clone().unwrap_err().to_string(), format!("{message} (in `caller`, at tag 3)"));
        let (caller, same) = (install(&mut jit, &source), install(&mut jit, SAME));
        for patching in [true, false] {
            jit.set_patching(patching);
            let bad = jit.get_global("f");
            assert_eq!(jit.call(caller, &[1.into()]), expected);
            hold(&mut jit, same);
            assert_eq!(jit.call_typed(caller, 7), Ok(7));
            jit.put_global("f", bad);
            assert_eq!(jit.call(caller, &[1.into()]), expected);
        }
        jit.put_global("f", jit.address(same).unwrap() + 1);
        assert_eq!(cause(&mut jit, caller), Fault::NotAFunction("f".into()));
    }
}

fn a_handler_stands_in_for_what_is_not_a_function(machine: Machine) {
    let mut jit = machine.jit();
    let caller = install(&mut jit, CALLER);
    jit.on_not_a_function(|jit, name, args| match (jit.get_global(name), args) {
        (0, _) => Err(RunError::custom("undefined")),
        (1, _) => Ok(None),
        (word, &[Datum::I32(x)]) => Ok(Some((x * word as i32).into())),
        _ => unreachable!(),
    });
    assert_eq!(jit.call_typed::<i32>(caller, 2).unwrap_err().to_string(), "undefined (in `caller`, at tag 3)");
    jit.put_global("f", 1);
    assert!(matches!(cause(&mut jit, caller), Fault::Host(_)));
    jit.put_global("f", 21);
    assert_eq!(jit.call_typed(caller, 2), Ok(42));
}

fn conventions_may_differ(machine: Machine) {
    let conventions = [Convention::C, Convention::Trace];
    let taking =
        |count, convention| Signature::new(&vec![Type::I32; count], Some(Type::I32)).with_convention(convention);
    let (mut jit, options) = (machine.jit(), Options::default().checked());
    jit.set_default_argument(1000);
    for (site, own, count) in
        conventions.iter().flat_map(|&a| conventions.map(|b| [1, 2, 12].map(|n| (a, b, n)))).flatten()
    {
        let mut b = Builder::new("sum", taking(count, own), machine.target());
        let args = Vec::from_iter((0..count).map(|index| b.arg(index)));
        let sum = args.into_iter().reduce(|x, y| b.add(x, y));
        b.ret(sum);
        let sum = jit.install_function(&b.finish().unwrap(), &options).unwrap();

        let mut b = Builder::new("caller", taking(1, Convention::C), machine.target());
        let (x, f) = (b.arg(0), b.declare(Callee::global("f", taking(2, site))));
        let result = b.call(f, &[x, x]).unwrap();
        let result = b.binary(Op::Sub, result, x);
        b.ret(result);
        let caller = jit.install_function(&b.finish().unwrap(), &options).unwrap();

        hold(&mut jit, sum);
        let expected = if count == 1 { 0 } else { 7 + 1000 * (count as i32 - 2) };
        (0..2).for_each(|_| assert_eq!(jit.call_typed(caller, 7), Ok(expected), "{site} to {own}, {count}"));
    }
}

fn several_results_come_back_from_another_convention(machine: Machine) {
    let source = ".begin caller(i) i\n x = arg 0\n n = immi 7\n q = gcalli f (i i) i i d cdecl x n\n r = result 1
                  d = result 2\n k = d2i d\n a = muli q k\n b = addi a r\n reti b\n.end
                  .begin divide(i i) i i d trace\n x = arg 0\n y = arg 1\n q = divi x y\n r = remi x y\n d = immd 10
                  ret q r d\n.end\n.global f = divide";
    let mut jit = machine.jit();
    let caller = install(&mut jit, source);
    (0..2).for_each(|_| assert_eq!(jit.call_typed(caller, 100), Ok(142)));
}

fn a_patch_is_one_aligned_word_until_the_global_keeps_changing(machine: Machine) {
    // Stores of different lengths put the call at every alignment on x86.
    for stores in 0..8 {
        let mut jit = machine.jit();
        let padding = "sti2c x slot 0 volatile\n".repeat(stores % 4) + &"sti2s x slot 0 volatile\n".repeat(stores / 4);
        let caller = install(&mut jit, &CALLER.replace(" y =", &format!("slot = allocp 4\n{padding} y =")));
        let (functions, unlinked) = ([SAME, SUM].map(|source| install(&mut jit, source)), text(&jit, caller));
        let mut states = Vec::new();
        for round in 0..40 {
            hold(&mut jit, functions[round % 2]);
            let after_put = text(&jit, caller);
            assert_eq!(jit.call_typed(caller, 7), Ok(7));
            states.push((after_put, text(&jit, caller)));
        }
        for (after_put, after_call) in &states[..4] {
            assert_eq!(*after_put, unlinked);
            assert_eq!(unlinked.chunks(4).zip(after_call.chunks(4)).filter(|(old, new)| old != new).count(), 1);
        }
        let settled = &states[20].0;
        assert!(states[20..].iter().all(|(after_put, after_call)| after_put == settled && after_call == settled));
    }
}

fn freeing_a_function_empties_its_globals(machine: Machine) {
    for (source, patching) in [(SAME, true), (SAME, false), (SUM, true), (SUM, false)] {
        let mut jit = machine.jit();
        jit.set_patching(patching);
        let (caller, function) = (install(&mut jit, CALLER), install(&mut jit, source));
        hold(&mut jit, function);
        jit.put_global("alias", jit.get_global("f"));
        assert_eq!(jit.call_typed(caller, 7), Ok(7));
        jit.free(function).unwrap();
        let other = install(&mut jit, &source.replace("reti", "minus = negi x\n reti minus ;"));
        assert_eq!((jit.get_global("f"), jit.get_global("alias")), (0, 0));
        assert_eq!(cause(&mut jit, caller), Fault::NotAFunction("f".into()));
        hold(&mut jit, other);
        assert_eq!(jit.call_typed(caller, 7), Ok(-7));
    }
}

fn a_freed_caller_that_still_runs_sees_a_put(machine: Machine) {
    let mut jit = machine.jit();
    let same = install(&mut jit, SAME);
    let replace = move |jit: &mut Jit, n: i32| {
        if let Some(countdown) = jit.find("countdown").filter(|_| n == 5) {
            jit.free(countdown).unwrap();
        }
        if n == 3 {
            let zero = install(jit, ".begin zero() i\n z = immi 0\n reti z\n.end");
            hold(jit, zero);
        }
        Ok(n - 1)
    };
    jit.define_typed("replace", replace).unwrap();
    let countdown = install(
        &mut jit,
        ".extern replace(i) i
        .begin countdown(i) i\n left = allocp 4\n first = arg 0\n sti first left 0
        top: n = ldi left 0\n fewer = calli replace cdecl n\n sti fewer left 0
        again = gcalli f cdecl fewer\n jt again top\n reti fewer\n.end",
    );
    hold(&mut jit, same);
    assert_eq!(jit.call_typed(countdown, 9), Ok(2));
}

fn freed_callers_and_adapters_give_their_space_back(machine: Machine) {
    let (mut jit, mut ends) = (machine.jit(), Vec::new());
    for _ in 0..60 {
        let (caller, sum) = (install(&mut jit, CALLER), install(&mut jit, SUM));
        hold(&mut jit, sum);
        assert_eq!(jit.call_typed(caller, 7), Ok(7));
        ends.push(jit.address(sum).max(jit.address(caller)));
        jit.free(caller).unwrap();
        jit.free(sum).unwrap();
    }
    assert_eq!(ends[20..40].iter().max(), ends[40..].iter().max());
}

#[test]
#[cfg(feature = "unicorn")]
fn a_linked_call_executes_no_more_than_a_static_call() {
    for target in [Target::PPC32, Target::X86, Target::X86_64] {
        let count = |source: &str, patching| {
            let mut jit = Jit::emulated(target).unwrap();
            jit.set_patching(patching);
            let fib = install(&mut jit, source);
            assert_eq!(jit.call_typed(fib, 5), Ok(5));
            jit.start_counting().unwrap();
            assert_eq!(jit.call_typed(fib, 15), Ok(610));
            jit.counters().unwrap().instructions
        };
        assert_eq!(count(FIB, true), count(&FIB.replace("gcalli", "calli"), true), "{target}");
        assert!(count(FIB, false) > count(FIB, true), "{target}");
    }
}

#[test]
fn a_global_must_name_a_function() {
    let error = lir::parse(&FIB.replace("= fib", "= fob"), Target::PPC32).unwrap_err();
    assert!(error.to_string().starts_with("2:15: undefined function `fob`"), "{error}");
}
