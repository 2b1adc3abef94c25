//! The `ppcjit` command, a thin layer over the library's public API.

mod args;
mod failure;
mod fuzz;
mod input;
mod output;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use ppcjit::Pass;
use ppcjit::report::{self, Comparison, EngineKind, Runner};
use tracing_subscriber::EnvFilter;

use self::args::{Command, CompileArgs, RunArgs, conflict};
use self::failure::{Failure, Status};
use self::input::Input;
use self::output::{Stdout, print, write_stats};

fn main() -> ExitCode {
    let command = Command::parse();
    let log = tracing_subscriber::fmt().with_env_filter(EnvFilter::from_default_env());
    log.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).log_internal_errors(false).init();
    let status = match command {
        Command::Run { file, settings } => run(&file, &settings),
        Command::List { file, settings } => list(&file, &settings),
        Command::Compare { files, settings, passes, json } => compare(&files, &settings, passes, json),
        Command::Fuzz(args) => fuzz::fuzz(&args),
        Command::Replay { file, settings } => fuzz::replay(&file, &settings),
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

fn list(file: &Path, settings: &CompileArgs) -> Result<Status, Failure> {
    let (target, options, input) = (settings.target(), settings.options(), Input::read(file)?);
    let (module, not_compiled) = (input.parse(target)?, |error| input.not_compiled(error));
    if let Some(path) = &settings.stats {
        // Compiled apart from the listing, whose notes take time.
        write_stats(path, &Runner::new(target, options).compile(&module).map_err(not_compiled)?.1)?;
    }
    print(&report::list(&module, Some(&input.text), target, &options).map_err(not_compiled)?)?;
    Ok(Status::Done)
}

/// Goes on past a file that fails. Bad input or a difference outranks a fault.
fn compare(files: &[PathBuf], settings: &RunArgs, every_pass: bool, json: bool) -> Result<Status, Failure> {
    if settings.engine == EngineKind::Interp {
        conflict("`compare` measures compiled code, which `--engine interp` does not run");
    }
    if settings.compile.stats.is_some() && files.len() > 1 {
        conflict("`--stats` describes one file; `--json` has the figures of several");
    }
    let level = settings.compile.options().level();
    let of_level = Vec::from_iter(Pass::ALL.iter().copied().filter(|pass| pass.level() <= level));
    let passes = if every_pass { &of_level } else { Pass::PEEPHOLES };
    let (mut statuses, mut entries) = (Vec::new(), Vec::new());
    for file in files {
        let (input, comparison) = match compare_file(file, settings, passes) {
            Ok(compared) => compared,
            Err(failure) => {
                statuses.push(failure.report());
                continue;
            }
        };
        if !json {
            print(&format!("{}{}\n{comparison}", if entries.is_empty() { "" } else { "\n" }, input.name))?;
        }
        let mut entry = comparison.to_json();
        entry["file"] = input.name.as_str().into();
        entries.push(entry);

        let all_on = &comparison.variants()[0].run;
        if !comparison.agrees() {
            statuses.push(Failure::from(anyhow::anyhow!("{}: the results differ", input.name)).report());
        } else if let Err(error) = &all_on.outcome {
            statuses.push(input.stopped(error).report());
        }
        if let Some(path) = &settings.compile.stats {
            write_stats(path, &all_on.stats)?;
        }
    }
    if json {
        print(&format!("{:#}\n", serde_json::Value::from(entries)))?;
    }
    Ok(statuses.into_iter().min().unwrap_or(Status::Done))
}

fn compare_file(file: &Path, settings: &RunArgs, passes: &[Pass]) -> Result<(Input, Comparison), Failure> {
    let (target, input) = (settings.target(), Input::read(file)?);
    let comparison = report::compare_passes(&input.parse(target)?, &settings.runner(), passes);
    let comparison = comparison.map_err(|error| input.not_started(error))?;
    Ok((input, comparison))
}
