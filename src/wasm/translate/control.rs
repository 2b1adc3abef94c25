//! Blocks, branches and exception handlers. A label is a block whose parameters are the values that a branch carries.

use hashbrown::HashMap;
use wasmparser::{BlockType, BrTable, Catch, Operator, TryTable};

use super::Translator;
use crate::lir::{Block, Likelihood, Op, Value};
use crate::wasm::runtime::context::PENDING;
use crate::wasm::runtime::intrinsics::Intrinsic;
use crate::wasm::{Result, ValType};

/// A construct that has begun and not ended.
pub(super) struct Frame<'t> {
    kind: Kind,
    /// The types of what a branch to it carries.
    carried: &'t [ValType],
    /// The height of the operand stack below its parameters.
    height: usize,
    /// Where a branch to it goes, once there is one.
    label: Option<Block>,
    /// The index of the innermost `try_table` among this frame and those around it.
    handler: Option<usize>,
}

enum Kind {
    Block,
    Loop,
    /// Until its `else`, with the block that starts that, and its parameters.
    If(Block, Vec<Value>),
    /// With the block that chooses among its handlers, once something may throw.
    Try(Vec<Catch>, Option<Block>),
    /// It is in code that is never reached.
    Dead,
}

impl<'t> Translator<'t, '_> {
    /// Its parameters and results.
    fn types_of(&self, ty: BlockType) -> (&'t [ValType], &'t [ValType]) {
        match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(result) => (&[], ValType::alone(result)),
            BlockType::FuncType(index) => {
                let ty = &self.instance.module.0.types[index as usize];
                (ty.params(), ty.results())
            }
        }
    }

    pub(super) fn begin_body(&mut self) {
        self.begin(Kind::Block, 0, self.layout.ty.results());
    }

    fn begin(&mut self, kind: Kind, params: usize, carried: &'t [ValType]) {
        let handler = if matches!(kind, Kind::Try(..)) { Some(self.frames.len()) } else { self.handler() };
        self.frames.push(Frame { kind, carried, height: self.stack.len() - params, label: None, handler });
    }

    fn handler(&self) -> Option<usize> {
        self.frames.last()?.handler
    }

    pub(super) fn begin_block(&mut self, ty: BlockType) {
        let (params, results) = self.types_of(ty);
        self.begin(Kind::Block, params.len(), results);
    }

    pub(super) fn begin_loop(&mut self, ty: BlockType) {
        let params = self.types_of(ty).0;
        self.begin(Kind::Loop, params.len(), params);
        self.branch(0);
        let (header, count) = self.label(0);
        self.stack.truncate(self.stack.len() - count);
        self.arrive(header, count);
    }

    pub(super) fn begin_if(&mut self, ty: BlockType) {
        let ((params, results), condition, otherwise) = (self.types_of(ty), self.pop(), self.b.block());
        self.b.jump_unless(condition, otherwise, Likelihood::Unknown);
        self.begin(Kind::If(otherwise, self.top(params.len()).to_vec()), params.len(), results);
    }

    pub(super) fn begin_try(&mut self, table: &TryTable) {
        let (params, results) = self.types_of(table.ty);
        self.begin(Kind::Try(table.catches.clone(), None), params.len(), results);
    }

    pub(super) fn begin_else(&mut self) {
        if self.b.is_open() {
            self.branch(0);
        }
        self.start_else();
    }

    fn start_else(&mut self) {
        let frame = self.frames.last_mut().expect("the function is valid");
        if let Kind::If(otherwise, params) = &frame.kind {
            self.stack.truncate(frame.height);
            self.stack.extend(params);
            self.b.start(*otherwise);
            frame.kind = Kind::Block;
        }
    }

    pub(super) fn end(&mut self) {
        match self.frames.last().expect("the function is valid") {
            // With nothing to carry, the missing `else` is the end, and the `then` falls into it.
            Frame { kind: Kind::If(..), carried: [], .. } => self.start_else(),
            Frame { kind: Kind::If(..), .. } => self.begin_else(),
            _ => {}
        }
        let frame = self.frames.last().expect("the function is valid");
        let has_join = frame.label.is_some() && !matches!(frame.kind, Kind::Loop);
        if self.b.is_open() && (has_join || matches!(frame.kind, Kind::Try(_, Some(_)))) {
            self.branch(0);
        }
        let Frame { kind, carried, height, label, .. } = self.frames.pop().expect("the function is valid");
        if let Kind::Try(catches, Some(dispatch)) = &kind {
            self.dispatch(catches, *dispatch);
        }
        if let Some(label) = label.filter(|_| !matches!(kind, Kind::Loop)) {
            self.stack.truncate(height);
            self.arrive(label, carried.len());
        }
        if self.frames.is_empty() && self.b.is_open() {
            self.leave();
        }
    }

    /// Follows the nesting of code that is never reached.
    pub(super) fn pass_over(&mut self, operator: &Operator<'_>) {
        match operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } | Operator::TryTable { .. } => {
                self.begin(Kind::Dead, 0, &[]);
            }
            Operator::Else => self.start_else(),
            Operator::End => self.end(),
            _ => {}
        }
    }

    /// Goes on in `label`, with its `count` parameters as operands.
    fn arrive(&mut self, label: Block, count: usize) {
        self.b.start(label);
        self.stack.extend((0..count).map(|index| self.b.param(label, index)));
    }

    /// The label that is `depth` frames out, and how many values a branch to it carries.
    fn label(&mut self, depth: u32) -> (Block, usize) {
        let frame = self.frames.iter_mut().nth_back(depth as usize).expect("the function is valid");
        let new = || self.b.block_with_params(&Vec::from_iter(frame.carried.iter().map(|ty| ty.in_lir())));
        (*frame.label.get_or_insert_with(new), frame.carried.len())
    }

    pub(super) fn branch(&mut self, depth: u32) {
        let (label, count) = self.label(depth);
        self.b.jump(label.with(&self.stack[self.stack.len() - count..]));
    }

    pub(super) fn branch_if(&mut self, depth: u32) {
        let (condition, (label, count)) = (self.pop(), self.label(depth));
        self.b.jump_if(condition, label.with(&self.stack[self.stack.len() - count..]), Likelihood::Unknown);
    }

    pub(super) fn branch_by_table(&mut self, table: &BrTable<'_>) -> Result<()> {
        // A switch carries no values, so each label that takes some is reached through a block that does.
        let (index, mut detours, mut by_depth) = (self.pop(), Vec::new(), HashMap::new());
        let mut case = |depth| match self.label(depth) {
            (label, 0) => label,
            _ => *by_depth.entry(depth).or_insert_with(|| {
                detours.push((self.b.block(), depth));
                detours[detours.len() - 1].0
            }),
        };
        let default = case(table.default());
        let cases = table.targets().map(|depth| Ok(case(depth?))).collect::<Result<Vec<_>>>()?;
        self.b.switch(index, default, &cases);
        for (detour, depth) in detours {
            self.b.start(detour);
            self.branch(depth);
            self.check_size()?;
        }
        Ok(())
    }

    /// The block that an exception goes to from here, if a `try_table` is around.
    pub(super) fn landing(&mut self) -> Option<Block> {
        let handler = self.handler()?;
        let Kind::Try(_, dispatch) = &mut self.frames[handler].kind else { unreachable!("only they are handlers") };
        Some(*dispatch.get_or_insert_with(|| self.b.block()))
    }

    /// Fills the block that sends the pending exception to the first of `catches` that matches it, or else onward.
    fn dispatch(&mut self, catches: &[Catch], dispatch: Block) {
        self.start_cold(dispatch);
        let (pending, height) = (self.pending(), self.stack.len());
        for &catch in catches {
            let (tag, label, takes_reference) = match catch {
                Catch::One { tag, label } => (Some(tag), label, false),
                Catch::OneRef { tag, label } => (Some(tag), label, true),
                Catch::All { label } => (None, label, false),
                Catch::AllRef { label } => (None, label, true),
            };
            let tag = tag.map(|tag| self.instance.tags[tag as usize]);
            let mismatch = tag.map(|tag| {
                let (next, differs) = (self.b.block(), self.b.binary_imm(Op::Ne, pending, tag as i32 + 1));
                self.b.jump_if(differs, next, Likelihood::Unknown);
                next
            });
            let zero = self.b.constant(0);
            self.store_cell(PENDING, zero);
            if let Some(layout) = tag.map(|tag| self.runtime.tags[tag as usize].clone()) {
                self.receive(layout.ty.params(), &layout.payload(), []);
            }
            if takes_reference {
                self.ask_host(Intrinsic::Caught, 0, &[]);
            }
            self.branch(label);
            self.stack.truncate(height);
            let Some(next) = mismatch else { return };
            self.start_cold(next);
        }
        match self.landing() {
            Some(outer) => self.b.jump(outer),
            None => self.raise(Intrinsic::Rethrow, &[]),
        }
    }

    pub(super) fn start_cold(&mut self, block: Block) {
        self.b.start(block);
        self.b.mark_cold();
    }
}
