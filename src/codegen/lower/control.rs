//! Terminators and their edges.

use super::{Action, Lowering, Refusal};
use crate::codegen::backend::Backend;
use crate::codegen::vcode::{Clobbers, Role, VEdge};
use crate::entity::Span;
use crate::lir::cfg::{Cfg, Frequencies, likelihood};
use crate::lir::{Block, Edge, Op, Shape};

impl<B: Backend> Lowering<'_, B> {
    #[inline]
    pub(super) fn lower_terminator(
        &mut self,
        block: Block,
        cfg: &Cfg,
        frequencies: &Frequencies,
    ) -> Result<(), Refusal> {
        let (inst, edges) = (&self.function.insts[self.value], self.function.edges(block));
        let (first_edge, first_case) = (self.out.code.edges.len(), self.out.blocks.cases.len());
        match inst.op {
            op if op.shape() == Shape::Leave => self.lower_leave(inst)?,
            Op::Switch => self.lower_switch(edges),
            Op::Recover => self.end_with(Action::Recover, edges),
            Op::Jump => {
                if let Some(count) = self.count_on(edges[0]) {
                    B::set_count(self, count, self.is_nonzero_in(cfg, block, count));
                }
                self.end_with(Action::Jump, edges);
            }
            Op::Branch if self.count_on(edges[0]).is_some() => {
                let cond = B::count_down(self.function, self.options).expect("the loop was given the count register");
                self.end_with(Action::Branch(cond, likelihood(self.function, block)), edges);
            }
            _ => {
                let cond = B::lower_test(self, inst);
                self.end_with(Action::Branch(cond, likelihood(self.function, block)), edges);
            }
        }
        for index in 0..edges.len() {
            let number = if inst.op == Op::Switch { self.out.blocks.cases[first_case + index] as usize } else { index };
            self.out.code.edges[first_edge + number].frequency += frequencies.of_edge(self.function, block, index);
        }
        self.out.code.blocks[self.block].edges = Span::new(first_edge..self.out.code.edges.len());
        Ok(())
    }

    fn end_with(&mut self, action: Action<B>, edges: &[Edge]) {
        let first = self.out.code.operands.len();
        edges.iter().for_each(|&edge| self.add_edge(edge));
        self.finish_inst(action, first, Clobbers::None);
    }

    /// Cases that go to one place share one edge.
    fn lower_switch(&mut self, edges: &[Edge]) {
        B::prepare_switch(self);
        let function = self.function;
        let (first, first_edge, first_case) =
            (self.out.code.operands.len(), self.out.code.edges.len(), self.out.blocks.cases.len());
        self.add_operand(function.operands(self.value)[0], Role::Use);
        for &edge in edges {
            let to = self.layout.position[edge.to];
            // `cases` starts with the default for now, so it has an entry for each LIR edge seen.
            let earlier = self.out.blocks.switch_edges[to]
                .checked_sub(first_case)
                .filter(|&earlier| earlier < self.out.blocks.cases.len() - first_case);
            let number = match earlier.filter(|&earlier| function.args(edges[earlier]) == function.args(edge)) {
                Some(earlier) => self.out.blocks.cases[first_case + earlier],
                None => {
                    self.out.blocks.switch_edges[to] = self.out.blocks.cases.len();
                    self.add_edge(edge);
                    (self.out.code.edges.len() - 1 - first_edge) as u32
                }
            };
            self.out.blocks.cases.push(number);
        }
        self.finish_inst(Action::Switch(Span::new(first_case + 1..self.out.blocks.cases.len())), first, Clobbers::None);
    }

    #[inline]
    fn add_edge(&mut self, edge: Edge) {
        let first = self.out.code.operands.len();
        for (&arg, param) in self.function.args(edge).iter().zip(self.function.params(edge.to)) {
            if self.is_passed(edge.to, param) {
                self.add_operand(arg, Role::Pass);
            }
        }
        let args = Span::new(first..self.out.code.operands.len());
        self.out.code.edges.push(VEdge { from: self.block, to: self.layout.position[edge.to], args, frequency: 0.0 });
    }
}
