//! The diagram of one trip round the hottest loop.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::vec::Vec;

use maud::{Markup, html};

use super::grouped;
use crate::report::Profile;
use crate::report::section::{Item, Row};
use crate::timing::{InstructionProfile, Passage};

const MAX_ROWS: usize = 64;
const MAX_TICKS: u64 = 12;
/// The class and the meaning of each stretch of a [`Passage`].
const STAGES: [(&str, &str); 3] = [("waits", "waits to issue"), ("runs", "executes"), ("retires", "waits to complete")];

type Step<'a> = (&'a Item, &'a InstructionProfile);

struct Loop<'a> {
    function: usize,
    /// What ran, from a backward branch's target to that branch.
    body: Vec<Step<'a>>,
}

/// An instruction's cycles count for the loop around it that ends soonest, so an outer loop gets only its own.
fn hottest_loop(profile: &Profile) -> Option<Loop<'_>> {
    let steps = |function: usize| {
        let items = profile.sections[function].rows.iter().filter_map(Row::item);
        items.filter_map(move |item| Some((item, profile.cost(function, item)?)))
    };
    let mut cycles = BTreeMap::<_, u64>::new();
    for function in 0..profile.sections.len() {
        let repeated = steps(function).filter(|(_, cost)| cost.executions > 1);
        let edges = repeated.filter_map(|(item, _)| Some((item.target.filter(|&to| to <= item.offset)?, item.offset)));
        let (mut ahead, mut open) = (BTreeSet::from_iter(edges).into_iter().peekable(), BTreeSet::new());
        for (item, cost) in steps(function) {
            while let Some((start, end)) = ahead.next_if(|&(start, _)| start <= item.offset) {
                open.insert((end, start));
            }
            if let Some(&(end, start)) = open.range((item.offset, 0)..).next() {
                *cycles.entry((function, start, end)).or_default() += cost.cycles;
            }
        }
    }
    let ((function, start, end), _) = cycles.into_iter().max_by_key(|entry| entry.1)?;
    Some(Loop { function, body: steps(function).filter(|(item, _)| (start..=end).contains(&item.offset)).collect() })
}

impl<'a> Loop<'a> {
    fn cycles(&self) -> u64 {
        self.body.iter().map(|(_, cost)| cost.cycles).sum()
    }

    fn trips(&self) -> u64 {
        self.body[0].1.executions
    }

    /// The model keeps each instruction's latest execution. If the last trip left early, the rest of the body is from
    /// the trip before, and comes first.
    fn last_trip(&self) -> Vec<Step<'a>> {
        let [top, bottom] = [0, self.body.len() - 1].map(|index| self.body[index].1.latest.completed);
        let since = if top <= bottom { top } else { bottom.saturating_sub(self.cycles().div_ceil(self.trips())) };
        let mut steps = Vec::from_iter(self.body.iter().copied().filter(|(_, cost)| cost.latest.completed >= since));
        steps.sort_by_key(|(_, cost)| cost.latest.completed >= top);
        steps
    }
}

pub(super) fn diagram(profile: &Profile) -> Markup {
    if profile.cycles().is_none() {
        return html! {};
    }
    let Some(hottest) = hottest_loop(profile) else {
        return html! { section #pipeline { h2 { "Hottest loop" } p { "No loop within a function ran twice." } } };
    };
    let (section, trip) = (&profile.sections[hottest.function], hottest.last_trip());
    let shown = &trip[..trip.len().min(MAX_ROWS)];
    let first = shown.iter().map(|(_, cost)| cost.latest.dispatched).min().unwrap_or(0);
    let span = shown.iter().map(|(_, cost)| cost.latest.completed - first).fold(1, u64::max);
    let place = |from: u64, to: u64| format!("--from:{from};--to:{to}");
    html! {
        section #pipeline style={ "--span:" (span) } {
            h2 { "Hottest loop" small { "Its last trip through the modelled pipeline" } }
            p {
                a href=(format!("#at-{}-{:x}", hottest.function, hottest.body[0].0.offset)) { (section.title) }
                (format!(
                    ": {} trips of {:.1} cycles on average, {:.1}% of the run.",
                    grouped(hottest.trips()),
                    hottest.cycles() as f64 / hottest.trips() as f64,
                    profile.share(hottest.cycles()),
                ))
                @if shown.len() < trip.len() { " These are the first " (shown.len()) " instructions of " (trip.len()) "." }
            }
            p.keys { @for (class, meaning) in STAGES { span.key { span class=(class) {} (meaning) } } }
            div.row.headings {
                span.assembly { "cycle" }
                span.unit {}
                span.track {
                    @for tick in (0..span).step_by(span.div_ceil(MAX_TICKS) as usize) {
                        span style=(place(tick, tick + 1)) { (tick) }
                    }
                }
            }
            @for (item, cost) in shown {
                @let Passage { dispatched, issued, finished, completed, unit } = cost.latest;
                @let times = [dispatched, issued, finished, completed].map(|cycle| cycle.saturating_sub(first));
                div.row data-line=[item.tag] {
                    span.assembly { b { (item.mnemonic) } " " (item.operands) }
                    span.unit { (unit) }
                    span.track {
                        @for ((class, meaning), ends) in STAGES.into_iter().zip(times.windows(2)) {
                            @if ends[0] < ends[1] || class == "runs" {
                                span class=(class) style=(place(ends[0], ends[1]))
                                    title=(format!("{meaning}: cycles {} to {}", ends[0], ends[1])) {}
                            }
                        }
                    }
                }
            }
        }
    }
}
