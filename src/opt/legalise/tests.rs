//! Each expansion runs in the interpreter, and must give what `eval` gives for the operation that it replaced.

use std::format;
use std::string::String;
use std::vec::Vec;

use super::Legaliser;
use super::pair::involves_pair;
use crate::compile::{compile, repertoire};
use crate::interp::Interpreter;
use crate::lir::{Builder, Datum, Flags, Function, Op, Shape, Signature, Type, eval, parse};
use crate::opt::Optimiser;
use crate::options::{OptLevel, Options, Pass};
use crate::random::Random;
use crate::runtime::{Fault, Outcome, RunError};
use crate::target::{Cpu, Target};

const PLAIN: Options = Options::new(OptLevel::O0).checked();
const FAST: Options = Options::new(OptLevel::O1).checked().annotated();

fn is_native(target: Target, op: Op, ty: Type) -> bool {
    Legaliser { target, repertoire: repertoire(target), options: &PLAIN }.is_native(op, ty)
}

fn legalised(function: &Function, target: Target, options: &Options) -> Function {
    let result = Optimiser::default().run(function, target, repertoire(target), options).unwrap().function.clone();
    for inst in result.blocks.ids().flat_map(|block| result.body(block)).map(|value| result.insts[value]) {
        assert!(is_native(target, inst.op, inst.ty), "{inst:?} is left in\n{result}");
    }
    result
}

/// A function that applies `op` to its arguments, and then to `constant` if there is one.
fn applying(op: Op, ty: Type, constant: Option<Datum>, target: Target) -> Function {
    let count = op.arity().unwrap() - constant.iter().len();
    let params = Vec::from_iter((0..count).map(|i| op.shape().operand(i, ty, Type::I32)));
    let mut b = Builder::plain("f", Signature::new(&params, op.shape().result(ty)), target);
    let mut operands = Vec::from_iter((0..count).map(|i| b.arg(i)));
    operands.extend(constant.map(|constant| b.constant(constant)));
    let result = match operands[..] {
        [x] => b.unary(op, x),
        [x, y] => b.binary(op, x, y),
        _ => b.select(operands[0], operands[1], operands[2]),
    };
    b.ret(result);
    b.finish().unwrap()
}

/// The bits of `datum`, with every NaN alike.
fn canonical(datum: Datum) -> u128 {
    let quiet = |x: f32| if x.is_nan() { f32::NAN } else { x };
    match datum {
        Datum::F32(x) => Datum::F32(quiet(x)).bits(),
        Datum::F64(x) if x.is_nan() => Datum::F64(f64::NAN).bits(),
        Datum::F32x4(lanes) => Datum::F32x4(lanes.map(quiet)).bits(),
        _ => datum.bits(),
    }
}

fn check(op: Op, ty: Type, constant: Option<Datum>, target: Target, options: &Options, inputs: &[Vec<Datum>]) {
    let function = legalised(&applying(op, ty, constant, target), target, options);
    let mut interpreter = Interpreter::with_functions([&function], target);
    // Where a float4 stays whole, it has become a `v128`.
    let retyped = |datum: Datum, from, to| if datum.ty() == from { Datum::from_bits(to, datum.bits()) } else { datum };
    let passed = if target.abi_spec().has_vectors { Type::V128 } else { Type::F32x4 };
    compare(op, constant, inputs, &function, |args| {
        let args = Vec::from_iter(args.iter().map(|&arg| retyped(arg, Type::F32x4, passed)));
        Ok(match interpreter.call("f", &args, &mut String::new())? {
            Outcome::Return(Some(result)) => Outcome::Return(Some(retyped(result, passed, Type::F32x4))),
            other => other,
        })
    });
}

fn compare(
    op: Op,
    constant: Option<Datum>,
    inputs: &[Vec<Datum>],
    function: &Function,
    mut call: impl FnMut(&[Datum]) -> Result<Outcome, RunError>,
) {
    for args in inputs {
        let operands = Vec::from_iter(args.iter().copied().chain(constant));
        let found = call(args).map(|outcome| match outcome {
            Outcome::Return(Some(result)) => canonical(result),
            other => panic!("{other:?}"),
        });
        let expected = eval(op, &operands).map(canonical).map_err(Fault::Trap);
        assert_eq!(found.map_err(|error| error.cause), expected, "{op:?} of {operands:?} as\n{function}");
    }
}

fn edges(ty: Type) -> Vec<Datum> {
    let with_neighbours =
        |datum: Datum| [-1, 0, 1].map(|step| Datum::from_bits(ty, datum.bits().wrapping_add_signed(step)));
    let exponents = [-1074, -1022, -149, -126, 22, 23, 24, 31, 32, 51, 52, 53, 63, 64, 127, 1023];
    let numbers = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 4.0, f64::INFINITY].into_iter();
    let numbers = numbers.chain(exponents.map(|exponent| libm::scalbn(1.0, exponent))).flat_map(|x| [x, -x]);
    match ty {
        Type::F32 => numbers.flat_map(|x| with_neighbours(Datum::F32(x as f32))).collect(),
        Type::F64 => numbers.flat_map(|x| with_neighbours(Datum::F64(x))).collect(),
        Type::F32x4 => [
            [1.0, 2.0, 3.0, 4.0],
            [0.0, 2.0, 3.0, 4.0],
            [1.0, -0.0, 3.0, 4.0],
            [1.0, 2.0, f32::NAN, 4.0],
            [1.0, 2.0, 3.0, -4.0],
        ]
        .map(Datum::F32x4)
        .into(),
        _ => [0, 3, 32, 64, 1 << 16, 1 << 31, 1 << 32, 1 << 63]
            .into_iter()
            .flat_map(|n| with_neighbours(Datum::from_bits(ty, n)))
            .collect(),
    }
}

/// Any bits at all, or as often a number of a random size.
fn random(ty: Type, rng: &mut Random) -> Datum {
    let (bits, choice) = (u128::from(rng.bits()) << 64 | u128::from(rng.bits()), rng.below(128));
    let sized = bits as i64 >> (choice % 64);
    match ty {
        _ if choice & 64 == 0 => Datum::from_bits(ty, bits),
        Type::F32 => Datum::F32(sized as f32 / 4.0),
        Type::F64 => Datum::F64(sized as f64 / 4.0),
        _ => Datum::from_bits(ty, sized as u128),
    }
}

/// Every combination of edge values, and some random ones.
fn inputs(types: &[Type], rng: &mut Random) -> Vec<Vec<Datum>> {
    let mut all = std::vec![Vec::new()];
    for edges in types.iter().map(|&ty| edges(ty)) {
        all = all.iter().flat_map(|args| edges.iter().map(|&edge| [&args[..], &[edge]].concat())).collect();
    }
    all.extend((0..2000).map(|_| types.iter().map(|&ty| random(ty, rng)).collect()));
    all
}

/// Every operation on values alone.
fn arithmetic() -> impl Iterator<Item = (Op, Type)> {
    use Shape::*;
    let ops = Op::ALL
        .iter()
        .filter(|op| matches!(op.shape(), Unary | Binary | Shift | Compare | Select | Convert(_) | Join(_)));
    ops.flat_map(|&op| op.forms().iter().map(move |form| (op, form.0)))
}

#[test]
fn every_expansion_is_exact() {
    let mut rng = Random::new(1);
    for target in [Target::PPC32, Target::X86_64] {
        let whole = arithmetic().filter(|&(op, ty)| !involves_pair(target, op, ty));
        for (op, ty) in whole.filter(|&(op, ty)| op == Op::Splat || ty == Type::F32x4 || !is_native(target, op, ty)) {
            let inputs = inputs(applying(op, ty, None, target).signature().params(), &mut rng);
            [PLAIN, FAST].iter().for_each(|options| check(op, ty, None, target, options, &inputs));
        }
    }
}

#[cfg(feature = "unicorn")]
#[test]
fn all_arithmetic_is_exact_on_the_emulator() {
    let by_constant = [0, 1, -1, 2, -8, 7, -10, 14, 255, 65599, i32::MIN, i32::MAX].map(|n| Some(Datum::I32(n)));
    let by_constant = DIVISIONS.into_iter().chain([Op::Mul]).flat_map(|op| by_constant.map(|n| (op, Type::I32, n)));
    emulate(Target::PPC32, arithmetic().map(|(op, ty)| (op, ty, None)).chain(by_constant));
}

#[cfg(feature = "unicorn")]
#[test]
fn vector_units_are_exact_on_the_emulator() {
    let float4 = || arithmetic().filter(|&(op, ty)| op == Op::Splat || ty == Type::F32x4);
    for target in [Target::PPC64LE, Target::PPC64.with_cpu(Cpu::Power9).unwrap()] {
        emulate(target, float4().map(|(op, ty)| (op, ty, None)));
    }
    let mut rng = Random::new(1);
    for target in [Target::PPC32.with_cpu(Cpu::Ppc7400).unwrap(), Target::PPC64] {
        let mut jit = crate::jit::Jit::emulated(target).unwrap();
        for (op, ty) in float4() {
            let function = applying(op, ty, None, target);
            let id = jit.install(crate::compile(&function, target, &FAST.flushing_denormals()).unwrap()).unwrap();
            let mut inputs = inputs(function.signature().params(), &mut rng);
            let is_denormal = |datum| matches!(datum, Datum::F32x4(lanes) if lanes.iter().any(|x| x.is_subnormal()));
            inputs.retain(|args| !args.iter().copied().chain(eval(op, args)).any(is_denormal));
            compare(op, None, &inputs, &function, |args| jit.call(id, args));
        }
    }
}

#[cfg(feature = "unicorn")]
#[test]
fn only_altivec_flushes_denormals() {
    let (g4, tiny) = (Target::PPC32.with_cpu(Cpu::Ppc7450).unwrap(), Datum::F32x4([1e-40; 4]));
    let flushing = FAST.flushing_denormals();
    let cases =
        [(g4, FAST, 2e-40), (g4, flushing, 0.0), (Target::PPC32, flushing, 2e-40), (Target::PPC64LE, flushing, 2e-40)];
    for (target, options, sum) in cases {
        let mut jit = crate::jit::Jit::emulated(target).unwrap();
        let id = jit.install_function(&applying(Op::Add, Type::F32x4, None, target), &options).unwrap();
        let Ok(Outcome::Return(Some(Datum::F32x4([x, ..])))) = jit.call(id, &[tiny; 2]) else { panic!("{target}") };
        assert!((x - sum).abs() < 1e-44, "{x} on {target}");
    }
}

#[cfg(feature = "unicorn")]
#[test]
fn pairs_are_exact_on_the_emulator() {
    let pairs = || arithmetic().filter(|&(op, ty)| involves_pair(Target::X86, op, ty));
    emulate(Target::X86, pairs().map(|(op, ty)| (op, ty, None)));

    let constants = [0, 1, -1, 8, -10, 0x8000, 0xffff_ffff, 1 << 32, -7 << 32, 0x1234_5678_9abc, i64::MIN, i64::MAX];
    let operands = |op: Op| match op.shape() {
        Shape::Binary | Shape::Compare => constants.map(Datum::I64).into(),
        Shape::Shift => [0, 1, 31, 32, 33, 63, 64].map(Datum::I32).into(),
        _ => Vec::new(),
    };
    for target in [Target::PPC32, Target::X86] {
        emulate(target, pairs().flat_map(|(op, ty)| operands(op).into_iter().map(move |k| (op, ty, Some(k)))));
    }
}

/// A wrong estimate of a quotient shows first where the remainder is least or greatest.
#[cfg(feature = "unicorn")]
#[test]
fn pairs_divide_exactly_beside_multiples() {
    let mut rng = Random::new(1);
    let mut inputs = Vec::new();
    for _ in 0..4000 {
        let [x, y] = [(); 2].map(|()| rng.bits() >> rng.below(48) | 1);
        inputs.extend([0, 1].map(|less| [(x - x % y).wrapping_sub(less), y].map(|n| Datum::I64(n as i64)).to_vec()));
    }
    for target in [Target::PPC32, Target::X86] {
        let mut jit = crate::jit::Jit::emulated(target).unwrap();
        let function = applying(Op::DivU, Type::I64, None, target);
        let id = jit.install(crate::compile(&function, target, &FAST).unwrap()).unwrap();
        compare(Op::DivU, None, &inputs, &function, |args| jit.call(id, args));
    }
}

#[cfg(feature = "unicorn")]
#[test]
fn pairs_overflow_exactly() {
    let inputs = inputs(&[Type::I64; 2], &mut Random::new(1));
    let rules = [i64::overflowing_add, i64::overflowing_sub, i64::overflowing_mul];
    for target in [Target::PPC32, Target::X86] {
        let mut jit = crate::jit::Jit::emulated(target).unwrap();
        for (op, rule) in [Op::AddOverflow, Op::SubOverflow, Op::MulOverflow].into_iter().zip(rules) {
            let mut b = Builder::new("f", Signature::new(&[Type::I64; 2], Some(Type::I64)), target);
            let (x, y) = (b.arg(0), b.arg(1));
            let result = b.guard_overflow(op, x, y, |b| b.exit(0, &[]));
            b.ret(result);
            let id = jit.install(crate::compile(&b.finish().unwrap(), target, &FAST).unwrap()).unwrap();
            for args in &inputs {
                let found = match jit.call(id, args).unwrap() {
                    Outcome::Return(result) => result,
                    _ => None,
                };
                let (wrapped, overflows) = rule(args[0].bits() as i64, args[1].bits() as i64);
                assert_eq!(found, (!overflows).then_some(Datum::I64(wrapped)), "{op:?} of {args:?} on {target}");
            }
        }
    }
}

/// Runs each operation, with its constant last operand if it has one.
#[cfg(feature = "unicorn")]
fn emulate(target: Target, forms: impl Iterator<Item = (Op, Type, Option<Datum>)>) {
    let (mut rng, mut jit) = (Random::new(1), crate::jit::Jit::emulated(target).unwrap());
    for (op, ty, constant) in forms {
        let function = applying(op, ty, constant, target);
        let mut inputs = inputs(function.signature().params(), &mut rng);
        inputs.retain(|args| match (op, args[0]) {
            // There are too many combinations to emulate them all.
            (Op::Select, _) => rng.one_in(64),
            // A number out of range may give any integer, and a NaN may change its payload.
            (Op::ToI32, Datum::I64(_)) | (Op::ToI64, Datum::I32(_)) => true,
            (Op::ToI64, Datum::F32(x)) => (i64::MIN as f32..-(i64::MIN as f32)).contains(&x),
            (Op::ToI64, Datum::F64(x)) => (i64::MIN as f64..-(i64::MIN as f64)).contains(&x),
            (Op::ToI32, _) => matches!(eval(Op::ToI64, args), Ok(Datum::I64(n)) if i32::try_from(n).is_ok()),
            (Op::AsI32, Datum::F32(x)) => !x.is_nan(),
            _ => true,
        });
        if ty == Type::I64 && constant.is_some() {
            inputs.truncate(200);
        }
        for options in [PLAIN, FAST] {
            let id = jit.install(crate::compile(&function, target, &options).unwrap()).unwrap();
            compare(op, constant, &inputs, &function, |args| jit.call(id, args));
        }
    }
}

/// The hardest inputs are the squares of points halfway between two results.
#[test]
fn square_roots_are_rounded_correctly() {
    let mut rng = Random::new(1);
    for (ty, digits) in [(Type::F32, f32::MANTISSA_DIGITS), (Type::F64, f64::MANTISSA_DIGITS)] {
        let mut inputs = Vec::new();
        for i in 0..20_000_u64 {
            let top = 1 << digits;
            let halfway = u128::from([top + i, 2 * top - 1 - i, top + rng.bits() % top][i as usize % 3] | 1);
            let square =
                if ty == Type::F32 { Datum::F32(halfway.pow(2) as f32) } else { Datum::F64(halfway.pow(2) as f64) };
            let denormal = u128::from(rng.bits() >> (65 - digits) >> (i % 23));
            let patterns = [square.bits() - 1, square.bits(), square.bits() + 1, denormal];
            inputs.extend(patterns.map(|bits| std::vec![Datum::from_bits(ty, bits)]));
        }
        check(Op::Sqrt, ty, None, Target::PPC32, &FAST, &inputs);
    }
}

fn constants(ty: Type, rng: &mut Random) -> Vec<Datum> {
    let near_powers = (0..ty.bits()).flat_map(|shift| [-1, 0, 1].map(|step| (1_i128 << shift) + step));
    let chosen = (0..70).chain([100, 641, 1000, 65599, 0x1_0100, 1_000_000_007]).chain(near_powers);
    let chosen = chosen.flat_map(|n| [n, -n]).map(|n| Datum::from_bits(ty, n as u128));
    chosen.chain((0..100).map(|_| random(ty, rng))).collect()
}

const DIVISIONS: [Op; 8] =
    [Op::Div, Op::DivU, Op::Rem, Op::RemU, Op::DivNoTrap, Op::DivUNoTrap, Op::RemNoTrap, Op::RemUNoTrap];

#[test]
fn arithmetic_by_any_constant_is_exact() {
    let mut rng = Random::new(1);
    let unfolded = FAST.without(&[Pass::Fold]);
    for (ty, target) in [(Type::I32, Target::PPC32), (Type::I32, Target::X86), (Type::I64, Target::X86_64)] {
        for constant in constants(ty, &mut rng) {
            // A wrong multiplier shows first beside the multiples of the divisor that are nearest the ends of the range.
            let mut inputs = edges(ty);
            for (op, end) in edges(ty).into_iter().flat_map(|end| [(Op::RemNoTrap, end), (Op::RemUNoTrap, end)]) {
                let multiple = end.bits().wrapping_sub(eval(op, &[end, constant]).unwrap().bits());
                inputs.extend([-1, 0, 1].map(|step| Datum::from_bits(ty, multiple.wrapping_add_signed(step))));
            }
            inputs.extend((0..20).map(|_| random(ty, &mut rng)));
            inputs.sort_by_key(|input| input.bits());
            inputs.dedup();
            let inputs = Vec::from_iter(inputs.into_iter().map(|input| std::vec![input]));
            for op in DIVISIONS.into_iter().chain([Op::Mul]) {
                [PLAIN, FAST, unfolded]
                    .iter()
                    .for_each(|options| check(op, ty, Some(constant), target, options, &inputs));
            }
        }
    }
}

#[test]
fn division_by_a_constant_number_is_exact() {
    let mut rng = Random::new(1);
    for ty in [Type::F32, Type::F64] {
        let inputs = inputs(&[ty], &mut rng);
        edges(ty).into_iter().for_each(|divisor| check(Op::Div, ty, Some(divisor), Target::PPC32, &FAST, &inputs));
    }
}

/// The mnemonics that `op` by `constant` becomes, and the notes on them.
fn reduced(op: Op, constant: impl Into<Datum>, cpu: Cpu, options: &Options) -> (String, String) {
    let (constant, target) = (constant.into(), Target::PPC32.with_cpu(cpu).unwrap());
    let function = legalised(&applying(op, constant.ty(), Some(constant), target), target, options);
    let insts = function.body(Function::ENTRY).map(|value| function.insts[value]).filter(|inst| inst.op != Op::Return);
    let mnemonics = Vec::from_iter(insts.map(|inst| inst.op.mnemonic(inst.ty).unwrap()));
    (mnemonics.join(" "), Vec::from_iter(function.notes.iter().map(|note| &*note.1)).join("; "))
}

#[test]
fn multiplication_becomes_shifts_only_where_that_is_faster() {
    let code = |factor: i32, cpu| reduced(Op::Mul, factor, cpu, &FAST).0;
    assert_eq!(code(10, Cpu::Ppc750), "muli");
    assert_eq!(code(10, Cpu::Ppc7450), "lshi lshi addi");
    assert_eq!(code(255, Cpu::Ppc750), "lshi subi");
    assert_eq!(code(255, Cpu::Ppc970), "muli");
    assert_eq!(code(1000, Cpu::Ppc750), "muli");
    assert_eq!(code(65599, Cpu::Ppc750), "lshi lshi addi subi");
    assert_eq!(reduced(Op::Mul, 10, Cpu::Ppc7450, &FAST).1, "multiply by 10 as shifts and adds");
    assert_eq!(reduced(Op::Mul, 10, Cpu::Ppc7450, &FAST.without(&[Pass::Strength])), ("muli".into(), "".into()));
}

#[test]
fn division_by_a_constant_needs_no_divide() {
    let code = |op, divisor: i32| reduced(op, divisor, Cpu::Ppc750, &FAST).0;
    assert_eq!(code(Op::Div, 3), "mulhi rshi subi");
    assert_eq!(code(Op::DivU, 10), "mulhui rshui");
    assert_eq!(code(Op::DivU, 14), "rshui mulhui rshui");
    assert_eq!(code(Op::RemU, 8), "andi");
    assert_eq!(code(Op::Div, 8), "divi", "the back end has srawi and addze");
    assert_eq!(reduced(Op::Div, 0.25, Cpu::Ppc750, &FAST).0, "muld");
    assert_eq!(reduced(Op::Div, 10.0, Cpu::Ppc750, &FAST).0, "divd");
}

#[test]
fn a_safe_divisor_loses_its_check_at_every_level() {
    for (op, divisor, is_safe) in [(Op::Div, 7, true), (Op::RemU, -1, true), (Op::Rem, -1, false), (Op::DivU, 0, false)]
    {
        let function = applying(op, Type::I32, Some(divisor.into()), Target::PPC32);
        for level in [OptLevel::O0, OptLevel::O1, OptLevel::O2] {
            let code = compile(&function, Target::PPC32, &Options::new(level).without(&[Pass::Strength])).unwrap();
            assert_eq!(code.traps.is_empty(), is_safe, "{op:?} by {divisor} at {level:?}");
        }
    }
}

#[test]
fn a_remainder_shares_its_division() {
    for divisor in ["arg 1", "immi 10"] {
        let text =
            format!(".begin f(i i) i\nx = arg 0\ny = {divisor}\nq = divi x y\nr = modi q\ns = xori q r\nreti s\n.end");
        let function = legalised(&parse(&text, Target::PPC32).unwrap().functions[0], Target::PPC32, &FAST);
        assert_eq!(function.insts.iter().filter(|inst| matches!(inst.op, Op::Div | Op::MulHigh)).count(), 1);
    }
}

#[test]
fn float4_crosses_blocks_calls_exits_and_memory_as_lanes() {
    let text = "
        .begin last(i f4 d) f4
            v = arg 1
            tailcall callf4_sqrt cdecl v
        .end
        .begin first(i f4 d) f4
            n = arg 0
            v = arg 1
            g = xf n
            retf4 v
        .end
        .patch first.g -> last
        .begin main() f4
            sum = allocp 16
            kept = allocp 20
            count = allocp 4
            step = immf4 1 4 9 16
            three = immi 3
            one = immi 1
            half = immd 0.5
            stf4 step sum 0
            sti three count 0
        Loop:
            n = ldi count 0
            old = ldf4 sum 0
            added = callf4 first cdecl n step half
            new = addf4 old added
            stf4 new sum 0
            less = subi n one
            sti less count 0
            jt n Loop
            stf4 new kept 4 @vectors volatile
            z = ldf kept 12
            all = f2f4 z
            again = ldf4 kept 4 @vectors volatile
            result = subf4 again all
            retf4 result
        .end";
    for options in [PLAIN, FAST] {
        let mut module = parse(text, Target::PPC32).unwrap();
        module.functions.iter_mut().for_each(|function| *function = legalised(function, Target::PPC32, &options));
        let outcome = Interpreter::new(&module, Target::PPC32).call("main", &[], &mut String::new());
        assert_eq!(outcome, Ok(Outcome::Return(Some([-34.0, -21.0, 0.0, 29.0].into()))));

        let volatile = module.functions[2].insts.iter().filter(|inst| inst.flags.contains(Flags::VOLATILE));
        let accesses = Vec::from_iter(volatile.map(|inst| (inst.access().offset, inst.access().region.0)));
        assert_eq!(accesses, [4, 8, 12, 16, 4, 8, 12, 16].map(|offset| (offset, 1)));
    }
}

/// Legalisation only chains carries, so this passes them in and out through registers.
#[cfg(feature = "unicorn")]
#[test]
fn carries_come_from_registers_and_go_to_them() {
    use crate::lir::{Inst, Module};
    use crate::report::{EngineKind, Runner};

    let edges = [0, 1, i32::MAX, -1];
    for (op, target) in
        [Op::AddCarry, Op::SubBorrow].into_iter().flat_map(|op| [(op, Target::PPC32), (op, Target::X86)])
    {
        let mut b = Builder::plain("main", Signature::new(&[Type::I32; 3], Some(Type::I64)), target);
        let args = [0, 1, 2].map(|index| b.arg(index));
        let sum = b.push(Inst::new(op, Type::I32, &args));
        let carry = b.push(Inst { imm: 1, ..Inst::new(Op::CarryOut, Type::I32, &[sum]) });
        let double = b.binary(Op::FromWords, sum, carry);
        let both = b.unary(Op::AsI64, double);
        b.ret(both);
        let module = Module { functions: [b.finish().unwrap()].into(), ..Module::default() };
        for (x, y, carry) in edges.into_iter().flat_map(|x| edges.map(|y| (x, y, if x == y { 2 } else { y & 1 }))) {
            let step = if op == Op::AddCarry { u32::overflowing_add } else { u32::overflowing_sub };
            let (partial, first) = step(x as u32, y as u32);
            let (sum, second) = step(partial, (carry != 0).into());
            let expected = Outcome::Return(Some(Datum::I64(i64::from(first | second) << 32 | i64::from(sum))));
            for engine in [EngineKind::Interp, EngineKind::Unicorn] {
                let runner = Runner::new(target, PLAIN).on(engine).calling("main", &[x, y, carry].map(Datum::I32));
                let run = runner.run(&module, &mut String::new()).unwrap();
                assert_eq!(run.outcome.unwrap(), expected, "{op:?} {x} {y} {carry} on {target}, {engine}");
            }
        }
    }
}
