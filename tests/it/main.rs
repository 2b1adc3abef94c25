//! The integration tests, as one binary with a module a topic.

mod corpus;
#[allow(unsafe_code, reason = "it is an allocator")]
mod heap;
mod support;

#[cfg(feature = "unicorn")]
mod bits;
#[cfg(feature = "unicorn")]
mod board;
mod c;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod cli;
#[cfg(feature = "unicorn")]
mod conformance;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod consoles;
mod contexts;
#[cfg(feature = "unicorn")]
mod dispatch;
mod footprint;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod fuzz;
#[cfg(feature = "unicorn")]
mod generator;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod globals;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod handles;
#[cfg(feature = "std")]
mod icemaker;
mod imports;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod jit;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod js;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod limits;
#[cfg(feature = "unicorn")]
mod linking;
mod listings;
#[cfg(feature = "unicorn")]
mod live;
#[cfg(all(feature = "fuzz", feature = "unicorn"))]
mod live_model;
#[cfg(feature = "unicorn")]
mod machine;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod machines;
#[cfg(native_engine)]
#[allow(unsafe_code, reason = "it forks, and calls generated code")]
mod native;
#[cfg(feature = "object")]
mod objects;
#[cfg(feature = "unicorn")]
mod operations;
#[cfg(feature = "unicorn")]
mod optimiser;
#[cfg(feature = "unicorn")]
mod outline;
#[cfg(all(feature = "cli", feature = "unicorn", target_os = "linux"))]
mod outputs;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod page;
mod parser;
mod printer;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod profile;
#[cfg(feature = "unicorn")]
mod recompiler;
mod records;
#[cfg(feature = "unicorn")]
mod report;
#[cfg(feature = "unicorn")]
mod sandbox;
#[cfg(native_engine)]
#[allow(unsafe_code, reason = "it calls generated code")]
mod threads;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod tutorial;
#[cfg(all(feature = "cli", feature = "unicorn"))]
mod vm;
#[cfg(all(feature = "cli", feature = "unicorn", unix))]
mod wasm;
#[cfg(all(feature = "cli", not(feature = "unicorn"), native_engine))]
mod without_unicorn;
