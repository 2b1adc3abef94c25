//! Which values are needed, and how often.

use alloc::vec::Vec;

use super::Cfg;
use crate::entity::IdVec;
use crate::lir::{Block, Function, Op, Value};

/// What the effects and terminators of reachable blocks need, directly or not. A cycle that feeds only itself is dead.
#[derive(Debug, Default)]
pub(crate) struct Uses {
    /// Twice the number of uses, plus `EFFECT`.
    marks: IdVec<Value, u32>,
    pending: Vec<Value>,
}

const EFFECT: u32 = 1;
const USE: u32 = 2;

impl Uses {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.marks.reset(function.insts.len(), 0);
        for &block in cfg.rpo() {
            for value in function.body(block) {
                if function.insts[value].has_effect() {
                    self.mark(value, EFFECT);
                    self.propagate(function, cfg);
                }
            }
        }
    }

    /// The number of uses by live instructions, and as the argument for a live parameter.
    /// A `CallPart` does not count as a use of its call's first result.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.marks[value] / USE
    }

    /// Whether it is used or has an effect.
    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.marks[value] != 0
    }

    #[inline]
    fn mark(&mut self, value: Value, mark: u32) {
        if !self.is_live(value) {
            self.pending.push(value);
        }
        self.marks[value] += mark;
    }

    fn propagate(&mut self, function: &Function, cfg: &Cfg) {
        while let Some(value) = self.pending.pop() {
            let inst = &function.insts[value];
            match inst.op {
                Op::Param => {
                    let block = Block(inst.imm as u32);
                    let position = (value.0 - function.blocks[block].params.start) as usize;
                    for &(pred, edge) in cfg.preds(block) {
                        self.mark(function.args(function.edges(pred)[edge])[position], USE);
                    }
                }
                Op::CallPart => {}
                _ => function.operands(value).iter().for_each(|&operand| self.mark(operand, USE)),
            }
        }
    }
}
