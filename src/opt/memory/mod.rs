//! The passes that remove loads and stores.

mod cells;
mod dead;
mod forward;
mod history;

pub(super) use cells::CellKeeper;
pub(super) use dead::DeadStores;
pub(super) use forward::Forwarder;
