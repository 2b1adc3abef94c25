//! The engine's part of the address space: stubs, code, heap, a gap and the stack, in that order.

use alloc::collections::BTreeMap;
use core::ops::Range;
use std::io;

use libc::PROT_NONE;

use super::mapping::{Mapping, WRITABLE, next_step, page, protect};
use super::text::Text;
use crate::machine::Layout;

const IS_WIDE: bool = cfg!(target_pointer_width = "64");
const STUB_BYTES: u64 = if IS_WIDE { 16 << 20 } else { 1 << 20 };
pub(crate) const CODE_BYTES: u64 = if IS_WIDE { 256 << 20 } else { 32 << 20 };
const HEAP_BYTES: u64 = if IS_WIDE { 1 << 30 } else { 128 << 20 };
/// C functions run on this stack too, and may not probe their frames, so the gap is as large as the address space allows.
const GAP_BYTES: u64 = if IS_WIDE { 2 << 30 } else { 64 << 20 };
const STACK_BYTES: u64 = if IS_WIDE { 64 << 20 } else { 16 << 20 };

pub(super) struct Space {
    pub layout: Layout,
    pub stubs: Text,
    pub code: Text,
    /// Only this much of the heap can be used.
    heap_end: u64,
    /// The heap, the gap, the stack and a guard page.
    _data: Mapping,
    /// What the client has reserved, wherever the kernel put it.
    reservations: BTreeMap<u64, Mapping>,
}

impl Space {
    pub fn new() -> io::Result<Space> {
        let len = STUB_BYTES + CODE_BYTES + HEAP_BYTES + GAP_BYTES + STACK_BYTES + page();
        let mut rest = Mapping::private(len, PROT_NONE)?;
        let stubs = Text::in_pages(rest.split_off_front(STUB_BYTES))?;
        let code = Text::in_pages(rest.split_off_front(CODE_BYTES))?;
        let heap = rest.0.start..rest.0.start + HEAP_BYTES;
        let stack = heap.end + GAP_BYTES..heap.end + GAP_BYTES + STACK_BYTES;
        // SAFETY: the stack is in `rest`.
        unsafe { protect(&stack, WRITABLE)? };
        let (heap_end, layout) = (heap.start, Layout { code: code.range(), heap, stack });
        Ok(Space { heap_end, layout, stubs, code, _data: rest, reservations: BTreeMap::new() })
    }

    pub fn reserve(&mut self, bytes: u64) -> io::Result<u64> {
        usize::try_from(bytes).map_err(io::Error::other)?;
        let pages = Mapping::private(bytes, PROT_NONE)?;
        Ok(self.reservations.entry(pages.0.start).or_insert(pages).0.start)
    }

    pub fn commit(&mut self, start: u64, bytes: u64) -> io::Result<()> {
        assert!(bytes <= self.reservations[&start].len());
        // SAFETY: the range is in the reservation.
        unsafe { protect(&(start..start + bytes), WRITABLE) }
    }

    pub fn release(&mut self, start: u64) {
        self.reservations.remove(&start);
    }

    /// The stubs and the code.
    pub fn text(&self) -> Range<u64> {
        self.stubs.range().start..self.layout.code.end
    }

    /// Whether the `len` bytes at `address` are all in the stack, or all in the usable heap.
    pub fn holds_data(&self, address: u64, len: usize) -> bool {
        let holds = |range: &Range<u64>| range.contains(&address) && range.end - address >= len as u64;
        holds(&self.layout.stack) || holds(&(self.layout.heap.start..self.heap_end))
    }

    pub fn grow_heap(&mut self, end: u64) -> io::Result<()> {
        if end > self.heap_end {
            let end = next_step(end).min(self.layout.heap.end);
            // SAFETY: the range is in the heap.
            unsafe { protect(&(self.heap_end..end), WRITABLE)? };
            self.heap_end = end;
        }
        Ok(())
    }
}
