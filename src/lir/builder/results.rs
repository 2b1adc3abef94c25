//! Several results. As in C, all but the first travel through an area whose address is the last argument.

use alloc::vec::Vec;

use super::Builder;
use crate::lir::{Access, CalleeId, Mistake, Op, Type, Value};

impl Builder {
    /// Ends the block by returning a value for each of the signature's [results](crate::lir::Signature::with_further_results).
    pub fn ret_all(&mut self, results: &[Value]) {
        let signature = self.function.signature.clone();
        let expected = signature.results.len() + signature.further.len();
        if results.len() != expected {
            self.fail(Mistake::WrongCount { expected, found: results.len() });
        }
        for ((expected, offset), (operand, &value)) in
            signature.further_results().zip(results.iter().enumerate().skip(1))
        {
            if let Some(found) = self.type_of(value).filter(|&found| found != expected) {
                self.fail(Mistake::WrongType { operand, expected, found });
            }
            let area = self.arg(signature.params.len() - 1);
            // The area is aligned only to 8, and an aligned `v128` needs 16.
            let access = Access::at(offset as i32);
            self.store(Op::Store, value, area, if expected == Type::V128 { access } else { access.aligned() });
        }
        self.ret_first(results.first().copied());
    }

    /// Result number `index`, from 0, of the latest call that has several.
    pub fn result(&mut self, index: usize) -> Value {
        self.results.get(index).copied().unwrap_or_else(|| self.fail(Mistake::NoSuchResult(index)))
    }

    #[inline(always)]
    pub(super) fn has_several_results(&self, callee: CalleeId) -> bool {
        self.function.callees.get(callee).is_some_and(|callee| !callee.signature.further.is_empty())
    }

    #[cold]
    pub(super) fn call_for_several(&mut self, callee: CalleeId, args: &[Value]) -> Option<Value> {
        let signature = self.function.callees[callee].signature.clone();
        let area = self.slot(signature.further_results().last().map_or(0, |(ty, offset)| offset + ty.bytes()));
        let first = self.call_as_it_is(callee, &[args, &[area]].concat());
        let further = signature.further_results().map(|(ty, offset)| self.load(Op::Load, ty, area, offset as i32));
        self.results = first.into_iter().chain(further).collect();
        first
    }

    /// `args`, and the area that this function was given. If it has none, the tail call reports that.
    #[cold]
    pub(super) fn with_own_area(&mut self, args: &[Value]) -> Vec<Value> {
        let signature = &self.function.signature;
        let area = if signature.further.is_empty() { self.address(0) } else { self.arg(signature.params.len() - 1) };
        [args, &[area]].concat()
    }
}
