//! Comparisons and overflow checks. A condition is computed into cr0 right before each use.

use super::{Cx, integer, rotate};
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::ppc::op::{Imms, PpcOp, fits_signed, fits_unsigned, unsigned_halves};
use crate::ppc::{Cond, CrBit, Opcode};

const fn cr0(bit: CrBit, sense: bool) -> Cond {
    Cond::new(0, bit, sense)
}

pub(in crate::ppc) fn lower_test(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    if let Some(cond) = add_constant(cx, inst) {
        return cond;
    }
    let [x, y, _] = inst.args;
    match inst.op {
        Op::AddOverflow => integer::binary(cx, Opcode::AddoDot, x, y),
        Op::SubOverflow => integer::binary(cx, Opcode::SubfoDot, y, x),
        Op::MulOverflow => integer::binary(cx, Opcode::MullwoDot, x, y),
        _ => return condition(cx, x),
    }
    Cond::OVERFLOW
}

/// `overflow`: adding a constant has overflowed if the sum moved the wrong way, which has no false alarms to check for.
/// It is as short as `addo.` unless the constant has a register anyway, or the sum could have replaced `x` in its own.
fn add_constant(cx: &mut Cx<'_>, inst: &Inst) -> Option<Cond> {
    let [x, y, _] = inst.args;
    let (x, y) = if inst.op == Op::AddOverflow && cx.word(x).is_some() { (y, x) } else { (x, y) };
    let addend = match inst.op {
        _ if !cx.options.runs(Pass::Overflow) => return None,
        Op::AddOverflow => cx.word(y)?,
        Op::SubOverflow => cx.word(y)?.checked_neg()?,
        _ => return None,
    };
    if !fits_signed(addend) || cx.in_loop() || cx.is_shared(y) || !cx.is_shared(x) {
        return None;
    }
    let (sum, x) = (cx.result(), cx.vreg(x));
    cx.assign(sum, Opcode::Addi, &[x], &[addend]);
    set_cr0(cx, Opcode::Cmpw, &[sum, x], None);
    cx.note(Pass::Overflow, "the sum must move the constant's way");
    Some(cr0(if addend > 0 { CrBit::Lt } else { CrBit::Gt }, true))
}

pub(super) fn select(cx: &mut Cx<'_>, inst: &Inst) {
    let cond = condition(cx, inst.args[0]);
    let operands = [cx.result().defined(), cx.vreg(inst.args[1]).used(), cx.vreg(inst.args[2]).used()];
    cx.push(PpcOp::Select(cond, inst.ty), &operands);
}

/// The condition that `value` is not zero.
fn condition(cx: &mut Cx<'_>, value: Value) -> Cond {
    let inst = &cx.function.insts[value];
    if inst.op.shape() == Shape::Compare {
        return compare(cx, inst);
    }
    compare_with_zero(cx, value);
    cr0(CrBit::Eq, false)
}

fn compare(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    let (op, x, y) = cx.comparison(inst);
    let cond = match op {
        Op::Eq => cr0(CrBit::Eq, true),
        Op::Ne => cr0(CrBit::Eq, false),
        Op::Lt | Op::LtU => cr0(CrBit::Lt, true),
        Op::Ge | Op::GeU => cr0(CrBit::Lt, false),
        Op::Gt | Op::GtU => cr0(CrBit::Gt, true),
        Op::Le | Op::LeU => cr0(CrBit::Gt, false),
        op => unreachable!("legalisation leaves no {op:?}"),
    };
    if inst.ty.is_int() {
        compare_integers(cx, op, x, y);
        return cond;
    }
    let from = [cx.vreg(x), cx.vreg(y)];
    set_cr0(cx, Opcode::Fcmpu, &from, None);
    if !matches!(op, Op::Le | Op::Ge) {
        return cond;
    }
    // "Not greater" would hold for a NaN, so the unordered bit joins the one that must be clear.
    let bits = [cond.bit_number(), cond.bit_number(), cr0(CrBit::So, true).bit_number()];
    cx.push(PpcOp::Plain(Opcode::Cror, Imms::new(&bits)), &[]);
    cond
}

fn compare_integers(cx: &mut Cx<'_>, op: Op, x: Value, y: Value) {
    let is_equality = matches!(op, Op::Eq | Op::Ne);
    let unsigned = matches!(op, Op::LtU | Op::GtU | Op::LeU | Op::GeU);
    let constant = cx.word(y);
    if constant == Some(0) && !unsigned {
        return compare_with_zero(cx, x);
    }
    let x = cx.vreg(x);
    match constant {
        Some(k) if !unsigned && fits_signed(k) => set_cr0(cx, Opcode::Cmpwi, &[x], Some(k)),
        Some(k) if (unsigned || is_equality) && fits_unsigned(k) => set_cr0(cx, Opcode::Cmplwi, &[x], Some(k)),
        Some(k) if is_equality && !cx.in_loop() => {
            let (high, low) = unsigned_halves(k);
            let rest = cx.step(Opcode::Xoris, &[x], &[high]);
            set_cr0(cx, Opcode::Cmplwi, &[rest], Some(low));
        }
        _ => {
            let y = cx.vreg(y);
            set_cr0(cx, if unsigned { Opcode::Cmplw } else { Opcode::Cmpw }, &[x, y], None);
        }
    }
}

/// A signed comparison. A mask that is only tested makes it as a side effect.
fn compare_with_zero(cx: &mut Cx<'_>, value: Value) {
    let Some(and) = cx.fusable(value, Op::And) else {
        let value = cx.vreg(value);
        return set_cr0(cx, Opcode::Cmpwi, &[value], Some(0));
    };
    let unused = cx.temp(Type::I32);
    if let Some(field) = rotate::field(cx, value) {
        return field.extract(cx, unused, Opcode::RlwinmDot);
    }
    let x = cx.vreg(and.args[0]);
    match cx.word(and.args[1]).map(unsigned_halves) {
        Some((0, low)) => cx.assign(unused, Opcode::AndiDot, &[x], &[low]),
        Some((high, 0)) => cx.assign(unused, Opcode::AndisDot, &[x], &[high]),
        _ => {
            let y = cx.vreg(and.args[1]);
            cx.assign(unused, Opcode::AndDot, &[x, y], &[]);
        }
    }
}

fn set_cr0(cx: &mut Cx<'_>, opcode: Opcode, from: &[VReg], imm: Option<i32>) {
    let operands = [from[0].used(), from[from.len() - 1].used()];
    let imms = imm.map_or(Imms::new(&[0]), |imm| Imms::new(&[0, imm]));
    cx.push(PpcOp::Plain(opcode, imms), &operands[..from.len()]);
}

/// A comparison as 1 or 0. Arithmetic does it where that is no longer than going through the CR, which is slow to read.
pub(super) fn materialise(cx: &mut Cx<'_>, inst: &Inst) {
    let (op, x, y) = cx.comparison(inst);
    match op {
        Op::Eq if inst.ty.is_int() => {
            let difference = difference(cx, x, y);
            let zeros = cx.step(Opcode::Cntlzw, &[difference], &[]);
            cx.finish(Opcode::Rlwinm, &[zeros], &[27, 5, 31]);
        }
        Op::Ne if inst.ty.is_int() => {
            // Subtracting 1 carries unless the difference is zero, and `subfe` then leaves just that carry.
            let difference = difference(cx, x, y);
            let less_one = cx.step(Opcode::Addic, &[difference], &[-1]);
            cx.finish(Opcode::Subfe, &[less_one, difference], &[]);
        }
        Op::Lt if cx.word(y) == Some(0) => {
            let x = cx.vreg(x);
            cx.finish(Opcode::Rlwinm, &[x], &[1, 31, 31]);
        }
        Op::LtU | Op::GtU => {
            let (less, more) = if op == Op::LtU { (cx.vreg(x), cx.vreg(y)) } else { (cx.vreg(y), cx.vreg(x)) };
            let difference = cx.step(Opcode::Subfc, &[more, less], &[]);
            let borrow = cx.step(Opcode::Subfe, &[difference, difference], &[]);
            cx.finish(Opcode::Neg, &[borrow], &[]);
        }
        _ => {
            let cond = compare(cx, inst);
            let (fields, lowest_bit) = (cx.step(Opcode::Mfcr, &[], &[]), [cond.bit_number() + 1, 31, 31]);
            if cond.sense {
                return cx.finish(Opcode::Rlwinm, &[fields], &lowest_bit);
            }
            let opposite = cx.step(Opcode::Rlwinm, &[fields], &lowest_bit);
            cx.finish(Opcode::Xori, &[opposite], &[1]);
        }
    }
}

/// Something that is zero just when `x` equals `y`.
pub(super) fn difference(cx: &mut Cx<'_>, x: Value, y: Value) -> VReg {
    let x = cx.vreg(x);
    match cx.word(y) {
        Some(0) => x,
        Some(k) if fits_unsigned(k) => cx.step(Opcode::Xori, &[x], &[k]),
        Some(k) if fits_signed(k) => cx.step(Opcode::Subfic, &[x], &[k]),
        _ => {
            let y = cx.vreg(y);
            cx.step(Opcode::Xor, &[x, y], &[])
        }
    }
}
