//! What exit tables and links cost.

use ppcjit::Target;

use crate::table::Table;
use crate::toy::{self, Dispatch, Toy, Work};

const TARGETS: [Target; 3] = [Target::PPC32, Target::X86, Target::X86_64];

pub fn report() {
    let mut table = Table::new(&["Dispatch", "Target", "Least", "Mean", "Most", "Exits, cold", "Exits, warm"]);
    for (name, dispatch) in [("`xtbl`", Dispatch::Table), ("Chain of guards", Dispatch::Guards)] {
        for target in TARGETS {
            let mut toy = Toy::new(toy::counting(target), dispatch);
            let [cold, warm] = [(); 2].map(|()| {
                toy.run(&toy::program());
                std::mem::take(&mut toy.exits)
            });
            let mut costs = toy.dispatch_costs();
            costs.sort_unstable();
            let mean = costs.iter().sum::<u64>() as f64 / costs.len() as f64;
            let figures = [costs[0] as f64, mean, costs[255] as f64, cold.into(), warm.into()];
            table.row([name.into(), target.arch().to_string()].into_iter().chain(figures.map(|n| format!("{n:.0}"))));
        }
    }
    table.print("Instructions from an opcode in a register to its case, and exits to the host, for 256 opcodes");

    let mut table = Table::new(&["Target", "No frames", "Frames", "Frames and calls", "Stack growth, bytes"]);
    for target in TARGETS {
        let costs = Work::ALL.map(|work| work.link_cost(target).to_string());
        let growth = toy::stack_growth(toy::counting(target), 100_000).to_string();
        table.row([target.arch().to_string()].into_iter().chain(costs).chain([growth]));
    }
    table.print("Instructions for a link between trace fragments, and the stack after 100,000 laps of two");
}
