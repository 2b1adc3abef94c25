//! Instruction selection.

mod carry;
mod condition;
mod flag;
mod float;
mod integer;
mod memory;
mod rotate;

pub(super) use condition::lower_test;
pub(super) use memory::opcodes;

use super::op::{Imms, PpcOp};
use super::{Opcode, Ppc};
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Operand, VReg};
use crate::lir::{Inst, Op, Shape, Type, Value};

type Cx<'a> = Lowering<'a, Ppc>;

pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    match inst.op.shape() {
        Shape::Load(_) => memory::load(cx, inst),
        Shape::Store(_) => memory::store(cx, inst),
        _ if carry::lower(cx, inst) => {}
        Shape::Select if float::select(cx, inst) => {}
        Shape::Compare => condition::materialise(cx, inst),
        Shape::Select => condition::select(cx, inst),
        Shape::Convert(_) | Shape::Join(_) => float::convert(cx, inst),
        _ if !inst.ty.is_int() => float::arithmetic(cx, inst),
        _ if inst.op == Op::ByteSwap => memory::byte_swap(cx, inst),
        _ if memory::swapped_halfword(cx, inst) || memory::with_update(cx, inst) || rotate::insert(cx, inst) => {}
        _ => integer::arithmetic(cx, inst),
    }
}

impl Cx<'_> {
    /// An instruction that writes `to` and reads `from`.
    #[inline]
    fn assign(&mut self, to: VReg, opcode: Opcode, from: &[VReg], imms: &[i32]) {
        let operands: [Operand; 3] = core::array::from_fn(|i| match i.checked_sub(1).and_then(|i| from.get(i)) {
            Some(&vreg) => vreg.used(),
            None => to.defined(),
        });
        self.push(PpcOp::Plain(opcode, Imms::new(imms)), &operands[..=from.len()]);
    }

    /// The instruction that gives the result.
    #[inline]
    fn finish(&mut self, opcode: Opcode, from: &[VReg], imms: &[i32]) {
        let result = self.result();
        self.assign(result, opcode, from, imms);
    }

    /// An instruction that gives an integer on the way to the result.
    fn step(&mut self, opcode: Opcode, from: &[VReg], imms: &[i32]) -> VReg {
        let temp = self.temp(Type::I32);
        self.assign(temp, opcode, from, imms);
        temp
    }

    /// A 32-bit constant.
    #[inline]
    fn word(&self, value: Value) -> Option<i32> {
        self.function.int(value).map(|constant| constant as i32)
    }
}
