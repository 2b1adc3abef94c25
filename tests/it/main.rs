//! The integration tests, as one binary with a module a topic.

mod corpus;
mod support;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "unicorn")]
mod conformance;
#[cfg(feature = "unicorn")]
mod jit;
#[cfg(feature = "unicorn")]
mod linking;
mod listings;
mod parser;
mod printer;
#[cfg(feature = "unicorn")]
mod report;
