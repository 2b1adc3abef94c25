//! From a handle to its session, and the boundary that no panic crosses.
//!
//! A handle's upper half is a slot of one table and that slot's generation. Its lower half is zero for the session
//! itself, and otherwise numbers one of the session's objects. No handle is given out twice.

use alloc::ffi::CString;
use alloc::format;
use alloc::rc::Rc;
use core::cell::{Cell, RefCell, RefMut};
use core::ffi::{CStr, c_char};
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use super::data::c_string;
use super::session::State;
use super::status::{Failure, Fallible, Status};

/// A compiler with its settings, and the code that it has installed. Only one thread may use it at a time.
pub type SessionHandle = u64;

const SLOT_COUNT: u32 = 1024;
const NO_SESSION: &CStr = c"the handle is null, or its session has been deleted";

/// It needs no lock, which a system without threads could not wait for.
static SLOTS: [Slot; SLOT_COUNT as usize] =
    [const { Slot { generation: AtomicU32::new(0), session: AtomicPtr::new(ptr::null_mut()) } }; SLOT_COUNT as usize];

struct Slot {
    /// Odd while the slot is taken.
    generation: AtomicU32,
    session: AtomicPtr<Session>,
}

pub struct Session {
    state: RefCell<State>,
    message: RefCell<CString>,
    has_panicked: Cell<bool>,
}

impl Session {
    /// Gives the handle of a new session, unless every slot is taken.
    pub fn open(state: impl FnOnce(SessionHandle) -> State) -> Option<SessionHandle> {
        let take = |free: u32| (free.is_multiple_of(2) && free < u32::MAX / SLOT_COUNT).then_some(free + 1);
        let (slot, key) = SLOTS.iter().zip(0..).find_map(|(slot, index)| {
            let free = slot.generation.fetch_update(Ordering::Acquire, Ordering::Relaxed, take).ok()?;
            Some((slot, (free + 1) * SLOT_COUNT + index))
        })?;
        let handle = u64::from(key) << 32;
        let session = Session { state: state(handle).into(), message: RefCell::default(), has_panicked: false.into() };
        slot.session.store(Rc::into_raw(Rc::new(session)).cast_mut(), Ordering::Release);
        Some(handle)
    }

    fn slot(handle: u64) -> Option<&'static Slot> {
        let key = (handle >> 32) as u32;
        Some(&SLOTS[(key % SLOT_COUNT) as usize])
            .filter(|slot| slot.generation.load(Ordering::Acquire) == key / SLOT_COUNT)
    }

    /// The session that `handle` is or belongs to.
    pub fn of(handle: u64) -> Option<Rc<Session>> {
        let session = Session::slot(handle)?.session.load(Ordering::Acquire);
        // SAFETY: the slot holds a count, and the client gives a session to one thread at a time.
        (!session.is_null()).then(|| unsafe {
            Rc::increment_strong_count(session);
            Rc::from_raw(session)
        })
    }

    /// It must be given up before client code runs that may use the session.
    pub fn state(&self) -> Fallible<RefMut<'_, State>> {
        self.state.try_borrow_mut().map_err(|_| Status::Misuse.because("a flush may not use its session"))
    }

    /// Runs `body`, and keeps the message if it fails or panics.
    pub fn attempt<T>(&self, body: impl FnOnce(&Session) -> Fallible<T>) -> Result<T, Status> {
        if self.has_panicked.get() {
            return Err(Status::Internal);
        }
        contain(|| body(self)).map_err(|Failure { status, message }| {
            if !self.has_panicked.replace(self.has_panicked.get() || status == Status::Internal) {
                self.message.replace(c_string(message));
            }
            status
        })
    }
}

#[cfg(feature = "std")]
fn contain<T>(body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<alloc::string::String>().map(|text| &**text);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Status::Internal.because(format!("ppcjit has a bug: {text}")))
    })
}

/// Nothing unwinds here. A panic goes to `ppcjit_client_abort`.
#[cfg(not(feature = "std"))]
fn contain<T>(body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    body()
}

pub fn stale(kind: &str) -> Failure {
    Status::BadHandle.because(format!("the handle is not that of a live {kind} of this session"))
}

/// The body of an exported function whose first argument is any `handle` of a session.
pub fn enter(handle: u64, body: impl FnOnce(&Session) -> Fallible) -> Status {
    Session::of(handle).map_or(Status::BadHandle, |session| session.attempt(body).err().unwrap_or(Status::Ok))
}

/// The same for a body that runs no client code.
pub fn with_state(handle: u64, body: impl FnOnce(&mut State) -> Fallible) -> Status {
    enter(handle, |session| body(&mut *session.state()?))
}

/// The same again, where the handle must be the session's own.
pub fn with_session(handle: SessionHandle, body: impl FnOnce(&mut State) -> Fallible) -> Status {
    with_state(handle, |state| if state.handle == handle { body(state) } else { Err(stale("session")) })
}

/// Ends a session, with its units and functions. None of its code may be running.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_delete(session: SessionHandle) -> Status {
    let Some((slot, found)) = Session::slot(session).zip(Session::of(session)) else { return Status::BadHandle };
    let refusal = match Rc::strong_count(&found) {
        _ if session as u32 != 0 => stale("session"),
        3.. => Status::Misuse.because("a session cannot be deleted from inside its own call"),
        _ => {
            // SAFETY: this is the slot's own count.
            drop(unsafe { Rc::from_raw(slot.session.swap(ptr::null_mut(), Ordering::Relaxed)) });
            slot.generation.fetch_add(1, Ordering::Release);
            let end = || {
                drop(found);
                Ok(())
            };
            return contain(end).map_or(Status::Internal, |()| Status::Ok);
        }
    };
    enter(session, |_| Err(refusal))
}

/// Why the latest call failed in the session that `handle` is or belongs to. It is never null, and lasts until the next
/// failure there.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_message(handle: u64) -> *const c_char {
    Session::of(handle).map_or(NO_SESSION.as_ptr(), |session| session.message.borrow().as_ptr())
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;
    use crate::capi::session::ppcjit_new;

    #[test]
    fn a_panic_is_a_status_and_leaves_the_session_only_to_be_deleted() {
        let session = ppcjit_new();
        assert_eq!(with_session(session, |_| panic!("{} is wrong", ppcjit_delete(0) as u32)), Status::Internal);
        assert_eq!(with_session(session, |_| Ok(())), Status::Internal);
        // SAFETY: the message is a C string that lasts until the session does not.
        assert_eq!(unsafe { CStr::from_ptr(ppcjit_message(session)) }, c"ppcjit has a bug: 2 is wrong");
        assert_eq!(ppcjit_delete(session), Status::Ok);
        assert_eq!(ppcjit_delete(session), Status::BadHandle);
    }
}
