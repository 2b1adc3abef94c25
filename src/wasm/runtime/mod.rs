//! What a store holds, and the host's side of its code.
//!
//! Code is compiled for one instance, so it needs no pointer to that: what never changes is a constant, and the rest is in a
//! cell of the [`Context`]. So a call between instances is like any other.

mod call;
mod compile;
pub(super) mod context;
pub(super) mod convention;
mod exceptions;
mod handles;
mod instance;
pub(super) mod intrinsics;
pub(super) mod memory;
pub(super) mod table;

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

pub(super) use self::call::Hosts;
use self::compile::Workshop;
use self::context::Context;
use self::convention::Layout;
use self::handles::Handles;
pub(super) use self::instance::InstanceData;
use self::memory::MemoryData;
use self::table::TableData;
use super::value::Stored;
use super::{Config, Error, ExnRef, FuncType, GlobalType, Result, Val};
use crate::Target;
use crate::jit::{FragmentId, Jit};
use crate::lir::Callee;
use crate::report::Stats;

pub(super) type Machine = Jit<'static>;

/// All of a store but its machine and what belongs to the host.
pub(super) struct State {
    number: usize,
    pub config: Config,
    pub target: Target,
    pub context: Context,
    layouts: HashMap<FuncType, Rc<Layout>>,
    pub funcs: Vec<FuncData>,
    pub tables: Vec<TableData>,
    pub memories: Vec<MemoryData>,
    pub globals: Vec<GlobalData>,
    pub tags: Vec<Rc<Layout>>,
    pub instances: Vec<Rc<InstanceData>>,
    handles: Handles,
    /// The exception that was thrown last.
    thrown: Option<ExnRef>,
    /// When the outermost call must end.
    pub deadline: Option<Instant>,
    /// The compiler takes it out, and puts it back.
    workshop: Option<Box<Workshop>>,
    pub stats: Stats,
}

pub(super) struct FuncData {
    pub layout: Rc<Layout>,
    pub body: Body,
    /// How code calls it, once some does.
    callee: Option<Callee>,
    /// Where code calls it, once it has been called.
    address: Option<u64>,
    pub fragment: Option<FragmentId>,
    /// The number that refers to it, or zero while nothing does.
    reference: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// The function at `index` in the module of `instance`.
    Wasm { instance: u32, index: u32 },
    /// The host's closure with this index.
    Host(u32),
}

#[derive(Clone, Copy)]
pub(super) struct GlobalData {
    pub ty: GlobalType,
    pub cell: i32,
}

impl State {
    pub fn new(config: &Config) -> Result<(Machine, State)> {
        static STORES: AtomicUsize = AtomicUsize::new(0);
        let mut jit = open(config)?;
        jit.set_timeout(config.timeout);
        jit.set_stack_limit(config.stack_bytes)?;
        if config.counts && config.emulated.is_some() {
            jit.start_modelling()?;
        }
        let state = State {
            number: STORES.fetch_add(1, Ordering::Relaxed),
            config: config.clone(),
            target: crate::runtime::Memory::target(&jit),
            context: Context::new(&mut jit, config.memory_bytes)?,
            layouts: HashMap::new(),
            funcs: Vec::new(),
            tables: Vec::new(),
            memories: Vec::new(),
            globals: Vec::new(),
            tags: Vec::new(),
            instances: Vec::new(),
            handles: Handles::default(),
            thrown: None,
            deadline: None,
            workshop: None,
            stats: Stats::default(),
        };
        Ok((jit, state))
    }

    pub fn handle(&self, index: u32) -> Stored {
        Stored { store: self.number, index }
    }

    pub fn index(&self, handle: Stored) -> usize {
        assert!(handle.store == self.number, "a WebAssembly handle was used with a store that did not make it");
        handle.index as usize
    }

    pub fn layout(&mut self, ty: &FuncType) -> Rc<Layout> {
        // The null reference has type 0.
        let (number, target) = (self.layouts.len() as u32 + 1, self.target);
        self.layouts.entry(ty.clone()).or_insert_with(|| Rc::new(Layout::new(ty, number, target))).clone()
    }

    /// The same for a type that the host has made, which no validator has kept short.
    pub fn host_layout(&mut self, ty: &FuncType) -> Result<Rc<Layout>> {
        match ty.params().len().max(ty.results().len()) {
            ..=convention::MAX_VALUES => Ok(self.layout(ty)),
            _ => Err(Error::Limit(format!("a type has more than {} parameters or results", convention::MAX_VALUES))),
        }
    }

    pub fn add_func(&mut self, layout: Rc<Layout>, body: Body) -> u32 {
        self.funcs.push(FuncData { layout, body, callee: None, address: None, fragment: None, reference: 0 });
        self.funcs.len() as u32 - 1
    }

    pub fn add_tag(&mut self, layout: Rc<Layout>) -> u32 {
        self.tags.push(layout);
        self.tags.len() as u32 - 1
    }

    /// A global that holds zero or null.
    pub fn add_global(&mut self, ty: GlobalType) -> Result<u32> {
        let cell = self.context.allocate(ty.content().in_lir().bytes())?;
        self.globals.push(GlobalData { ty, cell });
        Ok(self.globals.len() as u32 - 1)
    }
}

#[allow(unsafe_code, reason = "it runs generated code natively")]
fn open(config: &Config) -> Result<Machine> {
    let pins = config.emulated.or(Target::host()).map_or(0, context::pins);
    Ok(match config.emulated {
        Some(target) => Jit::emulated(target.with_pins(pins).map_err(|error| Error::Engine(error.to_string()))?)?,
        // SAFETY: it runs only translations of valid modules. Those keep each access within a reservation or a table, and
        // check the type of each function that they call through a reference.
        None => unsafe { Jit::native_with_pins(pins) }?,
    })
}

/// A store's machine and its state together. While code runs, the machine comes from the call that is being served.
pub(super) struct Runtime<'a> {
    pub jit: &'a mut Machine,
    pub state: &'a mut State,
}

impl Runtime<'_> {
    pub fn reborrow(&mut self) -> Runtime<'_> {
        Runtime { jit: self.jit, state: self.state }
    }

    pub fn global(&self, index: usize) -> Val {
        let GlobalData { ty, cell } = self.globals[index];
        self.lift(ty.content(), self.load(cell, ty.content().in_lir()))
    }

    /// `value` must have the global's type.
    pub fn set_global(&mut self, index: usize, value: &Val) -> Result<()> {
        let datum = self.lower(value)?;
        self.store(self.globals[index].cell, datum);
        Ok(())
    }
}

impl Deref for Runtime<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl DerefMut for Runtime<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state
    }
}
