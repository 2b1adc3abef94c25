//! The `list` command.

use ppcjit::report::{self, Page, Profile, Runner, SetupError};

use crate::args::{ListArgs, refuse_module_options, require_emulator};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{print, write, write_stats};
use crate::wasm;

pub fn list(args: &ListArgs) -> Result<Status, Failure> {
    if args.profile || args.html.is_some() {
        require_emulator("a profile");
    }
    let (target, options, mut input) = (args.compile.target(), args.compile.options(), Input::read_any(&args.file)?);
    if input.is_wasm() {
        return wasm::list(&mut input, args);
    }
    refuse_module_options(&input.name, &args.choice, &args.program);
    let (module, runner) = (input.parse(target)?, Runner::new(target, options).with_timeout(args.timeout));
    let (not_compiled, not_started) = (|error| input.not_compiled(error), |error| input.not_started(error));
    let profile = (args.profile || args.html.is_some()).then(|| Profile::new(&module, Some(&input.text), &runner));
    let profile = profile.transpose().map_err(not_started)?;
    let run = profile.as_ref().and_then(Profile::run);
    if args.profile && run.is_none() {
        return Err(not_started(SetupError::NoEntry("main".into())));
    }
    if let Some(path) = &args.compile.stats {
        // Compiled apart from the listing, whose notes take time.
        let compiled = || runner.compile(&module).map(|compiled| compiled.1).map_err(not_compiled);
        write_stats(path, &run.map_or_else(compiled, |run| Ok(run.stats))?)?;
    }
    if let (Some(path), Some(profile)) = (&args.html, &profile) {
        let comparison = run.map(|_| report::compare(&module, &runner)).transpose().map_err(not_started)?;
        write(path, Page::new(&input.name, &input.text, profile).with_comparison(&comparison))?;
    }
    match &profile {
        None => print(&report::list(&module, Some(&input.text), target, &options).map_err(not_compiled)?)?,
        Some(profile) if args.profile => print(&profile.to_string())?,
        Some(_) => {}
    }
    run.and_then(|run| run.outcome.as_ref().err()).map_or(Ok(Status::Done), |error| Err(input.stopped(error)))
}
