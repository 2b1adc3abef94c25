//! PowerPC's part in assembling: its instructions, and the three forms of its branches.

use super::linkage::{Addressing, SCRATCH};
use super::operand::{BD, LI};
use super::{Cond, Inst, Opcode, Ppc, peephole};
use crate::codegen::assembly::{Assembly, Branch, Encoder, Relocated};
use crate::codegen::code::{Code, Relocation, Symbol};
use crate::codegen::relax::Form;
use crate::options::Options;
use crate::target::{Endian, Reg, Target};

/// A PowerPC function being assembled. A branch that is not a `skip` may destroy r0, r12 and CTR.
pub(crate) type Assembler = Assembly<Ppc>;

const B: Form = Form { name: "24-bit", len: 4, origin: 0, reach: LI.range() };

const fn jump_forms(addressing: Addressing) -> [Form; 2] {
    [B, Form { name: "through CTR", len: addressing.len() + 8, origin: 0, reach: i32::MIN..=i32::MAX }]
}

/// The long forms are a jump, with the opposite branch over it.
const fn branch_forms(addressing: Addressing) -> [Form; 3] {
    let [near, far] = jump_forms(addressing);
    let short = Form { name: "14-bit", len: 4, origin: 0, reach: BD.range() };
    [short, Form { len: 4 + near.len, origin: 4, ..near }, Form { len: 4 + far.len, ..far }]
}

/// In the order of its variants.
const ADDRESSINGS: [Addressing; 3] = [Addressing::Absolute32, Addressing::Absolute48, Addressing::Relative];
static FORMS: [([Form; 2], [Form; 3]); 3] = {
    const fn both(index: usize) -> ([Form; 2], [Form; 3]) {
        (jump_forms(ADDRESSINGS[index]), branch_forms(ADDRESSINGS[index]))
    }
    [both(0), both(1), both(2)]
};

impl Encoder for Ppc {
    type Inst = Inst;
    type Cond = Cond;

    const BRANCH_FORMS: &'static [Form] = &FORMS[0].1;
    const JUMP_FORMS: &'static [Form] = &FORMS[0].0;

    const PATCHES_GUARDS: bool = true;

    #[inline]
    fn new(target: Target) -> Ppc {
        Ppc { lacks: !target.features(), hints: target.cpu().spec().hints, endian: target.endian() }
    }

    fn zero(reg: Reg) -> Inst {
        Inst::li(reg, 0)
    }

    fn forms(is_conditional: bool, target: Target, options: &Options) -> &'static [Form] {
        let (jumps, branches) = &FORMS[Addressing::of(target, options) as usize];
        if is_conditional { branches } else { jumps }
    }

    #[inline(always)]
    fn is_compact(items: usize) -> bool {
        items <= *BD.range().end() as usize / 4
    }

    fn call() -> Inst {
        Inst::new(Opcode::Bl, &[], &[0])
    }

    fn leave() -> Inst {
        Inst::new(Opcode::B, &[], &[0])
    }

    fn improve(assembler: &mut Assembler) {
        peephole::run(assembler);
    }

    #[inline(always)]
    fn len(_: Inst) -> u32 {
        4
    }

    #[inline(always)]
    fn encode(&self, &inst: &Inst, relocation: Relocated, at: u32, code: &mut Code) -> Result<u32, &'static str> {
        if inst.opcode().fields().needs.intersects(self.lacks) {
            return Err(inst.opcode().row().mnemonic);
        }
        write(inst, relocation, self.endian, at, code);
        Ok(at + 4)
    }

    #[inline(always)]
    fn encode_branch(&self, branch: &Branch<Cond>, form: &Form, to: u32, at: u32, code: &mut Code) {
        let displacement = to.wrapping_sub(at) as i32;
        let inst = match branch.cond {
            _ if form.len != 4 => return self.encode_long_branch(branch, form, to, at, code),
            Some(cond) => cond.branch(displacement, self.hints, branch.hint()),
            None => Inst::new(Opcode::B, &[], &[displacement]),
        };
        write(inst, None, self.endian, at, code);
    }
}

impl Ppc {
    #[cold]
    fn encode_long_branch(self, branch: &Branch<Cond>, form: &Form, to: u32, mut at: u32, code: &mut Code) {
        let displacement = to.wrapping_sub(at + form.origin) as i32;
        let mut put = |inst, kind: Option<_>| {
            write(inst, kind.map(|kind| (kind, Symbol::Own(to))), self.endian, at, code);
            at += 4;
        };
        let mut jump_len = form.len;
        if let Some(cond) = branch.cond {
            put(cond.inverted().branch(form.len as i32, self.hints, branch.hint().inverted()), None);
            jump_len -= 4;
        }
        if jump_len == B.len {
            return put(Inst::new(Opcode::B, &[], &[displacement]), None);
        }
        let addressing = ADDRESSINGS.into_iter().find(|&addressing| jump_forms(addressing)[1].len == jump_len);
        addressing.expect("each has its own length").reach(Opcode::Addi, [SCRATCH; 2], &mut put);
        put(Inst::new(Opcode::Mtctr, &[SCRATCH], &[]), None);
        put(Inst::bctr(), None);
    }
}

#[inline(always)]
pub(super) fn write(inst: Inst, relocation: Relocated, endian: Endian, at: u32, code: &mut Code) {
    if let Some((kind, symbol)) = relocation {
        code.relocations.push(Relocation { offset: at, kind, symbol });
    }
    code.write(at, inst.bytes(endian));
}
