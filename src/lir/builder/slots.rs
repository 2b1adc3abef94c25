//! Slots, and which of them are variables.

use super::Builder;
use crate::entity::Id;
use crate::lir::{Block, Holds, Inst, Op, SlotData, SlotId, Type, Value};

/// The home of a slot. It dominates nothing, so that the one test of each operand also finds the uses of slots.
const NO_HOME: Block = Block(u32::MAX);

/// A place that holds one value after another, which the compiler keeps in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    slot: Value,
    ty: Type,
}

impl Builder {
    /// The address of `bytes` uninitialised bytes that last for the call, aligned to 8 (to 4 if there are at most 4).
    pub fn slot(&mut self, bytes: u32) -> Value {
        // Only the checks see how a slot is used.
        self.slot_holding(bytes, if self.checks { Holds::Nothing } else { Holds::Bytes })
    }

    pub(crate) fn slot_holding(&mut self, bytes: u32, holds: Holds) -> Value {
        let id = SlotId::new(self.function.slots.len());
        let inst = Inst { imm: bytes.into(), ..Inst::new(Op::Slot, self.function.pointer, &[Value(id.0)]) };
        let address = self.push_into(NO_HOME, inst);
        self.function.slots.push(SlotData { address, holds });
        address
    }

    /// A new variable. Set it before reading it.
    pub fn variable(&mut self, ty: Type) -> Variable {
        Variable { slot: self.slot(ty.bytes()), ty }
    }

    /// What `variable` holds now.
    pub fn get(&mut self, variable: Variable) -> Value {
        let load = Inst::new(Op::Load, variable.ty, &[variable.slot]);
        if self.takes_as_it_is(variable) { self.push_value(load) } else { self.get_with_care(variable) }
    }

    /// Changes what `variable` holds.
    pub fn set(&mut self, variable: Variable, value: Value) {
        if self.takes_as_it_is(variable) && self.is_at_hand(value, variable.ty) {
            self.push_value(Inst::new(Op::Store, variable.ty, &[value, variable.slot]));
        } else {
            self.set_with_care(variable, value);
        }
    }

    /// Whether an access to `variable` needs no sharing and tells nothing new of its slot.
    #[inline(always)]
    fn takes_as_it_is(&self, Variable { slot, ty }: Variable) -> bool {
        let is_known =
            |slot: &Inst| slot.op == Op::Slot && self.function.slots[slot.slot()].holds == Holds::Variable(ty);
        !self.simplify.share
            && self.is_ready()
            && self.function.insts.has_room()
            && self.function.insts.get(slot).is_some_and(is_known)
    }

    #[inline(never)]
    fn get_with_care(&mut self, variable: Variable) -> Value {
        self.emit_access(Inst::new(Op::Load, variable.ty, &[variable.slot]), [self.function.pointer])
    }

    #[inline(never)]
    fn set_with_care(&mut self, variable: Variable, value: Value) {
        let store = Inst::new(Op::Store, variable.ty, &[value, variable.slot]);
        self.emit_access(store, [variable.ty, self.function.pointer]);
    }

    /// Like `emit_typed`, for an access to a variable, whose slot is the last operand.
    #[inline(always)]
    fn emit_access<const N: usize>(&mut self, access: Inst, types: [Type; N]) -> Value {
        if !self.admits(&access, types) && !self.check(&{ access }) {
            return self.constant(0);
        }
        let slot = access.args[N - 1];
        let known = if self.simplify.share { self.cse.variable(&self.function, &access, slot) } else { None };
        known.unwrap_or_else(|| self.push_value(access))
    }

    /// Notes a use of the slot at `address`, with the type that it [`holds`](Inst::holds) for that user.
    #[inline(always)]
    pub(super) fn note_slot_use(&mut self, address: Value, ty: Option<Type>) {
        let slot = &self.function.insts[address];
        let variable = ty.filter(|ty| u64::from(ty.bytes()) <= slot.imm).map_or(Holds::Bytes, Holds::Variable);
        let holds = &mut self.function.slots[slot.slot()].holds;
        *holds = if *holds == Holds::Nothing || *holds == variable { variable } else { Holds::Bytes };
    }
}
