//! Types, and the data that they hold.

use crate::named::named;
use crate::target::{RegClass, Target};

named! {
    /// The type of a value. Integers carry no sign: the operation decides.
    pub enum Type("type") {
        /// A 32-bit integer.
        I32 = "i",
        /// A 64-bit integer.
        I64 = "q",
        /// An IEEE single.
        F32 = "f",
        /// An IEEE double.
        F64 = "d",
        /// Four singles, with lane x at the lowest address.
        F32x4 = "f4",
        /// A 128-bit integer, which each [`VectorOp`](super::VectorOp) divides into lanes.
        V128 = "v128",
    }
}

impl Type {
    /// The integer type of `target`'s addresses.
    pub const fn pointer(target: Target) -> Type {
        if target.word_bytes() == 8 { Type::I64 } else { Type::I32 }
    }

    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        match self {
            Type::I32 | Type::F32 => 4,
            Type::I64 | Type::F64 => 8,
            Type::F32x4 | Type::V128 => 16,
        }
    }

    /// The size in bits.
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Whether it is `I32` or `I64`.
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether it is `F32x4` or `V128`.
    pub const fn is_vector(self) -> bool {
        matches!(self, Type::F32x4 | Type::V128)
    }

    /// Whether it is an integer that takes two of `target`'s registers.
    #[inline]
    pub(crate) const fn is_pair(self, target: Target) -> bool {
        matches!(self, Type::I64) && target.word_bytes() == 4
    }

    pub(crate) const fn class(self) -> RegClass {
        if self.is_int() { RegClass::Int } else { RegClass::Float }
    }
}

/// What a value holds at run time: a constant, an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Datum {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// An IEEE single.
    F32(f32),
    /// An IEEE double.
    F64(f64),
    /// Lanes x, y, z and w.
    F32x4([f32; 4]),
    /// The four words of a 128-bit integer, the least significant first. A `u128` converts into one.
    V128([u32; 4]),
}

impl Datum {
    /// The datum of type `ty` encoded in the low bits of `bits`. Lane x is the lowest.
    pub fn from_bits(ty: Type, bits: u128) -> Datum {
        match ty {
            Type::I32 => Datum::I32(bits as i32),
            Type::I64 => Datum::I64(bits as i64),
            Type::F32 => Datum::F32(f32::from_bits(bits as u32)),
            Type::F64 => Datum::F64(f64::from_bits(bits as u64)),
            Type::F32x4 => Datum::F32x4([0, 32, 64, 96].map(|shift| f32::from_bits((bits >> shift) as u32))),
            Type::V128 => Datum::V128([0, 32, 64, 96].map(|shift| (bits >> shift) as u32)),
        }
    }

    /// The encoding, zero-extended.
    pub fn bits(self) -> u128 {
        match self {
            Datum::I32(x) => (x as u32).into(),
            Datum::I64(x) => (x as u64).into(),
            Datum::F32(x) => x.to_bits().into(),
            Datum::F64(x) => x.to_bits().into(),
            Datum::F32x4(lanes) => join_words(lanes.map(f32::to_bits)),
            Datum::V128(words) => join_words(words),
        }
    }

    /// An address on `target`.
    pub fn pointer(target: Target, address: u64) -> Datum {
        Datum::from_bits(Type::pointer(target), address.into())
    }

    /// The result of type `ty` that a caller gets when its callee takes the unlinked exit `number`.
    pub(crate) fn of_exit(ty: Type, number: u32) -> Datum {
        Datum::from_bits(ty, if ty == Type::I32 { number.into() } else { 0 })
    }

    /// Its type.
    pub const fn ty(self) -> Type {
        match self {
            Datum::I32(_) => Type::I32,
            Datum::I64(_) => Type::I64,
            Datum::F32(_) => Type::F32,
            Datum::F64(_) => Type::F64,
            Datum::F32x4(_) => Type::F32x4,
            Datum::V128(_) => Type::V128,
        }
    }
}

fn join_words(words: [u32; 4]) -> u128 {
    words.iter().rfold(0, |bits, &word| bits << 32 | u128::from(word))
}

impl From<u128> for Datum {
    fn from(bits: u128) -> Datum {
        Datum::from_bits(Type::V128, bits)
    }
}

macro_rules! datum_from {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Datum {
            fn from(x: $rust) -> Datum {
                Datum::$variant(x)
            }
        }
    )*};
}

datum_from!(i32 => I32, i64 => I64, f32 => F32, f64 => F64, [f32; 4] => F32x4);
