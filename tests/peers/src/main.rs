//! Builds the same functions with ppcjit, Cranelift and sljit, and times the compilers and their code.

mod clock;
mod compile_time;
mod cranelift;
mod kernels;
mod ours;
mod run_time;
mod script;
mod sljit;
#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../../bench/table.rs"]
mod table;

use ppcjit::Code;
use script::Script;

/// A compiler at one setting, with its working memory.
trait Peer {
    /// From the first instruction to finished bytes. This is what is timed.
    fn compile(&mut self, program: &[Script]);

    /// The same, made ready to install.
    fn codes(&mut self, program: &[Script]) -> Vec<Code>;
}

/// What a compiler made of a step.
#[derive(Clone, Copy)]
enum Made<Value, Variable, Block> {
    Nothing,
    Value(Value),
    Variable(Variable),
    Block(Block),
}

impl<Value, Variable, Block> Made<Value, Variable, Block> {
    fn value(self) -> Value {
        if let Made::Value(value) = self { value } else { panic!("the step has no value") }
    }

    fn variable(self) -> Variable {
        if let Made::Variable(variable) = self { variable } else { panic!("the step is no variable") }
    }

    fn block(self) -> Block {
        if let Made::Block(block) = self { block } else { panic!("the step is no label") }
    }
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("compile-time") => compile_time::report(),
        Some("run-time") => run_time::report(),
        None => {
            compile_time::report();
            run_time::report();
        }
        Some(unknown) => {
            eprintln!("there is no section `{unknown}`; choose from compile-time, run-time");
            std::process::exit(2);
        }
    }
}
