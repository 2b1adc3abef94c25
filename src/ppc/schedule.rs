//! `schedule`: list scheduling, after allocation, over each run of instructions that is entered only at its top.
//!
//! A guard is part of the run. What it leads to sees memory and the live registers as the program has them, so only
//! arithmetic on other registers crosses it.

use alloc::vec;
use alloc::vec::Vec;

use super::dependence::{Footprint, tested_by};
use super::resource::members;
use super::{Assembler, Ppc, Resources};
use crate::codegen::assembly::{Body, Branch, Item};
use crate::entity::Id;
use crate::options::Pass;
use crate::target::{Cost, Pipeline, Work};

/// The most instructions that are ordered together, which keeps the work linear.
const WINDOW: usize = Set::BITS as usize;

/// A set of places in the window.
type Set = u32;

#[derive(Clone, Copy)]
struct Node {
    cost: Cost,
    /// Those that must come right before it, and those of them whose results it waits for.
    after: Set,
    waits_for: Set,
    /// Those that must come right after it.
    before: Set,
    /// The cycles from its issue to the end of the longest chain that it feeds.
    height: u32,
    /// When the results that it waits for are there, of the instructions placed so far.
    fed: u32,
}

/// The instructions that are being ordered together.
struct Window<'a> {
    pipeline: &'a Pipeline,
    footprints: Vec<Footprint>,
    nodes: Vec<Node>,
    /// For each resource, its last writer and those that have needed it since. Only those of `touched` are not empty.
    accesses: [(Set, Set); Resources::COUNT],
    touched: Resources,
    /// Those with an effect, from the last guard on.
    effects: Set,
}

#[inline(never)]
pub(super) fn run(assembler: &mut Assembler) {
    let pipeline = &assembler.target().cpu().spec().pipeline;
    assembler.drop_unused_labels();
    let (fields_at_labels, end) = (fields_at_labels(assembler), assembler.rare_start());
    let (footprints, nodes, mut unordered) = (Vec::with_capacity(WINDOW), Vec::with_capacity(WINDOW), Vec::new());
    let (accesses, touched) = ([(0, 0); Resources::COUNT], Resources::NONE);
    let (mut window, mut start) = (Window { pipeline, footprints, nodes, accesses, touched, effects: 0 }, 0);
    while start < end {
        let is_open =
            |item: &Item<Ppc>| matches!(item.body, Body::Inst(..) | Body::Branch(Branch { has_live: true, .. }));
        let items = &assembler.items[start..end];
        // So few instructions have no better order.
        if let Some(early_end) = items.iter().take(2).position(|item| !is_open(item)) {
            start += early_end + 1;
            continue;
        }
        window.clear();
        for item in items.iter().take(WINDOW) {
            let mut footprint = Footprint::of(&item.body, pipeline);
            let kept = match item.body {
                Body::Branch(Branch { has_live: true, label, .. }) => {
                    footprint.make_guard()
                        | Resources::regs(assembler.live_after(item.id) | assembler.target().pinned())
                        | fields_at_labels[label.index()]
                }
                _ => footprint.kept(),
            };
            window.add(footprint, kept);
            if footprint.is_barrier() {
                break;
            }
        }
        if window.nodes.len() > 2 && window.measure() {
            let Assembler { items, notes, .. } = assembler;
            let items = &mut items[start..start + window.nodes.len()];
            unordered.clear();
            unordered.extend_from_slice(items);
            window.choose_order(|place, index| {
                if index != place {
                    items[place] = unordered[index];
                }
                if index > place {
                    notes.add(unordered[index].id, Pass::Schedule, format_args!("up {}", index - place));
                }
            });
        }
        start += window.nodes.len();
    }
}

/// The CR fields that are live at each label. A comparison is kept in its field only along forward branches, so one
/// pass backward finds them.
fn fields_at_labels(assembler: &Assembler) -> Vec<Resources> {
    let (mut at_labels, mut live) = (vec![Resources::NONE; assembler.label_count()], Resources::NONE);
    for item in assembler.items.iter().rev() {
        match item.body {
            Body::Label(label) => at_labels[label.index()] = live.within(Resources::CR),
            Body::Branch(branch) => live = live | at_labels[branch.label.index()] | tested_by(branch),
            Body::Inst(inst, _) if inst.opcode().row().uses_cr() => {
                let (reads, writes) = inst.reads_and_writes();
                live = live.without(writes) | reads;
            }
            Body::Inst(..) | Body::Placeholder(_) => {}
        }
    }
    at_labels
}

impl Window<'_> {
    fn clear(&mut self) {
        core::mem::take(&mut self.touched).each(|resource| self.accesses[resource] = (0, 0));
        self.footprints.clear();
        self.nodes.clear();
        self.effects = 0;
    }

    /// Adds the next instruction, which needs `kept` to be as the program has it. Finds its dependences, without most
    /// of those that follow from others.
    #[inline(always)]
    fn add(&mut self, footprint: Footprint, kept: Resources) {
        let (this, mut after, mut waits_for) = (1 << self.nodes.len(), 0, 0);
        let mut need = |writers: &mut Set, resource: usize| {
            let (writer, users) = &mut self.accesses[resource];
            (*writers, *users) = (*writers | *writer, *users | this);
        };
        footprint.reads().each(|resource| need(&mut waits_for, resource));
        kept.each(|resource| need(&mut after, resource));
        after |= waits_for;
        footprint.writes().each(|resource| {
            let (writer, users) = core::mem::replace(&mut self.accesses[resource], (this, 0));
            after |= writer | users & !this;
        });
        self.touched |= footprint.reads() | footprint.writes() | kept;
        if footprint.is_barrier() {
            after = this - 1;
        } else if footprint.has_effect() {
            for earlier in members(self.effects & !after) {
                if !self.footprints[earlier].effect_commutes_with(&footprint) {
                    after |= 1 << earlier;
                    waits_for |= Set::from(self.footprints[earlier].is_reloaded_by(&footprint)) << earlier;
                }
            }
            self.effects = if footprint.is_guard() { this } else { self.effects | this };
        }
        let cost = self.pipeline.cost(footprint.work);
        self.nodes.push(Node { cost, after, waits_for, before: 0, height: cost.latency.into(), fed: 0 });
        self.footprints.push(footprint);
    }

    /// Finds each node's height and successors, unless each depends on the one before. Says whether there is a choice.
    fn measure(&mut self) -> bool {
        let (nodes, footprints) = (self.nodes.as_mut_slice(), self.footprints.as_slice());
        if nodes[1..].iter().zip(0..).all(|(node, previous)| node.after >> previous & 1 == 1) {
            return false;
        }
        for later in (0..nodes.len()).rev() {
            let Node { after, waits_for, height, .. } = nodes[later];
            for earlier in members(after) {
                let wait =
                    if waits_for >> earlier & 1 == 1 { footprints[earlier].latency_to(&footprints[later]) } else { 0 };
                let node = &mut nodes[earlier];
                (node.height, node.before) = (node.height.max(height + u32::from(wait)), node.before | 1 << later);
            }
        }
        true
    }

    /// Fills a cycle at a time with what can start soonest, and of those the one with the most hanging on it. Tells
    /// `put` each place in turn, and the index of what goes there.
    #[inline(never)]
    fn choose_order(&mut self, mut put: impl FnMut(usize, usize)) {
        let (nodes, footprints, width) =
            (self.nodes.as_mut_slice(), self.footprints.as_slice(), self.pipeline.dispatch_width);
        let (mut placed, mut cycle, mut slots): (Set, _, _) = (0, 0, 0);
        let mut ready = (0..).zip(&*nodes).fold(0, |ready, (index, node)| ready | Set::from(node.after == 0) << index);
        let mut free = [0u32; u16::BITS as usize];
        for place in 0..nodes.len() {
            let (mut start, mut height, mut index, mut unit) = (u32::MAX, 0, 0, 0);
            for candidate in members(ready) {
                let node = &nodes[candidate];
                let (its_unit, is_free) = first_free(node.cost.units, &free);
                // A branch is predicted, so it holds nothing up while it waits.
                let its_start = match footprints[candidate].work {
                    Work::Branch => cycle,
                    _ => node.fed.max(is_free).max(cycle + u32::from(slots + node.cost.slots > width)),
                };
                if its_start < start || its_start == start && node.height >= height {
                    (start, height, index, unit) = (its_start, node.height, candidate, its_unit);
                }
            }
            let Node { cost, before, .. } = nodes[index];
            (slots, cycle) = (cost.slots + if start == cycle { slots } else { 0 }, start);
            free[unit % free.len()] = start + u32::from(cost.busy);
            (placed, ready) = (placed | 1 << index, ready & !(1 << index));
            for later in members(before) {
                let node = &mut nodes[later];
                if node.waits_for >> index & 1 == 1 {
                    node.fed = node.fed.max(start + u32::from(footprints[index].latency_to(&footprints[later])));
                }
                ready |= Set::from(node.after & !placed == 0) << later;
            }
            put(place, index);
        }
    }
}

/// The one of `units` that is free soonest, and when that is.
#[inline(always)]
fn first_free(units: u16, free: &[u32; u16::BITS as usize]) -> (usize, u32) {
    let mut units = members(units.into()).map(|unit| unit % free.len());
    let highest = units.next().unwrap_or(0);
    let first = units.fold(highest, |first, unit| if free[unit] <= free[first] { unit } else { first });
    (first, free[first])
}
