//! The table of operations on a `v128`. Their names and results are WebAssembly's.
//!
//! A `v128` is a 128-bit integer, and lane 0 of any width is its least significant part.

use super::{Datum, Inst, Op, Type, Value};
use crate::named::named;
use crate::target::Endian;

named! {
    /// How an operation divides a [`Type::V128`].
    pub enum Lanes("lane shape") {
        /// Sixteen 8-bit integers.
        I8 = "i8x16",
        /// Eight 16-bit integers.
        I16 = "i16x8",
        /// Four 32-bit integers.
        I32 = "i32x4",
        /// Two 64-bit integers.
        I64 = "i64x2",
        /// Four singles.
        F32 = "f32x4",
        /// Two doubles.
        F64 = "f64x2",
    }
}

impl Lanes {
    /// The size of a lane.
    pub const fn bytes(self) -> usize {
        match self {
            Lanes::I8 => 1,
            Lanes::I16 => 2,
            Lanes::I32 | Lanes::F32 => 4,
            Lanes::I64 | Lanes::F64 => 8,
        }
    }

    /// The size of a lane in bits.
    pub const fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// How many lanes there are.
    pub const fn count(self) -> usize {
        16 / self.bytes()
    }

    /// The type that holds a lane outside a vector.
    pub const fn scalar(self) -> Type {
        match self {
            Lanes::I8 | Lanes::I16 | Lanes::I32 => Type::I32,
            Lanes::I64 => Type::I64,
            Lanes::F32 => Type::F32,
            Lanes::F64 => Type::F64,
        }
    }

    /// Whether the lanes are integers.
    pub const fn is_int(self) -> bool {
        self.scalar().is_int()
    }

    /// The integer lanes of so many `bytes`.
    pub(crate) const fn of_size(bytes: usize) -> Lanes {
        Lanes::ALL[bytes.ilog2() as usize]
    }

    /// A lane of all ones.
    pub(crate) const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// A lane with only its sign bit set.
    pub(crate) const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Where lane number `index` is in memory, from the start of its vector.
    pub(crate) fn offset(self, index: usize, endian: Endian) -> i32 {
        let position = if endian == Endian::Big { self.count() - 1 - index } else { index };
        (position * self.bytes()) as i32
    }

    /// The bits of lane number `index` of `vector`.
    pub fn get(self, vector: u128, index: usize) -> u64 {
        (vector >> (index % self.count() * self.bits() as usize)) as u64 & self.mask()
    }

    /// The same, sign-extended.
    pub(crate) fn get_signed(self, vector: u128, index: usize) -> i64 {
        (self.get(vector, index) ^ self.sign()).wrapping_sub(self.sign()) as i64
    }

    /// The same as a scalar.
    pub(crate) fn datum(self, vector: u128, index: usize, is_signed: bool) -> Datum {
        let bits = if is_signed { self.get_signed(vector, index) as u64 } else { self.get(vector, index) };
        Datum::from_bits(self.scalar(), bits.into())
    }

    /// The vector whose lanes have the low bits of what `lane` gives for each index, from 0 up.
    pub fn build(self, mut lane: impl FnMut(usize) -> u64) -> u128 {
        let bits = self.bits();
        (0..self.count()).fold(0, |low, index| low >> bits | u128::from(lane(index)) << (128 - bits))
    }

    /// The vector with the low bits of `lane` in every lane.
    pub(crate) fn splat(self, lane: u64) -> u128 {
        self.build(|_| lane)
    }
}

/// What a vector operation takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VectorShape {
    /// A vector to a vector.
    Unary,
    /// Two vectors to a vector.
    Binary,
    /// Three vectors to a vector.
    Ternary,
    /// Two vectors to one whose lanes are all ones where the comparison holds, and else zero.
    Compare,
    /// A vector and an `i` to a vector. The count wraps at a lane's width.
    Shift,
    /// A vector to an `i`.
    Reduce,
    /// A scalar to a vector.
    Splat,
    /// A vector and an `i` to a scalar. The index wraps at the number of lanes.
    Extract,
    /// A vector, a scalar and such an index to a vector.
    Replace,
}

macro_rules! form {
    (V128 $name:literal) => {
        (Lanes::I32, concat!("v128.", $name))
    };
    (I8 $name:literal) => {
        (Lanes::I8, concat!("i8x16.", $name))
    };
    (I16 $name:literal) => {
        (Lanes::I16, concat!("i16x8.", $name))
    };
    (I32 $name:literal) => {
        (Lanes::I32, concat!("i32x4.", $name))
    };
    (I64 $name:literal) => {
        (Lanes::I64, concat!("i64x2.", $name))
    };
    (F32 $name:literal) => {
        (Lanes::F32, concat!("f32x4.", $name))
    };
    (F64 $name:literal) => {
        (Lanes::F64, concat!("f64x2.", $name))
    };
}

macro_rules! vector_ops {
    ($($(#[$doc:meta])* $op:ident: $shape:ident, $([$($lanes:ident)*] $name:literal)*;)*) => {
        /// An operation on a [`Type::V128`]. Its [`Lanes`] are those that start its mnemonic, which are the result's if it
        /// converts. One that starts with `v128` has [`Lanes::I32`]. Integers are signed unless the name ends in `U`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum VectorOp {
            $($(#[$doc])* $op,)*
        }

        impl VectorOp {
            /// Every operation.
            pub const ALL: &'static [VectorOp] = &[$(VectorOp::$op),*];
        }

        const SHAPES: &[VectorShape] = &[$(VectorShape::$shape),*];
        const FORMS: &[&[(Lanes, &str)]] = &[$(&[$($(form!($lanes $name),)*)*]),*];
    };
}

vector_ops! {
    /// A copy in every lane.
    Splat: Splat, [I8 I16 I32 I64 F32 F64] "splat";
    /// One lane. A narrow one is sign-extended.
    Extract: Extract, [I8 I16] "extract_lane_s" [I32 I64 F32 F64] "extract_lane";
    /// One narrow lane, zero-extended.
    ExtractU: Extract, [I8 I16] "extract_lane_u";
    /// The vector with another value in one lane.
    Replace: Replace, [I8 I16 I32 I64 F32 F64] "replace_lane";
    /// The low five bits of each byte of the third choose a byte: of the first below 16, and else of the second.
    Shuffle: Ternary, [I8] "shuffle";
    /// Each byte of the second chooses a byte of the first, or gives zero from 16 up.
    Swizzle: Binary, [I8] "swizzle";

    /// Bitwise complement.
    Not: Unary, [V128] "not";
    /// Bitwise and.
    And: Binary, [V128] "and";
    /// The bits of the first that the second lacks.
    AndNot: Binary, [V128] "andnot";
    /// Bitwise or.
    Or: Binary, [V128] "or";
    /// Bitwise exclusive or.
    Xor: Binary, [V128] "xor";
    /// The bits of the first where the third has ones, and elsewhere those of the second.
    BitSelect: Ternary, [V128] "bitselect";
    /// 1 if any bit is set, and else 0.
    AnyTrue: Reduce, [V128] "any_true";
    /// 1 if no lane is zero, and else 0.
    AllTrue: Reduce, [I8 I16 I32 I64] "all_true";
    /// The sign of each lane as one bit, with lane 0's the lowest.
    Bitmask: Reduce, [I8 I16 I32 I64] "bitmask";

    /// Equal, and never with a NaN.
    Eq: Compare, [I8 I16 I32 I64 F32 F64] "eq";
    /// Not equal, which a NaN always is.
    Ne: Compare, [I8 I16 I32 I64 F32 F64] "ne";
    /// Less.
    Lt: Compare, [I8 I16 I32 I64] "lt_s" [F32 F64] "lt";
    /// Greater.
    Gt: Compare, [I8 I16 I32 I64] "gt_s" [F32 F64] "gt";
    /// Less or equal.
    Le: Compare, [I8 I16 I32 I64] "le_s" [F32 F64] "le";
    /// Greater or equal.
    Ge: Compare, [I8 I16 I32 I64] "ge_s" [F32 F64] "ge";
    /// Less, unsigned.
    LtU: Compare, [I8 I16 I32] "lt_u";
    /// Greater, unsigned.
    GtU: Compare, [I8 I16 I32] "gt_u";
    /// Less or equal, unsigned.
    LeU: Compare, [I8 I16 I32] "le_u";
    /// Greater or equal, unsigned.
    GeU: Compare, [I8 I16 I32] "ge_u";

    /// The sum. Integers wrap.
    Add: Binary, [I8 I16 I32 I64 F32 F64] "add";
    /// The first less the second.
    Sub: Binary, [I8 I16 I32 I64 F32 F64] "sub";
    /// The product.
    Mul: Binary, [I16 I32 I64 F32 F64] "mul";
    /// The quotient.
    Div: Binary, [F32 F64] "div";
    /// The sum, clamped to a lane's range.
    AddSat: Binary, [I8 I16] "add_sat_s";
    /// The same, unsigned.
    AddSatU: Binary, [I8 I16] "add_sat_u";
    /// The difference, clamped to a lane's range.
    SubSat: Binary, [I8 I16] "sub_sat_s";
    /// The same, unsigned.
    SubSatU: Binary, [I8 I16] "sub_sat_u";
    /// The lesser. A NaN gives NaN, and -0 is below 0.
    Min: Binary, [I8 I16 I32] "min_s" [F32 F64] "min";
    /// The greater, likewise.
    Max: Binary, [I8 I16 I32] "max_s" [F32 F64] "max";
    /// The lesser, unsigned.
    MinU: Binary, [I8 I16 I32] "min_u";
    /// The greater, unsigned.
    MaxU: Binary, [I8 I16 I32] "max_u";
    /// The second if it is less than the first, and else the first.
    PseudoMin: Binary, [F32 F64] "pmin";
    /// The second if it is greater than the first, and else the first.
    PseudoMax: Binary, [F32 F64] "pmax";
    /// The unsigned mean, rounded up.
    AverageU: Binary, [I8 I16] "avgr_u";
    /// The product of two fractions of 15 bits, rounded and clamped.
    MulQ15: Binary, [I16] "q15mulr_sat_s";
    /// Negation.
    Neg: Unary, [I8 I16 I32 I64 F32 F64] "neg";
    /// The magnitude. The most negative integer gives itself.
    Abs: Unary, [I8 I16 I32 I64 F32 F64] "abs";
    /// The number of one bits.
    CountOnes: Unary, [I8] "popcnt";
    /// The square root.
    Sqrt: Unary, [F32 F64] "sqrt";
    /// Rounds down to a whole number.
    Floor: Unary, [F32 F64] "floor";
    /// Rounds up to a whole number.
    Ceil: Unary, [F32 F64] "ceil";
    /// Rounds toward zero to a whole number.
    Trunc: Unary, [F32 F64] "trunc";
    /// Rounds to the nearest whole number, and a tie to the even one.
    Nearest: Unary, [F32 F64] "nearest";
    /// Shift left.
    Shl: Shift, [I8 I16 I32 I64] "shl";
    /// Shift right, copying the sign.
    Shr: Shift, [I8 I16 I32 I64] "shr_s";
    /// Shift right, bringing in zeros.
    ShrU: Shift, [I8 I16 I32 I64] "shr_u";

    /// The lanes of the first and then of the second, clamped to half their width.
    Narrow: Binary, [I8] "narrow_i16x8_s" [I16] "narrow_i32x4_s";
    /// The same signed lanes, clamped to the unsigned range.
    NarrowU: Binary, [I8] "narrow_i16x8_u" [I16] "narrow_i32x4_u";
    /// The lower half of the lanes, at twice their width.
    ExtendLow: Unary, [I16] "extend_low_i8x16_s" [I32] "extend_low_i16x8_s" [I64] "extend_low_i32x4_s";
    /// The same, unsigned.
    ExtendLowU: Unary, [I16] "extend_low_i8x16_u" [I32] "extend_low_i16x8_u" [I64] "extend_low_i32x4_u";
    /// The upper half of the lanes, at twice their width.
    ExtendHigh: Unary, [I16] "extend_high_i8x16_s" [I32] "extend_high_i16x8_s" [I64] "extend_high_i32x4_s";
    /// The same, unsigned.
    ExtendHighU: Unary, [I16] "extend_high_i8x16_u" [I32] "extend_high_i16x8_u" [I64] "extend_high_i32x4_u";
    /// The whole products of the lower half of the lanes.
    MulLow: Binary, [I16] "extmul_low_i8x16_s" [I32] "extmul_low_i16x8_s" [I64] "extmul_low_i32x4_s";
    /// The same, unsigned.
    MulLowU: Binary, [I16] "extmul_low_i8x16_u" [I32] "extmul_low_i16x8_u" [I64] "extmul_low_i32x4_u";
    /// The whole products of the upper half of the lanes.
    MulHigh: Binary, [I16] "extmul_high_i8x16_s" [I32] "extmul_high_i16x8_s" [I64] "extmul_high_i32x4_s";
    /// The same, unsigned.
    MulHighU: Binary, [I16] "extmul_high_i8x16_u" [I32] "extmul_high_i16x8_u" [I64] "extmul_high_i32x4_u";
    /// The whole products of lanes 0, 2 and so on. WebAssembly lacks this and the next three.
    MulEven: Binary, [I16] "extmul_even_i8x16_s" [I32] "extmul_even_i16x8_s" [I64] "extmul_even_i32x4_s";
    /// The same, unsigned.
    MulEvenU: Binary, [I16] "extmul_even_i8x16_u" [I32] "extmul_even_i16x8_u" [I64] "extmul_even_i32x4_u";
    /// The whole products of lanes 1, 3 and so on.
    MulOdd: Binary, [I16] "extmul_odd_i8x16_s" [I32] "extmul_odd_i16x8_s" [I64] "extmul_odd_i32x4_s";
    /// The same, unsigned.
    MulOddU: Binary, [I16] "extmul_odd_i8x16_u" [I32] "extmul_odd_i16x8_u" [I64] "extmul_odd_i32x4_u";
    /// The whole sum of each two neighbouring lanes.
    AddPairs: Unary, [I16] "extadd_pairwise_i8x16_s" [I32] "extadd_pairwise_i16x8_s";
    /// The same, unsigned.
    AddPairsU: Unary, [I16] "extadd_pairwise_i8x16_u" [I32] "extadd_pairwise_i16x8_u";
    /// The sum of each two neighbouring whole products.
    Dot: Binary, [I32] "dot_i16x8_s";

    /// Singles, truncated and clamped. A NaN gives 0.
    SaturateF32: Unary, [I32] "trunc_sat_f32x4_s";
    /// The same, unsigned.
    SaturateF32U: Unary, [I32] "trunc_sat_f32x4_u";
    /// Doubles likewise, with zero in the upper two lanes.
    SaturateF64: Unary, [I32] "trunc_sat_f64x2_s_zero";
    /// The same, unsigned.
    SaturateF64U: Unary, [I32] "trunc_sat_f64x2_u_zero";
    /// The nearest numbers to the four 32-bit integers, or to the lower two.
    Convert: Unary, [F32] "convert_i32x4_s" [F64] "convert_low_i32x4_s";
    /// The same, unsigned.
    ConvertU: Unary, [F32] "convert_i32x4_u" [F64] "convert_low_i32x4_u";
    /// Two doubles rounded to singles, with zero in the upper two lanes; or the lower two singles as doubles.
    ConvertFloat: Unary, [F32] "demote_f64x2_zero" [F64] "promote_low_f32x4";
}

impl VectorOp {
    /// What it takes and gives.
    pub const fn shape(self) -> VectorShape {
        SHAPES[self as usize]
    }

    /// The lanes that it accepts, each with its mnemonic.
    pub const fn forms(self) -> &'static [(Lanes, &'static str)] {
        FORMS[self as usize]
    }

    /// Each operation with each of its lanes, and the mnemonic of that.
    pub fn all_forms() -> impl Iterator<Item = (VectorOp, Lanes, &'static str)> {
        VectorOp::ALL.iter().flat_map(|&op| op.forms().iter().map(move |&(lanes, mnemonic)| (op, lanes, mnemonic)))
    }

    /// Its name in LIR text, if it accepts `lanes`.
    pub fn mnemonic(self, lanes: Lanes) -> Option<&'static str> {
        self.forms().iter().find(|form| form.0 == lanes).map(|form| form.1)
    }

    /// The operation and lanes that LIR text calls `mnemonic`.
    pub fn named(mnemonic: &str) -> Option<(VectorOp, Lanes)> {
        VectorOp::spelled(mnemonic.as_bytes(), b'.')
    }

    /// The same, where `dot` stands between the shape and the rest.
    pub(crate) const fn spelled(name: &[u8], dot: u8) -> Option<(VectorOp, Lanes)> {
        const fn spells(name: &[u8], mnemonic: &[u8], dot: u8) -> bool {
            match (name, mnemonic) {
                ([found, name @ ..], [wanted, mnemonic @ ..]) => {
                    *found == if *wanted == b'.' { dot } else { *wanted } && spells(name, mnemonic, dot)
                }
                _ => true,
            }
        }
        let mut index = 0;
        while index < FORMS.len() {
            let mut forms = FORMS[index];
            while let [(lanes, mnemonic), rest @ ..] = forms {
                if mnemonic.len() == name.len() && spells(name, mnemonic.as_bytes(), dot) {
                    return Some((VectorOp::ALL[index], *lanes));
                }
                forms = rest;
            }
            index += 1;
        }
        None
    }

    /// The types of its operands.
    pub fn operands(self, lanes: Lanes) -> impl ExactSizeIterator<Item = Type> {
        use Type::{I32, V128};
        let (types, count) = match self.shape() {
            VectorShape::Unary | VectorShape::Reduce => ([V128; 3], 1),
            VectorShape::Binary | VectorShape::Compare => ([V128; 3], 2),
            VectorShape::Ternary => ([V128; 3], 3),
            VectorShape::Shift | VectorShape::Extract => ([V128, I32, I32], 2),
            VectorShape::Splat => ([lanes.scalar(); 3], 1),
            VectorShape::Replace => ([V128, lanes.scalar(), I32], 3),
        };
        types.into_iter().take(count)
    }

    /// The type of its result.
    pub const fn result(self, lanes: Lanes) -> Type {
        match self.shape() {
            VectorShape::Reduce => Type::I32,
            VectorShape::Extract => lanes.scalar(),
            _ => Type::V128,
        }
    }

    /// How it divides its operands, when its own lanes are `lanes`.
    pub const fn source(self, lanes: Lanes) -> Lanes {
        use VectorOp::*;
        match self {
            Narrow | NarrowU => Lanes::of_size(2 * lanes.bytes()),
            ExtendLow | ExtendLowU | ExtendHigh | ExtendHighU | AddPairs | AddPairsU | Dot | MulLow | MulLowU
            | MulHigh | MulHighU | MulEven | MulEvenU | MulOdd | MulOddU => Lanes::of_size(lanes.bytes() / 2),
            SaturateF32 | SaturateF32U => Lanes::F32,
            SaturateF64 | SaturateF64U => Lanes::F64,
            Convert | ConvertU => Lanes::I32,
            ConvertFloat if matches!(lanes, Lanes::F32) => Lanes::F64,
            ConvertFloat => Lanes::F32,
            _ => lanes,
        }
    }

    /// Whether the result depends on taking narrow lanes as signed.
    pub(crate) const fn is_signed(self) -> bool {
        use VectorOp::*;
        matches!(
            self,
            Extract | Lt | Gt | Le | Ge | AddSat | SubSat | Min | Max | MulQ15 | Abs | Shr | Narrow | NarrowU
        ) || matches!(self, ExtendLow | ExtendHigh | MulLow | MulHigh | MulEven | MulOdd | AddPairs | Dot | Convert)
    }

    /// Whether it takes some lanes as floating-point numbers, rather than only move their bits.
    pub(crate) const fn computes_floats(self, lanes: Lanes) -> bool {
        use VectorOp::*;
        !(lanes.is_int() && self.source(lanes).is_int() || matches!(self, Splat | Extract | Replace | Neg | Abs))
    }

    /// The operation that it does to each lane, if LIR has that for scalars.
    pub(crate) const fn scalar(self, lanes: Lanes) -> Option<Op> {
        macro_rules! namesakes {
            ($($op:ident)*) => {
                match (self, lanes) {
                    $((VectorOp::$op, _) => Op::$op,)*
                    (VectorOp::SaturateF32 | VectorOp::SaturateF64, _) => Op::SaturateI32,
                    (VectorOp::SaturateF32U | VectorOp::SaturateF64U, _) => Op::SaturateU32,
                    (VectorOp::Convert | VectorOp::ConvertFloat, Lanes::F32) => Op::ToF32,
                    (VectorOp::Convert | VectorOp::ConvertFloat, _) => Op::ToF64,
                    (VectorOp::ConvertU, Lanes::F32) => Op::UToF32,
                    (VectorOp::ConvertU, _) => Op::UToF64,
                    _ => return None,
                }
            };
        }
        Some(namesakes!(
            Not And Or Xor Eq Ne Lt Gt Le Ge LtU GtU LeU GeU Add Sub Mul Div Min Max MinU MaxU Neg Abs CountOnes Sqrt
            Floor Ceil Trunc Nearest Shl Shr ShrU
        ))
    }
}

impl Inst {
    /// The instruction for a vector operation, which has from one to three `operands`.
    pub fn on_vectors(op: VectorOp, lanes: Lanes, operands: &[Value]) -> Inst {
        let carrier = [Op::Vector1, Op::Vector2, Op::Vector3][operands.len() - 1];
        let imm = op as u64 | (lanes as u64) << 8;
        Inst { result: Some(op.result(lanes)), imm, ..Inst::new(carrier, Type::V128, operands) }
    }

    /// What it does, if it is a vector operation.
    #[inline]
    pub fn vector_form(&self) -> Option<(VectorOp, Lanes)> {
        matches!(self.op, Op::Vector1 | Op::Vector2 | Op::Vector3)
            .then(|| (VectorOp::ALL[self.imm as u8 as usize], Lanes::ALL[self.imm as usize >> 8]))
    }
}
