//! The annotated listing. Addresses are offsets in the function, and bytes are shown before relocation.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::section::{Item, Row, Section};
use super::source::{self, Interleaver};
use crate::codegen::code::{Code, Note, Relocation, RelocationKind, Symbol};
use crate::codegen::decoder::Disassembly;
use crate::compile::{CompileError, Compiler, decoder};
use crate::entity::under;
use crate::lir::{GlobalUse, Module, Signature};
use crate::opt::Linking;
use crate::options::Options;
use crate::target::{Endian, Target};

/// Compiles each function of `module` and lists it, beside the `source` that it was parsed from, if any.
///
/// ```
/// use ppcjit::{Options, Target, lir, report};
///
/// let source = "n = immi 42\nreti n";
/// let listing = report::list(&lir::parse(source, Target::PPC32)?, Some(source), Target::PPC32, &Options::default())?;
/// assert!(listing.contains("li      r3,42"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn list(module: &Module, source: Option<&str>, target: Target, options: &Options) -> Result<String, CompileError> {
    Ok(Vec::from_iter(sections(module, source, target, options)?.iter().map(Section::to_string)).join("\n"))
}

pub(super) fn sections(
    module: &Module,
    source: Option<&str>,
    target: Target,
    options: &Options,
) -> Result<Vec<Section>, CompileError> {
    let codes = Compiler::default().compile_module(module, Linking::Closed, target, &options.annotated())?;
    Ok(sections_of(&codes, source))
}

pub(super) fn sections_of(codes: &[Code], source: Option<&str>) -> Vec<Section> {
    let lines = source.map(source::lines);
    codes.iter().map(|code| Sheet::new(code, lines.as_deref()).section()).collect()
}

/// Displays one function's code. Labels' names and notes need [`Options::annotated`]. Formatted with `{:x}`, it has tags
/// and exit numbers in hex.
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
        Sheet::new(self.code, self.lines.as_deref()).section().fmt(f)
    }
}

impl fmt::LowerHex for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Sheet { in_hex: true, ..Sheet::new(self.code, self.lines.as_deref()) }.section(), f)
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
    in_hex: bool,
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
            let instruction = decoder(code.target).disassemble(&code.text()[offset as usize..], offset.into());
            let end = offset + instruction.len;
            if let (Some(target), None) = (instruction.target, relocations.range(offset..end).next()) {
                refer(target as u32);
            }
            match instructions.last_mut() {
                // Padding stays with its kind, unless there is something to say between them.
                Some((_, last))
                    if last.is_padding
                        && last.text == instruction.text
                        && under(&code.notes, offset).next().is_none() =>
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
        Sheet { code, lines, instructions, relocations, labels, in_hex: false }
    }

    /// A tag or an exit's number.
    fn number(&self, number: u64) -> String {
        if self.in_hex { format!("{number:#x}") } else { number.to_string() }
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
            Symbol::Exit(index) => format!("exit.{}", self.number(self.code.exits[index as usize].number.into())),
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
                let types = self.code.passed_by(&self.code.exits[index as usize]);
                remarks.extend((!types.is_empty()).then(|| format!("passes {}", Signature::new(types, None))));
            }
        } else if let Some(relocation) = relocation {
            let half = match relocation.kind {
                RelocationKind::Higher16Adjusted => "@highera",
                RelocationKind::High16Adjusted => "@ha",
                RelocationKind::Low16 => "@l",
                RelocationKind::RelativeHigh16 => "-here@ha",
                RelocationKind::RelativeLow16 => "-here@l",
                _ => "",
            };
            let name = self.name(relocation.symbol);
            match decoder(self.code.target).disassemble_naming(&self.code.text()[offset as usize..], &name) {
                Some(named) => text = named,
                None => remarks.push(name + half),
            }
        } else if instruction.is_padding {
            remarks.push("padding".into());
        }
        remarks.extend(under(&self.code.traps, offset).map(ToString::to_string));
        remarks.extend(under(&self.code.notes, offset).filter_map(|note| match note {
            Note::Label(_) => None,
            Note::Purpose(purpose) => Some(purpose.to_string()),
            Note::Pass(pass, text) => Some(format!("{pass}: {text}")),
        }));
        (text, remarks)
    }

    fn add_labels(&self, rows: &mut Vec<Row>, offset: u32) {
        rows.extend(self.labels.get(&offset).into_iter().flatten().cloned().map(Row::Label));
    }

    fn item(&self, offset: u32, len: u32, text: &str) -> Item {
        let bytes = self.code.bytes[offset as usize..][..len as usize].iter().map(|b| format!("{b:02x}")).collect();
        let (mnemonic, operands) = split(text);
        let (mnemonic, operands) = (mnemonic.into(), operands.into());
        Item { offset, bytes, mnemonic, operands, remarks: String::new(), tag: None, target: None }
    }

    fn add_text(&self, rows: &mut Vec<Row>) {
        let mut source = self.lines.map(|lines| Interleaver::new(lines, self.code));
        let quote = |(number, text): (u64, &str)| Row::Source(number, text.into());
        let mut current = 0;
        for &(offset, ref instruction) in &self.instructions {
            self.add_labels(rows, offset);
            let tag = self.code.tag_at(offset).unwrap_or(current);
            if core::mem::replace(&mut current, tag) != tag {
                match &mut source {
                    Some(source) => rows.extend(source.above(tag).into_iter().map(quote)),
                    None => rows.push(Row::Tag(self.number(tag))),
                }
            }
            let (text, remarks) = self.describe(offset, instruction);
            let is_local = self.relocations.range(offset..offset + instruction.len).next().is_none();
            rows.push(Row::Item(Item {
                remarks: remarks.join("; "),
                tag: Some(tag).filter(|&tag| tag != 0),
                target: instruction.target.filter(|_| is_local).map(|target| target as u32),
                ..self.item(offset, instruction.len, &text)
            }));
        }
        rows.extend(source.iter().flat_map(Interleaver::rest).map(quote));
    }

    /// Constants and jump tables, without the padding before them.
    fn add_data(&self, rows: &mut Vec<Row>) {
        let end = self.code.bytes.len() as u32;
        let mut offset = self.labels.range(self.code.text_len..).next().map_or(end, |(&offset, _)| offset);
        while offset < end {
            self.add_labels(rows, offset);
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
            rows.push(Row::Item(self.item(offset, len, &text)));
            offset += len;
        }
    }

    fn section(&self) -> Section {
        let Code { name, signature, target, bytes, .. } = self.code;
        let count = self.instructions.iter().filter(|(_, instruction)| !instruction.is_padding).count();
        let plural = if count == 1 { "" } else { "s" };
        let summary = format!("{target}, {count} instruction{plural}, {} bytes", bytes.len());
        let mut rows = Vec::new();
        self.add_text(&mut rows);
        self.add_data(&mut rows);
        Section::new(format!("{name}{signature}"), summary, rows, bytes.len())
    }
}
