//! The engine's part of the address space: stubs, code, heap, a gap and the stack, in that order.
//!
//! Stubs and code are mapped twice, once to execute and once to write, so no page is ever both and a patch needs no
//! system call.

use core::ffi::c_int;
use core::ops::Range;
use core::ptr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};
use libc::{PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE};

use super::cpu::{self, INVALID};
use super::perf::PerfMap;
use crate::machine::Layout;
use crate::runtime::write_code;

const IS_WIDE: bool = cfg!(target_pointer_width = "64");
const STUB_BYTES: u64 = if IS_WIDE { 16 << 20 } else { 1 << 20 };
const CODE_BYTES: u64 = if IS_WIDE { 256 << 20 } else { 32 << 20 };
const HEAP_BYTES: u64 = if IS_WIDE { 1 << 30 } else { 128 << 20 };
/// Frames have no probes, so the gap is larger than any frame, as far as the address space allows.
const GAP_BYTES: u64 = if IS_WIDE { 2 << 30 } else { 64 << 20 };
const STACK_BYTES: u64 = if IS_WIDE { 64 << 20 } else { 16 << 20 };

fn page() -> u64 {
    // SAFETY: this only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Code and heap are opened several pages at a time, to save system calls.
fn next_step(address: u64) -> u64 {
    address.next_multiple_of(4 * page())
}

/// Pages that are unmapped when this is dropped.
pub(super) struct Mapping(pub Range<u64>);

impl Mapping {
    pub fn anonymous(len: u64, protection: c_int) -> io::Result<Mapping> {
        Mapping::new(len, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1)
    }

    fn new(len: u64, protection: c_int, flags: c_int, file: c_int) -> io::Result<Mapping> {
        // SAFETY: the kernel chooses addresses that nothing uses.
        let start = unsafe { libc::mmap(ptr::null_mut(), len as usize, protection, flags, file, 0) };
        check(start != libc::MAP_FAILED).map(|()| Mapping(start as u64..start as u64 + len))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own, and no Rust reference points into them.
        unsafe { libc::munmap(self.0.start as _, (self.0.end - self.0.start) as usize) };
    }
}

pub(super) fn check(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
/// `range` must be part of a [`Space`] that is still mapped.
unsafe fn protect(range: &Range<u64>, protection: c_int) -> io::Result<()> {
    // qemu-user refuses an empty range.
    if range.is_empty() {
        return Ok(());
    }
    // SAFETY: no Rust reference points into a `Space`.
    check(unsafe { libc::mprotect(range.start as _, (range.end - range.start) as usize, protection) } == 0)
}

pub(crate) struct Space {
    pub layout: Layout,
    pub stubs: Range<u64>,
    pub perf_map: PerfMap,
    /// The writable view of the stubs and code.
    mirror: Mapping,
    /// Only this much of the code can be executed.
    code_end: u64,
    /// Only this much of the heap can be used.
    heap_end: u64,
    /// An emulator runs this program, and must be told of each change to the code.
    is_emulated: bool,
    _whole: Mapping,
}

impl Space {
    pub fn new() -> io::Result<Space> {
        Space::of([STUB_BYTES, CODE_BYTES, HEAP_BYTES, GAP_BYTES, STACK_BYTES, page()])
    }

    /// One with no heap and no stack.
    pub fn for_code() -> io::Result<Space> {
        Space::of([page(), CODE_BYTES, 0, 0, 0, 0])
    }

    fn of(sizes: [u64; 6]) -> io::Result<Space> {
        let whole = Mapping::anonymous(sizes.iter().sum(), PROT_NONE)?;
        let mut end = whole.0.start;
        let [stubs, code, heap, _, stack, _] = sizes.map(|size| {
            end += size;
            end - size..end
        });

        // SAFETY: the name is a C string, and nothing else owns the new descriptor.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"ppcjit".as_ptr(), libc::MFD_CLOEXEC);
            check(descriptor >= 0)?;
            File::from_raw_fd(descriptor)
        };
        let len = code.end - stubs.start;
        file.set_len(len)?;
        let mirror = Mapping::new(len, PROT_READ | PROT_WRITE, MAP_SHARED, file.as_raw_fd())?;
        // SAFETY: all of these pages are in `whole`, which nothing uses yet.
        unsafe {
            let view = libc::mmap(stubs.start as _, len as _, PROT_NONE, MAP_SHARED | MAP_FIXED, file.as_raw_fd(), 0);
            check(view != libc::MAP_FAILED)?;
            protect(&stubs, PROT_READ | PROT_EXEC)?;
            protect(&stack, PROT_READ | PROT_WRITE)?;
        }
        let (code_end, heap_end) = (code.start, heap.start);
        let mut space = Space {
            layout: Layout { code, heap, stack },
            stubs,
            perf_map: PerfMap::default(),
            mirror,
            code_end,
            heap_end,
            is_emulated: false,
            _whole: whole,
        };
        space.is_emulated = !cpu::flush_is_enough(&mut space)?;
        Ok(space)
    }

    /// The stubs and the code.
    pub fn text(&self) -> Range<u64> {
        self.stubs.start..self.layout.code.end
    }

    /// Whether the `len` bytes at `address` are all in the stack, or all in the usable heap.
    pub fn holds_data(&self, address: u64, len: usize) -> bool {
        let holds = |range: &Range<u64>| range.contains(&address) && range.end - address >= len as u64;
        holds(&self.layout.stack) || holds(&(self.layout.heap.start..self.heap_end))
    }

    pub fn grow_heap(&mut self, end: u64) -> io::Result<()> {
        if end > self.heap_end {
            let end = next_step(end).min(self.layout.heap.end);
            // SAFETY: the range is in the heap.
            unsafe { protect(&(self.heap_end..end), PROT_READ | PROT_WRITE)? };
            self.heap_end = end;
        }
        Ok(())
    }

    /// Writes stubs or code. An aligned word is one store, so a CPU that runs it sees all or none of it.
    pub fn write_text(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let end = address.saturating_add(bytes.len() as u64);
        assert!(self.text().start <= address && end <= self.text().end, "the write is outside the code");
        if end > self.code_end {
            self.open_code(address..end)?;
        }
        // SAFETY: the mirror has these bytes, and no Rust reference points into it.
        unsafe { write_code(self.writable(address), bytes) };
        Ok(())
    }

    /// Makes what was written to `range` the code that runs.
    pub fn flush(&mut self, range: Range<u64>) -> io::Result<()> {
        let range = range.start.max(self.stubs.start)..range.end.min(self.code_end);
        if range.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is in the stubs, or in code that has been opened.
        unsafe {
            cpu::flush(range.clone());
            if self.is_emulated {
                // qemu drops its translations of a page that becomes writable. Other threads may go on running it.
                let pages = range.start - range.start % page()..range.end;
                protect(&pages, PROT_READ | PROT_WRITE | PROT_EXEC)?;
                protect(&pages, PROT_READ | PROT_EXEC)?;
            }
        }
        Ok(())
    }

    pub fn write_stub(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_text(address, bytes)?;
        self.flush(address..address + bytes.len() as u64)
    }

    pub fn read_text(&self, address: u64, bytes: &mut [u8]) {
        let inside = self.text().contains(&address) && bytes.len() as u64 <= self.text().end - address;
        assert!(inside || bytes.is_empty(), "the read is outside the code");
        // SAFETY: the mirror has these bytes, and only `write_text` changes them.
        bytes.iter_mut().zip(address..).for_each(|(byte, address)| *byte = unsafe { *self.writable(address) });
    }

    fn writable(&self, address: u64) -> *mut u8 {
        (self.mirror.0.start + (address - self.stubs.start)) as _
    }

    fn open_code(&mut self, wanted: Range<u64>) -> io::Result<()> {
        let start = (wanted.start - wanted.start % page()).max(self.code_end);
        let end = next_step(wanted.end).min(self.layout.code.end);
        // SAFETY: both ranges are in the code, past all that has been written.
        unsafe {
            self.writable(start).write_bytes(INVALID, (end - start) as usize);
            protect(&(self.code_end..end), PROT_READ | PROT_EXEC)?;
        }
        self.code_end = end;
        Ok(())
    }

    /// Gives a function that makes the code fault at its next instruction, whichever thread calls it. So loops need no
    /// checks, and no signal disturbs a host function.
    ///
    /// # Safety
    /// It must not be called after this space is dropped.
    pub unsafe fn freezer(&self) -> impl Fn() + Send + use<> {
        let code = self.layout.code.clone();
        // SAFETY: the caller's promise. After a failure the alarm tries again.
        move || drop(unsafe { protect(&code, PROT_READ) })
    }

    /// Undoes the work of a [`freezer`](Self::freezer).
    pub fn thaw(&mut self) -> io::Result<()> {
        // SAFETY: the range is in the code.
        unsafe { protect(&(self.layout.code.start..self.code_end), PROT_READ | PROT_EXEC) }
    }
}
