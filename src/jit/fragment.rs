//! One installed function: its code, then a veneer for each exit site and each callee, then the veneers' cells.
//!
//! A veneer jumps to the address in its cell, so it reaches anywhere and one store redirects it. Every callee gets
//! one, although most calls go direct, so that a fragment's size does not depend on its place.

use alloc::vec::Vec;

use super::{CodeSpace, InstallError};
use crate::codegen::code::{Code, ExitSite, RelocationKind, Symbol};
use crate::codegen::isa::{Isa, OutOfReach};
use crate::compile::isa;
use crate::entity::Id;
use crate::lir::Type;
use crate::target::Endian;

/// Why code jumped to a code cache's handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unlinked<'a> {
    /// It left through an exit that is not linked.
    Exit {
        /// The exit's number.
        number: u32,
        /// The types of its values, which are placed as a call's arguments.
        types: &'a [Type],
    },
    /// It called this name, which is not defined yet.
    Call(&'a str),
}

pub(super) struct Fragment {
    pub code: Code,
    pub address: u64,
}

impl Fragment {
    /// The space that it takes, which may be asked before it has an address.
    pub fn size(&self) -> u64 {
        self.cell(self.veneer_count()) - self.address
    }

    fn isa(&self) -> &'static dyn Isa {
        isa(self.code.target)
    }

    fn word_bytes(&self) -> u64 {
        self.code.target.word_bytes().into()
    }

    fn veneer_count(&self) -> usize {
        self.code.exits.len() + self.code.callees.len()
    }

    fn veneer(&self, index: usize) -> u64 {
        let first = self.address + (self.code.bytes.len() as u64).next_multiple_of(16);
        first + index as u64 * u64::from(self.isa().veneer_len())
    }

    fn cell(&self, index: usize) -> u64 {
        self.veneer(self.veneer_count()).next_multiple_of(self.word_bytes()) + index as u64 * self.word_bytes()
    }

    /// What the veneer whose cell is at `cell` stands for.
    pub fn unlinked(&self, cell: u64) -> Option<Unlinked<'_>> {
        let index = (cell.checked_sub(self.cell(0))? / self.word_bytes()) as usize;
        match self.code.exits.get(index) {
            Some(site) => Some(Unlinked::Exit { number: site.number, types: &site.types }),
            None => self.code.callees.get(index - self.code.exits.len())?.name().map(Unlinked::Call),
        }
    }

    /// Hands `address` to `write` as the bytes of a cell.
    fn encode(&self, address: u64, write: impl FnOnce(&[u8])) {
        let len = self.word_bytes() as usize;
        match self.code.target.endian() {
            Endian::Big => write(&address.to_be_bytes()[8 - len..]),
            Endian::Little => write(&address.to_le_bytes()[..len]),
        }
    }

    /// All of its bytes, given each callee's address. Exits, and callees with no address, lead to `handler`.
    pub fn image(&self, callees: &[Option<u64>], handler: u64) -> Result<Vec<u8>, InstallError> {
        let (isa, exits) = (self.isa(), self.code.exits.len());
        let mut image = self.code.bytes.clone();
        image.resize((self.cell(0) - self.address) as usize, 0);
        for (index, target) in core::iter::repeat_n(None, exits).chain(callees.iter().copied()).enumerate() {
            let veneer = self.veneer(index);
            isa.write_veneer(&mut image[(veneer - self.address) as usize..], veneer, self.cell(index));
            self.encode(target.unwrap_or(handler), |cell| image.extend(cell));
        }
        for relocation in &self.code.relocations {
            let (direct, fallback) = match relocation.symbol {
                Symbol::Own(offset) => (None, self.at(offset)),
                Symbol::Exit(index) => (None, self.veneer(index as usize)),
                Symbol::Callee(id) => (callees[id.index()], self.veneer(exits + id.index())),
            };
            let field = &mut image[relocation.offset as usize..];
            let mut point_at = |symbol| isa.relocate(relocation.kind, field, self.at(relocation.offset), symbol);
            let pointed = direct.map_or(Err(OutOfReach), &mut point_at).or_else(|_| point_at(fallback));
            pointed.map_err(|_| InstallError::TooLarge(self.code.name.clone()))?;
        }
        Ok(image)
    }

    fn at(&self, offset: u32) -> u64 {
        self.address + u64::from(offset)
    }

    /// Sends the calls of callee number `callee`, which had no address, to `target`.
    pub fn bind(&self, space: &mut dyn CodeSpace, callee: usize, target: u64) {
        self.encode(target, |cell| space.write(self.cell(self.code.exits.len() + callee), cell));
        let symbol = Symbol::Callee(Id::new(callee));
        for call in self.code.relocations.iter().filter(|r| r.symbol == symbol && r.kind == RelocationKind::Branch) {
            let mut field = [0; 4];
            field.copy_from_slice(&self.code.bytes[call.offset as usize..][..4]);
            if self.isa().relocate(call.kind, &mut field, self.at(call.offset), target).is_ok() {
                space.write(self.at(call.offset), &field);
            }
        }
    }

    /// The sites of the exit numbered `number`, with their indices.
    pub fn sites(&self, number: u32) -> impl Iterator<Item = (usize, &ExitSite)> {
        self.code.exits.iter().enumerate().filter(move |(_, site)| site.number == number)
    }

    /// Sends exit site number `index` to `target`. If `direct`, its guard and its jump each go straight there when they
    /// reach. Otherwise the guard goes to the jump and the jump to the veneer.
    pub fn route(&self, space: &mut dyn CodeSpace, index: usize, target: u64, direct: bool) {
        let (isa, site) = (self.isa(), &self.code.exits[index]);
        let bytes = |offset: u32| &self.code.bytes[offset as usize..];
        let jump = |to| isa.retarget_jump(bytes(site.jump), self.at(site.jump), to);
        let guard = |to| site.guard.and_then(|g| isa.retarget_guard(bytes(g.offset), self.at(g.offset), to, g.hint));
        let shortcut = direct.then_some(target);
        let jump_patch = shortcut.and_then(jump).or_else(|| jump(self.veneer(index)));
        let guard_patch = shortcut.and_then(guard).or_else(|| guard(self.at(site.jump)));
        // From the far end back, so that each branch leads only to what is already right.
        self.encode(target, |cell| space.write(self.cell(index), cell));
        for patch in jump_patch.into_iter().chain(guard_patch) {
            space.write(patch.address, &patch.bytes);
        }
    }
}
