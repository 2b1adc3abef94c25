//! Many-way branches.

use super::Emitter;
use crate::codegen::backend::{Backend, IndexTest};
use crate::codegen::vcode::VBlock;
use crate::lir::Likelihood;
use crate::target::Reg;

/// Up to this many comparisons cost less than a range check, a table load and an indirect jump.
const MAX_COMPARISONS: usize = 3;

impl<B: Backend> Emitter<'_, B> {
    /// `cases` are edge numbers within `block`, and edge 0 is the default.
    pub(super) fn emit_switch(&mut self, block: VBlock, index: Reg, cases: &[u32]) {
        let edges = self.code.blocks[block].edges.range();
        let special = || cases.iter().zip(0..).filter(|&(&edge, _)| edge != 0);
        if special().count() <= MAX_COMPARISONS {
            for (&edge, case) in special() {
                let cond = B::test_index(self, index, IndexTest::Equal, case);
                let label = self.label_for(edges.start + edge as usize);
                self.asm.branch(cond, label, Likelihood::Unknown);
            }
            return self.follow(edges.start, true);
        }
        self.buffers.labels.clear();
        for edge in edges {
            let label = self.label_for(edge);
            self.buffers.labels.push(label);
        }
        let cond = B::test_index(self, index, IndexTest::AtLeast, cases.len() as u32);
        self.asm.branch(cond, self.buffers.labels[0], Likelihood::Unknown);
        let mut table = core::mem::take(&mut self.buffers.table);
        table.clear();
        table.extend(cases.iter().map(|&edge| self.buffers.labels[edge as usize]));
        B::jump_through_table(self, index, &table);
        self.buffers.table = table;
    }
}
