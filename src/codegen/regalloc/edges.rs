//! The moves that turn what the registers hold at the end of one block into what the next expects.

use super::assign::Assigner;
use super::file::Snapshot;
use super::{Move, Place};
use crate::codegen::vcode::{Role, VBlock, VEdge, VReg};
use crate::entity::Span;
use crate::target::RegSet;

impl Assigner<'_> {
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
            self.hoist_back_edge(block);
        }
    }

    fn join(&mut self, edge: &VEdge, entry: &Snapshot) -> Span {
        let (code, file, parallel) = (self.code, &*self.file, &mut *self.parallel);
        let mut add =
            |vreg: VReg, to| parallel.add(Move { from: file.place_of(code, vreg), to, ty: code.vregs[vreg].ty });

        // The entry state has a parameter either in a register or in its slot, and its hint says which register.
        let mut params = RegSet::EMPTY;
        for (arg, param) in code.bindings(edge) {
            let reg = self.usage.values[param].hint.filter(|&reg| file.held_in(entry, reg) == Some(param));
            params |= reg.map_or(RegSet::EMPTY, RegSet::of);
            add(arg, reg.map_or(Place::Slot(param), Place::Reg));
        }
        let mut needs_no_store = file.backed;
        for (reg, vreg) in file.contents(entry).filter(|&(reg, _)| !params.contains(reg)) {
            add(vreg, Place::Reg(reg));
            if !entry.backed.contains(reg) {
                needs_no_store |= file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of);
            }
        }
        if !(file.occupied - needs_no_store).is_empty() {
            for vreg in self.liveness.live_in(edge.to) {
                if file.reg_of(vreg).is_some_and(|reg| !needs_no_store.contains(reg)) {
                    add(vreg, Place::Slot(vreg));
                }
            }
        }
        let start = self.out.moves.len();
        self.parallel.flush(self.registers, &mut self.out.moves);
        Span::new(start..self.out.moves.len())
    }

    /// Moves on a conditional back edge would cost a jump each time round. They go before the branch instead, if the way
    /// out of the loop needs nothing that they overwrite.
    fn hoist_back_edge(&mut self, block: VBlock) {
        let first = self.code.blocks[block].edges.start as usize;
        let (back, other) = match self.code.edges(block) {
            [a, b] if a.to <= block && b.to > block => (first, first + 1),
            [a, b] if b.to <= block && a.to > block => (first + 1, first),
            _ => return,
        };
        let terminator = self.code.blocks[block].insts.end as usize - 1;
        let mut needed = self.out.live_on(self.code, other);
        needed |= self
            .code
            .operand_range(terminator)
            .filter(|&index| self.code.operands[index].role != Role::Pass)
            .map(|index| self.out.regs[index])
            .collect();
        if self.out.moves_on(back).iter().all(|one| matches!(one.to, Place::Reg(reg) if !needed.contains(reg))) {
            self.out.early_moves[block] = core::mem::take(&mut self.out.edge_moves[back]);
        }
    }
}
