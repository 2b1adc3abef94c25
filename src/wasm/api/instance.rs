//! Instances and their exports.

use super::{AsContext, AsContextMut, TypedFunc, WasmTypes};
use crate::wasm::{Error, Extern, Func, Global, Instance, Memory, Module, Result, Table, Tag};

impl Instance {
    /// Instantiates `module` with its `imports`, in their order, and calls its start function.
    pub fn new(mut store: impl AsContextMut, module: &Module, imports: &[Extern]) -> Result<Instance> {
        Instance::unstarted(&mut store, module, imports)?.start(store)
    }

    pub(super) fn unstarted(mut store: impl AsContextMut, module: &Module, imports: &[Extern]) -> Result<Instance> {
        let mut runtime = store.as_context_mut().runtime;
        runtime.instantiate(module, imports).map(|index| Instance(runtime.handle(index)))
    }

    /// Calls the start function, if there is one, of an instance from [`Linker::prepare`](super::Linker::prepare).
    pub fn start(self, store: impl AsContextMut) -> Result<Instance> {
        let state = store.as_context().state;
        let instance = &state.instances[state.index(self.0)];
        let start = instance.module.0.start.map(|index| Func(state.handle(instance.funcs[index as usize])));
        start.map(|start| start.invoke(store, &[])).transpose().map(|_| self)
    }

    /// Each export, with its name.
    pub fn exports<'a>(&self, store: &'a impl AsContext) -> impl ExactSizeIterator<Item = (&'a str, Extern)> {
        let state = store.as_context().state;
        let instance = &state.instances[state.index(self.0)];
        instance.module.exports().map(move |export| (export.name(), state.exported(instance, export)))
    }

    /// The export called `name`.
    pub fn get_export(&self, store: impl AsContext, name: &str) -> Option<Extern> {
        let state = store.as_context().state;
        let instance = &state.instances[state.index(self.0)];
        Some(state.exported(instance, instance.module.0.export(name)?))
    }

    /// The same, if it is a function.
    pub fn get_func(&self, store: impl AsContext, name: &str) -> Option<Func> {
        self.get_export(store, name)?.into_func()
    }

    /// The same, if it has these types.
    pub fn get_typed_func<Params: WasmTypes, Results: WasmTypes>(
        &self,
        store: impl AsContext,
        name: &str,
    ) -> Result<TypedFunc<Params, Results>> {
        let missing = || Error::Link(format!("no function is exported as `{name}`"));
        self.get_func(&store, name).ok_or_else(missing)?.typed(store)
    }

    /// The export called `name`, if it is a table.
    pub fn get_table(&self, store: impl AsContext, name: &str) -> Option<Table> {
        self.get_export(store, name)?.into_table()
    }

    /// The same for a memory.
    pub fn get_memory(&self, store: impl AsContext, name: &str) -> Option<Memory> {
        self.get_export(store, name)?.into_memory()
    }

    /// The same for a global.
    pub fn get_global(&self, store: impl AsContext, name: &str) -> Option<Global> {
        self.get_export(store, name)?.into_global()
    }

    /// The same for a tag.
    pub fn get_tag(&self, store: impl AsContext, name: &str) -> Option<Tag> {
        self.get_export(store, name)?.into_tag()
    }
}
