//! Replaces what a target's back end does not lower with what it does. It runs last, at every level.

mod convert;
mod emitter;
mod float;
mod float4;
mod fma;
mod integer;
mod needs;
mod outline;
mod pair;
mod parts;
mod repertoire;
mod rounding;
mod sqrt;
#[cfg(test)]
mod tests;
mod vector;

pub(super) use emitter::Emitter;
pub(super) use needs::Survey;
pub(super) use outline::Outliner;
pub(crate) use outline::Routine;
pub(super) use pair::Splitter;
pub(crate) use repertoire::{Repertoire, VectorRepertoire};
pub(super) use vector::{Unit, VectorLegaliser, WordSplitter};

use super::rewrite::{Context, Split, Transform};
use crate::lir::{Op, Type, Value};
use crate::options::Options;
use crate::target::Target;

#[derive(Clone, Copy)]
pub(super) struct Legaliser<'a> {
    pub target: Target,
    pub repertoire: &'a Repertoire,
    pub options: &'a Options,
}

const LANES: Split = Split { whole: Type::F32x4, parts: &[Type::F32; 4] };
const WORDS: Split = Split { whole: Type::V128, parts: &[Type::I32; 4] };

impl<'a> Legaliser<'a> {
    pub fn unit(&self) -> Unit<'a> {
        let computes_floats = self.options.keeps_vectors(self.target);
        Unit { repertoire: &self.repertoire.vectors, features: self.target.features(), computes_floats }
    }

    /// Whether `op` on `ty` needs no expansion. Whatever the back end lacks for a vector is gone before this is asked.
    #[inline]
    fn is_native(&self, op: Op, ty: Type) -> bool {
        if pair::involves_pair(self.target, op, ty) {
            return pair::is_split(op);
        }
        ty.is_vector() || (self.repertoire.lowers)(self.target.features(), op, ty)
    }

    #[inline]
    fn splits(&self, ty: Option<Type>) -> bool {
        ty == Some(Type::F32x4) && !self.options.keeps_vectors(self.target)
    }

    fn emitter<'e>(&'e self, cx: &'e mut Context<'_>) -> Emitter<'e> {
        Emitter { builder: cx.out, target: self.target, legaliser: self }
    }
}

impl Transform for Legaliser<'_> {
    fn split(&self) -> Option<Split> {
        self.splits(Some(Type::F32x4)).then_some(LANES)
    }

    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let inst = &cx.source.insts[value];
        if self.splits(Some(inst.ty)) || self.splits(inst.result) {
            float4::split(self, cx, value);
        } else if inst.op.is_floating() {
            cx.copy(value);
        } else {
            let inst = cx.translate(value);
            // Folding might make a shuffle that the CPU lacks.
            let new = if inst.ty == Type::V128 { cx.out.share_or_push(inst) } else { self.emitter(cx).emit(inst) };
            cx.define(value, new);
        }
    }
}

/// Copies instructions. Given a legaliser it does the scalar part of that one's work too, which mostly leaves it none.
#[derive(Clone, Copy)]
pub(super) struct Copier<'a>(pub Option<Legaliser<'a>>);

impl Transform for Copier<'_> {
    #[inline]
    fn instruction(&mut self, cx: &mut Context<'_>, value: Value) {
        let inst = &cx.source.insts[value];
        match &mut self.0 {
            Some(legaliser) if !inst.ty.is_vector() && inst.result != Some(Type::F32x4) => {
                legaliser.instruction(cx, value);
            }
            _ => cx.copy(value),
        }
    }
}
