//! What guard pages make needless: a bounds check whose index cannot pass them, and a probe of memory that is there.

use super::{Range, Ranges, Verdict, Walk};
use crate::lir::{Block, Flags, Function, Inst, Op, Type, Value};
use crate::opt::stage::Subject;

impl Ranges {
    /// Whether `check` bounds an index that is known to be within its slack.
    pub(super) fn is_within_slack(&self, function: &Function, check: &Inst) -> bool {
        let Inst { op: Op::LtU, ty: Type::I32, args: [index, limit, _], .. } = function.insts[check.args[0]] else {
            return false;
        };
        let Some(limit) = function.int(limit).filter(|&limit| limit > 0 && check.slack() > 0) else { return false };
        // A term may have been checked since the sum was made.
        let of_terms = match function.insts[index] {
            Inst { op: Op::Add, args: [x, y, _], .. } => Range::of(Op::Add, Type::I32, self.of(x), self.of(y)),
            _ => None,
        };
        of_terms.into_iter().chain([self.of(index)]).any(|it| it.is_within(0, limit + i64::from(check.slack()) - 1))
    }

    /// Removes a probe of memory that has been reached, and says whether it did. Any other precise access shows its reach.
    #[inline(never)]
    pub(super) fn pass_precise(
        &mut self,
        Subject { function, flow, .. }: Subject<'_>,
        block: Block,
        access: Value,
    ) -> bool {
        let inst = &function.insts[access];
        let Some((base, bytes)) = inst.footprint().filter(|_| self.walk != Walk::First) else { return false };
        let (region, end) = (inst.access().region, inst.access().offset.saturating_add(bytes as i32));
        if self.relations.reach(base, region) < Some(end) {
            self.relations.add_reach(base, region, end, block);
            return false;
        }
        let is_needless = inst.flags.contains(Flags::PROBE) && flow.uses.count(access) == 0;
        if is_needless {
            (self.verdicts[access], self.has_verdicts) = (Some(Verdict::Constant(0)), true);
        }
        is_needless
    }
}
