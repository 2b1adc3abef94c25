//! What the options grant a program, through WASI.

use std::path::Path;

use anyhow::Context;
use ppcjit::wasm::{Engine, Linker, Result, wasi};

use super::{Printed, Program};

pub type System = wasi::WasiCtx;

pub fn grant(program: &Program<'_>, printed: Option<Printed>) -> anyhow::Result<System> {
    let mut system = System::new();
    match printed {
        Some(printed) => system.stdout(printed.clone()).stderr(printed),
        None => system.inherit_stdio(),
    };
    // The folders of the host's path are not the program's to know.
    system.arg(Path::new(&program.input.name).file_name().unwrap_or_default());
    program.args.args.iter().for_each(|arg| _ = system.arg(arg));
    program.args.env.iter().for_each(|(name, value)| _ = system.env(name, value));
    for dir in &program.args.dir {
        let (host, guest) = dir.split_once("::").unwrap_or((dir, dir));
        system.preopened_dir(host, guest).with_context(|| format!("cannot open the folder {host}"))?;
    }
    Ok(system)
}

pub fn linker(engine: &Engine) -> Result<Linker<System>> {
    let mut linker = Linker::new(engine);
    wasi::add_to_linker(&mut linker, |system| system).map(|()| linker)
}
