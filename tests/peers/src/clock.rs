//! Times rivals in turn, so that a busy spell slows them all.

use std::time::Duration;

/// The processor time that this thread spends on `work`.
pub fn spent(work: impl FnOnce()) -> Duration {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only fills in `time`.
        assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    let start = now();
    work();
    now() - start
}

/// The least seconds that each rival takes in so many turns.
pub fn best_of<R>(turns: usize, rivals: &mut [R], mut turn: impl FnMut(&mut R) -> Duration) -> Vec<f64> {
    let mut best = vec![f64::MAX; rivals.len()];
    for _ in 0..turns {
        for (best, rival) in best.iter_mut().zip(&mut *rivals) {
            *best = best.min(turn(rival).as_secs_f64());
        }
    }
    best
}
