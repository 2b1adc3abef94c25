//! Tables. Each is an array of 32-bit references in the machine's heap.

use super::Runtime;
use super::memory::within;
use crate::runtime::Memory;
use crate::target::Endian;
use crate::wasm::{Error, Result, TableType, Trap};

pub const ELEMENT_BYTES: u64 = 4;

/// The fields of a table's cell: a pointer and an `i`.
pub const ELEMENTS: i32 = 0;
pub const SIZE: i32 = 8;

#[derive(Clone, Copy)]
pub struct TableData {
    /// Its minimum is the present size.
    pub ty: TableType,
    pub cell: i32,
    address: u64,
    capacity: u32,
}

impl Runtime<'_> {
    /// A table that holds the reference `first` throughout.
    pub fn add_table(&mut self, ty: TableType, first: u32) -> Result<u32> {
        let (cell, index) = (self.context.allocate(16)?, self.tables.len());
        self.tables.push(TableData {
            ty: TableType::new(ty.element(), 0, ty.maximum()),
            cell,
            address: 0,
            capacity: 0,
        });
        if self.grow_table(index, ty.minimum(), first).is_none() {
            self.tables.pop();
            let (size, most) = (ty.minimum(), self.config.table_elements);
            return Err(Error::Limit(format!("a table of {size} elements is too large, where all may have {most}")));
        }
        Ok(index as u32)
    }

    /// Adds `count` copies of `reference`, and gives the size before. It changes nothing if there cannot be so many.
    pub fn grow_table(&mut self, index: usize, count: u32, reference: u32) -> Option<u32> {
        let mut table = self.tables[index];
        let (old, maximum) = (table.ty.minimum(), table.ty.maximum());
        let spare = self.config.table_elements - self.tables.iter().map(|table| table.ty.minimum()).sum::<u32>();
        let size = old.checked_add(count).filter(|&size| count <= spare && size <= maximum.unwrap_or(u32::MAX))?;
        if size > table.capacity {
            let (kept, former) = (self.read_table(index, 0, old).ok()?, table.address);
            table.capacity = size.max(old.saturating_add(old / 2));
            table.address = self.jit.allocate(u64::from(table.capacity) * ELEMENT_BYTES)?;
            self.tables[index] = table;
            self.write_table(index, 0, kept.into_iter()).ok()?;
            self.jit.deallocate(former).ok()?;
            self.store_word(table.cell + ELEMENTS, table.address);
        }
        self.tables[index].ty = TableType::new(table.ty.element(), size, maximum);
        self.store(table.cell + SIZE, size as i32);
        self.write_table(index, old, (0..count).map(|_| reference)).ok().map(|()| old)
    }

    /// The address of `count` elements from `start`.
    fn elements(&self, index: usize, start: u32, count: usize) -> Result<u64, Trap> {
        let table = &self.tables[index];
        within(table.ty.minimum() as usize, start.into(), count as u64).ok_or(Trap::TableOutOfBounds)?;
        Ok(table.address + u64::from(start) * ELEMENT_BYTES)
    }

    pub fn read_table(&self, index: usize, start: u32, count: u32) -> Result<Vec<u32>, Trap> {
        let address = self.elements(index, start, count as usize)?;
        let mut bytes = vec![0; count as usize * ELEMENT_BYTES as usize];
        if count > 0 {
            self.jit.read(address, &mut bytes).expect("the table is allocated");
        }
        let decode = if self.target.endian() == Endian::Big { u32::from_be_bytes } else { u32::from_le_bytes };
        Ok(bytes.as_chunks().0.iter().map(|&word| decode(word)).collect())
    }

    /// Writes all of `references` from `start` on, or none.
    pub fn write_table(
        &mut self,
        index: usize,
        start: u32,
        references: impl ExactSizeIterator<Item = u32>,
    ) -> Result<(), Trap> {
        let address = self.elements(index, start, references.len())?;
        let encode = if self.target.endian() == Endian::Big { u32::to_be_bytes } else { u32::to_le_bytes };
        if references.len() > 0 {
            self.jit.write(address, &Vec::from_iter(references.flat_map(encode))).expect("the table is allocated");
        }
        Ok(())
    }
}
