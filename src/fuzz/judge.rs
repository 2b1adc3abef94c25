//! Runs a program in the interpreter and as compiled code, and compares the two.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::error::Error;
use core::fmt;
use core::time::Duration;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::config::{Config, Mode};
use super::node::Node;
use super::program::ADDRESS_OF;
use super::script;
use crate::interp::Interpreter;
use crate::jit::Jit;
use crate::js::{Flow, Translator};
use crate::lir::{self, Datum, Module, Signature, Type};
use crate::report::EngineKind;
use crate::runtime::{Fault, Outcome, RunError};
use crate::target::Endian;
use crate::{Code, Compiler, Linking, OptLevel, Pass, Target};

/// A generated program takes about a thousandth of this.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// An engine keeps all the code and memory that it is given, so it is replaced after this many programs.
const PROGRAMS_PER_ENGINE: u32 = 200;
const PROGRAMS_PER_NODE: u32 = 300;
/// Optimised code may take this many times the bytes of `-O0`'s.
const MAX_GROWTH: usize = 3;
/// `-O2` may execute this share more than `-O1`, and so many instructions. Short loops do not repay what is set up for them.
const MAX_SLOWING: (f64, f64) = (0.25, 200.0);

/// Where a program went wrong. Shrinking keeps to one stage, so as not to slip from one fault to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It does not parse, or the interpreter cannot finish it.
    Reference,
    Compile,
    Run(EngineKind),
    Node(Flow),
    /// It is right, but far larger or slower than at a lower level.
    Cliff,
}

#[derive(Clone, Debug)]
pub(super) struct Mismatch {
    pub stage: Stage,
    pub detail: String,
}

/// Keeps its compiler and engines from one program to the next.
#[derive(Default)]
pub(super) struct Judge {
    compiler: Compiler,
    machines: HashMap<(Target, EngineKind), Machine>,
    node: Option<Node>,
    /// The latest program for each word size and byte order, since several targets may have the same.
    references: HashMap<(Type, Endian), Reference>,
}

/// A program through the plain builder, and what it does in the interpreter.
struct Reference {
    text: String,
    module: Rc<Module>,
    transcript: String,
}

/// A program as one configuration builds and compiles it.
#[derive(Default)]
pub(super) struct Compiled {
    module: Rc<Module>,
    pub codes: Vec<Code>,
    pub cliff: Option<Mismatch>,
}

impl Judge {
    /// Gives the code, if it behaves as the interpreter does.
    pub fn check(&mut self, text: &str, config: &Config) -> Result<Compiled, Mismatch> {
        match self.check_once(text, config) {
            // The limit is on the clock, which a busy host can run down.
            Err(mismatch) if mismatch.detail.contains(&Fault::Timeout.to_string()) => self.check_once(text, config),
            verdict => verdict,
        }
    }

    /// What is wrong with a program, or else its cliff.
    pub fn complaint(&mut self, text: &str, config: &Config) -> Option<Mismatch> {
        self.check(text, config).map_or_else(Some, |compiled| compiled.cliff)
    }

    fn check_once(&mut self, text: &str, config: &Config) -> Result<Compiled, Mismatch> {
        let target = config.target;
        let (module, expected) = self.stage(Stage::Reference, |judge| judge.reference(text, target))?;
        if config.javascript {
            let check = |&flow| self.check_in_node(flow, text, config, &expected);
            return Flow::ALL.iter().try_for_each(check).map(|()| Compiled::default());
        }
        let mut compiled = self.stage(Stage::Compile, |judge| {
            let is_plain = config.mode == Mode::Plain;
            let module = if is_plain { module.clone() } else { build(text, target, config.mode)?.into() };
            let codes = judge.compiler.compile_module(&module, Linking::Closed, target, &config.options())?;
            Ok(Compiled { module, codes, cliff: None })
        })?;
        self.stage(Stage::Run(config.engine()), |judge| {
            let found = judge.machine(target, config.engine())?.run(&compiled.codes, &module)?;
            Ok(first_difference(&expected, &found).map_or(Ok(()), Err)?)
        })?;
        if config.checked && config.disabled.is_empty() && config.level > OptLevel::O0 {
            let cliff = self.stage(Stage::Compile, |judge| judge.find_cliff(&module, &compiled, config))?;
            compiled.cliff = cliff.map(|detail| Mismatch { stage: Stage::Cliff, detail });
        }
        Ok(compiled)
    }

    /// Holds the code's size to `-O0`'s, and where the machine can count, what `-O2` executes to what `-O1` does.
    fn find_cliff(
        &mut self,
        module: &Module,
        compiled: &Compiled,
        config: &Config,
    ) -> Result<Option<String>, Box<dyn Error>> {
        let mut compile = |level| {
            let options = Config { level, checked: false, ..config.clone() }.options();
            self.compiler.compile_module(module, Linking::Closed, config.target, &options)
        };
        let own = if config.mode == Mode::Plain { &compiled.codes } else { &compile(config.level)? };
        let size = |codes: &[Code]| codes.iter().map(|code| code.bytes().len()).sum::<usize>();
        let (least, bytes) = (size(&compile(OptLevel::O0)?), size(own));
        if bytes > MAX_GROWTH * least {
            return Ok(Some(format!("it takes {bytes} bytes, and {least} at -O0")));
        }
        if config.level == OptLevel::O2 && config.engine() == EngineKind::Unicorn {
            let (lower, machine) = (compile(OptLevel::O1)?, self.machine(config.target, EngineKind::Unicorn)?);
            let (least, executed) = (machine.count(&lower, module)?, machine.count(own, module)?);
            if executed as f64 > least as f64 * (1.0 + MAX_SLOWING.0) + MAX_SLOWING.1 {
                return Ok(Some(format!("it executes {executed} instructions, and {least} at -O1")));
            }
        }
        Ok(None)
    }

    fn reference(&mut self, text: &str, target: Target) -> Result<(Rc<Module>, String), Box<dyn Error>> {
        let key = (Type::pointer(target), target.endian());
        if self.references.get(&key).is_none_or(|known| known.text != text) {
            let module = build(text, target, Mode::Plain)?;
            let transcript = interpret(&module, target)?;
            self.references.insert(key, Reference { text: text.into(), module: module.into(), transcript });
        }
        Ok((self.references[&key].module.clone(), self.references[&key].transcript.clone()))
    }

    fn check_in_node(&mut self, flow: Flow, text: &str, config: &Config, expected: &str) -> Result<(), Mismatch> {
        self.stage(Stage::Node(flow), |judge| {
            let translator = Translator::new().with_flow(flow).with_options(config.options()).with_memory(128);
            let module = translator.with_source(text).module(&build(text, config.target, config.mode)?)?;
            let node = judge.node.take().filter(|node| node.programs < PROGRAMS_PER_NODE);
            let found = judge.node.insert(node.map_or_else(Node::start, Ok)?).run(&module, 10 * TIME_LIMIT)?;
            Ok(first_difference(expected, &found).map_or(Ok(()), Err)?)
        })
    }

    /// Whether a program compiles to other code without `pass` than it did with it.
    pub fn fires(
        &mut self,
        pass: Pass,
        Compiled { module, codes, .. }: &Compiled,
        config: &Config,
    ) -> Result<bool, Mismatch> {
        self.stage(Stage::Compile, |judge| {
            let options = config.options().without(&[pass]);
            let others = judge.compiler.compile_module(module, Linking::Closed, config.target, &options)?;
            Ok(others.iter().map(Code::bytes).ne(codes.iter().map(Code::bytes)))
        })
    }

    /// Makes an error or a panic into a mismatch.
    fn stage<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&mut Judge) -> Result<T, Box<dyn Error>>,
    ) -> Result<T, Mismatch> {
        let detail = match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) => error.to_string(),
            Err(panic) => format!("panic: {}", panic_message(panic.as_ref())),
        };
        if stage != Stage::Reference {
            *self = Judge::default();
        }
        Err(Mismatch { stage, detail })
    }

    fn machine(&mut self, target: Target, engine: EngineKind) -> Result<&mut Machine, Box<dyn Error>> {
        self.machines.retain(|_, machine| machine.programs < PROGRAMS_PER_ENGINE);
        Ok(match self.machines.entry((target, engine)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Machine::new(target, engine)?),
        })
    }
}

fn build(text: &str, target: Target, mode: Mode) -> Result<Module, Box<dyn Error>> {
    match mode {
        _ if script::is_script(text) => script::build(text, target, mode),
        Mode::Plain => Ok(lir::parse(text, target)?),
        Mode::Folding | Mode::Quick => Ok(lir::parse_simplified(text, target)?),
    }
}

struct Machine {
    jit: Jit<'static>,
    output: Output,
    programs: u32,
}

#[derive(Clone, Default)]
struct Output(Rc<RefCell<String>>);

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().write_str(text)
    }
}

impl Machine {
    fn new(target: Target, engine: EngineKind) -> Result<Machine, Box<dyn Error>> {
        #[allow(unsafe_code, reason = "it runs code natively")]
        let mut jit = if engine == EngineKind::Native {
            // SAFETY: a generated program touches only its own slots and blocks, and `replay`'s caller vouches for any other.
            unsafe { Jit::native_with_pins(target.pins()) }?
        } else {
            Jit::emulated(target)?
        };
        let output = Output::default();
        jit.set_output(output.clone());
        jit.set_timeout(Some(TIME_LIMIT));
        jit.define(ADDRESS_OF, address_of_signature(target), move |jit, args| {
            Ok(address_of(args, target, |name| jit.address(jit.find(name)?))?)
        })?;
        Ok(Machine { jit, output, programs: 0 })
    }

    fn run(&mut self, codes: &[Code], module: &Module) -> Result<String, Box<dyn Error>> {
        self.programs += 1;
        self.jit.install_unit(codes, &module.links)?;
        self.jit.put_globals(&module.globals)?;
        let outcome = self.jit.call_named("main", &[]);
        Ok(transcript(self.output.0.take(), outcome))
    }

    /// The instructions that a run executes.
    fn count(&mut self, codes: &[Code], module: &Module) -> Result<u64, Box<dyn Error>> {
        if self.jit.counters().is_none() {
            self.jit.start_counting()?;
        }
        let executed = |jit: &Jit<'_>| jit.counters().map_or(0, |counters| counters.instructions);
        let before = executed(&self.jit);
        self.run(codes, module)?;
        Ok(executed(&self.jit) - before)
    }
}

fn interpret(module: &Module, target: Target) -> Result<String, RunError> {
    let (mut interpreter, mut output, start) = (Interpreter::new(module, target), String::new(), Instant::now());
    let names = module.functions.iter().map(|function| function.name());
    let addresses: BTreeMap<_, _> = names.map(|name| (name, interpreter.address_of(name))).collect();
    interpreter.define(ADDRESS_OF, address_of_signature(target), move |_, args| {
        address_of(args, target, |name| *addresses.get(name)?)
    });
    interpreter.stop_when(move || start.elapsed() > TIME_LIMIT);
    match interpreter.call("main", &[], &mut output) {
        Err(error) if !matches!(error.cause, Fault::Trap(_)) => Err(error),
        outcome => Ok(transcript(output, outcome)),
    }
}

fn address_of_signature(target: Target) -> Signature {
    Signature::new(&[Type::I32], Some(Type::pointer(target)))
}

fn address_of(args: &[Datum], target: Target, find: impl Fn(&str) -> Option<u64>) -> Result<Option<Datum>, Fault> {
    let name = format!("f{}", args[0].bits());
    Ok(Some(Datum::pointer(target, find(&name).ok_or(Fault::UnknownFunction(name))?)))
}

/// What a program printed, and then how it ended.
fn transcript(mut output: String, outcome: Result<Outcome, RunError>) -> String {
    if let Ok(Outcome::Exit { values, .. }) = &outcome {
        output.extend(values.iter().map(|value| format!("the exit passes {value:?}\n")));
    }
    output + &outcome.map_or_else(|error| error.cause.to_string(), |outcome| outcome.result_line().unwrap_or_default())
}

fn first_difference(expected: &str, found: &str) -> Option<String> {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.lines().chain(["the end of the output"])
    }
    let (line, (expected, found)) = (1..).zip(lines(expected).zip(lines(found))).find(|(_, (a, b))| a != b)?;
    Some(format!("line {line} of the output is `{found}`, but the interpreter's is `{expected}`"))
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
