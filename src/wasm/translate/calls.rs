//! Entering and leaving a function, calls, and throwing.

use super::Translator;
use crate::lir::{Access, Callee, CalleeId, Likelihood, Op, Signature, Type, Value};
use crate::wasm::runtime::Body;
use crate::wasm::runtime::context::{CALLED, PENDING, record};
use crate::wasm::runtime::convention::{Layout, Place};
use crate::wasm::runtime::intrinsics::Intrinsic;
use crate::wasm::{Trap, ValType};

/// What code can call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Routine {
    /// The function at this index in the store.
    Func(u32),
    /// Any function whose type has this index in the module.
    OfType(u32),
    Host(Intrinsic),
    /// One that is written in LIR, and has the signature of the intrinsic that it leaves long runs to.
    Lir(&'static str, Intrinsic),
}

impl Translator<'_, '_> {
    pub(super) fn enter(&mut self) {
        let args = Vec::from_iter((0..self.layout.signature.params().len()).map(|index| self.b.arg(index)));
        self.receive(self.layout.ty.params(), &self.layout.params, args);
        std::mem::take(&mut self.stack).into_iter().for_each(|arg| self.add_local(arg));
        self.begin_body();
    }

    pub(super) fn leave(&mut self) {
        let result = self.send(&self.layout.results, None).pop();
        self.b.ret(result);
    }

    /// Pops a value for each of `places`. Gives those that go in registers, after `first`.
    fn send(&mut self, places: &[Place], first: Option<Value>) -> Vec<Value> {
        let (mut in_registers, height) = (Vec::with_capacity(places.len() + 1), self.stack.len() - places.len());
        in_registers.extend(first);
        for (index, &place) in (height..).zip(places) {
            match place {
                Place::Register => in_registers.push(self.stack[index]),
                Place::Area(cell) => self.store_cell(cell, self.stack[index]),
            }
        }
        self.stack.truncate(height);
        in_registers
    }

    /// Pushes a value from each of `places`.
    pub(super) fn receive(
        &mut self,
        types: &[ValType],
        places: &[Place],
        in_registers: impl IntoIterator<Item = Value>,
    ) {
        let mut in_registers = in_registers.into_iter();
        for (ty, &place) in types.iter().zip(places) {
            let value = match place {
                Place::Register => in_registers.next().expect("the signature has it"),
                Place::Area(cell) => self.b.load(Op::Load, ty.in_lir(), self.base, self.cell(cell)),
            };
            self.stack.push(value);
        }
    }

    fn cell(&self, cell: i32) -> Access {
        Access::at(cell).within(self.regions.calls).aligned()
    }

    pub(super) fn store_cell(&mut self, cell: i32, value: Value) {
        self.b.store(Op::Store, value, self.base, self.cell(cell));
    }

    pub(super) fn pending(&mut self) -> Value {
        self.b.load(Op::Load, Type::I32, self.base, self.cell(PENDING))
    }

    pub(super) fn declare(&mut self, routine: Routine) -> CalleeId {
        let target = self.runtime.target;
        let signature = |intrinsic: Intrinsic| -> Signature { intrinsic.signature(target) };
        *self.callees.entry(routine).or_insert_with(|| {
            self.b.declare(match routine {
                Routine::Func(func) => self.runtime.callee(func).clone(),
                Routine::OfType(index) => self.instance.types[index as usize].indirect.clone(),
                Routine::Host(intrinsic) => Callee::named(intrinsic.name(), signature(intrinsic)),
                Routine::Lir(name, like) => Callee::named(name, signature(like)),
            })
        })
    }

    /// Calls an intrinsic that does not throw, with so many `operands` and then `indices`.
    pub(super) fn ask_host(&mut self, intrinsic: Intrinsic, operands: usize, indices: &[u32]) {
        let mut args = self.stack.split_off(self.stack.len() - operands);
        args.extend(indices.iter().map(|&index| self.b.constant(index as i32)));
        let callee = self.declare(Routine::Host(intrinsic));
        self.stack.extend(self.b.call(callee, &args));
    }

    pub(super) fn call_directly(&mut self, index: u32, is_tail: bool) {
        let func = self.instance.funcs[index as usize];
        let layout = &*self.instance.types[self.instance.module.0.funcs[index as usize] as usize];
        let (callee, args) = (self.declare(Routine::Func(func)), self.send(&layout.params, None));
        if !is_tail {
            self.call(callee, &args, layout);
        } else if let Body::Host(_) = self.runtime.funcs[func as usize].body {
            // A host function finds its caller's instance by the frame, and does not use the stack that this keeps.
            let result = self.b.call(callee, &args);
            self.b.ret(result);
        } else {
            self.b.tail_call(callee, &args);
        }
    }

    pub(super) fn call_indirectly(&mut self, ty: u32, table: u32, is_tail: bool) {
        self.get_element(table, Trap::UndefinedElement);
        let (layout, reference) = (&*self.instance.types[ty as usize], self.pop());
        self.b.store(Op::Store, reference, self.base, self.cell(CALLED).precise());
        let distance = self.b.pointer_sized(reference);
        let end = self.b.sub(self.base, distance);
        let (found, expected) = (self.load_record(Type::I32, end, record::TYPE), self.b.constant(layout.number as i32));
        self.require(Op::Eq, found, expected, Trap::BadSignature);
        let code = self.load_record(Type::pointer(self.runtime.target), end, record::CODE);
        let (callee, args) = (self.declare(Routine::OfType(ty)), self.send(&layout.params, Some(code)));
        if is_tail { self.b.tail_call(callee, &args) } else { self.call(callee, &args, layout) }
    }

    fn call(&mut self, callee: CalleeId, args: &[Value], layout: &Layout) {
        let result = match self.landing() {
            None => self.b.call(callee, args),
            Some(landing) => {
                let (result, pending) = (self.call_catching(callee, args), self.pending());
                self.b.jump_if(pending, landing, Likelihood::Unlikely);
                result
            }
        };
        self.receive(layout.ty.results(), &layout.results, result);
    }

    /// Makes a call at which unwinding stops.
    fn call_catching(&mut self, callee: CalleeId, args: &[Value]) -> Option<Value> {
        self.b.set_tag(self.tag + 1);
        let result = self.b.call(callee, args);
        self.b.set_tag(self.tag);
        result
    }

    pub(super) fn throw(&mut self, index: u32) {
        let tag = self.instance.tags[index as usize];
        self.send(&self.runtime.tags[tag as usize].payload(), None);
        let tag = self.b.constant(tag as i32);
        self.raise(Intrinsic::Throw, &[tag]);
    }

    pub(super) fn throw_ref(&mut self) {
        let exception = self.pop();
        self.raise(Intrinsic::ThrowRef, &[exception]);
    }

    /// Ends the block by calling an intrinsic that always throws.
    pub(super) fn raise(&mut self, intrinsic: Intrinsic, args: &[Value]) {
        let callee = self.declare(Routine::Host(intrinsic));
        if let Some(landing) = self.landing() {
            self.call_catching(callee, args);
            self.b.jump(landing);
        } else {
            self.b.call(callee, args);
            self.b.trap();
        }
    }
}
