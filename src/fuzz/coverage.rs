//! What the programs on one instruction set have held.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hashbrown::HashSet;

use super::program::{Program, opcode};
use crate::target::Arch;
use crate::{Code, Pass, Target, lir, report};

/// What a campaign has reached on one instruction set. To be reached is to be in a program that ran and agreed.
#[derive(Clone, Debug)]
pub struct Coverage {
    arch: Arch,
    programs: u64,
    lines: u64,
    opcodes: Checklist,
    instructions: Checklist,
    /// For each of `Pass::ALL`, how many programs' code it changed, and on how many that was tried.
    passes: Vec<(u64, u64)>,
}

#[derive(Clone, Debug)]
struct Checklist {
    total: usize,
    missing: HashSet<String>,
}

impl Checklist {
    fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Checklist {
        let missing: HashSet<String> = names.into_iter().map(Into::into).collect();
        Checklist { total: missing.len(), missing }
    }

    fn tick<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        if !self.missing.is_empty() {
            names.for_each(|name| _ = self.missing.remove(name));
        }
    }

    /// Those that are missing, in order.
    fn listed(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.missing.iter().map(String::as_str));
        names.sort_unstable();
        names
    }

    fn show(&self, what: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {what}: {} of {}", self.total - self.missing.len(), self.total)?;
        if !self.missing.is_empty() {
            write!(f, "; never reached: {}", self.listed().join(" "))?;
        }
        writeln!(f)
    }
}

impl Coverage {
    pub(super) fn new(arch: Arch) -> Coverage {
        let target = Target::new(arch);
        let opcodes = Checklist::new(lir::mnemonics(target));
        let (instructions, passes) =
            (Checklist::new(report::instruction_set(target)), [(0, 0)].repeat(Pass::ALL.len()));
        Coverage { arch, programs: 0, lines: 0, opcodes, instructions, passes }
    }

    pub(super) fn record(&mut self, program: &Program, codes: &[Code]) {
        self.programs += 1;
        self.lines += program.lines.len() as u64;
        self.opcodes.tick(program.lines.iter().filter_map(|line| opcode(line)));
        self.instructions.tick(codes.iter().flat_map(report::instructions_in));
    }

    pub(super) fn record_pass(&mut self, pass: Pass, fired: bool) {
        let counts = &mut self.passes[pass as usize];
        *counts = (counts.0 + u64::from(fired), counts.1 + 1);
    }

    pub(super) fn merge(&mut self, other: &Coverage) {
        for (counts, more) in self.passes.iter_mut().zip(&other.passes) {
            *counts = (counts.0 + more.0, counts.1 + more.1);
        }
        self.programs += other.programs;
        self.lines += other.lines;
        self.opcodes.missing.retain(|name| other.opcodes.missing.contains(name));
        self.instructions.missing.retain(|name| other.instructions.missing.contains(name));
    }

    /// The number of programs that agreed with the interpreter.
    pub fn programs(&self) -> u64 {
        self.programs
    }

    /// How many programs came out differently without `pass`, and how many were tried. Each tries one pass.
    pub fn firings(&self, pass: Pass) -> (u64, u64) {
        self.passes[pass as usize]
    }

    /// The opcodes of LIR text that no program held.
    pub fn missing_opcodes(&self) -> impl Iterator<Item = &str> {
        self.opcodes.listed().into_iter()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {} programs agree, with {} lines of LIR", self.arch, self.programs, self.lines)?;
        self.opcodes.show("opcodes", f)?;
        self.instructions.show("machine instructions", f)?;
        let tried = Pass::ALL.iter().zip(&self.passes).filter(|(_, counts)| counts.1 > 0);
        let rates = Vec::from_iter(tried.map(|(pass, (fired, tried))| format!("{pass} {fired}/{tried}")));
        writeln!(f, "  passes that changed the code, of the programs tried without each:")?;
        rates.chunks(6).try_for_each(|row| writeln!(f, "    {}", row.join(", ")))
    }
}
