//! The stages from legal LIR to bytes, in order.

use alloc::format;
use alloc::string::ToString;

use super::assembly::Assembly;
use super::backend::Backend;
use super::code::Code;
use super::emit::{self, Emitter};
use super::frame::Frame;
use super::layout::Layout;
use super::lower::{Lowered, Lowering, Refusal};
use super::regalloc::{self, Allocator};
use super::wholes::{SplitExits, Wholes};
use crate::lir::Function;
use crate::lir::cfg::Analysed;
use crate::options::{Options, Pass};
use crate::target::Target;

pub(crate) struct Generator<B: Backend> {
    shared: Shared,
    lowered: Lowered<B>,
    assembly: Assembly<B>,
}

#[derive(Default)]
struct Shared {
    layout: Layout,
    split_exits: SplitExits,
    allocator: Allocator,
    frame: Frame,
    emit: emit::Buffers,
}

impl<B: Backend> Default for Generator<B> {
    fn default() -> Self {
        Generator { shared: Shared::default(), lowered: Lowered::default(), assembly: Assembly::default() }
    }
}

impl<B: Backend> Generator<B> {
    /// Generates `function`, which is what optimisation and legalisation made of `source`.
    pub fn run(
        &mut self,
        source: &Function,
        Analysed { function, cfg, loops, uses }: Analysed<'_>,
        target: Target,
        options: &Options,
    ) -> Result<Code, Refusal> {
        let Generator { shared: Shared { layout, split_exits, allocator, frame, emit }, lowered, assembly } = self;
        layout.compute(function, cfg, loops);
        let wholes = Wholes::of(source, target, split_exits);
        Lowering::new(function, &wholes, target, options, uses, layout, lowered).run(cfg, loops)?;
        tracing::debug!(blocks = layout.order.len(), instructions = lowered.actions.len(), "lowered");

        let mut registers = B::registers(target);
        registers.rotates &= options.runs(Pass::Schedule);
        let allocation = allocator.run(&lowered.code, &registers);
        if options.check {
            regalloc::check(&lowered.code, &registers, allocation).map_err(|fault| Refusal {
                tag: 0,
                cause: format!("internal error: bad register allocation: {fault}"),
            })?;
        }
        frame.lay_out(function, target, &mut lowered.needs, allocation);
        tracing::debug!(spill_bytes = allocation.spill_bytes, frame_bytes = frame.size, "allocated");

        assembly.start(target, options);
        Emitter::new(function, lowered, allocation, frame, emit, assembly).run();
        let mut code = assembly
            .finish(&source.name, source.signature.clone(), source.callees.iter().cloned().collect())
            .map_err(|missing| Refusal { tag: missing.tag, cause: missing.to_string() })?;
        wholes.restore_exits(&mut code);
        tracing::debug!(bytes = code.bytes.len(), "assembled");
        Ok(code)
    }
}
