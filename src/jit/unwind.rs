//! Walking the frames of a host function's callers, and taking them off the stack.

use alloc::vec::Vec;
use core::iter;

use super::marshal::{stack_pointer, whole};
use super::{Jit, Site};
use crate::codegen::code::FrameLayout;
use crate::lir::{Datum, Type};
use crate::runtime::{Fault, Memory};

/// A call that is waiting for its callee.
#[derive(Clone, Copy)]
struct Waiting {
    resume: u64,
    /// The stack pointer once it has returned.
    stack: u64,
    site: Site,
}

impl Jit<'_> {
    /// Inside a host function, the call that it returns to, then the one that its caller returns to, and so on. It ends at
    /// a call from the host, or after a function that was not compiled to be [unwindable](crate::Options::unwindable).
    pub fn backtrace(&self) -> impl Iterator<Item = Site> {
        self.return_addresses().next().into_iter().flat_map(|resume| self.waiting(resume)).map(|call| call.site)
    }

    fn waiting(&self, resume: u64) -> impl Iterator<Item = Waiting> {
        let call = |resume, stack| Some(Waiting { resume, stack, site: self.cache.locate_return(resume)? });
        let (abi, word) = (self.target().abi_spec(), Type::pointer(self.target()));
        iter::successors(call(resume, stack_pointer(self.engine())), move |inner| {
            let on_entry = inner.stack + u64::from(self.frame_of(inner.site)?.size);
            let resume = self.load(on_entry + u64::from(abi.link_slot), word).ok()?.bits() as u64;
            call(resume, on_entry + u64::from(abi.pushed_by_call))
        })
    }

    fn frame_of(&self, site: Site) -> Option<&FrameLayout> {
        self.cache.fragments[site.fragment.index() as u32].extras.as_ref()?.frame.as_deref()
    }

    /// Pops so many `frames` from the one that is at `resume`, and gives the address at which the next goes on.
    pub(super) fn unwind(&mut self, resume: u64, frames: usize) -> Result<u64, Fault> {
        let (target, calls) = (self.target(), Vec::from_iter(self.waiting(resume).take(frames.saturating_add(1))));
        let &last = calls.get(frames).ok_or_else(|| Fault::Host("there are too few frames to unwind".into()))?;
        for call in &calls[..frames] {
            let FrameLayout { size, saves } = self.frame_of(call.site).expect("it was walked through").clone();
            for (reg, depth) in saves {
                let saved = self.load(call.stack + u64::from(size - depth), whole(target, reg))?;
                self.engine_mut().set_register(reg, saved);
            }
        }
        self.engine_mut().set_register(target.abi_spec().stack_pointer, Datum::pointer(target, last.stack));
        Ok(last.resume)
    }
}
