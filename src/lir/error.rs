//! What can be wrong with a function.

use alloc::string::String;

use super::{Block, Op, Type, Value};

/// The first mistake made while building a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} (in `{function}`, at tag {tag})")]
#[non_exhaustive]
pub struct BuildError {
    /// The function's name.
    pub function: String,
    /// The tag of the instruction at fault.
    pub tag: u64,
    /// What is wrong.
    pub cause: Mistake,
}

/// The kinds of mistake. Operands count from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Mistake {
    #[error("operand {operand} has type {found}, but must have type {expected}")]
    WrongType { operand: usize, expected: Type, found: Type },
    #[error("{found} operands were given where {expected} are needed")]
    WrongCount { expected: usize, found: usize },
    #[error("{op:?} is not defined on type {ty}")]
    NoSuchForm { op: Op, ty: Type },
    #[error("{op:?} cannot be made by this method")]
    WrongMethod { op: Op },
    #[error("a value, block, region or callee does not belong to this function")]
    Foreign,
    #[error("the function has no argument {0}")]
    NoSuchArgument(usize),
    #[error("a tail call must give the result that its caller gives")]
    TailCallResult,
    #[error("a tail call must have the convention that its caller has")]
    TailCallConvention,
    #[error("block {0} has ended, and no other has been started")]
    BlockEnded(Block),
    #[error("block {0} does not end in a jump, return or exit")]
    Unterminated(Block),
    #[error("block {0} is jumped to, but was never started")]
    Unstarted(Block),
    #[error("no jump may lead to the entry block")]
    JumpToEntry,
    #[error("the exits numbered {0} pass different types")]
    ExitTypes(u32),
    #[error("only a load can be `const`")]
    ConstStore,
    #[error("a part of a call's result does not directly follow the call")]
    StrayCallPart,
    #[error("block {0} was started twice")]
    Restarted(Block),
    #[error("{0} is used where its definition may not have run")]
    NotDominated(Value),
    #[error("the function has more than {limit} {what}")]
    TooMany { what: &'static str, limit: u64 },
}
