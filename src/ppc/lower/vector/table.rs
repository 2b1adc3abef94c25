//! The instruction for each vector operation, from which follows what each CPU lowers.

use crate::lir::{Lanes, VectorOp, VectorShape};
use crate::opt::VectorRepertoire;
use crate::ppc::Opcode::{self, *};
use crate::target::Features;

pub(in crate::ppc) const REPERTOIRE: VectorRepertoire = VectorRepertoire {
    lowers,
    shuffles: |_, _| true,
    stores_unaligned: |features| features.contains(Features::POWER8),
};

fn lowers(features: Features, op: VectorOp, lanes: Lanes) -> bool {
    let has_moves = features.contains(Features::POWER8);
    match (op, op.shape()) {
        (_, VectorShape::Splat | VectorShape::Replace | VectorShape::Ternary) => true,
        (VectorOp::Extract, _) => has_moves && lanes.bytes() >= 4,
        (VectorOp::Bitmask, _) => has_moves,
        (_, VectorShape::Reduce) => direct(features, VectorOp::Eq, lanes).is_some(),
        _ => direct(features, op, lanes).is_some(),
    }
}

/// The instruction that does `op`, or the main part of it, if the CPU has one.
pub(super) fn direct(features: Features, op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    let opcode = match (op.source(lanes).is_int() && lanes.is_int(), features.contains(Features::POWER8)) {
        (true, _) => integer(op, lanes),
        (false, true) => vsx(op, lanes),
        (false, false) => altivec_float(op).filter(|_| lanes.bytes() == 4),
    };
    opcode.filter(|opcode| features.contains(opcode.row().needs))
}

fn integer(op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    // By rising width, from the narrowest lanes that the operation has.
    let opcodes: &[Opcode] = match op {
        VectorOp::Not => &[Vnor],
        VectorOp::And => &[Vand],
        VectorOp::AndNot => &[Vandc],
        VectorOp::Or => &[Vor],
        VectorOp::Xor => &[Vxor],
        VectorOp::Eq => &[Vcmpequb, Vcmpequh, Vcmpequw, Vcmpequd],
        VectorOp::Gt => &[Vcmpgtsb, Vcmpgtsh, Vcmpgtsw, Vcmpgtsd],
        VectorOp::GtU => &[Vcmpgtub, Vcmpgtuh, Vcmpgtuw],
        VectorOp::Add => &[Vaddubm, Vadduhm, Vadduwm, Vaddudm],
        VectorOp::Sub => &[Vsububm, Vsubuhm, Vsubuwm, Vsubudm],
        VectorOp::Mul => &[Vmladduhm, Vmuluwm],
        VectorOp::AddSat => &[Vaddsbs, Vaddshs],
        VectorOp::AddSatU => &[Vaddubs, Vadduhs],
        VectorOp::SubSat => &[Vsubsbs, Vsubshs],
        VectorOp::SubSatU => &[Vsububs, Vsubuhs],
        VectorOp::Min => &[Vminsb, Vminsh, Vminsw],
        VectorOp::Max => &[Vmaxsb, Vmaxsh, Vmaxsw],
        VectorOp::MinU => &[Vminub, Vminuh, Vminuw],
        VectorOp::MaxU => &[Vmaxub, Vmaxuh, Vmaxuw],
        VectorOp::AverageU => &[Vavgub, Vavguh],
        VectorOp::MulQ15 => &[Vmhraddshs],
        VectorOp::CountOnes => &[Vpopcntb],
        VectorOp::Shl => &[Vslb, Vslh, Vslw, Vsld],
        VectorOp::Shr => &[Vsrab, Vsrah, Vsraw, Vsrad],
        VectorOp::ShrU => &[Vsrb, Vsrh, Vsrw, Vsrd],
        VectorOp::Narrow => &[Vpkshss, Vpkswss],
        VectorOp::NarrowU => &[Vpkshus, Vpkswus],
        VectorOp::ExtendLow => &[Vupklsb, Vupklsh, Vupklsw],
        VectorOp::ExtendHigh => &[Vupkhsb, Vupkhsh, Vupkhsw],
        VectorOp::MulEven => &[Vmulosb, Vmulosh, Vmulosw],
        VectorOp::MulEvenU => &[Vmuloub, Vmulouh, Vmulouw],
        VectorOp::MulOdd => &[Vmulesb, Vmulesh, Vmulesw],
        VectorOp::MulOddU => &[Vmuleub, Vmuleuh, Vmuleuw],
        VectorOp::AddPairsU if lanes == Lanes::I32 => return Some(Vmsumuhm),
        VectorOp::Dot => &[Vmsumshm],
        _ => &[],
    };
    opcodes.get(op.forms().iter().position(|form| form.0 == lanes)?).copied()
}

fn altivec_float(op: VectorOp) -> Option<Opcode> {
    Some(match op {
        VectorOp::Eq => Vcmpeqfp,
        VectorOp::Gt => Vcmpgtfp,
        VectorOp::Ge => Vcmpgefp,
        VectorOp::Add => Vaddfp,
        VectorOp::Sub => Vsubfp,
        VectorOp::Mul => Vmaddfp,
        VectorOp::Min => Vminfp,
        VectorOp::Max => Vmaxfp,
        VectorOp::Floor => Vrfim,
        VectorOp::Ceil => Vrfip,
        VectorOp::Trunc => Vrfiz,
        VectorOp::Nearest => Vrfin,
        VectorOp::SaturateF32 => Vctsxs,
        VectorOp::SaturateF32U => Vctuxs,
        VectorOp::Convert => Vcfsx,
        VectorOp::ConvertU => Vcfux,
        _ => return None,
    })
}

fn vsx(op: VectorOp, lanes: Lanes) -> Option<Opcode> {
    let [single, double] = match op {
        VectorOp::Eq => [Xvcmpeqsp, Xvcmpeqdp],
        VectorOp::Gt => [Xvcmpgtsp, Xvcmpgtdp],
        VectorOp::Ge => [Xvcmpgesp, Xvcmpgedp],
        VectorOp::Add => [Xvaddsp, Xvadddp],
        VectorOp::Sub => [Xvsubsp, Xvsubdp],
        VectorOp::Mul => [Xvmulsp, Xvmuldp],
        VectorOp::Div => [Xvdivsp, Xvdivdp],
        VectorOp::Min => [Xvminsp, Xvmindp],
        VectorOp::Max => [Xvmaxsp, Xvmaxdp],
        VectorOp::Neg => [Xvnegsp, Xvnegdp],
        VectorOp::Abs => [Xvabssp, Xvabsdp],
        VectorOp::Sqrt => [Xvsqrtsp, Xvsqrtdp],
        VectorOp::Floor => [Xvrspim, Xvrdpim],
        VectorOp::Ceil => [Xvrspip, Xvrdpip],
        VectorOp::Trunc => [Xvrspiz, Xvrdpiz],
        VectorOp::Nearest => [Xvrspic, Xvrdpic],
        VectorOp::SaturateF64 => return Some(Xvcvdpsxws),
        VectorOp::SaturateF64U => return Some(Xvcvdpuxws),
        VectorOp::Convert => [Xvcvsxwsp, Xvcvsxwdp],
        VectorOp::ConvertU => [Xvcvuxwsp, Xvcvuxwdp],
        VectorOp::ConvertFloat => [Xvcvdpsp, Xvcvspdp],
        _ => return None,
    };
    Some(if lanes == Lanes::F32 { single } else { double })
}

/// The record form of a comparison, if the table has it.
pub(super) fn recording(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Vcmpequb => VcmpequbDot,
        Vcmpequh => VcmpequhDot,
        Vcmpequw => VcmpequwDot,
        Vcmpequd => VcmpequdDot,
        Vcmpgtsb => VcmpgtsbDot,
        Vcmpgtsh => VcmpgtshDot,
        Vcmpgtsw => VcmpgtswDot,
        Vcmpgtub => VcmpgtubDot,
        Vcmpgtuh => VcmpgtuhDot,
        Vcmpgtuw => VcmpgtuwDot,
        Vcmpeqfp => VcmpeqfpDot,
        Xvcmpeqsp => XvcmpeqspDot,
        _ => return None,
    })
}
