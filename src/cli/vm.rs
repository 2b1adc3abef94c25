//! The `vm` command, and `compare` of a script.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args};
use ppcjit::Pass;
use ppcjit::report::{self, Comparison, EngineKind};
use ppcjit::runtime::{Fault, Outcome};
use ppcjit::vm::{Error, Runner, Stats};
use serde_json::json;

use crate::args::{CompileArgs, RunArgs, conflict, named, one_of, seconds};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{self, print};

#[derive(Args)]
#[command(mut_arg("target", |arg| arg.help("The machine to emulate [default: none, and run natively]")))]
pub struct VmArgs {
    /// A JavaScript file, or `-` for standard input
    pub file: PathBuf,
    /// Whether to compile hot code
    #[arg(long, default_value = "on", action = ArgAction::Set)]
    #[arg(value_parser = PossibleValuesParser::new(["on", "off"]).map(|word| word == "on"))]
    jit: bool,
    /// Print the bytecode, and run nothing
    #[arg(long, conflicts_with_all = ["list", "stats"])]
    dump_bytecode: bool,
    /// Print each trace as it is compiled: source lines, bytecode, LIR and assembly
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    pub compile: CompileArgs,
    /// What runs the traces [default: native, or unicorn with `--target`]
    #[arg(long, value_parser = one_of!(EngineKind))]
    engine: Option<EngineKind>,
    /// Stop a script that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Record a loop, a function or an exit once it has been reached this often
    #[arg(long, value_name = "TIMES", value_parser = clap::value_parser!(u32).range(1..))]
    hotness: Option<u32>,
    /// Throw all traces away when they outgrow this
    #[arg(long, value_name = "BYTES", default_value = "16777216")]
    code_limit: u64,
    /// Use only the generic variant of each operation
    #[arg(long)]
    no_overloads: bool,
    /// Collect garbage at every allocation
    #[arg(long)]
    always_collect: bool,
}

impl VmArgs {
    fn runner(&self) -> Runner {
        let runner = Runner::new().with_jit(self.jit).with_options(self.compile.options()).with_timeout(self.timeout);
        let runner = runner.with_overloads(!self.no_overloads).collecting_always(self.always_collect);
        let runner = runner.with_code_limit(self.code_limit).listing(self.list).counting(self.compile.stats.is_some());
        let runner = self.hotness.into_iter().fold(runner, Runner::with_hotness);
        let engine = self.compile.engine_for_client(self.engine);
        engine.into_iter().fold(runner, |runner, engine| on_engine(runner, engine, &self.compile))
    }
}

fn on_engine(runner: Runner, engine: EngineKind, compile: &CompileArgs) -> Runner {
    match (engine, compile.target_on(engine)) {
        (EngineKind::Unicorn, target) => runner.emulating(target),
        (EngineKind::Native, _) => runner,
        _ => conflict("`--engine interp` is for LIR; `--jit off` only interprets a script"),
    }
}

pub fn vm(args: &VmArgs) -> Result<Status, Failure> {
    let (runner, input) = (args.runner(), Input::read(&args.file)?);
    if args.dump_bytecode {
        print(&runner.bytecode(&input.text).map_err(|error| failure(&input, error))?)?;
        return Ok(Status::Done);
    }
    let run = runner.run(&input.text, &mut io::stdout());
    let status = match run.outcome {
        Ok(()) => Status::Done,
        Err(Error::Host(error)) if error.kind() == io::ErrorKind::BrokenPipe => Status::Done,
        Err(error @ Error::Refused { .. }) => return Err(failure(&input, error)),
        Err(error) => failure(&input, error).report(),
    };
    if let Some(path) = &args.compile.stats {
        output::write(path, format_args!("{:#}\n", to_json(&run.stats)))?;
    }
    Ok(status)
}

/// Runs the script with each setting of `passes`.
pub fn compare(input: &Input, settings: &RunArgs, passes: &[Pass]) -> Result<Comparison, Failure> {
    let runner =
        on_engine(Runner::new().with_timeout(settings.timeout).counting(true), settings.engine, &settings.compile);
    report::compare_with(settings.target(), passes, |off, output| {
        let run = runner.clone().with_options(settings.compile.options().without(off)).run(&input.text, output);
        let outcome = match run.outcome {
            Ok(()) => Ok(Outcome::Return(None)),
            Err(Error::Interrupted) => Err(Fault::Timeout.into()),
            Err(error @ (Error::Refused { .. } | Error::Unsupported { .. } | Error::Host(_))) => {
                return Err(failure(input, error));
            }
            Err(error) => Err(Fault::Host(error.to_string()).into()),
        };
        Ok((outcome, run.stats.code))
    })
}

fn failure(input: &Input, error: Error) -> Failure {
    match error {
        Error::Refused { line, .. } | Error::Unsupported { line, .. } => {
            input.on_line(Status::BadInput, &error.to_string(), line)
        }
        Error::Uncaught { line, .. } => input.on_line(Status::Stopped, &error.to_string(), line),
        Error::Host(_) => input.rejected(&error),
        _ => Failure { status: Status::Stopped, ..input.rejected(&error) },
    }
}

fn to_json(stats: &Stats) -> serde_json::Value {
    let mut all = stats.code.to_json();
    for (name, figure) in [
        ("traces", json!(stats.traces)),
        ("exits", json!(stats.exits)),
        ("aborts", json!(stats.aborts)),
        ("flushes", json!(stats.flushes)),
        ("bytecodes", json!(stats.compiled + stats.interpreted)),
        ("compiled_share", json!(stats.compiled_share())),
        ("collections", json!(stats.collections)),
    ] {
        all[name] = figure;
    }
    all
}
