//! Vectors of singles and doubles.

use super::{Cx, Source};
use crate::codegen::vcode::VReg;
use crate::lir::{Lanes, VectorOp};
use crate::x86::lower::float::rounding;
use crate::x86::table::Opcode;

// The immediates of `cmpps`.
pub(super) const EQUAL: i32 = 0;
const LESS: i32 = 1;
const AT_MOST: i32 = 2;
const UNORDERED: i32 = 3;
const NOT_EQUAL: i32 = 4;

pub(super) fn lower(cx: &mut Cx<'_>, to: VReg, op: VectorOp, lanes: Lanes, [x, y]: [VReg; 2]) {
    use VectorOp::*;
    let (opcode, with) = (cx.direct(op, lanes), |vreg, imm| Source::from(vreg).with(imm));
    match op {
        Eq => cx.sse(to, opcode, x, with(y, EQUAL)),
        Ne => cx.sse(to, opcode, x, with(y, NOT_EQUAL)),
        Lt => cx.sse(to, opcode, x, with(y, LESS)),
        Le => cx.sse(to, opcode, x, with(y, AT_MOST)),
        // For a NaN or two zeros these instructions give their second operand.
        PseudoMin | PseudoMax => cx.sse(to, opcode, y, x),
        Min | Max => extreme(cx, to, op, lanes, [x, y]),
        Floor | Ceil | Trunc | Nearest => {
            cx.sse_from(to, opcode, with(x, rounding(op.scalar(lanes).expect("it has one"))))
        }
        SaturateF32 | SaturateF32U | SaturateF64 | SaturateF64U => saturate(cx, to, op, x),
        Sqrt | Convert | ConvertFloat => cx.sse_from(to, opcode, x),
        _ => cx.sse(to, opcode, x, y),
    }
}

fn compare(cx: &mut Cx<'_>, lanes: Lanes, x: VReg, y: VReg, relation: i32) -> VReg {
    cx.sse_step(cx.direct(VectorOp::Eq, lanes), x, Source::from(y).with(relation))
}

/// The two orders differ only for a NaN or two zeros. Ored together they give a NaN, or -0, which less their difference
/// is 0. A NaN then loses its payload.
fn extreme(cx: &mut Cx<'_>, to: VReg, op: VectorOp, lanes: Lanes, [x, y]: [VReg; 2]) {
    let [one_way, other_way] = [[x, y], [y, x]].map(|[x, y]| cx.sse_step(cx.direct(op, lanes), x, y));
    let difference = (op == VectorOp::Max).then(|| cx.sse_step(Opcode::Xorps, other_way, one_way));
    let merged = cx.sse_step(Opcode::Orps, one_way, difference.unwrap_or(other_way));
    let is_nan = compare(cx, lanes, merged, merged, UNORDERED);
    let quiet = match difference {
        Some(difference) => cx.sse_step(cx.direct(VectorOp::Sub, lanes), merged, difference),
        None => cx.sse_step(Opcode::Orps, merged, is_nan),
    };
    // The sign, the exponent and the bit that makes it quiet stay.
    let (shift, kept) = if lanes == Lanes::F32 { (Opcode::PsrldImm, 10) } else { (Opcode::PsrlqImm, 13) };
    let payload = cx.sse_step(shift, is_nan, Source::immediate(kept));
    cx.sse(to, Opcode::Andnps, payload, quiet);
}

/// SSE converts only to signed integers, and gives the most negative for a NaN or a number out of range.
fn saturate(cx: &mut Cx<'_>, to: VReg, op: VectorOp, x: VReg) {
    let singles = |cx: &mut Cx<'_>, x: f32| cx.constant(Lanes::F32.splat(x.to_bits().into()));
    let doubles = |cx: &mut Cx<'_>, x: f64| cx.constant(Lanes::F64.splat(x.to_bits()));
    match op {
        VectorOp::SaturateF32 => {
            let (is_number, limit) = (compare(cx, Lanes::F32, x, x, EQUAL), singles(cx, -(i32::MIN as f32)));
            let number = cx.sse_step(Opcode::Andps, is_number, x);
            let truncated = cx.sse_step_from(Opcode::Cvttps2dq, number);
            let is_over = compare(cx, Lanes::F32, limit, number, AT_MOST);
            cx.sse(to, Opcode::Pxor, truncated, is_over);
        }
        // In the upper half of the range, the first conversion gives the top bit and the second gives the rest.
        VectorOp::SaturateF32U => {
            let [zero, half, limit] = [0.0, -(i32::MIN as f32), u32::MAX as f32].map(|x| singles(cx, x));
            let positive = cx.sse_step(Opcode::Maxps, x, zero);
            let (low, is_over) =
                (cx.sse_step_from(Opcode::Cvttps2dq, positive), compare(cx, Lanes::F32, limit, positive, AT_MOST));
            let excess = cx.sse_step(Opcode::SubFloat, positive, half);
            let (high, is_high) = (
                cx.sse_step_from(Opcode::Cvttps2dq, excess),
                cx.sse_step(Opcode::PsradImm, low, Source::immediate(31)),
            );
            let rest = cx.sse_step(Opcode::Pand, high, is_high);
            let whole = cx.sse_step(Opcode::Por, low, rest);
            cx.sse(to, Opcode::Por, whole, is_over);
        }
        // A NaN gives the second operand of `minpd`, which is then zero.
        VectorOp::SaturateF64 => {
            let (is_number, most) = (compare(cx, Lanes::F64, x, x, EQUAL), doubles(cx, i32::MAX.into()));
            let limit = cx.sse_step(Opcode::Andps, is_number, most);
            let clamped = cx.sse_step(Opcode::Minpd, x, limit);
            cx.sse_from(to, Opcode::Cvttpd2dq, clamped);
        }
        // Added to 2^52, a whole number is the low word.
        _ => {
            let [zero, most, large] = [0.0, u32::MAX.into(), (1_u64 << 52) as f64].map(|x| doubles(cx, x));
            let positive = cx.sse_step(Opcode::Maxpd, x, zero);
            let clamped = cx.sse_step(Opcode::Minpd, positive, most);
            let whole = cx.sse_step_from(Opcode::Roundpd, Source::from(clamped).with(rounding(crate::lir::Op::Trunc)));
            let raised = cx.sse_step(Opcode::Addpd, whole, large);
            cx.sse(to, Opcode::Shufps, raised, Source::from(zero).with(0b1000_1000));
        }
    }
}
