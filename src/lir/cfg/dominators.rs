//! The dominator tree, by Lengauer and Tarjan's algorithm with simple path compression.

use alloc::vec::Vec;
use core::ops::Range;

use super::{Cfg, NONE};
use crate::entity::IdVec;
use crate::lir::{Block, Function};

/// Which blocks lie on every path from the entry to which others.
#[derive(Debug, Default)]
pub(crate) struct Dominators {
    nodes: IdVec<Block, Node>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    idom: Block,
    /// The position in the tree's preorder.
    first: u32,
    /// The number of blocks dominated, itself included.
    size: u32,
    /// Where the next child goes in the preorder.
    next: u32,
}

/// A block's working state. Blocks go by their depth-first numbers here.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    semi: u32,
    idom: u32,
    /// An ancestor in the forest of finished vertices.
    ancestor: u32,
    /// The vertex of least semidominator on the way to `ancestor`.
    best: u32,
    /// The first of the vertices that this one semidominates, which `next` chains.
    bucket: u32,
    next: u32,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.find_idoms(cfg);
        self.number_tree(cfg);
    }

    /// Whether every path to `block` passes through `dominator`, which may be the same. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let node = &self.nodes[dominator];
        self.nodes[block].first.wrapping_sub(node.first) < node.size
    }

    /// The nearest strict dominator of a reachable block. The entry has none.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        (block != Function::ENTRY).then(|| self.nodes[block].idom)
    }

    /// The tree in preorder, with each block's children in reverse postorder. So only an edge that closes a cycle
    /// leads backward.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The positions in [`preorder`](Dominators::preorder) of the blocks that a reachable `block` dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> Range<u32> {
        let Node { first, size, .. } = self.nodes[block];
        first..first + size
    }

    fn find_idoms(&mut self, cfg: &Cfg) {
        let count = cfg.preorder.len() as u32;
        self.vertices.clear();
        let unlinked = |v| Vertex { semi: v, idom: 0, ancestor: NONE, best: v, bucket: NONE, next: NONE };
        self.vertices.extend((0..count).map(unlinked));
        for w in (1..count).rev() {
            let block = cfg.preorder[w as usize];
            let parent = cfg.nodes[block].parent;
            let mut semi = parent;
            for &(pred, _) in cfg.preds(block) {
                let pred = cfg.number(pred);
                let best = if pred < w { pred } else { self.best_above(pred) };
                semi = semi.min(self.at(best).semi);
            }
            // A parent that semidominates its child dominates it too.
            let next = if semi == parent { NONE } else { core::mem::replace(&mut self.at(semi).bucket, w) };
            let vertex = self.at(w);
            (vertex.semi, vertex.idom, vertex.ancestor, vertex.next) = (semi, semi, parent, next);

            let mut v = core::mem::replace(&mut self.at(parent).bucket, NONE);
            while v != NONE {
                let best = self.best_above(v);
                self.at(v).idom = if self.at(best).semi < parent { best } else { parent };
                v = self.at(v).next;
            }
        }
        for w in 1..count {
            let Vertex { idom, semi, .. } = *self.at(w);
            if idom != semi {
                self.at(w).idom = self.at(idom).idom;
            }
        }
    }

    /// The vertex of least semidominator between `v` and its root in the forest, the root excluded.
    fn best_above(&mut self, v: u32) -> u32 {
        let (mut top, mut above) = (v, self.at(v).ancestor);
        while above != NONE && self.at(above).ancestor != NONE {
            self.path.push(top);
            (top, above) = (above, self.at(above).ancestor);
        }
        while let Some(below) = self.path.pop() {
            let (theirs, ours) = (self.at(top).best, self.at(below).best);
            if self.at(theirs).semi < self.at(ours).semi {
                self.at(below).best = theirs;
            }
            self.at(below).ancestor = above;
            top = below;
        }
        self.at(v).best
    }

    #[inline]
    fn at(&mut self, v: u32) -> &mut Vertex {
        &mut self.vertices[v as usize]
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        let nodes = &mut self.nodes;
        nodes.reset(cfg.nodes.len(), Node { idom: Function::ENTRY, first: NONE, size: 0, next: 1 });
        for (&block, vertex) in cfg.preorder.iter().zip(&self.vertices).skip(1).rev() {
            let idom = cfg.preorder[vertex.idom as usize];
            nodes[block].idom = idom;
            nodes[block].size += 1;
            nodes[idom].size += nodes[block].size;
        }
        nodes[Function::ENTRY].first = 0;
        nodes[Function::ENTRY].size += 1;
        self.preorder.resize(cfg.rpo.len(), Function::ENTRY);
        for &block in &cfg.rpo[1..] {
            let Node { idom, size, .. } = nodes[block];
            let first = nodes[idom].next;
            nodes[idom].next += size;
            (nodes[block].first, nodes[block].next) = (first, first + 1);
            self.preorder[first as usize] = block;
        }
    }
}
