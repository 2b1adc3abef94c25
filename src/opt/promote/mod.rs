//! Turns the slots whose address does not escape into SSA values.
//!
//! Each part of a slot that is always accessed in the same way is a field. The rewriter's walk down the dominator tree
//! keeps each field's current value, and a field gets a parameter where different values of it meet and are still needed.

mod fields;
mod lists;
mod place;

use alloc::vec::Vec;

use fields::{Field, Fields};
use place::Placement;

use super::rewrite::{Context, Transform};
use crate::entity::IdVec;
use crate::lir::{Block, Datum, Op, Shape, Type, Value};

#[derive(Default)]
pub(crate) struct Promoter {
    fields: Fields,
    placement: Placement,
    /// What each field holds at this point of the walk, if it has been written.
    current: IdVec<Field, Option<Value>>,
    /// The changes to `current` in the blocks that dominate this point.
    undo: Vec<Change>,
}

struct Change {
    block: Block,
    field: Field,
    before: Option<Value>,
}

impl Transform for Promoter {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.fields.find(cx);
        self.placement.place(cx, &mut self.fields);
        self.current.reset(self.fields.len(), None);
        self.undo.clear();
    }

    fn extra_params(&self, block: Block, types: &mut Vec<Type>) {
        types.extend(self.placement.params(block).map(|field| self.fields.ty(field)));
    }

    fn extra_args(&mut self, cx: &mut Context<'_>, to: Block, args: &mut Vec<Value>) {
        args.extend(self.placement.params(to).map(|field| self.read(cx, field)));
    }

    fn enter(&mut self, cx: &mut Context<'_>, block: Block, extra: &[Value]) {
        let is_over = |change: &mut Change| !cx.dominators.dominates(change.block, block);
        while let Some(change) = self.undo.pop_if(is_over) {
            self.current[change.field] = change.before;
        }
        for (field, &value) in self.placement.params(block).zip(extra) {
            cx.inherit_tag(value, self.fields.address(field));
            self.undo.push(Change { block, field, before: self.current[field].replace(value) });
        }
    }

    #[inline]
    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let inst = &cx.source.insts[value];
        match self.fields.accessed_by(value) {
            None if inst.op == Op::Slot && !self.fields.needs_memory(value) => {}
            None => cx.copy(value),
            Some(field) if matches!(inst.op.shape(), Shape::Store(_)) => {
                let before = self.current[field].replace(cx.value(inst.args[0]));
                self.undo.push(Change { block: cx.block, field, before });
            }
            Some(field) => {
                let stored = self.read(cx, field);
                let loaded = cx.out.as_loaded(inst.op, stored);
                cx.define(value, loaded);
            }
        }
    }
}

impl Promoter {
    /// A field that has not been written holds 0.
    #[inline]
    fn read(&self, cx: &mut Context<'_>, field: Field) -> Value {
        self.current[field].unwrap_or_else(|| cx.out.constant(Datum::from_bits(self.fields.ty(field), 0)))
    }
}
