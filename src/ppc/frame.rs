//! Prologues and epilogues. There is no red zone, so the frame is made first and popped last.

use super::backend::{Out, R0, SP};
use super::isa::SCRATCH;
use super::op::fits_signed;
use super::{Inst, Opcode};
use crate::lir::Convention;
use crate::target::{Reg, RegClass};

/// Where the link register is saved, in the caller's frame.
const LR_SAVE: i32 = 4;

pub(super) fn prologue(out: &mut Out<'_>) {
    let size = out.frame.size as i32;
    if size == 0 {
        return;
    }
    let top = top(size);
    // One store both moves the stack pointer and links the frame to the last, as the ABI requires.
    if top.0 == SP {
        out.asm.push_frame(Inst::new(Opcode::Stwu, &[SP, SP], &[-size]));
    } else {
        out.asm.push(Inst::mr(SCRATCH, SP));
        out.load_immediate(R0, -size);
        out.asm.push_frame(Inst::new(Opcode::Stwux, &[SP, SP, R0], &[]));
    }
    if saves_link(out) {
        out.inst(Opcode::Mflr, &[R0], &[]);
    }
    move_saved(out, top, [Opcode::Stw, Opcode::Stfd]);
    if saves_link(out) {
        out.asm.push_frame(Inst::new(Opcode::Stw, &[R0, top.0], &[top.1 + LR_SAVE]));
    }
}

pub(super) fn epilogue(out: &mut Out<'_>) {
    let size = out.frame.size as i32;
    if size == 0 {
        return;
    }
    let top = top(size);
    if top.0 != SP {
        out.asm.push_frame(Inst::new(Opcode::Lwz, &[SCRATCH, SP], &[0]));
    }
    if saves_link(out) {
        out.asm.push_frame(Inst::new(Opcode::Lwz, &[R0, top.0], &[top.1 + LR_SAVE]));
    }
    move_saved(out, top, [Opcode::Lwz, Opcode::Lfd]);
    if saves_link(out) {
        out.inst(Opcode::Mtlr, &[R0], &[]);
    }
    out.inst(Opcode::Addi, &[SP, top.0], &[top.1]);
}

pub(super) fn ret(out: &mut Out<'_>) {
    if is_trace(out) {
        out.asm.push_frame(Inst::new(Opcode::Lwz, &[R0, SP], &[LR_SAVE]));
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
    out.asm.push_frame(Inst::new(Opcode::Stw, &[R0, SP], &[LR_SAVE]));
    jump(out);
    out.asm.bind(returned);
}

fn is_trace(out: &Out<'_>) -> bool {
    out.function.signature.convention == Convention::Trace
}

fn saves_link(out: &Out<'_>) -> bool {
    out.frame.makes_calls && !is_trace(out)
}

/// The top of the frame as a base and a displacement. Where the stack pointer is too far from it, `SCRATCH` points there.
fn top(size: i32) -> (Reg, i32) {
    if fits_signed(size + LR_SAVE) { (SP, size) } else { (SCRATCH, 0) }
}

fn move_saved(out: &mut Out<'_>, (base, top): (Reg, i32), [int, float]: [Opcode; 2]) {
    for (reg, depth) in out.frame.saves() {
        let opcode = if reg.class() == RegClass::Int { int } else { float };
        out.asm.push_frame(Inst::new(opcode, &[reg, base], &[top - depth as i32]));
    }
}
