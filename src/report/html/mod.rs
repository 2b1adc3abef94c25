//! The report as one web page that needs no other file. `maud` escapes all that comes from the input.

mod arrows;
mod code;
mod effects;
mod pipeline;

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Comparison, Profile, SideBySide};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Panes open at their hottest row. Hovering or clicking marks all the rows of a LIR line, and a click brings the other
/// panes to it.
const LINKING: &str = r#"{
const all = selector => document.querySelectorAll(selector), y = node => node.getBoundingClientRect().top;
const reveal = (pane, row) => row && pane.scrollBy(0, y(row) - y(pane) - pane.clientHeight / 2);
for (const pane of all(".pane")) reveal(pane, pane.querySelector("[data-hottest]"));
for (const [type, mark] of [["mouseover", "hovered"], ["click", "picked"]]) addEventListener(type, ({ target }) => {
  const line = `[data-line="${target.closest("[data-line]")?.dataset.line}"]`;
  for (const row of all("." + mark)) row.classList.remove(mark);
  for (const row of all(line)) row.classList.add(mark);
  if (type == "click") for (const pane of all(".pane")) if (!pane.contains(target))
    reveal(pane, pane.querySelector(line + "[data-ran]") ?? pane.querySelector(line));
});
}"#;

/// Displays as an HTML document.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    title: &'a str,
    language: &'a str,
    source: &'a str,
    profile: &'a Profile,
    comparison: Option<&'a Comparison>,
    side_by_side: Option<&'a SideBySide>,
}

impl<'a> Page<'a> {
    /// Shows `profile` beside the `source` of its module.
    pub fn new(title: &'a str, source: &'a str, profile: &'a Profile) -> Page<'a> {
        Page { title, language: "LIR", source, profile, comparison: None, side_by_side: None }
    }

    /// Says that the source is in `language`, rather than LIR.
    #[must_use]
    pub fn in_language(self, language: &'a str) -> Page<'a> {
        Page { language, ..self }
    }

    /// Adds a chart of what each pass is worth.
    #[must_use]
    pub fn with_comparison(self, comparison: impl Into<Option<&'a Comparison>>) -> Page<'a> {
        Page { comparison: comparison.into(), ..self }
    }

    /// Adds the code with the passes on and off.
    #[must_use]
    pub fn with_side_by_side(self, side_by_side: &'a SideBySide) -> Page<'a> {
        Page { side_by_side: Some(side_by_side), ..self }
    }

    fn header(&self) -> Markup {
        let profile = self.profile;
        let figure = |value: String, name: &str| html! { div.figure { b { (value) } (name) } };
        html! {
            header {
                div {
                    h1 { (self.title) }
                    p {
                        (profile.target)
                        @if let Some(run) = profile.run() { " · " span.bad[run.outcome.is_err()] { (run.ending()) } }
                    }
                }
                @if let Some(run) = profile.run() {
                    @if let Some(cycles) = run.stats.cycles { (figure(grouped(cycles), "modelled cycles")) }
                    @if let Some(executed) = run.stats.executed {
                        (figure(grouped(executed.instructions), "instructions"))
                    }
                    (figure(grouped(run.stats.code_bytes), "code bytes"))
                }
            }
            @if let Some(lack) = profile.lack() { p.notice { (lack) } }
            @if profile.run().is_some_and(|run| run.outcome.is_err()) {
                p.notice { "The program did not finish. The figures cover what ran until it stopped." }
            }
        }
    }
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) " · ppcjit" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    (self.header())
                    (code::panes(self.language, self.source, self.profile))
                    div.cards {
                        (pipeline::diagram(self.profile))
                        div.stack {
                            @if let Some(comparison) = self.comparison { (effects::chart(comparison)) }
                            (effects::stalls(self.profile))
                        }
                    }
                    @if let Some(side_by_side) = self.side_by_side { (code::differences(side_by_side)) }
                    @if self.profile.cycles().is_some() {
                        footer { "Cycles are modelled, not measured. Every access is taken to hit the cache." }
                    }
                    script { (PreEscaped(LINKING)) }
                }
            }
        };
        writeln!(f, "{}", page.into_string())
    }
}

/// The share of the run that `cycles` are.
fn percent(profile: &Profile, cycles: u64) -> String {
    match profile.share(cycles) {
        share if cycles > 0 && share < 0.05 => "<0.1%".into(),
        share => format!("{share:.1}%"),
    }
}

/// With commas between the thousands.
fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
