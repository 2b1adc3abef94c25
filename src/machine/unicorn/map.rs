//! The guest's address space. Unicorn's own protections are slow to write through, so the TLB hook enforces these.

use core::ops::Range;

use unicorn_engine::Prot;

use crate::machine::Layout;

pub(super) const PAGE: u64 = 0x1000;

/// The gap below the stack is over 2 GiB, so that no frame can step across it into the heap.
pub(super) const LAYOUT: Layout =
    Layout { code: 0x1000_0000..0x2000_0000, heap: 0x2000_0000..0x6000_0000, stack: 0xec00_0000..0xf000_0000 };

/// A stub is an address with no memory, whose fetch ends the run. They lie just below the code, where a direct call
/// reaches them.
const STUBS: u32 = 1 << 20;
const STUB_BYTES: u64 = 4;

pub(super) fn stub_address(number: u32) -> Option<u64> {
    (number < STUBS).then(|| LAYOUT.code.start - STUB_BYTES * u64::from(number + 1))
}

pub(super) fn stub_at(address: u64) -> Option<u32> {
    let number = u32::try_from((LAYOUT.code.start.checked_sub(address)? / STUB_BYTES).checked_sub(1)?).ok()?;
    (stub_address(number) == Some(address)).then_some(number)
}

/// The region that holds `address`, and what may be done there, while the heap is in use up to `heap_end`.
pub(super) fn region(address: u64, heap_end: u64) -> Option<(Range<u64>, Prot)> {
    // Unicorn checks every store to an executable page for self-modifying code, so data must not be executable.
    let data = Prot::READ | Prot::WRITE;
    [(LAYOUT.stack, data), (LAYOUT.heap.start..heap_end, data), (LAYOUT.code, Prot::READ | Prot::EXEC)]
        .into_iter()
        .find(|(range, _)| range.contains(&address))
}

/// The first of the `len` bytes at `address` that does not allow `access`.
pub(super) fn first_denied(address: u64, len: usize, access: Prot, heap_end: u64) -> Option<u64> {
    match region(address, heap_end) {
        _ if len == 0 => None,
        Some((range, allowed)) if allowed & access == access => (range.end - address < len as u64).then_some(range.end),
        _ => Some(address),
    }
}
