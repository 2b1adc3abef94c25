//! Reading finished x86 code, with iced-x86.

use alloc::string::String;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, Instruction, InstructionInfoFactory, InstructionInfoOptions,
    IntelFormatter, MemorySizeOptions, OpAccess, OpKind,
};

use crate::codegen::isa::{Class, Disassembly};

fn decode(bits: u32, bytes: &[u8], address: u64) -> Option<Instruction> {
    Some(Decoder::with_ip(bits, bytes, address, DecoderOptions::NONE).decode()).filter(|inst| !inst.is_invalid())
}

/// Intel syntax, with numbers as the rest of a listing has them.
fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_rip_relative_addresses(true);
    options.set_memory_size_options(MemorySizeOptions::Default);
    formatter
}

pub(super) fn disassemble(bits: u32, bytes: &[u8], address: u64) -> Option<Disassembly> {
    let inst = decode(bits, bytes, address)?;
    let target = matches!(inst.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
    let target = target.then(|| inst.near_branch_target());
    let (mut formatter, mut text) = (formatter(), String::new());
    formatter.options_mut().set_small_hex_numbers_in_decimal(target.is_none());
    formatter.format(&inst, &mut text);
    Some(Disassembly { len: inst.len() as u32, text, target })
}

/// The stack accesses of `push`, `pop`, `call` and `ret` count like any other.
pub(super) fn classify(bits: u32, bytes: &[u8]) -> Option<Class> {
    use OpAccess::{CondRead, CondWrite, Read, ReadCondWrite, ReadWrite, Write};
    let inst = decode(bits, bytes, 0)?;
    let mut factory = InstructionInfoFactory::new();
    let memory = factory.info_options(&inst, InstructionInfoOptions::NO_REGISTER_USAGE).used_memory();
    Some(Class {
        len: inst.len() as u32,
        loads: memory.iter().any(|used| matches!(used.access(), Read | CondRead | ReadWrite | ReadCondWrite)),
        stores: memory.iter().any(|used| matches!(used.access(), Write | CondWrite | ReadWrite | ReadCondWrite)),
        branches: !matches!(inst.flow_control(), FlowControl::Next | FlowControl::Exception | FlowControl::Interrupt),
    })
}
