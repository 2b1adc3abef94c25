//! A function's instructions in one flat array, each with its tag and its block.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use super::{Block, Inst, Value};
use crate::entity::{Id, id};

id! {
    /// An entry of `Function::tags`, which a run of instructions shares.
    pub(crate) struct TagId("tag")
}

/// An instruction and what the builder knew as it added it. One array of these costs less to fill than three.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Node {
    pub inst: Inst,
    pub tag: TagId,
    /// The builder lets it be used wherever this block dominates. Passes need not keep this up to date.
    pub(super) home: Block,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Insts(Vec<Node>);

impl Insts {
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.0.len() != self.0.capacity()
    }

    #[inline(always)]
    pub fn push(&mut self, node: Node) -> Value {
        let value = Value::new(self.0.len());
        self.0.push(node);
        value
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn get(&self, value: Value) -> Option<&Inst> {
        self.0.get(value.index()).map(|node| &node.inst)
    }

    #[inline(always)]
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    #[inline(always)]
    pub fn node(&self, value: Value) -> &Node {
        &self.0[value.index()]
    }

    pub fn node_mut(&mut self, value: Value) -> &mut Node {
        &mut self.0[value.index()]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.0.len()).map(Value::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Inst> + ExactSizeIterator + Clone {
        self.0.iter().map(|node| &node.inst)
    }
}

impl Index<Value> for Insts {
    type Output = Inst;

    #[inline(always)]
    fn index(&self, value: Value) -> &Inst {
        &self.0[value.index()].inst
    }
}

impl IndexMut<Value> for Insts {
    #[inline(always)]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.0[value.index()].inst
    }
}
