//! The integration tests, as one binary with a module a topic.

mod corpus;
mod support;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "unicorn")]
mod conformance;
#[cfg(feature = "unicorn")]
mod dispatch;
#[cfg(feature = "cli")]
mod fuzz;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod jit;
#[cfg(feature = "unicorn")]
mod linking;
mod listings;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod machines;
mod parser;
mod printer;
#[cfg(feature = "unicorn")]
mod recompiler;
#[cfg(feature = "unicorn")]
mod report;
#[cfg(any(feature = "unicorn", feature = "native"))]
mod tutorial;
