//! Installing functions: checking their calls, making their records, and writing their bytes.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::slice;

use super::details::{self, Note};
use super::error::Fallible;
use super::fragment::{Extent, Extras, Fragment, Status};
use super::interner::are_equal;
use super::layout::{Entry, GRANULE};
use super::names::{Definition, Language, check_call};
use super::port::{Port, PortId, Way};
use super::sorted::{halves, pair};
use super::space::encode_pointer;
use super::{CodeCache, CodeSpace, FragmentId, InstallError};
use crate::codegen::code::{Code, RelocationKind, Symbol, Table};
use crate::codegen::isa::OutOfReach;
use crate::entity::{Id, Span, hash_bytes, sort};
use crate::lir::{Callee, Convention, Likelihood, Link};

/// Records may take this much heap under any limit, so that a small one still admits a few functions.
const LEAST_RECORD_LIMIT: u64 = 64 << 10;
/// A workspace that has held more than this many bytes or callees is not kept.
const LARGE_WORKSPACE: usize = 16 << 10;

/// The memory that one install leaves for the next.
#[derive(Default)]
pub(super) struct Workspace {
    /// The hash of each name in the group, paired with its function's index, in order.
    names: Vec<u64>,
    /// The slot of each function of the group so far, and the hash of its name.
    members: Vec<(u32, u32)>,
    /// For each callee of each function in turn.
    bindings: Vec<Binding>,
    /// One function's exit numbers, each paired with its site's index, in order.
    exits: Vec<u64>,
    /// One function's details, or its image.
    bytes: Vec<u8>,
}

/// Where the calls of one callee go when they are installed.
#[derive(Clone, Copy)]
struct Binding {
    to: Bound,
    /// It needs none if its calls have no name, or reach a place that never changes.
    port: Option<u32>,
}

#[derive(Clone, Copy)]
enum Bound {
    /// The callee is a global's, or is called by address.
    Nothing,
    Waiting,
    /// The function with this index in the group.
    Member(u32),
    Defined(Definition),
}

#[cold]
fn refusal(error: fn(String) -> InstallError, code: &Code) -> Box<InstallError> {
    error(code.name.clone()).into()
}

impl<Space: CodeSpace> CodeCache<Space> {
    /// Places `code` wherever it fits, and makes its name mean it. The cache keeps none of its memory, so a client can
    /// lend it, and then [compile into](crate::Compiler::compile_into) it again.
    #[inline]
    pub fn install(&mut self, code: impl Borrow<Code>) -> Result<FragmentId, InstallError> {
        self.place_one(code.borrow(), None, Status::Live).map_err(|error| *error)
    }

    /// Places `code` at `offset` from the start of the space, where the address must be a multiple of 16.
    pub fn install_at(&mut self, code: impl Borrow<Code>, offset: u64) -> Result<FragmentId, InstallError> {
        self.place_one(code.borrow(), Some(offset), Status::Live).map_err(|error| *error)
    }

    /// Places functions together. Their names mean each other, whatever those meant before.
    pub fn install_all(&mut self, codes: Vec<Code>) -> Result<Vec<FragmentId>, InstallError> {
        self.install_unit(&codes, &[])
    }

    /// Installs a module's functions, once compiled, and makes its links. If a link fails, they are freed.
    pub fn install_linked(&mut self, codes: Vec<Code>, links: &[Link]) -> Result<Vec<FragmentId>, InstallError> {
        self.install_unit(&codes, links)
    }

    /// The same for functions that the client keeps, to try again if the cache is full.
    pub fn install_unit(&mut self, codes: &[Code], links: &[Link]) -> Result<Vec<FragmentId>, InstallError> {
        let mut ids = Vec::with_capacity(codes.len());
        self.place(codes, None, Status::Live, &mut |id| ids.push(id)).map_err(|error| *error)?;
        let id = |index: usize| ids.get(index).copied().ok_or(InstallError::UnknownIndex(index));
        let link = |link: &Link| self.link(id(link.from)?.exit(link.exit).with_case(link.case), id(link.to)?);
        links.iter().try_for_each(link).inspect_err(|_| _ = self.free_all(&ids))?;
        Ok(ids)
    }

    #[inline]
    pub(super) fn place_one(&mut self, code: &Code, offset: Option<u64>, status: Status) -> Fallible<FragmentId> {
        let mut placed = FragmentId::first(0);
        self.place(slice::from_ref(code), offset, status, &mut |id| placed = id).map(|()| placed)
    }

    /// Installs a group, and hands each of its functions to `placed`.
    fn place(
        &mut self,
        codes: &[Code],
        offset: Option<u64>,
        status: Status,
        placed: &mut dyn FnMut(FragmentId),
    ) -> Fallible {
        if !self.retirement.is_empty() {
            self.reclaim();
        }
        let mut work = self.workspace.take().unwrap_or_default();
        let result = self.write_group(&mut work, codes, offset, status);
        if result.is_ok() {
            // Only now that all are written may older code be sent to them.
            self.publish_group(&work, codes, placed);
        } else {
            work.members.iter().rev().for_each(|&(slot, _)| self.release(slot, false));
        }
        if work.bytes.capacity() | work.bindings.capacity() | work.members.capacity() < LARGE_WORKSPACE {
            self.workspace = Some(work);
        }
        result
    }

    fn write_group(&mut self, work: &mut Workspace, codes: &[Code], offset: Option<u64>, status: Status) -> Fallible {
        work.names.clear();
        work.members.clear();
        work.bindings.clear();
        for (index, code) in codes.iter().enumerate() {
            work.names.push(pair(hash_bytes(code.name.bytes()), index as u32));
        }
        if codes.len() > 1 {
            sort(&mut work.names);
        }
        for index in 0..codes.len() {
            self.admit(work, codes, index, offset, status)?;
        }
        let mut bindings = &work.bindings[..];
        for (code, &(slot, _)) in codes.iter().zip(&work.members) {
            let own;
            (own, bindings) = bindings.split_at(code.callees.len());
            let fragment = &self.fragments[slot];
            self.make_image(fragment, code, own, &work.members, &mut work.bytes)
                .map_err(|OutOfReach| refusal(InstallError::TooLarge, code))?;
            let address = fragment.at(&self.layout, 0);
            self.space.write(address, &work.bytes);
            self.space.flush(address..address + work.bytes.len() as u64);
        }
        Ok(())
    }

    /// Checks each call to and from function `index` of the group, and gives it a place and a record.
    fn admit(
        &mut self,
        work: &mut Workspace,
        group: &[Code],
        index: usize,
        offset: Option<u64>,
        status: Status,
    ) -> Fallible {
        let code = &group[index];
        if !self.layout.target.runs(code.target) {
            let (function, expected, found) = (code.name.clone(), self.layout.target, code.target);
            return Err(InstallError::WrongTarget { function, expected, found }.into());
        }
        let cases = code.exits.iter().map(|site| site.table.map_or(0, |table| table.count as usize)).sum::<usize>();
        // The verifier's limits keep the removed exits and their cases within the other half of the ports.
        if code.bytes.len() >= 1 << 31 || code.exits.len() + code.callees.len() + cases > PortId::LIMIT as usize / 2 {
            return Err(refusal(InstallError::TooLarge, code));
        }
        let hash = if group.len() == 1 { halves(work.names[0]).0 } else { hash_bytes(code.name.bytes()) };
        if status == Status::Live && !code.name.is_empty() {
            self.check_waiting(&code.name, hash, &code.signature, Language::Lir)?;
        }

        let (exits, first_binding) = (code.exits.len() as u32, work.bindings.len());
        // Only a function of the cache has the trace convention, so such a call reaches wherever it is sent.
        let (mut routed, mut calls_are_near) =
            (exits, self.layout.target.arch().is_power_pc() || !self.layout.is_shared);
        for callee in &code.callees {
            let (to, needs_port) = self.resolve(&work.names, group, index, callee)?;
            work.bindings.push(Binding { to, port: needs_port.then_some(routed) });
            if needs_port {
                routed += 1;
                calls_are_near &= callee.signature.convention == Convention::Trace && callee.usage.is_none();
            }
        }
        let stubs = match self.layout.has_stubs && code.short_branches {
            false => 0,
            true if calls_are_near => routed,
            true => exits,
        };
        let extent = Extent { code_len: code.bytes.len() as u32, exits, stubs, routed };

        let size = extent.size(&self.layout);
        let start = self.reserve(code, size, offset)?;
        let fragment = self.record(work, first_binding, code, start, extent, status);
        self.used += u64::from(size);
        self.record_bytes += fragment.record_bytes();
        let slot = self.fragments.insert(fragment);
        self.by_address.insert(pair(start, slot));
        work.members.push((slot, hash));
        match self.record_bytes as u64 > self.limit.max(LEAST_RECORD_LIMIT) {
            true => Err(refusal(InstallError::Full, code)),
            false => Ok(()),
        }
    }

    /// What `callee` means to function `caller` of the group, and whether it needs a port.
    #[inline]
    fn resolve(&self, names: &[u64], group: &[Code], caller: usize, callee: &Callee) -> Fallible<(Bound, bool)> {
        let (Some(name), code) = (callee.name(), &group[caller]) else {
            return Ok((Bound::Nothing, callee.usage.is_some()));
        };
        // Of two members with one name, the later has it.
        let candidates = &names[..names.partition_point(|&key| halves(key).0 <= callee.name_hash)];
        let same_hash = candidates.iter().rev().map(|&key| halves(key)).take_while(|key| key.0 == callee.name_hash);
        let member = same_hash.map(|key| key.1).find(|&index| !name.is_empty() && group[index as usize].name == name);
        if let Some(index) = member {
            check_call(&code.name, callee, &group[index as usize].signature, Language::Lir)?;
            let is_near = index as usize == caller && self.layout.isa.reaches(code.bytes.len() as u64 & !3, 0);
            return Ok((Bound::Member(index), !is_near));
        }
        let Some(definition) = self.definition(name, callee.name_hash) else { return Ok((Bound::Waiting, true)) };
        let (signature, language) = self.interface(definition);
        check_call(&code.name, callee, signature, language)?;
        Ok((Bound::Defined(definition), self.near_for_good(definition).is_none()))
    }

    /// The first granule of `size` bytes for `code`.
    #[inline]
    fn reserve(&mut self, code: &Code, size: u32, offset: Option<u64>) -> Fallible<u32> {
        if self.used + u64::from(size) > self.limit || self.fragments.is_full() {
            return Err(refusal(InstallError::Full, code));
        }
        let Some(offset) = offset else {
            let start = self.room.allocate(size / GRANULE, code.best_alignment / GRANULE);
            return start.ok_or_else(|| refusal(InstallError::Full, code));
        };
        let address = self.space.range().start.saturating_add(offset);
        let start = self.layout.granule(address).filter(|_| address.is_multiple_of(GRANULE.into()));
        let start = start.and_then(|start| self.room.allocate_at(start, size / GRANULE));
        start.ok_or_else(|| InstallError::BadPlace { function: code.name.clone(), offset }.into())
    }

    fn record(
        &mut self,
        work: &mut Workspace,
        first_binding: usize,
        code: &Code,
        start: u32,
        extent: Extent,
        status: Status,
    ) -> Box<Fragment> {
        let (signature, bytes) = (self.signatures.hold_signature(&code.signature), &mut work.bytes);
        let mut ports = Vec::with_capacity(extent.routed as usize + code.removed_exits.len());
        let (checkpoints, mut extras) = (details::begin(bytes, code), None);
        if !checkpoints.is_empty() || !code.recoveries.is_empty() || !code.constants.is_empty() || code.frame.is_some()
        {
            let (recoveries, constants) = (code.recoveries[..].into(), code.constants[..].into());
            extras = Some(Box::new(Extras {
                checkpoints,
                recoveries,
                constants,
                frame: code.frame.clone(),
                ..Extras::default()
            }));
        }
        // Most exits pass what their function takes, and need no hold of their own.
        let mut latest_own = None;
        let mut hold_types = |span: Span| {
            let types = &code.exit_types[span.range()];
            if latest_own == Some(span) || are_equal(types, code.signature.params()) {
                latest_own = Some(span);
                return signature;
            }
            self.signatures.hold_params(types)
        };

        work.exits.clear();
        for (index, site) in code.exits.iter().enumerate() {
            work.exits.push(pair(site.number, index as u32));
        }
        match &mut work.exits[..] {
            [] | [_] => {}
            [first, second] => (*first, *second) = ((*first).min(*second), (*first).max(*second)),
            exits => sort(exits),
        }
        for &key in &work.exits {
            let site = &code.exits[halves(key).1 as usize];
            let distance = |offset: u32| i16::try_from(offset.wrapping_sub(site.jump) as i32).unwrap_or(0);
            let (guard, hint) =
                site.guard.map_or((0, Likelihood::Unknown), |guard| (distance(guard.offset), guard.hint));
            if let Some(table) = site.table {
                add_table(&mut extras, ports.len(), table);
            }
            let types = hold_types(site.types);
            ports.push(Port::new(Way::Exit { number: site.number, jump: site.jump, guard, hint, types }));
        }
        let bindings = &work.bindings[first_binding..];
        for ((callee, binding), index) in code.callees.iter().zip(bindings).zip(0..) {
            let callee = self.callees.hold_callee(callee);
            match binding.port {
                Some(_) => ports.push(Port::new(Way::Call { callee, index, last_call: 0 })),
                None => Note::Callee { index, callee }.put(bytes),
            }
        }
        for exit in &code.removed_exits {
            if let Some(count) = exit.cases {
                add_table(&mut extras, ports.len(), Table { offset: Port::REMOVED, count });
            }
            let (types, hint) = (hold_types(exit.types), Likelihood::Unknown);
            ports.push(Port::new(Way::Exit { number: exit.number, jump: Port::REMOVED, guard: 0, hint, types }));
        }
        if let Some(extras) = &mut extras {
            sort(&mut extras.by_offset);
        }

        for relocation in &code.relocations {
            let offset = relocation.offset;
            match relocation.symbol {
                Symbol::Exit(_) => {}
                Symbol::Own(target) => Note::Own { kind: relocation.kind, offset, target }.put(bytes),
                Symbol::Callee(id) => {
                    let earlier = match bindings[id.index()].port.map(|port| &mut ports[port as usize].way) {
                        Some(Way::Call { last_call, .. }) => core::mem::replace(last_call, bytes.len() as u32),
                        _ => 0,
                    };
                    Note::Call { index: id.0, offset, earlier }.put(bytes);
                }
            }
        }
        code.traps.iter().for_each(|&(offset, trap)| Note::Trap { offset, trap }.put(bytes));
        Box::new(Fragment {
            start,
            extent,
            signature,
            generation: 0,
            status,
            short_branches: code.short_branches,
            incoming: PortId::NONE,
            ports: ports.into(),
            details: bytes[..].into(),
            extras,
            code: Default::default(),
        })
    }

    /// Gives back the space and the records of a function that nothing refers to.
    pub(super) fn release(&mut self, slot: u32, had_handle: bool) {
        let fragment = self.fragments.remove(slot, had_handle);
        let size = fragment.extent.size(&self.layout);
        self.room.free(fragment.start, size / GRANULE);
        self.by_address.remove(pair(fragment.start, slot));
        self.used -= u64::from(size);
        self.record_bytes -= fragment.record_bytes();
        for port in &fragment.ports {
            match port.way {
                Way::Exit { types, .. } if types != fragment.signature => self.signatures.release(types),
                Way::Call { callee, .. } => self.callees.release(callee),
                _ => {}
            }
        }
        self.signatures.release(fragment.signature);
        for note in details::Reader(&fragment.details).notes() {
            if let Note::Callee { callee, .. } = note {
                self.callees.release(callee);
            }
        }
    }

    #[inline(always)]
    fn bound_entry(&self, to: Bound, members: &[(u32, u32)]) -> Entry {
        match to {
            Bound::Nothing | Bound::Waiting => Entry::through(self.layout.handler),
            Bound::Member(index) => self.fragments[members[index as usize].0].entry(&self.layout),
            Bound::Defined(definition) => self.entry_of(definition),
        }
    }

    /// Makes `image` hold all of a function's bytes. Its exits, and its callees with no address, lead to the handler.
    fn make_image(
        &self,
        fragment: &Fragment,
        code: &Code,
        bindings: &[Binding],
        members: &[(u32, u32)],
        image: &mut Vec<u8>,
    ) -> Result<(), OutOfReach> {
        let (layout, isa, extent) = (&self.layout, self.layout.isa, &fragment.extent);
        let address = fragment.at(layout, 0);
        let at = |offset: u32| address + u64::from(offset);
        image.clear();
        image.extend_from_slice(&code.bytes);
        image.resize(extent.size(layout) as usize, 0);
        for port in 0..extent.stubs {
            let stub = image[extent.stub(port) as usize..].first_chunk_mut().ok_or(OutOfReach)?;
            isa.write_stub(stub, at(extent.stub(port)), layout.handler);
        }
        if extent.stubs < extent.routed || fragment.extras.is_some() || layout.descriptor_bytes != 0 {
            self.add_pointers(fragment, bindings, members, image)?;
        }

        for (port, site) in (0..).zip(&fragment.ports[..extent.exits as usize]) {
            let Way::Exit { jump, guard, hint, .. } = site.way else { continue };
            let word = isa.retarget_jump(&image[jump as usize..], at(jump), at(extent.detour(layout, port)));
            let word = word.ok_or(OutOfReach)?;
            *image[(word.address - address) as usize..].first_chunk_mut().ok_or(OutOfReach)? = word.bytes;
            // Where no link may patch a guard, each starts as it should be once linked.
            let branch = jump.wrapping_add_signed(guard.into());
            if guard != 0
                && layout.is_shared
                && hint != Likelihood::Unknown
                && let Some(bytes) = image[branch as usize..].first_chunk_mut::<4>()
                && let Some(word) = isa.retarget_guard(&*bytes, at(branch), at(jump), hint, true)
            {
                *bytes = word.bytes;
            }
        }
        for relocation in &code.relocations {
            let (field, own) = (&mut image[relocation.offset as usize..], at(relocation.offset));
            match relocation.symbol {
                Symbol::Exit(_) => {}
                Symbol::Own(offset) => isa.relocate(relocation.kind, field, own, at(offset))?,
                Symbol::Callee(id) => {
                    let Binding { to, port } = bindings[id.index()];
                    let is_final = port.is_none() || matches!(to, Bound::Defined(Definition::Outside(_)));
                    let may_be_direct = is_final || layout.call_word(relocation.offset).is_some();
                    let direct = self.bound_entry(to, members).code.filter(|_| may_be_direct);
                    if direct.is_none_or(|to| isa.relocate(RelocationKind::Branch, field, own, to.get()).is_err()) {
                        let detour = match (port, to) {
                            (Some(port), _) => at(extent.detour(layout, port)),
                            (None, Bound::Defined(outside)) => self.near_for_good(outside).ok_or(OutOfReach)?.get(),
                            (None, _) => return Err(OutOfReach),
                        };
                        isa.relocate(RelocationKind::Branch, field, own, detour)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds a function's veneers to its `image`, with their cells, those of its tables, and its descriptor.
    #[inline(never)]
    fn add_pointers(
        &self,
        fragment: &Fragment,
        bindings: &[Binding],
        members: &[(u32, u32)],
        image: &mut [u8],
    ) -> Result<(), OutOfReach> {
        let (layout, extent) = (&self.layout, &fragment.extent);
        let put = |image: &mut [u8], offset: u32, pointer: u64| {
            encode_pointer(layout.target, pointer, |bytes| {
                image[offset as usize..][..bytes.len()].copy_from_slice(bytes)
            });
        };
        for port in extent.stubs..extent.routed {
            let (veneer, cell) = (extent.veneer(layout, port), extent.cell(layout, port));
            layout.isa.write_veneer(
                &mut image[veneer as usize..],
                fragment.at(layout, veneer),
                fragment.at(layout, cell),
            )?;
            let pointer = match fragment.port(port).way {
                Way::Call { index, .. } => self.bound_entry(bindings[index as usize].to, members).pointer,
                _ => layout.handler,
            };
            put(image, cell, pointer);
        }
        for (table, _) in (0..extent.exits).filter_map(|port| fragment.table(port)) {
            (0..table.count).for_each(|case| put(image, table.offset + case * layout.word_bytes, layout.handler));
        }
        if layout.descriptor_bytes != 0 {
            put(image, extent.cell(layout, extent.routed), fragment.at(layout, 0));
        }
        Ok(())
    }

    /// Gives functions their names, and records the calls that were bound.
    fn publish_group(&mut self, work: &Workspace, codes: &[Code], placed: &mut dyn FnMut(FragmentId)) {
        let mut bindings = work.bindings.iter();
        for (code, &(slot, hash)) in codes.iter().zip(&work.members) {
            let (fragment, id) = (&self.fragments[slot], self.fragments.id(slot));
            let range = fragment.range(&self.layout);
            tracing::debug!(function = code.name(), %id, address = range.start, bytes = range.end - range.start, "install");
            self.observers.iter_mut().for_each(|observer| observer.installed(code, range.clone()));
            self.space.announce(&code.name, range);
            if fragment.status == Status::Live && !code.name.is_empty() {
                self.publish(&code.name, hash, slot);
            }
            for binding in bindings.by_ref().take(code.callees.len()) {
                let Some(port) = binding.port.map(|port| PortId::new(slot, port)) else { continue };
                match binding.to {
                    Bound::Waiting => self.wait(port),
                    Bound::Member(index) => self.record_call(port, work.members[index as usize].0),
                    Bound::Defined(Definition::Fragment(callee)) => self.record_call(port, callee),
                    Bound::Nothing | Bound::Defined(Definition::Outside(_)) => {}
                }
            }
            placed(id);
        }
    }
}

#[cold]
fn add_table(extras: &mut Option<Box<Extras>>, port: usize, table: Table) {
    let extras = extras.get_or_insert_default();
    let before = extras.tables.last().map_or(0, |&(_, (table, before))| before + table.count);
    extras.tables.push((port as u32, (table, before)));
    if table.count != 0 && table.offset != Port::REMOVED {
        extras.by_offset.push(pair(table.offset, port as u32));
    }
}
