//! Shifts, rotates and masks by constants. Each is a rotate and a mask, and so is any chain of them.

use super::Cx;
use crate::codegen::vcode::{Role, VReg};
use crate::lir::{Inst, Op, Shape, Type, Value};
use crate::options::Pass;
use crate::ppc::op::PpcOp;
use crate::ppc::{Opcode, Template};

/// `source`, rotated left as a `ty` and then masked.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    ty: Type,
    rotation: u32,
    mask: u64,
    /// How many LIR instructions it stands for.
    length: u32,
}

/// The longest chain that is looked into.
const MAX_LENGTH: u32 = 4;
/// How many levels of operands are searched for bits that must be clear.
const MAX_DEPTH: u32 = 5;

/// A field and the one instruction that extracts it.
#[derive(Clone, Copy)]
pub(super) struct Extraction {
    field: Field,
    template: Template,
}

/// `value` as one instruction, if it can be. Under `strength`, that takes in the operands that only it uses.
#[inline(never)]
pub(super) fn field(cx: &Cx<'_>, value: Value) -> Option<Extraction> {
    let inst = Some(&cx.function.insts[value]).filter(|inst| !copies_sign(inst))?;
    let (mut field, mut best) =
        (link(cx, inst, if cx.target.has_wide_registers() { cx.function.type_of(value) } else { Type::I32 })?, None);
    loop {
        best = field.instruction().map(|template| Extraction { field, template }).or(best);
        let may_extend = field.length < MAX_LENGTH && cx.fuses();
        let Some(longer) = may_extend.then(|| field.extended(cx)).flatten() else { return best };
        field = longer;
    }
}

/// Gives as the result the bit of `x` whose weight has this logarithm.
pub(super) fn finish_with_bit(cx: &mut Cx<'_>, x: VReg, bit: i32) {
    if bit < 32 {
        cx.finish(Opcode::Rlwinm, &[x], &[(32 - bit) % 32, 31, 31]);
    } else {
        cx.finish(Opcode::Rldicl, &[x], &[64 - bit, 63]);
    }
}

#[inline(always)]
fn ones(ty: Type) -> u64 {
    if ty == Type::I64 { u64::MAX } else { u32::MAX.into() }
}

fn copies_sign(inst: &Inst) -> bool {
    matches!(inst.op, Op::Shr | Op::ToI64)
}

/// One instruction as a field of a `ty`, which may be wider than it is. That leaves out any copies of the sign.
#[inline(always)]
fn link(cx: &Cx<'_>, inst: &Inst, ty: Type) -> Option<Field> {
    let is_word = !cx.target.has_wide_registers() || inst.ty == Type::I32;
    let (all, bits) = if is_word { (ones(Type::I32), 32) } else { (ones(Type::I64), 64) };
    let count = || Some(cx.function.int(inst.args[1])? as u32 % bits);
    let (rotation, mask) = match inst.op {
        Op::And => (0, cx.function.int(inst.args[1])? as u64 & all),
        Op::Shl => count().map(|count| (count, all << count & all))?,
        Op::Shr | Op::ShrU => count().map(|count| (count.wrapping_neg() & (ty.bits() - 1), all >> count))?,
        Op::RotateLeft if inst.ty == ty => (count()?, all),
        Op::UToI64 | Op::ToI64 if inst.ty.is_int() => (0, all),
        _ => return None,
    };
    Some(Field { source: inst.args[0], ty, rotation, mask, length: 1 })
}

impl Field {
    #[inline(always)]
    fn rotate(self, bits: u64) -> u64 {
        if self.ty == Type::I32 {
            (bits as u32).rotate_left(self.rotation).into()
        } else {
            bits.rotate_left(self.rotation)
        }
    }

    #[inline(always)]
    fn extended(self, cx: &Cx<'_>) -> Option<Field> {
        let inst = &cx.function.insts[self.source];
        let inner = link(cx, inst, self.ty)?;
        // A shift of a byte swap may be part of a halfword's load.
        cx.fusable(self.source, inst.op).filter(|_| !cx.function.is_swapped_halfword(self.source))?;
        let kept = self.rotate(inner.mask);
        let sees_sign_copies = copies_sign(inst) && self.mask & !kept != 0;
        let rotation = (self.rotation + inner.rotation) & (self.ty.bits() - 1);
        (!sees_sign_copies).then_some(Field { rotation, mask: self.mask & kept, length: self.length + 1, ..inner })
    }

    /// MB and ME, if the mask is one run of ones. Bit 0 is the most significant, and a word's run may wrap around.
    #[inline(always)]
    fn ends(self) -> Option<[i32; 2]> {
        if self.ty == Type::I32 {
            let mask = self.mask as u32;
            let [first, last] = [mask & !mask.rotate_right(1), mask & !mask.rotate_left(1)];
            let is_run = mask != 0 && first & first.wrapping_sub(1) == 0;
            return is_run.then(|| {
                if first == 0 { [0, 31] } else { [first.leading_zeros() as i32, last.leading_zeros() as i32] }
            });
        }
        let [first, last] = [self.mask.leading_zeros(), 63_u32.wrapping_sub(self.mask.trailing_zeros())];
        (self.mask != 0 && self.mask.count_ones() == last + 1 - first).then_some([first as i32, last as i32])
    }

    #[inline(always)]
    fn instruction(self) -> Option<Template> {
        let ([first, last], rotation) = (self.ends()?, self.rotation as i32);
        let stays_low = || (self.mask | self.mask.rotate_right(self.rotation)) >> 32 == 0;
        Some(match self.ty {
            Type::I32 => Template::new(Opcode::Rlwinm, &[rotation, first, last]),
            _ if last == 63 => Template::new(Opcode::Rldicl, &[rotation, first]),
            _ if first == 0 => Template::new(Opcode::Rldicr, &[rotation, last]),
            _ if last == 63 - rotation => Template::new(Opcode::Rldic, &[rotation, first]),
            _ if stays_low() => Template::new(Opcode::Rlwinm, &[rotation % 32, first - 32, last - 32]),
            _ => return None,
        })
    }

    /// The instruction that puts it into another value. That for a doubleword puts the source's low bits.
    fn inserting(self) -> Option<Template> {
        let ([first, last], rotation) = (self.ends()?, self.rotation as i32);
        match self.ty {
            Type::I32 => Some(Template::new(Opcode::Rlwimi, &[rotation, first, last])),
            _ => (last == 63 - rotation).then(|| Template::new(Opcode::Rldimi, &[rotation, first])),
        }
    }
}

impl Extraction {
    /// Emits it, as the record form if it is to be `tested`.
    pub fn extract(&self, cx: &mut Cx<'_>, to: VReg, tested: bool) {
        let (template, source) =
            (if tested { self.template.recording() } else { self.template }, cx.reg(self.field.source));
        cx.push_plain(PpcOp::Plain(template), [to.defined(), source.used()]);
        if self.field.length > 1 {
            cx.note(Pass::Strength, format_args!("{} shifts and masks as one rotate", self.field.length));
        }
    }
}

/// `insert`: lowers a sum, `or` or `xor` as one `rlwimi` or `rldimi`, if it joins a field to something that has no bits there.
pub(super) fn insert(cx: &mut Cx<'_>, inst: &Inst) -> bool {
    let [x, y, _] = inst.args;
    let ways = [insertion(cx, x, y), insertion(cx, y, x)];
    let Some((base, field)) = ways.into_iter().flatten().max_by_key(|(_, field)| field.length) else { return false };
    let template = field.inserting().expect("`insertion` gives only what has one");
    let operands = [cx.result().in_role(Role::DefTied(1)), cx.reg(base).used(), cx.reg(field.source).used()];
    cx.push(PpcOp::Insert(template), &operands);
    cx.note(Pass::Insert, format_args!("{} operations as one insert", field.length + 1));
    true
}

/// What to put `part` into, and as which field, if that does away with an instruction besides the join.
fn insertion(cx: &Cx<'_>, rest: Value, part: Value) -> Option<(Value, Field)> {
    let (ty, inst) = (cx.function.type_of(part), &cx.function.insts[part]);
    let may_save = cx.function.insts[rest].op == Op::And || !copies_sign(inst) && link(cx, inst, ty).is_some();
    if !may_save || cx.function.int(rest).is_some() || cx.function.int(part).is_some() {
        return None;
    }
    let whole = Field { source: part, ty, rotation: 0, mask: ones(ty), length: 0 };
    let field = cx.fusable(part, inst.op).and_then(|_| field(cx, part)).map_or(whole, |found| found.field);
    let bits = field.rotate(possible_bits(cx, field.source, MAX_DEPTH)) & field.mask;
    if let Some(and) = cx.fusable(rest, Op::And)
        && let Some(hole) = cx.function.int(and.args[1]).map(|kept| !kept as u64 & ones(ty))
        && let filling = (Field { mask: hole, length: field.length + 1, ..field })
        && bits & !hole == 0
        && hole & !field.mask == 0
        && filling.inserting().is_some()
    {
        return Some((and.args[0], filling));
    }
    let field = Field { mask: bits, ..field };
    (field.length > 0 && field.inserting().is_some() && possible_bits(cx, rest, MAX_DEPTH) & bits == 0)
        .then_some((rest, field))
}

/// The bits of `value` that may be set, going by `depth` levels of its operands.
fn possible_bits(cx: &Cx<'_>, value: Value, depth: u32) -> u64 {
    let (inst, ty) = (&cx.function.insts[value], cx.function.type_of(value));
    let operand = |index: usize| possible_bits(cx, inst.args[index], depth - 1);
    match inst.op {
        Op::Load8U => 0xff,
        Op::Load16U => 0xffff,
        op if op.shape() == Shape::Compare => 1,
        _ if depth == 0 || copies_sign(inst) => ones(ty),
        Op::Or | Op::Xor => operand(0) | operand(1),
        _ => match link(cx, inst, ty) {
            Some(field) => field.rotate(operand(0)) & field.mask,
            None => cx.function.int(value).map_or(u64::MAX, |constant| constant as u64) & ones(ty),
        },
    }
}
