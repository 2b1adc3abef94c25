//! What each CPU has, and what its instructions cost.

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

/// Cycles from an instruction's issue to the use of its result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latencies {
    pub alu: u8,
    /// By a factor that fits 8, 16 and 32 bits.
    pub multiply: [u8; 3],
    pub divide: u8,
    pub load: u8,
    pub float_load: u8,
    pub float: u8,
    pub float_divide: u8,
    pub compare_to_branch: u8,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuSpec {
    pub features: Features,
    pub hints: HintEncoding,
    pub latency: Latencies,
}

impl Cpu {
    /// PowerPC latencies are those of GCC's machine descriptions, except that the 750's multiply is from
    /// Freescale's data sheet. The x86 row is assumed.
    pub(crate) const fn spec(self) -> &'static CpuSpec {
        match self {
            Cpu::Ppc750 | Cpu::Ppc7400 => &CpuSpec {
                features: Features::MCRXR,
                hints: HintEncoding::YBit,
                latency: Latencies {
                    alu: 1,
                    multiply: [2, 3, 5],
                    divide: 19,
                    load: 2,
                    float_load: 2,
                    float: 3,
                    float_divide: 31,
                    compare_to_branch: 2,
                },
            },
            Cpu::Ppc7450 => &CpuSpec {
                features: Features::MCRXR,
                hints: HintEncoding::YBit,
                latency: Latencies {
                    alu: 1,
                    multiply: [3, 3, 4],
                    divide: 23,
                    load: 3,
                    float_load: 4,
                    float: 5,
                    float_divide: 35,
                    compare_to_branch: 2,
                },
            },
            Cpu::Ppc970 => &CpuSpec {
                features: Features::SQRT,
                hints: HintEncoding::AtBits,
                latency: Latencies {
                    alu: 2,
                    multiply: [4, 4, 5],
                    divide: 36,
                    load: 4,
                    float_load: 6,
                    float: 6,
                    float_divide: 33,
                    compare_to_branch: 3,
                },
            },
            Cpu::Sse2 => &CpuSpec {
                features: Features::SQRT,
                hints: HintEncoding::None,
                latency: Latencies {
                    alu: 1,
                    multiply: [3, 3, 3],
                    divide: 26,
                    load: 4,
                    float_load: 5,
                    float: 4,
                    float_divide: 14,
                    compare_to_branch: 1,
                },
            },
        }
    }
}
