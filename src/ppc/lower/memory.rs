//! Loads and stores, their addressing, and the byte swaps that they can do on the way.

use super::{Cx, sized};
use crate::codegen::vcode::{Operand, Role, VReg};
use crate::lir::{Access, Datum, Flags, Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{PpcOp, fits_signed, signed_halves};
use crate::target::Features;

/// The opcodes that move a whole value, or less: with a displacement, indexed, and updating the base.
#[inline(always)]
pub(in crate::ppc) fn opcodes(op: Op, ty: Type) -> [Opcode; 3] {
    match (op, ty) {
        (Op::Load, Type::I32) => [Opcode::Lwz, Opcode::Lwzx, Opcode::Lwzu],
        (Op::Load, Type::I64) => [Opcode::Ld, Opcode::Ldx, Opcode::Ldu],
        (Op::Load, Type::F32) => [Opcode::Lfs, Opcode::Lfsx, Opcode::Lfsu],
        (Op::Load, Type::F64) => [Opcode::Lfd, Opcode::Lfdx, Opcode::Lfdu],
        (Op::Load8 | Op::Load8U, _) => [Opcode::Lbz, Opcode::Lbzx, Opcode::Lbzu],
        (Op::Load16, _) => [Opcode::Lha, Opcode::Lhax, Opcode::Lhau],
        (Op::Load16U, _) => [Opcode::Lhz, Opcode::Lhzx, Opcode::Lhzu],
        (Op::Store, Type::I32) => [Opcode::Stw, Opcode::Stwx, Opcode::Stwu],
        (Op::Store, Type::I64) => [Opcode::Std, Opcode::Stdx, Opcode::Stdu],
        (Op::Store, Type::F32) => [Opcode::Stfs, Opcode::Stfsx, Opcode::Stfsu],
        (Op::Store, Type::F64) => [Opcode::Stfd, Opcode::Stfdx, Opcode::Stfdu],
        (Op::Store8, _) => [Opcode::Stb, Opcode::Stbx, Opcode::Stbu],
        (Op::Store16, _) => [Opcode::Sth, Opcode::Sthx, Opcode::Sthu],
        _ => unreachable!("legalisation leaves no {op:?} of {ty}"),
    }
}

pub(super) fn load(cx: &mut Cx<'_>, inst: &Inst) {
    let to = if inst.op == Op::Load8 { cx.temp(Type::I32) } else { cx.result() };
    let [displaced, indexed, _] = opcodes(inst.op, inst.ty);
    access(cx, [displaced, indexed], to.defined(), inst.args[0], inst.access());
    if inst.op == Op::Load8 {
        cx.finish(Opcode::Extsb, &[to], &[]);
    }
}

/// Loads `value` into all of `to` with its sign, if it is a load that can be done here.
pub(super) fn load_extended(cx: &mut Cx<'_>, to: VReg, value: Value) -> bool {
    let forms = [(Op::Load, [Opcode::Lwa, Opcode::Lwax]), (Op::Load16, [Opcode::Lha, Opcode::Lhax])];
    let found = forms.into_iter().find_map(|(op, opcodes)| Some((cx.sinkable(value, op)?, opcodes)));
    let Some((load, opcodes)) = found else { return false };
    cx.on_behalf_of(Some(value), |cx| any_access(cx, opcodes, to.defined(), load.args[0], load.access()));
    true
}

pub(super) fn store(cx: &mut Cx<'_>, inst: &Inst) {
    let (swapped, base) = (reversed_store(cx, inst), inst.args[1]);
    let from = cx.reg(swapped.map_or(inst.args[0], |(_, value)| value)).used();
    match swapped {
        Some((opcode, _)) => reversed_access(cx, opcode, from, base, inst.access()),
        None => {
            let [displaced, indexed, _] = opcodes(inst.op, inst.ty);
            access(cx, [displaced, indexed], from, base, inst.access());
        }
    }
}

#[inline(never)]
pub(super) fn atomic(cx: &mut Cx<'_>, inst: &Inst) {
    // The loop of an update reads its operands again after it has written its result.
    let role = if inst.op == Op::AtomicLoad { Role::Def } else { Role::DefEarly };
    let (mut operands, values) =
        ([inst.result.map(|_| cx.result().in_role(role)), None, None, None], cx.function.operands(cx.value()));
    operands[1..].iter_mut().zip(values).for_each(|(operand, &value)| *operand = Some(cx.reg(value).used()));
    cx.push_all(PpcOp::Atomic(inst.op, inst.ty, inst.memory_order()), operands.into_iter().flatten());
}

/// The reversing opcode that does `store`, and the value that it takes, if that spares a byte swap.
#[inline(always)]
fn reversed_store(cx: &Cx<'_>, store: &Inst) -> Option<(Opcode, Value)> {
    let value = store.args[0];
    let reversed = match (store.op, cx.function.insts[value].op) {
        (Op::Store, Op::ByteSwap) => {
            let raw = cx.unneeded(value, Op::ByteSwap)?.args[0];
            // A load can do the swap for all its users, and needs no register for this store's offset.
            let suits_load = || store.access().offset != 0 || cx.is_shared(value);
            let load_can = cx.swap_after(raw) == Some(value) && cx.unneeded(raw, Op::Load).is_some();
            Some(raw).filter(|_| !(load_can && suits_load() && !cx.needs_unswapped(raw, value)))?
        }
        // A word that is loaded to be swapped is best loaded only that way.
        (Op::Store, Op::Load) if cx.options.optimises() => cx.swap_after(value)?,
        (Op::Store16, Op::Shr | Op::ShrU) => cx.unneeded(high_half(cx, value)?, Op::ByteSwap)?.args[0],
        _ => return None,
    };
    let opcode = if store.op == Op::Store16 { Opcode::Sthbrx } else { sized(store.ty, Opcode::Stwbrx, Opcode::Stdbrx) };
    (cx.fuses() && can_reverse(cx, store.ty)).then_some((opcode, reversed))
}

/// Before POWER8, a floating-point access to an address that is not a multiple of 4 may trap. An operating system then
/// mends it slowly, which is worth avoiding where the offset suggests it. With none, the program would stop.
pub(super) fn may_trap_on_alignment(cx: &Cx<'_>, inst: &Inst) -> bool {
    let Some((base, _)) = inst.footprint().filter(|_| matches!(inst.ty, Type::F32 | Type::F64)) else { return false };
    let access = inst.access();
    let address = if cx.function.insts[base].op == Op::Slot { Some(0) } else { cx.function.int(base) };
    let is_odd = address.unwrap_or(0).wrapping_add(access.offset.into()) % 4 != 0;
    !access.flags.contains(Flags::ALIGNED)
        && !cx.has(Features::POWER8)
        && (is_odd || address.is_none() && !cx.target.has_os())
}

/// The integer type that moves a `ty`, and the offset of each piece.
fn words_of(cx: &Cx<'_>, ty: Type) -> (Type, impl DoubleEndedIterator<Item = i32> + use<>) {
    let word = if ty == Type::F32 { Type::I32 } else { Type::pointer(cx.target) };
    (word, (0..ty.bytes() / word.bytes()).map(move |index| (index * word.bytes()) as i32))
}

fn move_word(cx: &mut Cx<'_>, op: Op, word: Type, data: Operand, inst: &Inst, offset: i32) {
    let ([displaced, indexed, _], (base, _)) = (opcodes(op, word), inst.footprint().expect("it is an access"));
    let piece = Access { offset: inst.access().offset.wrapping_add(offset), ..inst.access() };
    any_access(cx, [displaced, indexed], data, base, piece);
}

pub(super) fn load_by_words(cx: &mut Cx<'_>, inst: &Inst) {
    let (result, area, (word, offsets)) = (cx.result(), cx.conversion_area(Type::F64), words_of(cx, inst.ty));
    for offset in offsets {
        let bits = cx.temp(word);
        move_word(cx, Op::Load, word, bits.defined(), inst, offset);
        cx.push(PpcOp::InFrame(opcodes(Op::Store, word)[0], area, Access::at(offset)), &[bits.used()]);
    }
    cx.push(PpcOp::InFrame(opcodes(Op::Load, inst.ty)[0], area, Access::at(0)), &[result.defined()]);
}

pub(super) fn store_by_words(cx: &mut Cx<'_>, inst: &Inst) {
    let (value, area, (word, offsets)) = (cx.reg(inst.args[0]), cx.conversion_area(Type::F64), words_of(cx, inst.ty));
    cx.push(PpcOp::InFrame(opcodes(Op::Store, inst.ty)[0], area, Access::at(0)), &[value.used()]);
    // The highest word goes first, so that a precise store that runs off the end of memory writes nothing.
    for offset in offsets.rev() {
        let bits = cx.temp(word);
        cx.push(PpcOp::InFrame(opcodes(Op::Load, word)[0], area, Access::at(offset)), &[bits.defined()]);
        move_word(cx, Op::Store, word, bits.used(), inst, offset);
    }
}

/// Lowers `add` with the load or store just before it as one update form, if that goes to the very sum.
pub(super) fn with_update(cx: &mut Cx<'_>, add: &Inst) -> bool {
    let [base, step, _] = add.args;
    let Some(step) = cx.word(step).filter(|_| add.op == Op::Add) else {
        return false;
    };
    let Some(previous) = cx.previous().filter(|_| cx.options.runs(Pass::Update)) else { return false };
    let inst = &cx.function.insts[previous];
    let is_store = matches!(inst.op.shape(), Shape::Store(_));
    if inst.footprint().is_none_or(|(other, _)| other != base)
        || inst.access().offset != step
        || inst.ty == Type::V128
        || inst.flags.contains(Flags::RECOVERS)
        || may_trap_on_alignment(cx, inst)
        || !opcodes(inst.op, inst.ty)[2].takes_offset(step)
        || cx.function.insts[base].op != Op::Param
        || !cx.is_wanted(previous, inst)
        || is_store && reversed_store(cx, inst).is_some()
    {
        return false;
    }
    let (sum, base, loaded) = (cx.result(), cx.reg(base), cx.absorb(previous));
    let data = match inst.op {
        _ if is_store => cx.reg(inst.args[0]).used(),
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

fn can_reverse(cx: &Cx<'_>, ty: Type) -> bool {
    ty == Type::I32 || cx.has(Features::POWER8)
}

pub(super) fn byte_swap(cx: &mut Cx<'_>, inst: &Inst) {
    let (result, can_fuse) = (cx.result(), cx.fuses() && can_reverse(cx, inst.ty));
    if can_fuse && (cx.take_over_load(inst.args[0]) || cx.sinkable(inst.args[0], Op::Load).is_some()) {
        let opcode = sized(inst.ty, Opcode::Lwbrx, Opcode::Ldbrx);
        return reversed_load(cx, opcode, result, inst.args[0]);
    }
    if can_fuse && cx.sinkable(inst.args[0], Op::Load16U).is_some() {
        let half = cx.temp(Type::I32);
        reversed_load(cx, Opcode::Lhbrx, half, inst.args[0]);
        return cx.finish(Opcode::Rlwinm, &[half], &[16, 0, 15]);
    }
    let swap =
        |cx: &mut Cx<'_>, to: VReg, word: VReg| cx.push(PpcOp::ByteSwap, &[to.in_role(Role::DefEarly), word.used()]);
    let x = cx.reg(inst.args[0]);
    if inst.ty == Type::I32 {
        return swap(cx, result, x);
    }
    let (upper, [low, high]) = (cx.step(Opcode::Rldicl, &[x], &[32, 32]), [Type::I32; 2].map(|ty| cx.temp(ty)));
    swap(cx, low, upper);
    swap(cx, high, x);
    cx.join_words(result, low, high);
}

/// Lowers `bswap(load16) >>> 16` as one load, if that is what the unsigned shift `inst` is.
#[inline(always)]
pub(super) fn swapped_halfword(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let is_high_half = inst.ty == Type::I32 && cx.word(inst.args[1]) == Some(16) && cx.fuses();
    let swap = is_high_half.then(|| cx.fusable(inst.args[0], Op::ByteSwap)).flatten();
    let Some(swap) = swap.filter(|swap| cx.sinkable(swap.args[0], Op::Load16U).is_some()) else { return false };
    let result = cx.result();
    reversed_load(cx, Opcode::Lhbrx, result, swap.args[0]);
    true
}

fn reversed_load(cx: &mut Cx<'_>, opcode: Opcode, to: VReg, load: Value) {
    let inst = &cx.function.insts[load];
    cx.on_behalf_of(Some(load), |cx| reversed_access(cx, opcode, to.defined(), inst.args[0], inst.access()));
}

/// The word whose high half is the low half of `value`.
fn high_half(cx: &Cx<'_>, value: Value) -> Option<Value> {
    let shift = cx.unneeded(value, Op::ShrU).or_else(|| cx.unneeded(value, Op::Shr))?;
    (cx.word(shift.args[1]) == Some(16)).then_some(shift.args[0])
}

#[inline(always)]
fn access(cx: &mut Cx<'_>, opcodes: [Opcode; 2], data: Operand, base: Value, access: Access) {
    let is_register = !matches!(cx.function.insts[base].op, Op::Const | Op::Slot) && !is_sum(cx, base, access);
    // Every displacement field holds a multiple of 4.
    if is_register && fits_signed(access.offset) && (access.offset & 3 == 0 || !cx.target.has_wide_registers()) {
        let base = cx.reg(base).used();
        cx.push_plain(PpcOp::Displaced(opcodes[0], access), [data, base]);
    } else {
        any_access(cx, opcodes, data, base, access);
    }
}

pub(super) fn any_access(
    cx: &mut Cx<'_>,
    [displaced, indexed]: [Opcode; 2],
    data: Operand,
    base: Value,
    access: Access,
) {
    let constant = cx.function.int(base).map(|base| base.wrapping_add(access.offset.into()));
    let (high, offset) = signed_halves(constant.map_or(access.offset, |address| address as i32));
    let wraps = cx.target.has_wide_registers() && access.offset.checked_add(0x8000).is_none();
    if !displaced.takes_offset(offset) || wraps {
        return indexed_access(cx, indexed, data, base, access);
    }
    if let Some(area) = cx.slot_area(base) {
        return cx.push(PpcOp::InFrame(displaced, area, access), &[data]);
    }
    if is_sum(cx, base, access) {
        return indexed_access(cx, indexed, data, base, access);
    }
    let base = match constant {
        // Neighbouring absolute addresses share their upper part.
        Some(address) => cx.constant(Datum::pointer(cx.target, address.wrapping_sub(offset.into()) as u64)),
        None => plus_upper(cx, base, high),
    };
    cx.push(PpcOp::Displaced(displaced, Access { offset, ..access }), &[data, base.used()]);
}

/// These come only in indexed form.
fn reversed_access(cx: &mut Cx<'_>, opcode: Opcode, data: Operand, base: Value, access: Access) {
    indexed_access(cx, opcode, data, base, access);
    cx.note(Pass::Strength, "byte swap done by the access");
}

pub(super) fn indexed_access(cx: &mut Cx<'_>, opcode: Opcode, data: Operand, base: Value, access: Access) {
    let (first, second) = terms(cx, base, access);
    match second {
        Some(second) => cx.push_plain(PpcOp::Indexed(opcode, access), [data, first.used(), second.used()]),
        None => cx.push(PpcOp::Indexed(opcode, access), &[data, first.used()]),
    }
}

/// One or two registers whose sum is the address.
#[inline(always)]
fn terms(cx: &mut Cx<'_>, base: Value, access: Access) -> (VReg, Option<VReg>) {
    if is_sum(cx, base, access) {
        let [x, y, _] = cx.function.insts[base].args;
        (cx.reg(x), Some(cx.reg(y)))
    } else if let Some(&Inst { args: [x, y, _], .. }) = cx.fusable(base, Op::Add)
        && cx.word(y).is_none()
        && fits_signed(access.offset)
    {
        // The access does the addition, so the offset needs no register.
        let (x, y) = (cx.reg(x), cx.reg(y));
        (x, Some(cx.step(Opcode::Addi, &[y], &[access.offset])))
    } else {
        let offset = |cx: &mut Cx<'_>| cx.constant(Datum::pointer(cx.target, i64::from(access.offset) as u64));
        (cx.reg(base), (access.offset != 0).then(|| offset(cx)))
    }
}

/// Whether the whole address is the sum of two registers.
#[inline(always)]
fn is_sum(cx: &Cx<'_>, base: Value, access: Access) -> bool {
    access.offset == 0 && cx.nearby(base, Op::Add).is_some_and(|add| cx.word(add.args[1]).is_none())
}

fn plus_upper(cx: &mut Cx<'_>, base: Value, high: i32) -> VReg {
    let base = cx.reg(base);
    if high == 0 { base } else { cx.step(Opcode::Addis, &[base], &[high]) }
}
