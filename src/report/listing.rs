//! The annotated listing. Addresses are offsets in the function, and bytes are shown before relocation.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::source::{self, Interleaver};
use crate::codegen::code::{Code, Note, Relocation, RelocationKind, Symbol};
use crate::codegen::isa::Disassembly;
use crate::compile::{CompileError, Compiler, isa};
use crate::lir::GlobalUse;
use crate::lir::{Module, Signature};
use crate::opt::Linking;
use crate::options::Options;
use crate::target::{Endian, Target};

/// The width of the column of line numbers, which the bar follows.
const GUTTER: usize = 5;
// The least widths of the other columns.
const BYTES_WIDTH: usize = 8;
const MNEMONIC_WIDTH: usize = 7;
const ASSEMBLY_WIDTH: usize = 30;

/// Compiles each function of `module` and lists it, beside the `source` that it was parsed from, if any.
pub fn list(module: &Module, source: Option<&str>, target: Target, options: &Options) -> Result<String, CompileError> {
    let codes = Compiler::default().compile_module(module, Linking::Closed, target, &options.annotated())?;
    let lines = source.map(source::lines);
    Ok(Vec::from_iter(codes.iter().map(|code| Sheet::new(code, lines.as_deref()).to_string())).join("\n"))
}

/// Displays one function's code. Labels' names and notes need [`Options::annotated`].
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    code: &'a Code,
    lines: Option<Vec<&'a str>>,
}

impl<'a> Listing<'a> {
    /// A listing that shows the tags of `code` as numbers.
    pub fn new(code: &'a Code) -> Listing<'a> {
        Listing { code, lines: None }
    }

    /// Shows each tag as that line of `source`.
    #[must_use]
    pub fn with_source(self, source: &'a str) -> Listing<'a> {
        Listing { lines: Some(source::lines(source)), ..self }
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Sheet::new(self.code, self.lines.as_deref()).fmt(f)
    }
}

/// A function's code, indexed by offset.
struct Sheet<'a> {
    code: &'a Code,
    lines: Option<&'a [&'a str]>,
    instructions: Vec<(u32, Disassembly)>,
    relocations: BTreeMap<u32, Relocation>,
    /// The names of each place that has one or is referred to.
    labels: BTreeMap<u32, Vec<String>>,
    bytes_width: usize,
    mnemonic_width: usize,
}

/// The entries of `list`, which is in order of offset, at `offset`.
fn at<T>(list: &[(u32, T)], offset: u32) -> impl Iterator<Item = &T> {
    let rest = &list[list.partition_point(|entry| entry.0 < offset)..];
    rest.iter().take_while(move |entry| entry.0 == offset).map(|entry| &entry.1)
}

/// A mnemonic and its operands.
fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(mnemonic, operands)| (mnemonic, operands.trim_start()))
}

impl<'a> Sheet<'a> {
    fn new(code: &'a Code, lines: Option<&'a [&'a str]>) -> Sheet<'a> {
        let relocations: BTreeMap<_, _> = code.relocations.iter().map(|&entry| (entry.offset, entry)).collect();
        let mut labels = BTreeMap::<_, Vec<_>>::new();
        for (offset, note) in &code.notes {
            if let Note::Label(name) = note {
                labels.entry(*offset).or_default().push(name.clone());
            }
        }
        let mut refer = |offset: u32| {
            let prefix = if offset < code.text_len { ".text" } else { ".data" };
            labels.entry(offset).or_insert_with(|| [format!("{prefix}_{offset:x}")].into());
        };
        let (mut instructions, mut offset) = (Vec::<(u32, Disassembly)>::new(), 0);
        while offset < code.text_len {
            let instruction = isa(code.target).disassemble(&code.text()[offset as usize..], offset.into());
            let end = offset + instruction.len;
            if let (Some(target), None) = (instruction.target, relocations.range(offset..end).next()) {
                refer(target as u32);
            }
            match instructions.last_mut() {
                // Padding stays with its kind, unless there is something to say between them.
                Some((_, last))
                    if last.is_padding && last.text == instruction.text && at(&code.notes, offset).next().is_none() =>
                {
                    last.len += instruction.len
                }
                _ => instructions.push((offset, instruction)),
            }
            offset = end;
        }
        for relocation in &code.relocations {
            if let Symbol::Own(offset) = relocation.symbol {
                refer(offset);
            }
        }
        let entries = code.relocations.iter().filter(|entry| entry.kind == RelocationKind::Absolute64).map(|_| 8);
        let lens = instructions.iter().map(|(_, instruction)| instruction.len).chain(entries);
        let bytes_width = lens.map(|len| 2 * len as usize).fold(BYTES_WIDTH, usize::max);
        let mnemonics = instructions.iter().map(|(_, instruction)| split(&instruction.text).0.len());
        let mnemonic_width = mnemonics.fold(MNEMONIC_WIDTH, usize::max);
        Sheet { code, lines, instructions, relocations, labels, bytes_width, mnemonic_width }
    }

    fn name(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Own(offset) => self.labels[&offset][0].clone(),
            Symbol::Callee(id) => match self.code.callees[id.0 as usize].global_use() {
                Some((name, GlobalUse::Get)) => format!("get.{name}"),
                Some((name, GlobalUse::Put)) => format!("put.{name}"),
                Some((name, GlobalUse::Call)) => format!("global.{name}"),
                None => self.code.callees[id.0 as usize].name().unwrap_or_default().into(),
            },
            Symbol::Exit(index) => format!("exit.{}", self.code.exits[index as usize].number),
        }
    }

    /// An instruction's assembly and remarks, with names for the addresses in it.
    fn describe(&self, offset: u32, instruction: &Disassembly) -> (String, Vec<String>) {
        let relocation = self.relocations.range(offset..offset + instruction.len).next().map(|(_, entry)| entry);
        let (mut text, mut remarks) = (instruction.text.clone(), Vec::new());
        if let Some(target) = instruction.target {
            let symbol = relocation.map_or(Symbol::Own(target as u32), |relocation| relocation.symbol);
            if let Some(head) = text.strip_suffix(&format!("{target:#x}")) {
                text = format!("{head}{}", self.name(symbol));
            }
            if let Symbol::Exit(index) = symbol {
                let types = &self.code.exits[index as usize].types;
                remarks.extend((!types.is_empty()).then(|| format!("passes {}", Signature::new(types, None))));
            }
        } else if let Some(relocation) = relocation {
            let half = match relocation.kind {
                RelocationKind::High16Adjusted => "@ha",
                RelocationKind::Low16 => "@l",
                _ => "",
            };
            let name = self.name(relocation.symbol);
            match isa(self.code.target).disassemble_naming(&self.code.text()[offset as usize..], &name) {
                Some(named) => text = named,
                None => remarks.push(name + half),
            }
        } else if instruction.is_padding {
            remarks.push("padding".into());
        }
        remarks.extend(at(&self.code.traps, offset).map(ToString::to_string));
        remarks.extend(at(&self.code.notes, offset).filter_map(|note| match note {
            Note::Label(_) => None,
            Note::Purpose(purpose) => Some(purpose.to_string()),
            Note::Pass(pass, text) => Some(format!("{pass}: {text}")),
        }));
        (text, remarks)
    }

    fn write_labels(&self, f: &mut fmt::Formatter<'_>, offset: u32) -> fmt::Result {
        self.labels.get(&offset).into_iter().flatten().try_for_each(|label| writeln!(f, "{label}:"))
    }

    fn write_row(
        &self,
        f: &mut fmt::Formatter<'_>,
        offset: u32,
        len: u32,
        text: &str,
        remarks: &[String],
    ) -> fmt::Result {
        let bytes: String =
            self.code.bytes[offset as usize..][..len as usize].iter().map(|b| format!("{b:02x}")).collect();
        let (mnemonic, operands) = split(text);
        let Sheet { bytes_width, mnemonic_width, .. } = *self;
        let assembly = format!("{mnemonic:mnemonic_width$} {operands}");
        let digits = format!("{:x}", self.code.bytes.len()).len().max(4);
        let mut row =
            format!("{:GUTTER$} |     {offset:0digits$x}  {bytes:bytes_width$}  {assembly:ASSEMBLY_WIDTH$}", "");
        if !remarks.is_empty() {
            row += &format!(" ; {}", remarks.join("; "));
        }
        writeln!(f, "{}", row.trim_end())
    }

    fn write_text(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut source = self.lines.map(|lines| Interleaver::new(lines, self.code));
        let write_lines = |f: &mut fmt::Formatter<'_>, lines: Vec<(u64, &str)>| {
            lines.into_iter().try_for_each(|(number, text)| writeln!(f, "{number:GUTTER$} | {text}"))
        };
        let mut current = 0;
        for (offset, instruction) in &self.instructions {
            self.write_labels(f, *offset)?;
            let tag = self.code.tag_at(*offset).unwrap_or(current);
            if core::mem::replace(&mut current, tag) != tag {
                match &mut source {
                    Some(source) => write_lines(f, source.above(tag))?,
                    None => writeln!(f, "{:GUTTER$} | tag {tag}", "")?,
                }
            }
            let (text, remarks) = self.describe(*offset, instruction);
            self.write_row(f, *offset, instruction.len, &text, &remarks)?;
        }
        source.map_or(Ok(()), |source| write_lines(f, source.rest()))
    }

    /// Constants and jump tables, without the padding before them.
    fn write_data(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.code.bytes.len() as u32;
        let mut offset = self.labels.range(self.code.text_len..).next().map_or(end, |(&offset, _)| offset);
        while offset < end {
            self.write_labels(f, offset)?;
            let (len, text) = match (self.relocations.get(&offset), self.code.bytes[offset as usize..].first_chunk()) {
                (Some(entry), _) if entry.kind == RelocationKind::Absolute64 => {
                    (8, format!(".quad {}", self.name(entry.symbol)))
                }
                (Some(entry), _) => (4, format!(".long {}", self.name(entry.symbol))),
                // Big-endian bytes already read as their value.
                (None, Some(&word)) if self.code.target.endian() == Endian::Little => {
                    (4, format!(".long {:#010x}", u32::from_le_bytes(word)))
                }
                (None, _) => ((end - offset).min(4), String::new()),
            };
            self.write_row(f, offset, len, &text, &[])?;
            offset += len;
        }
        Ok(())
    }
}

impl fmt::Display for Sheet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Code { name, signature, target, bytes, .. } = self.code;
        let count = self.instructions.iter().filter(|(_, instruction)| !instruction.is_padding).count();
        let plural = if count == 1 { "" } else { "s" };
        writeln!(f, "{name}{signature}  ; {target}, {count} instruction{plural}, {} bytes", bytes.len())?;
        self.write_text(f)?;
        self.write_data(f)
    }
}
