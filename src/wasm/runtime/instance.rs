//! Making an instance: linking its imports, allocating the rest, and copying in its segments.

use std::cell::Cell;
use std::rc::Rc;

use wasmparser::ExternalKind;

use super::convention::Layout;
use super::memory::within;
use super::{Body, Runtime, State};
use crate::lir::Datum;
use crate::wasm::module::{Constant, Mode};
use crate::wasm::{Error, ExportType, Extern, ExternType, Func, Global, Memory, Module, Result, Table, Tag, Trap};

/// For each index in a module, the one in the store.
pub struct InstanceData {
    pub module: Module,
    pub types: Vec<Rc<Layout>>,
    pub funcs: Vec<u32>,
    pub tables: Vec<u32>,
    pub memories: Vec<u32>,
    pub globals: Vec<u32>,
    pub tags: Vec<u32>,
    /// Whether each segment has been dropped, and so is empty.
    pub dropped_elements: Vec<Cell<bool>>,
    pub dropped_data: Vec<Cell<bool>>,
}

impl State {
    pub fn type_of(&self, item: Extern) -> ExternType {
        match item {
            Extern::Func(func) => ExternType::Func(self.funcs[self.index(func.0)].layout.ty.clone()),
            Extern::Table(table) => ExternType::Table(self.tables[self.index(table.0)].ty),
            Extern::Memory(memory) => ExternType::Memory(self.memories[self.index(memory.0)].ty),
            Extern::Global(global) => ExternType::Global(self.globals[self.index(global.0)].ty),
            Extern::Tag(tag) => ExternType::Tag(self.tags[self.index(tag.0)].ty.clone()),
        }
    }

    pub fn exported(&self, instance: &InstanceData, export: &ExportType) -> Extern {
        let of = |indices: &[u32]| self.handle(indices[export.index as usize]);
        match export.kind {
            ExternalKind::Func | ExternalKind::FuncExact => Func(of(&instance.funcs)).into(),
            ExternalKind::Table => Table(of(&instance.tables)).into(),
            ExternalKind::Memory => Memory(of(&instance.memories)).into(),
            ExternalKind::Global => Global(of(&instance.globals)).into(),
            ExternalKind::Tag => Tag(of(&instance.tags)).into(),
        }
    }

    /// An instance that has its imports and nothing else.
    fn link(&mut self, module: &Module, imports: &[Extern]) -> Result<InstanceData> {
        if imports.len() != module.imports().len() {
            return Err(Error::Link(format!("expected {} imports, found {}", module.imports().len(), imports.len())));
        }
        let (mut funcs, mut tables, mut memories, mut globals, mut tags) = <(Vec<_>, _, _, _, _)>::default();
        for (import, &given) in module.imports().zip(imports) {
            let (wanted, found) = (import.ty(), self.type_of(given));
            if !found.suits(wanted) {
                let cause = format!("incompatible import type for {import}: expected `{wanted}`, found `{found}`");
                return Err(Error::Link(cause));
            }
            let (indices, handle) = match given {
                Extern::Func(func) => (&mut funcs, func.0),
                Extern::Table(table) => (&mut tables, table.0),
                Extern::Memory(memory) => (&mut memories, memory.0),
                Extern::Global(global) => (&mut globals, global.0),
                Extern::Tag(tag) => (&mut tags, tag.0),
            };
            indices.push(handle.index);
        }
        let types = module.0.types.iter().map(|ty| self.layout(ty)).collect();
        let [dropped_elements, dropped_data] =
            [module.0.elements.len(), module.0.data.len()].map(|count| vec![Cell::new(false); count]);
        let module = module.clone();
        Ok(InstanceData { module, types, funcs, tables, memories, globals, tags, dropped_elements, dropped_data })
    }
}

impl Runtime<'_> {
    /// Does all but call the start function. If a segment does not fit, those before it stay where they were put.
    pub fn instantiate(&mut self, module: &Module, imports: &[Extern]) -> Result<u32> {
        let (mut instance, sections, number) = (self.link(module, imports)?, &*module.0, self.instances.len() as u32);
        for &ty in &sections.memories[instance.memories.len()..] {
            instance.memories.push(self.add_memory(ty)?);
        }
        for &ty in &sections.tables[instance.tables.len()..] {
            instance.tables.push(self.add_table(ty, 0)?);
        }
        let first_global = instance.globals.len();
        for &ty in &sections.globals[first_global..] {
            instance.globals.push(self.add_global(ty)?);
        }
        for ty in &sections.tags[instance.tags.len()..] {
            let layout = self.layout(ty);
            instance.tags.push(self.add_tag(layout));
        }
        for index in module.functions() {
            let layout = instance.types[sections.funcs[index as usize] as usize].clone();
            instance.funcs.push(self.add_func(layout, Body::Wasm { instance: number, index }));
        }
        let instance = Rc::new(instance);
        self.instances.push(instance.clone());

        for (&global, initialiser) in instance.globals[first_global..].iter().zip(&sections.initialisers) {
            let datum = self.evaluate(&instance, initialiser)?;
            self.store(self.globals[global as usize].cell, datum);
        }
        self.apply_segments(&instance)?;
        if !self.config.is_lazy {
            module.functions().try_for_each(|index| self.define_func(instance.funcs[index as usize]).map(drop))?;
        }
        Ok(number)
    }

    fn apply_segments(&mut self, instance: &InstanceData) -> Result<()> {
        for (index, segment) in instance.module.0.elements.iter().enumerate() {
            if let Mode::Active(table, offset) = &segment.mode {
                let (table, to) = (instance.tables[*table as usize], self.evaluate(instance, offset)?.bits() as u32);
                self.init_table(instance, index, table as usize, [to, 0, segment.items.len() as u32])?;
            }
            instance.dropped_elements[index].set(!matches!(segment.mode, Mode::Passive));
        }
        for (index, segment) in instance.module.0.data.iter().enumerate() {
            if let Mode::Active(memory, offset) = &segment.mode {
                let (memory, to) =
                    (instance.memories[*memory as usize], self.evaluate(instance, offset)?.bits() as u32);
                self.init_memory(instance, index, memory as usize, [to, 0, segment.items.len() as u32])?;
                instance.dropped_data[index].set(true);
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, instance: &InstanceData, constant: &Constant) -> Result<Datum> {
        match *constant {
            Constant::Value(ref value) => self.lower(value),
            Constant::Func(index) => Ok((self.reference(instance.funcs[index as usize])? as i32).into()),
            Constant::Global(index) => {
                let global = self.globals[instance.globals[index as usize] as usize];
                Ok(self.load(global.cell, global.ty.content().in_lir()))
            }
        }
    }

    pub(super) fn init_table(
        &mut self,
        instance: &InstanceData,
        segment: usize,
        table: usize,
        [to, from, count]: [u32; 3],
    ) -> Result<()> {
        let items =
            if instance.dropped_elements[segment].get() { &[] } else { &*instance.module.0.elements[segment].items };
        let items = &items[within(items.len(), from.into(), count.into()).ok_or(Trap::TableOutOfBounds)?];
        let references = items.iter().map(|item| Ok(self.evaluate(instance, item)?.bits() as u32));
        let references = references.collect::<Result<Vec<_>>>()?;
        Ok(self.write_table(table, to, references.into_iter())?)
    }

    pub(super) fn init_memory(
        &mut self,
        instance: &InstanceData,
        segment: usize,
        memory: usize,
        [to, from, len]: [u32; 3],
    ) -> Result<()> {
        let sections = &instance.module.0;
        let bytes = if instance.dropped_data[segment].get() {
            &[]
        } else {
            &sections.bytes[sections.data[segment].items.clone()]
        };
        let bytes = &bytes[within(bytes.len(), from.into(), len.into()).ok_or(Trap::MemoryOutOfBounds)?];
        self.memory_at(memory, to.into(), len.into())?.copy_from_slice(bytes);
        Ok(())
    }
}
