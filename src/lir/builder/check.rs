//! Checks instructions as a client adds them. The `admits` methods pass nearly all of them in a few comparisons, and
//! the verifier's own rules judge the rest and name the mistake.

use super::Builder;
use crate::entity::{Id, Span};
use crate::lir::{Block, Edge, Flags, Function, Holds, Inst, Mistake, Node, Op, Type, Value, verify};

impl Builder {
    /// Whether `inst` is plainly right, given that its operands must be of these `types`.
    #[inline(always)]
    pub(super) fn admits<const N: usize>(&self, inst: &Inst, types: [Type; N]) -> bool {
        let types = types.as_slice();
        self.is_ready()
            && inst.op.accepts(inst.ty)
            && self.admits_qualifiers(inst)
            && (N < 1 || self.admits_operand(inst.args[0], types[0], inst.holds(0)))
            && (N < 2 || self.admits_operand(inst.args[1], types[1], inst.holds(1)))
            && (N < 3 || self.admits_operand(inst.args[2], types[2], None))
    }

    /// Only an access has a region or can be `const`, so for any other instruction this folds away.
    #[inline(always)]
    fn admits_qualifiers(&self, inst: &Inst) -> bool {
        usize::from(inst.access().region.0) <= self.function.regions.len()
            && (inst.result.is_some() || !inst.flags.contains(Flags::CONST))
    }

    /// Whether `terminator` and the function's last `edges` may end the block. If not, the mistake is kept.
    #[inline(always)]
    pub(super) fn check_terminator(&mut self, terminator: &Inst, edges: Span) -> bool {
        let is_plain = match terminator.op {
            Op::Jump => self.is_ready(),
            Op::Branch => self.is_ready() && self.is_at_hand(terminator.args[0], Type::I32),
            Op::Exit => self.is_ready() && self.are_at_hand(&self.function.lists[terminator.list().range()]),
            _ => false,
        };
        let admits = |edge: &Edge| {
            let takes_nothing = self.function.blocks.get(edge.to).is_some_and(|block| block.params.is_empty());
            takes_nothing && edge.args.is_empty() && edge.to != Function::ENTRY
        };
        let are_plain = edges.len() <= 2 && self.function.edges[edges.start as usize..].iter().all(admits);
        (is_plain || self.check(terminator)) && (are_plain || self.check_edges(edges))
    }

    /// After a mistake no instruction may come, since the folder trusts what has been kept.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        self.open && self.error.is_none()
    }

    /// Whether `value` is plainly a `ty` that may be used here, as anything but a variable.
    #[inline(always)]
    pub(super) fn is_at_hand(&self, value: Value, ty: Type) -> bool {
        self.admits_operand(value, ty, None)
    }

    /// The same for values of any type.
    #[inline(always)]
    pub(super) fn are_at_hand(&self, values: &[Value]) -> bool {
        let is_at_hand = |node: &Node| node.inst.result.is_some() && self.is_dominated_by(node.home);
        values.iter().all(|value| self.function.insts.nodes().get(value.index()).is_some_and(is_at_hand))
    }

    #[inline(always)]
    fn admits_operand(&self, value: Value, ty: Type, holds: Option<Type>) -> bool {
        match self.function.insts.nodes().get(value.index()) {
            Some(node) if node.inst.result == Some(ty) => {
                self.is_dominated_by(node.home) || self.is_noted(&node.inst, holds)
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn is_dominated_by(&self, home: Block) -> bool {
        home == Function::ENTRY || home == self.current || self.cse.scopes.dominates_current(home)
    }

    /// Whether a [distant use](Self::note_distant_use) of `inst` would tell nothing new.
    #[inline(always)]
    fn is_noted(&self, inst: &Inst, holds: Option<Type>) -> bool {
        if inst.op != Op::Slot {
            return self.has_doubts;
        }
        let known = self.function.slots[inst.slot()].holds;
        known == Holds::Bytes || holds.is_some_and(|ty| known == Holds::Variable(ty))
    }

    /// Whether `inst` may come next. If not, the mistake is kept.
    #[inline(never)]
    pub(super) fn check(&mut self, inst: &Inst) -> bool {
        let verdict = if self.is_ready() {
            verify::check_instruction(&self.function, inst)
        } else {
            Err(Mistake::BlockEnded(self.current))
        };
        if let Err(mistake) = verdict {
            self.fail(mistake);
            return false;
        }
        match inst.op.arity() {
            Some(arity) => (0..arity).for_each(|position| self.note_use(inst.args[position], || inst.holds(position))),
            None => self.note_uses(inst.list()),
        }
        true
    }

    #[inline(never)]
    fn check_edges(&mut self, edges: Span) -> bool {
        if let Err(mistake) = verify::check_edges(&self.function, edges) {
            self.fail(mistake);
            return false;
        }
        edges.range().for_each(|edge| self.note_uses(self.function.edges[edge].args));
        true
    }

    #[inline(always)]
    fn note_uses(&mut self, list: Span) {
        for index in list.range() {
            self.note_use(self.function.lists[index], || None);
        }
    }

    #[inline(always)]
    fn note_use(&mut self, value: Value, holds: impl FnOnce() -> Option<Type>) {
        if !self.cse.scopes.dominates_current(self.function.insts.node(value).home) {
            self.note_distant_use(value, holds());
        }
    }

    /// Notes a use of a slot, or of a value that may not have been defined on every path here.
    #[inline(never)]
    fn note_distant_use(&mut self, value: Value, holds: Option<Type>) {
        if self.function.insts[value].op == Op::Slot {
            self.note_slot_use(value, holds);
        } else {
            self.has_doubts = true;
        }
    }
}
