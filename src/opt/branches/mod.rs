//! The passes that remove branches, and take work off the paths that do not need it.

mod convert;
mod sink;
mod thread;

pub(super) use convert::IfConverter;
pub(super) use sink::Sinker;
pub(super) use thread::Threader;
