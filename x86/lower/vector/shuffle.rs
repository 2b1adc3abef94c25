//! Shuffles with a constant pattern. One instruction does the common ones, and from SSSE3 on `pshufb` does any.

use super::{Cx, Source};
use crate::lir::{Inst, Lanes, Pattern, Shuffle, Value};
use crate::target::Features;
use crate::x86::table::Opcode;

pub(super) fn is_possible(features: Features, shuffle: &Shuffle) -> bool {
    Opcode::Pshufb.is_in(features) || single_instruction(features, shuffle).is_some()
}

pub(super) fn lower(cx: &mut Cx<'_>, inst: &Inst) {
    use Opcode::*;
    let (shuffle, to) = (cx.function.shuffle(inst).expect("legalisation leaves only constants"), cx.result());
    let Some((opcode, imm, [x, y])) = single_instruction(cx.features, &shuffle) else { return any(cx, shuffle) };
    let mut source = |value| Source::from(cx.vreg(value)).with(imm);
    let (changed, source) = match opcode {
        Pshufd | Pshuflw | Pshufhw => (None, source(x)),
        PsrldqImm => (Some(x), Source::immediate(imm)),
        PslldqImm => (Some(y), Source::immediate(imm)),
        Palignr => (Some(y), source(x)),
        _ => (Some(x), source(y)),
    };
    match changed.map(|value| cx.vreg(value)) {
        Some(changed) => cx.sse(to, opcode, changed, source),
        None => cx.sse_from(to, opcode, source),
    }
}

/// Each source gives its own bytes, and zeros for the rest.
fn any(cx: &mut Cx<'_>, shuffle: Shuffle) {
    let (to, picks) = (cx.result(), shuffle.pattern.0);
    let operands = |cx: &mut Cx<'_>, source: u8| {
        let own = Pattern(picks.map(|pick| if pick / 16 == source { pick % 16 } else { 0x80 }));
        [cx.vreg(shuffle.sources[usize::from(source)]), cx.constant(own.bits())]
    };
    if shuffle.has_one_source() || shuffle.fills_with_zeros {
        let [x, picks] = operands(cx, 0);
        return cx.sse(to, Opcode::Pshufb, x, picks);
    }
    let [first, second] = [0, 1].map(|source| {
        let [x, picks] = operands(cx, source);
        cx.sse_step(Opcode::Pshufb, x, picks)
    });
    cx.sse(to, Opcode::Por, first, second);
}

/// An instruction that does `shuffle`, with its immediate and its sources.
fn single_instruction(features: Features, shuffle: &Shuffle) -> Option<(Opcode, i32, [Value; 2])> {
    use Opcode::*;
    let wanted = shuffle.pattern;
    // Two bits choose each of four lanes from `first` on, within their own four. The other lanes stay.
    let by_fields = |opcode, lanes: Lanes, first: usize, from_second: usize| {
        let field = |lane: usize| wanted.lane(lanes, lane) % 4;
        let source = |lane: usize| {
            if lane / 4 * 4 == first { first + field(lane) + usize::from(lane >= from_second) * 4 } else { lane }
        };
        (
            opcode,
            (0..4).map(|lane| field(first + lane) << (2 * lane)).sum::<usize>() as i32,
            Pattern::of_lanes(lanes, source),
        )
    };
    let interleavings =
        [[Punpcklbw, Punpckhbw], [Punpcklwd, Punpckhwd], [Punpckldq, Punpckhdq], [Punpcklqdq, Punpckhqdq]];
    let interleavings = interleavings.into_iter().zip(Lanes::ALL).flat_map(|([low, high], &lanes)| {
        [(low, 0, Pattern::interleaving(lanes, false)), (high, 0, Pattern::interleaving(lanes, true))]
    });
    let (start, end) = (wanted.lane(Lanes::I8, 0), (wanted.lane(Lanes::I8, 15) + 1) % 16);
    let shifts =
        [(PsrldqImm, start as i32, Pattern::window(start)), (PslldqImm, 16 - end as i32, Pattern::window(end))];
    let is_second = |half: usize| usize::from(wanted.0[2 * half] >= 16);
    let blended = (0..8).map(|half| is_second(half) << half).sum::<usize>() as i32;
    let others = [
        by_fields(Shufps, Lanes::I32, 0, 2),
        (Pblendw, blended, Pattern::of_lanes(Lanes::I16, |half| half + 8 * is_second(half))),
        (Palignr, start as i32, Pattern::window(start)),
    ];
    let permutations = [
        by_fields(Pshufd, Lanes::I32, 0, 8),
        by_fields(Pshuflw, Lanes::I16, 0, 8),
        by_fields(Pshufhw, Lanes::I16, 4, 8),
    ];
    let candidates = permutations.into_iter().chain(interleavings).chain(shifts).chain(others);
    candidates.filter(|candidate| candidate.0.is_in(features)).find_map(|(opcode, imm, pattern)| {
        let sources = shuffle.matches(pattern)?;
        // A shift brings in zeros, so it serves only if that source is zero.
        let is_zero = |source: usize| shuffle.fills_with_zeros && sources[source] == shuffle.sources[1];
        let suits = opcode != PsrldqImm && opcode != PslldqImm || is_zero(usize::from(opcode == PsrldqImm));
        suits.then_some((opcode, imm, sources))
    })
}
