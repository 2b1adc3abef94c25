//! Globals and tables. What the host can see after a trap is accessed precisely.

use super::Translator;
use crate::lir::{Access, Op, Type, Value};
use crate::wasm::runtime::GlobalData;
use crate::wasm::runtime::table::{ELEMENT_BYTES, ELEMENTS, SIZE};
use crate::wasm::{Mutability, Trap};

impl Translator<'_, '_> {
    fn global(&self, index: u32) -> (GlobalData, Access) {
        let global = self.runtime.globals[self.instance.globals[index as usize] as usize];
        (global, Access::at(global.cell).within(self.regions.globals).aligned().precise())
    }

    pub(super) fn get_global(&mut self, index: u32) {
        let (GlobalData { ty, cell }, access) = self.global(index);
        self.stack.push(match ty.mutability() {
            Mutability::Const => self.b.constant(self.runtime.load(cell, ty.content().in_lir())),
            Mutability::Var => self.b.load(Op::Load, ty.content().in_lir(), self.base, access),
        });
    }

    pub(super) fn set_global(&mut self, index: u32) {
        let (value, access) = (self.pop(), self.global(index).1);
        self.b.store(Op::Store, value, self.base, access);
    }

    /// Loads from a cell that only the host writes.
    pub(super) fn load_record(&mut self, ty: Type, base: Value, offset: i32) -> Value {
        self.b.load(Op::Load, ty, base, Access::at(offset).within(self.regions.records))
    }

    /// The index in the store of a table of the module.
    pub(super) fn table(&self, index: u32) -> u32 {
        self.instance.tables[index as usize]
    }

    pub(super) fn table_size(&mut self, index: u32) -> Value {
        let table = self.runtime.tables[self.table(index) as usize];
        match table.ty.maximum() {
            Some(size) if size == table.ty.minimum() => self.b.constant(size as i32),
            _ => self.load_record(Type::I32, self.base, table.cell + SIZE),
        }
    }

    /// The address of the element at `index`, after a check that there is one.
    fn element(&mut self, table: u32, index: Value, trap: Trap) -> (Value, Access) {
        let (size, cell) = (self.table_size(table), self.runtime.tables[self.table(table) as usize].cell);
        self.require(Op::LtU, index, size, trap);
        let first = self.load_record(Type::pointer(self.runtime.target), self.base, cell + ELEMENTS);
        let index = self.b.pointer_sized(index);
        let distance = self.b.binary_imm(Op::Shl, index, ELEMENT_BYTES.ilog2() as i32);
        (self.b.add(first, distance), Access::at(0).within(self.regions.elements).precise())
    }

    pub(super) fn get_element(&mut self, table: u32, trap: Trap) {
        let index = self.pop();
        let (address, access) = self.element(table, index, trap);
        self.stack.push(self.b.load(Op::Load, Type::I32, address, access));
    }

    pub(super) fn set_element(&mut self, table: u32) {
        let [index, reference] = self.pop_all();
        let (address, access) = self.element(table, index, Trap::TableOutOfBounds);
        self.b.store(Op::Store, reference, address, access);
    }
}
