//! What the allocator and the frame need for vectors: constants, copies, saved registers and VRSAVE.

use super::table::direct;
use crate::codegen::backend::Backend;
use crate::codegen::vcode::RecipeCost;
use crate::lir::{Lanes, Type, VectorOp};
use crate::options::Options;
use crate::ppc::backend::Out;
use crate::ppc::linkage::{R0, SCRATCH};
use crate::ppc::{Inst, Opcode, Ppc, ZERO};
use crate::target::{Features, Reg, RegClass, Target};

/// A splat of an immediate, and perhaps then an operation of that with itself.
struct Immediate {
    splat: Opcode,
    value: i32,
    then: Option<Opcode>,
}

fn immediate(features: Features, bits: u128) -> Option<Immediate> {
    let splats = [(Lanes::I32, Opcode::Vspltisw), (Lanes::I16, Opcode::Vspltish), (Lanes::I8, Opcode::Vspltisb)];
    let splats = splats.into_iter().filter(|&(lanes, _)| lanes.splat(bits as u64) == bits);
    let search = |op: Option<VectorOp>| {
        splats.clone().find_map(|(lanes, splat)| {
            let gives_bits = |&value: &i32| {
                let (lane, count) = (value as u64 & lanes.mask(), value as u32 % lanes.bits());
                let made = match op {
                    None => lane,
                    Some(VectorOp::Add) => lane << 1,
                    Some(VectorOp::Shl) => lane << count,
                    Some(_) => lane >> count,
                };
                (made ^ bits as u64) & lanes.mask() == 0
            };
            Some(Immediate {
                splat,
                value: (-16..16).find(gives_bits)?,
                then: op.and_then(|op| direct(features, op, lanes)),
            })
        })
    };
    let has_any_byte = features.contains(Features::POWER9) && Lanes::I8.splat(bits as u64) == bits;
    search(None)
        .or(has_any_byte.then_some(Immediate { splat: Opcode::Xxspltib, value: (bits as u8).into(), then: None }))
        .or_else(|| [VectorOp::Add, VectorOp::Shl, VectorOp::ShrU].into_iter().find_map(|op| search(Some(op))))
}

pub(in crate::ppc) fn cost(target: Target, options: &Options, bits: u128) -> RecipeCost {
    match immediate(target.features(), bits) {
        Some(Immediate { then, .. }) => RecipeCost { instructions: 1 + u8::from(then.is_some()), is_pooled: false },
        None => RecipeCost { instructions: 2 + Ppc::pool_distance(target, options), is_pooled: true },
    }
}

pub(in crate::ppc) fn make(out: &mut Out<'_>, to: Reg, bits: u128) {
    if let Some(Immediate { splat, value, then }) = immediate(out.asm.target().features(), bits) {
        out.inst(splat, &[to], &[value]);
        return then.into_iter().for_each(|opcode| out.inst(opcode, &[to; 3], &[]));
    }
    let data = out.asm.constant(bits, Type::V128.bytes());
    out.reach(Opcode::Addi, SCRATCH, data);
    out.asm.push_constant_load(Inst::new(Opcode::Lvx, &[to, ZERO, SCRATCH], &[]));
}

pub(in crate::ppc) fn copy(out: &mut Out<'_>, to: Reg, from: Reg) {
    if to != from {
        out.inst(Opcode::Vor, &[to, from, from], &[]);
    }
}

/// Ends the prologue. VRSAVE must name a register before it holds anything, and v0 is its highest bit.
pub(in crate::ppc) fn save(out: &mut Out<'_>) {
    if out.asm.target().abi_spec().has_vrsave {
        let named = (out.frame.changed_vectors.word(RegClass::Float) | 1).reverse_bits();
        out.inst(Opcode::Mfvrsave, &[R0], &[]);
        Ppc::store(out, R0, out.frame.vrsave(), Type::I32);
        out.inst(Opcode::Oris, &[R0, R0], &[(named >> 16) as i32]);
        if named as u16 != 0 {
            out.inst(Opcode::Ori, &[R0, R0], &[(named as u16).into()]);
        }
        out.inst(Opcode::Mtvrsave, &[R0], &[]);
    }
    out.frame.vector_saves().for_each(|(reg, offset)| Ppc::store(out, reg, offset, Type::V128));
}

/// Starts the epilogue.
pub(in crate::ppc) fn restore(out: &mut Out<'_>) {
    out.frame.vector_saves().for_each(|(reg, offset)| Ppc::load(out, reg, offset, Type::V128));
    if out.asm.target().abi_spec().has_vrsave {
        Ppc::load(out, R0, out.frame.vrsave(), Type::I32);
        out.inst(Opcode::Mtvrsave, &[R0], &[]);
    }
}
