//! Any text, as an identifier or a string that is safe in a script or a page.

use alloc::format;
use alloc::string::String;
use core::fmt::{self, Write};

use hashbrown::HashMap;

use super::runtime::is_identifier_part;

/// JavaScript's reserved words, and the names that translations rely on or that node's wrapper declares.
const RESERVED: &str = "arguments await break case catch class const continue debugger default delete do else enum eval \
    export extends false finally for function if implements import in instanceof interface let new null package private \
    protected public return static super switch this throw true try typeof var void while with yield \
    Array ArrayBuffer BigInt Boolean DataView Error Infinity Map Math NaN Number Object RangeError String TextDecoder \
    Uint8Array console process undefined view";

/// The identifiers of one scope, each with the last number that was tried after it.
#[derive(Default)]
pub(super) struct Scope<'a> {
    outer: Option<&'a Scope<'a>>,
    taken: HashMap<String, u32>,
}

impl<'a> Scope<'a> {
    pub fn reserving(names: impl Iterator<Item = &'static str>) -> Scope<'a> {
        Scope { outer: None, taken: RESERVED.split_whitespace().chain(names).map(|name| (name.into(), 1)).collect() }
    }

    pub fn within(outer: &'a Scope<'a>) -> Scope<'a> {
        Scope { outer: Some(outer), taken: HashMap::new() }
    }

    /// A new identifier that is as like `wanted` as may be.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut stem: String = wanted.chars().map(|c| if is_identifier_part(c) { c } else { '_' }).collect();
        if !stem.starts_with(|c: char| !c.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let (mut name, mut number) = (stem.clone(), self.taken.get(&stem).copied().unwrap_or(1));
        while self.has(&name) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        self.taken.insert(stem, number);
        name
    }

    fn has(&self, name: &str) -> bool {
        self.taken.contains_key(name) || self.outer.is_some_and(|outer| outer.has(name))
    }
}

/// Displays as a string literal in ASCII, which cannot end a `<script>`.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                ' '..='~' if !"\"\\<".contains(c) => f.write_char(c)?,
                _ => write!(f, "{}", c.escape_unicode())?,
            }
        }
        f.write_char('"')
    }
}
