//! Decides which blocks take a parameter for which fields.
//!
//! The candidates are the iterated dominance frontier of a field's writes. Those that no read can see are then left out.
//! Neither step visits the blocks that a field merely lives through, so many fields across many guards cost little.

use alloc::vec::Vec;

use super::fields::{Field, Fields, Touch};
use super::lists::Lists;
use crate::entity::IdVec;
use crate::lir::{Block, Function};
use crate::opt::rewrite::Context;

/// Parameters and their arguments can be quadratic in number. Past this much work, fields stay in memory.
const BUDGET_PER_INSTRUCTION: usize = 16;
const BASE_BUDGET: usize = 200_000;

#[derive(Default)]
pub(super) struct Placement {
    params: Lists<Block, Field>,
    frontiers: Lists<Block, Block>,
    has_frontiers: bool,
    budget: usize,
    marks: IdVec<Block, Marks>,
    /// The blocks that write the field at hand, or are candidates for a parameter.
    definers: Vec<Block>,
    /// From each position in the dominator tree's preorder up to the next listed, the nearest dominating definer.
    reach: Vec<(u32, Option<Block>)>,
    stack: Vec<Block>,
}

/// The last field for which a block had each role.
#[derive(Clone, Copy, Default)]
struct Marks {
    writes: Option<Field>,
    candidate: Option<Field>,
    needed: Option<Field>,
}

impl Placement {
    pub fn place(&mut self, cx: &Context<'_>, fields: &mut Fields) {
        self.params.reset(cx.source.blocks.len());
        self.has_frontiers = false;
        self.budget = BASE_BUDGET + BUDGET_PER_INSTRUCTION * cx.source.insts.len();
        for field in fields.all().rev() {
            if fields.is_promoted(field) && self.place_field(cx, field, fields.touches(field)).is_none() {
                fields.keep_in_memory(field);
            }
        }
    }

    #[inline]
    pub fn params(&self, block: Block) -> impl Iterator<Item = Field> {
        self.params.iter(block)
    }

    /// Gives `None` if the budget runs out.
    fn place_field(
        &mut self,
        cx: &Context<'_>,
        field: Field,
        touches: impl Iterator<Item = Touch> + Clone,
    ) -> Option<()> {
        let scope = scope(cx, touches.clone());
        if !touches.clone().any(|touch| touch.reads)
            || touches.clone().all(|touch| !touch.writes || touch.block == scope)
        {
            return Some(());
        }
        self.spend(1)?;
        if !self.has_frontiers {
            self.find_frontiers(cx)?;
        }
        self.definers.clear();
        for touch in touches.clone().filter(|touch| touch.writes) {
            self.marks[touch.block].writes = Some(field);
            self.definers.push(touch.block);
        }
        self.find_candidates(cx, field, scope)?;
        self.find_reach(cx);
        self.find_needed(cx, field, touches)?;
        for &block in self.definers.iter().filter(|&&block| self.marks[block].needed == Some(field)) {
            self.params.push(block, field);
        }
        Some(())
    }

    fn find_frontiers(&mut self, cx: &Context<'_>) -> Option<()> {
        self.marks.reset(cx.source.blocks.len(), Marks::default());
        self.frontiers.reset(cx.source.blocks.len());
        for &join in cx.cfg.rpo().iter().filter(|&&block| cx.cfg.preds(block).len() > 1) {
            let idom = cx.dominators.idom(join);
            for &(mut block, _) in cx.cfg.preds(join) {
                while Some(block) != idom && self.frontiers.newest(block).is_none_or(|newest| *newest != join) {
                    self.spend(1)?;
                    self.frontiers.push(block, join);
                    block = cx.dominators.idom(block)?;
                }
            }
        }
        self.has_frontiers = true;
        Some(())
    }

    fn find_candidates(&mut self, cx: &Context<'_>, field: Field, scope: Block) -> Option<()> {
        let mut next = 0;
        while let Some(&definer) = self.definers.get(next) {
            next += 1;
            let mut work = 1;
            for join in self.frontiers.iter(definer) {
                work += 1;
                let marks = &mut self.marks[join];
                if join != scope
                    && cx.dominators.dominates(scope, join)
                    && marks.candidate.replace(field) != Some(field)
                    && marks.writes != Some(field)
                {
                    self.definers.push(join);
                }
            }
            self.spend(work)?;
        }
        Some(())
    }

    fn find_reach(&mut self, cx: &Context<'_>) {
        self.definers.sort_unstable_by_key(|&block| cx.dominators.subtree(block).start);
        self.reach.clear();
        self.reach.push((0, None));
        self.stack.clear();
        for definer in self.definers.iter().copied().map(Some).chain([None]) {
            let start = definer.map_or(u32::MAX, |block| cx.dominators.subtree(block).start);
            while let Some(over) = self.stack.pop_if(|&mut open| cx.dominators.subtree(open).end <= start) {
                self.reach.push((cx.dominators.subtree(over).end, self.stack.last().copied()));
            }
            self.reach.push((start, definer));
            self.stack.extend(definer);
        }
    }

    fn find_needed(&mut self, cx: &Context<'_>, field: Field, touches: impl Iterator<Item = Touch>) -> Option<()> {
        for Touch { block, .. } in touches.filter(|touch| touch.reads) {
            if self.marks[block].candidate == Some(field) {
                self.need_param(field, block);
            } else if let Some(idom) = cx.dominators.idom(block) {
                self.need_at_end(cx, field, idom);
            }
        }
        while let Some(join) = self.stack.pop() {
            self.spend(cx.cfg.preds(join).len())?;
            cx.cfg.preds(join).iter().for_each(|&(pred, _)| self.need_at_end(cx, field, pred));
        }
        Some(())
    }

    fn need_at_end(&mut self, cx: &Context<'_>, field: Field, block: Block) {
        let position = cx.dominators.subtree(block).start;
        let (_, definer) = self.reach[self.reach.partition_point(|&(start, _)| start <= position) - 1];
        if let Some(definer) = definer.filter(|&definer| self.marks[definer].writes != Some(field)) {
            self.need_param(field, definer);
        }
    }

    fn need_param(&mut self, field: Field, block: Block) {
        if self.marks[block].needed.replace(field) != Some(field) {
            self.stack.push(block);
        }
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.budget = self.budget.saturating_sub(work);
        (self.budget > 0).then_some(())
    }
}

/// A block below which all of a field's life lies: one that writes it first and dominates every touch, or the entry.
fn scope(cx: &Context<'_>, mut touches: impl Iterator<Item = Touch> + Clone) -> Block {
    (touches.clone().last())
        .filter(|first| !first.reads && touches.all(|touch| cx.dominators.dominates(first.block, touch.block)))
        .map_or(Function::ENTRY, |first| first.block)
}
