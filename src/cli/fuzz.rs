//! The `fuzz` and `replay` commands.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, panic};

use anyhow::{Context, anyhow};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use ppcjit::fuzz::{self, Campaign, Difference};
use ppcjit::target::Arch;
use ppcjit::{OptLevel, Target};

use crate::args::{CompileArgs, conflict, default_engine, named, one_of, require_emulator};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{print, say, write};

#[derive(Args)]
pub struct FuzzArgs {
    /// Decides the programs
    #[arg(long, default_value = "1")]
    seed: u64,
    /// How many programs to test
    #[arg(long, default_value = "1000")]
    count: u64,
    /// The number of the first program
    #[arg(long, default_value = "0", value_name = "NUMBER")]
    first: u64,
    /// The instruction sets to test [default: all that can be run]
    #[arg(long, value_delimiter = ',', value_parser = one_of!(Arch))]
    target: Vec<Arch>,
    /// Test the JavaScript output under `node` instead
    #[arg(long, conflicts_with = "target")]
    js: bool,
    /// The level for every program [default: any, and most often 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = one_of!(OptLevel))]
    level: Option<OptLevel>,
    /// How many threads to use [default: one a core]
    #[arg(long)]
    threads: Option<NonZero<usize>>,
    /// Never turn on the compiler's own checks, so that only results can show a fault
    #[arg(long)]
    no_checks: bool,
    /// The folder to write a difference to
    #[arg(long, default_value = ".", value_name = "FOLDER")]
    out: PathBuf,
}

pub fn fuzz(args: &FuzzArgs) -> Result<Status, Failure> {
    let end = args.first.checked_add(args.count).unwrap_or_else(|| conflict("`--first` plus `--count` is too large"));
    let mut arches = Campaign::runnable();
    if let Some(arch) = args.target.iter().find(|arch| !arches.contains(arch)) {
        require_emulator(format_args!("testing {arch} code"));
    }
    if arches.is_empty() && !args.js {
        require_emulator("testing machine code on this host");
    }
    arches.retain(|arch| args.target.is_empty() || args.target.contains(arch));
    let mut campaign = Campaign::new(args.seed, args.first..end).on(&arches).checking(!args.no_checks);
    if args.js {
        campaign = campaign.in_javascript();
    }
    if let Some(level) = args.level {
        campaign = campaign.at(level);
    }
    if let Some(threads) = args.threads {
        campaign = campaign.with_threads(threads);
    }

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} programs, {eta} left").expect("it is well formed");
    let (bar, start) = (ProgressBar::new(args.count).with_style(style), Instant::now());
    let findings = campaign.run(|| {
        bar.inc(1);
        let done = bar.position();
        if bar.is_hidden() && done.is_multiple_of(10_000) {
            say(format_args!("{done}/{} programs", args.count));
        }
    });
    bar.finish_and_clear();

    if let Some(difference) = findings.difference {
        return Err(save(difference, args)?.into());
    }
    findings.coverage.iter().filter(|_| !args.js).try_for_each(|coverage| print(&coverage.to_string()))?;
    // Shrinking takes up to a minute, so only the first is saved.
    let mut cliffs = findings.cliffs.into_iter();
    if let Some(first) = cliffs.next() {
        say(format_args!("warning: {}", save(first, args)?));
    }
    cliffs.for_each(|cliff| say(format_args!("warning: {cliff}")));
    print(&format!("no difference in {} programs ({:.1} s)\n", args.count, start.elapsed().as_secs_f64()))?;
    Ok(Status::Done)
}

/// Shrinks a difference and writes it to a file. Gives what to tell the user.
fn save(mut difference: Difference, args: &FuzzArgs) -> anyhow::Result<anyhow::Error> {
    say(format_args!("{difference}\nshrinking {} lines", difference.source().lines().count()));
    // A panic in the compiler has been shown once, and would be again for each smaller program.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    difference.shrink();
    panic::set_hook(hook);

    let path = args.out.join(format!("fuzz-{}-{}.lir", args.seed, difference.number()));
    let (source, command) = (difference.source(), difference.command(&path.display().to_string()));
    let summary = difference.to_string().replace('\n', " ");
    fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;
    write(&path, format_args!("; {summary}\n; {command}\n{source}"))?;
    Ok(anyhow!("{difference}\nto see it in {} lines: {command}", source.lines().count()))
}

pub fn replay(file: &Path, settings: &CompileArgs) -> Result<Status, Failure> {
    if settings.stats.is_some() {
        conflict("`replay` compiles in several ways, which `--stats` cannot describe");
    }
    let target = settings.target_on(default_engine());
    if !Target::host().zip(target.with_pins(0).ok()).is_some_and(|(host, target)| host.runs(target)) {
        require_emulator(format_args!("testing {target} code"));
    }
    let input = Input::read(file)?;
    if !fuzz::is_script(&input.text) {
        input.parse(target)?;
    }
    #[allow(unsafe_code, reason = "it runs the user's program natively")]
    // SAFETY: the user has chosen to run this file on the host, as with any program.
    let difference = unsafe { fuzz::replay(&input.text, target, &settings.options()) };
    if let Some(difference) = difference {
        return Err(anyhow!("{} {difference}", input.name).into());
    }
    print("no difference\n")?;
    Ok(Status::Done)
}
