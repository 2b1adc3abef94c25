//! Memories, tables, globals and tags.

use std::slice;

use super::{AsContext, AsContextMut};
use crate::wasm::runtime::Runtime;
use crate::wasm::runtime::memory::within;
use crate::wasm::value::check_types;
use crate::wasm::{
    Error, ExnRef, Extern, ExternType, FuncType, Global, GlobalType, Memory, MemoryType, Mutability, Result, Table,
    TableType, Tag, Trap, Val, ValType,
};

impl Extern {
    /// What it is.
    pub fn ty(&self, store: impl AsContext) -> ExternType {
        store.as_context().state.type_of(*self)
    }
}

impl Memory {
    /// A memory of zeros.
    pub fn new(mut store: impl AsContextMut, ty: MemoryType) -> Result<Memory> {
        let mut runtime = store.as_context_mut().runtime;
        runtime.add_memory(ty).map(|index| Memory(runtime.handle(index)))
    }

    /// Its type, whose minimum is its present size.
    pub fn ty(&self, store: impl AsContext) -> MemoryType {
        let state = store.as_context().state;
        state.memories[state.index(self.0)].ty
    }

    /// Its size in pages of 64 KiB.
    pub fn size(&self, store: impl AsContext) -> u32 {
        self.ty(store).minimum()
    }

    /// Its size in bytes.
    pub fn data_size(&self, store: impl AsContext) -> usize {
        self.data(&store).len()
    }

    /// Adds so many `pages`, and gives how many there were.
    pub fn grow(&self, mut store: impl AsContextMut, pages: u32) -> Result<u32> {
        let mut runtime = store.as_context_mut().runtime;
        let grown = runtime.grow_memory(runtime.index(self.0), pages);
        grown.ok_or_else(|| Error::Limit(format!("the memory cannot grow by {pages} pages")))
    }

    /// Its bytes.
    pub fn data<'a>(&self, store: &'a impl AsContext) -> &'a [u8] {
        let store = store.as_context();
        store.state.memories[store.state.index(self.0)].bytes(store.jit)
    }

    /// The same, to change.
    pub fn data_mut<'a>(&self, store: &'a mut impl AsContextMut) -> &'a mut [u8] {
        self.data_and_store_mut(store).0
    }

    /// The same, together with the host's data.
    pub fn data_and_store_mut<'a, C: AsContextMut>(&self, store: &'a mut C) -> (&'a mut [u8], &'a mut C::Data) {
        let store = store.as_context_mut();
        let Runtime { jit, state } = store.runtime;
        (state.memories[state.index(self.0)].bytes_mut(jit), &mut store.host.data)
    }

    /// Fills `buffer` from `offset` on.
    pub fn read(&self, store: impl AsContext, offset: usize, buffer: &mut [u8]) -> Result<()> {
        let bytes = self.data(&store);
        let range = within(bytes.len(), offset as u64, buffer.len() as u64).ok_or(Trap::MemoryOutOfBounds)?;
        buffer.copy_from_slice(&bytes[range]);
        Ok(())
    }

    /// Copies `bytes` to `offset`.
    pub fn write(&self, mut store: impl AsContextMut, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut runtime = store.as_context_mut().runtime;
        runtime.memory_at(runtime.index(self.0), offset as u64, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }
}

/// What stands for `element` in a table that holds references of type `ty`.
fn reference(runtime: &mut Runtime<'_>, element: &Val, ty: ValType) -> Result<u32> {
    if !ty.is_ref() {
        return Err(Error::Mismatch(format!("a table holds references, and not {ty}")));
    }
    check_types("the element", slice::from_ref(element), &[ty])?;
    runtime.collect()?;
    Ok(runtime.lower(element)?.bits() as u32)
}

impl Table {
    /// A table that holds `element` throughout.
    pub fn new(mut store: impl AsContextMut, ty: TableType, element: Val) -> Result<Table> {
        let mut runtime = store.as_context_mut().runtime;
        let first = reference(&mut runtime, &element, ty.element())?;
        runtime.add_table(ty, first).map(|index| Table(runtime.handle(index)))
    }

    /// Its type, whose minimum is its present size.
    pub fn ty(&self, store: impl AsContext) -> TableType {
        let state = store.as_context().state;
        state.tables[state.index(self.0)].ty
    }

    /// The number of its elements.
    pub fn size(&self, store: impl AsContext) -> u32 {
        self.ty(store).minimum()
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, mut store: impl AsContextMut, index: u32) -> Option<Val> {
        let (ty, runtime) = (self.ty(&store).element(), store.as_context_mut().runtime);
        Some(runtime.lift(ty, (runtime.read_table(runtime.index(self.0), index, 1).ok()?[0] as i32).into()))
    }

    /// Changes the element at `index`.
    pub fn set(&self, mut store: impl AsContextMut, index: u32, element: Val) -> Result<()> {
        let (ty, mut runtime) = (self.ty(&store).element(), store.as_context_mut().runtime);
        let reference = reference(&mut runtime, &element, ty)?;
        Ok(runtime.write_table(runtime.index(self.0), index, [reference].into_iter())?)
    }

    /// Adds `count` copies of `element`, and gives the size before.
    pub fn grow(&self, mut store: impl AsContextMut, count: u32, element: Val) -> Result<u32> {
        let (ty, mut runtime) = (self.ty(&store).element(), store.as_context_mut().runtime);
        let reference = reference(&mut runtime, &element, ty)?;
        let grown = runtime.grow_table(runtime.index(self.0), count, reference);
        grown.ok_or_else(|| Error::Limit(format!("the table cannot grow by {count} elements")))
    }
}

impl Global {
    /// A global that holds `value`.
    pub fn new(mut store: impl AsContextMut, ty: GlobalType, value: Val) -> Result<Global> {
        let mut runtime = store.as_context_mut().runtime;
        check_types("the value", slice::from_ref(&value), &[ty.content()])?;
        let index = runtime.add_global(ty)?;
        runtime.set_global(index as usize, &value).map(|()| Global(runtime.handle(index)))
    }

    /// Its type.
    pub fn ty(&self, store: impl AsContext) -> GlobalType {
        let state = store.as_context().state;
        state.globals[state.index(self.0)].ty
    }

    /// What it holds.
    pub fn get(&self, mut store: impl AsContextMut) -> Val {
        let runtime = store.as_context_mut().runtime;
        runtime.global(runtime.index(self.0))
    }

    /// Changes what it holds.
    pub fn set(&self, mut store: impl AsContextMut, value: Val) -> Result<()> {
        let (ty, mut runtime) = (self.ty(&store), store.as_context_mut().runtime);
        if ty.mutability() == Mutability::Const {
            return Err(Error::Mismatch("the global is a constant".into()));
        }
        check_types("the value", slice::from_ref(&value), &[ty.content()])?;
        runtime.collect()?;
        runtime.set_global(runtime.index(self.0), &value)
    }
}

impl Tag {
    /// A kind of exception that carries values of these types.
    pub fn new(mut store: impl AsContextMut, payload: impl IntoIterator<Item = ValType>) -> Result<Tag> {
        let mut runtime = store.as_context_mut().runtime;
        let layout = runtime.host_layout(&FuncType::new(payload, []))?;
        let index = runtime.add_tag(layout);
        Ok(Tag(runtime.handle(index)))
    }

    /// Its type, whose parameters are the payload's.
    pub fn ty(&self, store: impl AsContext) -> FuncType {
        let state = store.as_context().state;
        state.tags[state.index(self.0)].ty.clone()
    }
}

impl ExnRef {
    /// An exception, which a host function can throw as [`Error::Exception`].
    pub fn new(store: impl AsContext, tag: Tag, payload: &[Val]) -> Result<ExnRef> {
        check_types("the payload", payload, tag.ty(store).params())?;
        ExnRef::of(tag, payload.into())
    }
}
