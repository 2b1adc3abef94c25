//! Loads and stores of vectors.

use super::{Cx, shuffle};
use crate::codegen::vcode::{Operand, VReg};
use crate::lir::{Access, Datum, Flags, Inst, Lanes, Op, Pattern, Shuffle, Type, Value, VectorOp};
use crate::ppc::Opcode;
use crate::ppc::lower::memory::{any_access, indexed_access};
use crate::ppc::op::PpcOp;
use crate::target::{Endian, Features, Target};

/// What loads or stores a vector that is aligned. `lvx` and `stvx` ignore the low four bits of the address.
pub(in crate::ppc) fn mover(target: Target, op: Op) -> Opcode {
    let has_offsets = target.features().contains(Features::POWER9);
    let [load, store] = if has_offsets { [Opcode::Lxv, Opcode::Stxv] } else { [Opcode::Lvx, Opcode::Stvx] };
    if op == Op::Load { load } else { store }
}

/// How an access is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// One instruction does it.
    Whole,
    /// Little-endian POWER8's instruction exchanges the two doublewords.
    Exchanged,
    /// AltiVec picks a load's bytes out of the aligned blocks that hold its first and its last.
    Picked,
}

fn is_aligned(cx: &Cx<'_>, inst: &Inst) -> bool {
    inst.flags.contains(Flags::ALIGNED) || cx.function.stays_within_slot(inst) && inst.access().offset % 16 == 0
}

fn way(cx: &Cx<'_>, inst: &Inst) -> Way {
    match (cx.has(Features::POWER8), cx.target.endian()) {
        _ if is_aligned(cx, inst) || cx.has(Features::POWER9) => Way::Whole,
        (true, Endian::Big) => Way::Whole,
        (true, Endian::Little) => Way::Exchanged,
        (false, _) => Way::Picked,
    }
}

fn exchange() -> Pattern {
    Pattern::of_lanes(Lanes::I64, |lane| lane ^ 1)
}

pub(super) fn load(cx: &mut Cx<'_>, inst: &Inst) {
    let result = cx.result();
    match way(cx, inst) {
        Way::Whole => access(cx, inst, result.defined()),
        Way::Exchanged => load_exchanged(cx, result, inst, Pattern::window(0)),
        Way::Picked => pick(cx, result, inst, 16, false),
    }
}

/// Lowers `shuffle` together with the load that is its one source, if that has a shuffle of its own to join it to.
pub(super) fn load_shuffled(cx: &mut Cx<'_>, to: VReg, shuffle: Shuffle) -> bool {
    let source = shuffle.sources[0];
    let Some(load) = cx.sinkable(source, Op::Load).filter(|_| shuffle.has_one_source() && cx.fuses()) else {
        return false;
    };
    match way(cx, load) {
        Way::Exchanged => cx.on_behalf_of(Some(source), |cx| load_exchanged(cx, to, load, shuffle.pattern)),
        Way::Picked if shuffle.pattern == Pattern::REVERSAL => {
            cx.on_behalf_of(Some(source), |cx| pick(cx, to, load, 16, true))
        }
        _ => return false,
    }
    true
}

/// A splat of a little-endian word from memory, or a vector whose lowest lanes are replaced by such words. AltiVec picks
/// them as it does a whole vector's bytes, since the way through a GPR would wait for a store.
#[derive(Clone, Copy)]
pub(super) struct LoadedLanes {
    first: Value,
    /// The load of the next word, where a 64-bit lane is a pair.
    second: Option<Value>,
    bytes: u8,
    /// What makes the result from the picked bytes and the `rest`.
    pub pattern: Pattern,
    pub rest: Option<Value>,
}

impl LoadedLanes {
    pub fn of(cx: &Cx<'_>, inst: &Inst) -> Option<LoadedLanes> {
        let ((op, lanes), [x, y, z]) =
            (inst.vector_form().filter(|_| cx.fuses() && !cx.has(Features::POWER8))?, inst.args);
        let load = |word| {
            let load = cx.fusable(word, Op::ByteSwap).filter(|_| lanes.bytes() >= 4)?.args[0];
            cx.sinkable(load, Op::Load).filter(|load| !load.flags.contains(Flags::VOLATILE)).map(|_| load)
        };
        let (first, second, rest) = match (op, cx.function.lane_index(z, lanes)) {
            (VectorOp::Splat, _) => (load(x)?, None, None),
            (VectorOp::Replace, Some(0)) => (load(y)?, None, Some(x)),
            (VectorOp::Replace, Some(1)) if lanes == Lanes::I32 => {
                let (VectorOp::Replace, Lanes::I32, [rest, low, index]) = cx.fusable_vector(x)? else { return None };
                let (first, second) = (load(low).filter(|_| cx.function.int(index) == Some(0))?, load(y)?);
                let [low, high] = [first, second].map(|load| &cx.function.insts[load]);
                let follows =
                    low.args[0] == high.args[0] && low.access().offset.checked_add(4) == Some(high.access().offset);
                (first, Some(follows.then_some(second)?), Some(rest))
            }
            _ => return None,
        };
        let bytes = (lanes.bytes() as u8) << u8::from(second.is_some());
        let pick = |byte: u8| if rest.is_some() && byte >= bytes { 16 + byte } else { 15 - byte % bytes };
        Some(LoadedLanes { first, second, bytes, pattern: Pattern(Pattern::window(0).0.map(pick)), rest })
    }

    /// Gives a register that has the bytes at its most significant end.
    pub fn pick(self, cx: &mut Cx<'_>) -> VReg {
        let (picked, load) = (cx.temp(Type::V128), &cx.function.insts[self.first]);
        self.second.inspect(|&second| cx.sink(second));
        cx.on_behalf_of(Some(self.first), |cx| pick(cx, picked, load, self.bytes, false));
        picked
    }
}

fn load_exchanged(cx: &mut Cx<'_>, to: VReg, load: &Inst, then: Pattern) {
    let loaded = cx.temp(Type::V128);
    access(cx, load, loaded.defined());
    shuffle::fixed(cx, to, Shuffle::new([loaded; 2], Pattern(then.0.map(|pick| pick ^ 8))));
}

/// The complement of what `lvsr` gives is what `lvsl` gives, in reverse order.
fn pick(cx: &mut Cx<'_>, to: VReg, load: &Inst, bytes: u8, reverses: bool) {
    let ([first, last, order], access) = ([Type::V128; 3].map(|ty| cx.temp(ty)), load.access());
    let (base, start, end) = ends(cx, load.args[0], access.offset, bytes - 1);
    let at = |cx: &mut Cx<'_>, op, to: VReg, index: Option<VReg>| {
        cx.push_all(op, [to.defined(), base.used()].into_iter().chain(index.map(VReg::used)));
    };
    at(cx, PpcOp::Indexed(Opcode::Lvx, access), first, start);
    at(cx, PpcOp::Indexed(Opcode::Lvx, access), last, Some(end));
    at(cx, PpcOp::Indexed(if reverses { Opcode::Lvsr } else { Opcode::Lvsl }, Access::at(0)), order, start);
    let order = if reverses { cx.vector_step(Opcode::Vnor, &[order, order], &[]) } else { order };
    cx.vector_inst(to, Opcode::Vperm, &[first, last, order], &[]);
}

/// A register, and those to add to it for the first and the `last` of the bytes at `offset` from `base`.
fn ends(cx: &mut Cx<'_>, base: Value, offset: i32, last: u8) -> (VReg, Option<VReg>, VReg) {
    if let Some(&Inst { args: [x, y, _], .. }) = cx.fusable(base, Op::Add).filter(|_| offset == 0) {
        let [x, y] = [x, y].map(|term| cx.reg(term));
        return (x, Some(y), cx.step(Opcode::Addi, &[y], &[last.into()]));
    }
    let mut constant = |byte: i64| cx.constant(Datum::pointer(cx.target, (i64::from(offset) + byte) as u64));
    let (start, end) = ((offset != 0).then(|| constant(0)), constant(last.into()));
    (cx.reg(base), start, end)
}

pub(super) fn store(cx: &mut Cx<'_>, inst: &Inst) {
    let value = inst.args[0];
    if way(cx, inst) == Way::Whole {
        let from = cx.vreg(value);
        return access(cx, inst, from.used());
    }
    // Legalisation has left AltiVec only aligned stores.
    let joined = cx.fusable_vector(value).and_then(|_| cx.function.shuffle(&cx.function.insts[value]));
    let Shuffle { sources, pattern, .. } = joined.unwrap_or(Shuffle::new([value; 2], Pattern::window(0)));
    let (exchanged, sources) = (cx.temp(Type::V128), sources.map(|source| cx.vreg(source)));
    shuffle::fixed(
        cx,
        exchanged,
        Shuffle::new(sources, Pattern(exchange().0.map(|byte| pattern.0[usize::from(byte)]))),
    );
    access(cx, inst, exchanged.used());
}

fn access(cx: &mut Cx<'_>, inst: &Inst, data: Operand) {
    let ((base, _), access) = (inst.footprint().expect("it is an access"), inst.access());
    let choose = |load, store| if inst.op == Op::Load { load } else { store };
    if cx.has(Features::POWER9) {
        any_access(cx, [mover(cx.target, inst.op), choose(Opcode::Lxvx, Opcode::Stxvx)], data, base, access);
    } else if !is_aligned(cx, inst) {
        indexed_access(cx, choose(Opcode::Lxvd2x, Opcode::Stxvd2x), data, base, access);
    } else {
        // A slot's address is made once for a loop, as a constant is.
        indexed_access(cx, mover(cx.target, inst.op), data, base, access);
    }
}
