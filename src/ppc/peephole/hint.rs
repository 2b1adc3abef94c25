//! `hint`: tells the CPU which way guards and loop edges usually go.

use crate::codegen::assembly::Body;
use crate::lir::Likelihood;
use crate::options::Pass;
use crate::ppc::{Assembler, CrBit};
use crate::target::HintEncoding;

/// Chooses the branches to hint. Their bits are set later, when each has its form and so its direction.
pub(super) fn run(assembler: &mut Assembler) {
    let encoding = assembler.target().cpu().spec().hints;
    for index in 0..assembler.items.len() {
        let Body::Branch(mut branch) = assembler.items[index].body else { continue };
        let backward = assembler.goes_back(index, branch.label);
        let (hinted, text) = match (branch.likelihood, encoding) {
            // The CPU knows the count, and has nothing to guess.
            _ if branch.cond.is_some_and(|cond| cond.bit == CrBit::Count) => continue,
            (Likelihood::Unknown, _) | (_, HintEncoding::None) => continue,
            // An `at` hint overrides the predictor, which gets a long loop just as right and can learn where a
            // short one ends.
            (Likelihood::Likely, HintEncoding::AtBits) if backward => (false, "loop edge, left to the predictor"),
            (Likelihood::Likely, _) if backward => (true, "loop edge, likely"),
            (Likelihood::Likely, _) => (true, "likely"),
            (Likelihood::Unlikely, _) => (true, "unlikely"),
        };
        branch.hinted = hinted;
        let item = &mut assembler.items[index];
        item.body = Body::Branch(branch);
        assembler.notes.add(item.id, Pass::Hint, text);
    }
}
