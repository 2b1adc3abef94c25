//! From a handle to its session, and the boundary that no panic crosses.

use alloc::ffi::CString;
use alloc::rc::Rc;
use core::cell::{Cell, RefCell, RefMut};
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use super::data::c_string;
use super::draft::Draft;
use super::handle::{self, SessionHandle, UnitHandle};
use super::state::State;
use super::status::{Failure, Fallible, Status, stale};

const SLOT_COUNT: u32 = 1024;

/// A session's number chooses its slot. It needs no lock, which a system without threads could not wait for.
static SLOTS: [Slot; SLOT_COUNT as usize] =
    [const { Slot { number: AtomicU32::new(0), session: AtomicPtr::new(ptr::null_mut()) } }; SLOT_COUNT as usize];

struct Slot {
    /// That of the session, or zero if the slot is free.
    number: AtomicU32,
    session: AtomicPtr<Session>,
}

pub struct Session {
    state: RefCell<State>,
    pub message: RefCell<CString>,
    has_panicked: Cell<bool>,
}

impl Session {
    /// Gives the handle of a new session, unless every slot is taken.
    pub fn open() -> Option<SessionHandle> {
        static NUMBERS_TRIED: AtomicU32 = AtomicU32::new(0);
        // Going round twice makes up for the numbers that other threads take meanwhile, and for zero.
        (0..2 * SLOT_COUNT).find_map(|_| {
            let handle = handle::of_session(NUMBERS_TRIED.fetch_add(1, Ordering::Relaxed));
            let number = Some(handle::session_number(handle)).filter(|&number| number != 0)?;
            let slot = &SLOTS[(number % SLOT_COUNT) as usize];
            slot.number.compare_exchange(0, number, Ordering::Acquire, Ordering::Relaxed).ok()?;
            let session =
                Session { state: State::new(handle).into(), message: RefCell::default(), has_panicked: false.into() };
            slot.session.store(Rc::into_raw(Rc::new(session)).cast_mut(), Ordering::Release);
            Some(handle)
        })
    }

    /// Makes the handles of a live session stale.
    pub fn close(handle: SessionHandle) {
        let slot = &SLOTS[(handle::session_number(handle) % SLOT_COUNT) as usize];
        // SAFETY: this is the slot's own count.
        drop(unsafe { Rc::from_raw(slot.session.swap(ptr::null_mut(), Ordering::Relaxed)) });
        slot.number.store(0, Ordering::Release);
    }

    /// The loads need no order, since a client that hands a session to another thread must itself give one.
    #[inline(always)]
    fn find(handle: u64) -> Option<*const Session> {
        let number = handle::session_number(handle);
        let slot = &SLOTS[(number % SLOT_COUNT) as usize];
        let session = slot.session.load(Ordering::Relaxed);
        (slot.number.load(Ordering::Relaxed) == number && !session.is_null() && number != 0).then_some(session)
    }

    /// The session that `handle` is or belongs to.
    #[inline]
    pub fn of(handle: u64) -> Option<Rc<Session>> {
        // SAFETY: the slot holds a count, and the client gives a session to one thread at a time.
        Session::find(handle).map(|session| unsafe {
            Rc::increment_strong_count(session);
            Rc::from_raw(session)
        })
    }

    /// It must be given up before client code runs that may use the session.
    #[inline(always)]
    pub fn state(&self) -> Fallible<RefMut<'_, State>> {
        self.state.try_borrow_mut().map_err(|_| busy())
    }

    /// Keeps the message of `failure`, unless a panic came before.
    #[cold]
    #[inline(never)]
    pub fn report(&self, failure: &Failure) -> Status {
        if !self.has_panicked.replace(self.has_panicked.get() || failure.status == Status::Internal) {
            self.message.replace(c_string(&failure.message));
        }
        failure.status
    }
}

#[cold]
fn busy() -> Failure {
    Status::Misuse.because("a flush may not use its session")
}

#[cfg(feature = "std")]
#[inline(always)]
pub fn contain<T>(body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<alloc::string::String>().map(|text| &**text);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Status::Internal.because(format_args!("ppcjit has a bug: {text}")))
    })
}

/// Nothing unwinds here. A panic ends the program.
#[cfg(not(feature = "std"))]
#[inline(always)]
pub fn contain<T>(body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    body()
}

/// The body of an exported function whose first argument is any `handle` of a session.
#[inline(always)]
pub fn enter(handle: u64, body: impl FnOnce(&Session) -> Fallible) -> Status {
    let Some(session) = Session::of(handle) else { return Status::BadHandle };
    if session.has_panicked.get() {
        return Status::Internal;
    }
    contain(|| body(&session)).map_or_else(|failure| session.report(&failure), |()| Status::Ok)
}

/// The same for a body that runs no client code.
#[inline(always)]
pub fn with_state(handle: u64, body: impl FnOnce(&mut State) -> Fallible) -> Status {
    enter(handle, |session| body(&mut *session.state()?))
}

/// The same again, where the handle must be the session's own.
#[inline(always)]
pub fn with_session(handle: SessionHandle, body: impl FnOnce(&mut State) -> Fallible) -> Status {
    with_state(handle, |state| if state.handle == handle { body(state) } else { Err(stale("session")) })
}

/// The body of a `ppcjit_lir_` function, which runs no client code. Gives the handle that `body` gives, or else 0.
#[inline(always)]
pub fn with_draft(unit: UnitHandle, body: impl FnOnce(&mut Draft) -> Fallible<u64>) -> u64 {
    // SAFETY: the client gives a session to one thread at a time, and nothing else has borrowed the state. With no client
    // code to run, nothing can borrow it or delete the session before this returns.
    let draft = Session::find(unit).and_then(|session| unsafe {
        let state = &(*session).state;
        drop(state.try_borrow_mut().ok()?);
        (*state.as_ptr()).drafts.find(unit)
    });
    let Some(draft) = draft else { return refuse(unit, None) };
    contain(|| draft.spend(1).and_then(|()| body(draft))).unwrap_or_else(|failure| {
        draft.fail(&failure);
        refuse(draft.unit, Some(failure))
    })
}

/// Tells the session of a call that found no draft, or of a `failure` that is a panic. A draft keeps any other.
#[cold]
fn refuse(unit: UnitHandle, failure: Option<Failure>) -> u64 {
    enter(unit, |session| match failure {
        Some(failure) if failure.status == Status::Internal => Err(failure),
        Some(_) => Ok(()),
        None => session.state().and(Err(stale("unit in the making"))),
    });
    0
}
