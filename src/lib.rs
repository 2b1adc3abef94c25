//! A PowerPC-first JIT back end for a nanojit-style LIR.
//!
//! | Step | With |
//! |---|---|
//! | Make a function | [`lir::Builder`], or [`lir::parse`] for text |
//! | Compile it for a [`Target`] | [`compile()`], or a [`Compiler`] for many |
//! | Install, link and call it | [`jit`] |
//! | Check or read it | [`interp`], [`report`], [`timing`] |
//!
//! Without default features the crate is the builder, compiler and code cache. That is `no_std`, and builds no C.

#![cfg_attr(not(feature = "std"), no_std)]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(all(test, not(feature = "std")))]
extern crate std;

mod entity;
mod named;
mod options;
#[cfg(test)]
mod random;

pub mod target;

pub mod lir;

pub mod runtime;

#[cfg(feature = "std")]
pub mod interp;
mod opt;

mod codegen;

mod ppc;
#[path = "../x86/mod.rs"]
mod x86;

#[cfg(feature = "js")]
pub mod js;

mod compile;
mod footprint;

#[cfg(feature = "std")]
pub mod timing;

#[cfg(feature = "jit")]
#[cfg_attr(not(feature = "unicorn"), allow(dead_code, reason = "the host may have no engine"))]
mod machine;

pub mod jit;
#[cfg(feature = "object")]
pub mod object;

#[cfg(feature = "gdb")]
#[allow(unsafe_code, reason = "gdb finds symbols by name, and follows a list of raw pointers")]
pub mod gdb;
#[cfg(feature = "std")]
mod runner;

pub mod report;

#[cfg(any(feature = "capi", test))]
#[allow(unsafe_code, reason = "C passes raw pointers")]
mod capi;
#[cfg(feature = "fuzz")]
pub mod fuzz;
#[cfg(feature = "std")]
pub mod icemaker;
#[cfg(feature = "vm")]
pub mod vm;
#[cfg(feature = "wasm")]
pub mod wasm;

pub use codegen::code::Code;
pub use compile::{CompileError, Compiler, NotBuilt, compile};
pub use named::UnknownName;
pub use opt::Linking;
pub use options::{OptLevel, Options, Pass};
pub use target::Target;

#[cfg(all(doctest, feature = "unicorn"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "unicorn"))]
#[doc = include_str!("../docs/live-code.md")]
struct LiveCode;
