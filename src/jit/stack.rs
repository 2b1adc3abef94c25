//! What a `Jit`'s stack says: who called a host function, and which freed code is still running.

use alloc::vec;
use alloc::vec::Vec;
use core::slice;

use super::marshal::{pointer, stack_pointer};
use super::{CodeCache, EngineSpace, FragmentId, InstallError, Jit, Site};
use crate::lir::Type;
use crate::runtime::{Memory, decode_datum};
use crate::target::{RegClass, RegSet};

/// Each free pays for a search of this much stack, so that freeing in a deep recursion is not quadratic.
const STACK_BYTES_PER_FREE: u64 = 4096;

impl Jit<'_> {
    /// Inside a host function, the call that it returns to, with the tag that the client gave it.
    pub fn caller(&self) -> Option<Site> {
        self.cache.locate_return(self.return_addresses().next()?)
    }

    /// Where each host function that has not ended will return to, innermost first.
    pub fn return_addresses(&self) -> impl Iterator<Item = u64> {
        self.resumes.iter().rev().copied()
    }

    /// Frees a function, as [`free_all`](Self::free_all) does.
    pub fn free(&mut self, id: FragmentId) -> Result<(), InstallError> {
        self.free_all(slice::from_ref(&id))
    }

    /// As [`CodeCache::free_all`]. A host function may free the code that called it, whose
    /// space is reused once it is off the stack.
    pub fn free_all(&mut self, ids: &[FragmentId]) -> Result<(), InstallError> {
        self.cache.free_all(ids)?;
        self.search_credit += STACK_BYTES_PER_FREE;
        if self.search_credit >= self.stack_bytes() {
            self.reclaim_off_stack();
        }
        Ok(())
    }

    /// Runs `install`, and if the cache is full then again, once freed code has been reclaimed.
    pub(super) fn making_room<T>(
        &mut self,
        install: impl Fn(&mut CodeCache<EngineSpace>) -> Result<T, InstallError>,
    ) -> Result<T, InstallError> {
        match install(&mut self.cache) {
            Err(InstallError::Full(_)) if !self.cache.retirement.is_empty() => {
                self.reclaim_off_stack();
                install(&mut self.cache)
            }
            result => result,
        }
    }

    fn stack_bytes(&self) -> u64 {
        if self.depth == 0 { 0 } else { self.stack_top.saturating_sub(stack_pointer(self.engine())) }
    }

    fn stack_in_use(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.stack_bytes().min(self.stack_top - self.engine().layout().stack.start) as usize];
        self.read(self.stack_top - bytes.len() as u64, &mut bytes).ok().map(|()| bytes)
    }

    /// Every 32-bit word that the code which waits for a host function may have kept, on its stack or in a register.
    /// A conservative collector takes them as roots.
    pub fn roots(&self) -> Vec<u32> {
        let (target, bytes) = (self.target(), self.stack_in_use().unwrap_or_default());
        let preserved = target.abi_spec().callee_saved & RegSet::class(RegClass::Int);
        let registers = preserved.filter(|_| self.depth > 0).map(|reg| pointer(self.engine(), reg));
        let stack = bytes.as_rchunks().1.iter().map(|&word| target.endian().word_of(word));
        stack.chain(registers.flat_map(|word| [word as u32, (word >> 32) as u32])).collect()
    }

    /// Reuses the freed code that nothing on the stack returns to. Any word that looks like such an address counts.
    pub(super) fn reclaim_off_stack(&mut self) {
        if self.cache.retirement.is_empty() {
            return;
        }
        self.search_credit = 0;
        let (target, Some(bytes)) = (self.target(), self.stack_in_use()) else { return };
        let words = bytes.rchunks_exact(target.word_bytes() as usize);
        let words = words.map(|word| decode_datum(target, Type::pointer(target), word).bits() as u64);
        self.cache.reclaim_except(words.chain(self.resumes.iter().copied()));
    }
}
