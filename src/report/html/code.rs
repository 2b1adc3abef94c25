//! The LIR and the assembly. Rows that belong to one LIR line share a `data-line`.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use maud::{Markup, html};

use super::arrows::{self, Arrow};
use super::{grouped, percent};
use crate::report::section::{Item, Row, Section};
use crate::report::side_by_side::SIDES;
use crate::report::{Profile, SideBySide, source};

/// Rows come in blocks of this many, which a browser lays out only when they are in sight.
const BLOCK: usize = 200;

fn in_blocks<T>(rows: &[T], mut show: impl FnMut(&T) -> Markup) -> Markup {
    html! {
        @for block in rows.chunks(BLOCK) {
            div.block style={ "--rows:" (block.len()) } { @for row in block { (show(row)) } }
        }
    }
}

fn heat(cycles: u64, hottest: u64) -> Option<String> {
    (cycles > 0).then(|| format!("--heat:{:.3}", cycles as f64 / hottest as f64))
}

pub(super) fn panes(language: &str, source: &str, profile: &Profile) -> Markup {
    let hottest = profile.costs.values().map(|cost| cost.cycles).max().unwrap_or(0);
    let mut functions = Vec::from_iter(profile.sections.iter().enumerate());
    functions.sort_by_cached_key(|&(index, _)| core::cmp::Reverse(profile.cycles_in(index)));
    html! {
        div.panes.unmodelled[profile.cycles().is_none()] {
            section #lir {
                h2 { (language) small { "Point at a line to see its code, or click to go there" } }
                div.pane { (lir(source, profile)) }
            }
            section #assembly {
                h2 { "Assembly" small.cost { "Hottest function first. Cycles are modelled" } }
                div.row.headings.cost { span.count { "runs" } span.count { "cycles" } span.stall { "stall" } }
                div.pane { @for (index, section) in functions { (function(profile, index, section, hottest)) } }
            }
        }
    }
}

fn lir(text: &str, profile: &Profile) -> Markup {
    let mut by_line = BTreeMap::<u64, u64>::new();
    for (index, section) in profile.sections.iter().enumerate() {
        for item in section.rows.iter().filter_map(Row::item) {
            if let Some(tag) = item.tag {
                *by_line.entry(tag).or_default() += profile.cost(index, item).map_or(0, |cost| cost.cycles);
            }
        }
    }
    let hottest = by_line.values().copied().max().unwrap_or(0);
    let stopped = profile.run().and_then(|run| run.outcome.as_ref().err()?.tag);
    in_blocks(&Vec::from_iter((1..).zip(source::lines(text))), |&(number, line)| {
        let cycles = by_line.get(&number).copied().unwrap_or(0);
        let (statement, comment) = line.split_at(line.find(';').unwrap_or(line.len()));
        html! {
            div.row.idle[!by_line.contains_key(&number)].bad[stopped == Some(number)]
                data-line=(number) data-hottest[cycles > 0 && cycles == hottest] style=[heat(cycles, hottest)] {
                span.cost.share { @if cycles > 0 { (percent(profile, cycles)) } }
                span.number { (number) }
                span.text title=[(line.len() > 40).then_some(line)] { (statement) i { (comment) } }
            }
        }
    })
}

fn function(profile: &Profile, index: usize, section: &Section, hottest: u64) -> Markup {
    let rows = Vec::from_iter(section.rows.iter().filter(|row| matches!(row, Row::Label(_) | Row::Item(_))));
    let items = || rows.iter().enumerate().filter_map(|(place, row)| Some((place, row.item()?)));
    let places = BTreeMap::from_iter(items().map(|(place, item)| (item.offset, place)));
    let branches =
        items().filter_map(|(from, item)| Some(Arrow { from, to: *places.get(&item.target?)?, tag: item.tag }));
    let cycles = profile.cycles_in(index);
    html! {
        h3 {
            (section.title)
            small { (section.summary) span.cost { ", " (percent(profile, cycles)) " of cycles" } }
        }
        div.function {
            (in_blocks(&rows, |row| match row.item() {
                Some(item) => instruction(profile, index, section, item, hottest),
                None => html! { div.row.label { (section.text(row)) } },
            }))
            (arrows::draw(branches.collect(), rows.len()))
        }
    }
}

fn instruction(profile: &Profile, index: usize, section: &Section, item: &Item, hottest: u64) -> Markup {
    let cost = profile.cost(index, item);
    let stall = cost.and_then(|cost| cost.main_stall());
    let anchor = |offset: u32| format!("at-{index}-{offset:x}");
    html! {
        div.row.idle[cost.is_none() && profile.cycles().is_some()] id=(anchor(item.offset)) data-line=[item.tag]
            data-ran[cost.is_some()] data-hottest[cost.is_some_and(|cost| cost.cycles == hottest)]
            style=[cost.and_then(|cost| heat(cost.cycles, hottest))] {
            span.cost.count { @if let Some(cost) = cost { (grouped(cost.executions)) } }
            span.cost.count { @if let Some(cost) = cost { (grouped(cost.cycles)) } }
            span.cost.stall title=[stall.map(|stall| format!("{} cycles stalled", grouped(stall.1)))] {
                @if let Some((cause, _)) = stall { (cause) }
            }
            span.offset title=(item.bytes) { (section.offset(item)) }
            span.assembly {
                @if item.mnemonic.is_empty() { (item.bytes) }
                b { (item.mnemonic) } " "
                @if let Some(target) = item.target { a href={ "#" (anchor(target)) } { (item.operands) } }
                @else { (item.operands) }
            }
            @if !item.remarks.is_empty() { i.text title=(item.remarks) { (item.remarks) } }
        }
    }
}

pub(super) fn differences(side_by_side: &SideBySide) -> Markup {
    html! {
        section #differences {
            h2 { "Side by side" small { "Rows that differ are marked" } }
            div.pane {
                @for function in &side_by_side.functions {
                    h3 { (function.title) }
                    div.pair.headings {
                        @for (side, summary) in SIDES.iter().zip(&function.summaries) {
                            div.row { (side) ": " (summary) }
                        }
                    }
                    (in_blocks(&function.pairs, |pair| html! {
                        div.pair.differs[pair.mark() != ' '] data-mark=(pair.mark()) {
                            @for cell in &pair.0 {
                                @if let Some(cell) = cell {
                                    div.row data-line=[cell.tag] {
                                        span.number { @if let Some(tag) = cell.tag { (tag) } }
                                        span.text { (cell.text) }
                                    }
                                } @else { div {} }
                            }
                        }
                    }))
                }
            }
        }
    }
}
