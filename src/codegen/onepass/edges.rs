//! Terminators, guards and the tops of blocks.
//!
//! A block's successors are done before it, so it knows what each expects in the registers. It adopts the expectations
//! of one, and any other that differs is reached through moves out of line. Only a loop's header is done after an edge
//! to it, so that header expects a value in a register only if nothing in the loop writes there.

use super::{Buffers, OnePass, Section};
use crate::codegen::assembly::Label;
use crate::codegen::backend::Backend;
use crate::codegen::convention::Location;
use crate::codegen::emit::MAX_COMPARISONS;
use crate::codegen::frame::Area;
use crate::codegen::lower::{Action, Refusal};
use crate::codegen::moves::{Move, Place};
use crate::codegen::vcode::VBlock;
use crate::entity::{Id, Span};
use crate::lir::cfg::likelihood;
use crate::lir::{Block, Edge, Function, Inst, Likelihood, Op, Shape, Type};
use crate::options::Pass;
use crate::target::{Reg, RegSet};

/// What is known of the top of a block.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// In `Buffers::held`.
    held: Span,
    occupied: RegSet,
    /// Where a branch to it really goes: past it, if it would only jump on.
    landing: VBlock,
    /// For a header, the last block of its loop and of those within it.
    pub loop_end: Option<VBlock>,
    /// Where there are loops, how many it is in, and the first block with an edge to it.
    pub depth: u32,
    pub first_pred: VBlock,
}

impl Entry {
    pub fn is_header(&self) -> bool {
        self.loop_end.is_some()
    }
}

impl<B: Backend> OnePass<'_, B> {
    pub(super) fn prepare_blocks(&mut self) {
        let (layout, blocks) = (self.cx.layout, &mut self.buffers.blocks);
        blocks.refill(layout.order.ids().map(|landing| Entry {
            held: Span::default(),
            occupied: RegSet::EMPTY,
            landing,
            loop_end: None,
            depth: 0,
            first_pred: landing,
        }));
        if layout.has_loops {
            self.find_loops();
        }
    }

    /// If the block only jumps on so far, gives where to and how many items that took.
    pub(super) fn terminator(&mut self, block: Block) -> Result<Option<(VBlock, usize)>, Refusal> {
        let function = self.cx.function;
        let (inst, edges) = (&function.insts[self.cx.value], function.edges(block));
        match inst.op {
            Op::Jump => {
                let jump = self.follow(edges[0]);
                return Ok(Some(jump).filter(|&(to, _)| to > self.cx.block));
            }
            Op::Switch => self.switch(inst, edges),
            Op::Recover => {
                self.follow(edges[1]);
                let on_fault = self.label_for(edges[0], None);
                self.out.asm.recover(on_fault);
            }
            op if op.shape() == Shape::Leave => self.leave(inst)?,
            _ => self.branch(block, inst, [edges[0], edges[1]]),
        }
        Ok(None)
    }

    #[inline(never)]
    fn leave(&mut self, inst: &Inst) -> Result<(), Refusal> {
        self.empty_registers();
        let Some((action, selector, regs)) = self.cx.simple_departure(inst) else {
            return self.cx.lower_leave(inst).map(|()| self.assign_lowered());
        };
        self.defer(action, (Reg::int(0), Type::I32));
        let operands = self.cx.function.operands_of(inst);
        for (&value, &reg) in operands[selector.is_some().into()..].iter().zip(regs) {
            let vreg = self.cx.vreg(value);
            self.bring_to(vreg, reg, self.hinted);
        }
        if let Some(reg) = selector {
            let vreg = self.cx.vreg(operands[0]);
            self.bring_to(vreg, reg, self.hinted);
        }
        self.emit_parallel_moves();
        Ok(())
    }

    #[inline(always)]
    fn empty_registers(&mut self) {
        let (vregs, holders) = (self.cx.out.code.vregs.as_mut_slice(), &self.buffers.holders);
        core::mem::take(&mut self.occupied).for_each(|reg| vregs[holders[reg.index()].index()].reg = None);
    }

    #[inline(always)]
    fn landing(&self, edge: Edge) -> VBlock {
        self.buffers.blocks[self.cx.layout.position[edge.to]].landing
    }

    /// Adopts what the target of `edge` expects, and goes there in line. Gives where that is, and how many items jump there.
    fn follow(&mut self, edge: Edge) -> (VBlock, usize) {
        let (to, landing) = (self.cx.layout.position[edge.to], self.landing(edge));
        if self.entered != Some(to) {
            self.empty_registers();
            let (Buffers { blocks, held, holders, .. }, vregs) =
                (&mut *self.buffers, self.cx.out.code.vregs.as_mut_slice());
            for &(reg, vreg) in &held[blocks[to].held.range()] {
                (holders[reg.index()], vregs[vreg.index()].reg) = (vreg, Some(reg));
            }
            self.occupied = blocks[to].occupied;
        }
        let jumps = self.next[self.section as usize] != Some(landing);
        if jumps {
            self.out.asm.jump(Label(landing.0));
        }
        if !edge.args.is_empty() {
            self.bind_params(edge);
            self.emit_parallel_moves();
        }
        (landing, jumps.into())
    }

    fn bind_params(&mut self, edge: Edge) {
        let function = self.cx.function;
        for (param, &arg) in function.params(edge.to).zip(function.args(edge)) {
            if let Some(param) = self.cx.asked_for(param) {
                let arg = self.cx.vreg(arg);
                match self.cx.out.code.vregs[param].hint {
                    Some(reg) => self.bring_to(arg, reg, RegSet::EMPTY),
                    None => self.bring(arg, Place::Slot(param), RegSet::EMPTY),
                }
            }
        }
    }

    /// Where to branch to take `edge`, whose target's expectations have not been adopted. If the branch's condition has
    /// yet to be confirmed, a false alarm goes back to `resume`.
    #[inline(never)]
    fn label_for(&mut self, edge: Edge, resume: Option<Label>) -> Label {
        for index in self.buffers.blocks[self.cx.layout.position[edge.to]].held.range() {
            let (reg, vreg) = self.buffers.held[index];
            self.bring_to(vreg, reg, RegSet::EMPTY);
        }
        if !edge.args.is_empty() {
            self.bind_params(edge);
        }
        let landing = Label(self.landing(edge).0);
        if self.buffers.parallel.is_empty() && resume.is_none() {
            return landing;
        }
        self.out_of_line(|this| {
            this.out.asm.jump(landing);
            this.emit_parallel_moves();
            resume.inspect(|&resume| this.above(|this| B::confirm(&mut this.out, resume)));
        })
    }

    /// Gives the label of what `emit` puts among the edges.
    #[inline]
    fn out_of_line(&mut self, emit: impl FnOnce(&mut Self)) -> Label {
        let (section, label) = (self.section, self.out.asm.new_label());
        self.switch_to(Section::Edges);
        emit(self);
        self.out.asm.bind_named(label, format_args!("S{}", label.0));
        self.switch_to(section);
        label
    }

    #[inline(never)]
    fn branch(&mut self, block: Block, inst: &Inst, edges: [Edge; 2]) {
        let (cond, layout) = (B::lower_test(&mut self.cx, inst), self.cx.layout);
        let claim_to_fall = |edge: Edge| {
            let is_next = self.next[self.section as usize] == Some(self.landing(edge));
            u8::from(is_next) << 2
                | u8::from(layout.position[edge.to] > self.cx.block) << 1
                | u8::from(!layout.cold[edge.to])
        };
        let falls_first = !B::needs_confirming(cond) && {
            let [first, second] = edges.map(claim_to_fall);
            first > second
        };
        let (taken, fallen) = if falls_first { (edges[1], edges[0]) } else { (edges[0], edges[1]) };
        self.follow(fallen);
        let resume = B::needs_confirming(cond).then(|| self.out.asm.new_label());
        resume.inspect(|&resume| self.out.asm.bind(resume));
        let label = self.label_for(taken, resume);
        let first =
            if self.cx.options.runs(Pass::Hint) { likelihood(self.cx.function, block) } else { Likelihood::Unknown };
        let (cond, likelihood) = if falls_first { (B::invert(cond), first.inverted()) } else { (cond, first) };
        self.out.asm.branch(cond, label, likelihood);
        if likelihood != Likelihood::Unknown
            && self.may_exit(if likelihood == Likelihood::Likely { fallen } else { taken })
        {
            self.out.asm.mark_guard();
        }
        // Work that rises above a branch is wasted when that is taken, so only a guard allows it.
        if self.cx.options.runs(Pass::Schedule)
            && likelihood == Likelihood::Unlikely
            && !self.has_pins
            && resume.is_none()
        {
            let target = &self.buffers.blocks[layout.position[taken.to]];
            let is_direct = label.0 == target.landing.0 && taken.args.is_empty();
            self.out.asm.leave_live(if is_direct { target.occupied } else { self.occupied });
        }
        self.assign_lowered();
    }

    /// Whether `edge` goes to an exit, or to a cold block that may.
    fn may_exit(&self, edge: Edge) -> bool {
        let function = self.cx.function;
        let exits = |edge: &Edge| function.insts[function.terminator(edge.to)].op.is_exit();
        exits(&edge) || function.edges(edge.to).iter().any(|onward| self.cx.layout.cold[onward.to] || exits(onward))
    }

    #[inline(never)]
    fn switch(&mut self, inst: &Inst, edges: &[Edge]) {
        self.empty_registers();
        B::prepare_switch(&mut self.cx);
        self.place_locals();
        let index = self.cx.vreg(inst.args[0]);
        let reg = self.cx.out.code.vregs[index].reg.unwrap_or_else(|| self.place(index, RegSet::EMPTY));
        let (function, mut labels) = (self.cx.function, core::mem::take(&mut self.buffers.cases));
        labels.clear();
        if self.buffers.switch_edges.len() == 0 {
            self.buffers.switch_edges.reset(self.buffers.blocks.len(), (Span::default(), VBlock(u32::MAX), Label(0)));
        }
        for &edge in edges {
            let to = self.cx.layout.position[edge.to];
            let (args, from, _) = self.buffers.switch_edges[to];
            if from != self.cx.block || function.args(Edge { args, ..edge }) != function.args(edge) {
                self.buffers.switch_edges[to] = (edge.args, self.cx.block, self.label_for(edge, None));
            }
            labels.push(self.buffers.switch_edges[to].2);
        }
        let (default, cases) = (labels[0], &labels[1..]);
        let special = || cases.iter().zip(0..).filter(|&(&label, _)| label != default);
        self.above(|this| {
            if special().count() > MAX_COMPARISONS {
                return this.out.switch_by_table(reg, cases, default);
            }
            special().for_each(|(&label, case)| this.out.branch_on_case(reg, case, label));
            this.out.asm.jump(default);
        });
        if self.cx.out.code.vregs[index].has_recipe {
            self.constants.insert(reg);
            self.make_constants();
        }
        self.buffers.cases = labels;
    }

    /// A guard's exit takes its values from wherever the code after it has them.
    #[inline(never)]
    pub(super) fn guard(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let function = self.cx.function;
        let (condition, values) = (function.operands_of(inst)[0], function.exit_values(self.cx.value));
        if function.int(condition).is_some_and(|known| (known != 0) != inst.exits_if_set()) {
            return Ok(());
        }
        self.out.tag_as(self.cx.value);
        let is_set = B::lower_test(&mut self.cx, &Inst::new(Op::Branch, Type::I32, &[condition]));
        if self.may_be_blocked {
            for &value in values {
                let vreg = self.cx.vreg(value);
                let location = self.cx.out.code.vregs[vreg];
                location.reg.filter(|_| location.is_pinned).inspect(|&variable| self.unblock(variable, RegSet::EMPTY));
            }
        }
        // What the exit writes is nothing to a loop that it leaves.
        let (written, mut placer) = (self.written, self.cx.exit_placer());
        let label = self.out_of_line(|this| {
            this.defer(Action::Exit(inst.imm as u32), (Reg::int(0), Type::I32));
            for &value in values {
                if let Location::Reg(reg) = placer.place(function.type_of(value)) {
                    let vreg = this.cx.vreg(value);
                    this.bring_to(vreg, reg, RegSet::EMPTY);
                }
            }
            this.emit_parallel_moves();
            if placer.overflow_bytes() > 0 {
                this.pass_on_stack();
            }
        });
        self.written = written;
        self.out.asm.branch(if inst.exits_if_set() { is_set } else { B::invert(is_set) }, label, Likelihood::Unlikely);
        self.out.asm.mark_guard();
        self.assign_lowered();
        if placer.overflow_bytes() > 0 { self.cx.check_room(placer.overflow_bytes()) } else { Ok(()) }
    }

    /// Stores those values of the guard at hand that have no register to go in.
    #[cold]
    fn pass_on_stack(&mut self) {
        let (function, mut placer) = (self.cx.function, self.cx.exit_placer());
        for &value in function.exit_values(self.cx.value) {
            let ty = function.type_of(value);
            if let Location::Stack(offset) = placer.place(ty) {
                let (vreg, scratch) = (self.cx.vreg(value), self.registers.scratch[ty.class() as usize]);
                self.defer(Action::StoreArg(Area::Incoming, offset), (scratch, ty));
                self.bring(vreg, Place::Reg(scratch), RegSet::EMPTY);
                self.emit_parallel_moves();
            }
        }
    }

    /// Finishes `block`, whose items began at `start`, and records what it expects.
    pub(super) fn enter(&mut self, block: Block, start: usize, onward: Option<(VBlock, usize)>) {
        let (function, position) = (self.cx.function, self.cx.block);
        if core::mem::take(&mut self.may_be_blocked) {
            (self.occupied - self.available).for_each(|variable| self.unblock(variable, RegSet::EMPTY));
        }
        if block != Function::ENTRY && !function.blocks[block].params.is_empty() {
            self.place_params(block);
        }
        if self.cx.layout.has_loops {
            self.close_loop();
        }
        self.changed |= core::mem::take(&mut self.written);
        if block == Function::ENTRY {
            return;
        }
        let held = self.occupied.map(|reg| (reg, self.buffers.holders[reg.index()]));
        let entry = &mut self.buffers.blocks[position];
        (entry.held, entry.occupied) = (Span::append(&mut self.buffers.held, held), self.occupied);
        self.entered = Some(position);
        match onward {
            Some((to, jumps)) if self.out.asm.items.len() == start + jumps && !entry.is_header() => {
                self.out.asm.items.truncate(start);
                entry.landing = to;
            }
            _ => {
                self.out.asm.bind_named(Label(position.0), format_args!("L{}", position.0));
                self.next[self.section as usize] = Some(position);
            }
        }
    }

    /// Leaves in each parameter's hint the register that edges are to pass it in, or none for its slot.
    #[inline(never)]
    fn place_params(&mut self, block: Block) {
        let is_header = self.buffers.blocks[self.cx.block].is_header();
        for param in self.cx.function.params(block) {
            let Some(vreg) = self.cx.asked_for(param) else { continue };
            let location = self.cx.out.code.vregs[vreg];
            match location.reg {
                Some(_) if location.is_pinned => {}
                Some(reg) if is_header => self.evict(reg),
                Some(reg) => {
                    if location.is_spilled {
                        self.emit_move(Move { from: Place::Reg(reg), to: Place::Slot(vreg), ty: location.ty });
                    }
                    self.release(reg, vreg);
                    self.written.insert(reg);
                    self.cx.out.code.vregs[vreg].hint = Some(reg);
                }
                None => _ = self.spill(vreg),
            }
        }
    }
}
