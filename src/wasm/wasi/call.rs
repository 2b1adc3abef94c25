//! One call of a WASI function: its arguments, the program's memory, and its error.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Instant;

use super::WasiCtx;
use super::abi::Errno;
use crate::wasm::runtime::memory::within;
use crate::wasm::{FuncType, Result, Trap, Val, ValType, WasmTy, WasmTypes};

/// No system takes a longer path.
const MAX_PATH_BYTES: u32 = 1 << 16;
/// Linux's `IOV_MAX`. Further buffers are left for the next call, as after any short read or write.
const MAX_BUFFERS: u32 = 1024;

pub(super) enum Failure {
    /// The function returns this.
    Errno(Errno),
    Trap(Trap),
}

pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Errno(errno)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Errno(error.into())
    }
}

impl From<rustix::io::Errno> for Failure {
    fn from(errno: rustix::io::Errno) -> Failure {
        io::Error::from(errno).into()
    }
}

pub(super) struct Call<'a> {
    pub context: &'a mut WasiCtx,
    pub memory: &'a mut [u8],
    pub deadline: Option<Instant>,
}

impl Call<'_> {
    /// Where `len` bytes at `address` are in the memory. The specification makes a bad pointer a trap.
    pub fn span(&self, address: impl Into<u64>, len: impl Into<u64>) -> Outcome<Range<usize>> {
        within(self.memory.len(), address.into(), len.into()).ok_or(Failure::Trap(Trap::MemoryOutOfBounds))
    }

    /// The little-endian integer of `bytes` at `address`.
    pub fn read(&self, address: impl Into<u64>, bytes: u32) -> Outcome<u64> {
        Ok(self.memory[self.span(address, bytes)?].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn write(&mut self, address: impl Into<u64>, bytes: &[u8]) -> Outcome {
        let span = self.span(address, bytes.len() as u64)?;
        self.memory[span].copy_from_slice(bytes);
        Ok(())
    }

    pub fn write_size(&mut self, address: impl Into<u64>, size: usize) -> Outcome {
        self.write(address, &u32::try_from(size).map_err(|_| Errno::OVERFLOW)?.to_le_bytes())
    }

    /// Writes a structure whose fields each start a 64-bit word.
    pub fn write_words(&mut self, address: impl Into<u64>, words: &[u64]) -> Outcome {
        self.write(address, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    pub fn path(&self, address: u32, len: u32) -> Outcome<PathBuf> {
        let bytes = &self.memory[self.span(address, len)?];
        if len > MAX_PATH_BYTES { Err(Errno::NAMETOOLONG.into()) } else { Ok(OsStr::from_bytes(bytes).into()) }
    }

    /// The buffers of a list of `count` pointers and lengths, but for those that are empty.
    pub fn buffers(&self, list: u32, count: u32) -> Outcome<Vec<Range<usize>>> {
        let entries = (0..count.min(MAX_BUFFERS)).map(|index| u64::from(list) + 8 * u64::from(index));
        let buffers = entries.map(|entry| self.span(self.read(entry, 4)?, self.read(entry + 4, 4)?));
        buffers.filter(|buffer| !buffer.as_ref().is_ok_and(Range::is_empty)).collect()
    }
}

/// Gives the number that the function returns.
type Body = Box<dyn Fn(&mut Call<'_>, &[Val]) -> Result<i32>>;

pub(super) struct Function {
    pub name: &'static str,
    pub ty: FuncType,
    pub body: Body,
}

/// A Rust function that takes a call, and then `Params` one by one.
trait Handler<Params>: 'static {
    fn handle(&self, call: &mut Call<'_>, params: Params) -> Outcome;
}

macro_rules! handlers {
    () => { handlers!(@); };
    ($first:ident $x:ident $($rest:tt)*) => {
        handlers!(@ $first $x $($rest)*);
        handlers!($($rest)*);
    };
    (@ $($A:ident $a:ident)*) => {
        impl<Body: Fn(&mut Call<'_>, $($A),*) -> Outcome + 'static, $($A: WasmTy),*> Handler<($($A,)*)> for Body {
            fn handle(&self, call: &mut Call<'_>, ($($a,)*): ($($A,)*)) -> Outcome {
                self(call, $($a),*)
            }
        }
    };
}

handlers!(A a B b C c D d E e F f G g H h I i);

fn function<Params: WasmTypes>(name: &'static str, handler: impl Handler<Params>) -> Function {
    let body = move |call: &mut Call<'_>, args: &[Val]| match handler
        .handle(call, Params::from_vals(args).expect("the import's type has been checked"))
    {
        Ok(()) => Ok(0),
        Err(Failure::Errno(errno)) => Ok(errno.0.into()),
        Err(Failure::Trap(trap)) => Err(trap.into()),
    };
    Function { name, ty: FuncType::new(Params::TYPES.iter().copied(), [ValType::I32]), body: Box::new(body) }
}

/// All but `proc_exit`, which alone has no result.
pub(super) fn functions() -> Vec<Function> {
    macro_rules! all {
        ($($module:ident: $($name:ident)*;)*) => { vec![$($(function(stringify!($name), super::$module::$name),)*)*] };
    }
    all! {
        process: args_get args_sizes_get environ_get environ_sizes_get clock_res_get clock_time_get random_get proc_raise
            sched_yield;
        files: fd_advise fd_allocate fd_close fd_datasync fd_fdstat_get fd_fdstat_set_flags fd_fdstat_set_rights
            fd_filestat_get fd_filestat_set_size fd_filestat_set_times fd_pread fd_pwrite fd_read fd_renumber fd_seek
            fd_sync fd_tell fd_write sock_accept sock_recv sock_send sock_shutdown;
        paths: fd_prestat_get fd_prestat_dir_name fd_readdir path_create_directory path_filestat_get
            path_filestat_set_times path_link path_open path_readlink path_remove_directory path_rename path_symlink
            path_unlink_file;
        poll: poll_oneoff;
    }
}
