//! The x86 back end, for 32 and 64 bits.

#[cfg(feature = "std")]
mod decode;
mod isa;

pub(crate) use isa::isa;
