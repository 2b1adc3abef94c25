//! The interpreter's address space: function addresses, a heap and a stack, with nothing around them.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::runtime::{Memory, MemoryFault};
use crate::target::Target;

const PAGE: usize = 16 << 10;
const HEAP_BYTES: u64 = 512 << 20;
const STACK_BYTES: u64 = 256 << 20;

pub(super) struct AddressSpace {
    target: Target,
    /// Where function addresses start. Nothing there can be read or written.
    pub code: u64,
    pub heap: Segment,
    pub stack: Segment,
}

/// Memory that reads as zero, and takes room on the host only where it has been written.
pub(super) struct Segment {
    pub range: Range<u64>,
    pages: Vec<Option<Box<[u8]>>>,
}

impl AddressSpace {
    pub fn new(target: Target) -> AddressSpace {
        // Above 4 GiB, a pointer that has lost its upper half faults.
        let origin = if target.word_bytes() == 8 { 1 << 32 } else { 0 };
        let segment = |start, bytes| Segment { range: origin + start..origin + start + bytes, pages: Vec::new() };
        AddressSpace {
            target,
            code: origin + 0x1000_0000,
            heap: segment(0x2000_0000, HEAP_BYTES),
            stack: segment(0x6000_0000, STACK_BYTES),
        }
    }
}

impl Memory for AddressSpace {
    fn target(&self) -> Target {
        self.target
    }

    #[inline]
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault> {
        let segment = if address < self.stack.range.start { &self.heap } else { &self.stack };
        segment.read(address, bytes).ok_or(MemoryFault::Read(address))
    }

    #[inline]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        let segment = if address < self.stack.range.start { &mut self.heap } else { &mut self.stack };
        segment.write(address, bytes).ok_or(MemoryFault::Write(address))
    }
}

impl Segment {
    /// The offset of `address`, if all `len` bytes from it are inside.
    fn offset(&self, address: u64, len: usize) -> Option<usize> {
        let offset = address.checked_sub(self.range.start)?;
        (address.checked_add(len as u64)? <= self.range.end).then_some(offset as usize)
    }

    fn read(&self, address: u64, mut bytes: &mut [u8]) -> Option<()> {
        let mut offset = self.offset(address, bytes.len())?;
        while !bytes.is_empty() {
            let (index, within) = (offset / PAGE, offset % PAGE);
            let piece = bytes.split_off_mut(..bytes.len().min(PAGE - within))?;
            match self.pages.get(index) {
                Some(Some(page)) => piece.copy_from_slice(&page[within..][..piece.len()]),
                _ => piece.fill(0),
            }
            offset += piece.len();
        }
        Some(())
    }

    fn write(&mut self, address: u64, mut bytes: &[u8]) -> Option<()> {
        let mut offset = self.offset(address, bytes.len())?;
        while !bytes.is_empty() {
            let (index, within) = (offset / PAGE, offset % PAGE);
            let piece = bytes.split_off(..bytes.len().min(PAGE - within))?;
            if self.pages.len() <= index {
                self.pages.resize(index + 1, None);
            }
            let page = self.pages[index].get_or_insert_with(|| vec![0; PAGE].into());
            page[within..][..piece.len()].copy_from_slice(piece);
            offset += piece.len();
        }
        Some(())
    }
}
