//! The code cache: where each function is, what each name means, and where each exit leads.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::fragment::Fragment;
use super::{InstallError, Unlinked};
use crate::codegen::code::Code;
use crate::entity::{IdVec, id};
use crate::lir::{Callee, Signature};
use crate::runtime::Heap;
use crate::target::Target;

id! {
    /// An installed function.
    pub struct FragmentId("fragment ")
}

/// Memory from which a CPU runs code.
pub trait CodeSpace {
    /// The addresses at which the CPU sees it.
    fn range(&self) -> Range<u64>;

    /// Copies `bytes` to `address`, which is in the range, and flushes whatever caches the CPU needs flushed.
    fn write(&mut self, address: u64, bytes: &[u8]);
}

/// What an address in a code cache belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The function.
    pub fragment: FragmentId,
    /// The distance from its start.
    pub offset: u32,
    /// The tag of the LIR instruction, unless the address is in its data or veneers.
    pub tag: Option<u64>,
}

struct Definition {
    address: u64,
    signature: Signature,
    fragment: Option<FragmentId>,
}

/// Places compiled functions in a [`CodeSpace`], binds their calls and links their exits.
///
/// A called name means its latest definition when the caller is installed, or else the next. An operation that fails
/// changes nothing.
pub struct CodeCache<Space> {
    space: Space,
    target: Target,
    handler: u64,
    room: Heap,
    fragments: IdVec<FragmentId, Fragment>,
    by_address: BTreeMap<u64, FragmentId>,
    names: BTreeMap<String, Definition>,
    /// For each name that is called but not defined, the callers and its index among their callees.
    waiting: BTreeMap<String, Vec<(FragmentId, usize)>>,
}

impl<Space: CodeSpace> CodeCache<Space> {
    /// An empty cache. Exits that are not linked, and calls to names that are not defined, jump to `handler` with the
    /// key for [`unlinked`](Self::unlinked) in a scratch register: r12 on PowerPC, ecx on x86 and r11 on x86-64.
    pub fn new(space: Space, target: Target, handler: u64) -> Self {
        let room = Heap::new(space.range());
        let (fragments, by_address, names, waiting) = Default::default();
        CodeCache { space, target, handler, room, fragments, by_address, names, waiting }
    }

    /// The memory that holds the code.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The same, to change.
    pub fn space_mut(&mut self) -> &mut Space {
        &mut self.space
    }

    /// Makes `name` mean a function outside the cache, which follows the target's C convention.
    pub fn define(&mut self, name: &str, signature: Signature, address: u64) -> Result<(), InstallError> {
        self.check_waiting(name, &signature)?;
        self.publish(name.into(), Definition { address, signature, fragment: None });
        Ok(())
    }

    /// Places `code` wherever it fits, and makes its name mean it.
    pub fn install(&mut self, code: Code) -> Result<FragmentId, InstallError> {
        Ok(self.place(vec![code], None)?[0])
    }

    /// Places `code` at `offset` from the start of the space, where the address must be a multiple of 16.
    pub fn install_at(&mut self, code: Code, offset: u64) -> Result<FragmentId, InstallError> {
        Ok(self.place(vec![code], Some(offset))?[0])
    }

    /// Places functions together. Their names mean each other, whatever those meant before.
    pub fn install_all(&mut self, codes: Vec<Code>) -> Result<Vec<FragmentId>, InstallError> {
        self.place(codes, None)
    }

    fn place(&mut self, codes: Vec<Code>, offset: Option<u64>) -> Result<Vec<FragmentId>, InstallError> {
        let mut group = Vec::with_capacity(codes.len());
        let reserved = codes.into_iter().try_for_each(|code| self.reserve(code, offset).map(|new| group.push(new)));
        let images = reserved.and_then(|()| self.relocate(&group)).inspect_err(|_| {
            for fragment in &group {
                self.room.free(fragment.address).expect("it was just reserved");
            }
        })?;
        let mut ids = Vec::with_capacity(group.len());
        for (fragment, image) in group.into_iter().zip(images) {
            let address = fragment.address;
            tracing::debug!(function = fragment.code.name(), address, bytes = image.len(), "install");
            self.space.write(address, &image);
            let id = self.fragments.push(fragment);
            self.by_address.insert(address, id);
            ids.push(id);
        }
        // Only now that all are written may older code be sent to them.
        for &id in &ids {
            let Fragment { code, address } = &self.fragments[id];
            let definition = Definition { address: *address, signature: code.signature.clone(), fragment: Some(id) };
            self.publish(code.name.clone(), definition);
        }
        for &id in &ids {
            for (index, callee) in self.fragments[id].code.callees.iter().enumerate() {
                if let Some(name) = callee.name().filter(|&name| !self.names.contains_key(name)) {
                    self.waiting.entry(name.into()).or_default().push((id, index));
                }
            }
        }
        Ok(ids)
    }

    fn reserve(&mut self, code: Code, offset: Option<u64>) -> Result<Fragment, InstallError> {
        if code.target != self.target {
            return Err(InstallError::WrongTarget { function: code.name, expected: self.target, found: code.target });
        }
        let fragment = Fragment { code, address: 0 };
        let address = match offset {
            Some(offset) => self.room.allocate_at(self.space.range().start.saturating_add(offset), fragment.size()),
            None => self.room.allocate(fragment.size()),
        };
        match (address, offset) {
            (Some(address), _) => Ok(Fragment { address, ..fragment }),
            (None, Some(offset)) => Err(InstallError::BadPlace { function: fragment.code.name, offset }),
            (None, None) => Err(InstallError::Full(fragment.code.name)),
        }
    }

    /// The bytes of each of `group`, once every call to and from it has been checked.
    fn relocate(&self, group: &[Fragment]) -> Result<Vec<Vec<u8>>, InstallError> {
        let own: BTreeMap<_, _> =
            group.iter().map(|new| (new.code.name(), (new.address, &new.code.signature))).collect();
        let resolve = |caller: &Code, callee: &Callee| {
            let known = |name| self.names.get(name).map(|definition| (definition.address, &definition.signature));
            let found = callee.name().and_then(|name| own.get(name).copied().or_else(|| known(name)));
            found.map(|(address, signature)| check_call(caller, callee, signature).map(|()| address)).transpose()
        };
        let image = |fragment: &Fragment| {
            let code = &fragment.code;
            self.check_waiting(&code.name, &code.signature)?;
            let callees = code.callees.iter().map(|callee| resolve(code, callee)).collect::<Result<Vec<_>, _>>()?;
            fragment.image(&callees, self.handler)
        };
        group.iter().map(image).collect()
    }

    fn check_waiting(&self, name: &str, signature: &Signature) -> Result<(), InstallError> {
        self.waiting.get(name).into_iter().flatten().try_for_each(|&(caller, index)| {
            let caller = &self.fragments[caller].code;
            check_call(caller, &caller.callees[index], signature)
        })
    }

    fn publish(&mut self, name: String, definition: Definition) {
        for (caller, index) in self.waiting.remove(&name).into_iter().flatten() {
            self.fragments[caller].bind(&mut self.space, index, definition.address);
        }
        self.names.insert(name, definition);
    }

    /// Makes `from`'s exit continue in `to`, by the shortest branch that reaches, wherever it led before. `to` must
    /// take the exit's values and give what `from` gives.
    pub fn link(&mut self, from: FragmentId, exit: u32, to: FragmentId) -> Result<(), InstallError> {
        let (source, target) = (self.with_exit(from, exit)?, self.fragment(to)?);
        for (_, site) in source.sites(exit) {
            let (expected, found) =
                (Signature::new(&site.types, source.code.signature.result()), &target.code.signature);
            if expected != *found {
                let function = source.code.name.clone();
                return Err(InstallError::WrongLink {
                    function,
                    exit,
                    expected: expected.into(),
                    found: found.clone().into(),
                });
            }
        }
        tracing::debug!(from = source.code.name(), exit, to = target.code.name(), "link");
        self.route(from, exit, target.address, source.code.short_branches);
        Ok(())
    }

    /// Makes `from`'s exit lead to the handler again.
    pub fn unlink(&mut self, from: FragmentId, exit: u32) -> Result<(), InstallError> {
        let source = self.with_exit(from, exit)?;
        tracing::debug!(from = source.code.name(), exit, "unlink");
        // The handler knows an exit only by its veneer.
        self.route(from, exit, self.handler, false);
        Ok(())
    }

    fn route(&mut self, from: FragmentId, exit: u32, target: u64, direct: bool) {
        let source = &self.fragments[from];
        for (index, _) in source.sites(exit) {
            source.route(&mut self.space, index, target, direct);
        }
    }

    fn fragment(&self, id: FragmentId) -> Result<&Fragment, InstallError> {
        self.fragments.get(id).ok_or(InstallError::UnknownFragment(id))
    }

    fn with_exit(&self, id: FragmentId, exit: u32) -> Result<&Fragment, InstallError> {
        let fragment = self.fragment(id)?;
        let found = fragment.sites(exit).next().map(|_| fragment);
        found.ok_or_else(|| InstallError::UnknownExit { function: fragment.code.name.clone(), exit })
    }

    /// The installed function that `name` now means.
    pub fn find(&self, name: &str) -> Option<FragmentId> {
        self.names.get(name)?.fragment
    }

    /// Where a function is entered.
    pub fn address(&self, id: FragmentId) -> Option<u64> {
        self.fragments.get(id).map(|fragment| fragment.address)
    }

    /// A function as it was compiled, without its relocations and patches.
    pub fn code(&self, id: FragmentId) -> Option<&Code> {
        self.fragments.get(id).map(|fragment| &fragment.code)
    }

    /// The function and tag that `address` belongs to. For a return address, ask about the byte before it.
    pub fn locate(&self, address: u64) -> Option<Site> {
        let (&start, &id) = self.by_address.range(..=address).next_back()?;
        let fragment = &self.fragments[id];
        let offset = u32::try_from(address - start).ok().filter(|&offset| u64::from(offset) < fragment.size())?;
        Some(Site { fragment: id, offset, tag: fragment.code.tag_at(offset) })
    }

    /// Which function jumped to the handler with `key`, and why.
    pub fn unlinked(&self, key: u64) -> Option<(FragmentId, Unlinked<'_>)> {
        let id = self.locate(key)?.fragment;
        Some((id, self.fragments[id].unlinked(key)?))
    }
}

fn check_call(caller: &Code, callee: &Callee, defined: &Signature) -> Result<(), InstallError> {
    let called = callee.signature();
    if called == defined {
        return Ok(());
    }
    let (caller, callee) = (caller.name.clone(), callee.name().unwrap_or_default().into());
    Err(InstallError::WrongCall { caller, callee, called: called.clone().into(), defined: defined.clone().into() })
}
