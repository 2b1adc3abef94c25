//! The `wasm` command, and running a module for `list` and `compare`.

mod reports;
mod scripts;
#[cfg_attr(not(unix), path = "no_system.rs")]
mod system;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use clap::Args;
use ppcjit::Options;
use ppcjit::report::EngineKind;
use ppcjit::wasm::{Config, Engine, Error, ExternType, Instance, Module, Store, Val, ValType};
pub use reports::{Choice, compare, list};
pub use scripts::{WastArgs, wast};

use self::reports::Printed;
use self::system::System;
use crate::args::{CompileArgs, conflict, named, one_of, seconds};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{print, write_stats};

#[derive(Args)]
#[command(mut_arg("target", |arg| arg.help("The machine to emulate [default: none, and run natively]")))]
pub struct MachineArgs {
    #[command(flatten)]
    pub compile: CompileArgs,
    /// What runs the code [default: native, or unicorn with `--target`]
    #[arg(long, value_parser = one_of!(EngineKind))]
    engine: Option<EngineKind>,
    /// Stop a call that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Args)]
pub struct WasmArgs {
    /// A module in the binary or the text format, or `-` for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub machine: MachineArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

/// What a module is run with.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a WebAssembly module")]
pub struct ProgramArgs {
    /// Call this export with the arguments as numbers, in place of `_start`, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Grant a folder, under its own name or another
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<String>,
    /// Grant an environment variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    /// Keep the memory within this size [default: all that it declares]
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u64>,
    /// Give calls this much stack [default: 8 MiB]
    #[arg(long, value_name = "BYTES")]
    max_stack: Option<usize>,
    /// Compile every function at the start, not each on its first call
    #[arg(long)]
    eager: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGUMENT")]
    args: Vec<OsString>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

impl MachineArgs {
    fn config(&self) -> Config {
        config(&self.compile, self.compile.engine_for_client(self.engine), self.timeout)
    }
}

fn config(compile: &CompileArgs, engine: Option<EngineKind>, timeout: Option<Duration>) -> Config {
    let mut config = Config::new();
    match engine.map(|engine| (engine, compile.target_on(engine))) {
        Some((EngineKind::Unicorn, target)) => _ = config.emulate(target),
        Some((EngineKind::Native, _)) | None => {}
        _ => conflict("`--engine interp` is for LIR; WebAssembly is always compiled"),
    }
    config.options(compile.options()).timeout(timeout).counting(compile.stats.is_some()).clone()
}

/// A valid module, and how to run it.
pub struct Program<'a> {
    input: &'a Input,
    module: Module,
    config: Config,
    args: &'a ProgramArgs,
}

/// A store with an instance in it, whose start function has not run.
struct Session {
    store: Store<System>,
    instance: Instance,
}

impl<'a> Program<'a> {
    fn new(input: &'a mut Input, mut config: Config, args: &'a ProgramArgs) -> Result<Program<'a>, Failure> {
        config.lazy(!args.eager).max_memory_size(args.max_memory.unwrap_or(u64::MAX));
        args.max_stack.into_iter().for_each(|bytes| _ = config.max_wasm_stack(bytes));
        let engine = Engine::new(&config);
        let module = match input.binary.take() {
            Some(binary) => Module::from_binary(&engine, binary),
            None => Module::new(&engine, &input.text),
        };
        Ok(Program { module: module.map_err(|error| failure(input, &error))?, input, config, args })
    }

    fn failure(&self, error: Error) -> Failure {
        failure(self.input, &error)
    }

    /// The program has this process's streams, unless it is to print to `printed`. With `stands_in`, a function that WASI
    /// lacks is an error only if it is called.
    fn prepare(&self, printed: Option<Printed>, options: Options, stands_in: bool) -> Result<Session, Failure> {
        let (engine, system) = (Engine::new(self.config.clone().options(options)), system::grant(self, printed)?);
        let instantiate = || {
            let (mut store, mut linker) = (Store::new(&engine, system)?, system::linker(&engine)?);
            if stands_in {
                linker.define_unknown_imports_as_traps(&self.module)?;
            }
            Ok(Session { instance: linker.prepare(&mut store, &self.module)?, store })
        };
        instantiate().map_err(|error| self.failure(error))
    }

    /// The export to call, and its arguments.
    fn entry(&self) -> anyhow::Result<(&str, Vec<Val>)> {
        let (file, name) = (&self.input.name, self.args.invoke.as_deref().unwrap_or("_start"));
        let Some(ExternType::Func(ty)) = self.module.get_export(name) else {
            let funcs = self.module.exports().filter(|export| matches!(export.ty(), ExternType::Func(_)));
            let others = Vec::from_iter(funcs.take(10).map(|export| format!("`{}`", export.name().escape_debug())));
            let help =
                if others.is_empty() { "".into() } else { format!("; `--invoke` can call {}", others.join(", ")) };
            return Err(anyhow!("{file}: no function is exported as `{name}`{help}"));
        };
        let args = if self.args.invoke.is_some() { &*self.args.args } else { &[] };
        if args.len() != ty.params().len() {
            return Err(anyhow!(
                "{file}: `{name}` has the type {ty}, and was given {} arguments after `--`",
                args.len()
            ));
        }
        let parse = |(arg, &ty): (&OsString, _)| {
            let wrong = || anyhow!("{file}: the argument `{}` of `{name}` is not of the type {ty}", arg.display());
            arg.to_str().and_then(|text| number(text, ty)).ok_or_else(wrong)
        };
        Ok((name, args.iter().zip(ty.params()).map(parse).collect::<anyhow::Result<_>>()?))
    }
}

/// An integer may be signed or unsigned, and decimal or hexadecimal. A vector is a hexadecimal number.
fn number(text: &str, ty: ValType) -> Option<Val> {
    let integer = || text.strip_prefix("0x").map_or(text.parse(), |digits| i128::from_str_radix(digits, 16)).ok();
    match ty {
        ValType::I32 => integer().filter(|x| (-1 << 31..1 << 32).contains(x)).map(|x| Val::I32(x as i32)),
        ValType::I64 => integer().filter(|x| (-1 << 63..1 << 64).contains(x)).map(|x| Val::I64(x as i64)),
        ValType::F32 => text.parse::<f32>().ok().map(Val::from),
        ValType::F64 => text.parse::<f64>().ok().map(Val::from),
        ValType::V128 => u128::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Val::V128),
        _ => (ty.is_ref() && text == "null").then(|| Val::default_for(ty)),
    }
}

impl Session {
    fn run(&mut self, (name, args): &(&str, Vec<Val>)) -> Result<Vec<Val>, Error> {
        let instance = self.instance.start(&mut self.store)?;
        // A WASI reactor is set up by this before any other call.
        let initialise = instance.get_typed_func::<(), ()>(&self.store, "_initialize").ok();
        initialise.filter(|_| *name != "_initialize").map(|func| func.call(&mut self.store, ())).transpose()?;
        instance.get_func(&self.store, name).expect("the module exports it").invoke(&mut self.store, args)
    }
}

fn failure(input: &Input, error: &Error) -> Failure {
    match error {
        Error::Trap(..) | Error::Exception(_) => Failure { status: Status::Stopped, ..input.rejected(error) },
        // The parser has no name for the file.
        Error::Text(message) => anyhow!("{}", message.replacen("<anon>", &input.name, 1)).into(),
        _ => input.rejected(error),
    }
}

/// A status that does not fit the system's 8 bits must still not look like success.
fn exit_status(status: i32) -> Status {
    Status::Exited(if status as u8 == 0 { (status != 0).into() } else { status as u8 })
}

pub fn wasm(args: &WasmArgs) -> Result<Status, Failure> {
    let (config, mut input) = (args.machine.config(), Input::read_any(&args.file)?);
    let program = Program::new(&mut input, config, &args.program)?;
    let entry = program.entry()?;
    let mut session = program.prepare(None, args.machine.compile.options(), false)?;
    let status = match session.run(&entry) {
        Ok(results) => results.iter().try_for_each(|result| print(&format!("{result}\n"))).map(|()| Status::Done)?,
        Err(Error::Exit(status)) => exit_status(status),
        Err(error) => program.failure(error).report(),
    };
    if let Some(path) = &args.machine.compile.stats {
        write_stats(path, &session.store.stats())?;
    }
    Ok(status)
}
