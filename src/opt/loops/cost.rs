//! What the loop passes weigh: the registers that a loop can spare, and the accesses that an offset makes dearer.

use crate::entity::IdVec;
use crate::lir::cfg::Loop;
use crate::lir::{Op, Shape, Value};
use crate::opt::stage::Subject;

/// How far after a load its byte swap is looked for.
const SWAP_DISTANCE: u32 = 3;

/// An estimate of register pressure, made for each loop when it is first asked for.
#[derive(Default)]
pub(super) struct Pressure {
    spare: IdVec<Loop, Option<i32>>,
    counted_for: IdVec<Value, Option<Loop>>,
}

impl Pressure {
    pub fn reset(&mut self, subject: Subject<'_>) {
        self.spare.reset(subject.flow.loops.all().len(), None);
        self.counted_for.clear();
    }

    /// How many more integers can stay in registers all round a loop. A pass takes off those that it adds.
    pub fn spare(&mut self, Subject { function, flow, target, .. }: Subject<'_>, of: Loop) -> &mut i32 {
        self.spare[of].get_or_insert_with(|| {
            let (facts, (all, preserved)) = (flow.facts[of], target.traits().registers);
            let temporaries = (2 + facts.size as i32 / 8).min(all / 3);
            let mut spare = if facts.has_call { preserved } else { all - temporaries };
            let params = function.params(flow.loops.header(of));
            spare -=
                params.filter(|&param| flow.uses.is_live(param) && function.type_of(param).is_int()).count() as i32;
            self.counted_for.grow(function.insts.len(), None);
            // What only rare blocks use can wait in memory.
            for &block in flow.members(of).iter().filter(|&&block| flow.frequencies.of(block) > facts.entries) {
                flow.each_use(function, block, |value| {
                    let is_held = function.insts[value].op != Op::Const && function.type_of(value).is_int();
                    if is_held && flow.is_outside(value, of) && self.counted_for[value].replace(of) != Some(of) {
                        spare -= 1;
                    }
                });
            }
            spare
        })
    }
}

/// Whether a load or store has only an indexed form, as PowerPC's have for a vector or with a byte swap.
pub(super) fn is_indexed_only(Subject { function, target, .. }: Subject<'_>, access: Value) -> bool {
    let inst = &function.insts[access];
    let is_swap = |value: Value| function.insts.get(value).filter(|swap| swap.op == Op::ByteSwap);
    let is_swapped = || match inst.op.shape() {
        Shape::Store(None) => is_swap(inst.args[0]).is_some(),
        Shape::Store(_) => {
            let shift = &function.insts[inst.args[0]];
            matches!(shift.op, Op::Shr | Op::ShrU) && is_swap(shift.args[0]).is_some()
        }
        _ => (1..=SWAP_DISTANCE).any(|n| is_swap(Value(access.0 + n)).is_some_and(|swap| swap.args[0] == access)),
    };
    target.traits().reverses && (inst.ty.is_vector() || is_swapped())
}
