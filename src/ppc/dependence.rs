//! Whether two instructions may change places, and how long one waits for another.

use super::linkage::{R0, SCRATCH};
use super::operand::{RA_UPDATED, SI};
use super::resource::Resources;
use super::row::Action;
use super::{Cond, CrBit, Inst, Ppc};
use crate::codegen::assembly::{Body, Branch, Role};
use crate::codegen::code::RelocationKind;
use crate::lir::{Flags, Region};
use crate::target::{Pipeline, Reg, Work};

const STACK_POINTER: Resources = Resources::reg(Reg::int(1));

/// All that bears on an item's place in the order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    reads: Resources,
    writes: Resources,
    effect: Effect,
    pub work: Work,
    /// Cycles until its result can be used or what it stores loaded; likewise a CR field that it sets, and a base register that it steps.
    latencies: [u8; 3],
    /// A bit for the base register that it steps, by its number.
    updates: u32,
}

#[derive(Clone, Copy, Debug)]
enum Effect {
    None,
    Memory(Memory),
    Trap,
    /// A branch out of a run of instructions, which only arithmetic can cross.
    Guard,
    /// Nothing crosses it: a label, branch or call.
    Barrier,
}

#[derive(Clone, Copy, Debug)]
struct Memory {
    space: Space,
    stores: bool,
    flags: Flags,
    bytes: u8,
    /// The base register's number and the offset, unless the access is indexed.
    address: Option<(u8, i16)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    Client(Region),
    Frame,
    Unknown,
}

impl Footprint {
    pub const BARRIER: Footprint = Footprint {
        reads: Resources::NONE,
        writes: Resources::NONE,
        effect: Effect::Barrier,
        work: Work::Branch,
        latencies: [0; 3],
        updates: 0,
    };

    #[inline(always)]
    pub fn of(body: &Body<Ppc>, pipeline: &Pipeline) -> Footprint {
        match *body {
            Body::Label(_) | Body::Placeholder(_) => Footprint::BARRIER,
            Body::Branch(branch) => Footprint { reads: tested_by(branch), ..Footprint::BARRIER },
            Body::Inst(inst, role) => {
                let ((reads, writes), work) = (inst.reads_and_writes(), work(inst));
                let effect = effect(inst, role);
                let stores = matches!(effect, Effect::Memory(Memory { stores: true, .. }));
                let latency = if stores { pipeline.store_to_load } else { pipeline.latency(work) };
                let latencies = [latency, latency + pipeline.to_branch, pipeline.latency(Work::Simple)];
                let updates = updates(inst).numbers();
                Footprint { reads, writes, effect, work, latencies, updates }
            }
        }
    }

    /// Makes a conditional branch a guard, and gives what must be as the program has it there besides what is live
    /// where it leads. Its long forms take r0, r12 and CTR.
    #[inline(always)]
    pub fn make_guard(&mut self) -> Resources {
        (self.writes, self.effect) = (Resources::reg(R0) | Resources::reg(SCRATCH) | Resources::CTR, Effect::Guard);
        STACK_POINTER | Resources::XER.without(Resources::CA) | Resources::LR
    }

    #[inline(always)]
    pub fn reads(&self) -> Resources {
        self.reads
    }

    #[inline(always)]
    pub fn writes(&self) -> Resources {
        self.writes
    }

    /// What must be as the program has it here, though nothing waits for it. There may be no red zone, and any pointer
    /// may lead into the frame.
    #[inline(always)]
    pub fn kept(&self) -> Resources {
        if matches!(self.effect, Effect::Memory(_)) { STACK_POINTER } else { Resources::NONE }
    }

    #[inline(always)]
    pub fn has_effect(&self) -> bool {
        !matches!(self.effect, Effect::None)
    }

    #[inline(always)]
    pub fn is_guard(&self) -> bool {
        matches!(self.effect, Effect::Guard)
    }

    #[inline(always)]
    pub fn is_barrier(&self) -> bool {
        matches!(self.effect, Effect::Barrier)
    }

    /// The cycles from its issue to that of a `user` that it [feeds](Self::feeds).
    #[inline(always)]
    pub fn latency_to(&self, user: &Footprint) -> u8 {
        let passed = self.writes.within(user.reads);
        let only_base = self.updates != 0 && passed == Resources::numbered(self.updates, 0);
        self.latencies[if passed.intersects(Resources::CR) { 1 } else { 2 * usize::from(only_base) }]
    }

    /// Whether `later` reads something that this writes.
    #[inline(always)]
    pub fn feeds(&self, later: &Footprint) -> bool {
        self.writes.intersects(later.reads)
    }

    /// Given that the two must stay in order, whether `later` is sure to load what this stores.
    #[inline(always)]
    pub fn is_reloaded_by(&self, later: &Footprint) -> bool {
        let (Effect::Memory(store), Effect::Memory(load)) = (&self.effect, &later.effect) else { return false };
        store.stores && !load.stores && (store.space, load.space) == (Space::Frame, Space::Frame)
    }

    /// Whether the two do the same in either order.
    #[inline(always)]
    pub fn is_independent_of(&self, other: &Footprint) -> bool {
        !self.writes.intersects(other.reads | other.kept() | other.writes)
            && !other.writes.intersects(self.reads | self.kept())
            && self.effect_commutes_with(other)
    }

    /// Like `is_independent_of`, leaving aside their registers.
    #[inline(always)]
    pub fn effect_commutes_with(&self, other: &Footprint) -> bool {
        match (&self.effect, &other.effect) {
            (Effect::Barrier, _) | (_, Effect::Barrier) | (Effect::Trap, Effect::Trap) => false,
            (Effect::None, _) | (_, Effect::None) => true,
            (Effect::Guard, _) | (_, Effect::Guard) => false,
            // The trap may be what keeps the access from faulting.
            (Effect::Trap, Effect::Memory(memory)) | (Effect::Memory(memory), Effect::Trap) => !memory.may_fault(),
            (Effect::Memory(a), Effect::Memory(b)) => a.is_independent_of(b),
        }
    }
}

#[inline(always)]
pub(super) fn tested_by(branch: Branch<Cond>) -> Resources {
    let tested = |cond: Cond| if cond.bit == CrBit::Count { Resources::CTR } else { Resources::cr_field(cond.field) };
    branch.cond.map_or(Resources::NONE, tested)
}

impl Memory {
    fn may_fault(&self) -> bool {
        self.space != Space::Frame
    }

    fn is_independent_of(&self, other: &Memory) -> bool {
        // After a fault, just those volatile accesses and precise stores that came before it must have happened.
        let is_ordered = (self.flags | other.flags).contains(Flags::VOLATILE)
            || (self.flags & other.flags).contains(Flags::PRECISE) && (self.stores || other.stores);
        if is_ordered && self.may_fault() && other.may_fault() {
            return false;
        }
        !(self.stores || other.stores) || !self.may_overlap(other)
    }

    /// Takes a base register to hold the same for both. If it does not, its writer already keeps them in order.
    fn may_overlap(&self, other: &Memory) -> bool {
        let share_space = match (self.space, other.space) {
            (Space::Client(a), Space::Client(b)) => a.overlaps(b),
            (a, b) => a == b || a == Space::Unknown || b == Space::Unknown,
        };
        share_space
            && match (self.address, other.address) {
                (Some((base, a)), Some((other_base, b))) if base == other_base => {
                    let distance = i32::from(b) - i32::from(a);
                    -i32::from(other.bytes) < distance && distance < i32::from(self.bytes)
                }
                _ => true,
            }
    }
}

#[inline(always)]
fn effect(inst: Inst, role: Role) -> Effect {
    // These must stay at their distance from the `bcl` before them.
    if let Role::Data(RelocationKind::RelativeHigh16 | RelocationKind::RelativeLow16, _) = role {
        return Effect::Barrier;
    }
    let row = inst.opcode().row();
    let (stores, bytes) = match row.action {
        Action::None => return Effect::None,
        Action::Branch | Action::Serialise => return Effect::Barrier,
        Action::Trap => return Effect::Trap,
        Action::Load(bytes) => (false, bytes),
        Action::Store(bytes) => (true, bytes),
    };
    let (space, flags) = match role {
        // Constants neither change nor fault.
        Role::Data(..) | Role::Constant => return Effect::None,
        Role::Access { region, flags } => (Space::Client(region), flags),
        Role::Frame => (Space::Frame, Flags::empty()),
        _ => (Space::Unknown, Flags::empty()),
    };
    Effect::Memory(Memory { space, stores, flags, bytes, address: inst.address() })
}

#[inline(always)]
pub(super) fn work(inst: Inst) -> Work {
    match inst.opcode().row().work {
        Work::Multiply16 if i8::try_from(SI.extract(inst.encode())).is_ok() => Work::Multiply8,
        work => work,
    }
}

#[inline(always)]
pub(super) fn updates(inst: Inst) -> Resources {
    let base = Reg::int(RA_UPDATED.number(inst.encode()));
    if inst.opcode().row().updates { Resources::reg(base) } else { Resources::NONE }
}
