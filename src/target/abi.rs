//! Calling conventions, one row each. `codegen::convention` is their only interpreter.

use super::{Reg, RegSet};
use crate::named::named;

named! {
    /// A system's rules for calls and stack frames.
    pub enum Abi("ABI") {
        /// System V, as on Linux and the BSDs. On 32-bit x86 it is cdecl.
        SysV = "sysv",
        /// 32-bit Mac OS X.
        Darwin = "darwin",
        /// Big-endian 64-bit PowerPC with glibc, where a function pointer leads to a descriptor.
        ElfV1 = "elfv1",
        /// Little-endian 64-bit PowerPC, and big-endian with musl or a BSD.
        ElfV2 = "elfv2",
        /// The embedded PowerPC ABI, as under devkitPPC. It is System V with a stack that is aligned only to 8, and with
        /// [no operating system](super::Target::has_os).
        Eabi = "eabi",
    }
}

/// When the caller sets aside a home on the stack for the arguments in registers too. Where there are homes, a float
/// uses up the integer registers that would have held it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Homes {
    Never,
    /// If the callee is variadic, or some argument has no register.
    IfNeeded,
    Always,
}

#[derive(Debug)]
pub(crate) struct AbiSpec {
    pub int_args: &'static [Reg],
    pub float_args: &'static [Reg],
    /// For the trace convention. Those that a C callee preserves come first, so that they stay put across calls.
    pub trace_int_args: &'static [Reg],
    pub trace_float_args: &'static [Reg],
    pub int_results: &'static [Reg],
    pub float_results: &'static [Reg],
    pub callee_saved: RegSet,
    #[cfg_attr(not(feature = "jit"), allow(dead_code, reason = "only an engine needs it"))]
    pub stack_pointer: Reg,
    /// Where the first stack argument is, from the stack pointer on entry to the callee.
    pub first_stack_arg: u32,
    /// The size of the return address, if a call puts it on the stack.
    pub pushed_by_call: u32,
    /// Whether a stack argument is aligned to its size, rather than to a word.
    pub aligns_stack_args: bool,
    /// Whether a vector travels whole, rather than as four floats or words.
    pub has_vectors: bool,
    /// The vector registers that a callee preserves, each as the floating-point register of its number.
    pub saved_vectors: RegSet,
    /// Whether the system keeps only the vector registers that VRSAVE names.
    pub has_vrsave: bool,
    pub homes: Homes,
    /// Whether a 32-bit argument or result must be sign-extended to 64 bits.
    pub extends_ints: bool,
    /// Where a function saves its return address in its caller's frame, unless the call pushes it.
    pub link_slot: u32,
    /// Where a function saves r2 in its own frame, if each module has its own r2.
    pub toc_slot: Option<u32>,
    /// How much below the stack pointer a signal leaves alone, and a leaf function uses.
    pub red_zone: u32,
}

const fn run<const N: usize>(first: Reg) -> [Reg; N] {
    let mut regs = [first; N];
    let mut i = 0;
    while i < N {
        regs[i] = Reg::from_index(first.index() + i);
        i += 1;
    }
    regs
}

const fn ints<const N: usize>(numbers: [u8; N]) -> [Reg; N] {
    let mut regs = [Reg::int(0); N];
    let mut i = 0;
    while i < N {
        regs[i] = Reg::int(numbers[i]);
        i += 1;
    }
    regs
}

pub(super) static PPC32_SYSV: AbiSpec = AbiSpec {
    int_args: &run::<8>(Reg::int(3)),
    float_args: &run::<8>(Reg::float(1)),
    trace_int_args: &ints([
        14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 3, 4, 5, 6, 7, 8, 9, 10,
    ]),
    trace_float_args: &run::<18>(Reg::float(14)),
    int_results: &run::<4>(Reg::int(3)),
    float_results: &run::<4>(Reg::float(1)),
    callee_saved: RegSet::range(Reg::int(14), Reg::int(31)).union(RegSet::range(Reg::float(14), Reg::float(31))),
    stack_pointer: Reg::int(1),
    first_stack_arg: 8,
    pushed_by_call: 0,
    aligns_stack_args: true,
    has_vectors: false,
    saved_vectors: RegSet::range(Reg::float(20), Reg::float(31)),
    has_vrsave: false,
    homes: Homes::Never,
    extends_ints: false,
    link_slot: 4,
    toc_slot: None,
    red_zone: 0,
};

pub(super) static PPC32_DARWIN: AbiSpec = AbiSpec {
    float_args: &run::<13>(Reg::float(1)),
    first_stack_arg: 24,
    aligns_stack_args: false,
    homes: Homes::Always,
    link_slot: 8,
    red_zone: 224,
    has_vrsave: true,
    ..PPC32_SYSV
};

pub(super) static PPC64_ELF_V1: AbiSpec = AbiSpec {
    first_stack_arg: 48,
    extends_ints: true,
    link_slot: 16,
    toc_slot: Some(40),
    red_zone: 288,
    has_vrsave: false,
    ..PPC32_DARWIN
};

pub(super) static PPC64_ELF_V2: AbiSpec =
    AbiSpec { first_stack_arg: 32, homes: Homes::IfNeeded, toc_slot: Some(24), ..PPC64_ELF_V1 };

// x86 numbers its registers ax, cx, dx, bx, sp, bp, si, di.
pub(super) static X86_CDECL: AbiSpec = AbiSpec {
    int_args: &[],
    float_args: &[],
    trace_int_args: &ints([3, 5, 6, 7, 2]),
    trace_float_args: &run::<6>(Reg::float(0)),
    int_results: &[Reg::int(0), Reg::int(2)],
    float_results: &[Reg::float(0)],
    callee_saved: RegSet::of(Reg::int(3)).union(RegSet::range(Reg::int(5), Reg::int(7))),
    stack_pointer: Reg::int(4),
    first_stack_arg: 4,
    pushed_by_call: 4,
    aligns_stack_args: false,
    has_vectors: true,
    saved_vectors: RegSet::EMPTY,
    has_vrsave: false,
    homes: Homes::Never,
    extends_ints: false,
    link_slot: 0,
    toc_slot: None,
    red_zone: 0,
};

pub(super) static X86_64_SYSV: AbiSpec = AbiSpec {
    int_args: &ints([7, 6, 2, 1, 8, 9]),
    float_args: &run::<8>(Reg::float(0)),
    trace_int_args: &ints([3, 5, 12, 13, 14, 15, 7, 6, 8, 9, 10, 2, 1]),
    trace_float_args: &run::<8>(Reg::float(0)),
    callee_saved: RegSet::of(Reg::int(3))
        .union(RegSet::of(Reg::int(5)))
        .union(RegSet::range(Reg::int(12), Reg::int(15))),
    first_stack_arg: 8,
    pushed_by_call: 8,
    aligns_stack_args: true,
    ..X86_CDECL
};
