//! Registers that belong to one variable or parameter throughout the function, and so need no thought at joins and loops.
//!
//! A value that is read from a variable uses the variable's register for as long as nothing sets that. A value that a
//! variable is set to is computed in its register, unless the old value is still wanted meanwhile.

use core::cmp::Reverse;

use super::edges::Entry;
use super::{Buffers, OnePass};
use crate::codegen::backend::Backend;
use crate::codegen::convention::Location;
use crate::codegen::layout::Layout;
use crate::codegen::moves::{Move, Place};
use crate::codegen::vcode::{Operand, VBlock, VReg};
use crate::entity::{IdVec, Span, sort};
use crate::lir::{Convention, Function, Holds, Inst, Node, Op, Type, Value};
use crate::options::{OptLevel, Pass};
use crate::target::{Reg, RegSet};

/// A register that the prologue must save pays for a variable with more accesses than this.
const SAVE_COST: u32 = 2;
/// So many variables, in a function with no loop, all get registers without being weighed.
const FEW: usize = 4;
/// The fewest registers of a class that other values keep, where there are so many.
const MIN_UNPINNED: usize = 9;

/// The weight of a slot or a parameter, and its value.
pub(super) type Candidate = (Reverse<u32>, Value);

impl<B: Backend> OnePass<'_, B> {
    /// Chooses what to pin, and tells the arguments where they arrive.
    pub(super) fn pin(&mut self) {
        let function = self.cx.function;
        self.cx.for_each_argument(|cx, param, location| {
            let Location::Reg(reg) = location else { return self.has_stack_args = true };
            let vreg = cx.vreg(param);
            cx.out.code.vregs[vreg].hint = Some(reg);
            self.hinted.insert(reg);
        });
        let options = self.cx.options;
        let has_variables = function.slots.len() > 0 && options.level() < OptLevel::O2 && options.allows(Pass::Promote);
        if has_variables || self.cx.layout.has_loops {
            self.list_candidates(has_variables);
            self.pin_candidates();
            self.has_pins = self.available != self.registers.allocatable;
        }
    }

    fn list_candidates(&mut self, has_variables: bool) {
        let (function, target, layout) = (self.cx.function, self.cx.target, self.cx.layout);
        let Buffers { candidates, blocks, weights, .. } = &mut *self.buffers;
        candidates.clear();
        for slot in function.slots.iter().filter(|_| has_variables) {
            // Legalisation has split the others.
            if matches!(slot.holds, Holds::Variable(ty) if !ty.is_vector() && !ty.is_pair(target)) {
                candidates.push((Reverse(SAVE_COST + 1), slot.address));
            }
        }
        if !layout.has_loops && candidates.len() <= FEW {
            return;
        }
        weigh_uses(function, layout, blocks, weights);
        if layout.has_loops {
            let headers =
                layout.order.ids().filter(|&block| blocks[block].is_header()).map(|header| layout.order[header]);
            let params = headers.chain([Function::ENTRY]).flat_map(|block| function.params(block));
            candidates.extend(params.filter(|&param| weights[param] > 0).map(|param| (Reverse(0), param)));
        }
        candidates.iter_mut().for_each(|(weight, value)| *weight = Reverse(weights[*value]));
        sort(candidates);
    }

    #[inline(never)]
    fn pin_candidates(&mut self) {
        let function = self.cx.function;
        let calls_trace =
            |&call: &Value| function.callees[function.insts[call].callee()].signature.convention == Convention::Trace;
        let lasting = match function.calls.as_slice() {
            [] => self.registers.allocatable,
            calls if calls.iter().any(calls_trace) => RegSet::EMPTY,
            _ => self.registers.callee_saved,
        };
        self.cx.out.variables.reset(function.slots.len(), None);
        for index in 0..self.buffers.candidates.len() {
            let (Reverse(weight), value) = self.buffers.candidates[index];
            let inst = &function.insts[value];
            let holds = (inst.op == Op::Slot).then(|| function.slots[inst.slot()].holds);
            let ty = if let Some(Holds::Variable(ty)) = holds { ty } else { inst.ty };
            let class = self.available & RegSet::class(ty.class());
            let is_plenty = || self.registers.of_class(ty.class()).len() > 2 * MIN_UNPINNED;
            let is_short = ty.is_vector() || weight == 0 || index >= FEW && is_plenty() && class.len() <= MIN_UNPINNED;
            let mut regs = if is_short { RegSet::EMPTY } else { class & self.registers.spare & lasting };
            regs = (regs - self.hinted).or_else(regs);
            regs = (regs & self.cheap).or_else(if weight > SAVE_COST { regs } else { RegSet::EMPTY });
            if let Some(reg) = regs.highest() {
                self.available.remove(reg);
            }
            match (holds, regs.highest()) {
                (Some(_), reg) => self.cx.out.variables[inst.slot()] = reg,
                (None, reg) => self.pin_param(value, reg),
            }
        }
    }

    /// A loop's parameter that gets no register is passed in its slot, since its back edges come before its header.
    fn pin_param(&mut self, param: Value, reg: Option<Reg>) {
        let vreg = self.cx.vreg(param);
        if reg.is_some() {
            let location = &mut self.cx.out.code.vregs[vreg];
            (location.reg, location.hint, location.is_pinned) = (reg, reg, true);
        } else if self.cx.function.insts[param].imm != u64::from(Function::ENTRY.0) {
            self.spill(vreg);
        }
    }

    /// Does the load or store `inst`, if it is of a variable that has a register.
    #[inline(always)]
    pub(super) fn access_variable(&mut self, inst: &Inst) -> bool {
        let is_set = inst.op == Op::Store;
        let Some(reg) = self.cx.variable_at(inst.args[usize::from(is_set)]) else { return false };
        self.out.tag_as(self.cx.value);
        if is_set {
            self.set(reg, inst.args[0], inst.ty)
        } else {
            self.get(reg, inst.ty)
        }
        self.buffers.slots.recycle();
        true
    }

    #[inline(never)]
    fn get(&mut self, variable: Reg, ty: Type) {
        let vreg = self.cx.vreg(self.cx.value);
        let location = self.cx.out.code.vregs[vreg];
        if location.is_pinned {
            return;
        }
        if let Some(reg) = location.reg {
            self.release(reg, vreg);
            self.written.insert(reg);
        }
        self.unblock(variable, location.reg.map_or(RegSet::EMPTY, RegSet::of));
        self.store_if_spilled(vreg, variable);
        if let Some(reg) = location.reg {
            self.emit_move(Move { from: Place::Reg(variable), to: Place::Reg(reg), ty });
        }
    }

    #[inline(never)]
    fn set(&mut self, variable: Reg, value: Value, ty: Type) {
        self.unblock(variable, RegSet::EMPTY);
        let vreg = self.cx.vreg(value);
        let location = self.cx.out.code.vregs[vreg];
        let from = match location.reg {
            _ if location.has_recipe => Place::Recipe(vreg),
            Some(reg) if location.is_pinned => {
                self.unblock(reg, RegSet::EMPTY);
                Place::Reg(reg)
            }
            Some(reg) => Place::Reg(reg),
            None => {
                self.put(variable, vreg);
                self.may_be_blocked = true;
                return;
            }
        };
        self.emit_move(Move { from, to: Place::Reg(variable), ty });
    }

    /// Makes the register of a `variable` hold the variable above this point, rather than the value that it is set to
    /// below. That value goes to a register outside `avoid`.
    #[inline(always)]
    pub(super) fn unblock(&mut self, variable: Reg, avoid: RegSet) {
        if self.occupied.contains(variable) {
            self.relocate(variable, avoid);
        }
    }

    fn relocate(&mut self, variable: Reg, avoid: RegSet) {
        let vreg = self.holder(variable);
        self.release(variable, vreg);
        let reg = self.place(vreg, avoid);
        self.emit_move(Move { from: Place::Reg(reg), to: Place::Reg(variable), ty: self.cx.out.code.vregs[vreg].ty });
    }

    /// Unblocks each variable that an instruction reads, unless it is the instruction itself that safely overwrites it.
    #[inline(never)]
    pub(super) fn unblock_variables(&mut self, operands: Span) {
        for (position, index) in operands.range().enumerate() {
            let Operand { vreg, role } = self.cx.out.code.operands[index];
            let Some(variable) = self.blocked_variable(vreg).filter(|_| !role.is_def()) else { continue };
            let overwrites = |it: &Operand| it.vreg == self.holder(variable) && it.role.may_overwrite(position);
            if !self.cx.out.code.operands[operands.range()].iter().any(overwrites) {
                self.relocate(variable, RegSet::EMPTY);
            }
        }
    }

    /// The same for plain operands. It also notes whether any will still be blocked above the definition.
    #[inline(never)]
    pub(super) fn unblock_plain(&mut self, def: Operand, uses: [VReg; 3]) {
        for (position, vreg) in (1..).zip(uses) {
            if let Some(variable) = self.blocked_variable(vreg)
                && !(def.vreg == self.holder(variable) && def.role.may_overwrite(position))
            {
                self.relocate(variable, RegSet::EMPTY);
            }
        }
        let freed = self.cx.out.code.vregs[def.vreg].reg.map_or(RegSet::EMPTY, RegSet::of);
        self.may_be_blocked = !(self.occupied - self.available - freed).is_empty();
    }

    /// The register of the variable that `vreg` is read from, if that holds another value below.
    #[inline(always)]
    fn blocked_variable(&self, vreg: VReg) -> Option<Reg> {
        let location = &self.cx.out.code.vregs[vreg];
        location.reg.filter(|&reg| location.is_pinned && self.occupied.contains(reg))
    }

    fn holder(&self, reg: Reg) -> VReg {
        self.buffers.holders[reg.index()]
    }
}

/// Counts the uses of each value, of which one in a loop counts for several.
#[inline(never)]
fn weigh_uses(function: &Function, layout: &Layout, blocks: &IdVec<VBlock, Entry>, weights: &mut IdVec<Value, u32>) {
    weights.reset(function.insts.len(), 0);
    let weights = weights.as_mut_slice();
    for (&block, entry) in layout.order.iter().zip(blocks.iter()) {
        let weight = if layout.cold[block] { 1 } else { 1 << (2 * entry.depth.min(8)) };
        let mut add = |used: &Value| weights[used.0 as usize] = weights[used.0 as usize].saturating_add(weight);
        for Node { inst, .. } in &function.insts.nodes()[function.blocks[block].body.range()] {
            match inst.op.arity() {
                Some(0) => {}
                Some(1) => add(&inst.args[0]),
                Some(2) => inst.args[..2].iter().for_each(&mut add),
                _ => function.operands_of(inst).iter().for_each(&mut add),
            }
        }
        function.edges(block).iter().for_each(|&edge| function.args(edge).iter().for_each(&mut add));
    }
}
