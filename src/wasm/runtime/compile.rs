//! Compiling each function when a call first reaches it.
//!
//! Code calls by name. A call of a name that is not yet defined comes to the host, and defining it patches every such call.

use std::time::Instant;

use super::context::record;
use super::intrinsics::Intrinsic;
use super::{Body, Runtime, State};
use crate::lir::{self, Callee};
use crate::wasm::translate::Workbench;
use crate::wasm::{Error, Result};
use crate::{Code, Compiler, Options};

/// What code calls that is written in LIR.
const ROUTINES: &str = include_str!("routines.lir");
/// A longer name, as C++ has them, would cost time at each call and fill a listing.
const MAX_NAME_CHARS: usize = 80;

/// The memory that one function's compiling leaves for the next.
pub(super) struct Workshop {
    bench: Workbench,
    compiler: Compiler,
    code: Code,
}

/// The index in the store of the function that code knows by `name`.
pub(super) fn func_named(name: &str) -> Option<u32> {
    name.rsplit_once('#')?.1.parse().ok()
}

impl State {
    /// How code calls the function at index `func`.
    pub fn callee(&mut self, func: u32) -> &Callee {
        let data = &mut self.funcs[func as usize];
        data.callee.get_or_insert_with(|| {
            let name = match data.body {
                Body::Wasm { instance, index } => self.instances[instance as usize].module.function_name(index),
                Body::Host(_) => Some("host"),
            };
            let shown = name.unwrap_or("func").chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS);
            Callee::named(&format!("{}#{func}", String::from_iter(shown)), data.layout.signature.clone())
        })
    }
}

impl Runtime<'_> {
    /// Gives `name` its meaning, and gives the address.
    pub(super) fn define(&mut self, name: &str) -> Result<u64> {
        if let Some(func) = func_named(name) {
            return self.define_func(func);
        } else if let Some(&intrinsic) = Intrinsic::ALL.iter().find(|intrinsic| intrinsic.name() == name) {
            return self.define_intrinsic(intrinsic);
        }
        let routines = lir::parse(ROUTINES, self.target).expect("the routines are valid");
        let routine = routines.function(name).expect("code calls nothing else");
        let id = self.jit.install_function(routine, &self.state.config.options)?;
        Ok(self.jit.address(id).expect("it is installed"))
    }

    /// The address of the function at index `func`, which this compiles if it must.
    pub fn define_func(&mut self, func: u32) -> Result<u64> {
        if let Some(address) = self.funcs[func as usize].address {
            return Ok(address);
        }
        let address = if let Body::Host(_) = self.funcs[func as usize].body {
            let (callee, number) = (self.state.callee(func), Intrinsic::ALL.len() as u32 + func);
            self.jit.declare(callee.name().unwrap_or_default(), callee.signature().clone(), number)?
        } else {
            let start = Instant::now();
            let id = self.compile(func, self.config.options, |runtime, code, instructions| {
                runtime.stats.compile_ns += start.elapsed().as_nanos() as u64;
                runtime.stats.code_bytes += code.bytes().len() as u64;
                runtime.stats.lir_instructions += instructions as u64;
                runtime.jit.install(code)
            })??;
            self.funcs[func as usize].fragment = Some(id);
            self.jit.address(id).expect("it is installed")
        };
        self.funcs[func as usize].address = Some(address);
        match self.funcs[func as usize].reference {
            0 => {}
            reference => self.store_word(record::CODE - reference as i32, address),
        }
        Ok(address)
    }

    /// Lends `take` the code of the function at index `func`, which is not the host's, and the size of its LIR.
    pub fn compile<R>(
        &mut self,
        func: u32,
        options: Options,
        take: impl FnOnce(&mut Self, &Code, usize) -> R,
    ) -> Result<R> {
        let target = self.target;
        let new = || Workshop { bench: Workbench::new(target), compiler: Compiler::default(), code: Code::default() };
        let mut workshop = self.workshop.take().unwrap_or_else(|| new().into());
        let Workshop { bench, compiler, code } = &mut *workshop;
        let function = bench.translate(self, func, options.level())?;
        compiler
            .compile_into(function, target, &options.unwindable(), code)
            .map_err(|error| Error::Engine(error.to_string()))?;
        let taken = take(self, code, function.instruction_count());
        self.workshop = Some(workshop);
        Ok(taken)
    }
}
