//! What each CPU has, and what its instructions cost.

use super::pipeline::{self, Pipeline};
use crate::named::named;

named! {
    /// A processor model.
    pub enum Cpu("CPU") {
        /// The G3.
        Ppc750 = "750",
        /// The first G4.
        Ppc7400 = "7400",
        /// The later G4, with its longer pipeline.
        Ppc7450 = "7450",
        /// The G5.
        Ppc970 = "970",
        /// IBM's POWER8.
        Power8 = "power8",
        /// IBM's POWER9.
        Power9 = "power9",
        /// Any x86 with SSE2.
        Sse2 = "sse2",
        /// The 603e, and the e300 after it. From here on, each is scheduled as the nearest of the CPUs above.
        Ppc603e = "603e",
        /// The 604 and 604e.
        Ppc604 = "604",
        /// A 440, 460 or e500mc with a floating-point unit.
        Ppc440 = "440",
        /// Freescale's 64-bit e5500, which has neither `fsqrt` nor AltiVec.
        E5500 = "e5500",
        /// Its successor, with AltiVec.
        E6500 = "e6500",
        /// IBM's POWER4.
        Power4 = "power4",
        /// IBM's POWER5.
        Power5 = "power5",
        /// IBM's POWER6, the first with AltiVec.
        Power6 = "power6",
        /// IBM's POWER7.
        Power7 = "power7",
        /// The 750CL, and its kin in the GameCube, Wii and Wii U. It is scheduled and timed as a 750.
        Ppc750Cl = "750cl" | "gekko" | "broadway" | "espresso",
        /// An x86 with SSSE3, such as the first Core 2.
        Ssse3 = "ssse3",
        /// One with SSE4.1 too.
        Sse41 = "sse4.1",
        /// One with SSE4.2 and `popcnt` too.
        Sse42 = "sse4.2",
        /// One with BMI1, BMI2 and `lzcnt` too, as since Haswell and Zen.
        Bmi2 = "bmi2",
    }
}

bitflags::bitflags! {
    /// Instructions that only some CPUs have.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Features: u16 {
        /// A square root instruction: `fsqrt`, `sqrtsd`.
        const SQRT = 1;
        /// `mcrxr`, which POWER4 dropped.
        const MCRXR = 1 << 1;
        /// PowerPC's 64-bit instructions.
        const DOUBLEWORD = 1 << 2;
        /// What came after the 970: `isel`, direct moves, `popcntw`, `friz`, VSX and so on.
        const POWER8 = 1 << 3;
        /// `modsw`, `cnttzw`, `mcrxrx` and so on.
        const POWER9 = 1 << 4;
        const ALTIVEC = 1 << 5;
        /// `mfocrf` and `mtocrf`, which came with POWER4.
        const MFOCRF = 1 << 6;
        const SSSE3 = 1 << 7;
        const SSE41 = 1 << 8;
        /// With `popcnt`.
        const SSE42 = 1 << 9;
        /// BMI1, BMI2 and `lzcnt`.
        const BMI = 1 << 10;
    }
}

/// How a conditional branch says which way it usually goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HintEncoding {
    None,
    /// The `y` bit reverses the static guess, which is "taken" for backward branches only.
    YBit,
    /// The `at` bits name the direction, and override the dynamic predictor.
    AtBits,
}

#[derive(Debug)]
pub(crate) struct CpuSpec {
    pub features: Features,
    pub hints: HintEncoding,
    pub pipeline: Pipeline,
    /// Its pipeline is described in full, so that code can be timed on it.
    pub is_modelled: bool,
}

impl Cpu {
    /// Whether the timing model knows its pipeline.
    pub const fn is_modelled(self) -> bool {
        self.spec().is_modelled
    }

    pub(crate) const fn spec(self) -> &'static CpuSpec {
        const fn power_pc(features: Features, hints: HintEncoding, pipeline: Pipeline) -> CpuSpec {
            CpuSpec { features, hints, pipeline, is_modelled: true }
        }
        const fn like(cpu: CpuSpec, features: Features) -> CpuSpec {
            CpuSpec { features, is_modelled: false, ..cpu }
        }
        const fn x86(features: Features) -> CpuSpec {
            CpuSpec { features, hints: HintEncoding::None, pipeline: pipeline::X86, is_modelled: false }
        }
        const SSSE3: Features = Features::SQRT.union(Features::SSSE3);
        const SSE41: Features = SSSE3.union(Features::SSE41);
        const SSE42: Features = SSE41.union(Features::SSE42);
        const IN_ORDER: CpuSpec = power_pc(Features::MCRXR, HintEncoding::YBit, pipeline::PPC_750);
        const GROUPING: CpuSpec = power_pc(G5, HintEncoding::AtBits, pipeline::PPC_970);
        // The Book E CPUs do not agree on what the hint bits mean.
        const BOOK_E: CpuSpec = CpuSpec { hints: HintEncoding::None, ..IN_ORDER };
        const G4: Features = Features::MCRXR.union(Features::ALTIVEC);
        const G5: Features =
            Features::SQRT.union(Features::MFOCRF).union(Features::DOUBLEWORD).union(Features::ALTIVEC);
        const P8: Features = G5.union(Features::POWER8);
        match self {
            Cpu::Ppc750 | Cpu::Ppc750Cl => &IN_ORDER,
            Cpu::Ppc603e | Cpu::Ppc604 => const { &like(IN_ORDER, Features::MCRXR) },
            Cpu::Ppc440 => const { &like(BOOK_E, Features::empty()) },
            Cpu::E5500 => const { &like(BOOK_E, Features::DOUBLEWORD) },
            Cpu::E6500 => const { &like(BOOK_E, Features::DOUBLEWORD.union(Features::ALTIVEC)) },
            Cpu::Power4 | Cpu::Power5 => const { &like(GROUPING, G5.difference(Features::ALTIVEC)) },
            Cpu::Power6 | Cpu::Power7 => const { &like(GROUPING, G5) },
            Cpu::Ppc7400 => const { &power_pc(G4, HintEncoding::YBit, pipeline::PPC_7400) },
            Cpu::Ppc7450 => const { &power_pc(G4, HintEncoding::YBit, pipeline::PPC_7450) },
            Cpu::Ppc970 => &GROUPING,
            Cpu::Power8 => const { &power_pc(P8, HintEncoding::AtBits, pipeline::POWER8) },
            Cpu::Power9 => const { &power_pc(P8.union(Features::POWER9), HintEncoding::AtBits, pipeline::POWER9) },
            Cpu::Sse2 => const { &x86(Features::SQRT) },
            Cpu::Ssse3 => const { &x86(SSSE3) },
            Cpu::Sse41 => const { &x86(SSE41) },
            Cpu::Sse42 => const { &x86(SSE42) },
            Cpu::Bmi2 => const { &x86(SSE42.union(Features::BMI)) },
        }
    }
}
