//! Where arguments and results travel.

use crate::lir::{Convention, Type};
use crate::target::{Endian, Homes, Reg, RegClass, Target};

/// What the caller of a trace function sets aside for stack arguments, however few it passes. So any trace function can
/// leave for any other.
const TRACE_STACK_BYTES: u32 = 1024;

/// What a caller sets aside for the stack arguments of a function, whose types are as the client gave them.
pub(crate) fn stack_area(target: Target, convention: Convention, types: impl Iterator<Item = Type>) -> u32 {
    let mut placer = Placer::args(target, convention);
    for ty in types {
        placer.split(ty).for_each(|(part, _)| _ = placer.place(part));
    }
    placer.stack_bytes().max(if convention == Convention::Trace { TRACE_STACK_BYTES } else { 0 })
}

/// For the C and trace conventions, the registers that integer arguments take one after another as they are. There are
/// none where the ABI has homes or extends integers, or where it aligns pairs and the function `may_have_pairs`.
#[inline]
pub(crate) fn registers_in_turn(target: Target, may_have_pairs: bool) -> [Option<&'static [Reg]>; 2] {
    let abi = target.abi_spec();
    let is_simple = abi.homes == Homes::Never && !abi.extends_ints && !(may_have_pairs && Type::I64.is_pair(target));
    [is_simple.then_some(abi.int_args), Some(target.pins_and_trace_args().1)]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Reg(Reg),
    /// At this offset from the stack pointer on entry to the callee.
    Stack(u32),
}

/// The types that a value of type `ty` travels as, each with the place of its lowest bit in the value. Legalisation
/// splits values the same way.
#[inline]
pub(crate) fn parts(target: Target, ty: Type) -> impl ExactSizeIterator<Item = (Type, u32)> + use<> {
    let (part, shifts): (_, &[u32]) = match ty {
        Type::F32x4 if !target.abi_spec().has_vectors => (Type::F32, &[0, 32, 64, 96]),
        Type::V128 if !target.abi_spec().has_vectors => {
            (Type::I32, if target.endian() == Endian::Big { &[96, 64, 32, 0] } else { &[0, 32, 64, 96] })
        }
        _ if ty.is_pair(target) => (Type::I32, if target.endian() == Endian::Big { &[32, 0] } else { &[0, 32] }),
        _ => (ty, &[0]),
    };
    shifts.iter().map(move |&shift| (part, shift))
}

/// Places arguments or results one after another, a [part](parts) at a time.
#[derive(Clone, Debug)]
pub(crate) struct Placer<'a> {
    target: Target,
    ints: &'static [Reg],
    floats: &'static [Reg],
    homes: Homes,
    /// The end of the last value's place on the stack, which may be only its home.
    end: u32,
    overflowed: bool,
    /// Whether a pair starts in r3, r5, r7 or r9, or else at a multiple of 8 on the stack.
    aligns_pairs: bool,
    /// The values whose parts are still to come, if it was [told](Self::of), and how many remain of the last one.
    wholes: &'a [Type],
    parts_left: usize,
}

impl<'a> Placer<'a> {
    #[inline(always)]
    pub fn args(target: Target, convention: Convention) -> Self {
        let abi = target.abi_spec();
        let (ints, floats, homes) = match convention {
            Convention::C => (abi.int_args, abi.float_args, abi.homes),
            Convention::Trace => (target.pins_and_trace_args().1, abi.trace_float_args, Homes::Never),
        };
        let aligns_pairs = convention == Convention::C && abi.aligns_stack_args && Type::I64.is_pair(target);
        Placer { ints, floats, homes, aligns_pairs, ..Placer::results(target) }
    }

    #[inline(always)]
    pub fn results(target: Target) -> Self {
        let (ints, floats) = (target.abi_spec().int_results, target.abi_spec().float_results);
        Placer {
            target,
            ints,
            floats,
            homes: Homes::Never,
            end: 0,
            overflowed: false,
            aligns_pairs: false,
            wholes: &[],
            parts_left: 0,
        }
    }

    /// For a variadic callee, which may store the argument registers in their homes.
    pub fn with_homes(self) -> Self {
        Placer { homes: if self.homes == Homes::Never { Homes::Never } else { Homes::Always }, ..self }
    }

    /// Where the last value's home ends, if it has one.
    pub fn home_end(&self) -> Option<u32> {
        (self.homes != Homes::Never).then(|| self.target.abi_spec().first_stack_arg + self.end)
    }

    /// For the parts that legalisation has made of values with these types.
    #[inline(always)]
    pub fn of(self, wholes: &'a [Type]) -> Self {
        Placer { wholes: if self.aligns_pairs && wholes.contains(&Type::I64) { wholes } else { &[] }, ..self }
    }

    /// Starts on a whole value, and gives the [`parts`] to place.
    #[inline]
    pub fn split(&mut self, ty: Type) -> impl ExactSizeIterator<Item = (Type, u32)> + use<> {
        if self.aligns_pairs && ty == Type::I64 {
            self.ints = &self.ints[self.ints.len() % 2..];
            if self.ints.is_empty() {
                self.end = self.end.next_multiple_of(ty.bytes());
            }
        }
        parts(self.target, ty)
    }

    #[inline(always)]
    pub fn place(&mut self, ty: Type) -> Location {
        match self.ints {
            [reg, rest @ ..] if ty.is_int() && self.wholes.is_empty() && self.homes == Homes::Never => {
                self.ints = rest;
                Location::Reg(*reg)
            }
            _ => self.place_by_all_rules(ty),
        }
    }

    #[inline(never)]
    fn place_by_all_rules(&mut self, ty: Type) -> Location {
        if let [whole, rest @ ..] = self.wholes {
            if self.parts_left == 0 {
                (self.wholes, self.parts_left) = (rest, self.split(*whole).len());
            }
            self.parts_left -= 1;
        }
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

    /// The [stack space](Self::stack_bytes) once `parts` have been placed too.
    pub fn after(mut self, parts: &[Type]) -> u32 {
        parts.iter().for_each(|&part| _ = self.place(part));
        self.stack_bytes()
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

#[cfg(test)]
mod tests {
    use alloc::format;
    use alloc::vec::Vec;

    use super::*;
    use crate::target::Abi;

    /// The register's number, or after `+` the offset on the stack, for each word of the arguments.
    fn places(target: Target, types: &str) -> alloc::string::String {
        let types = Vec::from_iter(types.split(' ').map(|ty| ty.parse().unwrap()));
        let mut placer = Placer::args(target, Convention::C).of(&types);
        let places = types.iter().flat_map(|&ty| parts(target, ty)).map(|(part, _)| match placer.place(part) {
            Location::Reg(reg) => format!("{}", reg.number()),
            Location::Stack(offset) => format!("+{offset}"),
        });
        Vec::from_iter(places).join(" ")
    }

    #[test]
    fn pairs_go_where_gcc_puts_them() {
        assert_eq!(places(Target::PPC32, "i q i q i q i"), "3 5 6 7 9 10 +8 +16 +20 +24");
        assert_eq!(places(Target::PPC32, "i i i i i i i q i"), "3 4 5 6 7 8 9 +8 +12 +16");
        assert_eq!(places(Target::X86, "i q i"), "+4 +8 +12 +16");
    }

    #[test]
    fn a_pair_may_straddle_the_last_register_on_darwin() {
        let darwin = Target::PPC32.with_abi(Abi::Darwin).unwrap();
        assert_eq!(places(darwin, "i q i q i q i"), "3 4 5 6 7 8 9 10 +56 +60");
    }
}
