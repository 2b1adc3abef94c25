//! Gives registers to the operands of each machine instruction, from the last to the first, and emits it.

use super::{NOTHING, OnePass};
use crate::codegen::assembly::Body;
use crate::codegen::backend::Backend;
use crate::codegen::emit::Emitter;
use crate::codegen::frame::Area;
use crate::codegen::lower::{Action, Lowered, Operands, Step};
use crate::codegen::moves::{Move, Place};
use crate::codegen::vcode::{Clobbers, Operand, Role, VCode, VInst, VReg, VRegData};
use crate::entity::{Id, Span};
use crate::lir::{Function, Type};
use crate::options::Pass;
use crate::target::{Reg, RegClass, RegSet};

/// No machine instruction has more operands. A call may, and needs none of them to be emitted.
const MAX_OPERANDS: usize = 8;

impl<B: Backend> OnePass<'_, B> {
    /// Assigns and emits all that has been lowered since the last time.
    #[inline(never)]
    pub(super) fn assign_lowered(&mut self) {
        self.assign_steps();
    }

    /// The same in line.
    #[inline(always)]
    pub(super) fn assign_steps(&mut self) {
        self.place_locals();
        let mut is_last = self.cx.options.annotates();
        while let Some(step) = self.cx.out.steps.last() {
            self.out.tag_as(step.origin);
            match (&step.action, step.operands) {
                (Action::Machine(_), Operands::Plain { def, role, uses }) if !is_last => {
                    self.assign_plain(def.in_role(role), uses);
                }
                _ => is_last = self.assign_listed(is_last),
            }
            self.cx.out.steps.pop();
            if !self.constants.is_empty() {
                self.make_constants();
            }
        }
        self.cx.out.code.operands.clear();
        self.buffers.slots.recycle();
    }

    #[inline(always)]
    fn assign_plain(&mut self, def: Operand, [x, y, z]: [VReg; 3]) {
        if self.may_be_blocked {
            self.unblock_plain(def, [x, y, z]);
        }
        let (mut regs, mut count) = ([Reg::int(0); 4], 0);
        let mut add = |reg| (regs[count % 4], count) = (reg, count + 1);
        if def.vreg != VCode::SPARE {
            let reg = self.define(def.vreg, RegSet::EMPTY);
            self.free_defined(RegSet::of(reg));
            add(reg);
            if B::IS_TWO_ADDRESS && def.role != Role::Def {
                self.share(reg, def.role == Role::DefReusing, [x, y, z]);
            }
        }
        let mut read = |this: &mut Self, vreg: VReg| {
            if vreg != VCode::SPARE {
                add(this.cx.out.code.vregs[vreg].reg.unwrap_or_else(|| this.place_use(vreg)));
            }
        };
        read(self, x);
        read(self, y);
        read(self, z);
        if B::IS_TWO_ADDRESS {
            self.reserved = RegSet::EMPTY;
        }
        if let Some(Step { action: Action::Machine(op), .. }) = self.cx.out.steps.last() {
            let start = self.out.asm.items.len();
            B::emit(&mut self.out, op, &regs[..count]);
            self.turn_round(start);
        }
    }

    /// Offers the register of a two-address instruction's result to the first of its `uses`. Unless `any_may` have it, the
    /// rest are kept out.
    #[inline(always)]
    fn share(&mut self, reg: Reg, any_may: bool, uses: [VReg; 3]) {
        let vregs = &self.cx.out.code.vregs;
        let takes = |&vreg: &VReg| vreg != VCode::SPARE && vregs[vreg].reg.is_none() && self.suits(&vregs[vreg], reg);
        // Only a variable's register can be read already.
        let is_variable = !self.available.contains(reg);
        let taker = match uses {
            _ if is_variable && uses.iter().any(|&vreg| vregs[vreg].reg == Some(reg)) => None,
            [first, ..] if takes(&first) => Some(first),
            [_, rest @ ..] => rest.into_iter().find(|vreg| any_may && takes(vreg)),
        };
        if let Some(vreg) = taker {
            self.put_use(reg, vreg);
            self.may_be_blocked |= is_variable;
        } else if !any_may {
            self.reserved = RegSet::of(reg);
        }
    }

    #[inline(always)]
    fn put_use(&mut self, reg: Reg, vreg: VReg) -> Reg {
        if self.cx.out.code.vregs[vreg].has_recipe {
            self.constants.insert(reg);
        }
        self.put(reg, vreg)
    }

    /// Assigns and emits the last step, whatever it is. If it `is_last` of an instruction's and is to have that
    /// instruction's notes but cannot, says so.
    #[inline(never)]
    fn assign_listed(&mut self, is_last: bool) -> bool {
        let Lowered { steps, code, .. } = &mut *self.cx.out;
        let step = steps.last_mut().expect("there is one");
        let (inst, action) = (step.operands.list(&mut code.operands), step.action);
        step.operands = Operands::Listed(inst);
        if self.may_be_blocked {
            self.unblock_variables(inst.operands);
        }
        let mut regs = [Reg::int(0); MAX_OPERANDS];
        self.assign_constrained(inst, &mut regs);
        self.may_be_blocked = self.may_be_blocked && !(self.occupied - self.available).is_empty();
        let (start, code) = (self.out.asm.items.len(), &self.cx.out.code);
        let first = || (regs[0], code.vregs[code.operands[inst.operands.start as usize].vreg].ty);
        match action {
            Action::Machine(op) => emit(&mut self.out, &op, &regs[..inst.operands.len().min(MAX_OPERANDS)]),
            Action::Enter => {}
            Action::LoadArg(Area::Incoming, _) | Action::StoreArg(Area::Incoming, _) => self.defer(action, first()),
            Action::LoadArg(..)
            | Action::StoreArg(..)
            | Action::GetPin(_)
            | Action::SetPin(_)
            | Action::Patchable(_) => self.out.emit_transfer(&action, first().0, first().1),
            Action::Barrier => self.out.asm.fence(),
            Action::Call(callee) => {
                self.out.frame.makes_calls = true;
                self.out.emit_call(callee);
            }
            _ => self.defer(action, (Reg::int(0), Type::I32)),
        }
        self.turn_round(start);
        let is_described = self.cx.options.annotates() && is_last && matches!(action, Action::Machine(_));
        if is_described {
            self.describe();
        }
        self.fill_fixed(inst.operands, matches!(action, Action::Call(_)));
        is_last && !is_described
    }

    /// Ends the lives of the function's arguments, at its entry.
    #[inline(never)]
    pub(super) fn receive_arguments(&mut self) {
        if self.has_stack_args || self.has_pins && self.cx.layout.has_loops {
            self.cx.lower_arguments();
            return self.assign_lowered();
        }
        for param in self.cx.function.params(Function::ENTRY) {
            let vreg = self.cx.vreg(param);
            self.receive(vreg, self.cx.out.code.vregs[vreg].hint.expect("it arrives in a register"));
        }
        self.emit_parallel_moves();
    }

    /// Gives a register to each operand of `inst` but the fixed uses, which `fill_fixed` sees to.
    #[inline(always)]
    fn assign_constrained(&mut self, VInst { operands, clobbers }: VInst, regs: &mut [Reg; MAX_OPERANDS]) {
        if !self.clear_fixed(operands, clobbers) {
            return;
        }
        let (fixed, mut defined) = (self.reserved, RegSet::EMPTY);
        // The register that a two-address instruction would rather read, and the operands that may have it.
        let (mut shared, mut sharers) = (Reg::int(0), 0_u32);
        for (position, index) in operands.range().enumerate() {
            let Operand { vreg, role } = self.cx.out.code.operands[index];
            if role.is_def() && !matches!(role, Role::DefFixed(_)) {
                shared = self.define(vreg, fixed | defined);
                regs[position % MAX_OPERANDS] = shared;
                defined.insert(shared);
                match role {
                    Role::DefReusing => sharers = u32::MAX,
                    Role::DefTied(tied) => sharers = 1 << tied,
                    _ => {}
                }
                if matches!(role, Role::DefTied(_) | Role::DefEarly) {
                    self.reserved.insert(shared);
                }
            }
        }
        self.free_defined(defined);
        for (position, index) in operands.range().enumerate() {
            let Operand { vreg, role: Role::Use } = self.cx.out.code.operands[index] else { continue };
            let (code, data) = (&self.cx.out.code, &self.cx.out.code.vregs[vreg]);
            let is_unread = || code.operands[operands.range()].iter().all(|it| code.vregs[it.vreg].reg != Some(shared));
            let may_share = sharers.wrapping_shr(position as u32) & 1 == 1;
            regs[position % MAX_OPERANDS] = match data.reg {
                Some(reg) => reg,
                None if may_share && is_unread() && self.suits(data, shared) => self.put_use(shared, vreg),
                None => self.place_use(vreg),
            };
        }
        self.reserved = fixed;
    }

    #[inline(always)]
    fn free_defined(&mut self, regs: RegSet) {
        self.occupied -= regs;
        self.written |= regs;
    }

    /// Gives a register to an operand that the last step reads.
    #[inline(always)]
    fn place_use(&mut self, vreg: VReg) -> Reg {
        self.place_integer(vreg).unwrap_or_else(|| self.place_rare_use(vreg))
    }

    /// The same for most operands. It calls nothing, so it needs no frame.
    #[inline(never)]
    fn place_integer(&mut self, vreg: VReg) -> Option<Reg> {
        let data = Some(&self.cx.out.code.vregs[vreg]).filter(|data| data.ty.is_int() && !data.has_recipe)?;
        let number = self.choose_in(RegClass::Int, data, self.free() - self.reserved)?;
        self.rotate(RegSet::of_int(number));
        Some(self.put_in(RegSet::of_int(number), Reg::int(number as u8), vreg))
    }

    #[inline(never)]
    fn place_rare_use(&mut self, vreg: VReg) -> Reg {
        let reg = self.find_free(vreg, self.reserved).unwrap_or_else(|| {
            let Lowered { steps, code, .. } = &mut *self.cx.out;
            let operands = steps.last().expect("there is one").operands.list(&mut code.operands).operands;
            // A fixed use can come from its slot, so an instruction needs just one register for each operand.
            let uses = code.operands[operands.range()].iter().filter(|it| it.role == Role::Use);
            let read: RegSet = uses.filter_map(|it| code.vregs[it.vreg].reg).collect();
            self.evict_for(vreg, self.reserved | read)
        });
        self.rotate(RegSet::of(reg));
        self.put_use(reg, vreg)
    }

    /// Notes that the register of `taken` has had its turn.
    #[inline(always)]
    fn rotate(&mut self, taken: RegSet) {
        if self.cx.options.runs(Pass::Schedule) {
            self.recent = if (self.recent & taken).is_empty() { self.recent | taken } else { taken };
        }
    }

    /// Whether a value that dies here is as well off in `reg` as anywhere.
    #[inline(always)]
    fn suits(&self, data: &VRegData, reg: Reg) -> bool {
        let has_better = data.hint.is_some_and(|hint| self.free().contains(hint)) && !self.crosses_call(data);
        self.registers.suiting(data.ty).contains(reg) && !has_better
    }

    /// Ends the life of `vreg`, and gives the register that it is to be written to. The caller frees that.
    #[inline(always)]
    fn define(&mut self, vreg: VReg, avoid: RegSet) -> Reg {
        let reg = self.cx.out.code.vregs[vreg].reg.take().unwrap_or_else(|| self.place_unwanted(vreg, avoid));
        self.store_if_spilled(vreg, reg);
        reg
    }

    /// A register for the definition of `vreg`, which the code below expects in none.
    #[inline(never)]
    fn place_unwanted(&mut self, vreg: VReg, avoid: RegSet) -> Reg {
        let reg = self.place(vreg, avoid);
        self.cx.out.code.vregs[vreg].reg = None;
        reg
    }

    /// Reserves the registers that an instruction names or changes, and moves what lives across it out of them. Says
    /// whether it has operands that are not fixed.
    #[inline(always)]
    fn clear_fixed(&mut self, operands: Span, clobbers: Clobbers) -> bool {
        let (mut changed, mut filled, mut in_place) =
            (self.registers.clobbered(clobbers), RegSet::EMPTY, RegSet::EMPTY);
        let mut has_others = false;
        for index in operands.range() {
            let Operand { vreg, role } = self.cx.out.code.operands[index];
            match role {
                Role::DefFixed(reg) => {
                    changed.insert(reg);
                    self.receive(vreg, reg);
                }
                Role::UseFixed(reg) if self.cx.out.code.vregs[vreg].reg == Some(reg) => in_place.insert(reg),
                Role::UseFixed(reg) => filled.insert(reg),
                _ => has_others = true,
            }
        }
        let reserved = changed | filled | in_place;
        let displaced = self.occupied & (changed | filled);
        if !displaced.is_empty() {
            self.displace(displaced, reserved, clobbers != Clobbers::None);
        }
        self.written |= changed;
        self.parked -= reserved;
        self.emit_parallel_moves();
        self.reserved = reserved;
        has_others
    }

    /// Ends the life of `vreg`, which an instruction leaves in `from`.
    #[inline(always)]
    fn receive(&mut self, vreg: VReg, from: Reg) {
        let VRegData { reg, ty, is_spilled, .. } = self.cx.out.code.vregs[vreg];
        if let Some(reg) = reg {
            if reg != from {
                self.buffers.parallel.add(Move { from: Place::Reg(from), to: Place::Reg(reg), ty });
            }
            self.release(reg, vreg);
        }
        if vreg.index() < self.buffers.slots.offsets.len() {
            if is_spilled {
                self.buffers.parallel.add(Move { from: Place::Reg(from), to: Place::Slot(vreg), ty });
            }
            self.end_slot(vreg);
        }
    }

    /// Finds other places above an instruction for the values in `displaced`, and adds the moves back after it.
    #[inline(never)]
    fn displace(&mut self, displaced: RegSet, reserved: RegSet, is_call: bool) {
        let is_cold_call = is_call && self.is_cold();
        for reg in displaced {
            let vreg = self.buffers.holders[reg.index()];
            let (to, ty) = (Place::Reg(reg), self.cx.out.code.vregs[vreg].ty);
            // A further callee-saved register would cost every run of the function a store and a load.
            let avoid = if is_cold_call { reserved | (self.available - self.cheap) } else { reserved };
            let from = match self.choose(vreg, avoid) {
                Some(refuge) => {
                    self.release(reg, vreg);
                    Place::Reg(self.put(refuge, vreg))
                }
                // It stays in its register, and `fill_fixed` saves it for this call alone.
                None if is_cold_call => Place::Slot(vreg),
                None => {
                    self.release(reg, vreg);
                    self.spill(vreg)
                }
            };
            self.buffers.parallel.add(Move { from, to, ty });
        }
    }

    /// Emits the moves that bring an instruction's fixed uses to their registers, which are then no longer reserved.
    #[inline(always)]
    fn fill_fixed(&mut self, operands: Span, is_call: bool) {
        let reserved = core::mem::take(&mut self.reserved);
        if reserved.is_empty() {
            return;
        }
        if is_call && self.is_cold() {
            (self.occupied & reserved).for_each(|reg| {
                let vreg = self.buffers.holders[reg.index()];
                let VRegData { ty, is_spilled, .. } = self.cx.out.code.vregs[vreg];
                if !is_spilled {
                    self.buffers.parallel.add(Move { from: Place::Reg(reg), to: Place::Slot(vreg), ty });
                }
            });
        }
        for index in operands.range() {
            if let Operand { vreg, role: Role::UseFixed(reg) } = self.cx.out.code.operands[index] {
                self.bring_to(vreg, reg, reserved);
            }
        }
        self.emit_parallel_moves();
    }

    /// Like `bring`, to a register.
    #[inline(always)]
    pub(super) fn bring_to(&mut self, vreg: VReg, reg: Reg, busy: RegSet) {
        let data = &self.cx.out.code.vregs[vreg];
        if data.reg == Some(reg) && !data.has_recipe {
            return;
        }
        let is_nowhere = data.reg.is_none() && !data.has_recipe && !data.is_spilled;
        if is_nowhere && self.free().contains(reg) && self.may_stay_in(data, reg) {
            self.put_in(RegSet::of(reg), reg, vreg);
        } else {
            self.bring(vreg, Place::Reg(reg), busy);
        }
    }

    /// Adds a move of `vreg` to `to`. It evicts nothing, and would rather not take `busy`.
    #[inline(never)]
    pub(super) fn bring(&mut self, vreg: VReg, to: Place, busy: RegSet) {
        let VRegData { reg, ty, has_recipe, is_spilled, .. } = self.cx.out.code.vregs[vreg];
        let from = match reg {
            _ if has_recipe => Place::Recipe(vreg),
            Some(reg) => Place::Reg(reg),
            _ if is_spilled => Place::Slot(vreg),
            _ => self.source_for(vreg, busy),
        };
        self.buffers.parallel.add(Move { from, to, ty });
    }

    #[inline(always)]
    fn may_stay_in(&self, data: &VRegData, reg: Reg) -> bool {
        match data.hint {
            _ if self.crosses_call(data) => self.registers.callee_saved.contains(reg),
            Some(hint) => hint == reg || !self.free().contains(hint),
            None => true,
        }
    }

    fn source_for(&mut self, vreg: VReg, busy: RegSet) -> Place {
        let busy = busy - self.cx.out.code.vregs[vreg].hint.map_or(RegSet::EMPTY, RegSet::of);
        match self.choose(vreg, busy).or_else(|| self.choose(vreg, RegSet::EMPTY)) {
            Some(reg) => Place::Reg(self.put(reg, vreg)),
            None => self.spill(vreg),
        }
    }

    /// Makes the constants that the instruction just emitted reads from registers.
    #[inline(never)]
    pub(super) fn make_constants(&mut self) {
        let regs = core::mem::take(&mut self.constants);
        for reg in regs {
            let (vreg, start) = (self.buffers.holders[reg.index()], self.out.asm.items.len());
            self.emit_move(Move {
                from: Place::Recipe(vreg),
                to: Place::Reg(reg),
                ty: self.cx.out.code.vregs[vreg].ty,
            });
            self.release(reg, vreg);
            self.buffers.made[reg.index()] = (start as u32, self.out.asm.items.len() as u32);
        }
        self.parked |= regs & self.available;
    }

    /// A parked register outside `avoid` that has the constant `vreg`, which is then no longer made below.
    fn unpark(&mut self, vreg: VReg, avoid: RegSet) -> Option<Reg> {
        let (code, buffers) = (&self.cx.out.code, &*self.buffers);
        let reg = (self.parked - avoid).find(|reg| code.has_same_recipe(buffers.holders[reg.index()], vreg))?;
        let (start, end) = buffers.made[reg.index()];
        self.out.asm.items[start as usize..end as usize]
            .iter_mut()
            .for_each(|item| item.body = Body::Placeholder(NOTHING));
        Some(reg)
    }

    /// Puts `vreg` in a register outside `avoid`. If none is free, the value that was defined first loses its own.
    pub(super) fn place(&mut self, vreg: VReg, avoid: RegSet) -> Reg {
        let reg = self.find_free(vreg, avoid).unwrap_or_else(|| self.evict_for(vreg, avoid));
        self.put(reg, vreg)
    }

    #[inline(always)]
    fn find_free(&mut self, vreg: VReg, avoid: RegSet) -> Option<Reg> {
        let may_be_parked = self.cx.out.code.vregs[vreg].has_recipe && !self.parked.is_empty();
        let parked = if may_be_parked { self.unpark(vreg, avoid) } else { None };
        parked.or_else(|| self.choose(vreg, avoid))
    }

    /// The best free register outside `avoid` for `vreg`.
    #[inline(never)]
    fn choose(&self, vreg: VReg, avoid: RegSet) -> Option<Reg> {
        let (data, free) = (&self.cx.out.code.vregs[vreg], self.free() - avoid);
        if data.ty.is_int() {
            self.choose_in(RegClass::Int, data, free).map(|number| Reg::int(number as u8))
        } else {
            self.choose_in(RegClass::Float, data, free & self.registers.suiting(data.ty))
                .map(|number| Reg::float(number as u8))
        }
    }

    /// The number of the best of `free` in `class`. One word holds a class, which halves the work on a 32-bit host.
    #[inline(always)]
    fn choose_in(&self, class: RegClass, data: &VRegData, free: RegSet) -> Option<u32> {
        let (word, crosses_call) = (|set: RegSet| set.word(class), self.crosses_call(data));
        let (mut free, saved) = (word(free), word(self.registers.callee_saved));
        let prefer = |free: u32, wanted: u32| if free & wanted != 0 { free & wanted } else { free };
        if crosses_call {
            free = prefer(free, saved);
        }
        if let Some(hint) = data.hint.map(|hint| hint.number().into()).filter(|&hint: &u32| free >> hint & 1 == 1) {
            return Some(hint);
        }
        free = prefer(prefer(free, word(self.cheap)), !word(self.hinted | self.parked));
        free = if crosses_call { free } else { prefer(free, !saved) };
        if self.cx.options.runs(Pass::Schedule) { prefer(free, !word(self.recent)) } else { free }.checked_ilog2()
    }

    #[inline(always)]
    fn crosses_call(&self, data: &VRegData) -> bool {
        data.origin < self.last_call
    }

    #[inline(always)]
    fn free(&self) -> RegSet {
        self.available - self.occupied
    }

    pub(super) fn put(&mut self, reg: Reg, vreg: VReg) -> Reg {
        self.put_in(RegSet::of(reg), reg, vreg)
    }

    /// `set` has just `reg`.
    #[inline(always)]
    fn put_in(&mut self, set: RegSet, reg: Reg, vreg: VReg) -> Reg {
        (self.occupied, self.cheap, self.parked) = (self.occupied | set, self.cheap | set, self.parked - set);
        (self.buffers.holders[reg.index()], self.cx.out.code.vregs[vreg].reg) = (vreg, Some(reg));
        reg
    }

    /// Takes `vreg` out of `reg`.
    #[inline(always)]
    pub(super) fn release(&mut self, reg: Reg, vreg: VReg) {
        if !self.cx.out.code.vregs[vreg].is_pinned {
            self.occupied.remove(reg);
        }
        self.cx.out.code.vregs[vreg].reg = None;
    }

    #[inline(always)]
    fn is_cold(&self) -> bool {
        self.section == super::Section::Cold
    }
}

/// A second copy of the back end's `emit` in line would cost more in size than it saves.
#[inline(never)]
fn emit<B: Backend>(out: &mut Emitter<'_, B>, op: &B::Op, regs: &[Reg]) {
    B::emit(out, op, regs);
}
