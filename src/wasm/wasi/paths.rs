//! The functions of folders. Each path is resolved by `cap-std`, which keeps it within its folder.

#![allow(clippy::too_many_arguments, reason = "the parameters are WASI's")]

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_fs_ext::{
    DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsMaybeDirExt, OpenOptionsSyncExt, SystemTimeSpec,
};
use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use cap_std::time::SystemTime;

use super::abi::{Errno, FdFlags, Filetype, OpenFlags, Rights, SYMLINK_FOLLOW};
use super::call::{Call, Outcome};
use super::descriptor::{Descriptor, Resource};
use super::files::{set_flags, times, write_filestat};

fn ends_in_slash(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    bytes.ends_with(b"/") && !bytes.ends_with(b"/./")
}

fn preopen(call: &Call<'_>, fd: u32) -> Result<String, Errno> {
    call.context.get(fd, Rights::empty())?.preopen.clone().ok_or(Errno::BADF)
}

pub(super) fn fd_prestat_get(call: &mut Call<'_>, fd: u32, result: u32) -> Outcome {
    call.write_words(result, &[(preopen(call, fd)?.len() as u64) << 32])
}

pub(super) fn fd_prestat_dir_name(call: &mut Call<'_>, fd: u32, buffer: u32, len: u32) -> Outcome {
    let name = preopen(call, fd)?;
    if name.len() > len as usize { Err(Errno::NAMETOOLONG.into()) } else { call.write(buffer, name.as_bytes()) }
}

/// Each entry's cookie is one more than its index. The parent is shown as the folder itself, which reveals nothing of it.
fn entries(dir: &Dir) -> Outcome<Vec<Vec<u8>>> {
    let mut entries = Vec::new();
    let mut add = |name: &[u8], inode: u64, filetype: Filetype| {
        let header = [entries.len() as u64 + 1, inode, name.len() as u64 | (filetype as u64) << 32];
        entries.push([header.map(u64::to_le_bytes).as_flattened(), name].concat());
    };
    let inode = dir.dir_metadata()?.ino();
    [".", ".."].into_iter().for_each(|name| add(name.as_bytes(), inode, Filetype::Directory));
    for entry in dir.entries()? {
        let entry = entry?;
        // One that has just been removed is left out.
        if let Ok(metadata) = entry.metadata() {
            add(entry.file_name().as_bytes(), metadata.ino(), metadata.file_type().into());
        }
    }
    Ok(entries)
}

pub(super) fn fd_readdir(call: &mut Call<'_>, fd: u32, buffer: u32, len: u32, cookie: u64, result: u32) -> Outcome {
    let buffer = call.span(buffer, len)?;
    if cookie == 0 || call.context.get(fd, Rights::FD_READDIR)?.entries.is_empty() {
        call.context.get_mut(fd, Rights::empty())?.entries = entries(call.context.dir(fd, Rights::FD_READDIR)?)?;
    }
    let rest = call.context.get(fd, Rights::empty())?.entries.iter().skip(cookie.try_into().unwrap_or(usize::MAX));
    let written = call.memory[buffer].iter_mut().zip(rest.flatten()).map(|(place, &byte)| *place = byte).count();
    call.write_size(result, written)
}

/// Of the rights that are asked for, only those to read and to write hold a file back. Programs ask for the rest loosely.
pub(super) fn path_open(
    call: &mut Call<'_>,
    fd: u32,
    lookup: u32,
    path: u32,
    len: u32,
    open: u32,
    asked: u64,
    _inheriting: u64,
    flags: u32,
    result: u32,
) -> Outcome {
    let (open, flags) = OpenFlags::from_bits(open).zip(FdFlags::from_bits(flags)).ok_or(Errno::INVAL)?;
    let (path, asked) = (call.path(path, len)?, Rights::from_bits_retain(asked) & (Rights::FD_READ | Rights::FD_WRITE));
    let [creates, is_new, truncates, wants_dir] =
        [OpenFlags::CREAT, OpenFlags::EXCL, OpenFlags::TRUNC, OpenFlags::DIRECTORY].map(|flag| open.contains(flag));
    let mut needed = Rights::PATH_OPEN;
    needed.set(Rights::PATH_CREATE_FILE, creates);
    needed.set(Rights::PATH_FILESTAT_SET_SIZE, truncates);
    let (dir, inherited) = (call.context.dir(fd, needed)?, call.context.get(fd, needed)?.inheriting);
    if wants_dir && (creates || is_new || truncates) {
        return Err(Errno::INVAL.into());
    } else if !inherited.contains(asked) {
        return Err(Errno::NOTCAPABLE.into());
    }

    let mut options = OpenOptions::new();
    options.read(asked != Rights::FD_WRITE).write(asked.contains(Rights::FD_WRITE) || creates || truncates);
    options.create(creates).create_new(creates && is_new).truncate(truncates).maybe_dir(true);
    options.follow(if lookup & SYMLINK_FOLLOW == 0 { FollowSymlinks::No } else { FollowSymlinks::Yes });
    options.sync(flags.contains(FdFlags::SYNC)).dsync(flags.contains(FdFlags::DSYNC));
    // Opening a named pipe must not wait past the time limit.
    options
        .rsync(flags.contains(FdFlags::RSYNC))
        .nonblock(flags.contains(FdFlags::NONBLOCK) || call.deadline.is_some());
    let file = dir.open_with(path, &options)?;
    let descriptor = match (file.metadata()?.file_type().into(), file.into_std()) {
        (Filetype::Directory, file) => Descriptor::of_dir(Dir::from_std_file(file), None, inherited),
        _ if wants_dir => return Err(Errno::NOTDIR.into()),
        (filetype, file) => {
            set_flags(&file, flags)?;
            let rights = inherited & (Rights::FILE - Rights::FD_READ - Rights::FD_WRITE) | asked;
            Descriptor { flags, ..Descriptor::new(Resource::File(file), filetype, rights) }
        }
    };
    call.span(result, 4_u32)?;
    let opened = call.context.add(descriptor);
    call.write_size(result, opened)
}

pub(super) fn path_filestat_get(
    call: &mut Call<'_>,
    fd: u32,
    lookup: u32,
    path: u32,
    len: u32,
    result: u32,
) -> Outcome {
    let (dir, path) = (call.context.dir(fd, Rights::PATH_FILESTAT_GET)?, call.path(path, len)?);
    let metadata = if lookup & SYMLINK_FOLLOW == 0 { dir.symlink_metadata(path) } else { dir.metadata(path) }?;
    write_filestat(call, result, &metadata)
}

pub(super) fn path_filestat_set_times(
    call: &mut Call<'_>,
    fd: u32,
    lookup: u32,
    path: u32,
    len: u32,
    accessed: u64,
    modified: u64,
    flags: u32,
) -> Outcome {
    let (dir, path) = (call.context.dir(fd, Rights::PATH_FILESTAT_SET_TIMES)?, call.path(path, len)?);
    let absolute = |time| SystemTimeSpec::Absolute(SystemTime::from_std(time));
    let [accessed, modified] = times(accessed, modified, flags)?.map(|time| time.map(absolute));
    let set = if lookup & SYMLINK_FOLLOW == 0 { Dir::set_symlink_times } else { Dir::set_times };
    Ok(set(dir, path, accessed, modified)?)
}

pub(super) fn path_create_directory(call: &mut Call<'_>, fd: u32, path: u32, len: u32) -> Outcome {
    Ok(call.context.dir(fd, Rights::PATH_CREATE_DIRECTORY)?.create_dir(call.path(path, len)?)?)
}

pub(super) fn path_remove_directory(call: &mut Call<'_>, fd: u32, path: u32, len: u32) -> Outcome {
    let (dir, path) = (call.context.dir(fd, Rights::PATH_REMOVE_DIRECTORY)?, call.path(path, len)?);
    // `cap-std` takes a final slash for `/.`, which cannot be removed.
    Ok(dir.remove_dir(if ends_in_slash(&path) { path.components().as_path() } else { &path })?)
}

pub(super) fn path_unlink_file(call: &mut Call<'_>, fd: u32, path: u32, len: u32) -> Outcome {
    Ok(call.context.dir(fd, Rights::PATH_UNLINK_FILE)?.remove_file(call.path(path, len)?)?)
}

pub(super) fn path_rename(
    call: &mut Call<'_>,
    from_fd: u32,
    from: u32,
    from_len: u32,
    to_fd: u32,
    to: u32,
    to_len: u32,
) -> Outcome {
    let source = call.context.dir(from_fd, Rights::PATH_RENAME_SOURCE)?;
    let target = call.context.dir(to_fd, Rights::PATH_RENAME_TARGET)?;
    let (from, to) = (call.path(from, from_len)?, call.path(to, to_len)?);
    if ends_in_slash(&to) && !source.symlink_metadata(&from)?.is_dir() {
        return Err(Errno::NOTDIR.into());
    }
    Ok(source.rename(from, target, to)?)
}

pub(super) fn path_link(
    call: &mut Call<'_>,
    from_fd: u32,
    lookup: u32,
    from: u32,
    from_len: u32,
    to_fd: u32,
    to: u32,
    to_len: u32,
) -> Outcome {
    let source = call.context.dir(from_fd, Rights::PATH_LINK_SOURCE)?;
    let target = call.context.dir(to_fd, Rights::PATH_LINK_TARGET)?;
    if lookup & SYMLINK_FOLLOW != 0 {
        return Err(Errno::INVAL.into());
    }
    Ok(source.hard_link(call.path(from, from_len)?, target, call.path(to, to_len)?)?)
}

pub(super) fn path_symlink(call: &mut Call<'_>, target: u32, target_len: u32, fd: u32, link: u32, len: u32) -> Outcome {
    Ok(call.context.dir(fd, Rights::PATH_SYMLINK)?.symlink(call.path(target, target_len)?, call.path(link, len)?)?)
}

pub(super) fn path_readlink(
    call: &mut Call<'_>,
    fd: u32,
    path: u32,
    len: u32,
    buffer: u32,
    room: u32,
    result: u32,
) -> Outcome {
    let target = call.context.dir(fd, Rights::PATH_READLINK)?.read_link(call.path(path, len)?)?;
    let bytes = target.as_os_str().as_bytes();
    let bytes = &bytes[..bytes.len().min(room as usize)];
    call.write(buffer, bytes)?;
    call.write_size(result, bytes.len())
}
