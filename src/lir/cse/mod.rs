//! Common subexpression elimination, as instructions are built.
//!
//! Each query is about the instruction that would be added next. If it finds nothing, it assumes that the instruction
//! is added.

mod scope;

use alloc::vec::Vec;
use core::num::NonZero;

use hashbrown::HashTable;
use scope::Scopes;

use super::alias::{Extent, Overlap, overlap};
use super::{Flags, Function, Inst, Op, Shape, Type, Value};
use crate::entity::Id;

/// How many writes a load looks back past, which keeps the work linear.
const LOOK_BACK: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Cse {
    /// For each value, the first instruction to have it as the newest operand, or the latest equal instruction. Most
    /// values have no other such user, so most instructions need no hashing. For a variable's slot, this is the latest
    /// access. The list grows on demand.
    users: Vec<Option<NonZero<u32>>>,
    /// By a few bits of its hash, the first constant to have those, which saves most constants the table.
    first_constants: [Option<NonZero<u32>>; 32],
    /// The other constants, and the instructions that are not the first user of their newest operand.
    table: HashTable<Seen>,
    pub scopes: Scopes,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    hash: u32,
    value: Value,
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
        self.first_constants = Default::default();
        self.users.clear();
        self.scopes.clear();
    }

    #[inline(always)]
    pub fn constant(&mut self, function: &Function, ty: Type, imm: u64) -> Option<Value> {
        let hash = hash([imm as u32, (imm >> 32) as u32 ^ ty as u32]);
        // The entry holds one more than the value, which may be the function's first.
        match &mut self.first_constants[(hash >> 27) as usize] {
            entry @ None => {
                *entry = NonZero::new(next(function).0 + 1);
                None
            }
            Some(first) if is_constant(&function.insts[Value(first.get() - 1)], ty, imm) => {
                Some(Value(first.get() - 1))
            }
            Some(_) => self.later_constant(function, hash, ty, imm),
        }
    }

    #[inline(never)]
    fn later_constant(&mut self, function: &Function, hash: u32, ty: Type, imm: u64) -> Option<Value> {
        self.intern(function, hash, |other| is_constant(other, ty, imm))
    }

    pub fn vector(&mut self, function: &Function, ty: Type, bits: u128) -> Option<Value> {
        let same =
            |other: &Inst| other.op == Op::Const && other.ty == ty && function.vectors[other.imm as usize] == bits;
        self.intern(function, hash([0, 32, 64, 96].map(|shift| (bits >> shift) as u32)), same)
    }

    #[inline(always)]
    pub fn instruction(&mut self, function: &Function, inst: &Inst) -> Option<Known> {
        let writes = match inst.op.shape() {
            Shape::Load(_) if inst.flags.contains(Flags::VOLATILE) => false,
            Shape::Load(_) if !inst.flags.contains(Flags::CONST) => return self.load(function, inst),
            Shape::Store(_) | Shape::Barrier | Shape::Atomic(_) | Shape::AtomicStore => true,
            Shape::Call => !function.callees[inst.callee()].writes.is_empty(),
            Shape::Fetch | Shape::Deposit | Shape::Carrying | Shape::CallPart | Shape::Guard => false,
            Shape::DynamicUnary | Shape::DynamicBinary | Shape::DynamicConvert(_) => false,
            _ => return self.pure(function, inst).map(Known::Value),
        };
        if writes {
            self.scopes.writes.push((next(function), Extent::of(inst)));
        }
        None
    }

    /// For the `access` to a variable's `slot`, which nothing else can touch. Gives what a load would read.
    #[inline]
    pub fn variable(&mut self, function: &Function, access: &Inst, slot: Value) -> Option<Value> {
        let latest = user(&mut self.users, slot).map(|latest| Value(latest.get()));
        if let Some(latest) = latest.filter(|&latest| access.op == Op::Load && self.has_run_lately(function, latest)) {
            match function.insts[latest] {
                Inst { op: Op::Load, ty, .. } if ty == access.ty => return Some(latest),
                Inst { op: Op::Store, ty, args, .. } if ty == access.ty => return Some(args[0]),
                _ => {}
            }
        }
        self.users[slot.index()] = NonZero::new(next(function).0);
        None
    }

    /// Whether it lies in the run of blocks with one predecessor that leads here.
    #[inline]
    fn has_run_lately(&self, function: &Function, value: Value) -> bool {
        value >= self.scopes.horizon() && self.scopes.dominates_current(function.insts.node(value).home)
    }

    #[inline(always)]
    fn intern(&mut self, function: &Function, hash: u32, same: impl Fn(&Inst) -> bool) -> Option<Value> {
        Some(*entry(&mut self.table, function, hash, same)).filter(|&value| value != next(function))
    }

    /// A division counts too: had it been going to trap, the earlier one would have.
    #[inline]
    fn pure(&mut self, function: &Function, inst: &Inst) -> Option<Value> {
        self.find_equal(function, inst, Value(0))
    }

    fn load(&mut self, function: &Function, load: &Inst) -> Option<Known> {
        let (extent, mut since) = (Extent::of(load), self.scopes.horizon());
        for (count, &(write, written)) in self.scopes.writes.iter().rev().enumerate() {
            let found = match count {
                _ if write < since => break,
                LOOK_BACK => Overlap::Possible,
                _ if written.is_apart_from(extent) => continue,
                _ => overlap(function, &function.insts[write], load),
            };
            match found {
                Overlap::None => {}
                Overlap::Exact => return Some(Known::Stored(function.insts[write].args[0])),
                Overlap::Possible => since = write,
            }
        }
        self.find_equal(function, load, since).map(Known::Value)
    }

    /// Finds an available instruction equal to `inst`, at or after `since`. If there is none, records `inst` for next time.
    #[inline(always)]
    fn find_equal(&mut self, function: &Function, inst: &Inst, since: Value) -> Option<Value> {
        let [x, y, z] = inst.args;
        let first = user(&mut self.users, x.max(y).max(z));
        if first.is_none() {
            *first = NonZero::new(next(function).0);
            return None;
        }
        self.search(function, inst, since)
    }

    /// The same, once the newest operand of `inst` is known to have a user.
    #[inline(never)]
    fn search(&mut self, function: &Function, inst: &Inst, since: Value) -> Option<Value> {
        let (Cse { users, table, scopes, .. }, [x, y, z], new) = (self, inst.args, next(function));
        let is_equal = |other: &Inst| {
            let has_args = |[x, y]: [Value; 2]| other.args[0] == x && other.args[1] == y && other.args[2] == z;
            (other.op, other.imm) == (inst.op, inst.imm)
                && (has_args([x, y]) || inst.op.commutes() && has_args([y, x]))
                && (other.ty, other.flags) == (inst.ty, inst.flags)
        };
        let serves =
            |old: Value| (since..new).contains(&old) && scopes.dominates_current(function.insts.node(old).home);
        let first = &mut users[x.max(y).max(z).index()];
        if let Some(old) =
            first.map(|old| Value(old.get())).filter(|&old| function.insts.get(old).is_some_and(is_equal))
        {
            if serves(old) {
                return Some(old);
            }
            *first = NonZero::new(new.0);
            return None;
        }
        let rest = (z.0 << 8 | inst.op as u32) ^ (inst.imm >> 32) as u32;
        let old = entry(table, function, hash([x.min(y).0, x.max(y).0, inst.imm as u32, rest]), is_equal);
        if !serves(*old) {
            *old = new;
        }
        Some(*old).filter(|&old| old != new)
    }
}

#[inline(always)]
fn is_constant(inst: &Inst, ty: Type, imm: u64) -> bool {
    inst.op == Op::Const && inst.ty == ty && inst.imm == imm
}

/// The entry of `users` for `value`.
#[inline(always)]
fn user(users: &mut Vec<Option<NonZero<u32>>>, value: Value) -> &mut Option<NonZero<u32>> {
    if value.index() >= users.len() {
        users.resize(value.index() + 64, None);
    }
    &mut users[value.index()]
}

/// It takes one 32-bit multiplication for each word, which suits a 32-bit host.
#[inline(always)]
fn hash<const N: usize>(words: [u32; N]) -> u32 {
    let product = words.into_iter().fold(0_u32, |hash, word| (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b9));
    product ^ product >> 15
}

#[inline(always)]
fn next(function: &Function) -> Value {
    Value::new(function.insts.len())
}

/// Where the table keeps the instruction that is the `same`. If it had none, it now has the next.
#[inline(always)]
fn entry<'t>(
    table: &'t mut HashTable<Seen>,
    function: &Function,
    hash: u32,
    same: impl Fn(&Inst) -> bool,
) -> &'t mut Value {
    let new = Seen { hash, value: next(function) };
    let is_same = |seen: &Seen| seen.hash == new.hash && same(&function.insts[seen.value]);
    &mut table.entry(spread(hash), is_same, |seen| spread(seen.hash)).or_insert(new).into_mut().value
}

/// The table looks at both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
