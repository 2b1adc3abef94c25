//! Control flow without `goto`, as a flat list of steps that open and close as WebAssembly's do. Nothing here knows the
//! language that they will be written in.

mod loops;
mod nested;
mod reduce;
mod switch;

use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::lir::cfg::Cfg;
use crate::lir::{Block, Function, Op};
use crate::named::named;

/// How deep constructs may nest. V8's parser overflows its stack at about 1,200 loops.
const MAX_DEPTH: usize = 1000;

named! {
    /// How jumps are expressed. A function that would nest too deeply in another form is written as [`Flow::Switch`].
    #[derive(Default)]
    pub enum Flow("flow") {
        /// `while`, `if`, `switch` and labelled `break`. Only an irreducible region has a block variable.
        #[default]
        Structured = "structured",
        /// A backward jump continues a labelled loop. A forward one sets the block variable, and blocks test it.
        Loops = "loops",
        /// One loop around a `switch` on the block variable.
        Switch = "switch",
    }
}

/// What a `Break` or a `Continue` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Label {
    /// This block comes after the construct.
    Before(Block),
    /// The construct starts with this block.
    From(Block),
    /// A loop that starts with this block.
    Loop(Block),
    /// The switch that ends this block.
    Switch(Block),
}

/// Holds the number of the block to run next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variable(pub Block);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// The block, which has two edges, takes the one with this index.
    Takes(Block, usize),
    AtMost(Variable, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Selector {
    /// The operand of the block's `Op::Switch`.
    Index(Block),
    Variable(Variable),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The block's instructions. If it has edges, the steps that follow choose among them.
    Run(Block),
    /// Gives the arguments of the block's edge with this index to their parameters.
    Pass(Block, usize),
    Set(Variable, u32),
    Break(Label),
    Continue(Label),
    Block(Label),
    /// At its end it starts again.
    Loop(Label),
    If(Test),
    Else,
    Switch(Label, Selector),
    /// With no values it is the default. At its end it goes on into the next.
    Case(Vec<u32>),
    /// Closes a `Block`, `Loop`, `If`, `Switch` or `Case`.
    End,
}

pub(super) fn structure(function: &Function, cfg: &Cfg, flow: Flow) -> Vec<Step> {
    let steps = match flow {
        Flow::Structured => nested::steps(function),
        Flow::Loops => Some(loops::steps(function, cfg)),
        Flow::Switch => None,
    };
    steps.and_then(tidy).or_else(|| tidy(switch::steps(function, cfg))).expect("one switch is never deep")
}

/// Drops the blocks that nothing breaks out of. Gives nothing if the rest nest too deeply.
fn tidy(mut steps: Vec<Step>) -> Option<Vec<Step>> {
    let broken: HashSet<Label> =
        steps.iter().filter_map(|step| if let Step::Break(label) = step { Some(*label) } else { None }).collect();
    // For each open construct, whether it is kept and the depth inside it.
    let (mut open, mut deepest) = (Vec::new(), 0);
    steps.retain(|step| {
        let depth = open.last().map_or(0, |&(_, depth)| depth);
        deepest = deepest.max(depth);
        let (is_kept, levels) = match step {
            Step::End => return open.pop().is_some_and(|(is_kept, _)| is_kept),
            Step::Block(label) if !broken.contains(label) => (false, 0),
            Step::Case(_) => (true, 0),
            Step::Block(_) | Step::Loop(_) | Step::If(_) | Step::Switch(..) => (true, 1),
            _ => return true,
        };
        open.push((is_kept, depth + levels));
        is_kept
    });
    (deepest <= MAX_DEPTH).then_some(steps)
}

/// The cases of the `Op::Switch` that ends `block`, each with the index of its edge. The default comes last, and cases
/// that do the same are one.
fn cases(function: &Function, block: Block) -> Vec<(Vec<u32>, usize)> {
    let (edges, mut cases) = (function.edges(block), Vec::<(Vec<u32>, usize)>::new());
    let mut found = hashbrown::HashMap::new();
    let key = |index: usize| (edges[index].to, function.args(edges[index]));
    for index in (1..edges.len()).filter(|&index| key(index) != key(0)) {
        let case = *found.entry(key(index)).or_insert(cases.len());
        if case == cases.len() {
            cases.push((Vec::new(), index));
        }
        cases[case].0.push(index as u32 - 1);
    }
    cases.push((Vec::new(), 0));
    cases
}

fn is_switch(function: &Function, block: Block) -> bool {
    function.insts[function.terminator(block)].op == Op::Switch
}

fn pass(function: &Function, block: Block, edge: usize) -> Option<Step> {
    (!function.edges(block)[edge].args.is_empty()).then_some(Step::Pass(block, edge))
}

/// For the forms that keep blocks in a row: runs `block`, and has `jump` go wherever is not `next`.
fn run_in_row(
    function: &Function,
    block: Block,
    next: Option<Block>,
    steps: &mut Vec<Step>,
    jump: impl Fn(Block) -> [Step; 2],
) {
    let edges = function.edges(block);
    let take = |steps: &mut Vec<Step>, edge: usize, may_fall: bool| {
        steps.extend(pass(function, block, edge));
        if !(may_fall && Some(edges[edge].to) == next) {
            steps.extend(jump(edges[edge].to));
        }
    };
    steps.push(Step::Run(block));
    match edges {
        [] => {}
        _ if is_switch(function, block) => {
            steps.push(Step::Switch(Label::Switch(block), Selector::Index(block)));
            for (values, edge) in cases(function, block) {
                steps.push(Step::Case(values));
                take(steps, edge, edge == 0);
                steps.push(Step::End);
            }
            steps.push(Step::End);
        }
        [_] => take(steps, 0, true),
        [first, ..] => {
            let away = usize::from(Some(first.to) == next);
            steps.push(Step::If(Test::Takes(block, away)));
            take(steps, away, false);
            steps.push(Step::End);
            take(steps, 1 - away, true);
        }
    }
}

/// The blocks in a row, in runs that are entered only at the top.
fn runs<'a>(function: &'a Function, cfg: &'a Cfg) -> impl Iterator<Item = &'a [Block]> {
    cfg.rpo().chunk_by(|&above, &block| {
        matches!(cfg.preds(block), &[(pred, _)] if pred == above) && !is_switch(function, above)
    })
}
