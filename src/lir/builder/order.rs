//! Accesses with a stated byte order. Each becomes an access and a byte swap, in the form that back ends fuse.

use super::Builder;
use crate::lir::{Access, Flags, Op, Type, Value};
use crate::target::Endian;

impl Builder {
    #[inline(never)]
    pub(super) fn load_in_order(&mut self, op: Op, ty: Type, base: Value, stated: Access) -> Value {
        let (access, swaps) = self.without_order(stated);
        match op {
            _ if !swaps || !op.accepts(ty) => self.load(op, ty, base, access),
            Op::Load => self.load_swapped(ty, base, access),
            Op::Load16 | Op::Load16U => {
                let loaded = self.load(Op::Load16U, ty, base, access);
                let half = self.swap_halfword(loaded);
                if op == Op::Load16 { self.unary(Op::Extend16, half) } else { half }
            }
            _ => self.load(op, ty, base, access),
        }
    }

    #[inline(never)]
    pub(super) fn store_in_order(&mut self, op: Op, value: Value, base: Value, stated: Access) {
        let ((access, swaps), ty) = (self.without_order(stated), self.controlling(value));
        let value = match (op, ty) {
            _ if !swaps => value,
            (Op::Store, Type::F32x4) => return self.store_lanes(value, base, access),
            (Op::Store, Type::V128) => self.reverse_bytes(value),
            (Op::Store, Type::I32 | Type::I64) => self.unary(Op::ByteSwap, value),
            (Op::Store, _) => {
                let bits = self.unary(if ty == Type::F32 { Op::AsI32 } else { Op::AsI64 }, value);
                self.unary(Op::ByteSwap, bits)
            }
            (Op::Store16, Type::I32) => self.swap_halfword(value),
            _ => value,
        };
        self.store(op, value, base, access);
    }

    /// The plain access, and whether its bytes must be swapped.
    fn without_order(&mut self, access: Access) -> (Access, bool) {
        self.function.endian = Some(self.endian);
        (Access { order: None, ..access }, access.order != Some(self.endian))
    }

    fn swap_halfword(&mut self, value: Value) -> Value {
        let swapped = self.unary(Op::ByteSwap, value);
        self.binary_imm(Op::ShrU, swapped, 16)
    }

    fn load_swapped(&mut self, ty: Type, base: Value, access: Access) -> Value {
        match ty {
            // The first word of a volatile pair could not wait for its swap until the second has been read.
            Type::I64 if self.function.pointer == Type::I32 && access.flags.contains(Flags::VOLATILE) => {
                let [first, second] = [0, 1].map(|index| self.load_word(base, access, index));
                if self.endian == Endian::Big { self.join_words(first, second) } else { self.join_words(second, first) }
            }
            Type::I32 | Type::I64 => {
                let loaded = self.load(Op::Load, ty, base, access);
                self.unary(Op::ByteSwap, loaded)
            }
            Type::F32 | Type::F64 => {
                let (integer, op) = if ty == Type::F32 { (Type::I32, Op::AsF32) } else { (Type::I64, Op::AsF64) };
                let bits = self.load_swapped(integer, base, access);
                self.unary(op, bits)
            }
            Type::V128 => {
                let loaded = self.load(Op::Load, ty, base, access);
                self.reverse_bytes(loaded)
            }
            Type::F32x4 => {
                let slot = self.lane_slot();
                for lane in 0..4 {
                    let bits = self.load_word(base, access, lane);
                    self.store(Op::Store, bits, slot, 4 * lane);
                }
                self.load(Op::Load, ty, slot, 0)
            }
        }
    }

    fn load_word(&mut self, base: Value, access: Access, index: i32) -> Value {
        let (base, access) = self.word_of(base, access, index);
        self.load_swapped(Type::I32, base, access)
    }

    fn store_lanes(&mut self, vector: Value, base: Value, access: Access) {
        let slot = self.lane_slot();
        self.store(Op::Store, vector, slot, 0);
        for lane in (0..4).rev() {
            let bits = self.load_swapped(Type::I32, slot, Access::at(4 * lane));
            let (base, access) = self.word_of(base, access, lane);
            self.store(Op::Store, bits, base, access);
        }
    }

    /// Where word number `index` of a wider access is.
    pub(crate) fn word_of(&mut self, base: Value, access: Access, index: i32) -> (Value, Access) {
        if let Some(offset) = access.offset.checked_add(4 * index) {
            return (base, access.with_offset(offset));
        }
        let step = self.address(4 * index as u64);
        (self.add(base, step), access)
    }

    fn lane_slot(&mut self) -> Value {
        let slot = self.lane_slot.unwrap_or_else(|| self.slot(Type::F32x4.bytes()));
        *self.lane_slot.insert(slot)
    }

    /// The `q` with these halves.
    pub(crate) fn join_words(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|word| self.unary(Op::UToI64, word));
        let high = self.binary_imm(Op::Shl, high, 32);
        self.or(high, low)
    }
}
