//! Moves typed values to and from the registers and stack slots in which they travel.

use alloc::vec::Vec;

use crate::codegen::convention::{Location, Placer, parts};
use crate::lir::{Datum, Type};
use crate::machine::Engine;
use crate::runtime::MemoryFault;
use crate::target::{Reg, Target};

/// The address in `reg`.
pub(super) fn pointer(engine: &dyn Engine, reg: Reg) -> u64 {
    engine.register(reg, Type::pointer(engine.target())).bits() as u64
}

pub(super) fn stack_pointer(engine: &dyn Engine) -> u64 {
    pointer(engine, engine.target().abi().stack_pointer)
}

/// The stack that a caller sets aside to pass arguments of `types`.
pub(super) fn call_area(target: Target, types: &[Type]) -> u64 {
    let mut placer = Placer::args(target);
    for part in types.iter().flat_map(|&ty| parts(target, ty)) {
        placer.place(part);
    }
    u64::from(target.abi().first_stack_arg) + u64::from(placer.stack_bytes())
}

/// Reads values of `types` from where `placer` says, with the stack as it is on entry to a function.
pub(super) fn take(engine: &dyn Engine, mut placer: Placer, types: &[Type]) -> Result<Vec<Datum>, MemoryFault> {
    let take_one = |&ty: &Type| {
        let mut bits = 0;
        for (index, part) in (0..).zip(parts(engine.target(), ty)) {
            let datum = match placer.place(part) {
                Location::Reg(reg) => engine.register(reg, part),
                Location::Stack(offset) => engine.load(stack_pointer(engine) + u64::from(offset), part)?,
            };
            bits |= datum.bits() << (index * part.bits());
        }
        Ok(Datum::from_bits(ty, bits))
    };
    types.iter().map(take_one).collect()
}

/// The reverse of [`take`].
pub(super) fn put(engine: &mut dyn Engine, mut placer: Placer, values: &[Datum]) -> Result<(), MemoryFault> {
    for value in values {
        for (index, part) in (0..).zip(parts(engine.target(), value.ty())) {
            let datum = Datum::from_bits(part, value.bits() >> (index * part.bits()));
            match placer.place(part) {
                Location::Reg(reg) => engine.set_register(reg, datum),
                Location::Stack(offset) => engine.store(stack_pointer(engine) + u64::from(offset), datum)?,
            }
        }
    }
    Ok(())
}

/// Takes what a function has just returned.
pub(super) fn take_result(engine: &mut dyn Engine, ty: Option<Type>) -> Result<Option<Datum>, MemoryFault> {
    let Some(ty) = ty else { return Ok(None) };
    engine.receive_result(ty);
    Ok(take(engine, Placer::results(engine.target()), &[ty])?.pop())
}

/// Leaves `result` where a function returns it.
pub(super) fn put_result(engine: &mut dyn Engine, result: Option<Datum>) -> Result<(), MemoryFault> {
    let Some(result) = result else { return Ok(()) };
    let placer = Placer::results(engine.target());
    put(engine, placer, &[result])?;
    engine.deliver_result(result.ty());
    Ok(())
}
