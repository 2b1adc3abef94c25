//! Makes functions, checking each instruction as it comes.

use super::{
    Access, Block, BlockData, BuildError, Callee, CalleeId, Datum, Edge, Function, Inst, Likelihood, Mistake, Op,
    Region, Shape, Signature, Type, Value,
};
use crate::entity::{Id, Span};
use crate::target::Target;

/// A place that holds one value after another. The compiler turns it into SSA form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    slot: Value,
    ty: Type,
}

/// A block to go to, with the arguments for its parameters. A bare [`Block`] converts into one.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    block: Block,
    args: &'a [Value],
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

/// Builds one function, a block at a time, starting in its entry block.
///
/// No method fails. The first mistake is kept, and [`finish`](Builder::finish) reports it.
#[derive(Debug)]
pub struct Builder {
    function: Function,
    /// The block being filled, or the last one if `open` is false.
    current: Block,
    open: bool,
    tag: u64,
    error: Option<BuildError>,
}

impl Builder {
    /// Starts a function for `target`. It folds constants and shares common subexpressions as it goes.
    pub fn new(name: &str, signature: Signature, target: Target) -> Builder {
        Builder::plain(name, signature, target)
    }

    /// Starts a function whose instructions are kept as they are given.
    pub fn plain(name: &str, signature: Signature, target: Target) -> Builder {
        let params = signature.params.clone();
        let function = Function { name: name.into(), signature, pointer: Type::pointer(target), ..Function::empty() };
        let mut builder = Builder { function, current: Function::ENTRY, open: false, tag: 0, error: None };
        let entry = builder.block_with_params(&params);
        builder.start(entry);
        builder
    }

    /// Verifies the function and hands it over.
    pub fn finish(mut self) -> Result<Function, BuildError> {
        if self.open {
            self.fail(Mistake::Unterminated(self.current));
        }
        self.error.map_or(Ok(self.function), Err)
    }

    /// The first mistake so far.
    pub fn error(&self) -> Option<&BuildError> {
        self.error.as_ref()
    }

    /// Marks the instructions that follow, with a source line or a guest address, say.
    pub fn set_tag(&mut self, tag: u64) {
        self.tag = tag;
    }

    /// The type of `value`, unless it has none or is not of this function.
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.function.insts.get(value)?.result
    }

    /// The function's argument number `index`.
    pub fn arg(&mut self, index: usize) -> Value {
        self.param(Function::ENTRY, index)
    }

    /// A constant.
    pub fn constant(&mut self, datum: impl Into<Datum>) -> Value {
        let datum = datum.into();
        let imm = match datum {
            Datum::I32(x) => x as u64,
            Datum::F32x4(_) => Span::append(&mut self.function.vectors, [datum.bits()]).start.into(),
            _ => datum.bits() as u64,
        };
        self.push(Inst { imm, ..Inst::new(Op::Const, datum.ty(), &[]) })
    }

    /// A pointer-sized constant.
    pub fn address(&mut self, address: u64) -> Value {
        self.constant(Datum::from_bits(self.function.pointer, address.into()))
    }

    /// The address of `bytes` uninitialised bytes that last for the call, aligned to 8 (to 4 if there are at most 4).
    pub fn slot(&mut self, bytes: u32) -> Value {
        self.push(Inst { imm: bytes.into(), ..Inst::new(Op::Slot, self.function.pointer, &[]) })
    }

    /// A new variable. Set it before reading it.
    pub fn variable(&mut self, ty: Type) -> Variable {
        Variable { slot: self.slot(ty.bytes()), ty }
    }

    /// What `variable` holds now.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.load(Op::Load, variable.ty, variable.slot, 0)
    }

    /// Changes what `variable` holds.
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.emit(Inst::new(Op::Store, variable.ty, &[value, variable.slot]));
    }

    /// An operation or conversion of one operand.
    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        self.require(op, matches!(op.shape(), Shape::Unary | Shape::Convert(_)));
        self.emit(Inst::new(op, self.controlling(x), &[x]))
    }

    /// Arithmetic, a shift or a comparison.
    pub fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.require(op, matches!(op.shape(), Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_)));
        self.emit(Inst::new(op, self.controlling(x), &[x, y]))
    }

    /// [`binary`](Builder::binary) with a constant on the right.
    pub fn binary_imm(&mut self, op: Op, x: Value, y: impl Into<Datum>) -> Value {
        let y = self.constant(y);
        self.binary(op, x, y)
    }

    /// `if_true` when `condition` is not zero, else `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.controlling(if_true), &[condition, if_true, if_false]))
    }

    /// The alias region called `name`.
    pub fn region(&mut self, name: &str) -> Region {
        let regions = &mut self.function.regions;
        let index = regions.iter().position(|known| known == name).unwrap_or_else(|| {
            regions.push(name.into());
            regions.len() - 1
        });
        // Sharing no promise is always sound, so regions past the last number overlap everything.
        u16::try_from(index + 1).map_or(Region::ANY, Region)
    }

    /// Reads a `ty` from memory, with [`Op::Load`] or one of its narrow forms.
    pub fn load(&mut self, op: Op, ty: Type, base: Value, access: impl Into<Access>) -> Value {
        self.require(op, matches!(op.shape(), Shape::Load(_)));
        self.emit(Inst::new(op, ty, &[base]).with_access(access.into()))
    }

    /// Writes `value` to memory, with [`Op::Store`] or one of its narrow forms.
    pub fn store(&mut self, op: Op, value: Value, base: Value, access: impl Into<Access>) {
        self.require(op, matches!(op.shape(), Shape::Store(_)));
        self.emit(Inst::new(op, self.controlling(value), &[value, base]).with_access(access.into()));
    }

    /// Keeps every memory access on its own side of this point.
    pub fn barrier(&mut self) {
        self.emit(Inst::new(Op::Barrier, Type::I32, &[]));
    }

    /// Makes `callee` known, for any number of calls.
    pub fn declare(&mut self, callee: Callee) -> CalleeId {
        self.function.callees.push(callee)
    }

    /// Calls `callee`, and gives its result if it has one. An indirect call's first argument is the address.
    pub fn call(&mut self, callee: CalleeId, args: &[Value]) -> Option<Value> {
        let result = self.function.callees.get(callee).and_then(|callee| callee.signature.result());
        let call = self.emit_with_list(Op::Call, result, args, callee.0.into());
        result.map(|_| call)
    }

    /// A new block, to be [started](Builder::start) later.
    pub fn block(&mut self) -> Block {
        self.block_with_params(&[])
    }

    /// A new block that takes values from the edges that lead to it.
    pub fn block_with_params(&mut self, types: &[Type]) -> Block {
        let (block, first) = (Block::new(self.function.blocks.len()), self.function.insts.len());
        for &ty in types {
            self.push(Inst { imm: block.0.into(), ..Inst::new(Op::Param, ty, &[]) });
        }
        self.function.blocks.push(BlockData { params: Span::new(first..first + types.len()), ..BlockData::default() })
    }

    /// Parameter number `index` of `block`.
    pub fn param(&mut self, block: Block, index: usize) -> Value {
        let param = self.function.blocks.get(block).and_then(|_| self.function.params(block).nth(index));
        param.unwrap_or_else(|| self.fail(Mistake::NoSuchArgument(index)))
    }

    /// Goes on in `block`. If the current block has not ended, it falls through.
    pub fn start(&mut self, block: Block) {
        if self.open {
            self.jump(block);
        }
        match self.function.blocks.get(block) {
            None => drop(self.fail(Mistake::Foreign)),
            Some(data) if !data.body.is_empty() => drop(self.fail(Mistake::Restarted(block))),
            Some(_) => {
                let next = self.function.insts.len();
                self.function.blocks[block].body = Span::new(next..next);
                (self.current, self.open) = (block, true);
            }
        }
    }

    /// Says that the current block seldom runs, so that it goes out of line.
    pub fn mark_cold(&mut self) {
        self.function.blocks[self.current].cold = true;
    }

    /// The block being filled, or else the last one.
    pub(crate) fn current_block(&self) -> Block {
        self.current
    }

    /// The function so far.
    pub(crate) fn function(&self) -> &Function {
        &self.function
    }

    /// Whether the current block has yet to end.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Ends the block with a jump.
    pub fn jump<'a>(&mut self, to: impl Into<Destination<'a>>) {
        self.end(Inst::new(Op::Jump, Type::I32, &[]), [to.into()]);
    }

    /// Ends the block by going to `if_true` when `condition` is not zero, else to `if_false`.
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
        let next = self.block();
        self.branch(condition, to, next, likelihood);
        self.start(next);
    }

    /// Carries on while `condition` is not zero. Otherwise runs the cold code that `otherwise` builds, which
    /// usually ends in an [`exit`](Builder::exit). If it does not end, it rejoins.
    pub fn guard(&mut self, condition: Value, otherwise: impl FnOnce(&mut Builder)) {
        let (cold, next) = (self.block(), self.block());
        self.branch(condition, next, cold, Likelihood::Likely);
        self.fill_cold(cold, next, otherwise);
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
        let next = self.block();
        let result = self.end_with_overflow(op, [x, y], [overflow.into(), next.into()], likelihood);
        self.start(next);
        result
    }

    /// The result of an [`Op::AddOverflow`] or its like, with a [`guard`](Builder::guard) that it fits.
    pub fn guard_overflow(&mut self, op: Op, x: Value, y: Value, otherwise: impl FnOnce(&mut Builder)) -> Value {
        let (cold, next) = (self.block(), self.block());
        let result = self.end_with_overflow(op, [x, y], [cold.into(), next.into()], Likelihood::Unlikely);
        self.fill_cold(cold, next, otherwise);
        result
    }

    /// Ends the block by going to `cases[index]`, or to `default` if the unsigned `index` is past the end.
    pub fn switch(&mut self, index: Value, default: Block, cases: &[Block]) {
        let destinations = [default].into_iter().chain(cases.iter().copied()).map(Destination::from);
        self.end(Inst::new(Op::Switch, Type::I32, &[index]), destinations);
    }

    /// Ends the block by returning `result`, which is a value or `None`.
    pub fn ret(&mut self, result: impl Into<Option<Value>>) {
        self.leave(Op::Return, result.into().as_slice(), 0);
    }

    /// Ends the block by leaving through exit `number`, which passes `values` to the client or to the fragment that it is
    /// linked to. Exits with one number are linked together, and pass the same types.
    pub fn exit(&mut self, number: u32, values: &[Value]) {
        self.leave(Op::Exit, values, number.into());
    }

    /// Ends the block by going to `callee`, which returns to this function's caller.
    pub fn tail_call(&mut self, callee: CalleeId, args: &[Value]) {
        self.leave(Op::TailCall, args, callee.0.into());
    }

    /// Ends the block by stopping the program.
    pub fn trap(&mut self) {
        self.leave(Op::Trap, &[], 0);
    }

    fn fill_cold(&mut self, cold: Block, next: Block, fill: impl FnOnce(&mut Builder)) {
        let tag = self.tag;
        self.start(cold);
        self.mark_cold();
        fill(self);
        self.start(next);
        self.tag = tag;
    }

    fn end_with_overflow(
        &mut self,
        op: Op,
        args: [Value; 2],
        to: [Destination<'_>; 2],
        likelihood: Likelihood,
    ) -> Value {
        self.require(op, op.shape() == Shape::Overflow);
        self.end(Inst { flags: likelihood.flags(), ..Inst::new(op, self.controlling(args[0]), &args) }, to)
    }

    pub(crate) fn leave(&mut self, op: Op, operands: &[Value], imm: u64) {
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        self.end(Inst::with_list(op, None, list, imm), []);
    }

    /// Ends the current block with `terminator`.
    pub(crate) fn end<'a>(&mut self, terminator: Inst, to: impl IntoIterator<Item = Destination<'a>>) -> Value {
        let value = self.emit(terminator);
        let Function { edges, lists, blocks, insts, .. } = &mut self.function;
        let block = &mut blocks[self.current];
        let edge = |to: Destination<'_>| Edge { to: to.block, args: Span::append(lists, to.args.iter().copied()) };
        block.edges = Span::append(edges, to.into_iter().map(edge));
        block.body.end = insts.len() as u32;
        self.open = false;
        value
    }

    pub(crate) fn emit_with_list(&mut self, op: Op, result: Option<Type>, operands: &[Value], imm: u64) -> Value {
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        self.emit(Inst::with_list(op, result, list, imm))
    }

    /// Adds an instruction to the current block.
    pub(crate) fn emit(&mut self, inst: Inst) -> Value {
        match self.check(&inst) {
            Ok(()) => self.push(inst),
            Err(mistake) => self.fail(mistake),
        }
    }

    fn check(&self, inst: &Inst) -> Result<(), Mistake> {
        if !self.open {
            return Err(Mistake::BlockEnded(self.current));
        }
        let shape = inst.op.shape();
        for operand in 0..shape.arity().unwrap_or(0) {
            let expected = shape.operand(operand, inst.ty, self.function.pointer);
            let found = self.type_of(inst.args[operand]).ok_or(Mistake::Foreign)?;
            if found != expected {
                return Err(Mistake::WrongType { operand, expected, found });
            }
        }
        inst.op.mnemonic(inst.ty).map(drop).ok_or(Mistake::NoSuchForm { op: inst.op, ty: inst.ty })
    }

    fn push(&mut self, inst: Inst) -> Value {
        self.function.tags.push(self.tag);
        self.function.insts.push(inst)
    }

    fn controlling(&self, value: Value) -> Type {
        self.type_of(value).unwrap_or(Type::I32)
    }

    fn require(&mut self, op: Op, suits_method: bool) {
        if !suits_method {
            self.fail(Mistake::WrongMethod { op });
        }
    }

    /// Keeps the first mistake, and gives a value to carry on with.
    #[cold]
    fn fail(&mut self, cause: Mistake) -> Value {
        self.error.get_or_insert_with(|| BuildError { function: self.function.name.clone(), tag: self.tag, cause });
        self.constant(0)
    }
}
