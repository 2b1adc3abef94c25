//! An instruction as a pipeline sees it.

use super::branch::hint_bits;
use super::dependence::{updates, work};
use super::operand::{ADDEND, BO, BO_ALWAYS, BO_HINT, FXM, Kind, Operand, RA, RB, RT};
use super::resource::Resources;
use super::row::Action;
use super::table::{OE, RC};
use super::{Inst, Opcode};
use crate::lir::Likelihood;
use crate::target::{Cost, HintEncoding, Pipeline, Reg, Work};

/// Bits of BO.
const IGNORES_CR: i32 = 0b10000;
const KEEPS_CTR: i32 = 0b00100;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub work: Work,
    /// What it needs in order to start.
    pub reads: Resources,
    /// The data of a store, which is needed only later.
    pub stored: Resources,
    pub writes: Resources,
    /// The base register of an update form, which is ready long before what is loaded.
    pub updates: Resources,
    /// It is an update form, or the record form of more than simple arithmetic.
    pub is_compound: bool,
    /// The words that `lmw` or `stmw` moves after its first.
    pub further_words: u8,
    /// The address of a load or store, and its size.
    pub access: Option<(Sum, u8)>,
    /// A GPR that it sets to a sum.
    pub sum: Option<(u8, Sum)>,
    pub factor: Option<Factor>,
    pub transfer: Option<Transfer>,
}

/// Two GPRs and a constant, added up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sum {
    pub regs: [u8; 2],
    pub constant: i32,
}

impl Sum {
    /// In place of a GPR, the number zero.
    pub const ZERO: u8 = 32;

    /// The sum of the operands of `inst` after its first.
    fn of(inst: Inst) -> Sum {
        let mut sum = Sum { regs: [Sum::ZERO; 2], constant: 0 };
        for (operand, value) in inst.operands().skip(1) {
            match operand.kind {
                Kind::Base if value == 0 => {}
                Kind::Gpr | Kind::Base => sum.regs = [value as u8, sum.regs[0]],
                Kind::Upper => sum.constant = value << 16,
                _ => sum.constant = value,
            }
        }
        sum
    }
}

/// The register operand of a 32-bit multiply whose width can decide how long it takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    pub reg: u8,
    is_unsigned: bool,
}

impl Factor {
    /// The work of multiplying by `value`. The multiplier takes a byte at a time, until the rest are all sign bits.
    pub fn work(self, value: u32) -> Work {
        let magnitude = if self.is_unsigned || (value as i32) >= 0 { value } else { !value };
        let by_bytes = [Work::Multiply8, Work::Multiply16, Work::Multiply24, Work::Multiply, Work::UnsignedMultiply];
        by_bytes[(u32::BITS - magnitude.leading_zeros()) as usize / 8]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub test: Test,
    pub goal: Goal,
    /// It is a call.
    pub links: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Always,
    /// Of CTR alone.
    Count,
    /// Of the CR, perhaps with a hint of whether it is taken that overrides the history.
    Condition {
        hint: Option<bool>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    Direct,
    Link,
    Count,
}

impl Operation {
    pub fn decode(word: u32, hints: HintEncoding) -> Option<Operation> {
        Inst::decode(word).map(|inst| Operation::of(inst, hints)).or_else(|| Operation::variant(word, hints))
    }

    /// Decodes a record or overflow form that has no row, as the plain instruction with more results.
    fn variant(word: u32, hints: HintEncoding) -> Option<Operation> {
        [RC, OE, RC | OE].into_iter().filter(|bits| word & bits == *bits).find_map(|bits| {
            let inst = Inst::decode(word & !bits)?;
            let (row, mut operation) = (inst.opcode().row(), Operation::of(inst, hints));
            let is_arithmetic = row.action == Action::None && operation.writes.gprs() != Resources::NONE;
            if !is_arithmetic || bits & OE != 0 && (word >> 26 != 31 || row.operands.get(..2) != Some(&[RT, RA])) {
                return None;
            }
            if bits & OE != 0 {
                operation.writes |= Resources::OV | Resources::SO;
            }
            if bits & RC != 0 {
                operation.writes |= Resources::cr_field(0);
                operation.is_compound = operation.work != Work::Simple;
            }
            Some(operation)
        })
    }

    /// For an instruction that the table lacks: a simple one on its register fields.
    pub fn guess(word: u32) -> Operation {
        let regs = [RT, RA, RB].map(|field| Reg::int(field.number(word)));
        Operation::of(Inst::new(Opcode::Subf, &regs, &[]), HintEncoding::None)
    }

    fn of(inst: Inst, hints: HintEncoding) -> Operation {
        let (row, word, (mut reads, mut writes)) = (inst.opcode().row(), inst.encode(), inst.reads_and_writes());
        let (work, updates, first) = (work(inst), updates(inst), RT.number(word));
        let gpr = |field: Operand| Resources::reg(Reg::int(field.number(word)));
        if work != Work::Special {
            // A comparison copies the sticky bit without waiting for it.
            reads = reads.without(Resources::SO);
        }
        if row.operands.contains(&ADDEND) {
            reads |= gpr(ADDEND);
        }
        if row.operands.contains(&FXM) {
            let others = Resources::cr_fields(!FXM.number(word).reverse_bits());
            (reads, writes) = (reads.without(others), writes.without(others));
        }

        let (mut access, mut stored, mut further_words) = (None, Resources::NONE, 0);
        if let Action::Load(mut bytes) | Action::Store(mut bytes) = row.action {
            let is_gpr = row.operands[0].kind == Kind::Gpr;
            let mut data = if is_gpr { gpr(RT) } else { Resources::reg(Reg::float(first)) };
            if bytes == 0 {
                (data, further_words, bytes) = (Resources::numbered(!0 << first, 0), 31 - first, 4 * (32 - first));
            }
            let address = Sum::of(inst);
            access = Some((address, bytes));
            if let Action::Store(_) = row.action {
                let bases = address.regs.iter().fold(0, |set, &reg| set | 1u32.unbounded_shl(reg.into()));
                (stored, reads) = (data, Resources::numbered(bases, 0));
            } else {
                writes |= data;
            }
        }
        let sum = match inst.opcode() {
            Opcode::Add | Opcode::Addi | Opcode::Addis => Some((first, Sum::of(inst))),
            Opcode::Or if first == RB.number(word) => {
                Some((RA.number(word), Sum { regs: [first, Sum::ZERO], constant: 0 }))
            }
            _ => row.updates.then(|| (RA.number(word), Sum::of(inst))),
        };
        let factor = matches!(work, Work::Multiply | Work::UnsignedMultiply)
            .then(|| Factor { reg: RB.number(word), is_unsigned: work == Work::UnsignedMultiply });

        let transfer = (row.action == Action::Branch).then(|| transfer(inst, hints));
        if let Some(Transfer { test, .. }) = transfer {
            if !matches!(test, Test::Condition { .. }) {
                reads = reads.without(Resources::CR);
            }
            if row.operands.contains(&BO) && BO.extract(word) & KEEPS_CTR == 0 {
                (reads, writes) = (reads | Resources::CTR, writes | Resources::CTR);
            }
        }
        let is_compound = updates != Resources::NONE || row.mnemonic.ends_with('.') && work != Work::Simple;
        Operation { work, reads, stored, writes, updates, is_compound, further_words, access, sum, factor, transfer }
    }

    #[inline]
    pub fn loads(&self) -> bool {
        matches!(self.work, Work::Load | Work::SignedLoad | Work::FloatLoad)
            || self.work == Work::VectorLoad && self.access.is_some()
    }

    #[inline]
    pub fn stores(&self) -> bool {
        self.stored != Resources::NONE
    }

    /// The largest value that it can give, if it loads a byte or a halfword and changes nothing else.
    pub fn largest_loaded(&self) -> Option<u32> {
        let (_, bytes) = self.access.filter(|access| access.1 <= 2 && self.loads() && self.sum.is_none())?;
        Some((1 << (8 * bytes - u8::from(self.work == Work::SignedLoad))) - 1)
    }

    pub fn cost(&self, pipeline: &Pipeline) -> Cost {
        let cost = pipeline.cost(self.work);
        Cost {
            slots: cost.slots + u8::from(self.is_compound) * pipeline.extra_slots,
            latency: cost.latency + self.further_words,
            busy: cost.busy + self.further_words,
            ..cost
        }
    }
}

fn transfer(inst: Inst, hints: HintEncoding) -> Transfer {
    let (row, word) = (inst.opcode().row(), inst.encode());
    let bo = if row.operands.contains(&BO) { BO.extract(word) } else { BO_ALWAYS };
    let goal = match row.reads {
        Resources::LR => Goal::Link,
        Resources::CTR => Goal::Count,
        _ => Goal::Direct,
    };
    // The `y` bit counts only while the history table is off, and operating systems turn that on.
    let says = |hint| hints == HintEncoding::AtBits && hint_bits(hints, hint, false) == bo & BO_HINT;
    let test = match (bo & IGNORES_CR != 0, bo & KEEPS_CTR != 0) {
        (true, true) => Test::Always,
        (true, false) => Test::Count,
        _ if says(Likelihood::Likely) => Test::Condition { hint: Some(true) },
        _ => Test::Condition { hint: says(Likelihood::Unlikely).then_some(false) },
    };
    Transfer { test, goal, links: row.writes.intersects(Resources::LR) }
}
