//! `Object` and `Function`.

use byteorder::ByteOrder;

use super::{Arguments, Behaviour, Native};
use crate::vm::heap::{Ref, Tag, Value};
use crate::vm::machine::{Machine, Result};
use crate::vm::object::{Attributes, Class};
use crate::vm::realm::ErrorKind;

impl<B: ByteOrder> Machine<'_, B> {
    pub(super) fn install_object(&mut self, intrinsics: Ref) -> Result<()> {
        let object = self.constructor("Object", self.realm.object, 0, |vm, args| {
            let object = if args[0].is_nullish() {
                vm.new_object_of(Class::Plain, vm.realm.object)
            } else {
                vm.objectify(args[0])
            };
            object.map(Value::object)
        })?;
        self.methods(
            object,
            "Object.",
            &[
                ("getPrototypeOf", 1, |vm, args| {
                    vm.objectify(args[0]).map(|object| Value::object_or_null(vm.prototype_of(object)))
                }),
                ("setPrototypeOf", 2, |vm, args| {
                    let (object, prototype) = (vm.objectify(args[0])?, vm.as_prototype(args[1])?);
                    vm.set_prototype(object, prototype).map(|()| args[0])
                }),
                ("keys", 1, |vm, args| vm.keys(args[0], Attributes::ENUMERABLE)),
                ("getOwnPropertyNames", 1, |vm, args| vm.keys(args[0], Attributes::empty())),
                ("isExtensible", 1, |vm, args| {
                    Ok(Value::boolean(args[0].as_object().is_some_and(|object| vm.is_extensible(object))))
                }),
                ("preventExtensions", 1, |vm, args| vm.restricted(args[0], Attributes::empty())),
                ("seal", 1, |vm, args| vm.restricted(args[0], Attributes::CONFIGURABLE)),
                ("freeze", 1, |vm, args| vm.restricted(args[0], Attributes::HIDDEN)),
            ],
        )?;
        self.methods(
            self.realm.object,
            "Object#",
            &[
                ("hasOwnProperty", 1, |vm, args| Ok(Value::boolean(vm.attributes(args.this, args[0])?.is_some()))),
                ("valueOf", 0, |vm, args| vm.objectify(args.this).map(Value::object)),
                ("toString", 0, |vm, args| vm.new_text(&format!("[object {}]", vm.class_name(args.this)))),
            ],
        )?;
        self.methods(
            intrinsics,
            "",
            &[
                ("create", 1, |vm, args| {
                    let prototype = vm.as_prototype(args[0])?;
                    vm.new_object_of(Class::Plain, prototype).map(Value::object)
                }),
                ("attributes", 2, |vm, args| {
                    Ok(Value::int(vm.attributes(args[0], args[1])?.map_or(-1, |found| found.bits().into())))
                }),
                ("put", 4, |vm, args| {
                    let (key, attributes) = (vm.key(args[1])?, Attributes::from_bits_truncate(args[3].payload() as u8));
                    vm.define(args[0].payload(), key, args[2], attributes).map(|()| Value::UNDEFINED)
                }),
            ],
        )?;

        self.constructor("Function", self.realm.function, 0, |vm, _| {
            vm.throw(ErrorKind::Type, "the `Function` constructor is not supported, as `eval` is not")
        })?;
        for (path, length, behaviour) in
            [("Function#call", 1, Behaviour::Call), ("Function#apply", 2, Behaviour::Apply)]
        {
            self.add_native(self.realm.function, Native { path: path.into(), length, behaviour, row: 0 })?;
        }
        self.methods(self.realm.function, "Function#", &[("toString", 0, |vm, args| vm.source_of(args))])
    }

    fn as_prototype(&mut self, value: Value) -> Result<Ref> {
        match value.tag() {
            Tag::Object | Tag::Null => Ok(value.payload()),
            _ => self.throw(ErrorKind::Type, "Object prototype may only be an Object or null"),
        }
    }

    fn attributes(&mut self, base: Value, key: Value) -> Result<Option<Attributes>> {
        let (key, object) = (self.key(key)?, self.objectify(base)?);
        Ok(self.own(object, key)?.map(|(_, attributes)| attributes))
    }

    fn keys(&mut self, base: Value, needed: Attributes) -> Result<Value> {
        let keys = self.objectify(base).and_then(|object| self.own_keys(object))?;
        self.array_of_keys(keys.into_iter().filter(|key| key.1.contains(needed)).map(|key| key.0).collect())
    }

    fn restricted(&mut self, value: Value, lost: Attributes) -> Result<Value> {
        value.as_object().map_or(Ok(()), |object| self.restrict(object, lost)).map(|()| value)
    }

    pub fn class_name(&self, value: Value) -> String {
        let value = self.unwrapped(value);
        match value.as_object().map(|object| self.class_of(object)) {
            None if value.is_number() => "Number".into(),
            None => format!("{:?}", value.tag()),
            Some(Class::Plain) => "Object".into(),
            Some(Class::Global) => "global".into(),
            Some(Class::Closure | Class::Native) => "Function".into(),
            Some(Class::Buffer) => "ArrayBuffer".into(),
            Some(class) => format!("{class:?}{}", if class.is_typed() { "Array" } else { "" }),
        }
    }

    fn source_of(&mut self, arguments: Arguments<'_>) -> Result<Value> {
        let (this, program) = (arguments.this, self.program);
        let name = match self.is_a(this, Class::Closure).then(|| &program.functions[self.code_of(this) as usize]) {
            Some(function) if function.is_builtin => &function.name,
            Some(function) => return self.new_text(function.span.source_text(program.source)),
            None if self.is_function(this) => self.native(this).name(),
            None => return self.wrong_this(arguments),
        };
        self.new_text(&format!("function {name}() {{ [native code] }}"))
    }
}
