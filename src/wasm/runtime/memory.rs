//! Linear memories. Each is the usable start of a reservation, so an access past its end faults.

use std::ops::Range;

use super::context::{CELL_BYTES, GUARD_BYTES, MAX_CHECKED_BYTES, UNCHECKED_BYTES};
use super::{Machine, Runtime};
use crate::jit::Reservation;
use crate::wasm::{Error, MemoryType, Result, Trap};

pub const PAGE_BYTES: u64 = 1 << 16;
const MAX_PAGES: u32 = 1 << 16;

/// The pointer-sized fields of a memory's cell.
pub const SIZE: i32 = 0;
pub const BASE: i32 = 8;

/// How code keeps an access within a memory's reservation.
#[derive(Clone, Copy)]
pub enum Bounds {
    /// Every index and offset stays within it.
    Unchecked,
    /// The index must be less than this, which is all that the memory can grow to.
    Capacity(u32),
    /// It must be less than the memory's size, since the memory moves as it grows.
    Size,
}

impl Bounds {
    /// How far past a checked index an access may reach.
    pub fn guard_bytes(self) -> u64 {
        match self {
            Bounds::Unchecked => u64::MAX,
            Bounds::Capacity(_) => GUARD_BYTES / 2,
            Bounds::Size => Reservation::GRANULE,
        }
    }
}

#[derive(Clone, Copy)]
pub struct MemoryData {
    /// Its minimum is the present size.
    pub ty: MemoryType,
    pub cell: i32,
    pub bounds: Bounds,
    /// Whether it starts at the context's base.
    pub is_first: bool,
    reservation: Reservation,
    /// How large it can grow where it is.
    capacity: u64,
}

impl MemoryData {
    /// Its offset in its reservation.
    fn start(&self) -> u64 {
        if self.is_first { CELL_BYTES } else { 0 }
    }

    pub fn address(&self) -> u64 {
        self.reservation.address() + self.start()
    }

    pub fn bytes<'a>(&self, jit: &'a Machine) -> &'a [u8] {
        &jit.committed(self.reservation)[self.start() as usize..]
    }

    pub fn bytes_mut<'a>(&self, jit: &'a mut Machine) -> &'a mut [u8] {
        &mut jit.committed_mut(self.reservation)[self.start() as usize..]
    }
}

/// The `len` items from `start` of a list of `size`, if they are all in it.
pub fn within(size: usize, start: u64, len: u64) -> Option<Range<usize>> {
    start.checked_add(len).filter(|&end| end <= size as u64).map(|end| start as usize..end as usize)
}

impl Runtime<'_> {
    pub fn add_memory(&mut self, ty: MemoryType) -> Result<u32> {
        let (bytes, is_unchecked) = (u64::from(ty.minimum()) * PAGE_BYTES, self.context.is_unchecked);
        let (most, capacity) = (self.most_memory(ty), self.context.capacity);
        let refusal = |why: String| Error::Limit(format!("a memory of {bytes} bytes is {why}"));
        if bytes > most {
            return Err(refusal(format!("past the limit of {most}")));
        }
        let (no_room, cell) = (|| refusal("more than there is room for".into()), self.context.allocate(16)?);
        let is_first = self.memories.is_empty() && bytes <= capacity;
        let (reservation, capacity, bounds) = match (is_first, is_unchecked) {
            (true, true) => (Some(self.context.reservation), capacity, Bounds::Unchecked),
            (true, false) => (Some(self.context.reservation), capacity, Bounds::Capacity(capacity as u32)),
            (false, true) => (self.jit.reserve(UNCHECKED_BYTES), capacity, Bounds::Unchecked),
            (false, false) => (self.jit.reserve(bytes + Bounds::Size.guard_bytes()), bytes, Bounds::Size),
        };
        let reservation = reservation.ok_or_else(no_room)?;
        let memory = MemoryData { ty, cell, bounds, is_first, reservation, capacity };
        self.resize_memory(memory, bytes).ok_or_else(no_room)?;
        self.memories.push(memory);
        Ok(self.memories.len() as u32 - 1)
    }

    /// The most bytes that a memory of type `ty` may have.
    fn most_memory(&self, ty: MemoryType) -> u64 {
        let declared = u64::from(ty.maximum().unwrap_or(MAX_PAGES).min(MAX_PAGES)) * PAGE_BYTES;
        let most = declared.min(self.config.memory_bytes / PAGE_BYTES * PAGE_BYTES);
        if self.context.is_unchecked { most } else { most.min(MAX_CHECKED_BYTES) }
    }

    fn resize_memory(&mut self, memory: MemoryData, bytes: u64) -> Option<()> {
        self.jit.commit(memory.reservation, memory.start() + bytes).ok()?;
        self.store_word(memory.cell + SIZE, bytes);
        self.store_word(memory.cell + BASE, memory.address());
        Some(())
    }

    /// Adds so many `pages`, and gives how many there were. It changes nothing if there cannot be so many.
    pub fn grow_memory(&mut self, index: usize, pages: u32) -> Option<u32> {
        let old = self.memories[index];
        let ty = MemoryType::new(old.ty.minimum().checked_add(pages)?, old.ty.maximum());
        let (bytes, most) = (u64::from(ty.minimum()) * PAGE_BYTES, self.most_memory(ty));
        let mut new = MemoryData { ty, ..old };
        if bytes > most || bytes > old.capacity && old.is_first {
            return None;
        } else if bytes > old.capacity {
            let reserve = |capacity| Some((self.jit.reserve(capacity + old.bounds.guard_bytes())?, capacity));
            (new.reservation, new.capacity) = [most.min(2 * bytes), bytes].into_iter().find_map(reserve)?;
        }
        let (resized, has_moved) = (self.resize_memory(new, bytes), new.reservation != old.reservation);
        if has_moved {
            let pages = if resized.is_some() { old.ty.minimum() as usize } else { 0 };
            for start in (0..pages).map(|page| page * PAGE_BYTES as usize) {
                let page = old.bytes(self.jit)[start..][..PAGE_BYTES as usize].to_vec();
                new.bytes_mut(self.jit)[start..][..page.len()].copy_from_slice(&page);
            }
            self.jit.release(if resized.is_some() { old.reservation } else { new.reservation });
        }
        self.memories[index] = resized.map(|()| new)?;
        Some(old.ty.minimum())
    }

    /// The `len` bytes at `start` in the memory at `index`.
    pub fn memory_at(&mut self, index: usize, start: u64, len: u64) -> Result<&mut [u8], Trap> {
        let bytes = self.state.memories[index].bytes_mut(self.jit);
        within(bytes.len(), start, len).map(|range| &mut bytes[range]).ok_or(Trap::MemoryOutOfBounds)
    }
}
