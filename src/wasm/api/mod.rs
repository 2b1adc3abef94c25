//! What the host does with a store, in the forms that Wasmtime's and wasmi's users know.

mod excerpt;
mod externs;
mod func;
mod instance;
mod linker;
mod store;
mod typed;

pub use excerpt::Excerpt;
pub use linker::Linker;
pub use store::{AsContext, AsContextMut, Caller, Store, StoreContext, StoreContextMut};
pub use typed::{HostResult, IntoFunc, TypedFunc, WasmTy, WasmTypes};
