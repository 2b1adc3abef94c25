//! `list` and `compare` of a module.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::anyhow;
use clap::Args;
use ppcjit::report::{self, Capture, Comparison, EngineKind, Listing, Page, Run, SideBySide};
use ppcjit::runtime::{Fault, Outcome, RunError};
use ppcjit::wasm::{Error, Excerpt, Trap, Val};
use ppcjit::{Options, Pass, Target};

use super::{Program, Session, config};
use crate::args::{CompareArgs, ListArgs};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{print, say, write, write_stats};

/// By default, functions are shown until their bodies come to this many bytes.
const SHOWN_BYTES: usize = 12 << 10;

/// Which functions of a module to show.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a WebAssembly module")]
pub struct Choice {
    /// Show these functions, by name or index [default: the hottest, or with no run the first]
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Show every function
    #[arg(long, conflicts_with = "function")]
    all_functions: bool,
}

impl Choice {
    fn functions(&self, program: &Program<'_>, session: &Session) -> anyhow::Result<Vec<u32>> {
        let (module, hottest) = (&program.module, session.instance.hottest(&session.store));
        if self.all_functions {
            return Ok(module.functions().collect());
        } else if !self.function.is_empty() {
            let find = |name: &String| {
                let named = module.functions().find(|&index| module.function_name(index) == Some(name));
                let found = named.or(name.parse().ok().filter(|index| module.functions().contains(index)));
                found.ok_or_else(|| anyhow!("{}: no function `{name}` has a body", program.input.name))
            };
            return self.function.iter().map(find).collect();
        }
        let (mut shown, mut bytes) = (if hottest.is_empty() { module.functions().collect() } else { hottest }, 0);
        shown.retain(|&index| {
            let has_room = bytes < SHOWN_BYTES;
            bytes += module.function_size(index).unwrap_or(0);
            has_room
        });
        let (count, all) = (shown.len(), module.functions().len());
        if count < all {
            say(format_args!("Showing {count} of {all} functions. Choose others with --function or --all-functions."));
        }
        Ok(shown)
    }
}

/// Keeps what a program prints, for use after it has ended.
#[derive(Clone, Default)]
pub struct Printed(Rc<RefCell<Capture>>);

impl Write for Printed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A run that has ended.
struct Measured {
    session: Session,
    run: Run,
    /// Why it stopped, if it neither returned nor exited.
    error: Option<Error>,
}

impl Program<'_> {
    /// Runs with no input. What it prints and returns goes to `output`.
    fn measure(&self, options: Options, output: &mut Capture) -> Result<Measured, Failure> {
        let (entry, mut printed) = (self.entry()?, Printed::default());
        let mut session = self.prepare(Some(printed.clone()), options, false)?;
        let ended = session.run(&entry);
        ended.iter().flatten().for_each(|result| _ = writeln!(printed, "{result}"));
        *output = printed.0.take();
        let outcome: Result<_, RunError> = match &ended {
            Ok(results) => Ok(Outcome::Return(results.first().and_then(datum))),
            Err(Error::Exit(0)) => Ok(Outcome::Return(None)),
            Err(Error::Trap(Trap::Interrupt, _)) => Err(Fault::Timeout.into()),
            Err(Error::Trap(Trap::StackOverflow, _)) => Err(Fault::StackOverflow.into()),
            // Of two loads that are out of bounds, either may be the one that traps.
            Err(Error::Trap(trap, _)) => Err(Fault::Host(trap.to_string()).into()),
            Err(error) => Err(Fault::Host(error.to_string()).into()),
        };
        let error = ended.err().filter(|error| !matches!(error, Error::Exit(_)));
        Ok(Measured { run: Run::new(outcome, session.store.stats()), session, error })
    }

    /// Also gives the first run, which has all of `passes` on.
    fn compare(&self, target: Target, options: Options, passes: &[Pass]) -> Result<(Comparison, Measured), Failure> {
        let mut first = None;
        let comparison = report::compare_with(target, passes, |off, output| {
            let measured = self.measure(options.without(off), output)?;
            let Run { outcome, stats, .. } = measured.run.clone();
            first.get_or_insert(measured);
            Ok::<_, Failure>((outcome, stats))
        })?;
        Ok((comparison, first.expect("each comparison has a run")))
    }

    fn excerpt(&self, session: &mut Session, functions: &[u32], options: Options) -> Result<Excerpt, Failure> {
        session.instance.excerpt(&mut session.store, functions, options).map_err(|error| self.failure(error))
    }

    fn write_page(
        &self,
        path: &Path,
        excerpt: &Excerpt,
        profile: &report::Profile,
        comparison: Option<&Comparison>,
        both: Option<&SideBySide>,
    ) -> anyhow::Result<()> {
        let page = Page::new(&self.input.name, &excerpt.source, profile).in_language("WebAssembly");
        write(path, both.into_iter().fold(page.with_comparison(comparison), Page::with_side_by_side))
    }
}

fn datum(value: &Val) -> Option<ppcjit::lir::Datum> {
    let integer = value.i32().map(Into::into).or(value.i64().map(Into::into));
    integer.or(value.f32().map(Into::into)).or(value.f64().map(Into::into))
}

pub fn list(input: &mut Input, args: &ListArgs) -> Result<Status, Failure> {
    let options = args.compile.options();
    // A plain listing needs a machine for its addresses alone.
    let engine = if cfg!(feature = "unicorn") { EngineKind::Unicorn } else { EngineKind::Native };
    let config =
        config(&args.compile, Some(engine), args.timeout).counting(args.profile || args.html.is_some()).clone();
    let program = Program::new(input, config, &args.program)?;
    let runs = args.profile || args.html.is_some() && (args.program.invoke.is_some() || program.entry().is_ok());
    let (comparison, mut session, run, error) = match (runs, &args.html) {
        (false, _) => (None, program.prepare(None, options, true)?, None, None),
        (true, None) => {
            program.measure(options, &mut Capture::default()).map(|it| (None, it.session, Some(it.run), it.error))?
        }
        (true, Some(_)) => {
            let (comparison, it) = program.compare(args.compile.target(), options, Pass::PEEPHOLES)?;
            (Some(comparison), it.session, Some(it.run), it.error)
        }
    };
    let (functions, mut stats) = (args.choice.functions(&program, &session)?, session.store.stats());
    if args.profile || args.html.is_some() {
        let excerpt = program.excerpt(&mut session, &functions, options)?;
        let profile = excerpt.profile(&session.store, run);
        args.html
            .iter()
            .try_for_each(|path| program.write_page(path, &excerpt, &profile, comparison.as_ref(), None))?;
        args.profile.then(|| print(&profile.to_string())).transpose()?;
    } else {
        for (count, function) in functions.chunks(1).enumerate() {
            let Excerpt { source, codes, .. } = program.excerpt(&mut session, function, options)?;
            stats.code_bytes += codes[0].bytes().len() as u64;
            print(&format!("{}{}", if count == 0 { "" } else { "\n" }, Listing::new(&codes[0]).with_source(&source)))?;
        }
    }
    args.compile.stats.iter().try_for_each(|path| write_stats(path, &stats))?;
    error.map_or(Ok(Status::Done), |error| Err(program.failure(error)))
}

/// Runs the module with each setting of `passes`. Also gives the listing that `args` ask for, and why the first run stopped.
pub fn compare(
    input: &mut Input,
    args: &CompareArgs,
    passes: &[Pass],
) -> Result<(Comparison, Option<SideBySide>, Option<Failure>), Failure> {
    let (settings, options) = (&args.settings, args.settings.compile.options());
    let config = config(&settings.compile, Some(settings.engine), settings.timeout).counting(true).clone();
    let program = Program::new(input, config, &args.program)?;
    let (comparison, Measured { mut session, run, error }) = program.compare(settings.target(), options, passes)?;
    let mut both = None;
    if args.listing || args.html.is_some() {
        let functions = args.choice.functions(&program, &session)?;
        let on = program.excerpt(&mut session, &functions, options)?;
        let off = program.excerpt(&mut session, &functions, options.without(passes))?;
        let (both, profile) =
            (both.insert(SideBySide::of_codes(&on.codes, &off.codes)), on.profile(&session.store, Some(run)));
        args.html.iter().try_for_each(|path| program.write_page(path, &on, &profile, Some(&comparison), Some(both)))?;
    }
    Ok((comparison, both, error.map(|error| program.failure(error))))
}
