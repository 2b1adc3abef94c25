//! The functions that LIR text can call without declaring them. `runtime` holds their behaviour.

use super::{Signature, Type};
use crate::named::named;
use crate::target::Target;

named! {
    /// One of lirasm's built-in functions. Those named `call…` exist to test calling conventions.
    pub enum Builtin("builtin") {
        /// Prints a string that ends in a zero byte, and a newline.
        Puts = "puts",
        /// Prints a signed integer and a newline.
        Printi = "printi",
        /// Allocates memory, or gives null.
        Malloc = "malloc",
        /// Gives back memory from `malloc`.
        Free = "free",
        /// The sine of a double.
        Sin = "sin",
        /// `a + b*c - d + e/f - g*h`, on doubles.
        Calld1 = "calld1",
        /// `calld1` on singles.
        Callf1 = "callf1",
        /// The sum of the doubles over the sum of the integers, of `(i d d i i d)`.
        Callid1 = "callid1",
        /// The same of `(i i i d)`.
        Callid2 = "callid2",
        /// The same of `(i i d i d d)`.
        Callid3 = "callid3",
        /// `callid1` on singles.
        Callif1 = "callif1",
        /// `callid2` on singles.
        Callif2 = "callif2",
        /// `callid3` on singles.
        Callif3 = "callif3",
        /// `callid1` on float4s.
        Callif4x1 = "callif4_1",
        /// `callid2` on float4s.
        Callif4x2 = "callif4_2",
        /// `callid3` on float4s.
        Callif4x3 = "callif4_3",
        /// The square root of each lane.
        Callf4Sqrt = "callf4_sqrt",
        /// `(u + v) / (a + e/b + c - m*n)`, of `(a: f, m: i, b: d, u: f4, n: i, c: d, e: f, v: f4)`.
        Callf4Mt = "callf4_mt",
    }
}

impl Builtin {
    /// The builtin called `name`.
    pub fn from_name(name: &str) -> Option<Builtin> {
        Builtin::ALL.iter().copied().find(|builtin| builtin.name() == name)
    }

    /// What it takes and gives on `target`.
    pub fn signature(self, target: Target) -> Signature {
        use Type::{F32, F32x4, F64, I32};
        let pointer = Type::pointer(target);
        let giving = |result, params: &[Type]| Signature::new(params, Some(result));
        let first = |t| giving(t, &[I32, t, t, I32, I32, t]);
        let second = |t| giving(t, &[I32, I32, I32, t]);
        let third = |t| giving(t, &[I32, I32, t, I32, t, t]);
        match self {
            Builtin::Puts => giving(I32, &[pointer]),
            Builtin::Printi => Signature::new(&[I32], None),
            Builtin::Malloc => giving(pointer, &[pointer]),
            Builtin::Free => Signature::new(&[pointer], None),
            Builtin::Sin => giving(F64, &[F64]),
            Builtin::Calld1 => giving(F64, &[F64; 8]),
            Builtin::Callf1 => giving(F32, &[F32; 8]),
            Builtin::Callid1 => first(F64),
            Builtin::Callid2 => second(F64),
            Builtin::Callid3 => third(F64),
            Builtin::Callif1 => first(F32),
            Builtin::Callif2 => second(F32),
            Builtin::Callif3 => third(F32),
            Builtin::Callif4x1 => first(F32x4),
            Builtin::Callif4x2 => second(F32x4),
            Builtin::Callif4x3 => third(F32x4),
            Builtin::Callf4Sqrt => giving(F32x4, &[F32x4]),
            Builtin::Callf4Mt => giving(F32x4, &[F32, I32, F64, F32x4, I32, F64, F32, F32x4]),
        }
    }
}
