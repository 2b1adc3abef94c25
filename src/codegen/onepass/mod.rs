//! The one-pass generator, which is all of `-O0`'s code generation.
//!
//! It walks the function backward once. Each instruction is selected, given its registers and encoded before the one
//! above it is looked at. So a value's first sighting is its last use, its definition frees its register, and what
//! nothing has asked for is dead. A value that loses its register is stored where it is defined.
//!
//! Items are therefore pushed last first. Whatever depends on the size of the frame leaves a placeholder, which is
//! filled in as the items are put in order at the end.

mod assign;
mod edges;
mod loops;
mod pin;
mod spill;

use alloc::vec::Vec;
use core::mem;

use super::assembly::{Assembly, Body, Item, Label};
use super::backend::Backend;
use super::code::Note;
use super::emit::{Emitter, Spills};
use super::frame::Frame;
use super::lower::{Action, Lowered, Lowering, Refusal, Subject};
use super::moves::{Move, ParallelMoves, Place};
use super::vcode::{Registers, VBlock, VReg};
use crate::entity::{Id, IdVec, Span, under};
use crate::lir::{Convention, Function, Inst, Node, Op, Type, Value};
use crate::options::Pass;
use crate::target::{Reg, RegSet};

/// The placeholder for an instruction that turned out to be needless.
const NOTHING: u32 = u32::MAX;

/// The generator's working memory.
pub(crate) struct Buffers<B: Backend> {
    slots: spill::Slots,
    parallel: ParallelMoves,
    moves: Vec<Move>,
    blocks: IdVec<VBlock, edges::Entry>,
    open: Vec<loops::Open>,
    /// What the registers hold on entry to each block that is done.
    held: Vec<(Reg, VReg)>,
    /// The calls that make a callee-saved register worth having, in order.
    calls: Vec<Value>,
    candidates: Vec<pin::Candidate>,
    weights: IdVec<Value, u32>,
    cases: Vec<Label>,
    /// By target, the latest edge from a switch: its arguments, the switch's block and the edge's label.
    switch_edges: IdVec<VBlock, (Span, VBlock, Label)>,
    deferred: Vec<Deferred<B>>,
    /// The items of the hot blocks, the cold blocks and the edges. The assembly borrows the list that is being filled.
    sections: [Vec<Item<B>>; 3],
    /// The value in each occupied register, and the constant last made in each of `OnePass::parked`, with its items.
    holders: [VReg; Reg::COUNT],
    made: [(u32, u32); Reg::COUNT],
    /// Where a loop is, the earliest block so far that writes each register.
    written_in: [VBlock; Reg::COUNT],
}

impl<B: Backend> Default for Buffers<B> {
    fn default() -> Self {
        let (slots, parallel, moves, blocks, held, calls, candidates, cases, deferred, sections) = Default::default();
        let (open, weights, switch_edges) = Default::default();
        let (holders, made, written_in) = ([VReg(0); Reg::COUNT], [(0, 0); Reg::COUNT], [VBlock(0); Reg::COUNT]);
        Buffers {
            slots,
            parallel,
            moves,
            blocks,
            open,
            held,
            calls,
            candidates,
            weights,
            cases,
            switch_edges,
            deferred,
            sections,
            holders,
            made,
            written_in,
        }
    }
}

/// A way out of the function or an access to its arguments, which waits for the frame's size.
struct Deferred<B: Backend> {
    action: Action<B>,
    origin: Value,
    operand: (Reg, Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Hot,
    Cold,
    Edges,
}

pub(crate) struct OnePass<'a, B: Backend> {
    cx: Lowering<'a, B>,
    out: Emitter<'a, B>,
    buffers: &'a mut Buffers<B>,
    registers: Registers,
    /// The allocatable registers that are not pinned to a variable or a parameter.
    available: RegSet,
    occupied: RegSet,
    /// Those that the prologue need not save, or will save anyway.
    cheap: RegSet,
    /// Those in which arguments arrive, which other values avoid.
    hinted: RegSet,
    /// For the scheduler's sake, those that have been taken since the rotation last wrapped, which are avoided too.
    recent: RegSet,
    /// Free registers in which the code below makes a constant. Making it further up would serve both uses.
    parked: RegSet,
    /// Those that the instruction at hand keeps apart from its plain uses, and those in which it reads constants.
    reserved: RegSet,
    constants: RegSet,
    /// Those that the block at hand changes so far, and that the blocks below it do.
    written: RegSet,
    changed: RegSet,
    /// How many of `Buffers::calls` lie above this point. A value from before the last of them lives across it.
    calls_above: usize,
    last_call: Value,
    section: Section,
    /// By section, the block that comes after the one at hand.
    next: [Option<VBlock>; 2],
    /// The block whose entry the registers are as, if any.
    entered: Option<VBlock>,
    has_spilled: bool,
    has_pins: bool,
    /// Whether some variable's register may be occupied by the value that the variable is set to below.
    may_be_blocked: bool,
    has_stack_args: bool,
    /// For a listing, the last item of the latest instruction.
    described: Option<u32>,
}

impl<'a, B: Backend> OnePass<'a, B> {
    #[inline(always)]
    pub fn new(
        subject: Subject<'a>,
        lowered: &'a mut Lowered<B>,
        frame: &'a mut Frame,
        asm: &'a mut Assembly<B>,
        buffers: &'a mut Buffers<B>,
    ) -> Self {
        let (function, registers) = (subject.function, B::registers(subject.target));
        let saved = if function.signature.convention == Convention::C { registers.callee_saved } else { RegSet::EMPTY };
        buffers.slots.clear();
        buffers.held.clear();
        buffers.switch_edges.clear();
        buffers.deferred.clear();
        buffers.sections.iter_mut().for_each(Vec::clear);
        OnePass {
            cx: Lowering::new(subject, lowered),
            out: Emitter::new(function, frame, asm),
            buffers,
            registers,
            available: registers.allocatable,
            occupied: RegSet::EMPTY,
            cheap: registers.allocatable - saved,
            hinted: RegSet::EMPTY,
            recent: RegSet::EMPTY,
            parked: RegSet::EMPTY,
            reserved: RegSet::EMPTY,
            constants: RegSet::EMPTY,
            written: RegSet::EMPTY,
            changed: RegSet::EMPTY,
            calls_above: 0,
            last_call: Value(0),
            section: Section::Hot,
            next: [None; 2],
            entered: None,
            has_spilled: false,
            has_pins: false,
            may_be_blocked: false,
            has_stack_args: false,
            described: None,
        }
    }

    /// Fills the assembly, and says so. Unless it `may_spill`, it gives up once a hot value would go to the stack.
    #[inline(never)]
    pub fn run(&mut self, may_spill: bool) -> Result<bool, Refusal> {
        let layout = self.cx.layout;
        if self.out.frame.uses_vectors {
            B::admit_vectors(&mut self.registers, self.cx.function, self.cx.target);
            self.cheap |= self.registers.allocatable - self.registers.callee_saved;
        }
        // So a block's label has its number.
        self.out.asm.new_labels(layout.order.len());
        self.prepare_blocks();
        self.find_calls();
        self.pin();
        let strength_notes = if self.cx.options.annotates() { self.cx.strength_notes() } else { Vec::new() };
        for block in layout.order.ids().rev() {
            self.block(block, &strength_notes)?;
            if self.has_spilled && !may_spill {
                return Ok(false);
            }
        }
        self.out.frame.finish(
            self.cx.function,
            &self.cx.out.code,
            self.cx.out.needs.outgoing_bytes,
            self.changed | self.cx.changed_pins(),
            true,
        );
        self.put_in_order();
        Ok(true)
    }

    /// A call that seldom runs is no reason for the prologue to save a register.
    fn find_calls(&mut self) {
        let (function, cold, calls) = (self.cx.function, &self.cx.layout.cold, &mut self.buffers.calls);
        calls.clear();
        if function.calls.is_empty() {
            return;
        }
        let (counts_cold, mut blocks) = (self.cheap == self.available, function.started.iter().peekable());
        for &call in &function.calls {
            while !counts_cold && blocks.next_if(|&&block| function.blocks[block].body.end <= call.0).is_some() {}
            if counts_cold || blocks.peek().is_some_and(|&&block| !cold[block]) {
                calls.push(call);
            }
        }
        self.calls_above = calls.len();
    }

    /// Finds the nearest call above the instruction at hand.
    #[inline(always)]
    fn pass_calls(&mut self) {
        let calls = &self.buffers.calls;
        while self.calls_above > 0 && calls[self.calls_above - 1] >= self.cx.value {
            self.calls_above -= 1;
        }
        self.last_call = if self.calls_above > 0 { calls[self.calls_above - 1] } else { Value(0) };
    }

    #[inline(always)]
    fn block(&mut self, position: VBlock, strength_notes: &[(Value, &str)]) -> Result<(), Refusal> {
        let (function, block) = (self.cx.function, self.cx.layout.order[position]);
        let (first, last) = (function.blocks[block].body.start, function.terminator(block));
        (self.cx.block, self.cx.first, self.cx.value, self.parked) = (position, first, last, RegSet::EMPTY);
        // With no loop, every path between two instructions lies between them among the instructions too.
        if self.cx.layout.has_loops {
            self.buffers.slots.set_in_loop(self.buffers.blocks[position].depth > 0);
            self.cx.earliest_read = first;
            if !self.cx.layout.follows_builder {
                self.calls_above = self.buffers.calls.partition_point(|&call| call < last);
            }
        }
        self.pass_calls();
        self.switch_to(if self.cx.layout.cold[block] { Section::Cold } else { Section::Hot });
        self.out.tag_as(last);
        let start = self.out.asm.items.len();
        let onward = self.terminator(block)?;
        let mut value = last;
        for Node { inst, .. } in function.insts.nodes()[first as usize..last.index()].iter().rev() {
            value.0 -= 1;
            if self.cx.is_wanted(value, inst) {
                self.cx.value = value;
                self.instruction(inst)?;
            }
            if self.cx.options.annotates() {
                self.describe_strength(value, strength_notes);
            }
        }
        if block == Function::ENTRY {
            self.receive_arguments();
        }
        self.enter(block, start, onward);
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, inst: &Inst) -> Result<(), Refusal> {
        match inst.op {
            Op::Guard => return self.guard(inst),
            Op::Load | Op::Store if self.has_pins && self.access_variable(inst) => return Ok(()),
            Op::Call => self.pass_calls(),
            _ => {}
        }
        self.cx.lower(inst);
        self.assign_steps();
        Ok(())
    }

    /// Has the assembly fill `section`.
    #[inline(always)]
    fn switch_to(&mut self, section: Section) {
        if section != self.section {
            let (items, sections) = (&mut self.out.asm.items, &mut self.buffers.sections);
            mem::swap(items, &mut sections[self.section as usize]);
            mem::swap(items, &mut sections[section as usize]);
            self.section = section;
        }
    }

    /// Puts what `emit` pushes above all that has been pushed so far.
    #[inline(always)]
    fn above(&mut self, emit: impl FnOnce(&mut Self)) {
        let start = self.out.asm.items.len();
        emit(self);
        self.turn_round(start);
    }

    /// Reverses the items from `start` on, which were pushed in the order that they run.
    #[inline(always)]
    fn turn_round(&mut self, start: usize) {
        if self.out.asm.items.len() > start + 1 {
            reverse(&mut self.out.asm.items[start..]);
        }
    }

    fn emit_move(&mut self, one: Move) {
        if let Place::Reg(to) = one.to {
            self.written.insert(to);
        }
        self.place_locals();
        self.above(|this| {
            let spills = Spills { code: &this.cx.out.code, offsets: &this.buffers.slots.offsets, area: 0 };
            this.out.emit_move(&one, spills);
        });
    }

    /// Emits the moves that have been added to `Buffers::parallel`.
    #[inline(always)]
    fn emit_parallel_moves(&mut self) {
        if !self.buffers.parallel.is_empty() {
            self.emit_pending_moves();
        }
    }

    fn emit_pending_moves(&mut self) {
        self.buffers.parallel.flush(&self.registers, &mut self.buffers.moves);
        while let Some(one) = self.buffers.moves.pop() {
            if let Place::Slot(vreg) = one.from {
                self.give_slot(vreg);
            }
            self.emit_move(one);
        }
    }

    fn defer(&mut self, action: Action<B>, operand: (Reg, Type)) {
        self.out.asm.keep_place(self.buffers.deferred.len() as u32);
        self.buffers.deferred.push(Deferred { action, origin: self.cx.value, operand });
    }

    /// Notes what lowering said of the instruction at hand, on the machine instruction that was just emitted.
    #[cold]
    fn describe(&mut self) {
        self.described = self.out.asm.last_id();
        for (_, note) in self.cx.out.notes.drain(..) {
            self.described.inspect(|&id| self.out.asm.notes.attach(id, note));
        }
    }

    /// What was fused away is described at the nearest instruction that was not.
    #[cold]
    fn describe_strength(&mut self, value: Value, notes: &[(Value, &str)]) {
        let is_there = !self.cx.function.insts[value].op.is_floating();
        if let (true, Some(id), Some(&text)) = (is_there, self.described, under(notes, value).last()) {
            self.out.asm.notes.attach(id, Note::Pass(Pass::Strength, text.into()));
        }
    }

    /// Turns the sections round and joins them, after the prologue.
    #[inline(never)]
    fn put_in_order(&mut self) {
        mem::swap(&mut self.out.asm.items, &mut self.buffers.sections[self.section as usize]);
        let Buffers { sections, deferred, .. } = &*self.buffers;
        self.out.emit_prologue();
        self.out.asm.first_rare = self.next[Section::Cold as usize].map(|block| Label(block.0));
        for section in sections {
            let mut rest = section.as_slice();
            while !rest.is_empty() {
                let plain = rest.iter().rev().take_while(|item| !matches!(item.body, Body::Placeholder(_))).count();
                let (before, run) = rest.split_at(rest.len() - plain);
                self.out.asm.items.extend(run.iter().rev().copied());
                let [before @ .., item @ Item { body: Body::Placeholder(key), .. }] = before else { break };
                rest = before;
                let Some(Deferred { action, origin, operand: (reg, ty) }) = deferred.get(*key as usize) else {
                    continue;
                };
                self.out.asm.tag = item.tag;
                match action {
                    Action::LoadArg(..) | Action::StoreArg(..) => self.out.emit_transfer(action, *reg, *ty),
                    _ => self.out.emit_leave(action, *origin),
                }
            }
        }
        self.out.emit_traps();
    }
}

#[inline(never)]
fn reverse<T>(items: &mut [T]) {
    items.reverse();
}
