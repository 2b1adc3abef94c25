//! A session's `heap-limit`. An allocation cannot fail, so each piece of work is charged its bound before it starts.

use alloc::boxed::Box;
use core::slice;

use super::draft::{Draft, STEP_BYTES};
use super::handle::UnitHandle;
use super::machine::{Machine, on_code};
use super::state::{State, Unit, Wear};
use super::status::{Fallible, Status};
use crate::lir::Function;
use crate::{Code, Compiler, Options, Target};

/// What a session holds however little it does, with the workspace that a code cache keeps.
const SESSION_BYTES: usize = 64 << 10;
/// What a unit holds besides its functions.
const UNIT_BYTES: usize = 512;
/// A code cache's tables double as they grow, and hold the names and callees that its records leave out.
const RECORD_FACTOR: usize = 3;
/// A draft may take this share of the heap that is free, since compiling it takes several times as much.
const DRAFT_SHARE: usize = 2;

/// Working memory is given back after a function of more instructions than this, or after so many functions in a row
/// that were under half the size that it has grown for.
const MOST_INSTRUCTIONS: usize = 1 << 14;
const SMALL_IN_A_ROW: usize = 64;

pub fn heap_of_codes(codes: &[Code]) -> usize {
    codes.iter().map(|code| code.heap_bytes() + UNIT_BYTES).sum()
}

fn compile_bound(functions: &[Function], target: Target, options: &Options) -> usize {
    functions.iter().map(|function| Compiler::heap_bound(function, target, options)).fold(0, usize::saturating_add)
}

impl State {
    pub fn set_heap_limit(&mut self, limit: Option<usize>) {
        // What was kept with no limit has not been counted.
        self.drop_working_memory();
        self.heap_limit = limit;
    }

    fn drop_working_memory(&mut self) {
        (self.spare, self.compiler, self.compiler_heap, self.wear) = (None, Box::default(), 0, Wear::default());
    }

    /// Gives back the working memory if, after a function of so many `instructions`, it is more than will be needed.
    #[inline]
    pub fn trim_after(&mut self, instructions: usize) {
        let Wear { largest, small_in_a_row } = &mut self.wear;
        *largest = instructions.max(*largest);
        *small_in_a_row = if 2 * instructions < *largest { *small_in_a_row + 1 } else { 0 };
        if instructions > MOST_INSTRUCTIONS || *small_in_a_row >= SMALL_IN_A_ROW {
            let spare = self.spare.take();
            self.drop_working_memory();
            self.spare = spare.map(Draft::shrunk);
        }
    }

    /// What the session is charged for now.
    pub fn heap(&mut self) -> Fallible<usize> {
        let records = match self.machine {
            Machine::Unstarted => 0,
            _ => on_code!(self.machine, |code| code.record_bytes() as usize),
        };
        let mut sum = (SESSION_BYTES + RECORD_FACTOR * records).saturating_add(self.compiler_heap);
        for (_, unit) in &self.units {
            sum = sum.saturating_add(match unit {
                Unit::Built(draft) => draft.heap(),
                Unit::Parsed(parsed) => parsed.heap,
                Unit::Compiled(compiled) => heap_of_codes(&compiled.codes),
                Unit::Failed(_) => UNIT_BYTES,
            });
        }
        Ok(self.drafts.iter().chain(self.spare.as_deref()).map(Draft::heap).fold(sum, usize::saturating_add))
    }

    /// Checks that `bytes` more are within the limit, if there is one, and gives how many are left after them.
    #[cold]
    pub fn afford(&mut self, bytes: usize) -> Fallible<usize> {
        let Some(limit) = self.heap_limit else { return Ok(usize::MAX) };
        if self.heap()?.saturating_add(bytes) > limit {
            self.drop_working_memory();
        }
        let needed = self.heap()?.saturating_add(bytes);
        limit.checked_sub(needed).ok_or_else(|| {
            Status::NoMemory
                .because(format_args!("this needs a `heap-limit` of {needed}, and the session's is {limit}"))
        })
    }

    /// How many steps a new draft may take.
    #[cold]
    pub fn afford_draft(&mut self) -> Fallible<usize> {
        // Memory that is only kept for speed must not make the draft much smaller.
        if self.afford(0)? < self.compiler_heap {
            self.drop_working_memory();
        }
        Ok(self.afford(4 * size_of::<Draft>())? / DRAFT_SHARE / STEP_BYTES)
    }

    /// Makes sure of the heap to compile `unit`, unless that will not be done.
    #[cold]
    pub fn afford_compiling(&mut self, unit: UnitHandle) -> Fallible {
        let bound = match (self.drafts.find(unit), self.units.iter().find(|entry| entry.0 == unit)) {
            (Some(draft), _) => {
                let (target, is_sound) = (draft.target, draft.is_sound());
                draft.seal();
                let function = is_sound.then(|| draft.builder.verify().ok()).flatten();
                function.map(|function| compile_bound(slice::from_ref(function), target, &self.options))
            }
            (_, Some((_, Unit::Parsed(parsed)))) => {
                Some(compile_bound(&parsed.module.functions, parsed.target, &self.options))
            }
            _ => None,
        };
        if let Some(bound) = bound {
            self.afford(bound)?;
            self.compiler_heap = self.compiler_heap.max(bound);
        }
        Ok(())
    }

    /// The same to install the compiled unit at `index`, which makes its records and an image of each function.
    #[cold]
    pub fn afford_installing(&mut self, index: usize) -> Fallible {
        self.afford((RECORD_FACTOR + 1) * heap_of_codes(self.units[index].1.codes()?)).map(drop)
    }
}
