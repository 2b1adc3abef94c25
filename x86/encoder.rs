//! x86's part in assembling: short and near branches, and the jumps that a link patches.

use super::X86;
use super::align::Padding;
use super::inst::{Cond, Inst, Operands, Rm};
use super::table::{FlagUse, Opcode};
use crate::codegen::assembly::{Assembly, Body, Branch, Encoder, Relocated};
use crate::codegen::code::{Code, Relocation};
use crate::codegen::relax::Form;
use crate::options::Pass;
use crate::target::{Reg, Target};

const SHORT: Form = Form { name: "short", len: 2, origin: 2, reach: -128..=127 };

const fn near(len: u32) -> Form {
    Form { name: "near", len, origin: len, reach: i32::MIN..=i32::MAX }
}

/// Any tail of this is one `nop`, since operand-size prefixes may repeat.
pub(super) const NOP: [u8; 3] = [0x66, 0x66, 0x90];
const INT3: u8 = 0xcc;
const DIVERSION: [u8; 5] = [0xa9, 0, 0, 0, 0];
/// It means nothing to a direct call, and unlike a `nop` it is no instruction. GNU ld pads calls with it too.
pub(super) const ADDRESS_SIZE_PREFIX: u8 = 0x67;
/// A jump or call and the three bytes that it may take to align its displacement.
const PATCHABLE_JUMP_LEN: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    /// If it is relocated, the field is its last four bytes.
    Inst(Inst),
    /// A jump whose displacement is aligned, so that one store can change it.
    PatchableJump,
    /// A call likewise. It returns to its own end, so it takes only the padding that it needs.
    PatchableCall,
    /// Clears a register and leaves the flags alone.
    Zero(Reg),
    LoopPadding(Padding),
    /// `test eax, 0`, which can become a jump while it runs: its immediate first, and then its opcode.
    Diversion,
}

fn zero_by_move(reg: Reg) -> Inst {
    Inst::new_inline(Opcode::MovImm, Operands { rm: Rm::Reg(reg), ..Operands::NONE })
}

impl Encoder for X86 {
    type Inst = Item;
    type Cond = Cond;

    const BRANCH_FORMS: &'static [Form] = &[SHORT, near(6)];
    const JUMP_FORMS: &'static [Form] = &[SHORT, near(5)];

    /// A guard's field is not aligned, so no one store could change it safely.
    const PATCHES_GUARDS: bool = false;

    fn new(_: Target) -> X86 {
        X86
    }

    fn zero(reg: Reg) -> Item {
        Item::Zero(reg)
    }

    fn call() -> Item {
        Item::Inst(Inst::new_inline(Opcode::Call, Operands::NONE))
    }

    fn patchable_call() -> Item {
        Item::PatchableCall
    }

    fn leave() -> Item {
        Item::PatchableJump
    }

    const DIVERSION: Option<Item> = Some(Item::Diversion);

    /// These CPUs reorder instructions by themselves, and ignore hints.
    fn improve(assembly: &mut Assembly<X86>) {
        if assembly.options().runs(Pass::Strength) {
            clear_by_xor(assembly);
        }
        if assembly.options().runs(Pass::Align) {
            for index in 0..assembly.items.len() {
                if let Body::Inst(Item::LoopPadding(_), role) = assembly.items[index].body {
                    let padding = Padding::before(&assembly.items[index + 1..]);
                    assembly.items[index].body = Body::Inst(Item::LoopPadding(padding), role);
                }
            }
        }
    }

    #[inline(always)]
    fn len(item: Item) -> u32 {
        match item {
            Item::Inst(inst) => inst.len(),
            Item::PatchableJump | Item::PatchableCall => PATCHABLE_JUMP_LEN as u32,
            Item::Zero(reg) => zero_by_move(reg).len(),
            Item::LoopPadding(padding) => padding.most(),
            Item::Diversion => DIVERSION.len() as u32,
        }
    }

    #[inline]
    fn len_at(item: Item, offset: u32) -> u32 {
        match item {
            Item::PatchableCall => X86::len(item) - offset % 4,
            Item::LoopPadding(padding) => padding.len_at(offset),
            _ => X86::len(item),
        }
    }

    #[inline(always)]
    fn encode(&self, item: &Item, relocation: Relocated, at: u32, code: &mut Code) -> Result<u32, &'static str> {
        let (field_end, end) = match item {
            Item::Inst(inst) => (at + inst.len(), inst.write(at, code)),
            _ => ((at | 3) + 5, encode_sequence(item, at, code)),
        };
        if let Some((kind, symbol)) = relocation {
            code.relocations.push(Relocation { offset: field_end - 4, kind, symbol });
        }
        Ok(end)
    }

    #[inline(always)]
    fn encode_branch(&self, branch: &Branch<Cond>, form: &Form, to: u32, at: u32, code: &mut Code) {
        let opcode = |opcode: Opcode| u64::from(opcode.row().code as u8);
        let (head, head_bits) = match (branch.cond, form.len == SHORT.len) {
            (Some(cond), true) => (opcode(Opcode::JccShort) + u64::from(cond.0), 8),
            (Some(cond), false) => (0x0f | (opcode(Opcode::Jcc) + u64::from(cond.0)) << 8, 16),
            (None, true) => (opcode(Opcode::JmpShort), 8),
            (None, false) => (opcode(Opcode::Jmp), 8),
        };
        code.write(at, (head | u64::from(to.wrapping_sub(at + form.origin)) << head_bits).to_le_bytes());
    }
}

/// Writes what is not one fixed instruction, and gives its end.
fn encode_sequence(item: &Item, at: u32, code: &mut Code) -> u32 {
    // The opcode is the last byte of an aligned word.
    let aligned = |[a, b, c]: [u8; 3], opcode: Opcode| {
        let bytes = [a, b, c, opcode.row().code as u8, 0, 0, 0, 0, INT3, INT3, INT3];
        *bytes[at as usize % 4..].first_chunk::<PATCHABLE_JUMP_LEN>().expect("there are enough")
    };
    match *item {
        Item::Inst(inst) => return inst.write(at, code),
        Item::Zero(reg) => return zero_by_move(reg).write(at, code),
        Item::LoopPadding(padding) => padding.encode(at, code),
        Item::Diversion => code.write(at, DIVERSION),
        Item::PatchableJump => code.write(at, aligned(NOP, Opcode::Jmp)),
        Item::PatchableCall => code.write(at, aligned([ADDRESS_SIZE_PREFIX; 3], Opcode::Call)),
    }
    at + X86::len_at(*item, at)
}

/// Clears registers with the shorter `xor` where no condition is waiting to be used. None waits across a jump.
fn clear_by_xor(assembly: &mut Assembly<X86>) {
    let mut is_waiting = false;
    for item in assembly.items.iter_mut().rev() {
        match item.body {
            Body::Branch(branch) => is_waiting = branch.cond.is_some(),
            Body::Inst(Item::Inst(inst), _) if inst.flags != FlagUse::None => {
                is_waiting = inst.flags == FlagUse::Reads;
            }
            Body::Inst(Item::Zero(reg), role) if !is_waiting => {
                let xor = Inst::new(Opcode::Xor, Operands { reg, rm: Rm::Reg(reg), ..Operands::NONE });
                item.body = Body::Inst(Item::Inst(xor), role);
            }
            _ => {}
        }
    }
}
