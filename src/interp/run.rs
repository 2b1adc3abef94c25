//! One call of the interpreter, from start to outcome. Frames are data, so the host's stack does not grow.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use super::passing::adapt;
use super::{Outside, Program, Routine, World, rounding};
use crate::entity::{Id, Span};
use crate::lir::{
    Block, Callee, Case, Convention, Datum, Flags, Function, Inst, Op, Shape, Signature, StackLimit, Trap, Type, Value,
    carrying, eval, eval_vector, overflows,
};
use crate::runtime::{Fault, FragmentId, Memory, MemoryFault, Outcome, RunError, call_builtin};

/// The most values that the waiting frames may hold together.
const MAX_VALUES: usize = 1 << 23;
const BLOCKS_BETWEEN_POLLS: u32 = 4096;

#[derive(Clone, Copy)]
struct Frame {
    fragment: usize,
    block: Block,
    /// The instruction being run.
    at: Value,
    /// Where its values start in `Run::values`.
    first_value: usize,
    /// Where its slots end in guest memory. The stack grows down.
    top: u64,
    /// Where in `Run::saved_pins` it has what the pinned registers held on entry, if it is to restore them.
    saved_pins: Span,
}

struct Run<'r, 'a> {
    program: &'r Program<'a>,
    world: &'r mut World<'a>,
    output: &'r mut dyn fmt::Write,
    frame: Frame,
    callers: Vec<Frame>,
    values: Vec<Datum>,
    /// Arguments or results on their way to another block or frame.
    passed: Vec<Datum>,
    pins: Vec<Datum>,
    /// Both sides of the C convention save the pinned registers here, since a global may lead a call to a trace function.
    saved_pins: Vec<Datum>,
    /// Whether the latest access that names a label has faulted.
    has_faulted: bool,
    blocks_to_poll: u32,
}

pub(super) fn run<'a>(
    program: &Program<'a>,
    world: &mut World<'a>,
    output: &mut dyn fmt::Write,
    fragment: usize,
    args: &[Datum],
) -> Result<Outcome, RunError> {
    let (top, target) = (world.memory.stack.range.end, world.memory.target());
    let frame =
        Frame { fragment, block: Function::ENTRY, at: Value(0), first_value: 0, top, saved_pins: Span::default() };
    let (callers, values, saved_pins, has_faulted) = Default::default();
    let (passed, pins) = (args.into(), alloc::vec![Datum::pointer(target, 0); target.pins()]);
    let blocks_to_poll = BLOCKS_BETWEEN_POLLS;
    let mut run =
        Run { program, world, output, frame, callers, values, passed, pins, saved_pins, has_faulted, blocks_to_poll };
    run.enter(fragment, 0, top).map_err(|fault| RunError::at(fault, run.function().name(), None))?;
    run.finish().map_err(|fault| RunError::at(fault, run.function().name(), run.function().tag(run.frame.at)))
}

impl<'r, 'a> Run<'r, 'a> {
    fn finish(&mut self) -> Result<Outcome, Fault> {
        loop {
            let inst = self.run_to_call_or_leave()?;
            let (function, frame) = (self.function(), self.frame);
            self.gather(&function.operands(frame.at)[usize::from(inst.op == Op::Guard)..]);
            if inst.op != Op::Call {
                self.restore_pins(frame.saved_pins.start);
            }
            let mut exit = None;
            match inst.op {
                Op::Call | Op::TailCall => match self.resolve(&function.callees[inst.callee()])? {
                    Some(&Routine::Fragment(callee)) if inst.op == Op::Call => {
                        let end = frame.top - self.program.fragments[frame.fragment].frame_bytes;
                        self.save_pins(function.callees[inst.callee()].signature.convention());
                        self.enter(callee, self.values.len(), end)?;
                        self.callers.push(frame);
                        continue;
                    }
                    Some(&Routine::Fragment(callee)) => {
                        self.enter(callee, frame.first_value, frame.top)?;
                        continue;
                    }
                    Some(Routine::Outside(outside, signature)) => self.call_outside(*outside, signature)?,
                    None => {}
                },
                Op::Guard | Op::Exit | Op::ExitTable => {
                    let (number, case) = (inst.imm as u32, inst.cases().map(|count| self.choose_case(count)));
                    if let Some(&linked) = self.program.links.get(&(frame.fragment, number, case)) {
                        self.enter(linked, frame.first_value, frame.top)?;
                        continue;
                    }
                    exit = Some((number, case));
                }
                Op::Return => {}
                _ => return Err(inst.trap().into()),
            }
            if inst.op != Op::Call {
                let Some(caller) = self.callers.pop() else { return Ok(self.outcome(exit)) };
                self.values.truncate(frame.first_value);
                self.frame = caller;
                self.restore_pins(caller.saved_pins.end);
            }
            self.resume_after_call(exit.map(|(number, _)| number))?;
        }
    }

    /// Runs the instructions that stay within the frame.
    fn run_to_call_or_leave(&mut self) -> Result<&'a Inst, Fault> {
        let function = self.function();
        loop {
            let inst = &function.insts[self.frame.at];
            let operand = |index: usize| self.get(inst.args[index]);
            match inst.op.shape() {
                Shape::Check if (operand(0) != Datum::I32(0)) == (inst.op == Op::TrapIf) => {
                    return Err(inst.trap().into());
                }
                Shape::Floating | Shape::Barrier | Shape::Check => {}
                Shape::Fetch if inst.op == Op::GetRounding => self.define(self.world.rounding.into()),
                Shape::Deposit if inst.op == Op::SetRounding => self.world.rounding = operand(0).bits() as i32 & 3,
                Shape::DynamicUnary | Shape::DynamicConvert(_) => {
                    self.define(rounding::eval(inst.op, &[operand(0)], self.world.rounding));
                }
                Shape::DynamicBinary => {
                    self.define(rounding::eval(inst.op, &[operand(0), operand(1)], self.world.rounding))
                }
                Shape::Unary | Shape::Convert(_) => self.define(eval(inst.op, &[operand(0)])?),
                Shape::Binary | Shape::Shift | Shape::Compare | Shape::Join(_) => {
                    self.define(eval(inst.op, &[operand(0), operand(1)])?);
                }
                Shape::Ternary | Shape::Select => self.define(eval(inst.op, &inst.args.map(|arg| self.get(arg)))?),
                Shape::Vector(_) => {
                    let (op, lanes) = inst.vector_form().expect("its shape says so");
                    self.define(eval_vector(op, lanes, inst.args.map(|arg| self.get(arg))));
                }
                Shape::Load(_) => {
                    let loaded = load(&self.world.memory, inst, operand(0));
                    self.attempt(inst, loaded)?.inspect(|&datum| self.define(datum));
                }
                Shape::Store(_) => {
                    let (datum, base) = (operand(0), operand(1));
                    let stored = store(&mut self.world.memory, inst, datum, base);
                    self.attempt(inst, stored)?;
                }
                Shape::Fetch if inst.op == Op::GetPin => self.define(self.pins[inst.imm as usize]),
                Shape::Fetch => self.define(self.program.fragments[self.frame.fragment].constants[inst.imm as usize]),
                Shape::Deposit => self.pins[inst.imm as usize] = operand(0),
                Shape::AtomicStore => {
                    let (address, datum) = (operand(0).bits() as u64, operand(1));
                    self.world.memory.store(address, datum)?;
                }
                Shape::Atomic(_) => self.update_atomically(inst)?,
                Shape::Carrying => {
                    let results = carrying(inst.op, inst.args.map(|arg| self.get(arg)));
                    self.define(results[0]);
                    self.passed.clear();
                    self.passed.extend(results);
                }
                Shape::CallPart => self.define(self.passed[inst.imm as usize]),
                Shape::Jump | Shape::Branch | Shape::Recover | Shape::Overflow => {
                    let edge = self.choose_edge(inst)?;
                    self.take_edge(edge)?;
                    continue;
                }
                Shape::Guard if (self.get(function.operands_of(inst)[0]) == Datum::I32(0)) == inst.exits_if_set() => {}
                Shape::Call | Shape::Guard | Shape::Leave => return self.poll().map(|()| inst),
            }
            self.frame.at.0 += 1;
        }
    }

    /// What the `access` gave, unless it faulted and names a label for that.
    #[inline]
    fn attempt<T>(&mut self, access: &Inst, outcome: Result<T, MemoryFault>) -> Result<Option<T>, MemoryFault> {
        if !access.flags.contains(Flags::RECOVERS) {
            return outcome.map(Some);
        }
        self.has_faulted |= outcome.is_err();
        Ok(outcome.ok())
    }

    fn update_atomically(&mut self, inst: &Inst) -> Result<(), Fault> {
        let [address, x, y] = inst.args.map(|arg| self.get(arg));
        let old = self.world.memory.load(address.bits() as u64, inst.ty)?;
        let new = match inst.op {
            Op::AtomicExchange => Some(x),
            Op::AtomicCompareExchange => (old == x).then_some(y),
            op => op.modification().map(|op| eval(op, &[old, x])).transpose()?,
        };
        self.define(old);
        Ok(new.map_or(Ok(()), |new| self.world.memory.store(address.bits() as u64, new))?)
    }

    fn choose_edge(&mut self, inst: &Inst) -> Result<usize, Trap> {
        Ok(match inst.op {
            Op::Jump => 0,
            Op::Recover => (!core::mem::take(&mut self.has_faulted)).into(),
            Op::Branch => (self.get(inst.args[0]) == Datum::I32(0)).into(),
            Op::Switch => {
                let (index, edges) = (self.get(inst.args[0]).bits(), self.function().edges(self.frame.block));
                if index + 1 < edges.len() as u128 { index as usize + 1 } else { 0 }
            }
            op => {
                let (x, y) = (self.get(inst.args[0]), self.get(inst.args[1]));
                self.define(eval(op, &[x, y])?);
                (!overflows(op, x, y)).into()
            }
        })
    }

    /// The way out of an exit table, whose index is taken out of `passed`.
    fn choose_case(&mut self, count: u32) -> Case {
        let index = self.passed.remove(0).bits() as u32;
        if index < count { Case::Index(index) } else { Case::Default }
    }

    fn take_edge(&mut self, index: usize) -> Result<(), Fault> {
        self.poll()?;
        let function = self.function();
        let edge = function.edges(self.frame.block)[index];
        self.gather(function.args(edge));
        self.start(edge.to);
        Ok(())
    }

    /// Goes to `block`, with `passed` for its parameters.
    fn start(&mut self, block: Block) {
        let function = self.function();
        for (param, &datum) in function.params(block).zip(&self.passed) {
            self.values[self.frame.first_value + param.index()] = datum;
        }
        (self.frame.block, self.frame.at) = (block, Value(function.blocks[block].body.start));
    }

    /// Makes a frame for `index` the current one, with `passed` for its arguments.
    fn enter(&mut self, index: usize, first_value: usize, top: u64) -> Result<(), Fault> {
        let (fragment, target) = (&self.program.fragments[index], self.world.memory.target());
        if fragment.function.pointer != Type::pointer(target) {
            return Err(Fault::Host(format!("`{}` was built for another word size", fragment.function.name())));
        }
        if !fragment.function.suits_byte_order_of(target) {
            return Err(Fault::Host(format!("`{}` was built for another byte order", fragment.function.name())));
        }
        let (function, base) = (fragment.function, top.saturating_sub(fragment.frame_bytes));
        if function.attributes.as_ref().is_some_and(|attributes| attributes.pins > target.pins()) {
            return Err(Fault::Host(format!("`{}` needs more pinned registers than {target} has", function.name())));
        }
        self.adapt_arguments(function.signature())?;
        if let Some(StackLimit { pin, offset }) = function.stack_limit() {
            let holder = pin.map_or_else(|| self.passed[0], |pin| self.pins[usize::from(pin)]).bits() as u64;
            if base < self.world.memory.load(holder.wrapping_add_signed(offset.into()), function.pointer)?.bits() as u64
            {
                return Err(Trap::StackLimit.into());
            }
        }
        if first_value > MAX_VALUES || base < self.world.memory.stack.range.start {
            return Err(Fault::StackOverflow);
        }
        let saved_pins = self.save_pins(function.signature().convention());
        self.values.truncate(first_value);
        self.values.extend(&fragment.initial);
        for &(slot, offset) in &fragment.slots {
            self.values[first_value + slot.index()] = Datum::pointer(target, base + offset);
        }
        self.frame = Frame { fragment: index, first_value, top, saved_pins, ..self.frame };
        self.start(Function::ENTRY);
        Ok(())
    }

    fn save_pins(&mut self, convention: Convention) -> Span {
        Span::append(&mut self.saved_pins, self.pins.iter().copied().filter(|_| convention == Convention::C))
    }

    /// Takes back the pinned registers that were saved at `position`, if any were.
    fn restore_pins(&mut self, position: u32) {
        if self.saved_pins.len() > position as usize {
            self.pins = self.saved_pins.split_off(position as usize);
        }
    }

    fn adapt_arguments(&mut self, signature: &Signature) -> Result<(), Fault> {
        if adapt(&mut self.passed, signature.params()) {
            return Ok(());
        }
        let found = self.passed.iter().map(|arg| arg.ty()).collect();
        Err(Fault::WrongArguments { expected: signature.params().into(), found })
    }

    /// What a call reaches, unless it only gets or puts a global. An indirect call's address is taken out of `passed`.
    fn resolve(&mut self, callee: &Callee) -> Result<Option<&'r Routine>, Fault> {
        if let Some(global) = callee.global_use() {
            return self.world.use_global(self.program, global, callee.signature(), &mut self.passed);
        }
        if let Some(name) = callee.name() {
            return self.program.routine(name).map(Some);
        }
        let address = self.passed.remove(0).bits() as u64;
        Ok(Some(self.program.routine_at(address, self.world.memory.code).ok_or(MemoryFault::Execute(address))?))
    }

    /// Runs a builtin or a host function, which turns `passed` from its arguments into its result.
    fn call_outside(&mut self, outside: Outside, signature: &Signature) -> Result<(), Fault> {
        self.adapt_arguments(signature)?;
        let World { memory, heap, hosts, .. } = self.world;
        let result = match outside {
            Outside::Builtin(builtin) => call_builtin(builtin, &self.passed, memory, heap, self.output)?,
            Outside::Host(index) => hosts[index](memory, &self.passed)?,
        };
        if result.map(Datum::ty) != signature.result() {
            return Err(Fault::Host(format!("a host function with signature {signature} gave {result:?}")));
        }
        self.passed.clear();
        self.passed.extend(result);
        Ok(())
    }

    /// Gives the current call the results in `passed`, or those that stand for an unlinked `exit`.
    fn resume_after_call(&mut self, exit: Option<u32>) -> Result<(), Fault> {
        let function = self.function();
        let callee = &function.callees[function.insts[self.frame.at].callee()];
        if !callee.returns {
            return Err(Trap::Explicit.into());
        }
        let types = &callee.signature.results;
        if exit.is_some() || !adapt(&mut self.passed, types) {
            self.passed.clear();
            self.passed.extend(types.iter().map(|&ty| Datum::of_exit(ty, exit.unwrap_or(0))));
        }
        if let Some(&result) = self.passed.first() {
            self.define(result);
        }
        self.frame.at.0 += 1;
        Ok(())
    }

    fn outcome(&mut self, exit: Option<(u32, Option<Case>)>) -> Outcome {
        let mut values = core::mem::take(&mut self.passed);
        if let Some((number, case)) = exit {
            return Outcome::Exit { exit: FragmentId::first(self.frame.fragment).exit(number).with_case(case), values };
        }
        if values.len() > 1 {
            adapt(&mut values, &[Type::F32x4]);
        }
        Outcome::Return(values.first().copied())
    }

    #[inline]
    fn poll(&mut self) -> Result<(), Fault> {
        self.blocks_to_poll -= 1;
        if self.blocks_to_poll == 0 {
            self.blocks_to_poll = BLOCKS_BETWEEN_POLLS;
            if (self.world.should_stop)() {
                return Err(Fault::Timeout);
            }
        }
        Ok(())
    }

    #[inline]
    fn function(&self) -> &'a Function {
        self.program.fragments[self.frame.fragment].function
    }

    #[inline]
    fn get(&self, value: Value) -> Datum {
        self.values[self.frame.first_value + value.index()]
    }

    /// Sets the result of the current instruction.
    #[inline]
    fn define(&mut self, datum: Datum) {
        self.values[self.frame.first_value + self.frame.at.index()] = datum;
    }

    #[inline]
    fn gather(&mut self, operands: &[Value]) {
        let values = &self.values[self.frame.first_value..];
        self.passed.clear();
        self.passed.extend(operands.iter().map(|operand| values[operand.index()]));
    }
}

/// The address that `inst` reaches from `base`, which wraps at the word size.
#[inline]
fn address(inst: &Inst, base: Datum) -> u64 {
    let address = (base.bits() as u64).wrapping_add_signed(inst.access().offset.into());
    if base.ty() == Type::I32 { (address as u32).into() } else { address }
}

fn load(memory: &impl Memory, inst: &Inst, base: Datum) -> Result<Datum, MemoryFault> {
    let address = address(inst, base);
    let byte = || {
        let mut byte = [0];
        memory.read(address, &mut byte).map(|()| byte[0])
    };
    Ok(Datum::I32(match inst.op {
        Op::Load8 => (byte()? as i8).into(),
        Op::Load8U => byte()?.into(),
        Op::Load16 => (memory.load_u16(address)? as i16).into(),
        Op::Load16U => memory.load_u16(address)?.into(),
        _ => return memory.load(address, inst.ty),
    }))
}

fn store(memory: &mut impl Memory, inst: &Inst, datum: Datum, base: Datum) -> Result<(), MemoryFault> {
    let address = address(inst, base);
    match inst.op {
        Op::Store8 => memory.write(address, &[datum.bits() as u8]),
        Op::Store16 => memory.store_u16(address, datum.bits() as u16),
        _ => memory.store(address, datum),
    }
}
