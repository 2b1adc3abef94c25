//! The calls that add instructions to a unit. They name opcodes and types as LIR text does.

use alloc::format;
use alloc::vec::Vec;
use core::ffi::c_char;

use super::data::{array, parse_signature, parse_type, string};
use super::draft::{Item, Label, ValueHandle, emit, mistake};
use super::status::Fallible;
use super::unit::UnitHandle;
use crate::lir::{Datum, Likelihood, Type, Value};

fn made(value: Value) -> Fallible<Option<Item>> {
    Ok(Some(Item::Value(value)))
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn optional<'a>(text: *const c_char, what: &str) -> Fallible<&'a str> {
    // SAFETY: the caller's promise.
    if text.is_null() { Ok("") } else { unsafe { string(text, what) } }
}

/// Marks the instructions that follow, with a line or a guest address, say. Messages and listings show it.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_tag(unit: UnitHandle, tag: u64) {
    emit(unit, |draft, _| {
        draft.tag = tag;
        draft.builder.set_tag(tag);
        Ok(None)
    });
}

/// The function's argument number `index`.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_arg(unit: UnitHandle, index: usize) -> ValueHandle {
    emit(unit, |draft, _| made(draft.builder.arg(index)))
}

/// A constant of type "i", "q" or "p", from the low bits of `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_integer(unit: UnitHandle, r#type: *const c_char, value: i64) -> ValueHandle {
    // SAFETY: the client's promise.
    emit(unit, |draft, _| match parse_type(unsafe { string(r#type, "type") }?, draft.target)? {
        ty if ty.is_int() => made(draft.builder.constant(Datum::from_bits(ty, value as u128))),
        ty => Err(mistake(format!("{ty} is not an integer type"))),
    })
}

/// A constant of type "f" or "d".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_real(unit: UnitHandle, r#type: *const c_char, value: f64) -> ValueHandle {
    // SAFETY: the client's promise.
    emit(unit, |draft, _| match parse_type(unsafe { string(r#type, "type") }?, draft.target)? {
        Type::F32 => made(draft.builder.constant(value as f32)),
        Type::F64 => made(draft.builder.constant(value)),
        ty => Err(mistake(format!("{ty} is not f or d"))),
    })
}

/// A constant of type "f4".
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_float4(unit: UnitHandle, x: f32, y: f32, z: f32, w: f32) -> ValueHandle {
    emit(unit, |draft, _| made(draft.builder.constant([x, y, z, w])))
}

/// The address of `bytes` bytes in the frame. A slot that is only loaded and stored is a variable, kept in a register.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_slot(unit: UnitHandle, bytes: u32) -> ValueHandle {
    emit(unit, |draft, _| made(draft.builder.slot(bytes)))
}

/// An operation or conversion of one operand, such as "negi" or "i2d".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_unary(unit: UnitHandle, opcode: *const c_char, x: ValueHandle) -> ValueHandle {
    emit(unit, |draft, opcodes| {
        // SAFETY: the client's promise.
        let opcode = unsafe { string(opcode, "opcode") }?;
        if let Some(resized) = draft.resize(opcode, x)? {
            return made(resized);
        }
        let (op, x) = draft.applied(opcodes, opcode, x)?;
        made(draft.builder.unary(op, x))
    })
}

/// Arithmetic, a shift or a comparison, such as "addi", "lshq" or "ltup".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_binary(
    unit: UnitHandle,
    opcode: *const c_char,
    x: ValueHandle,
    y: ValueHandle,
) -> ValueHandle {
    emit(unit, |draft, opcodes| {
        // SAFETY: the client's promise.
        let ((op, x), y) = (draft.applied(opcodes, unsafe { string(opcode, "opcode") }?, x)?, draft.value(y)?);
        made(draft.builder.binary(op, x, y))
    })
}

/// `x` if `condition` is not zero, else `y`.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_select(
    unit: UnitHandle,
    condition: ValueHandle,
    x: ValueHandle,
    y: ValueHandle,
) -> ValueHandle {
    emit(unit, |draft, _| {
        let (condition, x, y) = (draft.value(condition)?, draft.value(x)?, draft.value(y)?);
        made(draft.builder.select(condition, x, y))
    })
}

/// A load, such as "ldi" or "lduc2ui". `qualifiers` is null, or words such as "@heap const" or "volatile".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_load(
    unit: UnitHandle,
    opcode: *const c_char,
    base: ValueHandle,
    offset: i32,
    qualifiers: *const c_char,
) -> ValueHandle {
    // SAFETY: the client's promise.
    emit(unit, |draft, opcodes| unsafe {
        let access = draft.access(offset, optional(qualifiers, "qualifiers")?)?;
        made(draft.load(opcodes, string(opcode, "opcode")?, base, access)?)
    })
}

/// A store, such as "sti" or "sti2c", with qualifiers as for a load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_store(
    unit: UnitHandle,
    opcode: *const c_char,
    value: ValueHandle,
    base: ValueHandle,
    offset: i32,
    qualifiers: *const c_char,
) {
    // SAFETY: the client's promise.
    emit(unit, |draft, opcodes| unsafe {
        let access = draft.access(offset, optional(qualifiers, "qualifiers")?)?;
        let ((op, value), base) = (draft.applied(opcodes, string(opcode, "opcode")?, value)?, draft.value(base)?);
        draft.builder.store(op, value, base, access);
        Ok(None)
    });
}

/// Keeps every memory access on its own side of this point.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_barrier(unit: UnitHandle) {
    emit(unit, |draft, _| {
        draft.builder.barrier();
        Ok(None)
    });
}

/// The pointer-sized word in a global.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_get_global(unit: UnitHandle, name: *const c_char) -> ValueHandle {
    // SAFETY: the client's promise.
    emit(unit, |draft, _| made(draft.builder.get_global(unsafe { string(name, "name") }?)))
}

/// Makes a global hold a pointer-sized word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_put_global(unit: UnitHandle, name: *const c_char, word: ValueHandle) {
    emit(unit, |draft, _| {
        // SAFETY: the client's promise.
        let (name, word) = (unsafe { string(name, "name") }?, draft.value(word)?);
        draft.builder.put_global(name, word);
        Ok(None)
    });
}

/// Calls `name`, or if that is null the address that is first in `args`. Gives the result, or 0 if there is none.
/// `qualifiers` is null, or words such as "tail", "global", "variadic" or "reads=@heap writes=none".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_call(
    unit: UnitHandle,
    name: *const c_char,
    signature: *const c_char,
    args: *const ValueHandle,
    count: usize,
    qualifiers: *const c_char,
) -> ValueHandle {
    // SAFETY: the client's promise.
    emit(unit, |draft, _| unsafe {
        let name = (!name.is_null()).then(|| string(name, "name")).transpose()?;
        let signature = parse_signature(string(signature, "signature")?, draft.target)?;
        let args = draft.values(array(args, count, "args")?)?;
        Ok(draft.call(name, signature, &args, optional(qualifiers, "qualifiers")?)?.map(Item::Value))
    })
}

/// A new label, to be placed later.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_label(unit: UnitHandle) -> Label {
    emit(unit, |draft, _| Ok(Some(Item::Label(draft.builder.block()))))
}

/// Places a label here. Control falls through to it.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_place(unit: UnitHandle, label: Label) {
    emit(unit, |draft, _| draft.label(label).map(|block| draft.builder.start(block)).map(|()| None));
}

/// Jumps to a label.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_jump(unit: UnitHandle, label: Label) {
    emit(unit, |draft, _| draft.label(label).map(|block| draft.builder.jump(block)).map(|()| None));
}

/// Jumps if `condition` is not zero. `likelihood` is above 0 if that is usual, below 0 if it is rare, and otherwise 0.
/// A guard is a rare jump to an exit.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_jump_if(unit: UnitHandle, condition: ValueHandle, label: Label, likelihood: i32) {
    let likelihood = match likelihood {
        ..0 => Likelihood::Unlikely,
        0 => Likelihood::Unknown,
        1.. => Likelihood::Likely,
    };
    emit(unit, |draft, _| {
        let (condition, block) = (draft.value(condition)?, draft.label(label)?);
        draft.builder.jump_if(condition, block, likelihood);
        Ok(None)
    });
}

/// The result of "addjovi" or its like, with a rare jump if it overflows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_jump_on_overflow(
    unit: UnitHandle,
    opcode: *const c_char,
    x: ValueHandle,
    y: ValueHandle,
    label: Label,
) -> ValueHandle {
    emit(unit, |draft, opcodes| {
        // SAFETY: the client's promise.
        let (op, x) = draft.applied(opcodes, unsafe { string(opcode, "opcode") }?, x)?;
        let (y, block) = (draft.value(y)?, draft.label(label)?);
        made(draft.builder.jump_on_overflow(op, x, y, block, Likelihood::Unlikely))
    })
}

/// Jumps to `cases[index]`, or to `otherwise` if the unsigned `index` is past the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_switch(
    unit: UnitHandle,
    index: ValueHandle,
    otherwise: Label,
    cases: *const Label,
    count: usize,
) {
    emit(unit, |draft, _| {
        // SAFETY: the client's promise.
        let cases = unsafe { array(cases, count, "cases") }?.iter().map(|&case| draft.label(case));
        let (cases, index, otherwise) =
            (cases.collect::<Fallible<Vec<_>>>()?, draft.value(index)?, draft.label(otherwise)?);
        draft.builder.switch(index, otherwise, &cases);
        Ok(None)
    });
}

/// Returns `result`, or nothing if that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_return(unit: UnitHandle, result: ValueHandle) {
    emit(unit, |draft, _| {
        let result = (result != 0).then(|| draft.value(result)).transpose()?;
        draft.builder.ret(result);
        Ok(None)
    });
}

/// Leaves through exit `number`, and passes `values` to the client or to the function that it is linked to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_exit(unit: UnitHandle, number: u32, values: *const ValueHandle, count: usize) {
    emit(unit, |draft, _| {
        // SAFETY: the client's promise.
        let values = draft.values(unsafe { array(values, count, "values") }?)?;
        draft.builder.exit(number, &values);
        Ok(None)
    });
}

/// The same by one of `cases` cases that the unsigned `index` chooses, or else by a default. Each is linked on its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_exit_table(
    unit: UnitHandle,
    number: u32,
    index: ValueHandle,
    cases: u32,
    values: *const ValueHandle,
    count: usize,
) {
    emit(unit, |draft, _| {
        // SAFETY: the client's promise.
        let (values, index) = (draft.values(unsafe { array(values, count, "values") }?)?, draft.value(index)?);
        draft.builder.exit_table(number, index, cases, &values);
        Ok(None)
    });
}

/// Stops the program.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_trap(unit: UnitHandle) {
    emit(unit, |draft, _| {
        draft.builder.trap();
        Ok(None)
    });
}
