//! Global variables. A trace takes one that has been assigned only once for a constant.

use byteorder::ByteOrder;
use hashbrown::HashMap;

use super::heap::layout::{self, MAX_GLOBALS};
use super::heap::{Ref, Value};
use super::machine::{Machine, Result};
use super::realm::ErrorKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum History {
    Unassigned,
    Steady,
    /// A trace depends on its value.
    Watched,
    /// It is no hole, and a store needs no more than that.
    Varying,
}

pub struct Global {
    pub name: Ref,
    pub is_enumerable: bool,
    /// Whether the program has declared it with `var` or `function`, so that it cannot be deleted.
    pub is_declared: bool,
}

/// A global that does not exist, or not yet, holds a hole.
#[derive(Default)]
pub struct Globals {
    pub all: Vec<Global>,
    pub histories: Vec<History>,
    /// All but those of `let` and `const`.
    pub numbers: HashMap<Ref, u32>,
}

impl<B: ByteOrder> Machine<'_, B> {
    /// Of a property of the global object.
    pub fn global_number(&mut self, name: Ref) -> Result<u32> {
        let number = self.globals.numbers.get(&name).copied().map_or_else(|| self.add_global(name), Ok)?;
        self.globals.numbers.insert(name, number);
        Ok(number)
    }

    pub fn add_global(&mut self, name: Ref) -> Result<u32> {
        let next = self.globals.all.len() as u32;
        if next == MAX_GLOBALS {
            return self.throw(ErrorKind::Range, format!("the limit is {MAX_GLOBALS} globals"));
        }
        self.globals.all.push(Global { name, is_enumerable: true, is_declared: false });
        self.globals.histories.push(History::Unassigned);
        self.arena.set_value(layout::global(next), Value::HOLE);
        Ok(next)
    }

    #[inline]
    pub fn global(&self, number: u32) -> Value {
        self.arena.value(layout::global(number))
    }

    pub fn declare_global(&mut self, number: u32) {
        self.globals.all[number as usize].is_declared = true;
        if self.global(number) == Value::HOLE {
            self.arena.set_value(layout::global(number), Value::UNDEFINED);
        }
    }

    pub fn set_global(&mut self, number: u32, value: Value) {
        let history = &mut self.globals.histories[number as usize];
        self.traces_are_stale |= *history == History::Watched || value == Value::HOLE;
        *history = match *history {
            _ if value == Value::HOLE => History::Unassigned,
            History::Unassigned => History::Steady,
            _ => History::Varying,
        };
        self.arena.set_value(layout::global(number), value);
    }

    /// As an assignment does, which creates a global only in sloppy code.
    pub fn assign_global(&mut self, number: u32, value: Value) -> Result<()> {
        if self.global(number) == Value::HOLE && (self.is_strict() || self.program.lexical_globals.contains(&number)) {
            return self.missing_global(number);
        }
        self.set_global(number, value);
        Ok(())
    }

    pub fn missing_global<T>(&mut self, number: u32) -> Result<T> {
        let name = self.globals.all[number as usize].name;
        match self.program.lexical_globals.contains(&number) {
            true => self.uninitialised(name),
            false => self.throw(ErrorKind::Reference, format!("{} is not defined", self.text(name))),
        }
    }

    pub fn uninitialised<T>(&mut self, name: Ref) -> Result<T> {
        self.throw(ErrorKind::Reference, format!("Cannot access '{}' before initialization", self.text(name)))
    }
}
