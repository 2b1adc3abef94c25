//! What emulators and language engines need of the machine itself: pinned registers, faults, patches and the stack.

use alloc::sync::Arc;

use super::{Builder, Destination};
use crate::lir::{Access, Attributes, Datum, Flags, Function, Inst, Mistake, Op, StackLimit, Type, Value};

impl Builder {
    /// The pointer-sized word in pinned register number `index`, of which the [target](crate::Target::with_pins) must have
    /// so many. A function starts with what its caller had there. After a call from the host that is unspecified.
    pub fn pin(&mut self, index: u8) -> Value {
        self.on_pin(Op::GetPin, index, &[])
    }

    /// Changes a [pinned register](Self::pin). A function in the C convention puts back what was there as it returns or
    /// leaves, as its ABI asks. The change that a trace function makes lasts.
    pub fn set_pin(&mut self, index: u8, word: Value) {
        self.on_pin(Op::SetPin, index, &[word]);
    }

    /// Promises that a [pinned register](Self::pin) holds the pointer-sized constant `word` whenever the function runs, so
    /// that the constant need not be made. A function makes at most one such promise.
    pub fn assume_pin(&mut self, index: u8, word: u64) {
        let (pointer, attributes) = (self.function.pointer, self.attributes());
        attributes.pins = attributes.pins.max(usize::from(index) + 1);
        attributes.pinned_constant = Some((index, Datum::from_bits(pointer, word.into())));
    }

    /// The rounding mode, as an `i`: 0 is to nearest, 1 toward zero, 2 upward and 3 downward.
    pub fn rounding(&mut self) -> Value {
        self.emit(Inst::new(Op::GetRounding, Type::I32, &[]))
    }

    /// Sets the [rounding mode](Self::rounding) to the low two bits of `mode`. [`Op::DynamicAdd`] and its like follow it.
    /// Other operations that round may run only while it is to nearest.
    pub fn set_rounding(&mut self, mode: Value) {
        self.emit(Inst::new(Op::SetRounding, Type::I32, &[mode]));
    }

    fn on_pin(&mut self, op: Op, index: u8, operands: &[Value]) -> Value {
        let attributes = self.attributes();
        attributes.pins = attributes.pins.max(usize::from(index) + 1);
        self.emit(Inst { imm: index.into(), ..Inst::new(op, self.function.pointer, operands) })
    }

    /// An `i` or a pointer that is `first` until the client [changes](crate::jit::CodeCache::set_constant) the function's
    /// constant with this `number`. It is read each time that control comes here.
    pub fn patchable(&mut self, number: u32, first: impl Into<Datum>) -> Value {
        let (first, pointer) = (first.into(), self.function.pointer);
        if ![Type::I32, pointer].contains(&first.ty()) {
            return self.fail(Mistake::NoSuchForm { op: Op::Patchable, ty: first.ty() });
        }
        let constants = &mut self.attributes().constants;
        let index = constants.iter().position(|constant| constant.0 == number).unwrap_or(constants.len());
        if index == constants.len() {
            constants.push((number, first));
        }
        match index {
            _ if constants[index].1 != first => self.fail(Mistake::ConstantValues(number)),
            MAX_CONSTANTS.. => self.fail(Mistake::TooMany { what: "patchable constants", limit: MAX_CONSTANTS as u64 }),
            _ => self.emit(Inst { imm: index as u64, ..Inst::new(Op::Patchable, first.ty(), &[]) }),
        }
    }

    /// Has the function trap on entry, before it touches the stack, if its frame would reach below the address that is
    /// kept `offset` bytes past `base`. That is the first argument or a [pinned register](Self::pin), as it is on entry.
    pub fn check_stack(&mut self, base: Value, offset: i16) {
        let is_first_arg = self.function.params(Function::ENTRY).next() == Some(base);
        let pin = self.function.insts.get(base).filter(|inst| inst.op == Op::GetPin).map(|inst| inst.imm as u8);
        let is_pointer = self.type_of(base) == Some(self.function.pointer) && (is_first_arg || pin.is_some());
        if !is_pointer || offset % self.function.pointer.bytes() as i16 != 0 || self.function.stack_limit().is_some() {
            self.fail(Mistake::StackLimit);
        }
        self.attributes().stack_limit = Some(StackLimit { pin, offset });
    }

    /// A volatile [`load`](Self::load) that goes to `on_fault` if the memory is not there. Every other value is then intact,
    /// and the result is some value of its type.
    pub fn load_or<'a>(
        &mut self,
        op: Op,
        ty: Type,
        base: Value,
        access: impl Into<Access>,
        on_fault: impl Into<Destination<'a>>,
    ) -> Value {
        let loaded = self.load(op, ty, base, recovering(access.into()));
        self.recover(on_fault.into());
        loaded
    }

    /// Likewise for a [`store`](Self::store). One that crosses into missing memory may have written the rest.
    pub fn store_or<'a>(
        &mut self,
        op: Op,
        value: Value,
        base: Value,
        access: impl Into<Access>,
        on_fault: impl Into<Destination<'a>>,
    ) {
        self.store(op, value, base, recovering(access.into()));
        self.recover(on_fault.into());
    }

    fn recover(&mut self, on_fault: Destination<'_>) {
        let (from, next) = (self.current, self.block());
        self.end(Inst { flags: Flags::UNLIKELY, ..Inst::new(Op::Recover, Type::I32, &[]) }, [on_fault, next.into()]);
        self.start_next(next, from);
    }

    fn attributes(&mut self) -> &mut Attributes {
        Arc::make_mut(self.function.attributes.get_or_insert_default())
    }
}

/// Each is found by a search of those before it.
const MAX_CONSTANTS: usize = 1024;

fn recovering(access: Access) -> Access {
    Access { flags: (access.flags | Flags::VOLATILE | Flags::RECOVERS) - Flags::CONST, ..access }
}
