//! The back end as the shared code generator sees it, and the instructions for all that it is asked to emit.

use super::isa::SCRATCH;
use super::lower::{self, opcodes};
use super::op::{Imms, PpcOp, fits_signed, fits_unsigned, signed_halves, unsigned_halves};
use super::operand::LI;
use super::{Cond, CrBit, Inst, Opcode, Ppc, ZERO, frame};
use crate::codegen::assembly::{DataLabel, Label};
use crate::codegen::backend::{Backend, IndexTest};
use crate::codegen::code::RelocationKind;
use crate::codegen::emit::Emitter;
use crate::codegen::frame::Area;
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Recipe, Registers};
use crate::lir::{self, Datum, Function, Likelihood, Op, Trap, Type, Value};
use crate::options::{Options, Pass};
use crate::target::{Features, Reg, RegClass, RegSet, Target};

pub(super) type Out<'a> = Emitter<'a, Ppc>;

/// It cannot be a base, so it holds data for a moment, while `SCRATCH` holds addresses.
pub(super) const R0: Reg = Reg::int(0);
pub(super) const SP: Reg = Reg::int(1);

/// The TO field of a trap on equality.
const TRAP_IF_EQUAL: i32 = 4;
/// XER[OV], in the register's upper half.
const XER_OV: i32 = 0x4000;

impl Backend for Ppc {
    type Op = PpcOp;

    fn registers(target: Target) -> Registers {
        // r2 and r13 belong to the system.
        let ints = RegSet::range(Reg::int(3), Reg::int(11)) | RegSet::range(Reg::int(14), Reg::int(31));
        Registers {
            allocatable: ints | RegSet::range(Reg::float(1), Reg::float(31)),
            callee_saved: target.abi_spec().callee_saved,
            scratch: [R0, Reg::float(0)],
            rotates: true,
        }
    }

    fn call_register(_: Target) -> Reg {
        Reg::int(11)
    }

    #[inline]
    fn lower(cx: &mut Lowering<'_, Ppc>, inst: &lir::Inst) {
        lower::lower(cx, inst);
    }

    fn lower_test(cx: &mut Lowering<'_, Ppc>, inst: &lir::Inst) -> Cond {
        lower::lower_test(cx, inst)
    }

    /// A branch that needs the CTR form would lose the count, so the function must be sure to need none.
    fn count_down(function: &Function, options: &Options) -> Option<Cond> {
        // Bounds on the bytes for an instruction with its spills, an edge with its moves, and an argument.
        let most_bytes = function.insts.len() * 512 + function.edges.len() * 2560 + function.lists.len() * 32;
        (options.runs(Pass::ShortBranch) && most_bytes < *LI.range().end() as usize).then_some(Cond::COUNT_LEFT)
    }

    fn set_count(cx: &mut Lowering<'_, Ppc>, count: Value) {
        let count = cx.vreg(count);
        cx.push(PpcOp::Plain(Opcode::Mtctr, Imms::new(&[])), &[count.used()]);
        cx.note(Pass::Ctr, "the loop counts in CTR");
    }

    fn invert(cond: Cond) -> Cond {
        cond.inverted()
    }

    /// A branch can see only the sticky XER[SO], which a caller or a callee may have left set. Rather than clear it on
    /// every entry and after every call, the cold path looks at XER[OV] and clears SO.
    fn needs_confirming(cond: Cond) -> bool {
        cond == Cond::OVERFLOW
    }

    fn confirm(out: &mut Out<'_>, resume: Label) {
        let no_overflow = if out.asm.target().features().contains(Features::MCRXR) {
            out.inst(Opcode::Mcrxr, &[], &[0]);
            Cond::new(0, CrBit::Gt, false)
        } else {
            out.inst(Opcode::Mfxer, &[R0], &[]);
            out.inst(Opcode::AndisDot, &[R0, R0], &[XER_OV]);
            // OV may stay set, since every check writes it afresh.
            out.inst(Opcode::Mtxer, &[R0], &[]);
            Cond::new(0, CrBit::Eq, true)
        };
        out.asm.branch(no_overflow, resume, Likelihood::Unlikely);
    }

    #[inline]
    fn emit(out: &mut Out<'_>, op: PpcOp, regs: &[Reg]) {
        match op {
            PpcOp::Plain(opcode, imms) => out.inst(opcode, regs, imms.as_slice()),
            PpcOp::Displaced(opcode, access) => out.asm.push_access(Inst::new(opcode, regs, &[access.offset]), access),
            PpcOp::Updating(opcode, access) => {
                out.copy(regs[0], regs[1]);
                out.asm.push_access(Inst::new(opcode, &[regs[2], regs[0]], &[access.offset]), access);
            }
            PpcOp::Indexed(opcode, access) => {
                let regs = if let [data, address] = *regs { &[data, ZERO, address] } else { regs };
                out.asm.push_access(Inst::new(opcode, regs, &[]), access);
            }
            PpcOp::InFrame(opcode, area, access) => {
                let inst = out.in_frame(opcode, regs[0], out.frame.offset(area, access.offset));
                match area {
                    Area::Slot(_) => out.asm.push_access(inst, access),
                    _ => out.asm.push_frame(inst),
                }
            }
            PpcOp::TrapIfZero(trap) => out.asm.push_trap(Inst::new(Opcode::Twi, regs, &[TRAP_IF_EQUAL, 0]), trap),
            PpcOp::Select(cond, ty) => out.select_by_branch(cond, ty, [regs[0], regs[1], regs[2]]),
            PpcOp::ByteSwap => {
                out.inst(Opcode::Rlwinm, regs, &[8, 0, 31]);
                out.inst(Opcode::Rlwimi, regs, &[24, 0, 7]);
                out.inst(Opcode::Rlwimi, regs, &[24, 16, 23]);
            }
            PpcOp::Insert(imms) => {
                out.copy(regs[0], regs[1]);
                out.inst(Opcode::Rlwimi, &[regs[0], regs[2]], imms.as_slice());
            }
            PpcOp::Copy => out.copy(regs[0], regs[1]),
        }
    }

    fn copy(out: &mut Out<'_>, to: Reg, from: Reg, _: Type) {
        out.copy(to, from);
    }

    fn load(out: &mut Out<'_>, to: Reg, offset: u32, ty: Type) {
        let inst = out.in_frame(opcodes(Op::Load, ty)[0], to, offset);
        out.asm.push_frame(inst);
    }

    fn store(out: &mut Out<'_>, from: Reg, offset: u32, ty: Type) {
        let inst = out.in_frame(opcodes(Op::Store, ty)[0], from, offset);
        out.asm.push_frame(inst);
    }

    fn make(out: &mut Out<'_>, to: Reg, recipe: Recipe) {
        let (opcode, datum) = match recipe {
            Recipe::Slot(slot) => {
                let inst = out.in_frame(Opcode::Addi, to, out.frame.offset(Area::Slot(slot), 0));
                return out.asm.push(inst);
            }
            Recipe::Constant(Datum::I32(constant)) => return out.load_immediate(to, constant),
            Recipe::Constant(Datum::F64(x)) if f64::from(x as f32) == x => (Opcode::Lfs, Datum::F32(x as f32)),
            Recipe::Constant(datum) => (opcodes(Op::Load, datum.ty())[0], datum),
        };
        let data = out.asm.constant(datum.bits(), datum.ty().bytes());
        out.asm.push_relocated(Inst::lis(SCRATCH, 0), RelocationKind::High16Adjusted, data);
        out.asm.push_relocated(Inst::new(opcode, &[to, SCRATCH], &[0]), RelocationKind::Low16, data);
    }

    fn prologue(out: &mut Out<'_>) {
        frame::prologue(out);
    }

    fn epilogue(out: &mut Out<'_>) {
        frame::epilogue(out);
    }

    fn ret(out: &mut Out<'_>) {
        frame::ret(out);
    }

    fn call_trace(out: &mut Out<'_>, jump: impl FnOnce(&mut Out<'_>)) -> bool {
        frame::call_trace(out, jump);
        true
    }

    fn trap(out: &mut Out<'_>, trap: Trap) {
        out.asm.push_trap(Inst::trap(), trap);
    }

    fn call_indirect(out: &mut Out<'_>, address: Reg) {
        out.inst(Opcode::Mtctr, &[address], &[]);
        out.inst(Opcode::Bctrl, &[], &[]);
    }

    fn jump_indirect(out: &mut Out<'_>, address: Reg) {
        out.inst(Opcode::Mtctr, &[address], &[]);
        out.asm.push(Inst::bctr());
    }

    fn test_index(out: &mut Out<'_>, index: Reg, test: IndexTest, constant: u32) -> Cond {
        if fits_unsigned(constant as i32) {
            out.inst(Opcode::Cmplwi, &[index], &[0, constant as i32]);
        } else {
            out.load_immediate(R0, constant as i32);
            out.inst(Opcode::Cmplw, &[index, R0], &[0]);
        }
        match test {
            IndexTest::Equal => Cond::new(0, CrBit::Eq, true),
            IndexTest::AtLeast => Cond::new(0, CrBit::Lt, false),
        }
    }

    fn jump_through_table(out: &mut Out<'_>, index: Reg, table: DataLabel, leaving: bool) {
        let load = if leaving { Opcode::Lwzu } else { Opcode::Lwz };
        out.inst(Opcode::Rlwinm, &[SCRATCH, index], &[2, 0, 29]);
        out.asm.push_relocated(
            Inst::new(Opcode::Addis, &[SCRATCH, SCRATCH], &[0]),
            RelocationKind::High16Adjusted,
            table,
        );
        out.asm.push_relocated(Inst::new(load, &[R0, SCRATCH], &[0]), RelocationKind::Low16, table);
        Ppc::jump_indirect(out, R0);
    }
}

impl Out<'_> {
    #[inline]
    pub(super) fn inst(&mut self, opcode: Opcode, regs: &[Reg], imms: &[i32]) {
        self.asm.push(Inst::new(opcode, regs, imms));
    }

    pub(super) fn load_immediate(&mut self, to: Reg, constant: i32) {
        if fits_signed(constant) {
            return self.asm.push(Inst::li(to, constant));
        }
        let (high, low) = unsigned_halves(constant);
        self.asm.push(Inst::lis(to, high));
        if low != 0 {
            self.inst(Opcode::Ori, &[to, to], &[low]);
        }
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        match to.class() {
            _ if to == from => {}
            RegClass::Int => self.asm.push(Inst::mr(to, from)),
            RegClass::Float => self.inst(Opcode::Fmr, &[to, from], &[]),
        }
    }

    /// The D-form `opcode` at `offset` from the stack pointer, having emitted whatever it needs to reach there.
    fn in_frame(&mut self, opcode: Opcode, reg: Reg, offset: u32) -> Inst {
        let (high, low) = signed_halves(offset as i32);
        if high != 0 {
            self.inst(Opcode::Addis, &[SCRATCH, SP], &[high]);
        }
        Inst::new(opcode, &[reg, if high == 0 { SP } else { SCRATCH }], &[low])
    }
}
