//! The two ways from legal LIR to bytes: in one pass, or by way of the register allocator.

use alloc::format;
use alloc::string::ToString;

use super::assembly::Assembly;
use super::backend::Backend;
use super::code::{Code, FrameLayout};
use super::emit::{self, Allocated, BlockEmitter, Emitter};
use super::frame::{Frame, PROBE_INTERVAL};
use super::layout::Layout;
use super::lower::{Lowered, Lowering, Refusal, Subject};
use super::onepass::{self, OnePass};
use super::regalloc::{self, Allocator};
use super::vcode::{Clobbers, Registers};
use super::wholes::{SplitExits, Wholes};
use super::wrap::{Wrap, likely_needs_frame, needs_frame};
use crate::lir::cfg::{Analysed, Cfg, Frequencies, Loops, Uses};
use crate::lir::{Convention, Function};
use crate::options::{Options, Pass};
use crate::target::{Reg, RegClass, RegSet, Target};

/// A function to generate, and where its code goes.
pub(crate) struct Job<'a> {
    /// What optimisation and legalisation started from.
    pub source: &'a Function,
    pub target: Target,
    pub options: &'a Options,
    pub code: &'a mut Code,
}

pub(crate) struct Generator<B: Backend> {
    layout: Layout,
    split_exits: SplitExits,
    lowered: Lowered<B>,
    frame: Frame,
    assembly: Assembly<B>,
    // For the one pass.
    onepass: onepass::Buffers<B>,
    cfg: Cfg,
    loops: Loops,
    // For the other way.
    frequencies: Frequencies,
    wrap: Wrap,
    allocator: Allocator,
    emit: emit::Buffers,
}

impl<B: Backend> Default for Generator<B> {
    fn default() -> Self {
        let (layout, split_exits, lowered, frame, assembly, onepass, cfg, loops, allocator, emit) = Default::default();
        let (frequencies, wrap) = Default::default();
        Generator {
            layout,
            split_exits,
            lowered,
            frame,
            assembly,
            onepass,
            cfg,
            loops,
            frequencies,
            wrap,
            allocator,
            emit,
        }
    }
}

impl<B: Backend> Generator<B> {
    /// Generates `function` in one pass, and says whether it did. Above `-O0` it gives up where the allocator would do better.
    #[inline(never)]
    pub fn run_once(&mut self, function: &Function, uses: Option<&Uses>, job: &mut Job<'_>) -> Result<bool, Refusal> {
        let Generator { layout, split_exits, lowered, frame, assembly, onepass, cfg, loops, .. } = self;
        let (Job { source, target, options, .. }, is_plain) = (&*job, !job.options.optimises());
        if !layout.follow_builder(function) {
            cfg.compute(function);
            loops.compute(cfg);
            layout.compute(function, cfg, loops);
        }
        let wholes = Wholes::of(source, function, *target, split_exits);
        let subject = Subject { function, wholes, uses, layout, target: *target, options };
        assembly.start(*target, options);
        frame.start(function, *target, function.forms.has_vectors());
        if !OnePass::new(subject, lowered, frame, assembly, onepass).run(is_plain)? {
            return Ok(false);
        }
        // Only the allocator's way can put locals in the red zone.
        if !is_plain && frame.has_locals() && !frame.makes_calls && target.abi_spec().red_zone > 0 {
            return Ok(false);
        }
        // The one pass takes a value to live across every call that is laid out before its use, even one on another path.
        if !is_plain && !frame.saved.is_empty() && layout.order.len() > 1 {
            return Ok(false);
        }
        finish(assembly, frame, function, wholes, job).map(|()| true)
    }

    /// Generates a function that has no guards, with the register allocator.
    #[inline(never)]
    pub fn run(
        &mut self,
        Analysed { function, cfg, loops, uses }: Analysed<'_>,
        job: &mut Job<'_>,
    ) -> Result<(), Refusal> {
        let Generator { layout, split_exits, lowered, frame, assembly, frequencies, wrap, allocator, emit, .. } = self;
        let (target, options) = (job.target, job.options);
        layout.compute(function, cfg, loops);
        frequencies.compute(function, cfg, loops, &layout.nest);
        let wholes = Wholes::of(job.source, function, target, split_exits);
        Lowering::new(Subject { function, wholes, uses: Some(uses), layout, target, options }, lowered).run(
            cfg,
            loops,
            frequencies,
        )?;
        tracing::debug!(blocks = layout.order.len(), instructions = lowered.steps.len(), "lowered");

        let (code, mut registers) = (&lowered.code, B::registers(target));
        let uses_vectors = function.forms.has_vectors() && code.has_vectors();
        if uses_vectors {
            B::admit_vectors(&mut registers, function, target);
        }
        registers.rotates &= options.runs(Pass::Schedule);
        if function.signature.convention == Convention::Trace {
            registers.save_cost = 0.0;
        }
        let may_wrap = options.runs(Pass::ShrinkWrap)
            && registers.save_cost > 0.0
            && !uses_vectors
            && function.stack_limit().is_none();
        wrap.clear();
        if may_wrap {
            wrap.compute(code, &|block| likely_needs_frame(code, block));
        }
        let pool_base = allocate(lowered, &registers, wrap, allocator, B::pool_distance(target, options));
        let allocation = &allocator.allocation;
        if options.checks() {
            regalloc::check(code, &registers, allocation).map_err(|fault| Refusal {
                tag: 0,
                cause: format!("internal error: bad register allocation: {fault}"),
            })?;
        }
        frame.start(function, target, uses_vectors);
        let spill_area = frame.place_all(function, &mut lowered.needs, allocation.spill_bytes);
        let changed_pins =
            if target.pins() > 0 && function.may_change_pins() { target.pinned() } else { RegSet::EMPTY };
        let changed = allocation.used | pool_base.into_iter().collect() | changed_pins;
        frame.finish(function, &lowered.code, lowered.needs.outgoing_bytes, changed, false);
        tracing::debug!(spill_bytes = allocation.spill_bytes, frame_bytes = frame.size, "allocated");
        wrap.clear();
        // A frame that is probed takes CTR, which a loop may be using.
        if may_wrap && frame.size <= PROBE_INTERVAL {
            let code = &lowered.code;
            wrap.compute(code, &|block| needs_frame(code, allocation, frame.saved, block));
        }

        assembly.start(target, options);
        let allocated = Allocated { allocation, wrap, spill_area, pool_base };
        BlockEmitter::new(Emitter::new(function, frame, assembly), lowered, allocated, emit).run();
        finish(assembly, frame, function, wholes, job)
    }
}

/// A pool is busy if it is read this often for each run of the hottest block.
const BUSY_POOL: f32 = 0.3;

/// Allocates registers, and gives one to point at the constant pool if that saves more than it costs. Without one,
/// each access there takes `distance` more instructions.
fn allocate<B: Backend>(
    lowered: &Lowered<B>,
    registers: &Registers,
    wrap: &Wrap,
    allocator: &mut Allocator,
    distance: u8,
) -> Option<Reg> {
    let code = &lowered.code;
    allocator.run(code, registers, wrap);
    if distance == 0 || lowered.blocks.cases.is_empty() && !code.recipe_costs.iter().any(|cost| cost.is_pooled) {
        return None;
    }
    let accesses = allocator.allocation.pool_accesses(code) + lowered.tables().map(|table| table.1).sum::<f32>();
    let (distance, ints) = (f32::from(distance), registers.of_class(RegClass::Int));
    let (gain, unused) = ((accesses - 1.0) * distance - 1.0, ints - allocator.allocation.used);
    let hottest = || code.blocks.iter().map(|block| block.frequency).fold(0.0, f32::max);
    match (unused - registers.callee_saved).highest() {
        Some(reg) => Some(reg).filter(|_| gain > 0.0),
        None if gain <= registers.save_cost => None,
        None if !unused.is_empty() => unused.highest(),
        // Taking a register from the rest may cost spills, which only long sequences or a busy pool repay.
        None if distance < 3.0 && accesses < BUSY_POOL * hottest()
            || code.insts.iter().any(|inst| inst.clobbers == Clobbers::All)
            || registers.save_cost == 0.0 =>
        {
            None
        }
        None => {
            let base = (ints & registers.callee_saved).lowest()?;
            allocator.run(
                code,
                &Registers { allocatable: registers.allocatable - RegSet::of(base), ..*registers },
                wrap,
            );
            Some(base)
        }
    }
}

fn finish<B: Backend>(
    assembly: &mut Assembly<B>,
    frame: &Frame,
    function: &Function,
    wholes: Wholes<'_>,
    job: &mut Job<'_>,
) -> Result<(), Refusal> {
    assembly
        .finish(&function.tags, job.code)
        .map_err(|missing| Refusal { tag: missing.tag, cause: missing.to_string() })?;
    wholes.restore_exits(job.code);
    job.code.frame = (job.options.unwinds() && frame.makes_calls)
        .then(|| FrameLayout { size: frame.size, saves: frame.saves().collect() }.into());
    tracing::debug!(bytes = job.code.bytes.len(), "assembled");
    Ok(())
}
