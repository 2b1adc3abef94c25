//! The order of the code. Blocks and the stubs that hold edges' moves are joined into chains along their most frequent
//! edges, after Pettis and Hansen, so that those edges fall through.

use alloc::vec::Vec;

use super::branches::{MAX_REPEATED, is_lopsided};
use crate::codegen::assembly::Label;
use crate::codegen::regalloc::Allocation;
use crate::codegen::vcode::{VBlock, VCode};
use crate::codegen::wrap::Wrap;
use crate::entity::{Id, IdVec, heaviest_first, sorted};

/// A jump that falls through is saved altogether, which is worth this many times a branch that is not taken.
const JUMP_WEIGHT: f32 = 4.0;

/// How a block ends, as far as its place goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// By its one edge, whose moves are then part of the block.
    Jump,
    /// By either of two edges.
    Branch,
    /// Likewise, but the first edge starts by confirming its condition, so only the second can fall through.
    Doubt,
    /// By a few comparisons, and else by a jump along the first edge.
    Comparisons,
    /// By no edge that could fall through.
    Other,
}

/// A block, which has its own number as its label, or a stub.
#[derive(Clone, Copy)]
pub(super) struct Node {
    /// For a stub, the edge that it is for. Equal edges to one block share it.
    pub edge: Option<u32>,
    /// Where a branch to it really goes: past it, if it would only jump on.
    landing: Label,
    next: Option<Label>,
    has_previous: bool,
    /// For the first or last of a chain, the last or first.
    other_end: Label,
    /// For a block, the last stub that leads to it.
    last_stub: Option<Label>,
}

#[derive(Default)]
pub(super) struct Placement {
    pub nodes: IdVec<Label, Node>,
    /// By edge, where a branch goes to take it.
    pub targets: Vec<Label>,
    pub order: Vec<Label>,
    /// The position in `order` from which all is rare.
    pub first_rare: usize,
    links: Vec<(Label, Label)>,
    keys: Vec<u64>,
}

impl Placement {
    /// If it `rotates`, the end of a loop may go just before the header, to save the jump back.
    pub fn compute(
        &mut self,
        code: &VCode,
        allocation: &Allocation,
        wrap: &Wrap,
        rotates: bool,
        ending: &dyn Fn(VBlock) -> Ending,
    ) {
        let node = |landing| Node {
            edge: None,
            landing,
            next: None,
            has_previous: false,
            other_end: landing,
            last_stub: None,
        };
        self.nodes.refill(code.blocks.ids().map(|block| node(Label(block.0))));
        let is_bare = |edge: usize| allocation.moves_on(edge).is_empty() && !wrap.crosses(code, edge);
        for block in code.blocks.ids().skip(1).rev() {
            let (data, edge) = (&code.blocks[block], code.blocks[block].edges.start as usize);
            // Every cycle has a header, so with those kept the chains end.
            let is_empty =
                data.insts.len() == 1 && allocation.moves_in(code, block).is_empty() && !code.is_header(block);
            if is_empty
                && ending(block) == Ending::Jump
                && is_bare(edge)
                && (code.edges[edge].to > block || code.is_header(code.edges[edge].to))
            {
                self.nodes[Label(block.0)].landing = self.landing(code, edge);
            }
        }
        self.targets.clear();
        self.targets.resize(code.edges.len(), Label(0));
        self.links.clear();
        self.keys.clear();
        // A short test or a dispatch is repeated instead, which saves the jump into the loop too.
        let may_follow = |to: VBlock| {
            let is_test = code.blocks[to].insts.len() <= MAX_REPEATED && is_lopsided(code, to);
            rotates && to != VBlock(0) && !is_test && ending(to) != Ending::Other
        };
        for block in code.blocks.ids() {
            let (ending, edges) = (ending(block), code.blocks[block].edges.range());
            if self.nodes[Label(block.0)].landing.0 != block.0 {
                continue;
            }
            // If one edge of a branch cannot fall through, the other needs a jump unless it does.
            let is_taken_anyway = |edge: usize| {
                let to = code.edges[edge].to;
                to <= block && is_bare(edge) || code.blocks[to].cold && !code.blocks[block].cold
            };
            for edge in edges.clone() {
                let (is_first, landing) = (edge == edges.start, self.landing(code, edge));
                let is_doubted = is_first && ending == Ending::Doubt;
                let may_fall = landing.0 > block.0 || may_follow(VBlock(landing.0));
                let is_same = |stub: &Label| {
                    let other = self.nodes[*stub].edge.expect("it is a stub") as usize;
                    allocation.moves_on(other) == allocation.moves_on(edge)
                        && wrap.crosses(code, other) == wrap.crosses(code, edge)
                };
                let shared = self.nodes[landing].last_stub.filter(|stub| !is_doubted && is_same(stub));
                self.targets[edge] = match shared {
                    _ if ending == Ending::Jump || is_bare(edge) && !is_doubted => landing,
                    Some(stub) => {
                        self.targets[edge] = stub;
                        continue;
                    }
                    None => {
                        let stub = Label::new(self.nodes.len());
                        self.nodes.push(Node { edge: Some(edge as u32), ..node(stub) });
                        self.nodes[landing].last_stub = Some(stub).filter(|_| !is_doubted);
                        if may_fall {
                            self.add_link(code, edge, [stub, landing], JUMP_WEIGHT);
                        }
                        stub
                    }
                };
                let weight = match ending {
                    Ending::Jump => JUMP_WEIGHT,
                    Ending::Comparisons if is_first => JUMP_WEIGHT,
                    Ending::Doubt if !is_first => JUMP_WEIGHT,
                    Ending::Branch if is_taken_anyway(edges.start + usize::from(is_first)) => JUMP_WEIGHT,
                    // Of two equal edges, the one to the nearer block wins.
                    Ending::Branch if code.edges[edge].to == block.next() => 1.01,
                    Ending::Branch => 1.0,
                    _ => continue,
                };
                if self.targets[edge].0 > block.0 || ending == Ending::Jump && may_fall {
                    self.add_link(code, edge, [Label(block.0), self.targets[edge]], weight);
                }
            }
        }
        for index in sorted(&mut self.keys) {
            let (from, to) = self.links[index];
            let (head, tail) = (self.nodes[from].other_end, self.nodes[to].other_end);
            if self.nodes[from].next.is_none() && !self.nodes[to].has_previous && head != to {
                (self.nodes[from].next, self.nodes[to].has_previous) = (Some(to), true);
                (self.nodes[head].other_end, self.nodes[tail].other_end) = (tail, head);
            }
        }
        self.order_chains(code);
    }

    /// The block that `edge` leads to, past any that only jump on.
    #[inline]
    pub fn landing(&self, code: &VCode, edge: usize) -> Label {
        self.nodes[Label(code.edges[edge].to.0)].landing
    }

    fn is_rare(&self, code: &VCode, label: Label) -> bool {
        match self.nodes[label].edge.map(|edge| &code.edges[edge as usize]) {
            Some(edge) => {
                code.blocks[edge.from].cold
                    || code.blocks[edge.to].cold
                    || edge.frequency < 0.02 * code.blocks[edge.from].frequency
                        && code.blocks[edge.from].edges.len() == 2
            }
            None => code.blocks[VBlock(label.0)].cold,
        }
    }

    /// Offers to let `from` fall into `to`, which is part of `edge`.
    fn add_link(&mut self, code: &VCode, edge: usize, [from, to]: [Label; 2], weight: f32) {
        if self.is_rare(code, from) == self.is_rare(code, to) {
            self.keys.push(heaviest_first(weight * code.edges[edge].frequency, self.links.len()));
            self.links.push((from, to));
        }
    }

    /// Chains go in the order of their first blocks, with the rare ones last.
    fn order_chains(&mut self, code: &VCode) {
        self.order.clear();
        for is_rare in [false, true] {
            self.first_rare = self.order.len();
            for block in code.blocks.ids() {
                self.add_chain(code, Label(block.0), is_rare);
                for edge in code.blocks[block].edges.range() {
                    if self.nodes[self.targets[edge]].edge == Some(edge as u32) {
                        self.add_chain(code, self.targets[edge], is_rare);
                    }
                }
            }
        }
    }

    fn add_chain(&mut self, code: &VCode, head: Label, is_rare: bool) {
        let node = &self.nodes[head];
        if !node.has_previous && node.landing == head && self.is_rare(code, head) == is_rare {
            self.order.extend(core::iter::successors(Some(head), |&label| self.nodes[label].next));
        }
    }
}
