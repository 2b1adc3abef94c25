//! A source file, and the diagnostics that point into it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::Context;
use ppcjit::lir::{self, MAX_SOURCE_BYTES, Module};
use ppcjit::report::SetupError;
use ppcjit::runtime::{Fault, RunError};
use ppcjit::{CompileError, Target};

use crate::failure::{Failure, Status};

pub struct Input {
    pub name: String,
    pub text: String,
    /// A WebAssembly module in the binary format, which has no text.
    pub binary: Option<Vec<u8>>,
}

/// Stops at the limit, since a device or a pipe may never end.
fn read_all(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_SOURCE_BYTES {
        return Err(io::Error::other(format!("it has more than {MAX_SOURCE_BYTES} bytes")));
    }
    Ok(bytes)
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

impl Input {
    /// For a command that takes only text.
    pub fn read(path: &Path) -> anyhow::Result<Input> {
        let input = Input::read_any(path)?;
        anyhow::ensure!(input.binary.is_none(), "{} is a WebAssembly module, which `ppcjit wasm` runs", input.name);
        Ok(input)
    }

    pub fn read_any(path: &Path) -> anyhow::Result<Input> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let bytes = if is_stdin { read_all(io::stdin()) } else { File::open(path).and_then(read_all) };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        if bytes.starts_with(b"\0asm") || has_extension(path, "wasm") {
            return Ok(Input { name, text: String::new(), binary: Some(bytes) });
        }
        // This follows a byte order mark, and otherwise replaces what is not UTF-8, which only a comment may hold.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // Classic Mac OS ends its lines with a carriage return alone.
        let text = if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") };
        Ok(Input { name, text, binary: None })
    }

    /// No statement of LIR starts with a bracket, and both languages take `;;` for a comment.
    pub fn is_wasm(&self) -> bool {
        let first = self.text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';'));
        self.binary.is_some()
            || has_extension(self.name.as_ref(), "wat")
            || first.is_some_and(|line| line.starts_with('('))
    }

    pub fn parse(&self, target: Target) -> Result<Module, Failure> {
        lir::parse(&self.text, target)
            .map_err(|error| self.failure(Status::BadInput, &error.cause, Some(error.span), error.help.as_deref()))
    }

    pub fn not_compiled(&self, error: CompileError) -> Failure {
        self.failure(Status::BadInput, &error.cause, self.statement(error.tag), None)
    }

    pub fn not_started(&self, error: SetupError) -> Failure {
        match error {
            SetupError::Compile(error) => self.not_compiled(error),
            error => self.rejected(&error),
        }
    }

    /// For a cause that has no one line.
    pub fn rejected(&self, cause: &dyn std::error::Error) -> Failure {
        self.failure(Status::BadInput, &cause.to_string(), None, None)
    }

    pub fn stopped(&self, error: &RunError) -> Failure {
        let (status, help) = match error.cause {
            Fault::UnknownFunction(_) => (Status::BadInput, Some("only an embedder can supply an `.extern` function")),
            _ => (Status::Stopped, None),
        };
        let function = error.function.as_ref().map_or(String::new(), |name| format!(" in `{name}`"));
        let line = error.tag.filter(|&line| line != 0).map_or(String::new(), |line| format!(" on line {line}"));
        let cause = format!("{}{function}{line}", error.cause);
        self.failure(status, &cause, error.tag.and_then(|tag| self.statement(tag)), help)
    }

    /// For a file that is not LIR.
    pub fn on_line(&self, status: Status, cause: &str, line: usize) -> Failure {
        self.failure(status, cause, self.line(line).map(|text| self.span_of(text)), None)
    }

    fn line(&self, number: usize) -> Option<&str> {
        self.text.split('\n').nth(number.checked_sub(1)?)
    }

    /// Where `part` is, without the space around it.
    fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.trim().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.trim().len()
    }

    /// The statement on the line that an instruction's tag names.
    fn statement(&self, tag: u64) -> Option<Range<usize>> {
        Some(self.span_of(self.line(usize::try_from(tag).ok()?)?.split(';').next()?))
    }

    fn failure(&self, status: Status, cause: &str, span: Option<Range<usize>>, help: Option<&str>) -> Failure {
        let group = match span {
            Some(span) => Level::ERROR
                .primary_title(cause)
                .element(Snippet::source(&self.text).path(&self.name).annotation(AnnotationKind::Primary.span(span))),
            None => Group::with_title(Level::ERROR.primary_title(format!("{}: {cause}", self.name))),
        };
        let group = group.elements(help.map(|help| Level::HELP.message(help)));
        Failure { status, message: Renderer::styled().render(&[group]) }
    }
}
