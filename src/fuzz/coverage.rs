//! What the programs on one instruction set have held.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::program::{Program, opcode};
use crate::target::Arch;
use crate::{Code, Target, lir, report};

/// What a campaign has reached on one instruction set. To be reached is to be in a program that ran and agreed.
#[derive(Clone, Debug)]
pub struct Coverage {
    arch: Arch,
    programs: u64,
    lines: u64,
    opcodes: Checklist,
    instructions: Checklist,
}

#[derive(Clone, Debug)]
struct Checklist {
    total: usize,
    missing: BTreeSet<String>,
}

impl Checklist {
    fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Checklist {
        let missing: BTreeSet<String> = names.into_iter().map(Into::into).collect();
        Checklist { total: missing.len(), missing }
    }

    fn tick<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        for name in names {
            self.missing.remove(name);
        }
    }

    fn show(&self, what: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {what}: {} of {}", self.total - self.missing.len(), self.total)?;
        if !self.missing.is_empty() {
            write!(f, "; never reached: {}", Vec::from_iter(self.missing.iter().map(String::as_str)).join(" "))?;
        }
        writeln!(f)
    }
}

impl Coverage {
    pub(super) fn new(arch: Arch) -> Coverage {
        let target = Target::new(arch);
        let opcodes = Checklist::new(lir::mnemonics(target));
        Coverage { arch, programs: 0, lines: 0, opcodes, instructions: Checklist::new(report::instruction_set(target)) }
    }

    pub(super) fn record(&mut self, program: &Program, codes: &[Code]) {
        self.programs += 1;
        self.lines += program.lines.len() as u64;
        self.opcodes.tick(program.lines.iter().filter_map(|line| opcode(line)));
        self.instructions.tick(codes.iter().flat_map(report::instructions_in));
    }

    pub(super) fn merge(&mut self, other: &Coverage) {
        self.programs += other.programs;
        self.lines += other.lines;
        self.opcodes.missing.retain(|name| other.opcodes.missing.contains(name));
        self.instructions.missing.retain(|name| other.instructions.missing.contains(name));
    }

    /// The number of programs that agreed with the interpreter.
    pub fn programs(&self) -> u64 {
        self.programs
    }

    /// The opcodes of LIR text that no program held.
    pub fn missing_opcodes(&self) -> impl Iterator<Item = &str> {
        self.opcodes.missing.iter().map(String::as_str)
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {} programs agree, with {} lines of LIR", self.arch, self.programs, self.lines)?;
        self.opcodes.show("opcodes", f)?;
        self.instructions.show("machine instructions", f)
    }
}
