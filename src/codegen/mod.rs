//! All that the back ends share.

pub(crate) mod code;
pub(crate) mod convention;
pub(crate) mod isa;
