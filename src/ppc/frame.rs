//! Prologues and epilogues. A frame is made first and popped last, unless it fits in the ABI's red zone.

use super::backend::Out;
use super::linkage::{R0, SCRATCH, SP, TOC};
use super::lower::opcodes;
use super::op::fits_signed;
use super::{Inst, Opcode};
use crate::codegen::code::Unwind;
use crate::lir::{Convention, Op, Type};
use crate::target::{Abi, Reg, RegClass};

pub(super) fn prologue(out: &mut Out<'_>) {
    let (size, (base, top)) = (out.frame.size as i32, top(out));
    // One store both moves the stack pointer and links the frame to the last, as the ABI requires.
    if base != SP {
        out.asm.push(Inst::mr(SCRATCH, SP));
        out.load_immediate(R0, (-size).into());
        let opcode = if out.word() == Type::I64 { Opcode::Stdux } else { Opcode::Stwux };
        out.asm.push_frame(Inst::new(opcode, &[SP, SP, R0], &[]));
    } else if size > 0 {
        out.asm.push_frame(Inst::new(opcodes(Op::Store, out.word())[2], &[SP, SP], &[-size]));
    }
    out.asm.unwind(Unwind::Grew(size));
    if saves_link(out) {
        out.inst(Opcode::Mflr, &[R0], &[]);
    }
    move_saved(out, Op::Store, base, top);
    if saves_link(out) {
        move_word(out, Op::Store, R0, base, top + link_slot(out));
        out.asm.unwind(Unwind::SavedLink);
    }
    move_toc(out, Op::Store);
    // Darwin keeps only the vector registers that VRSAVE names. To go on naming too many does no harm.
    if out.frame.uses_vectors && out.asm.target().abi() == Abi::Darwin {
        out.asm.push(Inst::li(R0, -1));
        out.inst(Opcode::Mtvrsave, &[R0], &[]);
    }
}

pub(super) fn epilogue(out: &mut Out<'_>) {
    let (base, top) = top(out);
    if base != SP {
        move_word(out, Op::Load, SCRATCH, SP, 0);
    }
    if saves_link(out) {
        move_word(out, Op::Load, R0, base, top + link_slot(out));
    }
    move_saved(out, Op::Load, base, top);
    if saves_link(out) {
        out.inst(Opcode::Mtlr, &[R0], &[]);
    }
    if out.frame.size > 0 {
        out.inst(Opcode::Addi, &[SP, base], &[top]);
        out.asm.unwind(Unwind::Grew(-(out.frame.size as i32)));
    }
}

pub(super) fn ret(out: &mut Out<'_>) {
    if is_trace(out) {
        move_word(out, Op::Load, R0, SP, link_slot(out));
        out.inst(Opcode::Mtlr, &[R0], &[]);
    }
    out.asm.push(Inst::blr());
}

/// The caller saves the return address for a trace function, so that no link has to. It gets that address from a real
/// `bl`, which keeps the CPU's stack of return addresses in step.
pub(super) fn call_trace(out: &mut Out<'_>, jump: impl FnOnce(&mut Out<'_>)) {
    let returned = out.asm.new_label();
    out.inst(Opcode::Bl, &[], &[8]);
    out.asm.skip(None, returned);
    out.inst(Opcode::Mflr, &[R0], &[]);
    move_word(out, Op::Store, R0, SP, link_slot(out));
    jump(out);
    out.asm.bind(returned);
}

/// Our code has no use for r2, and whoever calls it by pointer restores theirs. Only a linker's direct call does not.
pub(super) fn move_toc(out: &mut Out<'_>, op: Op) {
    let slot = out.asm.target().abi_spec().toc_slot;
    if let Some(slot) = slot.filter(|_| out.asm.options().position_independent && saves_link(out)) {
        move_word(out, op, TOC, SP, slot as i32);
        if op == Op::Store {
            out.asm.unwind(Unwind::Saved(TOC, slot as i32 - out.frame.size as i32));
        }
    }
}

fn is_trace(out: &Out<'_>) -> bool {
    out.function.signature.convention == Convention::Trace
}

fn saves_link(out: &Out<'_>) -> bool {
    out.frame.makes_calls && !is_trace(out)
}

fn link_slot(out: &Out<'_>) -> i32 {
    out.asm.target().abi_spec().link_slot as i32
}

/// The top of the frame as a base and a displacement. Where the stack pointer is too far from it, `SCRATCH` points there.
fn top(out: &Out<'_>) -> (Reg, i32) {
    let size = out.frame.size as i32;
    if fits_signed(size + link_slot(out)) { (SP, size) } else { (SCRATCH, 0) }
}

fn move_word(out: &mut Out<'_>, op: Op, reg: Reg, base: Reg, offset: i32) {
    let ty = if reg.class() == RegClass::Int { out.word() } else { Type::F64 };
    out.asm.push_frame(Inst::new(opcodes(op, ty)[0], &[reg, base], &[offset]));
}

fn move_saved(out: &mut Out<'_>, op: Op, base: Reg, top: i32) {
    for (reg, depth) in out.frame.saves() {
        move_word(out, op, reg, base, top - depth as i32);
        if op == Op::Store {
            out.asm.unwind(Unwind::Saved(reg, -(depth as i32)));
        }
    }
}
