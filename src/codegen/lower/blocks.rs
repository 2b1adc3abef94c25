//! Lowers a whole function to blocks of machine instructions, for the register allocator.

use alloc::vec::Vec;

use super::{Action, Lowered, Lowering, Operands, Refusal, Step};
use crate::codegen::backend::Backend;
use crate::codegen::vcode::{Operand, Recipe, Role, VBlock, VBlockData, VCode};
use crate::entity::{IdVec, Span, under};
use crate::lir::cfg::{Cfg, Frequencies, Loops};
use crate::lir::{Block, Function, Op, Shape, Value};
use crate::options::Pass;

/// A block that runs on a smaller share of its loop's trips is lowered as if it were in no loop.
const USUAL_SHARE: f32 = 0.1;
/// How far the step of a parameter may move down to the end of its block.
const MAX_STEP_DELAY: u32 = 32;

#[derive(Default)]
pub(crate) struct Buffers {
    /// Edge numbers within a block.
    pub cases: Vec<u32>,
    /// The innermost loop of each instruction. Empty if there is no loop.
    pub(super) headers: IdVec<Value, Option<VBlock>>,
    /// For each loop header, the parameter that the count register holds.
    pub(super) counters: IdVec<Block, Option<Value>>,
    /// By target, the last edge that a switch made to it.
    pub(super) switch_edges: IdVec<VBlock, usize>,
}

impl<B: Backend> Lowering<'_, B> {
    pub fn run(mut self, cfg: &Cfg, loops: &Loops, frequencies: &Frequencies) -> Result<(), Refusal> {
        self.out.constants.clear();
        self.shares_constants = true;
        self.out.blocks.cases.clear();
        self.out.blocks.switch_edges.reset(self.layout.order.len(), usize::MAX);
        self.find_counters(cfg, loops);
        self.describe_blocks(loops, frequencies);
        let strength_notes = self.strength_notes();
        for block in self.layout.order.ids().rev() {
            self.block = block;
            self.lower_block(cfg, frequencies, &strength_notes)?;
        }
        // Everything was pushed last first.
        let Lowered { code, steps, notes, .. } = self.out;
        steps.reverse();
        steps.iter().for_each(|step| code.insts.push(step.operands.list(&mut code.operands)));
        for index in (0..code.operands.len()).take_while(|_| self.target.pins() > 0) {
            if let Operand { vreg, role: Role::Use } = code.operands[index]
                && let Some(&Recipe::Pin(reg)) = code.recipe(vreg)
            {
                code.operands[index].role = Role::UsePinned(reg);
            }
        }
        let count = code.insts.len() as u32;
        for block in code.blocks.ids() {
            let Span { start, end } = code.blocks[block].insts;
            code.blocks[block].insts = Span { start: count - end, end: count - start };
        }
        code.link_predecessors();
        for header in code.blocks.ids().filter(|_| loops.all().len() > 0) {
            code.blocks[header].entering =
                code.preds(header).filter(|edge| edge.from < header).map(|edge| edge.frequency).sum();
        }
        code.recipe_costs.clear();
        code.recipe_costs.extend(code.recipes.iter().map(|recipe| B::recipe_cost(self.target, self.options, recipe)));
        notes.sort_by_key(|note| note.0);
        Ok(())
    }

    fn describe_blocks(&mut self, loops: &Loops, frequencies: &Frequencies) {
        self.out.blocks.headers.reset(if loops.all().len() == 0 { 0 } else { self.function.insts.len() }, None);
        for &block in self.layout.order.iter() {
            let inner = loops.innermost(block);
            let header_of = |of| self.layout.position[loops.header(of)];
            let (header, headed) = (inner.map(header_of), inner.filter(|&inner| loops.header(inner) == block));
            let outer = headed.and_then(|headed| loops.parent(headed)).map(header_of);
            let loop_end = headed.map_or(0, |headed| self.layout.nest.end(headed) as u32);
            let start = self.out.code.params.len();
            for param in self.function.params(block) {
                if self.is_passed(block, param) {
                    let vreg = self.vreg(param);
                    self.out.code.params.push(vreg);
                }
            }
            let params = Span::new(start..self.out.code.params.len());
            let (cold, frequency) = (self.layout.cold[block], frequencies.of(block));
            self.out.code.blocks.push(VBlockData {
                params,
                frequency,
                cold,
                header,
                outer,
                loop_end,
                is_irreducible: headed.is_some_and(|headed| loops.is_irreducible(headed)),
                ..VBlockData::default()
            });
            if header.is_some() {
                let body = self.function.blocks[block].body;
                (body.start..body.end).for_each(|value| self.out.blocks.headers[Value(value)] = header);
            }
        }
        let (blocks, header_of) = (&mut self.out.code.blocks, |of| self.layout.position[loops.header(of)]);
        for (inner, outer) in loops.all().filter_map(|of| Some((header_of(of), header_of(loops.parent(of)?)))) {
            blocks[outer].height = blocks[outer].height.max(blocks[inner].height + 1);
        }
    }

    fn lower_block(
        &mut self,
        cfg: &Cfg,
        frequencies: &Frequencies,
        strength_notes: &[(Value, &str)],
    ) -> Result<(), Refusal> {
        let (function, block) = (self.function, self.layout.order[self.block]);
        let start = self.out.steps.len();
        let (data, blocks) = (self.out.code.blocks[self.block], &self.out.code.blocks);
        let runs_often = |&header: &VBlock| data.frequency >= USUAL_SHARE * blocks[header].frequency;
        (self.first, self.header) = (function.blocks[block].body.start, data.header.filter(runs_often));
        self.out.needs.is_touched = false;
        self.value = function.terminator(block);
        self.in_order(|cx| cx.lower_terminator(block, cfg, frequencies))?;
        if self.options.optimises() && !function.edges(block).is_empty() {
            self.lower_steps_last(start);
        }
        for value in (self.first..function.terminator(block).0).map(Value).rev() {
            let inst = &function.insts[value];
            if self.is_wanted(value, inst) {
                self.value = value;
                self.in_order(|cx| cx.lower(inst));
            }
            // What was fused away is described at the nearest instruction that was not.
            if !strength_notes.is_empty() && !inst.op.is_floating() && self.may_be_live(value) {
                under(strength_notes, value).last().inspect(|text| self.note(Pass::Strength, text));
            }
        }
        if block == Function::ENTRY {
            self.in_order(Self::lower_arguments);
        }
        let Lowered { code, steps, needs, .. } = &mut *self.out;
        let is_slot = |vreg| matches!(code.recipe(vreg), Some(Recipe::Slot(_)));
        let needs_frame = |step: &Step<B>| match (&step.action, step.operands) {
            (Action::Call(_) | Action::LoadArg(..) | Action::StoreArg(..) | Action::TailCallWithHomes, _) => true,
            _ if needs.slots.is_empty() => false,
            (_, Operands::Plain { uses, .. }) => uses.into_iter().any(is_slot),
            (_, Operands::Listed(inst)) => code.operands[inst.operands.range()].iter().any(|it| is_slot(it.vreg)),
        };
        let needs_frame = needs.is_touched || steps[start..].iter().any(needs_frame);
        let only_traps = matches!(steps[start..], [Step { action: Action::Trap, .. }]);
        let data = &mut code.blocks[self.block];
        (data.insts, data.needs_frame, data.only_traps) = (Span::new(start..steps.len()), needs_frame, only_traps);
        Ok(())
    }

    /// Lowers at the end of the block each sum or shift of a parameter `x` by a constant, if `x` is used after it and only
    /// the terminator or later blocks need the result. The two can then share a register. `branch` is the terminator's step.
    fn lower_steps_last(&mut self, branch: usize) {
        let (function, first, end) = (self.function, self.first, self.value);
        let test = Some(function.insts[end].args[0]).filter(|&test| {
            function.insts[end].op == Op::Branch
                && function.insts[test].op.shape() == Shape::Compare
                && !self.is_shared(test)
        });
        let is_tested = |operand: Value| test.is_some_and(|test| function.operands(test).contains(&operand));
        for value in (first.max(end.0.saturating_sub(MAX_STEP_DELAY))..end.0).map(Value) {
            let inst = &function.insts[value];
            let is_step =
                matches!(inst.op, Op::Add | Op::Shl | Op::ShrU) && function.insts[inst.args[0]].op == Op::Param;
            if !is_step || function.int(inst.args[1]).is_none() || !self.is_wanted(value, inst) {
                continue;
            }
            let is_used_later = |operand: Value| {
                let mut later = (value.0 + 1..end.0).map(Value).filter(|&user| Some(user) != test);
                later.any(|user| self.may_be_live(user) && function.operands(user).contains(&operand))
            };
            // On PowerPC a step leaves the condition alone, so it can follow a comparison of `x` too.
            let follows_test = is_tested(inst.args[0]) && !is_tested(value) && self.target.arch().is_power_pc();
            if (follows_test || is_used_later(inst.args[0])) && !is_used_later(value) {
                // With the block seeming to start here, nothing above is fused in.
                (self.first, self.value) = (value.0, value);
                let before = self.out.steps.len();
                self.in_order(|cx| cx.lower(inst));
                self.out.vregs[value] = VCode::SPARE;
                if follows_test {
                    self.out.steps[branch + 1..].rotate_left(before - branch - 1);
                }
            }
        }
        self.first = first;
    }

    /// Lets `lower` push instructions in the order that they run.
    #[inline]
    fn in_order<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.out.steps.len();
        let result = lower(self);
        if self.out.steps.len() > start + 1 {
            self.out.steps[start..].reverse();
        }
        result
    }
}
