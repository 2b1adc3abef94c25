//! Vectors. Where the CPU has registers for them, what it lacks becomes other vector operations (`identities`), or else
//! scalar ones (`scalar`). Where it has none, a `v128` is four words (`words`), and the same scalar code does all the work.

mod identities;
mod lanes;
mod registers;
mod scalar;
mod words;

use hashbrown::HashMap;
pub(in crate::opt) use registers::VectorLegaliser;
pub(in crate::opt) use words::WordSplitter;

use super::VectorRepertoire;
use crate::lir::{Block, Builder, Lanes, Op, Value, VectorOp};
use crate::target::{Features, Target};

/// An operand of a vector operation, in the new function.
#[derive(Clone, Copy)]
enum Operand {
    /// A scalar, or a vector in a register.
    Whole(Value),
    /// A vector's words, the least significant first.
    Words([Value; 4]),
    Constant(u128),
}

/// A vector as one scalar for each lane. The bits above a narrow lane mean nothing.
#[derive(Clone, Copy)]
struct Scalars {
    lanes: Lanes,
    values: [Value; 16],
}

impl Scalars {
    fn new(lanes: Lanes, mut lane: impl FnMut(usize) -> Value) -> Scalars {
        let mut values = [Value(0); 16];
        (0..lanes.count()).for_each(|index| values[index] = lane(index));
        Scalars { lanes, values }
    }
}

/// The vector instructions that may be used.
#[derive(Clone, Copy)]
pub(in crate::opt) struct Unit<'a> {
    pub repertoire: &'a VectorRepertoire,
    pub features: Features,
    /// Its floating point is exact, or the options accept it as it is.
    pub computes_floats: bool,
}

/// What lasts from one instruction of a function to the next.
#[derive(Default)]
struct Memo {
    /// Where vectors are taken apart.
    slot: Option<Value>,
    /// The vector that is at the start of the slot, and the block that put it there.
    stored: Option<(Value, Block)>,
    /// The lanes that vectors were put together from, so that a run of scalar operations stays in scalar registers.
    packed: HashMap<Value, Scalars>,
}

/// Emits vector operations in the terms that a target has. The scalar code that it makes is legalised later.
struct Expander<'a> {
    b: &'a mut Builder,
    target: Target,
    unit: Option<Unit<'a>>,
    memo: &'a mut Memo,
}

impl Expander<'_> {
    /// Whether the back end lowers this form. A shuffle's pattern and a lane's index are judged apart.
    fn has(&self, op: VectorOp, lanes: Lanes) -> bool {
        let moves_pair = op.operands(lanes).chain([op.result(lanes)]).any(|ty| ty.is_pair(self.target));
        self.unit.is_some_and(|unit| {
            !moves_pair
                && (unit.computes_floats || !op.computes_floats(lanes))
                && (unit.repertoire.lowers)(unit.features, op, lanes)
        })
    }

    fn word(&mut self, word: impl Into<i64>) -> Value {
        self.b.constant(word.into() as i32)
    }

    /// The scalar `x op n`, with nothing for a shift by 0.
    fn with(&mut self, op: Op, x: Value, n: impl Into<i64>) -> Value {
        let (n, is_shift) = (n.into(), matches!(op, Op::Shl | Op::Shr | Op::ShrU | Op::RotateLeft));
        if is_shift && n == 0 {
            return x;
        }
        let y = if is_shift { self.word(n) } else { self.b.int(self.b.function().type_of(x), n) };
        self.b.binary(op, x, y)
    }
}
