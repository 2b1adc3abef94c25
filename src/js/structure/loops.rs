//! Nested labelled loops. A backward jump continues one, and after a forward jump the blocks in between skip themselves.

use alloc::vec::Vec;

use super::{Label, Step, Test, Variable, run_in_row, runs};
use crate::lir::cfg::Cfg;
use crate::lir::{Block, Function};

pub(super) fn steps(function: &Function, cfg: &Cfg) -> Vec<Step> {
    let (variable, number) = (Variable(Function::ENTRY), |block: Block| cfg.rpo_index(block) as u32);
    let mut steps = Vec::from([Step::Set(variable, 0)]);
    // Each open loop, with the last block that jumps back to it.
    let mut open = Vec::new();
    for run in runs(function, cfg) {
        let (first, last) = (run[0], run[run.len() - 1]);
        let latest = cfg.preds(first).last().map(|&(pred, _)| number(pred));
        if let Some(latch) = latest.filter(|&latch| latch >= number(first)) {
            open.push((Label::Loop(first), latch));
            steps.push(Step::Loop(Label::Loop(first)));
        }
        let jump = |to| {
            let is_backward = number(to) <= number(first);
            let onward = if is_backward { Step::Continue(Label::Loop(to)) } else { Step::Break(Label::From(first)) };
            [Step::Set(variable, number(to)), onward]
        };
        steps.extend([Step::Block(Label::From(first)), Step::If(Test::AtMost(variable, number(first)))]);
        for &block in run {
            run_in_row(function, block, cfg.rpo().get(cfg.rpo_index(block) + 1).copied(), &mut steps, jump);
        }
        steps.extend([Step::End, Step::End]);
        while let Some((label, _)) = open.pop_if(|(_, latch)| *latch <= number(last)) {
            steps.extend([Step::Break(label), Step::End]);
        }
    }
    steps
}
