//! The small pieces of code that stand between a global's sites and what it holds.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::codegen::code::Code;
use crate::compile::compile;
use crate::jit::space::encode_pointer;
use crate::lir::{Access, Builder, Callee, Datum, Op, Signature, Type};
use crate::options::Options;
use crate::runtime::Fault;
use crate::target::Target;

/// Takes a call with the signature `called`, and calls the function at `address` with the arguments that it has
/// parameters for, and then `missing`.
pub(super) fn adapter(
    global: &str,
    called: &Signature,
    address: u64,
    defined: &Signature,
    missing: &[Datum],
    target: Target,
) -> Result<Code, Fault> {
    let build = |is_tail_call| {
        let mut b = Builder::new(&format!("adapter.{global}"), called.clone(), target);
        let (callee, mut args) = (b.declare(Callee::indirect(defined.clone())), Vec::from([b.address(address)]));
        let further = defined.further_results().count();
        args.extend((0..defined.stated_params().len() - missing.len()).map(|index| b.arg(index)));
        args.extend(missing.iter().map(|&default| b.constant(default)));
        if is_tail_call {
            b.tail_call(callee, &args);
        } else {
            let result = b.call(callee, &args);
            if further == 0 {
                b.ret(result);
            } else {
                let results = Vec::from_iter((0..=further).map(|index| b.result(index)));
                b.ret_all(&results);
            }
        }
        finish(b, target)
    };
    // It needs a frame only to change convention, or to pass more on the stack than it was given.
    build(true).or_else(|_| build(false))
}

/// Code with one callee and no instructions, which is therefore entered at that callee's veneer.
pub(super) fn relay(global: &str, called: &Signature, target: Target) -> Code {
    let callees = [Callee::global(global, called.clone())].into();
    Code { signature: called.clone(), callees, ..data(format!("relay.{global}"), Vec::new(), target) }
}

/// A global's word, where code can load it.
pub(super) fn copy(global: &str, word: u64, target: Target) -> Code {
    let mut bytes = Vec::new();
    encode_pointer(target, word, |pointer| bytes.extend(pointer));
    data(format!("word.{global}"), bytes, target)
}

/// Gives the word at `address`.
pub(super) fn reader(global: &str, address: u64, target: Target) -> Result<Code, Fault> {
    let pointer = Type::pointer(target);
    let mut b = Builder::new(&format!("get.{global}"), Signature::new(&[], Some(pointer)), target);
    let address = b.address(address);
    let word = b.load(Op::Load, pointer, address, Access::at(0).volatile());
    b.ret(word);
    finish(b, target)
}

fn finish(builder: Builder, target: Target) -> Result<Code, Fault> {
    let function = builder.finish().map_err(|error| Fault::Host(error.to_string()))?;
    compile(&function, target, &Options::default()).map_err(|error| Fault::Host(error.to_string()))
}

fn data(name: String, bytes: Vec<u8>, target: Target) -> Code {
    Code { text_len: 0, ..Code::foreign(&name, target, Signature::default(), bytes) }
}
