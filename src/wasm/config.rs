//! Where and how modules run, and their limits.

use std::time::Duration;

use crate::{Options, Target};

/// The settings of an [`Engine`]. The limits hold for each store apart.
#[derive(Clone, Debug)]
pub struct Config {
    pub(super) emulated: Option<Target>,
    pub(super) options: Options,
    pub(super) is_lazy: bool,
    pub(super) counts: bool,
    pub(super) module_bytes: usize,
    pub(super) stack_bytes: u64,
    pub(super) memory_bytes: u64,
    pub(super) table_elements: u32,
    pub(super) timeout: Option<Duration>,
}

impl Config {
    /// Native code at `-O2`, or emulated `ppc32` code on a host that has no native engine.
    pub fn new() -> Config {
        Config {
            emulated: Target::host().filter(|_| cfg!(feature = "native")).is_none().then_some(Target::PPC32),
            options: Options::default(),
            is_lazy: true,
            counts: false,
            module_bytes: 256 << 20,
            stack_bytes: 8 << 20,
            memory_bytes: 4 << 30,
            table_elements: 10_000_000,
            timeout: None,
        }
    }

    /// Runs `target`'s code under Unicorn.
    pub fn emulate(&mut self, target: Target) -> &mut Config {
        self.emulated = Some(target);
        self
    }

    /// Compiles with `options`.
    pub fn options(&mut self, options: Options) -> &mut Config {
        self.options = options;
        self
    }

    /// Sets whether a function is compiled on its first call, as it is at first, or as its module is instantiated.
    pub fn lazy(&mut self, is_lazy: bool) -> &mut Config {
        self.is_lazy = is_lazy;
        self
    }

    /// Sets whether an emulator counts instructions and models cycles for [`Store::stats`](super::Store::stats).
    pub fn counting(&mut self, counts: bool) -> &mut Config {
        self.counts = counts;
        self
    }

    /// Refuses a module of more than `bytes`, in place of 256 MiB.
    pub fn max_module_size(&mut self, bytes: usize) -> &mut Config {
        self.module_bytes = bytes;
        self
    }

    /// Gives calls `bytes` of stack, in place of 8 MiB. A 32-bit host has at most 16 MiB, and any other 64.
    pub fn max_wasm_stack(&mut self, bytes: usize) -> &mut Config {
        self.stack_bytes = bytes as u64;
        self
    }

    /// Keeps each memory within `bytes`. A memory has at most 4 GiB, or 1 GiB where addresses are scarce.
    pub fn max_memory_size(&mut self, bytes: u64) -> &mut Config {
        self.memory_bytes = bytes;
        self
    }

    /// Keeps all the tables together within so many `elements`, in place of 10,000,000.
    pub fn max_table_elements(&mut self, elements: u32) -> &mut Config {
        self.table_elements = elements;
        self
    }

    /// Ends each call from the host with [`Trap::Interrupt`](super::Trap::Interrupt) once it has taken `limit`.
    pub fn timeout(&mut self, limit: impl Into<Option<Duration>>) -> &mut Config {
        self.timeout = limit.into();
        self
    }
}

impl Default for Config {
    fn default() -> Config {
        Config::new()
    }
}

/// What modules and stores are made with.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    pub(super) config: Config,
}

impl Engine {
    /// An engine with these settings.
    pub fn new(config: &Config) -> Engine {
        Engine { config: config.clone() }
    }
}
