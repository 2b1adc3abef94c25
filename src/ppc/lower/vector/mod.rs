//! A `v128` in a vector register, with AltiVec and VSX.
//!
//! The register is the 128-bit integer in either byte order. The manuals count from its most significant end, so their
//! element 0 is LIR's last lane, their even elements are its odd lanes, and their first operand is the upper one.

mod emit;
mod lanes;
mod memory;
mod shuffle;
mod table;

pub(in crate::ppc) use emit::{copy, cost, make, restore, save};
pub(in crate::ppc) use memory::mover;
pub(in crate::ppc) use table::REPERTOIRE;
use table::{direct, recording};

use super::Cx;
use super::condition::{cr0, materialise};
use crate::codegen::vcode::VReg;
use crate::lir::{self, Inst, Lanes, Op, Pattern, Type, Value, VectorOp, VectorShape};
use crate::ppc::op::PpcOp;
use crate::ppc::{Cond, CrBit, Opcode, Template};
use crate::target::Features;

pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    let Some((op, lanes)) = inst.vector_form() else {
        return if inst.op == Op::Load { memory::load(cx, inst) } else { memory::store(cx, inst) };
    };
    let (result, [x, y, z]) = (cx.result(), inst.args);
    if let Some(loaded) = memory::LoadedLanes::of(cx, inst) {
        let picked = loaded.pick(cx);
        let sources = [picked, loaded.rest.map_or(picked, |rest| cx.vreg(rest))];
        return shuffle::fixed(cx, result, lir::Shuffle::new(sources, loaded.pattern));
    }
    match op.shape() {
        VectorShape::Splat => lanes::splat(cx, result, lanes, x),
        VectorShape::Extract => lanes::extract(cx, lanes, x, y),
        VectorShape::Replace => lanes::replace(cx, lanes, inst),
        VectorShape::Reduce if op == VectorOp::Bitmask => lanes::bitmask(cx, lanes, x),
        VectorShape::Reduce => materialise(cx, inst),
        VectorShape::Shift => shift(cx, cx.direct(op, lanes), lanes, x, y),
        VectorShape::Ternary if op == VectorOp::Shuffle => shuffle::lower(cx, inst),
        VectorShape::Ternary => {
            let from = [y, x, z].map(|value| cx.vreg(value));
            cx.vector_inst(result, Opcode::Vsel, &from, &[]);
        }
        _ if rotate(cx, op, [x, y]).or_else(|| accumulate(cx, op, lanes, [x, y])).is_some() => {}
        shape => {
            let [x, y] = [x, if shape == VectorShape::Unary { x } else { y }].map(|value| cx.vreg(value));
            arithmetic(cx, op, lanes, x, y);
        }
    }
}

fn arithmetic(cx: &mut Cx<'_>, op: VectorOp, lanes: Lanes, x: VReg, y: VReg) {
    use VectorOp::*;
    let (opcode, result, has_vsx) = (cx.direct(op, lanes), cx.result(), cx.has(Features::POWER8));
    // These keep only the lanes that are not NaNs.
    let numbers = |cx: &mut Cx<'_>, lanes, x| cx.vector_step(cx.direct(Eq, lanes), &[x, x], &[]);
    match (op, lanes) {
        (Narrow | NarrowU, _) => cx.finish(opcode, &[y, x], &[]),
        (Not, _) => cx.finish(opcode, &[x, x], &[]),
        (Mul, Lanes::I16) | (MulQ15 | Dot | AddPairsU, _) => {
            let zero = cx.constant(0_u128);
            multiply_add(cx, op, opcode, [x, y, zero]);
        }
        // Adding -0 changes no product.
        (Mul, Lanes::F32) if !has_vsx => {
            let zeros = cx.constant(lanes.splat(lanes.sign()));
            cx.vector_inst(result, opcode, &[x, y, zeros], &[]);
        }
        (SaturateF32 | SaturateF32U, _) => cx.finish(opcode, &[x], &[0]),
        (Convert | ConvertU, _) if !has_vsx => cx.finish(opcode, &[x], &[0]),
        // VSX prefers a number to a NaN, which a sum passes on.
        (Min | Max, Lanes::F32 | Lanes::F64) if has_vsx => {
            let [chosen, sum] = [opcode, cx.direct(Add, lanes)].map(|opcode| cx.vector_step(opcode, &[x, y], &[]));
            let each = [x, y].map(|operand| numbers(cx, lanes, operand));
            let both = cx.vector_step(Opcode::Vand, &each, &[]);
            cx.vector_inst(result, Opcode::Vsel, &[sum, chosen, both], &[]);
        }
        // Between 32 and 64 bits, VSX keeps the narrow value in the upper half of the wide lane.
        (Convert | ConvertU | ConvertFloat, Lanes::F64) => {
            let spread = cx.vector_step(Opcode::Vmrglw, &[x, x], &[]);
            cx.finish(opcode, &[spread], &[]);
        }
        (SaturateF64 | SaturateF64U | ConvertFloat, _) => {
            let mut x = x;
            if op != ConvertFloat {
                let kept = numbers(cx, Lanes::F64, x);
                x = cx.vector_step(Opcode::Vand, &[x, kept], &[]);
                // The hardware saturates by itself, but Unicorn's QEMU does not at the upper end.
                let most = if op == SaturateF64 { f64::from(i32::MAX) } else { f64::from(u32::MAX) };
                let most = cx.constant(Lanes::F64.splat(most.to_bits()));
                x = cx.vector_step(cx.direct(Min, Lanes::F64), &[x, most], &[]);
            }
            let sources = [cx.vector_step(opcode, &[x], &[]), cx.constant(0_u128)];
            shuffle::fixed(
                cx,
                result,
                lir::Shuffle::new(sources, Pattern::of_lanes(Lanes::I32, |word| [1, 3, 4, 4][word])),
            );
        }
        _ => cx.finish(opcode, &[x, y][..op.operands(lanes).len()], &[]),
    }
}

/// An integer product, or a sum of pairs, that its instruction adds to a third vector.
fn multiply_add(cx: &mut Cx<'_>, op: VectorOp, opcode: Opcode, [x, y, addend]: [VReg; 3]) {
    let (result, y) = (cx.result(), if op == VectorOp::AddPairsU { cx.constant(Lanes::I16.splat(1)) } else { y });
    cx.vector_inst(result, opcode, &[x, y, addend], &[]);
}

/// Lowers a sum together with a term whose instruction can add.
fn accumulate(cx: &mut Cx<'_>, op: VectorOp, lanes: Lanes, [x, y]: [Value; 2]) -> Option<()> {
    let adders: &[VectorOp] = match (op, lanes) {
        (VectorOp::Add, Lanes::I16) => &[VectorOp::Mul],
        (VectorOp::Add, Lanes::I32) => &[VectorOp::Dot, VectorOp::AddPairsU],
        _ => return None,
    };
    let fusable = |term| cx.fusable_vector(term).filter(|&(op, own, _)| own == lanes && adders.contains(&op));
    let ((op, _, [a, b, _]), addend) = fusable(y).map(|term| (term, x)).or_else(|| Some((fusable(x)?, y)))?;
    let from = [a, if op == VectorOp::AddPairsU { a } else { b }, addend].map(|value| cx.vreg(value));
    multiply_add(cx, op, cx.direct(op, lanes), from);
    Some(())
}

/// Lowers `x << n | x >>> (width - n)`, or their exclusive or, as a rotate.
fn rotate(cx: &mut Cx<'_>, op: VectorOp, [one, other]: [Value; 2]) -> Option<()> {
    let shift_of = |value, wanted| {
        let (_, lanes, [x, count, _]) = cx.fusable_vector(value).filter(|shift| shift.0 == wanted)?;
        Some(((lanes, x), count, cx.function.int(count)? as u32 % lanes.bits()))
    };
    let shifts = |left, right| shift_of(left, VectorOp::Shl).zip(shift_of(right, VectorOp::ShrU));
    let (left, right) =
        matches!(op, VectorOp::Or | VectorOp::Xor).then(|| shifts(one, other).or(shifts(other, one)))??;
    let ((lanes, x), count) = (left.0, left.1);
    (left.0 == right.0 && left.2 + right.2 == lanes.bits())
        .then(|| shift(cx, [Opcode::Vrlb, Opcode::Vrlh, Opcode::Vrlw, Opcode::Vrld][lanes as usize], lanes, x, count))
}

/// Each lane takes its count from the low bits of its own last byte, so a splat of bytes serves any lanes.
fn shift(cx: &mut Cx<'_>, opcode: Opcode, lanes: Lanes, x: Value, count: Value) {
    let counts = match cx.function.int(count).map(|count| count as u64 % u64::from(lanes.bits())) {
        // A splat immediate runs from -16 to 15.
        Some(count) if count > 15 => cx.constant(Lanes::I8.splat(count.wrapping_sub(lanes.bits().into()))),
        Some(count) => cx.constant(Lanes::I8.splat(count)),
        None => {
            let counts = cx.temp(Type::V128);
            lanes::splat(cx, counts, Lanes::I8, count);
            counts
        }
    };
    let x = cx.vreg(x);
    cx.finish(opcode, &[x, counts], &[]);
}

/// Whether `inst` is an `any_true` or an `all_true`.
#[inline(always)]
pub(super) fn is_test(inst: &Inst) -> bool {
    inst.op == Op::Vector1 && matches!(inst.vector_form(), Some((VectorOp::AnyTrue | VectorOp::AllTrue, _)))
}

/// The record form of a comparison says in cr6 whether it held in all lanes, and whether in none.
pub(super) fn test(cx: &mut Cx<'_>, inst: &Inst) -> Cond {
    let ((op, lanes), x) = (inst.vector_form().expect("it is a test"), inst.args[0]);
    let ([all, none], wants_all) = ([CrBit::Lt, CrBit::Eq], op == VectorOp::AllTrue);
    let fused = cx.fusable_vector(x).filter(|compare| !wants_all || compare.1.bytes() >= lanes.bytes());
    let fused = fused.and_then(|(op, lanes, [a, b, _])| Some((recording(direct(cx.features, op, lanes)?)?, [a, b])));
    let (opcode, from, bit) = match fused {
        Some((opcode, operands)) => (opcode, operands.map(|value| cx.vreg(value)), if wants_all { all } else { none }),
        None => {
            let equal = recording(cx.direct(VectorOp::Eq, lanes)).expect("each equality has a record form");
            (equal, [cx.vreg(x), cx.constant(0_u128)], if wants_all { none } else { all })
        }
    };
    cx.vector_step(opcode, &from, &[]);
    cx.push(PpcOp::Plain(Template::new(Opcode::Mcrf, &[0, 6])), &[]);
    cr0(bit, wants_all)
}

impl Cx<'_> {
    fn direct(&self, op: VectorOp, lanes: Lanes) -> Opcode {
        direct(self.features, op, lanes).unwrap_or_else(|| unreachable!("legalisation leaves no {op:?} of {lanes}"))
    }

    /// Like `assign`, from up to three registers.
    fn vector_inst(&mut self, to: VReg, opcode: Opcode, from: &[VReg], imms: &[i32]) {
        let operands = [to.defined()].into_iter().chain(from.iter().map(|vreg| vreg.used()));
        self.push_all(PpcOp::Plain(Template::new(opcode, imms)), operands);
    }

    /// An instruction that gives a vector on the way to the result.
    fn vector_step(&mut self, opcode: Opcode, from: &[VReg], imms: &[i32]) -> VReg {
        let temp = self.temp(Type::V128);
        self.vector_inst(temp, opcode, from, imms);
        temp
    }
}
