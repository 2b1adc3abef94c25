//! A whole program, as one `.lir` file holds it.

use alloc::vec::Vec;

use super::{Callee, Function};

/// Functions, and the links between their exits.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// The fragments in order of definition, each under a name of its own.
    pub functions: Vec<Function>,
    /// The functions that the embedder supplies.
    pub externs: Vec<Callee>,
    /// The `.patch` lines. A later link of an exit replaces an earlier one.
    pub links: Vec<Link>,
}

/// An exit that continues in another fragment. Both are indices into [`Module::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The fragment that is left.
    pub from: usize,
    /// The number of its exit, which in LIR text is the guard's line.
    pub exit: u32,
    /// The fragment that is entered.
    pub to: usize,
}

impl Module {
    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name() == name)
    }
}
