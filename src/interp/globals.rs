//! Named globals, plainly: every call looks at what the global holds.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Interpreter, Program, Routine, World};
use crate::lir::{Datum, GlobalUse, Signature};
use crate::runtime::{Defaults, Fault, Memory};

#[derive(Default)]
pub(super) struct Globals {
    words: BTreeMap<String, u64>,
    defaults: Defaults,
}

impl Interpreter<'_> {
    /// The word that the global `name` holds, which is zero until the first put.
    pub fn get_global(&self, name: &str) -> u64 {
        self.world.get(name)
    }

    /// Makes the global `name` hold `word`, cut to the size of a pointer. A function's is its
    /// [address](Self::address_of).
    pub fn put_global(&mut self, name: &str, word: u64) {
        self.world.put(name, Datum::pointer(self.world.memory.target(), word));
    }

    /// Makes `default` the value of each missing argument of its type in a call through a global, in place of zero.
    pub fn set_default_argument(&mut self, default: impl Into<Datum>) {
        self.world.globals.defaults.set(default.into());
    }
}

impl World<'_> {
    fn get(&self, name: &str) -> u64 {
        self.globals.words.get(name).copied().unwrap_or(0)
    }

    fn put(&mut self, name: &str, word: Datum) {
        self.globals.words.insert(name.into(), word.bits() as u64);
    }

    /// Gives what a call reaches, with its arguments in `passed`. A get or put is done at once, and leaves its result.
    pub(super) fn use_global<'p>(
        &mut self,
        program: &'p Program<'_>,
        (name, usage): (&str, GlobalUse),
        called: &Signature,
        passed: &mut Vec<Datum>,
    ) -> Result<Option<&'p Routine>, Fault> {
        let word = self.get(name);
        match usage {
            GlobalUse::Get => passed.push(Datum::pointer(self.memory.target(), word)),
            GlobalUse::Put => self.put(name, passed.remove(0)),
            GlobalUse::Call => {
                let routine = program.routine_at(word, self.memory.code);
                let routine = routine.ok_or_else(|| Fault::NotAFunction(name.into()))?;
                let defined = match routine {
                    &Routine::Fragment(index) => program.fragments[index].function.signature(),
                    Routine::Outside(_, signature) => signature,
                };
                passed.extend(self.globals.defaults.missing(called, defined)?);
                passed.truncate(defined.params().len());
                return Ok(Some(routine));
            }
        }
        Ok(None)
    }
}
