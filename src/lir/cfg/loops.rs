//! The loop nest, by Havlak's algorithm. As Ramalingam proposed, an edge is considered only once the search has risen
//! to the common ancestor of its ends, which keeps deep irreducible nests near linear.

use alloc::vec::Vec;
use core::mem::replace;

use super::{Cfg, NONE};
use crate::entity::{IdVec, id};
use crate::lir::Block;

id! {
    /// A cycle of blocks. Its id is greater than those of the loops inside it.
    pub(crate) struct Loop("loop")
}

/// The loops of a function. One with several entries has the first that the depth-first search met as its header.
#[derive(Debug, Default)]
pub(crate) struct Loops {
    loops: IdVec<Loop, LoopData>,
    /// Empty if there is no loop.
    innermost: IdVec<Block, Option<Loop>>,
    vertices: Vec<Vertex>,
    arcs: Vec<Arc>,
    stack: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    irreducible: bool,
    /// The position in the nest's preorder.
    first: u32,
    /// The number of loops inside, itself included.
    size: u32,
    /// Where the next child goes in the preorder.
    next: u32,
}

/// A block's working state. Blocks go by their depth-first numbers here.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    /// Leads to the header of the outermost loop found so far around the block.
    merged_into: u32,
    /// The arcs whose ends have this as their nearest common ancestor.
    waiting: u32,
    /// The arcs that have done waiting and lead into this block, or into the loop that it heads.
    incoming: u32,
    /// The highest such ancestor among all arcs into this block or its loop.
    entered_from: u32,
}

/// An edge that closes no cycle, as a member of a linked list.
#[derive(Clone, Copy, Debug)]
struct Arc {
    from: u32,
    to: u32,
    next: u32,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.loops.clear();
        self.innermost.clear();
        if !cfg.has_cycle {
            return;
        }
        self.innermost.reset(cfg.nodes.len(), None);
        self.list_arcs(cfg);
        for v in (0..cfg.preorder.len() as u32).rev() {
            self.release_arcs(v);
            self.find_loop(cfg, v);
        }
        self.number_nest();
    }

    /// Every loop, the inner before the outer.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.ids()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        *self.innermost.get(block)?
    }

    /// The loop's first block in reverse postorder. No two loops share one.
    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    /// The number of loops around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |inner| self.loops[inner].depth)
    }

    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let outer = &self.loops[outer];
        self.innermost(block).is_some_and(|inner| self.loops[inner].first.wrapping_sub(outer.first) < outer.size)
    }

    /// Whether it can be entered other than through its header.
    #[inline]
    pub fn is_irreducible(&self, of: Loop) -> bool {
        self.loops[of].irreducible
    }

    fn list_arcs(&mut self, cfg: &Cfg) {
        self.arcs.clear();
        self.vertices.clear();
        let alone = |v| Vertex { merged_into: v, waiting: NONE, incoming: NONE, entered_from: NONE };
        self.vertices.extend((0..cfg.preorder.len() as u32).map(alone));
        // The stack holds the ancestors of `to`.
        for (to, &block) in (0..).zip(&cfg.preorder) {
            while self.stack.pop_if(|top| *top != cfg.nodes[block].parent).is_some() {}
            for &(pred, _) in cfg.preds(block) {
                let from = cfg.number(pred);
                if cfg.subtree(block).contains(&from) {
                    continue;
                }
                let ancestor = if cfg.subtree(pred).contains(&to) {
                    from
                } else {
                    let holds_pred = |&v: &u32| cfg.subtree(cfg.preorder[v as usize]).contains(&from);
                    self.stack[self.stack.partition_point(holds_pred) - 1]
                };
                let arc = self.arcs.len() as u32;
                let next = replace(&mut self.at(ancestor).waiting, arc);
                self.arcs.push(Arc { from, to, next });
                self.at(to).entered_from = self.at(to).entered_from.min(ancestor);
            }
            self.stack.push(to);
        }
        self.stack.clear();
    }

    fn release_arcs(&mut self, ancestor: u32) {
        let mut arc = self.at(ancestor).waiting;
        while arc != NONE {
            let to = self.outermost(self.arcs[arc as usize].to);
            let incoming = replace(&mut self.at(to).incoming, arc);
            arc = replace(&mut self.arcs[arc as usize].next, incoming);
        }
    }

    /// Makes a loop of the descendants of `v` that lead back to it, if any do.
    fn find_loop(&mut self, cfg: &Cfg, v: u32) {
        let header = cfg.preorder[v as usize];
        let preds = cfg.preds(header).iter().map(|&(pred, _)| cfg.number(pred));
        self.stack.extend(preds.filter(|pred| cfg.subtree(header).contains(pred)));
        if self.stack.is_empty() {
            return;
        }
        let data = LoopData { header, parent: None, depth: 1, irreducible: false, first: 0, size: 1, next: 0 };
        let new = self.loops.push(data);
        self.innermost[header] = Some(new);
        while let Some(member) = self.stack.pop() {
            let member = self.outermost(member);
            if member == v {
                continue;
            }
            let Vertex { incoming: mut arc, entered_from, .. } = *self.at(member);
            self.at(member).merged_into = v;
            self.at(v).entered_from = self.at(v).entered_from.min(entered_from);
            self.loops[new].irreducible |= entered_from < v;
            match &mut self.innermost[cfg.preorder[member as usize]] {
                Some(inner) => {
                    self.loops[*inner].parent = Some(new);
                    self.loops[new].size += self.loops[*inner].size;
                }
                none => *none = Some(new),
            }
            while let Some(&Arc { from, next, .. }) = self.arcs.get(arc as usize) {
                self.stack.push(from);
                arc = next;
            }
        }
    }

    fn outermost(&mut self, mut v: u32) -> u32 {
        loop {
            let above = self.at(v).merged_into;
            if above == v {
                return v;
            }
            let further = self.at(above).merged_into;
            self.at(v).merged_into = further;
            v = further;
        }
    }

    #[inline]
    fn at(&mut self, v: u32) -> &mut Vertex {
        &mut self.vertices[v as usize]
    }

    fn number_nest(&mut self) {
        let mut next_root = 0;
        for this in self.all().rev() {
            let data = self.loops[this];
            let depth = data.parent.map_or(1, |parent| self.loops[parent].depth + 1);
            let next = data.parent.map_or(&mut next_root, |parent| &mut self.loops[parent].next);
            let first = replace(next, *next + data.size);
            self.loops[this] = LoopData { depth, first, next: first + 1, ..data };
        }
    }
}
