//! How hard the compiler works, and which of its optional passes run.

use crate::named::named;
use crate::target::{Features, Target};

named! {
    /// An optimisation level.
    pub enum OptLevel("optimisation level") {
        /// Plain translation.
        O0 = "0",
        /// The fast tier: folding, CSE, slot promotion and the peepholes.
        O1 = "1",
        /// Whole-fragment optimisation.
        O2 = "2",
    }
}

impl OptLevel {
    /// The highest level that this build has, which is the default: `-O2`, or `-O0` with the `only-o0` feature.
    pub const HIGHEST: OptLevel = if cfg!(feature = "only-o0") { OptLevel::O0 } else { OptLevel::O2 };
}

named! {
    /// An optional part of the compiler. Results are the same with any of them off.
    pub enum Pass("pass") {
        /// Reorders independent neighbours, to part a result from its use.
        Swap = "swap",
        /// Marks guards and loop edges with their likely direction.
        Hint = "hint",
        /// Replaces multiplication and division by constants, and fuses rotates, masks and byte swaps.
        Strength = "strength",
        /// Gives each branch the shortest form that reaches.
        ShortBranch = "short-branch",
        /// Constant folding and algebraic simplification.
        Fold = "fold",
        /// Common subexpression elimination.
        Cse = "cse",
        /// Turns variables, and slots whose address does not escape, into SSA values.
        Promote = "promote",
        /// Repeats a loop's test at its bottom, which saves a jump each time round.
        LoopTest = "loop-test",
        /// Puts the bodies of a module's small functions in place of calls to them.
        Inline = "inline",
        /// Removes the branches, checks, masks and extensions that bounds and known bits show cannot matter.
        Ranges = "ranges",
        /// Skips a branch on the ways into it that settle it.
        Thread = "thread",
        /// Finds loads and parameters that equal an earlier value, across joins and loops.
        Gvn = "gvn",
        /// Removes stores that nothing can read.
        DeadStores = "dead-stores",
        /// Turns short branches into selects.
        IfConvert = "if-convert",
        /// Moves instructions into the exits and rarer blocks that alone need them.
        Sink = "sink",
        /// Makes a tail call of a call within a module whose result is returned at once.
        SiblingCalls = "sibling-calls",
        /// Keeps what a loop stores in registers, and stores it at the exits.
        Cells = "cells",
        /// Moves a loop's test to its bottom.
        Rotate = "rotate",
        /// Moves what does not change out of loops.
        Hoist = "hoist",
        /// Runs a loop's first iteration apart, so that the rest need not repeat its guards and loads.
        Peel = "peel",
        /// Steps addresses and multiples rather than computing them, and counts loops down.
        Induction = "induction",
        /// On a 64-bit target, checks once that neighbouring 32-bit addresses do not wrap, so that they share a base.
        Version = "version",
        /// Regroups the terms of addresses, so that those that a loop does not change are added before it.
        Reassociate = "reassociate",
        /// Repeats the bodies of small counted loops.
        Unroll = "unroll",
        /// Orders instructions for the CPU's pipeline, in place of `Swap`, and only if that is on too.
        Schedule = "schedule",
        /// Counts loops in PowerPC's count register.
        Ctr = "ctr",
        /// Steps a pointer in the load or store that uses it.
        Update = "update",
        /// Keeps a short loop within one cache line on x86.
        Align = "align",
        /// Has the PowerPC instruction that makes a value compare it with zero.
        Record = "record",
        /// Branches on a comparison that a PowerPC CR field still holds.
        ReuseCompare = "reuse-compare",
        /// Gives neighbouring comparisons different CR fields.
        CrFields = "cr-fields",
        /// Joins bit fields with PowerPC's `rlwimi`.
        Insert = "insert",
        /// Computes comparisons and selects from PowerPC's carry, or from a sign.
        Carry = "carry",
        /// Selects by a floating-point sign with PowerPC's `fsel`.
        Fsel = "fsel",
        /// Checks the addition of a constant for overflow without PowerPC's XER.
        Overflow = "overflow",
        /// Turns a branch to a bare return into PowerPC's conditional return.
        EarlyReturn = "early-return",
        /// Makes the frame only on the paths that need one.
        ShrinkWrap = "shrink-wrap",
        /// Repeats a short block, such as a return or an interpreter's dispatch, in place of a jump to it.
        Duplicate = "duplicate",
        /// On PowerPC, gives a loop of vectors a copy whose bounds and alignment are checked once.
        Stream = "stream",
        /// Calls one copy of a long expansion, such as that of a 64-bit division, in a function that has many.
        Outline = "outline",
    }
}

impl Pass {
    /// The passes that `--no-peephole` turns off.
    pub const PEEPHOLES: &'static [Pass] = &[Pass::Swap, Pass::Hint, Pass::Strength, Pass::ShortBranch];

    /// The lowest level at which the pass runs.
    pub const fn level(self) -> OptLevel {
        match self {
            Pass::ShortBranch | Pass::Outline => OptLevel::O0,
            Pass::Swap | Pass::Hint | Pass::Strength | Pass::Fold | Pass::Cse | Pass::Promote | Pass::LoopTest => {
                OptLevel::O1
            }
            _ => OptLevel::O2,
        }
    }

    /// A bit for each pass that runs at `level`.
    const fn mask(level: OptLevel) -> u64 {
        const MASKS: [u64; 3] = {
            let (mut masks, mut left) = ([0; 3], Pass::ALL);
            while let [pass, rest @ ..] = left {
                masks[pass.level() as usize] |= 1 << *pass as u32;
                left = rest;
            }
            [masks[0], masks[0] | masks[1], masks[0] | masks[1] | masks[2]]
        };
        MASKS[level as usize]
    }
}

/// C cannot ask for notes or checks, so a freestanding library leaves out the code for them.
pub(crate) const HAS_RUST_CLIENTS: bool = !cfg!(all(feature = "freestanding", not(feature = "std")));

/// The compiler's settings. The default is [the highest level](OptLevel::HIGHEST) with every pass on.
///
/// ```
/// use ppcjit::{OptLevel, Options, Pass};
///
/// let options = Options::new(OptLevel::O1).without(&[Pass::Swap]);
/// assert!(options.runs(Pass::Fold) && !options.runs(Pass::Swap) && !options.runs(Pass::Unroll));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    level: OptLevel,
    /// A bit for each pass that has been turned off, and for each that runs.
    disabled: u64,
    running: u64,
    annotate: bool,
    check: bool,
    unwind: bool,
    pub(crate) position_independent: bool,
    flush_denormals: bool,
}

impl Options {
    /// Every pass of `level`.
    pub const fn new(level: OptLevel) -> Options {
        Options {
            level,
            disabled: 0,
            running: Pass::mask(level),
            annotate: false,
            check: false,
            unwind: false,
            position_independent: false,
            flush_denormals: false,
        }
    }

    /// Turns `passes` off.
    #[must_use]
    pub fn without(mut self, passes: &[Pass]) -> Options {
        for &pass in passes {
            self.disabled |= 1 << pass as u32;
        }
        Options { running: self.running & !self.disabled, ..self }
    }

    /// Records labels and notes for a listing. The bytes are the same either way.
    #[must_use]
    pub const fn annotated(self) -> Options {
        Options { annotate: true, ..self }
    }

    /// Verifies the LIR after each pass and proves the register allocation, at a cost in compile time.
    #[must_use]
    pub const fn checked(self) -> Options {
        Options { check: true, ..self }
    }

    /// Records each frame's layout, so that a `Jit` can walk through it and unwind it. The bytes are the same either way.
    #[must_use]
    pub const fn unwindable(self) -> Options {
        Options { unwind: true, ..self }
    }

    /// Makes code that finds its constants and jump tables wherever it is put, as an object file's must.
    #[must_use]
    pub const fn position_independent(self) -> Options {
        Options { position_independent: true, ..self }
    }

    /// Lets arithmetic on vectors of singles use AltiVec on the 7400, 7450 and 970, where denormal lanes may then count as zero.
    #[must_use]
    pub const fn flushing_denormals(self) -> Options {
        Options { flush_denormals: true, ..self }
    }

    /// Whether vector instructions do floating point. If not, a float4 is kept as four singles.
    #[inline]
    pub(crate) const fn keeps_vectors(&self, target: Target) -> bool {
        let unit = if self.flush_denormals { Features::ALTIVEC } else { Features::POWER8 };
        target.has_vector_registers() && (target.abi_spec().has_vectors || target.features().contains(unit))
    }

    /// The optimisation level.
    pub const fn level(&self) -> OptLevel {
        self.level
    }

    /// Whether `pass` runs.
    #[inline(always)]
    pub fn runs(&self, pass: Pass) -> bool {
        // The constant mask lets a build drop the passes of the levels that it lacks.
        self.running & const { Pass::mask(OptLevel::HIGHEST) } & 1 << pass as u32 != 0
    }

    /// Whether the level is above `-O0`, and this build has it.
    #[inline(always)]
    pub(crate) fn optimises(&self) -> bool {
        OptLevel::HIGHEST != OptLevel::O0 && self.level != OptLevel::O0
    }

    /// Whether to record labels and notes.
    #[inline(always)]
    pub(crate) const fn annotates(&self) -> bool {
        HAS_RUST_CLIENTS && self.annotate
    }

    /// Whether to record each frame's layout.
    #[inline(always)]
    pub(crate) const fn unwinds(&self) -> bool {
        cfg!(feature = "jit") && self.unwind
    }

    /// Whether to verify each pass.
    #[inline(always)]
    pub(crate) const fn checks(&self) -> bool {
        HAS_RUST_CLIENTS && self.check
    }

    /// Whether `pass` has not been turned off. `-O0` does what part of `strength` and `promote` it can do for nothing.
    #[inline]
    pub(crate) fn allows(&self, pass: Pass) -> bool {
        self.disabled & 1 << pass as u32 == 0
    }
}

impl Default for Options {
    fn default() -> Options {
        Options::new(OptLevel::HIGHEST)
    }
}
