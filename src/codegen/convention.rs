//! Where arguments and results travel.

use crate::lir::{Convention, Signature, Type};
use crate::target::{Reg, RegClass, Target};

/// What the caller of a trace function sets aside for stack arguments, however few it passes. So any trace function can
/// leave for any other.
pub(crate) const TRACE_STACK_BYTES: u32 = 1024;

/// What a caller sets aside for the stack arguments of a function whose types are already split into [`parts`].
pub(crate) fn stack_area(target: Target, signature: &Signature) -> u32 {
    let mut placer = Placer::args(target, signature.convention);
    for &ty in &signature.params {
        placer.place(ty);
    }
    placer.stack_bytes().max(if signature.convention == Convention::Trace { TRACE_STACK_BYTES } else { 0 })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Reg(Reg),
    /// At this offset from the stack pointer on entry to the callee.
    Stack(u32),
}

/// The types that a value of type `ty` travels as. Legalisation splits values the same way.
pub(crate) fn parts(target: Target, ty: Type) -> impl ExactSizeIterator<Item = Type> + Clone {
    match ty {
        Type::F32x4 if !target.abi().has_vectors => core::iter::repeat_n(Type::F32, 4),
        _ => core::iter::repeat_n(ty, 1),
    }
}

/// Places arguments or results one after another, each already split into [`parts`].
#[derive(Clone, Debug)]
pub(crate) struct Placer {
    target: Target,
    ints: &'static [Reg],
    floats: &'static [Reg],
    stack_bytes: u32,
}

impl Placer {
    pub fn args(target: Target, convention: Convention) -> Placer {
        let abi = target.abi();
        let (ints, floats) = match convention {
            Convention::C => (abi.int_args, abi.float_args),
            Convention::Trace => (abi.trace_int_args, abi.trace_float_args),
        };
        Placer { target, ints, floats, stack_bytes: 0 }
    }

    pub fn results(target: Target) -> Placer {
        Placer { target, ints: target.abi().int_results, floats: target.abi().float_results, stack_bytes: 0 }
    }

    #[cfg(feature = "jit")]
    pub fn target(&self) -> Target {
        self.target
    }

    #[inline]
    pub fn place(&mut self, ty: Type) -> Location {
        let regs = match ty.class() {
            RegClass::Int => &mut self.ints,
            RegClass::Float => &mut self.floats,
        };
        if let Some(&reg) = regs.split_off_first() {
            return Location::Reg(reg);
        }
        let (abi, word) = (self.target.abi(), self.target.word_bytes());
        let bytes = ty.bytes().max(word);
        let offset = self.stack_bytes.next_multiple_of(if abi.aligns_stack_args { bytes } else { word });
        self.stack_bytes = offset + bytes;
        Location::Stack(abi.first_stack_arg + offset)
    }

    /// The stack space that the values so far take.
    pub fn stack_bytes(&self) -> u32 {
        self.stack_bytes
    }
}
