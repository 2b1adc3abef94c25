//! Gives each spilled value an offset, sharing one between values whose stretches of the layout do not meet.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::liveness::Liveness;
use super::{Allocation, Move, Place};
use crate::codegen::vcode::{VCode, VReg};
use crate::entity::IdVec;

/// The first and last instruction at which a slot may matter.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch(u32, u32);

impl Stretch {
    const NONE: Stretch = Stretch(u32::MAX, 0);

    fn cover(&mut self, inst: u32) {
        *self = Stretch(self.0.min(inst), self.1.max(inst));
    }
}

#[derive(Default)]
pub(super) struct Packer {
    stretches: IdVec<VReg, Stretch>,
    spilled: Vec<VReg>,
    /// The slots of one size, by when they come free.
    taken: BinaryHeap<Reverse<(u32, u32)>>,
}

fn slots_of(moves: &[Move]) -> impl Iterator<Item = VReg> {
    let slot = |place| if let Place::Slot(vreg) = place { Some(vreg) } else { None };
    moves.iter().flat_map(|one| [one.from, one.to]).filter_map(slot)
}

impl Packer {
    pub fn pack(&mut self, code: &VCode, liveness: &Liveness, allocation: &mut Allocation) {
        allocation.spill_bytes = 0;
        self.spilled.clear();
        self.spilled.extend(slots_of(&allocation.moves));
        if self.spilled.is_empty() {
            return;
        }
        self.measure(code, liveness, allocation);
        // The largest go first, so that each is aligned to its size.
        let bytes = |vreg: VReg| code.vregs[vreg].ty.bytes();
        self.spilled.sort_unstable_by_key(|&vreg| (Reverse(bytes(vreg)), self.stretches[vreg].0, vreg));
        self.spilled.dedup();
        allocation.slot_offsets.reset(code.vregs.len(), 0);
        for same_size in self.spilled.chunk_by(|&a, &b| bytes(a) == bytes(b)) {
            self.taken.clear();
            for &vreg in same_size {
                let Stretch(start, end) = self.stretches[vreg];
                let offset = match self.taken.peek() {
                    Some(&Reverse((free_after, offset))) if free_after < start => {
                        self.taken.pop();
                        offset
                    }
                    _ => {
                        allocation.spill_bytes += bytes(vreg);
                        allocation.spill_bytes - bytes(vreg)
                    }
                };
                allocation.slot_offsets[vreg] = offset;
                self.taken.push(Reverse((end, offset)));
            }
        }
    }

    fn measure(&mut self, code: &VCode, liveness: &Liveness, allocation: &Allocation) {
        let stretches = &mut self.stretches;
        stretches.reset(code.vregs.len(), Stretch::NONE);
        for block in code.blocks.ids() {
            let data = &code.blocks[block];
            let (first, last) = (data.insts.start, data.insts.end - 1);
            for vreg in liveness.live_in(block).chain(code.params(block).iter().copied()) {
                stretches[vreg].cover(first);
            }
            for inst in data.insts.range() {
                slots_of(allocation.moves_before(inst)).for_each(|vreg| stretches[vreg].cover(inst as u32));
            }
            for index in data.edges.range() {
                let on_edge =
                    slots_of(allocation.moves_on(index)).chain(slots_of(allocation.moves_before_branch(block)));
                let edge = &code.edges[index];
                // A parameter that is passed to itself needs no move, but does need its slot.
                let live_out = liveness.live_in(edge.to).chain(code.bindings(edge).map(|(arg, _)| arg));
                on_edge.chain(live_out).for_each(|vreg| stretches[vreg].cover(last));
            }
        }
        for &vreg in self.spilled.iter().filter(|&&vreg| liveness.stays_in_memory(vreg)) {
            stretches[vreg] = Stretch(0, u32::MAX);
        }
    }
}
