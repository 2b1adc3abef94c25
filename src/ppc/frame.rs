//! Prologues and epilogues. A frame is made first and popped last, unless it fits in the ABI's red zone.

use super::backend::Out;
use super::linkage::{R0, R11, SCRATCH, SP, TOC, aim_at};
use super::lower::{opcodes, vector};
use super::op::{fits_signed, signed_halves};
use super::{Cond, CrBit, Inst, Opcode};
use crate::codegen::code::Unwind;
use crate::codegen::frame::PROBE_INTERVAL;
use crate::lir::{Convention, Op, Trap, Type};
use crate::target::{Abi, Reg, RegClass};

/// A loop of probes takes four instructions.
const MAX_UNROLLED_PROBES: u32 = 4;

pub(super) fn prologue(out: &mut Out<'_>) {
    let (size, (base, top)) = (out.frame.size as i32, top(out));
    // One store both moves the stack pointer and links the frame to the last, as the ABI requires.
    let push = opcodes(Op::Store, out.word())[2];
    if size as u32 > PROBE_INTERVAL {
        probe(out, push);
    } else if size > 0 {
        out.asm.push_frame(Inst::new(push, &[SP, SP], &[-size]));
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
    if out.frame.uses_vectors {
        vector::save(out);
    }
}

pub(super) fn check_stack(out: &mut Out<'_>, base: Reg, offset: i16, depth: u32) {
    /// The TO field of a trap on an unsigned "less".
    const IF_BELOW: i32 = 2;
    let trap = if out.word() == Type::I64 { Opcode::Td } else { Opcode::Tw };
    let (high, low) = signed_halves(-(depth as i32));
    out.inst(opcodes(Op::Load, out.word())[0], &[R0, base], &[offset.into()]);
    out.inst(Opcode::Addi, &[SCRATCH, SP], &[low]);
    if high != 0 {
        out.inst(Opcode::Addis, &[SCRATCH, SCRATCH], &[high]);
        // So large a frame may pass address zero.
        out.asm.push_trap(Inst::new(trap, &[SP, SCRATCH], &[IF_BELOW]), Trap::StackLimit);
    }
    out.asm.push_trap(Inst::new(trap, &[SCRATCH, R0], &[IF_BELOW]), Trap::StackLimit);
}

/// Makes the frame a page at a time, and leaves its top in `SCRATCH`.
fn probe(out: &mut Out<'_>, push: Opcode) {
    let (pages, rest) = (out.frame.size / PROBE_INTERVAL, out.frame.size % PROBE_INTERVAL);
    let grow = |out: &mut Out<'_>, bytes: u32| out.asm.push_frame(Inst::new(push, &[SCRATCH, SP], &[-(bytes as i32)]));
    out.asm.push(Inst::mr(SCRATCH, SP));
    out.asm.unwind(Unwind::Anchored(SCRATCH, 0));
    if pages <= MAX_UNROLLED_PROBES {
        (0..pages).for_each(|_| grow(out, PROBE_INTERVAL));
    } else {
        let again = out.asm.new_label();
        out.load_immediate(R0, pages.into());
        out.inst(Opcode::Mtctr, &[R0], &[]);
        out.asm.bind(again);
        grow(out, PROBE_INTERVAL);
        out.asm.skip(Some(Cond::COUNT_LEFT), again);
    }
    if rest > 0 {
        grow(out, rest);
    }
}

pub(super) fn epilogue(out: &mut Out<'_>) {
    if out.frame.uses_vectors {
        vector::restore(out);
    }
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

/// Calls the address in r11 from a small frame that has homes, and returns its result. That frame holds the complement
/// of the call's return address, so a later tail call can tell that it is there, and jump instead of adding another.
pub(super) fn jump_with_homes(out: &mut Out<'_>) {
    const MARK: i32 = 24;
    const SAVED_TOC: i32 = 96;
    const SIZE: i32 = 112;
    /// From the instruction after `bcl` to the one after `bctrl`.
    const TO_RETURN: i32 = 16;
    let unmarked = out.asm.new_label();
    out.inst(Opcode::Mflr, &[R0], &[]);
    move_word(out, Op::Load, SCRATCH, SP, MARK);
    out.inst(Opcode::Nor, &[SCRATCH; 3], &[]);
    out.inst(Opcode::Cmpd, &[R0, SCRATCH], &[0]);
    aim_at(Abi::ElfV2, R11, |inst| out.asm.push(inst));
    out.asm.skip(Some(Cond::new(0, CrBit::Eq, false)), unmarked);
    out.asm.push(Inst::bctr());
    out.asm.bind(unmarked);
    move_word(out, Op::Store, R0, SP, link_slot(out));
    out.asm.unwind(Unwind::SavedLink);
    out.asm.push_frame(Inst::new(Opcode::Stdu, &[SP, SP], &[-SIZE]));
    out.asm.unwind(Unwind::Grew(SIZE));
    move_word(out, Op::Store, TOC, SP, SAVED_TOC);
    out.inst(Opcode::Bcl, &[], &[20, 31, 4]);
    out.inst(Opcode::Mflr, &[R11], &[]);
    out.inst(Opcode::Subfic, &[R11, R11], &[!TO_RETURN]);
    move_word(out, Op::Store, R11, SP, MARK);
    out.inst(Opcode::Bctrl, &[], &[]);
    move_word(out, Op::Load, R0, SP, SIZE + link_slot(out));
    move_word(out, Op::Load, TOC, SP, SAVED_TOC);
    out.inst(Opcode::Mtlr, &[R0], &[]);
    out.inst(Opcode::Addi, &[SP, SP], &[SIZE]);
    out.asm.unwind(Unwind::Grew(-SIZE));
    if !saves_link(out) {
        out.asm.unwind(Unwind::LinkRestored);
    }
    out.asm.push(Inst::blr());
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
