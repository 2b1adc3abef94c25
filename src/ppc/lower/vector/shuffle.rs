//! Shuffles. Merges, packs, splats and shifts do the common ones with no constant, and `vperm` does any.

use super::{Cx, memory};
use crate::codegen::vcode::VReg;
use crate::lir::{Inst, Lanes, Pattern, Shuffle, VectorOp};
use crate::ppc::Opcode;

pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    let result = cx.result();
    let Some(shuffle) = cx.function.shuffle(inst) else {
        let ([x, y], picks) = ([0, 1].map(|side| cx.vreg(inst.args[side])), &cx.function.insts[inst.args[2]]);
        let from_the_top = if matches!(picks.vector_form(), Some((VectorOp::Not, _))) {
            cx.vreg(picks.args[0])
        } else {
            let picks = cx.vreg(inst.args[2]);
            cx.vector_step(Opcode::Vnor, &[picks, picks], &[])
        };
        return cx.vector_inst(result, Opcode::Vperm, &[y, x, from_the_top], &[]);
    };
    if !memory::load_shuffled(cx, result, shuffle) && !(0..2).any(|side| of_loaded_lanes(cx, shuffle, side).is_some()) {
        let shuffle = shuffle.map(|source| cx.vreg(source));
        fixed(cx, result, shuffle);
    }
}

/// Lowers `shuffle` together with one of its sources, if all that it takes from that comes from memory.
fn of_loaded_lanes(cx: &mut Cx<'_>, Shuffle { sources, pattern, .. }: Shuffle, side: usize) -> Option<()> {
    cx.fusable_vector(sources[side])?;
    let loaded = memory::LoadedLanes::of(cx, &cx.function.insts[sources[side]])?;
    let mut picks = pattern.0;
    for pick in &mut picks {
        let (is_loaded, byte) = (sources[usize::from(*pick / 16)] == sources[side], *pick % 16);
        *pick =
            if is_loaded { Some(loaded.pattern.0[usize::from(byte)]).filter(|&pick| pick < 16)? } else { 16 + byte };
    }
    let (result, picked) = (cx.result(), loaded.pick(cx));
    let other = if sources[0] == sources[1] { picked } else { cx.vreg(sources[1 - side]) };
    fixed(cx, result, Shuffle::new([picked, other], Pattern(picks)));
    Some(())
}

pub(super) fn fixed(cx: &mut Cx<'_>, to: VReg, shuffle: Shuffle<VReg>) {
    let mut candidates = candidates(shuffle.pattern).filter(|candidate| cx.has(candidate.0.row().needs));
    let found = candidates.find_map(|(opcode, imm, pattern)| Some((opcode, imm, shuffle.matches(pattern)?)));
    drop(candidates);
    match found {
        Some((opcode @ (Opcode::Vspltb | Opcode::Vsplth | Opcode::Vspltw), imm, [x, _])) => {
            cx.vector_inst(to, opcode, &[x], imm.as_slice());
        }
        Some((opcode, imm, [x, y])) => cx.vector_inst(to, opcode, &[y, x], imm.as_slice()),
        None => {
            let ([x, y], picks) = (shuffle.sources, Pattern(shuffle.pattern.0.map(|pick| 31 - pick)));
            let picks = cx.constant(picks.bits());
            cx.vector_inst(to, Opcode::Vperm, &[y, x, picks], &[]);
        }
    }
}

/// The instructions that may do the `wanted` pattern, each with its immediate and the pattern that it then has.
fn candidates(wanted: Pattern) -> impl Iterator<Item = (Opcode, Option<i32>, Pattern)> {
    use Opcode::*;
    let by_width = [
        (Lanes::I8, [Vspltb, Vmrglb, Vmrghb, Vpkuhum]),
        (Lanes::I16, [Vsplth, Vmrglh, Vmrghh, Vpkuwum]),
        (Lanes::I32, [Vspltw, Vmrglw, Vmrghw, Vpkudum]),
    ];
    let whole_lanes = by_width.into_iter().flat_map(move |(lanes, [splat, low, high, pack])| {
        let first = wanted.lane(lanes, 0);
        [
            (splat, Some((lanes.count() - 1 - first) as i32), Pattern::of_lanes(lanes, |_| first)),
            (low, None, Pattern::interleaving(lanes, false)),
            (high, None, Pattern::interleaving(lanes, true)),
            (pack, None, Pattern::of_lanes(lanes, |lane| 2 * lane)),
        ]
    });
    let doublewords = [[0, 0], [0, 1], [1, 0], [1, 1]].into_iter().map(|picks: [usize; 2]| {
        (
            Xxpermdi,
            Some(3 - (picks[0] + 2 * picks[1]) as i32),
            Pattern::of_lanes(Lanes::I64, |lane| 2 * lane + picks[lane]),
        )
    });
    // Zeros may fill either end, so each is tried as the one that tells the distance.
    let starts =
        [wanted.lane(Lanes::I8, 0), (wanted.lane(Lanes::I8, 15) + 1) % 16].into_iter().filter(|&start| start > 0);
    whole_lanes.chain(doublewords).chain(starts.map(|start| (Vsldoi, Some(16 - start as i32), Pattern::window(start))))
}
