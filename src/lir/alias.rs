//! Whether two accesses may touch the same bytes, from their regions, bases and offsets.

use super::{Flags, Function, Inst, Op, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    None,
    /// The same bytes, as the same type, and neither is volatile.
    Exact,
    Possible,
}

/// How the load or store `access` stands to `other`: another such, a barrier, or what a call writes. The two bases are
/// taken to have been computed on the same iteration of any loop.
pub(crate) fn overlap(function: &Function, other: &Inst, access: &Inst) -> Overlap {
    let (Some((other_base, other_bytes)), Some((base, bytes))) = (other.footprint(), access.footprint()) else {
        let spares = other.op == Op::Call && !touches(&function.callees[other.callee()].writes, access);
        return if spares { Overlap::None } else { Overlap::Possible };
    };
    let is_slot = |base| function.insts[base].op == Op::Slot;
    if !other.access().region.overlaps(access.access().region) {
        return Overlap::None;
    }
    if other_base != base {
        return if is_slot(other_base) && is_slot(base) { Overlap::None } else { Overlap::Possible };
    }
    // Addresses may wrap at 32 bits, so distances do.
    let distance = access.access().offset.wrapping_sub(other.access().offset) as u32;
    if distance == 0
        && (other.ty, other_bytes) == (access.ty, bytes)
        && !(other.flags | access.flags).contains(Flags::VOLATILE)
    {
        Overlap::Exact
    } else if distance >= other_bytes && distance.wrapping_neg() >= bytes {
        Overlap::None
    } else {
        Overlap::Possible
    }
}

/// Whether `call` may read the bytes of `access`.
pub(crate) fn reads(function: &Function, call: &Inst, access: &Inst) -> bool {
    touches(&function.callees[call.callee()].reads, access)
}

fn touches(regions: &[Region], access: &Inst) -> bool {
    regions.iter().any(|region| region.overlaps(access.access().region))
}
