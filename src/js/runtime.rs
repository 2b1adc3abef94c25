//! Picks from `runtime.js` the paragraphs that some code needs.

use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::HashSet;

const SOURCE: &str = include_str!("runtime.js");

struct Paragraph {
    name: &'static str,
    /// Without its comments, which are mostly types.
    lines: Vec<&'static str>,
}

pub(super) struct Runtime(Vec<Paragraph>);

pub(super) fn is_identifier_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// The words of `code` that may name a variable.
fn words(code: &str) -> impl Iterator<Item = &str> {
    let paths = code.split("...").flat_map(|part| part.split(|c| !is_identifier_part(c) && c != '.'));
    paths.filter_map(|path| path.split('.').next())
}

impl Runtime {
    pub fn new() -> Runtime {
        let lines = Vec::from_iter(SOURCE.lines().filter(|line| !line.trim_start().starts_with('/')));
        let paragraphs = lines.split(|line| line.is_empty()).filter_map(|lines| {
            let name = lines.first()?.split(|c| !is_identifier_part(c)).nth(1)?;
            Some(Paragraph { name, lines: lines.into() })
        });
        Runtime(paragraphs.collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|paragraph| paragraph.name)
    }

    /// What `code` uses, directly or not, with a memory of `memory_bytes`.
    pub fn for_code(&self, code: &str, memory_bytes: u32) -> String {
        let mut wanted: HashSet<&str> = words(code).collect();
        // A paragraph uses only those above it.
        let mut included = Vec::new();
        for paragraph in self.0.iter().rev() {
            if wanted.contains(paragraph.name) {
                wanted.extend(paragraph.lines.iter().flat_map(|line| words(line)));
                included.push(match paragraph.name {
                    "MEMORY_BYTES" => alloc::format!("const MEMORY_BYTES = {memory_bytes};\n\n"),
                    _ => paragraph.lines.join("\n") + "\n\n",
                });
            }
        }
        included.into_iter().rev().collect()
    }
}
