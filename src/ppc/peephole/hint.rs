//! `hint`: tells the CPU which way guards and loop edges usually go.

use alloc::vec;
use alloc::vec::Vec;

use crate::codegen::assembly::{Body, Item, Role};
use crate::entity::sort;
use crate::lir::Likelihood;
use crate::options::Pass;
use crate::ppc::operand::BD;
use crate::ppc::{Assembler, CrBit, Ppc};
use crate::target::HintEncoding;

/// Chooses the branches to hint. Their bits are set later, when each has its form and so its direction.
#[inline(never)]
pub(super) fn run(assembler: &mut Assembler) {
    let encoding = assembler.target().cpu().spec().hints;
    let patchable = if encoding == HintEncoding::AtBits { patchable_guards(assembler) } else { Vec::new() };
    // With `y` bits, only a note depends on a branch's direction.
    let needs_direction = encoding == HintEncoding::AtBits || assembler.options().annotates();
    let mut is_bound = vec![false; if needs_direction { assembler.label_count() } else { 0 }];
    let Assembler { items, notes, .. } = assembler;
    for (index, item) in items.iter_mut().enumerate() {
        if let (true, Body::Label(label)) = (needs_direction, item.body) {
            is_bound[label.0 as usize] = true;
        }
        let Body::Branch(branch) = &mut item.body else { continue };
        let backward = needs_direction && is_bound[branch.label.0 as usize];
        let (hinted, text) = match (branch.likelihood, encoding) {
            // The CPU knows the count, and has nothing to guess.
            _ if branch.cond.is_some_and(|cond| cond.bit == CrBit::Count) => continue,
            (Likelihood::Unknown, _) | (_, HintEncoding::None) => continue,
            // An `at` hint overrides the predictor, which gets a long loop just as right and can learn where a
            // short one ends.
            (Likelihood::Likely, HintEncoding::AtBits) if backward => (false, "loop edge, left to the predictor"),
            // A link takes the hint off the guard that it patches, and could not reach any other.
            (_, HintEncoding::AtBits) if branch.guards_exit && patchable.binary_search(&index).is_err() => {
                (false, "may be linked, so left to the predictor")
            }
            (Likelihood::Likely, _) if backward => (true, "loop edge, likely"),
            (Likelihood::Likely, _) => (true, "likely"),
            (Likelihood::Unlikely, _) => (true, "unlikely"),
        };
        branch.hinted = hinted;
        notes.add(item.id, Pass::Hint, text);
    }
}

/// The index of each branch that alone goes straight to an exit's jump, in a function too short for any to be long.
fn patchable_guards(assembler: &Assembler) -> Vec<usize> {
    let items = &assembler.items;
    if !assembler.options().runs(Pass::ShortBranch) || items.len() * 4 > *BD.range().end() as usize {
        return Vec::new();
    }
    // By label, the exit that it stands before.
    let (mut exits, mut next) = (vec![None; assembler.label_count()], None);
    for item in items.iter().rev() {
        match item.body {
            Body::Inst(_, Role::Exit(exit)) => next = Some(exit),
            Body::Label(label) => exits[label.0 as usize] = next,
            _ => next = None,
        }
    }
    let guard = |(index, item): (usize, &Item<Ppc>)| match item.body {
        Body::Branch(branch) if branch.cond.is_some() => Some((exits[branch.label.0 as usize]?, index)),
        _ => None,
    };
    let mut guards = Vec::from_iter(items.iter().enumerate().filter_map(guard));
    sort(&mut guards);
    let alone = guards.chunk_by(|a, b| a.0 == b.0).filter(|sharing| sharing.len() == 1);
    let mut indices = Vec::from_iter(alone.map(|alone| alone[0].1));
    sort(&mut indices);
    indices
}
