//! Real structure, from the dominator tree and the loop nest, after Ramsey's "Beyond Relooper".
//!
//! A block with one way in is written where that branch is. Any other is a *follower*: it comes after a labelled block,
//! which wraps what its dominator leads to and which the ways in break out of. Of two arms the smaller is the one that
//! nests, so that a long chain of tests stays flat.

use alloc::vec::Vec;
use core::ops::Range;

use super::reduce::reducible;
use super::{Label, Selector, Step, Test, Variable, cases, is_switch, pass};
use crate::entity::{Id, IdVec};
use crate::lir::cfg::{Cfg, Dominators, Loop, Loops};
use crate::lir::{Block, Function};

/// An arm with at most this many blocks may nest where that saves a `break`.
const SMALL: usize = 12;

pub(super) fn steps(function: &Function) -> Option<Vec<Step>> {
    let graph = reducible(function)?;
    let mut nest = Nest::new(function, &graph);
    nest.tasks.push(Task::Tree(Function::ENTRY, None));
    let mut steps = Vec::new();
    while let Some(task) = nest.tasks.pop() {
        let first = nest.tasks.len();
        match task {
            Task::Emit(step) => steps.push(step),
            Task::Bind(block, label) => nest.places[block].label = label,
            Task::Tree(block, next) => nest.tree(block, next),
            Task::Body(block, next) => nest.body(block, next),
            Task::Edge(block, edge, next) => nest.edge(block, edge, next),
        }
        nest.tasks[first..].reverse();
    }
    Some(steps)
}

/// The block that control comes to by running off the end of what is being written.
type Next = Option<Block>;

enum Task {
    Emit(Step),
    /// Makes breaking out of this the way to the block.
    Bind(Block, Label),
    /// The block, with its loop if it heads one, and all that it dominates.
    Tree(Block, Next),
    /// The same without the loop and the followers outside that.
    Body(Block, Next),
    Edge(Block, usize, Next),
}

#[derive(Clone)]
struct Place {
    is_follower: bool,
    /// For a follower, what to break out of.
    label: Label,
    /// The followers that come after its loop, and those that come after its branch, in order.
    after_loop: Vec<Block>,
    after_branch: Vec<Block>,
    /// The part of the dominator tree's preorder that the blocks below it lead to.
    reach: Range<u32>,
}

struct Nest<'a> {
    function: &'a Function,
    graph: &'a Function,
    dominators: Dominators,
    loops: Loops,
    places: IdVec<Block, Place>,
    tasks: Vec<Task>,
}

impl<'a> Nest<'a> {
    fn new(function: &'a Function, graph: &'a Function) -> Nest<'a> {
        let (mut cfg, mut dominators, mut loops) = (Cfg::default(), Dominators::default(), Loops::default());
        cfg.compute(graph);
        dominators.compute(&cfg);
        loops.compute(&cfg);
        let mut nest = Nest { function, graph, dominators, loops, places: IdVec::default(), tasks: Vec::new() };
        for block in graph.blocks.ids() {
            let (label, reach) = (Label::Before(block), nest.dominators.subtree(block));
            nest.places.push(Place {
                is_follower: false,
                label,
                after_loop: Vec::new(),
                after_branch: Vec::new(),
                reach,
            });
        }
        nest.find_followers(&cfg);
        for &block in cfg.rpo().iter().rev() {
            for edge in graph.edges(block) {
                let position = nest.dominators.subtree(edge.to).start;
                nest.widen_reach(block, position..position + 1);
            }
            if let Some(dominator) = nest.dominators.idom(block) {
                nest.widen_reach(dominator, nest.places[block].reach.clone());
            }
        }
        nest
    }

    fn widen_reach(&mut self, block: Block, by: Range<u32>) {
        let reach = &mut self.places[block].reach;
        *reach = reach.start.min(by.start)..reach.end.max(by.end);
    }

    /// Joins are followers, and so is the main way out of each loop.
    fn find_followers(&mut self, cfg: &Cfg) {
        let mut exits = IdVec::<Loop, Option<Block>>::default();
        exits.reset(self.loops.all().len(), None);
        for &block in &cfg.rpo()[1..] {
            let ways = cfg.preds(block).iter().filter(|&&(pred, _)| !self.dominators.dominates(block, pred));
            let mut ways = ways.map(|&(pred, index)| (pred, self.edge_key(pred, index)));
            let first = ways.next();
            self.places[block].is_follower = ways.any(|way| Some(way) != first);
            if let Some(left) = self.loop_left_for(block) {
                let weight = |&exit: &Block| (!self.graph.blocks[exit].cold, self.size(exit));
                exits[left] = exits[left].into_iter().chain([block]).max_by_key(weight);
            }
        }
        exits.iter().flatten().for_each(|&exit| self.places[exit].is_follower = true);
        for &block in cfg.rpo() {
            let Some(dominator) = self.dominators.idom(block).filter(|_| self.places[block].is_follower) else {
                continue;
            };
            match self.loop_left_for(block) {
                Some(left) => self.places[self.loops.header(left)].after_loop.push(block),
                None => self.places[dominator].after_branch.push(block),
            }
        }
    }

    /// The same for two edges of `block` just if they are written as one.
    fn edge_key(&self, block: Block, index: usize) -> Result<(Block, &'a [crate::lir::Value]), usize> {
        if self.is_dispatcher(block) || !is_switch(self.function, block) {
            return Err(index);
        }
        let edge = self.function.edges(block)[index];
        Ok((edge.to, self.function.args(edge)))
    }

    /// The outermost loop that holds the dominator of `block`, but not `block`.
    fn loop_left_for(&self, block: Block) -> Option<Loop> {
        let around =
            core::iter::successors(self.loops.innermost(self.dominators.idom(block)?), |&of| self.loops.parent(of));
        around.take_while(|&of| !self.loops.contains(of, block)).last()
    }

    fn size(&self, block: Block) -> usize {
        self.dominators.subtree(block).len()
    }

    fn is_dispatcher(&self, block: Block) -> bool {
        block.index() >= self.function.blocks.len()
    }

    fn emit(&mut self, step: Step) {
        self.tasks.push(Task::Emit(step));
    }

    /// Has `write` fill the innermost of the labelled blocks that `followers` come after.
    fn followed_by(&mut self, followers: &[Block], next: Next, write: impl FnOnce(&mut Self, Next)) {
        followers.iter().rev().for_each(|&follower| self.emit(Step::Block(Label::Before(follower))));
        write(self, followers.first().copied().or(next));
        for (index, &follower) in followers.iter().enumerate() {
            self.emit(Step::End);
            self.tasks.push(Task::Tree(follower, followers.get(index + 1).copied().or(next)));
        }
    }

    /// A loop or a switch, out of which a `break` comes to `next`.
    fn breakable(&mut self, open: Step, label: Label, next: Next, write: impl FnOnce(&mut Self)) {
        let outer = next.map(|next| Task::Bind(next, self.places[next].label));
        self.tasks.extend(next.map(|next| Task::Bind(next, label)));
        self.emit(open);
        write(self);
        self.emit(Step::End);
        self.tasks.extend(outer);
    }

    fn tree(&mut self, block: Block, next: Next) {
        if self.loops.innermost(block).is_none_or(|of| self.loops.header(of) != block) {
            return self.body(block, next);
        }
        let (followers, label) = (core::mem::take(&mut self.places[block].after_loop), Label::Loop(block));
        self.followed_by(&followers, next, |nest, next| {
            nest.breakable(Step::Loop(label), label, next, |nest| nest.tasks.push(Task::Body(block, Some(block))));
        });
    }

    fn body(&mut self, block: Block, next: Next) {
        if !self.is_dispatcher(block) {
            self.emit(Step::Run(block));
        }
        let (followers, edges) = (core::mem::take(&mut self.places[block].after_branch), self.graph.edges(block));
        self.followed_by(&followers, next, |nest, next| match edges {
            _ if nest.is_dispatcher(block) => {
                let cases = (0..edges.len()).map(|index| ([edges[index].to.0].into(), index)).collect();
                nest.switch(block, Selector::Variable(Variable(block)), cases, next);
            }
            [] => {}
            _ if is_switch(nest.function, block) => {
                nest.switch(block, Selector::Index(block), cases(nest.function, block), next);
            }
            [_] => nest.tasks.push(Task::Edge(block, 0, next)),
            _ => nest.branch(block, next),
        });
    }

    fn switch(&mut self, block: Block, selector: Selector, cases: Vec<(Vec<u32>, usize)>, next: Next) {
        let label = Label::Switch(block);
        self.breakable(Step::Switch(label, selector), label, next, |nest| {
            for (values, edge) in cases {
                let case = [Task::Emit(Step::Case(values)), Task::Edge(block, edge, None), Task::Emit(Step::End)];
                nest.tasks.extend(case);
            }
        });
    }

    fn branch(&mut self, block: Block, next: Next) {
        let to = [0, 1].map(|edge| self.graph.edges(block)[edge].to);
        let is_inline = to.map(|to| self.is_inline(block, to));
        let size = [0, 1].map(|edge| if is_inline[edge] { self.size(to[edge]) } else { 0 });
        // Whether the arm may come to `next`, and so would need a `break` if more followed it.
        let may_go_on = [0, 1].map(|edge| match is_inline[edge] {
            true => self.places[to[edge]].reach != self.dominators.subtree(to[edge]) && self.may_reach(to[edge], next),
            false => Some(to[edge]) == next,
        });
        let is_empty = |edge: usize| !is_inline[edge] && self.passing(block, edge).next().is_none();
        let nested = usize::from((size[1], may_go_on[1]) < (size[0], may_go_on[0]));
        let other = 1 - nested;
        let opening = |edge| Task::Emit(Step::If(Test::Takes(block, edge)));
        let (arm, end) = (|edge, next| Task::Edge(block, edge, next), Task::Emit(Step::End));
        if !may_go_on[nested] || size[other] > SMALL {
            self.tasks.extend([opening(nested), arm(nested, None), end, arm(other, next)]);
        } else if is_empty(nested) {
            self.tasks.extend([opening(other), arm(other, next), end]);
        } else if is_empty(other) && may_go_on[other] {
            self.tasks.extend([opening(nested), arm(nested, next), end]);
        } else {
            self.tasks.extend([opening(0), arm(0, next), Task::Emit(Step::Else), arm(1, next), end]);
        }
    }

    fn may_reach(&self, from: Block, next: Next) -> bool {
        next.is_some_and(|next| self.places[from].reach.contains(&self.dominators.subtree(next).start))
    }

    fn is_inline(&self, from: Block, to: Block) -> bool {
        !self.places[to].is_follower && !self.dominators.dominates(to, from)
    }

    /// What is done on an edge, before going anywhere.
    fn passing(&self, block: Block, edge: usize) -> impl Iterator<Item = Step> + use<> {
        let steps = (!self.is_dispatcher(block)).then(|| {
            let (to, meant) = (self.graph.edges(block)[edge].to, self.function.edges(block)[edge].to);
            [pass(self.function, block, edge), (to != meant).then_some(Step::Set(Variable(to), meant.0))]
        });
        steps.into_iter().flatten().flatten()
    }

    fn edge(&mut self, block: Block, edge: usize, next: Next) {
        let to = self.graph.edges(block)[edge].to;
        self.tasks.extend(self.passing(block, edge).map(Task::Emit));
        match self.dominators.dominates(to, block) {
            _ if self.is_inline(block, to) => self.tasks.push(Task::Tree(to, next)),
            _ if Some(to) == next => {}
            true => self.emit(Step::Continue(Label::Loop(to))),
            false => self.emit(Step::Break(self.places[to].label)),
        }
    }
}
