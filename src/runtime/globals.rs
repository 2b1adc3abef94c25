//! What a call through a global means when its signature is not the function's.

use super::Fault;
use crate::lir::{Datum, Signature, Type};

/// The value of a missing argument, for each type.
#[derive(Debug, Default)]
pub(crate) struct Defaults([u128; Type::ALL.len()]);

impl Defaults {
    pub fn set(&mut self, default: Datum) {
        self.0[default.ty() as usize] = default.bits();
    }

    /// The arguments to add when a call with the signature `called` reaches a function that has `defined`. Only the
    /// counts may differ.
    pub fn missing(&self, called: &Signature, defined: &Signature) -> Result<impl Iterator<Item = Datum>, Fault> {
        // Further results go through the last argument, so then the counts matter too.
        let has_area = !called.further.is_empty() || !defined.further.is_empty();
        if has_area && (called.params(), &called.further) != (defined.params(), &defined.further) {
            return Err(Fault::WrongSignature { called: called.clone(), defined: defined.clone() });
        }
        if called.params().iter().zip(defined.params()).any(|(given, taken)| given != taken) {
            return Err(Fault::WrongArguments { expected: defined.params().into(), found: called.params().into() });
        }
        if called.result() != defined.result() {
            return Err(Fault::WrongResult { expected: called.result(), found: defined.result() });
        }
        Ok(defined.params().iter().skip(called.params().len()).map(|&ty| Datum::from_bits(ty, self.0[ty as usize])))
    }
}
