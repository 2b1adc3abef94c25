//! WASI preview 1. A program has only the arguments, variables, streams and folders that its [`WasiCtx`] was given.
//!
//! ```
//! use ppcjit::wasm::wasi::{self, WasiCtx};
//! use ppcjit::wasm::{Engine, Error, Linker, Module, Store};
//!
//! let engine = Engine::default();
//! let module = Module::new(&engine, r#"(module
//!     (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
//!     (func (export "_start") (call $exit (i32.const 7))))"#)?;
//! let mut linker = Linker::new(&engine);
//! wasi::add_to_linker(&mut linker, |context| context)?;
//! let mut context = WasiCtx::new();
//! context.arg("seven").env("LANG", "C").inherit_stdio();
//! let mut store = Store::new(&engine, context)?;
//! let start = linker.instantiate(&mut store, &module)?.get_typed_func::<(), ()>(&store, "_start")?;
//! assert!(matches!(start.call(&mut store, ()), Err(Error::Exit(7))));
//! # Ok::<(), Error>(())
//! ```

mod abi;
mod call;
mod descriptor;
mod files;
mod paths;
mod poll;
mod process;

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use self::abi::Rights;
use self::call::{Call, Function};
use self::descriptor::{Descriptor, Resource};
use super::{Error, Extern, Linker, Result};

const MODULE: &str = "wasi_snapshot_preview1";

/// What a program can see of the system.
pub struct WasiCtx {
    args: Vec<Vec<u8>>,
    /// Each is a name, `=` and a value.
    variables: Vec<Vec<u8>>,
    descriptors: Vec<Option<Descriptor>>,
}

impl WasiCtx {
    /// A system with no arguments, variables or folders. Its input is empty, and its output is dropped.
    pub fn new() -> WasiCtx {
        let mut context = WasiCtx { args: Vec::new(), variables: Vec::new(), descriptors: vec![None, None, None] };
        context.stdin(io::empty()).stdout(io::sink()).stderr(io::sink());
        context
    }

    /// Adds an argument. The first is the program's name.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut WasiCtx {
        self.args.push(arg.as_ref().as_bytes().into());
        self
    }

    /// Sets an environment variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut WasiCtx {
        let start = [name.as_ref().as_bytes(), b"="].concat();
        self.variables.retain(|variable| !variable.starts_with(&start));
        self.variables.push([&start, value.as_ref().as_bytes()].concat());
        self
    }

    /// Has standard input come from `reader`.
    pub fn stdin(&mut self, reader: impl Read + 'static) -> &mut WasiCtx {
        self.descriptors[0] = Some(Descriptor::of_stream(Resource::Reader(Box::new(reader)), Rights::FD_READ));
        self
    }

    /// Has standard output go to `writer`.
    pub fn stdout(&mut self, writer: impl Write + 'static) -> &mut WasiCtx {
        self.descriptors[1] = Some(Descriptor::of_stream(Resource::Writer(Box::new(writer)), Rights::FD_WRITE));
        self
    }

    /// Has standard error go to `writer`.
    pub fn stderr(&mut self, writer: impl Write + 'static) -> &mut WasiCtx {
        self.descriptors[2] = Some(Descriptor::of_stream(Resource::Writer(Box::new(writer)), Rights::FD_WRITE));
        self
    }

    /// Gives the program this process's three standard streams. One that is closed here is closed there.
    pub fn inherit_stdio(&mut self) -> &mut WasiCtx {
        self.descriptors[0] = Descriptor::inherited(io::stdin().as_fd(), Rights::FD_READ).ok();
        self.descriptors[1] = Descriptor::inherited(io::stdout().as_fd(), Rights::FD_WRITE).ok();
        self.descriptors[2] = Descriptor::inherited(io::stderr().as_fd(), Rights::FD_WRITE).ok();
        self
    }

    /// Lets the program read and write all that is in the folder `host`, which it knows as `guest`. No `..` or link leads
    /// out of that.
    pub fn preopened_dir(&mut self, host: impl AsRef<Path>, guest: &str) -> io::Result<&mut WasiCtx> {
        let dir = Dir::open_ambient_dir(host, ambient_authority())?;
        self.descriptors.push(Some(Descriptor::of_dir(dir, Some(guest.into()), Rights::all())));
        Ok(self)
    }
}

impl Default for WasiCtx {
    fn default() -> WasiCtx {
        WasiCtx::new()
    }
}

/// Defines all of WASI's functions in `linker`. They use the context that `context` finds in a store's data.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    context: impl Fn(&mut T) -> &mut WasiCtx + Copy + 'static,
) -> Result<()> {
    for Function { name, ty, body } in call::functions() {
        linker.func_new(MODULE, name, ty, move |mut caller, args, results| {
            let (memory, deadline) = (caller.get_export("memory").and_then(Extern::into_memory), caller.deadline());
            let missing = || Error::Link(format!("WASI's `{name}` needs a memory that is exported as `memory`"));
            let (memory, data) = memory.ok_or_else(missing)?.data_and_store_mut(&mut caller);
            body(&mut Call { context: context(data), memory, deadline }, args).map(|errno| results[0] = errno.into())
        })?;
    }
    linker.func_wrap(MODULE, "proc_exit", |status: i32| Err::<(), _>(Error::Exit(status))).map(drop)
}
