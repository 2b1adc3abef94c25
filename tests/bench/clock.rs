//! Times short pieces of work.

use std::time::{Duration, Instant};

/// The fastest of as many runs as fit a fifth of a second, and at least three, in nanoseconds.
pub fn best_time(mut work: impl FnMut()) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(200) {
        let run = Instant::now();
        work();
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    best.as_nanos() as f64
}
