//! What a program has open, and what it may do with each.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::BorrowedFd;

use cap_std::fs::{Dir, Metadata};

use super::WasiCtx;
use super::abi::{Errno, FdFlags, Filetype, Rights};

pub(super) enum Resource {
    File(File),
    Dir(Dir),
    Reader(Box<dyn Read>),
    Writer(Box<dyn Write>),
}

pub(super) struct Descriptor {
    pub resource: Resource,
    pub filetype: Filetype,
    pub flags: FdFlags,
    pub rights: Rights,
    /// The most that one which is opened through it may have.
    pub inheriting: Rights,
    /// The name under which a folder was granted.
    pub preopen: Option<String>,
    /// A folder's entries as `fd_readdir` writes them, from when it last started at the first.
    pub entries: Vec<Vec<u8>>,
}

impl Descriptor {
    pub fn new(resource: Resource, filetype: Filetype, rights: Rights) -> Descriptor {
        let (flags, inheriting) = (FdFlags::empty(), Rights::empty());
        Descriptor { resource, filetype, flags, rights, inheriting, preopen: None, entries: Vec::new() }
    }

    /// `direction` is the right to read or to write.
    pub fn of_stream(resource: Resource, direction: Rights) -> Descriptor {
        Descriptor::new(resource, Filetype::Unknown, direction | Rights::FD_FILESTAT_GET | Rights::POLL_FD_READWRITE)
    }

    /// A standard stream. Other processes share it, so the program may not change its flags, size or times.
    pub fn inherited(stream: BorrowedFd<'_>, direction: Rights) -> io::Result<Descriptor> {
        let mut file = File::from(stream.try_clone_to_owned()?);
        // C's `isatty` looks for a character device that cannot seek.
        let seeks = !file.is_terminal() && file.stream_position().is_ok();
        let filetype = Metadata::from_file(&file)?.file_type().into();
        let mut descriptor = Descriptor { filetype, ..Descriptor::of_stream(Resource::File(file), direction) };
        descriptor.rights |= Rights::FD_SYNC | Rights::FD_DATASYNC;
        descriptor.rights.set(Rights::FD_SEEK | Rights::FD_TELL, seeks);
        Ok(descriptor)
    }

    pub fn of_dir(dir: Dir, preopen: Option<String>, inheriting: Rights) -> Descriptor {
        let plain = Descriptor::new(Resource::Dir(dir), Filetype::Directory, inheriting - Rights::FILE_ONLY);
        Descriptor { inheriting, preopen, ..plain }
    }

    /// Fails as POSIX would where the kind of the descriptor is at fault, and otherwise for want of the right.
    fn check(&self, needed: Rights) -> Result<(), Errno> {
        let (missing, is_dir) = (needed - self.rights, self.filetype == Filetype::Directory);
        let is_stream = matches!(self.filetype, Filetype::Unknown | Filetype::CharacterDevice);
        match missing {
            _ if missing.is_empty() => Ok(()),
            _ if is_dir && missing.intersects(Rights::FILE_ONLY) => Err(Errno::BADF),
            _ if missing.intersects(Rights::FD_READ | Rights::FD_WRITE) => Err(Errno::BADF),
            _ if is_stream && missing.intersects(Rights::FD_SEEK | Rights::FD_TELL) => Err(Errno::SPIPE),
            _ if !is_dir && !Rights::FILE.contains(missing) => Err(Errno::NOTDIR),
            _ => Err(Errno::NOTCAPABLE),
        }
    }
}

impl WasiCtx {
    /// The descriptor `fd`, if it has the `needed` rights. So it is with the rest here.
    pub(super) fn get(&self, fd: u32, needed: Rights) -> Result<&Descriptor, Errno> {
        let descriptor = self.descriptors.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)?;
        descriptor.check(needed).map(|()| descriptor)
    }

    pub(super) fn get_mut(&mut self, fd: u32, needed: Rights) -> Result<&mut Descriptor, Errno> {
        self.get(fd, needed)?;
        self.descriptors[fd as usize].as_mut().ok_or(Errno::BADF)
    }

    pub(super) fn file(&self, fd: u32, needed: Rights) -> Result<&File, Errno> {
        if let Resource::File(file) = &self.get(fd, needed)?.resource { Ok(file) } else { Err(Errno::BADF) }
    }

    pub(super) fn dir(&self, fd: u32, needed: Rights) -> Result<&Dir, Errno> {
        if let Resource::Dir(dir) = &self.get(fd, needed)?.resource { Ok(dir) } else { Err(Errno::NOTDIR) }
    }

    /// Gives `descriptor` the lowest number that is free.
    pub(super) fn add(&mut self, descriptor: Descriptor) -> usize {
        let fd = self.descriptors.iter().position(Option::is_none).unwrap_or(self.descriptors.len());
        self.descriptors.resize_with(self.descriptors.len().max(fd + 1), || None);
        self.descriptors[fd] = Some(descriptor);
        fd
    }
}
