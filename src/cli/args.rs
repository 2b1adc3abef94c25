//! The command line's grammar.

use std::path::{Path, PathBuf};
use std::slice;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{ArgGroup, Args, CommandFactory, Parser};
use clap_complete::Shell;
use ppcjit::report::{EngineKind, Runner};
use ppcjit::target::{Abi, Arch, Cpu};
use ppcjit::{OptLevel, Options, Pass, Target, UnknownName};

use crate::fuzz::FuzzArgs;
use crate::js::JsArgs;
use crate::vm::VmArgs;
use crate::wasm::{Choice, ProgramArgs, WasmArgs, WastArgs};

/// A parser for one of the library's enums, whose help lists the names.
macro_rules! one_of {
    ($enum:ty) => {
        named::<$enum>(<$enum>::ALL.iter().map(|value| (value.name(), value.aliases())))
    };
}
pub(crate) use one_of;

/// The end of a command's help.
macro_rules! examples {
    ($($line:literal),+) => {
        concat!("Examples:", $("\n  ppcjit ", $line),+)
    };
}

/// Compiles LIR and WebAssembly to PowerPC or x86, and runs, lists or measures it.
#[derive(Parser)]
#[command(name = "ppcjit", version, after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
pub enum Command {
    /// Compile a program and run its `main`
    #[command(after_help = examples!("run loop.lir", "run loop.lir --target ppc64le --cpu power9 --stats stats.json"))]
    Run {
        /// A LIR file, or `-` for standard input
        file: PathBuf,
        #[command(flatten)]
        settings: RunArgs,
    },
    /// Show each LIR line with its machine code
    #[command(after_help = examples!("list loop.lir -O1 --profile", "list loop.lir --cpu 7450 --html loop.html"))]
    List(ListArgs),
    /// Run with the peepholes on, off, and each off alone, and fail if any result differs
    #[command(after_help = examples!("compare loop.lir --listing", "compare loop.lir --passes --json"))]
    Compare(CompareArgs),
    /// Write an ELF object, in which each fragment is a C function
    #[command(after_help = examples!("obj loop.lir --target ppc64le -o loop.o"))]
    Obj(ObjArgs),
    /// Print a program as JavaScript
    #[command(after_help = examples!("js loop.lir | node", "js loop.lir --module --flow loops > loop.mjs"))]
    Js(JsArgs),
    /// Run JavaScript on the tracing VM
    #[command(after_help = examples!("vm sieve.js", "vm sieve.js --target ppc32 --list --stats stats.json"))]
    Vm(VmArgs),
    /// Run a WebAssembly program in a sandbox, and exit with its status
    #[command(after_help = examples!("wasm gcd.wat --invoke gcd -- 84 18", "wasm gcd.wat --target ppc32 --invoke gcd -- 84 18"))]
    Wasm(WasmArgs),
    /// Run WebAssembly specification scripts
    #[command(after_help = examples!("wast remainder.wast", "wast remainder.wast --target ppc64le -O0"))]
    Wast(WastArgs),
    /// Print the Rust that is generated from a VM description
    #[command(after_help = examples!("icemaker abacus.vm > abacus.rs"))]
    Icemaker {
        /// A description, or `-` for standard input
        file: PathBuf,
    },
    /// Test random programs against the interpreter, and shrink the first that differs
    #[command(after_help = examples!("fuzz --seed 7 --count 100", "fuzz --target ppc32,ppc64 -O1 --count 100"))]
    Fuzz(FuzzArgs),
    /// Test one program as `fuzz` does
    #[command(after_help = examples!("replay loop.lir --target x86 --disable gvn"))]
    Replay {
        /// A LIR file, or `-` for standard input
        file: PathBuf,
        #[command(flatten)]
        settings: CompileArgs,
    },
    /// Print a script that completes this command in a shell
    #[command(after_help = examples!("completions bash > ppcjit.bash", "completions zsh > _ppcjit"))]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
}

const EXAMPLES: &str = examples!("run loop.lir", "list loop.lir --profile", "help run");
const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 bad input or differing results, 2 bad usage, 3 the program faulted, trapped or timed out.";

#[derive(Args)]
#[command(group = ArgGroup::new("runs").multiple(true))]
pub struct ListArgs {
    /// A LIR file, a WebAssembly module, or `-` for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub compile: CompileArgs,
    /// Run the program, and show each instruction's executions, modelled cycles and stalls
    #[arg(long, group = "runs")]
    pub profile: bool,
    /// Run the program, and write the listing as a web page with its profile and each peephole's effect
    #[arg(long, value_name = "OUT.html", group = "runs")]
    pub html: Option<PathBuf>,
    /// Stop a run that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "runs")]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub program: ProgramArgs,
}

#[derive(Args)]
pub struct CompareArgs {
    /// LIR files, WebAssembly modules, scripts whose names end in `.js`, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub settings: RunArgs,
    /// Do so for every optional pass of the level, not just the peepholes
    #[arg(long)]
    pub passes: bool,
    /// Print JSON rather than tables
    #[arg(long)]
    pub json: bool,
    /// Also show the code with all on and all off, side by side
    #[arg(long, conflicts_with = "json")]
    pub listing: bool,
    /// Also write a web page with the chart, the profile and both listings
    #[arg(long, value_name = "OUT.html")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub program: ProgramArgs,
}

#[derive(Args)]
pub struct ObjArgs {
    /// A LIR file, or `-` for standard input
    pub file: PathBuf,
    /// The object file to write
    #[arg(short, long, value_name = "X.o")]
    pub output: PathBuf,
    /// Include `main`, which is otherwise left for C to define
    #[arg(long)]
    pub with_main: bool,
    /// Make shorter 32-bit code, which links only into an executable with a fixed address
    #[arg(long)]
    pub no_pic: bool,
    #[command(flatten)]
    pub compile: CompileArgs,
}

#[derive(Args)]
pub struct CompileArgs {
    /// The instruction set [default: ppc32, or the host's on the native engine]
    #[arg(long, value_parser = one_of!(Arch))]
    target: Option<Arch>,
    /// The processor to compile for [default: 750 on ppc32, 970 on ppc64, power8 on ppc64le]
    #[arg(long, value_parser = one_of!(Cpu))]
    cpu: Option<Cpu>,
    /// The calling convention [default: elfv1 on ppc64, elfv2 on ppc64le, else sysv]
    #[arg(long, value_parser = one_of!(Abi))]
    abi: Option<Abi>,
    /// 0 translates plainly; 1 folds, shares, promotes slots and runs the peepholes; 2 optimises whole fragments
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = one_of!(OptLevel))]
    level: OptLevel,
    /// Turn off swap, hint, strength and short-branch
    #[arg(long)]
    no_peephole: bool,
    /// Turn off these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = one_of!(Pass))]
    disable: Vec<Pass>,
    /// Use AltiVec for float4 on the 7400, 7450 and 970, where denormals may then count as zero
    #[arg(long)]
    flush_denormals: bool,
    /// Compile for a machine with no operating system to mend unaligned floating-point accesses
    #[arg(long)]
    no_os: bool,
    /// Set aside this many pinned registers, for `getpinp` and `setpinp`
    #[arg(long, value_name = "N", default_value_t = 0)]
    pins: usize,
    /// Write code size, compile time and, after a run, executed instructions and modelled cycles to this file
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub compile: CompileArgs,
    /// What runs the program
    #[arg(long, default_value = default_engine().name(), value_parser = one_of!(EngineKind))]
    pub engine: EngineKind,
    /// Stop a program that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

impl Command {
    /// The files that it reads, and those that it writes.
    pub fn files(&self) -> (&[PathBuf], impl Iterator<Item = &Path>) {
        let (inputs, compile, other) = match self {
            Command::Run { file, settings } => (slice::from_ref(file), Some(&settings.compile), None),
            Command::List(args) => (slice::from_ref(&args.file), Some(&args.compile), args.html.as_deref()),
            Command::Compare(args) => (&*args.files, Some(&args.settings.compile), args.html.as_deref()),
            Command::Obj(args) => (slice::from_ref(&args.file), Some(&args.compile), Some(&*args.output)),
            Command::Vm(args) => (slice::from_ref(&args.file), Some(&args.compile), None),
            Command::Wasm(args) => (slice::from_ref(&args.file), Some(&args.machine.compile), None),
            Command::Wast(args) => (&*args.files, Some(&args.machine.compile), None),
            Command::Replay { file, settings } => (slice::from_ref(file), Some(settings), None),
            // `fuzz` reads no file, and the others write none.
            Command::Fuzz(_) | Command::Js(_) | Command::Icemaker { .. } | Command::Completions { .. } => {
                (&[][..], None, None)
            }
        };
        (inputs, other.into_iter().chain(compile.and_then(|compile| compile.stats.as_deref())))
    }
}

/// The emulator if it is built in, or else the best engine that this host has.
pub fn default_engine() -> EngineKind {
    match Target::host() {
        _ if cfg!(feature = "unicorn") => EngineKind::Unicorn,
        Some(_) => EngineKind::Native,
        None => EngineKind::Interp,
    }
}

/// Ends the process with a usage error if this build has no emulator for `purpose`.
pub fn require_emulator(purpose: impl std::fmt::Display) {
    if !cfg!(feature = "unicorn") {
        conflict(format!("{purpose} needs Unicorn, and this ppcjit was built without the `unicorn` feature"));
    }
}

impl RunArgs {
    pub fn target(&self) -> Target {
        self.compile.target_on(self.engine)
    }

    pub fn runner(&self) -> Runner {
        #[allow(unsafe_code, reason = "`--engine native` runs the user's program natively")]
        // SAFETY: the user has chosen to run the file on the host, as with any program.
        let runner = unsafe { Runner::new(self.target(), self.compile.options()).trusting() };
        runner.on(self.engine).with_timeout(self.timeout).counting(self.compile.stats.is_some())
    }
}

impl CompileArgs {
    /// Ends the process with a usage error if the CPU or the ABI does not suit the instruction set.
    pub fn target(&self) -> Target {
        self.target_or(Target::default())
    }

    /// The same if `engine` cannot run the target.
    pub fn target_on(&self, engine: EngineKind) -> Target {
        if engine == EngineKind::Unicorn {
            require_emulator("`--engine unicorn`");
        }
        if engine != EngineKind::Native {
            return self.target();
        }
        let Some(host) = Target::host() else { conflict("`--engine native` needs x86-64 or PowerPC Linux") };
        match self.target {
            Some(arch) if arch != host.arch() => {
                require_emulator(format_args!("running {arch} code on this {} host", host.arch()));
                conflict(format!("`--engine native` runs {} code here, not {arch}", host.arch()))
            }
            _ => self.target_or(host),
        }
    }

    /// For a script or a module: the engine that was `chosen`, or else an emulator if a machine is named.
    pub fn engine_for_client(&self, chosen: Option<EngineKind>) -> Option<EngineKind> {
        let names_a_machine = self.target.is_some() || self.cpu.is_some() || self.abi.is_some();
        chosen.or(names_a_machine.then_some(if cfg!(feature = "unicorn") {
            EngineKind::Unicorn
        } else {
            EngineKind::Native
        }))
    }

    fn target_or(&self, default: Target) -> Target {
        let target = self.target.filter(|&arch| arch != default.arch()).map_or(default, Target::new);
        let target = if self.no_os { target.without_os() } else { target };
        let target = target.with_pins(self.pins).unwrap_or_else(|error| conflict(error));
        let target = self.abi.map_or(Ok(target), |abi| target.with_abi(abi)).unwrap_or_else(|error| conflict(error));
        self.cpu.map_or(Ok(target), |cpu| target.with_cpu(cpu)).unwrap_or_else(|error| conflict(error))
    }

    pub fn options(&self) -> Options {
        let peepholes = if self.no_peephole { Pass::PEEPHOLES } else { &[] };
        let options = Options::new(self.level).without(peepholes).without(&self.disable);
        if self.flush_denormals { options.flushing_denormals() } else { options }
    }
}

/// Ends the process with a usage error if options for a module have been given with `file`, which is none.
pub fn refuse_module_options(file: &str, choice: &Choice, program: &ProgramArgs) {
    if *choice != Choice::default() || *program != ProgramArgs::default() {
        conflict(format!("{file} is not a WebAssembly module, and some options are only for one"));
    }
}

/// Ends the process as clap does for options that do not go together.
pub fn conflict(cause: impl std::fmt::Display) -> ! {
    Command::command().error(ErrorKind::ArgumentConflict, cause).exit()
}

/// Each of the `names` comes with its aliases.
pub fn named<T>(
    names: impl Iterator<Item = (&'static str, &'static [&'static str])>,
) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownName> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names.map(|(name, aliases)| PossibleValue::new(name).aliases(aliases)))
        .try_map(|name| name.parse::<T>())
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a positive number of seconds")
}
