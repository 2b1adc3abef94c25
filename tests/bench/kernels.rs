//! Executed instructions on the kernels, beside gcc's and nanojit's.

use std::fs;

use ppcjit::report::Runner;
use ppcjit::{OptLevel, Options, Target, lir};

use crate::compile_time::nanoseconds_per_statement;
use crate::table::{Table, geometric_mean};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ppc-fixtures/kernels");

pub struct Kernel {
    pub name: String,
    pub source: String,
    expected: String,
    gcc: u64,
    nanojit: Option<u64>,
}

/// The kernels in the table of reference figures.
pub fn all() -> Vec<Kernel> {
    let read = |file: &str| fs::read_to_string(format!("{FOLDER}/{file}")).unwrap();
    let kernel = |row: &str| {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let figure = |column: usize| cells.get(column)?.replace(',', "").parse().ok();
        let (gcc, name) = (figure(3)?, cells[1].to_owned());
        let (source, expected) = (read(&format!("{name}.lir")), read(&format!("{name}.out")));
        Some(Kernel { name, source, expected, gcc, nanojit: figure(6) })
    };
    read("README.md").lines().filter_map(kernel).collect()
}

impl Kernel {
    /// The count at the kernel's n, less the count at n = 0.
    fn instructions(&self, options: Options) -> u64 {
        let run = |source: &str| {
            let module = lir::parse(source, Target::PPC32).unwrap();
            Runner::new(Target::PPC32, options).counting(true).run(&module, &mut String::new()).unwrap()
        };
        let repeats = self.source.lines().rfind(|line| line.trim().starts_with("n = immp")).unwrap();
        let (full, empty) = (run(&self.source), run(&self.source.replace(repeats, "n = immp 0")));
        assert_eq!(full.outcome.unwrap().result_line().unwrap(), self.expected.trim(), "{}", self.name);
        full.stats.executed.unwrap().instructions - empty.stats.executed.unwrap().instructions
    }
}

pub fn report() {
    let mut table = Table::new(&["Kernel", "-O1", "gcc -O2", "nanojit", "-O1 / gcc", "-O1 / nanojit", "Compile, ns"]);
    let (options, mut to_gcc, mut to_nanojit, mut times) = (Options::new(OptLevel::O1), vec![], vec![], vec![]);
    for kernel in all() {
        let ours = kernel.instructions(options);
        let ratio = |theirs: u64| ours as f64 / theirs as f64;
        to_gcc.push(ratio(kernel.gcc));
        to_nanojit.extend(kernel.nanojit.map(ratio));
        times.push(nanoseconds_per_statement(&kernel.source, Target::PPC32, &options));
        table.row([
            kernel.name.clone(),
            ours.to_string(),
            kernel.gcc.to_string(),
            kernel.nanojit.map_or("n/a".into(), |count| count.to_string()),
            format!("{:.2}", ratio(kernel.gcc)),
            kernel.nanojit.map_or("n/a".into(), |count| format!("{:.2}", ratio(count))),
            format!("{:.0}", times.last().unwrap()),
        ]);
    }
    let means =
        [(to_gcc, 2), (to_nanojit, 2), (times, 0)].map(|(all, digits)| format!("{:.digits$}", geometric_mean(&all)));
    table.row(["Geometric mean", "", "", ""].map(String::from).into_iter().chain(means));
    table.print("Executed ppc32 instructions on the 750, and compile time a LIR instruction");
}
