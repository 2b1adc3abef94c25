//! A generated program: lines of LIR, and the edits that keep its behaviour defined.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use crate::lir::Type;

/// The host function that gives the address of the fragment with a number, which LIR text cannot take itself.
pub(super) const ADDRESS_OF: &str = "address_of";

/// A value's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name(pub u32);

impl Name {
    pub fn parse(word: &str) -> Option<Name> {
        word.strip_prefix('v')?.parse().ok().map(Name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// Lines on which nothing outside relies, other than by naming what they define. Parts nest.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub lines: Range<usize>,
    /// The value that they compute, which could as well be any other of its type.
    pub result: Option<(Name, Type)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    /// A line that has been removed is empty.
    pub lines: Vec<String>,
    /// Each comes after those inside it.
    pub parts: Vec<Part>,
    /// The values that may be observed, which addresses may not.
    pub data: BTreeMap<Name, Type>,
    /// Each indirect call's line, and the direct call that does the same.
    pub direct_calls: Vec<(usize, String)>,
}

pub(super) fn text(lines: &[String]) -> String {
    let mut text = String::new();
    for line in lines.iter().filter(|line| !line.is_empty()) {
        let indent = if line.starts_with('.') || line.ends_with(':') { "" } else { "    " };
        text.extend([indent, line, "\n"]);
    }
    text
}

/// The opcode of a line that has one.
pub(super) fn opcode(line: &str) -> Option<&str> {
    let mut words = line.split_ascii_whitespace();
    let first = words.next().filter(|word| !(word.starts_with('.') || word.ends_with(':')))?;
    if words.next() == Some("=") { words.next() } else { Some(first) }
}
