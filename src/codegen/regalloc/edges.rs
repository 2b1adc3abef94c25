//! The moves that turn what the registers hold at the end of one block into what the next expects.

use super::assign::Assigner;
use super::file::Snapshot;
use super::{Move, Place};
use crate::codegen::vcode::{Role, VBlock, VEdge, VReg};
use crate::entity::Span;
use crate::target::RegSet;

impl Assigner<'_> {
    #[inline(never)]
    pub(super) fn join_edges(&mut self) {
        let code = self.code;
        self.out.edge_moves.clear();
        self.out.edge_moves.resize(code.edges.len(), Span::default());
        for block in code.blocks.ids() {
            if code.edges(block).iter().all(|edge| self.states[edge.to].entry.is_none()) {
                continue;
            }
            self.file.restore(&self.states[block].exit);
            for index in code.blocks[block].edges.range() {
                let edge = &code.edges[index];
                if let Some(entry) = self.states[edge.to].entry {
                    self.out.edge_moves[index] = self.join(edge, &entry);
                }
            }
            if let Span { start, end } = code.blocks[block].edges
                && end == start + 2
            {
                _ = self.hoist(block, start as usize, start as usize + 1)
                    || self.hoist(block, start as usize + 1, start as usize);
            }
        }
    }

    fn join(&mut self, edge: &VEdge, entry: &Snapshot) -> Span {
        let (code, start) = (self.code, self.code.blocks[edge.to].insts.start);
        let (mut params, mut must_be_stored) = (RegSet::EMPTY, RegSet::EMPTY);
        let reg_of = |this: &Self, vreg| this.file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of);
        for (arg, param) in code.bindings(edge).filter(|&(_, param)| self.ranges.values[param].end != 0) {
            let reg = self.values[param].entry_reg;
            if let Some(reg) = reg {
                params.insert(reg);
                self.parallel.add(self.move_of(arg, Place::Reg(reg)));
            }
            if reg.is_some_and(|reg| !entry.backed.contains(reg)) {
                continue;
            } else if self.webs.of(arg) == self.webs.of(param) {
                must_be_stored |= reg_of(self, arg);
            } else {
                self.parallel.add(self.move_of(arg, Place::Slot(self.webs.of(param))));
            }
        }
        let mut stays_in_register = self.file.backed;
        for (reg, vreg) in self.file.contents(entry).filter(|&(reg, _)| !params.contains(reg)) {
            self.parallel.add(self.move_of(vreg, Place::Reg(reg)));
            if !entry.backed.contains(reg) {
                stays_in_register |= reg_of(self, vreg);
            }
        }
        for reg in self.file.occupied - stays_in_register {
            let (vreg, value) = (self.file.holder(reg), &self.ranges.values[self.file.holder(reg)]);
            // The parameter that is live there is the next one, not the one in this register.
            if !(value.is_param && value.block == edge.to) && self.ranges.is_live_at(vreg, start) {
                must_be_stored.insert(reg);
            }
        }
        // A store on an edge from a branch may need a jump too.
        let frequency = edge.frequency * if code.blocks[edge.from].edges.len() > 1 { 2.0 } else { 1.0 };
        for reg in must_be_stored {
            self.store_of(reg, frequency).inspect(|&store| self.parallel.add(store));
        }
        let first = self.out.moves.len();
        self.parallel.flush(self.registers, &mut self.out.moves);
        Span::new(first..self.out.moves.len())
    }

    fn move_of(&self, vreg: VReg, to: Place) -> Move {
        let from = match (self.place_of(vreg), to) {
            (from, Place::Reg(_)) if from != to && self.is_cheap(vreg) => Place::Recipe(vreg),
            (from, _) => from,
        };
        Move { from, to, ty: self.code.vregs[vreg].ty }
    }

    /// Moves on an edge from a branch may cost a jump. They go before the branch instead, if that is cheaper and the
    /// `other` edge needs nothing that they overwrite. Says whether they did.
    fn hoist(&mut self, block: VBlock, edge: usize, other: usize) -> bool {
        let (code, moves) = (self.code, self.out.moves_on(edge));
        let (taken, wasted) = (code.edges[edge].frequency, moves.len() as f32 * code.edges[other].frequency);
        let pays =
            if code.edges[edge].to <= block { wasted <= 2.0 * taken } else { moves.len() == 1 && wasted <= taken };
        if moves.is_empty() || !pays || self.wrap.is_frameless(block) && !self.wrap.is_frameless(code.edges[edge].to) {
            return false;
        }
        let operands = code.operand_range(code.blocks[block].insts.end as usize - 1);
        let read = operands.filter(|&index| code.operands[index].role != Role::Pass).map(|index| self.out.regs[index]);
        let needed = self.out.live_on(code, other) | read.collect();
        let can = moves.iter().all(|one| matches!(one.to, Place::Reg(reg) if !needed.contains(reg)));
        if can {
            self.out.early_moves[block] = core::mem::take(&mut self.out.edge_moves[edge]);
        }
        can
    }
}
