//! The one range of addresses that a pinned register points into.
//!
//! Above that base is the store's first memory. Below it are the cells that code reads and writes, each named by its
//! negative offset. From the top they are: the record of the null function, two fixed cells, the area for values that no
//! register carries, and then the rest in order of allocation.

use super::convention::MAX_VALUES;
use super::{Machine, Runtime};
use crate::Target;
use crate::jit::Reservation;
use crate::lir::{Datum, Type};
use crate::runtime::Memory;
use crate::wasm::{Error, Result};

/// The pinned register that holds the base.
pub const BASE_PIN: u8 = 0;
/// On 32-bit PowerPC another holds the first memory's capacity, so that a bounds check is one instruction.
pub const CAPACITY_PIN: u8 = 1;

/// A reference to a function is the distance from the base down to the end of its record, which has these fields.
pub mod record {
    pub const BYTES: u32 = 16;
    pub const CODE: i32 = -16;
    pub const TYPE: i32 = -8;
    pub const FUNC: i32 = -4;
}

/// The reference that the latest indirect call found.
pub const CALLED: i32 = -20;
/// One more than the index of the tag of an exception that waits for its handler, or else zero.
pub const PENDING: i32 = -24;
pub const AREA_BYTES: i32 = 16 * MAX_VALUES as i32;
pub const AREA: i32 = -32 - AREA_BYTES;

pub const CELL_BYTES: u64 = 32 << 20;
/// An index and an offset, each of 32 bits, reach no further than this.
pub const UNCHECKED_BYTES: u64 = (8 << 30) + Reservation::GRANULE;
/// The most that a memory with checks may have.
pub const MAX_CHECKED_BYTES: u64 = 1 << 30;
/// What follows the first memory where there are checks. Half is for constant offsets, and half for the checks' slack.
pub const GUARD_BYTES: u64 = 16 << 20;
pub const SLACK_BYTES: u32 = GUARD_BYTES as u32 / 8;

pub fn pins(target: Target) -> usize {
    if target.arch().is_power_pc() && target.word_bytes() == 4 { 2 } else { 1 }
}

pub struct Context {
    pub reservation: Reservation,
    /// How large the first memory can grow.
    pub capacity: u64,
    /// Whether each memory has [`UNCHECKED_BYTES`] of addresses.
    pub is_unchecked: bool,
    /// The offset of the lowest cell.
    lowest: i32,
}

impl Context {
    /// Takes as many addresses as there are, up to what a memory of `most` bytes needs.
    pub fn new(jit: &mut Machine, most: u64) -> Result<Context> {
        let target = jit.target();
        let wide = (target.word_bytes() == 8).then_some((4 << 30, UNCHECKED_BYTES));
        let capacities = (0..16).map(|halvings| most.min(MAX_CHECKED_BYTES) >> halvings & !(Reservation::GRANULE - 1));
        let mut choices = wide.into_iter().chain(capacities.map(|capacity| (capacity, capacity + GUARD_BYTES)));
        let found = choices.find_map(|(capacity, bytes)| Some((jit.reserve(CELL_BYTES + bytes)?, capacity, bytes)));
        let (reservation, capacity, bytes) = found.ok_or(Error::Limit("there is no room for a store".into()))?;
        let context = Context { reservation, capacity, is_unchecked: bytes == UNCHECKED_BYTES, lowest: AREA };
        jit.commit(reservation, CELL_BYTES)?;
        jit.set_pin(BASE_PIN, context.address(0))?;
        if target.pins() > usize::from(CAPACITY_PIN) {
            jit.set_pin(CAPACITY_PIN, capacity)?;
        }
        Ok(context)
    }

    fn address(&self, cell: i32) -> u64 {
        (self.reservation.address() + CELL_BYTES).wrapping_add_signed(cell.into())
    }

    /// A new cell of zeros, aligned to its size, which is a power of two.
    pub fn allocate(&mut self, bytes: u32) -> Result<i32> {
        let cell = (self.lowest - bytes as i32) & -(bytes as i32);
        if u64::from(cell.unsigned_abs()) > CELL_BYTES {
            return Err(Error::Limit(format!("the store's globals and references take more than {CELL_BYTES} bytes")));
        }
        self.lowest = cell;
        Ok(cell)
    }
}

impl Runtime<'_> {
    pub fn load(&self, cell: i32, ty: Type) -> Datum {
        self.jit.load(self.context.address(cell), ty).expect("the cells are committed")
    }

    pub fn load_u32(&self, cell: i32) -> u32 {
        self.load(cell, Type::I32).bits() as u32
    }

    pub fn store(&mut self, cell: i32, datum: impl Into<Datum>) {
        self.jit.store(self.state.context.address(cell), datum.into()).expect("the cells are committed");
    }

    pub fn store_word(&mut self, cell: i32, word: u64) {
        self.store(cell, Datum::pointer(self.target, word));
    }
}
