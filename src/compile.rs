//! The pipeline, and the only place that chooses a back end.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::codegen::backend::Backend;
use crate::codegen::code::Code;
use crate::codegen::decoder::Decoder;
use crate::codegen::gate::Gate;
use crate::codegen::generate::{Generator, Job};
use crate::codegen::isa::Isa;
use crate::codegen::lower::Refusal;
use crate::lir::{BuildError, Convention, Function, Module, Type};
use crate::opt::{ClosedFunctions, Inliner, Linking, Optimiser, Routine};
use crate::options::{HAS_RUST_CLIENTS, OptLevel, Options, Pass};
use crate::ppc::{self, Ppc};
use crate::target::{Arch, Target};
use crate::x86::{self, X86};

/// Why a function could not be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} (in `{function}`, at tag {tag})")]
#[non_exhaustive]
pub struct CompileError {
    /// The function's name.
    pub function: String,
    /// The tag of the instruction at fault, which for LIR text is its line.
    pub tag: u64,
    /// What is wrong.
    pub cause: String,
}

/// A part of the compiler that an `only-` feature has left out of this build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotBuilt {
    /// The back end for this instruction set.
    #[error("this build of ppcjit has no back end for {0}")]
    BackEnd(Arch),
    /// This level.
    #[error("this build of ppcjit has level 0 alone, and so no level {0}")]
    Level(OptLevel),
}

impl NotBuilt {
    /// Checks that this build can compile for `target` at `level`.
    pub fn check(target: Target, level: OptLevel) -> Result<(), NotBuilt> {
        if !target.arch().is_built() {
            return Err(NotBuilt::BackEnd(target.arch()));
        }
        if level > OptLevel::HIGHEST { Err(NotBuilt::Level(level)) } else { Ok(()) }
    }
}

/// Compiles functions, keeping its working memory from one to the next.
///
/// ```
/// use ppcjit::{Compiler, Linking, Options, Target, lir};
///
/// let (mut compiler, source) = (Compiler::default(), ".begin same(d) d\n x = arg 0\n retd x\n.end");
/// for target in [Target::PPC32, Target::PPC64LE, Target::X86_64] {
///     let codes = compiler.compile_module(&lir::parse(source, target)?, Linking::Closed, target, &Options::default())?;
///     assert_eq!((codes[0].name(), codes[0].target()), ("same", target));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Compiler {
    optimiser: Optimiser,
    // Each array is empty if the build lacks the back end, whose code is then never linked.
    ppc: [Generator<Ppc>; (Arch::Ppc32.is_built() || Arch::Ppc64.is_built()) as usize],
    x86: [Generator<X86>; Arch::X86.is_built() as usize],
    exit_numbers: Vec<u32>,
}

impl Compiler {
    /// Compiles `function`. The result depends on the arguments alone.
    pub fn compile(&mut self, function: &Function, target: Target, options: &Options) -> Result<Code, CompileError> {
        let mut code = Code::default();
        self.compile_into(function, target, options, &mut code).map(|()| code)
    }

    /// The same in the memory that `code` has, which saves allocations. After an error, `code` is of no use.
    pub fn compile_into(
        &mut self,
        function: &Function,
        target: Target,
        options: &Options,
        code: &mut Code,
    ) -> Result<(), CompileError> {
        check_request(function, target, options)?;
        self.translate(function, Job { source: function, target, options, code })
    }

    /// Compiles each function of `module`, in its order. At `-O2` they may inline each other, so install them together.
    pub fn compile_module(
        &mut self,
        module: &Module,
        linking: Linking,
        target: Target,
        options: &Options,
    ) -> Result<Vec<Code>, CompileError> {
        module.functions.iter().try_for_each(|function| check_request(function, target, options))?;
        let mut inliner = options.runs(Pass::Inline).then(|| Inliner::new(module, linking));
        let closed = options.runs(Pass::SiblingCalls).then(|| ClosedFunctions::new(module));
        let compile = |function| {
            let (source, mut code) =
                (inliner.as_mut().map_or(function, |inliner| inliner.run(function)), Code::default());
            self.optimiser.set_module(closed.as_ref().map(|closed| (source, closed)));
            self.translate(function, Job { source, target, options, code: &mut code }).map(|()| code)
        };
        let codes = module.functions.iter().map(compile).collect();
        self.optimiser.set_module(None);
        codes
    }

    /// The job's source is the client's `function`, after any inlining.
    fn translate(&mut self, function: &Function, mut job: Job<'_>) -> Result<(), CompileError> {
        match (job.target.arch().is_power_pc(), self.ppc.first_mut(), self.x86.first_mut()) {
            (true, Some(ppc), _) => generate(&mut self.optimiser, ppc, &mut job),
            (false, _, Some(x86)) => generate(&mut self.optimiser, x86, &mut job),
            _ => unreachable!("the request was checked"),
        }
        .map_err(|Refusal { tag, cause }| CompileError { function: function.name().into(), tag, cause })?;
        let Job { source, code, options, .. } = job;
        code.name.clone_from(&source.name);
        code.signature.clone_from(&source.signature);
        code.callees.clear();
        code.callees.extend(source.callees.iter().cloned());
        code.removed_exits = Default::default();
        // Only `-O2` copies exits, so below it a site for each shows that none is gone.
        if code.exits.len() != function.exits.len() || options.level() == OptLevel::O2 {
            code.record_removed_exits(function, &mut self.exit_numbers);
        }
        Ok(())
    }
}

fn refusal(error: BuildError) -> Refusal {
    Refusal { tag: error.tag, cause: error.cause.to_string() }
}

fn generate<B: Backend>(
    optimiser: &mut Optimiser,
    generator: &mut Generator<B>,
    job: &mut Job<'_>,
) -> Result<(), Refusal> {
    let may_outline = job.options.runs(Pass::Outline) && Routine::may_suit(job.source);
    if may_outline && generate_with_routines(optimiser, generator, job)? {
        return Ok(());
    }
    generate_alone(optimiser, generator, job)
}

/// Says whether it did, which takes a routine that pays and calls that reach it.
#[inline(never)]
fn generate_with_routines<B: Backend>(
    optimiser: &mut Optimiser,
    generator: &mut Generator<B>,
    job: &mut Job<'_>,
) -> Result<bool, Refusal> {
    let Job { source, target, options, .. } = *job;
    let (mut routines, mut codes) = (Vec::new(), Vec::new());
    for routine in Optimiser::routines(source, target, B::REPERTOIRE, options) {
        // Unwinding can describe only one late prologue in a piece of code.
        let (source, options) = (&routine.body(target), &options.without(&[Pass::ShrinkWrap]));
        let mut code = Code { name: routine.name().into(), ..Code::default() };
        generate_alone(optimiser, generator, &mut Job { source, target, options, code: &mut code })?;
        if routine.pays(code.text().len(), options) {
            routines.push(routine);
            codes.push(code);
        }
    }
    if routines.is_empty() {
        return Ok(false);
    }
    let caller = optimiser.outline(source, &routines, target, options).map_err(refusal)?;
    generate_alone(optimiser, generator, &mut Job { source: &caller, target, options, code: job.code })?;
    let mut callees = caller.callees.ids().skip(source.callees.len()).zip(&codes);
    Ok(callees.all(|(callee, routine)| job.code.add_routine(callee, routine, isa(target), options).is_ok()))
}

#[inline(never)]
fn generate_alone<B: Backend>(
    optimiser: &mut Optimiser,
    generator: &mut Generator<B>,
    job: &mut Job<'_>,
) -> Result<(), Refusal> {
    let Job { source, target, options, .. } = *job;
    if !options.optimises() {
        let is_done = generator.run_once(
            optimiser.prepare(source, target, B::REPERTOIRE, options).map_err(refusal)?,
            None,
            job,
        )?;
        assert!(is_done, "at -O0 the one pass never gives up");
        return Ok(());
    }
    // With no loop and no spill, one pass does as well as the allocator, unless registers are as few as x86's.
    let is_easy = !source.has_back_edges && target.arch() != Arch::X86;
    if is_easy
        && options.level() == OptLevel::O1
        && generator.run_once(optimiser.prepare(source, target, B::REPERTOIRE, options).map_err(refusal)?, None, job)?
    {
        return Ok(());
    }
    let analysed = optimiser.run(source, target, B::REPERTOIRE, options).map_err(refusal)?;
    // A trace function has no register to save, which is where the allocator would choose better.
    let is_trace = source.signature.convention == Convention::Trace;
    if is_easy
        && is_trace
        && options.level() == OptLevel::O2
        && generator.run_once(analysed.function, Some(analysed.uses), job)?
    {
        return Ok(());
    }
    generator.run(analysed, job)
}

fn check_request(function: &Function, target: Target, options: &Options) -> Result<(), CompileError> {
    let cause = if let Err(lack) = NotBuilt::check(target, options.level()) {
        lack.to_string()
    } else if function.pointer != Type::pointer(target) {
        format!("the function was built for {}-bit pointers, which {target} lacks", function.pointer.bits())
    } else if let Some(needed) = function.attributes.as_ref().map(|it| it.pins).filter(|&needed| needed > target.pins())
    {
        format!("the function needs {needed} pinned registers, and the target has {}", target.pins())
    } else if !function.suits_byte_order_of(target) {
        format!("the function was built for a byte order that is not that of {target}")
    } else {
        return Ok(());
    };
    Err(CompileError { function: function.name().into(), tag: 0, cause })
}

/// Compiles one function with a fresh [`Compiler`].
///
/// ```
/// use ppcjit::{Options, Target, compile, lir};
///
/// let module = lir::parse("n = immi 42\nreti n", Target::PPC32)?;
/// let code = compile(&module.functions[0], Target::PPC32, &Options::default())?;
/// // `li r3,42` and `blr`
/// assert_eq!(code.bytes(), [0x38, 0x60, 0, 42, 0x4e, 0x80, 0, 0x20]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(function: &Function, target: Target, options: &Options) -> Result<Code, CompileError> {
    Compiler::default().compile(function, target, options)
}

// Each job on finished code has a function of its own, so that a program links only the jobs that it does.

/// A Rust client may install foreign code for any target, but a C session has only those that are built.
fn is_for_power_pc(target: Target) -> bool {
    target.arch().is_power_pc() || !HAS_RUST_CLIENTS && !Arch::X86.is_built()
}

/// How to place and patch the code of `target`.
pub(crate) fn isa(target: Target) -> &'static dyn Isa {
    if is_for_power_pc(target) { ppc::isa(target) } else { x86::isa(target) }
}

/// How to read the code of `target`.
pub(crate) fn decoder(target: Target) -> &'static dyn Decoder {
    if is_for_power_pc(target) { ppc::decoder(target) } else { x86::decoder(target) }
}

/// The code of `gate`, which may go anywhere.
pub(crate) fn gate(target: Target, gate: &Gate) -> Code {
    // On PowerPC the return address is in LR or in the caller's frame, by the convention, so no one rule finds it.
    let (bytes, unwinding) =
        if is_for_power_pc(target) { (ppc::gate(target, gate), Vec::new()) } else { x86::gate(target, gate) };
    Code { unwinding, ..Code::foreign("handler", target, Default::default(), bytes) }
}

/// Position-independent code that uses a global's cell as `usage` says. Each of its relocations is for the cell.
#[cfg(feature = "object")]
pub(crate) fn accessor(target: Target, usage: crate::lir::GlobalUse) -> Code {
    if target.arch().is_power_pc() { ppc::accessor(target, usage) } else { x86::accessor(target, usage) }
}

/// What the back end for `target` can do.
#[cfg(test)]
pub(crate) fn repertoire(target: Target) -> &'static crate::opt::Repertoire {
    if target.arch().is_power_pc() { Ppc::REPERTOIRE } else { X86::REPERTOIRE }
}
