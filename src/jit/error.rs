//! Why code could not be installed or linked.

use alloc::boxed::Box;
use alloc::string::String;

use super::{Exit, FragmentId};
use crate::compile::CompileError;
use crate::lir::Signature;
use crate::target::Target;

/// Why code could not be installed or freed, or an exit linked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum InstallError {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("`{function}` was compiled for {found}, not for {expected}")]
    WrongTarget { function: String, expected: Target, found: Target },
    #[error("the code cache is too full for `{0}`")]
    Full(String),
    #[error("there are too many host functions to define `{0}`")]
    TooManyHosts(String),
    #[error("`{0}` is not generated code, so it must have the C convention")]
    WrongConvention(String),
    #[error("`{function}` cannot go at offset {offset:#x}, which is unaligned, taken or outside the code space")]
    BadPlace { function: String, offset: u64 },
    #[error("`{0}` is so large that its calls or exits do not reach its end")]
    TooLarge(String),
    #[error("`{caller}` calls `{callee}{called}`, which is defined as `{callee}{defined}`")]
    WrongCall { caller: String, callee: String, called: Box<Signature>, defined: Box<Signature> },
    #[error("{0} has been freed, or was never in this code cache")]
    UnknownFragment(FragmentId),
    #[error("`{function}` has no exit {exit}")]
    UnknownExit { function: String, exit: Exit },
    #[error("exit {exit} of `{function}` needs a target with the signature {expected}, but is linked to {found}")]
    WrongLink { function: String, exit: Exit, expected: Box<Signature>, found: Box<Signature> },
    #[error("a global is to hold `{0}`, which is not defined")]
    UnknownName(String),
    #[error("a link names function {0}, which the module does not have")]
    UnknownIndex(usize),
}
