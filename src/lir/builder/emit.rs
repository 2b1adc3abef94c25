//! The way of an instruction into a function: checked, folded, shared, kept. Also what the compiler's passes may do
//! and clients may not.

use super::{Builder, Destination, Simplify};
use crate::entity::{Id, Span};
use crate::lir::cse::{Cse, Known};
use crate::lir::{Block, Edge, Forms, Function, Inst, Mistake, Node, Op, TagId, Type, Value, Verifier, fold};
use crate::target::Endian;

impl Builder {
    /// A builder for a pass, which checks nothing and has no function until it is [restarted](Builder::restart).
    pub(crate) fn idle() -> Builder {
        Builder {
            function: Function::empty(),
            current: Function::ENTRY,
            open: false,
            tag: 0,
            tag_id: TagId(0),
            error: None,
            checks: false,
            has_doubts: false,
            simplify: Simplify::NONE,
            is_thorough: false,
            level: None,
            cse: Cse::default(),
            narrowed_args: Default::default(),
            results: Default::default(),
            endian: Endian::Big,
            lane_slot: None,
            regions: Default::default(),
            verifier: Verifier::default(),
        }
    }

    /// Begins a function with the name, signature, callees and regions of `source`, and no block.
    pub(crate) fn restart(&mut self, source: &Function, simplify: Simplify) {
        self.clear(source.insts.len());
        (self.simplify, self.is_thorough) = (simplify, simplify != Simplify::NONE);
        let function = &mut self.function;
        function.name.clone_from(&source.name);
        function.signature.clone_from(&source.signature);
        (function.pointer, function.has_back_edges) = (source.pointer, source.has_back_edges);
        function.callees.clone_from(&source.callees);
        function.regions.clone_from(&source.regions);
        function.attributes.clone_from(&source.attributes);
    }

    /// Drops all the code, to make way for about so many `instructions`.
    pub(super) fn clear(&mut self, instructions: usize) {
        let function = &mut self.function;
        function.insts.clear();
        function.tags.clear();
        self.tag_id = function.tags.push(0);
        function.blocks.clear();
        function.edges.clear();
        function.lists.clear();
        function.vectors.clear();
        function.notes.clear();
        function.started.clear();
        function.slots.clear();
        function.exits.clear();
        function.calls.clear();
        function.attributes = None;
        self.results.clear();
        (function.forms, function.has_back_edges) = (Forms::default(), false);
        self.regions.clear();
        self.narrowed_args.clear();
        self.cse.clear(instructions);
        (self.current, self.open, self.tag, self.error, self.has_doubts) = (Function::ENTRY, false, 0, None, false);
    }

    /// Takes a finished function out of `place`, to add blocks to it. Nothing is folded or shared.
    pub(crate) fn resume(&mut self, place: &mut Function) {
        core::mem::swap(&mut self.function, place);
        self.cse.clear(0);
        self.function.blocks.ids().for_each(|_| self.cse.scopes.add_block());
        (self.open, self.error, self.simplify, self.is_thorough) = (false, None, Simplify::NONE, false);
        self.tag_id = self.function.tags.push(self.tag);
    }

    /// Puts a new block, which `fill` fills, on the edge at this index of the function's.
    pub(crate) fn split_edge(&mut self, edge: usize, fill: impl FnOnce(&mut Builder)) {
        let block = self.block();
        let onward = core::mem::replace(&mut self.function.edges[edge], Edge { to: block, args: Span::default() });
        self.open_block(block);
        self.function.blocks[block].cold = self.function.blocks[onward.to].cold;
        fill(self);
        let edges = Span::append(&mut self.function.edges, [onward]);
        self.close(Inst::new(Op::Jump, Type::I32, &[]), edges);
    }

    /// The function so far.
    #[inline(always)]
    pub(crate) fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    pub(crate) fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    #[inline]
    pub(crate) fn current_block(&self) -> Block {
        self.current
    }

    /// The integer constant of type `ty` with the low bits of `bits`.
    #[inline(always)]
    pub(crate) fn int(&mut self, ty: Type, bits: i64) -> Value {
        self.scalar(ty, fold::wrap(ty, bits) as u64)
    }

    pub(crate) fn scalar(&mut self, ty: Type, imm: u64) -> Value {
        let known = if self.simplify.share { self.cse.constant(&self.function, ty, imm) } else { None };
        known.unwrap_or_else(|| self.push_into(Function::ENTRY, Inst { imm, ..Inst::new(Op::Const, ty, &[]) }))
    }

    pub(crate) fn vector_constant(&mut self, ty: Type, bits: u128) -> Value {
        let known = if self.simplify.share { self.cse.vector(&self.function, ty, bits) } else { None };
        known.unwrap_or_else(|| {
            let imm = Span::append(&mut self.function.vectors, [bits]).start.into();
            self.push_into(Function::ENTRY, Inst { imm, ..Inst::new(Op::Const, ty, &[]) })
        })
    }

    /// Result number `index`, from 1, of the call just made.
    pub(crate) fn call_part(&mut self, call: Value, index: usize) -> Value {
        let ty = self.function.callees[self.function.insts[call].callee()].signature.results[index];
        self.push(Inst { imm: index as u64, ..Inst::new(Op::CallPart, ty, &[call]) })
    }

    pub(crate) fn emit_with_list(&mut self, op: Op, result: Option<Type>, operands: &[Value], imm: u64) -> Value {
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        self.emit(Inst::with_list(op, result, list, imm))
    }

    /// Adds an instruction that neither floats nor ends a block, or gives a value that makes it needless.
    #[inline(always)]
    pub(crate) fn emit(&mut self, mut inst: Inst) -> Value {
        if self.checks && !self.check(&inst) {
            return self.constant(0);
        }
        self.simplify_in_place(&mut inst)
    }

    /// The same for a public method, which gives its operands' `types` and says whether the operation `suits` it. Short of
    /// being thorough, the builder simplifies only an instruction that `is_trivial`.
    #[inline(always)]
    pub(super) fn emit_typed<const N: usize>(
        &mut self,
        inst: Inst,
        suits: bool,
        types: [Type; N],
        is_trivial: impl Fn(&Builder) -> bool,
    ) -> Value {
        // Only copies are lent, and each call comes last, so the shortest path needs no memory and saves few registers.
        if self.checks && !(suits && self.admits(&inst, types)) || !self.function.insts.has_room() {
            self.emit_with_care(&mut { inst }, suits, &{ is_trivial })
        } else if self.is_thorough || self.simplify.fold && is_trivial(self) {
            self.simplify_in_place(&mut { inst })
        } else {
            self.push_value(inst)
        }
    }

    #[inline(never)]
    fn emit_with_care(&mut self, inst: &mut Inst, suits: bool, is_trivial: &dyn Fn(&Builder) -> bool) -> Value {
        if self.checks && !(suits && self.check(inst)) {
            self.fail(Mistake::WrongMethod { op: inst.op })
        } else if self.is_thorough || self.simplify.fold && is_trivial(self) {
            self.simplify_in_place(inst)
        } else {
            self.push(*inst)
        }
    }

    #[inline(always)]
    pub(crate) fn simplify_and_push(&mut self, mut inst: Inst) -> Value {
        self.simplify_in_place(&mut inst)
    }

    #[inline(never)]
    fn simplify_in_place(&mut self, inst: &mut Inst) -> Value {
        self.fold(inst).unwrap_or_else(|| self.share_or_push_inline(inst))
    }

    /// Gives a value that `inst` equals, or else leaves it in its simplest form.
    #[inline(always)]
    pub(crate) fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        if self.simplify.fold { fold::instruction(self, inst) } else { None }
    }

    /// Adds `inst` as it is, unless an earlier instruction has its result.
    pub(crate) fn share_or_push(&mut self, inst: Inst) -> Value {
        self.share_or_push_inline(&inst)
    }

    #[inline(always)]
    fn share_or_push_inline(&mut self, inst: &Inst) -> Value {
        match if self.simplify.share { self.cse.instruction(&self.function, inst) } else { None } {
            None => self.push_inline(*inst),
            Some(Known::Value(value)) => value,
            Some(Known::Stored(value)) => self.as_loaded(inst.op, value),
        }
    }

    /// What `load` gives, after a store of `value` to exactly the same bytes.
    pub(crate) fn as_loaded(&mut self, load: Op, value: Value) -> Value {
        match load {
            Op::Load8 => self.unary(Op::Extend8, value),
            Op::Load16 => self.unary(Op::Extend16, value),
            Op::Load8U => self.binary_imm(Op::And, value, 0xff),
            Op::Load16U => self.binary_imm(Op::And, value, 0xffff),
            _ => value,
        }
    }

    pub(crate) fn leave(&mut self, op: Op, operands: &[Value], imm: u64) {
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        self.end(Inst::with_list(op, None, list, imm), []);
    }

    /// Ends the current block with `terminator`.
    #[inline(always)]
    pub(crate) fn end<'a>(&mut self, mut terminator: Inst, to: impl IntoIterator<Item = Destination<'a>>) -> Value {
        let Function { edges, lists, .. } = &mut self.function;
        let edge = |to: Destination<'_>| Edge { to: to.block, args: Span::append(lists, to.args.iter().copied()) };
        let edges = Span::append(edges, to.into_iter().map(edge));
        self.end_with(&mut terminator, edges)
    }

    /// The same with the function's last `edges`.
    #[inline(never)]
    fn end_with(&mut self, terminator: &mut Inst, edges: Span) -> Value {
        if self.checks && !self.check_terminator(terminator, edges) {
            self.open = false;
            return self.constant(0);
        }
        let value = self.close_inline(terminator, edges);
        (edges.start as usize..self.function.edges.len()).for_each(|edge| self.note_edge(self.function.edges[edge].to));
        value
    }

    /// Ends the current block with a `terminator` that needs no check and no folding, and edges that pass nothing.
    #[inline(always)]
    pub(super) fn end_plainly<const N: usize>(&mut self, terminator: Inst, to: [Block; N]) {
        let (first, value) = (self.function.edges.len(), self.push_value(terminator));
        let block = &mut self.function.blocks[self.current];
        (block.edges, block.body.end, self.open) = (Span::new(first..first + N), value.0 + 1, false);
        for &to in &to {
            self.function.edges.push(Edge { to, args: Span::default() });
            self.note_edge(to);
        }
    }

    #[inline(always)]
    fn note_edge(&mut self, to: Block) {
        if self.function.blocks[to].body.is_empty() {
            self.cse.scopes.add_edge(self.current, to);
        } else {
            self.function.has_back_edges = true;
        }
    }

    /// Ends the current block with `terminator` and the function's last `edges`, which folding may drop or exchange.
    /// It does not look at where they lead.
    pub(crate) fn close(&mut self, mut terminator: Inst, edges: Span) -> Value {
        self.close_inline(&mut terminator, edges)
    }

    #[inline(always)]
    fn close_inline(&mut self, terminator: &mut Inst, mut edges: Span) -> Value {
        let result = if self.simplify.fold { fold::terminator(self, terminator, &mut edges) } else { None };
        self.function.edges.truncate(edges.end as usize);
        let value = self.push_inline(*terminator);
        let block = &mut self.function.blocks[self.current];
        (block.edges, block.body.end) = (edges, value.0 + 1);
        self.open = false;
        result.unwrap_or(value)
    }

    /// Starts `block`, for a pass that knows a block that dominates it, and its predecessor if it has only one.
    pub(crate) fn start_below(&mut self, block: Block, dominator: Block, only_pred: Option<Block>) {
        self.open_block(block);
        self.cse.scopes.enter(block, dominator, only_pred, self.next_value());
    }

    /// Starts `block`, for a pass that shares nothing, and so says nothing of dominance.
    pub(crate) fn start_unrelated(&mut self, block: Block) {
        self.open_block(block);
    }

    /// Carries on in `block`, if the last thing made was the jump that ends it.
    pub(crate) fn take_back_jump(&mut self, block: Block) -> bool {
        let jump = self.function.terminator(block);
        let is_last = jump.0 + 1 == self.next_value().0 && self.cse.scopes.innermost() == block;
        if is_last && self.function.insts[jump].op == Op::Jump {
            self.function.insts.pop();
            self.function.edges.pop();
            (self.current, self.open) = (block, true);
        }
        self.open
    }

    /// Removes the newest block, which has just ended and holds nothing but a jump. Gives a block that dominated it.
    pub(crate) fn take_back_block(&mut self) -> Block {
        self.take_back_jump(self.current);
        self.function.blocks.pop();
        self.function.started.pop();
        self.cse.scopes.remove_block();
        (self.current, self.open) = (self.cse.scopes.innermost(), false);
        self.current
    }

    pub(crate) fn push(&mut self, inst: Inst) -> Value {
        self.push_inline(inst)
    }

    #[inline(always)]
    fn push_inline(&mut self, inst: Inst) -> Value {
        if inst.op.is_exit() {
            self.function.exits.push(self.next_value());
        } else if inst.op == Op::Call {
            self.function.calls.push(self.next_value());
        }
        self.push_value(inst)
    }

    /// Adds an instruction that is neither a call nor an exit.
    #[inline(always)]
    pub(super) fn push_value(&mut self, inst: Inst) -> Value {
        self.push_into(self.current, inst)
    }

    /// The same, for one that may be used wherever `home` dominates.
    #[inline(always)]
    pub(super) fn push_into(&mut self, home: Block, inst: Inst) -> Value {
        let value = self.function.insts.push(Node { inst, tag: self.tag_id, home });
        self.function.forms.insert(inst.op, inst.ty);
        value
    }

    #[inline(always)]
    pub(super) fn next_value(&self) -> Value {
        Value::new(self.function.insts.len())
    }
}
