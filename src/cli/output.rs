//! Standard output, and the files that options ask for.

use std::io::{self, Write};
use std::path::Path;
use std::{fmt, fs, process};

use anyhow::{Context, Result};
use ppcjit::report::Stats;

use crate::failure::Status;

/// A reader that has had enough, such as `head`, ends the process quietly.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(Status::Done as i32),
        written => written.context("cannot write to standard output"),
    }
}

/// Passes on what a program prints, as it prints it.
pub struct Stdout;

impl fmt::Write for Stdout {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        print(text).map_err(|_| fmt::Error)
    }
}

pub fn write_stats(path: &Path, stats: &Stats) -> Result<()> {
    write(path, format_args!("{:#}\n", stats.to_json()))
}

pub fn write(path: &Path, contents: impl fmt::Display) -> Result<()> {
    fs::write(path, contents.to_string()).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes all of `bytes`, or else leaves the file as it was, so that a build never finds half of one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        // A device or a pipe must not be replaced, and nor must a link to the file.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        // Made as any other file is, since a temporary one would be private.
        let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
