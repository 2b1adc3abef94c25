//! Why a module was refused, or a call did not return.

use std::fmt;
use std::sync::Arc;

use super::ExnRef;
use crate::jit::InstallError;
use crate::runtime::Fault;

/// The result of anything in this module that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module was refused, or a call did not return. The store stays usable after any.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text could not be parsed. The message shows the line.
    #[error("{0}")]
    Text(String),
    /// A binary is malformed or invalid.
    #[error("{message} (at offset {offset:#x})")]
    Invalid {
        /// What is wrong.
        message: String,
        /// Where in the binary.
        offset: usize,
    },
    /// A module needs a proposal that this engine lacks.
    #[error("the `{proposal}` proposal is not supported (at offset {offset:#x})")]
    Unsupported {
        /// The proposal's name.
        proposal: &'static str,
        /// Where in the binary it is first needed.
        offset: usize,
    },
    /// An import or an export is missing, is defined twice, or has the wrong type.
    #[error("{0}")]
    Link(String),
    /// The host gave a value of the wrong type, or changed a constant.
    #[error("{0}")]
    Mismatch(String),
    /// Something is past a limit.
    #[error("{0}")]
    Limit(String),
    /// The program trapped, at this instruction if it was in one.
    #[error("{0}{at}", at = .1.as_ref().map_or(String::new(), |at| format!(" {at}")))]
    Trap(Trap, Option<Location>),
    /// Nothing caught this exception. A host function throws by returning it.
    #[error("uncaught exception")]
    Exception(ExnRef),
    /// The program asked to exit with this status.
    #[error("exited with status {0}")]
    Exit(i32),
    /// A host function gave an error of its own.
    #[error(transparent)]
    Host(Arc<dyn std::error::Error + Send + Sync>),
    /// The machine or the compiler failed.
    #[error("{0}")]
    Engine(String),
}

impl Error {
    /// Any error or message, for a host function to end a call with.
    pub fn host(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::Host(error.into().into())
    }

    /// The error that was given to [`host`](Self::host), if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        if let Error::Host(error) = self { error.downcast_ref() } else { None }
    }

    /// Its kind, if it is a trap.
    pub fn trap(&self) -> Option<Trap> {
        if let Error::Trap(trap, _) = *self { Some(trap) } else { None }
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Error {
        Error::Trap(trap, None)
    }
}

impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Error {
        Error::Invalid { message: error.message().into(), offset: error.offset() }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::Engine(fault.to_string())
    }
}

impl From<InstallError> for Error {
    fn from(error: InstallError) -> Error {
        match error {
            InstallError::Full(_) | InstallError::TooLarge(_) | InstallError::TooManyHosts(_) => {
                Error::Limit(error.to_string())
            }
            _ => Error::Engine(error.to_string()),
        }
    }
}

macro_rules! traps {
    ($($(#[$doc:meta])* $trap:ident $message:literal,)*) => {
        /// A kind of trap. It displays in the words of the specification's tests.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
        #[non_exhaustive]
        pub enum Trap {
            $($(#[$doc])* #[error($message)] $trap,)*
        }

        impl Trap {
            /// Each at the index that is its code in LIR.
            pub(super) const ALL: &[Trap] = &[$(Trap::$trap),*];
        }
    };
}

traps! {
    /// An `unreachable` instruction ran.
    UnreachableCodeReached "unreachable",
    /// An access went past the end of a memory or a data segment.
    MemoryOutOfBounds "out of bounds memory access",
    /// An access went past the end of a table or an element segment.
    TableOutOfBounds "out of bounds table access",
    /// An indirect call's index was past the end of its table.
    UndefinedElement "undefined element",
    /// An indirect call found a null reference.
    IndirectCallToNull "uninitialized element",
    /// An indirect call found a function of another type.
    BadSignature "indirect call type mismatch",
    /// A quotient or a conversion did not fit.
    IntegerOverflow "integer overflow",
    /// An integer was divided by zero.
    IntegerDivisionByZero "integer divide by zero",
    /// A NaN was converted to an integer.
    BadConversionToInteger "invalid conversion to integer",
    /// A null exception was thrown.
    NullReference "null exception reference",
    /// Calls went deeper than the stack.
    StackOverflow "call stack exhausted",
    /// The call took longer than its time limit.
    Interrupt "timed out",
}

/// An instruction of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Its function's index in the module.
    pub function: u32,
    /// That function's name, if the module gives one.
    pub name: Option<String>,
    /// Its distance from the start of the binary, as `wasm-objdump` shows it.
    pub offset: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "in `{}` (function {})", name.escape_debug(), self.function)?,
            None => write!(f, "in function {}", self.function)?,
        }
        write!(f, " at offset {:#x}", self.offset)
    }
}
