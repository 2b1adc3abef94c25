//! Compiles and runs a module in one call, on any engine.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;
use std::time::Instant;

use crate::codegen::code::Code;
use crate::compile::{CompileError, Compiler};
use crate::interp::Interpreter;
use crate::jit::InstallError;
use crate::lir::{Datum, Function, Module};
use crate::named::named;
use crate::opt::Linking;
use crate::options::Options;
use crate::runtime::{Counters, Fault, Outcome, RunError};
use crate::target::Target;
use crate::timing::InstructionProfile;

/// What each instruction cost, by its function's index in the module and its offset in that function.
pub(crate) type Costs = BTreeMap<(usize, u32), InstructionProfile>;

named! {
    /// What runs a program.
    pub enum EngineKind("engine") {
        /// Compiled code on an emulated CPU. It needs the `unicorn` feature.
        Unicorn = "unicorn",
        /// Compiled code on the host's CPU, for [`Target::host`] alone. It needs the `native` feature, and a
        /// [`Runner`] uses it only after [`Runner::trusting`].
        Native = "native",
        /// The reference interpreter, with the target's word size and byte order.
        Interp = "interp",
    }
}

/// Why a program could not be started or compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The module has no function of this name.
    #[error("there is no fragment `{0}` to run")]
    NoEntry(String),
    /// A function did not compile.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// The code could not be installed or linked.
    #[error(transparent)]
    Install(#[from] InstallError),
    /// The engine could not be made.
    #[error(transparent)]
    Engine(#[from] Fault),
    /// The native engine was chosen without [`Runner::trusting`].
    #[error("the native engine is no sandbox, so it runs only what `Runner::trusting` has vouched for")]
    Untrusted,
    /// The program printed more than a comparison keeps, which is this many bytes.
    #[error("the program printed more than {0} bytes, which is too much to compare")]
    TooMuchOutput(usize),
}

/// The figures of a run. The interpreter has only `lir_instructions`, and the others are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// What was executed, if it was counted.
    pub executed: Option<Counters>,
    /// Modelled, not measured: if it was counted, and the CPU has a [timing model](crate::timing).
    pub cycles: Option<u64>,
    /// The size of the instructions and their constants, without veneers.
    pub code_bytes: u64,
    /// The time from LIR in memory to relocatable code.
    pub compile_ns: u64,
    /// The size of the program that was compiled.
    pub lir_instructions: u64,
}

impl Stats {
    fn of_source(module: &Module) -> Stats {
        let lir_instructions = module.functions.iter().map(Function::instruction_count).sum::<usize>() as u64;
        Stats { lir_instructions, ..Stats::default() }
    }

    /// Each figure that was measured, with its name.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let executed = self.executed.map(|counts| {
            let Counters { instructions, loads, stores, branches } = counts;
            [("instructions", instructions), ("loads", loads), ("stores", stores), ("branches", branches)]
        });
        executed.into_iter().flatten().chain(self.cycles.map(|cycles| ("cycles", cycles))).chain([
            ("code_bytes", self.code_bytes),
            ("compile_ns", self.compile_ns),
            ("lir_instructions", self.lir_instructions),
        ])
    }

    /// An object of its [`fields`](Self::fields).
    #[cfg(feature = "cli")]
    pub fn to_json(&self) -> serde_json::Value {
        self.fields().collect()
    }
}

/// A program that was started.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// How it ended.
    pub outcome: Result<Outcome, RunError>,
    /// What it cost, up to that point.
    pub stats: Stats,
}

impl Run {
    /// A run that a client has made by itself.
    pub fn new(outcome: Result<Outcome, RunError>, stats: Stats) -> Run {
        Run { outcome, stats }
    }

    /// How the program ended, in words.
    pub fn ending(&self) -> String {
        match &self.outcome {
            Ok(outcome) => outcome.result_line().unwrap_or_else(|| "no result".into()),
            Err(error) => error.to_string(),
        }
    }
}

/// How to run a module.
///
/// ```
/// use ppcjit::report::{EngineKind, Runner};
/// use ppcjit::{Options, Target, lir};
///
/// let module = lir::parse("n = immi 42\ncallv printi cdecl n\nreti n", Target::PPC32)?;
/// let mut printed = String::new();
/// let run = Runner::new(Target::PPC32, Options::default()).on(EngineKind::Interp).run(&module, &mut printed)?;
/// assert_eq!(printed, "42\n");
/// assert_eq!(run.outcome?.result_line().unwrap(), "Output is: 42");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Runner {
    pub(crate) target: Target,
    pub(crate) options: Options,
    engine: EngineKind,
    is_trusting: bool,
    timeout: Option<Duration>,
    #[cfg_attr(not(feature = "jit"), expect(dead_code, reason = "only the emulator counts"))]
    counts: bool,
    entry: String,
    args: Option<Vec<Datum>>,
}

impl Runner {
    /// Runs `main` under Unicorn, with zero for any parameter, no time limit and no counting.
    pub fn new(target: Target, options: Options) -> Runner {
        let (engine, is_trusting) = (EngineKind::Unicorn, false);
        Runner { target, options, engine, is_trusting, timeout: None, counts: false, entry: "main".into(), args: None }
    }

    /// Uses `engine`.
    #[must_use]
    pub fn on(self, engine: EngineKind) -> Runner {
        Runner { engine, ..self }
    }

    /// Allows [`EngineKind::Native`].
    ///
    /// # Safety
    /// Each module that this runner or a clone of it runs natively must meet the terms of `Jit::native`.
    #[must_use]
    #[allow(unsafe_code, reason = "generated code can reach the whole process")]
    pub unsafe fn trusting(self) -> Runner {
        Runner { is_trusting: true, ..self }
    }

    /// Stops a program that runs for longer than `limit`.
    #[must_use]
    pub fn with_timeout(self, limit: impl Into<Option<Duration>>) -> Runner {
        Runner { timeout: limit.into(), ..self }
    }

    /// Sets whether to fill in [`Stats::executed`], which slows the run. Only the emulator counts.
    #[must_use]
    pub fn counting(self, counts: bool) -> Runner {
        Runner { counts, ..self }
    }

    /// Calls the function `name` with `args`.
    #[must_use]
    pub fn calling(self, name: &str, args: &[Datum]) -> Runner {
        Runner { entry: name.into(), args: Some(args.into()), ..self }
    }

    /// Runs `module`. What it prints goes to `output` at once, and [`Outcome::result_line`] is left to the caller.
    pub fn run(&self, module: &Module, output: &mut dyn fmt::Write) -> Result<Run, SetupError> {
        self.run_noting(module, output, None)
    }

    /// Also fills in `costs`, if cycles are modelled.
    pub(crate) fn run_noting(
        &self,
        module: &Module,
        output: &mut dyn fmt::Write,
        costs: Option<&mut Costs>,
    ) -> Result<Run, SetupError> {
        let entry = module.function(&self.entry).ok_or_else(|| SetupError::NoEntry(self.entry.clone()))?;
        let zeros = || entry.signature().params().iter().map(|&ty| Datum::from_bits(ty, 0)).collect();
        let args = self.args.clone().unwrap_or_else(zeros);
        let mut stats = Stats::of_source(module);
        let outcome = match self.engine {
            EngineKind::Interp => self.interpret(module, &args, output),
            EngineKind::Native if !self.is_trusting => return Err(SetupError::Untrusted),
            EngineKind::Unicorn | EngineKind::Native => self.execute(module, &args, output, &mut stats, costs)?,
        };
        Ok(Run { outcome, stats })
    }

    /// Only compiles `module`, as [`Linking::Closed`], and gives the figures that need no run.
    pub fn compile(&self, module: &Module) -> Result<(Vec<Code>, Stats), CompileError> {
        let (mut compiler, start) = (Compiler::default(), Instant::now());
        let codes = compiler.compile_module(module, Linking::Closed, self.target, &self.options)?;
        let compile_ns = start.elapsed().as_nanos() as u64;
        let code_bytes = codes.iter().map(|code| code.bytes().len() as u64).sum();
        Ok((codes, Stats { code_bytes, compile_ns, ..Stats::of_source(module) }))
    }

    fn interpret(&self, module: &Module, args: &[Datum], output: &mut dyn fmt::Write) -> Result<Outcome, RunError> {
        let mut interpreter = Interpreter::new(module, self.target);
        if let Some(limit) = self.timeout {
            let start = Instant::now();
            interpreter.stop_when(move || start.elapsed() >= limit);
        }
        interpreter.call(&self.entry, args, output)
    }

    #[cfg(feature = "jit")]
    fn execute(
        &self,
        module: &Module,
        args: &[Datum],
        output: &mut dyn fmt::Write,
        stats: &mut Stats,
        costs: Option<&mut Costs>,
    ) -> Result<Result<Outcome, RunError>, SetupError> {
        use crate::jit::Jit;

        let is_native = self.engine == EngineKind::Native;
        #[allow(unsafe_code, reason = "it runs code natively")]
        let mut jit = if is_native {
            // SAFETY: the caller of `trusting` has vouched for the module.
            unsafe { Jit::native_with_pins(self.target.pins()) }?
        } else {
            Jit::emulated(self.target)?
        };
        let codes;
        (codes, *stats) = self.compile(module)?;
        jit.set_output(output);
        jit.set_timeout(self.timeout);
        let ids = jit.install_linked(codes, &module.links)?;
        jit.put_globals(&module.globals)?;
        if self.counts && !is_native {
            jit.start_modelling()?;
        }
        let outcome = jit.call_named(&self.entry, args);
        (stats.executed, stats.cycles) = (jit.counters(), jit.cycles());
        if let Some(costs) = costs {
            let indices = hashbrown::HashMap::<_, usize>::from_iter(ids.into_iter().zip(0..));
            costs.extend(jit.profile().into_iter().flatten().filter_map(|cost| {
                let site = jit.locate(cost.address)?;
                Some(((*indices.get(&site.fragment)?, site.offset), cost))
            }));
        }
        Ok(outcome)
    }

    #[cfg(not(feature = "jit"))]
    fn execute<T>(
        &self,
        _: &Module,
        _: &[Datum],
        _: &mut dyn fmt::Write,
        _: &mut Stats,
        _: Option<&mut Costs>,
    ) -> Result<T, SetupError> {
        Err(Fault::Host(alloc::format!("this build lacks the `{}` feature", self.engine)).into())
    }
}
