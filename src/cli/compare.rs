//! The `compare` command.

use std::path::Path;

use ppcjit::Pass;
use ppcjit::report::{self, Comparison, EngineKind, Page, Profile, SideBySide};
use serde_json::Value;

use crate::args::{CompareArgs, conflict, default_engine, refuse_module_options, require_emulator};
use crate::failure::{Failure, Status};
use crate::input::{Input, has_extension};
use crate::output::{print, write, write_stats};
use crate::{vm, wasm};

/// Goes on past a file that fails. Bad input or a difference outranks a fault.
pub fn compare(args: &CompareArgs) -> Result<Status, Failure> {
    let CompareArgs { files, settings, .. } = args;
    if settings.engine == EngineKind::Interp {
        if default_engine() == EngineKind::Interp {
            require_emulator("running compiled code on this host");
        }
        conflict("`compare` measures compiled code, which `--engine interp` does not run");
    }
    if settings.compile.stats.is_some() && files.len() > 1 {
        conflict("`--stats` describes one file; `--json` has the figures of several");
    }
    if args.html.is_some() && files.len() > 1 {
        conflict("`--html` describes one file");
    }
    if (args.listing || args.html.is_some()) && files.iter().any(|file| is_script(file)) {
        conflict("`--listing` and `--html` are for LIR and WebAssembly; `ppcjit vm --list` shows a script's code");
    }
    let level = settings.compile.options().level();
    let of_level = Vec::from_iter(Pass::ALL.iter().copied().filter(|pass| pass.level() <= level));
    let passes = if args.passes { &of_level } else { Pass::PEEPHOLES };
    let mut entries = Vec::new();
    let statuses =
        files.iter().map(|file| compare_file(file, args, passes, &mut entries).unwrap_or_else(Failure::report));
    let status = statuses.filter(|&status| status != Status::Done).min().unwrap_or(Status::Done);
    if args.json {
        print(&format!("{:#}\n", Value::from(entries)))?;
    }
    Ok(status)
}

fn is_script(file: &Path) -> bool {
    has_extension(file, "js")
}

/// Adds to `entries` if the file runs.
fn compare_file(file: &Path, args: &CompareArgs, passes: &[Pass], entries: &mut Vec<Value>) -> Result<Status, Failure> {
    let mut input = Input::read_any(file)?;
    let (comparison, both, stopped) = if !is_script(file) && input.is_wasm() {
        wasm::compare(&mut input, args, passes)?
    } else {
        refuse_module_options(&input.name, &args.choice, &args.program);
        let (comparison, both) = match is_script(file) {
            true => (vm::compare(&input, &args.settings, passes)?, None),
            false => compare_lir(&input, args, passes)?,
        };
        let stopped = comparison.variants()[0].run.outcome.as_ref().err().map(|error| input.stopped(error));
        (comparison, both, stopped)
    };
    if !args.json {
        print(&format!("{}{}\n{comparison}", if entries.is_empty() { "" } else { "\n" }, input.name))?;
    }
    let mut entry = comparison.to_json();
    entry["file"] = input.name.as_str().into();
    entries.push(entry);
    if let Some(both) = both.filter(|_| args.listing) {
        print(&both.to_string())?;
    }
    if let Some(path) = &args.settings.compile.stats {
        write_stats(path, &comparison.variants()[0].run.stats)?;
    }
    if !comparison.agrees() {
        return Err(anyhow::anyhow!("{}: the results differ", input.name).into());
    }
    stopped.map_or(Ok(Status::Done), Err)
}

/// Also writes the page and gives the listing, if `args` ask for them.
fn compare_lir(
    input: &Input,
    args: &CompareArgs,
    passes: &[Pass],
) -> Result<(Comparison, Option<SideBySide>), Failure> {
    let (target, runner, not_started) =
        (args.settings.target(), args.settings.runner(), |error| input.not_started(error));
    let module = input.parse(target)?;
    let comparison = report::compare_passes(&module, &runner, passes).map_err(not_started)?;
    if !args.listing && args.html.is_none() {
        return Ok((comparison, None));
    }
    let both = SideBySide::new(&module, target, &args.settings.compile.options(), passes);
    let both = both.map_err(|error| input.not_compiled(error))?;
    if let Some(path) = &args.html {
        let profile = Profile::new(&module, Some(&input.text), &runner).map_err(not_started)?;
        let page = Page::new(&input.name, &input.text, &profile);
        write(path, page.with_comparison(&comparison).with_side_by_side(&both))?;
    }
    Ok((comparison, Some(both)))
}
