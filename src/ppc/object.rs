//! What only an object file needs.

use alloc::vec::Vec;

use super::encoder::write;
use super::linkage::{Addressing, R0, SCRATCH, aim_at};
use super::lower::opcodes;
use super::{Inst, Opcode};
use crate::codegen::code::{Code, Symbol, Unwind};
use crate::lir::{GlobalUse, Op, Signature, Type};
use crate::target::{Reg, Target};

pub(crate) fn accessor(target: Target, usage: GlobalUse) -> Code {
    let mut code = Code::foreign("", target, Signature::default(), Vec::new());
    let mut put = |inst, kind: Option<_>| {
        let at = code.bytes.len();
        code.bytes.resize(at + 4, 0);
        write(inst, kind.map(|kind| (kind, Symbol::Own(0))), target.endian(), at as u32, &mut code);
    };
    let opcode = opcodes(if usage == GlobalUse::Put { Op::Store } else { Op::Load }, Type::pointer(target))[0];
    if usage == GlobalUse::Call {
        Addressing::Relative.reach(opcode, [SCRATCH; 2], &mut put);
        aim_at(target.abi(), SCRATCH, |inst| put(inst, None));
        put(Inst::bctr(), None);
    } else {
        Addressing::Relative.reach(opcode, [Reg::int(3), SCRATCH], &mut put);
        put(Inst::blr(), None);
    }
    Code { text_len: code.bytes.len() as u32, ..code }
}

/// Code that finds its own address keeps the return address in r0 meanwhile.
pub(super) fn unwinding(words: impl Iterator<Item = u32>) -> Vec<(u32, Unwind)> {
    let step = |(word, end): (u32, u32)| match Inst::decode(word)?.opcode() {
        Opcode::Bcl => Some((end, Unwind::LinkIn(R0))),
        Opcode::Mtlr => Some((end, Unwind::LinkBack)),
        _ => None,
    };
    words.zip((4..).step_by(4)).filter_map(step).collect()
}
