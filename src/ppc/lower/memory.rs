//! Loads and stores, their addressing, and the byte swaps that they can do on the way.

use super::Cx;
use crate::codegen::vcode::{Operand, Role, VReg};
use crate::lir::{Access, Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{PpcOp, fits_signed, signed_halves};

/// The opcodes that move a whole value, or less: with a displacement, indexed, and updating the base.
pub(in crate::ppc) fn opcodes(op: Op, ty: Type) -> [Opcode; 3] {
    match (op, ty) {
        (Op::Load, Type::I32) => [Opcode::Lwz, Opcode::Lwzx, Opcode::Lwzu],
        (Op::Load, Type::F32) => [Opcode::Lfs, Opcode::Lfsx, Opcode::Lfsu],
        (Op::Load, Type::F64) => [Opcode::Lfd, Opcode::Lfdx, Opcode::Lfdu],
        (Op::Load8 | Op::Load8U, _) => [Opcode::Lbz, Opcode::Lbzx, Opcode::Lbzu],
        (Op::Load16, _) => [Opcode::Lha, Opcode::Lhax, Opcode::Lhau],
        (Op::Load16U, _) => [Opcode::Lhz, Opcode::Lhzx, Opcode::Lhzu],
        (Op::Store, Type::I32) => [Opcode::Stw, Opcode::Stwx, Opcode::Stwu],
        (Op::Store, Type::F32) => [Opcode::Stfs, Opcode::Stfsx, Opcode::Stfsu],
        (Op::Store, Type::F64) => [Opcode::Stfd, Opcode::Stfdx, Opcode::Stfdu],
        (Op::Store8, _) => [Opcode::Stb, Opcode::Stbx, Opcode::Stbu],
        (Op::Store16, _) => [Opcode::Sth, Opcode::Sthx, Opcode::Sthu],
        _ => unreachable!("legalisation leaves no {op:?} of {ty}"),
    }
}

pub(super) fn load(cx: &mut Cx<'_>, inst: &Inst) {
    let to = if inst.op == Op::Load8 { cx.temp(Type::I32) } else { cx.result() };
    access(cx, opcodes(inst.op, inst.ty), to.defined(), inst.args[0], inst.access());
    if inst.op == Op::Load8 {
        cx.finish(Opcode::Extsb, &[to], &[]);
    }
}

pub(super) fn store(cx: &mut Cx<'_>, inst: &Inst) {
    let [value, base, _] = inst.args;
    let swapped = match inst.op {
        _ if !cx.options.runs(Pass::Strength) => None,
        Op::Store => cx.fusable(value, Op::ByteSwap).map(|swap| (Opcode::Stwbrx, swap)),
        Op::Store16 => {
            high_half(cx, value).and_then(|word| cx.fusable(word, Op::ByteSwap)).map(|swap| (Opcode::Sthbrx, swap))
        }
        _ => None,
    };
    let from = cx.vreg(swapped.map_or(value, |(_, swap)| swap.args[0])).used();
    match swapped {
        Some((opcode, _)) => reversed_access(cx, opcode, from, base, inst.access()),
        None => access(cx, opcodes(inst.op, inst.ty), from, base, inst.access()),
    }
}

/// Lowers `add` with the load or store just before it as one update form, if that goes to the very sum.
pub(super) fn with_update(cx: &mut Cx<'_>, add: &Inst) -> bool {
    let [base, step, _] = add.args;
    let Some(step) = cx.word(step).filter(|&step| add.op == Op::Add && fits_signed(step) && cx.in_loop()) else {
        return false;
    };
    let Some(previous) = cx.previous().filter(|_| cx.options.runs(Pass::Update)) else { return false };
    let inst = &cx.function.insts[previous];
    let is_store = matches!(inst.op.shape(), Shape::Store(_));
    if inst.footprint().is_none_or(|(other, _)| other != base)
        || inst.access().offset != step
        || cx.function.insts[base].op != Op::Param
    {
        return false;
    }
    let (sum, base, loaded) = (cx.result(), cx.vreg(base), cx.absorb(previous));
    let data = match inst.op {
        _ if is_store => cx.vreg(inst.args[0]).used(),
        Op::Load8 => cx.temp(Type::I32).defined(),
        _ => loaded.defined(),
    };
    cx.push(
        PpcOp::Updating(opcodes(inst.op, inst.ty)[2], inst.access()),
        &[sum.in_role(Role::DefTied(1)), base.used(), data],
    );
    if inst.op == Op::Load8 {
        cx.finish(Opcode::Extsb, &[data.vreg], &[]);
    }
    cx.note(Pass::Update, "steps the pointer too");
    true
}

pub(super) fn byte_swap(cx: &mut Cx<'_>, inst: &Inst) {
    let result = cx.result();
    match cx.sinkable(inst.args[0], Op::Load).filter(|_| cx.options.runs(Pass::Strength)) {
        Some(load) => reversed_access(cx, Opcode::Lwbrx, result.defined(), load.args[0], load.access()),
        None => {
            let x = cx.vreg(inst.args[0]);
            cx.push(PpcOp::ByteSwap, &[Operand { vreg: result, role: Role::DefEarly }, x.used()]);
        }
    }
}

/// Lowers `bswap(load16) >>> 16` as one load, if that is what `inst` is.
pub(super) fn swapped_halfword(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let is_high_half = inst.op == Op::ShrU && cx.word(inst.args[1]) == Some(16) && cx.options.runs(Pass::Strength);
    let swap = is_high_half.then(|| cx.fusable(inst.args[0], Op::ByteSwap)).flatten();
    let Some(load) = swap.and_then(|swap| cx.sinkable(swap.args[0], Op::Load16U)) else { return false };
    let result = cx.result();
    reversed_access(cx, Opcode::Lhbrx, result.defined(), load.args[0], load.access());
    true
}

/// The word whose high half is the low half of `value`.
fn high_half(cx: &Cx<'_>, value: Value) -> Option<Value> {
    let shift = cx.fusable(value, Op::ShrU).or_else(|| cx.fusable(value, Op::Shr))?;
    (cx.word(shift.args[1]) == Some(16)).then_some(shift.args[0])
}

fn access(cx: &mut Cx<'_>, [displaced, indexed, _]: [Opcode; 3], data: Operand, base: Value, access: Access) {
    if let Some(area) = cx.slot_area(base) {
        return cx.push(PpcOp::InFrame(displaced, area, access), &[data]);
    }
    if let Some([x, y]) = sum(cx, base, access) {
        return cx.push(PpcOp::Indexed(indexed, access), &[data, x.used(), y.used()]);
    }
    let (high, offset) = signed_halves(cx.word(base).unwrap_or(0).wrapping_add(access.offset));
    // Neighbouring absolute addresses share their upper half.
    let base = if cx.word(base).is_some() { cx.constant(high << 16) } else { plus_upper(cx, base, high) };
    cx.push(PpcOp::Displaced(displaced, Access { offset, ..access }), &[data, base.used()]);
}

/// These come only in indexed form.
fn reversed_access(cx: &mut Cx<'_>, opcode: Opcode, data: Operand, base: Value, access: Access) {
    let op = PpcOp::Indexed(opcode, access);
    if let Some([x, y]) = sum(cx, base, access) {
        cx.push(op, &[data, x.used(), y.used()]);
    } else if access.offset == 0 {
        let base = cx.vreg(base);
        cx.push(op, &[data, base.used()]);
    } else {
        let (base, offset) = (cx.vreg(base), cx.constant(access.offset));
        cx.push(op, &[data, base.used(), offset.used()]);
    }
    cx.note(Pass::Strength, "byte swap done by the access");
}

/// The two registers whose sum is the whole address.
fn sum(cx: &mut Cx<'_>, base: Value, access: Access) -> Option<[VReg; 2]> {
    let add = cx.nearby(base, Op::Add).filter(|add| access.offset == 0 && cx.word(add.args[1]).is_none())?;
    Some([cx.vreg(add.args[0]), cx.vreg(add.args[1])])
}

fn plus_upper(cx: &mut Cx<'_>, base: Value, high: i32) -> VReg {
    let base = cx.vreg(base);
    if high == 0 { base } else { cx.step(Opcode::Addis, &[base], &[high]) }
}
