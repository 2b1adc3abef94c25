//! The engine that emulates a CPU with Unicorn.

mod guest;
mod map;
mod screen;
mod tally;
#[cfg(test)]
mod tests;
mod version;

use alloc::format;
use alloc::rc::Rc;
use core::cell::{Cell, RefCell, RefMut};
use core::ops::Range;
use core::ptr::NonNull;
use core::time::Duration;

use memmap2::MmapOptions;
use unicorn_engine::{Context, HookType, MemType, Prot, TlbEntry, TlbType, Unicorn, uc_emu_stop, uc_engine, uc_error};

use self::guest::Guest;
use self::map::{Extra, MAX_SHARED, Map, PAGE};
use self::tally::Tally;
use super::alarm::Alarm;
use super::{Engine, Layout, Stop, Window};
use crate::compile::decoder;
use crate::lir::{Datum, Type};
use crate::runtime::{Counters, Fault, Memory, MemoryFault};
use crate::target::{Reg, Target};
use crate::timing::Model;

type Uc = Unicorn<'static, Hooked>;

/// What the engine shares with its TLB hook.
#[derive(Default)]
struct Hooked {
    map: Map,
    /// The access that ended the run, and its page.
    denied: Option<(MemType, u64)>,
    /// The instruction that ended the run by failing the screen.
    refused: Option<u64>,
    /// Whether a forbidden page leads to one with no memory, rather than being denied.
    replaying: bool,
}

pub(crate) struct Emulator {
    /// Holds a pointer to the CPU, and so must be dropped before it.
    alarm: Option<Alarm>,
    /// The CPU as it was before anything ran.
    pristine: Context,
    uc: Uc,
    guest: &'static dyn Guest,
    target: Target,
    /// The end of the memory behind the heap.
    heap_mapped: u64,
    tally: Option<Rc<RefCell<Tally>>>,
    /// Until then there are no translations to go stale.
    has_run: bool,
}

fn failure(error: uc_error) -> Fault {
    Fault::Host(format!("the emulator failed: {error:?}"))
}

impl Emulator {
    pub fn new(target: Target) -> Result<Emulator, Fault> {
        version::check()?;
        Emulator::open(guest::guest(target), target).map_err(failure)
    }

    fn open(guest: &'static dyn Guest, target: Target) -> Result<Emulator, uc_error> {
        let mut uc = guest.open(target)?;
        uc.get_data_mut().map = Map::new(target);
        let Layout { code, heap, stack } = uc.get_data().map.layout.clone();
        uc.ctl_set_tlb_type(TlbType::VIRTUAL)?;
        uc.add_tlb_hook(1, 0, translate)?;
        // With an empty list of exits there is no `until` address, which Unicorn would fetch from after every run.
        uc.ctl_exits_enable()?;
        // The host gives pages only as they are touched.
        uc.mem_map(stack.start, stack.end - stack.start, Prot::ALL)?;
        screen::map_screened(&mut uc, code, guest, target)?;
        let (pristine, heap_mapped) = (uc.context_init()?, heap.start);
        Ok(Emulator { alarm: None, pristine, uc, guest, target, heap_mapped, tally: None, has_run: false })
    }

    fn map(&self) -> &Map {
        &self.uc.get_data().map
    }

    /// Gives the guest's address for the `len` bytes at `host`.
    ///
    /// # Safety
    /// They must last for as long as `extra` is in the map.
    unsafe fn add_extra(&mut self, host: *mut u8, len: u64, extra: Extra) -> Result<u64, uc_error> {
        let start = self.uc.get_data_mut().map.room.allocate(len).ok_or(uc_error::NOMEM)?;
        // SAFETY: the caller's promise.
        let mapped = unsafe { self.uc.mem_map_ptr(start, len, Prot::ALL, host.cast()) };
        let map = &mut self.uc.get_data_mut().map;
        mapped.inspect_err(|_| _ = map.room.free(start))?;
        map.extras.insert(start, extra);
        Ok(start)
    }

    fn stack_pointer(&self) -> u64 {
        self.register(self.target.abi_spec().stack_pointer, Type::pointer(self.target)).bits() as u64
    }

    fn set_stack_pointer(&mut self, address: u64) {
        self.set_register(self.target.abi_spec().stack_pointer, Datum::pointer(self.target, address));
    }

    fn abandon_block(&self, pc: u64) {
        if let Some(tally) = &self.tally {
            tally.borrow_mut().abandon(&self.uc, pc);
        }
    }

    /// Says why the instruction at `pc` could not load from or store to `page`.
    fn diagnose(&mut self, pc: u64, access: MemType, page: u64) -> Result<Fault, uc_error> {
        let stack_pointer = self.stack_pointer();
        let (offset, stored) = self.replay(pc)?;
        let address = page + offset;
        // Either the stack pointer is at or past the end, or PowerPC's store of the back chain was to move it there.
        let opens_frame =
            access == MemType::WRITE && Datum::pointer(self.target, stored).bits() as u64 == stack_pointer;
        let in_gap = self.map().is_in_gap(address);
        Ok(match access {
            _ if in_gap && (opens_frame || address + PAGE >= stack_pointer) => Fault::StackOverflow,
            MemType::WRITE => MemoryFault::Write(address).into(),
            _ => MemoryFault::Read(address).into(),
        })
    }

    /// Runs a faulting instruction again, for its offset in the page and the value that it stores. The TLB hook is
    /// told neither, and the hook that is would slow every store if it stayed.
    fn replay(&mut self, pc: u64) -> Result<(u64, u64), uc_error> {
        let seen = Rc::new(Cell::new((0, 0)));
        let record = seen.clone();
        let hook = self.uc.add_mem_hook(HookType::MEM_UNMAPPED, 1, 0, move |_, _, address, _, value| {
            record.set((address % PAGE, value as u64));
            false
        })?;
        self.uc.get_data_mut().replaying = true;
        // It fails again, which is the point.
        let _ = self.uc.emu_start(pc, 0, 0, 0);
        self.uc.get_data_mut().replaying = false;
        self.abandon_block(pc);
        self.uc.remove_hook(hook)?;
        self.uc.ctl_flush_tlb()?;
        Ok(seen.get())
    }
}

/// The TLB hook.
fn translate(uc: &mut Unicorn<Hooked>, page: u64, access: MemType) -> Option<TlbEntry> {
    let hooked = uc.get_data_mut();
    let needed = match access {
        MemType::WRITE => Prot::WRITE,
        MemType::FETCH => Prot::EXEC,
        _ => Prot::READ,
    };
    match hooked.map.region(page) {
        Some((_, perms)) if perms & needed == needed => Some(TlbEntry { paddr: page, perms }),
        _ if hooked.replaying => Some(TlbEntry { paddr: 0, perms: needed }),
        _ => {
            hooked.denied = Some((access, page));
            None
        }
    }
}

/// Stops a CPU from another thread.
struct Interrupter(*mut uc_engine);

// SAFETY: the pointer is only given to `uc_emu_stop`, which Unicorn's own timer calls from another thread.
unsafe impl Send for Interrupter {}

impl Interrupter {
    fn interrupt(&self) {
        // SAFETY: only an alarm calls this, and an `Emulator` drops its alarm before its CPU.
        let _ = unsafe { uc_emu_stop(self.0) };
    }
}

impl Memory for Emulator {
    fn target(&self) -> Target {
        self.target
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault> {
        match self.map().first_denied(address, bytes.len(), Prot::READ) {
            Some(denied) => Err(MemoryFault::Read(denied)),
            None => self.uc.mem_read(address, bytes).map_err(|_| MemoryFault::Read(address)),
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        match self.map().first_denied(address, bytes.len(), Prot::WRITE) {
            Some(denied) => Err(MemoryFault::Write(denied)),
            None => self.uc.mem_write(address, bytes).map_err(|_| MemoryFault::Write(address)),
        }
    }
}

impl Engine for Emulator {
    fn layout(&self) -> &Layout {
        &self.map().layout
    }

    fn grow_heap(&mut self, end: u64) -> Result<(), Fault> {
        let end = end.next_multiple_of(PAGE);
        if end > self.heap_mapped {
            // Each mapping slows the making of the next, so they double.
            let start = self.layout().heap.start;
            let mapped = start + (end - start).next_power_of_two().max(1 << 20);
            self.uc.mem_map(self.heap_mapped, mapped - self.heap_mapped, Prot::ALL).map_err(failure)?;
            self.heap_mapped = mapped;
        }
        let map = &mut self.uc.get_data_mut().map;
        map.heap_end = map.heap_end.max(end);
        Ok(())
    }

    unsafe fn share(&mut self, memory: NonNull<[u8]>) -> Result<u64, Fault> {
        let lent = self.map().extras.values().filter(|extra| extra.pages.is_none()).map(|extra| extra.usable);
        let (len, shared) = (memory.len() as u64, lent.sum::<u64>());
        if !len.is_multiple_of(PAGE) || shared + len > MAX_SHARED {
            return Err(Fault::Host(format!("an emulator shares whole pages, and at most {MAX_SHARED} bytes")));
        }
        // SAFETY: the caller's promise.
        unsafe { self.add_extra(memory.as_ptr().cast(), len, Extra { usable: len, pages: None }) }.map_err(failure)
    }

    fn reserve(&mut self, bytes: u64) -> Option<Window> {
        let mut pages = MmapOptions::new().len(bytes.try_into().ok()?).no_reserve_swap().map_anon().ok()?;
        let host = pages.as_mut_ptr();
        // SAFETY: the map keeps the pages until they are released.
        let guest = unsafe { self.add_extra(host, bytes, Extra { usable: 0, pages: Some(pages) }) }.ok()?;
        Some(Window { guest, host })
    }

    fn commit(&mut self, start: u64, bytes: u64) -> Result<(), Fault> {
        self.uc.get_data_mut().map.extras.entry(start).and_modify(|extra| extra.usable = bytes);
        Ok(())
    }

    fn release(&mut self, start: u64) {
        let Some(Extra { pages: Some(pages), .. }) = self.uc.get_data_mut().map.extras.remove(&start) else { return };
        self.uc.mem_unmap(start, pages.len() as u64).and_then(|()| self.uc.ctl_flush_tlb()).expect("it is mapped");
        // Unmapping looks for code there, which counts as a fetch that was denied.
        self.uc.get_data_mut().denied = None;
        self.uc.get_data_mut().map.room.free(start).expect("it was allocated");
    }

    fn write_code(&mut self, address: u64, bytes: &[u8]) {
        self.uc.mem_write(address, bytes).expect("all of the code space is mapped");
        let map = &mut self.uc.get_data_mut().map;
        map.code_end = map.code_end.max((address + bytes.len() as u64).next_multiple_of(PAGE));
    }

    fn flush_code(&mut self, range: Range<u64>) {
        if self.has_run && !range.is_empty() {
            self.uc.ctl_remove_cache(range.start, range.end).expect("the range is not empty");
        }
        if let Some(tally) = &self.tally {
            tally.borrow_mut().code_changed();
        }
    }

    fn stub(&mut self, number: u32) -> Option<u64> {
        self.map().stub_address(number)
    }

    fn register(&self, reg: Reg, ty: Type) -> Datum {
        self.guest.register(&self.uc, reg, ty)
    }

    fn set_register(&mut self, reg: Reg, datum: Datum) {
        self.guest.set_register(&mut self.uc, reg, datum);
    }

    fn push_return(&mut self, address: u64) -> Result<(), Fault> {
        if let Some(link) = self.guest.link_register() {
            return self.uc.reg_write(link, address).map_err(failure);
        }
        let top = self.stack_pointer().wrapping_sub(self.target.word_bytes().into());
        self.set_stack_pointer(top);
        Ok(self.store(top, Datum::pointer(self.target, address))?)
    }

    fn pop_return(&mut self) -> Result<u64, Fault> {
        if let Some(link) = self.guest.link_register() {
            return self.uc.reg_read(link).map_err(failure);
        }
        let top = self.stack_pointer();
        let address = self.load(top, Type::pointer(self.target))?;
        self.set_stack_pointer(top + u64::from(self.target.word_bytes()));
        Ok(address.bits() as u64)
    }

    fn receive_result(&mut self, ty: Type) {
        self.guest.receive_result(&mut self.uc, ty);
    }

    fn deliver_result(&mut self, ty: Type) {
        self.guest.deliver_result(&mut self.uc, ty);
    }

    fn run(&mut self, pc: u64) -> Stop {
        if self.alarm.as_ref().is_some_and(Alarm::has_rung) {
            return Stop::Fault { pc, cause: Fault::Timeout };
        }
        self.has_run = true;
        let result = self.uc.emu_start(pc, 0, 0, 0);
        if let Some(mut model) = self.model() {
            model.leave();
        }
        if let Some(pc) = self.uc.get_data_mut().refused.take() {
            return Stop::Trap { pc };
        }
        let pc = self.guest.pc(&self.uc);
        match (self.uc.get_data_mut().denied.take(), result) {
            (Some((MemType::FETCH, _)), _) => match self.map().stub_at(pc) {
                Some(number) => Stop::Stub(number),
                None => Stop::Fault { pc, cause: MemoryFault::Execute(pc).into() },
            },
            (Some((access, page)), _) => {
                self.abandon_block(pc);
                Stop::Fault { pc, cause: self.diagnose(pc, access, page).unwrap_or_else(failure) }
            }
            (None, Err(uc_error::EXCEPTION | uc_error::INSN_INVALID)) => {
                let pc = self.guest.exception_pc(&self.uc);
                self.abandon_block(pc);
                Stop::Trap { pc }
            }
            (None, Err(error)) => Stop::Fault { pc, cause: failure(error) },
            // Only the alarm ends a run without an error.
            (None, Ok(())) => Stop::Fault { pc, cause: Fault::Timeout },
        }
    }

    fn recover(&mut self) {
        // The register API cannot clear PowerPC's overflow flags, or x86's memory of the last exception.
        self.uc.context_restore(&self.pristine).expect("the context is this CPU's own");
    }

    fn set_timeout(&mut self, limit: Option<Duration>) -> Result<(), Fault> {
        let cpu = Interrupter(self.uc.get_handle());
        self.alarm = limit.map(|limit| Alarm::set(limit, move || cpu.interrupt())).transpose()?;
        Ok(())
    }

    fn start_counting(&mut self) -> Result<(), Fault> {
        if self.tally.is_some() {
            return Ok(());
        }
        let tally = Rc::new(RefCell::new(Tally::new(decoder(self.target))));
        let shared = tally.clone();
        let enter = move |uc: &mut Unicorn<Hooked>, start, len| {
            shared.borrow_mut().enter(uc, start..start + u64::from(len));
        };
        self.uc.add_block_hook(1, 0, enter).map_err(failure)?;
        if self.has_run {
            // A hook is compiled into translations, so the ones from before lack it.
            let code = self.layout().code.clone();
            self.uc.ctl_remove_cache(code.start, code.end).map_err(failure)?;
        }
        self.tally = Some(tally);
        Ok(())
    }

    fn start_modelling(&mut self) -> Result<(), Fault> {
        self.start_counting()?;
        if let Some(mut tally) =
            self.tally.as_ref().map(|tally| tally.borrow_mut()).filter(|tally| tally.model.is_none())
        {
            tally.model = Model::new(self.target.cpu()).map(|model| model.reading(self.target.endian()));
        }
        Ok(())
    }

    fn model(&self) -> Option<RefMut<'_, Model>> {
        RefMut::filter_map(self.tally.as_ref()?.borrow_mut(), |tally| tally.model.as_mut()).ok()
    }

    fn counters(&self) -> Option<Counters> {
        self.tally.as_ref().map(|tally| tally.borrow().total)
    }
}
