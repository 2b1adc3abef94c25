//! What must work for any module that the verifier has accepted.

use ppcjit::interp::Interpreter;
use ppcjit::js::{Flow, Translator};
use ppcjit::lir::{Datum, Module};
use ppcjit::object::ObjectWriter;
use ppcjit::target::Arch;
use ppcjit::{Compiler, Linking, OptLevel, Options, Target, report};

/// The one refusal that depends on the target, and so is not the verifier's.
const NO_ROOM_FOR_ARGUMENTS: &str = "bytes on the stack";

pub struct Setting {
    pub target: Target,
    pub folds: bool,
    options: Options,
    flow: Flow,
    output: Output,
}

/// One to an input, which keeps each run short.
#[derive(Clone, Copy)]
enum Output {
    Run,
    Text,
    Listing,
    Object,
    JavaScript,
}

/// Takes a choice out of `number`.
fn pick<T: Copy>(number: &mut usize, choices: &[T]) -> T {
    let choice = choices[*number % choices.len()];
    *number /= choices.len();
    choice
}

impl Setting {
    pub fn numbered(number: usize) -> Setting {
        // Scrambled, so that small numbers reach every choice.
        let n = &mut (number.wrapping_mul(0x9e37_79b9) >> 8);
        let arch = pick(n, Arch::ALL);
        let target = Target::new(arch).with_cpu(pick(n, arch.cpus())).unwrap().with_abi(pick(n, arch.abis())).unwrap();
        let options = Options::new(pick(n, &[OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O2])).checked();
        Setting {
            target,
            folds: pick(n, &[false, true]),
            options: pick(n, &[options, options.flushing_denormals()]),
            flow: pick(n, Flow::ALL),
            output: pick(n, &[Output::Run, Output::Text, Output::Listing, Output::Object, Output::JavaScript]),
        }
    }

    pub fn exercise(&self, module: &Module, source: Option<&str>) {
        let Setting { target, options, flow, .. } = *self;
        if let Err(error) = Compiler::default().compile_module(module, Linking::Closed, target, &options) {
            return assert!(error.cause.contains(NO_ROOM_FOR_ARGUMENTS), "{error}");
        }
        // These may refuse, as an object does for Darwin, but may not panic.
        match self.output {
            Output::Run => interpret(module, target),
            Output::Text => drop(module.to_string()),
            Output::Listing => drop(report::list(module, source, target, &options)),
            Output::Object => drop(ObjectWriter::new(target, options).write(module)),
            Output::JavaScript => {
                let translator = Translator::new().with_flow(flow).with_options(options);
                drop(translator.with_source(source.unwrap_or("")).module(module));
            }
        }
    }
}

fn interpret(module: &Module, target: Target) {
    let Some(last) = module.functions.last() else { return };
    let mut interpreter = Interpreter::new(module, target);
    interpreter.stop_when(|| true);
    let zeros = Vec::from_iter(last.signature().params().iter().map(|&ty| Datum::from_bits(ty, 0)));
    drop(interpreter.call(last.name(), &zeros, &mut String::new()));
}
