//! Makes a program smaller while it still shows a difference.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use super::program::{Name, Part, Program, text};
use crate::lir::Type;

/// `fails` must say no to a text that does not parse, which is what rejects the removal of a name that is in use.
pub(super) fn shrink(program: &Program, fails: impl FnMut(&str) -> bool) -> String {
    let mut shrinker = Shrinker { program, lines: program.lines.clone(), fails };
    for (index, direct) in &program.direct_calls {
        shrinker.attempt(|lines| lines[*index].clone_from(direct));
    }
    loop {
        let before = shrinker.size(0..program.lines.len());
        program.parts.iter().rev().for_each(|part| shrinker.simplify(part));
        shrinker.remove_unused();
        program.parts.iter().rev().for_each(|part| shrinker.unwrap(part));
        if shrinker.size(0..program.lines.len()) == before {
            return text(&shrinker.lines);
        }
    }
}

struct Shrinker<'a, F> {
    program: &'a Program,
    lines: Vec<String>,
    fails: F,
}

impl<F: FnMut(&str) -> bool> Shrinker<'_, F> {
    fn size(&self, range: Range<usize>) -> usize {
        self.lines[range].iter().filter(|line| !line.is_empty()).count()
    }

    /// Keeps the edit if the difference survives it.
    fn attempt(&mut self, edit: impl FnOnce(&mut [String])) -> bool {
        let mut lines = self.lines.clone();
        edit(&mut lines);
        let keep = lines != self.lines && (self.fails)(&text(&lines));
        if keep {
            self.lines = lines;
        }
        keep
    }

    /// Removes a part, or puts one of its operands or a constant in the place of its result.
    fn simplify(&mut self, part: &Part) {
        let range = || part.lines.clone();
        if self.size(range()) == 0 || self.attempt(|lines| clear(lines, range())) {
            return;
        }
        let Some((result, ty)) = part.result else { return self.replace_by_constants(range()) };
        let mut operands: Vec<Name> = self.lines[range()].iter().flat_map(|line| names(line)).collect();
        operands.retain(|name| *name != result && self.program.data.get(name) == Some(&ty));
        operands.sort();
        operands.dedup();
        for operand in operands {
            if self.attempt(|lines| {
                clear(lines, range());
                rename(lines, result, operand);
            }) {
                return;
            }
        }
        if self.lines[range()].iter().all(|line| line.is_empty() || line.contains(" = imm")) {
            return;
        }
        for literal in ["0", "1", "-77"] {
            if self.attempt(|lines| {
                clear(lines, range());
                lines[part.lines.start] = constant(result, ty, literal);
            }) {
                return;
            }
        }
    }

    /// Leaves of some lines only a constant for each value that is used after them.
    fn replace_by_constants(&mut self, range: Range<usize>) {
        let program = self.program;
        let used: BTreeSet<Name> = self.lines[range.end..].iter().flat_map(|line| names(line)).collect();
        self.attempt(|lines| {
            for line in &mut lines[range] {
                let needed = defined(line).filter(|name| used.contains(name));
                *line =
                    needed.and_then(|name| Some(constant(name, *program.data.get(&name)?, "1"))).unwrap_or_default();
            }
        });
    }

    /// Replaces a part, such as a loop, by one of those inside it.
    fn unwrap(&mut self, outer: &Part) {
        let Range { start, end } = outer.lines;
        for Part { lines: inner, .. } in self.program.parts.iter().rev() {
            if start <= inner.start && inner.end <= end && self.size(inner.clone()) > 0 {
                self.attempt(|lines| {
                    clear(lines, start..inner.start);
                    clear(lines, inner.end..end);
                });
            }
        }
    }

    fn remove_unused(&mut self) {
        for index in (0..self.lines.len()).rev() {
            let is_used = |name| self.lines[index + 1..].iter().any(|line| names(line).any(|used| used == name));
            if defined(&self.lines[index]).is_some_and(|name| !is_used(name)) {
                self.attempt(|lines| lines[index].clear());
            }
        }
    }
}

fn constant(name: Name, ty: Type, literal: &str) -> String {
    if ty == Type::V128 {
        return format!("{name} = immv128 i64x2 {literal} {literal}");
    }
    format!("{name} = imm{ty} {}", [literal; 4][..if ty == Type::F32x4 { 4 } else { 1 }].join(" "))
}

fn defined(line: &str) -> Option<Name> {
    Name::parse(line.split_once(" = ")?.0)
}

fn names(line: &str) -> impl Iterator<Item = Name> {
    line.split(' ').filter_map(Name::parse)
}

fn clear(lines: &mut [String], range: Range<usize>) {
    lines[range].iter_mut().for_each(String::clear);
}

fn rename(lines: &mut [String], from: Name, to: Name) {
    let (from, to) = (from.to_string(), to.to_string());
    for line in lines.iter_mut().filter(|line| line.contains(&from)) {
        *line = line.split(' ').map(|word| if word == from { &to } else { word }).collect::<Vec<_>>().join(" ");
    }
}
