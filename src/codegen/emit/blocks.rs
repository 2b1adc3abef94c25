//! Emits an allocated function, a block at a time.

use alloc::vec::Vec;

use super::branches::MAX_REPEATED;
use super::placement::{Ending, Placement};
use super::{Emitter, MAX_COMPARISONS, Spills};
use crate::codegen::assembly::{DataLabel, Label};
use crate::codegen::backend::Backend;
use crate::codegen::code::Unwind;
use crate::codegen::lower::{Action, Lowered, Step};
use crate::codegen::moves::{Move, Place};
use crate::codegen::regalloc::Allocation;
use crate::codegen::vcode::{Recipe, VBlock, VCode};
use crate::codegen::wrap::Wrap;
use crate::entity::{IdVec, Span, under};
use crate::lir::Datum;
use crate::options::Pass;
use crate::target::Reg;

#[derive(Default)]
pub(crate) struct Buffers {
    pub(super) placement: Placement,
    /// By block, the table of its switch, which copies of the block share.
    tables: IdVec<VBlock, Option<DataLabel>>,
    labels: Vec<Label>,
}

/// What register allocation has settled.
#[derive(Clone, Copy)]
pub(crate) struct Allocated<'a> {
    pub allocation: &'a Allocation,
    pub wrap: &'a Wrap,
    /// The offset of the spill area among the locals.
    pub spill_area: u32,
    /// The register that the prologue points at the constant pool.
    pub pool_base: Option<Reg>,
}

pub(crate) struct BlockEmitter<'a, B: Backend> {
    pub(super) out: Emitter<'a, B>,
    pub(super) lowered: &'a Lowered<B>,
    pub(super) code: &'a VCode,
    pub(super) allocation: &'a Allocation,
    pub(super) wrap: &'a Wrap,
    pool_base: Option<Reg>,
    pub(super) buffers: &'a mut Buffers,
    /// What the code at hand falls into.
    pub(super) next: Option<Label>,
    /// How many more instructions may be repeated to save jumps.
    pub(super) budget: usize,
    spills: Spills<'a>,
}

impl<'a, B: Backend> BlockEmitter<'a, B> {
    pub fn new(
        out: Emitter<'a, B>,
        lowered: &'a Lowered<B>,
        allocated: Allocated<'a>,
        buffers: &'a mut Buffers,
    ) -> Self {
        let (Allocated { allocation, wrap, spill_area, pool_base }, code) = (allocated, &lowered.code);
        let spills = Spills { code, offsets: &allocation.slot_offsets, area: spill_area };
        let budget = 64 + code.insts.len() / 8;
        BlockEmitter { out, lowered, code, allocation, wrap, pool_base, buffers, next: None, budget, spills }
    }

    pub fn run(mut self) {
        let (code, lowered) = (self.code, self.lowered);
        // On x86 a header may have padding before it.
        let rotates = self.out.asm.target().arch().is_power_pc() && self.out.asm.options().runs(Pass::LoopTest);
        self.buffers.placement.compute(code, self.allocation, self.wrap, rotates, &|block| lowered.ending(block));
        // Each stub has a second label, where a false alarm resumes.
        self.out.asm.new_labels(2 * self.buffers.placement.nodes.len() - code.blocks.len());
        self.buffers.tables.reset(code.blocks.len(), None);
        // The table that comes first in the pool is the cheapest to reach.
        if let Some(block) = self.pool_base.and_then(|_| lowered.tables().reduce(|a, b| if b.1 > a.1 { b } else { a }))
        {
            self.table(block.0);
        }
        let is_wrapped = self.wrap.is_frameless(VBlock(0));
        if !is_wrapped {
            self.make_frame();
        }
        for position in 0..self.buffers.placement.order.len() {
            let Placement { order, nodes, first_rare, .. } = &self.buffers.placement;
            let (label, edge) = (order[position], nodes[order[position]].edge.map(|edge| edge as usize));
            let block = edge.map_or(VBlock(label.0), |edge| code.edges[edge].from);
            self.next = order.get(position + 1).copied();
            if position >= *first_rare {
                let is_rare = edge.is_some() || code.is_rare(block);
                self.out.asm.first_rare = self.out.asm.first_rare.or(Some(label)).filter(|_| is_rare);
            }
            if edge.is_none() && self.out.asm.options().runs(Pass::Align) && self.heads_hot_inner_loop(block) {
                B::align_loop(&mut self.out);
            }
            if position > 0 {
                let (kind, number) = edge.map_or(('L', label.0), |_| ('S', label.0 - code.blocks.len() as u32));
                self.out.asm.bind_named(label, format_args!("{kind}{number}"));
            }
            if is_wrapped {
                self.set_framed(!self.wrap.is_frameless(block));
                self.out.asm.unwind(if self.out.is_framed { Unwind::Recall } else { Unwind::Forget });
            }
            match edge {
                Some(edge) => self.emit_stub(label, edge),
                None => self.emit_block(block, 0),
            }
        }
        self.out.emit_traps();
    }

    fn set_framed(&mut self, is_framed: bool) {
        (self.out.is_framed, self.out.pool_base) = (is_framed, self.pool_base.filter(|_| is_framed));
    }

    fn make_frame(&mut self) {
        self.out.emit_prologue();
        if let Some(base) = self.pool_base {
            self.out.noting("prologue", |out| B::point_at_pool(out, base));
        }
        self.set_framed(true);
    }

    fn heads_hot_inner_loop(&self, block: VBlock) -> bool {
        self.code.is_header(block) && !self.code.blocks[block].cold && self.code.blocks[block].height == 0
    }

    /// Emits `block`, or a copy of it at the end of a line of `copies` copies.
    pub(super) fn emit_block(&mut self, block: VBlock, copies: u32) {
        let (code, data) = (self.code, &self.code.blocks[block]);
        for inst in data.insts.range() {
            let Step { action, origin, .. } = &self.lowered.steps[inst];
            self.out.tag_as(*origin);
            self.emit_moves(self.allocation.moves_before(inst));
            if inst + 1 < data.insts.end as usize {
                let ty = || code.vregs[code.operands[code.operand_range(inst).start].vreg].ty;
                self.out.emit_action(action, self.regs(inst), ty);
                self.emit_notes(inst);
            }
        }
        self.emit_moves(self.allocation.moves_before_branch(block));
        let step = self.lowered.terminator(block);
        match &step.action {
            Action::Jump => self.follow(data.edges.start as usize, copies),
            &Action::Branch(cond, likelihood) => self.emit_branch(block, cond, likelihood, copies),
            Action::Recover => {
                let (first, targets) = (data.edges.start as usize, &self.buffers.placement.targets);
                self.out.asm.recover(targets[first]);
                self.go_to(targets[first + 1], first + 1, copies);
            }
            &Action::Switch(cases) => self.emit_switch(block, cases, copies),
            action => self.out.emit_leave(action, step.origin),
        }
    }

    fn emit_stub(&mut self, label: Label, edge: usize) {
        let from = self.code.edges[edge].from;
        self.out.tag_as(self.lowered.terminator(from).origin);
        if self.lowered.ending(from) == Ending::Doubt && edge == self.code.blocks[from].edges.start as usize {
            let resume = self.resume_label(label);
            B::confirm(&mut self.out, resume);
        }
        self.follow(edge, 0);
    }

    /// Where a false alarm in `stub` goes back to.
    pub(super) fn resume_label(&self, stub: Label) -> Label {
        Label(stub.0 + (self.buffers.placement.nodes.len() - self.code.blocks.len()) as u32)
    }

    /// Takes `edge` in line.
    fn follow(&mut self, edge: usize, copies: u32) {
        if self.wrap.makes_frame(self.code, edge) {
            self.make_frame();
            self.out.asm.unwind(Unwind::Remember);
        } else if self.wrap.crosses(self.code, edge) {
            let origin = self.lowered.terminator(self.code.edges[edge].to).origin;
            self.out.tag_as(origin);
            return self.out.emit_leave(&Action::Trap, origin);
        }
        self.emit_moves(self.allocation.moves_on(edge));
        let landing = self.buffers.placement.landing(self.code, edge);
        let Some(case) = self.known_case(edge, VBlock(landing.0)) else { return self.go_to(landing, edge, copies) };
        self.emit_moves(self.allocation.moves_in(self.code, VBlock(landing.0)));
        self.emit_moves(self.allocation.moves_before_branch(VBlock(landing.0)));
        if Some(case) != self.next {
            self.out.asm.jump(case);
        }
    }

    /// Where `block` goes, if it is only a few moves and a switch, whose index the moves on `edge` make a constant.
    fn known_case(&self, edge: usize, block: VBlock) -> Option<Label> {
        let (data, cases, allocation) = (&self.code.blocks[block], self.lowered.cases(block), self.allocation);
        if cases.is_empty() || data.insts.len() > 1 || !self.out.asm.options().runs(Pass::Thread) {
            return None;
        }
        let own = Some(allocation.moves_in(self.code, block)).filter(|own| own.len() <= MAX_REPEATED)?;
        let index = Place::Reg(self.regs(data.insts.start as usize)[0]);
        let setter = allocation.moves_on(edge).iter().chain(own).rfind(|one| one.to == index)?;
        let Place::Recipe(constant) = setter.from else { return None };
        let &Recipe::Constant(Datum::I32(case)) = self.code.recipe(constant)? else { return None };
        let taken = cases.get(case as u32 as usize).copied().unwrap_or(0);
        Some(self.buffers.placement.targets[(data.edges.start + taken) as usize])
    }

    /// `cases` are edge numbers within `block`, and edge 0 is the default.
    fn emit_switch(&mut self, block: VBlock, cases: Span, copies: u32) {
        let (first, inst) =
            (self.code.blocks[block].edges.start as usize, self.code.blocks[block].insts.end as usize - 1);
        let (index, default) = (self.regs(inst)[0], self.buffers.placement.targets[first]);
        if self.lowered.ending(block) == Ending::Comparisons {
            for (&edge, case) in
                self.lowered.blocks.cases[cases.range()].iter().zip(0..).filter(|&(&edge, _)| edge != 0)
            {
                self.out.branch_on_case(index, case, self.buffers.placement.targets[first + edge as usize]);
            }
            return self.go_to(default, first, copies);
        }
        let (table, is_checked) =
            (self.table(block), self.out.function.may_miss_table(self.lowered.steps[inst].origin));
        self.out.dispatch(index, table, is_checked.then_some((cases.len() as u32, default)), false);
    }

    fn table(&mut self, block: VBlock) -> DataLabel {
        let (Buffers { placement, tables, labels }, first) = (&mut *self.buffers, self.code.blocks[block].edges.start);
        *tables[block].get_or_insert_with(|| {
            labels.clear();
            labels.extend(self.lowered.cases(block).iter().map(|&edge| placement.targets[(first + edge) as usize]));
            self.out.asm.jump_table(labels)
        })
    }

    #[inline(always)]
    fn emit_moves(&mut self, moves: &[Move]) {
        for one in moves {
            self.out.emit_move(one, self.spills);
        }
    }

    /// Puts lowering's notes on the last instruction that does the work of their LIR instruction.
    #[inline]
    fn emit_notes(&mut self, inst: usize) {
        let Lowered { notes, steps, .. } = self.lowered;
        if !self.out.asm.options().annotates() {
            return;
        }
        let origin = steps[inst].origin;
        if !matches!(steps[inst + 1], Step { action: Action::Machine(_), origin: next, .. } if next == origin) {
            for note in under(notes, origin) {
                self.out.asm.note(note.clone());
            }
        }
    }

    fn regs(&self, inst: usize) -> &'a [Reg] {
        &self.allocation.regs[self.code.operand_range(inst)]
    }
}

impl<B: Backend> Lowered<B> {
    pub(super) fn terminator(&self, block: VBlock) -> &Step<B> {
        &self.steps[self.code.blocks[block].insts.end as usize - 1]
    }

    /// The edge number for each case of the switch that ends `block`, if one does.
    fn cases(&self, block: VBlock) -> &[u32] {
        if let Action::Switch(cases) = self.terminator(block).action { &self.blocks.cases[cases.range()] } else { &[] }
    }

    pub(super) fn ending(&self, block: VBlock) -> Ending {
        match self.terminator(block).action {
            Action::Jump => Ending::Jump,
            Action::Branch(cond, _) if B::needs_confirming(cond) => Ending::Doubt,
            Action::Branch(..) | Action::Recover => Ending::Branch,
            Action::Switch(_) if self.cases(block).iter().filter(|&&edge| edge != 0).nth(MAX_COMPARISONS).is_none() => {
                Ending::Comparisons
            }
            _ => Ending::Other,
        }
    }

    /// Each block that ends by going through a table, with its frequency.
    pub(in crate::codegen) fn tables(&self) -> impl Iterator<Item = (VBlock, f32)> {
        let has_table = |&block: &VBlock| !self.cases(block).is_empty() && self.ending(block) == Ending::Other;
        self.code.blocks.ids().filter(has_table).map(|block| (block, self.code.blocks[block].frequency))
    }
}
