//! The operations that emulators and language engines need, against what Rust, gcc or a manual says of them.

mod atomic;
mod byte_order;
mod carry;
mod data;
mod fma;
mod precise;
mod rounding;
mod traps;
mod vectors;

use ppcjit::interp::Interpreter;
use ppcjit::jit::Jit;
use ppcjit::lir::{self, Datum, Module};
use ppcjit::runtime::{Fault, Memory, Outcome};
use ppcjit::{OptLevel, Options, Target};

use crate::machines::Machine;

/// Something that runs the functions of a module.
enum Engine<'a> {
    Interpreter(Box<Interpreter<'a>>),
    Jit(Box<Jit<'a>>),
}

impl Engine<'_> {
    fn call(&mut self, name: &str, args: &[Datum]) -> Result<Option<Datum>, Fault> {
        let outcome = match self {
            Engine::Interpreter(interpreter) => interpreter.call(name, args, &mut String::new()),
            Engine::Jit(jit) => jit.call_named(name, args),
        };
        match outcome.map_err(|error| error.cause)? {
            Outcome::Return(result) => Ok(result),
            other => panic!("`{name}` ended in {other:?}"),
        }
    }

    fn memory(&mut self) -> &mut dyn Memory {
        match self {
            Engine::Interpreter(interpreter) => interpreter.memory(),
            Engine::Jit(jit) => &mut **jit,
        }
    }

    /// A new block of guest memory that holds `bytes`.
    fn block(&mut self, bytes: &[u8]) -> Datum {
        let address = match self {
            Engine::Interpreter(interpreter) => interpreter.allocate(bytes.len() as u64),
            Engine::Jit(jit) => jit.allocate(bytes.len() as u64),
        };
        self.memory().write(address.unwrap(), bytes).unwrap();
        Datum::pointer(self.memory().target(), address.unwrap())
    }

    fn bytes<const N: usize>(&mut self, address: Datum) -> [u8; N] {
        let mut bytes = [0; N];
        self.memory().read(address.bits() as u64, &mut bytes).unwrap();
        bytes
    }
}

/// A `|` parts two lines.
fn parse(text: &str, target: Target) -> Module {
    lir::parse(&text.replace('|', "\n"), target).unwrap()
}

/// Gives `test` the interpreter with `text` as it prints, and then the machine at each level, each with a name.
fn on_every_engine(machine: Machine, text: &str, mut test: impl FnMut(&mut Engine<'_>, &str)) {
    let (target, module) = (machine.target(), parse(text, machine.target()));
    let printed = lir::parse(&module.to_string(), target).unwrap();
    test(&mut Engine::Interpreter(Interpreter::new(&printed, target).into()), "the interpreter");
    for &level in OptLevel::ALL {
        let mut jit = machine.jit();
        jit.install_module(&module, &Options::new(level).checked()).unwrap();
        test(&mut Engine::Jit(jit.into()), &format!("-O{level}"));
    }
}

/// The mnemonics of the last function of `text`, with a space between each two.
fn mnemonics(text: &str, target: Target, level: OptLevel) -> String {
    let mut jit = Jit::emulated(target).unwrap();
    let id = jit.install_module(&parse(text, target), &Options::new(level)).unwrap().pop().unwrap();
    let listing = jit.listing(id).unwrap().to_string();
    let is_hex = |word: &&str| word.len() >= 8 && word.trim_end_matches(':').chars().all(|c| c.is_ascii_hexdigit());
    let lines = listing.lines().map(str::split_whitespace).filter(|words| words.clone().take(2).any(|it| is_hex(&it)));
    Vec::from_iter(lines.filter_map(|words| words.skip(1).find(|word| !is_hex(word)))).join(" ")
}
