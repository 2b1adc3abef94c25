//! Moves between vectors and scalars. Before POWER8, memory is the only way.

use alloc::vec::Vec;

use super::{Cx, memory::mover, shuffle};
use crate::codegen::vcode::{Operand, VReg};
use crate::lir::{Access, Inst, Lanes, Op, Pattern, Shuffle, Type, Value, VectorOp};
use crate::ppc::Opcode;
use crate::ppc::lower::opcodes;
use crate::ppc::op::PpcOp;
use crate::target::Features;

pub(super) fn splat(cx: &mut Cx<'_>, to: VReg, lanes: Lanes, scalar: Value) {
    if lanes == Lanes::F64 && cx.has(Features::POWER8) {
        let x = cx.vreg(scalar);
        return cx.assign(to, Opcode::Xxmrghd, &[x, x], &[]);
    }
    let (vector, lane) = move_in(cx, lanes, scalar).unwrap_or_else(|| {
        let vector = cx.temp(Type::V128);
        store_lane(cx, lanes, scalar, 0);
        in_frame(cx, mover(cx.target, Op::Load), vector.defined(), 0);
        (vector, 0)
    });
    shuffle::fixed(cx, to, Shuffle::new([vector; 2], Pattern::of_lanes(lanes, |_| lane)));
}

/// Puts `scalar` in a new vector with no memory, if the CPU can, and gives the lane that has it.
fn move_in(cx: &mut Cx<'_>, lanes: Lanes, scalar: Value) -> Option<(VReg, usize)> {
    if !cx.has(Features::POWER8) || lanes == Lanes::F32 && !is_quiet(&cx.function.insts[scalar]) {
        return None;
    }
    let x = cx.reg(scalar);
    Some(match lanes {
        Lanes::F32 => (cx.vector_step(Opcode::Xscvdpspn, &[x], &[]), 3),
        Lanes::F64 => (cx.vector_step(Opcode::Xxmrghd, &[x, x], &[]), 1),
        Lanes::I64 => (cx.vector_step(Opcode::Mtvrd, &[x], &[]), 1),
        _ => (cx.vector_step(Opcode::Mtvrwz, &[x], &[]), lanes.count() / 2),
    })
}

/// Whether arithmetic on singles made the result of `inst`, which so holds no signalling NaN. Unicorn's `xscvdpspn` and
/// `xscvspdpn` would quieten one.
fn is_quiet(inst: &Inst) -> bool {
    let op = inst.vector_form().map_or(Some(inst.op), |(op, lanes)| op.scalar(lanes).filter(|_| lanes == Lanes::F32));
    matches!(op, Some(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Sqrt | Op::ToF32 | Op::UToF32))
}

/// Replacements that feed each other go through memory together.
pub(super) fn replace(cx: &mut Cx<'_>, lanes: Lanes, inst: &Inst) {
    let ([mut base, scalar, index], result) = (inst.args, cx.result());
    let lane = |cx: &Cx<'_>, index| cx.function.lane_index(index, lanes).expect("legalisation leaves only constants");
    if let Some((new, from)) = move_in(cx, lanes, scalar) {
        let shuffle = Shuffle::new([cx.vreg(base), new], Pattern::inserting(lanes, lane(cx, index), from));
        return shuffle::fixed(cx, result, shuffle);
    }
    let mut replaced = Vec::from([(lane(cx, index), scalar)]);
    while let Some((VectorOp::Replace, own, [earlier, scalar, index])) = cx.fusable_vector(base)
        && own == lanes
        && replaced.iter().all(|later| later.0 != lane(cx, index))
    {
        replaced.push((lane(cx, index), scalar));
        base = earlier;
    }
    if replaced.len() < lanes.count() {
        let base = cx.vreg(base);
        in_frame(cx, mover(cx.target, Op::Store), base.used(), 0);
    }
    replaced.into_iter().rev().for_each(|(lane, scalar)| store_lane(cx, lanes, scalar, lane));
    in_frame(cx, mover(cx.target, Op::Load), result.defined(), 0);
}

/// Only POWER8 and later come here, for lanes of 32 or 64 bits.
pub(super) fn extract(cx: &mut Cx<'_>, lanes: Lanes, vector: Value, index: Value) {
    let lane = cx.function.lane_index(index, lanes).expect("legalisation leaves only constants");
    let (x, result) = (cx.vreg(vector), cx.result());
    let (opcode, read_lane) = match lanes {
        Lanes::F32 if !is_quiet(&cx.function.insts[vector]) => {
            in_frame(cx, mover(cx.target, Op::Store), x.used(), 0);
            return in_frame(cx, Opcode::Lfs, result.defined(), offset(cx, lanes, lane));
        }
        Lanes::F32 => (Opcode::Xscvspdpn, 3),
        Lanes::F64 => (Opcode::Xscpsgndp, 1),
        Lanes::I64 => (Opcode::Mfvrd, 1),
        _ => (Opcode::Mfvrwz, 2),
    };
    let bytes = (lanes.count() + read_lane - lane) * lanes.bytes() % 16;
    let x = if bytes == 0 { x } else { cx.vector_step(Opcode::Vsldoi, &[x, x], &[bytes as i32]) };
    cx.finish(opcode, &[x, x][..1 + usize::from(lanes == Lanes::F64)], &[]);
}

/// Each byte tells `vbpermq` a bit to fetch, counted from the top. 128 fetches a zero.
pub(super) fn bitmask(cx: &mut Cx<'_>, lanes: Lanes, vector: Value) {
    let signs = Lanes::I8.build(|lane| 128_u64.checked_sub((lane as u64 + 1) * u64::from(lanes.bits())).unwrap_or(128));
    let from = [cx.vreg(vector), cx.constant(signs)];
    let gathered = cx.vector_step(Opcode::Vbpermq, &from, &[]);
    cx.finish(Opcode::Mfvrwz, &[gathered], &[]);
}

fn store_lane(cx: &mut Cx<'_>, lanes: Lanes, scalar: Value, lane: usize) {
    let op = [Op::Store8, Op::Store16].get(lanes as usize).copied().unwrap_or(Op::Store);
    let x = cx.reg(scalar);
    in_frame(cx, opcodes(op, lanes.scalar())[0], x.used(), offset(cx, lanes, lane));
}

fn offset(cx: &Cx<'_>, lanes: Lanes, lane: usize) -> i32 {
    lanes.offset(lane, cx.target.endian())
}

fn in_frame(cx: &mut Cx<'_>, opcode: Opcode, data: Operand, offset: i32) {
    let area = cx.conversion_area(Type::V128);
    cx.push(PpcOp::InFrame(opcode, area, Access::at(offset)), &[data]);
}
