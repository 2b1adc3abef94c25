//! A function: SSA over basic blocks with parameters, in flat arrays.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::cfg::Uses;
use super::{
    Block, BuildError, Callee, CalleeId, Convention, Datum, Flags, Forms, Inst, Insts, Lanes, Mistake, Op, Signature,
    TagId, Type, Value,
};
use crate::entity::{IdVec, Span, id};
use crate::target::{Endian, Target};

id! {
    /// An `Op::Slot`, by its place among the function's.
    pub(crate) struct SlotId("slot")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SlotData {
    pub address: Value,
    pub holds: Holds,
}

/// What the uses of a slot's address say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// It has no use.
    Nothing,
    /// Each use is a plain load or store of this type, at its start. So it may live in a register.
    Variable(Type),
    Bytes,
}

/// A way out of a block, and the arguments for the parameters of the block that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub to: Block,
    pub args: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BlockData {
    /// The parameters are neighbours among the instructions.
    pub params: Span,
    /// The last instruction ends the block. Floating values made meanwhile lie in between.
    pub body: Span,
    pub edges: Span,
    /// The client said that it seldom runs.
    pub cold: bool,
}

/// What few functions have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Attributes {
    /// One more than the number of the highest pinned register that it names.
    pub pins: usize,
    /// Each patchable constant's number and first value.
    pub constants: Vec<(u32, Datum)>,
    pub stack_limit: Option<StackLimit>,
    /// A pinned register's number, and the constant that it holds.
    pub pinned_constant: Option<(u8, Datum)>,
}

/// Where the lowest address that a frame may use is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StackLimit {
    /// The pinned register that `offset` counts from. If none, it counts from the first argument.
    pub pin: Option<u8>,
    pub offset: i16,
}

/// A verified function, made by a [`Builder`](super::Builder) or the parser.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) signature: Signature,
    pub(crate) pointer: Type,
    /// The byte order that it was built for, if an access stated its own.
    pub(crate) endian: Option<Endian>,
    pub(crate) insts: Insts,
    pub(crate) tags: IdVec<TagId, u64>,
    pub(crate) blocks: IdVec<Block, BlockData>,
    pub(crate) edges: Vec<Edge>,
    /// Operand lists and edge arguments.
    pub(crate) lists: Vec<Value>,
    pub(crate) vectors: Vec<u128>,
    pub(crate) callees: IdVec<CalleeId, Callee>,
    /// The names of the regions after `Region::ANY`.
    pub(crate) regions: Vec<String>,
    /// What the `strength` peephole did, when a listing is wanted.
    pub(crate) notes: Vec<(Value, String)>,
    /// The blocks that have been started, in that order. Their bodies are in the same order among the instructions.
    pub(crate) started: Vec<Block>,
    pub(crate) slots: IdVec<SlotId, SlotData>,
    /// Each guard, exit and exit table, reachable or not.
    pub(crate) exits: Vec<Value>,
    /// Each call that is not a tail call, likewise.
    pub(crate) calls: Vec<Value>,
    /// Whether a client made an edge to a block that had already started, here or in what was inlined. If not, there is no loop.
    pub(crate) has_back_edges: bool,
    /// The form of each instruction, and perhaps of some that are gone.
    pub(crate) forms: Forms,
    /// A client's builder folded and shared its instructions.
    pub(crate) simplified: bool,
    pub(crate) attributes: Option<Arc<Attributes>>,
}

impl Function {
    /// No edge leads here, and its parameters are the function's.
    pub(crate) const ENTRY: Block = Block(0);

    pub(crate) fn empty() -> Function {
        Function {
            name: String::new(),
            signature: Signature::default(),
            pointer: Type::I32,
            endian: None,
            insts: Insts::default(),
            tags: IdVec::default(),
            blocks: IdVec::default(),
            edges: Vec::new(),
            lists: Vec::new(),
            vectors: Vec::new(),
            callees: IdVec::default(),
            regions: Vec::new(),
            notes: Vec::new(),
            started: Vec::new(),
            slots: IdVec::default(),
            exits: Vec::new(),
            calls: Vec::new(),
            has_back_edges: false,
            forms: Forms::default(),
            simplified: false,
            attributes: None,
        }
    }

    #[inline]
    pub(crate) fn stack_limit(&self) -> Option<StackLimit> {
        self.attributes.as_ref()?.stack_limit
    }

    #[inline]
    pub(crate) fn patchable_constants(&self) -> &[(u32, Datum)] {
        self.attributes.as_ref().map_or(&[], |attributes| &attributes.constants)
    }

    /// The number of the pinned register that holds `constant`, if one does.
    #[inline]
    pub(crate) fn pin_holding(&self, constant: Datum) -> Option<u8> {
        self.attributes.as_ref()?.pinned_constant.filter(|pinned| pinned.1 == constant).map(|pinned| pinned.0)
    }

    /// Whether a pinned register may change while it runs.
    pub(crate) fn may_change_pins(&self) -> bool {
        self.forms.contains(Op::SetPin, self.pointer) || self.calls_trace()
    }

    /// Whether it calls a function in the trace convention, which may change any register.
    pub(crate) fn calls_trace(&self) -> bool {
        self.calls.iter().any(|&call| self.callees[self.insts[call].callee()].signature.convention == Convention::Trace)
    }

    /// Whether some access names a label for its fault.
    pub(crate) fn recovers(&self) -> bool {
        self.forms.contains(Op::Recover, Type::I32)
    }

    pub(crate) fn error(&self, tag: u64, cause: Mistake) -> BuildError {
        BuildError { function: self.name.clone(), tag, cause }
    }

    /// Whether its byte swaps are the right ones for `target`.
    #[inline]
    pub(crate) fn suits_byte_order_of(&self, target: Target) -> bool {
        self.endian.is_none_or(|endian| endian == target.endian())
    }

    /// The name that other functions call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The number of instructions, constants and parameters included.
    pub fn instruction_count(&self) -> usize {
        self.insts.len()
    }

    /// The client's mark on the instruction of `value`.
    #[inline]
    pub(crate) fn tag(&self, value: Value) -> u64 {
        self.tags[self.insts.node(value).tag]
    }

    /// The type of a value that is known to have one.
    #[inline(always)]
    pub(crate) fn type_of(&self, value: Value) -> Type {
        let inst = &self.insts[value];
        inst.result.unwrap_or(inst.ty)
    }

    #[inline(always)]
    pub(crate) fn operands(&self, value: Value) -> &[Value] {
        self.operands_of(&self.insts[value])
    }

    /// The operands of an instruction that need not have been added yet.
    #[inline(always)]
    pub(crate) fn operands_of<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        match inst.op.arity() {
            Some(arity) => &inst.args[..arity],
            None => &self.lists[inst.list().range()],
        }
    }

    /// Whether a load or store is inside a slot, and so cannot fault.
    pub(crate) fn stays_within_slot(&self, access: &Inst) -> bool {
        access.footprint().zip(u32::try_from(access.access().offset).ok()).is_some_and(|((base, bytes), offset)| {
            self.insts[base].op == Op::Slot && u64::from(offset) + u64::from(bytes) <= self.insts[base].imm
        })
    }

    /// The parameter of `header` that does nothing but count down, if `latch` goes back there until it is zero.
    pub(crate) fn counts_down(&self, header: Block, latch: Block, uses: &Uses) -> Option<Value> {
        let (branch, &back) = (&self.insts[self.terminator(latch)], self.edges(latch).first()?);
        let less = Some(branch.args[0]).filter(|_| branch.op == Op::Branch && back.to == header)?;
        let Inst { op: Op::Add, args: [counter, step, _], .. } = self.insts[less] else { return None };
        let is_passed = self.params(header).zip(self.args(back)).any(|binding| binding == (counter, &less));
        (is_passed && self.int(step) == Some(-1) && uses.count(counter) == 1 && uses.count(less) == 2)
            .then_some(counter)
    }

    /// Whether `value` is `bswap(load16) >>> 16`, which a target may do as one load.
    pub(crate) fn is_swapped_halfword(&self, value: Value) -> bool {
        let Inst { op: Op::ShrU, args: [swap, count, _], .. } = self.insts[value] else { return false };
        let Inst { op: Op::ByteSwap, args: [load, ..], .. } = self.insts[swap] else { return false };
        self.insts[load].op == Op::Load16U && self.int(count) == Some(16)
    }

    /// Whether the index of a `switch` may be past its last case, for all that is known.
    pub(crate) fn may_miss_table(&self, switch: Value) -> bool {
        !self.insts[switch].flags.contains(Flags::IN_RANGE)
    }

    /// Whether `inst` must stay where it is, since elsewhere the rounding mode may not be to nearest.
    #[inline]
    pub(crate) fn needs_nearest(&self, inst: &Inst) -> bool {
        inst.result.is_some_and(|ty| !(ty.is_int() && inst.ty.is_int()))
            && self.forms.contains(Op::SetRounding, Type::I32)
    }

    pub(crate) fn has_guards(&self) -> bool {
        self.forms.contains(Op::Guard, Type::I32)
    }

    /// What a guard, an exit or an exit table passes.
    #[inline(always)]
    pub(crate) fn exit_values(&self, exit: Value) -> &[Value] {
        &self.operands(exit)[usize::from(self.insts[exit].op != Op::Exit)..]
    }

    #[inline]
    pub(crate) fn constant(&self, value: Value) -> Option<Datum> {
        let inst = &self.insts[value];
        (inst.op == Op::Const).then(|| match inst.ty {
            Type::I32 => Datum::I32(inst.imm as i32),
            Type::F32x4 | Type::V128 => Datum::from_bits(inst.ty, self.vectors[inst.imm as usize]),
            ty => Datum::from_bits(ty, inst.imm.into()),
        })
    }

    /// A `v128` constant.
    pub(crate) fn vector(&self, value: Value) -> Option<u128> {
        let inst = &self.insts[value];
        (inst.op == Op::Const && inst.ty == Type::V128).then(|| self.vectors[inst.imm as usize])
    }

    /// The one of `lanes` that a constant `index` chooses.
    pub(crate) fn lane_index(&self, index: Value, lanes: Lanes) -> Option<usize> {
        self.int(index).map(|index| index as usize % lanes.count())
    }

    /// An integer constant, sign-extended.
    #[inline(always)]
    pub(crate) fn int(&self, value: Value) -> Option<i64> {
        let inst = &self.insts[value];
        (inst.op == Op::Const && inst.ty.is_int()).then_some(inst.imm as i64)
    }

    #[inline]
    pub(crate) fn params(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        let params = self.blocks[block].params;
        (params.start..params.end).map(Value)
    }

    /// The instructions of `block` in order, its terminator last.
    #[inline]
    pub(crate) fn body(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> {
        let body = self.blocks[block].body;
        (body.start..body.end).map(Value).filter(|&value| !self.insts[value].op.is_floating())
    }

    #[inline(always)]
    pub(crate) fn terminator(&self, block: Block) -> Value {
        Value(self.blocks[block].body.end - 1)
    }

    #[inline(always)]
    pub(crate) fn edges(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline(always)]
    pub(crate) fn args(&self, edge: Edge) -> &[Value] {
        &self.lists[edge.args.range()]
    }
}
