//! The types that a function takes and passes, as the client gave them, before legalisation split any.

use alloc::vec::Vec;

use super::code::Code;
use super::convention::parts;
use crate::entity::Span;
use crate::lir::{Function, Inst, Op, Type};
use crate::target::Target;

/// The exits that pass something that is split.
#[derive(Default)]
pub(crate) struct SplitExits {
    /// In order of number.
    exits: Vec<(u32, Span)>,
    types: Vec<Type>,
}

pub(crate) struct Wholes<'a> {
    source: &'a Function,
    split: &'a SplitExits,
}

impl<'a> Wholes<'a> {
    pub fn of(source: &'a Function, target: Target, split: &'a mut SplitExits) -> Wholes<'a> {
        split.exits.clear();
        split.types.clear();
        for block in source.blocks.ids().filter(|&block| !source.blocks[block].body.is_empty()) {
            let last = source.terminator(block);
            if !matches!(source.insts[last].op, Op::Exit | Op::ExitTable) {
                continue;
            }
            let types = source.exit_values(last).iter().map(|&value| source.type_of(value));
            if types.clone().any(|ty| parts(target, ty).len() > 1) {
                split.exits.push((source.insts[last].imm as u32, Span::append(&mut split.types, types)));
            }
        }
        split.exits.sort_unstable_by_key(|exit| exit.0);
        Wholes { source, split }
    }

    pub fn params(&self) -> &'a [Type] {
        &self.source.signature.params
    }

    /// What a call or an exit passes. It is empty for an exit that passes nothing split.
    pub fn passed(&self, inst: &Inst) -> &[Type] {
        match inst.op {
            Op::Call | Op::TailCall => &self.source.callees[inst.callee()].signature.params,
            _ => self.split_exit(inst.imm as u32).unwrap_or_default(),
        }
    }

    pub fn restore_exits(&self, code: &mut Code) {
        for exit in &mut code.exits {
            if let Some(types) = self.split_exit(exit.number) {
                exit.types = Span::append(&mut code.exit_types, types.iter().copied());
            }
        }
    }

    fn split_exit(&self, number: u32) -> Option<&'a [Type]> {
        let SplitExits { exits, types } = self.split;
        exits.binary_search_by_key(&number, |exit| exit.0).ok().map(|index| &types[exits[index].1.range()])
    }
}
