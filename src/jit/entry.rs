//! The two ways into a function: its C function pointer, and the address of its code. Under ELFv1 they differ.

use alloc::vec::Vec;

use super::space::encode_pointer;
use super::{CodeCache, CodeSpace};
use crate::runtime::Heap;
use crate::target::{Abi, Target};

/// Where a call or an exit leads.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub pointer: u64,
    /// Where a branch may go instead.
    pub code: Option<u64>,
}

impl Entry {
    /// One that is reached only through a cell.
    pub fn through(pointer: u64) -> Entry {
        Entry { pointer, code: None }
    }

    /// A function that the cache did not make. Other ABIs than System V want registers set that only a veneer sets.
    pub fn outside(target: Target, pointer: u64) -> Entry {
        Entry { pointer, code: (target.abi() == Abi::SysV).then_some(pointer) }
    }
}

pub(super) fn descriptor_bytes(target: Target) -> u64 {
    if target.abi() == Abi::ElfV1 { 24 } else { 0 }
}

/// Adds any descriptor for the code at `address`, which needs neither a TOC nor an environment.
pub(super) fn descriptor(target: Target, address: u64, image: &mut Vec<u8>) {
    for word in [address, 0, 0].into_iter().take(descriptor_bytes(target) as usize / 8) {
        encode_pointer(target, word, |bytes| image.extend(bytes));
    }
}

impl<Space: CodeSpace> CodeCache<Space> {
    /// A lasting function pointer to the code at `address`, unless there is no room. Descriptors go from the end of the
    /// space down, out of the way of a client that places its own code.
    pub(super) fn describe(&mut self, address: u64) -> Option<u64> {
        let mut bytes = Vec::new();
        descriptor(self.target, address, &mut bytes);
        if bytes.is_empty() {
            return Some(address);
        }
        let size = (bytes.len() as u64).next_multiple_of(Heap::ALIGNMENT);
        let place = self.last_descriptor.saturating_sub(size) & !(Heap::ALIGNMENT - 1);
        self.last_descriptor = self.room.allocate_at(place, size).or_else(|| self.room.allocate(size))?;
        self.space.write(self.last_descriptor, &bytes);
        self.space.flush(self.last_descriptor..self.last_descriptor + bytes.len() as u64);
        Some(self.last_descriptor)
    }
}
