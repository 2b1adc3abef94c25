//! Conditions as XER[CA] or as one bit of a register, where arithmetic can use them without the CR.

use super::condition::difference;
use super::{Cx, sized};
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Op, Shape, Value};
use crate::ppc::Opcode;
use crate::ppc::op::fits_signed;

/// A condition that has a short way into a flag.
#[derive(Clone, Copy)]
pub(super) struct Test {
    relation: Relation,
    /// Whether the condition is the relation, rather than its opposite.
    sense: bool,
}

#[derive(Clone, Copy)]
enum Relation {
    /// Unsigned.
    AtLeast(Value, Value),
    /// Unsigned.
    AtMost(Value, i32),
    /// The sum carries out.
    Carries(Value, Value),
    Zero(Value),
    Equal(Value, Value),
    /// Signed, and the constant is not zero.
    Less(Value, i32),
    /// The bit with this weight's logarithm is set.
    Bit(Value, i32),
}

pub(super) enum Flag {
    /// With a register that is ready when it is.
    Carry(VReg),
    Bit(VReg, i32),
}

impl Test {
    /// That `value` is not zero.
    pub fn of(cx: &Cx<'_>, value: Value) -> Option<Test> {
        let inst = &cx.function.insts[value];
        match inst.op.shape() {
            Shape::Compare => Test::comparing(cx, inst),
            _ => cx.pair_comparison(value).is_none().then(|| Test::zero(cx, value, false)),
        }
    }

    pub fn comparing(cx: &Cx<'_>, inst: &Inst) -> Option<Test> {
        if !inst.ty.is_int() {
            return None;
        }
        let (op, x, y) = cx.comparison(inst);
        let (relation, sense) = match (op, cx.word(y)) {
            (Op::Eq | Op::Ne, Some(0)) => return Some(Test::zero(cx, x, op == Op::Eq)),
            (Op::Eq | Op::Ne, _) => (Relation::Equal(x, y), op == Op::Eq),
            (Op::Lt | Op::Ge, k) => (less(cx, x, k?)?, op == Op::Lt),
            (Op::Le | Op::Gt, k) => (less(cx, x, k?.checked_add(1)?)?, op == Op::Le),
            (Op::LtU | Op::GeU, _) => {
                let (relation, sense) = below(cx, x, y);
                (relation, sense == (op == Op::LtU))
            }
            (_, Some(k)) if is_limit(cx, x, k) => (Relation::AtMost(x, k), op == Op::LeU),
            _ => {
                let (relation, sense) = below(cx, y, x);
                (relation, sense == (op == Op::GtU))
            }
        };
        Some(Test { relation, sense })
    }

    /// That `x` is negative, or else that it is not.
    pub fn negative(cx: &Cx<'_>, x: Value, sense: bool) -> Test {
        Test { relation: Relation::Bit(x, sign(cx, x)), sense }
    }

    fn zero(cx: &Cx<'_>, x: Value, sense: bool) -> Test {
        let bit = cx.fusable(x, Op::And).and_then(|and| Some((and.args[0], cx.function.constant(and.args[1])?.bits())));
        match bit.filter(|(_, mask)| mask.count_ones() == 1) {
            Some((x, mask)) => Test { relation: Relation::Bit(x, mask.trailing_zeros() as i32), sense: !sense },
            None => Test { relation: Relation::Zero(x), sense },
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self.relation, Relation::Zero(_) | Relation::Equal(..))
    }

    pub fn uses_carry(self) -> bool {
        !matches!(self.relation, Relation::Less(..) | Relation::Bit(..))
    }

    /// Whether the flag can be set just when the condition is `truth`.
    pub fn can_raise(self, truth: bool) -> bool {
        truth == self.sense
            || !matches!(self.relation, Relation::AtLeast(..) | Relation::Carries(..) | Relation::Bit(..))
    }

    /// Makes a flag that is set just when the condition is `truth`, which [`can_raise`](Self::can_raise) must allow.
    pub fn raise(self, cx: &mut Cx<'_>, truth: bool) -> Flag {
        let holds = truth == self.sense;
        let (x, limit) = match self.relation {
            Relation::AtMost(x, limit) => (cx.zero_extended(x), limit),
            Relation::Zero(x) => (cx.zero_extended(x), 0),
            Relation::Equal(x, y) => {
                let difference = difference(cx, x, y);
                (cx.cleared(difference, cx.function.type_of(x)), 0)
            }
            Relation::Bit(x, bit) => return Flag::Bit(cx.reg(x), bit),
            Relation::AtLeast(x, y) => {
                let from = [cx.zero_extended(y), cx.zero_extended(x)];
                return Flag::Carry(cx.step(Opcode::Subfc, &from, &[]));
            }
            Relation::Carries(x, y) => {
                let x = cx.reg(x);
                return Flag::Carry(match cx.word(y) {
                    Some(k) if fits_signed(k) => cx.step(Opcode::Addic, &[x], &[k]),
                    _ => {
                        let y = cx.reg(y);
                        cx.step(Opcode::Addc, &[x, y], &[])
                    }
                });
            }
            Relation::Less(x, k) => {
                // Where the subtraction could overflow, the sign of `x` decides alone.
                let (sign, x) = (sign(cx, x), cx.reg(x));
                let difference = cx.step(Opcode::Addi, &[x], &[-k]);
                let [plain, opposite] = if k > 0 { [Opcode::Or, Opcode::Nor] } else { [Opcode::And, Opcode::Nand] };
                return Flag::Bit(cx.step(if holds { plain } else { opposite }, &[difference, x], &[]), sign);
            }
        };
        // `limit - x` carries unless it borrows, and `x + !limit` carries if `x` is above the limit.
        let (opcode, immediate) = if holds { (Opcode::Subfic, limit) } else { (Opcode::Addic, !limit) };
        Flag::Carry(cx.step(opcode, &[x], &[immediate]))
    }

    /// Whether a mask can be all ones just when the condition is `truth`.
    pub fn can_mask(self, truth: bool) -> bool {
        self.can_raise(truth != self.uses_carry())
    }

    /// How many instructions a mask takes.
    pub fn mask_length(self) -> u32 {
        match self.relation {
            Relation::Bit(_, 31 | 63) => 1,
            Relation::Equal(..) | Relation::Less(..) => 3,
            _ => 2,
        }
    }

    /// Makes `to` all ones if the condition is `truth`, and else zero, as [`can_mask`](Self::can_mask) must allow.
    pub fn mask(self, cx: &mut Cx<'_>, to: VReg, truth: bool) {
        match self.raise(cx, truth != self.uses_carry()) {
            Flag::Carry(any) => cx.assign(to, Opcode::Subfe, &[any, any], &[]),
            Flag::Bit(x, bit @ 0..32) => {
                let top = if bit == 31 { x } else { cx.step(Opcode::Rlwinm, &[x], &[31 - bit, 0, bit]) };
                cx.assign(to, Opcode::Srawi, &[top], &[31]);
            }
            Flag::Bit(x, bit) => {
                let top = if bit == 63 { x } else { cx.step(Opcode::Rldicr, &[x], &[63 - bit, bit]) };
                cx.assign(to, Opcode::Sradi, &[top], &[63]);
            }
        }
    }
}

fn sign(cx: &Cx<'_>, x: Value) -> i32 {
    sized(cx.function.type_of(x), 31, 63)
}

/// Whether `k`, as a signed immediate, is the unsigned bound that is meant for the whole of `x`'s register.
fn is_limit(cx: &Cx<'_>, x: Value, k: i32) -> bool {
    fits_signed(k) && (k >= 0 || !cx.is_partial(cx.function.type_of(x)))
}

fn less(cx: &Cx<'_>, x: Value, k: i32) -> Option<Relation> {
    match k {
        0 => Some(Relation::Bit(x, sign(cx, x))),
        _ => fits_signed(k.checked_neg()?).then_some(Relation::Less(x, k)),
    }
}

/// Unsigned `x < y`, as a relation and its sense. A sum is below one of its terms just when it has carried.
fn below(cx: &Cx<'_>, x: Value, y: Value) -> (Relation, bool) {
    match (cx.nearby(x, Op::Add).filter(|sum| !cx.is_partial(sum.ty)), cx.word(y)) {
        (Some(sum), _) if sum.args[..2].contains(&y) => (Relation::Carries(sum.args[0], sum.args[1]), true),
        (_, Some(k)) if k != 0 && is_limit(cx, x, k.wrapping_sub(1)) => (Relation::AtMost(x, k - 1), true),
        _ => (Relation::AtLeast(x, y), false),
    }
}
