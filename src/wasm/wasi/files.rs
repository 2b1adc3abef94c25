//! The functions of any descriptor, and of files and streams.

use std::fs::{File, FileTimes};
use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Metadata, MetadataExt};
use rustix::event::PollFlags;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::abi::{Errno, FdFlags, Filetype, Rights};
use super::call::{Call, Outcome};
use super::descriptor::Resource;
use super::poll::wait_until_ready;

/// What any pipe takes without waiting, once it has room at all.
const PIPE_BYTES: usize = 512;

pub(super) fn fd_close(call: &mut Call<'_>, fd: u32) -> Outcome {
    call.context.get(fd, Rights::empty())?;
    call.context.descriptors[fd as usize] = None;
    Ok(())
}

pub(super) fn fd_renumber(call: &mut Call<'_>, from: u32, to: u32) -> Outcome {
    call.context.get(from, Rights::empty()).and(call.context.get(to, Rights::empty()))?;
    call.context.descriptors[to as usize] = call.context.descriptors[from as usize].take();
    Ok(())
}

pub(super) fn fd_fdstat_get(call: &mut Call<'_>, fd: u32, result: u32) -> Outcome {
    let descriptor = call.context.get(fd, Rights::empty())?;
    let kind = descriptor.filetype as u64 | u64::from(descriptor.flags.bits()) << 16;
    call.write_words(result, &[kind, descriptor.rights.bits(), descriptor.inheriting.bits()])
}

/// Gives `file` those of `flags` that can change while it is open.
pub(super) fn set_flags(file: &File, flags: FdFlags) -> Outcome {
    let mut own = fcntl_getfl(file)?;
    own.set(OFlags::APPEND, flags.contains(FdFlags::APPEND));
    own.set(OFlags::NONBLOCK, flags.contains(FdFlags::NONBLOCK));
    Ok(fcntl_setfl(file, own)?)
}

pub(super) fn fd_fdstat_set_flags(call: &mut Call<'_>, fd: u32, flags: u32) -> Outcome {
    let (flags, needed) = (FdFlags::from_bits(flags).ok_or(Errno::INVAL)?, Rights::FD_FDSTAT_SET_FLAGS);
    let fixed = call.context.get(fd, needed)?.flags - FdFlags::APPEND - FdFlags::NONBLOCK;
    if !(fixed | FdFlags::APPEND | FdFlags::NONBLOCK).contains(flags) {
        return Err(Errno::NOTSUP.into());
    }
    set_flags(call.context.file(fd, needed)?, flags)?;
    call.context.get_mut(fd, needed)?.flags = fixed | flags;
    Ok(())
}

pub(super) fn fd_fdstat_set_rights(call: &mut Call<'_>, fd: u32, rights: u64, inheriting: u64) -> Outcome {
    let [rights, inheriting] = [rights, inheriting].map(Rights::from_bits_retain);
    let descriptor = call.context.get_mut(fd, Rights::empty())?;
    if !descriptor.rights.contains(rights) || !descriptor.inheriting.contains(inheriting) {
        return Err(Errno::NOTCAPABLE.into());
    }
    (descriptor.rights, descriptor.inheriting) = (rights, inheriting);
    Ok(())
}

pub(super) fn write_filestat(call: &mut Call<'_>, address: u32, it: &Metadata) -> Outcome {
    let times = [(it.atime(), it.atime_nsec()), (it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec())];
    let [accessed, modified, changed] =
        times.map(|(seconds, rest)| (seconds.max(0) as u64).saturating_mul(1_000_000_000).saturating_add(rest as u64));
    let filetype = Filetype::from(it.file_type()) as u64;
    call.write_words(address, &[it.dev(), it.ino(), filetype, it.nlink(), it.size(), accessed, modified, changed])
}

pub(super) fn fd_filestat_get(call: &mut Call<'_>, fd: u32, result: u32) -> Outcome {
    let metadata = match &call.context.get(fd, Rights::FD_FILESTAT_GET)?.resource {
        Resource::File(file) => Metadata::from_file(file)?,
        Resource::Dir(dir) => dir.dir_metadata()?,
        Resource::Reader(_) | Resource::Writer(_) => return call.write_words(result, &[0; 8]),
    };
    write_filestat(call, result, &metadata)
}

pub(super) fn fd_filestat_set_size(call: &mut Call<'_>, fd: u32, size: u64) -> Outcome {
    Ok(call.context.file(fd, Rights::FD_FILESTAT_SET_SIZE)?.set_len(size)?)
}

/// The times of access and of modification, if each is to change. Two `flags` for each ask for the given time, or for now.
pub(super) fn times(accessed: u64, modified: u64, flags: u32) -> Result<[Option<SystemTime>; 2], Errno> {
    let time = |nanoseconds, flags| match flags {
        0 => Ok(None),
        1 => SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanoseconds)).map(Some).ok_or(Errno::OVERFLOW),
        2 => Ok(Some(SystemTime::now())),
        _ => Err(Errno::INVAL),
    };
    Ok([time(accessed, flags & 3)?, time(modified, flags >> 2)?])
}

/// Calls `action` on a file, or on a folder that is opened as one.
fn on_either(call: &Call<'_>, fd: u32, needed: Rights, action: impl FnOnce(&File) -> io::Result<()>) -> Outcome {
    Ok(match &call.context.get(fd, needed)?.resource {
        Resource::Dir(dir) => action(&dir.open(".")?.into_std()),
        _ => action(call.context.file(fd, needed)?),
    }?)
}

pub(super) fn fd_filestat_set_times(call: &mut Call<'_>, fd: u32, accessed: u64, modified: u64, flags: u32) -> Outcome {
    let [accessed, modified] = times(accessed, modified, flags)?;
    let times = accessed.into_iter().fold(FileTimes::new(), FileTimes::set_accessed);
    let times = modified.into_iter().fold(times, FileTimes::set_modified);
    on_either(call, fd, Rights::FD_FILESTAT_SET_TIMES, |file| file.set_times(times))
}

pub(super) fn fd_sync(call: &mut Call<'_>, fd: u32) -> Outcome {
    on_either(call, fd, Rights::FD_SYNC, File::sync_all)
}

pub(super) fn fd_datasync(call: &mut Call<'_>, fd: u32) -> Outcome {
    on_either(call, fd, Rights::FD_DATASYNC, File::sync_data)
}

/// Advice has no effect that a program can see, so none is passed on.
pub(super) fn fd_advise(call: &mut Call<'_>, fd: u32, _offset: u64, _len: u64, advice: u32) -> Outcome {
    const NO_REUSE: u32 = 5;
    call.context.get(fd, Rights::FD_ADVISE)?;
    if advice > NO_REUSE { Err(Errno::INVAL.into()) } else { Ok(()) }
}

pub(super) fn fd_allocate(call: &mut Call<'_>, fd: u32, offset: u64, len: u64) -> Outcome {
    let file = call.context.file(fd, Rights::FD_ALLOCATE | Rights::FD_WRITE)?;
    let end = offset.checked_add(len).ok_or(Errno::FBIG)?;
    if end > file.metadata()?.len() { Ok(file.set_len(end)?) } else { Ok(()) }
}

pub(super) fn fd_seek(call: &mut Call<'_>, fd: u32, offset: i64, whence: u32, result: u32) -> Outcome {
    let (to, needed) = match (whence, offset) {
        (0, 0..) => (SeekFrom::Start(offset as u64), Rights::FD_SEEK),
        (1, 0) => (SeekFrom::Current(0), Rights::FD_TELL),
        (1, _) => (SeekFrom::Current(offset), Rights::FD_SEEK),
        (2, _) => (SeekFrom::End(offset), Rights::FD_SEEK),
        _ => return Err(Errno::INVAL.into()),
    };
    let position = call.context.file(fd, needed)?.seek(to)?;
    call.write_words(result, &[position])
}

pub(super) fn fd_tell(call: &mut Call<'_>, fd: u32, result: u32) -> Outcome {
    fd_seek(call, fd, 0, 1, result)
}

/// Calls `transfer` with each buffer and the bytes so far, until one is short. An error counts only if it comes first.
fn in_turn(
    buffers: Vec<Range<usize>>,
    mut transfer: impl FnMut(Range<usize>, u64) -> io::Result<usize>,
) -> Outcome<usize> {
    let mut total = 0;
    for buffer in buffers.into_iter() {
        let (len, fits) = (buffer.len(), u32::try_from(total as u64 + buffer.len() as u64).is_ok());
        let count = match fits.then(|| transfer(buffer, total as u64)) {
            Some(Err(error)) if total == 0 => return Err(error.into()),
            outcome => outcome.and_then(Result::ok).unwrap_or(0),
        };
        total += count;
        if count < len {
            break;
        }
    }
    Ok(total)
}

pub(super) fn fd_read(call: &mut Call<'_>, fd: u32, list: u32, count: u32, result: u32) -> Outcome {
    let mut buffers = call.buffers(list, count)?;
    let descriptor = call.context.get_mut(fd, Rights::FD_READ)?;
    if descriptor.filetype != Filetype::RegularFile && !buffers.is_empty() {
        // A second read might wait, when there is already something to return.
        buffers.truncate(1);
        wait_until_ready(descriptor, PollFlags::IN, call.deadline)?;
    }
    let reader: &mut dyn Read = match &mut descriptor.resource {
        Resource::File(file) => file,
        Resource::Reader(reader) => reader,
        _ => return Err(Errno::BADF.into()),
    };
    let total = in_turn(buffers, |buffer, _| reader.read(&mut call.memory[buffer]))?;
    call.write_size(result, total)
}

pub(super) fn fd_write(call: &mut Call<'_>, fd: u32, list: u32, count: u32, result: u32) -> Outcome {
    let mut buffers = call.buffers(list, count)?;
    let descriptor = call.context.get_mut(fd, Rights::FD_WRITE)?;
    let may_wait = descriptor.filetype != Filetype::RegularFile && call.deadline.is_some();
    if may_wait && matches!(descriptor.resource, Resource::File(_)) {
        // The bytes go a few at a time, so that no write outlasts the time limit.
        let pieces =
            |all: Range<usize>| all.clone().step_by(PIPE_BYTES).map(move |at| at..all.end.min(at + PIPE_BYTES));
        buffers = buffers.into_iter().flat_map(pieces).take(1 << 16).collect();
    }
    let total = match &mut descriptor.resource {
        Resource::Writer(writer) => {
            in_turn(buffers, |buffer, _| writer.write_all(&call.memory[buffer.clone()]).map(|()| buffer.len()))?
        }
        Resource::File(file) if !may_wait => {
            file.write_vectored(&Vec::from_iter(buffers.into_iter().map(|buffer| IoSlice::new(&call.memory[buffer]))))?
        }
        _ => {
            let (descriptor, mut file) =
                (call.context.get(fd, Rights::FD_WRITE)?, call.context.file(fd, Rights::FD_WRITE)?);
            wait_until_ready(descriptor, PollFlags::OUT, call.deadline)?;
            in_turn(buffers, |buffer, _| match wait_until_ready(descriptor, PollFlags::OUT, call.deadline) {
                Ok(()) => file.write(&call.memory[buffer]),
                Err(_) => Ok(0),
            })?
        }
    };
    call.write_size(result, total)
}

pub(super) fn fd_pread(call: &mut Call<'_>, fd: u32, list: u32, count: u32, offset: u64, result: u32) -> Outcome {
    let (buffers, file) = (call.buffers(list, count)?, call.context.file(fd, Rights::FD_READ | Rights::FD_SEEK)?);
    let total = in_turn(buffers, |buffer, done| file.read_at(&mut call.memory[buffer], offset.saturating_add(done)))?;
    call.write_size(result, total)
}

pub(super) fn fd_pwrite(call: &mut Call<'_>, fd: u32, list: u32, count: u32, offset: u64, result: u32) -> Outcome {
    let (buffers, file) = (call.buffers(list, count)?, call.context.file(fd, Rights::FD_WRITE | Rights::FD_SEEK)?);
    let total = in_turn(buffers, |buffer, done| file.write_at(&call.memory[buffer], offset.saturating_add(done)))?;
    call.write_size(result, total)
}

/// A program is never given a socket.
pub(super) fn sock_shutdown(call: &mut Call<'_>, fd: u32, _how: u32) -> Outcome {
    Err(call.context.get(fd, Rights::empty()).err().unwrap_or(Errno::NOTSOCK).into())
}

pub(super) fn sock_accept(call: &mut Call<'_>, fd: u32, _: u32, _: u32) -> Outcome {
    sock_shutdown(call, fd, 0)
}

pub(super) fn sock_send(call: &mut Call<'_>, fd: u32, _: u32, _: u32, _: u32, _: u32) -> Outcome {
    sock_shutdown(call, fd, 0)
}

pub(super) fn sock_recv(call: &mut Call<'_>, fd: u32, _: u32, _: u32, _: u32, _: u32, _: u32) -> Outcome {
    sock_shutdown(call, fd, 0)
}
