//! From instructions with their registers to an assembly. `blocks` does that for a whole allocated function.

mod blocks;
mod branches;
mod placement;
mod switch;

use alloc::vec::Vec;
use core::mem;

pub(crate) use blocks::{Allocated, BlockEmitter, Buffers};
pub(crate) use switch::MAX_COMPARISONS;

use super::assembly::{Assembly, Label};
use super::backend::Backend;
use super::code::{Note, Unwind};
use super::convention::{Location, Placer};
use super::frame::Frame;
use super::lower::Action;
use super::moves::{Move, Place};
use super::vcode::{VCode, VReg};
use crate::entity::IdVec;
use crate::lir::{CalleeId, Convention, Function, StackLimit, TagId, Trap, Type, Value};
use crate::target::{Reg, RegSet};

/// What a back end emits with.
pub(crate) struct Emitter<'a, B: Backend> {
    pub asm: &'a mut Assembly<B>,
    pub frame: &'a mut Frame,
    pub function: &'a Function,
    /// Whether the code at hand runs after the prologue.
    pub is_framed: bool,
    /// The register that points at the constant pool here, if one does.
    pub pool_base: Option<Reg>,
    /// The traps that go out of line, with their tags and whether there is a frame.
    traps: Vec<(Label, Trap, TagId, bool)>,
}

/// Where the values that are in no register come from.
#[derive(Clone, Copy)]
pub(crate) struct Spills<'a> {
    pub code: &'a VCode,
    /// Each stack slot's offset in the spill area, and that area's among the locals.
    pub offsets: &'a IdVec<VReg, u32>,
    pub area: u32,
}

impl<'a, B: Backend> Emitter<'a, B> {
    pub fn new(function: &'a Function, frame: &'a mut Frame, asm: &'a mut Assembly<B>) -> Self {
        function.patchable_constants().iter().for_each(|&(number, first)| asm.add_patchable_constant(number, first));
        asm.expect_exits(function.exits.len());
        Emitter { asm, frame, function, is_framed: true, pool_base: None, traps: Vec::new() }
    }

    /// A label out of line, where the program traps.
    pub fn trap_label(&mut self, trap: Trap) -> Label {
        let label = self.asm.new_label();
        self.traps.push((label, trap, self.asm.tag, self.is_framed));
        label
    }

    /// A select, for where there is no conditional move.
    pub fn select_by_branch(&mut self, cond: B::Cond, ty: Type, [to, if_true, if_false]: [Reg; 3]) {
        let (cond, kept, other) =
            if to == if_false { (B::invert(cond), if_false, if_true) } else { (cond, if_true, if_false) };
        let done = self.asm.new_label();
        B::copy(self, to, kept, ty);
        self.asm.skip(Some(cond), done);
        B::copy(self, to, other, ty);
        self.asm.bind(done);
    }

    #[inline(always)]
    pub(super) fn tag_as(&mut self, origin: Value) {
        self.asm.tag = self.function.insts.node(origin).tag;
    }

    pub(super) fn emit_prologue(&mut self) {
        self.tag_as(Value(0));
        if let Some(limit) = self.function.stack_limit() {
            self.check_stack(limit);
        }
        self.noting("prologue", B::prologue);
    }

    #[cold]
    fn check_stack(&mut self, StackLimit { pin, offset }: StackLimit) {
        let (target, function) = (self.asm.target(), self.function);
        let base = match pin {
            Some(pin) => Location::Reg(target.pins_and_trace_args().0[usize::from(pin)]),
            None => Placer::args(target, function.signature.convention).place(function.pointer),
        };
        self.noting("stack limit", |out| B::check_stack(out, base, offset, out.frame.depth()));
        self.asm.fence();
    }

    #[inline]
    pub(super) fn emit_traps(&mut self) {
        while let Some((label, trap, tag, is_framed)) = self.traps.pop() {
            self.asm.tag = tag;
            self.asm.bind(label);
            if mem::replace(&mut self.is_framed, is_framed) != is_framed {
                self.asm.unwind(if is_framed { Unwind::Recall } else { Unwind::Forget });
            }
            B::trap(self, trap);
        }
    }

    /// Emits what is not a terminator. `ty` is the type of its first operand.
    #[inline(always)]
    pub(super) fn emit_action(&mut self, action: &Action<B>, regs: &[Reg], ty: impl Fn() -> Type) {
        match *action {
            Action::Machine(ref op) => B::emit(self, op, regs),
            Action::Enter => {}
            Action::Barrier => self.asm.fence(),
            Action::Call(id) => self.emit_call(id),
            _ => self.emit_transfer(action, regs[0], ty()),
        }
    }

    /// Emits what moves `reg` to or from an argument, a pinned register or a patchable constant.
    pub(super) fn emit_transfer(&mut self, action: &Action<B>, reg: Reg, ty: Type) {
        match *action {
            Action::LoadArg(area, offset) => B::load(self, reg, self.frame.offset(area, offset as i32), ty),
            Action::StoreArg(area, offset) => B::store(self, reg, self.frame.offset(area, offset as i32), ty),
            Action::GetPin(pin) => B::copy(self, reg, pin, ty),
            Action::SetPin(pin) => B::copy(self, pin, reg, ty),
            Action::Patchable(index) => B::load_data(self, reg, self.asm.patchable_constant(index), ty),
            _ => unreachable!("a terminator is in the middle of a block"),
        }
    }

    pub(super) fn emit_call(&mut self, id: CalleeId) {
        let callee = &self.function.callees[id];
        let is_trace = callee.signature.convention == Convention::Trace;
        if !(is_trace && B::call_trace(self, |out| out.jump_to(id))) {
            match self.prepare_call(id) {
                None if callee.usage.is_some() => self.asm.patchable_call(id),
                None => self.asm.call(id),
                Some(address) => B::call_indirect(self, address),
            }
        }
        if !callee.returns {
            B::trap(self, Trap::Explicit);
        }
        B::receive(self, callee.signature.result());
    }

    /// Emits a terminator that leaves the function, which was lowered from `origin`.
    pub(super) fn emit_leave(&mut self, action: &Action<B>, origin: Value) {
        if let Action::Trap = action {
            return B::trap(self, self.function.insts[origin].trap());
        }
        if self.is_framed {
            self.noting("epilogue", B::epilogue);
        }
        // The epilogue gives the pool's register back to the caller.
        let pool_base = self.pool_base.take();
        match *action {
            Action::Return => B::ret(self),
            Action::TailCall(id) => self.jump_to(id),
            Action::TailCallWithHomes => B::jump_with_homes(self),
            Action::Exit(number) => self.emit_exit(number, origin),
            _ => unreachable!("a block has no terminator"),
        }
        // The next block still has the frame.
        self.pool_base = pool_base;
        if self.is_framed {
            self.asm.unwind(Unwind::Grew(self.frame.size as i32));
        }
    }

    /// About how many instructions an epilogue takes here.
    fn epilogue_length(&self) -> usize {
        if self.is_framed {
            self.frame.saved.len() + usize::from(self.frame.size > 0) + 2 * usize::from(self.frame.makes_calls)
        } else {
            0
        }
    }

    /// The callee-saved registers that still hold the caller's values here, and that the function changes elsewhere.
    fn unsaved(&self) -> RegSet {
        if self.is_framed { RegSet::EMPTY } else { self.frame.saved }
    }

    fn jump_to(&mut self, callee: CalleeId) {
        match self.prepare_call(callee) {
            None => self.asm.tail_call(callee),
            Some(address) => B::jump_indirect(self, address),
        }
    }

    /// Gives the register with the callee's address, if it has no name.
    fn prepare_call(&mut self, callee: CalleeId) -> Option<Reg> {
        let (callee, target) = (&self.function.callees[callee], self.asm.target());
        let address = callee.name.is_none().then(|| B::call_register(target));
        if !callee.variadic {
            return address;
        }
        let floats = callee.signature.params.iter().filter(|ty| !ty.is_int()).count();
        B::announce_floats(self, floats.min(target.abi_spec().float_args.len()) as u32, address)
    }

    pub(super) fn emit_move(&mut self, one: &Move, spills: Spills<'_>) {
        let Place::Slot(to) = one.to else {
            let Place::Reg(to) = one.to else { unreachable!("a recipe is never written") };
            return self.fetch(to, one, spills);
        };
        let from = match one.from {
            Place::Reg(from) => from,
            Place::Slot(from) if spills.offsets[from] == spills.offsets[to] => return,
            _ => {
                let scratch = B::registers(self.asm.target()).scratch[one.ty.class() as usize];
                self.fetch(scratch, one, spills);
                scratch
            }
        };
        let offset = self.frame.local(spills.area + spills.offsets[to]);
        self.noting("spill", |out| B::store(out, from, offset, one.ty));
    }

    #[inline]
    fn fetch(&mut self, to: Reg, one: &Move, spills: Spills<'_>) {
        match one.from {
            Place::Reg(from) => B::copy(self, to, from, one.ty),
            Place::Slot(vreg) => {
                let offset = self.frame.local(spills.area + spills.offsets[vreg]);
                self.noting("reload", |out| B::load(out, to, offset, one.ty));
            }
            Place::Recipe(vreg) => B::make(self, to, *spills.code.recipe(vreg).expect("it has a recipe")),
        }
    }

    /// Notes the purpose of each instruction that `emit` pushes.
    #[inline(always)]
    fn noting(&mut self, purpose: &'static str, emit: impl FnOnce(&mut Self)) {
        let first = self.asm.items.len();
        emit(self);
        if self.asm.options().annotates() {
            self.asm.note_since(first, &Note::Purpose(purpose));
        }
    }
}
