//! The handler that calls a client's callback.

use alloc::vec;
use alloc::vec::Vec;

use super::isa::SCRATCH;
use super::{Inst, Opcode};
use crate::codegen::isa::Gate;
use crate::target::{Reg, RegClass};

const R0: Reg = Reg::int(0);
const SP: Reg = Reg::int(1);
/// LR's usual place, in the caller's frame, may hold a trace function's return address.
const SAVED_LR: i32 = 8;
const FRAME: i32 = Gate::HEADER + Gate::SLOTS;

pub(super) fn gate(gate: &Gate) -> Vec<u8> {
    let on_stack = |opcode, reg, offset| Inst::new(opcode, &[reg, SP], &[offset]);
    let slot = |opcode, reg| on_stack(opcode, reg, Gate::HEADER + Gate::slot(reg));
    let all = |int, float| gate.registers.map(move |r| slot(if r.class() == RegClass::Int { int } else { float }, r));
    let constant = |reg, value: u64| {
        let (upper, lower) = ((value >> 16) as i16, value as u16);
        [Inst::lis(reg, upper.into()), Inst::new(Opcode::Ori, &[reg, reg], &[lower.into()])]
    };
    let on = |opcode, reg| Inst::new(opcode, &[reg], &[]);
    let [context, key, saved] = [3, 4, 5].map(Reg::int);

    let mut code = vec![on_stack(Opcode::Stwu, SP, -FRAME), on(Opcode::Mflr, R0), on_stack(Opcode::Stw, R0, SAVED_LR)];
    code.extend([on_stack(Opcode::Addi, R0, FRAME), on_stack(Opcode::Stw, R0, Gate::HEADER + Gate::slot(SP))]);
    code.extend(all(Opcode::Stw, Opcode::Stfd));
    code.extend(constant(context, gate.context));
    code.extend([Inst::mr(key, SCRATCH), on_stack(Opcode::Addi, saved, Gate::HEADER)]);
    code.extend(constant(SCRATCH, gate.callback));
    code.extend([on(Opcode::Mtctr, SCRATCH), Inst::new(Opcode::Bctrl, &[], &[]), on(Opcode::Mtctr, Reg::int(3))]);
    code.extend([on_stack(Opcode::Lwz, R0, SAVED_LR), on(Opcode::Mtlr, R0)]);
    code.extend(all(Opcode::Lwz, Opcode::Lfd));
    code.extend([on_stack(Opcode::Addi, SP, FRAME), Inst::bctr()]);
    code.into_iter().flat_map(|inst| inst.encode().to_be_bytes()).collect()
}
