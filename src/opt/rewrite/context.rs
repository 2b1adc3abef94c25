//! What a pass sees while it rewrites, and the hooks that it may fill.

use alloc::vec::Vec;
use core::ops::Deref;

use crate::entity::{IdVec, Span};
use crate::lir::{Block, Builder, Function, Inst, Op, Type, Value};
use crate::opt::flow::Flow;

/// A type, and those of the parts that stand for each of its values.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    pub whole: Type,
    pub parts: &'static [Type],
}

impl Split {
    /// The parts of `ty`, unless it stays whole.
    pub fn of(self, ty: Type) -> Option<&'static [Type]> {
        (ty == self.whole).then_some(self.parts)
    }
}

/// What a pass changes. Every default copies. Blocks, and values not said to be new, are those of the source.
pub(crate) trait Transform {
    /// Runs first. The new function has no block yet, and the source's signature, callees and regions.
    fn begin(&mut self, _cx: &mut Context<'_>) {}

    /// The values that it splits. Parameters, edge arguments and operand lists follow this by themselves.
    fn split(&self) -> Option<Split> {
        None
    }

    /// What is split in the function's signature and in each callee's.
    fn split_in_signatures(&self) -> Option<Split> {
        self.split()
    }

    /// Defines the source's arguments, in the entry block, from the `new` ones that the changed signature gives.
    fn arguments(&mut self, cx: &mut Context<'_>, new: &[Value]) {
        cx.define_params(new);
    }

    /// Runs before anything is made of `block`, even if that turns out to be unreachable.
    fn approach(&mut self, _cx: &mut Context<'_>, _block: Block) {}

    /// Appends the types of the parameters that `block` gains.
    fn extra_params(&self, _block: Block, _types: &mut Vec<Type>) {}

    /// Appends the new values that an edge from the current block passes for the extra parameters of `to`.
    fn extra_args(&mut self, _cx: &mut Context<'_>, _to: Block, _args: &mut Vec<Value>) {}

    /// Whether the loop at `header`, which must be entered only there, gets a block that runs once before it.
    fn has_preheader(&self, _header: Block) -> bool {
        false
    }

    /// Fills that block. Meanwhile the header's parameters stand for their initial values, which it may define anew.
    fn preheader(&mut self, _cx: &mut Context<'_>, _header: Block) {}

    /// Runs at the top of `block`, with the new values of its extra parameters.
    fn enter(&mut self, _cx: &mut Context<'_>, _block: Block, _extra: &[Value]) {}

    /// Emits what stands for a live instruction, and [defines](Context::define) its result. It may make blocks of its
    /// own, and leaves one open. Constants and slots come here too, before all else.
    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        cx.copy(value);
    }

    /// Gives the new terminator, which takes the source's edges in their order, or none if it leaves. It may emit as
    /// `instruction` does. The source's result is the new terminator's, unless this defines it.
    fn terminator(&mut self, cx: &mut Context<'_>, value: Value) -> Inst {
        cx.translate(value)
    }
}

pub(crate) struct Context<'a> {
    pub source: &'a Function,
    pub flow: &'a Flow,
    /// The source's block at hand.
    pub block: Block,
    /// Builds the new function, with the tag of the instruction at hand. It does not check types.
    pub out: &'a mut Builder,
    pub map: &'a mut ValueMap,
}

/// The new values that stand for each of the source's.
#[derive(Default)]
pub(crate) struct ValueMap {
    images: IdVec<Value, Image>,
    split: Option<Split>,
    parts: Vec<Value>,
}

/// A new value, or the place of several in `ValueMap::parts` plus `SPLIT`, or `UNDEFINED`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Image(Value);

const SPLIT: u32 = 1 << 31;
const UNDEFINED: Image = Image(Value(u32::MAX));

impl ValueMap {
    pub(super) fn reset(&mut self, source: &Function, split: Option<Split>) {
        self.images.reset(source.insts.len(), UNDEFINED);
        self.split = split;
        self.parts.clear();
    }

    /// The types that stand for `ty`, unless it stays whole.
    #[inline(always)]
    pub(super) fn parts_of(&self, ty: Type) -> Option<&'static [Type]> {
        self.split?.of(ty)
    }

    /// Empty if `value` has not been defined.
    #[inline(always)]
    pub(super) fn get(&self, value: Value) -> &[Value] {
        let image = &self.images[value];
        match (image.0.0.checked_sub(SPLIT), self.split) {
            (None, _) => core::slice::from_ref(&image.0),
            (Some(place), Some(split)) if *image != UNDEFINED => &self.parts[place as usize..][..split.parts.len()],
            _ => &[],
        }
    }

    /// Appends to `list` what stands for `value`.
    #[inline(always)]
    pub(super) fn append(&self, value: Value, list: &mut Vec<Value>) {
        match self.images[value] {
            Image(whole) if whole.0 < SPLIT => list.push(whole),
            _ => list.extend_from_slice(self.get(value)),
        }
    }

    #[inline(always)]
    pub(super) fn forget(&mut self, value: Value) {
        self.images[value] = UNDEFINED;
    }

    /// What stands for `value` now, if anything does, to [`restore`](Self::restore) later.
    #[inline(always)]
    pub fn save(&self, value: Value) -> Image {
        self.images[value]
    }

    #[inline(always)]
    pub fn restore(&mut self, value: Value, image: Image) {
        self.images[value] = image;
    }
}

/// The new values that stand for one of the source's, as a slice that borrows nothing.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    values: [Value; 4],
    len: usize,
}

impl Deref for Parts {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values[..self.len]
    }
}

impl Context<'_> {
    /// The new value for one that stays whole.
    #[inline(always)]
    pub fn value(&self, value: Value) -> Value {
        let Image(new) = self.map.images[value];
        debug_assert!(new.0 < SPLIT, "{value} has no single new value");
        new
    }

    /// The new values for one that is whole, or split into at most four.
    pub fn parts(&self, value: Value) -> Parts {
        let parts = self.map.get(value);
        let mut values = [Value(0); 4];
        values[..parts.len()].copy_from_slice(parts);
        Parts { values, len: parts.len() }
    }

    #[inline(always)]
    pub fn define(&mut self, value: Value, new: Value) {
        self.map.images[value] = Image(new);
    }

    pub fn define_parts(&mut self, value: Value, parts: &[Value]) {
        let new = match *parts {
            [whole] => whole,
            _ => Value(SPLIT + Span::append(&mut self.map.parts, parts.iter().copied()).start),
        };
        self.define(value, new);
    }

    /// Defines the parameters of the block at hand as the first of the `new` values, and gives the rest. Only the entry
    /// block keeps its dead ones.
    pub fn define_params<'v>(&mut self, mut new: &'v [Value]) -> &'v [Value] {
        let (source, uses, block) = (self.source, &self.flow.uses, self.block);
        for param in source.params(block).filter(|&param| block == Function::ENTRY || uses.is_live(param)) {
            let parts;
            (parts, new) = new.split_at(self.map.parts_of(source.type_of(param)).map_or(1, <[Type]>::len));
            self.inherit_tag(parts[0], param);
            self.define_parts(param, parts);
        }
        new
    }

    /// If `new` is a parameter of the new block, gives it the tag of the slot or parameter that it stands for.
    #[inline]
    pub fn inherit_tag(&mut self, new: Value, from: Value) {
        let (block, function) = (self.out.current_block(), self.out.function_mut());
        if block != Function::ENTRY && function.blocks[block].params.range().contains(&(new.0 as usize)) {
            function.insts.node_mut(new).tag = function.tags.push(self.source.tag(from));
        }
    }

    /// The source's instruction with new operands. They must be whole, except in an operand list.
    #[inline(never)]
    pub fn translate(&mut self, value: Value) -> Inst {
        self.translate_inline(value)
    }

    #[inline(always)]
    fn translate_inline(&mut self, value: Value) -> Inst {
        let inst = &self.source.insts[value];
        let [x, y, z] = inst.args;
        let args = match inst.op.arity() {
            Some(2) => [self.value(x), self.value(y), z],
            Some(1) => [self.value(x), y, z],
            Some(3) => [self.value(x), self.value(y), self.value(z)],
            Some(_) => [x, y, z],
            None => {
                let list = self.translate_list(inst.list());
                [Value(list.start), Value(list.end), z]
            }
        };
        Inst { args, ..*inst }
    }

    fn translate_list(&mut self, list: Span) -> Span {
        let lists = &mut self.out.function_mut().lists;
        let start = lists.len();
        self.source.lists[list.range()].iter().for_each(|&operand| self.map.append(operand, lists));
        Span::new(start..lists.len())
    }

    /// Emits the [translated](Context::translate) instruction, and defines its result.
    #[inline(never)]
    pub fn copy(&mut self, value: Value) {
        let inst = &self.source.insts[value];
        let new = match inst.op {
            Op::Slot => self.out.slot_holding(inst.imm as u32, self.source.slots[inst.slot()].holds),
            Op::Const if !inst.ty.is_vector() => self.out.scalar(inst.ty, inst.imm),
            Op::Const => self.out.vector_constant(inst.ty, self.source.vectors[inst.imm as usize]),
            _ => {
                let inst = self.translate_inline(value);
                self.out.simplify_and_push(inst)
            }
        };
        self.define(value, new);
    }
}
