//! Passes from LIR to LIR. Each re-emits a function through the builder, which folds and shares what the pass makes.

mod legalise;
mod promote;
mod rewrite;
mod strength;
#[cfg(test)]
mod tests;

use legalise::Legaliser;
pub(crate) use legalise::find_wide_integer;
use promote::Promoter;
use rewrite::{Rewriter, Unchanged};

use crate::lir::{BuildError, Function, Op, Simplify, Verifier};
use crate::options::{Options, Pass};
use crate::target::Target;

/// Runs the passes that the options ask for, keeping its working memory from one function to the next.
#[derive(Default)]
pub(crate) struct Optimiser {
    simplifier: Rewriter,
    promoter: Promoter,
    legaliser: Rewriter,
    verifier: Verifier,
}

impl Optimiser {
    /// The result may hold dead instructions and parameters, which `Uses` finds. An error is a pass's own fault, and
    /// is looked for only if the options say so.
    pub fn run<'a>(
        &'a mut self,
        mut function: &'a Function,
        target: Target,
        options: &Options,
    ) -> Result<&'a Function, BuildError> {
        let simplify = simplify(options);
        let promotes = options.runs(Pass::Promote) && function.insts.iter().any(|inst| inst.op == Op::Slot);
        if promotes || (simplify != Simplify::NONE && !function.simplified) {
            let before = function;
            function = if promotes {
                self.simplifier.run(function, simplify, &mut self.promoter)
            } else {
                self.simplifier.run(function, simplify, &mut Unchanged)
            };
            finish_pass("simplify", before, function, options, &mut self.verifier)?;
        }
        let mut legaliser = Legaliser { target, options };
        if legaliser.is_needed(function) {
            let before = function;
            function = self.legaliser.run(function, simplify, &mut legaliser);
            finish_pass("legalise", before, function, options, &mut self.verifier)?;
        }
        Ok(function)
    }
}

fn simplify(options: &Options) -> Simplify {
    Simplify { fold: options.runs(Pass::Fold), share: options.runs(Pass::Cse) }
}

/// Logs a pass, and verifies its result if the options ask.
fn finish_pass(
    pass: &str,
    before: &Function,
    after: &Function,
    options: &Options,
    verifier: &mut Verifier,
) -> Result<(), BuildError> {
    tracing::debug!(pass, function = after.name(), before = before.insts.len(), after = after.insts.len());
    if options.check { verifier.check(after) } else { Ok(()) }
}
