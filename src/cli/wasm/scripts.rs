//! The `wast` command.

use std::path::{Path, PathBuf};

use clap::Args;
use ppcjit::wasm::Engine;
use ppcjit::wasm::script::{self, Report};

use super::{MachineArgs, failure};
use crate::args::conflict;
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{print, write_stats};

#[derive(Args)]
pub struct WastArgs {
    /// Specification scripts, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub machine: MachineArgs,
}

/// A file that cannot be read or parsed counts as one failure.
pub fn wast(WastArgs { files, machine }: &WastArgs) -> Result<Status, Failure> {
    if machine.compile.stats.is_some() && files.len() > 1 {
        conflict("`--stats` describes one file");
    }
    let (engine, mut passed, mut failed) = (Engine::new(&machine.config()), 0, 0);
    for file in files {
        let Ok(report) = run(&engine, file).map_err(Failure::report) else {
            failed += 1;
            continue;
        };
        (passed, failed) = (passed + report.passed, failed + report.failures.len());
        if let Some(path) = &machine.compile.stats {
            write_stats(path, &report.stats)?;
        }
    }
    let status = if failed == 0 { Status::Done } else { Status::BadInput };
    print(&format!("{passed} passed, {failed} failed\n")).map(|()| status).map_err(Failure::from)
}

fn run(engine: &Engine, file: &Path) -> Result<Report, Failure> {
    let input = Input::read(file)?;
    let report = script::run(engine, &input.text).map_err(|error| failure(&input, &error))?;
    report.failures.iter().try_for_each(|(line, cause)| print(&format!("{}:{line}: {cause}\n", input.name)))?;
    Ok(report)
}
