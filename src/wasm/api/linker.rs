//! Finding a module's imports by name.

use std::collections::HashMap;
use std::rc::Rc;

use super::store::HostFn;
use super::{AsContext, AsContextMut, Caller, IntoFunc};
use crate::wasm::{Engine, Error, Extern, ExternType, Func, FuncType, ImportType, Instance, Module, Result, Val};

enum Definition<T> {
    Stored(Extern),
    /// It joins each store that imports it.
    Host(FuncType, Rc<HostFn<T>>),
}

/// Names for what modules may import. One that has only host functions serves any number of stores.
pub struct Linker<T> {
    definitions: HashMap<(String, String), Definition<T>>,
    allows_shadowing: bool,
}

impl<T: 'static> Linker<T> {
    /// A linker with no names.
    pub fn new(_: &Engine) -> Linker<T> {
        Linker { definitions: HashMap::new(), allows_shadowing: false }
    }

    /// Sets whether a name may be defined again, which at first is an error.
    pub fn allow_shadowing(&mut self, allows: bool) -> &mut Self {
        self.allows_shadowing = allows;
        self
    }

    fn add(&mut self, module: &str, name: &str, definition: Definition<T>) -> Result<&mut Self> {
        let key = (module.into(), name.into());
        if !self.allows_shadowing && self.definitions.contains_key(&key) {
            return Err(Error::Link(format!("`{module}::{name}` is defined twice")));
        }
        self.definitions.insert(key, definition);
        Ok(self)
    }

    /// Makes `module` and `name` mean `item`.
    pub fn define(&mut self, module: &str, name: &str, item: impl Into<Extern>) -> Result<&mut Self> {
        self.add(module, name, Definition::Stored(item.into()))
    }

    /// Makes them mean a host function, as [`Func::new`] makes one.
    pub fn func_new(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + 'static,
    ) -> Result<&mut Self> {
        self.add(module, name, Definition::Host(ty, Rc::new(body)))
    }

    /// Makes them mean a host function, as [`Func::wrap`] makes one.
    pub fn func_wrap<Params, Results>(
        &mut self,
        module: &str,
        name: &str,
        body: impl IntoFunc<T, Params, Results>,
    ) -> Result<&mut Self> {
        let (ty, body) = body.into_func();
        self.add(module, name, Definition::Host(ty, body))
    }

    /// Defines each export of `instance` under `module`.
    pub fn instance(&mut self, store: impl AsContext, module: &str, instance: Instance) -> Result<&mut Self> {
        instance.exports(&store).try_for_each(|(name, item)| self.define(module, name, item).map(drop))?;
        Ok(self)
    }

    /// Defines each function that `module` imports and that is still missing, as one that fails if it is called.
    pub fn define_unknown_imports_as_traps(&mut self, module: &Module) -> Result<&mut Self> {
        for import in module.imports() {
            if let (ExternType::Func(ty), Err(missing)) = (import.ty(), self.find(import)) {
                self.func_new(import.module(), import.name(), ty.clone(), move |_, _, _| Err(missing.clone()))?;
            }
        }
        Ok(self)
    }

    fn find(&self, import: &ImportType) -> Result<&Definition<T>> {
        let found = self.definitions.get(&(import.module().into(), import.name().into()));
        found.ok_or_else(|| Error::Link(format!("unknown import {import}")))
    }

    /// Instantiates `module` with the imports that it names, and calls its start function.
    pub fn instantiate(&self, mut store: impl AsContextMut<Data = T>, module: &Module) -> Result<Instance> {
        self.prepare(&mut store, module)?.start(store)
    }

    /// The same, but the call is left to [`Instance::start`].
    pub fn prepare(&self, mut store: impl AsContextMut<Data = T>, module: &Module) -> Result<Instance> {
        let resolve = |import| match self.find(import)? {
            Definition::Stored(item) => Ok(*item),
            Definition::Host(ty, body) => Func::of_host(store.as_context_mut(), ty, body.clone()).map(Extern::Func),
        };
        let imports = module.imports().map(resolve).collect::<Result<Vec<_>>>()?;
        Instance::unstarted(store, module, &imports)
    }
}
