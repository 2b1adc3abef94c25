//! Waiting for clocks and descriptors.

use std::io::Seek;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::abi::{Errno, FdFlags, Filetype, Rights};
use super::call::{Call, Failure, Outcome};
use super::descriptor::{Descriptor, Resource};
use super::process::now;
use crate::wasm::Trap;

const SUBSCRIPTION_BYTES: u64 = 48;
const EVENT_BYTES: u64 = 32;
const MAX_SUBSCRIPTIONS: u32 = 1 << 16;
/// No system's `poll` refuses so long a wait.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Waits until one of `files` is ready, or for `limit`. It may also return early.
fn wait(files: &mut [PollFd<'_>], limit: Duration, deadline: Option<Instant>) -> Outcome {
    let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
    if left.is_zero() {
        return Err(Failure::Trap(Trap::Interrupt));
    }
    match poll(files, Timespec::try_from(limit.min(left).min(LONGEST_WAIT)).ok().as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// If there is a `deadline`, waits until a read or a write would not.
pub(super) fn wait_until_ready(descriptor: &Descriptor, direction: PollFlags, deadline: Option<Instant>) -> Outcome {
    let Resource::File(file) = &descriptor.resource else { return Ok(()) };
    let mut files = [PollFd::new(file, direction)];
    while deadline.is_some() && !descriptor.flags.contains(FdFlags::NONBLOCK) && files[0].revents().is_empty() {
        wait(&mut files, Duration::MAX, deadline)?;
    }
    Ok(())
}

enum Source {
    /// It fires so long after the call.
    Clock(Duration),
    /// The index of its file among those that are polled, and how many bytes it can transfer.
    File(usize, u64),
    /// The host's own streams are always ready.
    Stream,
}

pub(super) fn poll_oneoff(call: &mut Call<'_>, list: u32, events: u32, count: u32, result: u32) -> Outcome {
    if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
        return Err(Errno::INVAL.into());
    }
    let (start, mut files, mut subscriptions) = (Instant::now(), Vec::new(), Vec::new());
    for at in (0..count.into()).map(|index: u64| u64::from(list) + index * SUBSCRIPTION_BYTES) {
        let (data, kind, subject) = (call.read(at, 8)?, call.read(at + 8, 1)?, call.read(at + 16, 4)? as u32);
        let source = match kind {
            0 => {
                let (time, is_absolute, present) =
                    (call.read(at + 24, 8)?, call.read(at + 40, 2)? & 1 == 1, now(subject)?);
                Source::Clock(Duration::from_nanos(if is_absolute { time.saturating_sub(present) } else { time }))
            }
            1 => watch(
                call.context.get(subject, Rights::FD_READ | Rights::POLL_FD_READWRITE)?,
                PollFlags::IN,
                &mut files,
            )?,
            2 => watch(
                call.context.get(subject, Rights::FD_WRITE | Rights::POLL_FD_READWRITE)?,
                PollFlags::OUT,
                &mut files,
            )?,
            _ => return Err(Errno::INVAL.into()),
        };
        subscriptions.push((data, kind, source));
    }
    let patience = subscriptions.iter().map(|subscription| match subscription.2 {
        Source::Clock(after) => after,
        Source::File(..) => Duration::MAX,
        Source::Stream => Duration::ZERO,
    });
    let (patience, mut fired) = (patience.min().unwrap_or_default(), Vec::new());
    while fired.is_empty() {
        wait(&mut files, patience.saturating_sub(start.elapsed()), call.deadline)?;
        let elapsed = start.elapsed();
        fired.extend(subscriptions.iter().filter_map(|&(data, kind, ref source)| {
            let (bytes, has_hung_up) = match *source {
                Source::Clock(after) => (elapsed >= after).then_some((0, false))?,
                Source::File(index, bytes) => {
                    let seen = files[index].revents();
                    (!seen.is_empty()).then_some((bytes, seen.intersects(PollFlags::HUP | PollFlags::ERR)))?
                }
                Source::Stream => (1, false),
            };
            Some([data, kind << 16, bytes, has_hung_up.into()])
        }));
    }
    call.span(events, u64::from(count) * EVENT_BYTES)?;
    call.write_words(events, fired.as_flattened())?;
    call.write_size(result, fired.len())
}

fn watch<'a>(descriptor: &'a Descriptor, direction: PollFlags, files: &mut Vec<PollFd<'a>>) -> Outcome<Source> {
    let Resource::File(file) = &descriptor.resource else { return Ok(Source::Stream) };
    let is_sized = direction == PollFlags::IN && descriptor.filetype == Filetype::RegularFile;
    let bytes = if is_sized { file.metadata()?.len().saturating_sub({ file }.stream_position()?) } else { 1 };
    files.push(PollFd::new(file, direction));
    Ok(Source::File(files.len() - 1, bytes))
}
