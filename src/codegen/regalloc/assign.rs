//! The forward pass: gives each operand a register, evicting the value that is wanted last when none is free.

use core::iter::successors;
use core::ops::Range;

use super::file::{RegisterFile, Snapshot};
use super::liveness::Liveness;
use super::parallel::ParallelMoves;
use super::usage::{NEVER, Usage};
use super::{Allocation, Move, Place};
use crate::codegen::vcode::{Clobbers, Registers, Role, VBlock, VCode, VReg};
use crate::entity::{IdVec, Span};
use crate::target::{Reg, RegSet};

/// How many heirs are asked for a hint. Chains are short in practice, and may be cycles.
const HINT_DEPTH: usize = 6;

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    /// Kept only where an edge may need moves.
    pub entry: Option<Snapshot>,
    pub exit: Snapshot,
    /// For a loop header, the registers of its parameters and of those of the loops around it.
    pub carried: RegSet,
}

#[derive(Default)]
pub(super) struct Buffers {
    file: RegisterFile,
    parallel: ParallelMoves,
    states: IdVec<VBlock, BlockState>,
    scratch: super::entry::Scratch,
}

pub(super) struct Assigner<'a> {
    pub code: &'a VCode,
    pub registers: &'a Registers,
    pub liveness: &'a Liveness,
    pub usage: &'a mut Usage,
    pub file: &'a mut RegisterFile,
    pub parallel: &'a mut ParallelMoves,
    pub states: &'a mut IdVec<VBlock, BlockState>,
    pub scratch: &'a mut super::entry::Scratch,
    pub out: &'a mut Allocation,
    /// Registers that other values had best leave alone, since a loop's next iteration wants them.
    pub carried: RegSet,
    /// Those that have been given out in this round.
    recent: RegSet,
}

impl<'a> Assigner<'a> {
    pub fn new(
        code: &'a VCode,
        registers: &'a Registers,
        liveness: &'a Liveness,
        usage: &'a mut Usage,
        Buffers { file, parallel, states, scratch }: &'a mut Buffers,
        out: &'a mut Allocation,
    ) -> Assigner<'a> {
        file.reset(code.vregs.len());
        parallel.reserve(code.vregs.len());
        states.reset(code.blocks.len(), BlockState::default());
        scratch.reset(code.vregs.len());
        out.regs.clear();
        out.regs.resize(code.operands.len(), Reg::int(0));
        out.moves.clear();
        out.move_starts.clear();
        out.move_starts.push(0);
        out.early_moves.reset(code.blocks.len(), Span::default());
        out.entry_regs.reset(code.blocks.len(), RegSet::EMPTY);
        out.used = RegSet::EMPTY;
        Assigner {
            code,
            registers,
            liveness,
            usage,
            file,
            parallel,
            states,
            scratch,
            out,
            carried: RegSet::EMPTY,
            recent: RegSet::EMPTY,
        }
    }

    pub fn assign_blocks(&mut self) {
        for block in self.code.blocks.ids() {
            self.enter(block);
            for inst in self.code.blocks[block].insts.range() {
                self.assign_inst(inst, block);
            }
            self.leave(block);
        }
    }

    #[inline]
    fn assign_inst(&mut self, inst: usize, block: VBlock) {
        let range = self.code.operand_range(inst);
        let operands = &self.code.operands[range.clone()];
        let clobbers = self.code.insts[inst].clobbers;
        let is_fixed = |role| matches!(role, Role::UseFixed(_) | Role::DefFixed(_));
        let mut reserved = RegSet::EMPTY;
        if clobbers != Clobbers::None || operands.iter().any(|operand| is_fixed(operand.role)) {
            reserved = self.place_fixed(range.clone(), self.registers.clobbered(clobbers), block);
        }
        let (read, dying) = self.place_uses(range.clone(), reserved);
        self.place_defs(range.clone(), reserved, read, dying);
        self.out.move_starts.push(self.out.moves.len() as u32);

        for (index, operand) in range.zip(operands).filter(|(_, operand)| operand.role.is_def()) {
            let reg = self.out.regs[index];
            if self.liveness.stays_in_memory(operand.vreg) {
                self.back_up(reg);
            }
            if self.usage.operands[index].last {
                self.file.release(RegSet::of(reg));
            }
        }
    }

    /// Fills the fixed uses, and clears every value that is still wanted out of the registers that the instruction takes.
    /// Gives those registers.
    fn place_fixed(&mut self, range: Range<usize>, mut clobbered: RegSet, block: VBlock) -> RegSet {
        let operands = &self.code.operands[range.clone()];
        let (mut filled, mut in_place, mut dying, mut read) =
            (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for (index, operand) in range.zip(operands) {
            let home = self.file.reg_of(operand.vreg).map_or(RegSet::EMPTY, RegSet::of);
            match operand.role {
                Role::UseFixed(reg) => {
                    self.out.regs[index] = reg;
                    filled.insert(reg);
                    in_place |= home & RegSet::of(reg);
                    let from = self.file.place_of(self.code, operand.vreg);
                    self.parallel.add(Move { from, to: Place::Reg(reg), ty: self.code.vregs[operand.vreg].ty });
                }
                Role::DefFixed(reg) => clobbered.insert(reg),
                Role::Use => read |= home,
                _ => {}
            }
            if self.usage.operands[index].last {
                dying |= home;
            }
        }
        let reserved = filled | clobbered;
        self.out.used |= reserved;
        let displaced = self.file.occupied & (clobbered | (filled - in_place) | (filled & read));
        self.file.release(displaced & ((dying - read) | self.file.cached));

        let mut refuges = self.registers.allocatable - reserved;
        if self.code.is_rare(block) {
            // A further callee-saved register would cost every run of the function a store and a load.
            refuges -= self.registers.callee_saved - self.out.used;
        }
        while let Some(reg) = (displaced & self.file.occupied).min_by_key(|&reg| self.next_use(reg)) {
            let vreg = self.file.holder(reg);
            let (from, ty) = (Place::Reg(reg), self.code.vregs[vreg].ty);
            let refuge = if self.code.has_recipe(vreg) { None } else { self.find_free(vreg, refuges) };
            if let Some(refuge) = refuge {
                self.parallel.add(Move { from, to: Place::Reg(refuge), ty });
                self.file.transfer(reg, refuge);
            } else {
                if !self.file.backed.contains(reg) {
                    self.parallel.add(Move { from, to: Place::Slot(vreg), ty });
                }
                self.file.release(RegSet::of(reg));
            }
        }
        self.parallel.flush(self.registers, &mut self.out.moves);
        reserved
    }

    /// Gives the registers that are read, and those whose value is then dead.
    #[inline]
    fn place_uses(&mut self, range: Range<usize>, reserved: RegSet) -> (RegSet, RegSet) {
        let operands = &self.code.operands[range.clone()];
        let (mut read, mut dying) = (RegSet::EMPTY, RegSet::EMPTY);
        for operand in operands.iter().filter(|operand| operand.role == Role::Use) {
            read |= self.file.reg_of(operand.vreg).map_or(RegSet::EMPTY, RegSet::of);
        }
        for (index, operand) in range.zip(operands) {
            let (vreg, usage) = (operand.vreg, self.usage.operands[index]);
            self.usage.values[vreg].next = usage.next;
            let reg = match (operand.role, self.file.reg_of(vreg)) {
                (Role::Use, None) => self.fetch(vreg, self.registers.allocatable - reserved - read),
                (Role::Use | Role::UseFixed(_), Some(reg)) => reg,
                _ => continue,
            };
            if operand.role == Role::Use {
                self.out.regs[index] = reg;
                read.insert(reg);
            }
            if usage.last || usage.next == NEVER && self.file.cached.contains(reg) {
                dying.insert(reg);
            }
        }
        (read, dying)
    }

    #[inline]
    fn place_defs(&mut self, range: Range<usize>, reserved: RegSet, read: RegSet, dying: RegSet) {
        let operands = &self.code.operands[range.clone()];
        let mut open = self.registers.allocatable - reserved;
        self.file.release(dying);
        for (index, operand) in range.clone().zip(operands) {
            let reg = match operand.role {
                Role::Use | Role::UseFixed(_) | Role::Pass => continue,
                Role::Def => self.claim(operand.vreg, open),
                Role::DefEarly => self.claim(operand.vreg, open - read),
                Role::DefReusing => self.claim_reusing(operand.vreg, open, dying),
                Role::DefTied(tied) => {
                    let tied = RegSet::of(self.out.regs[range.start + tied as usize]);
                    self.claim_reusing(operand.vreg, open - (read - tied), tied & dying)
                }
                Role::DefFixed(reg) => reg,
            };
            self.file.put(reg, operand.vreg);
            self.out.regs[index] = reg;
            open.remove(reg);
        }
    }

    /// Brings a value that is in no register into one of `allowed`.
    fn fetch(&mut self, vreg: VReg, allowed: RegSet) -> Reg {
        let reg = self.claim(vreg, allowed);
        let from = self.file.place_of(self.code, vreg);
        self.out.moves.push(Move { from, to: Place::Reg(reg), ty: self.code.vregs[vreg].ty });
        self.file.put(reg, vreg);
        self.file.backed.insert(reg);
        if self.code.has_recipe(vreg) {
            self.file.cached.insert(reg);
        }
        reg
    }

    /// Like `claim`, for a two-address instruction, which needs a copy unless it gets one of `dying`. That copy is
    /// worth making if it spares a later one.
    #[inline]
    fn claim_reusing(&mut self, vreg: VReg, allowed: RegSet, dying: RegSet) -> Reg {
        let hinted = self.hint(vreg).map_or(RegSet::EMPTY, RegSet::of) - self.file.occupied;
        let dying = dying & self.suiting(vreg);
        let best = [hinted & allowed, (dying - self.carried) & allowed, dying & allowed]
            .into_iter()
            .find(|regs| !regs.is_empty());
        self.claim(vreg, best.unwrap_or(allowed))
    }

    /// Empties one of `allowed` for `vreg`.
    #[inline]
    fn claim(&mut self, vreg: VReg, allowed: RegSet) -> Reg {
        self.find_free(vreg, allowed).unwrap_or_else(|| {
            let candidates = allowed & self.suiting(vreg);
            let victim = candidates.max_by_key(|&reg| (self.next_use(reg), self.file.backed.contains(reg)));
            let victim = victim.expect("no instruction needs more registers than there are");
            self.back_up(victim);
            self.file.release(RegSet::of(victim));
            victim
        })
    }

    /// Empties the best of `allowed` for `vreg`, if one can be had with no spill.
    #[inline]
    pub fn find_free(&mut self, vreg: VReg, allowed: RegSet) -> Option<Reg> {
        let file = &*self.file;
        let mut choice = (allowed & self.suiting(vreg)) - (file.occupied - file.cached);
        let mut prefer = |regs: RegSet| {
            if !(choice & regs).is_empty() {
                choice &= regs;
            }
        };
        let callee_saved = self.registers.callee_saved;
        if self.lineage(vreg).take(2).any(|vreg| self.usage.values[vreg].crosses_call) {
            prefer(callee_saved);
        }
        if let Some(hint) = self.hint(vreg) {
            prefer(RegSet::of(hint));
        }
        prefer(allowed - self.carried);
        prefer((allowed - callee_saved) | self.out.used);
        prefer(allowed - file.cached);
        if !self.registers.rotates || self.carried.is_empty() {
            prefer(allowed - callee_saved);
        }
        if self.registers.rotates {
            prefer(allowed - self.recent);
        }
        let reg = choice.highest()?;
        // Once every candidate has had its turn, the round starts again.
        self.recent = if self.recent.contains(reg) { self.recent - choice } else { self.recent } | RegSet::of(reg);
        self.file.release(RegSet::of(reg));
        self.out.used.insert(reg);
        Some(reg)
    }

    #[inline]
    pub fn hint(&self, vreg: VReg) -> Option<Reg> {
        let hint = self.lineage(vreg).take(HINT_DEPTH).find_map(|vreg| self.usage.values[vreg].hint);
        hint.filter(|&reg| self.suiting(vreg).contains(reg))
    }

    #[inline]
    fn suiting(&self, vreg: VReg) -> RegSet {
        self.registers.suiting(self.code.vregs[vreg].ty)
    }

    #[inline]
    fn lineage(&self, vreg: VReg) -> impl Iterator<Item = VReg> {
        successors(Some(vreg), |&vreg| self.usage.values[vreg].heir)
    }

    #[inline]
    pub fn next_use(&self, reg: Reg) -> u32 {
        self.usage.values[self.file.holder(reg)].next
    }

    /// Makes sure that the value of `reg` can be had without it.
    fn back_up(&mut self, reg: Reg) {
        if !self.file.backed.contains(reg) {
            let vreg = self.file.holder(reg);
            self.out.moves.push(Move { from: Place::Reg(reg), to: Place::Slot(vreg), ty: self.code.vregs[vreg].ty });
            self.file.backed.insert(reg);
        }
    }
}
