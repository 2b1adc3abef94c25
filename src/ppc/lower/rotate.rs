//! Shifts, rotates and masks by constants. Each is a rotate and a mask, and so is any chain of them.

use super::Cx;
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Op, Value};
use crate::options::Pass;
use crate::ppc::Opcode;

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
