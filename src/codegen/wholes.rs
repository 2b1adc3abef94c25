//! The types that a function takes and passes, as the client gave them, before legalisation split any.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::code::Code;
use super::convention::parts;
use crate::lir::{Function, Inst, Op, Type};
use crate::target::Target;

pub(crate) struct Wholes<'a> {
    source: &'a Function,
    /// By number, only those that pass something that is split.
    exits: BTreeMap<u32, Vec<Type>>,
}

impl<'a> Wholes<'a> {
    pub fn of(source: &'a Function, target: Target) -> Wholes<'a> {
        let mut exits = BTreeMap::new();
        for block in source.blocks.ids().filter(|&block| !source.blocks[block].body.is_empty()) {
            let last = source.terminator(block);
            if !matches!(source.insts[last].op, Op::Exit | Op::ExitTable) {
                continue;
            }
            let types = source.exit_values(last).iter().map(|&value| source.type_of(value));
            if types.clone().any(|ty| parts(target, ty).len() > 1) {
                exits.insert(source.insts[last].imm as u32, types.collect());
            }
        }
        Wholes { source, exits }
    }

    pub fn params(&self) -> &'a [Type] {
        &self.source.signature.params
    }

    /// What a call or an exit passes. It is empty for an exit that passes nothing split.
    pub fn passed(&self, inst: &Inst) -> &[Type] {
        match inst.op {
            Op::Call | Op::TailCall => &self.source.callees[inst.callee()].signature.params,
            _ => self.exits.get(&(inst.imm as u32)).map_or(&[], Vec::as_slice),
        }
    }

    pub fn restore_exits(&self, code: &mut Code) {
        for exit in &mut code.exits {
            if let Some(types) = self.exits.get(&exit.number) {
                exit.types.clone_from(types);
            }
        }
    }
}
