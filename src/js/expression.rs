//! Which values get a variable, and the expressions that the rest are folded into.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::operations::{access, array, is_arithmetic, literal, operator, template};
use crate::entity::IdVec;
use crate::lir::cfg::{Cfg, Uses};
use crate::lir::{Block, Datum, Flags, Function, Inst, Op, Shape, Type, Value};

/// How deep an expression may be. That keeps lines readable, and sums exact until they are wrapped.
const MAX_DEPTH: u8 = 5;

/// The address at which `view` starts, which is the runtime's `NULL_BYTES`. V8 would not fold the name as it does this.
const VIEW_START: &str = "0x10000";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// Nothing uses it, or it is a constant.
    None,
    /// In the expression of its one user, this far below the statement.
    Folded(u8),
    /// A constant of its block.
    Local,
    /// A variable of the function.
    Shared,
}

pub(super) struct Expressions<'a> {
    pub function: &'a Function,
    pub uses: &'a Uses,
    pub homes: IdVec<Value, Home>,
    pub names: IdVec<Value, String>,
    /// Whether the value has a use other than arithmetic, which could reveal a NaN's bits.
    bits_matter: IdVec<Value, bool>,
}

impl<'a> Expressions<'a> {
    pub fn new(function: &'a Function, cfg: &Cfg, uses: &'a Uses) -> Expressions<'a> {
        let mut this = Expressions {
            function,
            uses,
            homes: IdVec::default(),
            names: IdVec::default(),
            bits_matter: IdVec::default(),
        };
        this.bits_matter.reset(function.insts.len(), false);
        this.homes.reset(function.insts.len(), Home::None);
        this.names.reset(function.insts.len(), String::new());
        // For a load, the number of effects after the statement that it is part of.
        let mut epochs = IdVec::default();
        epochs.reset(function.insts.len(), 0);
        cfg.rpo().iter().for_each(|&block| this.find_homes(block, &mut epochs));
        this
    }

    /// Goes backward, so that a value's user has been placed before it.
    fn find_homes(&mut self, block: Block, epochs: &mut IdVec<Value, u32>) {
        let (function, uses, mut epoch) = (self.function, self.uses, 0);
        for &edge in function.edges(block) {
            let live = function.params(edge.to).zip(function.args(edge)).filter(|&(param, _)| uses.is_live(param));
            // Cases that do the same are written once, but each counts as a use, so theirs are never folded.
            for (_, &arg) in live {
                self.note_use(arg, block, 0, 0, epochs);
                self.bits_matter[arg] = true;
            }
        }
        for value in function.body(block).rev().filter(|&value| uses.is_live(value)) {
            let inst = &function.insts[value];
            let is_stale = inst.footprint().is_some() && epochs[value] != epoch;
            // The runtime keeps only the latest carry.
            let carries = matches!(inst.op.shape(), Shape::Carrying | Shape::CallPart);
            if matches!(self.homes[value], Home::Folded(_)) && (inst.has_effect() || is_stale || carries) {
                self.homes[value] = Home::Local;
            }
            epoch += u32::from(inst.has_effect() && !inst.op.shape().ends_block());
            let (depth, statement) = match self.homes[value] {
                Home::Folded(depth) => (depth, epochs[value]),
                // These use their operands twice.
                _ if matches!(inst.op.shape(), Shape::Overflow) || inst.op == Op::ExitTable => (MAX_DEPTH, epoch),
                _ => (0, epoch),
            };
            let depth = if self.rotation(inst).is_some() { MAX_DEPTH } else { depth };
            for &operand in function.operands(value) {
                self.note_use(operand, block, depth, statement, epochs);
                self.bits_matter[operand] |= !is_arithmetic(inst.op);
            }
            if inst.op.shape() == Shape::Overflow && self.homes[value] == Home::None {
                self.homes[value] = Home::Local;
            }
        }
    }

    fn note_use(&mut self, value: Value, user: Block, depth: u8, epoch: u32, epochs: &mut IdVec<Value, u32>) {
        let op = self.function.insts[value].op;
        let is_near = !op.is_floating() && self.function.blocks[user].body.range().contains(&(value.0 as usize));
        epochs[value] = epoch;
        self.homes[value] = match self.homes[value] {
            _ if op == Op::Const => Home::None,
            Home::None if is_near && self.uses.count(value) == 1 && depth < MAX_DEPTH => Home::Folded(depth + 1),
            Home::None | Home::Local if is_near => Home::Local,
            _ => Home::Shared,
        };
    }

    /// How far `inst` rotates a word to the left, if by a constant. That is written as two shifts, which is faster.
    fn rotation(&self, inst: &Inst) -> Option<i64> {
        let count = || self.function.int(inst.args[1]);
        match (inst.op, inst.ty) {
            (Op::RotateLeft, Type::I32) => count().map(|count| count & 31),
            (Op::RotateRight, Type::I32) => count().map(|count| -count & 31),
            _ => None,
        }
    }

    fn folded(&self, value: Value) -> Option<&'a Inst> {
        matches!(self.homes[value], Home::Folded(_)).then(|| &self.function.insts[value])
    }

    /// `value` where any expression may stand.
    pub fn argument(&self, value: Value) -> String {
        match self.function.constant(value) {
            Some(datum) => literal(datum),
            None if self.folded(value).is_some() => self.computation(value),
            None => self.names[value].clone(),
        }
    }

    pub fn arguments(&self, values: &[Value]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.argument(value))).join(", ")
    }

    pub fn array(&self, values: &[Value]) -> String {
        let is_float = |&value: &Value| matches!(self.function.type_of(value), Type::F32 | Type::F64);
        array(&self.arguments(values), values.iter().any(is_float))
    }

    /// `value` beside an operator.
    pub fn operand(&self, value: Value) -> String {
        tight(self.argument(value))
    }

    /// `value` as a sum that has not wrapped, if it is a sum.
    fn sum(&self, value: Value) -> Option<String> {
        let inst = self.folded(value).filter(|inst| inst.ty == Type::I32 && matches!(inst.op, Op::Add | Op::Sub))?;
        Some(self.terms(inst))
    }

    fn terms(&self, inst: &Inst) -> String {
        let [x, y, _] = inst.args;
        let first = self.sum(x).unwrap_or_else(|| self.operand(x));
        match self.function.int(y) {
            Some(k) if k < 0 && inst.op == Op::Add => format!("{first} - {}", -k),
            _ => format!("{first} {} {}", operator(inst.op), self.unwrapped(y)),
        }
    }

    /// `value` beside an operator that wraps its operands.
    fn unwrapped(&self, value: Value) -> String {
        tight(self.sum(value).unwrap_or_else(|| self.argument(value)))
    }

    pub fn unsigned(&self, value: Value) -> String {
        match self.function.constant(value) {
            Some(Datum::I32(x)) => (x as u32).to_string(),
            Some(Datum::I64(x)) => format!("{}n", x as u64),
            _ if self.function.type_of(value) == Type::I64 => format!("BigInt.asUintN(64, {})", self.argument(value)),
            _ => format!("({} >>> 0)", self.unwrapped(value)),
        }
    }

    /// Whether `value` is not zero, or with `sense` false whether it is.
    pub fn condition(&self, value: Value, sense: bool) -> String {
        let Some(&inst) = self.folded(value).filter(|inst| inst.op.shape() == Shape::Compare) else {
            return format!("{} {} 0", self.operand(value), if sense { "!==" } else { "===" });
        };
        match if sense { Some(inst.op) } else { inst.op.negated(inst.ty) } {
            Some(op) => self.fill(value, op),
            None => format!("!{}", tight(self.fill(value, inst.op))),
        }
    }

    /// What the instruction `value` does, unless it calls or branches.
    pub fn computation(&self, value: Value) -> String {
        let inst = &self.function.insts[value];
        let [x, y, z] = inst.args;
        if let Some(count) = self.rotation(inst) {
            return format!("({0} << {count}) | ({0} >>> {1})", self.operand(x), 32 - count);
        }
        match (inst.op.unchecked(), inst.op.shape()) {
            (_, Shape::Load(_)) => access(inst.op, inst.ty, &self.address(x, inst), None, self.bits_matter[value]),
            (_, Shape::Store(_)) => {
                let bits_matter = !is_arithmetic(self.function.insts[x].op);
                access(inst.op, inst.ty, &self.address(y, inst), Some(&self.argument(x)), bits_matter)
            }
            (op, Shape::Carrying) => {
                let (name, carry) = (if op == Op::Add { "addCarry" } else { "subtractBorrow" }, self.argument(z));
                format!("{name}({}, {}, {carry})", self.unsigned(x), self.unsigned(y))
            }
            (Op::MulAdd, _) => {
                let format = if inst.ty == Type::F32 { "24, -149" } else { "53, -1074" };
                format!("multiplyAdd({}, {format})", self.arguments(&inst.args))
            }
            // The memory is not shared, so there is no other thread.
            (Op::AtomicLoad, _) => format!("mapped.getInt32({}, true)", self.index(x)),
            (Op::AtomicStore | Op::AtomicExchange, _) => {
                format!("updateWord({}, (_, x) => x, {})", self.index(x), self.argument(y))
            }
            (Op::AtomicCompareExchange, _) => {
                format!(
                    "updateWord({}, (old, x, y) => (old === x ? y : old), {})",
                    self.index(x),
                    self.arguments(&[y, z])
                )
            }
            (op, Shape::Atomic(_)) => {
                let operator = operator(op.modification().unwrap_or(op));
                format!("updateWord({}, (old, x) => old {operator} x, {})", self.index(x), self.argument(y))
            }
            // Legalisation leaves no other vector operations.
            (Op::Vector2, _) => format!("wordOf({})", self.arguments(&[x, y])),
            (Op::Vector3, _) => format!("withWord({})", self.arguments(&inst.args)),
            (Op::CarryOut, _) => "lastCarry".into(),
            (_, Shape::Compare) => format!("{} ? 1 : 0", self.fill(value, inst.op)),
            (_, Shape::Select) => format!("{} ? {} : {}", self.condition(x, true), self.operand(y), self.operand(z)),
            (Op::Add | Op::Sub, _) if inst.ty == Type::I32 => format!("({}) | 0", self.terms(inst)),
            (Op::ShrU, _) if inst.ty == Type::I32 && self.function.int(y).is_some_and(|count| count % 32 != 0) => {
                format!("{} >>> {}", self.unwrapped(x), self.operand(y))
            }
            (op, _) => self.fill(value, op),
        }
    }

    /// The index in `view` of what `inst` accesses.
    fn address(&self, base: Value, inst: &Inst) -> String {
        let base = self.sum(base).unwrap_or_else(|| self.operand(base));
        match i64::from(inst.access().offset) {
            0 => format!("({base} - {VIEW_START}) | 0"),
            offset @ ..0 => format!("({base} - {} - {VIEW_START}) | 0", -offset),
            offset => format!("({base} + {offset} - {VIEW_START}) | 0"),
        }
    }

    /// The index in `mapped` of `address`.
    fn index(&self, address: Value) -> String {
        format!("({} - {VIEW_START}) | 0", self.operand(address))
    }

    fn fill(&self, value: Value, op: Op) -> String {
        let inst = &self.function.insts[value];
        let is_safe = || self.function.int(inst.args[1]).is_some_and(|divisor| !matches!(divisor, 0 | -1));
        let can_trap = op.may_trap(inst.ty) && !inst.flags.contains(Flags::CANNOT_TRAP) && !is_safe();
        let (template, mut text) = (template(op, inst.ty, can_trap), String::new());
        let mut rest = template.as_bytes();
        while let [first, after @ ..] = rest {
            let operand = |digit: u8| inst.args[usize::from(digit - b'0')];
            let (piece, length) = match (first, after) {
                (b'#', [b'L', ..]) => (self.function.tag(value).to_string(), 2),
                (b'#', &[digit @ (b'0' | b'1'), ..]) => (self.argument(operand(digit)), 2),
                (b'@', &[digit @ (b'0' | b'1'), ..]) => (self.operand(operand(digit)), 2),
                (b'~', &[digit @ (b'0' | b'1'), ..]) => (self.unwrapped(operand(digit)), 2),
                (b'^', &[digit @ (b'0' | b'1'), ..]) => (self.unsigned(operand(digit)), 2),
                _ => (char::from(*first).into(), 1),
            };
            text += &piece;
            rest = &rest[length..];
        }
        text
    }

    /// Adds to `found` the values that the expression for `value` names.
    pub fn variables_in(&self, value: Value, found: &mut Vec<Value>) {
        match self.folded(value) {
            Some(_) => self.function.operands(value).iter().for_each(|&operand| self.variables_in(operand, found)),
            None => found.push(value),
        }
    }
}

/// `text`, in brackets if it has an operator outside any.
fn tight(text: String) -> String {
    let mut depth = 0;
    let is_loose = |c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        c == ' ' && depth == 0
    };
    if text.starts_with(['-', '~']) || text.chars().any(is_loose) { format!("({text})") } else { text }
}
