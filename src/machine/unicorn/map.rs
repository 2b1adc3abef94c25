//! The guest's address space. Unicorn's own protections are slow to write through, so the TLB hook enforces these.

use alloc::collections::BTreeMap;
use core::ops::Range;

use memmap2::MmapMut;
use unicorn_engine::Prot;

use crate::machine::Layout;
use crate::runtime::Heap;
use crate::target::Target;

pub(super) const PAGE: u64 = 0x1000;

pub(super) const MAX_SHARED: u64 = 1 << 30;
/// A frame touches each page as it grows, so none can step across this.
const GAP_BYTES: u64 = 256 << 20;

/// A stub is an address with no memory, whose fetch ends the run. They lie just below the code, where a direct call
/// reaches them.
const STUBS: u32 = 1 << 20;
const STUB_BYTES: u64 = 4;

pub(super) struct Map {
    pub layout: Layout,
    /// The end of the pages of the heap that are in use.
    pub heap_end: u64,
    /// The host's own memory and the client's reservations, by their first address.
    pub extras: BTreeMap<u64, Extra>,
    /// The addresses that those may have.
    pub room: Heap,
    /// The end of the pages of code that have been written. x86 would run the zeros past it.
    pub code_end: u64,
}

/// Memory that is neither code, heap nor stack.
pub(super) struct Extra {
    /// How much of it code may touch.
    pub usable: u64,
    /// The host's pages behind a reservation.
    pub pages: Option<MmapMut>,
}

impl Default for Map {
    fn default() -> Map {
        Map::above(0)
    }
}

impl Map {
    pub fn new(target: Target) -> Map {
        // A 64-bit address that loses its upper half then faults.
        Map::above(if target.word_bytes() == 8 { 0x12 << 32 } else { 0 })
    }

    fn above(base: u64) -> Map {
        let [code, heap, stack] = [0x1000_0000..0x2000_0000, 0x2000_0000..0x6000_0000, 0xec00_0000..0xf000_0000]
            .map(|range| base + range.start..base + range.end);
        let room = Heap::new(if base == 0 { heap.end..stack.start - GAP_BYTES } else { 2 * base..1 << 46 });
        let (heap_end, code_end, extras) = (heap.start, code.start, BTreeMap::new());
        Map { heap_end, extras, room, code_end, layout: Layout { code, heap, stack } }
    }

    /// Whether `address` is below the stack and belongs to nothing, so that an access there may be an overflow.
    pub fn is_in_gap(&self, address: u64) -> bool {
        let is_reserved =
            |(&start, it): (&u64, &Extra)| it.pages.as_ref().is_some_and(|all| address - start < all.len() as u64);
        (self.layout.heap.end..self.layout.stack.start).contains(&address)
            && !self.extras.range(..=address).next_back().is_some_and(is_reserved)
    }

    pub fn stub_address(&self, number: u32) -> Option<u64> {
        (number < STUBS).then(|| self.layout.code.start - STUB_BYTES * u64::from(number + 1))
    }

    pub fn stub_at(&self, address: u64) -> Option<u32> {
        let number = u32::try_from((self.layout.code.start.checked_sub(address)? / STUB_BYTES).checked_sub(1)?).ok()?;
        (self.stub_address(number) == Some(address)).then_some(number)
    }

    /// The region that holds `address`, and what may be done there.
    pub fn region(&self, address: u64) -> Option<(Range<u64>, Prot)> {
        let Layout { code, heap, stack } = self.layout.clone();
        // Unicorn checks every store to an executable page for self-modifying code, so data must not be executable.
        let data = Prot::READ | Prot::WRITE;
        let text = (code.start..self.code_end, Prot::READ | Prot::EXEC);
        let extra = self.extras.range(..=address).next_back().map_or(0..0, |(&start, it)| start..start + it.usable);
        [(stack, data), (heap.start..self.heap_end, data), (extra, data), text]
            .into_iter()
            .find(|(range, _)| range.contains(&address))
    }

    /// The first of the `len` bytes at `address` that does not allow `access`.
    pub fn first_denied(&self, address: u64, len: usize, access: Prot) -> Option<u64> {
        match self.region(address) {
            _ if len == 0 => None,
            Some((range, allowed)) if allowed & access == access => {
                (range.end - address < len as u64).then_some(range.end)
            }
            _ => Some(address),
        }
    }
}
