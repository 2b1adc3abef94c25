//! Loads, stores and allocation in the arena. Each field has an alias region, so that a store hides nothing else.

use byteorder::ByteOrder;

use super::Recorder;
use super::helpers::Helper;
use super::state::Form;
use crate::lir::{Access, Datum, Likelihood, Op, Type, Value as Ssa};
use crate::target::Endian;
use crate::vm::heap::layout::{CURSOR, LIMIT, values};
use crate::vm::heap::{SMALL, Tag, Value};

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Ssa,
    pub offset: i32,
}

impl Address {
    pub fn plus(self, bytes: u32) -> Address {
        Address { offset: self.offset + bytes as i32, ..self }
    }
}

impl<B: ByteOrder> Recorder<'_, '_, B> {
    pub(super) fn fixed(&self, offset: u32) -> Address {
        Address { base: self.memory, offset: offset as i32 }
    }

    pub(super) fn address(&mut self, cell: Ssa, offset: u32) -> Address {
        if let Some(Datum::I32(cell)) = self.b.constant_of(cell) {
            return self.fixed(cell as u32 + offset);
        }
        let cell = self.b.pointer_sized(cell);
        Address { base: self.b.add(self.memory, cell), offset: offset as i32 }
    }

    /// Of an item whose size is 2 to the power `shift`.
    pub(super) fn indexed(&mut self, first: Address, index: Ssa, shift: u32) -> Address {
        if let Some(Datum::I32(index @ 0..0x100_0000)) = self.b.constant_of(index) {
            return first.plus((index as u32) << shift);
        }
        let index = self.b.pointer_sized(index);
        let distance = self.b.binary_imm(Op::Shl, index, shift as i32);
        Address { base: self.b.add(first.base, distance), ..first }
    }

    pub(super) fn load(&mut self, op: Op, ty: Type, from: Address, region: &str) -> Ssa {
        let region = self.b.region(region);
        self.b.load(op, ty, from.base, Access::at(from.offset).within(region))
    }

    pub(super) fn store(&mut self, op: Op, to: Address, region: &str, value: Ssa) {
        let region = self.b.region(region);
        self.b.store(op, value, to.base, Access::at(to.offset).within(region));
    }

    pub(super) fn load_word(&mut self, from: Address, region: &str) -> Ssa {
        self.load(Op::Load, Type::I32, from, region)
    }

    pub(super) fn store_word(&mut self, to: Address, region: &str, word: Ssa) {
        self.store(Op::Store, to, region, word);
    }

    pub(super) fn store_constant(&mut self, to: Address, region: &str, word: u32) {
        let word = self.b.constant(word as i32);
        self.store_word(to, region, word);
    }

    pub(super) fn payload(&mut self, form: impl Into<Form>) -> Ssa {
        match form.into() {
            Form::Constant(value) => self.b.constant(value.payload() as i32),
            Form::Word(_, word) | Form::Wide { low: word, .. } => word,
            Form::Double(_) => unreachable!("a double has no payload"),
        }
    }

    pub(super) fn field_address(&mut self, cell: impl Into<Form>, offset: u32) -> Address {
        let cell = self.payload(cell);
        self.address(cell, offset)
    }

    pub(super) fn field(&mut self, cell: impl Into<Form>, offset: u32, region: &str) -> Ssa {
        let address = self.field_address(cell, offset);
        self.load_word(address, region)
    }

    /// A value's low word and its high word.
    pub(super) fn halves(&self, value: Address) -> [Address; 2] {
        if self.target.endian() == Endian::Big { [value.plus(4), value] } else { [value, value.plus(4)] }
    }

    /// Loads a value whose tag is known.
    pub(super) fn load_as(&mut self, from: Address, region: &str, tag: Tag) -> Form {
        match tag {
            Tag::Double => Form::Double(self.load(Op::Load, Type::F64, from, region)),
            Tag::Undefined | Tag::Null | Tag::Hole => Form::Constant(Value::new(tag, 0)),
            _ => Form::Word(tag, self.load_word(self.halves(from)[0], region)),
        }
    }

    /// Loads a value, and guards that it has the type of `now`. An integer will do for a double.
    pub(super) fn load_value(&mut self, from: Address, region: &str, now: Value) -> Form {
        let [low, high] = self.halves(from);
        let tag = self.load_word(high, region);
        if now.tag() != Tag::Double {
            self.guard_that(Op::Eq, tag, now.tag() as i32);
            return self.load_as(from, region, now.tag());
        }
        let (number, exit, within) = (self.b.variable(Type::F64), self.bailout(), self.b.region(region));
        let (double, is_double) =
            (self.load(Op::Load, Type::F64, from, region), self.b.binary_imm(Op::LtU, tag, Tag::Int as i32));
        self.b.set(number, double);
        self.b.guard(is_double, |b| {
            let is_other = b.binary_imm(Op::Ne, tag, Tag::Int as i32);
            b.jump_if(is_other, exit, Likelihood::Unlikely);
            let int = b.load(Op::Load, Type::I32, low.base, Access::at(low.offset).within(within));
            let double = b.unary(Op::ToF64, int);
            b.set(number, double);
        });
        Form::Double(self.b.get(number))
    }

    /// `stored` is the tag that is known to be there.
    pub(super) fn store_value(&mut self, to: Address, region: &str, form: Form, stored: Option<Tag>) {
        let [low, high] = self.halves(to);
        match form {
            Form::Double(_) | Form::Wide { .. } => {
                let double = self.as_double(form);
                return self.store(Op::Store, to, region, double);
            }
            Form::Constant(value) if form.tag() == Tag::Double => {
                self.store_constant(high, region, (value.0 >> 32) as u32)
            }
            _ if stored != Some(form.tag()) => self.store_constant(high, region, form.tag() as u32),
            _ => {}
        }
        let payload = self.payload(form);
        self.store_word(low, region, payload);
    }

    /// Cuts cells from the free run. If it would take a collection, the interpreter does the instruction instead.
    pub(super) fn allocate(&mut self, bytes: u32) -> Option<Ssa> {
        if bytes > SMALL {
            return None;
        }
        let (cursor, limit) =
            (self.load_word(self.fixed(CURSOR), "allocator"), self.load_word(self.fixed(LIMIT), "allocator"));
        let (cell, size, exit) = (self.b.variable(Type::I32), self.b.constant(bytes as i32), self.bailout());
        let (end, (refill, which)) = (self.b.add(cursor, size), self.declare_helper(Helper::Allocate));
        let fits = self.b.le_u(end, limit);
        self.b.set(cell, cursor);
        self.b.guard(fits, |b| {
            let Some(fresh) = b.call(refill, &[which, size, size]) else { return };
            let has_failed = b.binary_imm(Op::Eq, fresh, 0);
            b.jump_if(has_failed, exit, Likelihood::Unlikely);
            b.set(cell, fresh);
        });
        let cell = self.b.get(cell);
        let end = self.b.add(cell, size);
        self.store_word(self.fixed(CURSOR), "allocator", end);
        Some(cell)
    }

    pub(super) fn init_values(&mut self, cell: Ssa, parent: Ssa, forms: &[Form], region: impl Fn(u32) -> String) {
        let cell = self.address(cell, 0);
        self.store_constant(cell.plus(values::CAPACITY), "capacity", forms.len() as u32);
        self.store_word(cell.plus(values::PARENT), "parent", parent);
        (0..)
            .zip(forms)
            .for_each(|(index, &form)| self.store_value(cell.plus(values::at(index)), &region(index), form, None));
    }
}
