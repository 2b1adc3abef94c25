//! A `Jit`'s globals: the client's side of them, and the handler.

use alloc::rc::Rc;
use alloc::string::String;

use crate::jit::marshal::{Args, put_result, take_args, take_return};
use crate::jit::{InstallError, Jit, Reply};
use crate::lir::{Datum, Global, GlobalUse, Initial, Signature};
use crate::runtime::{Fault, Memory, RunError};

pub(in crate::jit) type NotAFunction<'a> = dyn Fn(&mut Jit<'a>, &str, &[Datum]) -> Result<Option<Datum>, RunError> + 'a;

impl<'a> Jit<'a> {
    /// As [`CodeCache::put_global`](crate::jit::CodeCache::put_global).
    pub fn put_global(&mut self, name: &str, word: u64) {
        self.cache.put_global(name, word);
    }

    /// As [`CodeCache::put_globals`](crate::jit::CodeCache::put_globals), but data is copied to the heap.
    pub fn put_globals(&mut self, globals: &[Global]) -> Result<(), InstallError> {
        for global in globals {
            let Initial::Data(bytes) = &global.initial else {
                self.cache.put_globals(core::slice::from_ref(global))?;
                continue;
            };
            let address = self.allocate(bytes.len() as u64).filter(|&at| Memory::write(self, at, bytes).is_ok());
            self.put_global(&global.name, address.ok_or_else(|| InstallError::NoRoomForData(global.name.clone()))?);
        }
        Ok(())
    }

    /// As [`CodeCache::set_default_argument`](crate::jit::CodeCache::set_default_argument).
    pub fn set_default_argument(&mut self, default: impl Into<Datum>) {
        self.cache.set_default_argument(default);
        self.reclaim_off_stack();
    }

    /// As [`CodeCache::set_patching`](crate::jit::CodeCache::set_patching).
    pub fn set_patching(&mut self, on: bool) {
        self.cache.set_patching(on);
        self.reclaim_off_stack();
    }

    /// Has `handler` stand in when code calls a global that holds no function, which is otherwise
    /// [`Fault::NotAFunction`]. It is a [host function](Self::define) that also gets the global's name.
    pub fn on_not_a_function(
        &mut self,
        handler: impl Fn(&mut Jit<'a>, &str, &[Datum]) -> Result<Option<Datum>, RunError> + 'a,
    ) {
        self.not_a_function = Some(Rc::new(handler));
    }

    /// Serves code that came to the handler with `key` for a global, and gives the address to go on at.
    pub(in crate::jit) fn serve_global(
        &mut self,
        key: u64,
        (name, usage): (String, GlobalUse),
        called: &Signature,
    ) -> Result<u64, RunError> {
        let (convention, mut args) = (called.convention(), Args::new());
        take_args(self.engine(), convention, called.params(), &mut args)?;
        let resume = take_return(self.engine_mut(), convention)?;
        let result = match usage {
            GlobalUse::Put => {
                self.put_global(&name, args[0].bits() as u64);
                None
            }
            GlobalUse::Get => {
                // If there is no room to link it, it is served here again.
                self.cache.link_global(key).ok();
                Some(Datum::pointer(self.target(), self.get_global(&name)))
            }
            GlobalUse::Call => match (self.link_call(key, resume), self.not_a_function.clone()) {
                (Ok(function), _) => return Ok(self.forward(convention, resume, function)?),
                (Err(Fault::NotAFunction(_)), Some(handler)) => {
                    return self.answer(called, resume, |jit| handler(jit, &name, &args).map(Reply::Return));
                }
                (Err(cause), _) => return Err(self.blame_call(resume, cause)),
            },
        };
        put_result(self.engine_mut(), result, called.c_result())?;
        Ok(resume)
    }

    fn link_call(&mut self, key: u64, resume: u64) -> Result<u64, Fault> {
        let linked = self.cache.link_global(key);
        if !matches!(linked, Err(Fault::CacheFull(_))) {
            return linked;
        }
        // Neither the site nor what it returns to need be on the stack.
        self.resumes.extend([key, resume]);
        self.reclaim_off_stack();
        self.resumes.truncate(self.resumes.len() - 2);
        self.cache.link_global(key)
    }
}
