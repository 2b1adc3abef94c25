//! Orders moves that must seem to happen at once. Calls, exits and edges all come through here.

use alloc::vec::Vec;

use super::{Move, Place};
use crate::codegen::vcode::{Registers, VCode};
use crate::entity::Id;
use crate::target::Reg;

#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    /// The pending move that writes the place.
    writer: Option<u32>,
}

#[derive(Default)]
pub(super) struct ParallelMoves {
    pending: Vec<Move>,
    /// By place. All are clear between calls.
    traffic: Vec<Traffic>,
}

fn index(place: Place) -> usize {
    match place {
        Place::Reg(reg) => reg.index(),
        Place::Slot(vreg) | Place::Recipe(vreg) => Reg::COUNT + vreg.index(),
    }
}

impl ParallelMoves {
    pub fn reserve(&mut self, vregs: usize) {
        self.traffic.resize(self.traffic.len().max(Reg::COUNT + vregs), Traffic::default());
    }

    /// No two may have one destination.
    #[inline]
    pub fn add(&mut self, one: Move) {
        if one.from != one.to {
            self.traffic[index(one.from)].readers += 1;
            self.traffic[index(one.to)].writer = Some(self.pending.len() as u32);
            self.pending.push(one);
        }
    }

    /// Appends what was added to `out`, so that no place is written while it has yet to be read.
    pub fn flush(&mut self, registers: &Registers, out: &mut Vec<Move>) {
        for first in 0..self.pending.len() {
            self.emit_chain(self.pending[first].to, out);
        }
        // Only cycles are left. A back end may need its scratch register to copy one slot to another.
        let waits = |one: &Move, traffic: &[Traffic]| traffic[index(one.to)].writer.is_some();
        let through_memory =
            self.pending.iter().any(|one| waits(one, &self.traffic) && matches!(one.to, Place::Slot(_)));
        for first in 0..self.pending.len() {
            let one = self.pending[first];
            if waits(&one, &self.traffic) {
                let scratch = Place::Reg(registers.scratch[one.ty.class() as usize]);
                let aside = if through_memory { Place::Slot(VCode::SPARE) } else { scratch };
                out.push(Move { to: aside, ..one });
                self.pending[first].from = aside;
                self.traffic[index(aside)].readers += 1;
                self.traffic[index(one.from)].readers -= 1;
                self.emit_chain(one.from, out);
            }
        }
        self.pending.clear();
    }

    /// Writes `place` if nothing has yet to read it, and then whatever that sets free.
    fn emit_chain(&mut self, mut place: Place, out: &mut Vec<Move>) {
        while let Traffic { readers: 0, writer: Some(writer) } = self.traffic[index(place)] {
            let one = self.pending[writer as usize];
            out.push(one);
            self.traffic[index(place)].writer = None;
            self.traffic[index(one.from)].readers -= 1;
            place = one.from;
        }
    }
}
