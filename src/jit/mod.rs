//! Installing compiled code, linking it and running it.
//!
//! [`CodeCache`] places and patches code in any memory, and needs no operating system. `Jit` joins one to an engine.

mod cache;
#[cfg(feature = "jit")]
mod call;
mod error;
mod fragment;
#[cfg(feature = "jit")]
mod instance;
#[cfg(feature = "jit")]
mod marshal;
#[cfg(feature = "jit")]
mod typed;

pub use cache::{CodeCache, CodeSpace, FragmentId, Site};
pub use error::InstallError;
pub use fragment::Unlinked;
#[cfg(feature = "jit")]
pub use instance::Jit;
#[cfg(feature = "jit")]
pub use typed::{Address, Params, Returned};
