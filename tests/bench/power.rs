//! Executed instructions on ppc64le, beside gcc's.

use ppcjit::{Options, Target};

use crate::kernels::{GROUPS, group, instructions};
use crate::table::{Table, geometric_mean};

pub fn report() {
    for (folder, title) in GROUPS {
        let (mut table, mut ratios) = (Table::new(&["Kernel", "-O2", "gcc -O2", "-O2 / gcc"]), Vec::new());
        for kernel in group(folder) {
            let ours = instructions(kernel.ours(Target::PPC64LE, Options::default()));
            let theirs = kernel.gcc(Target::PPC64LE).instructions;
            let ratio = ours as f64 / theirs as f64;
            ratios.push(ratio);
            table.row([kernel.name, ours.to_string(), theirs.to_string(), format!("{ratio:.2}")]);
        }
        table.row(["Geometric mean".into(), String::new(), String::new(), format!("{:.2}", geometric_mean(&ratios))]);
        table.print(&format!("Executed ppc64le instructions on POWER8, for {title}"));
    }
}
