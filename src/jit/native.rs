//! Code memory in this process, for a client that runs the code itself.

use core::ops::Range;
use std::io;
use std::path::Path;

use super::CodeSpace;
use crate::machine::native::Space;

/// 256 MiB of executable memory on x86-64 Linux, whose code any thread may call while another patches it.
///
/// It is mapped twice, so no page is both writable and executable, and a patch needs no system call.
pub struct NativeSpace(Space);

impl NativeSpace {
    /// Reserves the addresses. Pages are taken as they are written.
    pub fn new() -> io::Result<NativeSpace> {
        Space::new().map(NativeSpace)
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

    /// x86 keeps its instruction caches coherent, and its stores in order.
    fn flush(&mut self, _: Range<u64>) {}

    fn announce(&mut self, name: &str, range: Range<u64>) {
        self.0.perf_map.add(name, range);
    }
}
