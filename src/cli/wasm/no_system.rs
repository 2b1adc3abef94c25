//! In place of `system.rs` where there is no WASI. Only a module that imports nothing can run.

use ppcjit::wasm::{Engine, Linker, Result};

use super::{Printed, Program};

pub struct System;

pub fn grant(program: &Program<'_>, _: Option<Printed>) -> anyhow::Result<System> {
    anyhow::ensure!(program.args.dir.is_empty() && program.args.env.is_empty(), "WASI needs a Unix host");
    Ok(System)
}

pub fn linker(engine: &Engine) -> Result<Linker<System>> {
    Ok(Linker::new(engine))
}
