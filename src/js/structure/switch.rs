//! One loop around a switch on the number of the next block.

use alloc::vec::Vec;

use super::{Label, Selector, Step, Variable, run_in_row, runs};
use crate::lir::cfg::Cfg;
use crate::lir::{Block, Function};

pub(super) fn steps(function: &Function, cfg: &Cfg) -> Vec<Step> {
    let (variable, dispatch) = (Variable(Function::ENTRY), Label::Loop(Function::ENTRY));
    let number = |block: Block| cfg.rpo_index(block) as u32;
    let jump = |to| [Step::Set(variable, number(to)), Step::Continue(dispatch)];
    let mut steps = Vec::from([
        Step::Set(variable, 0),
        Step::Loop(dispatch),
        Step::Switch(Label::From(Function::ENTRY), Selector::Variable(variable)),
    ]);
    for run in runs(function, cfg) {
        steps.push(Step::Case([number(run[0])].into()));
        for &block in run {
            run_in_row(function, block, cfg.rpo().get(cfg.rpo_index(block) + 1).copied(), &mut steps, jump);
        }
        steps.push(Step::End);
    }
    steps.extend([Step::End, Step::End]);
    steps
}
