//! The one opcode table. An instruction is an operation on a controlling type, and each such pair has a mnemonic.

use super::Type;

/// What an operation takes and gives, where `T` is its controlling type and `p` a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// A `T` that no instruction of a block computes: a constant, a slot's address or a parameter.
    Floating,
    /// `T` to `T`.
    Unary,
    /// `T, T` to `T`.
    Binary,
    /// `T, T, T` to `T`.
    Ternary,
    /// `T, i` to `T`. The count wraps at `T`'s width.
    Shift,
    /// `T, T` to an `i` that is 1 or 0.
    Compare,
    /// `i, T, T` to `T`.
    Select,
    /// `T, T, i` to `T`, with a carry or borrow out as a further result. The `i` is the one that comes in, unless it is zero.
    Carrying,
    /// `T` to the given type.
    Convert(Type),
    /// `T, T` to the given type.
    Join(Type),
    /// This many operands, whose types and result are those of a [`VectorOp`](super::VectorOp).
    Vector(u8),
    /// Like `Unary`, but rounded as the current mode says. So it is never folded, shared, moved or dropped.
    DynamicUnary,
    /// Like `Binary`, in the same way.
    DynamicBinary,
    /// Like `Convert`, in the same way.
    DynamicConvert(Type),
    /// `p` to `T`, from this many bytes, or from all of `T`'s.
    Load(Option<u8>),
    /// `T, p`, to this many bytes, or to all of `T`'s.
    Store(Option<u8>),
    /// `p` and this many `T`s, to the `T` that was at that address.
    Atomic(u8),
    /// `p, T` to nothing.
    AtomicStore,
    /// Any operands, as the callee's signature says.
    Call,
    /// A call or a `Carrying` operation, to its next result.
    CallPart,
    /// Nothing to a `T` that the machine holds apart from memory, and that may differ each time.
    Fetch,
    /// A `T` to such a place.
    Deposit,
    /// Nothing to nothing.
    Barrier,
    /// A condition to nothing. It may trap.
    Check,
    /// A condition, and then any operands. It may leave the function from within a block.
    Guard,
    /// Ends a block with one edge.
    Jump,
    /// Ends a block with a choice of edge, made by an `i`.
    Branch,
    /// Ends a block, right after an access: the first edge if that has faulted, else the second.
    Recover,
    /// `T, T` to `T`, and ends a block: the first edge on overflow, else the second.
    Overflow,
    /// Ends a block with no edge. Any operands.
    Leave,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    struct Traits: u8 {
        const COMMUTES = 1;
        const TRAPS = 1 << 1;
        /// It must run, whatever its operands are.
        const ACTS = 1 << 2;
    }
}

struct Row {
    shape: Shape,
    traits: Traits,
    forms: &'static [(Type, &'static str)],
    /// These follow from the rest, and are here because they are asked of every instruction.
    arity: Option<u8>,
    types: u8,
    /// By controlling type.
    results: [Option<Type>; Type::ALL.len()],
}

impl Row {
    const fn new(shape: Shape, mut traits: Traits, forms: &'static [(Type, &'static str)]) -> Row {
        if matches!(shape, Shape::Store(_) | Shape::Deposit | Shape::Call | Shape::Guard)
            || shape.is_barrier()
            || shape.is_dynamic()
            || shape.ends_block()
        {
            traits = traits.union(Traits::ACTS);
        }
        // The forms that have no mnemonic of their own.
        let unnamed = match shape {
            Shape::Recover => 1 << Type::I32 as u8 | 1 << Type::I64 as u8,
            Shape::Vector(_) => 1 << Type::V128 as u8,
            _ => 0,
        };
        let (mut types, mut left) = (unnamed, forms);
        while let [(ty, _), rest @ ..] = left {
            (types, left) = (types | 1 << *ty as u8, rest);
        }
        let (mut results, mut left) = ([None; Type::ALL.len()], Type::ALL);
        while let [ty, rest @ ..] = left {
            (results[*ty as usize], left) = (shape.result(*ty), rest);
        }
        Row { shape, traits, forms, arity: shape.arity(), types, results }
    }
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident: $shape:expr, $([$($trait:ident)*])? $($ty:ident $mnemonic:literal)*;)*) => {
        /// An operation. Floating point is IEEE, rounds to nearest unless it is dynamic, and works lane by lane on a float4.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &'static [Op] = &[$(Op::$op),*];
        }

        const TABLE: &[Row] = {
            use Shape::*;
            use Type::*;
            &[$(Row::new($shape, Traits::empty()$($(.union(Traits::$trait))*)?, &[$(($ty, $mnemonic)),*])),*]
        };
    };
}

ops! {
    /// A constant.
    Const: Floating, I32 "immi" I64 "immq" F32 "immf" F64 "immd" F32x4 "immf4" V128 "immv128";
    /// The address of some bytes in the frame.
    Slot: Floating, I32 "allocp" I64 "allocp";
    /// A parameter of a block. Those of the entry block are the function's.
    Param: Floating, ;

    /// The sum. Integers wrap.
    Add: Binary, [COMMUTES] I32 "addi" I64 "addq" F32 "addf" F64 "addd" F32x4 "addf4";
    /// The first less the second.
    Sub: Binary, I32 "subi" I64 "subq" F32 "subf" F64 "subd" F32x4 "subf4";
    /// The product.
    Mul: Binary, [COMMUTES] I32 "muli" I64 "mulq" F32 "mulf" F64 "muld" F32x4 "mulf4";
    /// The quotient. Integers are signed, round toward zero, and trap on zero and on the most negative over -1.
    Div: Binary, [TRAPS] I32 "divi" I64 "divq" F32 "divf" F64 "divd" F32x4 "divf4";
    /// The unsigned quotient. Traps on zero.
    DivU: Binary, [TRAPS] I32 "divui" I64 "divuq";
    /// The remainder of `Div`, signed like the dividend. Traps as `Div` does.
    Rem: Binary, [TRAPS] I32 "remi" I64 "remq";
    /// The remainder of `DivU`. Traps on zero.
    RemU: Binary, [TRAPS] I32 "remui" I64 "remuq";
    /// `Div` with no trap: zero gives 0, and the most negative over -1 wraps.
    DivNoTrap: Binary, I32 "divnti" I64 "divntq";
    /// `DivU` with no trap: zero gives 0.
    DivUNoTrap: Binary, I32 "divntui" I64 "divntuq";
    /// The remainder of `DivNoTrap`: zero gives the dividend.
    RemNoTrap: Binary, I32 "remnti" I64 "remntq";
    /// The remainder of `DivUNoTrap`: zero gives the dividend.
    RemUNoTrap: Binary, I32 "remntui" I64 "remntuq";
    /// The high half of the signed product.
    MulHigh: Binary, [COMMUTES] I32 "mulhi" I64 "mulhq";
    /// The high half of the unsigned product.
    MulHighU: Binary, [COMMUTES] I32 "mulhui" I64 "mulhuq";
    /// The lesser, signed. A NaN gives NaN, and -0 is below 0.
    Min: Binary, [COMMUTES] I32 "mini" I64 "minq" F32 "minf" F64 "mind" F32x4 "minf4";
    /// The greater, signed. A NaN gives NaN, and -0 is below 0.
    Max: Binary, [COMMUTES] I32 "maxi" I64 "maxq" F32 "maxf" F64 "maxd" F32x4 "maxf4";
    /// The lesser, unsigned.
    MinU: Binary, [COMMUTES] I32 "minui" I64 "minuq";
    /// The greater, unsigned.
    MaxU: Binary, [COMMUTES] I32 "maxui" I64 "maxuq";
    /// Bitwise and.
    And: Binary, [COMMUTES] I32 "andi" I64 "andq";
    /// Bitwise or.
    Or: Binary, [COMMUTES] I32 "ori" I64 "orq";
    /// Bitwise exclusive or.
    Xor: Binary, [COMMUTES] I32 "xori" I64 "xorq";
    /// The first with the sign of the second.
    CopySign: Binary, F32 "copysignf" F64 "copysignd";
    /// The product of the first two plus the third, rounded once.
    MulAdd: Ternary, F32 "fmaf" F64 "fmad";

    /// The wrapped sum of two integers and a carry.
    AddCarry: Carrying, I32 "addci" I64 "addcq";
    /// The first less the second and a borrow, wrapped.
    SubBorrow: Carrying, I32 "subbi" I64 "subbq";
    /// 1 if the `AddCarry` or `SubBorrow` that it directly follows has left the unsigned range, and else 0.
    CarryOut: CallPart, I32 "cout";

    /// Shift left.
    Shl: Shift, I32 "lshi" I64 "lshq";
    /// Shift right, copying the sign.
    Shr: Shift, I32 "rshi" I64 "rshq";
    /// Shift right, bringing in zeros.
    ShrU: Shift, I32 "rshui" I64 "rshuq";
    /// Rotate left.
    RotateLeft: Shift, I32 "roli" I64 "rolq";
    /// Rotate right.
    RotateRight: Shift, I32 "rori" I64 "rorq";

    /// Negation. Flips the sign of a floating-point zero too.
    Neg: Unary, I32 "negi" I64 "negq" F32 "negf" F64 "negd" F32x4 "negf4";
    /// The magnitude. The most negative integer gives itself.
    Abs: Unary, I32 "absi" I64 "absq" F32 "absf" F64 "absd" F32x4 "absf4";
    /// Bitwise complement.
    Not: Unary, I32 "noti" I64 "notq";
    /// The number of leading zero bits. Zero gives the width.
    LeadingZeros: Unary, I32 "clzi" I64 "clzq";
    /// The number of trailing zero bits. Zero gives the width.
    TrailingZeros: Unary, I32 "ctzi" I64 "ctzq";
    /// The number of one bits.
    CountOnes: Unary, I32 "popcnti" I64 "popcntq";
    /// The bytes in reverse order.
    ByteSwap: Unary, I32 "bswapi" I64 "bswapq";
    /// The low 8 bits, sign-extended.
    Extend8: Unary, I32 "c2i";
    /// The low 16 bits, sign-extended.
    Extend16: Unary, I32 "s2i";
    /// The square root.
    Sqrt: Unary, F32 "sqrtf" F64 "sqrtd" F32x4 "sqrtf4";
    /// Rounds down to a whole number.
    Floor: Unary, F32 "floorf" F64 "floord";
    /// Rounds up to a whole number.
    Ceil: Unary, F32 "ceilf" F64 "ceild";
    /// Rounds toward zero to a whole number.
    Trunc: Unary, F32 "truncf" F64 "truncd";
    /// Rounds to the nearest whole number, and a tie to the even one.
    Nearest: Unary, F32 "nearestf" F64 "nearestd";

    /// Equal: in all four lanes of a float4, and never with a NaN.
    Eq: Compare, [COMMUTES] I32 "eqi" I64 "eqq" F32 "eqf" F64 "eqd" F32x4 "eqf4";
    /// Not equal, which a NaN always is.
    Ne: Compare, [COMMUTES] I32 "nei" I64 "neq" F32 "nef" F64 "ned";
    /// Less, signed. A NaN is neither less, equal nor greater.
    Lt: Compare, I32 "lti" I64 "ltq" F32 "ltf" F64 "ltd";
    /// Greater, signed.
    Gt: Compare, I32 "gti" I64 "gtq" F32 "gtf" F64 "gtd";
    /// Less or equal, signed.
    Le: Compare, I32 "lei" I64 "leq" F32 "lef" F64 "led";
    /// Greater or equal, signed.
    Ge: Compare, I32 "gei" I64 "geq" F32 "gef" F64 "ged";
    /// Less, unsigned.
    LtU: Compare, I32 "ltui" I64 "ltuq";
    /// Greater, unsigned.
    GtU: Compare, I32 "gtui" I64 "gtuq";
    /// Less or equal, unsigned.
    LeU: Compare, I32 "leui" I64 "leuq";
    /// Greater or equal, unsigned.
    GeU: Compare, I32 "geui" I64 "geuq";
    /// Whether the unsigned sum carries out.
    Carry: Compare, [COMMUTES] I32 "carryi" I64 "carryq";
    /// The second operand if the first is not zero, else the third.
    Select: Select, I32 "cmovi" I64 "cmovq" F32 "cmovf" F64 "cmovd" F32x4 "cmovf4" V128 "cmovv128";

    /// The low half of an integer, or a truncated number. Out of range gives some integer.
    ToI32: Convert(I32), I64 "q2i" F32 "f2i" F64 "d2i";
    /// A sign-extended integer, or a truncated number. Out of range gives some integer.
    ToI64: Convert(I64), I32 "i2q" F32 "f2q" F64 "d2q";
    /// A zero-extended integer.
    UToI64: Convert(I64), I32 "ui2uq";
    /// The nearest single to a signed integer or a double.
    ToF32: Convert(F32), I32 "i2f" I64 "q2f" F64 "d2f";
    /// The nearest single to an unsigned integer.
    UToF32: Convert(F32), I32 "ui2f" I64 "uq2f";
    /// The nearest double to a signed integer or a single.
    ToF64: Convert(F64), I32 "i2d" I64 "q2d" F32 "f2d";
    /// The nearest double to an unsigned integer.
    UToF64: Convert(F64), I32 "ui2d" I64 "uq2d";
    /// Truncates, and clamps to the signed 32-bit range. A NaN gives 0.
    SaturateI32: Convert(I32), F32 "f2isat" F64 "d2isat";
    /// Truncates, and clamps to the unsigned 32-bit range. A NaN gives 0.
    SaturateU32: Convert(I32), F32 "f2uisat" F64 "d2uisat";
    /// Truncates, and clamps to the signed 64-bit range. A NaN gives 0.
    SaturateI64: Convert(I64), F32 "f2qsat" F64 "d2qsat";
    /// Truncates, and clamps to the unsigned 64-bit range. A NaN gives 0.
    SaturateU64: Convert(I64), F32 "f2uqsat" F64 "d2uqsat";
    /// The bits of a single.
    AsI32: Convert(I32), F32 "fasi";
    /// The bits of a double.
    AsI64: Convert(I64), F64 "dasq";
    /// The single with these bits.
    AsF32: Convert(F32), I32 "iasf";
    /// The double with these bits.
    AsF64: Convert(F64), I64 "qasd";
    /// The low 32 bits of a double.
    LowWord: Convert(I32), F64 "dlo2i";
    /// The high 32 bits of a double.
    HighWord: Convert(I32), F64 "dhi2i";
    /// The double with these low and high bits.
    FromWords: Join(F64), I32 "ii2d";
    /// A copy in every lane.
    Splat: Convert(F32x4), F32 "f2f4";
    /// Lane 0.
    LaneX: Convert(F32), F32x4 "f4x";
    /// Lane 1.
    LaneY: Convert(F32), F32x4 "f4y";
    /// Lane 2.
    LaneZ: Convert(F32), F32x4 "f4z";
    /// Lane 3.
    LaneW: Convert(F32), F32x4 "f4w";

    /// A [vector operation](super::Builder::vector) of one operand.
    Vector1: Vector(1), ;
    /// One of two operands.
    Vector2: Vector(2), ;
    /// One of three operands.
    Vector3: Vector(3), ;

    /// The rounding mode: 0 is to nearest, 1 toward zero, 2 upward and 3 downward.
    GetRounding: Fetch, I32 "getround";
    /// Sets the rounding mode to the operand's low two bits.
    SetRounding: Deposit, I32 "setround";
    /// `Add` in the current rounding mode.
    DynamicAdd: DynamicBinary, F32 "dynaddf" F64 "dynaddd";
    /// `Sub` in the current rounding mode.
    DynamicSub: DynamicBinary, F32 "dynsubf" F64 "dynsubd";
    /// `Mul` in the current rounding mode.
    DynamicMul: DynamicBinary, F32 "dynmulf" F64 "dynmuld";
    /// `Div` in the current rounding mode.
    DynamicDiv: DynamicBinary, F32 "dyndivf" F64 "dyndivd";
    /// `Sqrt` in the current rounding mode.
    DynamicSqrt: DynamicUnary, F32 "dynsqrtf" F64 "dynsqrtd";
    /// A number, rounded to a 32-bit integer in the current mode. Out of range gives some integer.
    DynamicToI32: DynamicConvert(I32), F32 "dynf2i" F64 "dynd2i";
    /// The same to a 64-bit integer.
    DynamicToI64: DynamicConvert(I64), F32 "dynf2q" F64 "dynd2q";
    /// `ToF32` in the current rounding mode.
    DynamicToF32: DynamicConvert(F32), I32 "dyni2f" I64 "dynq2f" F64 "dynd2f";
    /// `ToF64` of an integer in the current rounding mode.
    DynamicToF64: DynamicConvert(F64), I32 "dyni2d" I64 "dynq2d";

    /// Reads a whole value.
    Load: Load(None), I32 "ldi" I64 "ldq" F32 "ldf" F64 "ldd" F32x4 "ldf4" V128 "ldv128";
    /// Reads 8 bits and sign-extends them.
    Load8: Load(Some(1)), I32 "ldc2i";
    /// Reads 8 bits and zero-extends them.
    Load8U: Load(Some(1)), I32 "lduc2ui";
    /// Reads 16 bits and sign-extends them.
    Load16: Load(Some(2)), I32 "lds2i";
    /// Reads 16 bits and zero-extends them.
    Load16U: Load(Some(2)), I32 "ldus2ui";
    /// Writes a whole value.
    Store: Store(None), I32 "sti" I64 "stq" F32 "stf" F64 "std" F32x4 "stf4" V128 "stv128";
    /// Writes the low 8 bits.
    Store8: Store(Some(1)), I32 "sti2c";
    /// Writes the low 16 bits.
    Store16: Store(Some(2)), I32 "sti2s";
    /// Keeps every memory access on its own side.
    Barrier: Barrier, I32 "xbarrier";

    /// What a pinned register holds.
    GetPin: Fetch, I32 "getpinp" I64 "getpinp";
    /// Changes what a pinned register holds.
    SetPin: Deposit, I32 "setpinp" I64 "setpinp";
    /// A constant that the client may change once the function is installed.
    Patchable: Fetch, I32 "patchablei" I64 "patchableq";

    /// Reads a value at once.
    AtomicLoad: Atomic(0), I32 "atomldi" I64 "atomldq";
    /// Writes a value at once.
    AtomicStore: AtomicStore, I32 "atomsti" I64 "atomstq";
    /// Replaces a value.
    AtomicExchange: Atomic(1), I32 "atomxchgi" I64 "atomxchgq";
    /// Replaces a value with the last operand, if it equals the one before.
    AtomicCompareExchange: Atomic(2), I32 "atomcasi" I64 "atomcasq";
    /// Adds to a value.
    AtomicAdd: Atomic(1), I32 "atomaddi" I64 "atomaddq";
    /// Subtracts from a value.
    AtomicSub: Atomic(1), I32 "atomsubi" I64 "atomsubq";
    /// Clears the bits of a value that the operand lacks.
    AtomicAnd: Atomic(1), I32 "atomandi" I64 "atomandq";
    /// Sets the bits of a value that the operand has.
    AtomicOr: Atomic(1), I32 "atomori" I64 "atomorq";
    /// Flips the bits of a value that the operand has.
    AtomicXor: Atomic(1), I32 "atomxori" I64 "atomxorq";
    /// Orders memory accesses as other threads see them.
    Fence: Barrier, I32 "fence";

    /// Stops the program with a client's code if the operand is not zero.
    TrapIf: Check, [TRAPS] I32 "trapt";
    /// The same if it is zero.
    TrapUnless: Check, [TRAPS] I32 "trapf";

    /// Calls a function. An indirect call's first operand is the address.
    Call: Call, I32 "calli" I64 "callq" F32 "callf" F64 "calld" F32x4 "callf4" V128 "callv128";
    /// A further part of a result that legalisation has split. The parts follow their call directly.
    CallPart: CallPart, ;

    /// Takes its one edge.
    Jump: Jump, I32 "j";
    /// Takes the first edge if the operand is not zero, else the second.
    Branch: Branch, I32 "jt";
    /// Takes edge 1 + the unsigned operand, or edge 0 if there is none such.
    Switch: Branch, I32 "jtbl";
    /// Takes the first edge if the access just before it has faulted, else the second.
    Recover: Recover, ;
    /// The wrapped sum, with a branch on signed overflow.
    AddOverflow: Overflow, [COMMUTES] I32 "addjovi" I64 "addjovq";
    /// The wrapped difference, with a branch on signed overflow.
    SubOverflow: Overflow, I32 "subjovi" I64 "subjovq";
    /// The wrapped product, with a branch on signed overflow.
    MulOverflow: Overflow, [COMMUTES] I32 "muljovi" I64 "muljovq";
    /// Returns to the caller.
    Return: Leave, I32 "reti" I64 "retq" F32 "retf" F64 "retd" F32x4 "retf4" V128 "retv128";
    /// Leaves like `Exit` if its condition goes the unlikely way, and otherwise carries on in its block.
    Guard: Guard, ;
    /// Leaves for the client, or for the fragment that the exit is linked to.
    Exit: Leave, I32 "x";
    /// Leaves like `Exit`, by one of many ways that are linked apart. The first operand chooses.
    ExitTable: Leave, I32 "xtbl";
    /// Leaves for a function, which returns to this one's caller.
    TailCall: Leave, I32 "tailcall";
    /// Stops the program.
    Trap: Leave, I32 "trap";
}

impl Op {
    #[inline(always)]
    const fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// What it takes and gives.
    #[inline(always)]
    pub const fn shape(self) -> Shape {
        self.row().shape
    }

    /// The controlling types that it accepts, each with its mnemonic. An operation on no type lists `I32`.
    pub const fn forms(self) -> &'static [(Type, &'static str)] {
        self.row().forms
    }

    /// Its name in LIR text, if it accepts `ty`.
    #[inline]
    pub fn mnemonic(self, ty: Type) -> Option<&'static str> {
        self.forms().iter().find(|form| form.0 == ty).map(|form| form.1)
    }

    #[inline(always)]
    pub(crate) const fn accepts(self, ty: Type) -> bool {
        self.row().types >> ty as u8 & 1 == 1
    }

    /// The same as [`Shape::result`].
    #[inline(always)]
    pub(crate) const fn result(self, ty: Type) -> Option<Type> {
        self.row().results[ty as usize]
    }

    /// The number of operands, or `None` if a list holds them.
    #[inline(always)]
    pub(crate) fn arity(self) -> Option<usize> {
        self.row().arity.map(usize::from)
    }

    #[inline(always)]
    pub(crate) const fn always_acts(self) -> bool {
        self.row().traits.contains(Traits::ACTS)
    }

    #[inline(always)]
    pub(crate) const fn commutes(self) -> bool {
        self.row().traits.contains(Traits::COMMUTES)
    }

    /// Whether some operands of type `ty` make it trap.
    #[inline(always)]
    pub const fn may_trap(self, ty: Type) -> bool {
        self.row().traits.contains(Traits::TRAPS) && ty.is_int()
    }

    #[inline(always)]
    pub(crate) const fn is_floating(self) -> bool {
        matches!(self, Op::Const | Op::Slot | Op::Param)
    }

    #[inline(always)]
    pub(crate) const fn is_exit(self) -> bool {
        matches!(self, Op::Guard | Op::Exit | Op::ExitTable)
    }

    /// The operation that a dynamic one is while the mode is to nearest. No other rounds to an integer so.
    pub(crate) const fn nearest(self) -> Op {
        match self {
            Op::DynamicAdd => Op::Add,
            Op::DynamicSub => Op::Sub,
            Op::DynamicMul => Op::Mul,
            Op::DynamicDiv => Op::Div,
            Op::DynamicSqrt => Op::Sqrt,
            Op::DynamicToF32 => Op::ToF32,
            Op::DynamicToF64 => Op::ToF64,
            op => op,
        }
    }

    /// Whether it has a [`MemoryOrder`](super::MemoryOrder).
    pub(crate) fn is_ordered(self) -> bool {
        self.shape().is_barrier() && self != Op::Barrier
    }

    /// What an atomic operation does to the value in memory, if that is arithmetic.
    pub(crate) const fn modification(self) -> Option<Op> {
        Some(match self {
            Op::AtomicAdd => Op::Add,
            Op::AtomicSub => Op::Sub,
            Op::AtomicAnd => Op::And,
            Op::AtomicOr => Op::Or,
            Op::AtomicXor => Op::Xor,
            _ => return None,
        })
    }

    /// An overflow operation without its check, or a `Carrying` one without its carries.
    pub(crate) const fn unchecked(self) -> Op {
        match self {
            Op::AddOverflow | Op::AddCarry => Op::Add,
            Op::SubOverflow | Op::SubBorrow => Op::Sub,
            Op::MulOverflow => Op::Mul,
            op => op,
        }
    }

    /// The comparison that gives the same answer with its operands exchanged.
    pub(crate) const fn mirrored(self) -> Op {
        match self {
            Op::Lt => Op::Gt,
            Op::Gt => Op::Lt,
            Op::Le => Op::Ge,
            Op::Ge => Op::Le,
            Op::LtU => Op::GtU,
            Op::GtU => Op::LtU,
            Op::LeU => Op::GeU,
            Op::GeU => Op::LeU,
            op => op,
        }
    }

    /// The same comparison, of unsigned integers.
    pub(crate) const fn unsigned(self) -> Op {
        match self {
            Op::Lt => Op::LtU,
            Op::Gt => Op::GtU,
            Op::Le => Op::LeU,
            Op::Ge => Op::GeU,
            op => op,
        }
    }

    /// The comparison that gives the opposite answer on type `ty`, if there is one.
    pub(crate) const fn negated(self, ty: Type) -> Option<Op> {
        Some(match self {
            Op::Eq if !matches!(ty, Type::F32x4) => Op::Ne,
            Op::Ne => Op::Eq,
            // A NaN fails both an ordering and its opposite.
            _ if !ty.is_int() => return None,
            Op::Lt => Op::Ge,
            Op::Ge => Op::Lt,
            Op::Gt => Op::Le,
            Op::Le => Op::Gt,
            Op::LtU => Op::GeU,
            Op::GeU => Op::LtU,
            Op::GtU => Op::LeU,
            Op::LeU => Op::GtU,
            _ => return None,
        })
    }
}

impl Shape {
    /// The type of the result, for the shapes where the controlling type `ty` decides it.
    #[inline(always)]
    pub const fn result(self, ty: Type) -> Option<Type> {
        match self {
            Shape::Compare => Some(Type::I32),
            Shape::Convert(to) | Shape::DynamicConvert(to) | Shape::Join(to) => Some(to),
            Shape::Store(_)
            | Shape::AtomicStore
            | Shape::Deposit
            | Shape::Barrier
            | Shape::Check
            | Shape::Guard
            | Shape::Jump
            | Shape::Branch
            | Shape::Recover
            | Shape::Leave => None,
            _ => Some(ty),
        }
    }

    const fn arity(self) -> Option<u8> {
        match self {
            Shape::Floating | Shape::Fetch | Shape::Barrier | Shape::Jump | Shape::Recover => Some(0),
            Shape::Unary
            | Shape::Deposit
            | Shape::Convert(_)
            | Shape::Load(_)
            | Shape::CallPart
            | Shape::Check
            | Shape::Branch => Some(1),
            Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) | Shape::Store(_) | Shape::Overflow => {
                Some(2)
            }
            Shape::Ternary | Shape::Select | Shape::Carrying => Some(3),
            Shape::Atomic(values) => Some(1 + values),
            Shape::Vector(operands) => Some(operands),
            Shape::DynamicUnary | Shape::DynamicConvert(_) => Some(1),
            Shape::DynamicBinary | Shape::AtomicStore => Some(2),
            Shape::Call | Shape::Guard | Shape::Leave => None,
        }
    }

    /// The type of operand `index`, for the shapes that have an arity, but for `Vector`.
    #[inline(always)]
    pub(crate) const fn operand(self, index: usize, ty: Type, pointer: Type) -> Type {
        match (self, index) {
            (Shape::Shift, 1) | (Shape::Carrying, 2) | (Shape::Select | Shape::Branch, 0) => Type::I32,
            (Shape::Load(_) | Shape::Atomic(_) | Shape::AtomicStore, 0) | (Shape::Store(_), 1) => pointer,
            _ => ty,
        }
    }

    /// Whether it follows the rounding mode.
    #[inline(always)]
    pub(crate) const fn is_dynamic(self) -> bool {
        matches!(self, Shape::DynamicUnary | Shape::DynamicBinary | Shape::DynamicConvert(_))
    }

    /// Whether the compiler keeps every memory access on its own side of it.
    #[inline(always)]
    pub(crate) const fn is_barrier(self) -> bool {
        matches!(self, Shape::Barrier | Shape::Atomic(_) | Shape::AtomicStore)
    }

    #[inline(always)]
    pub(crate) const fn ends_block(self) -> bool {
        matches!(self, Shape::Jump | Shape::Branch | Shape::Recover | Shape::Overflow | Shape::Leave)
    }
}
