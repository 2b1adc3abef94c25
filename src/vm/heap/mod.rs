//! Values, and the one block of memory that holds all that generated code touches.

mod allocator;
mod arena;
mod collect;
pub mod layout;
mod value;

pub use allocator::{Heap, SMALL};
pub use arena::Arena;
pub use value::{Ref, Tag, Value};
