//! Estimates how often each block and edge runs, for one run of the function.
//!
//! Each branch gets a probability from the client's hint, or else from the shape of the code, after Ball and Larus. Then
//! one pass in the order of the [`Nest`] spreads each loop's first trip over its blocks. What comes back to the header
//! gives the number of trips, and what leaves is scaled by that and handed to the loop outside.

use alloc::vec::Vec;

use super::{Cfg, Loop, Loops, Nest};
use crate::entity::IdVec;
use crate::lir::{Block, Function, Inst, Likelihood, Op, Shape};

/// The probability of an edge that the client has called unlikely, and of one that only leads to a trap.
const UNLIKELY: f32 = 0.01;
const DOOMED: f32 = 0.0005;
/// The probability that a trip is a loop's last, shared among its exits.
const LAST_TRIP: f32 = 0.125;
const MAX_TRIPS: f32 = 24.0;
/// The odds that a branch outside all loops goes toward a loop that it could skip. Within a loop such a one is often rare.
const LOOP_APPEAL: f32 = 4.0;
/// Frequencies keep within these, so that sums of them neither overflow nor meet a denormal.
const LEAST: f32 = 1e-6;
const MOST: f32 = 1e8;
/// An exit is handed outward through at most this many loops, which keeps the work linear.
const MAX_DEPTH: u32 = 32;

#[derive(Debug, Default)]
pub(crate) struct Frequencies {
    blocks: IdVec<Block, BlockFacts>,
    /// For each of the function's edges, the probability that its block leaves by it.
    probabilities: Vec<f32>,
    loops: IdVec<Loop, LoopFacts>,
    /// What has left the loops that are open, with where it goes, on the scale of the innermost that it has left.
    exits: Vec<(Block, f32)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockFacts {
    /// At first for one trip of its innermost loop.
    frequency: f32,
    /// Every path from here ends in a trap or in a call that never returns.
    is_doomed: bool,
    has_call: bool,
    /// Ranks the first loop that it is in or leads to. An earlier one is greater, and zero is none.
    next_loop: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct LoopFacts {
    exit_count: f32,
    /// The share of a trip that comes back to the header.
    returning: f32,
    /// Trips for each trip of the loop outside, and at last for each run of the function.
    scale: f32,
    /// The length of `Frequencies::exits` at its header.
    first_exit: usize,
}

/// How often the first edge out of `block` is taken, by the client's word or by what lies just beyond.
pub(crate) fn likelihood(function: &Function, block: Block) -> Likelihood {
    let terminator = &function.insts[function.terminator(block)];
    let is_cold = |index: usize| {
        let to = function.edges(block)[index].to;
        function.blocks[to].cold || function.insts[function.terminator(to)].op == Op::Trap
    };
    match (terminator.op, terminator.likelihood()) {
        (op, Likelihood::Unknown) if op.shape() == Shape::Overflow => Likelihood::Unlikely,
        (Op::Branch, Likelihood::Unknown) => match (is_cold(0), is_cold(1)) {
            (true, false) => Likelihood::Unlikely,
            (false, true) => Likelihood::Likely,
            _ => Likelihood::Unknown,
        },
        (_, stated) => stated,
    }
}

impl Frequencies {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, nest: &Nest) {
        self.blocks.reset(function.blocks.len(), BlockFacts::default());
        self.loops.reset(loops.all().len(), LoopFacts::default());
        self.probabilities.clear();
        self.probabilities.resize(function.edges.len(), 1.0);
        self.exits.clear();
        nest.order.iter().rev().zip(1..).for_each(|(&block, rank)| self.survey(function, loops, block, rank));
        self.blocks[Function::ENTRY].frequency = 1.0;
        for (position, &block) in nest.order.iter().enumerate() {
            self.weigh_edges(function, cfg, loops, block);
            self.spread(function, loops, block);
            let mut open = loops.innermost(block);
            while let Some(ended) = open.filter(|&of| nest.end(of) == position + 1) {
                self.close(loops, ended);
                open = loops.parent(ended);
            }
        }
        for of in loops.all().rev() {
            let outer = loops.parent(of).map_or(1.0, |parent| self.loops[parent].scale);
            self.loops[of].scale = (self.loops[of].scale * outer).clamp(LEAST, MOST);
        }
        for &block in &nest.order {
            let scale = loops.innermost(block).map_or(1.0, |of| self.loops[of].scale);
            self.blocks[block].frequency = (self.blocks[block].frequency * scale).clamp(LEAST, MOST);
        }
    }

    /// How often a reachable block runs.
    #[inline]
    pub fn of(&self, block: Block) -> f32 {
        self.blocks[block].frequency
    }

    /// How often `block` leaves by its edge number `index`.
    #[inline]
    pub fn of_edge(&self, function: &Function, block: Block, index: usize) -> f32 {
        self.of(block) * self.probabilities[function.blocks[block].edges.start as usize + index]
    }

    /// Finds what the heuristics need to know of `block`, whose forward successors have been surveyed.
    fn survey(&mut self, function: &Function, loops: &Loops, block: Block, rank: u32) {
        let (edges, mut facts) = (function.edges(block), BlockFacts::default());
        let is_trap = function.insts[function.terminator(block)].op == Op::Trap;
        facts.is_doomed = is_trap || !edges.is_empty() && edges.iter().all(|edge| self.blocks[edge.to].is_doomed);
        if function.callees.len() > 0 {
            for call in function.body(block).map(|value| &function.insts[value]).filter(|inst| inst.op == Op::Call) {
                facts.has_call = true;
                facts.is_doomed |= !function.callees[call.callee()].returns;
            }
        }
        let inner = loops.innermost(block);
        let onward = edges.iter().map(|edge| self.blocks[edge.to].next_loop);
        facts.next_loop = if inner.is_some() { rank } else { onward.fold(0, u32::max) };
        self.blocks[block] = facts;
        if let Some(inner) = inner.filter(|_| edges.len() == 2) {
            let leaves = edges.iter().any(|edge| !loops.contains(inner, edge.to) && !self.blocks[edge.to].is_doomed);
            if leaves && likelihood(function, block) == Likelihood::Unknown {
                self.loops[inner].exit_count += 1.0;
            }
        }
    }

    fn weigh_edges(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, block: Block) {
        let (edges, range) = (function.edges(block), function.blocks[block].edges.range());
        let terminator = &function.insts[function.terminator(block)];
        if edges.len() < 2 {
            return;
        }
        let is_doomed = |to: Block| self.blocks[to].is_doomed && !self.blocks[block].is_doomed;
        if terminator.op == Op::Switch {
            // A case that goes to the default is only a gap in the table.
            let weight = |index: usize| match edges[index].to {
                to if is_doomed(to) || function.blocks[to].cold || index > 0 && to == edges[0].to => DOOMED,
                _ => 1.0,
            };
            let total: f32 = (0..edges.len()).map(weight).sum();
            return self.probabilities[range].iter_mut().zip(0..).for_each(|(it, index)| *it = weight(index) / total);
        }
        let (inner, likelihood) = (loops.innermost(block), likelihood(function, block));
        let rarity = |to: Block, is_unlikely: bool| match inner {
            _ if is_doomed(to) => DOOMED,
            _ if is_unlikely => UNLIKELY,
            Some(inner) if likelihood == Likelihood::Unknown && !loops.contains(inner, to) => {
                LAST_TRIP / self.loops[inner].exit_count.max(1.0)
            }
            _ => 1.0,
        };
        // Code that one way has to itself, and that calls or returns at once, tends to handle a special case.
        let usualness = |to: Block| match function.insts[function.terminator(to)].op {
            _ if cfg.preds(to).len() > 1 => 1.0,
            _ if self.blocks[to].has_call => 0.35,
            Op::Return => 0.6,
            _ => 1.0,
        };
        let appeal = |to: Block, other: Block| {
            let [own, others] = [to, other].map(|way| self.blocks[way].next_loop);
            let guards_loop = inner.is_none() && own > others && (others == 0 || cfg.preds(other).len() > 1);
            usualness(to) * if guards_loop { LOOP_APPEAL } else { 1.0 }
        };
        let (first, second) = (edges[0].to, edges[1].to);
        let rarities =
            (rarity(first, likelihood == Likelihood::Unlikely), rarity(second, likelihood == Likelihood::Likely));
        let share = if rarities.0 < rarities.1 {
            rarities.0
        } else if rarities.1 < rarities.0 {
            1.0 - rarities.1
        } else {
            let odds =
                odds_of(function, &function.insts[terminator.args[0]]) * appeal(first, second) / appeal(second, first);
            odds / (1.0 + odds)
        };
        self.probabilities[range].copy_from_slice(&[share, 1.0 - share]);
    }

    /// Hands the frequency of `block` on along its edges.
    fn spread(&mut self, function: &Function, loops: &Loops, block: Block) {
        let inner = loops.innermost(block);
        if let Some(headed) = inner.filter(|&inner| loops.header(inner) == block) {
            self.loops[headed].scale = core::mem::replace(&mut self.blocks[block].frequency, 1.0);
            self.loops[headed].first_exit = self.exits.len();
        }
        let frequency = self.blocks[block].frequency.max(LEAST);
        for index in function.blocks[block].edges.range() {
            let (to, flow) = (function.edges[index].to, frequency * self.probabilities[index]);
            if !self.deliver(loops, inner, to, flow) {
                self.exits.push((to, flow));
            }
        }
    }

    /// Adds a `flow` within the loop `inner` to the block that it goes `to`, unless that is outside. Says whether it did.
    fn deliver(&mut self, loops: &Loops, inner: Option<Loop>, to: Block, flow: f32) -> bool {
        match inner {
            Some(inner) if loops.header(inner) == to => self.loops[inner].returning += flow,
            Some(inner)
                if !loops.contains(inner, to) && loops.depth(loops.header(inner)) <= loops.depth(to) + MAX_DEPTH =>
            {
                return false;
            }
            _ => self.blocks[to].frequency = (self.blocks[to].frequency + flow).min(MOST),
        }
        true
    }

    fn close(&mut self, loops: &Loops, of: Loop) {
        let LoopFacts { returning, scale: entering, first_exit, .. } = self.loops[of];
        let leaving: f32 = self.exits[first_exit..].iter().map(|exit| exit.1).sum();
        self.loops[of].scale = entering / (1.0 - returning).max(1.0 / MAX_TRIPS);
        // All that enters a loop leaves it, however many trips are believed.
        let (scale, mut kept) = (entering / leaving.max(LEAST), first_exit);
        for index in first_exit..self.exits.len() {
            let (to, flow) = (self.exits[index].0, (self.exits[index].1 * scale).max(LEAST));
            if !self.deliver(loops, loops.parent(of), to, flow) {
                (self.exits[kept], kept) = ((to, flow), kept + 1);
            }
        }
        self.exits.truncate(kept);
    }
}

/// The odds that `condition` holds. Values are seldom equal, and seldom negative.
fn odds_of(function: &Function, condition: &Inst) -> f32 {
    let is_with_zero = || function.int(condition.args[1]) == Some(0);
    match condition.op {
        Op::Eq => 0.55,
        Op::Ne => 1.8,
        Op::Lt | Op::Le if is_with_zero() => 0.4,
        Op::Gt | Op::Ge if is_with_zero() => 2.5,
        _ => 1.0,
    }
}
