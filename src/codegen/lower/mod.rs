//! From LIR to machine instructions on virtual registers.
//!
//! It goes backward, and lowers an instruction only if it has an effect or something asked for its register. So a back
//! end fuses an operand into its user simply by not asking.

mod blocks;
mod calls;
mod carry;
mod control;
mod counter;
mod ordering;

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

pub(crate) use carry::CarryIn;
use hashbrown::HashMap;
pub(crate) use ordering::OnPairs;

use super::backend::Backend;
use super::code::Note;
use super::convention::registers_in_turn;
use super::frame::{Area, Needs};
use super::layout::Layout;
use super::vcode::{Clobbers, Operand, Recipe, Role, VBlock, VCode, VInst, VReg, VRegData};
use super::wholes::Wholes;
use crate::entity::{Id, IdVec, Span, sort};
use crate::lir::cfg::Uses;
use crate::lir::{
    CalleeId, Datum, Edge, Flags, Function, Inst, Lanes, Likelihood, Node, Op, Shape, SlotId, Type, Value, VectorOp,
};
use crate::options::{Options, Pass};
use crate::target::{Features, Reg, RegSet, Target};

/// How far a load may move down to join its user.
const MAX_SINK: u32 = 16;
/// How far arithmetic may move down to the branch that tests it, or a read of a variable to its use.
const MAX_WAIT: u32 = 64;

/// The most blocks in a loop that is taken to have registers to spare, though it holds others.
const SMALL_LOOP: u32 = 12;

/// How many moves between register classes can be under way at once.
const CONVERSION_CELLS: u32 = 4;

/// What an instruction of the [`VCode`] does.
pub(crate) enum Action<B: Backend> {
    Machine(B::Op),
    /// Defines the arguments that came in registers.
    Enter,
    Barrier,
    GetPin(Reg),
    SetPin(Reg),
    /// Reads the patchable constant with this index.
    Patchable(u32),
    LoadArg(Area, u32),
    StoreArg(Area, u32),
    Call(CalleeId),
    TailCall(CalleeId),
    /// A tail call through a pointer, from a function that was given no homes for a variadic callee to use.
    TailCallWithHomes,
    Exit(u32),
    Return,
    Trap,
    Jump,
    /// To the first edge if the condition holds, else to the second.
    Branch(B::Cond, Likelihood),
    /// To the first edge if the access before it has faulted, else to the second.
    Recover,
    /// To the edge that these entries of `blocks::Buffers::cases` name, or else to the first.
    Switch(Span),
}

impl<B: Backend> Clone for Action<B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend> Copy for Action<B> {}

/// A machine instruction, or a short fixed sequence, whose registers are yet to be chosen.
pub(crate) struct Step<B: Backend> {
    pub action: Action<B>,
    /// The LIR instruction that it came from.
    pub origin: Value,
    pub operands: Operands,
}

#[derive(Clone, Copy)]
pub(crate) enum Operands {
    /// What most instructions have: perhaps a definition, and then plain uses. `VCode::SPARE` fills the gaps. The `role`
    /// is `Def`, or on a two-address machine it may reuse, or be tied to the first use.
    Plain { def: VReg, role: Role, uses: [VReg; 3] },
    /// In `VCode::operands`.
    Listed(VInst),
}

impl Operands {
    #[inline(always)]
    fn plain<B: Backend>(operands: &[Operand]) -> Option<Operands> {
        let (def, role, uses) = match *operands {
            [Operand { vreg, role: Role::Def }, ref uses @ ..] => (vreg, Role::Def, uses),
            [Operand { vreg, role: role @ (Role::DefReusing | Role::DefTied(1)) }, ref uses @ ..]
                if B::IS_TWO_ADDRESS =>
            {
                (vreg, role, uses)
            }
            _ => (VCode::SPARE, Role::Def, operands),
        };
        let used = |index: usize| match uses.get(index) {
            Some(&Operand { vreg, role }) => matches!(role, Role::Use).then_some(vreg),
            None => Some(VCode::SPARE),
        };
        (uses.len() <= 3).then_some(Operands::Plain { def, role, uses: [used(0)?, used(1)?, used(2)?] })
    }

    /// The same in the general form, appended to `all` unless they are there.
    pub fn list(self, all: &mut Vec<Operand>) -> VInst {
        match self {
            Operands::Plain { def, role, uses: [x, y, z] } => {
                let operands = [def.in_role(role), x.used(), y.used(), z.used()];
                let present = operands.into_iter().filter(|operand| operand.vreg != VCode::SPARE);
                VInst { operands: Span::append(all, present), clobbers: Clobbers::None }
            }
            Operands::Listed(inst) => inst,
        }
    }
}

/// Something that the target's calling convention cannot do.
pub(crate) struct Refusal {
    pub tag: u64,
    pub cause: String,
}

pub(crate) struct Lowered<B: Backend> {
    pub code: VCode,
    /// For the allocator, these end up beside `code.insts`. The one pass takes each off as soon as it is made.
    pub steps: Vec<Step<B>>,
    pub needs: Needs,
    /// With the LIR instruction whose last machine instruction they describe.
    pub notes: Vec<(Value, Note)>,
    /// The register of each slot that is a variable and lives in one. Its loads and stores are no accesses.
    pub variables: IdVec<SlotId, Option<Reg>>,
    pub blocks: blocks::Buffers,
    /// `VCode::SPARE` for a value that nothing has asked for.
    vregs: IdVec<Value, VReg>,
    /// Each constant's register, if one is to serve all its uses.
    constants: HashMap<(Type, u128), VReg>,
    /// The operands of the call or return being lowered, while it still pushes other instructions.
    passed: Vec<Operand>,
    /// The loads with an effect that their users have done.
    sunk: Vec<Value>,
}

impl<B: Backend> Default for Lowered<B> {
    fn default() -> Self {
        let (code, steps, needs, notes, variables, blocks, vregs, constants, passed, sunk) = Default::default();
        Lowered { code, steps, needs, notes, variables, blocks, vregs, constants, passed, sunk }
    }
}

/// What is known of a function before it is lowered.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub function: &'a Function,
    pub wholes: Wholes<'a>,
    /// The one pass does without.
    pub uses: Option<&'a Uses>,
    pub layout: &'a Layout,
    pub target: Target,
    pub options: &'a Options,
}

pub(crate) struct Lowering<'a, B: Backend> {
    pub function: &'a Function,
    pub target: Target,
    pub features: Features,
    pub options: &'a Options,
    wholes: Wholes<'a>,
    /// By convention, the registers of the first integer arguments, unless more rules than their order may apply.
    in_turn: [Option<&'static [Reg]>; 2],
    uses: Option<&'a Uses>,
    pub(super) layout: &'a Layout,
    pub(super) out: &'a mut Lowered<B>,
    pub(super) block: VBlock,
    /// The block's first instruction, and the header of its innermost loop.
    pub(super) first: u32,
    header: Option<VBlock>,
    /// The instruction being lowered.
    pub(super) value: Value,
    may_sink: bool,
    shares_constants: bool,
    changes_pins: bool,
    /// The earliest instruction that a read of a variable in a register may be at, for its uses to share that register.
    pub(super) earliest_read: u32,
    /// An instruction that was lowered together with the one after it.
    absorbed: Option<Value>,
}

impl<'a, B: Backend> Lowering<'a, B> {
    #[inline(always)]
    pub fn new(
        Subject { function, wholes, uses, layout, target, options }: Subject<'a>,
        out: &'a mut Lowered<B>,
    ) -> Self {
        out.code.clear();
        out.steps.clear();
        (out.needs.outgoing_bytes, out.needs.conversion, out.needs.conversions) = (None, 0, 0);
        out.needs.slots.clear();
        out.notes.clear();
        out.sunk.clear();
        out.variables.clear();
        out.vregs.reset(function.insts.len(), VCode::SPARE);
        let (block, value, features) = (VBlock(0), Value(0), target.features());
        let (first, header, may_sink, absorbed) = (0, None, true, None);
        Lowering {
            function,
            target,
            features,
            options,
            wholes,
            in_turn: registers_in_turn(target, wholes.may_be_split()),
            uses,
            layout,
            out,
            block,
            first,
            header,
            value,
            may_sink,
            shares_constants: false,
            changes_pins: target.pins() > 0 && function.may_change_pins(),
            earliest_read: 0,
            absorbed,
        }
    }

    /// The register of `value`, if something has asked for it.
    #[inline(always)]
    pub(super) fn asked_for(&self, value: Value) -> Option<VReg> {
        Some(self.out.vregs[value]).filter(|&vreg| vreg != VCode::SPARE)
    }

    #[inline]
    fn may_be_live(&self, value: Value) -> bool {
        self.uses.is_none_or(|uses| uses.is_live(value))
    }

    #[inline(always)]
    fn has_one_use(&self, value: Value) -> bool {
        match self.uses.filter(|_| self.options.optimises()) {
            Some(uses) => uses.count(value) == 1,
            None => self.has_one_use_nearby(value),
        }
    }

    /// Every use below the instruction at hand has been lowered, so only those from `value` to here need to be counted.
    #[inline(never)]
    fn has_one_use_nearby(&self, value: Value) -> bool {
        let (function, here) = (self.function, self.value);
        if self.asked_for(value).is_some()
            || !(self.first.max(here.0.saturating_sub(MAX_SINK))..here.0).contains(&value.0)
        {
            return false;
        }
        let mut count = 0;
        for Node { inst, .. } in &function.insts.nodes()[value.index() + 1..here.index() + 1] {
            let is_it = |position: usize| usize::from(inst.args[position] == value);
            count += match inst.op.arity() {
                Some(0) => 0,
                Some(1) => is_it(0),
                Some(2) => is_it(0) + is_it(1),
                // Long lists would make the search quadratic.
                None if inst.list().len() > MAX_WAIT as usize => 2,
                _ => function.operands_of(inst).iter().filter(|&&it| it == value).count(),
            };
        }
        let passes_it = |&edge: &Edge| function.args(edge).contains(&value);
        let is_branch = matches!(function.insts[here].op.shape(), Shape::Branch | Shape::Overflow);
        count == 1 && !(is_branch && function.edges(self.layout.order[self.block]).iter().any(passes_it))
    }

    /// Whether `inst`, whose result is `value`, is yet to be lowered.
    #[inline(always)]
    pub fn is_wanted(&self, value: Value, inst: &Inst) -> bool {
        let must_run = || inst.op.always_acts() || inst.has_effect() && !self.is_sunk(value);
        !inst.op.is_floating() && (self.asked_for(value).is_some() || must_run()) && self.absorbed != Some(value)
    }

    #[inline(never)]
    fn is_sunk(&self, load: Value) -> bool {
        self.out.sunk.iter().rev().take(MAX_SINK as usize).any(|&sunk| sunk == load)
    }

    /// Lowers the instruction at hand, which is neither a guard nor a terminator.
    #[inline(always)]
    pub(super) fn lower(&mut self, inst: &Inst) {
        match inst.op {
            Op::Call => self.lower_call(),
            Op::CallPart => {}
            Op::GetPin | Op::SetPin | Op::Patchable => self.lower_machine_state(inst),
            Op::Barrier => self.push_action(Action::Barrier, &[]),
            _ => B::lower(self, inst),
        }
    }

    #[inline(never)]
    fn lower_machine_state(&mut self, inst: &Inst) {
        let (action, operand) = match inst.op {
            Op::GetPin if !self.changes_pins => return,
            Op::GetPin => (Action::GetPin(self.pin(inst)), self.result().defined()),
            Op::SetPin => (Action::SetPin(self.pin(inst)), self.vreg(inst.args[0]).used()),
            _ => (Action::Patchable(inst.imm as u32), self.result().defined()),
        };
        // The prologue saves what a C function changes.
        self.out.needs.is_touched |= inst.op == Op::SetPin;
        self.push_action(action, &[operand]);
    }

    fn pin(&self, inst: &Inst) -> Reg {
        self.target.pins_and_trace_args().0[inst.imm as usize]
    }

    /// The pinned registers that the function may change.
    pub(super) fn changed_pins(&self) -> RegSet {
        if self.changes_pins { self.target.pinned() } else { RegSet::EMPTY }
    }

    /// What `strength` did to the LIR, by the value that it made, if a listing is wanted.
    pub(super) fn strength_notes(&self) -> Vec<(Value, &'a str)> {
        let mut notes = Vec::from_iter(self.function.notes.iter().map(|(value, text)| (*value, text.as_str())));
        sort(&mut notes);
        notes
    }

    /// Makes an instruction of the operands that no earlier one took.
    #[inline(always)]
    fn finish_inst(&mut self, action: Action<B>, first_operand: usize, clobbers: Clobbers) {
        let operands = Span::new(first_operand..self.out.code.operands.len());
        self.push_step(action, Operands::Listed(VInst { operands, clobbers }));
    }

    #[inline(always)]
    fn push_step(&mut self, action: Action<B>, operands: Operands) {
        self.out.steps.push(Step { action, origin: self.value, operands });
    }

    fn push_action(&mut self, action: Action<B>, operands: &[Operand]) {
        let operands = Operands::plain::<B>(operands).unwrap_or_else(|| {
            let operands = Span::append(&mut self.out.code.operands, operands.iter().copied());
            Operands::Listed(VInst { operands, clobbers: Clobbers::None })
        });
        self.push_step(action, operands);
    }

    #[inline(always)]
    fn add_operand(&mut self, value: Value, role: Role) {
        let vreg = self.vreg(value);
        self.out.code.operands.push(Operand { vreg, role });
    }

    /// The register of the variable that `load` reads, if that is not set between there and the instruction at hand.
    #[inline(always)]
    fn variable_still_holding(&self, load: Value) -> Option<Reg> {
        let (insts, here) = (&self.function.insts, self.value.0);
        let (slot, earliest) = (insts[load].args[0], self.earliest_read.max(here.saturating_sub(MAX_WAIT)));
        let reg = self.variable_at(slot).filter(|_| (earliest..here).contains(&load.0))?;
        let sets_it = |node: &Node| node.inst.op == Op::Store && node.inst.args[1] == slot;
        (!insts.nodes()[load.index() + 1..here as usize].iter().any(sets_it)).then_some(reg)
    }
}

/// What a back end works with.
impl<'a, B: Backend> Lowering<'a, B> {
    #[inline]
    pub fn push(&mut self, op: B::Op, operands: &[Operand]) {
        self.push_action(Action::Machine(op), operands);
    }

    /// Like `push`, in line, for the commonest instructions. The first operand is a plain definition or use.
    #[inline(always)]
    pub fn push_plain<const N: usize>(&mut self, op: B::Op, operands: [Operand; N]) {
        self.push_step(Action::Machine(op), Operands::plain::<B>(&operands).expect("they are plain"));
    }

    /// Like `push`, for at most four operands in all: `first`, and then plain uses of any that there are of `more`.
    #[inline(always)]
    pub fn push_with(&mut self, op: B::Op, first: &[Operand], more: [Option<VReg>; 2]) {
        match Operands::plain::<B>(first) {
            Some(Operands::Plain { def, role, uses: [x, VCode::SPARE, VCode::SPARE] }) => {
                let uses = [x, more[0].unwrap_or(VCode::SPARE), more[1].unwrap_or(VCode::SPARE)];
                self.push_step(Action::Machine(op), Operands::Plain { def, role, uses });
            }
            _ => self.push_all(op, first.iter().copied().chain(more.into_iter().flatten().map(VReg::used))),
        }
    }

    /// Like `push`, for at most four operands.
    #[inline]
    pub fn push_all(&mut self, op: B::Op, operands: impl Iterator<Item = Operand>) {
        let (mut all, mut count) = ([VCode::SPARE.used(); 4], 0);
        operands.for_each(|operand| (all[count], count) = (operand, count + 1));
        self.push(op, &all[..count]);
    }

    /// The register of `value`. Asking for it is what gets its instruction lowered.
    #[inline(always)]
    pub fn vreg(&mut self, value: Value) -> VReg {
        self.asked_for(value).unwrap_or_else(|| self.first_vreg(value))
    }

    #[inline(never)]
    fn first_vreg(&mut self, value: Value) -> VReg {
        let inst = &self.function.insts[value];
        let may_be_variable = inst.op == Op::Load && self.out.variables.len() > 0;
        // With its one call last, this saves no register.
        if matches!(inst.op, Op::Const | Op::Slot | Op::GetPin) || may_be_variable || !self.out.code.vregs.has_room() {
            return self.first_rare_vreg(value);
        }
        let vreg = self.out.code.vregs.push(VRegData::new(inst.result.unwrap_or(inst.ty), value));
        self.out.vregs[value] = vreg;
        vreg
    }

    #[inline(never)]
    fn first_rare_vreg(&mut self, value: Value) -> VReg {
        let inst = &self.function.insts[value];
        let vreg = if matches!(inst.op, Op::Const | Op::Slot) {
            self.first_recipe(value)
        } else if inst.op == Op::GetPin && !self.changes_pins {
            self.steady_pin(self.pin(inst), inst.ty, value)
        } else {
            let may_be_variable = inst.op == Op::Load && self.out.variables.len() > 0;
            let reg = if may_be_variable { self.variable_still_holding(value) } else { None };
            let data = VRegData::new(inst.result.unwrap_or(inst.ty), value);
            self.out.code.vregs.push(data.pinned_to(reg))
        };
        self.out.vregs[value] = vreg;
        vreg
    }

    /// A register for what a pinned one holds throughout, by which it is read where it is.
    #[inline(never)]
    fn steady_pin(&mut self, reg: Reg, ty: Type, value: Value) -> VReg {
        match self.shares_constants {
            true => self.out.code.add_recipe(ty, Recipe::Pin(reg)),
            false => self.out.code.vregs.push(VRegData::new(ty, value).pinned_to(Some(reg))),
        }
    }

    #[inline(always)]
    fn first_recipe(&mut self, value: Value) -> VReg {
        let inst = &self.function.insts[value];
        match self.function.constant(value) {
            Some(datum) => match self.function.pin_holding(datum).filter(|_| !self.changes_pins) {
                Some(pin) => self.steady_pin(self.target.pins_and_trace_args().0[usize::from(pin)], inst.ty, value),
                None => self.shared_constant(datum),
            },
            None => {
                self.out.needs.slots.push(inst.slot());
                self.out.code.add_recipe(inst.ty, Recipe::Slot(inst.slot()))
            }
        }
    }

    /// The register for the result of the instruction being lowered.
    #[inline(always)]
    pub fn result(&mut self) -> VReg {
        self.vreg(self.value)
    }

    /// The instruction being lowered.
    pub fn value(&self) -> Value {
        self.value
    }

    #[inline]
    pub fn temp(&mut self, ty: Type) -> VReg {
        self.out.code.vregs.push(VRegData::new(ty, self.value))
    }

    #[inline]
    pub fn constant(&mut self, datum: impl Into<Datum>) -> VReg {
        self.datum(datum.into())
    }

    #[inline(never)]
    fn datum(&mut self, datum: Datum) -> VReg {
        self.shared_constant(datum)
    }

    #[inline(always)]
    fn shared_constant(&mut self, datum: Datum) -> VReg {
        let known = if self.options.optimises() && self.shares_constants { self.known_constant(&datum) } else { None };
        known.unwrap_or_else(|| self.out.code.add_recipe(datum.ty(), Recipe::Constant(datum)))
    }

    /// The register that `datum` has. If there is none, the next new register is recorded for it.
    #[inline(never)]
    fn known_constant(&mut self, datum: &Datum) -> Option<VReg> {
        let new = VReg::new(self.out.code.vregs.len());
        Some(*self.out.constants.entry((datum.ty(), datum.bits())).or_insert(new)).filter(|&vreg| vreg != new)
    }

    /// The register of the variable that the load or store at `base` is of, if it lives in one.
    #[inline(always)]
    pub fn variable_at(&self, base: Value) -> Option<Reg> {
        let slot = &self.function.insts[base];
        if slot.op == Op::Slot { *self.out.variables.get(slot.slot())? } else { None }
    }

    /// Whether `inst` is a load of a whole value that really comes from memory.
    #[inline]
    pub fn loads_whole(&self, inst: &Inst) -> bool {
        inst.op == Op::Load && self.variable_at(inst.args[0]).is_none()
    }

    /// Whether `division` must test its operands. `-O0` does not mark those that a constant makes safe.
    pub fn may_trap_dividing(&self, division: &Inst) -> bool {
        !division.flags.contains(Flags::CANNOT_TRAP)
            && matches!(self.function.int(division.args[1]), None | Some(-1 | 0))
    }

    /// Whether several operations may become one instruction, as `strength` has it. That costs even `-O0` nothing.
    #[inline(always)]
    pub fn fuses(&self) -> bool {
        self.options.allows(Pass::Strength)
    }

    /// The part of the frame that `value` is the address of, if it is a slot.
    #[inline(always)]
    pub fn slot_area(&mut self, value: Value) -> Option<Area> {
        let inst = &self.function.insts[value];
        (inst.op == Op::Slot).then(|| {
            self.out.needs.slots.push(inst.slot());
            self.out.needs.is_touched = true;
            Area::Slot(inst.slot())
        })
    }

    /// A place for a `ty`, aligned to its size.
    pub fn conversion_area(&mut self, ty: Type) -> Area {
        self.out.needs.conversion = self.out.needs.conversion.max(ty.bytes());
        self.out.needs.is_touched = true;
        Area::Conversion
    }

    /// A place for a double, as an offset into the conversion area. Neighbours get different ones, so that they can overlap.
    pub fn conversion_cell(&mut self) -> (Area, i32) {
        let cells = if self.options.runs(Pass::Schedule) && self.uses.is_some() { CONVERSION_CELLS } else { 1 };
        let cell = self.out.needs.conversions % cells;
        self.out.needs.conversions += 1;
        self.out.needs.conversion = self.out.needs.conversion.max(8 * (cell + 1).next_power_of_two());
        (self.conversion_area(Type::F64), 8 * cell as i32)
    }

    /// Whether a constant in a register costs nothing here, because it will be made before the loop. A large loop around
    /// others seldom has a register to spare for one.
    pub fn keeps_constants(&self) -> bool {
        self.header.filter(|_| self.in_loop()).is_some_and(|header| {
            let data = &self.out.code.blocks[header];
            data.height == 0 || data.loop_end - header.0 <= SMALL_LOOP
        })
    }

    /// Whether the instruction runs on most trips of a loop.
    #[inline(always)]
    pub fn in_loop(&self) -> bool {
        self.options.optimises() && self.header.is_some()
    }

    /// The instruction of `value` if it is an `op`, and computing it here would not pull it into a loop.
    #[inline(always)]
    pub fn nearby(&self, value: Value, op: Op) -> Option<&'a Inst> {
        let inst = &self.function.insts[value];
        let is_near = || !self.in_loop() || self.out.blocks.headers[value] == self.header;
        (inst.op == op && is_near()).then_some(inst)
    }

    /// Like [`nearby`](Self::nearby), and nothing else uses it, so fusing it does away with it.
    #[inline(always)]
    pub fn fusable(&self, value: Value, op: Op) -> Option<&'a Inst> {
        self.nearby(value, op).filter(|inst| self.has_one_use(value) && !inst.has_effect())
    }

    /// The operation, lanes and operands of `value`, if it is a [`fusable`](Self::fusable) vector operation.
    pub fn fusable_vector(&self, value: Value) -> Option<(VectorOp, Lanes, [Value; 3])> {
        let inst = &self.function.insts[value];
        let (op, lanes) = inst.vector_form()?;
        self.fusable(value, inst.op).filter(|_| self.fuses()).map(|_| (op, lanes, inst.args))
    }

    /// Like [`nearby`](Self::nearby), and no later user has needed it. If the earlier ones fuse it too, it goes.
    #[inline]
    pub fn unneeded(&self, value: Value, op: Op) -> Option<&'a Inst> {
        self.nearby(value, op).filter(|_| self.asked_for(value).is_none())
    }

    /// The byte swap that follows `load`, at once or with the other word of a pair between.
    pub fn swap_after(&self, load: Value) -> Option<Value> {
        let insts = &self.function.insts;
        let next = (load.0 + 1..(load.0 + 4).min(insts.len() as u32)).map(Value);
        let mut near = next.take_while(|&value| matches!(insts[value].op, Op::Load | Op::ByteSwap));
        near.find(|&value| insts[value].args[0] == load)
            .filter(|&swap| insts[swap].op == Op::ByteSwap && self.may_be_live(swap) && self.loads_whole(&insts[load]))
    }

    /// Whether anything but a store needs `load` as it is, soon after its `swap` and before the instruction at hand.
    pub fn needs_unswapped(&self, load: Value, swap: Value) -> bool {
        let needs = |user: Value| {
            let inst = &self.function.insts[user];
            let operands = &self.function.operands_of(inst)[usize::from(inst.op == Op::Store)..];
            operands.contains(&load) && self.may_be_live(user)
        };
        (swap.0 + 1..self.value.0.min(swap.0 + MAX_SINK)).map(Value).any(needs)
    }

    /// Lets the byte swap at hand do `load`, if it [follows](Self::swap_after) that and no other user needs it.
    pub fn take_over_load(&mut self, load: Value) -> bool {
        if self.swap_after(load) != Some(self.value) || self.asked_for(load).is_some() {
            return false;
        }
        let is_next = load.0 + 1 == self.value.0 && !self.is_postponing();
        let is_quiet = (load.0..self.value.0).all(|between| !self.function.insts[Value(between)].has_effect());
        if is_next {
            self.absorbed = Some(load);
        }
        is_next || is_quiet
    }

    /// Whether `value` has more than one use.
    pub fn is_shared(&self, value: Value) -> bool {
        !self.has_one_use(value)
    }

    /// Like [`fusable`](Self::fusable) for a load, which must read here what it would have read where it is.
    #[inline(always)]
    pub fn sinkable(&self, load: Value, op: Op) -> Option<&'a Inst> {
        self.nearby(load, op).filter(|inst| self.variable_at(inst.args[0]).is_none() && self.may_wait_until_here(load))
    }

    #[inline(never)]
    fn may_wait_until_here(&self, load: Value) -> bool {
        let is_close = (self.first.max(self.value.0.saturating_sub(MAX_SINK))..self.value.0).contains(&load.0);
        let lets_pass = |other: &Inst| {
            !other.has_effect() || other.is_precise_load() && !self.function.insts[load].flags.contains(Flags::VOLATILE)
        };
        let is_quiet = || (load.0 + 1..self.value.0).all(|between| lets_pass(&self.function.insts[Value(between)]));
        self.may_sink && is_close && is_quiet() && self.has_one_use(load)
    }

    /// Says that the instruction being lowered does the access of a [`sinkable`](Self::sinkable) load.
    #[inline]
    pub fn sink(&mut self, load: Value) {
        if self.function.insts[load].has_effect() {
            self.out.sunk.push(load);
        }
    }

    /// Lets `lower` do the access of a [`sinkable`](Self::sinkable) load, whose tag a fault then has.
    #[inline(always)]
    pub fn on_behalf_of(&mut self, load: Option<Value>, lower: impl FnOnce(&mut Self)) {
        let user = self.value;
        load.inspect(|&load| self.sink(load));
        self.value = load.unwrap_or(user);
        lower(self);
        self.value = user;
    }

    /// The live instruction just before the one being lowered.
    pub fn previous(&self) -> Option<Value> {
        (self.first.max(self.value.0.saturating_sub(MAX_SINK))..self.value.0)
            .rev()
            .map(Value)
            .find(|&value| self.may_be_live(value) && !self.function.insts[value].op.is_floating())
    }

    /// Takes on the lowering of the [`previous`](Self::previous) instruction, and gives the register for its result.
    pub fn absorb(&mut self, previous: Value) -> VReg {
        (self.absorbed, self.value) = (Some(previous), previous);
        self.vreg(previous)
    }

    /// Whether a value further up is already [postponed](Self::postpone). Only one can be at a time.
    pub fn is_postponing(&self) -> bool {
        self.absorbed.is_some_and(|value| (self.first..self.value.0).contains(&value.0))
    }

    /// Whether the terminator being lowered may compute `value` itself: it is of this block, and nothing since has used
    /// it but `tester`.
    pub fn can_wait(&self, value: Value, tester: Value) -> bool {
        let uses_it =
            |user: Value| user != tester && self.may_be_live(user) && self.function.operands(user).contains(&value);
        (self.first.max(self.value.0.saturating_sub(MAX_WAIT))..self.value.0).contains(&value.0)
            && (tester == value || self.has_one_use(tester))
            && !(value.0 + 1..self.value.0).map(Value).any(uses_it)
    }

    /// Takes on the lowering of a value that [`can_wait`](Self::can_wait), and gives its register.
    pub fn postpone(&mut self, value: Value) -> VReg {
        self.absorbed = Some(value);
        self.vreg(value)
    }

    /// Lets `lower` compute `value` over again here. If it has other users they do the same, so no load may join it.
    pub fn looking_through<T>(&mut self, value: Value, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.may_sink = self.has_one_use(value);
        let result = lower(self);
        self.may_sink = true;
        result
    }

    /// The operation and operands of a comparison, with any constant on the right.
    #[inline(always)]
    pub fn comparison(&self, inst: &Inst) -> (Op, Value, Value) {
        let [x, y, _] = inst.args;
        if self.function.int(x).is_some() { (inst.op.mirrored(), y, x) } else { (inst.op, x, y) }
    }

    /// Says in the listing what `pass` did for the instruction being lowered.
    #[inline(always)]
    pub fn note(&mut self, pass: Pass, text: impl Display) {
        if self.options.annotates() && self.options.runs(pass) {
            self.describe(pass, &text);
        }
    }

    #[cold]
    fn describe(&mut self, pass: Pass, text: &dyn Display) {
        self.out.notes.push((self.value, Note::Pass(pass, text.to_string())));
    }
}
