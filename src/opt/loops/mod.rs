//! The passes that work on loops.

mod affine;
mod cost;
mod count;
mod hoist;
mod induction;
mod invariant;
mod peel;
mod reassociate;
mod rotate;
mod stream;
mod unroll;

pub(super) use affine::with_int;
pub(super) use hoist::Hoister;
pub(super) use induction::Reducer;
pub(super) use invariant::Invariants;
pub(super) use peel::Peeler;
pub(super) use reassociate::Reassociator;
pub(super) use rotate::Rotator;
pub(super) use stream::Streamer;
pub(super) use unroll::Unroller;
