//! Operators on a `v128`. LIR has each under the same name, except for some loads and stores.

use wasmparser::{MemArg, Operator};

use super::Translator;
use crate::lir::{Lanes, Op, Type, VectorOp, VectorShape};

/// The operation whose mnemonic is in the name of a method of wasmparser's visitor.
const fn form_of(method: &str) -> Option<(VectorOp, Lanes)> {
    VectorOp::spelled(method.as_bytes().split_at("visit_".len()).1, b'_')
}

macro_rules! define_namesake {
    ($(@$proposal:ident $operator:ident $({ $($field:tt)* })? => $method:ident $arity:tt)*) => {
        fn namesake(operator: &Operator<'_>) -> Option<(VectorOp, Lanes)> {
            match operator {
                $(Operator::$operator { .. } => const { form_of(stringify!($method)) },)*
                _ => None,
            }
        }
    };
}

wasmparser::for_each_visit_simd_operator!(define_namesake);

impl Translator<'_, '_> {
    /// Translates `operator` if it is on vectors, and says whether it was.
    pub(super) fn vector(&mut self, operator: &Operator<'_>) -> bool {
        use Lanes::{I8, I16, I32, I64};
        use Operator::*;
        use VectorOp::{ExtendLow, ExtendLowU};
        match *operator {
            V128Const { value } => self.push_constant(u128::from(value)),
            I8x16Shuffle { lanes } => self.shuffle(lanes),
            V128Load { memarg } => self.load(Op::Load, Type::V128, memarg),
            V128Store { memarg } => self.store(Op::Store, memarg),
            V128Load8x8S { memarg } => self.load_extended(ExtendLow, I16, memarg),
            V128Load8x8U { memarg } => self.load_extended(ExtendLowU, I16, memarg),
            V128Load16x4S { memarg } => self.load_extended(ExtendLow, I32, memarg),
            V128Load16x4U { memarg } => self.load_extended(ExtendLowU, I32, memarg),
            V128Load32x2S { memarg } => self.load_extended(ExtendLow, I64, memarg),
            V128Load32x2U { memarg } => self.load_extended(ExtendLowU, I64, memarg),
            V128Load8Splat { memarg }
            | V128Load16Splat { memarg }
            | V128Load32Splat { memarg }
            | V128Load64Splat { memarg } => {
                let lanes = self.load_scalar(memarg);
                self.on_vectors(VectorOp::Splat, lanes);
            }
            V128Load32Zero { memarg } | V128Load64Zero { memarg } => self.load_low_lane(memarg),
            V128Load8Lane { memarg, lane }
            | V128Load16Lane { memarg, lane }
            | V128Load32Lane { memarg, lane }
            | V128Load64Lane { memarg, lane } => self.load_lane(memarg, lane),
            V128Store8Lane { memarg, lane } => self.store_lane(Op::Store8, VectorOp::ExtractU, I8, memarg, lane),
            V128Store16Lane { memarg, lane } => self.store_lane(Op::Store16, VectorOp::ExtractU, I16, memarg, lane),
            V128Store32Lane { memarg, lane } => self.store_lane(Op::Store, VectorOp::Extract, I32, memarg, lane),
            V128Store64Lane { memarg, lane } => self.store_lane(Op::Store, VectorOp::Extract, I64, memarg, lane),
            _ => {
                let Some((op, lanes)) = namesake(operator) else { return false };
                if matches!(op.shape(), VectorShape::Extract | VectorShape::Replace) {
                    self.push_constant(i32::from(lane_of(operator)));
                }
                self.on_vectors(op, lanes);
            }
        }
        true
    }

    fn on_vectors(&mut self, op: VectorOp, lanes: Lanes) {
        let first = self.stack.len() - op.operands(lanes).len();
        let result = self.b.vector(op, lanes, &self.stack[first..]);
        self.stack.truncate(first);
        self.stack.push(result);
    }

    fn shuffle(&mut self, bytes: [u8; 16]) {
        self.push_constant(u128::from_le_bytes(bytes));
        self.on_vectors(VectorOp::Shuffle, Lanes::I8);
    }

    /// Loads one lane's worth, and says of which lanes.
    fn load_scalar(&mut self, argument: MemArg) -> Lanes {
        let lanes = Lanes::of_size(1 << argument.max_align);
        let op = match lanes {
            Lanes::I8 => Op::Load8U,
            Lanes::I16 => Op::Load16U,
            _ => Op::Load,
        };
        self.load(op, lanes.scalar(), argument);
        lanes
    }

    fn load_lane(&mut self, argument: MemArg, lane: u8) {
        let vector = self.pop();
        let lanes = self.load_scalar(argument);
        self.stack.insert(self.stack.len() - 1, vector);
        self.push_constant(i32::from(lane));
        self.on_vectors(VectorOp::Replace, lanes);
    }

    fn load_low_lane(&mut self, argument: MemArg) {
        self.push_constant(0_u128);
        self.load_lane(argument, 0);
    }

    fn load_extended(&mut self, op: VectorOp, lanes: Lanes, argument: MemArg) {
        self.load_low_lane(argument);
        self.on_vectors(op, lanes);
    }

    fn store_lane(&mut self, store: Op, extract: VectorOp, lanes: Lanes, argument: MemArg, lane: u8) {
        self.push_constant(i32::from(lane));
        self.on_vectors(extract, lanes);
        self.store(store, argument);
    }
}

fn lane_of(operator: &Operator<'_>) -> u8 {
    use Operator::*;
    match *operator {
        I8x16ExtractLaneS { lane } | I8x16ExtractLaneU { lane } | I8x16ReplaceLane { lane } => lane,
        I16x8ExtractLaneS { lane } | I16x8ExtractLaneU { lane } | I16x8ReplaceLane { lane } => lane,
        I32x4ExtractLane { lane } | I32x4ReplaceLane { lane } | F32x4ExtractLane { lane } => lane,
        F32x4ReplaceLane { lane } | I64x2ExtractLane { lane } | I64x2ReplaceLane { lane } => lane,
        F64x2ExtractLane { lane } | F64x2ReplaceLane { lane } => lane,
        _ => unreachable!("{operator:?} names no lane"),
    }
}
