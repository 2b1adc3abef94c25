//! What each vector operation computes. Integers are worked out exactly, apart from how any back end does it.

use super::{eval, truth};
use crate::lir::{Datum, Lanes, Op, VectorOp, VectorShape};

/// The result of `op`, whose unused `operands` are ignored.
pub(crate) fn eval_vector(op: VectorOp, lanes: Lanes, operands: [Datum; 3]) -> Datum {
    use VectorOp::*;
    let ([x, y, z], source, count) = (operands.map(Datum::bits), op.source(lanes), lanes.count());
    let byte = |vector, index: u64| Lanes::I8.get(vector, index as usize);
    Datum::from(match op {
        Extract | ExtractU => return lanes.datum(x, y as usize, op.is_signed()),
        AnyTrue => return truth(x != 0),
        AllTrue => return truth((0..count).all(|lane| lanes.get(x, lane) != 0)),
        Bitmask => return Datum::I32((0..count).map(|lane| i32::from(lanes.get_signed(x, lane) < 0) << lane).sum()),
        Splat => lanes.splat(x as u64),
        Replace => lanes.build(|lane| if lane == z as usize % count { y as u64 } else { lanes.get(x, lane) }),
        Shuffle => lanes.build(|lane| byte(if lanes.get(z, lane) & 16 == 0 { x } else { y }, lanes.get(z, lane))),
        Swizzle => lanes.build(|lane| if lanes.get(y, lane) < 16 { byte(x, lanes.get(y, lane)) } else { 0 }),
        Not => !x,
        And => x & y,
        AndNot => x & !y,
        Or => x | y,
        Xor => x ^ y,
        BitSelect => x & z | y & !z,
        _ if lanes.is_int() && source.is_int() => lanes.build(|lane| integer(op, lanes, [x, y], lane) as u64),
        _ => lanes.build(|lane| if lane < source.count() { float(op, lanes, [x, y], lane) } else { 0 }),
    })
}

/// Lane number `lane` of the result, before it wraps.
fn integer(op: VectorOp, lanes: Lanes, [xs, ys]: [u128; 2], lane: usize) -> i128 {
    use VectorOp::*;
    let (source, count, shift) = (op.source(lanes), lanes.count(), ys as u32 % lanes.bits());
    let get = |vector, index| -> i128 {
        if op.is_signed() { source.get_signed(vector, index).into() } else { source.get(vector, index).into() }
    };
    let (x, y, product) = (get(xs, lane), get(ys, lane), |index| get(xs, index).wrapping_mul(get(ys, index)));
    let signed = |exact: i128| exact.clamp(-i128::from(lanes.sign()), i128::from(lanes.sign()) - 1);
    let unsigned = |exact: i128| exact.clamp(0, lanes.mask().into());
    let of_both = || get(if lane < count / 2 { xs } else { ys }, lane);
    match op {
        Eq => -i128::from(x == y),
        Ne => -i128::from(x != y),
        Lt | LtU => -i128::from(x < y),
        Gt | GtU => -i128::from(x > y),
        Le | LeU => -i128::from(x <= y),
        Ge | GeU => -i128::from(x >= y),
        Add => x + y,
        Sub => x - y,
        Mul | MulLow | MulLowU => product(lane),
        AddSat => signed(x + y),
        AddSatU => unsigned(x + y),
        SubSat => signed(x - y),
        SubSatU => unsigned(x - y),
        Min | MinU => x.min(y),
        Max | MaxU => x.max(y),
        AverageU => (x + y + 1) / 2,
        MulQ15 => signed((x * y + 0x4000) >> 15),
        Neg => -x,
        Abs => x.abs(),
        CountOnes => x.count_ones().into(),
        Shl => x << shift,
        Shr | ShrU => x >> shift,
        Narrow => signed(of_both()),
        NarrowU => unsigned(of_both()),
        ExtendLow | ExtendLowU => x,
        ExtendHigh | ExtendHighU => get(xs, count + lane),
        MulHigh | MulHighU => product(count + lane),
        MulEven | MulEvenU => product(2 * lane),
        MulOdd | MulOddU => product(2 * lane + 1),
        AddPairs | AddPairsU => get(xs, 2 * lane) + get(xs, 2 * lane + 1),
        Dot => product(2 * lane) + product(2 * lane + 1),
        _ => unreachable!("there is no {op:?} of integers"),
    }
}

/// The bits of lane number `lane` of the result, where the operands or the result are floating point.
fn float(op: VectorOp, lanes: Lanes, vectors: [u128; 2], lane: usize) -> u64 {
    let [x, y] = vectors.map(|vector| op.source(lanes).datum(vector, lane, false));
    let apply = |op, operands: &[Datum]| eval(op, operands).expect("floating point does not trap").bits() as u64;
    match (op.scalar(lanes), op.shape()) {
        (Some(op), VectorShape::Unary) => apply(op, &[x]),
        (Some(op), VectorShape::Compare) => apply(op, &[x, y]).wrapping_neg(),
        (Some(op), _) => apply(op, &[x, y]),
        (None, _) => {
            let prefers_second = apply(if op == VectorOp::PseudoMin { Op::Lt } else { Op::Gt }, &[y, x]) == 1;
            if prefers_second { y } else { x }.bits() as u64
        }
    }
}
