//! Comparisons and selects. A condition is computed into cr0 right before each use.

use super::width::Upper;
use super::{Cx, pair, rotate, sized, vector};
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::ppc::op::{PpcOp, fits_signed, fits_unsigned};
use crate::ppc::{Cond, CrBit, Opcode, Template};
use crate::target::Features;

pub(super) const fn cr0(bit: CrBit, sense: bool) -> Cond {
    Cond::new(0, bit, sense)
}

pub(super) fn select(cx: &mut Cx<'_>, inst: &Inst) {
    let [condition, yes, no] = inst.args;
    let cond = is_set(cx, condition);
    if inst.ty.is_int() && cx.has(Features::POWER8) {
        let [if_set, if_clear] = if cond.sense { [yes, no] } else { [no, yes] };
        let (if_set, if_clear) = ((cx.word(if_set) != Some(0)).then(|| cx.reg(if_set)), cx.reg(if_clear));
        return isel(cx, cond, if_set, if_clear);
    }
    let short = |value| i16::try_from(cx.word(value)?).ok();
    let (cond, other, constants) = match (short(yes), short(no)) {
        (first, Some(second)) => (cond, yes, (first, second)),
        (Some(first), None) => (cond.inverted(), no, (None, first)),
        (None, None) if skip_arithmetic(cx, cond, yes, no) || skip_arithmetic(cx, cond.inverted(), no, yes) => return,
        (None, None) => {
            let operands = [cx.result().in_role(Role::DefReusing), cx.reg(yes).used(), cx.reg(no).used()];
            return cx.push(PpcOp::Select(cond, inst.ty), &operands);
        }
    };
    let operands = [Some(cx.result().in_role(Role::DefReusing)), constants.0.is_none().then(|| cx.reg(other).used())];
    cx.push_all(PpcOp::SelectConstant(cond, constants.0, constants.1), operands.into_iter().flatten());
}

/// Selects `kept` if `cond` holds by skipping the instruction of `other`, if that is a sum that nothing else needs.
fn skip_arithmetic(cx: &mut Cx<'_>, cond: Cond, kept: Value, other: Value) -> bool {
    let op = cx.function.insts[other].op;
    let suits = matches!(op, Op::Add | Op::Sub | Op::Neg) && cx.options.runs(Pass::Strength);
    let Some(&Inst { ty, args: [x, y, _], .. }) = suits.then(|| cx.fusable(other, op)).flatten() else { return false };
    let (template, from) = match (op, if op == Op::Add { cx.addend(y) } else { None }) {
        _ if !ty.is_int() || cx.function.int(x).is_some() => return false,
        (Op::Neg, _) => (Template::new(Opcode::Neg, &[]), [Some(x), None]),
        (_, Some((0, low))) => (Template::new(Opcode::Addi, &[low]), [Some(x), None]),
        (_, Some((high, 0))) => (Template::new(Opcode::Addis, &[high]), [Some(x), None]),
        _ => (Template::new(if op == Op::Add { Opcode::Add } else { Opcode::Subf }, &[]), [Some(y), Some(x)]),
    };
    let (result, kept) = (cx.result().in_role(Role::DefTied(1)), cx.reg(kept).used());
    let from = from.map(|value| value.map(|value| cx.reg(value).used()));
    cx.push_all(PpcOp::Unless(cond, template), [result, kept].into_iter().chain(from.into_iter().flatten()));
    true
}

/// Chooses by the bit that `cond` is about. The first choice needs no register to be zero.
fn isel(cx: &mut Cx<'_>, cond: Cond, if_set: Option<VReg>, if_clear: VReg) {
    let operands = [Some(cx.result().defined()), if_set.map(VReg::used), Some(if_clear.used())];
    cx.push_all(PpcOp::Isel(cond.bit_number()), operands.into_iter().flatten());
}

/// The condition that `value` is not zero.
pub(super) fn is_set(cx: &mut Cx<'_>, value: Value) -> Cond {
    let inst = &cx.function.insts[value];
    if inst.op.shape() == Shape::Compare || vector::is_test(inst) {
        return compare(cx, inst);
    }
    if let Some(pairs) = cx.pair_comparison(value) {
        return pair::compare(cx, pairs);
    }
    compare_with_zero(cx, value, true);
    cr0(CrBit::Eq, false)
}

pub(super) fn after_comparing(op: Op) -> Cond {
    match op {
        Op::Eq => cr0(CrBit::Eq, true),
        Op::Ne => cr0(CrBit::Eq, false),
        Op::Lt | Op::LtU => cr0(CrBit::Lt, true),
        Op::Ge | Op::GeU => cr0(CrBit::Lt, false),
        Op::Gt | Op::GtU => cr0(CrBit::Gt, true),
        Op::Le | Op::LeU => cr0(CrBit::Gt, false),
        op => unreachable!("legalisation leaves no {op:?}"),
    }
}

fn compare(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    if inst.ty == Type::V128 {
        return vector::test(cx, inst);
    }
    let (op, x, y) = cx.comparison(inst);
    let cond = after_comparing(op);
    if inst.ty.is_int() {
        compare_integers(cx, op, x, y);
        return cond;
    }
    let from = [cx.reg(x), cx.reg(y)];
    set_cr0(cx, Opcode::Fcmpu, &from, None);
    if !matches!(op, Op::Le | Op::Ge) {
        return cond;
    }
    // "Not greater" would hold for a NaN, so the unordered bit joins the one that must be clear.
    let bits = [cond.bit_number(), cond.bit_number(), cr0(CrBit::So, true).bit_number()];
    cx.push(PpcOp::Plain(Template::new(Opcode::Cror, &bits)), &[]);
    cond
}

fn compare_integers(cx: &mut Cx<'_>, op: Op, x: Value, y: Value) {
    let is_equality = matches!(op, Op::Eq | Op::Ne);
    let unsigned = matches!(op, Op::LtU | Op::GtU | Op::LeU | Op::GeU);
    let (ty, constant) = (cx.function.type_of(x), cx.word(y));
    if constant == Some(0) && !unsigned {
        return compare_with_zero(cx, x, is_equality);
    }
    let x = cx.reg(x);
    let below_immediate = sized(ty, Opcode::Cmplwi, Opcode::Cmpldi);
    match (constant, cx.pattern(y)) {
        (Some(k), _) if !unsigned && fits_signed(k) => {
            set_cr0(cx, sized(ty, Opcode::Cmpwi, Opcode::Cmpdi), &[x], Some(k))
        }
        (Some(k), _) if (unsigned || is_equality) && fits_unsigned(k) => set_cr0(cx, below_immediate, &[x], Some(k)),
        (_, Some((high, low))) if is_equality && !cx.keeps_constants() => {
            let rest = cx.step(Opcode::Xoris, &[x], &[high]);
            set_cr0(cx, below_immediate, &[rest], Some(low));
        }
        _ => {
            let (y, opcodes) = (cx.reg(y), sized(ty, [Opcode::Cmpw, Opcode::Cmplw], [Opcode::Cmpd, Opcode::Cmpld]));
            set_cr0(cx, opcodes[usize::from(unsigned)], &[x, y], None);
        }
    }
}

/// A signed comparison. A mask that is only tested makes it as a side effect, which looks at the whole register.
fn compare_with_zero(cx: &mut Cx<'_>, value: Value, is_equality: bool) {
    let ty = cx.function.type_of(value);
    let fills_register = |and: &&Inst| {
        let is_high_half = || is_equality && matches!(cx.pattern(and.args[1]), Some((_, 0)));
        !cx.is_partial(ty) || cx.upper(value) == Upper::ZeroAndSign || is_high_half()
    };
    let Some(and) = cx.fusable(value, Op::And).filter(fills_register) else {
        let value = cx.reg(value);
        return set_cr0(cx, sized(ty, Opcode::Cmpwi, Opcode::Cmpdi), &[value], Some(0));
    };
    let unused = cx.temp(ty);
    if let Some(field) = rotate::field(cx, value) {
        return field.extract(cx, unused, true);
    }
    let x = cx.reg(and.args[0]);
    match cx.pattern(and.args[1]) {
        Some((0, low)) => cx.assign(unused, Opcode::AndiDot, &[x], &[low]),
        Some((high, 0)) => cx.assign(unused, Opcode::AndisDot, &[x], &[high]),
        _ => {
            let y = cx.reg(and.args[1]);
            cx.assign(unused, Opcode::AndDot, &[x, y], &[]);
        }
    }
}

pub(super) fn set_cr0(cx: &mut Cx<'_>, opcode: Opcode, from: &[VReg], imm: Option<i32>) {
    match imm {
        Some(imm) => cx.push_plain(PpcOp::Plain(Template::new(opcode, &[0, imm])), [from[0].used()]),
        None => cx.push_plain(PpcOp::Plain(Template::new(opcode, &[0])), [from[0].used(), from[1].used()]),
    }
}

/// A comparison as 1 or 0. Arithmetic does it where that is no longer than going through the CR, which is slow to read.
pub(super) fn materialise(cx: &mut Cx<'_>, inst: &Inst) {
    let (op, x, y) = cx.comparison(inst);
    match op {
        Op::Eq if inst.ty.is_int() => {
            let difference = difference(cx, x, y);
            let zeros = cx.step(sized(inst.ty, Opcode::Cntlzw, Opcode::Cntlzd), &[difference], &[]);
            let shift = inst.ty.bits().ilog2() as i32;
            cx.finish(Opcode::Rlwinm, &[zeros], &[32 - shift, shift, 31]);
        }
        Op::Lt if cx.word(y) == Some(0) => {
            let x = cx.reg(x);
            rotate::finish_with_bit(cx, x, inst.ty.bits() as i32 - 1);
        }
        _ if cx.has(Features::POWER8) && (cx.is_partial(inst.ty) || op != Op::Ne || !inst.ty.is_int()) => {
            let (cond, one) = (compare(cx, inst), cx.constant(1));
            let (if_set, if_clear) = if cond.sense { (Some(one), cx.constant(0)) } else { (None, one) };
            isel(cx, cond, if_set, if_clear);
        }
        Op::Ne if inst.ty.is_int() => {
            // Subtracting 1 carries unless the difference is zero, and `subfe` then leaves just that carry.
            let difference = difference(cx, x, y);
            let difference = cx.cleared(difference, inst.ty);
            let less_one = cx.step(Opcode::Addic, &[difference], &[-1]);
            cx.finish(Opcode::Subfe, &[less_one, difference], &[]);
        }
        Op::LtU | Op::GtU => {
            let [less, more] = if op == Op::LtU { [x, y] } else { [y, x] }.map(|value| cx.zero_extended(value));
            let difference = cx.step(Opcode::Subfc, &[more, less], &[]);
            let borrow = cx.step(Opcode::Subfe, &[difference, difference], &[]);
            cx.finish(Opcode::Neg, &[borrow], &[]);
        }
        _ => {
            let cond = compare(cx, inst);
            // Reading the whole CR takes the 970 two dispatch groups.
            let fields = match cx.has(Features::MFOCRF) {
                true => cx.step(Opcode::Mfocrf, &[], &[0x80 >> cond.field]),
                false => cx.step(Opcode::Mfcr, &[], &[]),
            };
            let lowest_bit = [cond.bit_number() + 1, 31, 31];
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
    let x = cx.reg(x);
    match cx.word(y) {
        Some(0) => x,
        Some(k) if fits_unsigned(k) => cx.step(Opcode::Xori, &[x], &[k]),
        Some(k) if fits_signed(k) => cx.step(Opcode::Subfic, &[x], &[k]),
        _ => {
            let y = cx.reg(y);
            cx.step(Opcode::Xor, &[x, y], &[])
        }
    }
}
