//! The elements of typed arrays, which are little-endian on every machine.

use byteorder::ByteOrder;

use super::Class;
use crate::vm::heap::layout::object::DATA;
use crate::vm::heap::{Ref, Value};
use crate::vm::machine::Machine;
use crate::vm::number::truncate;

impl Class {
    /// The power of two that is the size of a typed array's element.
    #[inline(always)]
    pub fn element_shift(self) -> u32 {
        match self {
            Class::Int16 | Class::Uint16 => 1,
            Class::Int32 | Class::Uint32 | Class::Float32 => 2,
            Class::Float64 => 3,
            _ => 0,
        }
    }
}

impl<B: ByteOrder> Machine<'_, B> {
    #[inline(always)]
    pub fn typed_element(&self, object: Ref, index: u32) -> Option<Value> {
        let (arena, class) = (self.arena, self.class_of(object));
        if !class.is_typed() || index >= self.length(object) {
            return None;
        }
        let at = |bytes: u32| arena.word(object + DATA) + index * bytes;
        let float = |x: f64| if x.is_nan() { Value::NAN } else { Value::double(x) };
        Some(match class {
            Class::Int8 => Value::int(i8::from_le_bytes(arena.read(at(1))).into()),
            Class::Int16 => Value::int(i16::from_le_bytes(arena.read(at(2))).into()),
            Class::Uint16 => Value::int(u16::from_le_bytes(arena.read(at(2))).into()),
            Class::Int32 => Value::int(i32::from_le_bytes(arena.read(at(4)))),
            Class::Uint32 => Value::unsigned(u32::from_le_bytes(arena.read(at(4)))),
            Class::Float32 => float(f32::from_le_bytes(arena.read(at(4))).into()),
            Class::Float64 => float(f64::from_le_bytes(arena.read(at(8)))),
            _ => Value::int(u8::from_le_bytes(arena.read(at(1))).into()),
        })
    }

    /// Says whether `object` is a typed array that has such an element.
    #[inline(always)]
    pub fn set_typed_element(&self, object: Ref, index: u32, number: Value) -> bool {
        let (arena, class) = (self.arena, self.class_of(object));
        if !class.is_typed() || index >= self.length(object) {
            return false;
        }
        let at = |bytes: u32| arena.word(object + DATA) + index * bytes;
        let int = || number.as_int().unwrap_or_else(|| truncate(number.as_f64()));
        match class {
            Class::Int8 | Class::Uint8 => arena.write(at(1), [int() as u8]),
            Class::Uint8Clamped => arena.write(at(1), [number.as_f64().round_ties_even() as u8]),
            Class::Int16 | Class::Uint16 => arena.write(at(2), (int() as u16).to_le_bytes()),
            Class::Float32 => arena.write(at(4), (number.as_f64() as f32).to_le_bytes()),
            Class::Float64 => arena.write(at(8), number.as_f64().to_le_bytes()),
            _ => arena.write(at(4), int().to_le_bytes()),
        }
        true
    }
}
