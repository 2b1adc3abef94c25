//! The three forms of JavaScript output: their run time beside native gcc's, and the time that they take to write.

use std::fs;
use std::path::Path;
use std::process::Command;

use ppcjit::js::{Flow, TARGET, Translator};
use ppcjit::lir;

use crate::native::{FOLDER, Side, kernels};
use crate::process::timed;
use crate::table::{Table, geometric_mean};

pub fn report() {
    run_time();
    conversion_time();
}

fn run_time() {
    let (scratch, mut ratios) = (tempfile::tempdir().unwrap(), vec![Vec::new(); Flow::ALL.len()]);
    let mut table = Table::new(&[&["Kernel", "gcc -O2, ms"][..], &names()].concat());
    let script = &scratch.path().join("kernel.js");
    for kernel in &mut kernels(Path::new(FOLDER), scratch.path()) {
        let run = |flow, work| {
            let module = lir::parse(&kernel.source(work), TARGET).unwrap();
            fs::write(script, Translator::new().with_flow(flow).script(&module).unwrap()).unwrap();
            let (time, output) = timed(libc::RUSAGE_CHILDREN, || Command::new("node").arg(script).output().unwrap());
            (time, String::from_utf8(output.stdout).unwrap().trim().to_owned())
        };
        let sides = Vec::from_iter(Flow::ALL.iter().map(|&flow| move |work| run(flow, work)));
        let (_, times) = kernel.measure(|work| &mut work.n, &Vec::from_iter(sides.iter().map(|side| side as Side<'_>)));
        let gccs = times[sides.len()];
        ratios.iter_mut().zip(&times).for_each(|(column, time)| column.push(time / gccs));
        let cells = times[..sides.len()].iter().map(|time| format!("{:.2}", time / gccs));
        table.row([kernel.name.clone(), format!("{gccs:.0}")].into_iter().chain(cells));
    }
    let means = ratios.iter().map(|column| format!("{:.2}", geometric_mean(column)));
    table.row(["Geometric mean".into(), String::new()].into_iter().chain(means));
    table.print("Processor time under node, as a multiple of native gcc's");
}

fn names() -> Vec<&'static str> {
    Flow::ALL.iter().map(|flow| flow.name()).collect()
}

fn conversion_time() {
    let mut table = Table::new(&[&["Shape", "Blocks"][..], &names()].concat());
    for (shape, target) in [("Diamonds in a row", "L#"), ("Jumps to one end", "end"), ("Loops in a row", "T#")] {
        for blocks in [1_000, 10_000, 100_000] {
            let piece = format!("T#: a# = ldi p 0 volatile\n jt a# {target}\n sti a# p 4 volatile\n L#:\n");
            let body: String = (0..blocks / 3).map(|number| piece.replace('#', &number.to_string())).collect();
            let module = lir::parse(&format!("p = immp 4096\n{body} end: reti p"), TARGET).unwrap();
            let time = |&flow: &Flow| {
                let translator = Translator::new().with_flow(flow);
                let once = |_| timed(libc::RUSAGE_SELF, || translator.script(&module).unwrap()).0;
                ((0..5).map(once).min().unwrap() / blocks).as_nanos().to_string()
            };
            table.row([shape.into(), blocks.to_string()].into_iter().chain(Flow::ALL.iter().map(time)));
        }
    }
    table.print("Nanoseconds a block to optimise and write JavaScript");
}
