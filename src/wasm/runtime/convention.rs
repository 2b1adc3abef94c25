//! How values travel between functions: as in C while registers last, and then through the context's area.
//!
//! So no call has arguments on the stack, and any function can tail-call any other.

use super::Runtime;
use super::context::AREA;
use crate::lir::{Callee, Datum, Signature, Type};
use crate::target::Arch;
use crate::wasm::{FuncType, Result, Val, ValType};
use crate::{Code, Target};

/// The most parameters, or results, that the validator allows.
pub const MAX_VALUES: usize = 1000;
/// No ABI has registers for more arguments.
const MAX_IN_REGISTERS: usize = 24;

#[derive(Clone, Copy)]
pub enum Place {
    Register,
    /// The cell at this offset.
    Area(i32),
}

/// A function type, and where its values go.
pub struct Layout {
    pub ty: FuncType,
    /// Equal types have the same, in one store.
    pub number: u32,
    /// Of the values that are in registers.
    pub signature: Signature,
    pub indirect: Callee,
    pub params: Vec<Place>,
    pub results: Vec<Place>,
}

impl Layout {
    pub fn new(ty: &FuncType, number: u32, target: Target) -> Layout {
        let stack_bytes = |types: &[Type]| Code::argument_bytes(&Signature::new(types, None), target);
        let (mut in_registers, least) = (Vec::new(), stack_bytes(&[]));
        let params = places(ty.params(), |index, ty| {
            in_registers.push(ty);
            let fits = index < MAX_IN_REGISTERS && is_scalar(ty) && stack_bytes(&in_registers) == least;
            in_registers.truncate(in_registers.len() - usize::from(!fits));
            fits
        });
        // 32-bit x86 returns floats through the x87, which changes a signalling NaN.
        let is_returned = |ty: Type| is_scalar(ty) && (ty.is_int() || target.arch() != Arch::X86);
        let result = ty.results().first().map(|ty| ty.in_lir()).filter(|&ty| is_returned(ty));
        let results = places(ty.results(), |index, _| index == 0 && result.is_some());
        let signature = Signature::new(&in_registers, result);
        Layout { ty: ty.clone(), number, indirect: Callee::indirect(signature.clone()), signature, params, results }
    }

    /// Where the payload of an exception with this type of tag waits for its handler.
    pub fn payload(&self) -> Vec<Place> {
        places(self.ty.params(), |_, _| false)
    }
}

fn is_scalar(ty: Type) -> bool {
    ty.bytes() <= 8
}

fn places(types: &[ValType], mut takes_register: impl FnMut(usize, Type) -> bool) -> Vec<Place> {
    let mut end = 0_u32;
    let place = |(index, ty): (usize, Type)| {
        if takes_register(index, ty) {
            return Place::Register;
        }
        end = end.next_multiple_of(ty.bytes()) + ty.bytes();
        Place::Area(AREA + (end - ty.bytes()) as i32)
    };
    types.iter().map(|ty| ty.in_lir()).enumerate().map(place).collect()
}

impl Runtime<'_> {
    /// Puts those of `values` that go in the area there, and gives the rest.
    pub(super) fn send(&mut self, values: &[Val], places: &[Place]) -> Result<Vec<Datum>> {
        let mut in_registers = Vec::new();
        for (value, &place) in values.iter().zip(places) {
            match (self.lower(value)?, place) {
                (datum, Place::Register) => in_registers.push(datum),
                (datum, Place::Area(cell)) => self.store(cell, datum),
            }
        }
        Ok(in_registers)
    }

    /// The reverse.
    pub(super) fn receive(&self, types: &[ValType], places: &[Place], in_registers: &[Datum]) -> Vec<Val> {
        let mut in_registers = in_registers.iter();
        let value = |(&ty, &place): (&ValType, &Place)| match place {
            Place::Register => self.lift(ty, *in_registers.next().expect("the signature has it")),
            Place::Area(cell) => self.lift(ty, self.load(cell, ty.in_lir())),
        };
        types.iter().zip(places).map(value).collect()
    }
}
