//! What passes are worth: one program with all of them, with none, and without each in turn.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::{Capture, Run, Runner, SetupError, Stats};
use crate::lir::Module;
use crate::options::Pass;
use crate::runtime::{Fault, Outcome, RunError};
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
    compare_with(runner.target, passes, |off, output| {
        let mut runner = runner.clone().counting(true);
        runner.options = runner.options.without(off);
        let run = runner.run(module, output)?;
        output.check().map(|()| (run.outcome, run.stats))
    })
}

/// As [`compare_passes`], for a client that makes its own LIR. `run` is given the passes to turn off, and a place for
/// what the program prints.
pub fn compare_with<E>(
    target: Target,
    passes: &[Pass],
    mut run: impl FnMut(&[Pass], &mut Capture) -> Result<(Result<Outcome, RunError>, Stats), E>,
) -> Result<Comparison, E> {
    let together: [(String, &[Pass]); 2] = [("all on".into(), &[]), ("all off".into(), passes)];
    let alone = passes.chunks(1).map(|pass| (format!("no {}", pass[0]), pass));
    let measure = |(name, off): (String, &[Pass])| {
        let mut output = Capture::default();
        let (outcome, stats) = run(off, &mut output)?;
        Ok(Variant { name, output: output.text(), run: Run { outcome, stats } })
    };
    let variants = together.into_iter().chain(alone).map(measure).collect::<Result<_, _>>()?;
    Ok(Comparison { target, variants })
}

impl Variant {
    /// How the program ended, in words.
    pub fn ending(&self) -> String {
        self.run.ending()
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
}

/// A column of the table.
#[derive(Clone, Copy)]
pub(super) enum Figure {
    CodeBytes,
    Instructions,
    Loads,
    Stores,
    Branches,
    Cycles,
}

impl Figure {
    const ALL: [Figure; 6] =
        [Self::CodeBytes, Self::Instructions, Self::Loads, Self::Stores, Self::Branches, Self::Cycles];

    pub fn heading(self) -> &'static str {
        ["code bytes", "instructions", "loads", "stores", "branches", "modelled cycles"][self as usize]
    }

    fn of(self, stats: &Stats) -> Option<u64> {
        Some(match self {
            Figure::CodeBytes => stats.code_bytes,
            Figure::Instructions => stats.executed?.instructions,
            Figure::Loads => stats.executed?.loads,
            Figure::Stores => stats.executed?.stores,
            Figure::Branches => stats.executed?.branches,
            Figure::Cycles => stats.cycles?,
        })
    }
}

impl Comparison {
    /// Each setting's `figure`, if there is one: the native engine counts nothing, and not every CPU has a model.
    pub(super) fn column(&self, figure: Figure) -> Option<Vec<u64>> {
        self.variants.iter().map(|variant| figure.of(&variant.run.stats)).collect()
    }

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
            "timing": self.column(Figure::Cycles).map(|_| "modelled"),
            "agrees": self.agrees(),
            "variants": self.variants.iter().map(describe).collect::<Vec<_>>(),
        })
    }
}

pub(super) fn percent_change(base: u64, figure: u64) -> Option<f64> {
    (base > 0).then(|| (figure as f64 / base as f64 - 1.0) * 100.0)
}

/// The change from `base`, or nothing if there is none.
fn change(base: u64, figure: u64) -> String {
    match percent_change(base, figure) {
        _ if figure == base => String::new(),
        None => "(new)".into(),
        Some(percent) => format!("({percent:+.1}%)"),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = &self.variants[0];
        let mut rows = Vec::from([Vec::from([self.target.to_string()])]);
        rows.extend(self.variants.iter().map(|variant| Vec::from([variant.name.clone()])));
        for figure in Figure::ALL {
            let Some(values) = self.column(figure) else { continue };
            rows[0].extend([figure.heading().into(), String::new()]);
            for (row, &value) in rows[1..].iter_mut().zip(&values) {
                row.extend([value.to_string(), change(values[0], value)]);
            }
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
