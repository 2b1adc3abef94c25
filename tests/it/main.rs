//! The integration tests, as one binary with a module a topic.

mod corpus;
mod support;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "unicorn")]
mod conformance;
mod parser;
mod printer;
