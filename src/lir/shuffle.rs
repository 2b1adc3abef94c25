//! A shuffle whose pattern is constant, as folding, legalisation and the back ends match it.

#![cfg_attr(feature = "only-750", allow(dead_code, reason = "no back end selects shuffles"))]

use core::array::from_fn;

use super::{Function, Inst, Lanes, Value, VectorOp};

/// For each byte of a result, the byte that it comes from: of the first source below 16, and else of the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern(pub [u8; 16]);

impl Pattern {
    pub const REVERSAL: Pattern = Pattern([15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]);

    /// Moves whole lanes. The second source's are numbered on from the first's.
    pub fn of_lanes(lanes: Lanes, source: impl Fn(usize) -> usize) -> Pattern {
        let size = lanes.bytes();
        Pattern(from_fn(|byte| (source(byte / size) * size + byte % size) as u8))
    }

    /// The lower half of the lanes of each source, or the upper, in turn.
    pub fn interleaving(lanes: Lanes, is_high: bool) -> Pattern {
        let first = usize::from(is_high) * lanes.count() / 2;
        Pattern::of_lanes(lanes, |lane| first + lane / 2 + lane % 2 * lanes.count())
    }

    /// The sixteen bytes from `first` on.
    pub fn window(first: usize) -> Pattern {
        Pattern::of_lanes(Lanes::I8, |byte| first + byte)
    }

    /// The first source, but for lane number `index`, which is lane number `from` of the second.
    pub fn inserting(lanes: Lanes, index: usize, from: usize) -> Pattern {
        Pattern::of_lanes(lanes, |lane| if lane == index { lanes.count() + from } else { lane })
    }

    /// As the third operand of a shuffle.
    pub fn bits(self) -> u128 {
        u128::from_le_bytes(self.0)
    }

    /// The lane of its source that lane number `index` starts in.
    pub fn lane(self, lanes: Lanes, index: usize) -> usize {
        usize::from(self.0[index * lanes.bytes()] % 16) / lanes.bytes()
    }
}

/// `S` names a source: a value, or a virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shuffle<S = Value> {
    /// If only one is read, both are that one, and the pattern names the first.
    pub sources: [S; 2],
    pub pattern: Pattern,
    /// The second source is zero, so any of its bytes serves for any other.
    pub fills_with_zeros: bool,
}

impl<S: Copy + PartialEq> Shuffle<S> {
    pub fn new([x, y]: [S; 2], Pattern(picks): Pattern) -> Shuffle<S> {
        let picks = picks.map(|pick| pick % 32);
        let first = if picks.iter().any(|&pick| pick < 16) { x } else { y };
        let second = if picks.iter().any(|&pick| pick >= 16) { y } else { x };
        let pattern = Pattern(picks.map(|pick| if first == second { pick % 16 } else { pick }));
        Shuffle { sources: [first, second], pattern, fills_with_zeros: false }
    }

    pub fn has_one_source(&self) -> bool {
        self.sources[0] == self.sources[1]
    }

    /// The sources for which an instruction with this `pattern` does the same.
    pub fn matches(&self, pattern: Pattern) -> Option<[S; 2]> {
        let agrees = |order: [usize; 2]| {
            self.pattern.0.iter().zip(pattern.0).all(|(&wanted, pick)| {
                let given = 16 * order[usize::from(pick / 16)] as u8 + pick % 16;
                given == wanted || self.fills_with_zeros && given.min(wanted) >= 16
            })
        };
        let order = [[0, 0], [0, 1], [1, 0]].into_iter().find(|&order| agrees(order))?;
        Some(order.map(|source| self.sources[source]))
    }

    /// This after the `inners` that make any of its sources, as one shuffle, unless there is none or that has three sources.
    pub fn after(&self, inners: [Option<Shuffle<S>>; 2]) -> Option<Shuffle<S>> {
        inners[0].or(inners[1])?;
        let bytes: [(S, u8); 16] = from_fn(|byte| {
            let direct = self.origin(byte);
            inners[usize::from(self.pattern.0[byte] / 16)].map_or(direct, |inner| inner.origin(direct.1.into()))
        });
        let first = bytes[0].0;
        let second = bytes.iter().find(|byte| byte.0 != first).map_or(first, |byte| byte.0);
        let pattern = Pattern(bytes.map(|(source, byte)| if source == first { byte } else { 16 + byte }));
        bytes.iter().all(|byte| [first, second].contains(&byte.0)).then(|| Shuffle::new([first, second], pattern))
    }

    /// The source of a byte of the result, and its number there.
    pub fn origin(&self, byte: usize) -> (S, u8) {
        let pick = self.pattern.0[byte];
        (self.sources[usize::from(pick / 16)], pick % 16)
    }

    pub fn map<T>(self, rename: impl FnMut(S) -> T) -> Shuffle<T> {
        Shuffle { sources: self.sources.map(rename), pattern: self.pattern, fills_with_zeros: self.fills_with_zeros }
    }
}

impl Function {
    /// What `inst` does, if it is a shuffle with a constant pattern.
    pub(crate) fn shuffle(&self, inst: &Inst) -> Option<Shuffle> {
        let [x, y, mask] = inst.args;
        inst.vector_form().filter(|form| form.0 == VectorOp::Shuffle)?;
        let (picks, is_zero) = (self.vector(mask)?.to_le_bytes(), |source| self.vector(source) == Some(0));
        let shuffle = match is_zero(x) {
            true => Shuffle::new([y, x], Pattern(picks.map(|pick| pick ^ 16))),
            false => Shuffle::new([x, y], Pattern(picks)),
        };
        Some(Shuffle { fills_with_zeros: is_zero(shuffle.sources[1]), ..shuffle })
    }
}
