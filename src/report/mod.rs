//! What people read about code: listings, the figures of a run, and comparisons of the peepholes.

#[cfg(feature = "std")]
mod compare;
mod instructions;
mod listing;
#[cfg(feature = "std")]
mod runner;
mod source;

#[cfg(feature = "std")]
pub use compare::{Comparison, Variant, compare, compare_passes};
pub use instructions::{instruction_set, instructions_in};
pub use listing::{Listing, list};
#[cfg(feature = "std")]
pub use runner::{EngineKind, Run, Runner, SetupError, Stats};
