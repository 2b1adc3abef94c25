//! `reuse-compare`, `record` and `cr-fields`: what becomes of each comparison that a branch reads.
//!
//! Lowering puts every comparison in cr0, right before the one branch that reads it. One pass forward follows what each
//! CR field holds, along fall-throughs and forward branches.

use core::ops::Range;

use crate::codegen::assembly::{Body, Item, Label, Role};
use crate::entity::IdVec;
use crate::options::Pass;
use crate::ppc::operand::{BF, MB, ME, RA, RB, SI, UI};
use crate::ppc::resource::Resources;
use crate::ppc::row::Action;
use crate::ppc::{Assembler, CrBit, Inst, Opcode, Ppc};
use crate::target::Reg;

/// The fields that a function need not preserve, in the order that they are taken.
const FIELDS: [u8; 5] = [0, 7, 6, 5, 1];
const CR0: Resources = Resources::cr_field(0);
/// How many instructions may lie between a value and its comparison, for a record form to replace that.
const MAX_DISTANCE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Comparison {
    signed: bool,
    /// Of 64 bits.
    wide: bool,
    left: Reg,
    /// The other register, or else the `constant`.
    right: Option<Reg>,
    constant: i32,
}

impl Comparison {
    #[inline(always)]
    fn of(inst: Inst) -> Option<Comparison> {
        let (signed, wide) = match inst.opcode() {
            Opcode::Cmpw | Opcode::Cmpwi | Opcode::Fcmpu => (true, false),
            Opcode::Cmplw | Opcode::Cmplwi => (false, false),
            Opcode::Cmpd | Opcode::Cmpdi => (true, true),
            Opcode::Cmpld | Opcode::Cmpldi => (false, true),
            _ => return None,
        };
        let (left, right) = (RA.number(inst.encode()), RB.number(inst.encode()));
        let (left, right, constant) = match inst.opcode() {
            Opcode::Fcmpu => (Reg::float(left), Some(Reg::float(right)), 0),
            Opcode::Cmpwi | Opcode::Cmpdi => (Reg::int(left), None, SI.extract(inst.encode())),
            Opcode::Cmplwi | Opcode::Cmpldi => (Reg::int(left), None, UI.extract(inst.encode())),
            _ => (Reg::int(left), Some(Reg::int(right)), 0),
        };
        Some(Comparison { signed, wide, left, right, constant })
    }

    /// What `inst` leaves in cr0, if it is a record form. That compares the whole register, so with `wide` registers
    /// it tells of the low word only where the upper one follows from it.
    fn recorded_by(inst: Inst, wide: bool) -> Option<Comparison> {
        // `stwcx.` has no result, and records whether it stored.
        let (_, result) =
            inst.operands().next().filter(|(first, _)| first.writes && inst.opcode().row().writes.intersects(CR0))?;
        let [first, last] = [MB, ME].map(|end| end.extract(inst.encode()));
        let (signed, wide) = match inst.opcode() {
            _ if !wide => (true, false),
            Opcode::ExtsbDot | Opcode::ExtshDot | Opcode::SrawDot | Opcode::SrawiDot | Opcode::AndiDot => (true, false),
            Opcode::SlwDot | Opcode::SrwDot | Opcode::AndisDot => (false, false),
            Opcode::RlwinmDot if first <= last => (first > 0, false),
            _ => (true, true),
        };
        Some(Comparison { signed, wide, left: Reg::int(result as u8), right: None, constant: 0 })
    }

    fn reads(self) -> Resources {
        Resources::reg(self.left) | Resources::reg(self.right.unwrap_or(self.left))
    }

    /// The bit of this comparison that equals `bit` of `other`.
    fn answers(self, other: Comparison, bit: CrBit) -> Option<CrBit> {
        match bit {
            _ if self.wide != other.wide || self.signed != other.signed && bit != CrBit::Eq => None,
            _ if (self.left, self.right, self.constant) == (other.left, other.right, other.constant) => Some(bit),
            _ if (Some(self.left), self.right) != (other.right, Some(other.left)) => None,
            CrBit::Lt => Some(CrBit::Gt),
            CrBit::Gt => Some(CrBit::Lt),
            _ => Some(bit),
        }
    }
}

/// What is known at one place.
#[derive(Clone, Copy, Default)]
struct Fields {
    /// These two index `FIELDS`.
    held: [Option<Comparison>; FIELDS.len()],
    next: usize,
    /// A bit for the number of each register that the held comparisons read, and perhaps more.
    compared: u32,
}

impl Fields {
    /// Keeps what is known on the `other` way to a place too.
    fn meet(&mut self, other: &Fields) {
        for (held, other) in self.held.iter_mut().zip(&other.held) {
            held.take_if(|held| Some(*held) != *other);
        }
    }

    fn step(&mut self, inst: Inst, wide: bool) {
        if self.compared == 0 && !inst.opcode().row().uses_cr() {
            return;
        }
        let (_, writes) = inst.reads_and_writes();
        if writes.numbers() & self.compared != 0 {
            self.compared = 0;
            for held in &mut self.held {
                held.take_if(|held| held.reads().intersects(writes));
                self.compared |= held.map_or(0, |held| held.reads().numbers());
            }
        }
        if writes.intersects(Resources::CR) {
            let mut written = (0..FIELDS.len()).filter(|&slot| writes.intersects(Resources::cr_field(FIELDS[slot])));
            if let Some(first) = written.next() {
                self.hold(first, Comparison::of(inst).or_else(|| Comparison::recorded_by(inst, wide)));
            }
            written.for_each(|slot| self.held[slot] = None);
        }
    }

    fn hold(&mut self, slot: usize, comparison: Option<Comparison>) {
        (self.held[slot], self.next) = (comparison, (slot + 1) % FIELDS.len());
        self.compared |= comparison.map_or(0, |comparison| comparison.reads().numbers());
    }

    fn find(&self, wanted: Comparison, bit: CrBit) -> Option<(u8, CrBit)> {
        self.held.iter().zip(FIELDS).find_map(|(held, field)| Some((field, held.as_ref()?.answers(wanted, bit)?)))
    }
}

#[inline(never)]
pub(super) fn run(assembler: &mut Assembler) {
    let mut arrivals: IdVec<Label, Option<Fields>> = IdVec::default();
    arrivals.reset(assembler.label_count(), None);
    assembler.table_labels().for_each(|label| arrivals[label] = Some(Fields::default()));
    let mut is_bound = alloc::vec![false; assembler.label_count()];
    for item in &assembler.items {
        match item.body {
            Body::Label(label) => is_bound[label.0 as usize] = true,
            Body::Branch(branch) if is_bound[branch.label.0 as usize] => {
                arrivals[branch.label] = Some(Fields::default())
            }
            _ => {}
        }
    }

    let (mut fields, mut falls_through) = (Fields::default(), true);
    // Of the items kept, those that run straight to the current one.
    let mut straight = 0..0;
    let rare_start = assembler.rare_start();
    for index in 0..rare_start {
        if let Body::Inst(inst, _) = assembler.items[index].body
            && let Some(comparison) = Comparison::of(inst)
            && !place(assembler, index, comparison, straight.clone(), &mut fields)
        {
            falls_through = true;
            continue;
        }
        if straight.end < index {
            assembler.items[straight.end] = assembler.items[index];
        }
        straight.end += 1;
        let is_straight;
        (falls_through, is_straight) = match assembler.items[index].body {
            Body::Label(label) => match &mut arrivals[label] {
                Some(other) => {
                    if falls_through {
                        other.meet(&fields);
                    }
                    fields = *other;
                    (true, false)
                }
                None => (falls_through, true),
            },
            Body::Branch(branch) => {
                let earlier = arrivals[branch.label].replace(fields);
                if let (Some(earlier), Some(known)) = (&earlier, &mut arrivals[branch.label]) {
                    known.meet(earlier);
                }
                (branch.cond.is_some(), false)
            }
            Body::Placeholder(_) => unreachable!("a placeholder was left"),
            Body::Inst(inst, _) if inst.opcode().row().action == Action::Branch => {
                fields = Fields::default();
                (inst.opcode().row().writes.intersects(Resources::LR), false)
            }
            Body::Inst(inst, _) => {
                fields.step(inst, assembler.target().has_wide_registers());
                (true, true)
            }
        };
        if !falls_through {
            fields = Fields::default();
        }
        if !is_straight {
            straight.start = straight.end;
        }
    }
    assembler.items.drain(straight.end..rare_start);
}

/// If the comparison at `index` is for a branch, finds it a field. Gives whether the item is still needed.
fn place(
    assembler: &mut Assembler,
    index: usize,
    comparison: Comparison,
    straight: Range<usize>,
    fields: &mut Fields,
) -> bool {
    let (options, wide) = (*assembler.options(), assembler.target().has_wide_registers());
    let Assembler { items, notes, .. } = assembler;
    let Body::Inst(inst, role) = items[index].body else { return true };
    let Some(reader) = (index + 1..items.len()).find(|&later| ends_search(&items[later])) else { return true };
    let Body::Branch(mut branch) = items[reader].body else { return true };
    let Some(cond) = &mut branch.cond else { return true };
    // The high words of a pair may skip the comparison of the low, and then a second branch reads their answer.
    if branch.local && matches!(items[reader + 1].body, Body::Inst(next, _) if Comparison::of(next).is_some()) {
        return true;
    }

    if let Some(found) = fields.find(comparison, cond.bit).filter(|_| options.runs(Pass::ReuseCompare)) {
        (cond.field, cond.bit) = found;
        notes.add(items[reader].id, Pass::ReuseCompare, format_args!("cr{} still has the answer", cond.field));
        items[reader].body = Body::Branch(branch);
        return false;
    }
    if options.runs(Pass::Record)
        && let Some((id, held)) = record(&mut items[straight], comparison, cond.bit, wide)
    {
        notes.add(id, Pass::Record, "compares with zero too");
        fields.hold(0, Some(held));
        return false;
    }
    if options.runs(Pass::CrFields) && fields.next != 0 {
        cond.field = FIELDS[fields.next];
        notes.add(items[index].id, Pass::CrFields, "a field of its own");
        items[index].body = Body::Inst(inst.with(BF, cond.field.into()), role);
        items[reader].body = Body::Branch(branch);
    }
    true
}

/// Whether `item` is more than an instruction that leaves cr0 alone.
fn ends_search(item: &Item<Ppc>) -> bool {
    let Body::Inst(inst, _) = item.body else { return true };
    let row = inst.opcode().row();
    let uses_cr0 = |(reads, writes): (Resources, Resources)| (reads | writes).intersects(CR0);
    row.action == Action::Branch || row.uses_cr() && uses_cr0(inst.reads_and_writes())
}

/// Has one of the instructions `before` a comparison with zero make it, and gives that one's id and what it records.
fn record(before: &mut [Item<Ppc>], comparison: Comparison, bit: CrBit, wide: bool) -> Option<(u32, Comparison)> {
    if (comparison.right, comparison.constant) != (None, 0) {
        return None;
    }
    let mut read_since = Resources::NONE;
    for item in before.iter_mut().rev().take(MAX_DISTANCE) {
        let Body::Inst(inst, role) = item.body else { continue };
        let (reads, writes) = inst.reads_and_writes();
        if comparison.reads().intersects(writes) {
            let recording = inst.recording().filter(|_| role == Role::Plain)?;
            let held = match comparison.wide {
                true => Comparison { signed: true, ..comparison },
                false => Comparison::recorded_by(recording, wide)?,
            };
            held.answers(comparison, bit)?;
            // `addic.` sets the carry, which `addi` left for a later instruction.
            if inst.opcode() == Opcode::Addi && read_since.intersects(Resources::CA) {
                return None;
            }
            item.body = Body::Inst(recording, role);
            return Some((item.id, held));
        }
        if (reads | writes).intersects(CR0) {
            return None;
        }
        read_since |= reads;
    }
    None
}
