//! Numbers.

use core::ops::RangeInclusive;

use super::error::{Parsed, problem};
use super::lexer::Tokens;
use crate::lir::{Datum, Lanes, Type};

impl<'a> Tokens<'a> {
    /// Takes a decimal or hexadecimal integer within `range`. `what` describes it for the error.
    pub fn integer<T>(&mut self, what: &str, range: RangeInclusive<T>) -> Parsed<'a, T>
    where
        T: TryFrom<i128> + PartialOrd + core::fmt::Display,
    {
        let word = self.word(what)?;
        let (negative, unsigned) = split_sign(word);
        let (digits, radix) = hex_digits(unsigned).map_or((unsigned, 10), |digits| (digits, 16));
        if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
            return Err(problem!(word, "expected {what}, but found `{word}`"));
        }
        let number = i128::from_str_radix(digits, radix).ok().map(|n| if negative { -n } else { n });
        number.and_then(|n| T::try_from(n).ok()).filter(|n| range.contains(n)).ok_or_else(|| {
            problem!(word, "`{word}` is out of range: {what} must be from {} to {}", range.start(), range.end())
        })
    }

    /// Takes the literals of a constant.
    pub fn datum(&mut self, ty: Type) -> Parsed<'a, Datum> {
        const Q_MAX: i128 = u64::MAX as i128;
        Ok(match ty {
            Type::I32 => Datum::I32(self.integer("an integer", i64::from(i32::MIN)..=u32::MAX.into())? as i32),
            Type::I64 => Datum::I64(self.integer("an integer", -Q_MAX..=Q_MAX)? as i64),
            Type::F32 => Datum::F32(self.single()?),
            Type::F64 => Datum::F64(self.double()?),
            Type::F32x4 => Datum::F32x4([self.single()?, self.single()?, self.single()?, self.single()?]),
            Type::V128 => self.vector()?.into(),
        })
    }

    /// A lane shape, and a literal for each lane from 0 up.
    fn vector(&mut self) -> Parsed<'a, u128> {
        let word = self.word("a lane shape, such as `i32x4`")?;
        let (lanes, mut bits): (Lanes, _) = (word.parse().map_err(|unknown| problem!(word, "{unknown}"))?, [0; 16]);
        for lane in &mut bits[..lanes.count()] {
            *lane = match lanes {
                Lanes::I8 | Lanes::I16 => self.integer("a lane", -(lanes.sign() as i64)..=lanes.mask() as i64)? as u64,
                _ => self.datum(lanes.scalar())?.bits() as u64,
            };
        }
        Ok(lanes.build(|lane| bits[lane]))
    }

    fn single(&mut self) -> Parsed<'a, f32> {
        let word = self.word("a number")?;
        let number = word.parse().ok().or_else(|| hex_single(word));
        number.ok_or_else(|| problem!(word, "expected a number, but found `{word}`"))
    }

    fn double(&mut self) -> Parsed<'a, f64> {
        let word = self.word("a number")?;
        word.parse().map_err(|_| problem!(word, "expected a decimal number, but found `{word}`"))
    }
}

/// Whether `word` is negative, and the rest of it.
fn split_sign(word: &str) -> (bool, &str) {
    (word.starts_with('-'), word.strip_prefix(['-', '+']).unwrap_or(word))
}

fn hex_digits(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or_else(|| word.strip_prefix("0X"))
}

/// C's `0x1.8p3`.
fn hex_single(word: &str) -> Option<f32> {
    let (negative, unsigned) = split_sign(word);
    let digits = hex_digits(unsigned)?;
    let (digits, exponent) = digits.split_once(['p', 'P']).unwrap_or((digits, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0_u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa < 1 << 48 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A sticky bit keeps the double exact enough that the only rounding is the one to single.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let magnitude = libm::scalbn(mantissa as f64, exponent.clamp(-2000, 2000) as i32) as f32;
    (whole.len() + fraction.len() > 0).then_some(if negative { -magnitude } else { magnitude })
}
