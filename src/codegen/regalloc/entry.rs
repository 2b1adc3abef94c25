//! Chooses what the registers hold on entry to a block. Nothing is emitted here: `edges` makes the choice come true.

use super::assign::{Assigner, is_join};
use super::plan::is_planned;
use crate::codegen::vcode::{VEdge, VReg};
use crate::target::{Reg, RegSet};

/// How often a parameter that is stored at once must arrive stored, for its other edges to store it instead.
const MIN_STORED_SHARE: f32 = 0.3;

impl Assigner<'_> {
    pub(super) fn enter(&mut self) {
        let (code, block) = (self.code, self.block);
        let earlier = code.preds(block).filter(|edge| edge.from < block);
        let Some(usual) = earlier.reduce(|a, b| if b.frequency > a.frequency { b } else { a }) else { return };
        if usual.from.next() != block {
            self.file.restore(&self.states[usual.from].exit);
        }
        self.plan.leave_loops(block);
        let is_join = is_join(code, self.wrap, block);
        for (arg, param) in code.bindings(usual) {
            let is_in_slot = self.file.reg_of(arg).is_none() && !code.has_recipe(arg);
            (self.values[param].entry_reg, self.values[param].may_start_in_slot) = (self.file.reg_of(arg), is_in_slot);
        }
        self.drop_dead();
        if is_join {
            self.enter_join(usual);
            self.states[block].entry = Some(self.file.snapshot());
        }
        self.out.entry_regs[block] = self.file.occupied | self.file.copies;
        for &param in code.params(block).iter().filter(|&&param| is_join && self.ranges.values[param].end != 0) {
            self.file.reg_of(param).filter(|_| self.values[param].is_stored_at_once).inspect(|&reg| self.back_up(reg));
        }
    }

    pub(super) fn leave(&mut self) {
        let (code, block) = (self.code, self.block);
        if code.edges(block).iter().any(|edge| edge.to != block.next() || is_join(code, self.wrap, edge.to)) {
            self.states[block].exit = self.file.snapshot();
        }
    }

    /// Constants are never dead, but one with no home here is a mere cache.
    fn drop_dead(&mut self) {
        let (mut dead, mut cached) = (RegSet::EMPTY, RegSet::EMPTY);
        self.file.occupied.for_each(|reg| {
            let vreg = self.file.holder(reg);
            if !self.code.has_recipe(vreg) {
                dead |= if self.ranges.is_live_at(vreg, self.inst) { RegSet::EMPTY } else { RegSet::of(reg) };
            } else if self.home(vreg).is_none() {
                cached.insert(reg);
            }
        });
        self.file.release(dead);
        self.file.cached = cached;
    }

    /// Turns what the `usual` predecessor left into what the plan says, and keeps what else is cheap to keep.
    #[inline(never)]
    fn enter_join(&mut self, usual: &VEdge) {
        let (code, block, usable) = (self.code, self.block, self.usable());
        self.file.copies = RegSet::EMPTY;
        if is_planned(code, block) {
            let (subject, file, values) = (self.subject(), &*self.file, &*self.values);
            let held = file.occupied.map(|reg| (reg, file.holder(reg), file.backed.contains(reg)));
            let has_range = |param: &&VReg| !self.ranges.intervals(**param).is_empty();
            let passed = code
                .params(block)
                .iter()
                .filter(has_range)
                .filter_map(|&param| Some((values[param].entry_reg?, param, false)));
            self.plan.enter_loop(subject, block, usable, held.chain(passed));
        }
        let (mut homes, mut residents, mut unbacked) = (RegSet::EMPTY, [VReg(0); Reg::COUNT], RegSet::EMPTY);
        // What a later edge will hold cannot be known, so only the plan can be relied on there.
        let has_later_edge = code.preds(block).any(|edge| edge.from >= block);
        let mut absent = RegSet::EMPTY;
        for (home, vreg) in self.plan.residents(block).filter(|&(home, _)| usable.contains(home)) {
            let (now, value) = (self.file.reg_of(vreg).map_or(RegSet::EMPTY, RegSet::of), &self.ranges.values[vreg]);
            if now.is_empty() && !has_later_edge && !(value.is_param && value.block == block) {
                absent.insert(home);
            }
            if !(now - self.file.backed).is_empty() {
                unbacked.insert(home);
            }
            self.file.release(now);
            homes.insert(home);
            residents[home.index()] = vreg;
        }
        let is_planned_loop = has_later_edge && !self.wrap.is_frameless(block) || is_planned(code, block);
        self.file.release(if is_planned_loop {
            self.file.occupied
        } else {
            homes | if has_later_edge { self.file.cached } else { RegSet::EMPTY }
        });
        let strays = self.file.occupied;
        homes.for_each(|home| self.file.put(home, residents[home.index()]));
        self.file.backed |= homes - unbacked;
        self.out.used |= homes;
        self.consult_other_edges(usual, strays, absent);

        for (position, &param) in code.params(block).iter().enumerate() {
            let (value, state) = (&self.ranges.values[param], self.values[param]);
            let may_stray = !is_planned_loop && value.end != 0 && !value.in_memory && !state.may_start_in_slot;
            if may_stray && self.file.reg_of(param).is_none() {
                let free = usable - self.file.occupied;
                let free = free - (self.registers.callee_saved - self.out.used - self.plan.used);
                let hinted = state.entry_reg.map_or(RegSet::EMPTY, RegSet::of) & free;
                self.find_free(param, hinted.or_else(free), self.inst).inspect(|&reg| self.file.put(reg, param));
            }
            self.values[param].entry_reg = self.file.reg_of(param);
            let reg = self.file.reg_of(param).map_or(RegSet::EMPTY, RegSet::of);
            // Where its slot often has it already, the other edges store it, rather than the code from here on.
            let is_stored = state.is_stored_at_once || state.stores > 0.0;
            let least_share = if state.is_stored_at_once { MIN_STORED_SHARE } else { 1.0 };
            if is_stored && !has_later_edge && !reg.is_empty() && self.stored_share(position) >= least_share {
                self.file.backed |= reg;
            } else {
                self.file.backed -= reg;
            }
        }
    }

    /// The share of the runs of this join on which the slot of its parameter number `position` already has the argument.
    fn stored_share(&self, position: usize) -> f32 {
        let (code, param) = (self.code, self.code.params(self.block)[position]);
        let (mut stored, mut all) = (0.0, 0.0);
        for edge in code.preds(self.block) {
            let (arg, exit) = (code.operands[edge.args.start as usize + position].vreg, &self.states[edge.from].exit);
            let is_only_in_register =
                || self.file.contents(exit).any(|(reg, held)| held == arg && !exit.backed.contains(reg));
            if self.webs.of(arg) == self.webs.of(param) && !is_only_in_register() {
                stored += edge.frequency;
            }
            all += edge.frequency;
        }
        stored / all
    }

    /// Forgets the slot copies that some earlier edge would have to make specially. Drops the values that too few edges
    /// have in a register: of the `strays`, which have no home, and of those `absent` from their homes on the usual edge.
    fn consult_other_edges(&mut self, usual: &VEdge, strays: RegSet, absent: RegSet) {
        let (mut backed, mut cached) = (self.file.backed, self.file.cached);
        // By register, how much more often its value arrives in a register than not.
        let mut support = [usual.frequency; Reg::COUNT];
        absent.for_each(|reg| support[reg.index()] = -usual.frequency);
        for edge in self.code.preds(self.block).filter(|edge| edge.from < self.block && edge.from != usual.from) {
            let (other, mut present, mut in_place) = (&self.states[edge.from].exit, RegSet::EMPTY, RegSet::EMPTY);
            for (reg, vreg) in self.file.contents(other) {
                let Some(here) = self.file.reg_of(vreg) else { continue };
                present.insert(here);
                in_place |= RegSet::of(here) & RegSet::of(reg);
                if !other.backed.contains(reg) {
                    backed.remove(here);
                }
            }
            cached &= in_place;
            (strays | absent).for_each(|reg| {
                support[reg.index()] += if present.contains(reg) { edge.frequency } else { -edge.frequency }
            });
        }
        let unsupported: RegSet = (strays | absent).filter(|reg| support[reg.index()] < 0.0).collect();
        self.file.backed = backed;
        self.file.release(unsupported | (self.file.cached - cached));
    }
}
