//! The arrows from branches to their targets, in the margin of a function.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;

use maud::{Markup, html};

// In pixels. The style sheet's `--row` and `--margin` match these.
const ROW: usize = 20;
const MARGIN: usize = 56;
const LANE: usize = 6;
const LANES: usize = 8;

/// A branch, between rows.
pub(super) struct Arrow {
    pub from: usize,
    pub to: usize,
    /// Its `data-line`.
    pub tag: Option<u64>,
}

/// Short arrows get the inner lanes. One that finds no lane is left out, and its branch is still a link.
pub(super) fn draw(mut arrows: Vec<Arrow>, rows: usize) -> Markup {
    arrows.sort_by_key(|arrow| arrow.from.abs_diff(arrow.to));
    let mut lanes: [BTreeMap<usize, usize>; LANES] = Default::default();
    let placed = arrows.iter().filter_map(|arrow| {
        let (top, bottom) = (arrow.from.min(arrow.to), arrow.from.max(arrow.to));
        let is_free = |lane: &BTreeMap<_, usize>| lane.range(..=bottom).next_back().is_none_or(|(_, &end)| end < top);
        let lane = lanes.iter().position(is_free)?;
        lanes[lane].insert(top, bottom);
        let [from, to] = [arrow.from, arrow.to].map(|row| row * ROW + ROW / 2);
        let (edge, x) = (MARGIN - 2, MARGIN - LANE * (lane + 2));
        Some((arrow, format!("M{edge} {from}H{x}V{to}H{edge}m-4 -3l4 3l-4 3")))
    });
    html! {
        svg.arrows width=(MARGIN) height=(rows * ROW) aria-hidden="true" {
            @for (arrow, path) in placed { path.back[arrow.to <= arrow.from] data-line=[arrow.tag] d=(path) {} }
        }
    }
}
