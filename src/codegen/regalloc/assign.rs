//! The forward pass: gives each operand a register, evicting the value that is wanted last when none is free.

use core::ops::Range;

use super::file::{RegisterFile, Snapshot};
use super::plan::{Plan, Subject};
use super::ranges::{NEVER, Ranges};
use super::webs::Webs;
use super::{Allocation, Move, Place};
use crate::codegen::moves::ParallelMoves;
use crate::codegen::vcode::{Clobbers, Operand, Registers, Role, VBlock, VCode, VInst, VReg};
use crate::codegen::wrap::Wrap;
use crate::entity::{IdVec, Span};
use crate::target::{Reg, RegSet};

/// How many successors of a value are asked for a hint. Chains are short in practice, and may be cycles.
const HINT_DEPTH: usize = 4;
/// The most instructions in a block that keeps to the volatile registers while they last.
const SHORT_BLOCK: usize = 24;
/// What a store costs for its size alone, as a frequency.
const STORE_SIZE_COST: f32 = 0.02;

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    /// Kept only where an edge may need moves.
    pub entry: Option<Snapshot>,
    pub exit: Snapshot,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    /// The next instruction in the layout that uses it.
    next_use: u32,
    /// How often it has been stored.
    pub stores: f32,
    /// It goes to its slot as soon as it is defined.
    pub is_stored_at_once: bool,
    /// For a parameter, the register that it starts in.
    pub entry_reg: Option<Reg>,
    /// For a parameter, whether its usual argument is in no register.
    pub may_start_in_slot: bool,
}

#[derive(Default)]
pub(super) struct Buffers {
    plan: Plan,
    file: RegisterFile,
    parallel: ParallelMoves,
    states: IdVec<VBlock, BlockState>,
    values: IdVec<VReg, ValueState>,
}

impl Buffers {
    pub fn forget_stores(&mut self, code: &VCode) {
        self.values.reset(code.vregs.len(), ValueState::default());
    }

    /// Has each value stored where it is defined, if that is cheaper than the stores that it got. Says whether any is.
    pub fn move_stores_to_definitions(&mut self, code: &VCode, ranges: &Ranges) -> bool {
        let mut changed = false;
        for (state, value) in self.values.as_mut_slice().iter_mut().zip(ranges.values.iter()) {
            state.is_stored_at_once =
                state.stores > 0.0 && state.stores > 1.05 * (code.blocks[value.block].frequency + STORE_SIZE_COST);
            changed |= state.is_stored_at_once;
        }
        changed
    }
}

pub(super) struct Assigner<'a> {
    pub code: &'a VCode,
    pub registers: &'a Registers,
    pub ranges: &'a Ranges,
    pub webs: &'a Webs,
    pub wrap: &'a Wrap,
    pub plan: &'a mut Plan,
    pub file: &'a mut RegisterFile,
    pub parallel: &'a mut ParallelMoves,
    pub states: &'a mut IdVec<VBlock, BlockState>,
    pub values: &'a mut IdVec<VReg, ValueState>,
    pub out: &'a mut Allocation,
    /// The block at hand, the instruction at hand and the end of the block.
    pub block: VBlock,
    pub inst: u32,
    end: u32,
    /// Registers assigned since the rotation last wrapped, which are avoided so that the scheduler has room.
    recent: RegSet,
}

impl<'a> Assigner<'a> {
    pub fn new(
        subject: Subject<'a>,
        wrap: &'a Wrap,
        buffers: &'a mut Buffers,
        out: &'a mut Allocation,
    ) -> Assigner<'a> {
        let (Subject { code, registers, ranges, webs }, Buffers { plan, file, parallel, states, values }) =
            (subject, buffers);
        plan.start(subject, |block| is_join(code, wrap, block));
        file.reset(code.vregs.len());
        states.reset(code.blocks.len(), BlockState::default());
        values
            .as_mut_slice()
            .iter_mut()
            .zip(ranges.values.iter())
            .for_each(|(state, value)| (state.next_use, state.entry_reg) = (value.first_use, None));
        out.regs.clear();
        out.regs.resize(code.operands.len(), Reg::int(0));
        out.moves.clear();
        out.move_starts.clear();
        out.move_starts.push(0);
        out.early_moves.reset(code.blocks.len(), Span::default());
        out.entry_regs.reset(code.blocks.len(), RegSet::EMPTY);
        out.used = RegSet::EMPTY;
        let (block, recent) = (VBlock(0), RegSet::EMPTY);
        Assigner {
            code,
            registers,
            ranges,
            webs,
            wrap,
            plan,
            file,
            parallel,
            states,
            values,
            out,
            block,
            inst: 0,
            end: 0,
            recent,
        }
    }

    #[inline(never)]
    pub fn run(&mut self) {
        for block in self.code.blocks.ids() {
            let data = &self.code.blocks[block];
            (self.block, self.inst, self.end) = (block, data.insts.start, data.insts.end);
            self.enter();
            let mut has_strays = false;
            for inst in data.insts.range() {
                self.inst = inst as u32;
                if has_strays && self.inst + 1 == self.end && data.edges.len() > 1 {
                    self.send_strays_home();
                }
                has_strays |= self.assign_inst(inst);
            }
            self.leave();
        }
        self.join_edges();
    }

    pub fn subject(&self) -> Subject<'a> {
        Subject { code: self.code, registers: self.registers, ranges: self.ranges, webs: self.webs }
    }

    /// Says whether it defined a value away from its home.
    #[inline]
    fn assign_inst(&mut self, inst: usize) -> bool {
        let VInst { operands: span, clobbers } = self.code.insts[inst];
        let operands = &self.code.operands[span.range()];
        let is_fixed = |role| matches!(role, Role::UseFixed(_) | Role::DefFixed(_));
        let mut reserved = RegSet::EMPTY;
        if clobbers != Clobbers::None || operands.iter().any(|operand| is_fixed(operand.role)) {
            reserved = self.place_fixed(span.range(), self.registers.clobbered(clobbers));
        }
        let (read, dying) = self.place_uses(span.start as usize, operands, reserved);
        self.file.release(dying);

        let (mut open, mut stored, mut unused) = (self.registers.allocatable - reserved, RegSet::EMPTY, RegSet::EMPTY);
        let mut has_strays = false;
        for (index, &Operand { vreg, role }) in (span.start as usize..).zip(operands) {
            let allowed = match role {
                Role::Use | Role::UseFixed(_) | Role::UsePinned(_) | Role::Pass => continue,
                Role::Def | Role::DefFixed(_) => open,
                Role::DefEarly => open - read,
                Role::DefReusing => self.reusing(vreg, open, dying),
                Role::DefTied(tied) => {
                    let tied = RegSet::of(self.out.regs[span.start as usize + usize::from(tied)]);
                    self.reusing(vreg, open - (read - tied), tied & dying)
                }
            };
            let value = &self.ranges.values[vreg];
            let reg = if let Role::DefFixed(reg) = role { reg } else { self.claim(vreg, allowed, value.born) };
            self.file.put(reg, vreg);
            self.out.regs[index] = reg;
            open.remove(reg);
            has_strays |= self.home(vreg).is_some_and(|home| home != reg);
            if value.end == 0 {
                unused.insert(reg);
            } else if value.in_memory || self.values[vreg].is_stored_at_once {
                stored.insert(reg);
            }
        }
        self.out.move_starts.push(self.out.moves.len() as u32);
        if !(stored | unused).is_empty() {
            stored.for_each(|reg| self.back_up(reg));
            self.file.release(unused);
        }
        has_strays
    }

    /// Moves home what this block has defined elsewhere, which each of its successors would otherwise have to do.
    #[inline(never)]
    fn send_strays_home(&mut self) {
        for reg in self.file.occupied - self.file.cached {
            let vreg = self.file.holder(reg);
            let is_free = |home: &Reg| (self.usable() - (self.file.occupied - self.file.cached)).contains(*home);
            let is_own = !self.code.has_recipe(vreg) && self.ranges.values[vreg].block == self.block;
            if let Some(home) = self.home(vreg).filter(is_free).filter(|_| is_own && self.file.occupied.contains(reg)) {
                self.out.moves.push(Move { from: Place::Reg(reg), to: Place::Reg(home), ty: self.code.vregs[vreg].ty });
                self.file.release(RegSet::of(home));
                self.file.transfer(reg, home);
                self.out.used.insert(home);
            }
        }
    }

    /// Whether operand `index`, which reads `vreg`, is the end of its life.
    #[inline(always)]
    fn is_last_use(&self, index: usize, vreg: VReg) -> bool {
        if self.ranges.next_uses[index] < self.end || self.code.has_recipe(vreg) {
            false
        } else if self.inst + 1 == self.end {
            self.code.blocks[self.block].edges.is_empty()
        } else {
            !self.ranges.is_live_at(vreg, self.inst + 1)
        }
    }

    /// Fills the fixed uses, and clears every value that is still wanted out of the registers that the instruction takes.
    /// Gives those registers.
    #[inline(never)]
    fn place_fixed(&mut self, range: Range<usize>, mut clobbered: RegSet) -> RegSet {
        let (operands, is_call) = (&self.code.operands[range.clone()], !clobbered.is_empty());
        let (mut filled, mut in_place, mut dying, mut read) =
            (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for (index, &Operand { vreg, role }) in range.zip(operands) {
            let now = self.file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of);
            match role {
                Role::UseFixed(reg) => {
                    self.out.regs[index] = reg;
                    filled.insert(reg);
                    in_place |= now & RegSet::of(reg);
                    if !(self.file.copies.contains(reg) && self.file.holder(reg) == vreg) {
                        // A constant is made afresh as cheaply as it is copied, and then waits for nothing.
                        let from = if now != RegSet::of(reg) && self.is_cheap(vreg) {
                            Place::Recipe(vreg)
                        } else {
                            self.place_of(vreg)
                        };
                        self.parallel.add(Move { from, to: Place::Reg(reg), ty: self.code.vregs[vreg].ty });
                    }
                }
                Role::DefFixed(reg) => clobbered.insert(reg),
                Role::Use => read |= now,
                _ => {}
            }
            if !role.is_def() && self.is_last_use(index, vreg) {
                dying |= now;
            }
        }
        let reserved = filled | clobbered;
        self.out.used |= reserved;
        let displaced = self.file.occupied & (clobbered | (filled - in_place) | (filled & read));
        let is_end = self.inst + 1 == self.end && self.code.blocks[self.block].edges.is_empty();
        self.file.release(displaced & if is_end { displaced - read } else { (dying - read) | self.file.cached });

        // Those that can go home do so first, so that no other takes their place.
        let refuges = self.registers.allocatable - reserved;
        for only_home in [true, false] {
            for reg in displaced & self.file.occupied {
                let vreg = self.file.holder(reg);
                let home = self.home(vreg).map_or(RegSet::EMPTY, RegSet::of) & self.usable();
                let allowed = match only_home {
                    _ if self.code.has_recipe(vreg) => RegSet::EMPTY,
                    true => home,
                    false if !is_call => refuges,
                    false if self.file.backed.contains(reg) => RegSet::EMPTY,
                    // A further callee-saved register would cost a save and a restore besides the move.
                    false => (self.out.used | self.plan.used) - self.plan.busy(reg.class(), self.inst, self.end),
                };
                if let Some(refuge) = self.find_free(vreg, allowed & refuges, self.inst) {
                    self.parallel.add(Move {
                        from: Place::Reg(reg),
                        to: Place::Reg(refuge),
                        ty: self.code.vregs[vreg].ty,
                    });
                    self.file.transfer(reg, refuge);
                } else if !only_home {
                    self.store_of(reg, self.code.blocks[self.block].frequency)
                        .inspect(|&store| self.parallel.add(store));
                    self.file.release(RegSet::of(reg));
                }
            }
        }
        self.file.copies -= reserved;
        self.parallel.flush(self.registers, &mut self.out.moves);
        reserved
    }

    /// Gives the registers that are read, and those whose value is then dead.
    #[inline]
    fn place_uses(&mut self, first: usize, operands: &[Operand], reserved: RegSet) -> (RegSet, RegSet) {
        let (mut read, mut dying) = (RegSet::EMPTY, RegSet::EMPTY);
        for (index, &Operand { vreg, role }) in (first..).zip(operands) {
            let next_use = self.ranges.next_uses[index];
            self.values[vreg].next_use = next_use;
            let reg = match (role, self.file.reg_of(vreg)) {
                (Role::Use, None) => self.fetch(vreg, operands, reserved),
                (Role::Use | Role::UseFixed(_), Some(reg)) => reg,
                (Role::UsePinned(reg), _) => {
                    self.out.regs[index] = reg;
                    continue;
                }
                _ => continue,
            };
            if role == Role::Use {
                self.out.regs[index] = reg;
                read.insert(reg);
            }
            if self.code.has_recipe(vreg) && self.home(vreg).is_none() {
                // A constant that is dear to make holds on to its register while the block still needs it.
                let is_held = next_use < self.end && self.code.recipe_cost(vreg).instructions > 1;
                if is_held { self.file.cached.remove(reg) } else { self.file.cached.insert(reg) }
            }
            if self.is_last_use(index, vreg) || next_use == NEVER && self.file.cached.contains(reg) {
                dying.insert(reg);
            }
        }
        (read, dying)
    }

    /// Brings a value that is in no register into one that is neither `reserved` nor read by the other `operands`.
    #[inline(never)]
    fn fetch(&mut self, vreg: VReg, operands: &[Operand], reserved: RegSet) -> Reg {
        let uses = operands.iter().filter(|operand| operand.role == Role::Use);
        let read: RegSet = uses.filter_map(|operand| self.file.reg_of(operand.vreg)).collect();
        let reg = self.claim(vreg, self.registers.allocatable - reserved - read, self.inst);
        self.out.moves.push(Move { from: self.place_of(vreg), to: Place::Reg(reg), ty: self.code.vregs[vreg].ty });
        self.file.put(reg, vreg);
        self.file.backed.insert(reg);
        reg
    }

    /// The best of `allowed` for a two-address instruction, which needs a copy unless it gets one of `dying`. That copy
    /// is worth making if it spares a later one.
    #[inline]
    fn reusing(&self, vreg: VReg, allowed: RegSet, dying: RegSet) -> RegSet {
        let hinted = self.home(vreg).or_else(|| self.hint(vreg)).map_or(RegSet::EMPTY, RegSet::of) - self.file.occupied;
        let needed_soon = self.plan.busy(self.code.class(vreg), self.inst + 1, self.last_point(vreg));
        let dying = dying & allowed & self.suiting(vreg);
        (hinted & allowed & self.suiting(vreg) & self.usable())
            .or_else((dying - needed_soon).or_else(dying.or_else(allowed)))
    }

    /// Empties one of `allowed` for `vreg`, which needs it from `point` on.
    #[inline]
    fn claim(&mut self, vreg: VReg, allowed: RegSet, point: u32) -> Reg {
        self.find_free(vreg, allowed, point).unwrap_or_else(|| self.evict(allowed & self.suiting(vreg)))
    }

    /// Of the values that this block has done with, those with no home go first: the next join would drop them anyway.
    #[inline(never)]
    fn evict(&mut self, candidates: RegSet) -> Reg {
        let victim = candidates.max_by_key(|&reg| {
            let (vreg, is_backed) = (self.file.holder(reg), self.file.backed.contains(reg));
            let next_use = self.values[vreg].next_use;
            // A value that needs no store is worth evicting even if it is wanted somewhat sooner.
            let distance = next_use.saturating_sub(self.inst).min(1 << 24) * if is_backed { 3 } else { 2 };
            (next_use >= self.end, next_use >= self.end && self.home(vreg).is_none(), distance)
        });
        let victim = victim.expect("no instruction needs more registers than there are");
        self.back_up(victim);
        self.file.release(RegSet::of(victim));
        victim
    }

    /// Empties the best of `allowed` for `vreg` from `point` on, if one can be had with no spill.
    #[inline(never)]
    pub fn find_free(&mut self, vreg: VReg, allowed: RegSet, point: u32) -> Option<Reg> {
        let free = (allowed & self.suiting(vreg)) - (self.file.occupied - self.file.cached);
        let free = (free & self.usable()).or_else(free);
        let reg = match self.home(vreg) {
            Some(home) if free.contains(home) => home,
            _ if free.is_empty() => return None,
            _ => self.preferred(vreg, free, point),
        };
        if self.file.cached.contains(reg) {
            self.file.release(RegSet::of(reg));
        }
        self.out.used.insert(reg);
        Some(reg)
    }

    /// The best of `free` for a value that cannot have a home.
    #[inline(always)]
    fn preferred(&mut self, vreg: VReg, free: RegSet, point: u32) -> Reg {
        let (Registers { callee_saved, rotates, .. }, class) = (*self.registers, self.code.class(vreg));
        let mut free = free.word(class);
        let mut avoid = |regs: RegSet| {
            free = Some(free & !regs.word(class)).filter(|&rest| rest != 0).unwrap_or(free);
            free
        };
        let rest = avoid(self.plan.busy(class, point, self.last_point(vreg)));
        if let Some(hint) = self.hint(vreg).filter(|hint| hint.class() == class && rest >> hint.number() & 1 == 1) {
            return hint;
        }
        avoid(callee_saved - self.out.used - self.plan.used);
        avoid(self.file.cached | self.file.copies);
        // Short code outside loops may yet turn out to need no frame.
        let data = &self.code.blocks[self.block];
        let is_busy = data.header.is_some() || data.insts.len() > SHORT_BLOCK;
        let choice = avoid(if rotates && is_busy { RegSet::EMPTY } else { callee_saved });
        let choice = RegSet::from_word(class, choice);
        let reg = RegSet::from_word(class, avoid(if rotates { self.recent } else { RegSet::EMPTY }))
            .highest()
            .expect("one is free");
        // Once every candidate has had its turn, the round starts again.
        self.recent = if self.recent.contains(reg) { self.recent - choice } else { self.recent } | RegSet::of(reg);
        reg
    }

    /// About where in this block `vreg` will last want its register.
    #[inline(always)]
    fn last_point(&self, vreg: VReg) -> u32 {
        let value = &self.ranges.values[vreg];
        if self.code.has_recipe(vreg) {
            self.inst + 1
        } else if self.ranges.intervals(vreg).is_empty() && value.end > self.inst {
            value.end.min(self.end)
        } else {
            self.end
        }
    }

    /// The registers that need no frame here, or all if there is one.
    #[inline(always)]
    pub fn usable(&self) -> RegSet {
        self.registers.allocatable
            - if self.wrap.is_frameless(self.block) { self.registers.callee_saved } else { RegSet::EMPTY }
    }

    #[inline(always)]
    pub fn home(&self, vreg: VReg) -> Option<Reg> {
        self.plan.homes[self.webs.of(vreg)]
    }

    /// A register in which `vreg` would spare a move.
    #[inline(always)]
    pub fn hint(&self, mut vreg: VReg) -> Option<Reg> {
        for _ in 0..HINT_DEPTH {
            let value = &self.ranges.values[vreg];
            let Some(successor) = value.successor.filter(|_| value.hint.is_none()) else { return value.hint };
            let known =
                self.home(successor).filter(|&home| self.usable().contains(home)).or(self.values[successor].entry_reg);
            if known.is_some() {
                return known;
            }
            vreg = successor;
        }
        None
    }

    #[inline(always)]
    fn suiting(&self, vreg: VReg) -> RegSet {
        self.registers.suiting(self.code.vregs[vreg].ty)
    }

    pub fn is_cheap(&self, vreg: VReg) -> bool {
        self.code.has_recipe(vreg) && self.code.recipe_cost(vreg).instructions <= 1 && self.code.vregs[vreg].ty.is_int()
    }

    /// The cheapest place to read a live value from.
    #[inline]
    pub fn place_of(&self, vreg: VReg) -> Place {
        match self.file.reg_of(vreg) {
            Some(reg) => Place::Reg(reg),
            None if self.code.has_recipe(vreg) => Place::Recipe(vreg),
            None => Place::Slot(self.webs.of(vreg)),
        }
    }

    /// The move that puts the value of `reg` in its slot, unless it is there. It is to run with this `frequency`.
    pub fn store_of(&mut self, reg: Reg, frequency: f32) -> Option<Move> {
        let vreg = Some(self.file.holder(reg)).filter(|_| !self.file.backed.contains(reg))?;
        self.values[vreg].stores += frequency + STORE_SIZE_COST;
        Some(Move { from: Place::Reg(reg), to: Place::Slot(self.webs.of(vreg)), ty: self.code.vregs[vreg].ty })
    }

    /// Makes sure that the value of `reg` can be had without it.
    pub fn back_up(&mut self, reg: Reg) {
        let store = self.store_of(reg, self.code.blocks[self.block].frequency);
        self.out.moves.extend(store);
        self.file.backed.insert(reg);
    }
}

/// Whether `block` starts as the plan says, rather than as its one predecessor ends.
#[inline]
pub(super) fn is_join(code: &VCode, wrap: &Wrap, block: VBlock) -> bool {
    let data = &code.blocks[block];
    let starts_frame = || !wrap.is_frameless(block) && code.preds(block).any(|edge| wrap.is_frameless(edge.from));
    data.preds.len() > 1 || !data.params.is_empty() || data.edges.len() > 1 && starts_frame()
}
