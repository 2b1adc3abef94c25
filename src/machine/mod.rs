//! Where code runs. An engine only executes: host calls and exits come back to the caller of `run` as stops.

mod alarm;
mod fork;
#[cfg(native_engine)]
#[allow(unsafe_code, reason = "it maps code, runs it and takes its signals")]
pub(crate) mod native;
#[cfg(any(feature = "unicorn", all(native_engine, not(target_arch = "x86_64"))))]
mod single;
#[cfg(feature = "unicorn")]
#[allow(unsafe_code, reason = "it stops Unicorn from another thread, and lends it the host's memory")]
mod unicorn;

use alloc::boxed::Box;
use core::cell::RefMut;
use core::ops::Range;
use core::ptr::NonNull;
use core::time::Duration;

use crate::lir::{Datum, Type};
use crate::runtime::{Counters, Fault, Memory, MemoryFault};
use crate::target::{Reg, Target};
use crate::timing::Model;

/// An engine that emulates `target`.
pub(crate) fn emulated(target: Target) -> Result<Box<dyn Engine>, Fault> {
    #[cfg(feature = "unicorn")]
    return Ok(Box::new(unicorn::Emulator::new(target)?));
    #[cfg(not(feature = "unicorn"))]
    Err(Fault::Host(alloc::format!("this build cannot emulate {target}; turn on the `unicorn` feature")))
}

/// The engine that uses the host's own CPU.
#[cfg_attr(not(native_engine), allow(unused_variables, reason = "there is no engine to pin registers of"))]
pub(crate) fn native(pins: usize) -> Result<Box<dyn Engine>, Fault> {
    #[cfg(native_engine)]
    return native::open(pins);
    #[cfg(not(native_engine))]
    Err(Fault::Host(match Target::host() {
        Some(_) => "this build has no native engine; turn on the `native` feature".into(),
        None => {
            use std::env::consts::{ARCH, OS};
            alloc::format!("the native engine needs x86-64 or PowerPC Linux, and this is {ARCH} {OS}")
        }
    }))
}

/// The guest addresses that an engine sets aside.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// Generated code may read and execute these, but not write them.
    pub code: Range<u64>,
    pub heap: Range<u64>,
    pub stack: Range<u64>,
}

/// Where code sees some memory, and where the host does.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub guest: u64,
    pub host: *mut u8,
}

/// Why an engine handed control back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Code called or jumped to the stub with this number.
    Stub(u32),
    /// The CPU would not go past the instruction at `pc`.
    Trap { pc: u64 },
    /// A memory fault, stack overflow or timeout.
    Fault { pc: u64, cause: Fault },
}

/// Gives where to go on after a fault at an address, if anywhere. It may patch code, through the function that it is given.
pub(crate) type Recover<'a> = dyn Fn(u64, &mut dyn FnMut(u64, &[u8])) -> Option<u64> + 'a;

/// A CPU with its memory, whose registers can be read and set whenever it is stopped.
pub(crate) trait Engine: Memory {
    fn layout(&self) -> &Layout;

    /// Makes the heap usable up to `end`. It never shrinks.
    fn grow_heap(&mut self, end: u64) -> Result<(), Fault>;

    /// The address at which code sees the host's `memory`.
    ///
    /// # Safety
    /// As for `Jit::share`.
    #[allow(unsafe_code, reason = "the guest gets the host's memory")]
    unsafe fn share(&mut self, memory: NonNull<[u8]>) -> Result<u64, Fault> {
        Ok(memory.as_ptr().expose_provenance() as u64)
    }

    /// Sets aside `bytes` addresses, which is a multiple of a page. Each access there faults until it is committed.
    fn reserve(&mut self, bytes: u64) -> Option<Window>;

    /// Makes the first `bytes` of the reservation at `start` usable. They are zero at first.
    fn commit(&mut self, start: u64, bytes: u64) -> Result<(), Fault>;

    /// Gives back the reservation at `start`.
    fn release(&mut self, start: u64);

    /// Writes inside [`Layout::code`].
    fn write_code(&mut self, address: u64, bytes: &[u8]);

    /// Makes what was written to `range` the code that runs next.
    fn flush_code(&mut self, range: Range<u64>);

    /// Whether code runs on the host's own CPU, at the host's addresses.
    #[cfg(native_engine)]
    fn is_native(&self) -> bool {
        false
    }

    /// The address at which code stops with [`Stop::Stub`], unless there cannot be so many.
    fn stub(&mut self, number: u32) -> Option<u64>;

    /// What `reg` holds, as a value that travels whole in it.
    fn register(&self, reg: Reg, ty: Type) -> Datum;

    fn set_register(&mut self, reg: Reg, datum: Datum);

    /// Leaves `address` where a call instruction would, which may move the stack pointer.
    fn push_return(&mut self, address: u64) -> Result<(), Fault>;

    /// Takes the address that a return instruction would.
    fn pop_return(&mut self) -> Result<u64, Fault>;

    /// Moves a returned value to the register that the ABI's row names, if it travels elsewhere. Only cdecl's floats
    /// do, on the x87 stack.
    fn receive_result(&mut self, _: Type) {}

    /// The reverse, for a value that the host returns.
    fn deliver_result(&mut self, _: Type) {}

    /// Executes from `pc` until the next stop.
    fn run(&mut self, pc: u64) -> Stop;

    /// The same, going on after each bad load or store that `recover` knows.
    fn run_recovering(&mut self, mut pc: u64, recover: &Recover<'_>) -> Stop {
        loop {
            let stop = self.run(pc);
            let mut patch = |address: u64, bytes: &[u8]| {
                self.write_code(address, bytes);
                self.flush_code(address..address + bytes.len() as u64);
            };
            let landing = match stop {
                Stop::Fault { cause: Fault::Memory(MemoryFault::Execute(_)), .. } => None,
                Stop::Fault { pc, cause: Fault::Memory(_) | Fault::StackOverflow } => recover(pc, &mut patch),
                _ => None,
            };
            let Some(landing) = landing else { return stop };
            pc = landing;
        }
    }

    /// Clears what code that stopped halfway may have left in the CPU. Every register is lost.
    fn recover(&mut self);

    /// Makes every run end in [`Fault::Timeout`] once `limit` has passed from now.
    fn set_timeout(&mut self, limit: Option<Duration>) -> Result<(), Fault>;

    /// Counts what runs from now on.
    fn start_counting(&mut self) -> Result<(), Fault>;

    /// Counts, and also puts what runs through the CPU's timing model, if it has one.
    fn start_modelling(&mut self) -> Result<(), Fault> {
        self.start_counting()
    }

    fn model(&self) -> Option<RefMut<'_, Model>> {
        None
    }

    /// The totals so far, if counting has started.
    fn counters(&self) -> Option<Counters>;
}
