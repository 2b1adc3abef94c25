//! All that the back ends share.

pub(crate) mod assembly;
pub(crate) mod code;
pub(crate) mod convention;
pub(crate) mod isa;
mod pool;
pub(crate) mod relax;
