//! What passes are worth: one program with all of them, with none, and without each in turn.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::{Run, Runner, SetupError};
use crate::lir::Module;
use crate::options::Pass;
use crate::runtime::{Fault, Outcome};
use crate::target::Target;

/// One setting of the passes, and how the program did with it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variant {
    /// `all on`, `all off`, or `no` and a pass's name.
    pub name: String,
    /// What the program printed.
    pub output: String,
    /// How it ended, and what it cost.
    pub run: Run,
}

/// The result of [`compare`], which displays as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    target: Target,
    variants: Vec<Variant>,
}

/// Runs `module` as `runner` says, then with all the peepholes off, then with each off alone.
pub fn compare(module: &Module, runner: &Runner) -> Result<Comparison, SetupError> {
    compare_passes(module, runner, Pass::PEEPHOLES)
}

/// As [`compare`], for any `passes`.
pub fn compare_passes(module: &Module, runner: &Runner, passes: &[Pass]) -> Result<Comparison, SetupError> {
    let together: [(String, &[Pass]); 2] = [("all on".into(), &[]), ("all off".into(), passes)];
    let alone = passes.chunks(1).map(|pass| (format!("no {}", pass[0]), pass));
    let measure = |(name, off): (String, &[Pass])| {
        let (mut runner, mut output) = (runner.clone().counting(true), String::new());
        runner.options = runner.options.without(off);
        runner.run(module, &mut output).map(|run| Variant { name, output, run })
    };
    let variants = together.into_iter().chain(alone).map(measure).collect::<Result<_, _>>()?;
    Ok(Comparison { target: runner.target, variants })
}

impl Variant {
    /// How the program ended, in words.
    pub fn ending(&self) -> String {
        match &self.run.outcome {
            Ok(outcome) => outcome.result_line().unwrap_or_else(|| "no result".into()),
            Err(error) => error.to_string(),
        }
    }

    /// Whether a program could tell the two apart only in ways that LIR leaves open.
    fn agrees_with(&self, other: &Variant) -> bool {
        // `Debug` tells -0 from 0 and shows every digit, but shows all NaNs alike.
        let exactly = |outcome: &Outcome| format!("{outcome:?}");
        match (&self.run.outcome, &other.run.outcome) {
            (Ok(ours), Ok(theirs)) => exactly(ours) == exactly(theirs) && self.output == other.output,
            (Err(ours), Err(theirs)) => match (&ours.cause, &theirs.cause) {
                // How far these get depends on the code.
                (Fault::Timeout, Fault::Timeout) | (Fault::StackOverflow, Fault::StackOverflow) => true,
                // Accesses may be reordered, so either of two bad ones may fault first.
                (Fault::Memory(_), Fault::Memory(_)) => self.output == other.output,
                (ours, theirs) => ours == theirs && self.output == other.output,
            },
            _ => false,
        }
    }

    fn figures(&self) -> [u64; 5] {
        let executed = self.run.stats.executed.unwrap_or_default();
        [self.run.stats.code_bytes, executed.instructions, executed.loads, executed.stores, executed.branches]
    }
}

const HEADINGS: [&str; 5] = ["code bytes", "instructions", "loads", "stores", "branches"];

impl Comparison {
    /// Every setting. The first has all the passes on, and the rest are measured against it.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// The settings whose result or output is not the first one's. Any is a fault in the compiler, unless the program
    /// relies on something that LIR leaves open.
    pub fn differing(&self) -> impl Iterator<Item = &Variant> {
        self.variants.iter().filter(|variant| !variant.agrees_with(&self.variants[0]))
    }

    /// Whether every setting gave the same result and output.
    pub fn agrees(&self) -> bool {
        self.differing().next().is_none()
    }

    /// The target, whether the settings agree, and each one's name, result and figures.
    #[cfg(feature = "cli")]
    pub fn to_json(&self) -> serde_json::Value {
        let describe = |variant: &Variant| {
            serde_json::json!({
                "name": variant.name,
                "result": variant.ending(),
                "agrees": variant.agrees_with(&self.variants[0]),
                "stats": variant.run.stats.to_json(),
            })
        };
        serde_json::json!({
            "target": self.target.arch().name(),
            "cpu": self.target.cpu().name(),
            "agrees": self.agrees(),
            "variants": self.variants.iter().map(describe).collect::<Vec<_>>(),
        })
    }
}

/// The change from `base`, or nothing if there is none.
fn change(base: u64, figure: u64) -> String {
    match base {
        _ if figure == base => String::new(),
        0 => "(new)".into(),
        _ => format!("({:+.1}%)", (figure as f64 / base as f64 - 1.0) * 100.0),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = &self.variants[0];
        let mut rows = Vec::from([Vec::from([self.target.to_string()])]);
        // The native engine counts nothing, which leaves the code's size.
        let columns = if first.run.stats.executed.is_some() { HEADINGS.len() } else { 1 };
        rows[0].extend(HEADINGS.into_iter().take(columns).flat_map(|heading| [heading.into(), String::new()]));
        for variant in &self.variants {
            let figures = first.figures().into_iter().zip(variant.figures()).take(columns);
            let cells = figures.flat_map(|(base, figure)| [figure.to_string(), change(base, figure)]);
            rows.push([variant.name.clone()].into_iter().chain(cells).collect());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        for row in &rows {
            let mut line = format!("{:1$}", row[0], width(0));
            for column in (1..row.len()).step_by(2) {
                line += &format!("  {:>2$} {:3$}", row[column], row[column + 1], width(column), width(column + 1));
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        if self.agrees() {
            return writeln!(f, "All agree: {}", first.ending());
        }
        self.differing().try_for_each(|variant| match (variant.ending(), first.ending()) {
            _ if variant.output != first.output => writeln!(f, "DIFFERS: `{}` printed other output", variant.name),
            (ours, theirs) if ours != theirs => {
                writeln!(f, "DIFFERS: `{}` gave `{ours}`, not `{theirs}`", variant.name)
            }
            _ => {
                let (ours, theirs) = (&variant.run.outcome, &first.run.outcome);
                writeln!(f, "DIFFERS: `{}` gave {ours:?}, not {theirs:?}", variant.name)
            }
        })
    }
}
