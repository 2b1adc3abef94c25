//! Every vector operation on each kind of CPU, against the interpreter, and the idioms that the back ends know.

use ppcjit::interp::Interpreter;
use ppcjit::jit::Jit;
use ppcjit::lir::{Datum, Lanes, VectorOp, VectorShape};
use ppcjit::target::{Abi, Cpu};
use ppcjit::{OptLevel, Options, Target};

use super::{Engine, mnemonics, on_every_engine, parse};
use crate::machines::{Machine, on_every_machine};

on_every_machine!(a_store_at_any_alignment_writes_only_its_own_bytes, vectors_cross_calls);

const CASES: usize = 24;
/// Three operands and a result.
const CASE_BYTES: usize = 64;

fn on(target: Target, cpu: Cpu) -> Target {
    target.with_cpu(cpu).unwrap()
}

/// Lanes at the edges of their type. AltiVec may flush denormals, so there are none of those.
fn operand(lanes: Lanes, rng: &mut fastrand::Rng) -> u128 {
    const NUMBERS: [f64; 16] = [
        0.0,
        0.5,
        1.5,
        2.5,
        0.3,
        1e-20,
        8388607.5,
        2147483520.0,
        2147483647.5,
        2147483648.0,
        3e9,
        4294967295.5,
        4294967296.0,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    lanes.build(|_| {
        let number = NUMBERS[rng.usize(..NUMBERS.len())] * if rng.bool() { 1.0 } else { -1.0 };
        let near = [0, 0, 1 << (lanes.bits() - 1), 1 << (lanes.bits() / 2), 1 << (lanes.bits() / 2 - 1), 16];
        match lanes {
            Lanes::F32 => (number as f32).to_bits().into(),
            Lanes::F64 => number.to_bits(),
            _ if rng.u8(..3) == 0 => rng.u64(..),
            _ => u64::wrapping_add_signed(near[rng.usize(..near.len())], rng.i64(-2..2)),
        }
    })
}

/// A function that applies `op` to the operands of a case. Its last operand is `constant`, if there is one.
fn applying(name: &str, op: VectorOp, lanes: Lanes, constant: Option<&str>) -> String {
    let (mut text, mut operands) = (format!(".begin {name}(p) | case = arg 0"), String::new());
    for (index, ty) in op.operands(lanes).enumerate() {
        let source = match constant.filter(|_| index + 1 == op.operands(lanes).len()) {
            Some(literal) => format!("imm{ty} {literal}"),
            None => format!("ld{ty} case {} le", 16 * index),
        };
        text += &format!(" | x{index} = {source}");
        operands += &format!(" x{index}");
    }
    let (mnemonic, ty) = (op.mnemonic(lanes).unwrap(), op.result(lanes));
    format!("{text} | result = {mnemonic}{operands} | st{ty} result case 48 le | ret | .end |")
}

/// The constants that are worth giving `op` for its last operand.
fn constants(op: VectorOp, lanes: Lanes, rng: &mut fastrand::Rng) -> Vec<String> {
    let mut patterns = Vec::new();
    for size in [1, 2, 4, 8].into_iter().filter(|_| op == VectorOp::Shuffle) {
        let count = 16 / size;
        let rules: [&dyn Fn(usize) -> usize; 9] = [
            &|_| count - 1,
            &|lane| lane + 1,
            &|lane| lane ^ 1,
            &|lane| lane / 2 + lane % 2 * count,
            &|lane| count / 2 + lane / 2 + (1 - lane % 2) * count,
            &|lane| 2 * lane,
            &|lane| lane + lane % 2 * count,
            &|lane| if lane < count / 2 { lane ^ 1 } else { lane },
            &|lane| count - 1 - lane + lane * 2 / count * count,
        ];
        patterns.extend(rules.map(|rule| Lanes::I8.build(|byte| (rule(byte / size) * size + byte % size) as u64)));
    }
    match op.shape() {
        VectorShape::Shift => [1, 17, lanes.bits() - 1, lanes.bits() + 3].map(|count| count.to_string()).into(),
        VectorShape::Extract | VectorShape::Replace => {
            (0..lanes.count()).rev().take(5).map(|lane| lane.to_string()).collect()
        }
        _ => {
            patterns.extend((op.operands(lanes).len() > 1).then(|| operand(op.source(lanes), rng)));
            patterns.into_iter().map(|bits| format!("i64x2 {} {}", bits as u64, bits >> 64)).collect()
        }
    }
}

/// The result of each case, with every NaN that arithmetic gives made the same.
fn results(engine: &mut Engine<'_>, name: &str, op: VectorOp, lanes: Lanes, cases: &[u8]) -> Vec<u128> {
    let is_exact = matches!(op, VectorOp::Neg | VectorOp::Abs | VectorOp::PseudoMin | VectorOp::PseudoMax);
    let computes = matches!(op.shape(), VectorShape::Unary | VectorShape::Binary) && !is_exact;
    let is_nan = |lane: u64| match lanes {
        Lanes::F32 => f32::from_bits(lane as u32).is_nan(),
        _ => lanes == Lanes::F64 && f64::from_bits(lane).is_nan(),
    };
    let run = |case: &[u8]| {
        let address = engine.block(case);
        engine.call(name, &[address]).unwrap();
        let result = u128::from_le_bytes(engine.bytes::<CASE_BYTES>(address)[48..].try_into().unwrap());
        lanes.build(|index| {
            Some(lanes.get(result, index)).filter(|&lane| !(computes && is_nan(lane))).unwrap_or(u64::MAX)
        })
    };
    cases.chunks(CASE_BYTES).map(run).collect()
}

fn every_operation_agrees(target: Target, flushes: bool) {
    let (mut rng, mut text, mut functions) = (fastrand::Rng::with_seed(1), String::new(), Vec::new());
    for (op, lanes, mnemonic) in VectorOp::all_forms() {
        let constants = constants(op, lanes, &mut rng);
        for constant in constants.iter().map(|constant| Some(&**constant)).chain([None]) {
            let name = format!("{mnemonic}.{}", functions.len());
            text += &applying(&name, op, lanes, constant);
            let vectors = (0..CASES * CASE_BYTES / 16).flat_map(|_| operand(op.source(lanes), &mut rng).to_le_bytes());
            functions.push((name, op, lanes, Vec::from_iter(vectors)));
        }
    }
    let module = parse(&text, target);
    let mut interpreter = Engine::Interpreter(Interpreter::new(&module, target).into());
    let mut engines = [OptLevel::O0, OptLevel::O2].map(|level| {
        let (mut jit, options) = (Jit::emulated(target).unwrap(), Options::new(level).checked());
        jit.install_module(&module, &if flushes { options.flushing_denormals() } else { options }).unwrap();
        (level, Engine::Jit(jit.into()))
    });
    let mut wrong = Vec::new();
    for (name, op, lanes, cases) in functions {
        let expected = results(&mut interpreter, &name, op, lanes, &cases);
        for (level, engine) in &mut engines {
            let found = results(engine, &name, op, lanes, &cases);
            if let Some(case) = (0..CASES).find(|&case| found[case] != expected[case]) {
                let operands =
                    cases[case * CASE_BYTES..].as_chunks().0[..3].iter().map(|&bytes| u128::from_le_bytes(bytes));
                let (operands, found, expected) = (Vec::from_iter(operands), found[case], expected[case]);
                wrong.push(format!("{name} at -O{level} of {operands:x?} gave {found:032x}, not {expected:032x}"));
            }
        }
    }
    assert!(wrong.is_empty(), "on {target}:\n{}", wrong.join("\n"));
}

macro_rules! on_each_cpu {
    ($($name:ident: $target:ident $cpu:ident $flushes:literal,)*) => {$(
        #[test]
        fn $name() {
            every_operation_agrees(on(Target::$target, Cpu::$cpu), $flushes);
        }
    )*};
}

on_each_cpu! {
    scalars_agree_on_the_750: PPC32 Ppc750 false,
    scalars_agree_on_power5: PPC64 Power5 false,
    altivec_agrees_on_the_7450: PPC32 Ppc7450 false,
    altivec_agrees_on_the_7450_with_its_floats: PPC32 Ppc7450 true,
    altivec_agrees_on_the_970: PPC64 Ppc970 false,
    vsx_agrees_on_power8: PPC64 Power8 false,
    vsx_agrees_on_little_endian_power8: PPC64LE Power8 false,
    vsx_agrees_on_power9: PPC64 Power9 false,
    vsx_agrees_on_little_endian_power9: PPC64LE Power9 false,
    sse2_agrees: X86_64 Sse2 false,
    ssse3_agrees_on_x86: X86 Ssse3 false,
    sse41_agrees_on_x86: X86 Sse41 false,
    sse42_agrees: X86_64 Sse42 false,
}

fn a_store_at_any_alignment_writes_only_its_own_bytes(machine: Machine) {
    let text = ".begin copy(p p) | from = arg 0 | to = arg 1 | v = ldv128 from 0 le | stv128 v to 0 be | ret | .end";
    on_every_engine(machine, text, |engine, name| {
        let bytes: [u8; 48] = core::array::from_fn(|index| index as u8 + 1);
        for (from, to) in (0..=16).zip((0..=16).rev()) {
            let (source, blank, target) = (engine.block(&bytes), engine.block(&[0; 48]), engine.memory().target());
            let past = |block: Datum, offset| Datum::pointer(target, block.bits() as u64 + offset as u64);
            engine.call("copy", &[past(source, from), past(blank, to)]).unwrap();
            let mut expected = [0; 48];
            expected[to..to + 16].copy_from_slice(&bytes[from..from + 16]);
            expected[to..to + 16].reverse();
            assert_eq!(engine.bytes(blank), expected, "{name}");
        }
    });
}

fn vectors_cross_calls(machine: Machine) {
    let text = ".begin less(v128 i v128 v128) v128 | x = arg 0 | y = arg 3 | less = i64x2.sub x y | retv128 less | .end
        .begin outer(v128 v128) v128 | x = arg 0 | y = arg 1 | one = immi 1 | less = callv128 less cdecl x one x y
        sum = v128.xor less y | retv128 sum | .end";
    on_every_engine(machine, text, |engine, name| {
        let result = engine.call("outer", &[(9_u128 << 96 | 7 << 32 | 1).into(), (8_u128 << 64 | 2).into()]);
        assert_eq!(result.unwrap(), Some((0x8_ffff_fff0_0000_0006_ffff_fffd_u128).into()), "{name}");
    });
}

#[test]
fn the_back_ends_know_their_idioms() {
    let [g4, power8, sse41] = [on(Target::PPC32, Cpu::Ppc7450), Target::PPC64LE, on(Target::X86_64, Cpu::Sse41)];
    let shuffle = |picks: &str| format!("picks = immv128 {picks} | v = i8x16.shuffle x y picks");
    for (target, body, expected) in [
        (g4, "v = ldv128 p 0 le", "lvx lvx lvsr vnor vperm"),
        (g4, "v = immv128 i32x4 0x80000000 0x80000000 0x80000000 0x80000000", "vspltisw vslw"),
        (g4, &shuffle("i32x4 0x03020100 0x13121110 0x07060504 0x17161514"), "lvx lvx vmrglw"),
        (g4, &shuffle("i32x4 0x06040200 0x0e0c0a08 0x16141210 0x1e1c1a18"), "lvx lvx vpkuhum"),
        (g4, "product = i16x8.mul x y | v = i16x8.add product x", "lvx lvx vmladduhm"),
        (
            g4,
            "a = immi 7 | b = immi 25 | c = i32x4.shl x a | d = i32x4.shr_u x b | v = v128.or c d",
            "lvx vspltisb vrlw",
        ),
        (g4, "m = i8x16.eq x y | any = v128.any_true m | v = cmovv128 any x y", "lvx lvx vcmpequb. mcrf"),
        (power8, "v = ldv128 p 0", "lxvd2x xxpermdi"),
        (
            sse41,
            "q = ldq p 0 | z = immv128 i64x2 0 0 | i = immi 0 | w = i64x2.replace_lane z q i | v = i16x8.extend_low_i8x16_u w",
            "pmovzxbw",
        ),
    ] {
        let text = format!(
            ".begin f(p p) | p = arg 0 | q0 = arg 1 | x = ldv128 p 16 aligned | y = ldv128 q0 0 aligned | {body}
            stv128 v q0 0 aligned | ret | .end"
        );
        let found = mnemonics(&text, target, OptLevel::O1);
        let is_plumbing =
            |word: &&str| ["li", "stvx", "vmr", "movups", "blr", "ret", "c3"].contains(word) || word.starts_with('b');
        let sorted = |words: &str| {
            let mut words = Vec::from_iter(words.split(' ').filter(|word| !is_plumbing(word)).map(String::from));
            words.sort();
            words
        };
        assert_eq!(sorted(&found), sorted(expected), "{body}: {found}");
    }
}

/// A function that holds `count` vectors at once.
fn crowded(count: usize) -> String {
    let loads = (0..count).map(|index| format!("v{index} = ldv128 p {} volatile aligned |", 16 * index));
    let stores = (0..count).map(|index| format!("stv128 v{index} p {} volatile aligned |", 16 * index));
    format!(".begin f(p) | p = arg 0 | {} ret | .end", String::from_iter(loads.chain(stores)))
}

#[test]
fn a_leaf_has_every_vector_register_and_saves_the_last_twelve() {
    for level in [OptLevel::O0, OptLevel::O2] {
        for (count, saved) in [(19, 0), (31, 12)] {
            let found = mnemonics(&crowded(count), on(Target::PPC32, Cpu::Ppc7450), level);
            let number = |mnemonic| found.split(' ').filter(|&word| word == mnemonic).count();
            assert_eq!([number("lvx"), number("stvx"), number("stfd")], [count + saved, count + saved, 0], "-O{level}");
        }
    }
}

#[test]
fn darwin_names_its_vector_registers_in_vrsave_until_it_returns() {
    let darwin = on(Target::PPC32, Cpu::Ppc7450).with_abi(Abi::Darwin).unwrap();
    let found = mnemonics(&crowded(2), darwin, OptLevel::O2);
    let is_vector = |word: &&str| word.contains('v');
    let expected = ["mfvrsave", "mtvrsave", "lvx", "lvx", "stvx", "stvx", "mtvrsave"];
    assert_eq!(Vec::from_iter(found.split(' ').filter(is_vector)), expected);
}
