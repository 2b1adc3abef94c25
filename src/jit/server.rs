//! Host functions that the caller of the code serves, so that they can borrow its state and compile on demand.

use super::instance::Body;
use super::marshal::{aim_at, put_return};
use super::{InstallError, Jit};
use crate::lir::{Convention, Datum, Signature};
use crate::runtime::{Fault, RunError};

/// What code wants of the server that was given to [`Jit::call_serving`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Request<'r> {
    /// It has called the function that was [declared](Jit::declare) with this number, with these arguments.
    Call(u32, &'r [Datum]),
    /// It has called this name, which is not defined. Once it is, all such calls are patched to go there.
    Undefined(&'r str),
}

/// How code goes on after a [`Request`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// The call returns this.
    Return(Option<Datum>),
    /// The call goes on to the function at this address, with all the arguments that the code passed, even those that
    /// were not declared. The server must not have called any code since the request.
    Forward(u64),
    /// The call ends, and so do this many of its [callers](Jit::backtrace), as by an exception. The next sees its own
    /// call return, with no result that it may use. On 32-bit x86 that must not be a call for a float.
    Unwind(usize),
}

pub(super) type Server<'s, 'a> = dyn FnMut(&mut Jit<'a>, Request<'_>) -> Result<Reply, RunError> + 's;

impl<'a> Jit<'a> {
    /// Makes `name` mean a host function that the server of [`call_serving`](Self::call_serving) knows by `number`, and
    /// gives its address.
    pub fn declare(&mut self, name: &str, signature: Signature, number: u32) -> Result<u64, InstallError> {
        self.add_host(name, signature, Body::Declared(number))
    }

    /// Has `serve` answer a call that returns to `resume`, and gives the address to go on at.
    pub(super) fn answer(
        &mut self,
        signature: &Signature,
        resume: u64,
        serve: impl FnOnce(&mut Self) -> Result<Reply, RunError>,
    ) -> Result<u64, RunError> {
        let calls = self.calls;
        self.resumes.push(resume);
        let reply = serve(self);
        self.resumes.pop();
        let blamed = |jit: &Self, error: RunError| match error.function {
            Some(_) => error,
            None => jit.blame_call(resume, error.cause),
        };
        match reply.map_err(|error| blamed(self, error))? {
            Reply::Return(result) => self.give_result(signature, result).map(|()| resume),
            Reply::Forward(function) if calls == self.calls => self.forward(signature.convention(), resume, function),
            Reply::Forward(_) => Err(Fault::Host("a call was forwarded after other code took its registers".into())),
            Reply::Unwind(frames) => self.unwind(resume, frames),
        }
        .map_err(|cause| self.blame_call(resume, cause))
    }

    /// Makes a call that returns to `resume` ready to enter `function`, and gives the address to go on at.
    pub(super) fn forward(&mut self, convention: Convention, resume: u64, function: u64) -> Result<u64, Fault> {
        put_return(self.engine_mut(), convention, resume)?;
        Ok(aim_at(self.engine_mut(), function)?)
    }
}
