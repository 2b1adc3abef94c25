//! Handles to installed functions and their exits.

use core::fmt;

use crate::lir::Case;

/// An installed function. Once that is freed the handle is stale, and never comes to mean another.
///
/// It means nothing to any cache but its own. In an interpreter's outcome it counts the module's functions, as it
/// would in a new cache.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FragmentId {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl FragmentId {
    /// The first function to have this place.
    pub(crate) fn first(index: usize) -> FragmentId {
        FragmentId { index: index as u32, generation: 0 }
    }

    /// Its exit with this number.
    pub fn exit(self, number: u32) -> Exit {
        Exit { fragment: self, number, case: None }
    }
}

impl fmt::Display for FragmentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.generation {
            0 => write!(f, "fragment {}", self.index),
            generation => write!(f, "fragment {}.{generation}", self.index),
        }
    }
}

impl fmt::Debug for FragmentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One way out of an installed function, which can be linked to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Exit {
    /// The function that it leaves.
    pub fragment: FragmentId,
    /// Its number, which in LIR text is the guard's line.
    pub number: u32,
    /// Which case, if the exit is a table.
    pub case: Option<Case>,
}

impl Exit {
    /// One case of this exit, which is a table.
    #[must_use]
    pub fn with_case(self, case: impl Into<Option<Case>>) -> Exit {
        Exit { case: case.into(), ..self }
    }
}

/// Its number and case, as in `7`, `7, case 2` or `7, case default`.
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.case {
            None => write!(f, "{}", self.number),
            Some(case) => write!(f, "{}, case {case}", self.number),
        }
    }
}
