//! Common subexpression elimination, as instructions are built.
//!
//! Each query is about the instruction that would be added next. If it finds nothing, it assumes that the instruction
//! is added.

mod scope;

use hashbrown::HashTable;
use scope::Scopes;

use super::alias::{Overlap, overlap};
use super::{Block, Flags, Function, Inst, Op, Shape, Type, Value};
use crate::entity::{Id, mix};

/// How many writes a load looks back past, which keeps the work linear.
const LOOK_BACK: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Cse {
    table: HashTable<Seen>,
    pub scopes: Scopes,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    hash: u32,
    value: Value,
    block: Block,
}

/// Why an instruction is needless.
pub(super) enum Known {
    /// This has its result.
    Value(Value),
    /// It is a load, and this was stored to the same bytes.
    Stored(Value),
}

impl Cse {
    /// Gets ready for a function of about `instructions`.
    pub fn clear(&mut self, instructions: usize) {
        // Clearing costs by capacity, which one huge function must not make every later one pay.
        if self.table.capacity() > 64 * (instructions + 64) {
            self.table = HashTable::new();
        }
        self.table.clear();
        self.scopes.clear();
    }

    pub fn constant(&mut self, function: &Function, inst: &Inst) -> Option<Value> {
        let same = |other: &Inst| other.op == Op::Const && other.ty == inst.ty && other.imm == inst.imm;
        self.intern(function, mix(inst.imm ^ (inst.ty as u64) << 29), same)
    }

    pub fn vector(&mut self, function: &Function, bits: u128) -> Option<Value> {
        let same = |other: &Inst| {
            other.op == Op::Const && other.ty == Type::F32x4 && function.vectors[other.imm as usize] == bits
        };
        self.intern(function, mix(mix(bits as u64) ^ (bits >> 64) as u64), same)
    }

    #[inline]
    pub fn instruction(&mut self, function: &Function, inst: &Inst) -> Option<Known> {
        let writes = match inst.op.shape() {
            Shape::Load(_) if inst.flags.contains(Flags::VOLATILE) => false,
            Shape::Load(_) if !inst.flags.contains(Flags::CONST) => return self.load(function, inst),
            Shape::Store(_) | Shape::Barrier => true,
            Shape::Call => !function.callees[inst.callee()].writes.is_empty(),
            Shape::CallPart => false,
            _ => return self.pure(function, inst).map(Known::Value),
        };
        if writes {
            self.scopes.writes.push(Value::new(function.insts.len()));
        }
        None
    }

    fn intern(&mut self, function: &Function, hash: u64, same: impl Fn(&Inst) -> bool) -> Option<Value> {
        let seen = self.find(function, hash, same);
        if seen.is_none() {
            self.record(function, hash, None);
        }
        seen.map(|seen| seen.value)
    }

    /// A division counts too: had it been going to trap, the earlier one would have.
    fn pure(&mut self, function: &Function, inst: &Inst) -> Option<Value> {
        let (hash, seen) = self.find_equal(function, inst);
        let earlier = self.available(seen);
        if earlier.is_none() {
            self.record(function, hash, seen);
        }
        earlier
    }

    fn load(&mut self, function: &Function, load: &Inst) -> Option<Known> {
        let (hash, seen) = self.find_equal(function, load);
        let horizon = self.scopes.horizon();
        let earlier = self.available(seen).filter(|&earlier| earlier >= horizon);
        let writes = self.scopes.writes.iter().rev().take_while(|&&write| write >= earlier.unwrap_or(horizon));
        let effect = |(count, &write): (usize, &Value)| {
            (write, if count < LOOK_BACK { overlap(function, &function.insts[write], load) } else { Overlap::Possible })
        };
        let known = match writes.enumerate().map(effect).find(|effect| effect.1 != Overlap::None) {
            None => earlier.map(Known::Value),
            Some((store, Overlap::Exact)) => Some(Known::Stored(function.insts[store].args[0])),
            Some(_) => None,
        };
        if known.is_none() {
            self.record(function, hash, seen);
        }
        known
    }

    #[inline]
    fn available(&self, seen: Option<Seen>) -> Option<Value> {
        seen.filter(|seen| self.scopes.dominates_current(seen.block)).map(|seen| seen.value)
    }

    #[inline]
    fn find_equal(&self, function: &Function, inst: &Inst) -> (u64, Option<Seen>) {
        let key = key(inst);
        let [x, y, z] = key.args.map(|operand| u64::from(operand.0));
        let hash = mix(mix(x << 32 | y) ^ key.imm ^ z << 16 ^ (key.op as u64) << 56);
        (hash, self.find(function, hash, |other| self::key(other) == key))
    }

    #[inline]
    fn find(&self, function: &Function, hash: u64, same: impl Fn(&Inst) -> bool) -> Option<Seen> {
        let hash = hash as u32;
        self.table.find(spread(hash), |seen| seen.hash == hash && same(&function.insts[seen.value])).copied()
    }

    /// Remembers the next instruction, in place of its `stale` twin if it has one.
    #[inline]
    fn record(&mut self, function: &Function, hash: u64, stale: Option<Seen>) {
        let new = Seen { hash: hash as u32, value: Value::new(function.insts.len()), block: self.scopes.innermost() };
        match stale.and_then(|stale| self.table.find_mut(spread(new.hash), |seen| seen.value == stale.value)) {
            Some(seen) => *seen = new,
            None => drop(self.table.insert_unique(spread(new.hash), new, |seen| spread(seen.hash))),
        }
    }
}

/// The table looks at both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// `inst` with operands that commute in a fixed order.
#[inline]
fn key(inst: &Inst) -> Inst {
    let [x, y, z] = inst.args;
    if inst.op.commutes() && x > y { Inst { args: [y, x, z], ..*inst } } else { *inst }
}
