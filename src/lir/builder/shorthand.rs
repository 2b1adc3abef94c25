//! Short names for the commonest operations.

use super::Builder;
use crate::lir::{Op, Value};

macro_rules! shorthand {
    ($method:ident $operands:tt: $($name:ident $op:ident),*) => {$(
        shorthand!($method $operands $name $op);
    )*};
    ($method:ident ($($operand:ident),*) $name:ident $op:ident) => {
        #[doc = concat!("[`", stringify!($method), "`](Builder::", stringify!($method), ") with [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, $($operand: Value),*) -> Value {
            self.$method(Op::$op, $($operand),*)
        }
    };
}

impl Builder {
    shorthand!(unary(x): neg Neg, not Not);
    shorthand!(binary(x, y): add Add, sub Sub, mul Mul, div Div, rem Rem, and And, or Or, xor Xor);
    shorthand!(binary(x, y): shl Shl, shr Shr, shr_u ShrU);
    shorthand!(binary(x, y): eq Eq, ne Ne, lt Lt, gt Gt, le Le, ge Ge, lt_u LtU, gt_u GtU, le_u LeU, ge_u GeU);
}
