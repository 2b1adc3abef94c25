//! The target that this program itself runs on.

use super::{Abi, Arch, Cpu, Target};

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
    /// `native` feature its CPU is the nearest to the one that Linux reports.
    pub fn host() -> Option<Target> {
        let target = Target::of_build().filter(|target| cfg!(target_os = "linux") && target.arch != Arch::X86)?;
        Some(Report::read().map_or(target, |report| Target { cpu: report.cpu(target.arch), ..target }))
    }
}

/// What Linux's auxiliary vector says of a PowerPC.
#[derive(Clone, Copy)]
struct Report {
    platform: &'static [u8],
    hwcap: u32,
    hwcap2: u32,
}

impl Report {
    // From Linux's asm/cputable.h.
    const HAS_64_BITS: u32 = 0x4000_0000;
    const HAS_ALTIVEC: u32 = 0x1000_0000;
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
            Some(Report { platform: platform.to_bytes(), hwcap: hwcap as u32, hwcap2: hwcap2 as u32 })
        }
    }

    #[cfg(not(all(native_engine, not(target_arch = "x86_64"))))]
    fn read() -> Option<Report> {
        None
    }

    /// The capabilities decide, so that a later or unknown model gets code that it can run. Only the platform's name
    /// tells the two G4s apart.
    fn cpu(self, arch: Arch) -> Cpu {
        match arch {
            Arch::Ppc32 if self.hwcap & Report::HAS_64_BITS != 0 => Cpu::Ppc970,
            Arch::Ppc32 if self.platform == b"ppc7450" => Cpu::Ppc7450,
            Arch::Ppc32 if self.hwcap & Report::HAS_ALTIVEC != 0 => Cpu::Ppc7400,
            Arch::Ppc64 | Arch::Ppc64Le if self.hwcap2 & Report::ARCH_3_00 != 0 => Cpu::Power9,
            Arch::Ppc64 if self.hwcap2 & Report::ARCH_2_07 != 0 => Cpu::Power8,
            _ => arch.cpus()[0],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// qemu-user gives no platform, and has no 64-bit CPU for a 32-bit program, so `./dev cross` cannot reach these.
    #[test]
    fn a_32_bit_program_knows_the_later_g4_and_the_g5() {
        let cpu = |platform, hwcap| Report { platform, hwcap, hwcap2: 0 }.cpu(Arch::Ppc32);
        assert_eq!(cpu(b"ppc7400", Report::HAS_ALTIVEC), Cpu::Ppc7400);
        assert_eq!(cpu(b"ppc7450", Report::HAS_ALTIVEC), Cpu::Ppc7450);
        assert_eq!(cpu(b"ppc970", Report::HAS_ALTIVEC | Report::HAS_64_BITS), Cpu::Ppc970);
    }
}
