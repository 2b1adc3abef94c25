//! Instruction selection.

mod carry;
mod condition;
mod convert;
mod flag;
mod float;
mod integer;
mod memory;
mod overflow;
mod pair;
mod rotate;
mod trap;
#[cfg_attr(feature = "only-750", path = "no_vector.rs")]
pub(super) mod vector;
mod width;

pub(super) use memory::opcodes;
pub(super) use width::{set_count, sign_extended, whole_unsigned};

use super::op::{PpcOp, signed_halves, unsigned_halves};
use super::{Cond, Opcode, Ppc, Template};
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Operand, VReg};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::target::Features;

type Cx<'a> = Lowering<'a, Ppc>;

#[inline(always)]
pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    match inst.op.shape() {
        _ if !inst.ty.is_int() => lower_float(cx, inst),
        Shape::Load(_) => memory::load(cx, inst),
        Shape::Store(_) => memory::store(cx, inst),
        Shape::Check => trap::check(cx, inst),
        Shape::Atomic(_) | Shape::AtomicStore | Shape::Barrier => memory::atomic(cx, inst),
        Shape::Fetch | Shape::Deposit | Shape::DynamicConvert(_) => convert::with_rounding_mode(cx, inst),
        Shape::Carrying => pair::carrying(cx, inst),
        Shape::CallPart => pair::carry_out(cx, inst),
        Shape::Select if pair::ordering(cx) => {}
        _ if cx.options.runs(Pass::Carry) && carry::lower(cx, inst) => {}
        Shape::Binary | Shape::Shift | Shape::Unary => integer::arithmetic(cx, inst),
        Shape::Compare => condition::materialise(cx, inst),
        Shape::Select => condition::select(cx, inst),
        Shape::Convert(to) if to.is_int() && cx.target.has_wide_registers() => width::resize(cx, inst),
        _ => convert::lower(cx, inst),
    }
}

/// Lowers an instruction whose controlling type is no integer.
#[inline(never)]
fn lower_float(cx: &mut Cx<'_>, inst: &Inst) {
    match inst.op.shape() {
        Shape::Vector(_) | Shape::Load(_) | Shape::Store(_) if inst.ty == Type::V128 => vector::lower(cx, inst),
        Shape::Load(_) if memory::may_trap_on_alignment(cx, inst) => memory::load_by_words(cx, inst),
        Shape::Store(_) if memory::may_trap_on_alignment(cx, inst) => memory::store_by_words(cx, inst),
        Shape::Load(_) => memory::load(cx, inst),
        Shape::Store(_) => memory::store(cx, inst),
        Shape::Select if float::select(cx, inst) => {}
        Shape::Select => condition::select(cx, inst),
        Shape::Compare => condition::materialise(cx, inst),
        Shape::Convert(_) | Shape::Join(_) => convert::lower(cx, inst),
        shape if shape.is_dynamic() => convert::with_rounding_mode(cx, inst),
        _ => float::arithmetic(cx, inst),
    }
}

pub(super) fn lower_test(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    if inst.op == Op::Branch { condition::is_set(cx, inst.args[0]) } else { overflow::check(cx, inst) }
}

/// The first for a word, and the second for a doubleword.
#[inline(always)]
fn sized<T>(ty: Type, word: T, doubleword: T) -> T {
    if ty == Type::I64 { doubleword } else { word }
}

impl Cx<'_> {
    /// An instruction that writes `to` and reads `from`.
    fn assign(&mut self, to: VReg, opcode: Opcode, from: &[VReg], imms: &[i32]) {
        let operands: [Operand; 3] = core::array::from_fn(|i| match i.checked_sub(1).and_then(|i| from.get(i)) {
            Some(&vreg) => vreg.used(),
            None => to.defined(),
        });
        self.push(PpcOp::Plain(Template::new(opcode, imms)), &operands[..=from.len()]);
    }

    /// The instruction that gives the result.
    fn finish(&mut self, opcode: Opcode, from: &[VReg], imms: &[i32]) {
        let result = self.result();
        self.assign(result, opcode, from, imms);
    }

    /// An instruction that gives an integer on the way to the result.
    fn step(&mut self, opcode: Opcode, from: &[VReg], imms: &[i32]) -> VReg {
        let temp = self.whole_temp();
        self.assign(temp, opcode, from, imms);
        temp
    }

    /// An integer register all of whose bits matter.
    fn whole_temp(&mut self) -> VReg {
        self.temp(Type::pointer(self.target))
    }

    #[inline(always)]
    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    #[inline(always)]
    fn is_word(&self, integer: Value) -> bool {
        !self.target.has_wide_registers() || self.function.type_of(integer) == Type::I32
    }

    /// A constant that 32 signed bits hold.
    #[inline(always)]
    fn word(&self, value: Value) -> Option<i32> {
        let constant = self.function.int(value)?;
        if self.target.has_wide_registers() { constant.try_into().ok() } else { Some(constant as i32) }
    }

    /// The halves of a constant for `addis` and `addi`. Only in 32 bits may their sum wrap.
    #[inline(always)]
    fn addend(&self, value: Value) -> Option<(i32, i32)> {
        let is_exact = |&k: &i32| self.is_word(value) || k.checked_add(0x8000).is_some();
        self.word(value).filter(is_exact).map(signed_halves)
    }

    /// The halves of a constant for `oris` and `ori`, or their like, which leave the upper word alone.
    #[inline(always)]
    fn pattern(&self, value: Value) -> Option<(i32, i32)> {
        let is_low = |&k: &i64| self.is_word(value) || k >> 32 == 0;
        self.function.int(value).filter(is_low).map(|k| unsigned_halves(k as i32))
    }
}
