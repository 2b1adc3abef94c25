//! Builds a kernel of `ppc-fixtures/kernels` for RISC-V, and checks what it gives.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::Result;
use super::guest::Guest;

pub const GCC: &str = "riscv64-linux-gnu-gcc";
const FLAGS: &str = "-march=rv32im -mabi=ilp32 -O2 -fno-pic -ffreestanding -nostdlib -static -Wl,-e,kernel,--no-relax";

pub struct Kernel {
    pub elf: Vec<u8>,
    repeats: u32,
    expected: String,
}

impl Kernel {
    pub fn build(source: &Path) -> Result<Kernel> {
        let text = fs::read_to_string(source)?;
        let repeats = text.lines().find_map(|line| line.strip_prefix("// run: n=")?.split(' ').next());
        let repeats = repeats.ok_or("there is no `// run: n=` line")?.parse()?;
        let expected =
            fs::read_to_string(source.with_extension("out")).map_err(|error| format!("its .out: {error}"))?;
        Ok(Kernel { elf: link(source)?, repeats, expected })
    }

    /// Calls `kernel(memory, n)`, and gives its result if that is the expected one.
    pub fn run(&self, guest: &mut Guest<'_>) -> Result<i32> {
        let result = guest.call(guest.entry, &[guest.heap, self.repeats])? as i32;
        if self.expected.trim_end() != format!("Output is: {result}") {
            return Err(format!("expected `{}`, but the result is {result}", self.expected.trim_end()).into());
        }
        Ok(result)
    }
}

/// The executable, with no library, whose entry is the `kernel` of a C or assembly file.
pub fn link(source: &Path) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let elf = folder.path().join("kernel");
    let gcc = Command::new(GCC).args(FLAGS.split(' ')).arg(source).arg("-o").arg(&elf).output();
    let gcc = gcc.map_err(|error| format!("{GCC}: {error}"))?;
    if !gcc.status.success() {
        return Err(format!("{GCC} failed:\n{}", String::from_utf8_lossy(&gcc.stderr)).into());
    }
    Ok(fs::read(elf)?)
}
