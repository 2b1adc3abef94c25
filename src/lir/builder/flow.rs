//! Blocks, and the instructions that end them.

use super::Builder;
use crate::entity::{Id, Span};
use crate::lir::{Block, BlockData, CalleeId, Function, Inst, Likelihood, Mistake, Op, Shape, Type, Value, fold};

/// A block to go to, with the arguments for its parameters. A bare [`Block`] converts into one.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub(super) block: Block,
    pub(super) args: &'a [Value],
}

impl Block {
    /// This block as a destination, with `args` for its parameters.
    pub fn with(self, args: &[Value]) -> Destination<'_> {
        Destination { block: self, args }
    }
}

impl From<Block> for Destination<'_> {
    fn from(block: Block) -> Self {
        block.with(&[])
    }
}

impl Builder {
    /// A new block, to be [started](Builder::start) later.
    pub fn block(&mut self) -> Block {
        self.add_block(Span::default())
    }

    /// A new block that takes values from the edges that lead to it.
    pub fn block_with_params(&mut self, types: &[Type]) -> Block {
        let (block, first) = (Block::new(self.function.blocks.len()), self.function.insts.len());
        for &ty in types {
            self.push_into(block, Inst { imm: block.0.into(), ..Inst::new(Op::Param, ty, &[]) });
        }
        self.add_block(Span::new(first..first + types.len()))
    }

    #[inline(always)]
    fn add_block(&mut self, params: Span) -> Block {
        self.cse.scopes.add_block();
        self.function.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// Parameter number `index` of `block`.
    #[inline]
    pub fn param(&mut self, block: Block, index: usize) -> Value {
        match self.function.blocks.get(block) {
            Some(data) if index < data.params.len() => Value(data.params.start + index as u32),
            _ => self.fail(Mistake::NoSuchArgument(index)),
        }
    }

    /// Goes on in `block`. If the current block has not ended, it falls through.
    pub fn start(&mut self, block: Block) {
        if self.open_block(block) {
            self.cse.scopes.enter_unsealed(block, self.next_value());
        }
    }

    /// Says that the current block seldom runs, so that it goes out of line.
    pub fn mark_cold(&mut self) {
        self.function.blocks[self.current].cold = true;
    }

    /// Whether the current block has yet to end.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Ends the block with a jump.
    pub fn jump<'a>(&mut self, to: impl Into<Destination<'a>>) {
        self.jump_to(to.into());
    }

    fn jump_to(&mut self, to: Destination<'_>) {
        let jump = Inst::new(Op::Jump, Type::I32, &[]);
        if self.is_ready() && self.takes_nothing(to) {
            self.end_plainly(jump, [to.block]);
        } else {
            self.end(jump, [to]);
        }
    }

    /// Whether an edge to `to` is plainly right, and passes nothing.
    #[inline(always)]
    fn takes_nothing(&self, to: Destination<'_>) -> bool {
        let has_no_params = self.function.blocks.get(to.block).is_some_and(|block| block.params.is_empty());
        has_no_params && to.args.is_empty() && to.block != Function::ENTRY
    }

    /// Ends the block by going to `if_true` when `condition` is not zero, else to `if_false`.
    #[inline(always)]
    pub fn branch<'a>(
        &mut self,
        condition: Value,
        if_true: impl Into<Destination<'a>>,
        if_false: impl Into<Destination<'a>>,
        true_is: Likelihood,
    ) {
        let inst = Inst { flags: true_is.flags(), ..Inst::new(Op::Branch, Type::I32, &[condition]) };
        self.end(inst, [if_true.into(), if_false.into()]);
    }

    /// Goes to `to` when `condition` is not zero, and otherwise carries on.
    pub fn jump_if<'a>(&mut self, condition: Value, to: impl Into<Destination<'a>>, likelihood: Likelihood) {
        self.jump_to_if(condition, to.into(), likelihood);
    }

    fn jump_to_if(&mut self, condition: Value, to: Destination<'_>, likelihood: Likelihood) {
        let (from, next) = (self.current, self.add_block(Span::default()));
        let mut branch = Inst { flags: likelihood.flags(), ..Inst::new(Op::Branch, Type::I32, &[condition]) };
        if self.is_ready() && self.takes_nothing(to) && self.is_at_hand(condition, Type::I32) {
            let is_turned = self.simplify.fold && fold::turn_branch(self, &mut branch);
            if self.function.insts[branch.args[0]].op != Op::Const {
                self.end_plainly(branch, if is_turned { [next, to.block] } else { [to.block, next] });
                self.open_new(next);
                return self.cse.scopes.enter_next(next);
            }
        }
        self.branch(condition, to, next, likelihood);
        self.start_next(next, from);
    }

    /// The same when `condition` is zero.
    pub fn jump_unless<'a>(&mut self, condition: Value, to: impl Into<Destination<'a>>, likelihood: Likelihood) {
        let (from, next) = (self.current, self.block());
        self.branch(condition, next, to, likelihood.inverted());
        self.start_next(next, from);
    }

    /// The wrapped result of an [`Op::AddOverflow`] or its like. Goes to `overflow` if the signed result does not
    /// fit, and otherwise carries on.
    pub fn jump_on_overflow<'a>(
        &mut self,
        op: Op,
        x: Value,
        y: Value,
        overflow: impl Into<Destination<'a>>,
        likelihood: Likelihood,
    ) -> Value {
        let (from, next) = (self.current, self.block());
        let result = self.end_with_overflow(op, [x, y], [overflow.into(), next.into()], likelihood);
        self.start_private(next, from);
        result
    }

    /// Ends the block by going to `cases[index]`, or to `default` if the unsigned `index` is past the end.
    pub fn switch(&mut self, index: Value, default: Block, cases: &[Block]) {
        let destinations = [default].into_iter().chain(cases.iter().copied()).map(Destination::from);
        self.end(Inst::new(Op::Switch, Type::I32, &[index]), destinations);
    }

    /// Ends the block by returning `result`, which is a value or `None`.
    pub fn ret(&mut self, result: impl Into<Option<Value>>) {
        let result = result.into();
        if self.function.signature.further.is_empty() {
            self.ret_first(result)
        } else {
            self.ret_all(result.as_slice())
        }
    }

    #[inline(always)]
    pub(super) fn ret_first(&mut self, result: Option<Value>) {
        let ty = self.function.signature.c_result();
        let result = result.map(|result| ty.map_or(result, |ty| self.pass(result, ty)));
        self.leave(Op::Return, result.as_slice(), 0);
    }

    /// Ends the block by leaving through exit `number`, which passes `values` to the client or to the fragment that it is
    /// linked to. Exits with one number are linked together, and pass the same types.
    pub fn exit(&mut self, number: u32, values: &[Value]) {
        self.leave(Op::Exit, values, number.into());
    }

    /// Like [`exit`](Builder::exit), by one of `count` cases that the unsigned `index` chooses, or else by a default.
    /// Each of those is linked on its own.
    pub fn exit_table(&mut self, number: u32, index: Value, count: u32, values: &[Value]) {
        let list = Span::append(&mut self.function.lists, [index].iter().chain(values).copied());
        self.end(Inst::with_list(Op::ExitTable, None, list, u64::from(number) | u64::from(count) << 32), []);
    }

    /// Ends the block by going to `callee`, which returns to this function's caller.
    pub fn tail_call(&mut self, callee: CalleeId, args: &[Value]) {
        let with_area = self.has_several_results(callee).then(|| self.with_own_area(args));
        let args = self.pass_args(callee, with_area.as_deref().unwrap_or(args));
        self.leave(Op::TailCall, &args, callee.0.into());
    }

    pub(super) fn end_with_overflow(
        &mut self,
        op: Op,
        args: [Value; 2],
        to: [Destination<'_>; 2],
        likelihood: Likelihood,
    ) -> Value {
        if op.shape() != Shape::Overflow {
            self.fail(Mistake::WrongMethod { op });
        }
        self.end(Inst { flags: likelihood.flags(), ..Inst::new(op, self.controlling(args[0]), &args) }, to)
    }

    /// Starts a block that the client cannot name, so that no edge to it is still to come.
    pub(super) fn start_private(&mut self, block: Block, dominator: Block) {
        if self.open_block(block) {
            self.cse.scopes.enter_sealed(block, dominator, self.next_value());
        }
    }

    /// The same for the block that the end of `from` falls into.
    #[inline(always)]
    pub(super) fn start_next(&mut self, block: Block, from: Block) {
        if self.error.is_some() || self.function.blocks[from].edges.len() != 2 {
            return self.start_private(block, from);
        }
        self.open_new(block);
        self.cse.scopes.enter_next(block);
    }

    #[inline(always)]
    fn open_new(&mut self, block: Block) {
        let next = self.function.insts.len();
        self.function.blocks[block].body = Span::new(next..next);
        self.function.started.push(block);
        (self.current, self.open) = (block, true);
    }

    /// Makes `block` the current one, unless that is a mistake.
    pub(super) fn open_block(&mut self, block: Block) -> bool {
        if self.open {
            self.jump(block);
        }
        match self.function.blocks.get(block) {
            None => drop(self.fail(Mistake::Foreign)),
            Some(data) if !data.body.is_empty() => drop(self.fail(Mistake::Restarted(block))),
            Some(_) => self.open_new(block),
        }
        self.open
    }
}
