//! Getting, setting, defining, deleting and listing properties, in full. The caches and the recorder take short cuts.

use byteorder::ByteOrder;

use super::{Attributes, Class, Key};
use crate::vm::heap::layout::object::{BUFFER, DATA};
use crate::vm::heap::{Ref, Tag, Value};
use crate::vm::machine::{Machine, Result};
use crate::vm::number;
use crate::vm::realm::{ErrorKind, Name};

impl<B: ByteOrder> Machine<'_, B> {
    /// ToPropertyKey.
    pub fn key(&mut self, value: Value) -> Result<Key> {
        if value.is_number() && f64::from((value.as_f64() as u32).min(u32::MAX - 1)) == value.as_f64() {
            return Ok(Key::Index(value.as_f64() as u32));
        }
        let string = self.flat_string(value)?;
        if let [0x30..=0x39, ..] = self.units(string)
            && self.string_length(string) <= 10
            && let Some(index) = number::index(&self.text(string))
        {
            return Ok(Key::Index(index));
        }
        let atom = self.intern(string)?;
        Ok(Key::Name(self.hold(Value::string(atom)).payload()))
    }

    pub fn key_string(&mut self, key: Key) -> Result<Value> {
        match key {
            Key::Index(index) => self.new_text(&index.to_string()),
            Key::Name(name) => Ok(self.hold(Value::string(name))),
        }
    }

    fn key_text(&self, key: Key) -> String {
        match key {
            Key::Index(index) => index.to_string(),
            Key::Name(name) => self.text(name),
        }
    }

    /// The names of the properties that an object may have although its shape does not.
    pub(super) fn implied_names(class: Class) -> &'static [Name] {
        match class {
            Class::Array | Class::Arguments | Class::Wrapper => &[Name::Length],
            Class::Closure => &[Name::Length, Name::OfFunction, Name::Prototype],
            Class::Native => &[Name::Length, Name::OfFunction],
            Class::Buffer => &[Name::ByteLength],
            _ if class.is_typed() => &[Name::Length, Name::ByteLength, Name::ByteOffset, Name::Buffer],
            _ => &[],
        }
    }

    /// What a string has as its own.
    fn of_string(&mut self, string: Ref, key: Key) -> Result<Option<(Value, Attributes)>> {
        Ok(match key {
            Key::Index(index) if index < self.string_length(string) => {
                let unit = self.flatten(string).and_then(|string| self.substring(string, index..index + 1))?;
                Some((Value::string(unit), Attributes::ENUMERABLE))
            }
            _ => (key == self.realm.key(Name::Length))
                .then(|| (Value::number(self.string_length(string)), Attributes::empty())),
        })
    }

    pub fn own(&mut self, object: Ref, key: Key) -> Result<Option<(Value, Attributes)>> {
        let id = self.shape_of(object);
        if let Key::Index(index) = key
            && let Some(value) = self.element(object, index)
        {
            return Ok(Some((value, Attributes::all())));
        }
        match self.shapes[id].find(key) {
            Some((slot, attributes)) => Ok(Some((self.arena.value(self.slot_address(object, slot)), attributes))),
            None if id.is(Class::Plain) => Ok(None),
            None => self.implied(object, key),
        }
    }

    fn implied(&mut self, object: Ref, key: Key) -> Result<Option<(Value, Attributes)>> {
        let (class, fixed) = (self.class_of(object), Attributes::empty());
        if let Some(string) = self.unwrapped(Value::object(object)).as_string() {
            return self.of_string(string, key);
        } else if let (Class::Global, Key::Name(name)) = (class, key) {
            return Ok(self.global_property(name));
        }
        let Some(&name) = Self::implied_names(class).iter().find(|&&name| self.realm.key(name) == key) else {
            return Ok(None);
        };
        let (length, buffer) = (self.length(object), self.arena.word(object + BUFFER));
        Ok(Some(match (class, name) {
            (Class::Closure | Class::Native, _) => self.of_function(object, name)?,
            (Class::Wrapper, _) => return Ok(None),
            (Class::Arguments, _) => (Value::number(length), Attributes::HIDDEN),
            (Class::Array, _) if self.own_part(object).is_none_or(|own| !own.has_fixed_length) => {
                (Value::number(length), Attributes::WRITABLE)
            }
            (Class::Buffer, _) | (_, Name::Length) => (Value::number(length), fixed),
            (_, Name::ByteLength) => (Value::number(length << class.element_shift()), fixed),
            (_, Name::ByteOffset) => {
                (Value::number(self.arena.word(object + DATA) - self.arena.word(buffer + DATA)), fixed)
            }
            _ => (Value::object(buffer), fixed),
        }))
    }

    fn global_property(&self, name: Ref) -> Option<(Value, Attributes)> {
        let number = *self.globals.numbers.get(&name)?;
        let (global, mut attributes) = (&self.globals.all[number as usize], Attributes::WRITABLE);
        attributes.set(Attributes::ENUMERABLE, global.is_enumerable);
        attributes.set(Attributes::CONFIGURABLE, !global.is_declared);
        Some((self.global(number), attributes)).filter(|&(value, _)| value != Value::HOLE)
    }

    /// The property of `object` or its nearest prototype that has one.
    pub fn lookup(&mut self, mut object: Ref, key: Key) -> Result<Option<(Value, Attributes)>> {
        while object != 0 {
            if let found @ Some(_) = self.own(object, key)? {
                return Ok(found);
            }
            object = self.prototype_of(object);
        }
        Ok(None)
    }

    pub fn get(&mut self, base: Value, key: Key) -> Result<Value> {
        let Some(object) = base.as_object().or_else(|| self.prototype_of_primitive(base)) else {
            let message = format!("Cannot read properties of {} (reading '{}')", self.utf8(base)?, self.key_text(key));
            return self.throw(ErrorKind::Type, message);
        };
        if let Some(string) = base.as_string()
            && let Some((value, _)) = self.of_string(string, key)?
        {
            return Ok(value);
        }
        Ok(match self.lookup(object, key)? {
            Some((value, _)) => value,
            None if self.is_proto(object, key) && base.is(Tag::Object) => {
                Value::object_or_null(self.prototype_of(object))
            }
            None if self.is_proto(object, key) => Value::object(object),
            None => Value::UNDEFINED,
        })
    }

    fn is_proto(&self, object: Ref, key: Key) -> bool {
        key == self.realm.key(Name::Proto) && self.chain(object).any(|link| link == self.realm.object)
    }

    /// Sloppy code goes on as if it had worked.
    fn refuse(&mut self, message: String) -> Result<()> {
        if self.is_strict() { self.throw(ErrorKind::Type, message) } else { Ok(()) }
    }

    /// As node's messages name an object.
    fn describe(&mut self, object: Ref) -> Result<String> {
        let maker = self.get(Value::object(object), self.realm.key(Name::Constructor))?;
        if self.class_of(object) == Class::Array || !self.is_function(maker) {
            return Ok(format!("[object {}]", self.class_name(Value::object(object))));
        }
        let name = self.get(maker, self.realm.key(Name::OfFunction))?;
        Ok(format!("#<{}>", self.utf8(name)?))
    }

    pub fn inextensible(&self, key: Key) -> String {
        format!("Cannot add property {}, object is not extensible", self.key_text(key))
    }

    pub fn undeletable(&mut self, object: Ref, key: Key) -> Result<String> {
        Ok(format!("Cannot delete property '{}' of {}", self.key_text(key), self.describe(object)?))
    }

    pub fn set(&mut self, base: Value, key: Key, value: Value) -> Result<()> {
        let Some(object) = base.as_object() else {
            let (base_text, name) = (self.utf8(base)?, self.key_text(key));
            let kind = self.text(self.type_of(base).payload());
            return match base.is_nullish() {
                true => self.throw(ErrorKind::Type, format!("Cannot set properties of {base_text} (setting '{name}')")),
                false => self.refuse(format!("Cannot create property '{name}' on {kind} '{base_text}'")),
            };
        };
        let own = self.own(object, key)?;
        let found = if own.is_some() { own } else { self.lookup(self.prototype_of(object), key)? };
        match found {
            Some((_, attributes)) if !attributes.contains(Attributes::WRITABLE) => {
                let (name, owner) = (self.key_text(key), self.describe(object)?);
                self.refuse(format!("Cannot assign to read only property '{name}' of object '{owner}'"))
            }
            _ if own.is_none() && !self.is_extensible(object) => self.refuse(self.inextensible(key)),
            None if self.is_proto(object, key) => match value.tag() {
                Tag::Object | Tag::Null => self.set_prototype(object, value.payload()),
                _ => Ok(()),
            },
            _ => self.define(object, key, value, own.map_or(Attributes::all(), |own| own.1)),
        }
    }

    /// Gives `object` this property, whatever it had.
    pub fn define(&mut self, object: Ref, key: Key, value: Value, attributes: Attributes) -> Result<()> {
        let id = self.shape_of(object);
        if let Some((slot, old)) = self.shapes[id].find(key) {
            self.arena.set_value(self.slot_address(object, slot), value);
            if old != attributes {
                self.set_attributes(object, slot, attributes);
            }
            return Ok(());
        }
        match (id.class(), key) {
            (_, Key::Index(index)) => self.define_element(object, index, value, attributes),
            (Class::Array, _) if key == self.realm.key(Name::Length) => {
                let length = self.array_length(value)?;
                self.set_length(object, length);
                if !attributes.contains(Attributes::WRITABLE) {
                    self.edit_own(object).has_fixed_length = true;
                }
                Ok(())
            }
            (Class::Global, Key::Name(name)) => {
                let number = self.global_number(name)?;
                self.globals.all[number as usize].is_enumerable = attributes.contains(Attributes::ENUMERABLE);
                self.set_global(number, value);
                Ok(())
            }
            (class, Key::Name(name)) if class.is_typed() && self.is_numeric(name) => Ok(()),
            _ => self.add_property(object, key, value, attributes),
        }
    }

    /// A typed array ignores such a name.
    fn is_numeric(&self, name: Ref) -> bool {
        number::shortest(number::parse(&self.text(name))) == self.text(name)
    }

    pub fn delete(&mut self, base: Value, key: Key) -> Result<bool> {
        let object = self.objectify(base)?;
        let Some((_, attributes)) = self.own(object, key)? else { return Ok(true) };
        let id = self.shape_of(object);
        match (self.shapes[id].find(key), key) {
            _ if !attributes.contains(Attributes::CONFIGURABLE) => {
                let message = self.undeletable(object, key)?;
                return self.refuse(message).map(|()| false);
            }
            (Some(_), _) => _ = self.remove_property(object, key),
            (None, Key::Index(_)) if id.class().is_typed() => return Ok(false),
            (None, Key::Index(index)) => self.delete_element(object, index)?,
            (None, Key::Name(name)) if id.is(Class::Global) => {
                self.set_global(self.globals.numbers[&name], Value::HOLE)
            }
            (None, Key::Name(_)) => {}
        }
        Ok(true)
    }

    /// Indices from the lowest, and then names from the oldest.
    pub fn own_keys(&mut self, object: Ref) -> Result<Vec<(Key, Attributes)>> {
        let class = self.class_of(object);
        let string = self.unwrapped(Value::object(object)).as_string();
        let count = string.map_or(if class.is_typed() { self.length(object) } else { self.count(object) }, |string| {
            self.string_length(string)
        });
        let mut implied = Vec::from_iter((0..count).map(Key::Index));
        if class < Class::Buffer {
            implied.extend(Self::implied_names(class).iter().map(|&name| self.realm.key(name)));
        }
        if class == Class::Global {
            let is_property = |(number, _): &(u32, _)| !self.program.lexical_globals.contains(number);
            implied.extend((0..).zip(&self.globals.all).filter(is_property).map(|(_, global)| Key::Name(global.name)));
        }
        let mut keys = Vec::new();
        for key in implied {
            if let Some((_, attributes)) = self.own(object, key)?
                && self.shapes[self.shape_of(object)].find(key).is_none()
            {
                keys.push((key, attributes));
            }
        }
        keys.extend(self.shapes[self.shape_of(object)].properties());
        keys.sort_by_key(|&(key, _)| if let Key::Index(index) = key { index } else { u32::MAX });
        Ok(keys)
    }

    /// An array of the names that `for`-`in` visits.
    pub fn enumerate(&mut self, base: Value) -> Result<Value> {
        let mut keys = Vec::new();
        if !base.is_nullish() {
            let object = self.objectify(base)?;
            let chain = Vec::from_iter(self.chain(object));
            for (depth, &link) in chain.iter().enumerate() {
                for (key, attributes) in self.own_keys(link)? {
                    let mut is_visible = attributes.contains(Attributes::ENUMERABLE);
                    for &nearer in &chain[..depth] {
                        is_visible = is_visible && self.own(nearer, key)?.is_none();
                    }
                    keys.extend(is_visible.then_some(key));
                }
            }
        }
        self.array_of_keys(keys)
    }

    pub fn array_of_keys(&mut self, keys: Vec<Key>) -> Result<Value> {
        let names = keys.into_iter().map(|key| self.key_string(key)).collect::<Result<Vec<_>>>()?;
        self.array_of(&names).map(Value::object)
    }

    pub fn has(&mut self, base: Value, key: Value) -> Result<bool> {
        let key = self.key(key)?;
        match base.as_object() {
            Some(object) => Ok(self.lookup(object, key)?.is_some()),
            None => {
                let message =
                    format!("Cannot use 'in' operator to search for '{}' in {}", self.key_text(key), self.utf8(base)?);
                self.throw(ErrorKind::Type, message)
            }
        }
    }
}
