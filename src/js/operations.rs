//! Each operation as JavaScript. An `i` is a signed number, a `q` a signed BigInt, a `v128` an unsigned one, and a float4
//! an array.

use alloc::format;
use alloc::string::{String, ToString};

use crate::lir::{Datum, Op, Shape, Type};

/// An expression in which each of these stands once at most, so that the operands can be any expressions.
///
/// | Mark | Stands for |
/// |---|---|
/// | `#0`, `#1` | An operand, as an argument |
/// | `@0`, `@1` | The same beside an operator |
/// | `~0`, `~1` | The same, but a sum need not have wrapped yet |
/// | `^0`, `^1` | The same as an unsigned integer |
/// | `#L` | The line |
///
/// A comparison gives a boolean. `can_trap` is false for a division that is known not to.
pub(super) fn template(op: Op, ty: Type, can_trap: bool) -> String {
    let operator = operator(op);
    match ty {
        _ if op.shape() == Shape::Compare => match op {
            Op::Eq if ty == Type::F32x4 => "sameLanes(#0, #1)".into(),
            Op::Carry => format!("^0 + ^1 > {}", if ty == Type::I32 { "0xffffffff" } else { "0xffffffffffffffffn" }),
            Op::LtU | Op::GtU | Op::LeU | Op::GeU => format!("^0 {operator} ^1"),
            _ => format!("@0 {operator} @1"),
        },
        Type::I32 => word(op, operator, can_trap),
        Type::I64 => quad(op, operator),
        Type::F32x4 => match op {
            Op::LaneX => "@0[0]".into(),
            Op::LaneY => "@0[1]".into(),
            Op::LaneZ => "@0[2]".into(),
            Op::LaneW => "@0[3]".into(),
            Op::Neg => "negateLanes(#0)".into(),
            Op::Abs => "absLanes(#0)".into(),
            Op::Sqrt => "lanes(Math.sqrt, #0)".into(),
            Op::Min => "lanes(Math.min, #0, #1)".into(),
            Op::Max => "lanes(Math.max, #0, #1)".into(),
            _ => format!("lanes((x, y) => x {operator} y, #0, #1)"),
        },
        // A double has enough bits that rounding its result again gives the nearest single.
        Type::F32 if matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt) => {
            format!("Math.fround({})", float(op, operator))
        }
        _ => float(op, operator),
    }
}

pub(super) fn operator(op: Op) -> &'static str {
    match op.unchecked() {
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul => "*",
        Op::Div | Op::DivU | Op::DivNoTrap | Op::DivUNoTrap => "/",
        Op::Rem | Op::RemU => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::Eq => "===",
        Op::Ne => "!==",
        Op::Lt | Op::LtU => "<",
        Op::Gt | Op::GtU => ">",
        Op::Le | Op::LeU => "<=",
        Op::Ge | Op::GeU => ">=",
        _ => "",
    }
}

fn word(op: Op, operator: &str, can_trap: bool) -> String {
    match op {
        Op::Add | Op::Sub => return format!("(@0 {operator} @1) | 0"),
        Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr => return format!("~0 {operator} ~1"),
        Op::Div if can_trap => "divide(#0, #1, #L)",
        Op::Rem if can_trap => "remainder(#0, #1, #L)",
        Op::DivU | Op::RemU if can_trap => return format!("(^0 {operator} divisor(^1, #L)) | 0"),
        Op::Div | Op::Rem | Op::DivNoTrap => return format!("(@0 {operator} @1) | 0"),
        Op::DivU | Op::RemU | Op::DivUNoTrap => return format!("(^0 {operator} ^1) | 0"),
        Op::RemNoTrap => "safeRemainder(#0, #1)",
        Op::RemUNoTrap => "safeRemainder(^0, ^1)",
        Op::Mul => "Math.imul(#0, #1)",
        Op::MulHigh => "multiplyHigh(#0, #1)",
        Op::MulHighU => "multiplyHigh(^0, ^1)",
        Op::Min => "Math.min(#0, #1)",
        Op::Max => "Math.max(#0, #1)",
        Op::MinU => "Math.min(^0, ^1) | 0",
        Op::MaxU => "Math.max(^0, ^1) | 0",
        Op::ShrU => "(~0 >>> ~1) | 0",
        Op::RotateLeft => "rotateLeft(#0, #1)",
        Op::RotateRight => "rotateRight(#0, #1)",
        Op::Neg => "-@0 | 0",
        Op::Abs => "Math.abs(#0) | 0",
        Op::Not => "~~0",
        Op::LeadingZeros => "Math.clz32(#0)",
        Op::TrailingZeros => "trailingZeros(#0)",
        Op::CountOnes => "countOnes(#0)",
        Op::ByteSwap => "byteSwap(#0)",
        Op::Extend8 => "(~0 << 24) >> 24",
        Op::Extend16 => "(~0 << 16) >> 16",
        Op::ToI64 => "BigInt(#0)",
        Op::UToI64 => "BigInt(^0)",
        Op::ToF32 => "Math.fround(#0)",
        Op::UToF32 => "Math.fround(^0)",
        Op::ToF64 => "@0",
        Op::UToF64 => "^0",
        Op::AsF32 => "singleOfBits(#0)",
        Op::FromWords => "doubleOfWords(#0, #1)",
        _ => unreachable!("there is no {op:?} of an `i`"),
    }
    .into()
}

fn quad(op: Op, operator: &str) -> String {
    let wrapped = |exact: &str| format!("BigInt.asIntN(64, {exact})");
    match op {
        Op::Add | Op::Sub | Op::Mul => return wrapped(&format!("@0 {operator} @1")),
        Op::And | Op::Or | Op::Xor => return format!("@0 {operator} @1"),
        Op::DivU | Op::RemU => return wrapped(&format!("^0 {operator} divisor(^1, #L)")),
        Op::MulHighU => return wrapped("(^0 * ^1) >> 64n"),
        Op::Shl => return wrapped("@0 << BigInt(~1 & 63)"),
        Op::ShrU => return wrapped("^0 >> BigInt(~1 & 63)"),
        Op::Neg => return wrapped("-@0"),
        Op::Shr => "@0 >> BigInt(~1 & 63)",
        Op::MulHigh => "(@0 * @1) >> 64n",
        Op::Div => "divide64(#0, #1, #L)",
        Op::Rem => "remainder64(#0, #1, #L)",
        Op::DivNoTrap => "safeDivide64(#0, #1)",
        Op::DivUNoTrap => "safeDivide64(^0, ^1)",
        Op::RemNoTrap => "safeRemainder64(#0, #1)",
        Op::RemUNoTrap => "safeRemainder64(^0, ^1)",
        Op::Min => "min64(#0, #1)",
        Op::Max => "max64(#0, #1)",
        Op::MinU => "min64(^0, ^1)",
        Op::MaxU => "max64(^0, ^1)",
        Op::RotateLeft => "rotateLeft64(#0, #1)",
        Op::RotateRight => "rotateLeft64(#0, -@1)",
        Op::Abs => "abs64(#0)",
        Op::Not => "~@0",
        Op::LeadingZeros => "leadingZeros64(#0)",
        Op::TrailingZeros => "trailingZeros64(#0)",
        Op::CountOnes => "countOnes64(#0)",
        Op::ByteSwap => "byteSwap64(#0)",
        Op::ToI32 => "Number(BigInt.asIntN(32, #0))",
        Op::ToF32 => "singleOf64(#0)",
        Op::UToF32 => "singleOf64(^0)",
        Op::ToF64 => "Number(#0)",
        Op::UToF64 => "Number(^0)",
        Op::AsF64 => "doubleOfBits(#0)",
        _ => unreachable!("there is no {op:?} of a `q`"),
    }
    .into()
}

fn float(op: Op, operator: &str) -> String {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Div => return format!("@0 {operator} @1"),
        Op::Min => "Math.min(#0, #1)",
        Op::Max => "Math.max(#0, #1)",
        Op::CopySign => "copySign(#0, #1)",
        Op::Neg => "-@0",
        Op::Abs => "Math.abs(#0)",
        Op::Sqrt => "Math.sqrt(#0)",
        Op::Floor => "Math.floor(#0)",
        Op::Ceil => "Math.ceil(#0)",
        Op::Trunc => "Math.trunc(#0)",
        Op::Nearest => "nearest(#0)",
        Op::ToI32 => "@0 | 0",
        Op::ToF32 => "Math.fround(#0)",
        Op::ToF64 => "@0",
        Op::SaturateI32 => "saturate(#0, -0x80000000, 0x7fffffff)",
        Op::SaturateU32 => "saturate(#0, 0, 0xffffffff)",
        Op::ToI64 | Op::SaturateI64 => "saturate64(#0, -0x8000000000000000n, 0x7fffffffffffffffn)",
        Op::SaturateU64 => "saturate64(#0, 0n, 0xffffffffffffffffn)",
        Op::AsI32 => "bitsOfSingle(#0)",
        Op::AsI64 => "bitsOfDouble(#0)",
        Op::LowWord => "lowWord(#0)",
        Op::HighWord => "highWord(#0)",
        Op::Splat => "splat(#0)",
        _ => unreachable!("there is no {op:?} of a number"),
    }
    .into()
}

/// Whether `op` computes with numbers, so that it neither reveals a NaN operand's bits nor promises its result's.
pub(super) fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    op.shape() == Shape::Compare
        || matches!(op, Add | Sub | Mul | Div | MulAdd | Sqrt | Min | Max | Floor | Ceil | Trunc | Nearest)
        || matches!(op, ToI32 | ToI64 | ToF32 | UToF32 | ToF64 | SaturateI32 | SaturateU32 | SaturateI64 | SaturateU64)
}

/// A load from `address`, or else a store of `value` there. A single is tested for a NaN only if its `bits_matter`.
pub(super) fn access(op: Op, ty: Type, address: &str, value: Option<&str>, bits_matter: bool) -> String {
    let (verb, value) = value.map_or(("get", String::new()), |value| ("set", format!(", {value}")));
    let (kind, order) = match (op, ty) {
        (Op::Load, Type::F32x4) => return format!("loadLanes(view, {address})"),
        (Op::Store, Type::F32x4) => return format!("storeLanes(view, {address}{value})"),
        (Op::Load, Type::V128) => return format!("load128(view, {address})"),
        (Op::Store, Type::V128) => return format!("store128(view, {address}{value})"),
        (Op::Load, Type::F32) if bits_matter => return format!("loadSingle(view, {address})"),
        (Op::Store, Type::F32) if bits_matter => return format!("storeSingle(view, {address}{value})"),
        (Op::Load8 | Op::Store8, _) => ("Int8", ""),
        (Op::Load8U, _) => ("Uint8", ""),
        (Op::Load16 | Op::Store16, _) => ("Int16", ", true"),
        (Op::Load16U, _) => ("Uint16", ", true"),
        (_, Type::I32) => ("Int32", ", true"),
        (_, Type::I64) => ("BigInt64", ", true"),
        (_, Type::F32) => ("Float32", ", true"),
        _ => ("Float64", ", true"),
    };
    format!("view.{verb}{kind}({address}{value}{order})")
}

pub(super) fn literal(datum: Datum) -> String {
    match datum {
        Datum::I32(x) => x.to_string(),
        Datum::I64(x) => format!("{x}n"),
        Datum::F32(x) if x.is_nan() => format!("singleOfBits({:#x})", x.to_bits()),
        Datum::F64(x) if x.is_nan() => format!("doubleOfWords({:#x}, {:#x})", x.to_bits() as u32, x.to_bits() >> 32),
        Datum::F32(x) => number(x.into()),
        Datum::F64(x) => number(x),
        Datum::V128(_) => format!("{:#x}n", datum.bits()),
        Datum::F32x4(lanes) => {
            array(&lanes.map(|lane| literal(Datum::F32(lane))).join(", "), lanes.iter().any(|lane| lane.is_nan()))
        }
    }
}

/// An array of `items`, which are separated by commas.
pub(super) fn array(items: &str, may_hold_nan: bool) -> String {
    if may_hold_nan { format!("boxed({items})") } else { format!("[{items}]") }
}

fn number(x: f64) -> String {
    match x {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => format!("{x:?}"),
    }
}
