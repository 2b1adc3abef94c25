//! A module's code with some passes on and with them off, aligned row by row.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;
use std::time::Instant;

use similar::{Algorithm, capture_diff_slices_deadline};

use super::listing::{sections, sections_of};
use super::section::{Row, Section};
use crate::codegen::code::Code;
use crate::compile::CompileError;
use crate::lir::Module;
use crate::options::{Options, Pass};
use crate::target::Target;

/// The best alignment can take quadratic time. After this, what is left is aligned more coarsely.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) const SIDES: [&str; 2] = ["all on", "all off"];

/// Two listings of one module. It displays them in columns, with `|` between rows that differ, and `<` or `>` pointing
/// at a row that only one has.
#[derive(Clone, Debug)]
pub struct SideBySide {
    pub(super) functions: Vec<Aligned>,
}

#[derive(Clone, Debug)]
pub(super) struct Aligned {
    pub title: String,
    pub summaries: [String; 2],
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Debug)]
pub(super) struct Pair(pub [Option<Cell>; 2]);

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub tag: Option<u64>,
    pub text: String,
    /// What is compared: the text without its layout, which depends on the other rows.
    key: String,
}

impl Pair {
    pub fn mark(&self) -> char {
        match &self.0 {
            [Some(on), Some(off)] if on.key == off.key => ' ',
            [Some(_), Some(_)] => '|',
            [Some(_), None] => '<',
            [None, _] => '>',
        }
    }
}

impl SideBySide {
    /// Compiles `module` with `options`, and again without `passes`.
    pub fn new(module: &Module, target: Target, options: &Options, passes: &[Pass]) -> Result<Self, CompileError> {
        let on = sections(module, None, target, options)?;
        let off = sections(module, None, target, &options.without(passes))?;
        Ok(SideBySide::of_sections(&on, &off))
    }

    /// The same for functions that a client has compiled both ways.
    pub fn of_codes(on: &[Code], off: &[Code]) -> SideBySide {
        SideBySide::of_sections(&sections_of(on, None), &sections_of(off, None))
    }

    fn of_sections(on: &[Section], off: &[Section]) -> SideBySide {
        let deadline = Instant::now() + PATIENCE;
        SideBySide { functions: on.iter().zip(off).map(|(on, off)| align([on, off], deadline)).collect() }
    }
}

fn cells(section: &Section) -> Vec<Cell> {
    let cell = |row: &Row| match row {
        Row::Label(_) => Some(Cell { tag: None, text: section.text(row), key: section.text(row) }),
        Row::Item(item) => {
            let (text, key) = match item.mnemonic.as_str() {
                "" => (item.bytes.clone(), item.bytes.clone()),
                // A branch can change its form and keep its text.
                mnemonic => (section.assembly(item), format!("{mnemonic} {} {}", item.operands, item.bytes.len())),
            };
            Some(Cell { tag: item.tag, text: format!("  {}  {text}", section.offset(item)), key })
        }
        Row::Source(..) | Row::Tag(_) => None,
    };
    section.rows.iter().filter_map(cell).collect()
}

fn align(sides: [&Section; 2], deadline: Instant) -> Aligned {
    let [on, off] = sides.map(cells);
    let keys = [&on, &off].map(|cells| Vec::from_iter(cells.iter().map(|cell| &cell.key)));
    let mut pairs = Vec::new();
    for change in capture_diff_slices_deadline(Algorithm::Myers, &keys[0], &keys[1], Some(deadline)) {
        let runs = [&on[change.old_range()], &off[change.new_range()]];
        let len = runs[0].len().max(runs[1].len());
        pairs.extend((0..len).map(|index| Pair(runs.map(|run| run.get(index).cloned()))));
    }
    Aligned { title: sides[0].title.clone(), summaries: sides.map(|side| side.summary.clone()), pairs }
}

impl fmt::Display for SideBySide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |cell: &Option<Cell>| match cell {
            Some(Cell { tag: Some(tag), text, .. }) => format!("{tag:5}{text}"),
            Some(Cell { text, .. }) => format!("{:5}{text}", ""),
            None => String::new(),
        };
        for Aligned { title, summaries, pairs } in &self.functions {
            let heading = (' ', [0, 1].map(|side| format!("{}: {}", SIDES[side], summaries[side])));
            let rows = pairs.iter().map(|pair| (pair.mark(), pair.0.each_ref().map(show)));
            let rows = Vec::from_iter([heading].into_iter().chain(rows));
            let width = rows.iter().map(|(_, [on, _])| on.len()).max().unwrap_or(0);
            writeln!(f, "\n{title}")?;
            for (mark, [on, off]) in rows {
                writeln!(f, "{}", format!("{on:width$}  {mark}  {off}").trim_end())?;
            }
        }
        Ok(())
    }
}
