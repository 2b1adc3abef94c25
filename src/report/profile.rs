//! A listing with what each instruction cost in one run.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt;

use super::listing::{sections, sections_of};
use super::section::{Item, Section};
use crate::codegen::code::Code;
use crate::lir::Module;
use crate::runner::{Costs, Run, Runner, SetupError};
use crate::target::Target;
use crate::timing::{InstructionProfile, Stall};

/// Where a program's [modelled](crate::timing) cycles went. It displays as a listing with figures and totals.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(super) target: Target,
    pub(super) sections: Vec<Section>,
    pub(super) costs: Costs,
    run: Option<Run>,
}

struct Discard;

impl fmt::Write for Discard {
    fn write_str(&mut self, _: &str) -> fmt::Result {
        Ok(())
    }
}

impl Profile {
    /// Lists `module` beside its `source`, and runs it as `runner` says, dropping what it prints. A module without the
    /// function to call is only listed.
    pub fn new(module: &Module, source: Option<&str>, runner: &Runner) -> Result<Profile, SetupError> {
        let (sections, mut costs) = (sections(module, source, runner.target, &runner.options)?, Costs::new());
        let run = match runner.clone().counting(true).run_noting(module, &mut Discard, Some(&mut costs)) {
            Err(SetupError::NoEntry(_)) => None,
            run => Some(run?),
        };
        Ok(Profile { target: runner.target, sections, costs, run })
    }

    /// The same for a client that runs its own code on `target`. Of each of the `costs`, `place` says which of `codes` it is
    /// in and at what offset. The rest count only in the totals.
    pub fn of_codes(
        target: Target,
        (codes, source): (&[Code], Option<&str>),
        run: Option<Run>,
        costs: Vec<InstructionProfile>,
        place: impl Fn(u64) -> Option<(usize, u32)>,
    ) -> Profile {
        let placed =
            |(cost, number): (InstructionProfile, u32)| (place(cost.address).unwrap_or((usize::MAX, number)), cost);
        let costs = costs.into_iter().zip(0..).map(placed).collect();
        Profile { target, sections: sections_of(codes, source), costs, run }
    }

    /// How the program ended and what it cost in all, if it ran.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    pub(super) fn cycles(&self) -> Option<u64> {
        self.run()?.stats.cycles
    }

    pub(super) fn cost(&self, function: usize, item: &Item) -> Option<&InstructionProfile> {
        self.costs.get(&(function, item.offset)).filter(|cost| cost.executions > 0)
    }

    pub(super) fn cycles_in(&self, function: usize) -> u64 {
        self.costs.range((function, 0)..=(function, u32::MAX)).map(|(_, cost)| cost.cycles).sum()
    }

    /// `cycles` as a percentage of the whole run's.
    pub(super) fn share(&self, cycles: u64) -> f64 {
        100.0 * cycles as f64 / self.cycles().unwrap_or(0).max(1) as f64
    }

    /// The cycles lost to each cause that lost any, the most first.
    pub(super) fn stalls(&self) -> Vec<(Stall, u64)> {
        let total = |&cause: &Stall| (cause, self.costs.values().map(|cost| cost.stalled(cause)).sum::<u64>());
        let mut stalls = Vec::from_iter(Stall::ALL.iter().map(total).filter(|stall| stall.1 > 0));
        stalls.sort_by_key(|stall| Reverse(stall.1));
        stalls
    }

    /// Why there are no cycles, if there are none.
    pub(super) fn lack(&self) -> Option<String> {
        match (self.run(), self.cycles()) {
            (None, _) => Some("There is no fragment to run, so there are no cycles to show.".into()),
            (_, None) => Some(format!("{} has no timing model, so there are no cycles to show.", self.target)),
            _ => None,
        }
    }

    fn write_section(&self, f: &mut fmt::Formatter<'_>, function: usize, section: &Section) -> fmt::Result {
        let Some(total) = self.cycles() else { return writeln!(f, "{section}") };
        let most = self.costs.values().map(|cost| cost.executions).fold(total, u64::max);
        let width = most.to_string().len().max("cycles".len());
        let stall_width = Stall::ALL.iter().map(|cause| cause.name().len()).max().unwrap_or(0) + 1 + width;
        let columns =
            |[runs, cycles, stall]: [&str; 3]| format!("{runs:>width$} {cycles:>width$}  {stall:stall_width$}");
        let own = self.cycles_in(function);
        writeln!(f, "{}, {own} modelled cycles ({:.1}%)", section.heading(), self.share(own))?;
        writeln!(f, "{}", columns(["runs", "cycles", "stall"]).trim_end())?;
        for row in &section.rows {
            let figures = row.item().and_then(|item| self.cost(function, item)).map(|cost| {
                let stall = cost.main_stall().map_or(String::new(), |(cause, cycles)| format!("{cause} {cycles}"));
                [cost.executions.to_string(), cost.cycles.to_string(), stall]
            });
            writeln!(
                f,
                "{}{}",
                columns(figures.unwrap_or_default().each_ref().map(String::as_str)),
                section.text(row)
            )?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sections.iter().enumerate().try_for_each(|(index, section)| self.write_section(f, index, section))?;
        self.lack().map_or(Ok(()), |lack| writeln!(f, "{lack}"))?;
        let Some(run) = self.run() else { return Ok(()) };
        if let Some(executed) = run.stats.executed {
            let cycles = self.cycles().map(|cycles| format!(", {cycles} modelled cycles on {}", self.target));
            writeln!(f, "Total: {} instructions{}", executed.instructions, cycles.unwrap_or_default())?;
        }
        for (cause, cycles) in self.stalls() {
            writeln!(f, "  stalled on {cause}: {cycles} ({:.1}%)", self.share(cycles))?;
        }
        writeln!(f, "Ending: {}", run.ending())
    }
}
