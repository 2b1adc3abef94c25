//! Code memory in this process, for a client that runs the code itself.

use core::ops::Range;
use std::io;
use std::path::Path;

use super::CodeSpace;
use crate::machine::native::Space;

/// Executable memory on x86-64 or PowerPC Linux, whose code any thread may call while another patches it. It has 256 MiB,
/// or 32 on a 32-bit host.
///
/// It is mapped twice, so no page is both writable and executable, and a patch needs no system call.
pub struct NativeSpace(Space);

impl NativeSpace {
    /// Reserves the addresses. Pages are taken as they are written.
    pub fn new() -> io::Result<NativeSpace> {
        Space::for_code().map(NativeSpace)
    }

    /// As [`Jit::start_perf_map`](super::Jit::start_perf_map).
    pub fn start_perf_map(&mut self, path: Option<&Path>) -> io::Result<()> {
        self.0.perf_map.start(path)
    }
}

impl CodeSpace for NativeSpace {
    fn range(&self) -> Range<u64> {
        self.0.layout.code.clone()
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.0.read_text(address, bytes);
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.0.write_text(address, bytes).expect("the stubs could be made executable, so the code can");
    }

    fn flush(&mut self, range: Range<u64>) {
        self.0.flush(range).expect("the stubs could be flushed, so the code can");
    }

    fn announce(&mut self, name: &str, range: Range<u64>) {
        self.0.perf_map.add(name, range);
    }
}
