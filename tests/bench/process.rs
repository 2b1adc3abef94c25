//! What the system says of a process's time and memory.

use std::fmt::Display;
use std::fs;

/// The size that Linux reports as `field` for `process`, which is an id or `self`.
pub fn kib(process: impl Display, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok())
}

pub fn resident_kib() -> String {
    kib("self", "VmRSS").map_or("n/a".into(), |size| size.to_string())
}

/// The processor time that `who` spends on `run`, and its result.
#[cfg(all(feature = "native", target_os = "linux", target_arch = "x86_64"))]
#[allow(unsafe_code, reason = "it asks the system for processor time")]
pub fn timed<T>(who: libc::c_int, run: impl FnOnce() -> T) -> (std::time::Duration, T) {
    use std::time::Duration;

    let spent = || {
        // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            assert_eq!(libc::getrusage(who, &mut usage), 0);
            usage
        };
        let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        duration(usage.ru_utime) + duration(usage.ru_stime)
    };
    let (start, result) = (spent(), run());
    (spent() - start, result)
}
