//! Standard output, and the files that options ask for.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::{fmt, fs, process};

use anyhow::{Context, Result};
use ppcjit::report::Stats;

use crate::failure::{Failure, Status};
use crate::signals::uninterrupted;

/// A reader that has had enough, such as `head`, ends the process quietly.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(Status::Done.code().into()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error. There is nowhere left to report a failure to do so.
pub fn say(line: impl fmt::Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

/// Passes on what a program prints, as it prints it. A failure to do so is not the program's, and ends the process.
pub struct Stdout;

impl fmt::Write for Stdout {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        print(text).map_err(|error| process::exit(Failure::from(error).report().code().into()))
    }
}

pub fn write_stats(path: &Path, stats: &Stats) -> Result<()> {
    write(path, format_args!("{:#}\n", stats.to_json()))
}

pub fn write(path: &Path, contents: impl fmt::Display) -> Result<()> {
    replace(path, contents.to_string().as_bytes())
}

/// Whether `path` names a descriptor that this process already has open.
pub fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name))
}

/// Writes all of `bytes`, or else leaves the file as it was, so that nothing ever finds half of one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    // A device or a pipe must not be replaced, and nor must the file behind a name such as `/dev/stdout`.
    let written = if is_descriptor(path) || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        File::options().append(true).open(path).and_then(|mut file| file.write_all(bytes))
    } else {
        uninterrupted(|| rename_into_place(path, bytes))
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn rename_into_place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A link to the file stays a link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Made as any other file is, since a temporary one would be private.
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| File::create_new(name))?;
    if path.exists() {
        // Opening it shows that it may be written, which a rename would not ask.
        file.as_file().set_permissions(File::options().append(true).open(&path)?.metadata()?.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
