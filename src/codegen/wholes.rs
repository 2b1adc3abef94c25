//! The types that a function takes and passes, as the client gave them, before legalisation split any.

use alloc::vec::Vec;

use super::code::Code;
use super::convention::parts;
use crate::entity::{Span, sort};
use crate::lir::{Function, Inst, Op, Type};
use crate::target::Target;

/// The exits that pass a vector, or something that is split.
#[derive(Default)]
pub(crate) struct SplitExits {
    /// In order of number, each with where its types start and end.
    exits: Vec<(u32, u32, u32)>,
    types: Vec<Type>,
}

#[derive(Clone, Copy)]
pub(crate) struct Wholes<'a> {
    source: &'a Function,
    split: &'a SplitExits,
    may_be_split: bool,
}

impl<'a> Wholes<'a> {
    /// `legal` is what became of `source`.
    #[inline]
    pub fn of(source: &'a Function, legal: &Function, target: Target, split: &'a mut SplitExits) -> Wholes<'a> {
        split.exits.clear();
        split.types.clear();
        for &exit in source.exits.iter().filter(|_| !core::ptr::eq(source, legal)) {
            let types = source.exit_values(exit).iter().map(|&value| source.type_of(value));
            if types.clone().any(|ty| ty.is_vector() || parts(target, ty).len() > 1) {
                let Span { start, end } = Span::append(&mut split.types, types);
                split.exits.push((source.insts[exit].imm as u32, start, end));
            }
        }
        if split.exits.len() > 1 {
            sort(&mut split.exits);
        }
        Wholes { source, split, may_be_split: !core::ptr::eq(source, legal) }
    }

    pub fn may_be_split(&self) -> bool {
        self.may_be_split
    }

    pub fn params(&self) -> &'a [Type] {
        &self.source.signature.params
    }

    /// What a call or an exit passes. It is empty for an exit that passes nothing split.
    #[inline]
    pub fn passed(&self, inst: &Inst) -> &'a [Type] {
        match inst.op {
            Op::Call | Op::TailCall => &self.source.callees[inst.callee()].signature.params,
            _ => self.split_exit(inst.imm as u32).unwrap_or_default(),
        }
    }

    pub fn restore_exits(&self, code: &mut Code) {
        for exit in code.exits.iter_mut().filter(|_| !self.split.exits.is_empty()) {
            if let Some(types) = self.split_exit(exit.number) {
                exit.types = Span::append(&mut code.exit_types, types.iter().copied());
            }
        }
    }

    fn split_exit(&self, number: u32) -> Option<&'a [Type]> {
        let SplitExits { exits, types } = self.split;
        exits
            .binary_search_by_key(&number, |exit| exit.0)
            .ok()
            .map(|index| &types[exits[index].1 as usize..exits[index].2 as usize])
    }
}
