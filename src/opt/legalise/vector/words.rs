//! A `v128` as four words, on a CPU with no vector registers. The rewriter itself splits parameters, edge arguments and
//! operand lists.

use core::array::from_fn;

use super::{Expander, Memo, Operand};
use crate::lir::{Op, Type, Value};
use crate::opt::legalise::{Legaliser, WORDS, parts};
use crate::opt::rewrite::{Context, Split, Transform};
use crate::target::Endian;

pub(in crate::opt) struct WordSplitter<'a> {
    legaliser: Legaliser<'a>,
    memo: Memo,
}

impl<'a> WordSplitter<'a> {
    pub fn new(legaliser: Legaliser<'a>) -> Self {
        WordSplitter { legaliser, memo: Memo::default() }
    }

    /// From the order of significance to that of addresses, which the parts of a value have, or back.
    fn reorder(&self, words: &[Value]) -> [Value; 4] {
        from_fn(|index| words[if self.legaliser.target.endian() == Endian::Big { 3 - index } else { index }])
    }

    fn operand(&self, cx: &Context<'_>, value: Value) -> Operand {
        match (cx.source.vector(value), &*cx.parts(value)) {
            (Some(bits), _) => Operand::Constant(bits),
            (None, &[scalar]) => Operand::Whole(scalar),
            (None, words) => Operand::Words(self.reorder(words)),
        }
    }
}

impl Transform for WordSplitter<'_> {
    fn split(&self) -> Option<Split> {
        Some(WORDS)
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let (inst, mut operands) = (&cx.source.insts[value], [Operand::Constant(0); 3]);
        match inst.op {
            _ if inst.ty != Type::V128 => return cx.copy(value),
            Op::Call => return parts::call::<4>(cx, value, Type::I32),
            Op::Load | Op::Store | Op::Select => {
                let words = parts::one_by_one::<4>(&self.legaliser, cx, value, Type::I32);
                return cx.define_parts(value, &words);
            }
            _ => {
                operands.iter_mut().zip(cx.source.operands(value)).for_each(|(new, &old)| *new = self.operand(cx, old))
            }
        }
        let e = &mut Expander { b: cx.out, target: self.legaliser.target, unit: None, memo: &mut self.memo };
        let words = match inst.vector_form() {
            None => e.words(Operand::Constant(cx.source.vectors[inst.imm as usize])),
            Some((op, lanes)) if op.result(lanes) == Type::V128 => {
                let scalars = e.scalarise(op, lanes, operands);
                e.words_of(scalars)
            }
            Some((op, lanes)) => {
                let result = e.reduce(op, lanes, operands);
                return cx.define(value, result);
            }
        };
        cx.define_parts(value, &self.reorder(&words));
    }
}
