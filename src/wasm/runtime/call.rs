//! Calling a function from the host, serving its code, and saying why it stopped.

use std::time::Instant;

use super::compile::func_named;
use super::context::{CALLED, PENDING};
use super::intrinsics::Intrinsic;
use super::{Body, Runtime};
use crate::jit::{Reply, Request};
use crate::lir::{self, Datum};
use crate::runtime::{Fault, MemoryFault, Outcome, RunError};
use crate::wasm::translate::offset_of;
use crate::wasm::value::check_types;
use crate::wasm::{Error, Location, Result, Trap, Val};

/// How deeply host functions may call back in. Each level takes some of the host's own stack.
const MAX_REENTRIES: usize = 100;

/// The host's closures, with the data that they share.
pub trait Hosts {
    /// Calls closure number `host`, for the instance at index `caller` if there is one.
    fn call(
        &mut self,
        runtime: Runtime<'_>,
        host: u32,
        caller: Option<u32>,
        args: &[Val],
        results: &mut [Val],
    ) -> Result<()>;
}

impl Runtime<'_> {
    /// Calls the function at index `func`.
    pub fn call(&mut self, hosts: &mut dyn Hosts, func: u32, args: &[Val]) -> Result<Vec<Val>> {
        let layout = self.funcs[func as usize].layout.clone();
        check_types("the arguments", args, layout.ty.params())?;
        match self.jit.return_addresses().count() {
            0 => self.deadline = self.config.timeout.and_then(|limit| Instant::now().checked_add(limit)),
            MAX_REENTRIES.. => return Err(Trap::StackOverflow.into()),
            _ => {}
        }
        let instance = match self.funcs[func as usize].body {
            Body::Host(host) => return self.call_host(hosts, func, host, None, args),
            Body::Wasm { instance, .. } => instance,
        };
        self.define_func(func)?;
        self.collect()?;
        // A call that was stopped between a throw and its handler has left the cell set.
        self.store(PENDING, 0);
        let id = self.funcs[func as usize].fragment.expect("it has been compiled");
        let (in_registers, state) = (self.send(args, &layout.params)?, &mut *self.state);
        let outcome = self.jit.call_serving(id, &in_registers, &mut |jit, request| {
            Runtime { jit, state }.serve(hosts, instance, request).map_err(RunError::custom)
        });
        match outcome.map_err(|error| self.explain(&error))? {
            Outcome::Return(result) => Ok(self.receive(layout.ty.results(), &layout.results, result.as_slice())),
            _ => unreachable!("a translation has no exit"),
        }
    }

    fn call_host(
        &mut self,
        hosts: &mut dyn Hosts,
        func: u32,
        host: u32,
        caller: Option<u32>,
        args: &[Val],
    ) -> Result<Vec<Val>> {
        let ty = self.funcs[func as usize].layout.ty.clone();
        let mut results = Vec::from_iter(ty.results().iter().copied().map(Val::default_for));
        hosts.call(self.reborrow(), host, caller, args, &mut results)?;
        check_types("a host function's results", &results, ty.results()).map(|()| results)
    }

    /// `entered` is the instance that the host called, which stands for the caller if that has left by a tail call.
    fn serve(&mut self, hosts: &mut dyn Hosts, entered: u32, request: Request<'_>) -> Result<Reply> {
        match request {
            Request::Undefined(name) => self.define(name).map(Reply::Forward),
            Request::Call(number, args) => match Intrinsic::ALL.get(number as usize) {
                Some(&intrinsic) => self.run_intrinsic(intrinsic, args),
                None => self.serve_host(hosts, entered, number - Intrinsic::ALL.len() as u32, args),
            },
        }
    }

    fn serve_host(&mut self, hosts: &mut dyn Hosts, entered: u32, func: u32, in_registers: &[Datum]) -> Result<Reply> {
        let (layout, body) = (self.funcs[func as usize].layout.clone(), self.funcs[func as usize].body);
        let Body::Host(host) = body else { unreachable!("only the host's functions are declared") };
        let caller = self.jit.caller().and_then(|site| self.place_of(self.jit.name(site.fragment)?));
        let args = self.receive(layout.ty.params(), &layout.params, in_registers);
        let outcome = self.call_host(hosts, func, host, Some(caller.map_or(entered, |place| place.0)), &args);
        self.store(PENDING, 0);
        match outcome {
            Ok(results) => {
                self.collect()?;
                Ok(Reply::Return(self.send(&results, &layout.results)?.pop()))
            }
            Err(Error::Exception(exception)) => self.throw(exception),
            Err(error) => Err(error),
        }
    }

    /// The instance of the function that code knows by `name`, and its index in that module.
    fn place_of(&self, name: &str) -> Option<(u32, u32)> {
        match self.funcs[func_named(name)? as usize].body {
            Body::Wasm { instance, index } => Some((instance, index)),
            Body::Host(_) => None,
        }
    }

    fn explain(&self, error: &RunError) -> Error {
        let trap = match (error.downcast_ref::<Error>(), &error.cause) {
            (Some(&Error::Trap(trap, None)), _) => trap,
            (Some(served), _) => return served.clone(),
            (_, &Fault::Trap(lir::Trap::Code(code))) => match Trap::ALL[usize::from(code)] {
                // The null function has a type of its own, which saves each call a check.
                Trap::BadSignature if self.load_u32(CALLED) == 0 => Trap::IndirectCallToNull,
                trap => trap,
            },
            (_, Fault::Trap(lir::Trap::DivisionByZero)) => Trap::IntegerDivisionByZero,
            (_, Fault::Trap(lir::Trap::DivisionOverflow)) => Trap::IntegerOverflow,
            (_, Fault::Memory(MemoryFault::Read(_) | MemoryFault::Write(_))) => Trap::MemoryOutOfBounds,
            (_, Fault::StackOverflow) => Trap::StackOverflow,
            (_, Fault::Timeout) => Trap::Interrupt,
            _ => return Error::Engine(error.to_string()),
        };
        let place = error.function.as_deref().and_then(|name| self.place_of(name));
        let location = place.map(|(instance, function)| {
            let module = &self.instances[instance as usize].module;
            let offset = error.tag.map_or(0, offset_of).max(module.body(function).range().start);
            Location { function, name: module.function_name(function).map(String::from), offset }
        });
        Error::Trap(trap, location)
    }
}
