//! The back end as the shared code generator sees it.

use super::X86;
use super::align::Padding;
use super::emit::Out;
use super::encoder::Item;
use super::inst::{AX, CX, Cond, Inst, Mem, Operands, R11, Rm, SP};
use super::op::X86Op;
use super::table::Opcode;
use super::{lower, relative};
use crate::codegen::assembly::DataLabel;
use crate::codegen::backend::{Backend, IndexTest};
use crate::codegen::code::{RelocationKind, Unwind};
use crate::codegen::convention::Location;
use crate::codegen::frame::{Area, PROBE_INTERVAL};
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Recipe, Registers};
use crate::lir::{self, Likelihood, Op, Trap, Type};
use crate::opt::Repertoire;
use crate::options::Options;
use crate::target::{Reg, RegClass, RegSet, Target};

impl Backend for X86 {
    type Op = X86Op;

    const REPERTOIRE: &'static Repertoire = &super::repertoire::REPERTOIRE;

    const IS_TWO_ADDRESS: bool = true;

    fn registers(target: Target) -> Registers {
        // With so few integer registers, 32-bit code parks integers in an SSE register too.
        let (last, scratch) =
            if target.word_bytes() == 8 { (15, [R11, Reg::float(15)]) } else { (7, [Reg::float(7); 2]) };
        let all = RegSet::range(AX, Reg::int(last)) | RegSet::range(Reg::float(0), Reg::float(last));
        let allocatable = all - RegSet::of(SP) - scratch.into_iter().collect() - target.pinned();
        let (callee_saved, vectors) = (target.abi_spec().callee_saved, RegSet::class(RegClass::Float));
        let (int, float) = (Reg::int, Reg::float);
        let spare = match target.word_bytes() {
            8 => callee_saved | RegSet::range(int(8), int(10)) | RegSet::range(float(5), float(14)),
            _ => RegSet::range(int(6), int(7)) | RegSet::range(float(4), float(6)),
        };
        Registers {
            allocatable,
            callee_saved,
            floats: vectors,
            vectors,
            scratch,
            spare,
            rotates: false,
            save_cost: 2.0,
        }
    }

    fn call_register(_: Target) -> Reg {
        AX
    }

    #[inline]
    fn lower(cx: &mut Lowering<'_, X86>, inst: &lir::Inst) {
        lower::lower(cx, inst);
    }

    fn lower_test(cx: &mut Lowering<'_, X86>, inst: &lir::Inst) -> Cond {
        lower::lower_test(cx, inst)
    }

    fn prepare_switch(cx: &mut Lowering<'_, X86>) {
        if needs_base(cx.target, cx.options) {
            cx.conversion_area(Type::I32);
        }
    }

    fn invert(cond: Cond) -> Cond {
        cond.inverted()
    }

    #[inline]
    fn emit(out: &mut Out<'_>, op: &X86Op, regs: &[Reg]) {
        out.emit_op(*op, regs);
    }

    fn copy(out: &mut Out<'_>, to: Reg, from: Reg, ty: Type) {
        out.copy(to, from, ty);
    }

    fn load(out: &mut Out<'_>, to: Reg, offset: u32, ty: Type) {
        out.inst(load_opcode(to, ty), ty, to, stack(offset));
    }

    fn store(out: &mut Out<'_>, from: Reg, offset: u32, ty: Type) {
        let opcode = match (from.class(), ty.is_int()) {
            (RegClass::Int, _) => Opcode::Store,
            (RegClass::Float, true) => Opcode::MovFromXmm,
            (RegClass::Float, false) => Opcode::StoreFloat,
        };
        out.inst(opcode, ty, from, stack(offset));
    }

    fn make(out: &mut Out<'_>, to: Reg, recipe: Recipe) {
        match (recipe, to.class()) {
            (Recipe::Pin(pin), _) => out.copy(to, pin, out.function.pointer),
            (Recipe::Slot(slot), RegClass::Int) => {
                out.inst(Opcode::Lea, out.function.pointer, to, stack(out.frame.offset(Area::Slot(slot), 0)));
            }
            (Recipe::Slot(_), RegClass::Float) => borrowing(out, AX, |out| {
                X86::make(out, AX, recipe);
                out.inst(Opcode::Lea, Type::I32, AX, Rm::Mem(Mem::at(AX, 4)));
                out.copy(to, AX, Type::I32);
            }),
            (Recipe::Constant(datum), RegClass::Int) if datum.bits() == 0 => out.asm.push(Item::Zero(to)),
            (Recipe::Constant(datum), RegClass::Int) => {
                let value = datum.bits() as i64;
                let (opcode, ty) = match (u32::try_from(value), i32::try_from(value)) {
                    (Ok(_), _) => (Opcode::MovImm, Type::I32),
                    (_, Ok(_)) => (Opcode::StoreImm, Type::I64),
                    _ => (Opcode::MovImm64, Type::I64),
                };
                out.on(opcode, ty, Rm::Reg(to), value);
            }
            (Recipe::Constant(datum), _) if datum.bits() == 0 => out.inst(Opcode::Xorps, Type::V128, to, Rm::Reg(to)),
            (Recipe::Constant(datum), _) if datum.bits() == u128::MAX => {
                out.inst(Opcode::Pcmpeqd, Type::V128, to, Rm::Reg(to));
            }
            (Recipe::Constant(datum), _) => {
                let (ty, data) = (datum.ty(), out.asm.constant(datum.bits(), datum.ty().bytes()));
                let operands = Operands { ty, reg: to, rm: Rm::Mem(Mem::default()), ..Operands::NONE };
                if needs_base(out.asm.target(), out.asm.options()) {
                    borrowing(out, AX, |out| refer_by(out, AX, load_opcode(to, ty), operands, data));
                } else {
                    refer(out, load_opcode(to, ty), operands, data);
                }
            }
        }
    }

    fn load_data(out: &mut Out<'_>, to: Reg, data: DataLabel, ty: Type) {
        let operands = Operands { ty, reg: to, rm: Rm::Mem(Mem::default()), ..Operands::NONE };
        if needs_base(out.asm.target(), out.asm.options()) {
            refer_by(out, to, Opcode::Mov, operands, data);
        } else {
            refer(out, Opcode::Mov, operands, data);
        }
    }

    /// No convention passes anything in eax. A sequence that borrows a register goes a few words deeper than the frame.
    fn check_stack(out: &mut Out<'_>, base: Location, offset: i16, depth: u32) {
        const BORROWED: u32 = 8;
        let (word, past_limit) = (out.function.pointer, out.trap_label(Trap::StackLimit));
        let base = match base {
            Location::Reg(reg) => reg,
            Location::Stack(place) => {
                X86::load(out, AX, place, word);
                AX
            }
        };
        out.inst(Opcode::Mov, word, AX, Rm::Mem(Mem::at(base, offset.into())));
        out.on(Opcode::AddImm, word, Rm::Reg(AX), (depth + BORROWED).into());
        out.asm.branch(Cond::BELOW, past_limit, Likelihood::Unlikely);
        out.inst(Opcode::Cmp, word, SP, Rm::Reg(AX));
        out.asm.branch(Cond::BELOW, past_limit, Likelihood::Unlikely);
    }

    fn align_loop(out: &mut Out<'_>) {
        out.asm.push_padding(Item::LoopPadding(Padding::default()));
    }

    fn prologue(out: &mut Out<'_>) {
        for (reg, depth) in out.frame.saves() {
            push(out, reg);
            out.asm.unwind(Unwind::Saved(reg, -(depth as i32)));
        }
        let bytes = below_saves(out);
        let probed = if bytes > PROBE_INTERVAL { bytes - bytes % PROBE_INTERVAL } else { 0 };
        if probed > 0 {
            probe(out, probed);
        }
        move_stack(out, Opcode::SubImm, bytes - probed);
    }

    fn epilogue(out: &mut Out<'_>) {
        move_stack(out, Opcode::AddImm, below_saves(out));
        for reg in out.frame.saved {
            pop(out, reg);
        }
    }

    fn ret(out: &mut Out<'_>) {
        through_x87(out, out.function.signature.result(), |out, ty| {
            X86::store(out, Reg::float(0), 0, ty);
            out.on(if ty == Type::F32 { Opcode::Fld32 } else { Opcode::Fld64 }, ty, stack(0), 0);
        });
        out.on(Opcode::Ret, Type::I32, Rm::None, 0);
    }

    fn receive(out: &mut Out<'_>, result: Option<Type>) {
        through_x87(out, result, |out, ty| {
            out.on(if ty == Type::F32 { Opcode::Fstp32 } else { Opcode::Fstp64 }, ty, stack(0), 0);
            X86::load(out, Reg::float(0), 0, ty);
        });
    }

    fn trap(out: &mut Out<'_>, trap: Trap) {
        out.asm.push_trap(Item::Inst(Inst::new(Opcode::Ud2, Operands::NONE)), trap);
    }

    /// x86-64 counts them in al.
    fn announce_floats(out: &mut Out<'_>, count: u32, address: Option<Reg>) -> Option<Reg> {
        if out.asm.target().word_bytes() == 4 {
            return address;
        }
        let address = address.map(|address| {
            X86::copy(out, R11, address, Type::I64);
            R11
        });
        X86::make(out, AX, Recipe::Constant((count as i32).into()));
        address
    }

    fn call_indirect(out: &mut Out<'_>, address: Reg) {
        out.on(Opcode::CallIndirect, Type::I32, Rm::Reg(address), 0);
    }

    fn jump_indirect(out: &mut Out<'_>, address: Reg) {
        out.on(Opcode::JmpIndirect, Type::I32, Rm::Reg(address), 0);
    }

    fn test_index(out: &mut Out<'_>, index: Reg, test: IndexTest, constant: u32) -> Cond {
        out.on(Opcode::CmpImm, Type::I32, Rm::Reg(index), (constant as i32).into());
        match test {
            IndexTest::Equal => Cond::EQUAL,
            IndexTest::AtLeast => Cond::BELOW.inverted(),
        }
    }

    fn jump_through_table(out: &mut Out<'_>, index: Reg, table: DataLabel, leaving: bool) {
        let (ty, cell) = (out.function.pointer, if out.is_64_bit() { R11 } else { CX });
        let mut entry = Mem { index: Some((index, ty.bytes().ilog2() as u8)), ..Mem::default() };
        if out.is_64_bit() {
            // Clearing the upper half leaves the `i` as it was.
            out.inst(Opcode::Mov, Type::I32, index, Rm::Reg(index));
            refer(out, Opcode::Lea, Operands { ty, reg: R11, rm: Rm::Mem(Mem::default()), ..Operands::NONE }, table);
            entry.base = Some(R11);
        }
        let (opcode, ty) = if leaving { (Opcode::Lea, ty) } else { (Opcode::JmpIndirect, Type::I32) };
        let operands = Operands { ty, reg: cell, rm: Rm::Mem(entry), ..Operands::NONE };
        match entry.base {
            Some(_) => out.inst(opcode, ty, cell, Rm::Mem(entry)),
            None if !out.asm.options().position_independent => refer(out, opcode, operands, table),
            None if leaving => refer_by(out, cell, opcode, operands, table),
            None => {
                // Every register may be live, so the destination waits in the frame.
                let (base, waiting) = (if index == AX { CX } else { AX }, out.frame.offset(Area::Conversion, 0));
                borrowing(out, base, |out| {
                    refer_by(out, base, Opcode::Mov, Operands { reg: base, ..operands }, table);
                    X86::store(out, base, waiting + 4, ty);
                });
                out.on(opcode, ty, stack(waiting), 0);
            }
        }
        if leaving {
            out.on(Opcode::JmpIndirect, Type::I32, Rm::Mem(Mem::at(cell, 0)), 0);
        }
    }
}

fn stack(offset: u32) -> Rm {
    Rm::Mem(Mem::at(SP, offset as i32))
}

fn load_opcode(to: Reg, ty: Type) -> Opcode {
    if to.class() == ty.class() { lower::load_opcode(Op::Load, ty) } else { Opcode::MovToXmm }
}

/// An instruction whose address, which has no base, is that of `data`.
fn refer(out: &mut Out<'_>, opcode: Opcode, operands: Operands, data: DataLabel) {
    let kind = if out.is_64_bit() { RelocationKind::Relative32 } else { RelocationKind::Absolute32 };
    out.asm.push_relocated(Item::Inst(Inst::new(opcode, operands)), kind, data);
}

/// Whether data can be reached only from a register.
fn needs_base(target: Target, options: &Options) -> bool {
    options.position_independent && target.word_bytes() == 4
}

/// Like `refer`, for such code. It destroys `base`.
fn refer_by(out: &mut Out<'_>, base: Reg, opcode: Opcode, operands: Operands, data: DataLabel) {
    for (inst, step) in relative::locate(base) {
        out.asm.push(Item::Inst(inst));
        out.asm.unwind(step);
    }
    let (inst, kind) = relative::reach(opcode, operands, base);
    out.asm.push_relocated(Item::Inst(inst), kind, data);
}

/// Keeps `reg` on the stack for the length of `work`.
fn borrowing(out: &mut Out<'_>, reg: Reg, work: impl FnOnce(&mut Out<'_>)) {
    push(out, reg);
    work(out);
    pop(out, reg);
}

fn push(out: &mut Out<'_>, reg: Reg) {
    out.on(Opcode::Push, Type::I32, Rm::Reg(reg), 0);
    out.asm.unwind(Unwind::Grew(out.function.pointer.bytes() as i32));
}

fn pop(out: &mut Out<'_>, reg: Reg) {
    out.on(Opcode::Pop, Type::I32, Rm::Reg(reg), 0);
    out.asm.unwind(Unwind::Grew(-(out.function.pointer.bytes() as i32)));
}

fn below_saves(out: &Out<'_>) -> u32 {
    out.frame.size - out.frame.saves().last().map_or(0, |(_, depth)| depth)
}

/// Lowers the stack pointer by whole pages, and touches each. No convention passes anything in eax.
fn probe(out: &mut Out<'_>, bytes: u32) {
    let (word, again) = (out.function.pointer, out.asm.new_label());
    out.inst(Opcode::Lea, word, AX, stack(bytes.wrapping_neg()));
    out.asm.unwind(Unwind::Anchored(AX, (out.frame.size - below_saves(out) + bytes) as i32));
    out.asm.bind(again);
    out.on(Opcode::SubImm, word, Rm::Reg(SP), PROBE_INTERVAL.into());
    out.inst(Opcode::Store, Type::I32, AX, stack(0));
    out.inst(Opcode::Cmp, word, SP, Rm::Reg(AX));
    out.asm.skip(Some(Cond::EQUAL.inverted()), again);
    out.asm.unwind(Unwind::Grew(bytes as i32));
}

fn move_stack(out: &mut Out<'_>, opcode: Opcode, bytes: u32) {
    if bytes > 0 {
        out.on(opcode, out.function.pointer, Rm::Reg(SP), bytes.into());
        out.asm.unwind(Unwind::Grew(if opcode == Opcode::SubImm { bytes as i32 } else { -(bytes as i32) }));
    }
}

/// cdecl returns a single or a double in st(0). If `result` is such, `transfer` gets room on the stack to move it.
fn through_x87(out: &mut Out<'_>, result: Option<Type>, transfer: impl FnOnce(&mut Out<'_>, Type)) {
    if let Some(ty @ (Type::F32 | Type::F64)) = result.filter(|_| !out.is_64_bit()) {
        move_stack(out, Opcode::SubImm, ty.bytes());
        transfer(out, ty);
        move_stack(out, Opcode::AddImm, ty.bytes());
    }
}
