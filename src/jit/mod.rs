//! Installing compiled code, linking it, running it and freeing it.
//!
//! [`CodeCache`] places and patches code in any memory, and needs no operating system. `Jit` joins one to an engine.

#[cfg(feature = "jit")]
mod blame;
mod cache;
#[cfg(feature = "jit")]
mod call;
mod callback;
mod details;
mod error;
mod fragment;
mod free;
mod install;
#[cfg(feature = "jit")]
mod instance;
mod interner;
mod layout;
mod lazy;
mod link;
mod listing;
#[cfg(feature = "jit")]
mod marshal;
mod names;
#[cfg(native_engine)]
mod native;
mod observer;
mod port;
#[allow(unsafe_code, reason = "it writes code through the client's pointer")]
mod raw;
mod rebuild;
#[cfg(feature = "jit")]
#[allow(unsafe_code, reason = "it lends guest memory to the client")]
mod reservation;
mod room;
mod route;
#[cfg(feature = "jit")]
mod server;
mod sites;
mod slots;
mod sorted;
mod space;
#[cfg(feature = "jit")]
mod stack;
#[cfg(feature = "jit")]
mod typed;
#[cfg(feature = "jit")]
mod unwind;

pub use cache::{CodeCache, Site, Unlinked};
pub use error::InstallError;
pub use free::{Executor, Running};
#[cfg(feature = "jit")]
pub use instance::{EngineSpace, Jit};
#[cfg(native_engine)]
pub use native::NativeSpace;
pub use observer::Observer;
pub use raw::RawSpace;
#[cfg(feature = "jit")]
pub use reservation::Reservation;
#[cfg(feature = "jit")]
pub use server::{Reply, Request};
pub use sites::AfterFault;
pub use space::CodeSpace;
#[cfg(feature = "jit")]
pub use typed::{Address, Params, Returned};

pub use crate::runtime::{Exit, FragmentId};
