//! The names in LIR text, which a function does not keep. They are found by line, as instructions are tagged.

use hashbrown::HashMap;

use super::lexer::Source;
use super::opcode::Opcode;
use super::outline::Outline;
use super::signatures::param_index;
use crate::target::Target;

#[derive(Default)]
pub(crate) struct Names<'a> {
    values: HashMap<u64, &'a str>,
    /// For each line, the nearest label above it in its fragment.
    labels: HashMap<u64, &'a str>,
    /// By fragment and position.
    arguments: HashMap<(usize, usize), &'a str>,
}

impl<'a> Names<'a> {
    /// Text that does not parse has none.
    pub fn of(source: &'a str, target: Target) -> Names<'a> {
        let mut names = Names::default();
        let fragments = Outline::read(Source::new(source), target).map(|outline| outline.fragments).unwrap_or_default();
        for (index, fragment) in fragments.iter().enumerate() {
            let mut label = None;
            for statement in &fragment.statements {
                let (line, mut operands) = (statement.line.into(), statement.operands);
                label = statement.name.filter(|_| statement.opcode == Opcode::Label).or(statement.label).or(label);
                names.labels.extend(label.map(|label| (line, label)));
                let Some(name) = statement.name else { continue };
                let position = match statement.opcode {
                    Opcode::Arg => operands.next().and_then(|index| index.parse().ok()),
                    Opcode::Param(_) => param_index(&mut operands).ok().flatten(),
                    _ => None,
                };
                names.arguments.extend(position.map(|position| ((index, position), name)));
                names.values.insert(line, name);
            }
        }
        names
    }

    pub fn value(&self, line: u64) -> Option<&'a str> {
        self.values.get(&line).copied()
    }

    pub fn label(&self, line: u64) -> Option<&'a str> {
        self.labels.get(&line).copied()
    }

    pub fn argument(&self, fragment: usize, position: usize) -> Option<&'a str> {
        self.arguments.get(&(fragment, position)).copied()
    }
}
