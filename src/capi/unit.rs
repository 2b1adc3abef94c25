//! Functions on their way from LIR to the code cache.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::ffi::c_char;
use core::mem;

use super::data::{array, give, optional};
use super::draft::{Draft, UNLIMITED};
use super::handle::{self, FunctionHandle, SessionHandle, UnitHandle};
use super::machine::on_code;
use super::registry::{with_session, with_state};
use super::state::{Compiled, Parsed, State, Unit};
use super::status::{Fallible, Status, stale};
use crate::lir::{self, Module};
use crate::{Compiler, Linking, Options, Target};

fn compile_module(compiler: &mut Compiler, module: Module, target: Target, options: &Options) -> Fallible<Compiled> {
    let codes = compiler.compile_module(&module, Linking::Open, target, options)?;
    Ok(Compiled { codes, links: module.links, globals: module.globals })
}

impl State {
    /// Where `unit` is among the units that are not being built, or else where it would go.
    #[inline]
    fn position(&self, unit: UnitHandle) -> Result<usize, usize> {
        match self.units.last() {
            None => Err(0),
            Some(last) if last.0 == unit => Ok(self.units.len() - 1),
            Some(_) => self.units.binary_search_by_key(&unit, |entry| entry.0),
        }
    }

    /// Compiles `unit` unless that has been tried, and gives its position.
    pub(super) fn compile(&mut self, unit: UnitHandle) -> Fallible<usize> {
        if self.heap_limit.is_some() {
            self.afford_compiling(unit)?;
        }
        let index = match self.position(unit) {
            Ok(index) if matches!(self.units[index].1, Unit::Parsed(_)) => return Ok(self.compile_parsed(index)),
            Ok(index) => return Ok(index),
            Err(index) => index,
        };
        let mut draft = self.take_draft(unit)?;
        let compiled =
            draft.compile(&mut self.compiler, &self.options).map_or_else(Unit::Failed, |()| Unit::Built(draft));
        self.units.insert(index, (unit, compiled));
        Ok(index)
    }

    #[cold]
    fn compile_parsed(&mut self, index: usize) -> usize {
        let unit = &mut self.units[index].1;
        if let Unit::Parsed(parsed) = mem::replace(unit, Unit::Failed(stale("unit"))) {
            let Parsed { module, target, compile, .. } = *parsed;
            let largest = module.functions.iter().map(|function| function.instruction_count()).max();
            let compiled = compile(&mut self.compiler, module, target, &self.options);
            *unit = compiled.map_or_else(Unit::Failed, |compiled| Unit::Compiled(compiled.into()));
            self.trim_after(largest.unwrap_or(0));
        }
        index
    }

    fn take_draft(&mut self, unit: UnitHandle) -> Fallible<Box<Draft>> {
        let is_found = self.drafts.find(unit).is_some();
        is_found.then(|| self.drafts.pop()).flatten().ok_or_else(|| stale("unit"))
    }

    /// After a failure the unit stays, so that the client can make room and try again.
    fn install(&mut self, unit: UnitHandle) -> Fallible<FunctionHandle> {
        let index = self.compile(unit)?;
        if self.heap_limit.is_some() {
            self.afford_installing(index)?;
        }
        let last = match &self.units[index].1 {
            Unit::Built(draft) => Some(on_code!(self.machine, |code| code.install(&draft.code))?),
            Unit::Compiled(compiled) => on_code!(self.machine, |code| {
                let ids = code.install_unit(&compiled.codes, &compiled.links)?;
                code.put_globals(&compiled.globals).inspect_err(|_| _ = code.free_all(&ids))?;
                ids.last().copied()
            }),
            failed => return failed.codes().map(|_| 0),
        };
        self.discard(index);
        Ok(last.map_or(0, |id| handle::of_function(self.handle, id)))
    }

    #[inline]
    pub(super) fn discard(&mut self, index: usize) {
        if let Unit::Built(draft) = self.units.remove(index).1 {
            let instructions = draft.instructions;
            if draft.is_reusable() {
                self.spare = Some(draft);
            }
            self.trim_after(instructions);
        }
    }
}

/// Makes a unit from `length` bytes of LIR text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_parse(
    session: SessionHandle,
    text: *const c_char,
    length: usize,
    unit: *mut UnitHandle,
) -> Status {
    // SAFETY: the client's promise.
    with_session(session, |state| unsafe {
        give(unit, 0);
        let (text, target) = (array(text.cast(), length, "text")?, state.target);
        let heap = Module::heap_bound(text);
        state.afford(heap)?;
        let (module, handle) = (lir::parse(&String::from_utf8_lossy(text), target)?, state.new_unit_handle()?);
        state.units.push((handle, Unit::Parsed(Parsed { module, target, compile: compile_module, heap }.into())));
        give(unit, handle);
        Ok(())
    })
}

/// Makes a unit of one function, for the `ppcjit_lir_` calls to fill. A signature is as in LIR text: "(i p) d".
/// If `name` is null or empty the function has none, which costs less, and nothing can call it by name.
///
/// Those calls give no status. After a mistake they give 0, and compiling the unit reports the first one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_build(
    session: SessionHandle,
    name: *const c_char,
    signature: *const c_char,
    unit: *mut UnitHandle,
) -> Status {
    // SAFETY: the client's promise.
    with_session(session, |state| unsafe {
        give(unit, 0);
        let (name, handle) = (optional(name, "name")?, state.new_unit_handle()?);
        let steps = if state.heap_limit.is_some() { state.afford_draft()? } else { UNLIMITED };
        let spare = state.spare.take().filter(|draft| draft.target == state.target);
        let mut draft = spare.unwrap_or_else(|| Draft::new(state.target));
        draft.begin(handle, name, signature, state.options.level())?;
        draft.allow(steps);
        state.drafts.push(draft);
        give(unit, handle);
        Ok(())
    })
}

/// Compiles a unit, unless that has been done, and gives the number of its functions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_compile(unit: UnitHandle, count: *mut usize) -> Status {
    // SAFETY: the client's promise.
    with_state(unit, |state| unsafe {
        let index = state.compile(unit)?;
        state.units[index].1.codes().map(|codes| give(count, codes.len()))
    })
}

/// Compiles a unit, and gives the bytes of its function number `index` before relocation. They last as the unit does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_bytes(
    unit: UnitHandle,
    index: usize,
    bytes: *mut *const u8,
    length: *mut usize,
) -> Status {
    with_state(unit, |state| {
        let position = state.compile(unit)?;
        let code = state.units[position].1.codes()?.get(index);
        let code = code.ok_or_else(|| Status::Misuse.because(format!("the unit has no function {index}")))?;
        // SAFETY: the client's promise.
        unsafe {
            give(bytes, code.bytes().as_ptr());
            give(length, code.bytes().len());
        }
        Ok(())
    })
}

/// Compiles and installs a unit, with its `.patch` and `.global` lines, and gives its last function. That ends the
/// unit. After a failure the unit remains, to be tried again or discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ppcjit_install(unit: UnitHandle, function: *mut FunctionHandle) -> Status {
    // SAFETY: the client's promise.
    with_state(unit, |state| unsafe {
        give(function, 0);
        state.install(unit).map(|last| give(function, last))
    })
}

/// Ends a unit without installing it.
#[unsafe(no_mangle)]
pub extern "C" fn ppcjit_discard(unit: UnitHandle) -> Status {
    with_state(unit, |state| match state.position(unit) {
        Ok(index) => {
            state.discard(index);
            Ok(())
        }
        Err(_) => state.take_draft(unit).map(drop),
    })
}
