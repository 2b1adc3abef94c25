//! Icemaker: generates a bytecode VM from a description of its types, conversions and operations.
//!
//! It needs only `std`, so a build script can run it, and the code that it generates needs no crate either.
//! `docs/icemaker.md` describes the language.

mod description;
mod emit;
mod parse;
mod routes;
mod scanner;

use std::fmt;

/// A mistake in a description.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// Where it is, from 1.
    pub line: usize,
    /// What is wrong.
    pub cause: String,
}

impl Mistake {
    fn new<T>(line: usize, cause: impl Into<String>) -> Result<T, Mistake> {
        Err(Mistake { line, cause: cause.into() })
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for Mistake {}

/// The Rust for the VM that `description` describes.
///
/// ```
/// let description = "
///     pass run [[ fn run(instruction: Instruction, registers: &mut [i64]) { $dispatch } ]]
///     type int register { run reads [[ registers[$ as usize] ]] writes [[ registers[$ as usize] = $$ ]] }
///     operation Negate { impl int(int x) [[ $$ = -x; ]] }";
/// assert!(ppcjit::icemaker::generate(description)?.contains("Opcode::Negate =>"));
/// # Ok::<(), ppcjit::icemaker::Mistake>(())
/// ```
pub fn generate(description: &str) -> Result<String, Mistake> {
    let text = description.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    parse::parse(&text).map(|description| emit::emit(&description))
}
