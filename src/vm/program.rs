//! Compiled scripts, which refer to nothing in the heap.

use std::fmt;

use hashbrown::HashSet;
use oxc_span::Span;

use super::bytecode::{Instruction, Liveness, Operand, Type};
use super::heap::{Tag, Value};
use super::number;
use super::operators::Relation;

/// The instruction that a call from Rust returns to.
pub const LEAVE: u32 = 0;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Literal {
    Plain(Value),
    String(Vec<u16>),
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub entry: u32,
    pub parameters: u32,
    pub registers: u32,
    /// If so, a call puts the `arguments` object in the register after the parameters.
    pub uses_arguments: bool,
    /// Whether it mentions `arguments.callee`, which is otherwise left out.
    pub uses_callee: bool,
    /// How many properties it gives `this`.
    pub fields: u32,
    pub is_strict: bool,
    pub is_builtin: bool,
    pub liveness: Liveness,
}

/// What is known of an instruction, besides what it does.
#[derive(Clone, Copy, Default)]
pub struct Note {
    pub function: u32,
    /// For a call, this is the callee's.
    pub span: Span,
    pub handler: Option<u32>,
    /// If it is a loop's head, the jump back to it.
    pub loop_end: Option<u32>,
    pub is_join: bool,
}

#[derive(Default)]
pub struct Program<'a> {
    /// The user's.
    pub source: &'a str,
    pub code: Vec<Instruction>,
    pub notes: Vec<Note>,
    pub functions: Vec<Function>,
    /// The function of each script. The user's is the last.
    pub scripts: Vec<u32>,
    pub literals: Vec<Literal>,
    /// The literal that names the property at each site that caches one.
    pub sites: Vec<u32>,
    pub globals: Vec<String>,
    /// Those of `let` and `const`.
    pub lexical_globals: HashSet<u32>,
}

/// Where a captured variable is: how many scopes out from a given one, and which of that scope's values.
#[derive(Clone, Copy)]
pub struct Place {
    pub hops: u32,
    pub index: u32,
    /// Whether the scope is really the elements of an `arguments` object.
    pub is_element: bool,
}

impl Place {
    pub const MAX_HOPS: u32 = (1 << 12) - 1;
    pub const MAX_INDEX: u32 = (1 << 19) - 1;

    pub fn bits(self) -> u32 {
        self.hops << 20 | u32::from(self.is_element) << 19 | self.index
    }

    #[inline(always)]
    pub fn from_bits(bits: u32) -> Place {
        Place { hops: bits >> 20, is_element: bits >> 19 & 1 != 0, index: bits & Place::MAX_INDEX }
    }
}

impl Function {
    pub fn is_live(&self, pc: u32, register: u32) -> bool {
        self.liveness.is_live(pc - self.entry, register)
    }

    /// The fewest arguments with which a call may go straight to its entry.
    pub fn arity(&self) -> u32 {
        if self.uses_arguments { u32::MAX } else { self.parameters }
    }

    pub fn label(&self) -> &str {
        if self.name.is_empty() { "anonymous" } else { &self.name }
    }
}

/// The line that the byte at `offset` is on, from 1.
pub fn line_of(source: &str, offset: u32) -> usize {
    source.bytes().take(offset as usize).filter(|&byte| byte == b'\n').count() + 1
}

impl Program<'_> {
    pub fn function_at(&self, pc: u32) -> &Function {
        &self.functions[self.notes[pc as usize].function as usize]
    }

    /// The source that an instruction comes from, unless it is the prelude's.
    pub fn text_at(&self, pc: u32) -> Option<&str> {
        (!self.function_at(pc).is_builtin).then(|| self.notes[pc as usize].span.source_text(self.source))
    }

    pub fn line_at(&self, pc: u32) -> Option<usize> {
        self.text_at(pc).map(|_| line_of(self.source, self.notes[pc as usize].span.start))
    }

    /// An instruction's source line, with its number.
    pub fn quote(&self, pc: u32) -> String {
        match self.line_at(pc) {
            Some(line) => format!("line {line}: {}", self.source.lines().nth(line - 1).unwrap_or_default().trim()),
            None => format!("built-in {}", self.function_at(pc).label()),
        }
    }

    fn literal(&self, index: u32) -> String {
        match &self.literals[index as usize] {
            Literal::String(units) => format!("{:?}", String::from_utf16_lossy(units)),
            Literal::Plain(value) if value.is_number() => number::shortest(value.as_f64()),
            Literal::Plain(value) if value.is(Tag::Boolean) => (value.payload() != 0).to_string(),
            Literal::Plain(value) => format!("{:?}", value.tag()).to_lowercase(),
        }
    }

    pub fn disassemble(&self, pc: u32) -> String {
        let text = self.code[pc as usize].disassemble(|Operand { ty, bits }| match ty {
            Type::Literal => self.literal(bits),
            Type::Site => self.literal(self.sites[bits as usize]),
            Type::Global => self.globals[bits as usize].clone(),
            Type::Function => self.functions[bits as usize].label().into(),
            Type::Relation => format!("{:?}", Relation::ALL[bits as usize]),
            Type::Place => format!("{}:{}", Place::from_bits(bits).hops, Place::from_bits(bits).index),
            _ => (bits as i32).to_string(),
        });
        format!("@{pc} {text}")
    }
}

/// The user's bytecode, under its source lines.
impl fmt::Display for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = Vec::from_iter(self.source.lines());
        let ends = Vec::from_iter(self.source.match_indices('\n').map(|(offset, _)| offset as u32));
        let mut shown = None;
        for (pc, note) in (0..).zip(&self.notes).filter(|&(pc, _)| !self.function_at(pc).is_builtin) {
            let (function, line) = (self.function_at(pc), ends.partition_point(|&end| end < note.span.start));
            if pc == function.entry {
                let gap = if shown.take().is_some() { "\n" } else { "" };
                writeln!(f, "{gap}function {}, {} registers", function.label(), function.registers)?;
            }
            if shown.replace(line) != Some(line) {
                writeln!(f, "  ; line {}: {}", line + 1, lines.get(line).map_or("", |text| text.trim()))?;
            }
            let handler = note.handler.map_or(String::new(), |handler| format!("  ; throws to @{handler}"));
            writeln!(f, "  {}{handler}", self.disassemble(pc))?;
        }
        Ok(())
    }
}
