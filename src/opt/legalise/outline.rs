//! `outline`: a long expansion that a function needs many times becomes a routine, which the function calls.

use alloc::vec::Vec;

use super::Legaliser;
use super::pair::involves_pair;
use crate::lir::{Builder, Callee, CalleeId, Flags, Forms, Function, Inst, Op, Shape, Signature, Type, Value};
use crate::opt::rewrite::{Context, Transform};
use crate::options::Options;
use crate::target::Target;

/// A smaller function is not searched, and a form with fewer sites is not measured.
const MIN_INSTRUCTIONS: usize = 256;
const MIN_SITES: usize = 16;
/// A shorter routine is little longer than a call of it.
const MIN_ROUTINE_BYTES: usize = 56;
/// Copies in line are quicker until they crowd the instruction cache. This is half of the 750's.
const MAX_INLINE_BYTES: usize = 16 << 10;

/// One form, as a function of its operands.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    op: Op,
    ty: Type,
    sites: usize,
    /// That of the first site.
    tag: u64,
}

impl Routine {
    /// A stack limit leaves no room for a routine's frame.
    #[inline(always)]
    pub fn may_suit(function: &Function) -> bool {
        function.insts.len() >= MIN_INSTRUCTIONS && function.stack_limit().is_none()
    }

    /// The forms that may have long expansions, and that `function` has often.
    pub(in crate::opt) fn candidates(function: &Function, legaliser: Legaliser<'_>) -> Vec<Routine> {
        let mut found = Vec::new();
        function.forms.each_not_in(&Forms::default(), |op, ty| {
            if may_be_long(op, ty) && (involves_pair(legaliser.target, op, ty) || !legaliser.is_native(op, ty)) {
                found.push(Routine { op, ty, sites: 0, tag: 0 });
            }
        });
        found.retain_mut(|routine| {
            for site in function.insts.ids().rev() {
                if routine.serves(function, &function.insts[site]) {
                    (routine.sites, routine.tag) = (routine.sites + 1, function.tag(site));
                }
            }
            routine.sites >= MIN_SITES
        });
        found
    }

    /// Whether to call it, given the size of its code.
    pub fn pays(&self, bytes: usize, options: &Options) -> bool {
        // The code of `-O0` is longer, which is no reason to share what the other levels leave in line.
        let bytes = if options.optimises() { bytes } else { bytes / 2 };
        bytes >= MIN_ROUTINE_BYTES && bytes.saturating_mul(self.sites) > MAX_INLINE_BYTES
    }

    pub fn name(&self) -> &'static str {
        self.op.mnemonic(self.ty).unwrap_or_default()
    }

    /// It never traps, since a trap must have the tag of its site.
    pub fn body(&self, target: Target) -> Function {
        let signature = self.signature();
        let (count, mut b) = (signature.params.len(), Builder::plain(self.name(), signature, target));
        b.set_tag(self.tag);
        let operands = Vec::from_iter((0..count).map(|index| b.arg(index)));
        let flags = if self.op.may_trap(self.ty) { Flags::CANNOT_TRAP } else { Flags::empty() };
        let result = b.push(Inst { flags, ..Inst::new(self.op, self.ty, &operands) });
        b.ret(result);
        b.finish().expect("a form takes its own operands")
    }

    fn signature(&self) -> Signature {
        Signature::new(&[self.ty; 3][..self.op.arity().unwrap_or(0)], self.op.result(self.ty))
    }

    /// A constant operand makes most expansions short.
    fn serves(&self, function: &Function, inst: &Inst) -> bool {
        (inst.op, inst.ty) == (self.op, self.ty)
            && function.operands_of(inst).last().is_some_and(|&last| function.insts[last].op != Op::Const)
    }
}

fn may_be_long(op: Op, ty: Type) -> bool {
    use Op::*;
    let has_floats = || !ty.is_int() || op.result(ty).is_some_and(|result| !result.is_int());
    match op.shape() {
        _ if ty.is_vector() || op.result(ty).is_some_and(Type::is_vector) => false,
        Shape::Unary | Shape::Binary | Shape::Ternary | Shape::Convert(_) => {
            has_floats() || matches!(op, Div | DivU | Rem | RemU | DivNoTrap | DivUNoTrap | RemNoTrap | RemUNoTrap)
        }
        shape => shape.is_dynamic(),
    }
}

/// Replaces each site by a call. The routines are the new function's last callees, in their order.
pub(in crate::opt) struct Outliner<'a>(pub &'a [Routine]);

impl Transform for Outliner<'_> {
    fn begin(&mut self, cx: &mut Context<'_>) {
        for routine in self.0 {
            cx.out.declare(Callee::named(routine.name(), routine.signature()).reading(&[]).writing(&[]));
        }
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let Some(index) = self.0.iter().position(|routine| routine.serves(cx.source, &cx.source.insts[value])) else {
            return cx.copy(value);
        };
        let (inst, callee) = (cx.translate(value), CalleeId((cx.source.callees.len() + index) as u32));
        if inst.op.may_trap(inst.ty) && !inst.flags.contains(Flags::CANNOT_TRAP) {
            check_division(cx.out, &inst);
        }
        let operands = &inst.args[..cx.source.operands(value).len()];
        let call = cx.out.emit_with_list(Op::Call, inst.result, operands, callee.0.into());
        cx.define(value, call);
    }
}

/// Traps if `division` would. The same division of its operands' high words then traps in the same way.
fn check_division(b: &mut Builder, division: &Inst) {
    let ([x, y, _], ty) = (division.args, division.ty);
    let mut differs = |value, from| {
        let from = b.int(ty, from);
        b.binary(Op::Ne, value, from)
    };
    let mut is_safe = differs(y, 0);
    if matches!(division.op, Op::Div | Op::Rem) {
        let [not_least, not_minus_one] = [differs(x, -1 << (ty.bits() - 1)), differs(y, -1)];
        let fits = b.binary(Op::Or, not_least, not_minus_one);
        is_safe = b.binary(Op::And, is_safe, fits);
    }
    b.guard(is_safe, |b| {
        let [x, y] = [x, y].map(|operand| match ty {
            Type::I64 => {
                let high = b.binary_imm(Op::Shr, operand, 32);
                b.unary(Op::ToI32, high)
            }
            _ => operand,
        });
        b.binary(division.op, x, y);
        b.trap();
    });
}
