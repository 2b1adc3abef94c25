//! A store, and the ways to borrow one.

use std::rc::Rc;
use std::time::Instant;

use crate::report::Stats;
use crate::wasm::runtime::{Hosts, Machine, Runtime, State};
use crate::wasm::{Engine, Extern, Instance, Result, Val};

pub(super) type HostFn<T> = dyn Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()>;

pub(super) struct Host<T> {
    pub data: T,
    pub funcs: Vec<Rc<HostFn<T>>>,
}

impl<T> Hosts for Host<T> {
    fn call(
        &mut self,
        runtime: Runtime<'_>,
        host: u32,
        caller: Option<u32>,
        args: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let (body, instance) = (self.funcs[host as usize].clone(), caller.map(|index| Instance(runtime.handle(index))));
        body(Caller { store: StoreContextMut { runtime, host: self }, instance }, args, results)
    }
}

/// Owns instances with all that they have, the machine that runs them, and a `T` for host functions to share.
///
/// Nothing in it is freed before it is. It stays on the thread that made it.
pub struct Store<T> {
    jit: Machine,
    state: State,
    host: Host<T>,
}

impl<T> Store<T> {
    /// An empty store. It fails if the build lacks the machine, or the host has no room for one.
    pub fn new(engine: &Engine, data: T) -> Result<Store<T>> {
        let (jit, state) = State::new(&engine.config)?;
        Ok(Store { jit, state, host: Host { data, funcs: Vec::new() } })
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        &self.host.data
    }

    /// The same, to change.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.host.data
    }

    /// The same, once the rest is dropped.
    pub fn into_data(self) -> T {
        self.host.data
    }

    /// The machine that its code is for.
    pub fn target(&self) -> crate::Target {
        self.state.target
    }

    /// What has been compiled so far, and what has run if it is [counted](crate::wasm::Config::counting). The compile time
    /// includes translation to LIR.
    pub fn stats(&self) -> Stats {
        let mut stats = self.state.stats;
        (stats.executed, stats.cycles) = (self.jit.counters(), self.jit.cycles());
        stats
    }
}

/// A store, borrowed to read.
pub struct StoreContext<'a, T> {
    pub(super) jit: &'a Machine,
    pub(super) state: &'a State,
    data: &'a T,
}

impl<'a, T> StoreContext<'a, T> {
    /// The host's data.
    pub fn data(&self) -> &'a T {
        self.data
    }
}

/// A store, borrowed to change.
pub struct StoreContextMut<'a, T> {
    pub(super) runtime: Runtime<'a>,
    pub(super) host: &'a mut Host<T>,
}

impl<T> StoreContextMut<'_, T> {
    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.host.data
    }
}

/// What a host function has of the store, and of the instance that called it.
pub struct Caller<'a, T> {
    store: StoreContextMut<'a, T>,
    instance: Option<Instance>,
}

impl<T> Caller<'_, T> {
    /// The host's data.
    pub fn data(&self) -> &T {
        &self.store.host.data
    }

    /// The same, to change.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.store.host.data
    }

    /// What the calling instance exports as `name`. There is no such instance if the host made the call.
    pub fn get_export(&self, name: &str) -> Option<Extern> {
        self.instance?.get_export(self, name)
    }

    /// When the [time limit](crate::wasm::Config::timeout) passes. Nothing interrupts a host function, so one that waits
    /// should stop by then.
    pub fn deadline(&self) -> Option<Instant> {
        self.store.runtime.deadline
    }
}

/// A [`Store`], a [`Caller`] or a reference to either.
pub trait AsContext {
    /// The type of the host's data.
    type Data;

    /// Borrows the store to read.
    fn as_context(&self) -> StoreContext<'_, Self::Data>;
}

/// The same, where the store may change.
pub trait AsContextMut: AsContext {
    /// Borrows the store to change.
    fn as_context_mut(&mut self) -> StoreContextMut<'_, Self::Data>;
}

impl<T> AsContext for Store<T> {
    type Data = T;

    fn as_context(&self) -> StoreContext<'_, T> {
        StoreContext { jit: &self.jit, state: &self.state, data: &self.host.data }
    }
}

impl<T> AsContextMut for Store<T> {
    fn as_context_mut(&mut self) -> StoreContextMut<'_, T> {
        StoreContextMut { runtime: Runtime { jit: &mut self.jit, state: &mut self.state }, host: &mut self.host }
    }
}

impl<T> AsContext for StoreContext<'_, T> {
    type Data = T;

    fn as_context(&self) -> StoreContext<'_, T> {
        StoreContext { ..*self }
    }
}

impl<T> AsContext for StoreContextMut<'_, T> {
    type Data = T;

    fn as_context(&self) -> StoreContext<'_, T> {
        StoreContext { jit: self.runtime.jit, state: self.runtime.state, data: &self.host.data }
    }
}

impl<T> AsContextMut for StoreContextMut<'_, T> {
    fn as_context_mut(&mut self) -> StoreContextMut<'_, T> {
        StoreContextMut { runtime: self.runtime.reborrow(), host: self.host }
    }
}

impl<T> AsContext for Caller<'_, T> {
    type Data = T;

    fn as_context(&self) -> StoreContext<'_, T> {
        self.store.as_context()
    }
}

impl<T> AsContextMut for Caller<'_, T> {
    fn as_context_mut(&mut self) -> StoreContextMut<'_, T> {
        self.store.as_context_mut()
    }
}

impl<C: AsContext> AsContext for &C {
    type Data = C::Data;

    fn as_context(&self) -> StoreContext<'_, C::Data> {
        C::as_context(self)
    }
}

impl<C: AsContext> AsContext for &mut C {
    type Data = C::Data;

    fn as_context(&self) -> StoreContext<'_, C::Data> {
        C::as_context(self)
    }
}

impl<C: AsContextMut> AsContextMut for &mut C {
    fn as_context_mut(&mut self) -> StoreContextMut<'_, C::Data> {
        C::as_context_mut(self)
    }
}
