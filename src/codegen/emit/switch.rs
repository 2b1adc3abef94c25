//! Many-way branches, and exits, which may have many ways too.

use super::{Buffers, Emitter};
use crate::codegen::assembly::{DataLabel, Label};
use crate::codegen::backend::{Backend, IndexTest};
use crate::codegen::vcode::VBlock;
use crate::lir::{Likelihood, Value};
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
        let Buffers { labels, table, .. } = &mut *self.buffers;
        table.clear();
        table.extend(cases.iter().map(|&edge| labels[edge as usize]));
        let (table, default) = (self.asm.jump_table(table), labels[0]);
        self.dispatch(index, table, cases.len() as u32, default, false);
    }

    /// The frame is gone by now, and the values are in their places.
    pub(super) fn emit_exit(&mut self, number: u32, exit: Value) {
        let function = self.function;
        let types = function.exit_values(exit).iter().map(|&value| function.type_of(value));
        let Some(count) = self.function.insts[exit].cases() else { return self.asm.exit(number, types) };
        let (cells, default) = (self.asm.cells(count), self.asm.new_label());
        self.dispatch(B::call_register(self.asm.target()), cells, count, default, true);
        self.asm.bind(default);
        self.asm.exit(number, types);
        self.asm.attach_table(cells, count);
    }

    fn dispatch(&mut self, index: Reg, table: DataLabel, count: u32, default: Label, leaving: bool) {
        let past_the_end = B::test_index(self, index, IndexTest::AtLeast, count);
        self.asm.branch(past_the_end, default, Likelihood::Unknown);
        B::jump_through_table(self, index, table, leaving);
    }
}
