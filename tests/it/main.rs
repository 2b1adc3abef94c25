//! The integration tests, as one binary with a module a topic.

mod corpus;
mod support;

mod parser;
mod printer;
