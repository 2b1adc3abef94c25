//! From what lowering made, and its registers, to instructions.

use super::X86;
use super::encoder::Item;
use super::inst::{Cond, DX, Inst, Mem, Operands, Rm, SP};
use super::op::{Address, Base, Plain, X86Op};
use super::table::{ByteOperand, Form, Opcode};
use crate::codegen::emit::Emitter;
use crate::lir::{Likelihood, Trap, Type};
use crate::target::{Reg, RegClass};

pub(super) type Out<'a> = Emitter<'a, X86>;

impl Out<'_> {
    #[inline]
    pub(super) fn emit_op(&mut self, op: X86Op, regs: &[Reg]) {
        match op {
            X86Op::Plain(plain) => self.plain(plain, regs),
            X86Op::TryLoad(plain) => self.attempt(plain, regs, Some(regs[0]).filter(|_| plain.ty.is_int())),
            X86Op::TryStore(plain) => self.attempt(plain, regs, None),
            X86Op::Sum(plain) if plain.address.is_none() && !regs[1..].contains(&regs[0]) => {
                let sum = Mem { base: Some(regs[1]), index: regs.get(2).map(|&reg| (reg, 0)), offset: plain.imm };
                self.inst(Opcode::Lea, plain.ty, regs[0], Rm::Mem(sum));
            }
            X86Op::Commutative(plain) | X86Op::Sum(plain)
                if plain.address.is_none() && regs.get(2) == Some(&regs[0]) =>
            {
                self.plain(plain, &regs[..2]);
            }
            X86Op::TwoAddress(plain) | X86Op::Commutative(plain) | X86Op::Sum(plain) => {
                self.copy(regs[0], regs[1], plain.ty);
                let rm = if plain.opcode.row().form == Form::RegRm {
                    self.rm(plain.address, &regs[2..])
                } else {
                    Rm::Reg(regs[0])
                };
                self.with_imm(plain.opcode, plain.ty, regs[0], rm, plain.imm.into());
            }
            X86Op::Partial(plain) => {
                if !regs[1..].contains(&regs[0]) {
                    self.inst(Opcode::Xorps, Type::V128, regs[0], Rm::Reg(regs[0]));
                }
                self.plain(plain, regs);
            }
            X86Op::Funnel(opcode, count) => {
                self.copy(regs[0], regs[1], Type::I32);
                self.with_imm(opcode, Type::I32, regs[2], Rm::Reg(regs[0]), count.into());
            }
            X86Op::ShiftBy(opcode, ty) => self.with_imm(opcode, ty, regs[0], Rm::Reg(regs[1]), regs[2].number().into()),
            X86Op::Divide { signed: false, ty } => {
                self.inst(Opcode::Xor, Type::I32, DX, Rm::Reg(DX));
                self.on(Opcode::Div, ty, Rm::Reg(regs[0]), 0);
            }
            X86Op::Divide { signed: true, ty } => {
                self.on(Opcode::Cdq, ty, Rm::None, 0);
                let divide = Inst::new(Opcode::Idiv, Operands { ty, rm: Rm::Reg(regs[0]), ..Operands::NONE });
                self.asm.push_trap(Item::Inst(divide), Trap::DivisionOverflow);
            }
            X86Op::TrapIf(cond, trap) => {
                let label = self.trap_label(trap);
                self.asm.branch(cond, label, Likelihood::Unlikely);
            }
            X86Op::AtomicLoop(opcode, ty) => {
                let (old, new, place, again) = (regs[0], regs[1], Rm::Mem(Mem::at(regs[2], 0)), self.asm.new_label());
                self.inst(Opcode::Mov, ty, old, place);
                self.asm.bind(again);
                self.copy(new, old, ty);
                self.inst(opcode, ty, new, Rm::Reg(regs[3]));
                self.inst(Opcode::LockCmpxchg, ty, new, place);
                self.asm.skip(Some(Cond::EQUAL.inverted()), again);
            }
            X86Op::Fence => self.on(Opcode::LockOrImm, Type::I32, Rm::Mem(Mem::at(SP, 0)), 0),
            X86Op::Select(cond, ty) => self.select(cond, ty, [regs[0], regs[1], regs[2]]),
            X86Op::Truth(cond) => {
                self.push(Opcode::Set, Operands { rm: Rm::Reg(regs[0]), cond, ..Operands::NONE });
                self.inst(Opcode::Movzx8, Type::I32, regs[0], Rm::Reg(regs[0]));
            }
            X86Op::Copy(ty) => self.copy(regs[0], regs[1], ty),
        }
    }

    #[inline(always)]
    fn plain(&mut self, plain: Plain, regs: &[Reg]) {
        let rest = &regs[usize::from(plain.opcode.row().form == Form::RegRm)..];
        let reg = regs.first().copied().unwrap_or(Operands::NONE.reg);
        self.with_imm(plain.opcode, plain.ty, reg, self.rm(plain.address, rest), plain.imm.into());
    }

    #[inline(never)]
    fn attempt(&mut self, access: Plain, regs: &[Reg], loaded: Option<Reg>) {
        let start = self.asm.items.len();
        self.plain(access, regs);
        // A byte may be stored between two exchanges.
        self.asm.mark_attempt(start.midpoint(self.asm.items.len()), loaded);
    }

    #[inline(always)]
    fn rm(&self, address: Option<Address>, regs: &[Reg]) -> Rm {
        let Some(Address { base, shift, offset }) = address else { return Rm::Reg(regs[0]) };
        let index = shift.map(|shift| (regs[usize::from(base == Base::Register)], shift));
        Rm::Mem(match base {
            Base::None => Mem { base: None, index, offset },
            Base::Register => Mem { base: Some(regs[0]), index, offset },
            Base::Frame(area) => Mem { base: Some(SP), index, offset: self.frame.offset(area, offset) as i32 },
        })
    }

    fn select(&mut self, cond: Cond, ty: Type, regs: [Reg; 3]) {
        if !ty.is_int() {
            return self.select_by_branch(cond, ty, regs);
        }
        let [to, if_true, if_false] = regs;
        let (cond, kept, other) =
            if to == if_true { (cond.inverted(), if_true, if_false) } else { (cond, if_false, if_true) };
        self.copy(to, kept, ty);
        self.push(Opcode::Cmov, Operands { ty, reg: to, rm: Rm::Reg(other), imm: 0, cond });
    }

    /// Between the two classes, `ty` is that of the integer.
    #[inline(always)]
    pub(super) fn copy(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from {
            self.copy_between(to, from, ty);
        }
    }

    fn copy_between(&mut self, to: Reg, from: Reg, ty: Type) {
        match (to.class(), from.class()) {
            (RegClass::Int, RegClass::Int) => self.inst(Opcode::Mov, ty, to, Rm::Reg(from)),
            (RegClass::Float, RegClass::Float) => self.inst(Opcode::Movaps, Type::V128, to, Rm::Reg(from)),
            (RegClass::Float, RegClass::Int) => self.inst(Opcode::MovToXmm, ty, to, Rm::Reg(from)),
            (RegClass::Int, RegClass::Float) => self.inst(Opcode::MovFromXmm, ty, from, Rm::Reg(to)),
        }
    }

    #[inline(always)]
    pub(super) fn inst(&mut self, opcode: Opcode, ty: Type, reg: Reg, rm: Rm) {
        self.with_imm(opcode, ty, reg, rm, 0);
    }

    /// An instruction with one operand, or none.
    #[inline(always)]
    pub(super) fn on(&mut self, opcode: Opcode, ty: Type, rm: Rm, imm: i64) {
        self.with_imm(opcode, ty, Operands::NONE.reg, rm, imm);
    }

    #[inline(always)]
    fn with_imm(&mut self, opcode: Opcode, ty: Type, reg: Reg, rm: Rm, imm: i64) {
        match rm {
            Rm::None => self.on_register(opcode, ty, reg, Operands::NONE.reg, imm),
            Rm::Reg(rm) => self.on_register(opcode, ty, reg, rm, imm),
            Rm::Mem(mem) => self.on_memory(opcode, ty, reg, mem, imm),
        }
    }

    #[inline(never)]
    fn on_register(&mut self, opcode: Opcode, ty: Type, reg: Reg, rm: Reg, imm: i64) {
        self.push_inline(opcode, Operands { ty, reg, rm: Rm::Reg(rm), imm, ..Operands::NONE });
    }

    #[inline(never)]
    fn on_memory(&mut self, opcode: Opcode, ty: Type, reg: Reg, mem: Mem, imm: i64) {
        self.push_inline(opcode, Operands { ty, reg, rm: Rm::Mem(mem), imm, ..Operands::NONE });
    }

    #[inline(never)]
    fn push(&mut self, opcode: Opcode, operands: Operands) {
        self.push_inline(opcode, operands);
    }

    #[inline(always)]
    fn push_inline(&mut self, opcode: Opcode, operands: Operands) {
        if operands.has_high_byte(opcode) && !self.is_64_bit() {
            // Only a copy is lent, so that the operands can stay in registers.
            return self.through_byte_register(opcode, &{ operands });
        }
        self.asm.push_inline(Item::Inst(Inst::new_inline(opcode, operands)));
    }

    /// 32-bit code cannot name the low byte of every register, so for one instruction that changes places with eax.
    #[cold]
    fn through_byte_register(&mut self, opcode: Opcode, &operands: &Operands) {
        let reg = match (opcode.row().byte_operand, operands.rm) {
            (ByteOperand::Rm, Rm::Reg(reg)) => reg,
            _ => operands.reg,
        };
        let other = Operands::NONE.reg;
        let rename =
            |named: Reg| [(reg, other), (other, reg)].iter().find(|pair| pair.0 == named).map_or(named, |pair| pair.1);
        let rm = match operands.rm {
            Rm::Mem(Mem { base, index, offset }) => Rm::Mem(Mem {
                base: base.map(rename),
                index: index.map(|(index, shift)| (rename(index), shift)),
                offset,
            }),
            _ => Rm::Reg(other),
        };
        self.inst(Opcode::Xchg, Type::I32, other, Rm::Reg(reg));
        self.push(opcode, Operands { reg: rename(operands.reg), rm, ..operands });
        self.inst(Opcode::Xchg, Type::I32, other, Rm::Reg(reg));
    }

    pub(super) fn is_64_bit(&self) -> bool {
        self.asm.target().word_bytes() == 8
    }
}
