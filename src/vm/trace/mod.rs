//! The tracing JIT.
//!
//! Traces keep no stack of their own. Each takes the arena, a frame and some fuel, and ends by going to another: a call
//! and a return are jumps, over the interpreter's own frames. Between traces all live values are in those frames, so
//! any instruction can be an *anchor*, where a trace starts with no knowledge of what came before.

mod calls;
mod comparisons;
mod elements;
mod engine;
mod exits;
mod helpers;
mod memory;
mod monitor;
mod natives;
mod numbers;
mod objects;
mod recorder;
mod state;
mod variables;

pub use monitor::Monitor;
pub use recorder::Recorder;

use crate::lir::{Convention, Signature, Type};
use crate::{Options, Target};

#[derive(Clone, Debug)]
pub struct Settings {
    pub emulated: Option<Target>,
    pub options: Options,
    pub hotness: Option<u32>,
    pub code_limit: u64,
    pub counts: bool,
    pub lists: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            emulated: None,
            options: Options::default(),
            hotness: None,
            code_limit: 16 << 20,
            counts: false,
            lists: false,
        }
    }
}

/// The arena, the frame, and how many more bytecodes may run before the host must look at the interrupt flag.
fn signature(target: Target) -> Signature {
    Signature::new(&[Type::pointer(target), Type::pointer(target), Type::I32], None).with_convention(Convention::Trace)
}
