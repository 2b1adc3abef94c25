//! The names and labels of one fragment.

use alloc::format;
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::error::{Parsed, problem};
use super::outline::{Statement, is_number};
use crate::lir::cfg::{Cfg, Dominators};
use crate::lir::{Block, Builder, Function, Value};

#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// A name may be given to an instruction that has no result.
    pub value: Option<Value>,
    /// Where the text puts it. The function does not say, for a constant or a slot.
    pub block: Block,
    pub line: u32,
}

struct Label<'a> {
    block: Block,
    first_mention: &'a str,
    line: Option<u32>,
}

pub(super) struct Scope<'o, 'a> {
    statements: &'o [Statement<'a>],
    names: HashMap<&'a str, Definition>,
    labels: HashMap<&'a str, Label<'a>>,
    /// The uses that are not in their definition's block, each with the block that it is in.
    distant_uses: Vec<(&'a str, Definition, Block)>,
}

impl<'o, 'a> Scope<'o, 'a> {
    pub fn new(statements: &'o [Statement<'a>]) -> Self {
        let names = HashMap::with_capacity(statements.len());
        Scope { statements, names, labels: HashMap::new(), distant_uses: Vec::new() }
    }

    pub fn define(&mut self, name: &'a str, definition: Definition) -> Parsed<'a, ()> {
        self.names.insert(name, definition).map_or(Ok(()), |earlier| {
            Err(problem!(name, "`{name}` is already defined, on line {}", earlier.line)
                .help("a name is assigned once; keep a value that changes in an `allocp` slot"))
        })
    }

    /// The value called `name`, for a use in `block` or for a mere mention.
    pub fn value(&mut self, name: &'a str, block: Option<Block>) -> Parsed<'a, Value> {
        let Some(&definition) = self.names.get(name) else {
            let problem = problem!(name, "undefined name `{name}`");
            return Err(if is_number(name.trim_start_matches(['-', '+'])) {
                problem.help("an operand is a name, so give the number one with `immi` or its like")
            } else if self.labels.contains_key(name) {
                problem.help("it is a label, not a value")
            } else if let Some(later) = self.statements.iter().find(|statement| statement.name == Some(name)) {
                problem.help(format!("it is defined on line {}, and must be defined above its uses", later.line))
            } else {
                problem.suggest(self.names.keys().copied())
            });
        };
        self.distant_uses.extend(block.filter(|&block| block != definition.block).map(|at| (name, definition, at)));
        definition
            .value
            .ok_or_else(|| problem!(name, "`{name}` has no value: line {} gives no result", definition.line))
    }

    pub fn label(&mut self, name: &'a str, builder: &mut Builder) -> Block {
        self.mention_label(name, builder).block
    }

    pub fn place_label(&mut self, name: &'a str, line: u32, builder: &mut Builder) -> Parsed<'a, Block> {
        if let Some(value) = self.names.get(name) {
            return Err(problem!(name, "label `{name}` repeats the name defined on line {}", value.line));
        }
        let label = self.mention_label(name, builder);
        match label.line.replace(line) {
            Some(earlier) => Err(problem!(name, "label `{name}` is already defined, on line {earlier}")),
            None => Ok(label.block),
        }
    }

    fn mention_label(&mut self, name: &'a str, builder: &mut Builder) -> &mut Label<'a> {
        self.labels.entry(name).or_insert_with(|| Label { block: builder.block(), first_mention: name, line: None })
    }

    /// Checks that every label was placed, and that each definition dominates its reachable uses.
    pub fn check(&self, function: &Function) -> Parsed<'a, ()> {
        let missing = self.labels.values().filter(|label| label.line.is_none());
        if let Some(Label { first_mention: name, .. }) = missing.min_by_key(|label| label.block) {
            let placed = self.labels.iter().filter(|(_, label)| label.line.is_some()).map(|(&name, _)| name);
            return Err(problem!(name, "undefined label `{name}`").suggest(placed));
        }
        let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
        cfg.compute(function);
        dominators.compute(&cfg);
        for &(name, Definition { block, line, .. }, user) in &self.distant_uses {
            if cfg.is_reachable(user) && !(cfg.is_reachable(block) && dominators.dominates(block, user)) {
                return Err(problem!(name, "the definition of `{name}`, on line {line}, does not dominate this use")
                    .help("some path gets here without it; define it earlier, or pass it through an `allocp` slot"));
            }
        }
        Ok(())
    }
}
