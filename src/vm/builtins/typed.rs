//! `ArrayBuffer`, and the constructors of typed arrays.

use byteorder::ByteOrder;

use super::Arguments;
use crate::vm::heap::layout::ARENA_BYTES;
use crate::vm::heap::layout::object::{BUFFER, DATA, LENGTH};
use crate::vm::heap::{Ref, Value};
use crate::vm::machine::{Machine, Result};
use crate::vm::object::{Attributes, Class, Key};
use crate::vm::realm::{ErrorKind, Name};

impl<B: ByteOrder> Machine<'_, B> {
    pub(super) fn install_typed(&mut self, intrinsics: Ref) -> Result<()> {
        self.constructor("ArrayBuffer", self.realm.buffer, 0, |vm, args| {
            let bytes = vm.integer(args[0])?;
            vm.new_buffer(bytes).map(Value::object)
        })?;
        let shared = self.new_object_of(Class::Plain, self.realm.object)?;
        self.put(intrinsics, "typedPrototype", Value::object(shared), Attributes::HIDDEN)?;
        for &class in Class::ALL.iter().filter(|class| class.is_typed()) {
            let prototype = self.new_object_of(Class::Plain, shared)?;
            let constructor =
                self.constructor(&format!("{class:?}Array"), prototype, class as usize, |vm, args| vm.new_typed(args))?;
            for owner in [constructor, prototype] {
                self.put(owner, "BYTES_PER_ELEMENT", Value::int(1 << class.element_shift()), Attributes::empty())?;
            }
        }
        Ok(())
    }

    fn new_buffer(&mut self, bytes: f64) -> Result<Ref> {
        if !(0.0..f64::from(ARENA_BYTES)).contains(&bytes) {
            return self.throw(ErrorKind::Range, "Invalid array buffer or typed array length");
        }
        let (buffer, bytes) = (self.new_object_of(Class::Buffer, self.realm.buffer)?, bytes as u32);
        let data = self.allocate(bytes.max(1))?;
        self.arena.zero(data, bytes);
        self.arena.set_word(buffer + DATA, data);
        self.arena.set_word(buffer + LENGTH, bytes);
        Ok(buffer)
    }

    /// From a length, from anything like an array, or over a buffer with an optional offset and length.
    fn new_typed(&mut self, arguments: Arguments<'_>) -> Result<Value> {
        let (class, source) = (Class::ALL[self.native(arguments.callee).row], arguments[0]);
        let (size, is_view) = (f64::from(1 << class.element_shift()), self.is_a(source, Class::Buffer));
        if !arguments.is_new() {
            return self.throw(ErrorKind::Type, format!("Constructor {class:?}Array requires 'new'"));
        }
        let (buffer, offset, length) = if is_view {
            let (offset, bytes) = (self.integer(arguments[1])?, f64::from(self.length(source.payload())));
            let length =
                if arguments[2] == Value::UNDEFINED { (bytes - offset) / size } else { self.integer(arguments[2])? };
            if offset < 0.0
                || offset % size != 0.0
                || length < 0.0
                || length.fract() != 0.0
                || offset + length * size > bytes
            {
                return self.throw(ErrorKind::Range, format!("Invalid offset or length for a {class:?}Array"));
            }
            (source.payload(), offset as u32, length as u32)
        } else {
            let length =
                if source.as_object().is_some() { self.get(source, self.realm.key(Name::Length))? } else { source };
            let length = self.integer(length)?;
            (self.new_buffer(length * size)?, 0, length as u32)
        };
        let array = self.instance(arguments, class)?;
        for (field, word) in [(BUFFER, buffer), (DATA, self.arena.word(buffer + DATA) + offset), (LENGTH, length)] {
            self.arena.set_word(array + field, word);
        }
        for index in 0..if source.as_object().is_some() && !is_view { length } else { 0 } {
            let number = self.get(source, Key::Index(index)).and_then(|element| self.numeric(element))?;
            self.set_typed_element(array, index, number);
        }
        Ok(Value::object(array))
    }
}
