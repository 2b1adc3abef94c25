//! The order in which blocks are lowered and given registers, and which of them are cold.

use super::vcode::VBlock;
use crate::entity::{Id, IdVec};
use crate::lir::cfg::{Cfg, Loops, Nest, likelihood};
use crate::lir::{Block, Function, Likelihood};

#[derive(Default)]
pub(crate) struct Layout {
    pub order: IdVec<VBlock, Block>,
    pub position: IdVec<Block, VBlock>,
    pub cold: IdVec<Block, bool>,
    pub nest: Nest,
    /// Whether the blocks are in the order that they were built in, and whether some edge may go back.
    pub follows_builder: bool,
    pub has_loops: bool,
}

#[inline]
fn seldom_edge(function: &Function, block: Block) -> Option<usize> {
    match likelihood(function, block) {
        Likelihood::Unknown => None,
        Likelihood::Likely => Some(1),
        Likelihood::Unlikely => Some(0),
    }
}

impl Layout {
    /// Reverse postorder, with each loop in one piece.
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, loops: &Loops) {
        self.nest.compute(cfg, loops);
        self.order.refill(self.nest.order.iter().copied());
        (self.follows_builder, self.has_loops) = (false, true);
        self.find_cold(function);
    }

    /// The same in the order that the blocks were built in, unless only an edge that goes back leads to one.
    pub fn follow_builder(&mut self, function: &Function) -> bool {
        const UNREACHED: VBlock = VBlock(u32::MAX);
        (self.follows_builder, self.has_loops) = (true, false);
        self.order.clear();
        self.cold.reset(function.blocks.len(), true);
        self.position.reset(function.blocks.len(), UNREACHED);
        (self.cold[Function::ENTRY], self.position[Function::ENTRY]) = (false, VBlock(0));
        for &block in &function.started {
            if self.position[block] == UNREACHED {
                continue;
            }
            self.position[block] = self.order.push(block);
            let (edges, is_hot) = (function.edges(block), !self.cold[block]);
            let seldom = if is_hot && edges.len() == 2 { seldom_edge(function, block) } else { None };
            for (index, edge) in edges.iter().enumerate() {
                let to = &function.blocks[edge.to];
                if to.body.start > function.blocks[block].body.start {
                    self.position[edge.to] = VBlock(0);
                    self.cold[edge.to] &= !is_hot || seldom == Some(index) || to.cold;
                } else if self.position[edge.to] == UNREACHED {
                    return false;
                } else {
                    self.has_loops = true;
                }
            }
        }
        true
    }

    /// A block is hot only if a hot block before it is likely enough to come to it.
    fn find_cold(&mut self, function: &Function) {
        self.cold.reset(function.blocks.len(), true);
        self.cold[Function::ENTRY] = false;
        self.position.reset(function.blocks.len(), VBlock(0));
        for (index, &block) in self.nest.order.iter().enumerate() {
            self.position[block] = VBlock::new(index);
        }
        for &block in &self.nest.order {
            if self.cold[block] {
                continue;
            }
            let seldom = seldom_edge(function, block);
            for (index, edge) in function.edges(block).iter().enumerate() {
                if seldom != Some(index)
                    && !function.blocks[edge.to].cold
                    && self.position[edge.to] > self.position[block]
                {
                    self.cold[edge.to] = false;
                }
            }
        }
    }
}
