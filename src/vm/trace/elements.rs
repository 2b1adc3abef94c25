//! The elements of arrays and typed arrays, and the characters of strings.

use byteorder::{ByteOrder, NativeEndian};

use super::Recorder;
use super::comparisons::certain;
use super::helpers::Helper;
use super::memory::Address;
use super::numbers::int;
use super::state::{Form, Known};
use crate::lir::{Op, Type, Value as Ssa};
use crate::target::Endian;
use crate::vm::heap::layout::{CHARACTER_BYTES, CHARACTERS, VALUE_BYTES, object, string, values};
use crate::vm::heap::{SMALL, Tag, Value};
use crate::vm::object::Class;

impl<B: ByteOrder> Recorder<'_, '_, B> {
    fn element(&mut self, object: Known, index: Ssa) -> Address {
        let elements = self.field(object, object::ELEMENTS, "elements");
        let first = self.address(elements, values::FIRST);
        self.indexed(first, index, VALUE_BYTES.ilog2())
    }

    /// Guards that `index` is below the object's count.
    fn counted_element(&mut self, object: Known, index: Ssa) -> Address {
        let count = self.field(object, object::COUNT, "count");
        self.guard_between(Op::LtU, index, count);
        self.element(object, index)
    }

    /// Guards the same, and the element's type, which may be a hole.
    pub(super) fn load_element(&mut self, object: Known, (index, now): (Ssa, i32)) -> Known {
        let address = self.counted_element(object, index);
        let now = self.vm.arena.value(self.vm.element_address(object.now.payload(), now as u32));
        Known { form: self.load_value(address, "element", now), now }
    }

    pub fn get_element(&mut self, base: Known, key: Known) -> Option<Form> {
        let (index, now) = self.index(key).filter(|&(_, now)| now >= 0)?;
        if base.now.is(Tag::String) {
            let (unit, now) = self.unit(base, (index, now))?;
            return self.character(unit, now);
        }
        let object = base.now.as_object()?;
        match self.vm.element(object, now as u32) {
            Some(element) if self.vm.class_of(object).is_typed() => return Some(self.get_typed(base, index, element)),
            Some(_) => return Some(self.load_element(base, (index, now)).form),
            None => self.vm.has_plain_elements(object).then(|| self.guard_shape(base))?,
        }
        if (now as u32) < self.vm.count(object) {
            self.load_element(base, (index, now));
        } else {
            let count = self.field(base, object::COUNT, "count");
            self.guard_between(Op::Ge, index, count);
        }
        Some(Form::Constant(Value::UNDEFINED))
    }

    pub fn has_element(&mut self, base: Known, key: Known) -> Option<Form> {
        let (object, (index, now)) = (base.now.as_object()?, self.index(key)?);
        self.vm.element(object, now as u32)?;
        if self.vm.class_of(object).is_typed() {
            self.typed_element(base, index);
        } else {
            let address = self.counted_element(base, index);
            let tag = self.load_word(self.halves(address)[1], "element");
            self.guard_that(Op::Ne, tag, Tag::Hole as i32);
        }
        Some(certain(true))
    }

    pub fn set_element(&mut self, base: Known, key: Known, value: Known) -> Option<()> {
        let (object, (index, now)) = (base.now.as_object()?, self.index(key)?);
        if (now as u32) < self.vm.count(object) {
            let address = self.counted_element(base, index);
            self.store_value(address, "element", value.form, None);
        } else if self.vm.class_of(object).is_typed() {
            self.vm.element(object, now as u32)?;
            self.set_typed(base, index, value)?;
        } else {
            let length = self.dense_length(base).filter(|_| now as u32 == self.vm.count(object))?;
            self.guard_between(Op::Eq, index, length);
            self.append(base, length, value);
        }
        Some(())
    }

    pub fn new_array(&mut self, length: u32) -> Option<Form> {
        let holes = vec![Form::Constant(Value::HOLE); length.min(SMALL) as usize];
        self.allocate_object(self.vm.realm.array_shape, &holes, length)
    }

    pub fn init_element(&mut self, literal: Known, index: u32, value: Known) -> Option<()> {
        let key = self.constant(Value::number(index));
        (index < self.vm.count(literal.now.payload())).then(|| self.set_element(literal, key, value))?
    }

    /// Guards that `array` is dense, if it is now.
    pub(super) fn dense_length(&mut self, array: Known) -> Option<Ssa> {
        self.vm.is_dense_array(array.now).then(|| self.guard_shape(array))?;
        let (count, length) = (self.field(array, object::COUNT, "count"), self.field(array, object::LENGTH, "length"));
        self.guard_between(Op::Eq, count, length);
        Some(count)
    }

    fn resize(&mut self, array: Known, length: Ssa) {
        let address = self.field_address(array, 0);
        self.store_word(address.plus(object::COUNT), "count", length);
        self.store_word(address.plus(object::LENGTH), "length", length);
    }

    /// Gives the new length.
    pub(super) fn append(&mut self, array: Known, length: Ssa, value: Known) -> Form {
        let (object, longer) = (array.now.payload(), self.b.binary_imm(Op::Add, length, 1));
        if self.vm.count(object) < self.vm.capacity(self.vm.elements(object)) && self.retries() == 0 {
            let elements = self.field(array, object::ELEMENTS, "elements");
            let capacity = self.field(Form::Word(Tag::Values, elements), values::CAPACITY, "capacity");
            self.guard_between(Op::LtU, length, capacity);
        } else {
            let cell = self.payload(array);
            self.checked_helper(Helper::Reserve, [cell, longer]);
        }
        let address = self.element(array, length);
        self.store_value(address, "element", value.form, None);
        self.resize(array, longer);
        int(longer)
    }

    pub(super) fn pop(&mut self, array: Known) -> Option<Form> {
        let (length, object) = (self.dense_length(array)?, array.now.payload());
        let last = self.vm.count(object).checked_sub(1).filter(|&last| self.vm.element(object, last).is_some())?;
        let shorter = self.b.binary_imm(Op::Sub, length, 1);
        let (value, address) = (self.load_element(array, (shorter, last as i32)), self.element(array, shorter));
        self.store_value(address, "element", Form::Constant(Value::HOLE), None);
        self.resize(array, shorter);
        Some(value.form)
    }

    fn typed_element(&mut self, array: Known, index: Ssa) -> (Class, Address) {
        self.guard_class(array);
        let (class, length) = (self.vm.class_of(array.now.payload()), self.fixed_field(array, object::LENGTH, "typed"));
        self.guard_between(Op::LtU, index, length);
        let data = self.fixed_field(array, object::DATA, "typed");
        let first = self.address(data, 0);
        (class, self.indexed(first, index, class.element_shift()))
    }

    /// Reverses the low 2 to the power `shift` bytes, if `is_needed`.
    fn swapped(&mut self, bits: Ssa, shift: u32, is_needed: bool) -> Ssa {
        if !is_needed || shift == 0 {
            return bits;
        }
        let swapped = self.b.unary(Op::ByteSwap, bits);
        if shift == 1 { self.b.binary_imm(Op::ShrU, swapped, 16) } else { swapped }
    }

    fn get_typed(&mut self, array: Known, index: Ssa, now: Value) -> Form {
        let ((class, address), swaps) = (self.typed_element(array, index), self.target.endian() == Endian::Big);
        let (op, ty) = match class {
            Class::Float32 if !swaps => (Op::Load, Type::F32),
            Class::Float64 if !swaps => (Op::Load, Type::F64),
            _ => [(Op::Load8U, Type::I32), (Op::Load16U, Type::I32), (Op::Load, Type::I32), (Op::Load, Type::I64)]
                [class.element_shift() as usize],
        };
        let bits = self.load(op, ty, address, "bytes");
        let bits = self.swapped(bits, class.element_shift(), swaps);
        let double = match class {
            Class::Int8 => return int(self.b.unary(Op::Extend8, bits)),
            Class::Int16 => return int(self.b.unary(Op::Extend16, bits)),
            Class::Uint32 => return self.unsigned(bits, !now.is(Tag::Int)),
            Class::Float32 => {
                let single = if swaps { self.b.unary(Op::AsF32, bits) } else { bits };
                self.b.unary(Op::ToF64, single)
            }
            Class::Float64 if swaps => self.b.unary(Op::AsF64, bits),
            Class::Float64 => bits,
            _ => return int(bits),
        };
        self.tamed(double, now.as_f64().is_nan())
    }

    /// A `double` that may be any NaN, whose bits might then look like a tag.
    pub(super) fn tamed(&mut self, double: Ssa, is_nan: bool) -> Form {
        self.guard_between(if is_nan { Op::Ne } else { Op::Eq }, double, double);
        if is_nan { Form::Constant(Value::NAN) } else { Form::Double(double) }
    }

    fn set_typed(&mut self, array: Known, index: Ssa, value: Known) -> Option<()> {
        let (value, swaps) = (self.numeric(value)?, self.target.endian() == Endian::Big);
        let ((class, address), double) = (self.typed_element(array, index), self.as_double(value.form));
        let bits = match class {
            Class::Float32 => {
                let single = self.b.unary(Op::ToF32, double);
                if swaps { self.b.unary(Op::AsI32, single) } else { single }
            }
            Class::Float64 if swaps => self.b.unary(Op::AsI64, double),
            Class::Float64 => double,
            Class::Uint8Clamped => {
                let rounded = self.b.unary(Op::Nearest, double);
                let word = if value.form.tag() == Tag::Int {
                    self.payload(value)
                } else {
                    self.b.unary(Op::SaturateI32, rounded)
                };
                let positive = self.b.binary_imm(Op::Max, word, 0);
                self.b.binary_imm(Op::Min, positive, 255)
            }
            _ => self.truncate(value).map(|word| self.payload(word))?,
        };
        let bits = self.swapped(bits, class.element_shift(), swaps);
        self.store(
            [Op::Store8, Op::Store16, Op::Store, Op::Store][class.element_shift() as usize],
            address,
            "bytes",
            bits,
        );
        Some(())
    }

    /// A string's unit, and what it is now.
    pub(super) fn unit(&mut self, text: Known, (index, now): (Ssa, i32)) -> Option<(Ssa, i32)> {
        let (string, cell) = (text.now.payload(), self.payload(text));
        let was_flat = self.vm.is_flat(string);
        self.vm.flatten(string).ok()?;
        let (unit, length) =
            (*self.vm.units(string).get(now as usize)?, self.fixed_field(text, string::LENGTH, "string"));
        self.guard_between(Op::LtU, index, length);
        if !was_flat || self.retries() > 0 {
            self.checked_helper(Helper::Flatten, [cell; 2]);
        }
        let units = self.fixed_field(text, string::UNITS, "string");
        self.guard_that(Op::Ne, units, 0);
        let first = self.address(units, 0);
        let address = self.indexed(first, index, 1);
        let bits = self.load(Op::Load16U, Type::I32, address, "units");
        Some((self.swapped(bits, 1, B::read_u16(&[0, 1]) != NativeEndian::read_u16(&[0, 1])), unit.into()))
    }

    /// The string of one unit, if it is a common one.
    pub(super) fn character(&mut self, unit: Ssa, now: i32) -> Option<Form> {
        (0..256).contains(&now).then(|| self.guard_that(Op::LtU, unit, 256))?;
        let offset = self.b.binary_imm(Op::Mul, unit, CHARACTER_BYTES as i32);
        Some(Form::Word(Tag::String, self.b.binary_imm(Op::Add, offset, CHARACTERS as i32)))
    }
}
