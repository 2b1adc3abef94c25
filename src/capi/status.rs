//! Errors as C sees them.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use core::fmt::Display;

use crate::jit::InstallError;
use crate::lir::{BuildError, ParseError};
use crate::runtime::Fault;
use crate::{CompileError, NotBuilt, UnknownName};

/// How a call went. A number never changes its meaning, and later versions may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[cfg_attr(not(feature = "native"), allow(dead_code, reason = "only the engine gives some"))]
pub enum Status {
    /// It worked.
    Ok = 0,
    /// The code left through an exit that is not linked.
    Exited = 1,
    /// A handle is null, stale or of another kind.
    BadHandle = 2,
    /// Another argument is wrong, or the session cannot do this now.
    Misuse = 3,
    /// The LIR could not be parsed, built or compiled.
    BadLir = 4,
    /// The code cache refused to install, define or link.
    Refused = 5,
    /// The code memory is full.
    Full = 6,
    /// A name or a global means no function.
    Undefined = 7,
    /// The code divided by zero, overflowed a division or ran a `trap`.
    Trap = 8,
    /// The code used memory that is not there.
    Fault = 9,
    /// The code outgrew its stack.
    StackOverflow = 10,
    /// The code ran past the `timeout` setting.
    Timeout = 11,
    /// A host function failed.
    Host = 12,
    /// This build or this system cannot do it.
    System = 13,
    /// The library has a bug. The session can now only be deleted.
    Internal = 14,
    /// The session would pass its `heap-limit`.
    NoMemory = 15,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub status: Status,
    pub message: String,
}

/// It is boxed, so that a result fits in registers.
pub type Failure = Box<Cause>;

pub type Fallible<T = ()> = Result<T, Failure>;

#[cold]
pub fn stale(kind: &str) -> Failure {
    Status::BadHandle.because(format_args!("the handle is not that of a live {kind} of this session"))
}

impl Status {
    #[cold]
    pub(super) fn because(self, message: impl Display) -> Failure {
        self.explained(&message)
    }

    #[inline(never)]
    fn explained(self, message: &dyn Display) -> Failure {
        Box::new(Cause { status: self, message: message.to_string() })
    }

    pub(super) fn of(fault: &Fault) -> Status {
        match fault {
            Fault::Trap(_) => Status::Trap,
            Fault::Memory(_) | Fault::BadFree(_) => Status::Fault,
            Fault::StackOverflow => Status::StackOverflow,
            Fault::Timeout => Status::Timeout,
            Fault::UnknownFunction(_) | Fault::NotAFunction(_) => Status::Undefined,
            Fault::CacheFull(_) => Status::Full,
            Fault::WrongArguments { .. } | Fault::WrongResult { .. } | Fault::WrongSignature { .. } => Status::Misuse,
            Fault::Custom(_) => Status::Host,
            _ => Status::System,
        }
    }
}

macro_rules! failure_from {
    ($($error:ty => $status:ident),*) => {$(
        impl From<$error> for Failure {
            #[cold]
            fn from(error: $error) -> Failure {
                Status::$status.because(error)
            }
        }
    )*};
}

failure_from!(NotBuilt => System, UnknownName => Misuse, ParseError => BadLir, BuildError => BadLir, CompileError => BadLir);

impl From<InstallError> for Failure {
    #[cold]
    fn from(error: InstallError) -> Failure {
        if matches!(error, InstallError::Full(_)) { Status::Full } else { Status::Refused }.because(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Status::of(&fault).because(fault)
    }
}
