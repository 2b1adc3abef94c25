//! Calling generated code, and serving it each time that it stops.

use alloc::format;
use alloc::string::{String, ToString};

use smallvec::SmallVec;

use super::instance::{Body, FIRST_HOST_STUB, RETURN_STUB, UNLINKED_STUB};
use super::marshal::{
    Args, call_area, pointer, put_args, put_result, put_return, stack_pointer, take_args, take_result, take_return,
    whole,
};
use super::server::Server;
use super::{FragmentId, Jit, Reply, Request, Unlinked};
use crate::compile::isa;
use crate::lir::{CType, Convention, Datum, Signature, Type};
use crate::machine::Stop;
use crate::runtime::{Fault, Memory, MemoryFault, Outcome, RunError, check_arguments};
use crate::target::{Abi, Reg, RegSet};

/// How deeply host functions may call back in. Each level takes some of the host's stack, which has no guard of ours.
const MAX_DEPTH: u32 = 256;
const STACK_ALIGNMENT: u64 = 16;

enum Next {
    Resume(u64),
    Finish(Outcome),
}

type Saved = SmallVec<[(Reg, Datum); 8]>;

/// A call from the host, which is wound up however it ends, even by a host function's panic.
struct Call<'c, 'a> {
    jit: &'c mut Jit<'a>,
    saved: &'c Saved,
    /// How many host functions it is inside.
    hosts: usize,
    finished: bool,
}

impl Drop for Call<'_, '_> {
    fn drop(&mut self) {
        self.jit.depth -= 1;
        self.jit.resumes.truncate(self.hosts);
        let (outermost, engine) = (self.jit.depth == 0, self.jit.engine_mut());
        if !self.finished {
            engine.recover();
        }
        for &(reg, datum) in self.saved {
            engine.set_register(reg, datum);
        }
        if outermost {
            // If this fails, so will the next call's, which reports it.
            engine.set_timeout(None).ok();
            self.jit.reclaim_off_stack();
        }
    }
}

impl<'a> Jit<'a> {
    /// Calls the installed function that `name` now means.
    pub fn call_named(&mut self, name: &str, args: &[Datum]) -> Result<Outcome, RunError> {
        let id = self.find(name).ok_or_else(|| Fault::UnknownFunction(name.into()))?;
        self.call(id, args)
    }

    /// Calls an installed function, and runs until it returns or leaves through an exit that is not linked.
    pub fn call(&mut self, id: FragmentId, args: &[Datum]) -> Result<Outcome, RunError> {
        self.call_serving(id, args, &mut |_, request| {
            Err(Fault::UnknownFunction(match request {
                Request::Undefined(name) => name.into(),
                Request::Call(number, _) => format!("number {number}"),
            })
            .into())
        })
    }

    /// The same, while `server` answers each call of a [declared](Self::declare) function, or of a name that is not
    /// defined. It may call, install and link, as a [host function](Self::define) may.
    pub fn call_serving(
        &mut self,
        id: FragmentId,
        args: &[Datum],
        server: &mut dyn FnMut(&mut Jit<'a>, Request<'_>) -> Result<Reply, RunError>,
    ) -> Result<Outcome, RunError> {
        let (signature, entry) =
            self.signature(id).zip(self.start(id)).ok_or_else(|| Fault::UnknownFunction(id.to_string()))?;
        check_arguments(signature, args)
            .map_err(|cause| RunError::at(cause, self.name(id).unwrap_or_default(), None))?;
        if self.depth == MAX_DEPTH {
            return Err(Fault::StackOverflow.into());
        }
        let (result, convention, timeout) = (signature.result(), signature.convention(), self.timeout);
        let (types, mut saved) = (SmallVec::<[CType; 16]>::from_iter(signature.c_params()), Saved::new());
        let stack_top = if self.depth == 0 {
            self.engine_mut().set_timeout(timeout)?;
            self.stack_top
        } else {
            self.save_registers(&mut saved);
            stack_pointer(self.engine())
        };

        (self.depth, self.calls) = (self.depth + 1, self.calls + 1);
        let mut call = Call { hosts: self.resumes.len(), jit: self, saved: &saved, finished: false };
        call.jit.enter(stack_top, convention, args, &types)?;
        let outcome = call.jit.serve(entry, result, server);
        call.finished = outcome.is_ok();
        outcome
    }

    /// What the caller of a host function expects to find again, even if a call from that function ends in a trap.
    fn save_registers(&self, saved: &mut Saved) {
        let target = self.target();
        let preserved = target.abi_spec().callee_saved | RegSet::of(target.abi_spec().stack_pointer);
        saved.extend(preserved.map(|reg| (reg, self.engine().register(reg, whole(target, reg)))));
    }

    /// Does all that a caller would, in the stack below `stack_top`, short of jumping.
    fn enter(
        &mut self,
        stack_top: u64,
        convention: Convention,
        args: &[Datum],
        types: &[CType],
    ) -> Result<(), RunError> {
        let (target, sentinel) = (self.target(), self.sentinel());
        let engine = self.cache.space.0.as_mut();
        self.pins.iter().for_each(|&(reg, word)| engine.set_register(reg, word));
        let base = stack_top.saturating_sub(call_area(target, convention, args)) & !(STACK_ALIGNMENT - 1);
        // Code gets no more alignment than its ABI promises, so that a run shows if it needs more.
        let base = base.saturating_sub(if target.abi() == Abi::Eabi { 8 } else { 0 });
        if base <= engine.layout().stack.start {
            return Err(Fault::StackOverflow.into());
        }
        engine.set_register(target.abi_spec().stack_pointer, Datum::pointer(target, base));
        put_return(engine, convention, sentinel)?;
        Ok(put_args(engine, convention, args, types)?)
    }

    fn sentinel(&mut self) -> u64 {
        self.engine_mut().stub(RETURN_STUB).expect("every engine has the fixed stubs")
    }

    fn serve(&mut self, mut pc: u64, result: Option<Type>, server: &mut Server<'_, 'a>) -> Result<Outcome, RunError> {
        loop {
            let next = match self.run_engine(pc) {
                Stop::Stub(RETURN_STUB) => Next::Finish(Outcome::Return(take_result(self.engine_mut(), result)?)),
                Stop::Stub(UNLINKED_STUB) => self.serve_unlinked(server)?,
                Stop::Stub(number) => Next::Resume(self.serve_host(number, server)?),
                Stop::Trap { pc } => return Err(self.trap_at(pc)),
                Stop::Fault { pc, cause: Fault::Memory(MemoryFault::Execute(_)) } => return Err(self.wild_call(pc)),
                Stop::Fault { pc, cause } => return Err(self.fault_at(pc, cause)),
            };
            match next {
                Next::Resume(address) => pc = address,
                Next::Finish(outcome) => return Ok(outcome),
            }
        }
    }

    fn run_engine(&mut self, pc: u64) -> Stop {
        let (space, recover) = self.cache.lend_space(self.after_fault);
        space.0.run_recovering(pc, &recover)
    }

    /// Runs the host function behind a stub, and gives the address to go on at.
    fn serve_host(&mut self, stub: u32, server: &mut Server<'_, 'a>) -> Result<u64, RunError> {
        let Some(host) = self.hosts.get((stub - FIRST_HOST_STUB) as usize).cloned() else {
            let address = self.engine_mut().stub(stub).unwrap_or_default();
            return Err(self.wild_call(address));
        };
        let mut args = Args::new();
        take_args(self.engine(), Convention::C, host.signature.params(), &mut args)?;
        let resume = self.engine_mut().pop_return()?;
        self.answer(&host.signature, resume, |jit| match &host.body {
            Body::Closure(body) => body(jit, &args).map(Reply::Return),
            Body::Declared(number) => server(jit, Request::Call(*number, &args)),
        })
    }

    /// Leaves what a host function gave where its caller finds it.
    pub(super) fn give_result(&mut self, signature: &Signature, result: Option<Datum>) -> Result<(), Fault> {
        if result.map(Datum::ty) != signature.result() {
            return Err(Fault::Host(format!("a host function with the signature {signature} gave {result:?}")));
        }
        Ok(put_result(self.engine_mut(), result, signature.c_result())?)
    }

    fn serve_unlinked(&mut self, server: &mut Server<'_, 'a>) -> Result<Next, RunError> {
        let target = self.target();
        let key = pointer(self.engine(), isa(target).veneer_register());
        let mut values = Args::new();
        let (exit, convention, wanted) = match self.cache.unlinked(key) {
            Some(Unlinked::Exit { exit, types, signature }) => {
                take_args(self.engine(), signature.convention(), types, &mut values)?;
                (exit, signature.convention(), signature.c_result())
            }
            Some(Unlinked::Global { name, usage, signature }) => {
                let (global, called) = ((name.into(), usage), signature.clone());
                return self.serve_global(key, global, &called).map(Next::Resume);
            }
            Some(Unlinked::Call { name, signature }) => {
                let (name, called) = (String::from(name), signature.clone());
                let resume = take_return(self.engine_mut(), called.convention())?;
                return self.answer(&called, resume, |jit| server(jit, Request::Undefined(&name))).map(Next::Resume);
            }
            None => {
                let address = self.engine_mut().stub(UNLINKED_STUB).unwrap_or_default();
                return Err(self.wild_call(address));
            }
        };
        let resume = take_return(self.engine_mut(), convention)?;
        if resume == self.sentinel() {
            return Ok(Next::Finish(Outcome::Exit { exit, values: values.into_vec() }));
        }
        // Generated code made the call. Links and tail calls keep the result type, so the function that was left gives
        // the type that the caller wants.
        let result = wanted.map(|ty| Datum::of_exit(ty.ty(), exit.number));
        put_result(self.engine_mut(), result, wanted)?;
        Ok(Next::Resume(resume))
    }
}
