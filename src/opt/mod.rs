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
mod ssa;
mod stage;
mod strength;
#[cfg(test)]
mod tests;

use alloc::vec::Vec;

pub(crate) use branches::ClosedFunctions;
use branches::{IfConverter, ReturnSplitter, SiblingCaller, Sinker, Threader, Unpropagator};
pub(crate) use inline::Inliner;
pub use inline::Linking;
use legalise::{Copier, Legaliser, Outliner, Splitter, Survey, VectorLegaliser, WordSplitter};
pub(crate) use legalise::{Repertoire, Routine, VectorRepertoire};
use loops::{Hoister, Peeler, Reassociator, Reducer, Rotator, Streamer, Unroller};
use memory::{CellKeeper, DeadStores, Forwarder, SwapRaiser, Versioner};
use ranges::{Narrower, Ranges};
use rewrite::Transform;
use stage::{Stage, Workspace};

use crate::lir::cfg::Analysed;
use crate::lir::{BuildError, Function, Type};
use crate::options::{OptLevel, Options, Pass};
use crate::target::{Arch, Target};

/// Runs the passes that the options ask for, keeping its working memory from one function to the next.
#[derive(Default)]
pub(crate) struct Optimiser {
    workspace: Workspace,
    passes: Passes,
    survey: Survey,
}

#[derive(Default)]
struct Passes {
    ranges: Ranges,
    threader: Threader,
    forwarder: Forwarder,
    dead_stores: DeadStores,
    converter: IfConverter,
    sinker: Sinker,
    swaps: SwapRaiser,
    versioner: Versioner,
    returns: ReturnSplitter,
    siblings: SiblingCaller,
    cells: CellKeeper,
    rotator: Rotator,
    peeler: Peeler,
    hoister: Hoister,
    reducer: Reducer,
    reassociator: Reassociator,
    unpropagator: Unpropagator,
    unroller: Unroller,
}

impl Optimiser {
    /// Says which function of a module is next, with the module's closed functions, or else that none is.
    pub fn set_module(&mut self, subject: Option<(&Function, &ClosedFunctions<'_>)>) {
        self.passes.siblings.prepare(subject);
    }

    /// Optimises and legalises `function`, and makes its guards branches. The result may hold dead instructions and
    /// parameters, which `Uses` finds. An error is a pass's own fault, and is looked for only if the options say so.
    pub fn run<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        repertoire: &Repertoire,
        options: &Options,
    ) -> Result<Analysed<'a>, BuildError> {
        let legaliser = Legaliser { target, repertoire, options };
        let mut stage = Stage::new(function, target, *options, &mut self.workspace);
        if options.level() < OptLevel::O2 {
            simplify_early(&mut stage, legaliser, &mut self.survey)?;
        } else {
            // The passes must see what the client wrote, so only the last of them legalises as it goes.
            stage.simplify(Copier(None))?;
            self.passes.run(&mut stage, Copier(Some(legaliser)))?;
        }
        legalise(&mut stage, legaliser, &mut self.survey)?;
        Ok(stage.finish_analysed())
    }

    /// The same below `-O2`, for the one-pass generator, which takes guards as they are and needs no analysis.
    #[inline(never)]
    pub fn prepare<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        repertoire: &Repertoire,
        options: &Options,
    ) -> Result<&'a Function, BuildError> {
        let legaliser = Legaliser { target, repertoire, options };
        let mut stage = Stage::new(function, target, *options, &mut self.workspace);
        stage.keep_guards();
        if options.optimises() {
            simplify_early(&mut stage, legaliser, &mut self.survey)?;
        }
        legalise(&mut stage, legaliser, &mut self.survey)?;
        Ok(stage.finish())
    }

    /// The routines that `function` may be better off calling.
    pub fn routines(function: &Function, target: Target, repertoire: &Repertoire, options: &Options) -> Vec<Routine> {
        Routine::candidates(function, Legaliser { target, repertoire, options })
    }

    /// A copy of `function` that calls `routines`, as its last callees. It is then compiled like a client's.
    pub fn outline(
        &mut self,
        function: &Function,
        routines: &[Routine],
        target: Target,
        options: &Options,
    ) -> Result<Function, BuildError> {
        let mut stage = Stage::new(function, target, *options, &mut self.workspace);
        stage.keep_guards();
        stage.rewrite(Pass::Outline.name(), &mut Outliner(routines))?;
        Ok(stage.finish().clone())
    }

    /// Like `run`, with no legalisation but that of a `v128`, of which only the words can be read and replaced.
    #[cfg(feature = "js")]
    pub fn optimise<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
        options: &Options,
    ) -> Result<&'a Function, BuildError> {
        let mut stage = Stage::new(function, target, *options, &mut self.workspace);
        stage.simplify(Copier(None))?;
        if options.level() == OptLevel::O2 {
            self.passes.run(&mut stage, Copier(None))?;
        }
        if stage.function().forms.has_vectors() {
            use crate::lir::{Lanes, VectorOp};
            let repertoire = &VectorRepertoire {
                lowers: |_, op, lanes| matches!(op, VectorOp::Extract | VectorOp::Replace) && lanes == Lanes::I32,
                shuffles: |_, _| false,
                stores_unaligned: |_| true,
            };
            let unit = legalise::Unit { repertoire, features: target.features(), computes_floats: false };
            stage.rewrite("vectors", &mut VectorLegaliser::new(Type::V128, target, unit))?;
        }
        Ok(stage.finish())
    }
}

/// The one pass of `-O1`, which expands what the target lacks as it goes, if there is any.
fn simplify_early(stage: &mut Stage<'_>, legaliser: Legaliser<'_>, survey: &mut Survey) -> Result<(), BuildError> {
    if stage.is_simplified() {
        return Ok(());
    }
    let expands = survey.needs(stage.function(), legaliser).expansion;
    stage.simplify(Copier(expands.then_some(legaliser)))
}

/// Each step may make work for those after it.
fn legalise(stage: &mut Stage<'_>, mut legaliser: Legaliser<'_>, survey: &mut Survey) -> Result<(), BuildError> {
    let mut needs = survey.needs(stage.function(), legaliser);
    if needs.vectors || needs.packing {
        legalise_vectors(stage, legaliser, needs.vectors, needs.packing)?;
        needs = survey.needs(stage.function(), legaliser);
    }
    if needs.expansion {
        stage.rewrite("legalise", &mut legaliser)?;
        needs = survey.needs(stage.function(), legaliser);
    }
    if needs.splitting {
        stage.rewrite("split", &mut Splitter(legaliser))?;
    }
    Ok(())
}

/// Legalises each `v128` if there are `vectors`, and then makes one of each float4 if it `packs`.
#[inline(never)]
fn legalise_vectors(
    stage: &mut Stage<'_>,
    legaliser: Legaliser<'_>,
    vectors: bool,
    packs: bool,
) -> Result<(), BuildError> {
    if !legaliser.target.has_vector_registers() {
        return stage.rewrite("words", &mut WordSplitter::new(legaliser));
    }
    [(Type::V128, vectors), (Type::F32x4, packs)].into_iter().filter(|step| step.1).try_for_each(|(ty, _)| {
        stage.rewrite("vectors", &mut VectorLegaliser::new(ty, legaliser.target, legaliser.unit()))
    })
}

impl Passes {
    /// The order of `-O2`. `last` takes the instructions of the last pass.
    fn run(&mut self, stage: &mut Stage<'_>, mut last: Copier<'_>) -> Result<(), BuildError> {
        // A copy with no branch may pass a constant on to the next join.
        if stage.duplicate(Pass::Thread, &mut self.threader, &mut Copier(None))? {
            stage.duplicate(Pass::Thread, &mut self.threader, &mut Copier(None))?;
        }
        stage.run(Pass::Gvn, &mut self.forwarder)?;
        let has_loops = stage.has_loops();
        self.narrow_and_rotate(stage, has_loops)?;
        if has_loops {
            self.empty_loops(stage)?;
            self.trim(stage);
        }
        stage.run(Pass::DeadStores, &mut self.dead_stores)?;
        // An inner branch that has gone may leave the one around it short enough.
        if stage.edit(Pass::IfConvert, &mut self.converter)? {
            stage.edit(Pass::IfConvert, &mut self.converter)?;
        }
        if !stage.function().calls.is_empty() {
            stage.edit(Pass::SiblingCalls, &mut self.siblings)?;
            stage.duplicate(Pass::ShrinkWrap, &mut self.returns, &mut Copier(None))?;
        }
        stage.run(Pass::Strength, &mut self.swaps)?;
        if has_loops {
            let target = stage.target();
            if target.has_vector_registers() && target.arch().is_power_pc() && stage.function().forms.has_vectors() {
                stage.run(Pass::Stream, &mut Streamer::new(&mut self.ranges, target.endian()))?;
            }
            stage.run(Pass::Induction, &mut self.reducer.with(&mut self.ranges))?;
        }
        if (Arch::Ppc64.is_built() || Arch::X86_64.is_built())
            && stage.function().pointer == Type::I64
            && !stage.is_huge()
        {
            stage.run(Pass::Version, &mut self.versioner)?;
        }
        stage.run(Pass::Reassociate, &mut self.reassociator)?;
        stage.run(Pass::Sink, &mut self.sinker)?;
        stage.patch(Pass::Gvn, &mut self.unpropagator);
        if has_loops && !stage.is_huge() {
            stage.duplicate(Pass::Unroll, &mut self.unroller, &mut last)?;
        }
        self.trim(stage);
        Ok(())
    }

    fn trim(&mut self, stage: &Stage<'_>) {
        if stage.is_huge() {
            *self = Passes::default();
        }
    }

    /// A loop's test says the most about its body while it is still at the top, so `ranges` plans before `rotate`. One
    /// rewrite then serves both, unless a branch is to go, which may change what there is to rotate.
    fn narrow_and_rotate(&mut self, stage: &mut Stage<'_>, has_loops: bool) -> Result<(), BuildError> {
        let mut narrower = Narrower(&mut self.ranges);
        let mut is_due = stage.plan(Pass::Ranges, &mut narrower);
        if is_due && narrower.removes_branches() {
            stage.rewrite(Pass::Ranges.name(), &mut narrower)?;
            is_due = false;
        }
        let rest: &mut dyn Transform = if is_due { &mut narrower } else { &mut Copier(None) };
        let rotated = has_loops && stage.duplicate(Pass::Rotate, &mut self.rotator, rest)?;
        if is_due && !rotated { stage.rewrite(Pass::Ranges.name(), rest) } else { Ok(()) }
    }

    /// Takes out of loops what they need not repeat. Each step opens the way for those after it.
    fn empty_loops(&mut self, stage: &mut Stage<'_>) -> Result<(), BuildError> {
        stage.run(Pass::Hoist, &mut self.hoister)?;
        let peeled = !stage.is_huge() && stage.duplicate(Pass::Peel, &mut self.peeler, &mut Copier(None))?;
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
