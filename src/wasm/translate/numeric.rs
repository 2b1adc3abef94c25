//! Arithmetic, comparisons and conversions. Most are one instruction of LIR.

use wasmparser::Operator;

use super::Translator;
use crate::lir::{Datum, Likelihood, Op, Type, Value};
use crate::wasm::Trap;

/// Whether some CPU needs a long sequence for `op`.
fn may_expand(op: Op) -> bool {
    use Op::*;
    matches!(op, Div | DivU | RemU | RemNoTrap | Sqrt | Ceil | Floor | Trunc | Nearest)
        || matches!(op, ToF32 | UToF32 | ToF64 | UToF64 | SaturateI32 | SaturateU32 | SaturateI64 | SaturateU64)
}

impl Translator<'_, '_> {
    /// Translates `operator` if it is numeric, and says whether it was.
    pub(super) fn numeric(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match operator {
            I32Add | I64Add | F32Add | F64Add => self.binary(Op::Add),
            I32Sub | I64Sub | F32Sub | F64Sub => self.binary(Op::Sub),
            I32Mul | I64Mul | F32Mul | F64Mul => self.binary(Op::Mul),
            I32DivS | I64DivS | F32Div | F64Div => self.binary(Op::Div),
            I32DivU | I64DivU => self.binary(Op::DivU),
            I32RemS | I64RemS => self.remainder(),
            I32RemU | I64RemU => self.binary(Op::RemU),
            I32And | I64And => self.binary(Op::And),
            I32Or | I64Or => self.binary(Op::Or),
            I32Xor | I64Xor => self.binary(Op::Xor),
            F32Min | F64Min => self.binary(Op::Min),
            F32Max | F64Max => self.binary(Op::Max),
            F32Copysign | F64Copysign => self.binary(Op::CopySign),
            I32Shl => self.binary(Op::Shl),
            I32ShrS => self.binary(Op::Shr),
            I32ShrU => self.binary(Op::ShrU),
            I32Rotl => self.binary(Op::RotateLeft),
            I32Rotr => self.binary(Op::RotateRight),
            I64Shl => self.shift_wide(Op::Shl),
            I64ShrS => self.shift_wide(Op::Shr),
            I64ShrU => self.shift_wide(Op::ShrU),
            I64Rotl => self.shift_wide(Op::RotateLeft),
            I64Rotr => self.shift_wide(Op::RotateRight),

            I32Eqz | I64Eqz => self.is_zero(),
            I32Eq | I64Eq | F32Eq | F64Eq => self.binary(Op::Eq),
            I32Ne | I64Ne | F32Ne | F64Ne => self.binary(Op::Ne),
            I32LtS | I64LtS | F32Lt | F64Lt => self.binary(Op::Lt),
            I32GtS | I64GtS | F32Gt | F64Gt => self.binary(Op::Gt),
            I32LeS | I64LeS | F32Le | F64Le => self.binary(Op::Le),
            I32GeS | I64GeS | F32Ge | F64Ge => self.binary(Op::Ge),
            I32LtU | I64LtU => self.binary(Op::LtU),
            I32GtU | I64GtU => self.binary(Op::GtU),
            I32LeU | I64LeU => self.binary(Op::LeU),
            I32GeU | I64GeU => self.binary(Op::GeU),

            I32Clz | I64Clz => self.unary(Op::LeadingZeros),
            I32Ctz | I64Ctz => self.unary(Op::TrailingZeros),
            I32Popcnt | I64Popcnt => self.unary(Op::CountOnes),
            F32Abs | F64Abs => self.unary(Op::Abs),
            F32Neg | F64Neg => self.unary(Op::Neg),
            F32Ceil | F64Ceil => self.unary(Op::Ceil),
            F32Floor | F64Floor => self.unary(Op::Floor),
            F32Trunc | F64Trunc => self.unary(Op::Trunc),
            F32Nearest | F64Nearest => self.unary(Op::Nearest),
            F32Sqrt | F64Sqrt => self.unary(Op::Sqrt),

            I32WrapI64 => self.unary(Op::ToI32),
            I64ExtendI32S => self.unary(Op::ToI64),
            I64ExtendI32U => self.unary(Op::UToI64),
            I32Extend8S => self.unary(Op::Extend8),
            I32Extend16S => self.unary(Op::Extend16),
            I64Extend8S => [Op::ToI32, Op::Extend8, Op::ToI64].into_iter().for_each(|op| self.unary(op)),
            I64Extend16S => [Op::ToI32, Op::Extend16, Op::ToI64].into_iter().for_each(|op| self.unary(op)),
            I64Extend32S => [Op::ToI32, Op::ToI64].into_iter().for_each(|op| self.unary(op)),
            F32ConvertI32S | F32ConvertI64S | F32DemoteF64 => self.unary(Op::ToF32),
            F32ConvertI32U | F32ConvertI64U => self.unary(Op::UToF32),
            F64ConvertI32S | F64ConvertI64S => self.unary(Op::ToF64),
            F64PromoteF32 => self.promote(),
            F64ConvertI32U | F64ConvertI64U => self.unary(Op::UToF64),
            I32ReinterpretF32 => self.unary(Op::AsI32),
            I64ReinterpretF64 => self.unary(Op::AsI64),
            F32ReinterpretI32 => self.unary(Op::AsF32),
            F64ReinterpretI64 => self.unary(Op::AsF64),
            I32TruncSatF32S | I32TruncSatF64S => self.unary(Op::SaturateI32),
            I32TruncSatF32U | I32TruncSatF64U => self.unary(Op::SaturateU32),
            I64TruncSatF32S | I64TruncSatF64S => self.unary(Op::SaturateI64),
            I64TruncSatF32U | I64TruncSatF64U => self.unary(Op::SaturateU64),
            I32TruncF32S | I32TruncF64S => self.truncate(Op::ToI32, i32::MIN.into(), i32::MAX.into()),
            I32TruncF32U | I32TruncF64U => self.truncate(Op::SaturateU32, 0, u32::MAX.into()),
            I64TruncF32S | I64TruncF64S => self.truncate(Op::ToI64, i64::MIN.into(), i64::MAX.into()),
            I64TruncF32U | I64TruncF64U => self.truncate(Op::SaturateU64, 0, u64::MAX.into()),
            _ => return false,
        }
        true
    }

    pub(super) fn unary(&mut self, op: Op) {
        let x = self.pop();
        self.expansions += usize::from(may_expand(op));
        self.stack.push(self.b.unary(op, x));
    }

    fn binary(&mut self, op: Op) {
        let [x, y] = self.pop_all();
        self.expansions += usize::from(may_expand(op));
        self.stack.push(self.b.binary(op, x, y));
    }

    /// LIR's count is always an `i`.
    fn shift_wide(&mut self, op: Op) {
        self.unary(Op::ToI32);
        self.binary(op);
    }

    fn zero_like(&mut self, value: Value) -> Value {
        self.b.constant(Datum::from_bits(self.b.type_of(value).expect("it is a value"), 0))
    }

    pub(super) fn is_zero(&mut self) {
        let zero = self.zero_like(self.top(1)[0]);
        self.stack.push(zero);
        self.binary(Op::Eq);
    }

    /// On PowerPC `f2d` passes a signalling NaN on. The product quietens that, and folds away after arithmetic.
    fn promote(&mut self) {
        self.unary(Op::ToF64);
        if self.runtime.target.arch().is_power_pc() {
            self.push_constant(1.0);
            self.binary(Op::Mul);
        }
    }

    /// LIR's `Rem` traps on the most negative integer and -1, which here give zero.
    fn remainder(&mut self) {
        let divisor = self.top(1)[0];
        let zero = self.zero_like(divisor);
        self.require(Op::Ne, divisor, zero, Trap::IntegerDivisionByZero);
        self.binary(Op::RemNoTrap);
    }

    /// Converts with `op` a number whose whole part must be from `least` to `most`.
    fn truncate(&mut self, op: Op, least: i128, most: i128) {
        let x = self.top(1)[0];
        // Where the integer below `least` has no float, it rounds to `least`, and the float before that is the bound.
        let (below, above): (Datum, Datum) = match self.b.type_of(x) {
            Some(Type::F32) => {
                (((least - 1) as f32).min((least as f32).next_down()).into(), ((most + 1) as f32).into())
            }
            _ => (((least - 1) as f64).min((least as f64).next_down()).into(), ((most + 1) as f64).into()),
        };
        let (inside, outside) = (self.b.block(), self.b.block());
        let is_over_least = self.b.binary_imm(Op::Gt, x, below);
        self.b.jump_unless(is_over_least, outside, Likelihood::Unlikely);
        let is_under_most = self.b.binary_imm(Op::Lt, x, above);
        self.b.branch(is_under_most, inside, outside, Likelihood::Likely);
        self.start_cold(outside);
        self.require(Op::Eq, x, x, Trap::BadConversionToInteger);
        self.b.trap_with(Trap::IntegerOverflow as u16);
        self.b.start(inside);
        self.expansions += usize::from(op == Op::ToI64);
        self.unary(op);
    }
}
