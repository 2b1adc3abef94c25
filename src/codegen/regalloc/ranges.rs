//! Live ranges, and what else one walk backward learns about each value: its uses, its spill weight and its hints.
//!
//! Point `n` lies just before instruction `n`. A value that lives in one block and across no call is local, and is left
//! to the forward pass. Each of the others gets its intervals by walking back from its uses to its definition.

use alloc::vec::Vec;

use crate::codegen::vcode::{Clobbers, Operand, Role, VBlock, VBlockData, VCode, VReg};
use crate::entity::{Id, IdVec, Span, heaviest_first, sorted};
use crate::target::Reg;

/// The position of a use that never comes, and the end of a linked list.
pub(super) const NEVER: u32 = u32::MAX;
/// The most values tracked through an instruction or an edge, on average over the function. That keeps the work linear,
/// and the values with the least weight are the ones left out.
const MAX_TRACKED: usize = 128;
/// A value that lives through no more instructions and edges than this is always tracked.
const SHORT_RANGE: usize = 64;

/// The points `from..to`, at which `vreg` is live.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub from: u32,
    pub to: u32,
    pub vreg: VReg,
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// The first instruction that uses it.
    pub first_use: u32,
    /// The point at which it is born, in its `block`.
    pub born: u32,
    pub block: VBlock,
    /// One more than its last use in the earliest block that uses it. Zero if it has no use.
    pub end: u32,
    user: VBlock,
    /// In `Ranges::users`, the later blocks that use it.
    other_users: u32,
    /// In `Ranges::intervals`. Empty for a local value, a constant and one that is `in_memory`.
    intervals: Span,
    /// What its uses and definition would cost in memory, by frequency.
    pub weight: f32,
    /// A register in which it would need no move, and how often that would.
    pub hint: Option<Reg>,
    pub hint_weight: f32,
    /// A value that takes over its register, and so would best have the same.
    pub successor: Option<VReg>,
    is_passed: bool,
    pub is_param: bool,
    /// It was too much to track, and so is in its slot between blocks.
    pub in_memory: bool,
}

/// A call, with the frequency of all calls up to it: of those that change the volatile registers, and of those that
/// change every register.
#[derive(Clone, Copy)]
struct Call {
    inst: u32,
    totals: [f64; 2],
}

#[derive(Clone, Copy)]
struct Visit {
    vreg: VReg,
    /// Where the value dies in this block.
    end: u32,
}

#[derive(Default)]
pub(super) struct Ranges {
    pub values: IdVec<VReg, Value>,
    /// For each operand, the next instruction that uses its value.
    pub next_uses: Vec<u32>,
    /// The values that are not local.
    pub globals: Vec<VReg>,
    /// By point and class, how many registers the local values and constants take.
    pub pressure: Vec<[i32; 2]>,
    /// Pairs of values that would best share a register, and how often they would otherwise be copied.
    pub affinities: Vec<(f32, VReg, VReg)>,
    intervals: Vec<Interval>,
    calls: Vec<Call>,
    /// Linked lists of a block and where a value's last use in it ends.
    users: Vec<(VBlock, u32, u32)>,
    visits: IdVec<VBlock, Visit>,
    stack: Vec<(VBlock, u32)>,
    keys: Vec<u64>,
}

/// What an operand gains by its value being in a register. A fixed one mostly takes a move in place of a load or store.
#[inline(always)]
pub(super) fn weight_of(role: Role) -> f32 {
    match role {
        Role::Pass => 0.0,
        Role::UseFixed(_) | Role::DefFixed(_) => 0.3,
        _ => 1.0,
    }
}

impl Ranges {
    pub fn compute(&mut self, code: &VCode) {
        let unseen = Value {
            first_use: NEVER,
            born: 0,
            block: VBlock(0),
            end: 0,
            user: VBlock(NEVER),
            other_users: NEVER,
            intervals: Span::default(),
            weight: 0.0,
            hint: None,
            hint_weight: 0.0,
            successor: None,
            is_passed: false,
            is_param: false,
            in_memory: false,
        };
        self.values.reset(code.vregs.len(), unseen);
        self.next_uses.clear();
        self.next_uses.resize(code.operands.len(), NEVER);
        self.pressure.clear();
        self.pressure.resize(code.insts.len() + 1, [0; 2]);
        self.globals.clear();
        self.affinities.clear();
        self.calls.clear();
        self.users.clear();
        code.blocks.ids().rev().for_each(|block| self.walk(code, block));

        self.calls.reverse();
        let (mut totals, mut pressure) = ([0.0; 2], [0; 2]);
        for call in &mut self.calls {
            totals = [totals[0] + call.totals[0], totals[1] + call.totals[1]];
            call.totals = totals;
        }
        for change in &mut self.pressure {
            pressure = [pressure[0] + change[0], pressure[1] + change[1]];
            *change = pressure;
        }
        if !self.find_intervals(code, false) {
            self.keys.clear();
            self.keys.extend(self.globals.iter().map(|&vreg| heaviest_first(self.values[vreg].weight, vreg.index())));
            self.globals.clear();
            self.globals.extend(sorted(&mut self.keys).map(VReg::new));
            self.find_intervals(code, true);
        }
    }

    #[inline]
    pub fn intervals(&self, vreg: VReg) -> &[Interval] {
        &self.intervals[self.values[vreg].intervals.range()]
    }

    /// Whether a value that is not local is live at `point`, in a register or not.
    #[inline]
    pub fn is_live_at(&self, vreg: VReg, point: u32) -> bool {
        let intervals = self.intervals(vreg);
        let index = if intervals.len() < 2 { 0 } else { intervals.partition_point(|interval| interval.to <= point) };
        intervals.get(index).is_some_and(|interval| interval.from <= point && point < interval.to)
    }

    /// How often a value that lives at the points `from..to` meets a call that changes the volatile registers, and one
    /// that changes them all.
    #[inline]
    pub fn calls_within(&self, from: u32, to: u32) -> [f32; 2] {
        let before = |point: u32| {
            let count = self.calls.partition_point(|call| call.inst < point);
            count.checked_sub(1).map_or([0.0; 2], |last| self.calls[last].totals)
        };
        let (first, last) = (before(from), before(to - 1));
        [(last[0] - first[0]) as f32, (last[1] - first[1]) as f32]
    }

    /// Meets each use before its definition.
    #[inline]
    fn walk(&mut self, code: &VCode, block: VBlock) {
        let (data, mut next_call, frequency) =
            (&code.blocks[block], NEVER, super::plan::frequency_in(code, None, block));
        // A copy on an edge from a branch may need a jump too.
        let copy_cost = if data.edges.len() > 1 { 2.0 } else { 1.0 };
        for edge in code.edges(block) {
            for (arg, param) in code.bindings(edge).filter(|&(arg, _)| !code.has_recipe(arg)) {
                self.affinities.push((edge.frequency * copy_cost, arg, param));
                self.values[arg].successor.get_or_insert(param);
            }
        }
        for inst in data.insts.range().rev() {
            let (range, at) = (code.operand_range(inst), inst as u32);
            let operands = &code.operands[range.clone()];
            for (next, operand) in self.next_uses[range].iter_mut().zip(operands) {
                *next = self.values[operand.vreg].first_use;
            }
            for &Operand { vreg, role } in operands.iter().filter(|operand| operand.role.is_def()) {
                self.weigh(vreg, role, frequency);
                self.define(code, vreg, block, at + 1, next_call);
                match role {
                    Role::DefTied(tied) => _ = self.tie(code, operands[usize::from(tied)].vreg, vreg, data),
                    Role::DefReusing => _ = operands[1..].iter().any(|used| self.tie(code, used.vreg, vreg, data)),
                    _ => {}
                }
            }
            for &Operand { vreg, role } in operands.iter().filter(|operand| !operand.role.is_def()) {
                if !code.has_recipe(vreg) {
                    self.weigh(vreg, role, frequency);
                    self.record_use(vreg, block, at, role);
                } else if role == Role::Use {
                    self.values[vreg].first_use = at;
                    self.occupy(code, vreg, at, at + 1);
                }
            }
            if code.insts[inst].clobbers != Clobbers::None {
                let every = if code.insts[inst].clobbers == Clobbers::All { data.frequency } else { 0.0 };
                self.calls.push(Call { inst: at, totals: [data.frequency.into(), every.into()] });
                next_call = at;
            }
        }
        for &param in code.params(block) {
            (self.values[param].is_param, self.values[param].is_passed) = (true, true);
            self.define(code, param, block, data.insts.start, next_call);
        }
    }

    #[inline(always)]
    fn weigh(&mut self, vreg: VReg, role: Role, frequency: f32) {
        let value = &mut self.values[vreg];
        value.weight += frequency * weight_of(role);
        if let Role::UseFixed(reg) | Role::DefFixed(reg) = role {
            if value.hint == Some(reg) {
                value.hint_weight += frequency;
            } else if frequency >= value.hint_weight {
                (value.hint, value.hint_weight) = (Some(reg), frequency);
            }
            // What takes over from an argument or a result is best left in its register.
            if let Some(heir) = value.successor.filter(|_| role.is_def()).map(|heir| &mut self.values[heir])
                && heir.hint.is_none()
            {
                (heir.hint, heir.hint_weight) = (Some(reg), frequency);
            }
        }
    }

    #[inline(always)]
    fn record_use(&mut self, vreg: VReg, block: VBlock, inst: u32, role: Role) {
        let value = &mut self.values[vreg];
        if value.user != block {
            if value.end != 0 {
                self.users.push((value.user, value.end, value.other_users));
                value.other_users = self.users.len() as u32 - 1;
            }
            (value.user, value.end) = (block, inst + 1);
        }
        (value.first_use, value.is_passed) = (inst, value.is_passed || role == Role::Pass);
    }

    #[inline(always)]
    fn define(&mut self, code: &VCode, vreg: VReg, block: VBlock, born: u32, next_call: u32) {
        let value = &mut self.values[vreg];
        (value.born, value.block) = (born, block);
        let end = value.end;
        if end == 0 {
            self.occupy(code, vreg, born, born + 1);
        } else if value.user != block || value.other_users != NEVER || value.is_passed || next_call < end - 1 {
            self.globals.push(vreg);
        } else {
            self.occupy(code, vreg, born, end);
        }
    }

    /// Counts a register at the points `from..to`. Until the walk ends, `pressure` holds differences.
    #[inline(always)]
    fn occupy(&mut self, code: &VCode, vreg: VReg, from: u32, to: u32) {
        let class = code.class(vreg) as usize;
        self.pressure[from as usize][class] += 1;
        self.pressure[to as usize][class] -= 1;
    }

    /// Has `result` take over from `used`, if this is the last use of that in the block. Says whether it is.
    fn tie(&mut self, code: &VCode, used: VReg, result: VReg, data: &VBlockData) -> bool {
        let is_last = self.values[used].first_use >= data.insts.end && !code.has_recipe(used);
        if is_last {
            self.values[used].successor.get_or_insert(result);
            self.affinities.push((data.frequency, used, result));
        }
        is_last
    }

    /// Says whether every value was tracked. If not, it stops at once unless it `may_drop` the rest.
    fn find_intervals(&mut self, code: &VCode, may_drop: bool) -> bool {
        self.intervals.clear();
        self.visits.reset(code.blocks.len(), Visit { vreg: VCode::SPARE, end: 0 });
        let mut budget = MAX_TRACKED.saturating_mul(code.insts.len() + code.edges.len());
        for index in 0..self.globals.len() {
            let (vreg, start) = (self.globals[index], self.intervals.len());
            let in_memory = !self.spread(code, vreg, &mut budget);
            if in_memory && !may_drop {
                return false;
            }
            (self.values[vreg].intervals, self.values[vreg].in_memory) =
                (Span::new(start..self.intervals.len()), in_memory);
        }
        true
    }

    /// Appends the intervals of `vreg`, unless that takes more than the `budget`. Says whether it did.
    #[inline]
    fn spread(&mut self, code: &VCode, vreg: VReg, budget: &mut usize) -> bool {
        let Value { born, block: home, end, user, mut other_users, .. } = self.values[vreg];
        if user == home && other_users == NEVER {
            self.intervals.push(Interval { from: born, to: end, vreg });
            return true;
        }
        self.keys.clear();
        self.stack.clear();
        self.stack.push((user, end));
        while let Some(&(block, end, next)) = self.users.get(other_users as usize) {
            self.stack.push((block, end));
            other_users = next;
        }
        let mut work = 0;
        while let Some((block, end)) = self.stack.pop() {
            let visit = &mut self.visits[block];
            if visit.vreg == vreg {
                visit.end = visit.end.max(end);
                continue;
            }
            (visit.vreg, visit.end) = (vreg, end);
            self.keys.push(block.0.into());
            if block != home {
                work += code.blocks[block].insts.range().len() + code.blocks[block].preds.range().len();
                if work > SHORT_RANGE.max(*budget) {
                    *budget = 0;
                    return false;
                }
                code.preds(block).for_each(|edge| self.stack.push((edge.from, code.blocks[edge.from].insts.end)));
            }
        }
        *budget = budget.saturating_sub(work);
        let first = self.intervals.len();
        for block in sorted(&mut self.keys).map(VBlock::new) {
            let (from, to) =
                (if block == home { born } else { code.blocks[block].insts.start }, self.visits[block].end);
            match self.intervals[first..].last_mut() {
                Some(last) if last.to == from => last.to = to,
                _ => self.intervals.push(Interval { from, to, vreg }),
            }
        }
        true
    }
}
