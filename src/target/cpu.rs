//! What each CPU has, and what its instructions cost.

use super::pipeline::{self, Pipeline};
use crate::named::named;

named! {
    /// A processor model.
    pub enum Cpu("CPU") {
        /// The G3, also the core of the GameCube, Wii and Wii U.
        Ppc750 = "750",
        /// The first G4.
        Ppc7400 = "7400",
        /// The later G4, with its longer pipeline.
        Ppc7450 = "7450",
        /// The G5.
        Ppc970 = "970",
        /// IBM's POWER8. It has no timing model, and is scheduled as a POWER9.
        Power8 = "power8",
        /// IBM's POWER9.
        Power9 = "power9",
        /// Any x86 with SSE2.
        Sse2 = "sse2",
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
    pub(crate) const fn spec(self) -> &'static CpuSpec {
        const fn power_pc(features: Features, hints: HintEncoding, pipeline: Pipeline) -> CpuSpec {
            CpuSpec { features, hints, pipeline, is_modelled: true }
        }
        const G4: Features = Features::MCRXR.union(Features::ALTIVEC);
        const G5: Features = Features::SQRT.union(Features::DOUBLEWORD).union(Features::ALTIVEC);
        const P8: Features = G5.union(Features::POWER8);
        match self {
            Cpu::Ppc750 => const { &power_pc(Features::MCRXR, HintEncoding::YBit, pipeline::PPC_750) },
            Cpu::Ppc7400 => const { &power_pc(G4, HintEncoding::YBit, pipeline::PPC_7400) },
            Cpu::Ppc7450 => const { &power_pc(G4, HintEncoding::YBit, pipeline::PPC_7450) },
            Cpu::Ppc970 => const { &power_pc(G5, HintEncoding::AtBits, pipeline::PPC_970) },
            Cpu::Power8 => {
                const { &CpuSpec { is_modelled: false, ..power_pc(P8, HintEncoding::AtBits, pipeline::POWER9) } }
            }
            Cpu::Power9 => const { &power_pc(P8.union(Features::POWER9), HintEncoding::AtBits, pipeline::POWER9) },
            Cpu::Sse2 => &CpuSpec {
                features: Features::SQRT,
                hints: HintEncoding::None,
                pipeline: pipeline::X86,
                is_modelled: false,
            },
        }
    }
}
