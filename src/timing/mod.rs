//! A model of how many cycles PowerPC code takes, driven by the instructions that it executes.
//!
//! It reads machine code, from any compiler. Every load and store is taken to hit the cache. Its figures are modelled, not
//! measured, and should always be labelled so.
//!
//! ```
//! use ppcjit::target::Cpu;
//! use ppcjit::timing::Model;
//!
//! // Two of `addi r3,r3,1`, of which the second must wait for the first.
//! let mut model = Model::new(Cpu::Ppc750).unwrap();
//! model.execute(0x1000, &[0x38, 0x63, 0, 1, 0x38, 0x63, 0, 1]);
//! assert_eq!(model.cycles(), 2);
//! ```

mod cache;
mod core;
mod factors;
mod predictor;
mod profile;
mod stores;
#[cfg(test)]
mod tests;
mod units;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hashbrown::HashMap;
pub use profile::{InstructionProfile, Passage, Stall};

use self::core::{Core, Prepared};
use self::factors::Factors;
use self::profile::Ledger;
use crate::ppc::Operation;
use crate::target::{Cpu, Endian};

/// One CPU's pipeline, and what has gone through it. Its memory grows with the code, not with the run.
pub struct Model {
    cpu: Cpu,
    endian: Endian,
    core: Core,
    ledger: Ledger,
    /// By address and length.
    index: HashMap<(u64, usize), usize>,
    blocks: Vec<Block>,
    /// The profile of code that has since changed.
    retired: BTreeMap<u64, InstructionProfile>,
    /// The block that was entered last. Whether its branch is taken shows only when the next is entered.
    pending: Option<usize>,
    unknown: u64,
}

struct Block {
    code: Vec<Prepared>,
    factors: Factors,
    profiles: Vec<InstructionProfile>,
}

impl Model {
    /// An idle pipeline, if `cpu` has a model.
    pub fn new(cpu: Cpu) -> Option<Model> {
        let (ledger, index, blocks, retired, pending, unknown) = Default::default();
        cpu.spec().is_modelled.then(|| Model {
            cpu,
            endian: Endian::Big,
            core: Core::new(&cpu.spec().pipeline),
            ledger,
            index,
            blocks,
            retired,
            pending,
            unknown,
        })
    }

    /// Makes it read code in this byte order, rather than big-endian.
    #[must_use]
    pub fn reading(self, endian: Endian) -> Model {
        Model { endian, ..self }
    }

    /// Runs the instructions `code`, which are at `address` and of which only the last may branch. That one
    /// was taken unless the next call carries on after it. Code at one address is read only once, until
    /// [`code_changed`](Self::code_changed). No register's value is known, so a multiply takes its longest time.
    pub fn execute(&mut self, address: u64, code: &[u8]) {
        self.enter(address, code.len(), || code.into(), |_| None);
    }

    /// Like `execute`, with `gpr` to give the value that a register has before the block runs.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        address: u64,
        len: usize,
        code: impl FnOnce() -> Vec<u8>,
        gpr: impl Fn(u8) -> Option<u64>,
    ) {
        let pipeline = &self.cpu.spec().pipeline;
        if let Some(last) = self.pending.map(|index| &mut self.blocks[index]) {
            factors::apply(&last.factors.on_exit, &mut last.code, pipeline, &gpr);
        }
        self.drain(Some(address));
        let known = self.index.get(&(address, len)).copied();
        let index = known.unwrap_or_else(|| self.decode(address, len, &code()));
        let block = &mut self.blocks[index];
        factors::apply(&block.factors.on_entry, &mut block.code, pipeline, &gpr);
        self.pending = Some(index);
    }

    /// The program has gone on outside the model, as in a host function.
    #[cfg(feature = "unicorn")]
    pub(crate) fn leave(&mut self) {
        self.drain(None);
    }

    /// Forgets the code that it has read, and keeps its profile.
    pub fn code_changed(&mut self) {
        self.drain(None);
        add_by_address(&mut self.retired, &self.blocks);
        self.index.clear();
        self.blocks.clear();
    }

    /// The cycles until all that has run so far is complete.
    pub fn cycles(&mut self) -> u64 {
        self.drain(None);
        self.core.cycles()
    }

    /// Each instruction that has run, in order of address.
    pub fn profile(&mut self) -> Vec<InstructionProfile> {
        self.drain(None);
        let mut all = self.retired.clone();
        add_by_address(&mut all, &self.blocks);
        all.into_values().collect()
    }

    /// How many different instructions it did not know, and took for simple ones.
    pub fn unknown_instructions(&self) -> u64 {
        self.unknown
    }

    #[cold]
    fn decode(&mut self, address: u64, len: usize, code: &[u8]) -> usize {
        let (spec, endian) = (self.cpu.spec(), self.endian);
        let words = code.as_chunks().0.iter().map(|&word| endian.word_of(word)).zip((0..).step_by(4));
        let block = words.map(|(word, offset)| {
            let operation = Operation::decode(word, spec.hints).unwrap_or_else(|| {
                self.unknown += 1;
                Operation::guess(word)
            });
            (Prepared::new(operation, &spec.pipeline), InstructionProfile::new(address.wrapping_add(offset)))
        });
        let (mut code, profiles): (Vec<_>, _) = block.collect();
        self.blocks.push(Block { factors: Factors::of(&mut code, &spec.pipeline), code, profiles });
        self.index.insert((address, len), self.blocks.len() - 1);
        self.blocks.len() - 1
    }

    /// Runs the pending block, after which the program goes on at `next`, or else outside the model.
    #[inline]
    fn drain(&mut self, next: Option<u64>) {
        let Some(block) = self.pending.take() else { return };
        let Block { code, profiles, .. } = &mut self.blocks[block];
        for (index, prepared) in code.iter().enumerate() {
            let next = profiles.get(index + 1).map(|following| following.address).or(next);
            let (passage, cause) = self.core.step(prepared, profiles[index].address, next);
            self.ledger.charge(profiles, index, passage, cause);
        }
    }
}

/// Blocks may overlap, since a branch can enter the middle of one.
fn add_by_address(all: &mut BTreeMap<u64, InstructionProfile>, blocks: &[Block]) {
    for profile in blocks.iter().flat_map(|block| &block.profiles) {
        all.entry(profile.address).and_modify(|sum| sum.include(profile)).or_insert(*profile);
    }
}
