//! A WebAssembly engine: version 2.0 with tail calls and exceptions, in a sandbox, natively or on an emulated CPU.
//!
//! The names follow Wasmtime's and wasmi's. Each function is compiled on its first call.
//!
//! ```
//! use ppcjit::wasm::{Caller, Engine, Linker, Module, Store};
//!
//! let engine = Engine::default();
//! let module = Module::new(&engine, r#"(module
//!     (import "host" "note" (func $note (param i32)))
//!     (func (export "square") (param i32) (result i32)
//!         (call $note (local.get 0))
//!         (i32.mul (local.get 0) (local.get 0))))"#)?;
//! let mut linker = Linker::new(&engine);
//! linker.func_wrap("host", "note", |mut caller: Caller<'_, Vec<i32>>, n: i32| caller.data_mut().push(n))?;
//! let mut store = Store::new(&engine, Vec::new())?;
//! let square = linker.instantiate(&mut store, &module)?.get_typed_func::<i32, i32>(&mut store, "square")?;
//! assert_eq!(square.call(&mut store, 12)?, 144);
//! assert_eq!(store.data(), &[12]);
//! # Ok::<(), ppcjit::wasm::Error>(())
//! ```
//!
//! A handle, such as a [`Func`] or a [`Memory`], belongs to the [`Store`] that made it. To use it with another is a
//! programming error, and panics.

mod api;
mod config;
mod error;
mod module;
mod runtime;
pub mod script;
mod translate;
mod types;
mod value;
#[cfg(unix)]
pub mod wasi;

pub use api::{
    AsContext, AsContextMut, Caller, Excerpt, HostResult, IntoFunc, Linker, Store, StoreContext, StoreContextMut,
    TypedFunc, WasmTy, WasmTypes,
};
pub use config::{Config, Engine};
pub use error::{Error, Location, Result, Trap};
pub use module::{ExportType, ImportType, Module};
pub use types::{ExternType, FuncType, GlobalType, MemoryType, Mutability, TableType, ValType};
pub use value::{ExnRef, Extern, ExternRef, Func, Global, Instance, Memory, Table, Tag, Val};
