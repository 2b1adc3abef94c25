//! What can be wrong with a function.

use alloc::string::String;

use super::{Block, MemoryOrder, Op, Type, Value};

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
pub enum Mistake {
    /// An operand has the wrong type.
    #[error("operand {operand} has type {found}, but must have type {expected}")]
    WrongType {
        /// Which one.
        operand: usize,
        /// The type that is needed.
        expected: Type,
        /// The type that it has.
        found: Type,
    },
    /// A call, jump or return passes too many values, or too few.
    #[error("{found} operands were given where {expected} are needed")]
    WrongCount {
        /// How many are needed.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// The opcode table has no such pair.
    #[error("{op:?} is not defined on type {ty}")]
    NoSuchForm {
        /// The operation.
        op: Op,
        /// Its controlling type.
        ty: Type,
    },
    /// The table of vector operations has no such pair.
    #[error("{op:?} is not defined on {lanes}")]
    NoSuchLanes {
        /// The operation.
        op: super::VectorOp,
        /// The lanes that it was given.
        lanes: super::Lanes,
    },
    /// An operation was given to a method for another shape, as a load to `binary`.
    #[error("{op:?} cannot be made by this method")]
    WrongMethod {
        /// The operation.
        op: Op,
    },
    /// A handle came from another builder, or names an instruction with no result.
    #[error("a value, block, region or callee does not belong to this function")]
    Foreign,
    /// This index is past the parameters of the function or block.
    #[error("the function has no argument {0}")]
    NoSuchArgument(usize),
    /// A tail call's callee has another result type.
    #[error("a tail call must give the result that its caller gives")]
    TailCallResult,
    /// A tail call's callee has another convention.
    #[error("a tail call must have the convention that its caller has")]
    TailCallConvention,
    /// An instruction came after the end of this block.
    #[error("block {0} has ended, and no other has been started")]
    BlockEnded(Block),
    /// The function was finished with this block open.
    #[error("block {0} does not end in a jump, return or exit")]
    Unterminated(Block),
    /// This block can be reached, and has no instructions.
    #[error("block {0} is jumped to, but was never started")]
    Unstarted(Block),
    /// An edge leads back to the first block.
    #[error("no jump may lead to the entry block")]
    JumpToEntry,
    /// Exits that share this number differ in their values or cases.
    #[error("the exits numbered {0} pass different types")]
    ExitTypes(u32),
    /// A function with several results has an exit.
    #[error("a function with several results must end by returning them, and cannot exit")]
    ExitWithResults,
    /// This index is past the results of the latest call that has several.
    #[error("no call with several results has given a result {0}")]
    NoSuchResult(usize),
    /// Patchable constants that share this number start with different values.
    #[error("the patchable constants numbered {0} have different values")]
    ConstantValues(u32),
    /// A stack limit is not where a prologue can read it, or there are two.
    #[error("a function has one stack limit, an aligned word that its first argument or a pinned register points to")]
    StackLimit,
    /// A store was marked constant.
    #[error("only a load can be `const`")]
    ConstStore,
    /// An atomic load was to release, or an atomic store to acquire.
    #[error("{op:?} cannot be `{order}`")]
    WrongOrder {
        /// The operation.
        op: Op,
        /// The order that it was given.
        order: MemoryOrder,
    },
    /// An atomic operation is wider than a pointer.
    #[error("a 32-bit target has no {op:?} of 64 bits")]
    WideAtomic {
        /// The operation.
        op: Op,
    },
    /// A pass parted a call from its further results. A client cannot cause this.
    #[error("a part of a call's result does not directly follow the call")]
    StrayCallPart,
    /// This block already has instructions.
    #[error("block {0} was started twice")]
    Restarted(Block),
    /// Some path reaches a use of this value without passing its definition.
    #[error("{0} is used where its definition may not have run")]
    NotDominated(Value),
    /// The function is past one of the stated limits.
    #[error("the function has more than {limit} {what}")]
    TooMany {
        /// What there is too much of.
        what: &'static str,
        /// The most that there may be.
        limit: u64,
    },
}
