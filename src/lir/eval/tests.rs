use std::vec::Vec;

use super::{eval, overflows};
use crate::lir::{Datum, Op, Shape, Trap, Type};

/// A mnemonic, its operands and its result, each worked out from the operation's definition.
const CASES: &str = "
    addi 0x7fffffff 1 0x80000000; subq 0 1 -1; muli 0x10001 0x10001 0x20001; divi -7 2 -3; divui -7 2 0x7ffffffc
    remi -7 2 -1; remq 7 -2 1; remui -7 10 9; remuq -1 10 5; divnti 5 0 0; divnti 0x80000000 -1 0x80000000
    divntui 5 0 0; divntuq -1 2 0x7fffffffffffffff; remnti 5 0 5; remnti 0x80000000 -1 0; remntuq -5 0 -5
    mulhi -1 -1 0; mulhi 0x80000000 2 -1; mulhui -1 -1 -2; mulhq -2 3 -1; mulhuq -1 -1 -2
    mini -1 1 -1; maxi -1 1 1; minui -1 1 1; maxuq -1 1 -1; andi 12 10 8; ori 12 10 14; xorq 12 10 6
    lshi 1 33 2; lshq 1 33 0x200000000; lshq 1 65 2; rshi -8 -31 -4; rshui -8 28 15; rshuq -1 -1 1
    roli 0x80000001 1 3; rori 3 33 0x80000001; rolq 1 -1 0x8000000000000000
    negi 0x80000000 0x80000000; absi -5 5; absi 0x80000000 0x80000000; notq 0 -1; clzi 0 32; clzq 1 63; ctzq 0 64
    ctzi 40 3; popcnti -1 32; bswapi 0x01020304 0x04030201; bswapq 0x0102 0x0201000000000000; c2i 0x180 -128
    s2i 0x17fff 32767; eqi 1 1 1; neq 1 1 0; lti -1 0 1; ltui -1 0 0; gtq 0 -1 1; gtuq 0 -1 0; lei 1 1 1; geq 0 1 0
    leui 0 -1 1; geui 0 -1 0; carryi -1 1 1; carryq 0xffffffff 1 0; cmovi 2 5 6 5; cmovd 0 5 6 6
    addf 16777216 1 16777216; addd 0.1 0.2 0.30000000000000004; subd 1 1 0; muld -0 3 -0; divf 1 -0 -inf
    divd 0 0 NaN; subf inf inf NaN; mind 0 -0 -0; maxf -0 0 0; mind NaN 1 NaN; maxd 1 NaN NaN; minf 2 1 1
    copysignd 3 -0 -3; negd 0 -0; absf -0 0; sqrtd 2 1.4142135623730951; sqrtf -0 -0; sqrtd -1 NaN
    floord -0.5 -1; ceild -0.5 -0; truncf -1.75 -1; nearestd 2.5 2; nearestf 3.5 4; nearestd -0.5 -0
    eqd NaN NaN 0; ned NaN NaN 1; ltd NaN 1 0; gef 1 NaN 0; eqf 0 -0 1
    q2i 0x100000002 2; i2q -1 -1; ui2uq -1 0xffffffff; d2i -2.9 -2; d2i 1e10 0x7fffffff; f2q 4294967296 0x100000000
    i2f 16777217 16777216; ui2f -1 4294967296; ui2d -1 4294967295; q2f 0x1000001000000001 1152921642045800448
    uq2d -1 18446744073709551616; d2f 1e39 inf; f2d 0.1 0.10000000149011612
    d2isat NaN 0; f2isat -3e9 0x80000000; d2uisat -1 0; d2uisat 3e9 3000000000; f2uisat 5e9 -1
    d2qsat 1e19 0x7fffffffffffffff; d2uqsat 1e20 -1; fasi 1 0x3f800000; iasf 0xc0000000 -2
    dasq 1 0x3ff0000000000000; qasd 1 5e-324; dlo2i 0.1 0x9999999a; dhi2i 0.1 0x3fb99999; ii2d 0x9999999a 0x3fb99999 0.1
    f2f4 2 2,2,2,2; f4x 1,2,3,4 1; f4y 1,2,3,4 2; f4z 1,2,3,4 3; f4w 1,2,3,4 4; subf4 1,2,3,4 4,3,2,1 -3,-1,1,3
    sqrtf4 1,4,9,16 1,2,3,4; eqf4 1,2,3,4 1,2,3,4 1; eqf4 1,2,3,4 1,2,3,5 0
    addjovi 0x7fffffff 1 0x80000000; subjovq 1 2 -1; muljovi 65536 65536 0";

fn datum(ty: Type, text: &str) -> Datum {
    match ty {
        Type::F32 => Datum::F32(text.parse().unwrap()),
        Type::F64 => Datum::F64(text.parse().unwrap()),
        Type::V128 => text.parse::<u128>().unwrap().into(),
        Type::F32x4 => Datum::F32x4(core::array::from_fn(|i| text.split(',').nth(i).unwrap().parse().unwrap())),
        _ => {
            let n = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
            Datum::from_bits(ty, n.unwrap() as u128)
        }
    }
}

#[test]
fn every_operation_gives_known_values() {
    let mut tested = Vec::new();
    for case in CASES.trim().split([';', '\n']) {
        let words: Vec<_> = case.split_whitespace().collect();
        let [mnemonic, ref operands @ .., result] = words[..] else { panic!("`{case}` is too short") };
        let mut forms = Op::ALL.iter().flat_map(|&op| op.forms().iter().map(move |&(ty, name)| (op, ty, name)));
        let (op, ty, _) = forms.find(|form| form.2 == mnemonic).unwrap();
        let operand = |(i, text): (usize, &&str)| datum(op.shape().operand(i, ty, Type::I32), text);
        let found = eval(op, &Vec::from_iter(operands.iter().enumerate().map(operand))).unwrap();
        let expected = datum(op.shape().result(ty).unwrap(), result);
        assert_eq!((found.ty(), found.bits()), (expected.ty(), expected.bits()), "{case}");
        tested.push(op);
    }
    for op in Op::ALL {
        use Shape::*;
        let computes =
            matches!(op.shape(), Unary | Binary | Shift | Compare | Select | Convert(_) | Join(_) | Overflow);
        assert_eq!(tested.contains(op), computes, "{op:?}");
    }
}

#[test]
fn division_traps() {
    for op in [Op::Div, Op::DivU, Op::Rem, Op::RemU] {
        assert_eq!(eval(op, &[1.into(), 0.into()]), Err(Trap::DivisionByZero));
        assert_eq!(eval(op, &[0_i64.into(), 0_i64.into()]), Err(Trap::DivisionByZero));
    }
    for op in [Op::Div, Op::Rem] {
        assert_eq!(eval(op, &[i32::MIN.into(), (-1).into()]), Err(Trap::DivisionOverflow));
        assert_eq!(eval(op, &[i64::MIN.into(), (-1_i64).into()]), Err(Trap::DivisionOverflow));
    }
}

#[test]
fn overflow_is_signed_and_of_the_right_width() {
    assert!(overflows(Op::AddOverflow, i32::MAX.into(), 1.into()));
    assert!(!overflows(Op::AddOverflow, (-1).into(), 1.into()));
    assert!(!overflows(Op::AddOverflow, i64::from(i32::MAX).into(), 1_i64.into()));
    assert!(overflows(Op::SubOverflow, 0.into(), i32::MIN.into()));
    assert!(overflows(Op::MulOverflow, 65536.into(), 32768.into()));
    assert!(!overflows(Op::MulOverflow, 65536.into(), (-32768).into()));
}

/// The expected bits are those of x86's `cvtsd2ss` and `cvtss2sd`.
#[test]
fn a_nan_keeps_its_payload_when_it_changes_precision() {
    let convert = |op, ty, bits| eval(op, &[Datum::from_bits(ty, bits)]).unwrap().bits();
    assert_eq!(convert(Op::ToF32, Type::F64, 0xfff7_fff0_0000_0001), 0xffff_ff80);
    assert_eq!(convert(Op::ToF32, Type::F64, 0x7ff0_0000_0000_0001), 0x7fc0_0000);
    assert_eq!(convert(Op::ToF64, Type::F32, 0xff80_0003), 0xfff8_0000_6000_0000);
}
