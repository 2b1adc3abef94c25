//! One instruction, and what qualifies its memory access or branch.

use super::{Op, Shape, SlotId, Type};
use crate::entity::{Span, id};
use crate::named::named;
use crate::target::Endian;

id! {
    /// The result of an instruction, which is also that instruction's index.
    pub struct Value("v")
}

id! {
    /// A basic block.
    pub struct Block("L")
}

id! {
    /// A function that this one calls, as declared to its builder.
    pub struct CalleeId("callee")
}

macro_rules! numbered {
    ($($id:ident),*) => {$(
        impl $id {
            /// Its number in its function, for a client that must pass it on as an integer.
            #[inline]
            pub const fn number(self) -> u32 {
                self.0
            }

            /// The one with this [`number`](Self::number). A builder refuses a number that its function lacks.
            #[inline]
            pub const fn numbered(number: u32) -> $id {
                $id(number)
            }
        }
    )*};
}

numbered!(Value, Block);

/// A part of memory. Different regions never overlap, and [`Region::ANY`] may overlap anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region(pub(crate) u16);

impl Region {
    /// All of memory.
    pub const ANY: Region = Region(0);

    #[inline]
    pub(crate) fn overlaps(self, other: Region) -> bool {
        self == other || self == Region::ANY || other == Region::ANY
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Flags: u8 {
        const VOLATILE = 1;
        /// The loaded location does not change while the function runs.
        const CONST = 1 << 1;
        /// The first edge is usually taken, or the condition of a guard usually holds.
        const LIKELY = 1 << 2;
        /// The first edge is seldom taken, or the condition of a guard seldom holds.
        const UNLIKELY = 1 << 3;
        /// The operands of this division are known not to make it trap.
        const CANNOT_TRAP = 1 << 4;
        /// This precise load only finds out whether memory reaches so far. No access is a division, so the bit is free.
        const PROBE = 1 << 4;
        /// The address of this access is a multiple of 4, or for a `v128` of 16.
        const ALIGNED = 1 << 5;
        /// The index of this switch is known to choose one of its cases, or the count of this shift to be below its width.
        const IN_RANGE = 1 << 6;
        /// A `Recover` follows this volatile access. No access is a switch or a shift, so the bit is free.
        const RECOVERS = 1 << 6;
        /// This access keeps its place among traps and faults.
        const PRECISE = 1 << 7;
        /// An access with either of these can be seen to happen, even if the program then stops.
        const SEEN = Flags::VOLATILE.bits() | Flags::PRECISE.bits();
    }
}

/// Where a load or store goes, from its base address, and what may be assumed about it.
/// A plain offset converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub(crate) offset: i32,
    pub(crate) region: Region,
    pub(crate) flags: Flags,
    /// The builder turns this into byte swaps, so no instruction has one.
    pub(crate) order: Option<Endian>,
}

impl Access {
    /// An access `offset` bytes past the base, which may overlap any other.
    pub fn at(offset: i32) -> Access {
        Access { offset, ..Access::default() }
    }

    /// How far past the base it is.
    pub fn offset(self) -> i32 {
        self.offset
    }

    /// The same, `offset` bytes past the base.
    #[must_use]
    #[inline]
    pub fn with_offset(self, offset: i32) -> Access {
        Access { offset, ..self }
    }

    /// Confines it to `region`.
    #[must_use]
    pub fn within(self, region: Region) -> Access {
        Access { region, ..self }
    }

    /// It is never removed, merged, moved out of a loop or reordered with another volatile access.
    #[must_use]
    pub fn volatile(self) -> Access {
        Access { flags: self.flags | Flags::VOLATILE, ..self }
    }

    /// When the program traps, or a precise access faults, each precise store before that has happened and none after it.
    /// A precise load faults even if its value is unused. Otherwise it is optimised as a plain access is.
    #[must_use]
    pub fn precise(self) -> Access {
        Access { flags: self.flags | Flags::PRECISE, ..self }
    }

    /// For a load that is made only to fault before a store that would run off the end of memory, which PowerPC may do in
    /// part. It is [precise](Self::precise), but goes if an earlier precise access from its base has reached as far.
    #[must_use]
    pub fn probing(self) -> Access {
        Access { flags: self.flags | Flags::PRECISE | Flags::PROBE, ..self }
    }

    /// The location does not change while the function runs.
    #[must_use]
    pub fn constant(self) -> Access {
        Access { flags: self.flags | Flags::CONST, ..self }
    }

    /// The address is a multiple of 4, so floating-point instructions may use it with no operating system to mend them.
    /// For a `v128` it is a multiple of 16.
    #[must_use]
    pub fn aligned(self) -> Access {
        Access { flags: self.flags | Flags::ALIGNED, ..self }
    }

    /// The bytes in memory are in this `order`, whatever the target's is. The function can then be compiled only for
    /// targets that have the byte order of its builder's.
    #[must_use]
    pub fn in_order(self, order: Endian) -> Access {
        Access { order: Some(order), ..self }
    }

    /// The same with the qualifier that LIR text calls `word`, such as `volatile` or `le`.
    pub fn qualified(self, word: &str) -> Option<Access> {
        if matches!(word, "le" | "be") {
            return Some(self.in_order(if word == "le" { Endian::Little } else { Endian::Big }));
        }
        let &(_, flag) = Access::QUALIFIERS.iter().find(|qualifier| qualifier.0 == word)?;
        Some(Access { flags: self.flags | flag, ..self })
    }

    pub(crate) const QUALIFIERS: [(&'static str, Flags); 4] = [
        ("volatile", Flags::VOLATILE),
        ("precise", Flags::PRECISE),
        ("const", Flags::CONST),
        ("aligned", Flags::ALIGNED),
    ];
}

impl From<i32> for Access {
    fn from(offset: i32) -> Access {
        Access::at(offset)
    }
}

/// How often a branch is taken. It guides layout, hints and spills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Likelihood {
    /// Nothing is known.
    #[default]
    Unknown,
    /// Nearly always.
    Likely,
    /// Nearly never.
    Unlikely,
}

impl Likelihood {
    /// How often the branch is not taken.
    #[must_use]
    pub(crate) const fn inverted(self) -> Likelihood {
        match self {
            Likelihood::Unknown => Likelihood::Unknown,
            Likelihood::Likely => Likelihood::Unlikely,
            Likelihood::Unlikely => Likelihood::Likely,
        }
    }

    pub(crate) const fn flags(self) -> Flags {
        match self {
            Likelihood::Unknown => Flags::empty(),
            Likelihood::Likely => Flags::LIKELY,
            Likelihood::Unlikely => Flags::UNLIKELY,
        }
    }
}

named! {
    /// How an atomic operation or a fence orders other accesses, as in C11.
    pub enum MemoryOrder("memory order") {
        /// It orders none.
        Relaxed = "relaxed",
        /// Later accesses stay after it.
        Acquire = "acquire",
        /// Earlier accesses stay before it.
        Release = "release",
        /// Both.
        AcqRel = "acq_rel",
        /// Both, and all threads agree on the order of all such operations.
        SeqCst = "seq_cst",
    }
}

impl MemoryOrder {
    pub(crate) fn acquires(self) -> bool {
        !matches!(self, MemoryOrder::Relaxed | MemoryOrder::Release)
    }

    pub(crate) fn releases(self) -> bool {
        !matches!(self, MemoryOrder::Relaxed | MemoryOrder::Acquire)
    }
}

/// Why a program stopped itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Trap {
    /// An integer was divided by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The most negative integer was divided by -1.
    #[error("division of the most negative integer by -1")]
    DivisionOverflow,
    /// A `trap` instruction with no code ran, or a function that never returns did.
    #[error("trap")]
    Explicit,
    /// A function's frame would have passed its stack limit.
    #[error("stack limit reached")]
    StackLimit,
    /// A trap that the client gave this code.
    #[error("trap with code {0}")]
    Code(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    pub op: Op,
    /// The controlling type.
    pub ty: Type,
    pub result: Option<Type>,
    pub flags: Flags,
    /// The operands. For the shapes with no arity, the first two hold the span of the operand list. A slot has its id here.
    pub args: [Value; 3],
    /// | Operation | Holds |
    /// |---|---|
    /// | `Const` | An integer, sign-extended; a number's bits; a vector's index in `Function::vectors` |
    /// | `Slot` | The size |
    /// | `Param` | The block |
    /// | `Add` | 1 for a copy that CSE is to keep apart from its original |
    /// | `Vector1` to `Vector3` | The `VectorOp`, and in the next byte its `Lanes` |
    /// | Loads and stores | The offset, and above it the region |
    /// | `GetPin`, `SetPin` | Which register |
    /// | `Patchable` | Its index in `Attributes::constants` |
    /// | `Call`, `TailCall` | The callee |
    /// | `CallPart`, `CarryOut` | Which result, from 1 |
    /// | Atomic operations, `Fence` | The memory order |
    /// | `Trap`, `TrapIf`, `TrapUnless` | One more than the client's code, or zero for none |
    /// | `Guard`, `Exit`, `ExitTable` | The client's number for it, and above that a table's length |
    pub imm: u64,
}

impl Inst {
    #[inline(always)]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Inst {
        let operand = |index: usize| if index < operands.len() { operands[index] } else { Value(0) };
        let args = [operand(0), operand(1), operand(2)];
        Inst { op, ty, result: op.result(ty), flags: Flags::empty(), args, imm: 0 }
    }

    #[inline(always)]
    pub fn with_list(op: Op, result: Option<Type>, list: Span, imm: u64) -> Inst {
        let ends = [Value(list.start), Value(list.end)];
        Inst { result, imm, ..Inst::new(op, result.unwrap_or(Type::I32), &ends) }
    }

    #[inline(always)]
    pub fn with_access(self, access: Access) -> Inst {
        let imm = u64::from(access.offset as u32) | u64::from(access.region.0) << 32;
        Inst { flags: access.flags, imm, ..self }
    }

    #[inline(always)]
    pub fn list(&self) -> Span {
        Span { start: self.args[0].0, end: self.args[1].0 }
    }

    #[inline(always)]
    pub fn access(&self) -> Access {
        Access { offset: self.imm as i32, region: Region((self.imm >> 32) as u16), flags: self.flags, order: None }
    }

    /// The base address and the number of bytes, if it loads or stores.
    #[inline]
    pub fn footprint(&self) -> Option<(Value, u32)> {
        let (base, bytes) = match self.op.shape() {
            Shape::Load(bytes) => (self.args[0], bytes),
            Shape::Store(bytes) => (self.args[1], bytes),
            _ => return None,
        };
        Some((base, bytes.map_or(self.ty.bytes(), u32::from)))
    }

    /// The type that it loads or stores as a variable would, if its operand number `position` is the address.
    #[inline(always)]
    pub fn holds(&self, position: usize) -> Option<Type> {
        let is_whole = matches!((self.op, position), (Op::Load, 0) | (Op::Store, 1));
        (is_whole && self.access().offset == 0 && !self.flags.contains(Flags::VOLATILE)).then_some(self.ty)
    }

    /// The number of cases before the default, if it is an exit table.
    pub fn cases(&self) -> Option<u32> {
        (self.op == Op::ExitTable).then_some((self.imm >> 32) as u32)
    }

    #[inline(always)]
    pub fn slot(&self) -> SlotId {
        SlotId(self.args[0].0)
    }

    /// Whether a guard leaves if its condition is not zero, rather than if it is.
    #[inline]
    pub fn exits_if_set(&self) -> bool {
        self.flags.contains(Flags::UNLIKELY)
    }

    pub fn memory_order(&self) -> MemoryOrder {
        MemoryOrder::ALL[self.imm as usize]
    }

    /// Why a `Trap`, a `TrapIf` or a `TrapUnless` stops the program.
    pub fn trap(&self) -> Trap {
        (self.imm as u32).checked_sub(1).map_or(Trap::Explicit, |code| Trap::Code(code as u16))
    }

    /// How far past its limit the index of a bounds check may be known to go, with the check left out.
    pub fn slack(&self) -> u32 {
        (self.imm >> 32) as u32
    }

    #[inline(always)]
    pub fn callee(&self) -> CalleeId {
        CalleeId(self.imm as u32)
    }

    /// How often the first edge is taken.
    pub fn likelihood(&self) -> Likelihood {
        if self.flags.contains(Flags::LIKELY) {
            Likelihood::Likely
        } else if self.flags.contains(Flags::UNLIKELY) {
            Likelihood::Unlikely
        } else {
            Likelihood::Unknown
        }
    }

    /// Whether it is a store that a trap or a fault may overtake.
    #[inline]
    pub fn is_plain_store(&self) -> bool {
        matches!(self.op.shape(), Shape::Store(_)) && !self.flags.intersects(Flags::SEEN)
    }

    /// Whether it is a load that can change places with other loads, although it must run.
    #[inline]
    pub fn is_precise_load(&self) -> bool {
        self.flags & Flags::SEEN == Flags::PRECISE && self.result.is_some()
    }

    /// Whether it must run even if nothing uses its result.
    #[inline(always)]
    pub fn has_effect(&self) -> bool {
        self.op.always_acts()
            || self.flags.intersects(Flags::SEEN)
            || self.op.may_trap(self.ty) && !self.flags.contains(Flags::CANNOT_TRAP)
    }
}
