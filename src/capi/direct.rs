//! A direct session: a bare code cache, whose functions the client calls through pointers.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::c_void;
use core::ops::Range;
use core::{mem, ptr};

use super::code::{FunctionHandle, Pointer};
use super::data::{CDatum, EventKind, Report, give, required};
use super::registry::{Session, SessionHandle, with_session, with_state};
use super::session::{Machine, State};
use super::status::{Failure, Fallible, Status};
use crate::jit::{CodeCache, CodeSpace, Executor, RawSpace, Unlinked};
use crate::lir::{Access, Builder, Convention, Datum, GlobalUse, Op, Signature, Type};
use crate::runtime::Fault;
use crate::{OptLevel, Options, Target};

/// Makes the `length` bytes just written for `address` the code that runs there.
pub type Flush = Option<unsafe extern "C" fn(user: *mut c_void, address: *mut c_void, length: usize)>;

pub struct Direct {
    pub cache: CodeCache<Box<dyn CodeSpace>>,
    /// It is always inside, except during `ppcjit_reclaim`.
    executor: Executor,
    /// For each result and convention, the address of a function that returns `result`. They are made at the start, since
    /// an event has no way to fail.
    returners: Vec<(Signature, u64)>,
    shared: Box<Shared>,
}

/// What generated code holds the address of.
struct Shared {
    session: SessionHandle,
    result: Cell<CDatum>,
}

impl State {
    fn start_direct(&mut self, space: Box<dyn CodeSpace>) -> Fallible {
        let target = self.target;
        if Target::of_build().is_none_or(|own| (own.arch(), own.abi()) != (target.arch(), target.abi())) {
            return Err(Status::Misuse.because(format!("this program cannot call code for {target}")));
        }
        let shared = Box::new(Shared { session: self.handle, result: CDatum::ZERO.into() });
        let (callback, context) = (serve as *const () as u64, &raw const *shared as u64);
        let mut cache = CodeCache::with_callback(space, target, callback, context)?;
        let mut returners = Vec::new();
        for result in Type::ALL.iter().copied().map(Some).chain([None]) {
            for &convention in Convention::ALL {
                let signature = Signature::new(&[], result).with_convention(convention);
                let mut b = Builder::new(&format!("return.{}", returners.len()), signature.clone(), target);
                let cell = b.address(shared.result.as_ptr() as u64);
                let value = result.map(|ty| b.load(Op::Load, ty, cell, Access::at(0)));
                b.ret(value);
                // If the target lacks the type, no code can want it.
                let Ok(code) = self.compiler.compile(&b.finish()?, target, &Options::new(OptLevel::O1)) else {
                    continue;
                };
                let id = cache.install(code)?;
                returners.extend(cache.address(id).map(|address| (signature, address)));
            }
        }
        let mut executor = cache.executor();
        mem::forget(executor.enter());
        self.machine = Machine::Direct(Box::new(Direct { cache, executor, returners, shared }));
        Ok(())
    }

    fn direct(&mut self) -> Fallible<&mut Direct> {
        match &mut self.machine {
            Machine::Direct(direct) => Ok(direct),
            _ => Err(Status::Misuse.because("only a direct session can do this")),
        }
    }
}

/// The cache's callback. With no way to report a bug to the code that called it, a panic here ends the process.
extern "C" fn serve(context: usize, key: usize, saved: usize) -> usize {
    // SAFETY: this is the context that the cache was given, and lives as long as its code.
    let session = Session::of(unsafe { (*(context as *const Shared)).session });
    let session = session.expect("no code runs after its session is deleted");
    go_on(&session, key as u64, saved as u64).expect("code comes here from its own cells, and not from a flush")
        as usize
}

/// Serves an event, and gives the address to go on at.
fn go_on(session: &Session, key: u64, saved: u64) -> Option<u64> {
    let mut state = session.state().ok()?;
    let State { machine: Machine::Direct(direct), functions, handler: (handler, user), .. } = &mut *state else {
        return None;
    };
    // SAFETY: the cache asks only for what its handler left on this thread's stack.
    let read = |from: u64, to: &mut [u8]| unsafe { ptr::copy(from as usize as *const u8, to.as_mut_ptr(), to.len()) };
    let values = direct.cache.passed(key, saved, read)?;
    let function = functions.handle(direct.cache.locate(key)?.fragment);
    let unlinked = direct.cache.unlinked(key)?;
    let (Unlinked::Exit { signature, .. } | Unlinked::Call { signature, .. } | Unlinked::Global { signature, .. }) =
        unlinked;
    let ending = |signature: &Signature| (signature.result(), signature.convention());
    let (wanted, mut result) = (ending(signature), CDatum::ZERO);
    let returner = direct.returners.iter().find(|(signature, _)| ending(signature) == wanted)?.1;
    let note = |failure: Failure| _ = session.attempt(|_| Err::<(), _>(failure));
    let report = match unlinked {
        Unlinked::Exit { exit, .. } => {
            result = CDatum::after_exit(exit.number, wanted.0);
            Report::exit(function, exit.number, exit.case, &values)
        }
        Unlinked::Call { name, .. } => {
            note(Fault::UnknownFunction(name.into()).into());
            Report::call(EventKind::Call, function, name, &values)
        }
        Unlinked::Global { name, usage: GlobalUse::Put, .. } => {
            direct.cache.put_global(&String::from(name), values[0].bits() as u64);
            return Some(returner);
        }
        Unlinked::Global { name, usage: GlobalUse::Get, .. } => {
            direct.shared.result.set(Datum::from_bits(wanted.0?, direct.cache.get_global(name).into()).into());
            return Some(direct.cache.link_global(key).unwrap_or(returner));
        }
        Unlinked::Global { name, .. } => {
            let report = Report::call(EventKind::Global, function, name, &values);
            match direct.cache.link_global(key) {
                Ok(entry) => return Some(entry),
                Err(fault) => note(fault.into()),
            }
            report
        }
    };
    let (handler, user) = (*handler, *user);
    drop(state);
    // SAFETY: the client's promise.
    let chosen = handler.map_or(0, |handler| unsafe { handler(user, &report.event, &mut result) });
    let mut state = session.state().ok()?;
    state.direct().ok()?.shared.result.set(result);
    let mut entry = || match state.continuation(chosen, &values)? {
        signature if ending(signature) == wanted => state.address(chosen),
        signature => Err(Status::Misuse.because(format!("the handler's function {signature} ends in another way"))),
    };
    Some(if chosen == 0 { returner } else { entry().map_err(note).unwrap_or(returner) })
}

/// Starts a direct session in memory that the library maps and flushes. It needs Linux.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_start_direct(session: SessionHandle) -> Status {
    with_session(session, |state| {
        state.check_unstarted()?;
        #[cfg(native_engine)]
        return state.start_direct(Box::new(crate::jit::NativeSpace::new().map_err(|e| Status::System.because(e))?));
        #[cfg(not(native_engine))]
        Err(Status::System.because("this build has no code memory of its own; use ppcjit_start_direct_in"))
    })
}

/// Starts a direct session in `length` bytes of the client's, which it writes at `writable` and runs at `executable`.
/// Those may be one address, and are aligned to 16. `flush` is called after each write, and on x86 may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_start_direct_in(
    session: SessionHandle,
    writable: *mut c_void,
    executable: *mut c_void,
    length: usize,
    flush: Flush,
    user: *mut c_void,
) -> Status {
    with_session(session, |state| {
        state.check_unstarted()?;
        let is_usable = |start: usize| start != 0 && start.is_multiple_of(16) && start.checked_add(length).is_some();
        if !is_usable(writable as usize) || !is_usable(executable as usize) {
            return Err(Status::Misuse.because("the code memory is null, is not aligned to 16, or wraps round"));
        }
        if state.target.arch().is_power_pc() {
            required(flush, "flush")?;
        }
        let range = executable as u64..executable as u64 + length as u64;
        // SAFETY: the client's promise.
        let flush = move |written: Range<u64>| unsafe {
            flush.inspect(|flush| flush(user, written.start as usize as _, (written.end - written.start) as usize));
        };
        // SAFETY: the same.
        state.start_direct(Box::new(unsafe { RawSpace::new(writable.cast(), range, flush) }))
    })
}

/// A function of a direct session, in the C convention, as a pointer that is good until it is freed. Nothing catches its
/// traps and faults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_function_pointer(function: FunctionHandle, pointer: *mut Pointer) -> Status {
    // SAFETY: the client's promise, and a function's address is a C function pointer.
    with_state(function, |state| unsafe {
        give(pointer, None);
        if state.signature(function)?.convention() != Convention::C {
            return Err(Status::Misuse.because("a trace function must be entered through one in the C convention"));
        }
        state.direct()?;
        give(pointer, mem::transmute::<usize, Pointer>(state.address(function)? as usize));
        Ok(())
    })
}

/// Tells a direct session that no freed code is running or will be returned to, so that its memory can be used again.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_reclaim(session: SessionHandle) -> Status {
    with_session(session, |state| {
        let Direct { cache, executor, .. } = state.direct()?;
        drop(executor.enter());
        cache.reclaim();
        mem::forget(executor.enter());
        Ok(())
    })
}
