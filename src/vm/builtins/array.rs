//! `Array`, and what its methods in the prelude use to go quickly.

use byteorder::ByteOrder;

use super::Arguments;
use crate::vm::heap::layout::VALUE_BYTES;
use crate::vm::heap::layout::object::{COUNT, LENGTH};
use crate::vm::heap::{Ref, Value};
use crate::vm::machine::{Machine, Result};
use crate::vm::object::{Class, Key};
use crate::vm::realm::{ErrorKind, Name};

impl<B: ByteOrder> Machine<'_, B> {
    pub(super) fn install_array(&mut self, intrinsics: Ref) -> Result<()> {
        let array = self.constructor("Array", self.realm.array, 0, |vm, args| {
            let array = match args.list {
                &[length] if length.is_number() => vm.array_length(length).and_then(|length| vm.new_array(length)),
                elements => vm.array_of(elements),
            };
            array.map(Value::object)
        })?;
        self.methods(
            array,
            "Array.",
            &[("isArray", 1, |vm, args| Ok(Value::boolean(vm.is_a(args[0], Class::Array))))],
        )?;
        self.methods(
            self.realm.array,
            "Array#",
            &[("push", 1, |vm, args| vm.push(args)), ("pop", 0, |vm, args| vm.pop(args.this))],
        )?;
        self.methods(
            intrinsics,
            "",
            &[
                ("copyDense", 5, |vm, args| vm.copy_dense(args).map(Value::boolean)),
                ("shiftDense", 1, |vm, args| {
                    let is_dense = vm.is_dense_array(args[0]);
                    is_dense.then(|| vm.shift(args[0].payload()));
                    Ok(Value::boolean(is_dense))
                }),
            ],
        )
    }

    fn length_of(&mut self, base: Value) -> Result<u32> {
        let length = self.get(base, self.realm.key(Name::Length))?;
        self.integer(length).map(|length| length as u32)
    }

    /// Fails in sloppy code too, as a built-in must.
    fn resize(&mut self, base: Value, length: f64) -> Result<Value> {
        if base.as_object().is_some_and(|object| !self.is_extensible(object)) {
            return self.throw(ErrorKind::Type, "Cannot change the length of an object that is not extensible");
        }
        self.set(base, self.realm.key(Name::Length), Value::number(length)).map(|()| Value::number(length))
    }

    fn push(&mut self, Arguments { this, list, .. }: Arguments<'_>) -> Result<Value> {
        let is_dense = self.is_dense_array(this);
        let length = f64::from(if is_dense { self.length(this.payload()) } else { self.length_of(this)? });
        for (index, &value) in (0..).zip(list) {
            self.set_element(this, Value::number(length + f64::from(index)), value)?;
        }
        let length = length + list.len() as f64;
        if is_dense { Ok(Value::number(length)) } else { self.resize(this, length) }
    }

    fn pop(&mut self, this: Value) -> Result<Value> {
        let is_dense = self.is_dense_array(this);
        let length = if is_dense { self.length(this.payload()) } else { self.length_of(this)? };
        let Some(last) = length.checked_sub(1) else { return self.resize(this, 0.0).map(|_| Value::UNDEFINED) };
        let value = self.get(this, Key::Index(last)).map(|value| self.hold(value))?;
        if is_dense {
            self.set_length(this.payload(), last);
        } else {
            self.delete(this, Key::Index(last))?;
            self.resize(this, last.into())?;
        }
        Ok(value)
    }

    /// `(from, start, to, place, count)` copies elements between dense arrays, or says that they are not.
    fn copy_dense(&mut self, arguments: Arguments<'_>) -> Result<bool> {
        let [from, start, to, place, count] = [0, 1, 2, 3, 4].map(|index| arguments[index]);
        let [start, place, count] = [start, place, count].map(|number| number.as_f64() as u32);
        let reaches = |array: Value, end: u32| self.is_dense_array(array) && end <= self.length(array.payload());
        if !reaches(from, start.saturating_add(count)) || !reaches(to, place) {
            return Ok(false);
        }
        let (from, to) = (from.payload(), to.payload());
        let length = self.length(to).max(place + count);
        self.reserve(to, length)?;
        [COUNT, LENGTH].into_iter().for_each(|field| self.arena.set_word(to + field, length));
        self.arena.copy(self.element_address(from, start), self.element_address(to, place), count * VALUE_BYTES);
        Ok(true)
    }
}
