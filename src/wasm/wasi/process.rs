//! Arguments, the environment, clocks and random numbers.

use std::time::Duration;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::WasiCtx;
use super::abi::Errno;
use super::call::{Call, Outcome};

type Strings = fn(&WasiCtx) -> &[Vec<u8>];

fn write_sizes(call: &mut Call<'_>, strings: Strings, count: u32, bytes: u32) -> Outcome {
    let strings = strings(call.context);
    let sizes = [strings.len(), strings.iter().map(|string| string.len() + 1).sum()];
    call.write_size(count, sizes[0])?;
    call.write_size(bytes, sizes[1])
}

fn write_strings(call: &mut Call<'_>, strings: Strings, pointers: u32, buffer: u32) -> Outcome {
    let (mut starts, mut bytes) = (Vec::new(), Vec::new());
    for string in strings(call.context) {
        starts.extend(buffer.wrapping_add(bytes.len() as u32).to_le_bytes());
        bytes.extend(string.iter().chain(&[0]));
    }
    call.write(pointers, &starts)?;
    call.write(buffer, &bytes)
}

pub(super) fn args_sizes_get(call: &mut Call<'_>, count: u32, bytes: u32) -> Outcome {
    write_sizes(call, |context| &context.args, count, bytes)
}

pub(super) fn args_get(call: &mut Call<'_>, pointers: u32, buffer: u32) -> Outcome {
    write_strings(call, |context| &context.args, pointers, buffer)
}

pub(super) fn environ_sizes_get(call: &mut Call<'_>, count: u32, bytes: u32) -> Outcome {
    write_sizes(call, |context| &context.variables, count, bytes)
}

pub(super) fn environ_get(call: &mut Call<'_>, pointers: u32, buffer: u32) -> Outcome {
    write_strings(call, |context| &context.variables, pointers, buffer)
}

fn clock(id: u32) -> Result<ClockId, Errno> {
    let clocks = [ClockId::Realtime, ClockId::Monotonic, ClockId::ProcessCPUTime, ClockId::ThreadCPUTime];
    clocks.get(id as usize).copied().ok_or(Errno::INVAL)
}

fn nanoseconds(time: Timespec) -> Result<u64, Errno> {
    Duration::try_from(time).ok().and_then(|time| time.as_nanos().try_into().ok()).ok_or(Errno::OVERFLOW)
}

pub(super) fn now(id: u32) -> Result<u64, Errno> {
    nanoseconds(clock_gettime(clock(id)?))
}

pub(super) fn clock_res_get(call: &mut Call<'_>, id: u32, result: u32) -> Outcome {
    call.write_words(result, &[nanoseconds(clock_getres(clock(id)?))?])
}

pub(super) fn clock_time_get(call: &mut Call<'_>, id: u32, _precision: u64, result: u32) -> Outcome {
    call.write_words(result, &[now(id)?])
}

pub(super) fn random_get(call: &mut Call<'_>, buffer: u32, len: u32) -> Outcome {
    let buffer = call.span(buffer, len)?;
    Ok(getrandom::fill(&mut call.memory[buffer]).map_err(|_| Errno::IO)?)
}

/// The signal would be the host's.
pub(super) fn proc_raise(_: &mut Call<'_>, _signal: u32) -> Outcome {
    Err(Errno::NOTSUP.into())
}

pub(super) fn sched_yield(_: &mut Call<'_>) -> Outcome {
    std::thread::yield_now();
    Ok(())
}
