//! 32-bit values in 64-bit registers. Their upper half is undefined, and only the uses that need it extend them.

use super::{Cx, memory, rotate};
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::ppc::op::PpcOp;
use crate::ppc::{Opcode, Template};

/// What is known of a register that holds an `i`. A spill keeps no more than this, since `lwz` reloads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upper {
    Unknown,
    Zero,
    /// The sign is clear too, so it is extended both ways.
    ZeroAndSign,
}

impl Cx<'_> {
    /// Whether a value of type `ty` leaves half of its register undefined.
    #[inline(always)]
    pub(super) fn is_partial(&self, ty: Type) -> bool {
        ty == Type::I32 && self.target.has_wide_registers()
    }

    /// The register of `value`, or of its source if a change of width would only copy that.
    #[inline(always)]
    pub(super) fn reg(&mut self, value: Value) -> VReg {
        if self.target.has_wide_registers() { self.wide_reg(value) } else { self.vreg(value) }
    }

    fn wide_reg(&mut self, value: Value) -> VReg {
        let inst = &self.function.insts[value];
        self.vreg(if self.only_copies(inst) { inst.args[0] } else { value })
    }

    #[inline]
    fn only_copies(&self, inst: &Inst) -> bool {
        match (inst.op, inst.ty) {
            (Op::ToI32, Type::I64) => true,
            (Op::UToI64, _) => self.upper(inst.args[0]) >= Upper::Zero,
            (Op::ToI64, Type::I32) => self.upper(inst.args[0]) == Upper::ZeroAndSign,
            _ => false,
        }
    }

    /// What every way of lowering `value` leaves above it.
    pub(super) fn upper(&self, value: Value) -> Upper {
        let inst = &self.function.insts[value];
        match inst.op {
            // A mask that wraps around would let `rlwinm` fill the upper half.
            Op::And if self.word(inst.args[1]).is_some_and(|mask| mask >= 0) => Upper::ZeroAndSign,
            Op::Shl | Op::ShrU => match self.word(inst.args[1]) {
                Some(count) if count % 32 == 0 => Upper::Unknown,
                Some(_) if inst.op == Op::ShrU => Upper::ZeroAndSign,
                _ => Upper::Zero,
            },
            Op::Load if self.loads_whole(inst) => Upper::Zero,
            Op::Load8U | Op::Load16U | Op::LeadingZeros | Op::TrailingZeros => Upper::ZeroAndSign,
            op if op.shape() == Shape::Compare => Upper::ZeroAndSign,
            _ => Upper::Unknown,
        }
    }

    /// A register all of which is `value`, taken as unsigned.
    pub(super) fn zero_extended(&mut self, value: Value) -> VReg {
        let ty = self.function.type_of(value);
        match self.word(value) {
            _ if !self.is_partial(ty) || self.upper(value) >= Upper::Zero => self.reg(value),
            Some(constant) => self.constant(i64::from(constant as u32)),
            None => {
                let partial = self.reg(value);
                self.cleared(partial, ty)
            }
        }
    }

    /// `vreg` with nothing above its `ty`.
    pub(super) fn cleared(&mut self, vreg: VReg, ty: Type) -> VReg {
        if self.is_partial(ty) { self.step(Opcode::Rldicl, &[vreg], &[0, 32]) } else { vreg }
    }

    pub(super) fn join_words(&mut self, to: VReg, low: VReg, high: VReg) {
        let insert = PpcOp::Insert(Template::new(Opcode::Rldimi, &[32, 0]));
        self.push(insert, &[to.in_role(Role::DefTied(1)), low.used(), high.used()]);
    }

    pub(super) fn copy(&mut self, to: VReg, from: VReg) {
        self.push(PpcOp::Copy, &[to.in_role(Role::DefTied(1)), from.used()]);
    }
}

/// Lowers a change between the two widths.
pub(super) fn resize(cx: &mut Cx<'_>, inst: &Inst) {
    let (result, x) = (cx.result(), inst.args[0]);
    if inst.op == Op::ToI64 {
        extend(cx, result, x);
    } else if cx.only_copies(inst) {
        let x = cx.vreg(x);
        cx.copy(result, x);
    } else {
        rotate::field(cx, cx.value()).expect("clearing the upper half is a mask").extract(cx, result, false);
    }
}

/// A `q` with the value of the `i` `value`.
pub(in crate::ppc) fn sign_extended(cx: &mut Cx<'_>, value: Value) -> VReg {
    cx.function.int(value).map(|constant| cx.constant(constant)).unwrap_or_else(|| {
        let wide = cx.temp(Type::I64);
        extend(cx, wide, value);
        wide
    })
}

/// A `q` with the value of the unsigned `i` `value`.
pub(in crate::ppc) fn whole_unsigned(cx: &mut Cx<'_>, value: Value) -> VReg {
    let (wide, extended) = (cx.temp(Type::I64), cx.zero_extended(value));
    cx.copy(wide, extended);
    wide
}

fn extend(cx: &mut Cx<'_>, to: VReg, value: Value) {
    if memory::load_extended(cx, to, value) {
        return;
    }
    for (op, opcode) in [(Op::Extend8, Opcode::Extsb), (Op::Extend16, Opcode::Extsh)] {
        if let Some(narrower) = cx.fusable(value, op) {
            let x = cx.reg(narrower.args[0]);
            return cx.assign(to, opcode, &[x], &[]);
        }
    }
    let x = cx.reg(value);
    if cx.upper(value) == Upper::ZeroAndSign { cx.copy(to, x) } else { cx.assign(to, Opcode::Extsw, &[x], &[]) }
}

/// Loads CTR, which is as wide as any register. A 32-bit count of zero means 2^32.
pub(in crate::ppc) fn set_count(cx: &mut Cx<'_>, count: Value, is_nonzero: bool) {
    let count = match cx.word(count) {
        _ if !cx.is_partial(cx.function.type_of(count)) => cx.reg(count),
        Some(constant) => cx.constant(i64::from((constant as u32).wrapping_sub(1)) + 1),
        None if is_nonzero => cx.zero_extended(count),
        None => {
            let less_one = match cx.nearby(count, Op::Add).filter(|sum| cx.word(sum.args[1]) == Some(1)) {
                Some(sum) => cx.zero_extended(sum.args[0]),
                None => {
                    let count = cx.reg(count);
                    let less_one = cx.step(Opcode::Addi, &[count], &[-1]);
                    cx.cleared(less_one, Type::I32)
                }
            };
            cx.step(Opcode::Addi, &[less_one], &[1])
        }
    };
    cx.push(PpcOp::Plain(Template::new(Opcode::Mtctr, &[])), &[count.used()]);
}
