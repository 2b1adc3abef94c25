//! What the handler does for a use of a global: finds where it should go, and patches it.

use alloc::string::ToString;
use alloc::vec::Vec;

use super::{Global, helpers};
use crate::codegen::code::Code;
use crate::jit::entry::Entry;
use crate::jit::fragment::Caller;
use crate::jit::{CodeCache, CodeSpace, FragmentId, InstallError};
use crate::lir::{GlobalUse, Signature};
use crate::runtime::Fault;

/// After so many puts that undid a patch, a global's calls go through relays.
const MAX_DEOPTIMISATIONS: u32 = 8;

impl<Space: CodeSpace> CodeCache<Space> {
    /// Links the use of a global that jumped to the handler with `key`. Gives the function for the handler to jump to,
    /// with the arguments and the return address as they were.
    ///
    /// A put always comes to the handler, which must do it with [`put_global`](Self::put_global). The function
    /// that it is given only returns.
    pub fn link_global(&mut self, key: u64) -> Result<u64, Fault> {
        let found = self.locate(key).and_then(|site| {
            let fragment = &self.fragments[site.fragment];
            let (number, callee) = fragment.callee_at(key)?;
            Some(((site.fragment, number), callee.global_use()?, callee.signature()))
        });
        let Some((site, (name, usage), called)) = found else {
            return Err(Fault::Host("the key is not that of a use of a global".into()));
        };
        let (index, called) = (self.globals.index(name), called.clone());
        if usage != GlobalUse::Call {
            let reader = self.reader(index)?;
            if usage == GlobalUse::Get {
                self.patch_site(index, site, reader, |global| global.settled.insert(site));
            } else if self.fragments.get(site.0).is_some() {
                self.globals.all[index].settled.insert(site);
            }
            return Ok(reader.pointer);
        }

        let entry = self.entry(index, &called)?;
        let is_stable = !self.globals.patching_is_off && self.globals.all[index].deoptimisations < MAX_DEOPTIMISATIONS;
        if is_stable || self.fragments.get(site.0).is_some_and(|caller| caller.is_helper) {
            self.patch_site(index, site, entry, |global| global.linked.insert(site));
        } else if let Ok(relay) = self.relay(index, &called) {
            // With no room for a relay, the handler goes on serving the site.
            self.patch_site(index, site, relay, |global| global.settled.insert(site));
        }
        Ok(entry.pointer)
    }

    fn patch_site(&mut self, index: usize, site: Caller, entry: Entry, record: impl FnOnce(&mut Global) -> bool) {
        // Making a helper may have reclaimed a freed caller that had left by a tail call.
        let Some(caller) = self.fragments.get(site.0) else { return };
        let global = &mut self.globals.all[index];
        tracing::debug!(global = &*global.name, caller = caller.code.name(), address = entry.pointer, "patch");
        caller.route_calls(&mut self.space, site.1, entry);
        record(global);
    }

    /// Where a call with the signature `called` enters the function that a global holds.
    fn entry(&mut self, index: usize, called: &Signature) -> Result<Entry, Fault> {
        let Global { ref name, word, .. } = self.globals.all[index];
        let installed = self.pointee(word).and_then(|(id, _)| self.fragment(id).ok());
        let installed = installed.map(|fragment| (fragment.entry(), &fragment.code.signature));
        let outside = || Some((Entry::outside(self.target, word), self.globals.outside.get(&word)?));
        let (entry, defined) = installed.or_else(outside).ok_or_else(|| Fault::NotAFunction(name.clone()))?;
        if defined == called {
            return Ok(entry);
        }
        if let Some(adapter) = self.globals.adapters.get(&word).and_then(|adapters| self.among(adapters, called)) {
            return Ok(adapter);
        }
        let missing = Vec::from_iter(self.globals.defaults.missing(called, defined)?);
        let adapter = self.add_helper(helpers::adapter(name, called, word, defined, &missing, self.target)?)?;
        self.globals.adapters.entry(word).or_default().push(adapter);
        Ok(self.fragments[adapter].entry())
    }

    fn relay(&mut self, index: usize, called: &Signature) -> Result<Entry, Fault> {
        let global = &self.globals.all[index];
        if let Some(relay) = self.among(&global.relays, called) {
            return Ok(relay);
        }
        let relay = self.add_helper(helpers::relay(&global.name, called, self.target))?;
        self.globals.all[index].relays.push(relay);
        Ok(self.fragments[relay].entry())
    }

    fn reader(&mut self, index: usize) -> Result<Entry, Fault> {
        let global = &self.globals.all[index];
        if let Some([_, reader]) = global.reader {
            return Ok(self.fragments[reader].entry());
        }
        let copy = self.add_helper(helpers::copy(&global.name, global.word, self.target))?;
        let code = helpers::reader(&self.globals.all[index].name, self.fragments[copy].address, self.target);
        let reader = code.and_then(|code| self.add_helper(code)).inspect_err(|_| self.retire(&[copy]))?;
        self.globals.all[index].reader = Some([copy, reader]);
        Ok(self.fragments[reader].entry())
    }

    /// The one of `helpers` that takes calls with the signature `called`.
    fn among(&self, helpers: &[FragmentId], called: &Signature) -> Option<Entry> {
        let mut helpers = helpers.iter().map(|&id| &self.fragments[id]);
        helpers.find(|helper| helper.code.signature == *called).map(|helper| helper.entry())
    }

    fn add_helper(&mut self, code: Code) -> Result<FragmentId, Fault> {
        let placed = self.place_unnamed([code].into(), None).map_err(|error| match error {
            InstallError::Full(helper) => Fault::CacheFull(helper),
            other => Fault::Host(other.to_string()),
        })?;
        self.fragments[placed[0]].is_helper = true;
        Ok(placed[0])
    }
}
