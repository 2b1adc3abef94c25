//! Timeouts. One thread watches every engine's deadline, since starting one for each run would cost more than
//! most runs do.

use alloc::boxed::Box;
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use crate::runtime::Fault;

/// How often deadlines are checked.
const TICK: Duration = Duration::from_millis(5);

static WATCH: Mutex<Watch> = Mutex::new(Watch { entries: Vec::new(), has_thread: false });

struct Watch {
    entries: Vec<Entry>,
    has_thread: bool,
}

struct Entry {
    deadline: Instant,
    rung: Arc<AtomicBool>,
    interrupt: Box<dyn Fn() + Send>,
}

/// A deadline that is watched until this is dropped.
pub(super) struct Alarm(Arc<AtomicBool>);

impl Alarm {
    /// Once `limit` has passed, calls `interrupt` from another thread at every tick, since an engine that is between
    /// two runs misses the call. It is never called after the alarm is dropped.
    pub fn set(limit: Duration, interrupt: impl Fn() + Send + 'static) -> Result<Alarm, Fault> {
        let rung = Arc::new(AtomicBool::new(false));
        // A limit beyond the clock's range never passes.
        let Some(deadline) = Instant::now().checked_add(limit) else { return Ok(Alarm(rung)) };
        let mut watch = watch();
        if !watch.has_thread {
            let spawned = thread::Builder::new().name("ppcjit timeouts".into()).spawn(keep_watch);
            spawned.map_err(|error| Fault::Host(format!("the timeout thread could not start: {error}")))?;
            watch.has_thread = true;
        }
        watch.entries.push(Entry { deadline, rung: rung.clone(), interrupt: Box::new(interrupt) });
        Ok(Alarm(rung))
    }

    /// Stops watching, and says whether it rang.
    #[cfg_attr(not(native_engine), allow(dead_code, reason = "only the native engine needs it"))]
    pub fn cancel(self) -> bool {
        let rung = self.0.clone();
        drop(self);
        rung.load(Ordering::Acquire)
    }

    pub fn has_rung(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        watch().entries.retain(|entry| !Arc::ptr_eq(&entry.rung, &self.0));
    }
}

fn watch() -> MutexGuard<'static, Watch> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs until a tick finds nothing to watch.
fn keep_watch() {
    loop {
        thread::sleep(TICK);
        let mut watch = watch();
        if watch.entries.is_empty() {
            watch.has_thread = false;
            return;
        }
        let now = Instant::now();
        for entry in watch.entries.iter().filter(|entry| entry.deadline <= now) {
            entry.rung.store(true, Ordering::Release);
            (entry.interrupt)();
        }
    }
}
