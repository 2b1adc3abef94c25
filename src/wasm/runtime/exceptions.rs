//! Throwing. It pops frames up to the nearest call inside a `try_table`, so other calls pay nothing for exceptions.
//!
//! That call then returns, finds the [`PENDING`] cell set, and goes to its handlers.

use super::Runtime;
use super::context::PENDING;
use crate::jit::Reply;
use crate::wasm::translate::is_catching;
use crate::wasm::{Error, ExnRef, Result, Tag};

impl Runtime<'_> {
    /// Throws an exception with the tag at this index, whose payload code has put in the area.
    pub(super) fn throw_new(&mut self, tag: u32) -> Result<Reply> {
        let layout = &self.tags[tag as usize];
        let payload = self.receive(layout.ty.params(), &layout.payload(), &[]);
        self.throw(ExnRef::of(Tag(self.handle(tag)), payload)?)
    }

    pub(super) fn throw(&mut self, exception: ExnRef) -> Result<Reply> {
        let Some(frames) = self.jit.backtrace().position(|call| call.tag.is_some_and(is_catching)) else {
            return Err(Error::Exception(exception));
        };
        self.collect()?;
        let tag = self.index(exception.tag().0);
        self.send(exception.payload(), &self.tags[tag].payload())?;
        self.store(PENDING, tag as i32 + 1);
        self.thrown = Some(exception);
        Ok(Reply::Unwind(frames))
    }
}
