//! Has the decoder call the translator, so that the commonest instructions are told apart only once.

use wasmparser::{Operator, VisitOperator, VisitSimdOperator, for_each_visit_operator, for_each_visit_simd_operator};

use super::Translator;
use crate::wasm::Result;

macro_rules! visits {
    ($(@$proposal:ident $operator:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {
        $(fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            self.step(Operator::$operator $({ $($arg),* })?)
        })*
    };
}

impl<'a> VisitOperator<'a> for Translator<'_, '_> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Result<()>>> {
        Some(self)
    }

    for_each_visit_operator!(visits);
}

impl<'a> VisitSimdOperator<'a> for Translator<'_, '_> {
    for_each_visit_simd_operator!(visits);
}
