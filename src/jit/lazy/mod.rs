//! Named globals, and the calls through them that link and unlink themselves.
//!
//! A site starts at the handler, which learns from the key what the site passes. So no count is ever set up or checked
//! in code: the handler patches the site to the function, or to an adapter if their signatures differ.

mod helpers;
#[cfg(feature = "jit")]
mod host;
mod link;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;

#[cfg(feature = "jit")]
pub(super) use self::host::NotAFunction;
use super::entry::Entry;
use super::fragment::{Caller, Fragment};
use super::space::{encode_pointer, patch};
use super::{CodeCache, CodeSpace, FragmentId, InstallError};
use crate::lir::{self, Datum, Signature};
use crate::runtime::Defaults;

#[derive(Default)]
pub(super) struct Globals {
    by_name: HashMap<String, usize>,
    all: Vec<Global>,
    /// Each word with each global that holds it, to find those of a function that is freed.
    holders: BTreeSet<(u64, usize)>,
    /// The functions outside the cache, by address.
    pub outside: BTreeMap<u64, Signature>,
    /// By their function's address.
    adapters: BTreeMap<u64, Vec<FragmentId>>,
    defaults: Defaults,
    patching_is_off: bool,
}

#[derive(Default)]
struct Global {
    name: String,
    word: u64,
    /// The number of puts that have undone a patch.
    deoptimisations: u32,
    /// The calls and relays that lead to what it holds now.
    linked: BTreeSet<Caller>,
    /// The sites that need a relay or the reader, which a put leaves alone.
    settled: BTreeSet<Caller>,
    /// For each signature, a jump through a pointer that its calls share.
    relays: Vec<FragmentId>,
    /// A copy of the word that code can load, and the function that does.
    reader: Option<[FragmentId; 2]>,
}

impl Globals {
    fn index(&mut self, name: &str) -> usize {
        *self.by_name.entry_ref(name).or_insert_with(|| {
            self.all.push(Global { name: name.into(), ..Global::default() });
            self.all.len() - 1
        })
    }

    /// The sites of `fragment` that use a known global, each with that global.
    fn sites(&self, id: FragmentId, fragment: &Fragment) -> Vec<(Caller, usize)> {
        let callees = fragment.code.callees.iter().enumerate();
        callees.filter_map(|(n, callee)| Some(((id, n), *self.by_name.get(callee.global_use()?.0)?))).collect()
    }

    /// Drops the records of the sites in `fragment`, now that it is gone.
    pub fn forget_sites(&mut self, id: FragmentId, fragment: &Fragment) {
        for (site, index) in self.sites(id, fragment) {
            self.all[index].linked.remove(&site);
            self.all[index].settled.remove(&site);
        }
    }
}

impl<Space: CodeSpace> CodeCache<Space> {
    /// The word that the global `name` holds, which is zero until the first put.
    pub fn get_global(&self, name: &str) -> u64 {
        self.globals.by_name.get(name).map_or(0, |&index| self.globals.all[index].word)
    }

    /// Makes the global `name` hold `word`, cut to the size of a pointer, and returns its calls to the handler.
    ///
    /// The word is a function if it is the address of one that is installed or defined. Freeing that makes it zero.
    pub fn put_global(&mut self, name: &str, word: u64) {
        let index = self.globals.index(name);
        self.put(index, Datum::pointer(self.target, word).bits() as u64);
    }

    /// Makes each of a module's globals hold the function that its name now means.
    pub fn put_globals(&mut self, globals: &[lir::Global]) -> Result<(), InstallError> {
        for lir::Global { name, function } in globals {
            let address = self.address_of(function).ok_or_else(|| InstallError::UnknownName(function.clone()))?;
            self.put_global(name, address);
        }
        Ok(())
    }

    /// Makes `default` the value of each missing argument of its type in a call through a global, in place of zero.
    pub fn set_default_argument(&mut self, default: impl Into<Datum>) {
        self.globals.defaults.set(default.into());
        self.unlink_globals();
    }

    /// Sets whether calls through globals become direct calls, as they do at first. If not, they go through a pointer,
    /// and a put changes no instruction. Either way, globals that kept changing get a new start.
    pub fn set_patching(&mut self, on: bool) {
        self.globals.patching_is_off = !on;
        self.unlink_globals();
    }

    /// Empties the globals that hold a function that is being freed, and frees the helpers that only it needed.
    pub(super) fn release_globals(&mut self, id: FragmentId) {
        let address = self.fragments[id].pointer();
        while let Some(&(_, index)) = self.globals.holders.range((address, 0)..=(address, usize::MAX)).next() {
            self.put(index, 0);
        }
        if let Some(adapters) = self.globals.adapters.remove(&address) {
            self.retire(&adapters);
        }
        for (site, index) in self.globals.sites(id, &self.fragments[id]) {
            if self.globals.all[index].settled.remove(&site) {
                self.unlink_sites([site]);
                if self.globals.all[index].settled.is_empty() {
                    self.retire_helpers(index);
                }
            }
        }
    }

    fn put(&mut self, index: usize, word: u64) {
        let (global, holders) = (&mut self.globals.all[index], &mut self.globals.holders);
        let old = mem::replace(&mut global.word, word);
        if old == word {
            return;
        }
        holders.remove(&(old, index));
        holders.extend((word != 0).then_some((word, index)));
        if let Some([copy, _]) = global.reader {
            encode_pointer(self.target, word, |bytes| patch(&mut self.space, self.fragments[copy].address, bytes));
        }
        let sites = mem::take(&mut global.linked);
        if !sites.is_empty() {
            global.deoptimisations = global.deoptimisations.saturating_add(1);
            tracing::debug!(global = &*global.name, sites = sites.len(), times = global.deoptimisations, "deoptimise");
            self.unlink_sites(sites);
        }
    }

    /// Returns every site to the handler, and frees every helper.
    fn unlink_globals(&mut self) {
        for index in 0..self.globals.all.len() {
            let Global { linked, settled, deoptimisations, .. } = &mut self.globals.all[index];
            let sites = mem::take(linked).into_iter().chain(mem::take(settled));
            *deoptimisations = 0;
            self.unlink_sites(sites);
            self.retire_helpers(index);
        }
        mem::take(&mut self.globals.adapters).values().for_each(|adapters| self.retire(adapters));
    }

    fn unlink_sites(&mut self, sites: impl IntoIterator<Item = Caller>) {
        for (id, callee) in sites {
            self.fragments[id].route_calls(&mut self.space, callee, Entry::through(self.handler));
        }
    }

    /// Frees a global's relays and reader, to which no site leads.
    fn retire_helpers(&mut self, index: usize) {
        let global = &mut self.globals.all[index];
        let mut helpers = mem::take(&mut global.relays);
        helpers.extend(global.reader.take().into_iter().flatten());
        if !helpers.is_empty() {
            self.retire(&helpers);
        }
    }
}
