//! What a trace knows of the interpreter's registers at one point.

use std::collections::BTreeMap;

use byteorder::ByteOrder;

use crate::lir::Value as Ssa;
use crate::vm::frames::Frame;
use crate::vm::heap::layout::frame::LINK;
use crate::vm::heap::{Tag, Value};
use crate::vm::program::Program;

/// How a trace has a value. It always knows the type.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Constant(Value),
    /// The payload of an integer, a boolean or a reference.
    Word(Tag, Ssa),
    Double(Ssa),
    /// An integer whose magnitude is at most 2 to the power `bits`, which a double holds exactly. Most are only truncated
    /// again, and then all but `low` is dead code.
    Wide {
        low: Ssa,
        whole: Ssa,
        bits: u32,
    },
}

impl Form {
    /// The tag that it has in memory.
    pub fn tag(self) -> Tag {
        match self {
            Form::Constant(value) => value.tag(),
            Form::Word(tag, _) => tag,
            Form::Double(_) | Form::Wide { .. } => Tag::Double,
        }
    }

    pub fn is_number(self) -> bool {
        self.tag() <= Tag::Int
    }
}

/// An operand: its form, and its value in the run that is being recorded. That may be an `Int` when the form is not.
#[derive(Clone, Copy)]
pub struct Known {
    pub form: Form,
    pub now: Value,
}

impl From<Known> for Form {
    fn from(known: Known) -> Form {
        known.form
    }
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// There is none until it is loaded.
    pub form: Option<Form>,
    /// Whether the frame has yet to get it.
    pub is_dirty: bool,
    /// The tag that the frame is known to have.
    pub stored: Option<Tag>,
    /// The tag that it should have, if it has only been given the payload.
    pub owed: Option<Tag>,
}

/// A call that has been inlined, and has not returned.
#[derive(Clone, Copy)]
pub struct Call {
    /// The caller's frame.
    pub base: i32,
    pub pc: u32,
}

/// Registers and frames go by their distance from the frame that the trace was given.
#[derive(Clone, Default)]
pub struct State {
    pub slots: BTreeMap<i32, Slot>,
    pub calls: Vec<Call>,
    pub base: i32,
    pub pc: u32,
}

impl State {
    /// Each frame from the innermost, with its instruction.
    pub fn frames(&self) -> impl Iterator<Item = Call> {
        [Call { base: self.base, pc: self.pc }].into_iter().chain(self.calls.iter().rev().copied())
    }

    pub fn is_live(&self, slot: i32, program: &Program<'_>) -> bool {
        self.frames().find(|frame| frame.base <= slot).is_some_and(|Call { base, pc }| {
            let register = (slot - base) as u32;
            register == LINK || program.function_at(pc).is_live(pc, register)
        })
    }

    /// Writes the constants and tags that an exit left to whatever follows it.
    pub fn settle<B: ByteOrder>(&self, frame: Frame<'_, B>) {
        for (&index, slot) in &self.slots {
            match (slot.form, slot.owed) {
                (Some(Form::Constant(value)), _) if slot.is_dirty => frame.set(index as u32, value),
                (_, Some(tag)) => frame.set(index as u32, Value::new(tag, frame.get(index as u32).payload())),
                _ => {}
            }
        }
    }

    /// What a trace that starts here may assume, after an exit has stored its payloads.
    pub fn inheritance(&self, program: &Program<'_>) -> State {
        let live = self.slots.iter().filter(|&(&slot, _)| self.is_live(slot, program));
        let constant = |slot: &Slot| slot.form.filter(|form| matches!(form, Form::Constant(_)));
        State {
            slots: live.map(|(index, slot)| (index - self.base, Slot { form: constant(slot), ..*slot })).collect(),
            calls: self.calls.iter().map(|call| Call { base: call.base - self.base, ..*call }).collect(),
            base: 0,
            pc: self.pc,
        }
    }
}
