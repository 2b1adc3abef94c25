//! `schedule`: list scheduling, after allocation, over each run of instructions that is entered only at its top.
//!
//! A guard is part of the run. What it leads to sees memory and the live registers as the program has them, so only
//! arithmetic on other registers crosses it.

use alloc::vec;
use alloc::vec::Vec;

use super::dependence::Footprint;
use super::{Assembler, Ppc, Resources};
use crate::codegen::assembly::{Body, Item};
use crate::entity::Id;
use crate::options::Pass;
use crate::target::{Cost, Pipeline, Work};

/// The most instructions that are ordered together, which keeps the work linear.
const WINDOW: usize = 48;

/// A set of places in the window.
type Set = u64;

#[derive(Clone, Copy)]
struct Node {
    footprint: Footprint,
    cost: Cost,
    /// Those that must come before it, and those of them whose results it waits for.
    after: Set,
    waits_for: Set,
    /// The cycles from its issue to the end of the longest chain that it feeds.
    height: u32,
    /// When it issues, once it has been placed.
    issued: u32,
}

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

pub(super) fn run(assembler: &mut Assembler) {
    let pipeline = &assembler.target().cpu().spec().pipeline;
    let footprints = footprints(assembler, pipeline);
    let (mut nodes, mut order, mut moved) =
        (Vec::with_capacity(WINDOW), Vec::with_capacity(WINDOW), Vec::with_capacity(WINDOW));
    let mut start = 0;
    while start < assembler.items.len() {
        nodes.clear();
        for &footprint in footprints[start..].iter().take(WINDOW) {
            add(&mut nodes, footprint, pipeline);
            if footprint.is_barrier() {
                break;
            }
        }
        if nodes.len() > 2 {
            measure(&mut nodes);
            choose_order(&mut nodes, pipeline, &mut order);
            moved.clear();
            moved.extend(order.iter().map(|&index| assembler.items[start + index]));
            assembler.items[start..start + moved.len()].copy_from_slice(&moved);
            for (place, &index) in order.iter().enumerate().filter(|&(place, &index)| index > place) {
                assembler.notes.add(moved[place].id, Pass::Schedule, format_args!("up {}", index - place));
            }
        }
        start += nodes.len();
    }
}

/// Drops the labels that nothing leads to, and gives the footprint of each item that is left.
fn footprints(assembler: &mut Assembler, pipeline: &Pipeline) -> Vec<Footprint> {
    assembler.drop_unused_labels();
    // A comparison is kept in its CR field only along forward branches, so one pass backward finds where those are live.
    let (mut at_labels, mut live) = (vec![Resources::NONE; assembler.label_count()], Resources::NONE);
    let footprint = |item: &Item<Ppc>| {
        let mut footprint = Footprint::of(&item.body, pipeline);
        match item.body {
            Body::Label(label) => at_labels[label.index()] = live,
            Body::Branch(branch) => {
                let beyond = at_labels[branch.label.index()];
                live = live | beyond | footprint.reads();
                footprint = branch
                    .live
                    .map_or(footprint, |regs| footprint.as_guard(Resources::regs(regs) | beyond.within(Resources::CR)));
            }
            Body::Inst(..) => live = live.without(footprint.writes()) | footprint.reads(),
        }
        footprint
    };
    let mut footprints: Vec<Footprint> = assembler.items.iter().rev().map(footprint).collect();
    footprints.reverse();
    footprints
}

fn add(nodes: &mut Vec<Node>, footprint: Footprint, pipeline: &Pipeline) {
    let (mut after, mut waits_for) = (0, 0);
    for (index, earlier) in nodes.iter().enumerate() {
        after |= Set::from(!earlier.footprint.is_independent_of(&footprint)) << index;
        waits_for |= Set::from(earlier.footprint.feeds(&footprint)) << index;
    }
    nodes.push(Node { footprint, cost: pipeline.cost(footprint.work), after, waits_for, height: 0, issued: 0 });
}

fn measure(nodes: &mut [Node]) {
    for later in (0..nodes.len()).rev() {
        let Node { after, waits_for, footprint, cost, .. } = nodes[later];
        let height = nodes[later].height.max(cost.latency.into());
        nodes[later].height = height;
        for earlier in members(after) {
            let wait = if waits_for >> earlier & 1 == 1 { nodes[earlier].footprint.latency_to(&footprint) } else { 0 };
            nodes[earlier].height = nodes[earlier].height.max(height + u32::from(wait));
        }
    }
}

/// Fills a cycle at a time with what can start soonest, and of those the one with the most hanging on it.
fn choose_order(nodes: &mut [Node], pipeline: &Pipeline, order: &mut Vec<usize>) {
    let (mut left, mut cycle, mut slots) = (Set::MAX >> (Set::BITS as usize - nodes.len()), 0, 0);
    let mut free = [0u32; u16::BITS as usize];
    order.clear();
    while left != 0 {
        let options = members(left).filter(|&index| nodes[index].after & left == 0).map(|index| {
            let node = &nodes[index];
            let unit = members(node.cost.units.into()).min_by_key(|&unit| free[unit]).unwrap_or(0);
            let is_full = slots + node.cost.slots > pipeline.dispatch_width;
            let operands = members(node.waits_for)
                .map(|earlier| nodes[earlier].issued + u32::from(nodes[earlier].footprint.latency_to(&node.footprint)));
            // A branch is predicted, so it holds nothing up while it waits.
            let start = if node.footprint.work == Work::Branch {
                cycle
            } else {
                operands.fold(free[unit].max(cycle + u32::from(is_full)), u32::max)
            };
            (start, core::cmp::Reverse(node.height), index, unit)
        });
        let (start, _, index, unit) = options.min().expect("dependences have no cycle");
        let node = &mut nodes[index];
        (slots, cycle) = (node.cost.slots + if start == cycle { slots } else { 0 }, start);
        (free[unit], node.issued) = (start + u32::from(node.cost.busy), start);
        left &= !(1 << index);
        order.push(index);
    }
}
