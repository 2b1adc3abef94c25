//! Instruction selection.

mod atomic;
mod condition;
mod float;
mod integer;
mod pair;
mod rounding;
mod source;
pub(super) mod vector;

pub(super) use condition::lower_test;
use source::Source;

use super::X86;
use super::op::{Plain, X86Op};
use super::table::Opcode;
use crate::codegen::lower::Lowering;
use crate::codegen::vcode::{Operand, Role, VReg};
use crate::lir::{Flags, Inst, Op, Shape, Type, Value};

type Cx<'a> = Lowering<'a, X86>;

pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    match inst.op.shape() {
        Shape::Load(_) => {
            let source = Source::at(cx, inst.args[0], inst.access().offset);
            let result = cx.result().defined();
            cx.put(kind_of(inst), load_opcode(inst.op, inst.ty), inst.ty, &[result], source);
        }
        Shape::Store(_) => store(cx, inst),
        Shape::Vector(_) => vector::lower(cx, inst),
        shape if shape == Shape::Compare || cx.pair_comparison(cx.value()).is_some() => {
            let (cond, result) = (condition::compare(cx, cx.value()), cx.result());
            cx.push(X86Op::Truth(cond), &[result.defined()]);
        }
        Shape::Select => {
            let cond = condition::for_select(cx, inst.args[0]);
            let operands = [cx.result(), cx.vreg(inst.args[1]), cx.vreg(inst.args[2])];
            cx.select(cond, inst.ty, operands);
        }
        Shape::Convert(to) if inst.ty.is_int() && to.is_int() => integer::resize(cx, inst),
        Shape::Convert(_) | Shape::Join(_) => float::convert(cx, inst),
        Shape::Check => condition::check(cx, inst),
        Shape::Atomic(_) | Shape::AtomicStore | Shape::Barrier => atomic::lower(cx, inst),
        Shape::Fetch | Shape::Deposit | Shape::DynamicUnary | Shape::DynamicBinary | Shape::DynamicConvert(_) => {
            rounding::lower(cx, inst)
        }
        Shape::Carrying => pair::carrying(cx, inst),
        Shape::CallPart => pair::carry_out(cx, inst),
        _ if inst.op == Op::Or && pair::funnel(cx, inst).is_some() => {}
        _ if inst.ty.is_int() => integer::arithmetic(cx, inst),
        _ => float::arithmetic(cx, inst),
    }
}

pub(super) fn load_opcode(op: Op, ty: Type) -> Opcode {
    match op {
        Op::Load8 => Opcode::Movsx8,
        Op::Load8U => Opcode::Movzx8,
        Op::Load16 => Opcode::Movsx16,
        Op::Load16U => Opcode::Movzx16,
        _ if ty.is_int() => Opcode::Mov,
        _ => Opcode::LoadFloat,
    }
}

#[inline]
fn kind_of(access: &Inst) -> fn(Plain) -> X86Op {
    match access.result {
        _ if !access.flags.contains(Flags::RECOVERS) => X86Op::Plain,
        Some(_) => X86Op::TryLoad,
        None => X86Op::TryStore,
    }
}

fn store(cx: &mut Cx<'_>, inst: &Inst) {
    let [from_register, from_immediate] = match inst.op {
        Op::Store8 => [Opcode::Store8, Opcode::StoreImm8],
        Op::Store16 => [Opcode::Store16, Opcode::StoreImm16],
        _ if inst.ty.is_int() => [Opcode::Store, Opcode::StoreImm],
        _ => [Opcode::StoreFloat; 2],
    };
    let place = Source::at(cx, inst.args[1], inst.access().offset);
    if let Some((opcode, imm)) = change_in_memory(cx, inst) {
        return cx.put(X86Op::Plain, opcode, inst.ty, &[], place.with(imm));
    }
    match cx.immediate(inst.args[0]) {
        Some(imm) => cx.put(kind_of(inst), from_immediate, inst.ty, &[], place.with(imm)),
        None => {
            let value = cx.vreg(inst.args[0]);
            cx.put(kind_of(inst), from_register, inst.ty, &[value.used()], place);
        }
    }
}

/// The one instruction for a `store` that puts back what it finds, changed by a constant.
fn change_in_memory(cx: &mut Cx<'_>, store: &Inst) -> Option<(Opcode, i32)> {
    let op = cx.function.insts[store.args[0]].op;
    // A fault label must not catch the load's fault too.
    let is_plain = store.op == Op::Store && !store.flags.contains(Flags::RECOVERS);
    let suits = is_plain && matches!(op, Op::Add | Op::And | Op::Or | Op::Xor);
    let change = suits.then(|| cx.fusable(store.args[0], op))??;
    let (imm, load) = (cx.immediate(change.args[1])?, cx.sinkable(change.args[0], Op::Load)?);
    let is_same_place = load.args[0] == store.args[1] && load.access().offset == store.access().offset;
    is_same_place.then(|| {
        cx.sink(change.args[0]);
        (integer::opcodes(op)[1], imm)
    })
}

impl Cx<'_> {
    /// An instruction whose operands are `first`, and then those of `source`.
    #[inline(always)]
    fn put(&mut self, kind: fn(Plain) -> X86Op, opcode: Opcode, ty: Type, first: &[Operand], source: Source) {
        let op = kind(Plain { opcode, ty, address: source.address, imm: source.imm });
        self.on_behalf_of(
            source.load,
            #[inline(always)]
            |cx| cx.push_with(op, first, source.regs),
        );
    }

    /// The instruction that makes the result from `source` alone.
    #[inline]
    fn finish(&mut self, opcode: Opcode, ty: Type, source: Source) {
        let result = self.result();
        self.put(X86Op::Plain, opcode, ty, &[result.defined()], source);
    }

    /// `to` becomes `x`, changed by `opcode` and `source`.
    #[inline]
    fn modify(&mut self, opcode: Opcode, ty: Type, [to, x]: [VReg; 2], source: Source) {
        self.put(X86Op::TwoAddress, opcode, ty, &[to.in_role(Role::DefTied(1)), x.used()], source);
    }

    /// Like `modify`, for an operation whose operands can change places.
    #[inline(always)]
    fn combine(&mut self, kind: fn(Plain) -> X86Op, opcode: Opcode, ty: Type, [to, x]: [VReg; 2], source: Source) {
        let role = if source.address.is_some() { Role::DefTied(1) } else { Role::DefReusing };
        self.put(kind, opcode, ty, &[to.in_role(role), x.used()], source);
    }

    fn select(&mut self, cond: super::inst::Cond, ty: Type, [to, if_true, if_false]: [VReg; 3]) {
        self.push(X86Op::Select(cond, ty), &[to.in_role(Role::DefReusing), if_true.used(), if_false.used()]);
    }

    /// An integer constant that an instruction can hold.
    #[inline]
    fn immediate(&self, value: Value) -> Option<i32> {
        self.function.int(value)?.try_into().ok()
    }

    /// The operands of `inst`, with on the right any that could be a constant or stay in memory, if they commute.
    #[inline(always)]
    fn best_order(&self, inst: &Inst) -> [Value; 2] {
        let [x, y, _] = inst.args;
        let is_load = |value| self.sinkable(value, Op::Load).is_some();
        let is_better = || self.immediate(x).is_some() || is_load(x) && !is_load(y);
        if inst.op.commutes() && self.immediate(y).is_none() && is_better() { [y, x] } else { [x, y] }
    }
}
