//! The instruction for each vector operation, from which follows what each CPU lowers.

use super::float::EQUAL;
use super::shuffle;
use crate::lir::{Lanes, VectorOp};
use crate::opt::VectorRepertoire;
use crate::target::Features;
use crate::x86::table::Opcode::{self, *};

pub(in crate::x86) const REPERTOIRE: VectorRepertoire =
    VectorRepertoire { lowers, shuffles: shuffle::is_possible, stores_unaligned: |_| true };

fn lowers(features: Features, op: VectorOp, lanes: Lanes) -> bool {
    match (op, lanes) {
        (VectorOp::Splat, _) | (VectorOp::ExtractU | VectorOp::Replace, Lanes::I16) => true,
        (VectorOp::Extract, _) => lanes.bytes() >= 4,
        (VectorOp::Replace, Lanes::I64 | Lanes::F64) => true,
        (VectorOp::ExtractU | VectorOp::Replace, _) => features.contains(Features::SSE41),
        _ => direct(features, op, lanes).is_some(),
    }
}

/// The instruction that does `op`, or the main part of it, if the CPU has one.
pub(super) fn direct(features: Features, op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    let opcode = if lanes.is_int() && op.source(lanes).is_int() { integer(op, lanes) } else { float(op, lanes) };
    opcode.filter(|opcode| opcode.is_in(features))
}

fn integer(op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    use Lanes::{I8, I16, I32, I64};
    // By rising width, from the lanes that are named.
    let (first, opcodes): (Lanes, &[Opcode]) = match op {
        VectorOp::Swizzle => (I8, &[Pshufb]),
        VectorOp::And => (I32, &[Pand]),
        VectorOp::AndNot => (I32, &[Pandn]),
        VectorOp::Or => (I32, &[Por]),
        VectorOp::Xor => (I32, &[Pxor]),
        VectorOp::Bitmask if lanes == I8 => (I8, &[Pmovmskb]),
        VectorOp::Bitmask => (I32, &[Movmskps, Movmskpd]),
        VectorOp::Eq => (I8, &[Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]),
        VectorOp::Gt => (I8, &[Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]),
        VectorOp::Add => (I8, &[Paddb, Paddw, Paddd, Paddq]),
        VectorOp::Sub => (I8, &[Psubb, Psubw, Psubd, Psubq]),
        VectorOp::Mul => (I16, &[Pmullw, Pmulld]),
        VectorOp::AddSat => (I8, &[Paddsb, Paddsw]),
        VectorOp::AddSatU => (I8, &[Paddusb, Paddusw]),
        VectorOp::SubSat => (I8, &[Psubsb, Psubsw]),
        VectorOp::SubSatU => (I8, &[Psubusb, Psubusw]),
        VectorOp::Min => (I8, &[Pminsb, Pminsw, Pminsd]),
        VectorOp::Max => (I8, &[Pmaxsb, Pmaxsw, Pmaxsd]),
        VectorOp::MinU => (I8, &[Pminub, Pminuw, Pminud]),
        VectorOp::MaxU => (I8, &[Pmaxub, Pmaxuw, Pmaxud]),
        VectorOp::AverageU => (I8, &[Pavgb, Pavgw]),
        VectorOp::MulQ15 => (I16, &[Pmulhrsw]),
        VectorOp::Abs => (I8, &[Pabsb, Pabsw, Pabsd]),
        VectorOp::Shl => (I16, &[Psllw, Pslld, Psllq]),
        VectorOp::Shr => (I16, &[Psraw, Psrad]),
        VectorOp::ShrU => (I16, &[Psrlw, Psrld, Psrlq]),
        VectorOp::Narrow => (I8, &[Packsswb, Packssdw]),
        VectorOp::NarrowU => (I8, &[Packuswb, Packusdw]),
        VectorOp::ExtendLow | VectorOp::ExtendHigh => (I16, &[Pmovsxbw, Pmovsxwd, Pmovsxdq]),
        VectorOp::ExtendLowU => (I16, &[Pmovzxbw, Pmovzxwd, Pmovzxdq]),
        VectorOp::MulLow | VectorOp::MulHigh => (I32, &[Pmulhw]),
        VectorOp::MulLowU | VectorOp::MulHighU => (I32, &[Pmulhuw]),
        VectorOp::MulEven => (I64, &[Pmuldq]),
        VectorOp::MulEvenU => (I64, &[Pmuludq]),
        VectorOp::AddPairs | VectorOp::AddPairsU => (I16, &[Pmaddubsw]),
        VectorOp::Dot => (I32, &[Pmaddwd]),
        _ => return None,
    };
    opcodes.get((lanes as usize).checked_sub(first as usize)?).copied()
}

fn float(op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    let [single, double] = match op {
        VectorOp::Eq | VectorOp::Ne | VectorOp::Lt | VectorOp::Le => [CmpFloat, Cmppd],
        VectorOp::Add => [AddFloat, Addpd],
        VectorOp::Sub => [SubFloat, Subpd],
        VectorOp::Mul => [MulFloat, Mulpd],
        VectorOp::Div => [DivFloat, Divpd],
        VectorOp::Min | VectorOp::PseudoMin => [MinFloat, Minpd],
        VectorOp::Max | VectorOp::PseudoMax => [Maxps, Maxpd],
        VectorOp::Sqrt => [SqrtFloat, Sqrtpd],
        VectorOp::Floor | VectorOp::Ceil | VectorOp::Trunc | VectorOp::Nearest => [Roundps, Roundpd],
        VectorOp::Convert => [Cvtdq2ps, Cvtdq2pd],
        VectorOp::ConvertFloat => [Cvtpd2ps, Cvtps2pd],
        VectorOp::SaturateF32 | VectorOp::SaturateF32U => return Some(Cvttps2dq),
        VectorOp::SaturateF64 => return Some(Cvttpd2dq),
        VectorOp::SaturateF64U => return Some(Roundpd),
        _ => return None,
    };
    Some(if lanes == Lanes::F32 { single } else { double })
}

/// The form of a shift whose count is a constant.
pub(super) fn by_immediate(shift: Opcode) -> Opcode {
    match shift {
        Psllw => PsllwImm,
        Pslld => PslldImm,
        Psllq => PsllqImm,
        Psrlw => PsrlwImm,
        Psrld => PsrldImm,
        Psrlq => PsrlqImm,
        Psraw => PsrawImm,
        _ => PsradImm,
    }
}

/// Whether the operands of `opcode` with this immediate can change places, which may spare a copy.
pub(super) fn commutes(opcode: Opcode, imm: i32) -> bool {
    matches!(opcode, Pand | Por | Pxor | Andps | Orps | Xorps | AddFloat | Addpd | MulFloat | Mulpd)
        || matches!(opcode, Paddb | Paddw | Paddd | Paddq | Paddsb | Paddsw | Paddusb | Paddusw | Pavgb | Pavgw)
        || matches!(opcode, Pmullw | Pmulld | Pmulhw | Pmulhuw | Pmulhrsw | Pmuldq | Pmuludq | Pmaddwd)
        || matches!(opcode, Pminsb | Pminsw | Pminsd | Pminub | Pminuw | Pminud | Pcmpeqb | Pcmpeqw)
        || matches!(opcode, Pmaxsb | Pmaxsw | Pmaxsd | Pmaxub | Pmaxuw | Pmaxud | Pcmpeqd | Pcmpeqq)
        || matches!(opcode, CmpFloat | Cmppd) && imm == EQUAL
}
