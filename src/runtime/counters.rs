//! What a run executed.

use core::ops::{AddAssign, SubAssign};

/// Exact counts of the machine instructions executed in generated code. Veneers count, and host functions do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// All instructions.
    pub instructions: u64,
    /// Those that read memory.
    pub loads: u64,
    /// Those that write memory.
    pub stores: u64,
    /// Jumps, calls and returns, taken or not.
    pub branches: u64,
}

impl AddAssign for Counters {
    #[inline]
    fn add_assign(&mut self, other: Counters) {
        self.instructions += other.instructions;
        self.loads += other.loads;
        self.stores += other.stores;
        self.branches += other.branches;
    }
}

/// Takes away an earlier reading.
impl SubAssign for Counters {
    fn sub_assign(&mut self, earlier: Counters) {
        self.instructions = self.instructions.saturating_sub(earlier.instructions);
        self.loads = self.loads.saturating_sub(earlier.loads);
        self.stores = self.stores.saturating_sub(earlier.stores);
        self.branches = self.branches.saturating_sub(earlier.branches);
    }
}
