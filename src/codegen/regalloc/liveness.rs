//! The values live on entry to each block, found by walking back from each use to the definition.

use alloc::vec::Vec;
use core::iter::successors;

use crate::codegen::vcode::{VBlock, VCode, VReg};
use crate::entity::IdVec;

/// The most values tracked through one block, which bounds the work at this many steps a block. It is well above the
/// number of registers, so the values left out would mostly have been in memory anyway.
const MAX_TRACKED: u32 = 128;

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct BlockFacts {
    first_live: u32,
    live_count: u32,
    /// The last value to have been walked through here.
    visitor: VReg,
}

#[derive(Clone, Copy)]
struct ValueFacts {
    /// The block of the use that was met last. Most values have no other.
    user: Option<VBlock>,
    other_users: u32,
    in_memory: bool,
}

#[derive(Default)]
pub(super) struct Liveness {
    blocks: IdVec<VBlock, BlockFacts>,
    values: IdVec<VReg, ValueFacts>,
    /// Linked lists: a block's live values, and the blocks that use a value.
    live: Vec<(VReg, u32)>,
    users: Vec<(VBlock, u32)>,
    stack: Vec<VBlock>,
}

impl Liveness {
    pub fn compute(&mut self, code: &VCode) {
        self.blocks.reset(code.blocks.len(), BlockFacts { first_live: END, live_count: 0, visitor: VCode::SPARE });
        self.values.reset(code.vregs.len(), ValueFacts { user: None, other_users: END, in_memory: false });
        self.live.clear();
        self.users.clear();
        // Going backward meets every use before its definition, and gives short lives first claim on the limit.
        for block in code.blocks.ids().rev() {
            for inst in code.blocks[block].insts.range().rev() {
                for operand in &code.operands[code.operand_range(inst)] {
                    if operand.role.is_def() {
                        self.define(code, operand.vreg, block);
                    } else {
                        self.record_use(operand.vreg, block);
                    }
                }
            }
            for &param in code.params(block) {
                self.define(code, param, block);
            }
        }
    }

    /// Values with a recipe and those that [stay in memory](Self::stays_in_memory) are not among them.
    #[inline]
    pub fn live_in(&self, block: VBlock) -> impl Iterator<Item = VReg> {
        chain(&self.live, self.blocks[block].first_live).filter(|&vreg| !self.stays_in_memory(vreg))
    }

    /// Whether it was too much to track, and so is in its slot between blocks.
    #[inline]
    pub fn stays_in_memory(&self, vreg: VReg) -> bool {
        self.values[vreg].in_memory
    }

    #[inline]
    fn record_use(&mut self, vreg: VReg, block: VBlock) {
        let facts = &mut self.values[vreg];
        if let Some(other) = facts.user.replace(block).filter(|&other| other != block) {
            self.users.push((other, facts.other_users));
            facts.other_users = self.users.len() as u32 - 1;
        }
    }

    #[inline]
    fn define(&mut self, code: &VCode, vreg: VReg, home: VBlock) {
        let ValueFacts { user, other_users, .. } = self.values[vreg];
        if user != Some(home) || other_users != END {
            self.stack.extend(user);
            chain(&self.users, other_users).for_each(|user| self.stack.push(user));
            self.spread(code, vreg, home);
        }
    }

    /// Walks back from the blocks on the stack.
    fn spread(&mut self, code: &VCode, vreg: VReg, home: VBlock) {
        while let Some(block) = self.stack.pop() {
            let facts = &mut self.blocks[block];
            if block == home || facts.visitor == vreg {
                continue;
            }
            if facts.live_count == MAX_TRACKED {
                self.values[vreg].in_memory = true;
                return self.stack.clear();
            }
            self.live.push((vreg, facts.first_live));
            *facts =
                BlockFacts { first_live: self.live.len() as u32 - 1, live_count: facts.live_count + 1, visitor: vreg };
            code.preds(block).for_each(|edge| self.stack.push(edge.from));
        }
    }
}

#[inline]
fn chain<T: Copy>(links: &[(T, u32)], first: u32) -> impl Iterator<Item = T> {
    successors(links.get(first as usize), |link| links.get(link.1 as usize)).map(|link| link.0)
}
