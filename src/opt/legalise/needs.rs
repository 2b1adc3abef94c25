//! Which steps of legalisation a function needs, from the forms that its builder recorded.

use super::Legaliser;
use super::integer::safe_division;
use super::pair::involves_pair;
use crate::lir::{Forms, Function, Inst, Op, Shape, Type};
use crate::opt::strength::Reduction;
use crate::options::Pass;
use crate::target::Target;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::opt) struct Needs {
    /// There is a `v128`, and there is a float4 that is to become one.
    pub vectors: bool,
    pub packing: bool,
    pub expansion: bool,
    pub splitting: bool,
}

/// Remembers which forms need nothing, so that most functions are judged by one comparison of sets.
#[derive(Default)]
pub(in crate::opt) struct Survey {
    /// The target that `legal` is for, whether it keeps vectors, and whether the level optimises.
    subject: Option<(Target, bool, bool)>,
    legal: Forms,
}

impl Survey {
    #[inline]
    pub fn needs(&mut self, function: &Function, legaliser: Legaliser<'_>) -> Needs {
        let Legaliser { target, options, .. } = legaliser;
        let subject = Some((target, options.keeps_vectors(target), options.optimises()));
        if self.subject != subject {
            *self = Survey { subject, legal: Forms::default() };
        }
        let mut needs = Needs::default();
        // A result that no instruction makes is split all the same.
        function.signature.result().inspect(|&ty| needs.add(legaliser, Op::Param, ty));
        if !function.forms.is_subset(&self.legal) {
            self.judge_forms(function, legaliser, &mut needs);
        }
        needs
    }

    fn judge_forms(&mut self, function: &Function, legaliser: Legaliser<'_>, needs: &mut Needs) {
        let mut may_reduce = false;
        function.forms.each_not_in(&self.legal.clone(), |op, ty| {
            let mut own = Needs::default();
            own.add(legaliser, op, ty);
            needs.add(legaliser, op, ty);
            if legaliser.options.optimises() && matches!(op, Op::Mul | Op::Div | Op::DivU | Op::Rem | Op::RemU) {
                may_reduce = true;
            } else if own == Needs::default() {
                self.legal.insert(op, ty);
            }
        });
        let reduces = |inst: &Inst| {
            inst.op.shape() == Shape::Binary
                && function.insts[inst.args[1]].op == Op::Const
                && (safe_division(function, inst).is_some()
                    || legaliser.options.runs(Pass::Strength) && Reduction::of(function, inst, &legaliser).is_some())
        };
        needs.expansion = needs.expansion || may_reduce && function.insts.iter().any(reduces);
    }
}

impl Needs {
    fn add(&mut self, legaliser: Legaliser<'_>, op: Op, ty: Type) {
        let target = legaliser.target;
        let has_float4 = ty == Type::F32x4 || op == Op::Splat;
        let is_split = has_float4 && legaliser.splits(Some(Type::F32x4));
        self.packing |= has_float4 && !is_split;
        self.vectors |= ty == Type::V128;
        self.expansion |= is_split || !legaliser.is_native(op, ty);
        self.splitting |= involves_pair(target, op, ty);
    }
}
