//! The calls that add instructions to a unit. They name opcodes and types as LIR text does.

use alloc::format;
use alloc::vec::Vec;
use core::ffi::c_char;

use super::data::{array, give, parse_type, string};
use super::draft::mistake;
use super::handle::{Label, UnitHandle, ValueHandle};
use super::registry::with_draft;
use super::status::{Failure, Fallible};
use crate::Target;
use crate::lir::{Likelihood, Op, Type, VectorOp};

/// # Safety
/// `name` must be null or a C string.
#[cold]
unsafe fn not_an_integer_type(name: *const c_char, target: Target) -> Failure {
    // SAFETY: the caller's promise.
    let parsed = unsafe { string(name, "type") }.and_then(|name| parse_type(name, target));
    parsed.map_or_else(|failure| failure, |ty| mistake(format!("{ty} is not an integer type")))
}

/// Marks the instructions that follow, with a line or a guest address, say. Messages and listings show it.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_tag(unit: UnitHandle, tag: u64) {
    with_draft(unit, |draft| {
        draft.tag = tag;
        draft.builder.set_tag(tag);
        Ok(0)
    });
}

/// The function's argument number `index`.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_arg(unit: UnitHandle, index: usize) -> ValueHandle {
    with_draft(unit, |draft| {
        let result = draft.builder.arg(index);
        draft.made(result)
    })
}

/// A constant of type "i", "q" or "p", from the low bits of `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_integer(unit: UnitHandle, r#type: *const c_char, value: i64) -> ValueHandle {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise, and the string goes on past a byte that is not zero.
        let letter = unsafe { r#type.as_ref().filter(|&&first| first != 0 && *r#type.add(1) == 0) };
        let ty = match letter.map(|&letter| letter as u8) {
            Some(b'i') => Type::I32,
            Some(b'q') => Type::I64,
            Some(b'p') => Type::pointer(draft.target),
            // SAFETY: the client's promise.
            _ => return Err(unsafe { not_an_integer_type(r#type, draft.target) }),
        };
        let constant =
            if ty == Type::I32 { draft.builder.constant(value as i32) } else { draft.builder.constant(value) };
        draft.made_as(constant, ty)
    })
}

/// A constant of type "f" or "d".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_real(unit: UnitHandle, r#type: *const c_char, value: f64) -> ValueHandle {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let constant = match parse_type(unsafe { string(r#type, "type") }?, draft.target)? {
            Type::F32 => draft.builder.constant(value as f32),
            Type::F64 => draft.builder.constant(value),
            ty => return Err(mistake(format!("{ty} is not f or d"))),
        };
        draft.made(constant)
    })
}

/// A constant of type "f4".
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_float4(unit: UnitHandle, x: f32, y: f32, z: f32, w: f32) -> ValueHandle {
    with_draft(unit, |draft| {
        let result = draft.builder.constant([x, y, z, w]);
        draft.made(result)
    })
}

/// A constant of type "v128". Lane 0 of any width is the least significant part of `low`.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_v128(unit: UnitHandle, low: u64, high: u64) -> ValueHandle {
    with_draft(unit, |draft| {
        let result = draft.builder.constant(u128::from(high) << 64 | u128::from(low));
        draft.made(result)
    })
}

/// A vector operation, such as "i8x16.add_sat_u". Pass 0 for each operand that it does not take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_vector(
    unit: UnitHandle,
    opcode: *const c_char,
    x: ValueHandle,
    y: ValueHandle,
    z: ValueHandle,
) -> ValueHandle {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let mnemonic = unsafe { string(opcode, "opcode") }?;
        let (op, lanes) =
            VectorOp::named(mnemonic).ok_or_else(|| mistake(format!("`{mnemonic}` is no vector operation")))?;
        let (mut operands, count) = ([draft.value(x)?; 3], op.operands(lanes).len());
        for (operand, handle) in operands[1..count].iter_mut().zip([y, z]) {
            *operand = draft.value(handle)?;
        }
        let result = draft.builder.vector(op, lanes, &operands[..count]);
        draft.made(result)
    })
}

/// The address of `bytes` bytes in the frame. A slot that is only loaded and stored is a variable, kept in a register.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_slot(unit: UnitHandle, bytes: u32) -> ValueHandle {
    with_draft(unit, |draft| {
        let result = draft.builder.slot(bytes);
        draft.made(result)
    })
}

/// An operation or conversion of one operand, such as "negi" or "i2d".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_unary(unit: UnitHandle, opcode: *const c_char, x: ValueHandle) -> ValueHandle {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let (form, x) = unsafe { draft.applied(opcode, x) }?;
        let result = if form.is_identity { x } else { draft.builder.unary(form.op, x) };
        draft.made_as(result, form.result)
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
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let (y, (form, x)) = (draft.value(y)?, unsafe { draft.applied(opcode, x) }?);
        let result = draft.builder.binary(form.op, x, y);
        draft.made_as(result, form.result)
    })
}

/// `x * y + z` on singles or doubles, rounded once.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_mul_add(unit: UnitHandle, x: ValueHandle, y: ValueHandle, z: ValueHandle) -> ValueHandle {
    with_draft(unit, |draft| {
        let (x, y, z) = (draft.value(x)?, draft.value(y)?, draft.value(z)?);
        let result = draft.builder.mul_add(x, y, z);
        draft.made(result)
    })
}

/// "addci", "subbq" or their like. `carry` is an `i` that counts as 1 unless it is zero, and `carry_out` gets one that is
/// 1 or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_carrying(
    unit: UnitHandle,
    opcode: *const c_char,
    x: ValueHandle,
    y: ValueHandle,
    carry: ValueHandle,
    carry_out: *mut ValueHandle,
) -> ValueHandle {
    // SAFETY: the client's promise.
    unsafe {
        give(carry_out, 0);
        with_draft(unit, |draft| {
            let (y, carry, (form, x)) = (draft.value(y)?, draft.value(carry)?, draft.applied(opcode, x)?);
            let (result, carry) = draft.builder.carrying(form.op, x, y, carry);
            give(carry_out, draft.made(carry)?);
            draft.made(result)
        })
    }
}

/// `x` if `condition` is not zero, else `y`.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_select(
    unit: UnitHandle,
    condition: ValueHandle,
    x: ValueHandle,
    y: ValueHandle,
) -> ValueHandle {
    with_draft(unit, |draft| {
        let (condition, x, y) = (draft.value(condition)?, draft.value(x)?, draft.value(y)?);
        let result = draft.builder.select(condition, x, y);
        draft.made(result)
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
    with_draft(unit, |draft| unsafe {
        let (base, access, form) = (draft.value(base)?, draft.access(offset, qualifiers)?, draft.form(opcode)?);
        let result = draft.builder.load(form.op, form.ty, base, access);
        draft.made_as(result, form.result)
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
    with_draft(unit, |draft| unsafe {
        let (base, access, (form, value)) =
            (draft.value(base)?, draft.access(offset, qualifiers)?, draft.applied(opcode, value)?);
        draft.builder.store(form.op, value, base, access);
        Ok(0)
    });
}

/// Keeps every memory access on its own side of this point.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_barrier(unit: UnitHandle) {
    with_draft(unit, |draft| {
        draft.builder.barrier();
        Ok(0)
    });
}

/// An atomic operation such as "atomaddi", or "fence", with an `order` such as "seq_cst". Pass 0 for each operand that it
/// does not take. Gives the value that was at `address`, or 0 for a store or a fence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_atomic(
    unit: UnitHandle,
    opcode: *const c_char,
    address: ValueHandle,
    x: ValueHandle,
    y: ValueHandle,
    order: *const c_char,
) -> ValueHandle {
    // SAFETY: the client's promise.
    with_draft(unit, |draft| unsafe {
        let (form, order) = (draft.form(opcode)?, string(order, "order")?.parse()?);
        if form.op == Op::Fence {
            draft.builder.fence(order);
            return Ok(0);
        }
        let address = draft.value(address)?;
        if form.op == Op::AtomicLoad {
            let loaded = draft.builder.atomic_load(form.ty, address, order);
            return draft.made(loaded);
        }
        let (_, x) = draft.applied(opcode, x)?;
        let old = match form.op {
            Op::AtomicStore => {
                draft.builder.atomic_store(address, x, order);
                return Ok(0);
            }
            Op::AtomicCompareExchange => {
                draft.value(y).map(|y| draft.builder.compare_exchange(address, x, y, order))?
            }
            op => draft.builder.atomic_update(op, address, x, order),
        };
        draft.made(old)
    })
}

/// The rounding mode, as an `i`: 0 is to nearest, 1 toward zero, 2 upward and 3 downward.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_rounding(unit: UnitHandle) -> ValueHandle {
    with_draft(unit, |draft| {
        let mode = draft.builder.rounding();
        draft.made(mode)
    })
}

/// Sets the rounding mode, which "dynaddd", "dynd2i" and their like follow.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_set_rounding(unit: UnitHandle, mode: ValueHandle) {
    with_draft(unit, |draft| draft.value(mode).map(|mode| draft.builder.set_rounding(mode)).map(|()| 0));
}

/// The pointer-sized word in a global.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_get_global(unit: UnitHandle, name: *const c_char) -> ValueHandle {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let result = draft.builder.get_global(unsafe { string(name, "name") }?);
        draft.made(result)
    })
}

/// Makes a global hold a pointer-sized word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_put_global(unit: UnitHandle, name: *const c_char, word: ValueHandle) {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let (name, word) = (unsafe { string(name, "name") }?, draft.value(word)?);
        draft.builder.put_global(name, word);
        Ok(0)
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
    with_draft(unit, |draft| unsafe {
        let (callee, is_tail) = draft.callee(name, signature, qualifiers)?;
        draft.gather(args, count, "args")?;
        if is_tail {
            draft.builder.tail_call(callee, &draft.values);
            return Ok(0);
        }
        draft.builder.call(callee, &draft.values).map_or(Ok(0), |result| draft.made(result))
    })
}

/// A new label, to be placed later.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_label(unit: UnitHandle) -> Label {
    with_draft(unit, |draft| {
        let block = draft.builder.block();
        draft.made_label(block)
    })
}

/// Places a label here. Control falls through to it.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_place(unit: UnitHandle, label: Label) {
    with_draft(unit, |draft| draft.label(label).map(|block| draft.builder.start(block)).map(|()| 0));
}

/// Jumps to a label.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_jump(unit: UnitHandle, label: Label) {
    with_draft(unit, |draft| draft.label(label).map(|block| draft.builder.jump(block)).map(|()| 0));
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
    with_draft(unit, |draft| {
        let (condition, block) = (draft.value(condition)?, draft.label(label)?);
        draft.builder.jump_if(condition, block, likelihood);
        Ok(0)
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
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let (form, x) = unsafe { draft.applied(opcode, x) }?;
        let (y, block) = (draft.value(y)?, draft.label(label)?);
        let result = draft.builder.jump_on_overflow(form.op, x, y, block, Likelihood::Unlikely);
        draft.made(result)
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
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        let cases = unsafe { array(cases, count, "cases") }?;
        draft.spend(count)?;
        let cases = cases.iter().map(|&case| draft.label(case));
        let (cases, index, otherwise) =
            (cases.collect::<Fallible<Vec<_>>>()?, draft.value(index)?, draft.label(otherwise)?);
        draft.builder.switch(index, otherwise, &cases);
        Ok(0)
    });
}

/// Returns `result`, or nothing if that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_return(unit: UnitHandle, result: ValueHandle) {
    with_draft(unit, |draft| {
        let result = (result != 0).then(|| draft.value(result)).transpose()?;
        draft.builder.ret(result);
        Ok(0)
    });
}

/// Leaves through exit `number`, and passes `values` to the client or to the function that it is linked to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_lir_exit(unit: UnitHandle, number: u32, values: *const ValueHandle, count: usize) {
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        unsafe { draft.gather(values, count, "values") }?;
        draft.builder.exit(number, &draft.values);
        Ok(0)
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
    with_draft(unit, |draft| {
        // SAFETY: the client's promise.
        unsafe { draft.gather(values, count, "values") }?;
        let index = draft.value(index)?;
        draft.builder.exit_table(number, index, cases, &draft.values);
        Ok(0)
    });
}

/// Stops the program.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_trap(unit: UnitHandle) {
    with_draft(unit, |draft| {
        draft.builder.trap();
        Ok(0)
    });
}

/// The same with a code of the client's.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_trap_with(unit: UnitHandle, code: u16) {
    with_draft(unit, |draft| {
        draft.builder.trap_with(code);
        Ok(0)
    });
}

/// Stops the program with `code` if `condition` is not zero, and otherwise carries on.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_trap_if(unit: UnitHandle, condition: ValueHandle, code: u16) {
    with_draft(unit, |draft| {
        draft.value(condition).map(|condition| draft.builder.trap_if(condition, code)).map(|()| 0)
    });
}

/// The same if `condition` is zero.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_lir_trap_unless(unit: UnitHandle, condition: ValueHandle, code: u16) {
    with_draft(unit, |draft| draft.value(condition).map(|it| draft.builder.trap_unless(it, code)).map(|()| 0));
}
