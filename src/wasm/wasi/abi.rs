//! The numbers of WASI preview 1.

use std::io;

use cap_std::fs::{FileType, FileTypeExt};

macro_rules! errnos {
    ($($name:ident $number:literal)*) => {
        #[allow(dead_code, reason = "most only ever come from the host")]
        impl Errno {
            $(pub const $name: Errno = Errno($number);)*

            fn of_host(errno: rustix::io::Errno) -> Errno {
                let known = [$((rustix::io::Errno::$name, Errno::$name)),*];
                known.into_iter().find(|pair| pair.0 == errno).map_or(Errno::IO, |pair| pair.1)
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u16);

errnos! {
    TOOBIG 1 ACCESS 2 AGAIN 6 BADF 8 BUSY 10 CONNRESET 15 DEADLK 16 DQUOT 19 EXIST 20 FAULT 21 FBIG 22 ILSEQ 25 INTR 27
    INVAL 28 IO 29 ISDIR 31 LOOP 32 MFILE 33 MLINK 34 NAMETOOLONG 37 NFILE 41 NODEV 43 NOENT 44 NOMEM 48 NOSPC 51 NOSYS 52
    NOTDIR 54 NOTEMPTY 55 NOTSOCK 57 NOTSUP 58 NOTTY 59 NXIO 60 OVERFLOW 61 PERM 63 PIPE 64 RANGE 68 ROFS 69 SPIPE 70
    STALE 72 TIMEDOUT 73 TXTBSY 74 XDEV 75
}

impl Errno {
    pub const NOTCAPABLE: Errno = Errno(76);
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        match (rustix::io::Errno::from_io_error(&error), error.kind()) {
            (Some(errno), _) => Errno::of_host(errno),
            // This is how a path that leads out of its folder is refused.
            (_, io::ErrorKind::PermissionDenied) => Errno::PERM,
            (_, io::ErrorKind::InvalidInput) => Errno::INVAL,
            (_, io::ErrorKind::NotFound) => Errno::NOENT,
            (_, io::ErrorKind::AlreadyExists) => Errno::EXIST,
            (_, io::ErrorKind::WouldBlock) => Errno::AGAIN,
            (_, io::ErrorKind::BrokenPipe) => Errno::PIPE,
            _ => Errno::IO,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Rights: u64 {
        const FD_DATASYNC = 1;
        const FD_READ = 1 << 1;
        const FD_SEEK = 1 << 2;
        const FD_FDSTAT_SET_FLAGS = 1 << 3;
        const FD_SYNC = 1 << 4;
        const FD_TELL = 1 << 5;
        const FD_WRITE = 1 << 6;
        const FD_ADVISE = 1 << 7;
        const FD_ALLOCATE = 1 << 8;
        const PATH_CREATE_DIRECTORY = 1 << 9;
        const PATH_CREATE_FILE = 1 << 10;
        const PATH_LINK_SOURCE = 1 << 11;
        const PATH_LINK_TARGET = 1 << 12;
        const PATH_OPEN = 1 << 13;
        const FD_READDIR = 1 << 14;
        const PATH_READLINK = 1 << 15;
        const PATH_RENAME_SOURCE = 1 << 16;
        const PATH_RENAME_TARGET = 1 << 17;
        const PATH_FILESTAT_GET = 1 << 18;
        const PATH_FILESTAT_SET_SIZE = 1 << 19;
        const PATH_FILESTAT_SET_TIMES = 1 << 20;
        const FD_FILESTAT_GET = 1 << 21;
        const FD_FILESTAT_SET_SIZE = 1 << 22;
        const FD_FILESTAT_SET_TIMES = 1 << 23;
        const PATH_SYMLINK = 1 << 24;
        const PATH_REMOVE_DIRECTORY = 1 << 25;
        const PATH_UNLINK_FILE = 1 << 26;
        const POLL_FD_READWRITE = 1 << 27;

        /// Those that a folder lacks.
        const FILE_ONLY = Self::FD_READ.bits() | Self::FD_SEEK.bits() | Self::FD_FDSTAT_SET_FLAGS.bits()
            | Self::FD_TELL.bits() | Self::FD_WRITE.bits() | Self::FD_ADVISE.bits() | Self::FD_ALLOCATE.bits()
            | Self::FD_FILESTAT_SET_SIZE.bits() | Self::POLL_FD_READWRITE.bits();
        const FILE = Self::FILE_ONLY.bits() | Self::FD_DATASYNC.bits() | Self::FD_SYNC.bits()
            | Self::FD_FILESTAT_GET.bits() | Self::FD_FILESTAT_SET_TIMES.bits();
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct FdFlags: u32 {
        const APPEND = 1;
        const DSYNC = 1 << 1;
        const NONBLOCK = 1 << 2;
        const RSYNC = 1 << 3;
        const SYNC = 1 << 4;
    }

    #[derive(Clone, Copy)]
    pub struct OpenFlags: u32 {
        const CREAT = 1;
        const DIRECTORY = 1 << 1;
        const EXCL = 1 << 2;
        const TRUNC = 1 << 3;
    }
}

/// The one lookup flag.
pub const SYMLINK_FOLLOW: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filetype {
    Unknown = 0,
    BlockDevice = 1,
    CharacterDevice = 2,
    Directory = 3,
    RegularFile = 4,
    SymbolicLink = 7,
}

impl From<FileType> for Filetype {
    fn from(ty: FileType) -> Filetype {
        match ty {
            _ if ty.is_file() => Filetype::RegularFile,
            _ if ty.is_dir() => Filetype::Directory,
            _ if ty.is_symlink() => Filetype::SymbolicLink,
            _ if ty.is_char_device() => Filetype::CharacterDevice,
            _ if ty.is_block_device() => Filetype::BlockDevice,
            _ => Filetype::Unknown,
        }
    }
}
