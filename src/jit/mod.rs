//! Installing compiled code, linking it and running it.
//!
//! [`CodeCache`] places and patches code in any memory, and needs no operating system. `Jit` joins one to an engine.

mod cache;
#[cfg(feature = "unicorn")]
mod call;
mod error;
mod fragment;
#[cfg(feature = "unicorn")]
mod instance;
#[cfg(feature = "unicorn")]
mod marshal;

pub use cache::{CodeCache, CodeSpace, FragmentId, Site};
pub use error::InstallError;
pub use fragment::Unlinked;
#[cfg(feature = "unicorn")]
pub use instance::Jit;
