//! Why a run did not finish.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::error::Error;
use core::fmt;

use super::MemoryFault;
use crate::lir::{Datum, Signature, Trap, Type};

/// What stopped a run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The program stopped itself.
    #[error(transparent)]
    Trap(#[from] Trap),
    /// It used memory that is not there.
    #[error(transparent)]
    Memory(#[from] MemoryFault),
    /// Its calls or frames outgrew the stack.
    #[error("stack overflow")]
    StackOverflow,
    /// It was stopped for running too long.
    #[error("timed out")]
    Timeout,
    /// It freed this address, which is not that of a live allocation.
    #[error("free of address {0:#x}, which is not allocated")]
    BadFree(u64),
    /// Nothing has this name.
    #[error("unknown function `{0}`")]
    UnknownFunction(String),
    /// It called the global of this name, which holds no function.
    #[error("global `{0}` is not a function")]
    NotAFunction(String),
    /// A call through a global needed this small piece of code, for which there was no room.
    #[error("the code cache is too full for `{0}`")]
    CacheFull(String),
    /// A function was called with arguments that it does not take.
    #[error("arguments {} were given where {} are needed", Signature::new(found, None), Signature::new(expected, None))]
    WrongArguments {
        /// The types of the parameters.
        expected: Vec<Type>,
        /// The types of the arguments.
        found: Vec<Type>,
    },
    /// A function was called for a result that it does not give.
    #[error("{} was expected from a function that gives {}", describe(*expected), describe(*found))]
    WrongResult {
        /// What the caller asked for.
        expected: Option<Type>,
        /// What the function gives.
        found: Option<Type>,
    },
    /// A call through a global differs from its function, and one of the two has several results.
    #[error("a call as `{called}` reached a function that is `{defined}`, and with several results the two must match")]
    WrongSignature {
        /// What the caller passes and expects.
        called: Signature,
        /// What the function takes and gives.
        defined: Signature,
    },
    /// A function that was expected to return left through the exit with this number.
    #[error("left through exit {0}, which is not linked")]
    Exited(u32),
    /// A host function gave an error of its own, made by [`RunError::custom`].
    #[error(transparent)]
    Custom(CustomError),
    /// The engine failed, or a host function broke its signature.
    #[error("{0}")]
    Host(String),
}

fn describe(result: Option<Type>) -> String {
    result.map_or("no result".into(), |ty| alloc::format!("a result of type `{ty}`"))
}

/// A client's error. It equals only its own clones.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct CustomError(Arc<dyn Error + Send + Sync>);

impl PartialEq for CustomError {
    fn eq(&self, other: &CustomError) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for CustomError {}

impl From<fmt::Error> for Fault {
    fn from(_: fmt::Error) -> Fault {
        Fault::Host("the program's output could not be written".into())
    }
}

/// Checks that `args` suit `signature`.
pub(crate) fn check_arguments(signature: &Signature, args: &[Datum]) -> Result<(), Fault> {
    let found = args.iter().map(|arg| arg.ty());
    if found.clone().eq(signature.params().iter().copied()) {
        return Ok(());
    }
    Err(Fault::WrongArguments { expected: signature.params().into(), found: found.collect() })
}

/// A [`Fault`], and where it happened if that is known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct RunError {
    /// What went wrong.
    pub cause: Fault,
    /// The name of the function that was running.
    pub function: Option<String>,
    /// The tag of the instruction at fault, which for LIR text is its line.
    pub tag: Option<u64>,
}

impl RunError {
    /// `cause`, at the instruction of `function` that has `tag`.
    pub fn at(cause: impl Into<Fault>, function: &str, tag: impl Into<Option<u64>>) -> RunError {
        RunError { cause: cause.into(), function: Some(function.into()), tag: tag.into() }
    }

    /// Any error or message, for a host function to end a run with.
    pub fn custom(error: impl Into<Box<dyn Error + Send + Sync>>) -> RunError {
        Fault::Custom(CustomError(error.into().into())).into()
    }

    /// The error that was given to [`custom`](Self::custom), if it is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        let Fault::Custom(CustomError(error)) = &self.cause else { return None };
        error.downcast_ref()
    }
}

impl<Cause: Into<Fault>> From<Cause> for RunError {
    fn from(cause: Cause) -> RunError {
        RunError { cause: cause.into(), function: None, tag: None }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        match (&self.function, self.tag) {
            (Some(function), Some(tag)) => write!(f, " (in `{function}`, at tag {tag})"),
            (Some(function), None) => write!(f, " (in `{function}`)"),
            (None, _) => Ok(()),
        }
    }
}
