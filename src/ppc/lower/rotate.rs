//! Shifts, rotates and masks by constants. Each is a rotate and a mask, and so is any chain of them.

use super::Cx;
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Inst, Op, Shape, Value};
use crate::options::Pass;
use crate::ppc::Opcode;
use crate::ppc::op::{Imms, PpcOp};

/// `source`, rotated left and then masked.
#[derive(Clone, Copy)]
pub(super) struct Field {
    source: Value,
    rotation: u32,
    mask: u32,
    /// How many LIR instructions it stands for.
    length: u32,
}

/// The longest chain that is looked into.
const MAX_LENGTH: u32 = 4;
/// How many levels of operands are searched for bits that must be clear.
const MAX_DEPTH: u32 = 5;

/// `value` as one `rlwinm`, if it can be. Under `strength`, that takes in the operands that only it uses.
pub(super) fn field(cx: &Cx<'_>, value: Value) -> Option<Field> {
    let inst = &cx.function.insts[value];
    let mut chain = link(cx, inst).filter(|_| inst.op != Op::Shr)?;
    let mut best = chain.ends().map(|_| chain);
    while chain.length < MAX_LENGTH && cx.options.runs(Pass::Strength) {
        let Some(longer) = chain.extended(cx) else { break };
        chain = longer;
        best = chain.ends().map(|_| chain).or(best);
    }
    best
}

/// One instruction as a field. That of an arithmetic shift leaves out the copies of the sign.
fn link(cx: &Cx<'_>, inst: &Inst) -> Option<Field> {
    if !matches!(inst.op, Op::And | Op::Shl | Op::Shr | Op::ShrU | Op::RotateLeft) {
        return None;
    }
    let constant = cx.word(inst.args[1])? as u32;
    let count = constant % 32;
    let (rotation, mask) = match inst.op {
        Op::And => (0, constant),
        Op::Shl => (count, u32::MAX << count),
        Op::RotateLeft => (count, u32::MAX),
        _ => ((32 - count) % 32, u32::MAX >> count),
    };
    Some(Field { source: inst.args[0], rotation, mask, length: 1 })
}

impl Field {
    fn extended(self, cx: &Cx<'_>) -> Option<Field> {
        let inst = cx.fusable(self.source, cx.function.insts[self.source].op)?;
        let inner = link(cx, inst)?;
        let kept = inner.mask.rotate_left(self.rotation);
        let sees_sign_copies = inst.op == Op::Shr && self.mask & !kept != 0;
        let rotation = (self.rotation + inner.rotation) % 32;
        (!sees_sign_copies).then_some(Field {
            source: inner.source,
            rotation,
            mask: self.mask & kept,
            length: self.length + 1,
        })
    }

    /// MB and ME, if the mask is one run of ones. The run may wrap around, and bit 0 is the most significant.
    fn ends(self) -> Option<[i32; 2]> {
        let (starts, stops) = (self.mask & !self.mask.rotate_right(1), self.mask & !self.mask.rotate_left(1));
        match self.mask {
            u32::MAX => Some([0, 31]),
            _ => (starts.count_ones() == 1).then_some([starts, stops].map(|bit| bit.leading_zeros() as i32)),
        }
    }

    /// Emits it as `opcode`, which is `rlwinm` or its record form.
    pub fn extract(self, cx: &mut Cx<'_>, to: VReg, opcode: Opcode) {
        let [first, last] = self.ends().expect("`field` gives only masks that are runs");
        let source = cx.vreg(self.source);
        cx.assign(to, opcode, &[source], &[self.rotation as i32, first, last]);
        if self.length > 1 {
            cx.note(Pass::Strength, format_args!("{} shifts and masks as one rotate", self.length));
        }
    }
}

/// `insert`: lowers `inst` as one `rlwimi`, if it joins a field to something that has no bits there.
pub(super) fn insert(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    if !matches!(inst.op, Op::Or | Op::Xor | Op::Add) || !cx.options.runs(Pass::Insert) {
        return false;
    }
    let [x, y, _] = inst.args;
    let ways = [insertion(cx, x, y), insertion(cx, y, x)];
    let Some((base, field)) = ways.into_iter().flatten().max_by_key(|(_, field)| field.length) else { return false };
    let [first, last] = field.ends().expect("`insertion` gives only masks that are runs");
    let operands = [cx.result().in_role(Role::DefTied(1)), cx.vreg(base).used(), cx.vreg(field.source).used()];
    cx.push(PpcOp::Insert(Imms::new(&[field.rotation as i32, first, last])), &operands);
    cx.note(Pass::Insert, format_args!("{} operations as one insert", field.length + 1));
    true
}

/// What to put `part` into, and as which field, if that does away with an instruction besides the join.
fn insertion(cx: &Cx<'_>, rest: Value, part: Value) -> Option<(Value, Field)> {
    if cx.word(rest).is_some() || cx.word(part).is_some() {
        return None;
    }
    let whole = Field { source: part, rotation: 0, mask: u32::MAX, length: 0 };
    let field = cx.fusable(part, cx.function.insts[part].op).and_then(|_| field(cx, part)).unwrap_or(whole);
    let bits = possible_bits(cx, field.source, MAX_DEPTH).rotate_left(field.rotation) & field.mask;
    if let Some(and) = cx.fusable(rest, Op::And)
        && let Some(hole) = cx.word(and.args[1]).map(|kept| !kept as u32)
        && let filling = (Field { mask: hole, length: field.length + 1, ..field })
        && bits & !hole == 0
        && hole & !field.mask == 0
        && filling.ends().is_some()
    {
        return Some((and.args[0], filling));
    }
    let field = Field { mask: bits, ..field };
    (field.length > 0 && field.ends().is_some() && possible_bits(cx, rest, MAX_DEPTH) & bits == 0)
        .then_some((rest, field))
}

/// The bits of `value` that may be set, going by `depth` levels of its operands.
fn possible_bits(cx: &Cx<'_>, value: Value, depth: u32) -> u32 {
    let inst = &cx.function.insts[value];
    let operand = |index: usize| possible_bits(cx, inst.args[index], depth - 1);
    match inst.op {
        Op::Load8U => 0xff,
        Op::Load16U => 0xffff,
        op if op.shape() == Shape::Compare => 1,
        _ if depth == 0 => u32::MAX,
        Op::Or | Op::Xor => operand(0) | operand(1),
        Op::Shr => u32::MAX,
        _ => match link(cx, inst) {
            Some(field) => operand(0).rotate_left(field.rotation) & field.mask,
            None => cx.word(value).map_or(u32::MAX, |constant| constant as u32),
        },
    }
}
