//! The engine that runs code on the host's own CPU, under x86-64 or PowerPC Linux.
//!
//! Generated code is a coroutine with a stack of its own, so a trap or an overflow has no Rust frames to unwind.
//! Guest addresses are the host's, so the client answers for what its code and its pointers touch.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "ppc.rs")]
mod cpu;
mod freezer;
mod mapping;
mod perf;
mod signals;
mod space;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
mod text;

use alloc::boxed::Box;
use alloc::format;
use alloc::sync::Arc;
use core::cell::UnsafeCell;
use core::ops::Range;
use core::ptr;
use core::time::Duration;
use std::io;
use std::rc::Rc;

use self::cpu::{Context, GATE_BYTES, STUB_BYTES, try_copy};
use self::freezer::Freezer;
pub(crate) use self::perf::PerfMap;
use self::signals::{Catcher, Caught};
pub(crate) use self::space::CODE_BYTES;
use self::space::Space;
pub(crate) use self::text::Text;
use super::alarm::Alarm;
use super::{Engine, Layout, Recover, Stop, Window};
use crate::lir::{Datum, Type};
use crate::runtime::{Counters, Fault, Memory, MemoryFault};
use crate::target::{Reg, Target};

const STACK_POINTER: Reg = Target::of_build().expect("the engine is built only for a target").abi_spec().stack_pointer;
/// How far below the stack pointer code may reach.
const BELOW_STACK: u64 = 0x1000;

pub(super) struct Native {
    target: Target,
    alarm: Option<Alarm>,
    freezer: Arc<Freezer>,
    space: Space,
    /// The gate holds its address, so it is shared and never moves. An `Rc` also keeps the engine on the thread that
    /// its catcher was made for.
    context: Rc<UnsafeCell<Context>>,
    catcher: Catcher,
    stubs_written: u32,
    /// The rounding mode of the code while it is stopped, as the CPU numbers it. Rust must run in its own.
    rounding: u32,
}

fn failure(error: io::Error) -> Fault {
    Fault::Host(format!("the native engine failed: {error}"))
}

pub(super) fn open(pins: usize) -> Result<Box<dyn Engine>, Fault> {
    let mut native = Native::new().map_err(failure)?;
    native.target = native.target.with_pins(pins).map_err(|error| failure(io::Error::other(error)))?;
    Ok(Box::new(native))
}

impl Native {
    fn new() -> io::Result<Native> {
        let (mut space, context) = (Space::new()?, Rc::new(UnsafeCell::default()));
        let gate = space.stubs.range().start;
        space.stubs.write_and_flush(gate, &cpu::gate(context.get()))?;
        let freezer = Arc::new(Freezer::new(space.code.range()));
        let catcher = Catcher::new(&space, gate, freezer.clone())?;
        let target = Target::detect().map_err(io::Error::other)?;
        Ok(Native { target, alarm: None, freezer, space, context, catcher, stubs_written: 0, rounding: 0 })
    }

    fn context(&self) -> &Context {
        // SAFETY: it changes only while `self` is borrowed mutably.
        unsafe { &*self.context.get() }
    }

    fn context_mut(&mut self) -> &mut Context {
        // SAFETY: no code is running, and the `Rc` is never cloned.
        unsafe { &mut *self.context.get() }
    }

    fn stack_pointer(&self) -> u64 {
        self.register(STACK_POINTER, Type::pointer(self.target)).bits() as u64
    }

    fn stub_address(&self, number: u32) -> u64 {
        self.space.stubs.range().start + GATE_BYTES + u64::from(number) * STUB_BYTES
    }

    #[inline]
    fn resume(&mut self, pc: u64, recover: &Recover<'_>) -> Result<u64, Caught> {
        let (context, code) = (self.context.get(), &mut self.space.code);
        // A patch that fails leaves the access to fault again.
        let mut recover = |pc| recover(pc, &mut |address, bytes| _ = code.write_and_flush(address, bytes));
        let rounding = &mut self.rounding;
        // SAFETY: the context is this space's, its stack pointer is in the space, and the client answers for the code.
        // The host does no arithmetic in the code's mode.
        self.catcher.watch(&mut recover, || unsafe {
            let own = cpu::exchange_rounding(*rounding);
            let reason = cpu::resume(context, pc);
            *rounding = cpu::exchange_rounding(own);
            reason
        })
    }

    #[inline]
    fn stop(&self, result: Result<u64, Caught>) -> Stop {
        result.map_or_else(|caught| self.diagnose(caught), |number| Stop::Stub(number as u32))
    }

    fn run_timed(&mut self, pc: u64, recover: &Recover<'_>) -> Stop {
        // Every tick may find the thread in a host function, where it freezes nothing.
        if self.alarm.as_ref().is_some_and(Alarm::has_rung) && self.space.layout.code.contains(&pc) {
            return Stop::Fault { pc, cause: Fault::Timeout };
        }
        let freezer = self.freezer.clone();
        // SAFETY: the freezer is this space's.
        let (result, was_frozen) = unsafe { freezer.allow(|| self.resume(pc, recover)) };
        if was_frozen && let Err(error) = self.space.code.thaw() {
            return Stop::Fault { pc, cause: failure(error) };
        }
        match result {
            Err(Caught { pc, fault: Some(_) }) if was_frozen => Stop::Fault { pc, cause: Fault::Timeout },
            result => self.stop(result),
        }
    }

    #[cold]
    fn diagnose(&self, Caught { pc, fault }: Caught) -> Stop {
        let Layout { heap, stack, .. } = &self.space.layout;
        let cause = match fault.map(|fault| cpu::refine(&self.space, pc, fault)) {
            None => return Stop::Trap { pc },
            Some(MemoryFault::Read(address) | MemoryFault::Write(address))
                if (heap.end..stack.start).contains(&address)
                    && (address + BELOW_STACK >= self.stack_pointer() || cpu::opens_frame(&self.space, pc)) =>
            {
                Fault::StackOverflow
            }
            Some(fault) => fault.into(),
        };
        Stop::Fault { pc, cause }
    }

    /// Copies between the host's buffer and the guest's `address`, which is `to` or `from`. Gives the first address
    /// that could not be reached.
    ///
    /// # Safety
    /// The other pointer must be valid for `len` bytes.
    #[inline]
    unsafe fn copy(&self, address: u64, to: *mut u8, from: *const u8, len: usize) -> Result<(), u64> {
        if self.space.holds_data(address, len) {
            // SAFETY: the guest's bytes are mapped, and no Rust reference points to them.
            unsafe { ptr::copy(from, to, len) };
            return Ok(());
        }
        if usize::try_from(address).is_err() && len != 0 {
            return Err(address);
        }
        // SAFETY: there is a catcher, and the client answers for addresses of its own.
        unsafe { try_copy(to, from, len) }.map_err(|fault| fault.max(address))
    }
}

impl Memory for Native {
    fn target(&self) -> Target {
        self.target
    }

    #[inline]
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault> {
        // SAFETY: the slice is valid for its length.
        unsafe { self.copy(address, bytes.as_mut_ptr(), address as _, bytes.len()) }.map_err(MemoryFault::Read)
    }

    #[inline]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        // SAFETY: the slice is valid for its length.
        unsafe { self.copy(address, address as _, bytes.as_ptr(), bytes.len()) }.map_err(MemoryFault::Write)
    }
}

impl Engine for Native {
    fn layout(&self) -> &Layout {
        &self.space.layout
    }

    fn grow_heap(&mut self, end: u64) -> Result<(), Fault> {
        self.space.grow_heap(end).map_err(failure)
    }

    fn reserve(&mut self, bytes: u64) -> Option<Window> {
        let guest = self.space.reserve(bytes).ok()?;
        Some(Window { guest, host: ptr::with_exposed_provenance_mut(guest as usize) })
    }

    fn commit(&mut self, start: u64, bytes: u64) -> Result<(), Fault> {
        self.space.commit(start, bytes).map_err(failure)
    }

    fn release(&mut self, start: u64) {
        self.space.release(start);
    }

    fn write_code(&mut self, address: u64, bytes: &[u8]) {
        self.space.code.write(address, bytes).expect("the kernel has memory for the code");
    }

    fn flush_code(&mut self, range: Range<u64>) {
        self.space.code.flush(range);
    }

    fn is_native(&self) -> bool {
        true
    }

    fn stub(&mut self, number: u32) -> Option<u64> {
        let Range { start: gate, end } = self.space.stubs.range();
        let address = Some(self.stub_address(number)).filter(|&address| address < end)?;
        while self.stubs_written <= number {
            let next = self.stub_address(self.stubs_written);
            self.space.stubs.write_and_flush(next, &cpu::stub(self.stubs_written, next, gate)).ok()?;
            self.stubs_written += 1;
        }
        Some(address)
    }

    fn register(&self, reg: Reg, ty: Type) -> Datum {
        self.context().register(reg, ty)
    }

    fn set_register(&mut self, reg: Reg, datum: Datum) {
        self.context_mut().set_register(reg, datum);
    }

    fn push_return(&mut self, address: u64) -> Result<(), Fault> {
        if let Some(link) = self.context_mut().link_register() {
            *link = address as usize;
            return Ok(());
        }
        let top = self.stack_pointer().wrapping_sub(8);
        self.write(top, &address.to_le_bytes())?;
        self.set_register(STACK_POINTER, Datum::I64(top as i64));
        Ok(())
    }

    fn pop_return(&mut self) -> Result<u64, Fault> {
        if let Some(&mut link) = self.context_mut().link_register() {
            return Ok(link as u64);
        }
        let (top, mut bytes) = (self.stack_pointer(), [0; 8]);
        self.read(top, &mut bytes)?;
        self.set_register(STACK_POINTER, Datum::I64(top as i64 + 8));
        Ok(u64::from_le_bytes(bytes))
    }

    fn run(&mut self, pc: u64) -> Stop {
        self.run_recovering(pc, &|_, _| None)
    }

    /// The signal handler does it, since a stop keeps only the registers that a call would.
    fn run_recovering(&mut self, pc: u64, recover: &Recover<'_>) -> Stop {
        if self.alarm.is_some() {
            return self.run_timed(pc, recover);
        }
        let result = self.resume(pc, recover);
        self.stop(result)
    }

    /// No state outlasts a stop, since generated code changes no mode, and allows for PowerPC's sticky overflow flag.
    fn recover(&mut self) {
        self.rounding = 0;
    }

    fn set_timeout(&mut self, limit: Option<Duration>) -> Result<(), Fault> {
        self.alarm = None;
        if let Some(limit) = limit {
            let freezer = self.freezer.clone();
            self.alarm = Some(Alarm::set(limit, move || freezer.freeze())?);
        }
        Ok(())
    }

    fn start_counting(&mut self) -> Result<(), Fault> {
        Err(Fault::Host("the native engine cannot count instructions".into()))
    }

    fn counters(&self) -> Option<Counters> {
        None
    }
}
