//! When the execution units are free.

use alloc::vec;
use alloc::vec::Vec;

use crate::target::{Cost, Issue};

const MAX_UNITS: usize = 16;
/// How many cycles of bookings are remembered, which is further than any instruction waits in practice.
const HORIZON: usize = 2048;

pub(super) struct Units {
    issue: Issue,
    /// In order: when each can start another, and when its last two issued.
    free: [u64; MAX_UNITS],
    issued: [[u64; 2]; MAX_UNITS],
    /// Out of order: for each cycle, the units that are taken.
    bookings: Vec<(u64, u16)>,
}

pub(super) struct Booking {
    pub unit: usize,
    pub issued: u64,
    /// When there was room for it to wait for the unit.
    pub accepted: u64,
}

impl Units {
    pub fn new(issue: Issue) -> Units {
        let bookings = vec![(u64::MAX, 0); if issue == Issue::OutOfOrder { HORIZON } else { 0 }];
        Units { issue, free: [0; MAX_UNITS], issued: [[0; 2]; MAX_UNITS], bookings }
    }

    /// Takes the unit that can start the work soonest, from cycle `ready` on.
    #[inline]
    pub fn book(&mut self, cost: Cost, ready: u64) -> Booking {
        let Issue::InOrder { waiting } = self.issue else { return self.book_out_of_order(cost, ready) };
        let (mut unit, mut others) = (cost.units.trailing_zeros() as usize % MAX_UNITS, cost.units & (cost.units - 1));
        while others != 0 {
            let other = others.trailing_zeros() as usize % MAX_UNITS;
            unit = if self.free[other] < self.free[unit] { other } else { unit };
            others &= others - 1;
        }
        let (issued, earlier) = (ready.max(self.free[unit]), self.issued[unit]);
        (self.free[unit], self.issued[unit]) = (issued + u64::from(cost.busy), [issued, earlier[0]]);
        Booking { unit, issued, accepted: earlier[usize::from(waiting > 1)] }
    }

    fn book_out_of_order(&mut self, cost: Cost, mut issued: u64) -> Booking {
        let taken = |cycle: u64| {
            Some(self.bookings[cycle as usize % HORIZON]).filter(|entry| entry.0 == cycle).map_or(0, |entry| entry.1)
        };
        let free = loop {
            let narrow = |free: u16, cycle| Some(free & !taken(cycle)).filter(|&free| free != 0);
            match (issued..issued + u64::from(cost.busy)).try_fold(cost.units, narrow) {
                None => issued += 1,
                Some(free) => break free,
            }
        };
        let unit = free.trailing_zeros() as usize;
        for cycle in issued..issued + u64::from(cost.busy) {
            let entry = &mut self.bookings[cycle as usize % HORIZON];
            *entry = (cycle, if entry.0 == cycle { entry.1 } else { 0 } | 1 << unit);
        }
        Booking { unit, issued, accepted: 0 }
    }
}
