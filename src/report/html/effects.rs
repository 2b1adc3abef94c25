//! The bar charts: what each pass is worth, and what the stalls cost.

use alloc::format;
use alloc::vec::Vec;

use maud::{Markup, html};

use super::{grouped, percent};
use crate::report::compare::{Figure, percent_change};
use crate::report::{Comparison, Profile};

pub(super) fn chart(comparison: &Comparison) -> Markup {
    let variants = comparison.variants();
    let column = |figure: Figure| Some((figure, comparison.column(figure)?));
    let columns =
        Vec::from_iter([Figure::Cycles, Figure::Instructions, Figure::CodeBytes].into_iter().filter_map(column));
    let change = |values: &[u64], row: usize| percent_change(values[0], values[row]).unwrap_or(0.0);
    let changes = columns.iter().flat_map(|(_, values)| (0..values.len()).map(move |row| change(values, row).abs()));
    let largest = changes.fold(1.0, f64::max);
    html! {
        section #effects {
            h2 { "What each pass is worth" small { "The change when it is turned off" } }
            table {
                tr { th {} @for (figure, _) in &columns { th { (figure.heading()) } } }
                @for (row, variant) in variants.iter().enumerate() {
                    tr {
                        th { (variant.name) }
                        @for (_, values) in &columns {
                            @let change = change(values, row);
                            td title=(grouped(values[row])) {
                                @if row == 0 { span.value { (grouped(values[0])) } }
                                @else if change == 0.0 { span.value.idle { "same" } }
                                @else { (bar(&format!("{change:+.1}%"), change / largest)) }
                            }
                        }
                    }
                }
            }
            @for variant in comparison.differing() {
                p.notice.bad { "The result or output of “" (variant.name) "” differs: " (variant.ending()) }
            }
        }
    }
}

pub(super) fn stalls(profile: &Profile) -> Markup {
    let stalls = profile.stalls();
    html! {
        @if let Some(&(_, most)) = stalls.first() {
            section #stalls {
                h2 { "Stalls" small { "Modelled cycles in which nothing completed" } }
                table {
                    @for (cause, cycles) in stalls {
                        tr {
                            th { (cause) }
                            td title=(grouped(cycles)) {
                                (bar(&percent(profile, cycles), cycles as f64 / most as f64))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// `size` is from -1 to 1.
fn bar(label: &str, size: f64) -> Markup {
    html! { span.value { (label) } span.bar.less[size < 0.0] style=(format!("--size:{:.3}", size.abs())) {} }
}
