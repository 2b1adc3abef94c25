//! Checks instructions as a client adds them. The `admits` methods pass nearly all of them in a few comparisons, and
//! the verifier's own rules judge the rest and name the mistake.

use super::Builder;
use crate::entity::{Id, Span};
use crate::lir::{Edge, Flags, Function, Inst, Mistake, Op, Type, Value, verify};

impl Builder {
    /// Whether `inst` is plainly right, given that its operands must be of these `types`.
    #[inline(always)]
    pub(super) fn admits<const N: usize>(&mut self, inst: &Inst, types: [Type; N]) -> bool {
        let admits = |b: &mut Builder, position: usize| {
            position >= N || b.admits_operand(inst.args[position], types[position % N], || inst.holds(position))
        };
        self.is_ready()
            && inst.op.accepts(inst.ty)
            && self.admits_qualifiers(inst)
            && admits(self, 0)
            && admits(self, 1)
            && admits(self, 2)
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
            Op::Branch => self.is_ready() && self.admits_operand(terminator.args[0], Type::I32, || None),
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

    /// `value`, if it is plainly defined here.
    #[inline(always)]
    pub(super) fn at_hand(&self, value: Value) -> Option<&Inst> {
        let node = self.function.insts.nodes().get(value.index())?;
        (node.home == self.current || self.cse.scopes.dominates_current(node.home)).then_some(&node.inst)
    }

    #[inline(always)]
    pub(super) fn is_at_hand(&self, value: Value, ty: Type) -> bool {
        self.at_hand(value).is_some_and(|inst| inst.result == Some(ty))
    }

    #[inline(always)]
    fn admits_operand(&mut self, value: Value, ty: Type, holds: impl FnOnce() -> Option<Type>) -> bool {
        match self.function.insts.nodes().get(value.index()) {
            Some(node) if node.inst.result == Some(ty) => {
                if node.home != self.current && !self.cse.scopes.dominates_current(node.home) {
                    self.note_distant_use(value, holds());
                }
                true
            }
            _ => false,
        }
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

    /// Keeps the mistake in an instruction that was not admitted, and gives a value to carry on with.
    #[cold]
    pub(super) fn refuse(&mut self, inst: &Inst, suits_method: bool) -> Value {
        if suits_method {
            self.check(inst);
        }
        self.fail(Mistake::WrongMethod { op: inst.op })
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
