//! What every function obeys.
//!
//! Each instruction and edge, reachable or not. The builder checks these as they come:
//! - An operation has a form for its controlling type, and its operands are values of the types that its shape asks for.
//! - Calls and tail calls pass what their callee takes, after the address if it is indirect. A tail call's callee gives
//!   what the function gives, in the same convention, and a return gives that too.
//! - Values, blocks, regions and callees belong to the function.
//! - Only loads are `const`.
//! - An edge passes what its block's parameters take, and does not lead to the entry block.
//!
//! The structure, which is checked when the function is finished:
//! - The entry block's parameters are the function's.
//! - Each reachable block has been started, and ends in its only terminator, with as many edges as that takes.
//! - In reachable code, a definition dominates its uses. Constants and slots may be used anywhere.
//! - Exits with one number pass the same types, and have the same cases.
//! - A call's further results follow it directly, in order, as a carry follows its sum.
//! - Slots and tables are within the [limits](super::limits).

use alloc::vec::Vec;

use super::cfg::{Cfg, Dominators};
use super::limits::{CASES, EXIT_CASES, SLOT_BYTES};
use super::{Block, BuildError, Flags, Function, Inst, Mistake, Op, Region, Shape, SlotData, Type, Value};
use crate::entity::{IdVec, Span, sort};

#[derive(Debug, Default)]
pub(crate) struct Verifier {
    cfg: Cfg,
    dominators: Dominators,
    /// The block of each definition that the walk has passed.
    homes: IdVec<Value, Option<Block>>,
    exits: Vec<(u32, Value)>,
}

impl Verifier {
    /// Checks everything, as after a pass.
    pub fn check(&mut self, function: &Function) -> Result<(), BuildError> {
        for block in function.blocks.ids() {
            for value in function.body(block) {
                let inst = &function.insts[value];
                check_instruction(function, inst).map_err(at(function, value))?;
                if inst.op.shape().ends_block() {
                    check_edges(function, function.blocks[block].edges).map_err(at(function, value))?;
                }
            }
        }
        let params = Vec::from_iter(function.params(Function::ENTRY));
        check_types(function, &params, &function.signature.params, 0).map_err(|cause| function.error(0, cause))?;
        self.check_declarations(function)?;
        self.check_flow(function)
    }

    /// Checks the callees, slots and exits. Each instruction and edge must be known to be right.
    #[inline]
    pub(super) fn check_declarations(&mut self, function: &Function) -> Result<(), BuildError> {
        for callee in function.callees.iter() {
            check_regions(function, &callee.reads)
                .and_then(|()| check_regions(function, &callee.writes))
                .map_err(|cause| function.error(0, cause))?;
        }
        self.check_slots_and_exits(function)
    }

    /// Checks the rest of the structure.
    pub(super) fn check_flow(&mut self, function: &Function) -> Result<(), BuildError> {
        self.cfg.compute(function);
        self.dominators.compute(&self.cfg);
        self.homes.reset(function.insts.len(), None);
        (0..self.cfg.rpo().len()).try_for_each(|index| self.check_block(function, self.cfg.rpo()[index]))
    }

    fn check_slots_and_exits(&mut self, function: &Function) -> Result<(), BuildError> {
        let (mut slot_bytes, mut cases) = (0, 0);
        for &SlotData { address, .. } in function.slots.iter() {
            slot_bytes += function.insts[address].imm.next_multiple_of(4);
            SLOT_BYTES.check(slot_bytes).map_err(at(function, address))?;
        }
        self.exits.clear();
        for &exit in &function.exits {
            let inst = &function.insts[exit];
            cases += u64::from(inst.cases().unwrap_or(0));
            EXIT_CASES.check(cases).map_err(at(function, exit))?;
            self.exits.push((inst.imm as u32, exit));
        }
        sort(&mut self.exits);
        let types = |exit| function.exit_values(exit).iter().map(|&operand| function.type_of(operand));
        let clashes = |pair: &&[(u32, Value)]| {
            let [(a_number, a), (b_number, b)] = [pair[0], pair[1]];
            a_number == b_number && (types(a).ne(types(b)) || function.insts[a].cases() != function.insts[b].cases())
        };
        match self.exits.windows(2).find(clashes) {
            Some(&[_, (number, exit)]) => Err(at(function, exit)(Mistake::ExitTypes(number))),
            _ => Ok(()),
        }
    }

    fn check_block(&mut self, function: &Function, block: Block) -> Result<(), BuildError> {
        if function.blocks[block].body.is_empty() {
            let jump = self.cfg.preds(block).first().map(|&(pred, _)| function.terminator(pred));
            return Err(function.error(jump.map_or(0, |jump| function.tag(jump)), Mistake::Unstarted(block)));
        }
        let terminator = function.terminator(block);
        if !takes_edges(&function.insts[terminator], function.edges(block).len()) {
            return Err(at(function, terminator)(Mistake::Unterminated(block)));
        }
        for param in function.params(block) {
            self.homes[param] = Some(block);
        }
        for value in function.body(block) {
            self.check_place(function, block, value).map_err(at(function, value))?;
            self.homes[value] = Some(block);
        }
        Ok(())
    }

    fn check_place(&self, function: &Function, block: Block, value: Value) -> Result<(), Mistake> {
        let inst = &function.insts[value];
        self.check_dominance(function, block, function.operands(value))?;
        if value == function.terminator(block) {
            function
                .edges(block)
                .iter()
                .try_for_each(|&edge| self.check_dominance(function, block, function.args(edge)))
        } else if inst.op.shape().ends_block() {
            Err(Mistake::BlockEnded(block))
        } else if inst.op.shape() == Shape::CallPart && u64::from(inst.args[0].0) + inst.imm != u64::from(value.0) {
            Err(Mistake::StrayCallPart)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn check_dominance(&self, function: &Function, block: Block, operands: &[Value]) -> Result<(), Mistake> {
        let is_available = |operand: Value| match self.homes[operand] {
            Some(home) => self.dominators.dominates(home, block),
            None => matches!(function.insts[operand].op, Op::Const | Op::Slot),
        };
        operands.iter().find(|&&operand| !is_available(operand)).map_or(Ok(()), |&bad| Err(Mistake::NotDominated(bad)))
    }
}

/// Checks an instruction that does not float, whether or not it has been added yet.
#[inline(always)]
pub(super) fn check_instruction(function: &Function, inst: &Inst) -> Result<(), Mistake> {
    let shape = inst.op.shape();
    let Some(arity) = inst.op.arity().filter(|_| !matches!(shape, Shape::CallPart | Shape::Vector(_))) else {
        return check_passing(function, inst);
    };
    for (operand, &value) in inst.args[..arity].iter().enumerate() {
        check_type(function, operand, value, shape.operand(operand, inst.ty, function.pointer))?;
    }
    if matches!(shape, Shape::Load(_) | Shape::Store(_)) {
        check_regions(function, &[inst.access().region])?;
        if matches!(shape, Shape::Store(_)) && inst.flags.contains(Flags::CONST) {
            return Err(Mistake::ConstStore);
        }
    }
    if inst.op.accepts(inst.ty) { Ok(()) } else { Err(Mistake::NoSuchForm { op: inst.op, ty: inst.ty }) }
}

#[inline(never)]
fn check_vector(function: &Function, inst: &Inst) -> Result<(), Mistake> {
    let types = inst.vector_form().into_iter().flat_map(|(op, lanes)| op.operands(lanes));
    types.zip(inst.args).enumerate().try_for_each(|(operand, (ty, value))| check_type(function, operand, value, ty))
}

/// Checks an instruction whose shape does not give its operands' types. Most pass values to or from other code.
#[inline(always)]
fn check_passing(function: &Function, inst: &Inst) -> Result<(), Mistake> {
    let operands = function.operands_of(inst);
    match inst.op {
        Op::Call | Op::TailCall => return check_call(function, inst, operands),
        Op::CallPart => return check_call_part(function, inst),
        Op::Vector1 | Op::Vector2 | Op::Vector3 => return check_vector(function, inst),
        Op::CarryOut if function.insts.get(inst.args[0]).is_none_or(|sum| sum.op.shape() != Shape::Carrying) => {
            return Err(Mistake::StrayCallPart);
        }
        Op::Return => return check_types(function, operands, &function.signature.results, 0),
        Op::Guard | Op::ExitTable => {
            CASES.check(inst.cases().unwrap_or(0).into())?;
            check_types(function, &operands[..operands.len().min(1)], &[Type::I32], 0)?;
        }
        _ => {}
    }
    operands.iter().try_for_each(|&operand| type_of(function, operand).map(drop))
}

#[inline]
pub(super) fn check_edges(function: &Function, edges: Span) -> Result<(), Mistake> {
    CASES.check(edges.range().len().saturating_sub(1) as u64)?;
    function.edges[edges.range()].iter().try_for_each(|&edge| {
        function.blocks.get(edge.to).ok_or(Mistake::Foreign)?;
        if edge.to == Function::ENTRY {
            return Err(Mistake::JumpToEntry);
        }
        let (args, params) = (function.args(edge), function.params(edge.to));
        check_count(params.len(), args.len())?;
        let mut bindings = args.iter().zip(params).enumerate();
        bindings.try_for_each(|(operand, (&arg, param))| check_type(function, operand, arg, function.type_of(param)))
    })
}

#[inline(always)]
fn check_call(function: &Function, call: &Inst, operands: &[Value]) -> Result<(), Mistake> {
    let callee = function.callees.get(call.callee()).ok_or(Mistake::Foreign)?;
    let (first, signature) = (usize::from(callee.name.is_none()), &callee.signature);
    if let (1, Some(&address)) = (first, operands.first()) {
        check_type(function, 0, address, function.pointer)?;
    }
    check_types(function, operands, &signature.params, first)?;
    match call.op {
        Op::TailCall if !signature.has_results_of(&function.signature) => Err(Mistake::TailCallResult),
        Op::TailCall if signature.convention != function.signature.convention => Err(Mistake::TailCallConvention),
        Op::Call if call.result != signature.result() => Err(Mistake::NoSuchForm { op: call.op, ty: call.ty }),
        _ => Ok(()),
    }
}

fn check_call_part(function: &Function, part: &Inst) -> Result<(), Mistake> {
    let call = function.insts.get(part.args[0]).filter(|call| call.op == Op::Call && part.imm > 0);
    let ty = call.and_then(|call| function.callees.get(call.callee())?.signature.results.get(part.imm as usize));
    if ty == Some(&part.ty) { Ok(()) } else { Err(Mistake::StrayCallPart) }
}

/// Checks that the `values` from number `first` on have just these `types`.
#[inline(always)]
fn check_types(function: &Function, values: &[Value], types: &[Type], first: usize) -> Result<(), Mistake> {
    check_count(first + types.len(), values.len())?;
    for (index, (&value, &ty)) in values[first..].iter().zip(types).enumerate() {
        check_type(function, first + index, value, ty)?;
    }
    Ok(())
}

#[inline(always)]
fn check_count(expected: usize, found: usize) -> Result<(), Mistake> {
    if expected == found { Ok(()) } else { Err(Mistake::WrongCount { expected, found }) }
}

#[inline(always)]
fn check_type(function: &Function, operand: usize, value: Value, expected: Type) -> Result<(), Mistake> {
    let found = type_of(function, value)?;
    if found == expected { Ok(()) } else { Err(Mistake::WrongType { operand, expected, found }) }
}

#[inline]
fn check_regions(function: &Function, regions: &[Region]) -> Result<(), Mistake> {
    let are_known = regions.iter().all(|region| usize::from(region.0) <= function.regions.len());
    if are_known { Ok(()) } else { Err(Mistake::Foreign) }
}

#[inline(always)]
fn type_of(function: &Function, value: Value) -> Result<Type, Mistake> {
    match function.insts.get(value) {
        Some(&Inst { result: Some(ty), .. }) => Ok(ty),
        _ => Err(Mistake::Foreign),
    }
}

fn takes_edges(terminator: &Inst, count: usize) -> bool {
    match terminator.op.shape() {
        Shape::Leave => count == 0,
        Shape::Jump => count == 1,
        Shape::Branch if terminator.op == Op::Switch => count >= 1,
        Shape::Branch | Shape::Recover | Shape::Overflow => count == 2,
        _ => false,
    }
}

/// Blames `value` for a mistake.
fn at(function: &Function, value: Value) -> impl Fn(Mistake) -> BuildError {
    move |cause| function.error(function.tag(value), cause)
}
