//! CPUs, ABIs and timings, as data. They are run-time values, so any host compiles for every target.

mod abi;
mod cpu;
mod host;
mod pipeline;
mod reg;

use core::fmt;
use core::str::FromStr;

pub use abi::Abi;
pub(crate) use abi::{AbiSpec, Homes};
pub use cpu::Cpu;
pub(crate) use cpu::{Features, HintEncoding};
pub use host::UnsupportedHost;
#[cfg(feature = "std")]
pub(crate) use pipeline::{CacheShape, Issue};
pub(crate) use pipeline::{Cost, Pipeline, Work};
pub(crate) use reg::{Reg, RegClass, RegSet};

use crate::named::named;

named! {
    /// An instruction set with its word size and byte order.
    pub enum Arch("target") {
        /// 32-bit big-endian PowerPC.
        Ppc32 = "ppc32",
        /// 64-bit big-endian PowerPC.
        Ppc64 = "ppc64",
        /// 64-bit little-endian PowerPC.
        Ppc64Le = "ppc64le",
        /// 32-bit x86 with SSE2.
        X86 = "x86",
        /// 64-bit x86.
        X86_64 = "x86-64",
    }
}

/// The order of a value's bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endian {
    /// Most significant byte first.
    Big,
    /// Least significant byte first.
    Little,
}

impl Endian {
    #[inline]
    pub(crate) const fn bytes_of(self, word: u32) -> [u8; 4] {
        match self {
            Endian::Big => word.to_be_bytes(),
            Endian::Little => word.to_le_bytes(),
        }
    }

    #[inline]
    pub(crate) const fn word_of(self, bytes: [u8; 4]) -> u32 {
        match self {
            Endian::Big => u32::from_be_bytes(bytes),
            Endian::Little => u32::from_le_bytes(bytes),
        }
    }
}

/// The machine that code is compiled for.
///
/// ```
/// use ppcjit::target::{Abi, Cpu, Target};
///
/// let mac = Target::PPC32.with_cpu(Cpu::Ppc7450)?.with_abi(Abi::Darwin)?;
/// assert_eq!(mac.to_string(), "ppc32 (7450, darwin)");
/// assert!(Target::PPC64LE.with_cpu(Cpu::Ppc750).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    arch: Arch,
    cpu: Cpu,
    abi: Abi,
    has_os: bool,
    pins: u8,
}

/// What an instruction set offers the optimiser.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    /// The most that an address can multiply its index by. Above 1, it can add an offset to that too.
    pub max_scale: i64,
    /// A load or store can step its base.
    pub updates: bool,
    /// A load or store can reverse its bytes.
    pub reverses: bool,
    /// One branch counts down a register of its own.
    pub counts: bool,
    /// An integer select needs no branch.
    pub selects: bool,
    /// How many registers a loop can spare for new variables.
    pub steppers: usize,
    /// How many integer registers hold values, and how many of those a call preserves.
    pub registers: (i32, i32),
}

/// A CPU was paired with an instruction set that it does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("CPU {cpu} does not run {arch} code")]
pub struct WrongCpu {
    arch: Arch,
    cpu: Cpu,
}

/// More registers were to be pinned than an instruction set can spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{arch} can spare at most {most} pinned registers")]
pub struct TooManyPins {
    arch: Arch,
    most: usize,
}

/// An ABI was paired with an instruction set that it is not for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("ABI {abi} is not for {arch} code")]
pub struct WrongAbi {
    arch: Arch,
    abi: Abi,
}

impl Arch {
    /// The ABIs for this instruction set. The first is the default.
    pub const fn abis(self) -> &'static [Abi] {
        match self {
            Arch::Ppc32 => &[Abi::SysV, Abi::Darwin, Abi::Eabi],
            Arch::Ppc64 => &[Abi::ElfV1, Abi::ElfV2],
            Arch::Ppc64Le => &[Abi::ElfV2],
            Arch::X86 | Arch::X86_64 => &[Abi::SysV],
        }
    }

    /// Whether it is a PowerPC of either word size.
    pub const fn is_power_pc(self) -> bool {
        !matches!(self, Arch::X86 | Arch::X86_64)
    }

    /// Whether this build can compile for it. Every build can, unless an `only-` feature names other back ends.
    pub const fn is_built(self) -> bool {
        let is_named = match self {
            Arch::Ppc32 => cfg!(feature = "only-ppc32"),
            Arch::Ppc64 | Arch::Ppc64Le => cfg!(feature = "only-ppc64"),
            Arch::X86 | Arch::X86_64 => cfg!(feature = "only-x86"),
        };
        is_named || !cfg!(any(feature = "only-ppc32", feature = "only-ppc64", feature = "only-x86"))
    }

    /// The CPUs that run this instruction set. The first is the default.
    pub const fn cpus(self) -> &'static [Cpu] {
        use Cpu::*;
        match self {
            Arch::Ppc32 => &[
                Ppc750, Ppc7400, Ppc7450, Ppc970, Ppc603e, Ppc604, Ppc440, E5500, E6500, Power4, Power5, Power6,
                Power7, Ppc750Cl,
            ],
            Arch::Ppc64 => &[Ppc970, Power8, Power9, E5500, E6500, Power4, Power5, Power6, Power7],
            Arch::Ppc64Le => &[Power8, Power9],
            Arch::X86 | Arch::X86_64 => &[Sse2, Ssse3, Sse41, Sse42, Bmi2],
        }
    }
}

impl Target {
    /// 32-bit PowerPC on the 750.
    pub const PPC32: Target = Target::new(Arch::Ppc32);
    /// 64-bit big-endian PowerPC on the 970, with ELFv1.
    pub const PPC64: Target = Target::new(Arch::Ppc64);
    /// 64-bit little-endian PowerPC on POWER8.
    pub const PPC64LE: Target = Target::new(Arch::Ppc64Le);
    /// 32-bit x86.
    pub const X86: Target = Target::new(Arch::X86);
    /// 64-bit x86.
    pub const X86_64: Target = Target::new(Arch::X86_64);

    /// `arch` with its default CPU and ABI. It [has an operating system](Self::has_os) if this build of the crate does.
    pub const fn new(arch: Arch) -> Target {
        let has_os = cfg!(all(any(unix, windows, target_family = "wasm"), not(feature = "freestanding")));
        Target { arch, cpu: arch.cpus()[0], abi: arch.abis()[0], has_os, pins: 0 }
    }

    /// The same target on another CPU.
    pub fn with_cpu(self, cpu: Cpu) -> Result<Target, WrongCpu> {
        if !self.arch.cpus().contains(&cpu) {
            return Err(WrongCpu { arch: self.arch, cpu });
        }
        Ok(Target { cpu, ..self })
    }

    /// The same target under another ABI.
    pub fn with_abi(self, abi: Abi) -> Result<Target, WrongAbi> {
        if !self.arch.abis().contains(&abi) {
            return Err(WrongAbi { arch: self.arch, abi });
        }
        Ok(Target { abi, ..self })
    }

    /// The same target with no operating system, as on a console.
    #[must_use]
    pub const fn without_os(self) -> Target {
        Target { has_os: false, ..self }
    }

    /// Whether an operating system mends the unaligned floating-point accesses on which older PowerPCs trap. Without
    /// one, those that are not [known to be aligned](crate::lir::Access::aligned) go through integer registers.
    pub const fn has_os(self) -> bool {
        self.has_os && !matches!(self.abi, Abi::Eabi)
    }

    /// The same target with `count` [pinned registers](crate::lir::Builder::pin), which the compiler then uses for
    /// nothing else. PowerPC can spare 12, x86-64 4 and x86 1.
    pub fn with_pins(self, count: usize) -> Result<Target, TooManyPins> {
        let most = match self.arch {
            Arch::Ppc32 | Arch::Ppc64 | Arch::Ppc64Le => 12,
            Arch::X86_64 => 4,
            Arch::X86 => 1,
        };
        if count > most { Err(TooManyPins { arch: self.arch, most }) } else { Ok(Target { pins: count as u8, ..self }) }
    }

    /// How many registers are pinned.
    pub const fn pins(self) -> usize {
        self.pins as usize
    }

    /// The pinned registers, and those that are left for the trace convention's integers. C preserves the former.
    #[inline(always)]
    pub(crate) fn pins_and_trace_args(self) -> (&'static [Reg], &'static [Reg]) {
        self.abi_spec().trace_int_args.split_at(self.pins())
    }

    #[inline(always)]
    pub(crate) fn pinned(self) -> RegSet {
        if self.pins == 0 { RegSet::EMPTY } else { self.pins_and_trace_args().0.iter().copied().collect() }
    }

    /// The rules for calls and stack frames.
    pub const fn abi(self) -> Abi {
        self.abi
    }

    /// The instruction set.
    pub const fn arch(self) -> Arch {
        self.arch
    }

    /// The CPU, which decides the instructions that may be used and what they cost.
    pub const fn cpu(self) -> Cpu {
        self.cpu
    }

    /// The size of a pointer.
    #[inline]
    pub const fn word_bytes(self) -> u32 {
        match self.arch {
            Arch::Ppc32 | Arch::X86 => 4,
            Arch::Ppc64 | Arch::Ppc64Le | Arch::X86_64 => 8,
        }
    }

    /// Whether registers have 64 bits, for a target that [is built](Arch::is_built). A build for one word size makes this
    /// a constant, and so drops the compiler's code for the other.
    #[inline(always)]
    pub(crate) const fn has_wide_registers(self) -> bool {
        let (narrow, wide) = const { (Arch::Ppc32.is_built(), Arch::Ppc64.is_built()) };
        if narrow == wide || Arch::X86.is_built() { self.word_bytes() == 8 } else { wide }
    }

    /// The byte order of memory.
    #[inline]
    pub const fn endian(self) -> Endian {
        match self.arch {
            Arch::Ppc32 | Arch::Ppc64 => Endian::Big,
            Arch::Ppc64Le | Arch::X86 | Arch::X86_64 => Endian::Little,
        }
    }

    #[inline]
    pub(crate) const fn abi_spec(self) -> &'static AbiSpec {
        match (self.abi, self.arch) {
            (Abi::SysV, Arch::X86) => &abi::X86_CDECL,
            (Abi::SysV, Arch::X86_64) => &abi::X86_64_SYSV,
            (Abi::SysV | Abi::Eabi, _) => &abi::PPC32_SYSV,
            (Abi::Darwin, _) => &abi::PPC32_DARWIN,
            (Abi::ElfV1, _) => &abi::PPC64_ELF_V1,
            (Abi::ElfV2, _) => &abi::PPC64_ELF_V2,
        }
    }

    pub(crate) const fn traits(self) -> Traits {
        match self.arch {
            Arch::Ppc32 | Arch::Ppc64 | Arch::Ppc64Le => {
                let selects = self.features().contains(Features::POWER8);
                Traits {
                    max_scale: 1,
                    updates: true,
                    reverses: true,
                    counts: true,
                    selects,
                    steppers: 12,
                    registers: (27, 18),
                }
            }
            Arch::X86 => Traits {
                max_scale: 8,
                updates: false,
                reverses: false,
                counts: false,
                selects: true,
                steppers: 3,
                registers: (7, 4),
            },
            Arch::X86_64 => Traits {
                max_scale: 8,
                updates: false,
                reverses: false,
                counts: false,
                selects: true,
                steppers: 6,
                registers: (14, 6),
            },
        }
    }

    /// Whether a vector fits a register. A build with no vector selection makes this a constant.
    #[inline(always)]
    pub(crate) const fn has_vector_registers(self) -> bool {
        Arch::X86.is_built() && self.abi_spec().has_vectors
            || !cfg!(feature = "only-750") && self.features().contains(Features::ALTIVEC)
    }

    /// Whether code for `other` runs here as it is: the two are the same, or `other` is for an earlier x86 CPU.
    pub fn runs(self, other: Target) -> bool {
        let is_earlier = || !self.arch.is_power_pc() && self.features().contains(other.features());
        self == other || self == Target { cpu: self.cpu, ..other } && is_earlier()
    }

    /// The optional instructions that code for this target may use.
    #[inline]
    pub(crate) const fn features(self) -> Features {
        let features = self.cpu.spec().features;
        match self.arch {
            // A spilled vector needs a stack that is aligned to 16.
            Arch::Ppc32 if matches!(self.abi, Abi::Eabi) => {
                features.intersection(Features::MCRXR.union(Features::MFOCRF))
            }
            // Unicorn has no 64-bit CPU for 32-bit code, which so runs on a 7457 and keeps to what both have.
            // The emulated 7457 runs `mfocrf` too.
            Arch::Ppc32 => features.intersection(const { Cpu::Ppc7450.spec().features.union(Features::MFOCRF) }),
            _ if const { !Arch::Ppc64.is_built() && !Arch::X86.is_built() } => features.intersection(Features::SQRT),
            _ => features,
        }
    }
}

impl Default for Target {
    fn default() -> Target {
        Target::PPC32
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", self.arch, self.cpu)?;
        if self.abi != self.arch.abis()[0] {
            write!(f, ", {}", self.abi)?;
        }
        if self.pins > 0 {
            write!(f, ", {} pinned", self.pins)?;
        }
        f.write_str(if self.has_os == Target::new(self.arch).has_os { ")" } else { ", no OS)" })
    }
}

impl FromStr for Target {
    type Err = crate::UnknownName;

    fn from_str(name: &str) -> Result<Target, Self::Err> {
        name.parse().map(Target::new)
    }
}
