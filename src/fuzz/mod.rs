//! The differential fuzzer. It writes random programs, as LIR text or as scripts for the builder, and holds
//! their compiled code to the interpreter.
//!
//! ```
//! use ppcjit::{fuzz::Campaign, target::Arch};
//!
//! # #[cfg(feature = "unicorn")] {
//! let findings = Campaign::new(1, 0..10).on(&[Arch::Ppc32]).run(|| ());
//! assert!(findings.difference.is_none());
//! assert_eq!(findings.coverage[0].programs(), 10);
//! # }
//! ```

mod config;
mod coverage;
mod generate;
mod judge;
mod node;
mod program;
mod script;
mod shrink;
#[cfg(all(test, feature = "unicorn"))]
mod tests;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::num::NonZero;
use core::ops::Range;
use core::time::Duration;
use core::{fmt, iter};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use fastrand::Rng;

use self::config::{Config, Mode};
pub use self::coverage::Coverage;
use self::generate::Vocabulary;
use self::judge::{Judge, Mismatch, Stage};
use self::program::{ADDRESS_OF, Program, text};
pub use self::script::is_script;
use crate::target::Arch;
use crate::{OptLevel, Options, Pass, Target};

/// Each attempt at shrinking a program that hangs takes seconds, so shrinking stops after this long.
const SHRINK_TIME: Duration = Duration::from_secs(60);
/// How many of a campaign's first programs are compiled again without a pass, to see whether it fires.
const PASS_TRIALS: u64 = 5000;

/// Numbered programs to test. The seed and its number decide a program, and how it is compiled for each target.
#[derive(Clone, Debug)]
pub struct Campaign {
    seed: u64,
    numbers: Range<u64>,
    arches: Vec<Arch>,
    threads: NonZero<usize>,
    checks: bool,
    level: Option<OptLevel>,
    javascript: bool,
}

/// What a campaign found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// One for each instruction set.
    pub coverage: Vec<Coverage>,
    /// The difference with the lowest number, at which the campaign stopped.
    pub difference: Option<Difference>,
    /// The programs whose code is right, but far larger or slower than at a lower level, in order. A wrong guess of how
    /// often a branch is taken can do that, so the campaign goes on.
    pub cliffs: Vec<Difference>,
}

/// A program whose compiled code does not do what the interpreter does, that the compiler fails on, or that meets a cliff.
#[derive(Clone, Debug)]
pub struct Difference {
    number: u64,
    program: Program,
    source: String,
    config: Config,
    mismatch: Mismatch,
}

impl Campaign {
    /// The instruction sets whose code this build can run: all of them with the `unicorn` feature, and else the host's.
    pub fn runnable() -> Vec<Arch> {
        let runs = |&arch: &Arch| cfg!(feature = "unicorn") || Target::host().is_some_and(|host| host.arch() == arch);
        Arch::ALL.iter().copied().filter(runs).collect()
    }

    /// Tests on every [runnable](Self::runnable) instruction set, with a thread for each core.
    pub fn new(seed: u64, numbers: Range<u64>) -> Campaign {
        let threads = thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        // With nothing to run on, the first program fails and says so, rather than none being tested.
        let arches = Some(Campaign::runnable()).filter(|arches| !arches.is_empty()).unwrap_or(Arch::ALL.into());
        Campaign { seed, numbers, arches, threads, checks: true, level: None, javascript: false }
    }

    /// Tests only on `arches`.
    #[must_use]
    pub fn on(self, arches: &[Arch]) -> Campaign {
        Campaign { arches: arches.into(), ..self }
    }

    /// Tests the three forms of JavaScript output under `node`, in place of any machine code.
    #[must_use]
    pub fn in_javascript(self) -> Campaign {
        Campaign { javascript: true, ..self.on(&[crate::js::TARGET.arch()]) }
    }

    /// Compiles every program at `level`, rather than at one chosen at random.
    #[must_use]
    pub fn at(self, level: OptLevel) -> Campaign {
        Campaign { level: Some(level), ..self }
    }

    /// Uses this many threads.
    #[must_use]
    pub fn with_threads(self, threads: NonZero<usize>) -> Campaign {
        Campaign { threads, ..self }
    }

    /// Sets whether some programs are compiled with [`Options::checked`], as they are by default.
    #[must_use]
    pub fn checking(self, checks: bool) -> Campaign {
        Campaign { checks, ..self }
    }

    /// Tests the programs up to the first difference, and calls `progress` after each.
    pub fn run(&self, progress: impl Fn() + Sync) -> Findings {
        // A lock, since 32-bit PowerPC has no 64-bit atomics.
        let untested = Mutex::new(self.numbers.clone());
        let work = || self.work(&untested, &progress);
        thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads.get()).map(|_| scope.spawn(work)).collect();
            let mut all = work();
            for other in others {
                let findings = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                all.coverage.iter_mut().zip(&findings.coverage).for_each(|(all, other)| all.merge(other));
                all.difference = all.difference.into_iter().chain(findings.difference).min_by_key(Difference::number);
                all.cliffs.extend(findings.cliffs);
            }
            all.cliffs.sort_by_key(Difference::number);
            all
        })
    }

    /// Takes numbers from the start of `untested` until none is left. A difference ends the range.
    fn work(&self, untested: &Mutex<Range<u64>>, progress: &impl Fn()) -> Findings {
        let lock = || untested.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut judge, mut cliffs) = (Judge::default(), Vec::new());
        let vocabularies: Vec<_> = self.arches.iter().map(|&arch| Vocabulary::new(Target::new(arch))).collect();
        let mut coverage: Vec<_> = self.arches.iter().map(|&arch| Coverage::new(arch)).collect();
        for number in iter::from_fn(|| lock().next()) {
            let mut written: Vec<(&Vocabulary, Program, String)> = Vec::new();
            for ((&arch, vocabulary), reached) in self.arches.iter().zip(&vocabularies).zip(&mut coverage) {
                let mut rng = Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ number).fork();
                let (is_script, own) = (rng.bool() && !self.javascript, rng.fork());
                let index = written.iter().position(|(other, ..)| other.is_like(vocabulary)).unwrap_or_else(|| {
                    let program = generate::program(vocabulary, is_script, own);
                    let source = text(&program.lines);
                    written.push((vocabulary, program, source));
                    written.len() - 1
                });
                let ((_, program, source), mut config) = (&written[index], Config::random(arch, self.checks, &mut rng));
                (config.level, config.javascript) = (self.level.unwrap_or(config.level), self.javascript);
                if source.contains("setpin") {
                    config.pin(&mut rng);
                }
                let pass = Pass::ALL[(number % Pass::ALL.len() as u64) as usize];
                let tested = judge.check(source, &config).and_then(|compiled| {
                    reached.record(program, &compiled.codes);
                    if config.options().runs(pass) && !self.javascript && number - self.numbers.start < PASS_TRIALS {
                        let fired = judge.fires(pass, &compiled, &config);
                        reached.record_pass(pass, fired.inspect_err(|_| config.disabled.push(pass))?);
                    }
                    Ok(compiled.cliff)
                });
                let found = |mismatch| Difference {
                    number,
                    program: program.clone(),
                    source: source.clone(),
                    config,
                    mismatch,
                };
                match tested {
                    Ok(cliff) => cliffs.extend(cliff.map(found)),
                    Err(mismatch) => {
                        *lock() = 0..0;
                        return Findings { coverage, difference: Some(found(mismatch)), cliffs };
                    }
                }
            }
            progress();
        }
        Findings { coverage, difference: None, cliffs }
    }
}

impl Difference {
    /// The program's number in its campaign.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The program, as LIR text or as a [script](is_script).
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Makes the program as small, and its options as plain, as they can be with a difference remaining.
    pub fn shrink(&mut self) {
        let Difference { program, source, config, mismatch, .. } = self;
        let (mut judge, stage, start) = (Judge::default(), mismatch.stage, Instant::now());
        if stage == Stage::Reference {
            // Any text that does not parse would pass for the same fault.
            return;
        }
        let mut fails = |source: &str, config: &Config| {
            let found = (start.elapsed() < SHRINK_TIME).then(|| judge.complaint(source, config)).flatten();
            found.filter(|found| found.stage == stage).map(|found| *mismatch = found).is_some()
        };
        *source = shrink::shrink(program, |source| fails(source, config));
        while let Some(plainer) = config.plainer().into_iter().find(|plainer| fails(source, plainer)) {
            *config = plainer;
        }
    }

    /// The command that shows the difference, once the source is in `file`.
    pub fn command(&self, file: &str) -> String {
        let flags = self.config.flags();
        let is_plain_text = self.config.mode == Mode::Plain && !is_script(&self.source);
        let beyond_run = self.config.checked || !is_plain_text || self.source.contains(ADDRESS_OF);
        match self.mismatch.stage {
            Stage::Node(flow) => format!("ppcjit js {file} {flags} --flow {flow}"),
            _ if beyond_run => format!("ppcjit replay {file} {flags}"),
            Stage::Reference => format!("ppcjit run {file} {flags} --engine interp"),
            Stage::Compile | Stage::Cliff => format!("ppcjit run {file} {flags}"),
            Stage::Run(engine) => format!("ppcjit run {file} {flags} --engine {engine}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "program {} {}", self.number, describe(&self.config, &self.mismatch))
    }
}

/// Tests `source` as a campaign would: through each builder, with and without the compiler's checks and position
/// independence. Describes the first difference or cliff, if there is one.
///
/// # Safety
/// If `target` is the host's, `source` runs natively, so it must meet the terms of [`Jit::native`](crate::jit::Jit::native).
#[allow(unsafe_code, reason = "it runs the caller's program natively")]
pub unsafe fn replay(source: &str, target: Target, options: &Options) -> Option<String> {
    let level = options.level();
    let disabled =
        Vec::from_iter(Pass::ALL.iter().copied().filter(|&pass| pass.level() <= level && !options.runs(pass)));
    (0..4 * Mode::ALL.len()).find_map(|way| {
        let ([checked, position_independent], mode) = ([1, 2].map(|bit| way & bit != 0), Mode::ALL[way / 4]);
        let disabled = disabled.clone();
        let config = Config { target, level, disabled, checked, mode, position_independent, javascript: false };
        Judge::default().complaint(source, &config).map(|mismatch| describe(&config, &mismatch))
    })
}

fn describe(config: &Config, Mismatch { stage, detail }: &Mismatch) -> String {
    match stage {
        Stage::Reference => format!("fails in the interpreter for {}: {detail}", config.target.arch()),
        Stage::Compile => format!("does not compile with {config}: {detail}"),
        Stage::Cliff => format!("meets a cliff with {config}: {detail}"),
        Stage::Node(flow) => format!("differs under node with --flow {flow} {config}: {detail}"),
        Stage::Run(engine) => format!("differs on {engine} with {config}: {detail}"),
    }
}
