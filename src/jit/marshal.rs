//! Moves typed values to and from the registers and stack slots in which they travel.

use smallvec::SmallVec;

use crate::codegen::convention::{Location, Placer, stack_area};
use crate::lir::{CType, Convention, Datum, Type};
use crate::machine::Engine;
use crate::runtime::{Fault, MemoryFault};
use crate::target::{Abi, Reg, RegClass, Target};

/// Usually few enough that a call allocates nothing.
pub(super) type Args = SmallVec<[Datum; 16]>;

/// The address in `reg`.
pub(super) fn pointer(engine: &dyn Engine, reg: Reg) -> u64 {
    engine.register(reg, Type::pointer(engine.target())).bits() as u64
}

/// The type of all that a call preserves of `reg`.
pub(super) fn whole(target: Target, reg: Reg) -> Type {
    if reg.class() == RegClass::Int { Type::pointer(target) } else { Type::F64 }
}

pub(super) fn stack_pointer(engine: &dyn Engine) -> u64 {
    pointer(engine, engine.target().abi_spec().stack_pointer)
}

/// Sets the registers from which the function at `pointer` may find its data, and gives its first instruction.
pub(super) fn aim_at(engine: &mut dyn Engine, pointer: u64) -> Result<u64, MemoryFault> {
    match engine.target().abi() {
        Abi::SysV | Abi::Eabi => {}
        Abi::Darwin | Abi::ElfV2 => engine.set_register(Reg::int(12), Datum::pointer(engine.target(), pointer)),
        Abi::ElfV1 => {
            engine.set_register(Reg::int(2), engine.load(pointer + 8, Type::I64)?);
            engine.set_register(Reg::int(11), engine.load(pointer + 16, Type::I64)?);
            return Ok(engine.load(pointer, Type::I64)?.bits() as u64);
        }
    }
    Ok(pointer)
}

/// The stack that a caller sets aside to pass `args`.
pub(super) fn call_area(target: Target, convention: Convention, args: &[Datum]) -> u64 {
    u64::from(target.abi_spec().first_stack_arg)
        + u64::from(stack_area(target, convention, args.iter().map(|arg| arg.ty())))
}

/// Where a function finds its return address on entry, if not where a call instruction leaves it.
fn return_slot(engine: &dyn Engine, convention: Convention) -> Option<u64> {
    let target = engine.target();
    let in_frame = convention == Convention::Trace && target.abi_spec().pushed_by_call == 0;
    in_frame.then(|| stack_pointer(engine) + u64::from(target.abi_spec().link_slot))
}

/// Leaves `address` for a function to return to.
pub(super) fn put_return(engine: &mut dyn Engine, convention: Convention, address: u64) -> Result<(), Fault> {
    if let Some(slot) = return_slot(engine, convention) {
        engine.store(slot, Datum::pointer(engine.target(), address))?;
    }
    engine.push_return(address)
}

/// Takes the address that a function which has just been entered would return to.
pub(super) fn take_return(engine: &mut dyn Engine, convention: Convention) -> Result<u64, Fault> {
    match return_slot(engine, convention) {
        Some(slot) => Ok(engine.load(slot, Type::pointer(engine.target()))?.bits() as u64),
        None => engine.pop_return(),
    }
}

/// Reads the next value from where `placer` says, with the stack as it is on entry to a function.
#[inline]
fn take(engine: &dyn Engine, placer: &mut Placer<'_>, ty: Type) -> Result<Datum, MemoryFault> {
    let mut bits = 0;
    for (part, shift) in placer.split(ty) {
        let datum = match placer.place(part) {
            Location::Reg(reg) => engine.register(reg, part),
            Location::Stack(offset) => engine.load(stack_pointer(engine) + u64::from(offset), part)?,
        };
        if part == ty {
            return Ok(datum);
        }
        bits |= datum.bits() << shift;
    }
    Ok(Datum::from_bits(ty, bits))
}

/// The reverse of [`take`]. C's code may rely on how an `i` is extended, as a `ty`.
#[inline]
fn put(engine: &mut dyn Engine, placer: &mut Placer<'_>, value: Datum, ty: Option<CType>) -> Result<(), MemoryFault> {
    let value = match (value, ty) {
        (Datum::I32(x), Some(ty)) if engine.target().abi_spec().extends_ints => {
            Datum::I64(if ty == CType::U32 { (x as u32).into() } else { x.into() })
        }
        _ => value,
    };
    for (part, shift) in placer.split(value.ty()) {
        let datum = if part == value.ty() { value } else { Datum::from_bits(part, value.bits() >> shift) };
        match placer.place(part) {
            Location::Reg(reg) => engine.set_register(reg, datum),
            Location::Stack(offset) => engine.store(stack_pointer(engine) + u64::from(offset), datum)?,
        }
    }
    Ok(())
}

/// Adds to `args` what code has just passed to a function or an exit.
pub(super) fn take_args(
    engine: &dyn Engine,
    convention: Convention,
    types: &[Type],
    args: &mut Args,
) -> Result<(), MemoryFault> {
    let mut placer = Placer::args(engine.target(), convention);
    types.iter().try_for_each(|&ty| take(engine, &mut placer, ty).map(|arg| args.push(arg)))
}

/// Leaves `args` where a function finds them.
pub(super) fn put_args(
    engine: &mut dyn Engine,
    convention: Convention,
    args: &[Datum],
    types: &[CType],
) -> Result<(), MemoryFault> {
    let mut placer = Placer::args(engine.target(), convention);
    // The trace convention is ours alone, and keeps an `i` on the stack as it is.
    let ty = |index: usize| types.get(index).copied().filter(|_| convention == Convention::C);
    args.iter().enumerate().try_for_each(|(index, &arg)| put(engine, &mut placer, arg, ty(index)))
}

/// Takes what a function has just returned.
pub(super) fn take_result(engine: &mut dyn Engine, ty: Option<Type>) -> Result<Option<Datum>, MemoryFault> {
    let Some(ty) = ty else { return Ok(None) };
    engine.receive_result(ty);
    take(engine, &mut Placer::results(engine.target()), ty).map(Some)
}

/// Leaves `result` where a function returns it.
pub(super) fn put_result(engine: &mut dyn Engine, result: Option<Datum>, ty: Option<CType>) -> Result<(), MemoryFault> {
    let Some(result) = result else { return Ok(()) };
    let mut placer = Placer::results(engine.target());
    put(engine, &mut placer, result, ty)?;
    engine.deliver_result(result.ty());
    Ok(())
}
