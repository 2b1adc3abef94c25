//! What can be wrong with LIR text, and where.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::lexer::Source;

/// The first thing found wrong with some LIR text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The bytes at fault. It is empty where something is missing.
    pub span: Range<usize>,
    /// What is wrong.
    pub cause: String,
    /// What might put it right.
    pub help: Option<String>,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.cause)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl core::error::Error for ParseError {}

pub(super) type Parsed<'a, T> = Result<T, Problem<'a>>;

/// An error whose position has yet to be counted out.
pub(super) struct Problem<'a> {
    /// A slice of the source.
    at: &'a str,
    cause: String,
    help: Option<String>,
}

/// A [`Problem`] at a token, with a formatted cause.
macro_rules! problem {
    ($at:expr, $($cause:tt)*) => {
        $crate::lir::text::error::Problem::new($at, alloc::format!($($cause)*))
    };
}

pub(super) use problem;

impl<'a> Problem<'a> {
    pub fn new(at: &'a str, cause: String) -> Self {
        Problem { at, cause, help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Problem { help: Some(help.into()), ..self }
    }

    /// Offers the candidate nearest to the token at fault, if any is near enough to be a slip of the hand.
    pub fn suggest<'b>(self, candidates: impl IntoIterator<Item = &'b str>) -> Self {
        const LONGEST: usize = 64;
        if self.at.len() > LONGEST {
            return self;
        }
        let limit = self.at.len().div_ceil(3).min(self.at.len().saturating_sub(1));
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(self.at.len()) <= limit)
            // Among equals, prefer a left-out letter, then the commonest type.
            .map(|name| (edit_distance(self.at, name), name.len() <= self.at.len(), !name.ends_with('i'), name))
            .min();
        match nearest {
            Some((distance, .., name)) if distance <= limit => self.help(format!("did you mean `{name}`?")),
            _ => self,
        }
    }

    pub fn locate(self, source: Source<'_>) -> ParseError {
        let (line, column) = source.position(self.at);
        ParseError { line, column, span: source.span(self.at), cause: self.cause, help: self.help }
    }
}

/// The fewest insertions, deletions, changes and swaps of neighbours that turn one word into the other, ignoring case.
fn edit_distance(a: &str, b: &str) -> usize {
    let (a, b) = (a.to_ascii_lowercase().into_bytes(), b.to_ascii_lowercase().into_bytes());
    let width = b.len() + 1;
    let mut table: Vec<usize> = (0..(a.len() + 1) * width).map(|cell| cell / width + cell % width).collect();
    for i in 1..=a.len() {
        for j in 1..=b.len() {
            let cell = i * width + j;
            let changed = table[cell - width - 1] + usize::from(a[i - 1] != b[j - 1]);
            table[cell] = changed.min(table[cell - 1] + 1).min(table[cell - width] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                table[cell] = table[cell].min(table[cell - 2 * width - 2] + 1);
            }
        }
    }
    table[table.len() - 1]
}
