//! PowerPC's part in assembling: its instructions, and the three forms of its branches.

use super::isa::SCRATCH;
use super::operand::{BD, LI};
use super::{Cond, Inst, Opcode, Ppc, peephole};
use crate::codegen::assembly::{Assembly, Branch, Encoder};
use crate::codegen::code::{Code, Relocation, RelocationKind, Symbol};
use crate::codegen::relax::Form;

/// A PowerPC function being assembled. A branch that is not a `skip` may destroy r12 and CTR.
pub(crate) type Assembler = Assembly<Ppc>;

const B: Form = Form { name: "24-bit", len: 4, origin: 0, reach: LI.range() };
const CTR: Form = Form { name: "through CTR", len: 16, origin: 0, reach: i32::MIN..=i32::MAX };

impl Encoder for Ppc {
    type Inst = Inst;
    type Cond = Cond;

    /// The long forms are a jump, with the opposite branch over it.
    const BRANCH_FORMS: &'static [Form] = &[
        Form { name: "14-bit", len: 4, origin: 0, reach: BD.range() },
        Form { len: 4 + B.len, origin: 4, ..B },
        Form { len: 4 + CTR.len, ..CTR },
    ];
    const JUMP_FORMS: &'static [Form] = &[B, CTR];

    fn call() -> Inst {
        Inst::new(Opcode::Bl, &[], &[0])
    }

    fn leave() -> Inst {
        Inst::new(Opcode::B, &[], &[0])
    }

    fn improve(assembler: &mut Assembler) {
        peephole::run(assembler);
    }

    #[inline]
    fn len(_: Inst) -> u32 {
        4
    }

    #[inline]
    fn encode(inst: Inst, relocation: Option<(RelocationKind, Symbol)>, code: &mut Code) -> Result<(), &'static str> {
        let row = inst.opcode().row();
        if !row.needs.is_empty() && !code.target.features().contains(row.needs) {
            return Err(row.mnemonic);
        }
        append(inst, relocation, code);
        Ok(())
    }

    fn encode_branch(branch: Branch<Cond>, form: &Form, to: u32, code: &mut Code) {
        let hints = code.target.cpu().spec().hints;
        let displacement = to.wrapping_sub(code.bytes.len() as u32 + form.origin) as i32;
        let mut jump_len = form.len;
        if let Some(cond) = branch.cond {
            if form.len == 4 {
                return append(cond.branch(displacement, hints, branch.hint()), None, code);
            }
            append(cond.inverted().branch(form.len as i32, hints, branch.hint().inverted()), None, code);
            jump_len -= 4;
        }
        if jump_len == B.len {
            return append(Inst::new(Opcode::B, &[], &[displacement]), None, code);
        }
        let part = |kind| Some((kind, Symbol::Own(to)));
        append(Inst::lis(SCRATCH, 0), part(RelocationKind::High16Adjusted), code);
        append(Inst::new(Opcode::Addi, &[SCRATCH, SCRATCH], &[0]), part(RelocationKind::Low16), code);
        append(Inst::new(Opcode::Mtctr, &[SCRATCH], &[]), None, code);
        append(Inst::bctr(), None, code);
    }
}

#[inline]
fn append(inst: Inst, relocation: Option<(RelocationKind, Symbol)>, code: &mut Code) {
    if let Some((kind, symbol)) = relocation {
        code.relocations.push(Relocation { offset: code.bytes.len() as u32, kind, symbol });
    }
    code.bytes.extend_from_slice(&inst.encode().to_be_bytes());
}
