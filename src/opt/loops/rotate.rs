//! `rotate`: turns a loop that is tested at the top into a test, and then a loop that is tested at the bottom.
//!
//! That saves a jump each time round, and gives hoisted code a place that runs only if the body does.

use crate::entity::IdVec;
use crate::lir::cfg::Loop;
use crate::lir::{Block, Op};
use crate::opt::clone::{Duplication, Instance};
use crate::opt::flow::Flow;
use crate::opt::stage::{Plan, Subject};

/// The most instructions in a header that is copied.
const MAX_HEADER: usize = 12;

#[derive(Default)]
pub(in crate::opt) struct Rotator {
    chosen: IdVec<Loop, bool>,
}

impl Plan for Rotator {
    fn plan(&mut self, Subject { function, flow, .. }: Subject<'_>) -> bool {
        self.chosen.reset(flow.loops.all().len(), false);
        for of in flow.natural_loops() {
            let header = flow.loops.header(of);
            let mut body = function.body(header).filter(|&value| flow.uses.is_live(value)).enumerate();
            let is_guard = function.edges(header).iter().any(|edge| function.blocks[edge.to].cold);
            let latches = flow.entries_and_latches(of).1;
            self.chosen[of] = flow.tests_for_exit(function, header, of)
                && !latches
                    .iter()
                    .all(|&(latch, _)| flow.tests_for_exit(function, latch, of) && (is_guard || latch == header))
                && body.all(|(index, value)| index < MAX_HEADER && function.insts[value].op != Op::Call);
        }
        self.chosen.iter().any(|&chosen| chosen)
    }
}

impl Duplication for Rotator {
    fn group<'a>(&self, flow: &'a Flow, first: &'a Block) -> Option<(&'a [Block], u32)> {
        self.chosen[flow.headed_by(*first)?].then_some((core::slice::from_ref(first), 2))
    }

    fn route(&self, flow: &Flow, from: Instance, to: Block) -> u32 {
        flow.is_back_edge(from.block, to).into()
    }
}
