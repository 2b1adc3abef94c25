//! What dominating branches have found about pairs of values, which bounds alone cannot say.

use alloc::vec::Vec;

use crate::entity::IdVec;
use crate::lir::{Block, Function, Inst, Op, Region, Value};

/// The orders that two integers may be in: less, equal or greater when signed, and likewise when unsigned.
type Orders = [u8; 2];

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const ANY: u8 = LESS | EQUAL | GREATER;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    /// The lesser id first.
    Pair(Value, Value),
    Nonzero(Value),
    Checked(Op, Value, Value),
    /// An unsigned integer, or else zero, and one that exceeds it by some margin.
    Margin(Option<Value>, Value),
    /// A base address, past which a region's memory is known to reach some way.
    Reach(Value, Region),
}

#[derive(Clone, Copy)]
enum Fact {
    Orders(Orders),
    Truth(bool),
    Result(Value),
    AtLeast(i32),
}

/// How many facts about one value are searched, which keeps the work linear.
const MAX_SEARCH: usize = 32;

#[derive(Default)]
pub(super) struct Relations {
    /// Those that hold at this point of the walk, oldest first.
    facts: Vec<Entry>,
    /// For each value, one more than the place of the newest fact that is filed under it, or zero.
    newest: IdVec<Value, u32>,
    /// Whether this function has had any `Key::Margin`.
    pub has_margins: bool,
}

struct Entry {
    scope: Block,
    key: Key,
    fact: Fact,
    /// What `Relations::newest` was before.
    older: u32,
}

impl Key {
    /// The value that it is filed under. The later of two is seldom a constant, which many others are compared with.
    fn subject(self) -> Value {
        match self {
            Key::Pair(_, value) | Key::Nonzero(value) | Key::Reach(value, _) => value,
            Key::Checked(_, x, y) => x.max(y),
            Key::Margin(x, y) => x.unwrap_or(y).max(y),
        }
    }
}

/// The pair in its fixed order, and the orders in which `op` holds.
fn orders(op: Op, x: Value, y: Value) -> Option<(Key, Orders)> {
    let (op, key) = if x <= y { (op, Key::Pair(x, y)) } else { (op.mirrored(), Key::Pair(y, x)) };
    let (orders, unsigned) = match op {
        Op::Eq => return Some((key, [EQUAL; 2])),
        Op::Ne => return Some((key, [LESS | GREATER; 2])),
        Op::Lt | Op::LtU => (LESS, op == Op::LtU),
        Op::Le | Op::LeU => (LESS | EQUAL, op == Op::LeU),
        Op::Gt | Op::GtU => (GREATER, op == Op::GtU),
        Op::Ge | Op::GeU => (GREATER | EQUAL, op == Op::GeU),
        _ => return None,
    };
    let other = LESS | GREATER | orders & EQUAL;
    Some((key, if unsigned { [other, orders] } else { [orders, other] }))
}

impl Relations {
    /// Each walk ends by forgetting all that it found, so there is nothing to clear.
    pub fn reset(&mut self, function: &Function) {
        self.newest.grow(function.insts.len(), 0);
        self.has_margins = false;
    }

    pub fn add(&mut self, op: Op, x: Value, y: Value, scope: Block) {
        let Some((key, [signed, unsigned])) = orders(op, x, y) else { return };
        let known = self.orders(key);
        self.set(key, Fact::Orders([known[0] & signed, known[1] & unsigned]), scope);
    }

    pub fn add_nonzero(&mut self, value: Value, truth: bool, scope: Block) {
        self.set(Key::Nonzero(value), Fact::Truth(truth), scope);
    }

    /// Notes that `inst` gave `result` with no overflow.
    pub fn add_checked(&mut self, inst: &Inst, result: Value, scope: Block) {
        self.set(Key::Checked(inst.op, inst.args[0], inst.args[1]), Fact::Result(result), scope);
    }

    /// Notes that `greater - lesser`, with no wrapping, is at least `margin`.
    pub fn add_margin(&mut self, lesser: Option<Value>, greater: Value, margin: i32, scope: Block) {
        if self.margin(lesser, greater) < Some(margin) {
            self.set(Key::Margin(lesser, greater), Fact::AtLeast(margin), scope);
            self.has_margins = true;
        }
    }

    pub fn margin(&self, lesser: Option<Value>, greater: Value) -> Option<i32> {
        if let Some(Fact::AtLeast(margin)) = self.get(Key::Margin(lesser, greater)) { Some(margin) } else { None }
    }

    pub fn add_reach(&mut self, base: Value, region: Region, end: i32, scope: Block) {
        self.set(Key::Reach(base, region), Fact::AtLeast(end), scope);
    }

    pub fn reach(&self, base: Value, region: Region) -> Option<i32> {
        if let Some(Fact::AtLeast(end)) = self.get(Key::Reach(base, region)) { Some(end) } else { None }
    }

    /// `same_sign` says that the signed and the unsigned order agree.
    pub fn outcome(&self, op: Op, x: Value, y: Value, same_sign: bool) -> Option<bool> {
        let (key, holds) = orders(op, x, y)?;
        let known = self.orders(key);
        let known = if same_sign { [known[0] & known[1]; 2] } else { known };
        if known[0] & holds[0] == 0 || known[1] & holds[1] == 0 {
            return Some(false);
        }
        let kind = usize::from(matches!(op, Op::LtU | Op::LeU | Op::GtU | Op::GeU));
        (known[kind] & !holds[kind] == 0).then_some(true)
    }

    pub fn is_nonzero(&self, value: Value) -> bool {
        matches!(self.get(Key::Nonzero(value)), Some(Fact::Truth(true)))
    }

    pub fn checked(&self, inst: &Inst) -> Option<Value> {
        match self.get(Key::Checked(inst.op, inst.args[0], inst.args[1])) {
            Some(Fact::Result(result)) => Some(result),
            _ => None,
        }
    }

    pub fn forget(&mut self, is_over: impl Fn(Block) -> bool) {
        while let Some(entry) = self.facts.pop_if(|entry| is_over(entry.scope)) {
            self.newest[entry.key.subject()] = entry.older;
        }
    }

    fn orders(&self, key: Key) -> Orders {
        if let Some(Fact::Orders(orders)) = self.get(key) { orders } else { [ANY; 2] }
    }

    fn set(&mut self, key: Key, fact: Fact, scope: Block) {
        let older = core::mem::replace(&mut self.newest[key.subject()], self.facts.len() as u32 + 1);
        self.facts.push(Entry { scope, key, fact, older });
    }

    fn get(&self, key: Key) -> Option<Fact> {
        let mut place = self.newest[key.subject()];
        for _ in 0..MAX_SEARCH {
            let entry = &self.facts[place.checked_sub(1)? as usize];
            if entry.key == key {
                return Some(entry.fact);
            }
            place = entry.older;
        }
        None
    }
}
