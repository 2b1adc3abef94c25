//! Chooses what the registers hold on entry to a block. Nothing is emitted here: `edges` makes the choice come true.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::assign::Assigner;
use super::usage::LoopUsage;
use crate::codegen::vcode::{Role, VBlock, VEdge, VReg};
use crate::entity::IdVec;
use crate::target::{RegClass, RegSet};

/// A loop that holds more levels than this is not searched for constants, so no instruction is searched often.
const MAX_SEARCHED_HEIGHT: u32 = 2;

#[derive(Default)]
pub(super) struct Scratch {
    /// The last block that listed each value.
    listed: IdVec<VReg, Option<VBlock>>,
    values: Vec<VReg>,
    /// With the height of the loop that uses them.
    constants: Vec<(u32, VReg)>,
}

impl Scratch {
    pub fn reset(&mut self, vregs: usize) {
        self.listed.reset(vregs, None);
    }
}

impl Assigner<'_> {
    pub(super) fn enter(&mut self, block: VBlock) {
        let code = self.code;
        // The earliest predecessor decides, since later ones were steered toward its choice by hints.
        let Some(first) = code.preds(block).next() else { return };
        if first.from.next() != block {
            self.file.restore(&self.states[first.from].exit);
        }
        let data = &code.blocks[block];
        let around = if code.is_header(block) { data.outer } else { data.header };
        self.carried = around.map_or(RegSet::EMPTY, |header| self.states[header].carried);

        self.suggest_param_registers(first);
        self.drop_dead(block, around);
        let is_join = code.preds(block).len() > 1;
        if is_join {
            self.keep_what_all_agree_on(block);
        }
        if code.is_header(block) {
            self.enter_loop(block);
        } else if !data.params.is_empty() {
            self.place_params(block);
        }
        self.out.entry_regs[block] = self.file.occupied;
        if is_join || !data.params.is_empty() {
            self.states[block].entry = Some(self.file.snapshot());
        }
    }

    pub(super) fn leave(&mut self, block: VBlock) {
        let code = self.code;
        let mut needs_snapshot = false;
        for edge in code.edges(block) {
            if edge.to > block {
                self.suggest_param_registers(edge);
            }
            needs_snapshot |= edge.to != block.next() || code.preds(edge.to).len() > 1 || !edge.args.is_empty();
        }
        if needs_snapshot {
            self.states[block].exit = self.file.snapshot();
        }
    }

    /// A parameter with no better idea takes the register of its argument.
    #[inline]
    fn suggest_param_registers(&mut self, edge: &VEdge) {
        if edge.args.is_empty() {
            return;
        }
        for (arg, param) in self.code.bindings(edge) {
            if self.hint(param).is_none() && !self.code.has_recipe(arg) {
                self.usage.values[param].hint = self.file.reg_of(arg);
            }
        }
    }

    /// Constants are not dead, but those that a loop holds for itself become a mere cache once it is left.
    fn drop_dead(&mut self, block: VBlock, around: Option<VBlock>) {
        let mut dead = self.file.occupied - self.file.cached;
        for vreg in self.liveness.live_in(block) {
            dead -= self.file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of);
        }
        let mut constants: RegSet =
            (dead & self.file.backed).filter(|&reg| self.code.has_recipe(self.file.holder(reg))).collect();
        self.file.release(dead - constants);
        if let Some(held) = around.and_then(|header| self.states[header].entry).filter(|_| !constants.is_empty()) {
            for (reg, vreg) in self.file.contents(&held) {
                if self.file.holder(reg) == vreg {
                    constants.remove(reg);
                }
            }
        }
        // A cold block may rejoin the loop that it left, which then needs no constant made again.
        if !self.code.is_rare(block) {
            self.file.cached |= constants;
        }
    }

    /// Forgets the cached constants and the slot copies that some earlier edge would have to make specially.
    fn keep_what_all_agree_on(&mut self, block: VBlock) {
        let (mut cached, mut backed) = (self.file.cached, self.file.backed);
        for edge in self.code.preds(block).skip(1) {
            let is_hot = self.code.is_rare(block) || !self.code.is_rare(edge.from);
            if edge.from >= block {
                // The edge is not assigned yet, so nothing can be known of it.
                cached &= if is_hot && !self.code.is_header(block) { RegSet::EMPTY } else { cached };
                continue;
            }
            let (other, mut same) = (&self.states[edge.from].exit, RegSet::EMPTY);
            for (reg, vreg) in self.file.contents(other) {
                let Some(here) = self.file.reg_of(vreg) else { continue };
                if here == reg {
                    same.insert(reg);
                }
                if !other.backed.contains(reg) {
                    backed.remove(here);
                }
            }
            cached &= same;
        }
        self.file.release(self.file.cached - cached);
        self.file.backed &= backed;
    }

    /// A parameter that finds no register starts in its slot.
    fn place_params(&mut self, block: VBlock) {
        // Those whose hint is free go first, so that no other takes it.
        for only_hinted in [true, false] {
            for &param in self.code.params(block) {
                if self.file.reg_of(param).is_some() || self.liveness.stays_in_memory(param) {
                    continue;
                }
                let hint = self.hint(param).filter(|&reg| !(self.file.occupied - self.file.cached).contains(reg));
                if (hint.is_some() || !only_hinted)
                    && let Some(reg) = self.find_free(param, self.registers.allocatable)
                {
                    self.file.put(reg, param);
                    self.usage.values[param].hint = Some(reg);
                }
            }
        }
    }

    /// Spills and reloads here, once, what would otherwise be spilled and reloaded each time round.
    fn enter_loop(&mut self, header: VBlock) {
        let usage = self.usage.loops[header];
        self.list_constants(header, &usage);
        let mut spare = [RegClass::Int, RegClass::Float].map(|class| self.make_room(header, class, &usage));
        let lasting = if usage.has_call { self.registers.callee_saved } else { self.registers.allocatable };

        self.place_params(header);
        self.carried |= self.code.params(header).iter().filter_map(|&param| self.file.reg_of(param)).collect();
        self.states[header].carried = self.carried;

        let mut values = core::mem::take(&mut self.scratch.values);
        values.clear();
        values.extend(self.liveness.live_in(header));
        values.sort_unstable_by_key(|&vreg| (self.usage.values[vreg].next, vreg));
        for &vreg in &values {
            let is_used = self.usage.values[vreg].next < usage.end;
            match self.file.reg_of(vreg) {
                Some(reg) if lasting.contains(reg) => {}
                Some(reg) => match self.find_free(vreg, lasting & self.registers.allocatable) {
                    Some(refuge) => self.file.transfer(reg, refuge),
                    None => self.file.release(RegSet::of(reg)),
                },
                None if is_used && spare[self.code.class(vreg) as usize] >= 0 => drop(self.preload(vreg, lasting)),
                None => {}
            }
        }
        // Where some must be evicted inside the loop after all, it will take no store.
        for &vreg in values.iter().filter(|&&vreg| spare[self.code.class(vreg) as usize] < 0) {
            self.file.backed |= self.file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of);
        }
        self.scratch.values = values;

        for index in 0..self.scratch.constants.len() {
            let vreg = self.scratch.constants[index].1;
            let room = &mut spare[self.code.class(vreg) as usize];
            match self.file.reg_of(vreg) {
                Some(reg) if !lasting.contains(reg) => self.file.release(RegSet::of(reg)),
                Some(reg) if !self.file.cached.contains(reg) => continue,
                _ => {}
            }
            if *room > 0 && self.preload(vreg, lasting) {
                *room -= 1;
            }
        }
        self.file.release(self.file.cached);
    }

    /// Has `vreg` in a register for the whole loop, if one is free.
    fn preload(&mut self, vreg: VReg, lasting: RegSet) -> bool {
        let reg = self.file.reg_of(vreg).or_else(|| {
            let reg = self.find_free(vreg, lasting & self.registers.allocatable)?;
            self.file.put(reg, vreg);
            Some(reg)
        });
        let regs = reg.map_or(RegSet::EMPTY, RegSet::of);
        self.file.backed |= regs;
        self.file.cached -= regs;
        reg.is_some()
    }

    /// Lists the constants that the loop reads from registers, those of its innermost loops first.
    fn list_constants(&mut self, header: VBlock, usage: &LoopUsage) {
        let (code, Scratch { listed, constants, .. }) = (self.code, &mut *self.scratch);
        constants.clear();
        let mut block = header;
        while usage.height <= MAX_SEARCHED_HEIGHT
            && let Some(data) = code.blocks.get(block).filter(|data| data.insts.start < usage.end)
        {
            let height = data.header.map_or(u32::MAX, |inner| self.usage.loops[inner].height);
            for operand in data.insts.range().flat_map(|inst| &code.operands[code.operand_range(inst)]) {
                if operand.role == Role::Use && code.has_recipe(operand.vreg) {
                    constants.push((height, operand.vreg));
                }
            }
            block = block.next();
        }
        constants.sort_unstable();
        constants.retain(|&(_, vreg)| listed[vreg].replace(header) != Some(header));
    }

    /// Evicts values that the loop does not use until the rest fit, with its constants if possible. Gives the number
    /// of registers then left for constants, which is negative if the loop must spill.
    fn make_room(&mut self, header: VBlock, class: RegClass, usage: &LoopUsage) -> i64 {
        let (code, regs) = (self.code, self.registers.of_class(class));
        let is_idle = |this: &Self, vreg: VReg| this.usage.values[vreg].next >= usage.end;
        let is_constant = |this: &Self, reg| code.has_recipe(this.file.holder(reg));

        let held = (self.file.occupied - self.file.cached) & regs;
        if usage.has_call {
            self.file.release((held - self.registers.callee_saved).filter(|&reg| is_constant(self, reg)).collect());
        }
        let held = held & self.file.occupied;
        let absent =
            |&vreg: &VReg| code.class(vreg) == class && self.file.reg_of(vreg).is_none_or(|reg| !held.contains(reg));
        let wanted = self.scratch.constants.iter().map(|constant| constant.1).filter(absent).count() as i64;
        let idle_in_memory = self.liveness.live_in(header).filter(absent).filter(|&vreg| is_idle(self, vreg)).count();
        let held_constants = held.filter(|&reg| is_constant(self, reg)).count();
        let mut spare =
            (regs.len() + idle_in_memory) as i64 - held_constants as i64 - i64::from(usage.pressure[class as usize]);

        while spare < wanted {
            // Only a real shortage is worth giving up a constant that this loop reads.
            let may_go = |&reg: &_| is_idle(self, self.file.holder(reg)) || spare < 0 && is_constant(self, reg);
            let cost = |&reg: &_| {
                (!is_idle(self, self.file.holder(reg)), !self.file.backed.contains(reg), Reverse(self.next_use(reg)))
            };
            let Some(victim) = (held & self.file.occupied).filter(may_go).min_by_key(cost) else { break };
            self.file.release(RegSet::of(victim));
            spare += 1;
        }
        spare
    }
}
