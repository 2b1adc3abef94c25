//! The record of one installed function, and where its parts are.
//!
//! In the space its code comes first. Then each port has a detour to the handler: a stub where every branch reaches, and
//! otherwise a veneer. A veneer jumps through the function pointer in its cell, so it reaches anywhere and one store
//! redirects it. The cells come next, and under ELFv1 the function's descriptor comes last.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::num::NonZeroU64;
use core::ops::Range;

use once_cell::race::OnceBox;

use super::details::{Checkpoint, Reader};
use super::layout::{Entry, GRANULE, Layout};
use super::port::{Port, PortId, Way};
use super::sorted::{SortedSet, halves, pair};
use crate::codegen::code::{Code, FrameLayout, PatchableConstant, Recovery, Table};
use crate::codegen::isa::STUB_LEN;
use crate::entity::{align_up, under};
use crate::lir::Case;

pub(super) struct Fragment {
    /// Its first granule.
    pub start: u32,
    pub extent: Extent,
    /// The interned signature.
    pub signature: u32,
    pub generation: u16,
    pub status: Status,
    /// Whether a link may go past an exit's veneer.
    pub short_branches: bool,
    /// The first of the ports that lead here.
    pub incoming: PortId,
    /// The exit sites in order of number, then the callees that need a port, then the removed exits in order of number.
    pub ports: Box<[Port]>,
    pub details: Box<[u8]>,
    pub extras: Option<Box<Extras>>,
    /// The function as it was compiled, once a client has asked for that.
    pub code: OnceBox<Code>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Live,
    /// The cache made it for a global, and no client's handle means it.
    Helper,
    /// Its handle is stale, but it may still be running.
    Freed,
    FreedHelper,
}

/// The numbers that decide where a function's parts are. The offsets here are from its start.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub code_len: u32,
    /// The number of ports that are exit sites.
    pub exits: u32,
    /// The number of ports that have a stub, which are the first.
    pub stubs: u32,
    /// The number of ports that have a stub or a veneer.
    pub routed: u32,
}

/// What only a long function has, or one with exit tables, fault labels, patchable constants or a frame to unwind.
#[derive(Default)]
pub(super) struct Extras {
    pub checkpoints: Vec<Checkpoint>,
    pub recoveries: Box<[Recovery]>,
    pub constants: Box<[PatchableConstant]>,
    pub frame: Option<Box<FrameLayout>>,
    /// The port of each exit that is a table, in order, with its table and how many cases come before it.
    pub tables: Vec<(u32, (Table, u32))>,
    /// The offset and port of each table that has cells, in order.
    pub by_offset: Vec<u64>,
    /// The ports of the cases that have ever been linked, which are numbered after the others.
    pub cases: Vec<Port>,
    /// For each of those, its number among all the function's cases, and its port.
    pub by_case: SortedSet<u64>,
}

impl Extent {
    #[inline(always)]
    pub fn stub(&self, port: u32) -> u32 {
        align_up(self.code_len, 4) + port * STUB_LEN
    }

    #[inline]
    pub fn veneer(&self, layout: &Layout, port: u32) -> u32 {
        align_up(self.stub(self.stubs), layout.word_bytes) + (port - self.stubs) * layout.veneer_len
    }

    /// A veneer's size is a multiple of a word's, so the cells are aligned.
    #[inline]
    pub fn cell(&self, layout: &Layout, port: u32) -> u32 {
        self.veneer(layout, self.routed) + (port - self.stubs) * layout.word_bytes
    }

    /// The stub or veneer of `port`.
    #[inline]
    pub fn detour(&self, layout: &Layout, port: u32) -> u32 {
        if port < self.stubs { self.stub(port) } else { self.veneer(layout, port) }
    }

    /// The bytes that the function takes in the space.
    #[inline]
    pub fn size(&self, layout: &Layout) -> u32 {
        align_up(self.cell(layout, self.routed) + layout.descriptor_bytes, GRANULE).max(GRANULE)
    }

    /// The port whose stub or cell is at `offset`.
    pub fn port_at(&self, layout: &Layout, offset: u32) -> Option<u32> {
        let stub = offset.checked_sub(self.stub(0))? / STUB_LEN;
        if stub < self.stubs {
            return Some(stub);
        }
        let port = self.stubs + offset.checked_sub(self.cell(layout, self.stubs))? / layout.word_bytes;
        (port < self.routed).then_some(port)
    }
}

impl Fragment {
    #[inline(always)]
    pub fn at(&self, layout: &Layout, offset: u32) -> u64 {
        layout.address(self.start) + u64::from(offset)
    }

    pub fn range(&self, layout: &Layout) -> Range<u64> {
        self.at(layout, 0)..self.at(layout, self.extent.size(layout))
    }

    /// Its C function pointer.
    #[inline]
    pub fn pointer(&self, layout: &Layout) -> u64 {
        self.at(layout, if layout.descriptor_bytes == 0 { 0 } else { self.extent.cell(layout, self.extent.routed) })
    }

    #[inline]
    pub fn entry(&self, layout: &Layout) -> Entry {
        Entry { pointer: self.pointer(layout), code: NonZeroU64::new(self.at(layout, 0)) }
    }

    pub fn is_helper(&self) -> bool {
        matches!(self.status, Status::Helper | Status::FreedHelper)
    }

    pub fn is_freed(&self) -> bool {
        matches!(self.status, Status::Freed | Status::FreedHelper)
    }

    #[inline]
    pub fn name_bytes(&self) -> &[u8] {
        Reader(&self.details).name()
    }

    pub fn name(&self) -> &str {
        str::from_utf8(self.name_bytes()).expect("the name came from a string")
    }

    pub fn tag_at(&self, offset: u32) -> Option<u64> {
        Reader(&self.details).tag_at(self.extras.as_ref().map_or(&[], |extras| &extras.checkpoints), offset)
    }

    /// The heap that it took when it was installed, with its share of the cache's tables.
    #[inline]
    pub fn record_bytes(&self) -> usize {
        const IN_TABLES: usize = 16 + size_of::<usize>();
        let extras = self.extras.as_ref().map_or(0, |extras| {
            size_of::<Extras>()
                + size_of_val(&*extras.recoveries)
                + size_of_val(&*extras.constants)
                + size_of_val(&*extras.checkpoints)
                + size_of_val(&*extras.tables)
                + extras.frame.as_ref().map_or(0, |frame| size_of::<FrameLayout>() + size_of_val(&*frame.saves))
        });
        size_of::<Fragment>() + size_of_val(&*self.ports) + self.details.len() + extras + IN_TABLES
    }

    #[inline]
    pub fn port(&self, index: u32) -> &Port {
        let case = || self.extras.as_ref()?.cases.get(index as usize - self.ports.len());
        self.ports.get(index as usize).or_else(case).expect("the function has the port")
    }

    #[inline]
    pub fn port_mut(&mut self, index: u32) -> &mut Port {
        let port = match (index as usize).checked_sub(self.ports.len()) {
            None => self.ports.get_mut(index as usize),
            Some(case) => self.extras.as_mut().and_then(|extras| extras.cases.get_mut(case)),
        };
        port.expect("the function has the port")
    }

    pub fn port_count(&self) -> u32 {
        (self.ports.len() + self.extras.as_ref().map_or(0, |extras| extras.cases.len())) as u32
    }

    /// The table of the exit at `port`, and how many cases come before it.
    #[inline]
    pub fn table(&self, port: u32) -> Option<(Table, u32)> {
        self.extras.as_ref().and_then(|extras| extras.table(port))
    }

    /// The first port of the exit with this `number`, if the client made that exit with this `case`.
    #[inline]
    pub fn exit_port(&self, number: u32, case: Option<Case>) -> Option<u32> {
        let Extent { exits, routed, .. } = self.extent;
        let port = self.search(0..exits, number).or_else(|| self.search(routed..self.ports.len() as u32, number))?;
        let has_case = match (self.table(port), case) {
            (Some((table, _)), Some(Case::Index(index))) => index < table.count,
            (table, _) => table.is_some() == case.is_some(),
        };
        has_case.then_some(port)
    }

    fn search(&self, ports: Range<u32>, number: u32) -> Option<u32> {
        let exits = &self.ports[ports.start as usize..ports.end as usize];
        let first = exits.partition_point(|port| port.exit_number().is_some_and(|other| other < number));
        (exits.get(first)?.exit_number() == Some(number)).then_some(ports.start + first as u32)
    }

    /// The port that holds the link of `case` of the exit at `exit`, unless that is a case that has never had one.
    #[inline]
    pub fn link_port(&self, exit: u32, case: Option<Case>) -> Option<u32> {
        let Some(Case::Index(index)) = case else { return Some(exit) };
        let wanted = self.table(exit)?.1 + index;
        let (found, port) = halves(self.extras.as_ref()?.by_case.at_or_after(pair(wanted, 0))?);
        (found == wanted).then_some(port)
    }

    /// Gives a port to a `case` that has none.
    #[cold]
    pub fn add_case_port(&mut self, exit: u32, case: Option<Case>) -> u32 {
        let (port, table) = (self.port_count(), self.table(exit));
        let (Some(Case::Index(index)), Some((_, before)), Some(extras)) = (case, table, &mut self.extras) else {
            unreachable!("only a case of a table can lack a port")
        };
        extras.cases.push(Port::new(Way::Case { exit, index }));
        extras.by_case.insert(pair(before + index, port));
        port
    }

    /// The port of the exit table that has a cell at `offset`, and the case.
    pub fn case_at(&self, layout: &Layout, offset: u32) -> Option<(u32, u32)> {
        let tables = &self.extras.as_ref()?.by_offset;
        let (start, port) = halves(*tables[..tables.partition_point(|&key| halves(key).0 <= offset)].last()?);
        let index = (offset - start) / layout.word_bytes;
        (index < self.table(port)?.0.count).then_some((port, index))
    }
}

impl Extras {
    #[cold]
    fn table(&self, port: u32) -> Option<(Table, u32)> {
        under(&self.tables, port).next().copied()
    }
}
