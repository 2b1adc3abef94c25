//! Each rule fires, and neither it nor a near miss changes a result.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::Target;
use crate::lir::{Builder, Datum, Function, Inst, Op, Signature, Trap, Type, Value, eval};
use crate::random::Random;

/// Expressions in prefix form, and what they become. `x`, `y` and `z` are arguments of whatever type is needed.
const RULES: &str = "
    addi 2 muli 3 4 = 14; divi 1 0 = divi 1 0; remi -2147483648 -1 = remi -2147483648 -1; divd 1 4 = 0.25
    addi 1 x = addi x 1; lti 1 x = gti x 1; leuq 7 x = geuq x 7; subi 1 x = subi 1 x; ltd 1 x = gtd x 1
    addi x 0 = x; mulq x 1 = x; muli x 0 = 0; subi x 5 = addi x -5; subq x x = 0; subi 0 x = negi x
    subi addi x 7 2 = addi x 5; muli muli x 3 5 = muli x 15; addi subi 9 x 1 = subi 10 x; minui x x = x
    addi x negi y = subi x y; subi x negi y = addi x y; addi subi x y y = x; subi addi x y x = y; subi addi x y y = x
    muld addd x 2 1 = addd x 2; divf addf x 2 1 = addf x 2; subd addd x 2 0 = addd x 2; addd addd x 2 -0 = addd x 2
    muld x 1 = muld x 1; subd x 0 = subd x 0; d2f f2d x = d2f f2d x
    addd x 0 = addd x 0; muld x 0 = muld x 0; subd x x = subd x x; addd addd x 1 2 = addd addd x 1 2
    andi x 0 = 0; andq x -1 = x; ori x 0 = x; ori x -1 = -1; xori x -1 = noti x; xorq x x = 0; andi x x = x
    andi andi x 12 6 = andi x 4; ori ori x 1 2 = ori x 3; xori xori x 3 1 = xori x 2
    andi rshui x 24 255 = rshui x 24; andi lshi x 8 255 = 0; andi lti x y 1 = lti x y; andi clzi x 63 = clzi x
    andq ui2uq x 4294967295 = ui2uq x; andi c2i x 255 = andi x 255; andi s2i x 65535 = andi x 65535
    lshi x 32 = x; rshi x 33 = rshi x 1; lshq x -1 = lshq x 63; lshi 0 x = 0; rori x 8 = roli x 24
    lshi x andi y 31 = lshi x y; rshuq x andi y 63 = rshuq x y; lshq x andi y 31 = lshq x andi y 31
    lshi lshi x 3 4 = lshi x 7; rshui rshui x 16 16 = 0; rshi rshi x 20 20 = rshi x 31; roli roli x 20 20 = roli x 8
    rshui lshi x 8 8 = andi x 16777215; lshq rshq x 4 4 = andq x -16; rshi lshi x 24 24 = c2i x; rshi lshi x 16 16 = s2i x
    ori lshi x 5 rshui x 27 = roli x 5; addq rshuq x 63 lshq x 1 = rolq x 1; xori lshi x 1 rshui x 31 = roli x 1
    ori lshi x y rshui x subi 32 y = roli x y; ori rshui x y lshi x negi y = rori x y
    ltui x 0 = 0; geui x 0 = 1; gtui x 0 = nei x 0; leuq x 0 = eqq x 0; gtui x -1 = 0; carryi x 0 = 0
    lei x x = 1; neq x x = 0; eqd x x = eqd x x; carryi x x = carryi x x
    eqi lti x y 0 = gei x y; nei ltd x y 0 = ltd x y; eqi gtui x y 1 = gtui x y; nei eqd x y 1 = ned x y
    xori leq x y 1 = gtq x y; eqi ltd x y 0 = eqi ltd x y 0; eqi eqi ltd x y 0 0 = ltd x y; eqi eqf4 x y 0 = eqi eqf4 x y 0
    ltq i2q x i2q y = lti x y; ltq ui2uq x 7 = ltui x 7; ged i2d x i2d y = gei x y; gtd ui2d x ui2d y = gtui x y
    cmovi 2 x y = x; cmovd 0 x y = y; cmovq x y y = y; cmovi lti x y 1 0 = lti x y; cmovi x 0 1 = eqi x 0
    cmovi eqi x 0 y z = cmovi x z y; cmovd nei x 0 y z = cmovd x y z
    negd negd x = x; noti noti x = x; bswapq bswapq x = x; absi negi x = absi x; negi subi x y = subi y x
    s2i c2i x = c2i x; c2i s2i x = c2i x; c2i andi x 255 = c2i x; s2i andi x 255 = andi x 255; floord ceild x = ceild x
    q2i i2q x = x; q2i ui2uq x = x; d2i i2d x = x; d2isat i2d x = x; d2uisat ui2d x = x; d2f f2d addf x 2 = addf x 2
    f2d d2f x = f2d d2f x; f2i i2f x = f2i i2f x; fasi iasf x = x; qasd dasq x = x; f4z f2f4 x = x
    dlo2i ii2d x y = x; dhi2i ii2d x y = y; ii2d dlo2i x dhi2i x = x; q2d i2q x = i2d x; uq2f ui2uq x = ui2f x
";

const NAMES: [&str; 3] = ["x", "y", "z"];
#[rustfmt::skip]
const INTEGERS: &[i64] = &[
    0, 1, 2, 7, 8, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x100_0001, 0x7fff_ffff,
    0x8000_0000, 0xffff_ffff, 1 << 32, i64::MAX, 0x1234_5678_9abc_def1,
];
const NUMBERS: &[f64] = &[0.0, 1.0, 0.5, 2.5, 0.1, 3e9, 1e19, 1e300, 5e-324, f64::INFINITY, f64::NAN];

fn rules() -> impl Iterator<Item = (Vec<String>, &'static str)> {
    let rules = RULES.split([';', '\n']).filter_map(|rule| rule.split_once(" = "));
    rules.map(|(before, after)| (before.split_whitespace().map(String::from).collect(), after))
}

fn forms() -> impl Iterator<Item = (Op, Type, &'static str)> {
    Op::ALL.iter().flat_map(|&op| op.forms().iter().map(move |&(ty, mnemonic)| (op, ty, mnemonic)))
}

fn form(word: &str) -> Option<(Op, Type)> {
    forms().find(|form| form.2 == word && form.0 != Op::Exit).map(|(op, ty, _)| (op, ty))
}

fn operand_types(op: Op, ty: Type) -> Vec<Type> {
    (0..op.arity().unwrap_or(0)).map(|index| op.shape().operand(index, ty, Type::I32)).collect()
}

fn parse(word: &str, ty: Type) -> Datum {
    match ty {
        Type::I32 | Type::I64 => Datum::from_bits(ty, word.parse::<i64>().unwrap() as u128),
        Type::F32 => Datum::F32(word.parse().unwrap()),
        Type::F64 => Datum::F64(word.parse().unwrap()),
        Type::V128 => u128::from(word.parse::<f64>().unwrap().to_bits()).into(),
        Type::F32x4 => Datum::F32x4([word.parse().unwrap(); 4]),
    }
}

fn edge_value(random: &mut Random, ty: Type) -> String {
    let sign = if random.one_in(3) { "-" } else { "" };
    if ty.is_int() { format!("{sign}{}", random.pick(INTEGERS)) } else { format!("{sign}{}", random.pick(NUMBERS)) }
}

/// Builds the expression at the start of `words`. With `vary`, some operations and operands are changed.
fn expression(b: &mut Builder, words: &mut &[String], ty: Type, vary: &mut Option<Random>) -> Value {
    let word = words.split_off_first().unwrap();
    let vary_here = vary.as_mut().and_then(|random| random.one_in(3).then_some(random));
    if let Some((mut op, ty)) = form(word) {
        let types = operand_types(op, ty);
        if let Some(random) = vary_here {
            let fits = |other: &Op| (other.shape(), other.mnemonic(ty).is_some()) == (op.shape(), true);
            op = random.pick(&Vec::from_iter(Op::ALL.iter().copied().filter(fits)));
        }
        let operands: Vec<Value> = types.into_iter().map(|ty| expression(b, words, ty, vary)).collect();
        b.emit(Inst::new(op, ty, &operands))
    } else if let Some(name) = NAMES.iter().position(|name| name == word) {
        b.arg(ty as usize * NAMES.len() + vary_here.map_or(name, |random| random.below(NAMES.len())))
    } else {
        b.constant(parse(&vary_here.map_or(word.clone(), |random| edge_value(random, ty)), ty))
    }
}

type Constructor = fn(&str, Signature, Target) -> Builder;

/// `x`, `y` and `z` in every type.
fn params() -> Vec<Type> {
    Type::ALL.iter().flat_map(|&ty| NAMES.map(|_| ty)).collect()
}

fn builder(new: Constructor) -> Builder {
    new("f", Signature::new(&params(), None), Target::PPC32)
}

fn build(mut words: &[String], new: Constructor, mut vary: Option<Random>) -> (Function, Value) {
    let mut b = builder(new);
    let result = expression(&mut b, &mut words, Type::I32, &mut vary);
    b.ret(None);
    (b.finish().unwrap(), result)
}

fn show(function: &Function, value: Value) -> String {
    let inst = function.insts[value];
    match function.constant(value) {
        Some(Datum::F32(number)) => number.to_string(),
        Some(Datum::F64(number)) => number.to_string(),
        Some(_) => function.int(value).unwrap().to_string(),
        None if inst.op == Op::Param => NAMES[value.0 as usize % NAMES.len()].into(),
        None => (function.operands(value).iter())
            .fold(inst.op.mnemonic(inst.ty).unwrap().into(), |text, &x| format!("{text} {}", show(function, x))),
    }
}

/// The result, printed so that all NaNs are alike. `None` if it depends on a NaN's sign or payload.
fn run((function, result): &(Function, Value), args: &[Datum]) -> Option<Result<String, Trap>> {
    let mut data = args.to_vec();
    for value in function.insts.ids().skip(args.len()).filter(|&value| function.insts[value].op != Op::Return) {
        let op = function.insts[value].op;
        let operands: Vec<Datum> = function.operands(value).iter().map(|x| data[x.0 as usize]).collect();
        let sees_bits = matches!(op, Op::CopySign | Op::AsI32 | Op::AsI64 | Op::LowWord | Op::HighWord);
        if sees_bits && format!("{operands:?}").contains("NaN") {
            return None;
        }
        match function.constant(value).map_or_else(|| eval(op, &operands), Ok) {
            Ok(datum) => data.push(datum),
            Err(trap) => return Some(Err(trap)),
        }
    }
    Some(Ok(format!("{:?}", data[result.0 as usize])))
}

#[test]
fn each_rule_fires() {
    for (before, after) in rules() {
        let (function, result) = build(&before, Builder::new, None);
        assert_eq!(show(&function, result), after, "{}", before.join(" "));
    }
}

#[test]
fn rules_and_near_misses_keep_results_and_traps() {
    let random = &mut Random::new(0);
    let inputs: Vec<Vec<Datum>> =
        (0..500).map(|_| params().into_iter().map(|ty| parse(&edge_value(random, ty), ty)).collect()).collect();
    for (words, _) in rules() {
        for variant in 0..150 {
            let seed = random.bits();
            let [plain, folded] =
                [Builder::plain, Builder::new].map(|new| build(&words, new, (variant > 0).then(|| Random::new(seed))));
            for _ in 0..if variant == 0 { 500 } else { 20 } {
                let args = &inputs[random.below(inputs.len())];
                if let Some(expected) = run(&plain, args) {
                    assert_eq!(run(&folded, args), Some(expected), "{} on {args:?}", show(&plain.0, plain.1));
                }
            }
        }
    }
}

#[test]
fn constants_move_from_an_address_into_its_offset() {
    let access = |base: &str, offset: i32| {
        let words: Vec<String> = base.split(' ').map(String::from).collect();
        let mut b = builder(Builder::new);
        let base = expression(&mut b, &mut &words[..], Type::I32, &mut None);
        let load = b.load(Op::Load, Type::I32, base, offset);
        let inst = b.function().insts[load];
        format!("{} @ {}", show(b.function(), inst.args[0]), inst.access().offset)
    };
    assert_eq!(access("addi x 8", 4), "x @ 12");
    assert_eq!(access("addi x 2147483647", 1), "addi x 2147483647 @ 1");
    assert_eq!(access("addi x muli subi y 3 4", 0), "addi x muli y 4 @ -12");
    assert_eq!(access("addi lshi addi y 1 3 x", 2), "addi x lshi y 3 @ 10");
    assert_eq!(access("addi x addi y 40000", 0), "addi x addi y 40000 @ 0");
}
