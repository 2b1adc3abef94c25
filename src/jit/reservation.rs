//! Large ranges of guest addresses whose unused part faults, for memory that is bounded by guard pages.

use alloc::format;
use alloc::vec::Vec;
use core::slice;

use super::Jit;
use crate::machine::Window;
use crate::runtime::Fault;

/// A range of a [`Jit`]'s guest addresses, of which code may touch only the first so many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reservation {
    index: usize,
    address: u64,
}

impl Reservation {
    /// Every size is a multiple of this, which suits the pages of each host.
    pub const GRANULE: u64 = 1 << 16;

    /// Where code sees its first byte.
    pub fn address(self) -> u64 {
        self.address
    }
}

pub(super) struct Reserved {
    window: Window,
    bytes: u64,
    committed: u64,
}

/// By index. One that has been released leaves a gap.
pub(super) type Reservations = Vec<Option<Reserved>>;

impl Jit<'_> {
    /// Sets aside `bytes` addresses, if there are so many and that is a multiple of the [granule](Reservation::GRANULE).
    /// They take no memory, and each access faults until they are [committed](Self::commit).
    pub fn reserve(&mut self, bytes: u64) -> Option<Reservation> {
        let is_whole = bytes > 0 && bytes.is_multiple_of(Reservation::GRANULE);
        let window = is_whole.then(|| self.engine_mut().reserve(bytes))??;
        self.reservations.push(Some(Reserved { window, bytes, committed: 0 }));
        Some(Reservation { index: self.reservations.len() - 1, address: window.guest })
    }

    /// Lets code use the first `bytes` of `reservation`, which may not be fewer than before. The new ones are zero.
    pub fn commit(&mut self, reservation: Reservation, bytes: u64) -> Result<(), Fault> {
        let fits = |it: &Reserved| (it.committed..=it.bytes).contains(&bytes);
        if !bytes.is_multiple_of(Reservation::GRANULE) || !self.reserved(reservation).is_some_and(fits) {
            return Err(Fault::Host(format!("{bytes} bytes cannot be committed at {:#x}", reservation.address)));
        }
        self.engine_mut().commit(reservation.address, bytes)?;
        self.reservations[reservation.index].iter_mut().for_each(|it| it.committed = bytes);
        Ok(())
    }

    /// Gives back the addresses and the memory of `reservation`.
    pub fn release(&mut self, reservation: Reservation) {
        if self.reserved(reservation).is_some() {
            self.reservations[reservation.index] = None;
            self.engine_mut().release(reservation.address);
        }
    }

    /// The bytes of `reservation` that are committed. There are none once it is released.
    pub fn committed(&self, reservation: Reservation) -> &[u8] {
        // SAFETY: they are mapped, and code can change them only while `self` is borrowed mutably.
        let bytes = |it: &Reserved| unsafe { slice::from_raw_parts(it.window.host, it.committed as usize) };
        self.reserved(reservation).map_or(&[], bytes)
    }

    /// The same, to change.
    pub fn committed_mut(&mut self, reservation: Reservation) -> &mut [u8] {
        // SAFETY: they are mapped, and no code runs while `self` is borrowed.
        let bytes = |it: &Reserved| unsafe { slice::from_raw_parts_mut(it.window.host, it.committed as usize) };
        self.reserved(reservation).map_or(&mut [], bytes)
    }

    fn reserved(&self, reservation: Reservation) -> Option<&Reserved> {
        self.reservations.get(reservation.index)?.as_ref().filter(|it| it.window.guest == reservation.address)
    }
}
