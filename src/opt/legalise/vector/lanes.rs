//! Takes vectors apart into scalars, and puts them together again.

use core::array::from_fn;
use core::ops::Range;

use super::{Expander, Operand, Scalars};
use crate::entity::Id;
use crate::lir::{Access, Inst, Lanes, Op, Type, Value, VectorOp};

/// The slot has room for both sources of a shuffle.
const SLOT_BYTES: u32 = 32;

impl Expander<'_> {
    /// `value`, or the constant that it is.
    pub(super) fn operand(&self, value: Value) -> Operand {
        self.b.function().vector(value).map_or(Operand::Whole(value), Operand::Constant)
    }

    /// The lanes of `vector`, of which only those that are `wanted` mean anything. Narrow ones are extended.
    pub(super) fn unpack(&mut self, vector: Operand, lanes: Lanes, is_signed: bool, wanted: Range<usize>) -> Scalars {
        let each = |this: &mut Self, lane: &mut dyn FnMut(&mut Self, usize) -> Value| {
            Scalars::new(lanes, |index| if wanted.contains(&index) { lane(this, index) } else { Value(0) })
        };
        let whole = match vector {
            Operand::Constant(bits) => {
                return each(self, &mut |this, index| this.b.constant(lanes.datum(bits, index, is_signed)));
            }
            Operand::Words(words) => {
                return each(self, &mut |this, index| this.lane_of_words(words, lanes, is_signed, index));
            }
            Operand::Whole(whole) => whole,
        };
        let is_narrow = lanes.bytes() < 4;
        let extract = if is_narrow { VectorOp::ExtractU } else { VectorOp::Extract };
        if let Some(&packed) = self.memo.packed.get(&whole).filter(|packed| packed.lanes == lanes) {
            packed
        } else if self.has(extract, lanes) {
            each(self, &mut |this, index| {
                let index = this.word(index as u32);
                let lane = this.b.share_or_push(Inst::on_vectors(extract, lanes, &[whole, index]));
                let extend = if lanes == Lanes::I8 { Op::Extend8 } else { Op::Extend16 };
                if is_narrow && is_signed { this.b.unary(extend, lane) } else { lane }
            })
        } else if self.has(VectorOp::Extract, Lanes::I32) {
            let words = Operand::Words(self.words(vector));
            self.unpack(words, lanes, is_signed, wanted)
        } else {
            let slot = self.spill(vector, 0);
            let load = match (lanes, is_signed) {
                (Lanes::I8, true) => Op::Load8,
                (Lanes::I8, false) => Op::Load8U,
                (Lanes::I16, true) => Op::Load16,
                (Lanes::I16, false) => Op::Load16U,
                _ => Op::Load,
            };
            each(self, &mut |this, index| this.b.load(load, lanes.scalar(), slot, this.offset(lanes, index)))
        }
    }

    pub(super) fn words(&mut self, vector: Operand) -> [Value; 4] {
        let words = self.unpack(vector, Lanes::I32, false, 0..4).values;
        from_fn(|index| words[index])
    }

    pub(super) fn offset(&self, lanes: Lanes, index: usize) -> i32 {
        lanes.offset(index, self.target.endian())
    }

    /// Stores `vector` at `offset` in the slot, and gives the slot.
    pub(super) fn spill(&mut self, vector: Operand, offset: i32) -> Value {
        let slot = *self.memo.slot.get_or_insert_with(|| self.b.slot(SLOT_BYTES));
        if let Operand::Whole(whole) = vector {
            let stored = Some((whole, self.b.current_block()));
            if offset != 0 || core::mem::replace(&mut self.memo.stored, stored) != stored {
                self.b.store(Op::Store, whole, slot, Access::at(offset).aligned());
            }
        } else {
            self.memo.stored = None;
            for (index, word) in self.words(vector).into_iter().enumerate() {
                self.b.store(Op::Store, word, slot, offset + self.offset(Lanes::I32, index));
            }
        }
        slot
    }

    fn lane_of_words(&mut self, words: [Value; 4], lanes: Lanes, is_signed: bool, index: usize) -> Value {
        let (first, bits) = (index * lanes.bytes() / 4, lanes.bits());
        let (word, shift) = (words[first], index as u32 * bits % 32);
        match lanes {
            Lanes::I32 => word,
            Lanes::F32 => self.b.unary(Op::AsF32, word),
            Lanes::I64 => self.b.join_words(word, words[first + 1]),
            Lanes::F64 => self.b.binary(Op::FromWords, word, words[first + 1]),
            _ if is_signed => {
                let at_top = self.with(Op::Shl, word, 32 - bits - shift);
                self.with(Op::Shr, at_top, 32 - bits)
            }
            _ => {
                let at_bottom = self.with(Op::ShrU, word, shift);
                if shift + bits == 32 { at_bottom } else { self.with(Op::And, at_bottom, lanes.mask() as u32) }
            }
        }
    }

    /// The low and high words of a 64-bit scalar.
    pub(super) fn halves(&mut self, scalar: Value) -> [Value; 2] {
        if self.b.function().type_of(scalar) == Type::F64 {
            return [Op::LowWord, Op::HighWord].map(|half| self.b.unary(half, scalar));
        }
        [scalar, self.with(Op::ShrU, scalar, 32)].map(|half| self.b.unary(Op::ToI32, half))
    }

    /// A narrow `lane` moved `shift` bits up in a word that is otherwise zero.
    pub(super) fn field(&mut self, lane: Value, lanes: Lanes, shift: u32) -> Value {
        let clean = if shift + lanes.bits() == 32 { lane } else { self.with(Op::And, lane, lanes.mask() as u32) };
        self.with(Op::Shl, clean, shift)
    }

    pub(super) fn words_of(&mut self, Scalars { lanes, values }: Scalars) -> [Value; 4] {
        if lanes.bytes() == 8 {
            let [[a, b], [c, d]] = [0, 1].map(|lane| self.halves(values[lane]));
            return [a, b, c, d];
        }
        let per_word = 4 / lanes.bytes();
        from_fn(|word| match lanes {
            Lanes::I32 => values[word],
            Lanes::F32 => self.b.unary(Op::AsI32, values[word]),
            _ => {
                let lowest = self.field(values[word * per_word], lanes, 0);
                (1..per_word).fold(lowest, |low, part| {
                    let field = self.field(values[word * per_word + part], lanes, part as u32 * lanes.bits());
                    self.b.or(low, field)
                })
            }
        })
    }

    /// The vector in a register that has these lanes.
    pub(super) fn pack(&mut self, scalars: Scalars) -> Value {
        let is_direct = scalars.lanes.bytes() >= 4 && self.has(VectorOp::Replace, scalars.lanes);
        let words = (!is_direct).then(|| self.words_of(scalars));
        let Scalars { lanes, values } = words.map_or(scalars, |words| Scalars::new(Lanes::I32, |index| words[index]));
        let first_new = Value::new(self.b.function().insts.len());
        let vector = (0..lanes.count()).fold(self.b.constant(0_u128), |vector, index| {
            let position = self.word(index as u32);
            self.emit(VectorOp::Replace, lanes, &[vector, values[index], position])
        });
        // An earlier vector may be used where these scalars are not defined.
        if scalars.lanes.bytes() >= 4 && vector >= first_new {
            self.memo.packed.insert(vector, scalars);
        }
        vector
    }
}
