//! What people read about code: listings, the figures of a run, and comparisons of the peepholes.

#[cfg(feature = "std")]
mod compare;
mod listing;
#[cfg(feature = "std")]
mod runner;
mod source;

#[cfg(feature = "std")]
pub use compare::{Comparison, Variant, compare};
pub use listing::{Listing, list};
#[cfg(feature = "std")]
pub use runner::{EngineKind, Run, Runner, SetupError, Stats};
