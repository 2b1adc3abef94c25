//! Makes functions, checking each instruction as it comes.

mod atomic;
mod carry;
mod check;
mod emit;
mod flow;
mod globals;
mod guard;
mod machine;
mod narrow;
mod order;
mod results;
mod shorthand;
mod slots;
#[cfg(test)]
mod tests;
mod traps;
mod vector;

use alloc::borrow::ToOwned;
use alloc::string::String;
use alloc::vec::Vec;

pub use flow::Destination;
pub use slots::Variable;

use hashbrown::HashMap;

use super::cse::Cse;
use super::verify::Verifier;
use super::{
    Access, Block, BuildError, CType, Callee, CalleeId, Datum, Function, Inst, Mistake, Op, Region, Shape, Signature,
    TagId, Type, Value, limits,
};
use crate::options::OptLevel;
use crate::target::{Endian, Target};

/// Builds one function, a block at a time, starting in its entry block.
///
/// No method fails. The first mistake is kept, and [`finish`](Builder::finish) reports it.
///
/// ```
/// use ppcjit::Target;
/// use ppcjit::lir::{Builder, Likelihood, Op, Signature, Type};
///
/// let mut b = Builder::new("factorial", Signature::new(&[Type::I32], Some(Type::I32)), Target::PPC32);
/// let (n, one) = (b.arg(0), b.constant(1));
/// let (left, product) = (b.variable(Type::I32), b.variable(Type::I32));
/// b.set(left, n);
/// b.set(product, one);
///
/// let (top, done) = (b.block(), b.block());
/// b.start(top);
/// let (factor, so_far) = (b.get(left), b.get(product));
/// let finished = b.le(factor, one);
/// b.jump_if(finished, done, Likelihood::Unlikely);
/// let more = b.guard_overflow(Op::MulOverflow, so_far, factor, |b| b.exit(0, &[factor]));
/// let fewer = b.sub(factor, one);
/// b.set(product, more);
/// b.set(left, fewer);
/// b.jump(top);
///
/// b.start(done);
/// b.ret(so_far);
/// let function = b.finish()?;
/// # Ok::<(), ppcjit::lir::BuildError>(())
/// ```
#[derive(Debug)]
pub struct Builder {
    function: Function,
    /// The block being filled, or the last one if `open` is false.
    current: Block,
    open: bool,
    tag: u64,
    /// The entry for `tag` among the function's.
    tag_id: TagId,
    error: Option<BuildError>,
    /// Whether instructions are checked as they come. The compiler's own passes are trusted.
    checks: bool,
    /// Whether some use was not seen, as it came, to be dominated by its definition.
    has_doubts: bool,
    simplify: Simplify,
    /// Whether to try `simplify` on every instruction, rather than only where constants promise a result.
    is_thorough: bool,
    /// The level that the next function is simplified for. A plain builder has none.
    level: Option<OptLevel>,
    cse: Cse,
    /// What stands for each argument, if any had to be extended on entry.
    narrowed_args: Vec<Value>,
    /// Those of the latest call that has several.
    results: Vec<Value>,
    /// The target's byte order.
    endian: Endian,
    /// Where the lanes of a float4 have their bytes swapped.
    lane_slot: Option<Value>,
    regions: HashMap<String, Region>,
    verifier: Verifier,
}

/// What a builder does to instructions before it keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Simplify {
    pub fold: bool,
    pub share: bool,
}

impl Simplify {
    pub const NONE: Simplify = Simplify { fold: false, share: false };
    pub const ALL: Simplify = Simplify { fold: true, share: true };
}

impl Builder {
    /// Starts a function for `target`. It folds constants and shares common subexpressions as it goes.
    pub fn new(name: &str, signature: Signature, target: Target) -> Builder {
        let mut builder = Builder { checks: true, level: Some(OptLevel::HIGHEST), ..Builder::idle() };
        builder.reset(name, signature, target);
        builder
    }

    /// Starts a function whose instructions are kept as they are given.
    pub fn plain(name: &str, signature: Signature, target: Target) -> Builder {
        let mut builder = Builder { checks: true, ..Builder::idle() };
        builder.reset(name, signature, target);
        builder
    }

    /// Has the functions that it starts from now on simplified as suits `level`. For `-O0` it folds only the plainest cases and shares
    /// nothing, which is quicker. Any level can compile the result.
    pub fn set_level(&mut self, level: OptLevel) {
        self.level = Some(level);
    }

    /// Drops the function so far and starts another in the same memory. A [plain](Builder::plain) builder stays plain.
    ///
    /// ```
    /// use ppcjit::lir::{Builder, Signature, Type};
    /// use ppcjit::{Compiler, Options, Target};
    ///
    /// let (target, signature) = (Target::PPC32, Signature::new(&[], Some(Type::I32)));
    /// let (mut b, mut compiler) = (Builder::new("", signature.clone(), target), Compiler::default());
    /// for (name, answer) in [("one", 1), ("two", 2)] {
    ///     b.reset(name, signature.clone(), target);
    ///     let result = b.constant(answer);
    ///     b.ret(result);
    ///     let code = compiler.compile(b.verify()?, target, &Options::default())?;
    ///     assert_eq!(code.name(), name);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reset(&mut self, name: &str, signature: Signature, target: Target) {
        self.function.regions.clear();
        self.reset_keeping_regions(name, signature, target);
    }

    /// Like [`reset`](Builder::reset), but each [`Region`] so far is also one of the new function. So a client can name
    /// its regions and make its callees once.
    pub fn reset_keeping_regions(&mut self, name: &str, signature: Signature, target: Target) {
        self.clear(self.function.insts.len());
        self.is_thorough = self.level > Some(OptLevel::O0);
        self.simplify =
            if self.is_thorough { Simplify::ALL } else { Simplify { fold: self.level.is_some(), share: false } };
        self.function.simplified = self.is_thorough;
        self.function.callees.clear();
        name.clone_into(&mut self.function.name);
        self.function.pointer = Type::pointer(target);
        (self.function.endian, self.endian, self.lane_slot) = (None, target.endian(), None);
        let entry = self.block_with_params(&signature.params);
        self.function.signature = signature;
        self.start(entry);
        self.receive_args();
    }

    /// Drops the function so far, keeps its regions, and gives back the memory that it and earlier ones took.
    pub fn shrink(&mut self, target: Target) {
        let regions = core::mem::take(&mut self.function.regions);
        *self = Builder { checks: self.checks, level: self.level, ..Builder::idle() };
        self.function.regions = regions;
        self.reset_keeping_regions("", Signature::default(), target);
    }

    /// Verifies the function and hands it over.
    pub fn finish(mut self) -> Result<Function, BuildError> {
        self.verify()?;
        Ok(self.function)
    }

    /// Verifies the function and lends it, so that the builder can be [reset](Builder::reset) afterwards.
    pub fn verify(&mut self) -> Result<&Function, BuildError> {
        if self.open {
            self.fail(Mistake::Unterminated(self.current));
        }
        if !self.function.signature.further.is_empty() && !self.function.exits.is_empty() {
            self.fail(Mistake::ExitWithResults);
        }
        let within_limits = limits::check_size(&self.function).and_then(|()| limits::check_signatures(&self.function));
        within_limits.map_err(|cause| self.function.error(self.tag, cause))?;
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        self.verifier.check_declarations(&self.function)?;
        if self.has_doubts || self.cse.scopes.is_waiting() {
            self.verifier.check_flow(&self.function)?;
        }
        debug_assert_eq!(self.verifier.check_flow(&self.function), Ok(()));
        Ok(&self.function)
    }

    /// The name of the function that it is building.
    pub fn name(&self) -> &str {
        &self.function.name
    }

    /// The number of instructions so far, and of the values that they pass. Its memory is in proportion to that.
    #[inline]
    pub fn size(&self) -> usize {
        self.function.insts.len() + self.function.lists.len()
    }

    /// The first mistake so far.
    #[inline]
    pub fn error(&self) -> Option<&BuildError> {
        self.error.as_ref()
    }

    /// Marks the instructions that follow, with a source line or a guest address, say.
    #[inline]
    pub fn set_tag(&mut self, tag: u64) {
        if tag != self.tag {
            (self.tag, self.tag_id) = (tag, self.function.tags.push(tag));
        }
    }

    /// The type of `value`, unless it has none or is not of this function.
    #[inline(always)]
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.function.insts.get(value)?.result
    }

    /// What `value` is, if it is a constant. Folding may have made it one.
    pub fn constant_of(&self, value: Value) -> Option<Datum> {
        self.function.insts.get(value).and_then(|_| self.function.constant(value))
    }

    /// The function's argument number `index`.
    #[inline]
    pub fn arg(&mut self, index: usize) -> Value {
        self.narrowed_args.get(index).copied().unwrap_or_else(|| self.param(Function::ENTRY, index))
    }

    /// A constant.
    #[inline(always)]
    pub fn constant(&mut self, datum: impl Into<Datum>) -> Value {
        let datum = datum.into();
        match datum {
            Datum::I32(x) => self.int(Type::I32, x.into()),
            Datum::F32x4(_) | Datum::V128(_) => self.vector_constant(datum.ty(), datum.bits()),
            _ => self.scalar(datum.ty(), datum.bits() as u64),
        }
    }

    /// A pointer-sized constant.
    pub fn address(&mut self, address: u64) -> Value {
        self.int(self.function.pointer, address as i64)
    }

    /// The unsigned `i` `offset` as a pointer-sized integer, on a target of either word size.
    pub fn pointer_sized(&mut self, offset: Value) -> Value {
        if self.function.pointer == Type::I32 { offset } else { self.unary(Op::UToI64, offset) }
    }

    /// An operation or conversion of one operand.
    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        let ty = self.controlling(x);
        let (inst, suits) = (
            Inst::new(op, ty, &[x]),
            matches!(op.shape(), Shape::Unary | Shape::Convert(_) | Shape::DynamicUnary | Shape::DynamicConvert(_)),
        );
        self.emit_typed(inst, suits, [ty], move |b| b.function.insts[x].op == Op::Const)
    }

    /// Arithmetic, a shift or a comparison.
    pub fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        let (ty, shape) = (self.controlling(x), op.shape());
        let suits =
            matches!(shape, Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) | Shape::DynamicBinary);
        let types = [ty, if matches!(shape, Shape::Shift) { Type::I32 } else { ty }];
        let is_trivial = move |b: &Builder| match &b.function.insts[y] {
            Inst { op: Op::Const, imm: 0, .. } => !matches!(shape, Shape::Compare),
            _ => b.function.insts[x].op == Op::Const,
        };
        self.emit_typed(Inst::new(op, ty, &[x, y]), suits, types, is_trivial)
    }

    /// [`binary`](Builder::binary) with a constant on the right.
    pub fn binary_imm(&mut self, op: Op, x: Value, y: impl Into<Datum>) -> Value {
        let y = self.constant(y);
        self.binary(op, x, y)
    }

    /// `x * y + z` on singles or doubles, rounded once.
    pub fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        let ty = self.controlling(x);
        self.emit_typed(Inst::new(Op::MulAdd, ty, &[x, y, z]), true, [ty; 3], |_| false)
    }

    /// `if_true` when `condition` is not zero, else `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = self.controlling(if_true);
        let inst = Inst::new(Op::Select, ty, &[condition, if_true, if_false]);
        self.emit_typed(inst, true, [Type::I32, ty, ty], |_| false)
    }

    /// The alias region called `name`.
    pub fn region(&mut self, name: &str) -> Region {
        // A pass's builder starts with its source's regions, and seldom looks for one by name.
        let unlisted = self.function.regions.iter().zip(1..=u16::MAX).skip(self.regions.len());
        self.regions.extend(unlisted.map(|(name, number)| (name.clone(), Region(number))));
        if let Some(&region) = self.regions.get(name) {
            return region;
        }
        // Making no promise is always sound, so regions past the last number overlap everything.
        let Ok(number) = u16::try_from(self.function.regions.len() + 1) else { return Region::ANY };
        self.function.regions.push(name.into());
        Region(number)
    }

    /// Reads a `ty` from memory, with [`Op::Load`] or one of its narrow forms.
    pub fn load(&mut self, op: Op, ty: Type, base: Value, access: impl Into<Access>) -> Value {
        let access = access.into();
        if access.order.is_some() {
            return self.load_in_order(op, ty, base, access);
        }
        let (inst, suits) = (Inst::new(op, ty, &[base]).with_access(access), matches!(op.shape(), Shape::Load(_)));
        self.emit_typed(inst, suits, [self.function.pointer], |_| false)
    }

    /// Writes `value` to memory, with [`Op::Store`] or one of its narrow forms.
    pub fn store(&mut self, op: Op, value: Value, base: Value, access: impl Into<Access>) {
        let access = access.into();
        if access.order.is_some() {
            return self.store_in_order(op, value, base, access);
        }
        let ty = self.controlling(value);
        let suits = matches!(op.shape(), Shape::Store(_));
        let inst = Inst::new(op, ty, &[value, base]).with_access(access);
        self.emit_typed(inst, suits, [ty, self.function.pointer], |_| false);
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
        if self.has_several_results(callee) {
            self.call_for_several(callee, args)
        } else {
            self.call_as_it_is(callee, args)
        }
    }

    #[inline(always)]
    fn call_as_it_is(&mut self, callee: CalleeId, args: &[Value]) -> Option<Value> {
        let result = self.function.callees.get(callee).and_then(|callee| callee.signature.c_result());
        let args = self.pass_args(callee, args);
        let call = self.emit_with_list(Op::Call, result.map(CType::ty), &args, callee.0.into());
        result.map(|ty| self.receive(call, ty))
    }

    #[inline(always)]
    fn controlling(&self, value: Value) -> Type {
        self.type_of(value).unwrap_or(Type::I32)
    }

    /// Keeps the first mistake, and gives a value to carry on with.
    #[cold]
    fn fail(&mut self, cause: Mistake) -> Value {
        self.error.get_or_insert_with(|| self.function.error(self.tag, cause));
        self.constant(0)
    }
}
