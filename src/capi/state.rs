//! All that a session holds: its settings, its units and its code.

use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::vec::Vec;
use core::ffi::c_void;
use core::{ptr, slice};

use super::data::Handler;
use super::draft::{Draft, Drafts};
use super::handle::{self, FunctionHandle, SessionHandle, UnitHandle};
use super::machine::{Machine, on_code};
use super::status::{Failure, Fallible, Status, stale};
use crate::jit::FragmentId;
use crate::lir::{Datum, Global, Link, Module, Signature};
use crate::{Code, Compiler, Options, Pass, Target};

pub struct State {
    pub handle: SessionHandle,
    latest_unit: UnitHandle,
    /// The units that are being built.
    pub drafts: Drafts,
    /// The others, in order of handle.
    pub units: Vec<(UnitHandle, Unit)>,
    /// A draft that no unit needs any more, with its memory.
    pub spare: Option<Box<Draft>>,
    pub target: Target,
    pub options: Options,
    /// The settings that `options` were made from, besides the level.
    pub disabled: Vec<Pass>,
    pub flushes_denormals: bool,
    pub annotates: bool,
    pub is_observed_by_gdb: bool,
    pub lists_in_hex: bool,
    pub heap_limit: Option<usize>,
    /// Under a limit, a bound on what the compiler has kept.
    pub compiler_heap: usize,
    pub wear: Wear,
    pub compiler: Box<Compiler>,
    pub machine: Machine,
    pub handler: (Handler, *mut c_void),
    /// What the client was last given to read.
    pub text: CString,
}

pub enum Unit {
    /// A draft that has been compiled.
    Built(Box<Draft>),
    Parsed(Box<Parsed>),
    Compiled(Box<Compiled>),
    Failed(Failure),
}

pub struct Parsed {
    pub module: Module,
    pub target: Target,
    /// Only `ppcjit_parse` names this function, so a client with no text does not link it.
    pub compile: CompileModule,
    /// A bound on what the module holds.
    pub heap: usize,
}

/// cbindgen:ignore
pub type CompileModule = fn(&mut Compiler, Module, Target, &Options) -> Fallible<Compiled>;

pub struct Compiled {
    pub codes: Vec<Code>,
    pub links: Vec<Link>,
    pub globals: Vec<Global>,
}

impl Unit {
    /// Its functions, once it has been compiled.
    #[inline]
    pub fn codes(&self) -> Fallible<&[Code]> {
        match self {
            Unit::Built(draft) => Ok(slice::from_ref(&draft.code)),
            Unit::Compiled(compiled) => Ok(&compiled.codes),
            Unit::Failed(failure) => Err(failure.clone()),
            Unit::Parsed(_) => unreachable!("the unit has been compiled"),
        }
    }
}

/// The instructions of the largest function since working memory was given back, and how many small ones came last.
#[derive(Default)]
pub struct Wear {
    pub largest: usize,
    pub small_in_a_row: usize,
}

impl State {
    pub fn new(handle: SessionHandle) -> State {
        State {
            handle,
            latest_unit: handle,
            drafts: Drafts::default(),
            units: Vec::new(),
            spare: None,
            target: Target::host().or(Target::of_build()).unwrap_or_default(),
            options: Options::default(),
            disabled: Vec::new(),
            flushes_denormals: false,
            annotates: false,
            is_observed_by_gdb: false,
            lists_in_hex: false,
            heap_limit: None,
            compiler_heap: 0,
            wear: Wear::default(),
            compiler: Box::default(),
            machine: Machine::Unstarted,
            handler: (None, ptr::null_mut()),
            text: CString::default(),
        }
    }

    #[inline]
    pub fn new_unit_handle(&mut self) -> Fallible<UnitHandle> {
        if self.latest_unit as u32 == u32::MAX {
            return Err(Status::System.because("the session has used up its handles"));
        }
        self.latest_unit += 1;
        Ok(self.latest_unit)
    }

    /// The functions that the client has installed, in order of address.
    pub fn functions(&mut self) -> Fallible<Vec<FragmentId>> {
        let mut ids = on_code!(self.machine, |code| Vec::from_iter(code.fragments()));
        ids.retain(|&id| !self.machine.is_returner(id));
        Ok(ids)
    }

    /// As [`id`](Self::id), for a function that the client may free.
    pub fn own_id(&mut self, function: FunctionHandle) -> Fallible<FragmentId> {
        Some(self.id(function)?).filter(|&id| !self.machine.is_returner(id)).ok_or_else(|| stale("function"))
    }

    #[inline(always)]
    pub fn id(&mut self, function: FunctionHandle) -> Fallible<FragmentId> {
        let number = handle::function_number(self.handle, function);
        let found = match self.machine {
            Machine::Unstarted => None,
            _ => on_code!(self.machine, |code| code.numbered(number)),
        };
        found.ok_or_else(|| stale("function"))
    }

    pub fn signature(&mut self, function: FunctionHandle) -> Fallible<&Signature> {
        let id = self.id(function)?;
        on_code!(self.machine, |code| code.signature(id)).ok_or_else(|| stale("function"))
    }

    pub fn address(&mut self, function: FunctionHandle) -> Fallible<u64> {
        let id = self.id(function)?;
        on_code!(self.machine, |code| code.address(id)).ok_or_else(|| stale("function"))
    }

    /// The signature of the function that a handler chose, if that takes the first few of `values`.
    pub fn continuation(&mut self, function: FunctionHandle, values: &[Datum]) -> Fallible<&Signature> {
        let signature = self.signature(function)?;
        let params = signature.params();
        if params.len() <= values.len() && params.iter().zip(values).all(|(&ty, value)| ty == value.ty()) {
            return Ok(signature);
        }
        let passed = Signature::new(&Vec::from_iter(values.iter().map(|value| value.ty())), None);
        Err(Status::Misuse.because(format_args!("the handler's function {signature} cannot take {passed}")))
    }
}
