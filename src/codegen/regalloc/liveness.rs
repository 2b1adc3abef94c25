//! The values live on entry to each block, found by walking back from each use to the definition.

use alloc::vec::Vec;
use core::iter::successors;

use crate::codegen::vcode::{VBlock, VCode, VReg};
use crate::entity::{IdVec, Span};

/// The most values tracked through one block, which bounds the work at this many steps a block. It is above the
/// number of registers, so the values left out would mostly have been in memory anyway.
const MAX_TRACKED: u32 = 80;

/// A block's list moves to a place this much larger when it is full, which happens at most twice.
const GROWTH: u32 = 4;

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct BlockFacts {
    live: Span,
    /// How many the span has room for.
    room: u32,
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
    live: Vec<VReg>,
    /// Linked lists of the blocks that use a value.
    users: Vec<(VBlock, u32)>,
    stack: Vec<VBlock>,
}

impl Liveness {
    pub fn compute(&mut self, code: &VCode) {
        self.blocks.reset(code.blocks.len(), BlockFacts { live: Span::default(), room: 0, visitor: VCode::SPARE });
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
        self.live[self.blocks[block].live.range()].iter().rev().copied().filter(|&vreg| !self.stays_in_memory(vreg))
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

    #[inline(always)]
    fn define(&mut self, code: &VCode, vreg: VReg, home: VBlock) {
        let ValueFacts { user, other_users, .. } = self.values[vreg];
        if user != Some(home) || other_users != END {
            self.spread(code, vreg, home);
        }
    }

    /// Walks back from the blocks that use `vreg`.
    #[inline(never)]
    fn spread(&mut self, code: &VCode, vreg: VReg, home: VBlock) {
        let ValueFacts { user, other_users, .. } = self.values[vreg];
        let visit = |stack: &mut Vec<VBlock>, block| {
            if block != home {
                stack.push(block);
            }
        };
        user.into_iter().for_each(|user| visit(&mut self.stack, user));
        let user = |link: u32| self.users.get(link as usize);
        successors(user(other_users), |last| user(last.1)).for_each(|user| visit(&mut self.stack, user.0));
        while let Some(block) = self.stack.pop() {
            let facts = &mut self.blocks[block];
            if facts.visitor == vreg {
                continue;
            }
            if facts.live.len() == facts.room as usize {
                if facts.room == MAX_TRACKED {
                    self.values[vreg].in_memory = true;
                    return self.stack.clear();
                }
                let start = self.live.len();
                facts.room = (facts.room * GROWTH).max(MAX_TRACKED / GROWTH / GROWTH);
                self.live.resize(start + facts.room as usize, vreg);
                self.live.copy_within(facts.live.range(), start);
                facts.live = Span::new(start..start + facts.live.len());
            }
            self.live[facts.live.end as usize] = vreg;
            (facts.live.end, facts.visitor) = (facts.live.end + 1, vreg);
            code.preds(block).for_each(|edge| visit(&mut self.stack, edge.from));
        }
    }
}
