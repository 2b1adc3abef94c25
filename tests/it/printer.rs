//! Printed LIR reads back to the same behaviour.

use ppcjit::Target;
use ppcjit::lir::{self, Builder, Function, Likelihood, Op, Signature, Type};

use crate::corpus::{self, Program};
use crate::support::interpret;

fn assert_round_trips(programs: fn(Target) -> Vec<Program>) {
    for target in [Target::PPC32, Target::X86_64] {
        for Program { path, module, expected } in programs(target) {
            let reread = lir::parse(&module.to_string(), target)
                .unwrap_or_else(|error| panic!("{}: {error} in\n{module}", path.display()));
            assert_eq!(interpret(&reread, target), expected, "{} on {target}", path.display());
        }
    }
}

#[test]
fn fixtures_round_trip() {
    assert_round_trips(corpus::fixtures);
}

#[test]
fn lirasm_suite_round_trips() {
    assert_round_trips(corpus::lirasm_suite);
}

fn output_as_printed(function: &Function) -> String {
    let module = lir::parse(&function.to_string(), Target::PPC32).unwrap_or_else(|error| panic!("{error}\n{function}"));
    interpret(&module, Target::PPC32)
}

#[test]
fn block_parameters_are_passed_all_at_once() {
    let mut b = Builder::plain("main", Signature::new(&[], Some(Type::I32)), Target::PPC32);
    let (top, done) = (b.block_with_params(&[Type::I32; 3]), b.block_with_params(&[Type::I32]));
    let first = [0, 1, 10].map(|n| b.constant(n));
    b.jump(top.with(&first));
    b.start(top);
    let [previous, current, left] = [0, 1, 2].map(|index| b.param(top, index));
    let (next, left) = (b.binary(Op::Add, previous, current), b.binary_imm(Op::Sub, left, 1));
    b.branch(left, top.with(&[current, next, left]), done.with(&[current]), Likelihood::Likely);
    b.start(done);
    let fibonacci = b.param(done, 0);
    b.ret(fibonacci);
    assert_eq!(output_as_printed(&b.finish().unwrap()), "Output is: 55\n");
}

#[test]
fn a_nan_keeps_its_payload() {
    let mut b = Builder::plain("main", Signature::new(&[], Some(Type::I32)), Target::PPC32);
    let boxed = b.constant(f64::from_bits(0xfff9_0000_0000_002a));
    let payload = b.unary(Op::LowWord, boxed);
    b.ret(payload);
    assert_eq!(output_as_printed(&b.finish().unwrap()), "Output is: 42\n");
}

#[test]
fn qualifiers_are_kept() {
    let text = ".extern g(d)\n.begin f(i) d\nv0 = arg 0\nv1 = ldd v0 -8 @heap const\nstd v1 v0 16 volatile\n\
        jt v0 L1 unlikely\ncallv g cdecl v1\nL1:\nretd v1\n.end";
    let printed = lir::parse(text, Target::PPC32).unwrap().functions[0].to_string();
    let printed: Vec<&str> = printed.lines().map(str::trim).filter(|&line| line != "L2:").collect();
    assert_eq!(printed, text.lines().collect::<Vec<_>>());
}
