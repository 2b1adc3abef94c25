//! Vectors in the CPU's vector registers. A float4 becomes a `v128`, so that a back end sees only those. On PowerPC
//! either still crosses calls as four scalars, so that code for any CPU can call code for any other.

use alloc::vec::Vec;
use core::array::from_fn;

use super::{Expander, Memo, Operand, Scalars, Unit};
use crate::entity::Span;
use crate::lir::{Access, Flags, Function, Inst, Lanes, Likelihood, Op, Shape, Type, Value, VectorOp, VectorShape};
use crate::opt::legalise::{LANES, WORDS};
use crate::opt::rewrite::{Context, Split, Transform};
use crate::target::Target;

/// Legalises the values of one of the two vector types.
pub(in crate::opt) struct VectorLegaliser<'a> {
    ty: Type,
    target: Target,
    unit: Unit<'a>,
    memo: Memo,
}

impl<'a> VectorLegaliser<'a> {
    pub fn new(ty: Type, target: Target, unit: Unit<'a>) -> Self {
        VectorLegaliser { ty, target, unit, memo: Memo::default() }
    }

    fn expander<'e>(&'e mut self, cx: &'e mut Context<'_>) -> Expander<'e> {
        Expander { b: cx.out, target: self.target, unit: Some(self.unit), memo: &mut self.memo }
    }

    /// The lanes that a vector crosses calls as, unless it stays whole.
    fn passed_lanes(&self) -> Option<Lanes> {
        let lanes = if self.ty == Type::V128 { Lanes::I32 } else { Lanes::F32 };
        (!self.target.abi_spec().has_vectors).then_some(lanes)
    }

    /// The vector with these `parts`, which are in the order of their addresses.
    fn join(&mut self, cx: &mut Context<'_>, lanes: Lanes, parts: &[Value]) -> Value {
        let e = &mut self.expander(cx);
        e.pack(Scalars::new(lanes, |lane| parts[e.lane_at(lane)]))
    }

    /// A call or a way out, with parts for each vector that it passes.
    fn passing(&mut self, cx: &mut Context<'_>, value: Value) -> Inst {
        let mut operands = Vec::new();
        for &operand in cx.source.operands(value) {
            let new = cx.value(operand);
            match self.passed_lanes().filter(|_| cx.source.type_of(operand) == self.ty) {
                Some(lanes) => {
                    let e = &mut self.expander(cx);
                    let scalars = e.unpack(e.operand(new), lanes, false, 0..4);
                    operands.extend((0..4).map(|part| scalars.values[e.lane_at(part)]));
                }
                None => operands.push(new),
            }
        }
        let (inst, list) = (cx.source.insts[value], Span::append(&mut cx.out.function_mut().lists, operands));
        let first_part = self.passed_lanes().map_or(Type::V128, Lanes::scalar);
        let result = inst.result.map(|ty| if ty == self.ty { first_part } else { ty });
        Inst { flags: inst.flags, ..Inst::with_list(inst.op, result, list, inst.imm) }
    }

    fn call(&mut self, cx: &mut Context<'_>, value: Value) -> Value {
        let call = self.passing(cx, value);
        let call = cx.out.emit(call);
        let Some(lanes) = self.passed_lanes().filter(|_| cx.source.insts[value].ty == self.ty) else { return call };
        let parts: [_; 4] = from_fn(|index| if index == 0 { call } else { cx.out.call_part(call, index) });
        self.join(cx, lanes, &parts)
    }
}

impl Transform for VectorLegaliser<'_> {
    fn split(&self) -> Option<Split> {
        Some(Split { whole: self.ty, parts: &[Type::V128] })
    }

    fn split_in_signatures(&self) -> Option<Split> {
        self.passed_lanes().map(|lanes| if lanes.is_int() { WORDS } else { LANES }).or(self.split())
    }

    fn arguments(&mut self, cx: &mut Context<'_>, mut new: &[Value]) {
        for param in cx.source.params(Function::ENTRY) {
            let (lanes, parts) = (self.passed_lanes().filter(|_| cx.source.type_of(param) == self.ty), new);
            new = &new[lanes.map_or(1, Lanes::count)..];
            if cx.flow.uses.is_live(param) {
                let whole = lanes.map_or(parts[0], |lanes| self.join(cx, lanes, parts));
                cx.define(param, whole);
            }
        }
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let inst = &cx.source.insts[value];
        let new = match inst.op {
            Op::Call | Op::Guard => self.call(cx, value),
            Op::Const if inst.ty == self.ty && self.ty == Type::F32x4 => {
                let (bits, e) = (cx.source.vectors[inst.imm as usize], &mut self.expander(cx));
                e.b.constant(Lanes::F32.build(|lane| Lanes::F32.get(bits, e.lane_at(lane))))
            }
            Op::Const => return cx.copy(value),
            _ if inst.ty == self.ty || inst.result == Some(self.ty) => {
                let inst = cx.translate(value);
                self.expander(cx).legalise(inst)
            }
            // A `v128` is legal by now, which folding might undo.
            _ if inst.ty == Type::V128 && self.ty != Type::V128 => {
                let inst = cx.translate(value);
                cx.out.share_or_push(inst)
            }
            _ => return cx.copy(value),
        };
        cx.define(value, new);
    }

    fn terminator(&mut self, cx: &mut Context<'_>, value: Value) -> Inst {
        if cx.source.insts[value].op.shape() == Shape::Leave { self.passing(cx, value) } else { cx.translate(value) }
    }
}

impl Expander<'_> {
    /// The 32-bit lane that is at this `position` in memory, or the other way round.
    fn lane_at(&self, position: usize) -> usize {
        self.offset(Lanes::I32, position) as usize / 4
    }

    /// Emits what stands for an instruction that takes or gives a vector of either type.
    fn legalise(&mut self, inst: Inst) -> Value {
        let (operands, [x, y, _]) = (&inst.args[..inst.op.arity().unwrap_or(0)], inst.args);
        // A float4 that is `aligned` is so only to 4.
        let flags = if inst.ty == Type::F32x4 { inst.flags - Flags::ALIGNED } else { inst.flags };
        let whole = Inst { ty: Type::V128, result: inst.result.and(Some(Type::V128)), flags, ..inst };
        match (inst.vector_form(), inst.op) {
            (Some((op, lanes)), _) => self.emit(op, lanes, operands),
            (_, Op::Load | Op::Select) => self.b.emit(whole),
            (_, Op::Store) => self.store(whole),
            (_, Op::Splat) => self.emit(VectorOp::Splat, Lanes::F32, &[x]),
            (_, Op::Eq) => {
                let equal = self.emit(VectorOp::Eq, Lanes::F32, &[x, y]);
                self.emit(VectorOp::AllTrue, Lanes::I32, &[equal])
            }
            (_, Op::LaneX | Op::LaneY | Op::LaneZ | Op::LaneW) => {
                let index = self.word(self.lane_at(inst.op as usize - Op::LaneX as usize) as u32);
                self.emit(VectorOp::Extract, Lanes::F32, &[x, index])
            }
            (_, scalar) => {
                let op = VectorOp::ALL.iter().find(|op| op.scalar(Lanes::F32) == Some(scalar));
                self.emit(*op.expect("a v128 has all the arithmetic of a float4"), Lanes::F32, operands)
            }
        }
    }

    /// Emits a vector operation, or what stands for it. Folding comes first, so that it cannot bring back what the CPU lacks.
    pub(super) fn emit(&mut self, op: VectorOp, lanes: Lanes, operands: &[Value]) -> Value {
        let mut inst = Inst::on_vectors(op, lanes, operands);
        if let Some(value) = self.b.fold(&mut inst) {
            return value;
        }
        let ((op, lanes), function) = (inst.vector_form().expect("it is still one"), self.b.function());
        let is_fixed = match op.shape() {
            VectorShape::Extract => function.int(inst.args[1]).is_some(),
            VectorShape::Replace => function.int(inst.args[2]).is_some(),
            _ => true,
        };
        let is_native = match function.shuffle(&inst).zip(self.unit) {
            Some((shuffle, unit)) => (unit.repertoire.shuffles)(unit.features, &shuffle),
            None => is_fixed && self.has(op, lanes),
        };
        if is_native {
            return self.b.share_or_push(inst);
        }
        self.by_identity(op, lanes, inst.args).unwrap_or_else(|| {
            let operands = inst.args.map(|operand| self.operand(operand));
            if op.result(lanes) != Type::V128 {
                return self.reduce(op, lanes, operands);
            }
            let scalars = self.scalarise(op, lanes, operands);
            self.pack(scalars)
        })
    }

    /// Where only an aligned vector can be stored, any other goes by words. To merge it with its neighbours would write those too.
    fn store(&mut self, store: Inst) -> Value {
        let ([vector, base, _], access) = (store.args, store.access());
        let is_in_slot = self.b.function().stays_within_slot(&store) && access.offset % 16 == 0;
        let is_free = self.unit.is_some_and(|unit| (unit.repertoire.stores_unaligned)(unit.features));
        if is_free || is_in_slot || access.flags.contains(Flags::ALIGNED) {
            return self.b.emit(store);
        }
        // The branch for a fault must follow in the same block.
        if access.flags.contains(Flags::RECOVERS) {
            self.store_words(vector, base, access);
            return vector;
        }
        let address = if access.offset % 16 == 0 { base } else { self.with(Op::Add, base, access.offset) };
        let address = if self.target.word_bytes() == 8 { self.b.unary(Op::ToI32, address) } else { address };
        let misalignment = self.with(Op::And, address, 15);
        match self.b.function().int(misalignment) {
            Some(0) => _ = self.b.emit(store.with_access(access.aligned())),
            Some(_) => self.store_words(vector, base, access),
            None => {
                let (from, [unaligned, aligned, join]) = (self.b.current_block(), [(); 3].map(|()| self.b.block()));
                self.b.branch(misalignment, unaligned, aligned, Likelihood::Unlikely);
                self.b.start_below(unaligned, from, Some(from));
                self.b.mark_cold();
                self.store_words(vector, base, access);
                self.b.jump(join);
                self.b.start_below(aligned, from, Some(from));
                self.b.emit(store.with_access(access.aligned()));
                self.b.jump(join);
                self.b.start_below(join, from, None);
            }
        }
        vector
    }

    /// A precise store first loads its highest word, so that it writes nothing if it runs off the end of memory.
    fn store_words(&mut self, vector: Value, base: Value, access: Access) {
        if access.flags.contains(Flags::PRECISE) && !access.flags.contains(Flags::VOLATILE) {
            let (base, access) = self.b.word_of(base, access, 3);
            self.b.load(Op::Load, Type::I32, base, access.probing());
        }
        let (word, slot) = (Type::pointer(self.target), self.spill(Operand::Whole(vector), 0));
        let offsets = (0..16).step_by(word.bytes() as usize).rev();
        let words = Vec::from_iter(offsets.map(|offset| (offset, self.b.load(Op::Load, word, slot, offset))));
        for (offset, word) in words {
            let (base, access) = self.b.word_of(base, access, offset / 4);
            self.b.store(Op::Store, word, base, access);
        }
    }
}
