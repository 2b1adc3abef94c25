//! The intermediate representation: its types and opcodes, and how functions are built, read, printed and verified.

pub(crate) mod alias;
mod builder;
mod builtin;
mod callee;
pub(crate) mod cfg;
mod cse;
mod error;
mod eval;
mod fold;
mod forms;
mod function;
mod inst;
mod insts;
mod limits;
mod module;
mod op;
mod shuffle;
mod signature;
mod text;
mod types;
mod vector;
mod verify;

pub(crate) use builder::Simplify;
pub use builder::{Builder, Destination, Variable};
pub use builtin::Builtin;
pub use callee::{Callee, GlobalUse};
pub use error::{BuildError, Mistake};
#[cfg(feature = "std")]
pub(crate) use eval::{carrying, eval_vector};
pub(crate) use eval::{eval, overflows};
pub(crate) use fold::wrap;
pub(crate) use forms::Forms;
pub use function::Function;
pub(crate) use function::{Attributes, BlockData, Edge, Holds, SlotData, SlotId, StackLimit};
pub use inst::{Access, Block, CalleeId, Likelihood, MemoryOrder, Region, Trap, Value};
pub(crate) use inst::{Flags, Inst};
pub(crate) use insts::{Insts, Node, TagId};
pub use limits::MAX_SOURCE_BYTES;
pub use module::{Case, Global, Initial, Link, Module};
pub use op::{Op, Shape};
pub(crate) use shuffle::{Pattern, Shuffle};
pub use signature::{CType, Convention, Signature};
#[cfg(feature = "js")]
pub(crate) use text::Names;
pub use text::{ParseError, mnemonics, parse, parse_simplified};
pub use types::{Datum, Type};
pub use vector::{Lanes, VectorOp, VectorShape};
pub(crate) use verify::Verifier;
