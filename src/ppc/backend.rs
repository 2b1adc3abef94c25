//! The back end as the shared code generator sees it, and the instructions for all that it is asked to emit.

use super::linkage::{Addressing, R0, R11, SCRATCH, SP, aim_at, cell_registers, load_immediate};
use super::lower::{self, opcodes, vector};
use super::op::{PpcOp, fits_unsigned, signed_halves};
use super::operand::{LI, RT};
use super::{Cond, CrBit, Inst, Opcode, Ppc, Template, ZERO, frame};
use crate::codegen::assembly::{DataLabel, Label};
use crate::codegen::backend::{Backend, IndexTest};
use crate::codegen::code::RelocationKind;
use crate::codegen::convention::Location;
use crate::codegen::emit::Emitter;
use crate::codegen::frame::{Area, may_save_vectors};
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Recipe, RecipeCost, Registers, VReg};
use crate::lir::{self, Access, Datum, Flags, Function, Likelihood, Op, Trap, Type, Value};
use crate::opt::Repertoire;
use crate::options::{Options, Pass};
use crate::target::{Abi, Features, Reg, RegClass, RegSet, Target};

pub(super) type Out<'a> = Emitter<'a, Ppc>;

/// XER[OV], in the register's upper half.
const XER_OV: i32 = 0x4000;

impl Backend for Ppc {
    type Op = PpcOp;

    const REPERTOIRE: &'static Repertoire = &super::repertoire::REPERTOIRE;

    #[inline(always)]
    fn registers(target: Target) -> Registers {
        // r2 and r13 belong to the system.
        let ints = RegSet::range(Reg::int(3), Reg::int(11)) | RegSet::range(Reg::int(14), Reg::int(31));
        Registers {
            allocatable: (ints - target.pinned()) | RegSet::range(Reg::float(1), Reg::float(31)),
            callee_saved: target.abi_spec().callee_saved,
            floats: RegSet::class(RegClass::Float),
            vectors: RegSet::EMPTY,
            scratch: [R0, Reg::float(0)],
            spare: target.abi_spec().callee_saved
                | RegSet::range(Reg::int(8), Reg::int(10))
                | RegSet::range(Reg::float(9), Reg::float(13)),
            rotates: true,
            save_cost: 2.0,
        }
    }

    /// Vector register n has the number of fn. A call preserves f14 to f19 but not v14 to v19, so here only vectors have those.
    fn admit_vectors(registers: &mut Registers, function: &Function, target: Target) {
        let (all, saved) = (RegSet::class(RegClass::Float), target.abi_spec().saved_vectors);
        let disputed = (registers.callee_saved & all) - saved;
        registers.vectors = if may_save_vectors(function) { all } else { all - saved };
        registers.floats -= disputed;
        registers.callee_saved -= disputed;
        registers.spare -= disputed;
    }

    fn recipe_cost(target: Target, options: &Options, recipe: &Recipe) -> RecipeCost {
        let (mut instructions, has_moves) = (0, target.features().contains(Features::POWER8));
        let mut count = |constant| load_immediate(R0, constant, &mut |_| instructions += 1);
        match *recipe {
            Recipe::Slot(_) | Recipe::Pin(_) => instructions = 1,
            Recipe::Constant(Datum::I32(constant)) => count(constant.into()),
            Recipe::Constant(Datum::I64(constant)) => count(constant),
            Recipe::Constant(Datum::F32(x)) if has_moves && f64::from(x).to_bits() as u32 == 0 => instructions = 3,
            Recipe::Constant(Datum::F64(x)) if has_moves && x.to_bits() as u32 == 0 => instructions = 3,
            Recipe::Constant(datum @ Datum::V128(_)) => return vector::cost(target, options, datum.bits()),
            _ => return RecipeCost { instructions: 1 + Ppc::pool_distance(target, options), is_pooled: true },
        }
        RecipeCost { instructions, is_pooled: false }
    }

    fn pool_distance(target: Target, options: &Options) -> u8 {
        (Addressing::of(target, options).len() / 4 - 1) as u8
    }

    fn point_at_pool(out: &mut Out<'_>, base: Reg) {
        out.reach(Opcode::Addi, base, DataLabel::FIRST);
    }

    fn call_register(_: Target) -> Reg {
        R11
    }

    #[inline(always)]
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

    fn set_count(cx: &mut Lowering<'_, Ppc>, count: Value, is_nonzero: bool) {
        lower::set_count(cx, count, is_nonzero);
    }

    fn extend(cx: &mut Lowering<'_, Ppc>, value: Value, is_signed: bool) -> VReg {
        if is_signed { lower::sign_extended(cx, value) } else { lower::whole_unsigned(cx, value) }
    }

    #[inline(always)]
    fn invert(cond: Cond) -> Cond {
        cond.inverted()
    }

    /// A branch can see only the sticky XER[SO], which a caller or a callee may have left set. Rather than clear it on
    /// every entry and after every call, the cold path looks at XER[OV] and clears SO.
    #[inline(always)]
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

    #[inline(always)]
    fn emit(out: &mut Out<'_>, op: &PpcOp, regs: &[Reg]) {
        match *op {
            PpcOp::Plain(template) if template.opcode() != Opcode::Or => out.asm.push_inline(template.fill(regs)),
            PpcOp::Displaced(opcode, access) => out.displaced(opcode, [regs[0], regs[1]], access),
            _ => out.emit_op(op, regs),
        }
    }

    fn copy(out: &mut Out<'_>, to: Reg, from: Reg, ty: Type) {
        if ty == Type::V128 { vector::copy(out, to, from) } else { out.copy(to, from) }
    }

    fn load(out: &mut Out<'_>, to: Reg, offset: u32, ty: Type) {
        let inst = out.in_frame(out.mover(Op::Load, ty), to, offset);
        out.asm.push_frame(inst);
    }

    fn store(out: &mut Out<'_>, from: Reg, offset: u32, ty: Type) {
        let inst = out.in_frame(out.mover(Op::Store, ty), from, offset);
        out.asm.push_frame(inst);
    }

    fn make(out: &mut Out<'_>, to: Reg, recipe: Recipe) {
        let (opcode, datum) = match recipe {
            Recipe::Slot(slot) => {
                let inst = out.in_frame(Opcode::Addi, to, out.frame.offset(Area::Slot(slot), 0));
                return out.asm.push(inst);
            }
            Recipe::Pin(pin) => return out.copy(to, pin),
            Recipe::Constant(Datum::I32(constant)) => return out.load_immediate(to, constant.into()),
            Recipe::Constant(Datum::I64(constant)) => return out.load_immediate(to, constant),
            Recipe::Constant(datum @ Datum::V128(_)) => return vector::make(out, to, datum.bits()),
            Recipe::Constant(Datum::F32(x)) if !x.is_nan() && out.moves_directly(to, x.into()) => return,
            Recipe::Constant(Datum::F64(x)) if out.moves_directly(to, x) => return,
            Recipe::Constant(Datum::F64(x)) if f64::from(x as f32) == x => (Opcode::Lfs, Datum::F32(x as f32)),
            Recipe::Constant(datum) => (opcodes(Op::Load, datum.ty())[0], datum),
        };
        let data = out.asm.constant(datum.bits(), datum.ty().bytes());
        out.reach(opcode, to, data);
    }

    fn load_data(out: &mut Out<'_>, to: Reg, data: DataLabel, ty: Type) {
        out.reach(opcodes(Op::Load, ty)[0], to, data);
    }

    fn check_stack(out: &mut Out<'_>, base: Location, offset: i16, depth: u32) {
        let Location::Reg(base) = base else { unreachable!("every ABI here has the first argument in a register") };
        frame::check_stack(out, base, offset, depth);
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

    fn receive(out: &mut Out<'_>, _: Option<Type>) {
        frame::move_toc(out, Op::Load);
    }

    fn call_trace(out: &mut Out<'_>, jump: impl FnOnce(&mut Out<'_>)) -> bool {
        frame::call_trace(out, jump);
        true
    }

    fn trap(out: &mut Out<'_>, trap: Trap) {
        out.asm.push_trap(Inst::trap(), trap);
    }

    /// System V has bit 6 of the CR say whether there are any.
    fn announce_floats(out: &mut Out<'_>, count: u32, address: Option<Reg>) -> Option<Reg> {
        if matches!(out.asm.target().abi(), Abi::SysV | Abi::Eabi) {
            out.inst(if count > 0 { Opcode::Creqv } else { Opcode::Crxor }, &[], &[6; 3]);
        }
        address
    }

    fn call_indirect(out: &mut Out<'_>, address: Reg) {
        aim_at(out.asm.target().abi(), address, |inst| out.asm.push(inst));
        out.inst(Opcode::Bctrl, &[], &[]);
    }

    fn jump_indirect(out: &mut Out<'_>, address: Reg) {
        aim_at(out.asm.target().abi(), address, |inst| out.asm.push(inst));
        out.asm.push(Inst::bctr());
    }

    fn jump_with_homes(out: &mut Out<'_>) {
        frame::jump_with_homes(out);
    }

    fn test_index(out: &mut Out<'_>, index: Reg, test: IndexTest, constant: u32) -> Cond {
        if fits_unsigned(constant as i32) {
            out.inst(Opcode::Cmplwi, &[index], &[0, constant as i32]);
        } else {
            out.load_immediate(R0, (constant as i32).into());
            out.inst(Opcode::Cmplw, &[index, R0], &[0]);
        }
        match test {
            IndexTest::Equal => Cond::new(0, CrBit::Eq, true),
            IndexTest::AtLeast => Cond::new(0, CrBit::Lt, false),
        }
    }

    fn jump_through_table(out: &mut Out<'_>, index: Reg, table: DataLabel, leaving: bool) {
        let ([load, load_indexed, load_updating], abi) = (opcodes(Op::Load, out.word()), out.asm.target().abi());
        let [key, pointer] = if leaving { cell_registers(abi) } else { [SCRATCH, R0] };
        // No table has 2^29 entries, so the word's own shift serves, and clears the upper half.
        let shift = out.word().bytes().ilog2() as i32;
        if let Some((base, offset)) = out.in_pool(table).filter(|_| !leaving) {
            out.inst(Opcode::Rlwinm, &[R0, index], &[shift, 0, 31 - shift]);
            if offset == 0 {
                out.inst(load_indexed, &[pointer, base, R0], &[]);
            } else {
                out.inst(Opcode::Add, &[key, base, R0], &[]);
                out.inst(load, &[pointer, key], &[offset]);
            }
        } else if out.addressing() == Addressing::Absolute32 {
            out.inst(Opcode::Rlwinm, &[key, index], &[2, 0, 29]);
            out.asm.push_relocated(Inst::new(Opcode::Addis, &[key, key], &[0]), RelocationKind::High16Adjusted, table);
            let load = Inst::new(if leaving { load_updating } else { load }, &[pointer, key], &[0]);
            out.asm.push_relocated(load, RelocationKind::Low16, table);
        } else {
            out.reach(Opcode::Addi, SCRATCH, table);
            out.inst(Opcode::Rlwinm, &[R0, index], &[shift, 0, 31 - shift]);
            if leaving {
                out.inst(Opcode::Add, &[key, SCRATCH, R0], &[]);
                out.inst(load, &[pointer, key], &[0]);
            } else {
                out.inst(load_indexed, &[pointer, SCRATCH, R0], &[]);
            }
        }
        if leaving {
            return Ppc::jump_indirect(out, pointer);
        }
        out.inst(Opcode::Mtctr, &[pointer], &[]);
        out.asm.push(Inst::bctr());
    }
}

/// Three registers, of which the middle one may be missing.
fn or_zero(regs: &[Reg]) -> [Reg; 3] {
    [regs[0], if regs.len() == 3 { regs[1] } else { ZERO }, regs[regs.len() - 1]]
}

impl Out<'_> {
    #[inline(always)]
    fn displaced(&mut self, opcode: Opcode, regs: [Reg; 2], access: Access) {
        self.access(Inst::d_form(opcode, regs, access.offset), access);
    }

    /// A load or store of the client's.
    #[inline(always)]
    fn access(&mut self, inst: Inst, access: Access) {
        self.asm.push_access(inst, access);
        if access.flags.contains(Flags::RECOVERS) {
            self.mark_attempt(inst);
        }
    }

    #[cold]
    fn mark_attempt(&mut self, access: Inst) {
        let loaded = access.operands().find(|&(operand, _)| operand == RT).map(|(_, number)| Reg::int(number as u8));
        self.asm.mark_attempt(self.asm.items.len() - 1, loaded);
    }

    #[inline(never)]
    fn emit_op(&mut self, op: &PpcOp, regs: &[Reg]) {
        match *op {
            // An `or` of one register with itself into itself would set a POWER thread's priority.
            PpcOp::Plain(_) if regs[1] == regs[2] => self.copy(regs[0], regs[1]),
            PpcOp::Plain(template) => self.fill(template, regs),
            PpcOp::Displaced(..) => unreachable!("`emit` has done it"),
            PpcOp::Updating(opcode, access) => {
                self.copy(regs[0], regs[1]);
                self.access(Inst::new(opcode, &[regs[2], regs[0]], &[access.offset]), access);
            }
            PpcOp::Indexed(opcode, access) => self.access(Inst::new(opcode, &or_zero(regs), &[]), access),
            PpcOp::Isel(bit) => self.inst(Opcode::Isel, &or_zero(regs), &[bit]),
            PpcOp::InFrame(opcode, area, access) => {
                let inst = self.in_frame(opcode, regs[0], self.frame.offset(area, access.offset));
                match area {
                    Area::Slot(_) => self.access(inst, access),
                    _ => self.asm.push_frame(inst),
                }
            }
            PpcOp::Trapping(template, trap) => self.asm.push_trap(template.fill(regs), trap),
            PpcOp::TrapIf(cond, trap) => {
                let label = self.trap_label(trap);
                self.asm.branch(cond, label, Likelihood::Unlikely);
            }
            PpcOp::IfEqual(template) => self.unless(Cond::new(0, CrBit::Eq, false), template.fill(regs)),
            PpcOp::Unless(cond, template) => {
                self.copy(regs[0], regs[1]);
                self.unless(cond, template.fill(&[regs[0], regs[2], regs[regs.len() - 1]][..regs.len() - 1]));
            }
            PpcOp::Select(cond, ty) => self.select_by_branch(cond, ty, [regs[0], regs[1], regs[2]]),
            PpcOp::SelectConstant(cond, if_true, if_false) => {
                match if_true {
                    Some(constant) => self.load_immediate(regs[0], constant.into()),
                    None => self.copy(regs[0], regs[1]),
                }
                self.unless(cond, Inst::li(regs[0], if_false.into()));
            }
            PpcOp::ByteSwap => {
                self.inst(Opcode::Rlwinm, regs, &[8, 0, 31]);
                self.inst(Opcode::Rlwimi, regs, &[24, 0, 7]);
                self.inst(Opcode::Rlwimi, regs, &[24, 16, 23]);
            }
            PpcOp::Insert(template) => {
                self.copy(regs[0], regs[1]);
                self.fill(template, &[regs[0], regs[2]]);
            }
            PpcOp::Atomic(op, ty, order) => self.atomic(op, ty, order, regs),
            PpcOp::Copy => self.copy(regs[0], regs[1]),
        }
    }

    /// Emits `inst`, to be skipped if `cond` holds.
    fn unless(&mut self, cond: Cond, inst: Inst) {
        let done = self.asm.new_label();
        self.asm.skip(Some(cond), done);
        self.asm.push(inst);
        self.asm.bind(done);
    }

    fn fill(&mut self, template: Template, regs: &[Reg]) {
        self.asm.push(template.fill(regs));
    }

    #[inline]
    pub(super) fn inst(&mut self, opcode: Opcode, regs: &[Reg], imms: &[i32]) {
        self.asm.push(Inst::new(opcode, regs, imms));
    }

    /// The type of an integer register.
    pub(super) fn word(&self) -> Type {
        Type::pointer(self.asm.target())
    }

    pub(super) fn load_immediate(&mut self, to: Reg, constant: i64) {
        match i16::try_from(constant) {
            Ok(short) => self.asm.push_inline(Inst::li(to, short.into())),
            Err(_) => load_immediate(to, constant, &mut |inst| self.asm.push(inst)),
        }
    }

    /// Makes `x` in an integer register and moves it over, if the CPU can and that is no longer than a load.
    fn moves_directly(&mut self, to: Reg, x: f64) -> bool {
        let can = x.to_bits() as u32 == 0 && self.asm.target().features().contains(Features::POWER8);
        if can {
            self.load_immediate(SCRATCH, x.to_bits() as i64);
            self.inst(Opcode::Mtfprd, &[to, SCRATCH], &[]);
        }
        can
    }

    /// What loads or stores a whole `ty` that is aligned.
    fn mover(&self, op: Op, ty: Type) -> Opcode {
        if ty == Type::V128 { vector::mover(self.asm.target(), op) } else { opcodes(op, ty)[0] }
    }

    fn addressing(&self) -> Addressing {
        Addressing::of(self.asm.target(), self.asm.options())
    }

    /// The register that points at the pool and the offset of `data` from it, if there is one and that reaches.
    fn in_pool(&self, data: DataLabel) -> Option<(Reg, i32)> {
        Some((self.pool_base?, i16::try_from(data.offset()).ok()?.into()))
    }

    /// The D-form `opcode` on `reg` and `data`.
    pub(super) fn reach(&mut self, opcode: Opcode, reg: Reg, data: DataLabel) {
        if let Some((base, offset)) = self.in_pool(data) {
            return self.asm.push_constant_load(Inst::new(opcode, &[reg, base], &[offset]));
        }
        self.addressing().reach(opcode, [reg, SCRATCH], |inst, kind| match kind {
            Some(kind) => self.asm.push_relocated(inst, kind, data),
            None => self.asm.push(inst),
        });
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        match to.class() {
            _ if to == from => {}
            RegClass::Int => self.asm.push(Inst::mr(to, from)),
            RegClass::Float => self.inst(Opcode::Fmr, &[to, from], &[]),
        }
    }

    /// `opcode` at `offset` from the stack pointer, having emitted whatever it needs to reach there.
    fn in_frame(&mut self, opcode: Opcode, reg: Reg, offset: u32) -> Inst {
        if opcode.is_indexed() {
            self.load_immediate(SCRATCH, (offset as i32).into());
            return Inst::new(opcode, &[reg, SP, SCRATCH], &[]);
        }
        let (high, low) = signed_halves(offset as i32);
        if high != 0 {
            self.inst(Opcode::Addis, &[SCRATCH, SP], &[high]);
        }
        Inst::new(opcode, &[reg, if high == 0 { SP } else { SCRATCH }], &[low])
    }
}
