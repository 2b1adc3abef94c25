//! The file from which Linux's `perf` learns the names of generated code.

use alloc::format;
use core::ops::Range;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// It writes nothing until it is started.
#[derive(Default)]
pub(crate) struct PerfMap(Option<File>);

impl PerfMap {
    pub fn start(&mut self, path: Option<&Path>) -> io::Result<()> {
        let usual = format!("/tmp/perf-{}.map", std::process::id());
        // Every code cache of a process shares the file.
        self.0 = Some(File::options().create(true).append(true).open(path.unwrap_or(usual.as_ref()))?);
        Ok(())
    }

    pub fn add(&mut self, name: &str, range: Range<u64>) {
        let Some(file) = &mut self.0 else { return };
        let line = format!("{:x} {:x} {}\n", range.start, range.end - range.start, name.replace(char::is_control, " "));
        if let Err(error) = file.write_all(line.as_bytes()) {
            tracing::warn!(%error, "the perf map cannot be written, and ends here");
            self.0 = None;
        }
    }
}
