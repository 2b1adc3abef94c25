//! Passes from LIR to LIR. Each re-emits a function through the builder, which folds and shares what the pass makes.

mod branches;
mod clone;
mod flow;
mod inline;
mod legalise;
mod loops;
mod memory;
mod promote;
mod ranges;
mod rewrite;
mod stage;
mod strength;
#[cfg(test)]
mod tests;

use branches::{IfConverter, Sinker, Threader};
pub(crate) use inline::Inliner;
pub use inline::Linking;
use legalise::{Copier, Legaliser, Packer, Splitter};
use loops::{Hoister, Peeler, Reducer, Rotator, Unroller};
use memory::{CellKeeper, DeadStores, Forwarder};
use ranges::{Narrower, Ranges};
use stage::{Stage, Workspace};

use crate::lir::cfg::Analysed;
use crate::lir::{BuildError, Function};
use crate::options::{OptLevel, Options, Pass};
use crate::target::Target;

/// Runs the passes that the options ask for, keeping its working memory from one function to the next.
#[derive(Default)]
pub(crate) struct Optimiser {
    workspace: Workspace,
    passes: Passes,
}

#[derive(Default)]
struct Passes {
    ranges: Ranges,
    threader: Threader,
    forwarder: Forwarder,
    dead_stores: DeadStores,
    converter: IfConverter,
    sinker: Sinker,
    cells: CellKeeper,
    rotator: Rotator,
    peeler: Peeler,
    hoister: Hoister,
    reducer: Reducer,
    unroller: Unroller,
}

impl Optimiser {
    /// The result may hold dead instructions and parameters, which `Uses` finds. An error is a pass's own fault, and
    /// is looked for only if the options say so.
    pub fn run<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        options: &Options,
    ) -> Result<Analysed<'a>, BuildError> {
        let mut legaliser = Legaliser { target, options };
        // At `-O2` the passes must see what the client wrote.
        let copier = Copier((options.level() < OptLevel::O2).then_some(legaliser));
        let mut stage = self.improve(function, target, options, copier)?;
        if let Some(mut packer) = Packer::needed_for(stage.function(), target, options) {
            stage.rewrite("pack", &mut packer)?;
        }
        if legaliser.is_needed(stage.function()) {
            stage.rewrite("legalise", &mut legaliser)?;
        }
        let mut splitter = Splitter(legaliser);
        if splitter.is_needed(stage.function()) {
            stage.rewrite("split", &mut splitter)?;
        }
        Ok(stage.finish_analysed())
    }

    /// The same without legalisation.
    pub fn optimise<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        options: &Options,
    ) -> Result<&'a Function, BuildError> {
        self.improve(function, target, options, Copier(None)).map(Stage::finish)
    }

    fn improve<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        options: &Options,
        copier: Copier<'_>,
    ) -> Result<Stage<'a>, BuildError> {
        let mut stage = Stage::new(function, target, *options, &mut self.workspace);
        stage.simplify(copier)?;
        if options.level() >= OptLevel::O2 {
            self.passes.run(&mut stage)?;
        }
        Ok(stage)
    }
}

impl Passes {
    /// The order of `-O2`.
    fn run(&mut self, stage: &mut Stage<'_>) -> Result<(), BuildError> {
        stage.duplicate(Pass::Thread, &mut self.threader)?;
        stage.run(Pass::Gvn, &mut self.forwarder)?;
        // A loop's test says the most about its body while it is still at the top.
        stage.run(Pass::Ranges, &mut Narrower(&mut self.ranges))?;
        let has_loops = stage.has_loops();
        if has_loops {
            self.empty_loops(stage)?;
            self.trim(stage);
        }
        stage.run(Pass::DeadStores, &mut self.dead_stores)?;
        // An inner branch that has gone may leave the one around it short enough.
        if stage.edit(Pass::IfConvert, &mut self.converter)? {
            stage.edit(Pass::IfConvert, &mut self.converter)?;
        }
        if has_loops {
            stage.run(Pass::Induction, &mut self.reducer.with(&mut self.ranges))?;
        }
        stage.run(Pass::Sink, &mut self.sinker)?;
        if has_loops && !stage.is_huge() {
            stage.duplicate(Pass::Unroll, &mut self.unroller)?;
        }
        self.trim(stage);
        Ok(())
    }

    fn trim(&mut self, stage: &Stage<'_>) {
        if stage.is_huge() {
            *self = Passes::default();
        }
    }

    /// Takes out of loops what they need not repeat. Each step opens the way for those after it.
    fn empty_loops(&mut self, stage: &mut Stage<'_>) -> Result<(), BuildError> {
        stage.duplicate(Pass::Rotate, &mut self.rotator)?;
        stage.run(Pass::Hoist, &mut self.hoister)?;
        let peeled = !stage.is_huge() && stage.duplicate(Pass::Peel, &mut self.peeler)?;
        if peeled && stage.run(Pass::Gvn, &mut self.forwarder)? {
            stage.run(Pass::Hoist, &mut self.hoister)?;
        }
        if stage.edit(Pass::Cells, &mut self.cells)? {
            stage.run(Pass::Gvn, &mut self.forwarder)?;
        }
        stage.run(Pass::Ranges, &mut Narrower(&mut self.ranges))?;
        Ok(())
    }
}
