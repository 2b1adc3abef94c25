//! The garbage collector's marking. It is exact: the bytecode's liveness says which registers hold values.

use byteorder::ByteOrder;

use super::layout::{self, CURSOR, LIMIT, VALUE_BYTES, object, string, values};
use super::{Ref, Tag, Value};
use crate::vm::machine::Machine;
use crate::vm::object::{Class, Key, ShapeId};

impl<B: ByteOrder> Machine<'_, B> {
    /// Gives the bytes that are alive.
    pub fn collect(&mut self) -> u32 {
        self.collections += 1;
        self.heap.start_marking();
        let mut work = self.roots();
        for shape in
            [self.realm.shapes(), self.pinned_shapes.iter().copied().chain(self.shapes.newborn).collect()].concat()
        {
            self.mark_shape(shape, &mut work);
        }
        while let Some(value) = work.pop() {
            let cell = value.payload();
            if value.is_reference() && !self.heap.is_marked(cell) {
                let bytes = match value.tag() {
                    Tag::String => self.scan_string(cell, &mut work),
                    Tag::Object => self.scan_object(cell, &mut work),
                    _ => self.scan_values(cell, &mut work),
                };
                self.heap.mark(cell, bytes);
            }
        }
        self.atoms.retain(|&mut atom| self.heap.is_marked(atom));
        self.shapes.sweep();
        self.forget_lookups();
        self.arena.set_word(CURSOR, 0);
        self.arena.set_word(LIMIT, 0);
        self.heap.sweep()
    }

    fn roots(&self) -> Vec<Value> {
        let mut roots = [&self.held[..], &self.constants, &self.realm.roots, &[self.thrown]].concat();
        roots.extend(&self.pinned);
        for (number, global) in (0..).zip(&self.globals.all) {
            roots.extend([Value::string(global.name), self.arena.value(layout::global(number))]);
        }
        for (frame, pc, end) in self.frames() {
            let function = self.program.function_at(pc);
            let registers = 0..function.registers.min((end - frame.at) / VALUE_BYTES);
            roots.extend(
                registers.filter(|&register| function.is_live(pc, register)).map(|register| frame.get(register)),
            );
        }
        roots
    }

    fn follow(&self, tag: Tag, field: u32, work: &mut Vec<Value>) {
        match self.arena.word(field) {
            0 => {}
            cell => work.push(Value::new(tag, cell)),
        }
    }

    fn follow_values(&self, first: u32, count: u32, work: &mut Vec<Value>) {
        let all = (0..count).map(|index| self.arena.value(first + index * VALUE_BYTES));
        work.extend(all.filter(|value| value.is_reference()));
    }

    fn scan_string(&self, cell: Ref, work: &mut Vec<Value>) -> u32 {
        self.follow(Tag::String, cell + string::LEFT, work);
        self.follow(Tag::String, cell + string::RIGHT, work);
        string::BYTES + if self.arena.word(cell + string::LEFT) == 0 { 2 * self.string_length(cell) } else { 0 }
    }

    fn scan_values(&self, cell: Ref, work: &mut Vec<Value>) -> u32 {
        self.follow(Tag::Values, cell + values::PARENT, work);
        self.follow_values(cell + values::FIRST, self.capacity(cell), work);
        values::at(self.capacity(cell))
    }

    fn scan_object(&mut self, cell: Ref, work: &mut Vec<Value>) -> u32 {
        let id = self.shape_of(cell);
        self.mark_shape(id, work);
        self.follow(Tag::Values, cell + object::OVERFLOW, work);
        self.follow(Tag::Values, cell + object::ELEMENTS, work);
        let shape = &self.shapes[id];
        match id.class() {
            Class::Plain => self.follow_values(cell + object::INLINE, shape.inline.min(shape.slots()), work),
            Class::Closure => self.follow(Tag::Values, cell + object::SCOPE, work),
            Class::Wrapper => work.push(self.arena.value(cell + object::PRIMITIVE)),
            // A buffer is made before its bytes.
            Class::Buffer if self.arena.word(cell + object::DATA) != 0 => {
                self.heap.mark(self.arena.word(cell + object::DATA), self.length(cell).max(1));
            }
            class if class.is_typed() => self.follow(Tag::Object, cell + object::BUFFER, work),
            _ => {}
        }
        self.object_bytes(id)
    }

    #[inline]
    fn mark_shape(&mut self, id: ShapeId, work: &mut Vec<Value>) {
        let mut next = Some(id);
        while let Some(shape) = next.and_then(|id| self.shapes.mark(id)) {
            work.push(Value::object_or_null(shape.prototype));
            // A parent has all the other keys.
            for (key, _) in shape.properties().rev().take(if shape.parent.is_some() { 1 } else { usize::MAX }) {
                if let Key::Name(name) = key {
                    work.push(Value::string(name));
                }
            }
            next = shape.parent;
        }
    }
}
