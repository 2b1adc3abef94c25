//! Reading finished x86 code, with iced-x86.

use alloc::boxed::Box;
use alloc::string::String;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, Instruction, InstructionInfoFactory, InstructionInfoOptions,
    IntelFormatter, Mnemonic, OpAccess, OpKind, SymbolResolver, SymbolResult,
};

use super::encoder::ADDRESS_SIZE_PREFIX;
use super::table::{Form, Immediate, Opcode, Prefix};
use crate::codegen::decoder::{Class, Disassembly};

fn decode(bits: u32, bytes: &[u8], address: u64) -> Option<Instruction> {
    Some(Decoder::with_ip(bits, bytes, address, DecoderOptions::NONE).decode()).filter(|inst| !inst.is_invalid())
}

/// Intel syntax, with numbers as the rest of a listing has them.
fn formatter(symbols: Option<Box<dyn SymbolResolver>>) -> IntelFormatter {
    let mut formatter = IntelFormatter::with_options(symbols, None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_rip_relative_addresses(true);
    formatter
}

pub(super) fn disassemble(bits: u32, bytes: &[u8], address: u64) -> Option<Disassembly> {
    let inst = decode(bits, bytes, address)?;
    let target = matches!(inst.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
    let target = target.then(|| inst.near_branch_target());
    let (mut formatter, mut text) = (formatter(None), String::new());
    formatter.options_mut().set_small_hex_numbers_in_decimal(target.is_none());
    // Else a `nop` with a prefix is shown as `xchg ax,ax`.
    if inst.mnemonic() == Mnemonic::Nop {
        text.push_str("nop")
    } else {
        formatter.format(&inst, &mut text)
    }
    let is_padding = matches!(inst.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
    Some(Disassembly { len: inst.len() as u32, text, target, is_padding })
}

/// Gives the address of a memory operand a name.
struct Named(String);

impl SymbolResolver for Named {
    fn symbol(
        &mut self,
        inst: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        (inst.op_kind(operand?) == OpKind::Memory).then(|| SymbolResult::with_str(address, &self.0))
    }
}

pub(super) fn disassemble_naming(bits: u32, bytes: &[u8], name: &str) -> Option<String> {
    let inst = decode(bits, bytes, 0).filter(|inst| inst.op_kinds().any(|kind| kind == OpKind::Memory))?;
    let mut text = String::new();
    formatter(Some(Box::new(Named(name.into())))).format(&inst, &mut text);
    Some(text)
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

/// The row of the table that each instruction of `text` came from. Padding has none.
pub(super) fn opcodes(bits: u32, text: &[u8]) -> impl Iterator<Item = Opcode> {
    let instructions = Decoder::new(bits, text, DecoderOptions::NONE).into_iter();
    instructions.filter_map(|inst| identify(&text[inst.ip() as usize..][..inst.len()]))
}

fn identify(mut bytes: &[u8]) -> Option<Opcode> {
    let mut take =
        |wanted: fn(u8) -> bool| bytes.first().copied().filter(|&b| wanted(b)).inspect(|_| bytes = &bytes[1..]);
    while take(|byte| byte == ADDRESS_SIZE_PREFIX).is_some() {}
    if take(|byte| byte == 0xc4).is_some() {
        let implied = take(|_| true).and(take(|_| true))? & 3;
        return [Opcode::Shlx, Opcode::Sarx, Opcode::Shrx].get(usize::from(implied).checked_sub(1)?).copied();
    }
    let prefix = take(|byte| matches!(byte, 0x66 | 0xf0 | 0xf2 | 0xf3));
    let is_wide = take(|byte| byte & 0xf0 == 0x40).is_some_and(|rex| rex & 8 != 0);
    let escape = take(|byte| byte == 0x0f);
    let map = escape.and_then(|_| take(|byte| matches!(byte, 0x38 | 0x3a)));
    let code = [escape, map, take(|_| true)].into_iter().flatten().fold(0, |code, byte| code << 8 | u32::from(byte));
    let digit = take(|_| true).map(|modrm| modrm >> 3 & 7);
    // A row that takes its prefix from a type would match any prefix, so the others come first.
    let rows = Opcode::ALL.iter().copied();
    rows.clone().filter(|opcode| opcode.row().prefix != Prefix::OfType).chain(rows).find(|&opcode| {
        let row = opcode.row();
        let variable_bits = match (opcode, row.form, row.immediate) {
            (Opcode::Cmov | Opcode::Set | Opcode::JccShort | Opcode::Jcc, ..) => 15,
            (_, Form::InOpcode, _) => 7,
            (.., Immediate::Shortest) => 2,
            _ => 0,
        };
        code & !variable_bits == row.code
            && (row.prefix == Prefix::OfType || row.prefix == prefix.map_or(Prefix::None, Prefix::Always))
            && !matches!(row.form, Form::Rm(own) if digit != Some(own))
            && !(opcode == Opcode::MovImm && is_wide)
    })
}
