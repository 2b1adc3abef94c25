//! Runs the specification's test scripts, whose files end in `.wast`.

use std::collections::HashMap;

use wast::core::{AbstractHeapType, HeapType, NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Id;
use wast::{QuoteWat, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

use super::{Engine, Error, ExternRef, Instance, Linker, Module, Result, Store, Val};
use crate::lir::Lanes;
use crate::report::Stats;

/// What the scripts import. Its functions print nothing.
const SPECTEST: &str = r#"(module
    (func (export "print"))
    (func (export "print_i32") (param i32))
    (func (export "print_i64") (param i64))
    (func (export "print_f32") (param f32))
    (func (export "print_f64") (param f64))
    (func (export "print_i32_f32") (param i32 f32))
    (func (export "print_f64_f64") (param f64 f64))
    (global (export "global_i32") i32 (i32.const 666))
    (global (export "global_i64") i64 (i64.const 666))
    (global (export "global_f32") f32 (f32.const 666.6))
    (global (export "global_f64") f64 (f64.const 666.6))
    (table (export "table") 10 20 funcref)
    (memory (export "memory") 1 2))"#;

/// How a script went.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The number of its directives that did as they said.
    pub passed: usize,
    /// The line of each other one, from 1, and what went wrong.
    pub failures: Vec<(usize, String)>,
    /// What it compiled and ran.
    pub stats: Stats,
}

/// Runs each directive of `script` in a new store. It fails only if the script cannot be parsed, or the store made.
pub fn run(engine: &Engine, script: &str) -> Result<Report> {
    let unparsed = |mut error: wast::Error| {
        error.set_text(script);
        Error::Text(error.to_string())
    };
    let mut lexer = Lexer::new(script);
    // The scripts test names in every alphabet.
    lexer.allow_confusing_unicode(true);
    let buffer = ParseBuffer::new_with_lexer(lexer).map_err(unparsed)?;
    let directives = parser::parse::<Wast<'_>>(&buffer).map_err(unparsed)?.directives;

    let (store, mut linker) = (Store::new(engine, ())?, Linker::new(engine));
    linker.allow_shadowing(true);
    let (latest, named, has_spectest) = Default::default();
    let (mut runner, mut report) = (Runner { engine, store, linker, latest, named, has_spectest }, Report::default());
    let line_ends = Vec::from_iter(script.match_indices('\n').map(|end| end.0));
    for directive in directives {
        let line = 1 + line_ends.partition_point(|&end| end < directive.span().offset());
        match runner.follow(directive) {
            Ok(()) => report.passed += 1,
            Err(cause) => report.failures.push((line, cause.to_string())),
        }
    }
    Ok(Report { stats: runner.store.stats(), ..report })
}

struct Runner<'a> {
    engine: &'a Engine,
    store: Store<()>,
    linker: Linker<()>,
    latest: Option<Instance>,
    named: HashMap<String, Instance>,
    has_spectest: bool,
}

impl Runner<'_> {
    fn follow(&mut self, directive: WastDirective<'_>) -> Result<()> {
        match directive {
            WastDirective::Module(module) => {
                let name = module.name();
                self.latest = None;
                let instance = self.instantiate(module)?;
                self.latest = Some(instance);
                self.named.extend(name.map(|name| (name.name().into(), instance)));
                Ok(())
            }
            WastDirective::ModuleDefinition(module) => self.define(module).map(drop),
            WastDirective::Register { name, module, .. } => {
                let instance = self.instance(module)?;
                self.linker.instance(&self.store, name, instance).map(drop)
            }
            WastDirective::Invoke(call) => self.invoke(call).map(drop),
            WastDirective::AssertReturn { exec, results, .. } => {
                let found = self.execute(exec)?;
                if found.len() == results.len()
                    && found.iter().zip(&results).all(|(value, result)| gives(value, result))
                {
                    return Ok(());
                }
                Err(Error::host(format!("expected {results:?}, but the result was {found:?}")))
            }
            WastDirective::AssertMalformed { module, message, .. }
            | WastDirective::AssertInvalid { module, message, .. } => {
                let is_refusal = |error: &Error| !matches!(error, Error::Engine(_));
                fails(self.define(module), message, is_refusal)
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                fails(self.instantiate(QuoteWat::Wat(module)), message, |error| matches!(error, Error::Link(_)))
            }
            WastDirective::AssertTrap { exec, message, .. } => traps(self.execute(exec), message),
            WastDirective::AssertExhaustion { call, message, .. } => traps(self.invoke(call), message),
            WastDirective::AssertException { exec, .. } => {
                fails(self.execute(exec), "an exception", |error| matches!(error, Error::Exception(_)))
            }
            _ => Err(Error::host("this directive belongs to a proposal that is not supported")),
        }
    }

    fn define(&self, mut module: QuoteWat<'_>) -> Result<Module> {
        Module::from_binary(self.engine, module.encode().map_err(|error| Error::Text(error.message()))?)
    }

    fn instantiate(&mut self, module: QuoteWat<'_>) -> Result<Instance> {
        let module = self.define(module)?;
        // Until it is needed, a script's own memory can be the store's first, which has code of its own.
        if !self.has_spectest && module.imports().any(|import| import.module() == "spectest") {
            let spectest = self.linker.instantiate(&mut self.store, &Module::new(self.engine, SPECTEST)?)?;
            self.linker.instance(&self.store, "spectest", spectest)?;
            self.has_spectest = true;
        }
        self.linker.instantiate(&mut self.store, &module)
    }

    fn instance(&self, name: Option<Id<'_>>) -> Result<Instance> {
        let found = name.map_or(self.latest, |name| self.named.get(name.name()).copied());
        found.ok_or_else(|| Error::host("there is no such instance"))
    }

    fn execute(&mut self, action: WastExecute<'_>) -> Result<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke(call),
            WastExecute::Wat(module) => self.instantiate(QuoteWat::Wat(module)).map(|_| Vec::new()),
            WastExecute::Get { module, global, .. } => {
                let found = self.instance(module)?.get_global(&self.store, global);
                let found = found.ok_or_else(|| Error::host(format!("no global is exported as `{global}`")))?;
                Ok(vec![found.get(&mut self.store)])
            }
        }
    }

    fn invoke(&mut self, WastInvoke { module, name, args, .. }: WastInvoke<'_>) -> Result<Vec<Val>> {
        let func = self.instance(module)?.get_func(&self.store, name);
        let func = func.ok_or_else(|| Error::host(format!("no function is exported as `{name}`")))?;
        let args = args.iter().map(|arg| value(arg).ok_or_else(|| Error::host(format!("{arg:?} is not supported"))));
        func.invoke(&mut self.store, &args.collect::<Result<Vec<_>>>()?)
    }
}

fn fails<T>(outcome: Result<T>, expected: &str, is_right: impl Fn(&Error) -> bool) -> Result<()> {
    match outcome {
        Err(error) if is_right(&error) => Ok(()),
        Err(error) => Err(Error::host(format!("expected \"{expected}\", but it failed with \"{error}\""))),
        Ok(_) => Err(Error::host(format!("expected \"{expected}\", but it succeeded"))),
    }
}

/// A script may cut a message short, or add an index to it.
fn traps<T>(outcome: Result<T>, expected: &str) -> Result<()> {
    let is_named =
        |found: String| !expected.is_empty() && (expected.starts_with(&found) || found.starts_with(expected));
    fails(outcome, expected, |error| error.trap().is_some_and(|trap| is_named(trap.to_string())))
}

fn null(ty: &HeapType<'_>) -> Option<Val> {
    match ty {
        HeapType::Abstract { ty: AbstractHeapType::Func, .. } => Some(Val::FuncRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => Some(Val::ExternRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Exn | AbstractHeapType::NoExn, .. } => Some(Val::ExnRef(None)),
        _ => None,
    }
}

fn value(arg: &WastArg<'_>) -> Option<Val> {
    let WastArg::Core(arg) = arg else { return None };
    Some(match *arg {
        WastArgCore::I32(x) => Val::I32(x),
        WastArgCore::I64(x) => Val::I64(x),
        WastArgCore::F32(x) => Val::F32(x.bits),
        WastArgCore::F64(x) => Val::F64(x.bits),
        WastArgCore::V128(ref x) => Val::V128(u128::from_le_bytes(x.to_le_bytes())),
        WastArgCore::RefNull(ref ty) => null(ty)?,
        WastArgCore::RefExtern(number) => Val::ExternRef(Some(ExternRef::new(number))),
        _ => return None,
    })
}

fn gives(value: &Val, expected: &WastRet<'_>) -> bool {
    matches!(expected, WastRet::Core(expected) if is_like(value, expected))
}

fn is_like(value: &Val, expected: &WastRetCore<'_>) -> bool {
    match (value, expected) {
        (Val::I32(x), WastRetCore::I32(y)) => x == y,
        (Val::I64(x), WastRetCore::I64(y)) => x == y,
        (&Val::F32(bits), WastRetCore::F32(pattern)) => is_float(bits.into(), 0x7fc0_0000, pattern, |x| x.bits.into()),
        (&Val::F64(bits), WastRetCore::F64(pattern)) => is_float(bits, 0x7ff8 << 48, pattern, |x| x.bits),
        (&Val::V128(bits), WastRetCore::V128(pattern)) => is_vector(bits, pattern),
        (_, WastRetCore::RefNull(Some(ty))) => null(ty).as_ref() == Some(value),
        (_, WastRetCore::RefNull(None)) => value.ty().is_ref() && *value == Val::default_for(value.ty()),
        (Val::ExternRef(Some(found)), WastRetCore::RefExtern(number)) => {
            number.is_none_or(|number| found.data().downcast_ref() == Some(&number))
        }
        (Val::FuncRef(Some(_)), WastRetCore::RefFunc(None)) => true,
        (_, WastRetCore::Either(choices)) => choices.iter().any(|choice| is_like(value, choice)),
        _ => false,
    }
}

fn is_vector(bits: u128, pattern: &V128Pattern) -> bool {
    let lane = |lanes: Lanes, index| lanes.get(bits, index);
    match *pattern {
        V128Pattern::I8x16(all) => (0..16).all(|at| lane(Lanes::I8, at) as i8 == all[at]),
        V128Pattern::I16x8(all) => (0..8).all(|at| lane(Lanes::I16, at) as i16 == all[at]),
        V128Pattern::I32x4(all) => (0..4).all(|at| lane(Lanes::I32, at) as i32 == all[at]),
        V128Pattern::I64x2(all) => (0..2).all(|at| lane(Lanes::I64, at) as i64 == all[at]),
        V128Pattern::F32x4(all) => {
            (0..4).all(|at| is_like(&Val::F32(lane(Lanes::F32, at) as u32), &WastRetCore::F32(all[at])))
        }
        V128Pattern::F64x2(all) => {
            (0..2).all(|at| is_like(&Val::F64(lane(Lanes::F64, at)), &WastRetCore::F64(all[at])))
        }
    }
}

/// `canonical` is the positive canonical NaN of the type that `bits` have.
fn is_float<T>(bits: u64, canonical: u64, pattern: &NanPattern<T>, bits_of: impl Fn(&T) -> u64) -> bool {
    match pattern {
        NanPattern::Value(expected) => bits == bits_of(expected),
        NanPattern::CanonicalNan => bits & !canonical.next_power_of_two() == canonical,
        NanPattern::ArithmeticNan => bits & canonical == canonical,
    }
}
