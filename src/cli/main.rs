//! The `ppcjit` command, a thin layer over the library's public API.

mod args;
mod clash;
mod compare;
mod failure;
mod fuzz;
mod icemaker;
mod input;
mod js;
mod list;
mod obj;
mod output;
mod signals;
mod vm;
mod wasm;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use tracing_subscriber::EnvFilter;

use self::args::{Command, RunArgs};
use self::failure::{Failure, Status};
use self::input::Input;
use self::output::{Stdout, print, write_stats};

fn main() -> ExitCode {
    let command = Command::parse();
    clash::check(&command);
    let log = tracing_subscriber::fmt().with_env_filter(EnvFilter::from_default_env());
    log.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).log_internal_errors(false).init();
    let status = match command {
        Command::Run { file, settings } => run(&file, &settings),
        Command::List(args) => list::list(&args),
        Command::Compare(args) => compare::compare(&args),
        Command::Obj(args) => obj::obj(&args),
        Command::Js(args) => js::js(&args),
        Command::Vm(args) => vm::vm(&args),
        Command::Wasm(args) => wasm::wasm(&args),
        Command::Wast(args) => wasm::wast(&args),
        Command::Icemaker { file } => icemaker::icemaker(&file),
        Command::Fuzz(args) => fuzz::fuzz(&args),
        Command::Replay { file, settings } => fuzz::replay(&file, &settings),
        Command::Completions { shell } => completions(shell),
    };
    status.unwrap_or_else(Failure::report).into()
}

fn run(file: &Path, settings: &RunArgs) -> Result<Status, Failure> {
    let (target, input) = (settings.target(), Input::read(file)?);
    let run = settings.runner().run(&input.parse(target)?, &mut Stdout).map_err(|error| input.not_started(error))?;
    let status = match &run.outcome {
        Ok(outcome) => {
            outcome.result_line().map_or(Ok(()), |line| print(&(line + "\n")))?;
            Status::Done
        }
        Err(error) => input.stopped(error).report(),
    };
    if let Some(path) = &settings.compile.stats {
        write_stats(path, &run.stats)?;
    }
    Ok(status)
}

fn completions(shell: Shell) -> Result<Status, Failure> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ppcjit", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Done)
}
