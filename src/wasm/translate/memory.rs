//! Loads and stores, and keeping them within a memory's reservation, where guard pages do the rest.

use wasmparser::{MemArg, Operator};

use super::Translator;
use super::calls::Routine;
use crate::lir::{Access, Datum, Op, Type, Value};
use crate::target::{Endian, Features};
use crate::wasm::Trap;
use crate::wasm::runtime::context::{MAX_CHECKED_BYTES, SLACK_BYTES};
use crate::wasm::runtime::intrinsics::Intrinsic;
use crate::wasm::runtime::memory::{BASE, Bounds, MemoryData, PAGE_BYTES, SIZE};

/// A copy or a fill of a constant length is done in line if it takes at most this many words.
const MAX_INLINE_WORDS: u32 = 8;
/// No access has more bytes than this.
const WIDEST: u64 = 64;

impl Translator<'_, '_> {
    /// Translates `operator` if it is a load or a store, and says whether it was.
    pub(super) fn access(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match *operator {
            I32Load { memarg } => self.load(Op::Load, Type::I32, memarg),
            I64Load { memarg } => self.load(Op::Load, Type::I64, memarg),
            F32Load { memarg } => self.load(Op::Load, Type::F32, memarg),
            F64Load { memarg } => self.load(Op::Load, Type::F64, memarg),
            I32Load8S { memarg } => self.load(Op::Load8, Type::I32, memarg),
            I32Load8U { memarg } => self.load(Op::Load8U, Type::I32, memarg),
            I32Load16S { memarg } => self.load(Op::Load16, Type::I32, memarg),
            I32Load16U { memarg } => self.load(Op::Load16U, Type::I32, memarg),
            I64Load8S { memarg } => self.load_wide(Op::Load8, Op::ToI64, memarg),
            I64Load8U { memarg } => self.load_wide(Op::Load8U, Op::UToI64, memarg),
            I64Load16S { memarg } => self.load_wide(Op::Load16, Op::ToI64, memarg),
            I64Load16U { memarg } => self.load_wide(Op::Load16U, Op::UToI64, memarg),
            I64Load32S { memarg } => self.load_wide(Op::Load, Op::ToI64, memarg),
            I64Load32U { memarg } => self.load_wide(Op::Load, Op::UToI64, memarg),
            I32Store { memarg } | I64Store { memarg } | F32Store { memarg } | F64Store { memarg } => {
                self.store(Op::Store, memarg);
            }
            I32Store8 { memarg } => self.store(Op::Store8, memarg),
            I32Store16 { memarg } => self.store(Op::Store16, memarg),
            I64Store8 { memarg } => self.store_narrow(Op::Store8, memarg),
            I64Store16 { memarg } => self.store_narrow(Op::Store16, memarg),
            I64Store32 { memarg } => self.store_narrow(Op::Store, memarg),
            _ => return false,
        }
        true
    }

    pub(super) fn load(&mut self, op: Op, ty: Type, argument: MemArg) {
        let index = self.pop();
        let (address, access) = self.address(index, argument.offset);
        self.stack.push(self.b.load(op, ty, address, access.in_order(Endian::Little)));
    }

    fn load_wide(&mut self, op: Op, extension: Op, argument: MemArg) {
        self.load(op, Type::I32, argument);
        self.unary(extension);
    }

    pub(super) fn store(&mut self, op: Op, argument: MemArg) {
        let [index, value] = self.pop_all();
        let (address, access) = self.address(index, argument.offset);
        // AltiVec writes all of a precise store or none.
        let target = self.runtime.target;
        let has_only_altivec = target.features() & (Features::ALTIVEC | Features::POWER8) == Features::ALTIVEC;
        let is_whole = argument.max_align == 4 && has_only_altivec && target.has_vector_registers();
        if !is_whole && !self.is_in_bounds(index, argument.offset) {
            self.probe(address, access, 1 << argument.max_align);
        }
        self.b.store(op, value, address, access.in_order(Endian::Little));
    }

    /// Faults if a store of so many `bytes` would. PowerPC, and Unicorn, may write the part of one that is in bounds.
    fn probe(&mut self, address: Value, access: Access, bytes: u32) {
        let (target, is_emulated) = (self.runtime.target, self.runtime.config.emulated.is_some());
        if bytes > 1 && (target.arch().is_power_pc() || is_emulated) {
            let last = bytes.min(target.word_bytes());
            self.load_piece((address, access.probing()), (access.offset() + (bytes - last) as i32, last));
        }
    }

    /// Whether `index` is a constant, and no access at it and `offset` can pass the end. A memory never shrinks.
    fn is_in_bounds(&self, index: Value, offset: u64) -> bool {
        let size = u64::from(self.instance.module.0.memories[0].minimum()) * PAGE_BYTES;
        self.b.constant_of(index).is_some_and(|index| index.bits() as u64 + offset + WIDEST <= size)
    }

    fn store_narrow(&mut self, op: Op, argument: MemArg) {
        self.unary(Op::ToI32);
        self.store(op, argument);
    }

    fn memory(&self) -> &MemoryData {
        &self.runtime.memories[self.instance.memories[0] as usize]
    }

    fn memory_word(&mut self, field: i32) -> Value {
        self.load_record(Type::pointer(self.runtime.target), self.base, self.memory().cell + field)
    }

    /// The address of the byte at the pointer-sized `index`.
    fn byte_at(&mut self, index: Value) -> Value {
        let base = if self.memory().is_first { self.base } else { self.memory_word(BASE) };
        self.b.add(base, index)
    }

    /// Where the bytes at `index` plus `offset` are. An access there either is within the memory, or faults.
    fn address(&mut self, mut index: Value, mut offset: u64) -> (Value, Access) {
        self.check_index(index);
        if offset + WIDEST > self.memory().bounds.guard_bytes() {
            // Neither term is more than the largest memory, so the sum does not wrap.
            index = self.b.binary_imm(Op::Add, index, offset.min(MAX_CHECKED_BYTES) as i32);
            self.check_index(index);
            offset = 0;
        }
        let index = self.b.pointer_sized(index);
        let mut address = self.byte_at(index);
        if offset + WIDEST > i32::MAX as u64 {
            address = self.b.binary_imm(Op::Add, address, std::mem::take(&mut offset) as i64);
        }
        (address, Access::at(offset as i32).within(self.regions.memory).precise())
    }

    fn check_index(&mut self, index: Value) {
        match self.memory().bounds {
            Bounds::Unchecked => {}
            Bounds::Capacity(capacity) => {
                self.b.check_bound(index, capacity, SLACK_BYTES, Trap::MemoryOutOfBounds as u16)
            }
            Bounds::Size => {
                let (index, size) = (self.b.pointer_sized(index), self.memory_word(SIZE));
                self.require(Op::LtU, index, size, Trap::MemoryOutOfBounds);
            }
        }
    }

    pub(super) fn push_pages(&mut self) {
        let bytes = self.memory_word(SIZE);
        self.stack.push(self.b.binary_imm(Op::ShrU, bytes, PAGE_BYTES.ilog2() as i32));
        if self.runtime.target.word_bytes() == 8 {
            self.unary(Op::ToI32);
        }
    }

    /// The addresses of the runs of `length` bytes at `indices`, and that length as a word, after a check of each run.
    fn runs<const N: usize>(&mut self, indices: [Value; N], length: Value) -> ([Value; N], Value) {
        let (size, length) = (self.memory_word(SIZE), self.b.pointer_sized(length));
        self.require(Op::LeU, length, size, Trap::MemoryOutOfBounds);
        let last = self.b.sub(size, length);
        let addresses = indices.map(|index| {
            let index = self.b.pointer_sized(index);
            self.require(Op::LeU, index, last, Trap::MemoryOutOfBounds);
            self.byte_at(index)
        });
        (addresses, length)
    }

    /// If `length` is a small constant, the offset and size of each of the accesses that cover so many bytes.
    ///
    /// The highest comes first, so that a run which is partly out of bounds faults before it has written anything.
    fn pieces(&self, length: Value) -> Option<Vec<(i32, u32)>> {
        let (length, word) = (self.b.constant_of(length)?.bits() as u32, self.runtime.target.word_bytes());
        let size = 1 << length.min(word).checked_ilog2().filter(|_| length <= MAX_INLINE_WORDS * word)?;
        // The highest overlaps its neighbour, where the length is no multiple of the size.
        Some((0..length.div_ceil(size)).rev().map(|piece| ((piece * size).min(length - size) as i32, size)).collect())
    }

    fn load_piece(&mut self, (address, access): (Value, Access), (offset, size): (i32, u32)) -> Value {
        let (op, ty) = match size {
            1 => (Op::Load8U, Type::I32),
            2 => (Op::Load16U, Type::I32),
            4 => (Op::Load, Type::I32),
            _ => (Op::Load, Type::I64),
        };
        self.b.load(op, ty, address, access.with_offset(offset))
    }

    /// Where to store `pieces` at `index`, once that is known to write all or nothing.
    fn destination(&mut self, index: Value, pieces: &[(i32, u32)]) -> (Value, Access) {
        let ((address, access), (offset, size)) = (self.address(index, 0), pieces[0]);
        self.probe(address, access.with_offset(offset), size);
        (address, access)
    }

    fn store_piece(&mut self, (address, access): (Value, Access), (offset, size): (i32, u32), value: Value) {
        let op = match size {
            1 => Op::Store8,
            2 => Op::Store16,
            _ => Op::Store,
        };
        self.b.store(op, value, address, access.with_offset(offset));
    }

    pub(super) fn copy_memory(&mut self) {
        let [to, from, length] = self.pop_all();
        let Some(pieces) = self.pieces(length) else {
            let ([to, from], length) = self.runs([to, from], length);
            return self.call_routine(Routine::Lir("memory.copy", Intrinsic::LongCopy), [to, from, length]);
        };
        let from = self.address(from, 0);
        let values = Vec::from_iter(pieces.iter().map(|&piece| self.load_piece(from, piece)));
        let to = self.destination(to, &pieces);
        pieces.into_iter().zip(values).for_each(|(piece, value)| self.store_piece(to, piece, value));
    }

    pub(super) fn fill_memory(&mut self) {
        let [to, byte, length] = self.pop_all();
        let Some((pieces, byte)) = self.pieces(length).zip(self.b.constant_of(byte)) else {
            let ([to], length) = self.runs([to], length);
            return self.call_routine(Routine::Lir("memory.fill", Intrinsic::LongFill), [to, byte, length]);
        };
        let ty = if pieces[0].1 == 8 { Type::I64 } else { Type::I32 };
        let pattern = self.b.constant(Datum::from_bits(ty, u128::from_ne_bytes([byte.bits() as u8; 16])));
        let to = self.destination(to, &pieces);
        pieces.into_iter().for_each(|piece| self.store_piece(to, piece, pattern));
    }

    fn call_routine(&mut self, routine: Routine, [x, y, z]: [Value; 3]) {
        let (callee, memory) = (self.declare(routine), self.b.constant(self.instance.memories[0] as i32));
        self.b.call(callee, &[x, y, z, memory]);
    }
}
