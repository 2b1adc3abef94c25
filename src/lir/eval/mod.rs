//! What each operation computes. The folder and the interpreter share it, so they cannot disagree.
//!
//! Results do not depend on the host. Arithmetic passes on its first NaN operand, and a NaN that it makes is positive,
//! as on PowerPC.

#[cfg(test)]
mod tests;
#[cfg(feature = "std")]
mod vector;

#[cfg(feature = "std")]
pub(crate) use vector::eval_vector;

use super::{Datum, Op, Trap};

/// The result of an operation that needs neither memory nor control flow. An overflow operation gives its wrapped result.
///
/// # Panics
/// If `op` is of another kind, or the operands are not those of one of its forms.
#[inline]
pub(crate) fn eval(op: Op, operands: &[Datum]) -> Result<Datum, Trap> {
    use Datum::*;
    Ok(match *operands {
        [I32(x), I32(y)] if op == Op::FromWords => F64(f64::from_bits(u64::from(y as u32) << 32 | u64::from(x as u32))),
        [I32(x), I32(y)] => word::binary(op, x, y)?,
        [I64(x), I64(y)] => quad::binary(op, x, y)?,
        [I64(x), I32(count)] => quad::binary(op, x, count.into())?,
        [F32(x), F32(y)] => single::binary(op, x, y),
        [F64(x), F64(y)] => double::binary(op, x, y),
        [F32x4(x), F32x4(y)] if op == Op::Eq => truth(x == y),
        [F32x4(x), F32x4(y)] => F32x4(core::array::from_fn(|lane| single::arithmetic(op, x[lane], y[lane]))),
        [I32(x)] => word::unary(op, x),
        [I64(x)] => quad::unary(op, x),
        [F32(x)] => single::unary(op, x),
        [F64(x)] => double::unary(op, x),
        [F32x4(lanes)] => match op {
            Op::LaneX => F32(lanes[0]),
            Op::LaneY => F32(lanes[1]),
            Op::LaneZ => F32(lanes[2]),
            Op::LaneW => F32(lanes[3]),
            _ => F32x4(lanes.map(|lane| single::function(op, lane))),
        },
        // Only the interpreter asks for these, so a freestanding library has no software multiply-add.
        #[cfg(feature = "std")]
        [F32(x), F32(y), F32(z)] => F32(single::multiply_add(x, y, z)),
        #[cfg(feature = "std")]
        [F64(x), F64(y), F64(z)] => F64(double::multiply_add(x, y, z)),
        [I32(0), _, if_false] => if_false,
        [I32(_), if_true, _] => if_true,
        _ => no_such_form(op),
    })
}

/// The result of an `AddCarry` or a `SubBorrow`, and its carry out.
#[cfg(feature = "std")]
pub(crate) fn carrying(op: Op, [x, y, carry]: [Datum; 3]) -> [Datum; 2] {
    let term = y.bits() + u128::from(carry != Datum::I32(0));
    let exact = if op == Op::AddCarry { x.bits() + term } else { x.bits().wrapping_sub(term) };
    [Datum::from_bits(x.ty(), exact), truth(exact >> x.ty().bits() != 0)]
}

/// Whether an overflow operation takes its first edge.
pub(crate) fn overflows(op: Op, x: Datum, y: Datum) -> bool {
    match (x, y) {
        (Datum::I32(x), Datum::I32(y)) => word::overflows(op, x, y),
        (Datum::I64(x), Datum::I64(y)) => quad::overflows(op, x, y),
        _ => no_such_form(op),
    }
}

#[cold]
fn no_such_form(op: Op) -> ! {
    panic!("{op:?} cannot be evaluated on these operands")
}

fn truth(holds: bool) -> Datum {
    Datum::I32(holds.into())
}

/// The comparisons that signed integers and floating point have in common.
#[inline]
fn compare<T: PartialOrd>(op: Op, x: T, y: T) -> Option<Datum> {
    Some(truth(match op {
        Op::Eq => x == y,
        Op::Ne => x != y,
        Op::Lt => x < y,
        Op::Gt => x > y,
        Op::Le => x <= y,
        Op::Ge => x >= y,
        _ => return None,
    }))
}

macro_rules! integer {
    ($module:ident, $signed:ty, $unsigned:ty, $wide:ty) => {
        mod $module {
            use super::*;

            #[inline]
            pub fn binary(op: Op, x: $signed, y: $signed) -> Result<Datum, Trap> {
                let (ux, uy) = (x as $unsigned, y as $unsigned);
                let signed_trap = if y == 0 { Trap::DivisionByZero } else { Trap::DivisionOverflow };
                Ok(Datum::from(match op {
                    Op::Add | Op::AddOverflow => x.wrapping_add(y),
                    Op::Sub | Op::SubOverflow => x.wrapping_sub(y),
                    Op::Mul | Op::MulOverflow => x.wrapping_mul(y),
                    Op::Div => x.checked_div(y).ok_or(signed_trap)?,
                    Op::Rem => x.checked_rem(y).ok_or(signed_trap)?,
                    Op::DivU => ux.checked_div(uy).ok_or(Trap::DivisionByZero)? as $signed,
                    Op::RemU => ux.checked_rem(uy).ok_or(Trap::DivisionByZero)? as $signed,
                    Op::DivNoTrap | Op::DivUNoTrap if y == 0 => 0,
                    Op::RemNoTrap | Op::RemUNoTrap if y == 0 => x,
                    Op::DivNoTrap => x.wrapping_div(y),
                    Op::RemNoTrap => x.wrapping_rem(y),
                    Op::DivUNoTrap => (ux / uy) as $signed,
                    Op::RemUNoTrap => (ux % uy) as $signed,
                    Op::MulHigh => ((x as $wide * y as $wide) >> <$signed>::BITS) as $signed,
                    Op::MulHighU => ((ux as $wide).wrapping_mul(uy as $wide) >> <$signed>::BITS) as $signed,
                    Op::Min => x.min(y),
                    Op::Max => x.max(y),
                    Op::MinU => ux.min(uy) as $signed,
                    Op::MaxU => ux.max(uy) as $signed,
                    Op::And => x & y,
                    Op::Or => x | y,
                    Op::Xor => x ^ y,
                    Op::Shl => x.wrapping_shl(y as u32),
                    Op::Shr => x.wrapping_shr(y as u32),
                    Op::ShrU => ux.wrapping_shr(y as u32) as $signed,
                    Op::RotateLeft => x.rotate_left(y as u32),
                    Op::RotateRight => x.rotate_right(y as u32),
                    Op::LtU => return Ok(truth(ux < uy)),
                    Op::GtU => return Ok(truth(ux > uy)),
                    Op::LeU => return Ok(truth(ux <= uy)),
                    Op::GeU => return Ok(truth(ux >= uy)),
                    Op::Carry => return Ok(truth(ux.checked_add(uy).is_none())),
                    _ => return Ok(compare(op, x, y).unwrap_or_else(|| no_such_form(op))),
                }))
            }

            pub fn unary(op: Op, x: $signed) -> Datum {
                match op {
                    Op::Neg => x.wrapping_neg().into(),
                    Op::Abs => x.wrapping_abs().into(),
                    Op::Not => (!x).into(),
                    Op::LeadingZeros => (x.leading_zeros() as $signed).into(),
                    Op::TrailingZeros => (x.trailing_zeros() as $signed).into(),
                    Op::CountOnes => (x.count_ones() as $signed).into(),
                    Op::ByteSwap => x.swap_bytes().into(),
                    Op::Extend8 => (x as i8 as $signed).into(),
                    Op::Extend16 => (x as i16 as $signed).into(),
                    Op::ToI32 => Datum::I32(x as i32),
                    Op::ToI64 => Datum::I64(x as i64),
                    Op::UToI64 => Datum::I64(x as $unsigned as i64),
                    Op::ToF32 => Datum::F32(x as f32),
                    Op::UToF32 => Datum::F32(x as $unsigned as f32),
                    Op::ToF64 => Datum::F64(x as f64),
                    Op::UToF64 => Datum::F64(x as $unsigned as f64),
                    Op::AsF32 => Datum::F32(f32::from_bits(x as u32)),
                    Op::AsF64 => Datum::F64(f64::from_bits(x as u64)),
                    _ => no_such_form(op),
                }
            }

            pub fn overflows(op: Op, x: $signed, y: $signed) -> bool {
                match op {
                    Op::AddOverflow => x.checked_add(y).is_none(),
                    Op::SubOverflow => x.checked_sub(y).is_none(),
                    Op::MulOverflow => x.checked_mul(y).is_none(),
                    _ => no_such_form(op),
                }
            }
        }
    };
}

integer!(word, i32, u32, i64);
integer!(quad, i64, u64, i128);

macro_rules! float {
    ($module:ident, $float:ty) => {
        mod $module {
            use super::*;

            type Maths = libm::Libm<$float>;

            #[inline]
            pub fn binary(op: Op, x: $float, y: $float) -> Datum {
                compare(op, x, y).unwrap_or_else(|| arithmetic(op, x, y).into())
            }

            #[inline]
            pub fn arithmetic(op: Op, x: $float, y: $float) -> $float {
                let result = match op {
                    Op::Add => x + y,
                    Op::Sub => x - y,
                    Op::Mul => x * y,
                    Op::Div => x / y,
                    Op::Min | Op::Max if x.is_nan() || y.is_nan() => <$float>::NAN,
                    Op::Min => core::cmp::min_by(x, y, <$float>::total_cmp),
                    Op::Max => core::cmp::max_by(x, y, <$float>::total_cmp),
                    Op::CopySign => return x.copysign(y),
                    _ => no_such_form(op),
                };
                if result.is_nan() { nan_from(if x.is_nan() { x } else { y }) } else { result }
            }

            #[cfg(feature = "std")]
            pub fn multiply_add(x: $float, y: $float, z: $float) -> $float {
                let result = Maths::fma(x, y, z);
                if result.is_nan() { nan_from([x, z].into_iter().find(|it| it.is_nan()).unwrap_or(y)) } else { result }
            }

            pub fn function(op: Op, x: $float) -> $float {
                let result = match op {
                    Op::Neg => return -x,
                    Op::Abs => return x.abs(),
                    Op::Sqrt => Maths::sqrt(x),
                    Op::Floor => Maths::floor(x),
                    Op::Ceil => Maths::ceil(x),
                    Op::Trunc => Maths::trunc(x),
                    Op::Nearest => Maths::rint(x),
                    _ => no_such_form(op),
                };
                if result.is_nan() { nan_from(x) } else { result }
            }

            pub fn unary(op: Op, x: $float) -> Datum {
                let bits = x.to_bits() as u64;
                // A NaN that changes precision keeps its sign and the top of its fraction.
                let (sign, fraction) = (u64::from(x.is_sign_negative()), bits << (65 - <$float>::MANTISSA_DIGITS));
                match op {
                    // PowerPC and x86 agree on a NaN. Beyond the range, this follows PowerPC.
                    Op::ToI32 if x.is_nan() => Datum::I32(i32::MIN),
                    Op::ToI64 if x.is_nan() => Datum::I64(i64::MIN),
                    Op::ToI32 | Op::SaturateI32 => Datum::I32(x as i32),
                    Op::ToI64 | Op::SaturateI64 => Datum::I64(x as i64),
                    Op::SaturateU32 => Datum::I32(x as u32 as i32),
                    Op::SaturateU64 => Datum::I64(x as u64 as i64),
                    Op::ToF32 if x.is_nan() => {
                        Datum::F32(f32::from_bits((sign << 31 | 0x1ff << 22 | fraction >> 41) as u32))
                    }
                    Op::ToF64 if x.is_nan() => Datum::F64(f64::from_bits(sign << 63 | 0xfff << 51 | fraction >> 12)),
                    Op::ToF32 => Datum::F32(x as f32),
                    Op::ToF64 => Datum::F64(x as f64),
                    Op::AsI32 | Op::LowWord => Datum::I32(bits as i32),
                    Op::AsI64 => Datum::I64(bits as i64),
                    Op::HighWord => Datum::I32((bits >> 32) as i32),
                    Op::Splat => Datum::F32x4([x as f32; 4]),
                    _ => function(op, x).into(),
                }
            }

            /// `operand` made quiet if it is a NaN, and otherwise the default NaN.
            pub fn nan_from(operand: $float) -> $float {
                let quiet = 1 << (<$float>::MANTISSA_DIGITS - 2);
                <$float>::from_bits(if operand.is_nan() { operand } else { <$float>::INFINITY }.to_bits() | quiet)
            }
        }
    };
}

float!(single, f32);
float!(double, f64);
