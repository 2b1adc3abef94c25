//! Where arguments and results travel.

use crate::lir::{Convention, Signature, Type};
use crate::target::{Endian, Homes, Reg, RegClass, Target};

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
        Type::F32x4 if !target.abi_spec().has_vectors => core::iter::repeat_n(Type::F32, 4),
        _ => core::iter::repeat_n(ty, 1),
    }
}

/// Places arguments or results one after another, each already split into [`parts`].
#[derive(Clone, Debug)]
pub(crate) struct Placer {
    target: Target,
    ints: &'static [Reg],
    floats: &'static [Reg],
    homes: Homes,
    /// The end of the last value's place on the stack, which may be only its home.
    end: u32,
    overflowed: bool,
}

impl Placer {
    pub fn args(target: Target, convention: Convention) -> Placer {
        let abi = target.abi_spec();
        let (ints, floats, homes) = match convention {
            Convention::C => (abi.int_args, abi.float_args, abi.homes),
            Convention::Trace => (abi.trace_int_args, abi.trace_float_args, Homes::Never),
        };
        Placer { target, ints, floats, homes, end: 0, overflowed: false }
    }

    pub fn results(target: Target) -> Placer {
        let (ints, floats) = (target.abi_spec().int_results, target.abi_spec().float_results);
        Placer { target, ints, floats, homes: Homes::Never, end: 0, overflowed: false }
    }

    /// For a variadic callee, which may store the argument registers in their homes.
    pub fn with_homes(self) -> Placer {
        Placer { homes: if self.homes == Homes::Never { Homes::Never } else { Homes::Always }, ..self }
    }

    /// Where the last value's home ends, if it has one.
    pub fn home_end(&self) -> Option<u32> {
        (self.homes != Homes::Never).then(|| self.target.abi_spec().first_stack_arg + self.end)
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
        let reg = regs.split_off_first().copied();
        if let (Some(reg), Homes::Never) = (reg, self.homes) {
            return Location::Reg(reg);
        }
        let (abi, word) = (self.target.abi_spec(), self.target.word_bytes());
        let bytes = ty.bytes().max(word);
        let start = self.end.next_multiple_of(if abi.aligns_stack_args { bytes } else { word });
        self.end = start + bytes;
        if self.homes != Homes::Never {
            self.ints = abi.int_args.get((self.end / word) as usize..).unwrap_or_default();
        }
        self.overflowed |= reg.is_none();
        let offset = if self.target.endian() == Endian::Big { self.end - ty.bytes() } else { start };
        reg.map_or(Location::Stack(abi.first_stack_arg + offset), Location::Reg)
    }

    /// The part of the [stack space](Self::stack_bytes) that may hold values.
    pub fn overflow_bytes(&self) -> u32 {
        if self.overflowed { self.end } else { 0 }
    }

    /// The stack space that the values so far take.
    pub fn stack_bytes(&self) -> u32 {
        match self.homes {
            Homes::Never => self.end,
            Homes::IfNeeded if !self.overflowed => 0,
            _ => self.end.max(self.target.abi_spec().int_args.len() as u32 * self.target.word_bytes()),
        }
    }
}
