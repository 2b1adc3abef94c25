//! The `js` command.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use ppcjit::js::{self, Flow, Translator};
use ppcjit::{OptLevel, Options, Pass};

use crate::args::{named, one_of};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::print;

#[derive(Args)]
pub struct JsArgs {
    /// A LIR file, or `-` for standard input
    file: PathBuf,
    /// How jumps are expressed
    #[arg(long, default_value = "structured", value_parser = one_of!(Flow))]
    flow: Flow,
    /// Print an ES module that exports the fragments, rather than a script that runs `main`
    #[arg(long)]
    module: bool,
    /// 0 translates plainly; 1 folds, shares and promotes slots; 2 optimises whole fragments
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = one_of!(OptLevel))]
    level: OptLevel,
    /// Turn off these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = one_of!(Pass))]
    disable: Vec<Pass>,
    /// The size of the program's memory
    #[arg(long, value_name = "MIB", default_value = "512")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Translator::MAX_MEBIBYTES)))]
    memory: u32,
}

pub fn js(args: &JsArgs) -> Result<Status, Failure> {
    let input = Input::read(&args.file)?;
    let (module, options) = (input.parse(js::TARGET)?, Options::new(args.level).without(&args.disable));
    let translator =
        Translator::new().with_flow(args.flow).with_options(options).with_memory(args.memory).with_source(&input.text);
    let text = if args.module { translator.module(&module) } else { translator.script(&module) };
    print(&text.map_err(|error| anyhow!("{}: {error}", input.name))?)?;
    Ok(Status::Done)
}
