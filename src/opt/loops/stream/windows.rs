//! The loads of a stream that are picked out of aligned blocks, by a pattern that is made once before the loop.
//!
//! AltiVec reads unaligned bytes no other way. In a loop that only loads, neighbouring words that go into vectors are
//! also read together.

use alloc::vec::Vec;
use core::array::from_fn;

use super::{LoopPlan, MAX_FACTOR, Role, Site, VECTOR_BYTES};
use crate::entity::sort_by;
use crate::lir::{Flags, Op, Pattern, Type, Value, VectorOp};
use crate::opt::stage::Subject;
use crate::target::{Endian, Features};

/// Up to 16 bytes of a stream, in the lanes of a vector.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub stream: usize,
    pub offset: i64,
    pub bytes: i64,
    /// The loads of its first byte and of its last, which a fault is blamed on.
    pub ends: [Value; 2],
    /// The first byte is in the last lane.
    pub is_reversed: bool,
    /// The window that starts where it ends, if that may be read as early.
    pub next: Option<usize>,
}

/// A vector that is a shuffle of a window and of any `rest`.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub window: usize,
    pub rest: Option<Value>,
    pub pattern: Pattern,
}

/// A load whose bytes go nowhere but into one vector.
#[derive(Clone, Copy)]
struct Piece {
    site: Site,
    iteration: usize,
    bytes: i64,
    swap: Option<Value>,
    /// The load itself, a splat, or the replacement of a lane.
    vector: Value,
    /// What a replacement keeps the other lanes of, and its own lane.
    within: Option<(Value, usize)>,
}

impl Piece {
    fn of(subject: Subject<'_>, site: Site) -> Option<Piece> {
        let Subject { function, flow, .. } = subject;
        let load = Some(&function.insts[site.access]).filter(|inst| inst.op == Op::Load)?;
        let whole =
            Piece { site, iteration: 0, bytes: load.ty.bytes().into(), swap: None, vector: site.access, within: None };
        if load.ty == Type::V128 {
            return (!load.flags.contains(Flags::ALIGNED)).then_some(whole);
        }
        let only_user = |value| {
            let mut body = flow.uses.live(function, flow.home(value));
            body.find(|(_, inst)| function.operands_of(inst).contains(&value)).filter(|_| flow.uses.count(value) == 1)
        };
        let user = only_user(site.access).filter(|_| load.ty.is_int())?;
        let swap = (user.1.op == Op::ByteSwap).then_some(user.0);
        let (vector, inst) = swap.map_or(Some(user), only_user)?;
        let within = match inst.vector_form().filter(|form| form.1.bytes() == load.ty.bytes() as usize)? {
            (VectorOp::Splat, _) => None,
            (VectorOp::Replace, lanes) => Some((inst.args[0], function.lane_index(inst.args[2], lanes)?)),
            _ => return None,
        };
        Some(Piece { swap, vector, within, ..whole })
    }

    /// The shuffle that makes its vector from `window`.
    fn pattern(&self, window: &Window, endian: Endian) -> Pattern {
        let (size, start) = (self.bytes as usize, (self.site.offset - window.offset) as usize);
        let is_little = self.swap.is_some() != (endian == Endian::Little);
        Pattern(from_fn(|byte| {
            let at = start + if is_little { byte % size } else { size - 1 - byte % size };
            let is_kept = self.within.is_some_and(|(_, lane)| byte / size != lane);
            (if is_kept {
                16 + byte
            } else if window.is_reversed {
                15 - at
            } else {
                at
            }) as u8
        }))
    }
}

/// How many iterations a round needs for the streams that could have windows, or aligned stores, to keep their alignment.
pub(super) fn factor(subject: Subject<'_>, plan: &LoopPlan, sites: &[Site], is_quiet: bool) -> i64 {
    let may_gain = |site: &&Site| {
        subject.function.insts[site.access].ty == Type::V128
            || (is_quiet || needs_windows(subject)) && Piece::of(subject, **site).is_some()
    };
    let needed = |site: &Site| VECTOR_BYTES >> plan.streams[site.stream].stride.trailing_zeros().min(4);
    sites.iter().filter(may_gain).map(needed).filter(|&factor| factor <= MAX_FACTOR).max().unwrap_or(1)
}

fn needs_windows(subject: Subject<'_>) -> bool {
    !subject.target.features().contains(Features::POWER8)
}

/// Gives `plan` its windows. Only in a loop that `is_quiet`, with no store or trap, may a load be made early.
pub(super) fn choose(subject: Subject<'_>, plan: &mut LoopPlan, sites: &[Site], is_quiet: bool) {
    let mut pieces = Vec::new();
    for piece in
        sites.iter().filter(|site| plan.keeps_alignment(site.stream)).filter_map(|&site| Piece::of(subject, site))
    {
        pieces.extend((0..plan.roles.len()).map(|iteration| {
            let offset = piece.site.offset + iteration as i64 * plan.streams[piece.site.stream].stride;
            Piece { site: Site { offset, ..piece.site }, iteration, ..piece }
        }));
    }
    let place = |piece: &Piece| (piece.site.stream, piece.site.offset);
    sort_by(&mut pieces, |a, b| place(a) < place(b));
    let qualifiers = |load: Value| subject.function.insts[load].access().with_offset(0);
    while !pieces.is_empty() {
        let mut run = Vec::from([pieces.remove(0)]);
        let (Site { access, stream, offset }, mut bytes) = (run[0].site, run[0].bytes);
        while let Some(next) = pieces.iter().position(|piece| {
            is_quiet
                && place(piece) == (stream, offset + bytes)
                && bytes + piece.bytes <= VECTOR_BYTES
                && qualifiers(piece.site.access) == qualifiers(access)
        }) {
            bytes += pieces[next].bytes;
            run.push(pieces.remove(next));
        }
        if run.len() > 1 || needs_windows(subject) {
            let (ends, is_reversed) = ([access, run[run.len() - 1].site.access], is_wanted_reversed(subject, access));
            add(subject, plan, Window { stream, offset, bytes, ends, is_reversed, next: None }, &run);
        }
    }
    for index in (0..plan.windows.len()).filter(|_| is_quiet) {
        let Window { stream, offset, bytes, ends, .. } = plan.windows[index];
        plan.windows[index].next = plan.windows.iter().position(|next| {
            (next.stream, next.offset, bytes) == (stream, offset + bytes, VECTOR_BYTES)
                && qualifiers(next.ends[0]) == qualifiers(ends[1])
        });
    }
}

/// Whether `load` is of a big-endian vector that is used as it is. A shuffle takes either order for nothing.
fn is_wanted_reversed(Subject { function, flow, target, .. }: Subject<'_>, load: Value) -> bool {
    let shuffles = flow.uses.live(function, flow.home(load)).filter(|(_, inst)| function.shuffle(inst).is_some());
    let shuffled = shuffles.flat_map(|(_, inst)| inst.args).filter(|&source| source == load).count();
    function.type_of(load) == Type::V128 && target.endian() == Endian::Big && shuffled < flow.uses.count(load) as usize
}

fn add(subject: Subject<'_>, plan: &mut LoopPlan, window: Window, pieces: &[Piece]) {
    for piece in pieces {
        let (roles, number) = (&mut plan.roles[piece.iteration], plan.windows.len());
        let (rest, pattern) = (piece.within.map(|within| within.0), piece.pattern(&window, subject.target.endian()));
        roles.push((piece.site.access, Role::Reads(number)));
        roles.extend(piece.swap.map(|swap| (swap, Role::Dropped)));
        roles.push((piece.vector, Role::Picks(Pick { window: number, rest, pattern })));
    }
    plan.windows.push(window);
}
