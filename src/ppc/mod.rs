//! The PowerPC back end.

mod branch;
mod isa;

pub(crate) use isa::isa;
