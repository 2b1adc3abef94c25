//! Puts off Ctrl-C and its like for a moment.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::{consts, flag, low_level};

const SIGNALS: &[c_int] = &[
    consts::SIGINT,
    consts::SIGTERM,
    #[cfg(unix)]
    consts::SIGXFSZ,
];

/// A handler cannot be taken away again, so these are told when to act as if there were none.
struct Handlers {
    are_off: Arc<AtomicBool>,
    caught: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let handlers = Handlers { are_off: Arc::new(true.into()), caught: Arc::default() };
    for &signal in SIGNALS {
        // Without a handler the work is still worth doing.
        flag::register_conditional_default(signal, handlers.are_off.clone())
            .and_then(|_| flag::register_usize(signal, handlers.caught.clone(), signal as usize))
            .ok();
    }
    handlers
});

/// A signal that comes during `work` ends the process afterwards, unless there is an error to report first.
pub fn uninterrupted(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    HANDLERS.are_off.store(false, Ordering::SeqCst);
    let result = work();
    HANDLERS.are_off.store(true, Ordering::SeqCst);
    match HANDLERS.caught.swap(0, Ordering::SeqCst) {
        0 => result,
        signal => result.and_then(|()| low_level::emulate_default_handler(signal as c_int)),
    }
}
