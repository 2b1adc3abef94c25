//! The target that this program itself runs on.

use super::{Abi, Arch, Cpu, Features, Target};

/// Why no code can be compiled for the machine that this program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnsupportedHost {
    /// It is neither x86-64 nor PowerPC Linux.
    #[error("the host is neither x86-64 nor PowerPC Linux")]
    System,
    /// It is a PowerPC such as the 405 or the e500, under the name that Linux gives it.
    #[error("this CPU ({0}) has no classic floating-point unit, which ppcjit's code needs")]
    NoFpu(&'static str),
}

impl Target {
    /// The instruction set and ABI that this crate was built for, with their default CPU, if they are a target's.
    pub const fn of_build() -> Option<Target> {
        let arch = match (cfg!(target_pointer_width = "64"), cfg!(target_endian = "big")) {
            _ if cfg!(any(windows, target_os = "aix", target_abi = "spe")) => return None,
            (true, _) if cfg!(target_arch = "x86_64") => Arch::X86_64,
            (false, _) if cfg!(target_arch = "x86") => Arch::X86,
            (false, true) if cfg!(target_arch = "powerpc") => Arch::Ppc32,
            (true, true) if cfg!(target_arch = "powerpc64") => Arch::Ppc64,
            (true, false) if cfg!(target_arch = "powerpc64") => Arch::Ppc64Le,
            _ => return None,
        };
        let usual = Target::new(arch);
        Some(if cfg!(target_abi = "elfv2") { Target { abi: Abi::ElfV2, ..usual } } else { usual })
    }

    /// The target whose code the native engine runs on this host, which must be x86-64 or PowerPC Linux. With the
    /// `native` feature, its CPU is one that has no feature that the host lacks.
    pub fn detect() -> Result<Target, UnsupportedHost> {
        let target = Target::of_build().filter(|target| cfg!(target_os = "linux") && target.arch != Arch::X86);
        let target = target.ok_or(UnsupportedHost::System)?;
        #[cfg(all(native_engine, target_arch = "x86_64"))]
        let target = Target { cpu: x86_cpu(), ..target };
        Report::read().map_or(Ok(target), |report| Ok(Target { cpu: report.cpu(target)?, ..target }))
    }

    /// [`detect`](Self::detect), without the reason for a failure.
    pub fn host() -> Option<Target> {
        Target::detect().ok()
    }
}

/// The latest CPU that the host has every extension of.
#[cfg(all(native_engine, target_arch = "x86_64"))]
fn x86_cpu() -> Cpu {
    use std::is_x86_feature_detected as has;
    let levels = [
        (Cpu::Ssse3, has!("ssse3")),
        (Cpu::Sse41, has!("sse4.1")),
        (Cpu::Sse42, has!("sse4.2") && has!("popcnt")),
        (Cpu::Bmi2, has!("bmi1") && has!("bmi2") && has!("lzcnt")),
    ];
    levels.into_iter().take_while(|level| level.1).last().map_or(Cpu::Sse2, |level| level.0)
}

/// What Linux's auxiliary vector says of a PowerPC.
#[derive(Clone, Copy)]
struct Report {
    platform: &'static str,
    hwcap: u32,
    hwcap2: u32,
}

impl Report {
    // From Linux's asm/cputable.h.
    const HAS_64_BITS: u32 = 0x4000_0000;
    const HAS_ALTIVEC: u32 = 0x1000_0000;
    const HAS_FPU: u32 = 0x0800_0000;
    const BOOK_E: u32 = 0x0000_8000;
    const HAS_VSX: u32 = 0x0000_0080;
    /// POWER4, POWER5, POWER5+, Cell, PA6T, and versions 2.05 and 2.06 of the server architecture.
    const SERVER: u32 = 0x0008_0000 | 0x0004_0000 | 0x0002_0000 | 0x0001_0000 | 0x0800 | 0x1000 | 0x0100;
    const ARCH_2_07: u32 = 0x8000_0000;
    const ARCH_3_00: u32 = 0x0080_0000;

    #[cfg(all(native_engine, not(target_arch = "x86_64")))]
    #[allow(unsafe_code, reason = "only the C library has the auxiliary vector")]
    fn read() -> Option<Report> {
        // SAFETY: a missing entry gives zero, and the platform is a C string that lasts as long as the process.
        unsafe {
            let [platform, hwcap, hwcap2] =
                [libc::AT_PLATFORM, libc::AT_HWCAP, libc::AT_HWCAP2].map(|n| libc::getauxval(n));
            let platform = if platform == 0 { c"" } else { core::ffi::CStr::from_ptr(platform as _) };
            Some(Report { platform: platform.to_str().unwrap_or(""), hwcap: hwcap as u32, hwcap2: hwcap2 as u32 })
        }
    }

    #[cfg(not(all(native_engine, not(target_arch = "x86_64"))))]
    fn read() -> Option<Report> {
        None
    }

    fn features(self) -> Features {
        let (has, has_later) = (|bits| self.hwcap & bits != 0, |bits| self.hwcap2 & bits != 0);
        let is_power8 = has_later(Report::ARCH_2_07) && has(Report::HAS_VSX);
        let features = [
            (Features::DOUBLEWORD, has(Report::HAS_64_BITS)),
            (Features::ALTIVEC, has(Report::HAS_ALTIVEC)),
            (Features::SQRT, has(Report::SERVER) && !has(Report::BOOK_E)),
            (Features::MCRXR, !has(Report::HAS_64_BITS | Report::BOOK_E)),
            (Features::MFOCRF, has(Report::HAS_64_BITS) && !has(Report::BOOK_E)),
            (Features::POWER8, is_power8),
            (Features::POWER9, is_power8 && has_later(Report::ARCH_3_00)),
        ];
        features.into_iter().filter_map(|(feature, is_there)| is_there.then_some(feature)).collect()
    }

    /// Of the CPUs whose code the host can run, the one of its name, or else the first with the most features.
    fn cpu(self, target: Target) -> Result<Cpu, UnsupportedHost> {
        if self.hwcap & Report::HAS_FPU == 0 {
            return Err(UnsupportedHost::NoFpu(if self.platform.is_empty() { "unnamed" } else { self.platform }));
        }
        let features = |cpu: Cpu| Target { cpu, ..target }.features();
        let name = self.platform.trim_start_matches("ppc").trim_end_matches(['+', 'x']);
        let runnable = target.arch.cpus().iter().copied().filter(|&cpu| self.features().contains(features(cpu)));
        let merit = |&cpu: &Cpu| (features(cpu).bits().count_ones(), cpu.name().starts_with(name) && !name.is_empty());
        Ok(runnable.rev().max_by_key(merit).unwrap_or(target.cpu))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each report is what Linux's table of CPUs gives for that model.
    #[test]
    fn each_cpu_gets_only_what_it_has() {
        let (classic, book_e, wide) = (0x8c00_0000, 0x8c00_8000, 0xcc00_0000);
        let (altivec, power4, power5, power6, power7) = (0x1000_0000, 0x8_0000, 0x2_0000, 0x1000, 0x180);
        for (platform, hwcap, hwcap2, narrow, expected) in [
            ("ppc603", classic, 0, Cpu::Ppc603e, None),
            ("ppc604", classic, 0, Cpu::Ppc604, None),
            ("ppc750", classic, 0, Cpu::Ppc750, None),
            ("ppc7400", classic | altivec, 0, Cpu::Ppc7400, None),
            ("ppc7450", classic | altivec, 0, Cpu::Ppc7450, None),
            ("ppc440", book_e, 0, Cpu::Ppc440, None),
            ("ppce500mc", book_e, 0, Cpu::Ppc440, None),
            ("ppce5500", book_e | wide, 0, Cpu::E5500, Some(Cpu::E5500)),
            ("ppce6500", book_e | wide | altivec, 0, Cpu::E6500, Some(Cpu::E6500)),
            ("power4", wide | power4, 0, Cpu::Power4, Some(Cpu::Power4)),
            ("ppc970", wide | power4 | altivec, 0, Cpu::Ppc970, Some(Cpu::Ppc970)),
            ("power5+", wide | power5, 0, Cpu::Power5, Some(Cpu::Power5)),
            ("power6", wide | power6 | altivec, 0, Cpu::Power6, Some(Cpu::Power6)),
            ("power7", wide | power7 | altivec, 0, Cpu::Power7, Some(Cpu::Power7)),
            ("power8", wide | power7 | altivec, 0x8000_0000, Cpu::Ppc970, Some(Cpu::Power8)),
            ("power10", wide | power7 | altivec, 0x8084_0000, Cpu::Ppc970, Some(Cpu::Power9)),
        ] {
            let report = Report { platform, hwcap, hwcap2 };
            assert_eq!(report.cpu(Target::PPC32), Ok(narrow), "{platform}");
            assert!(expected.is_none_or(|cpu| report.cpu(Target::PPC64) == Ok(cpu)), "{platform}");
        }
    }

    #[test]
    fn a_cpu_with_no_classic_fpu_is_refused_by_name() {
        let e500 = Report { platform: "ppc8548", hwcap: 0x84e0_8000, hwcap2: 0 };
        assert_eq!(e500.cpu(Target::PPC32), Err(UnsupportedHost::NoFpu("ppc8548")));
    }
}
