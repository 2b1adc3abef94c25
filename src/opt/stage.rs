//! The function between passes, with its analyses, and the ways to run a pass on it.

use core::mem;

use super::clone::{Cloner, Duplication};
use super::flow::Flow;
use super::legalise::Copier;
use super::promote::Promoter;
use super::rewrite::{Rewriter, Transform};
use crate::lir::cfg::Analysed;
use crate::lir::{BuildError, Builder, Convention, Function, Holds, Simplify, SlotData, Verifier};
use crate::options::{Options, Pass};
use crate::target::Target;

/// The passes hold some tens of megabytes for a function of this many instructions.
const HUGE: usize = 200_000;
/// The callee-saved registers that a trace function can spare for variables, whatever is pinned.
const MAX_KEPT_VARIABLES: usize = 6;

/// What a pass plans from.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub function: &'a Function,
    pub flow: &'a Flow,
    pub target: Target,
    /// Differs for each function that a pass has been shown, so that an analysis can tell when it is still right.
    pub version: u64,
}

/// A pass looks first, so that a function that it cannot improve is not rewritten.
pub(super) trait Plan {
    /// Whether it reads the frequencies of a function that has loops.
    fn needs_frequencies(&self) -> bool {
        false
    }

    /// Whether there is anything to do.
    fn plan(&mut self, subject: Subject<'_>) -> bool;
}

/// A pass that changes instructions and edges where they are, and appends blocks. Re-emission then tidies up.
pub(super) trait Edit: Plan {
    /// Whether it points accesses at new slots, for promotion. If not, it must leave dead instructions unused.
    fn makes_slots(&self) -> bool {
        false
    }

    /// `flow` is that of the function before the edit.
    fn edit(&mut self, out: &mut Builder, flow: &Flow);
}

/// A pass that the rewriter runs.
pub(super) trait Rewrite: Plan + Transform {}

impl<T: Plan + Transform> Rewrite for T {}

#[derive(Default)]
pub(super) struct Workspace {
    buffers: Buffers,
    cloner: Cloner,
    promoter: Promoter,
}

struct Buffers {
    /// What the last pass made.
    latest: Function,
    flow: Flow,
    version: u64,
    rewriter: Rewriter,
    editor: Builder,
    verifier: Verifier,
}

impl Default for Buffers {
    fn default() -> Buffers {
        let (flow, rewriter, verifier) = Default::default();
        Buffers { latest: Function::empty(), flow, version: 0, rewriter, editor: Builder::idle(), verifier }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Nothing,
    Flow,
    Loops,
    Frequencies,
}

pub(super) struct Stage<'a> {
    current: Current<'a>,
    cloner: &'a mut Cloner,
    promoter: &'a mut Promoter,
}

/// The function as it now is, and which of its analyses are up to date.
struct Current<'a> {
    /// The client's function, until a pass has run.
    source: Option<&'a Function>,
    target: Target,
    options: Options,
    buffers: &'a mut Buffers,
    known: Known,
    /// Whether guards stay single instructions. If not, the first rewrite makes them branches.
    keeps_guards: bool,
}

impl<'a> Stage<'a> {
    #[inline(always)]
    pub fn new(source: &'a Function, target: Target, options: Options, work: &'a mut Workspace) -> Stage<'a> {
        let Workspace { buffers, cloner, promoter } = work;
        let current =
            Current { source: Some(source), target, options, buffers, known: Known::Nothing, keeps_guards: false };
        Stage { current, cloner, promoter }
    }

    #[inline(always)]
    pub fn keep_guards(&mut self) {
        self.current.keeps_guards = true;
    }

    #[inline(always)]
    pub fn function(&self) -> &Function {
        self.current.function()
    }

    #[inline(always)]
    pub fn target(&self) -> Target {
        self.current.target
    }

    #[inline(always)]
    pub fn finish(self) -> &'a Function {
        self.current.source.unwrap_or(&self.current.buffers.latest)
    }

    /// Like `finish`, with the analyses that code generation needs. The last pass to look may have left them.
    pub fn finish_analysed(self) -> Analysed<'a> {
        let (is_huge, Current { source, buffers, known, .. }) = (self.is_huge(), self.current);
        if is_huge {
            (buffers.rewriter, *self.cloner, *self.promoter, buffers.flow.dominators) = Default::default();
        }
        let Buffers { latest, flow: Flow { cfg, loops, uses, .. }, .. } = buffers;
        let function = source.unwrap_or(latest);
        if known < Known::Flow {
            cfg.compute(function);
            uses.compute(function, cfg);
        }
        if known < Known::Loops {
            loops.compute(cfg);
        }
        Analysed { function, cfg, loops, uses }
    }

    /// If so the passes copy no loop bodies, and give back their memory rather than hold it through code generation.
    pub fn is_huge(&self) -> bool {
        self.function().insts.len() > HUGE
    }

    pub fn has_loops(&mut self) -> bool {
        self.current.subject(Known::Loops).flow.natural_loops().next().is_some()
    }

    /// Whether a pass is on and finds work.
    pub fn plan(&mut self, pass: Pass, plan: &mut dyn Plan) -> bool {
        let wanted = if plan.needs_frequencies() { Known::Frequencies } else { Known::Loops };
        self.current.options.runs(pass) && plan.plan(self.current.subject(wanted))
    }

    /// Runs a pass if it is on and finds work, and says whether it did.
    pub fn run(&mut self, pass: Pass, transform: &mut dyn Rewrite) -> Result<bool, BuildError> {
        let runs = self.plan(pass, transform);
        if runs {
            self.rewrite(pass.name(), transform)?;
        }
        Ok(runs)
    }

    /// The same, for a pass that repeats blocks. `rest` takes the instructions as they are emitted.
    pub fn duplicate(
        &mut self,
        pass: Pass,
        duplication: &mut dyn Duplication,
        rest: &mut dyn Transform,
    ) -> Result<bool, BuildError> {
        if !self.plan(pass, duplication) {
            return Ok(false);
        }
        self.current.edit(&mut |out, flow| self.cloner.graft(out, flow, duplication));
        let Buffers { latest, flow, .. } = &mut *self.current.buffers;
        flow.follow_edit(latest);
        if !self.cloner.place_params(latest, flow) {
            return Ok(false);
        }
        self.current.known = Known::Flow;
        self.current.rewrite(pass.name(), &mut self.cloner.with(rest)).map(|()| true)
    }

    /// The same, for a pass that edits.
    pub fn edit(&mut self, pass: Pass, edit: &mut dyn Edit) -> Result<bool, BuildError> {
        if edit.makes_slots() && !self.current.options.runs(Pass::Promote) || !self.plan(pass, edit) {
            return Ok(false);
        }
        self.current.edit(&mut |out, flow| edit.edit(out, flow));
        if edit.makes_slots() {
            self.current.rewrite(pass.name(), &mut self.promoter.with(Copier(None)))?;
        } else {
            self.current.buffers.flow.follow_edit(&self.current.buffers.latest);
            self.current.known = Known::Flow;
            self.rewrite(pass.name(), &mut Copier(None))?;
        }
        Ok(true)
    }

    /// The same, for an edit that leaves nothing to tidy up.
    pub fn patch(&mut self, pass: Pass, edit: &mut dyn Edit) {
        if self.plan(pass, edit) {
            self.current.edit(&mut |out, flow| edit.edit(out, flow));
        }
    }

    /// Whether [`simplify`](Self::simplify) has nothing to do.
    #[inline]
    pub fn is_simplified(&self) -> bool {
        let (function, options) = (self.function(), &self.current.options);
        !self.promotes()
            && (function.simplified || !options.runs(Pass::Fold) && !options.runs(Pass::Cse))
            && (self.current.keeps_guards || !function.has_guards())
    }

    #[inline(always)]
    fn promotes(&self) -> bool {
        self.current.options.runs(Pass::Promote) && self.function().slots.len() > 0 && !self.keeps_variables()
    }

    /// Whether the one pass is sure to have a register for each slot, so that a rewrite just to promote them would be wasted.
    fn keeps_variables(&self) -> bool {
        let (function, target) = (self.function(), self.current.target);
        let is_word = |slot: &SlotData| matches!(slot.holds, Holds::Variable(ty) if ty.is_int() && !ty.is_pair(target));
        self.current.keeps_guards
            && function.simplified
            && function.signature.convention == Convention::Trace
            && target.arch().is_power_pc()
            && function.slots.len() <= MAX_KEPT_VARIABLES
            && function.slots.iter().all(is_word)
            && !function.may_change_pins()
    }

    /// Promotes slots, or else folds and shares if the builder has not. `rest` takes the other instructions.
    #[inline]
    pub fn simplify(&mut self, mut rest: Copier<'_>) -> Result<(), BuildError> {
        if self.promotes() {
            self.current.rewrite(Pass::Promote.name(), &mut self.promoter.with(rest))
        } else if self.is_simplified() {
            Ok(())
        } else {
            self.rewrite("simplify", &mut rest)
        }
    }

    pub fn rewrite(&mut self, name: &str, transform: &mut dyn Transform) -> Result<(), BuildError> {
        self.current.rewrite(name, transform)
    }
}

impl Current<'_> {
    #[inline(always)]
    fn function(&self) -> &Function {
        self.source.unwrap_or(&self.buffers.latest)
    }

    /// Lets `edit` change the function in place, with its analyses as they were.
    fn edit(&mut self, edit: &mut dyn FnMut(&mut Builder, &Flow)) {
        let Buffers { latest, flow, editor, .. } = &mut *self.buffers;
        if let Some(source) = self.source.take() {
            latest.clone_from(source);
        }
        editor.resume(latest);
        edit(editor, flow);
        mem::swap(latest, editor.function_mut());
        self.known = Known::Nothing;
    }

    /// Goes on to the function that `transform` makes, and verifies it if the options ask.
    fn rewrite(&mut self, pass: &str, transform: &mut dyn Transform) -> Result<(), BuildError> {
        self.analyse(Known::Flow);
        let simplify = Simplify { fold: self.options.runs(Pass::Fold), share: self.options.runs(Pass::Cse) };
        let Buffers { latest, flow, rewriter, verifier, .. } = &mut *self.buffers;
        let new = rewriter.run(self.source.unwrap_or(latest), flow, simplify, self.keeps_guards, transform);
        mem::swap(latest, new);
        (self.source, self.known) = (None, Known::Nothing);
        tracing::debug!(pass, function = latest.name(), instructions = latest.insts.len());
        tracing::trace!("after {pass}:\n{latest}");
        if self.options.checks() { verifier.check(latest) } else { Ok(()) }
    }

    fn subject(&mut self, wanted: Known) -> Subject<'_> {
        self.analyse(wanted);
        Subject {
            function: self.function(),
            flow: &self.buffers.flow,
            target: self.target,
            version: self.buffers.version,
        }
    }

    fn analyse(&mut self, wanted: Known) {
        let function = self.source.unwrap_or(&self.buffers.latest);
        if self.known < Known::Flow {
            self.buffers.flow.compute(function);
            self.buffers.version += 1;
        }
        if self.known < Known::Loops && wanted >= Known::Loops {
            self.buffers.flow.add_loops(function);
        }
        if self.known < Known::Frequencies && wanted == Known::Frequencies && self.buffers.flow.has_loops() {
            self.buffers.flow.add_frequencies(function);
        }
        self.known = self.known.max(wanted);
    }
}
