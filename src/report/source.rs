//! Decides which lines of LIR or WebAssembly text a listing shows above each run of instructions.

use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::codegen::code::Code;

/// The lines of a file. A tag is a line's number, from 1.
pub(super) fn lines(source: &str) -> Vec<&str> {
    source.strip_prefix('\u{feff}').unwrap_or(source).lines().map(str::trim).collect()
}

/// Shows a line wherever it has instructions. One that has none is shown once, with the next line that has some.
pub(super) struct Interleaver<'a> {
    lines: &'a [&'a str],
    with_code: HashSet<u64>,
    shown: HashSet<u64>,
}

impl<'a> Interleaver<'a> {
    pub fn new(lines: &'a [&'a str], code: &Code) -> Interleaver<'a> {
        Interleaver { lines, with_code: code.tags.iter().map(|&(_, tag)| tag).collect(), shown: HashSet::new() }
    }

    fn line(&self, tag: u64) -> Option<(u64, &'a str)> {
        Some((tag, *self.lines.get(usize::try_from(tag).ok()?.checked_sub(1)?)?))
    }

    /// The statements among `tags`, up to one that has instructions or the edge of the fragment.
    fn idle(&self, tags: impl Iterator<Item = u64>) -> Vec<(u64, &'a str)> {
        let is_edge =
            |text: &str| matches!(text.split([' ', '\t', ';']).next(), Some(".begin" | ".end" | "(func" | ")"));
        tags.map_while(|tag| self.line(tag))
            .take_while(|&(tag, text)| !self.with_code.contains(&tag) && !is_edge(text))
            .filter(|(_, text)| !text.is_empty() && !text.starts_with(';'))
            .collect()
    }

    /// The lines to show above instructions tagged `tag`.
    pub fn above(&mut self, tag: u64) -> Vec<(u64, &'a str)> {
        let Some(own) = self.line(tag) else { return Vec::new() };
        let is_first = self.shown.insert(tag) && !own.1.starts_with(".begin") && !own.1.starts_with("(func");
        let mut lines = if is_first { self.idle((1..tag).rev()) } else { Vec::new() };
        lines.reverse();
        lines.push(own);
        lines
    }

    /// The lines after the last that has instructions.
    pub fn rest(&self) -> Vec<(u64, &'a str)> {
        let last = self.shown.iter().max().copied();
        last.map_or(Vec::new(), |last| self.idle(last + 1..))
    }
}
