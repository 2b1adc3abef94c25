//! Instructions as GNU as reads them, with the usual extended mnemonics.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::branch::hint_bits;
use super::operand::{BO_ALWAYS, BO_COUNT_DONE, BO_COUNT_LEFT, BO_HINT, BO_IF_CLEAR, BO_IF_SET, Kind};
use super::{Inst, Opcode};
use crate::codegen::decoder::Disassembly;
use crate::lir::Likelihood;
use crate::target::HintEncoding;

const BIT_SET: [&str; 4] = ["lt", "gt", "eq", "so"];
const BIT_CLEAR: [&str; 4] = ["ge", "le", "ne", "ns"];

pub(super) fn disassemble(word: u32, address: u64, hints: HintEncoding) -> Disassembly {
    let Some(inst) = Inst::decode(word) else {
        return Disassembly { len: 4, text: format!(".long {word:#010x}"), target: None, is_padding: false };
    };
    let (mut text, shown) = spell(inst, hints);
    let mut target = None;
    let mut previous = None;
    for (kind, value) in shown {
        let operand = match kind {
            Kind::Base if value == 0 => "0".into(),
            Kind::Gpr | Kind::Base => format!("r{value}"),
            Kind::Fpr => format!("f{value}"),
            Kind::Vr => format!("v{value}"),
            Kind::Vsr { upper } => format!("vs{}", value + 32 * i32::from(upper)),
            Kind::CrField => format!("cr{value}"),
            Kind::CrBit if value < 4 => BIT_SET[value as usize].into(),
            Kind::CrBit => format!("4*cr{}+{}", value / 4, BIT_SET[value as usize % 4]),
            Kind::Unsigned | Kind::Signed | Kind::Upper | Kind::Offset => value.to_string(),
            Kind::Displacement => format!("{:#x}", target.insert(address.wrapping_add_signed(value.into()))),
        };
        text += &match previous.replace(kind) {
            None => format!(" {operand}"),
            Some(Kind::Offset) => format!("({operand})"),
            Some(_) => format!(",{operand}"),
        };
    }
    Disassembly { len: 4, text, target, is_padding: false }
}

type Shown = Vec<(Kind, i32)>;

/// The mnemonic that a listing gives `inst`, and the operands that go with it.
pub(super) fn spell(inst: Inst, hints: HintEncoding) -> (String, Shown) {
    let operands: Vec<(Kind, i32)> = inst.operands().map(|(operand, value)| (operand.kind, value)).collect();
    let values: Vec<i32> = operands.iter().map(|&(_, value)| value).collect();
    match inst.opcode() {
        Opcode::Bc | Opcode::Bclr | Opcode::Bcctr => extended_branch(inst.opcode(), &values, hints),
        Opcode::Tw | Opcode::Twi | Opcode::Td | Opcode::Tdi => extended_trap(inst.opcode(), &operands),
        opcode => extended(opcode, &values).map(|(mnemonic, shown)| (mnemonic.into(), shown)),
    }
    .unwrap_or_else(|| (inst.opcode().row().mnemonic.into(), operands))
}

fn extended(opcode: Opcode, values: &[i32]) -> Option<(&'static str, Shown)> {
    use Kind::{Gpr, Signed};
    use Opcode::*;

    let shift = |plain, record, to, from, count| {
        (if opcode.recording().is_some() { plain } else { record }, [(Gpr, to), (Gpr, from), (Signed, count)].into())
    };
    Some(match (opcode, values) {
        (Addi, &[to, 0, value]) => ("li", [(Gpr, to), (Signed, value)].into()),
        (Addis, &[to, 0, value]) => ("lis", [(Gpr, to), (Signed, value)].into()),
        (Ori, [0, 0, 0]) => ("nop", Vec::new()),
        (Or, &[to, a, b]) if a == b => ("mr", [(Gpr, to), (Gpr, a)].into()),
        #[cfg(not(feature = "only-750"))]
        (Vor, &[to, a, b]) if a == b => ("vmr", [(Kind::Vr, to), (Kind::Vr, a)].into()),
        (OrDot, &[to, a, b]) if a == b => ("mr.", [(Gpr, to), (Gpr, a)].into()),
        (NorDot, &[to, a, b]) if a == b => ("not.", [(Gpr, to), (Gpr, a)].into()),
        (Nor, &[to, a, b]) if a == b => ("not", [(Gpr, to), (Gpr, a)].into()),
        (Rlwinm | RlwinmDot, &[to, from, sh, mb, me]) => match (sh, mb, me) {
            (_, 0, 31) => shift("rotlwi", "rotlwi.", to, from, sh),
            (0, _, 31) => shift("clrlwi", "clrlwi.", to, from, mb),
            (0, 0, _) => shift("clrrwi", "clrrwi.", to, from, 31 - me),
            (_, 0, _) if sh + me == 31 => shift("slwi", "slwi.", to, from, sh),
            (_, _, 31) if sh + mb == 32 => shift("srwi", "srwi.", to, from, mb),
            _ => return None,
        },
        (Rlwnm, &[to, from, count, 0, 31]) => ("rotlw", [(Gpr, to), (Gpr, from), (Gpr, count)].into()),
        (Rldicl | RldiclDot | Rldicr | RldicrDot, &[to, from, sh, end]) => match (opcode, sh, end) {
            (Rldicl | RldiclDot, _, 0) => shift("rotldi", "rotldi.", to, from, sh),
            (Rldicl | RldiclDot, 0, _) => shift("clrldi", "clrldi.", to, from, end),
            (Rldicl | RldiclDot, ..) if sh + end == 64 => shift("srdi", "srdi.", to, from, end),
            (Rldicr | RldicrDot, 0, _) => shift("clrrdi", "clrrdi.", to, from, 63 - end),
            (Rldicr | RldicrDot, ..) if sh + end == 63 => shift("sldi", "sldi.", to, from, sh),
            _ => return None,
        },
        (Rldcl, &[to, from, count, 0]) => ("rotld", [(Gpr, to), (Gpr, from), (Gpr, count)].into()),
        (Cmpw | Cmplw | Cmpd | Cmpld, &[0, a, b]) => (opcode.row().mnemonic, [(Gpr, a), (Gpr, b)].into()),
        (Cmpwi | Cmplwi | Cmpdi | Cmpldi, &[0, a, value]) => {
            (opcode.row().mnemonic, [(Gpr, a), (Signed, value)].into())
        }
        _ => return None,
    })
}

/// A `y` bit of zero is shown as no hint, since nothing tells it apart from one that agrees with the static guess.
fn extended_branch(opcode: Opcode, values: &[i32], hints: HintEncoding) -> Option<(String, Shown)> {
    let (bo, bi, displacement) = (values[0], values[1], values.get(2).copied());
    let through = &opcode.row().mnemonic["bc".len()..];
    if let (BO_COUNT_LEFT | BO_COUNT_DONE, 0, Some(bytes)) = (bo, bi, displacement) {
        return Some((if bo == BO_COUNT_LEFT { "bdnz" } else { "bdz" }.into(), [(Kind::Displacement, bytes)].into()));
    }
    let relation = match bo & !BO_HINT {
        BO_IF_SET => BIT_SET[bi as usize % 4],
        BO_IF_CLEAR => BIT_CLEAR[bi as usize % 4],
        _ => return (values == [BO_ALWAYS, 0]).then(|| (format!("b{through}"), Vec::new())),
    };
    let backward = displacement.is_some_and(i32::is_negative);
    let (_, suffix) = [(Likelihood::Unknown, ""), (Likelihood::Likely, "+"), (Likelihood::Unlikely, "-")]
        .into_iter()
        .find(|&(hint, _)| hint_bits(hints, hint, backward) == bo & BO_HINT)?;
    let field = (bi >= 4).then_some((Kind::CrField, bi / 4));
    let shown = field.into_iter().chain(displacement.map(|bytes| (Kind::Displacement, bytes)));
    Some((format!("b{relation}{through}{suffix}"), shown.collect()))
}

fn extended_trap(opcode: Opcode, operands: &[(Kind, i32)]) -> Option<(String, Shown)> {
    let relation = match operands[0].1 {
        1 => "lgt",
        2 => "llt",
        4 => "eq",
        5 => "lge",
        6 => "lle",
        8 => "gt",
        12 => "ge",
        16 => "lt",
        20 => "le",
        24 => "ne",
        31 if opcode == Opcode::Tw && operands[1..] == [(Kind::Gpr, 0); 2] => return Some(("trap".into(), Vec::new())),
        _ => return None,
    };
    let (width, immediate) = opcode.row().mnemonic.split_at(2);
    Some((format!("{width}{relation}{immediate}"), operands[1..].into()))
}
