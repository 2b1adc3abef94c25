//! The machine instructions that the example recompiler runs for each of its guest's.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../docs/examples/rv32/main.rs"]
mod rv32;

use std::path::Path;

use ppcjit::Target;

use self::rv32::guest::Guest;
use self::rv32::kernel::Kernel;
use crate::table::{Table, geometric_mean};
use crate::toy::counting;

const INTEGER_KERNELS: [&str; 8] = ["bsearch", "crc32", "digits", "isort", "rounds", "scan", "sieve", "stencil"];
const TARGETS: [Target; 3] = [Target::PPC32, Target::X86, Target::X86_64];

pub fn report() {
    let mut table = Table::new(&["Kernel", "Guest instructions", "Blocks", "ppc32", "x86", "x86-64"]);
    let mut columns = TARGETS.map(|_| Vec::new());
    for name in INTEGER_KERNELS {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("ppc-fixtures/kernels/{name}.c"));
        let kernel = match Kernel::build(&source) {
            Ok(kernel) => kernel,
            Err(error) => return println!("\nThe recompiler is not measured: {error}"),
        };
        let run = |target, counts| {
            let mut guest = Guest::load(counting(target), &kernel.elf).unwrap();
            guest.counts = counts;
            kernel.run(&mut guest).unwrap();
            guest
        };
        // Counting the guest's instructions takes some of the machine's, so it has a run of its own.
        let counted = run(Target::PPC32, true);
        let retired = counted.retired().unwrap();
        let mut row = vec![name.into(), retired.to_string(), counted.blocks().to_string()];
        for (target, column) in TARGETS.into_iter().zip(&mut columns) {
            let ratio = run(target, false).jit.counters().unwrap().instructions as f64 / f64::from(retired);
            column.push(ratio);
            row.push(format!("{ratio:.2}"));
        }
        table.row(row);
    }
    let means = columns.map(|column| format!("{:.2}", geometric_mean(&column)));
    table.row(["Geometric mean", "", ""].map(String::from).into_iter().chain(means));
    table.print("Machine instructions for each RV32IM instruction, in the example recompiler");
}
