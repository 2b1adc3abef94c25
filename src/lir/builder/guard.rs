//! Guards. One that only exits is a single instruction, and any other is a branch to a cold block.

use super::Builder;
use crate::entity::Span;
use crate::lir::{Block, Edge, Flags, Inst, Likelihood, Op, Type, Value};

impl Builder {
    /// Leaves through [`exit`](Builder::exit) `number` if `condition` is not zero, which is rare, and otherwise carries on.
    pub fn exit_if(&mut self, condition: Value, number: u32, values: &[Value]) {
        self.emit_guard(condition, Flags::UNLIKELY, number, values);
    }

    /// The same if `condition` is zero.
    pub fn exit_unless(&mut self, condition: Value, number: u32, values: &[Value]) {
        self.emit_guard(condition, Flags::LIKELY, number, values);
    }

    /// Carries on while `condition` is not zero. Otherwise runs the cold code that `otherwise` builds, which
    /// usually ends in an [`exit`](Builder::exit). If it does not end, it rejoins.
    pub fn guard(&mut self, condition: Value, otherwise: impl FnOnce(&mut Builder)) {
        let (from, tag, cold, next) = (self.current, self.tag, self.block(), self.block());
        self.branch(condition, next, cold, Likelihood::Likely);
        self.start_cold(cold, from);
        otherwise(self);
        if !self.merge_lone_exit(from, cold, next) {
            self.start_private(next, from);
        }
        self.set_tag(tag);
    }

    /// The result of an [`Op::AddOverflow`] or its like, with a [`guard`](Builder::guard) that it fits.
    pub fn guard_overflow(&mut self, op: Op, x: Value, y: Value, otherwise: impl FnOnce(&mut Builder)) -> Value {
        let (from, tag, cold, next) = (self.current, self.tag, self.block(), self.block());
        let result = self.end_with_overflow(op, [x, y], [cold.into(), next.into()], Likelihood::Unlikely);
        self.start_cold(cold, from);
        otherwise(self);
        self.start_private(next, from);
        self.set_tag(tag);
        result
    }

    fn emit_guard(&mut self, condition: Value, flags: Flags, number: u32, values: &[Value]) {
        let (start, lists) = (self.function.lists.len(), &mut self.function.lists);
        lists.push(condition);
        let end = Span::append(lists, values.iter().copied()).end;
        let guard =
            Inst { flags, ..Inst::with_list(Op::Guard, None, Span { start: start as u32, end }, number.into()) };
        if self.is_ready() && self.is_at_hand(condition, Type::I32) && self.are_at_hand(values) {
            self.simplify_and_push(guard);
        } else {
            self.emit(guard);
        }
    }

    fn start_cold(&mut self, cold: Block, from: Block) {
        self.start_private(cold, from);
        self.mark_cold();
    }

    /// If `cold` holds only an exit, makes that and the branch that ends `from` one instruction, and carries on in `from`.
    fn merge_lone_exit(&mut self, from: Block, cold: Block, next: Block) -> bool {
        let function = &mut self.function;
        if self.error.is_some() || self.open || self.current != cold || function.blocks.len() != next.0 as usize + 1 {
            return false;
        }
        let (branch, last) = (function.terminator(from), function.terminator(cold));
        let (test, exit) = (function.insts[branch], function.insts[last]);
        let is_lone = exit.op == Op::Exit && function.body(cold).next() == Some(last);
        if !is_lone || test.op != Op::Branch || function.tag(branch) != function.tag(last) {
            return false;
        }
        function.lists.insert(exit.list().start as usize, test.args[0]);
        let list = Span { end: exit.list().end + 1, ..exit.list() };
        // Constants that the exit passes lie between the two, so the branch gives way to one more.
        function.insts[branch] = Inst::new(Op::Const, Type::I32, &[]);
        function.insts[last] = Inst { flags: test.flags, ..Inst::with_list(Op::Guard, None, list, exit.imm) };
        function.forms.insert(Op::Guard, Type::I32);
        function.edges.truncate(function.blocks[from].edges.start as usize);
        function.started.pop();
        function.blocks.pop();
        function.blocks.pop();
        self.cse.scopes.remove_guard_blocks();
        (self.current, self.open) = (from, true);
        true
    }

    /// Emits the `guard`, whose operands are this function's, as a branch to a cold block. Gives that block's exit to `leave`.
    pub(crate) fn expand_guard(&mut self, guard: &Inst, leave: impl FnOnce(&mut Builder, Inst)) {
        let (list, from) = (guard.list(), self.current);
        let condition = self.function.lists[list.start as usize];
        if self.function.int(condition).is_some_and(|known| (known != 0) != guard.exits_if_set()) {
            return;
        }
        let (cold, next) = (self.block(), self.block());
        let ways = if guard.exits_if_set() { [cold, next] } else { [next, cold] };
        let edges = Span::append(&mut self.function.edges, ways.map(|to| Edge { to, args: Span::default() }));
        self.close(Inst { flags: guard.flags, ..Inst::new(Op::Branch, Type::I32, &[condition]) }, edges);
        self.start_below(cold, from, Some(from));
        self.mark_cold();
        leave(self, Inst::with_list(Op::Exit, None, Span { start: list.start + 1, ..list }, guard.imm));
        self.start_below(next, from, Some(from));
        self.function.blocks[next].cold = self.function.blocks[from].cold;
    }
}
