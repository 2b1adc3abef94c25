//! All that the back ends share.

pub(crate) mod assembly;
pub(crate) mod backend;
pub(crate) mod code;
pub(crate) mod convention;
pub(crate) mod decoder;
pub(crate) mod emit;
pub(crate) mod frame;
pub(crate) mod gate;
pub(crate) mod generate;
pub(crate) mod isa;
mod layout;
pub(crate) mod lower;
mod moves;
mod onepass;
mod pool;
mod regalloc;
pub(crate) mod relax;
mod routines;
pub(crate) mod vcode;
mod wholes;
mod wrap;
