//! Exit tables and links between traces: what they do, and the most that they may cost.

#[path = "../bench/toy.rs"]
mod toy;

use std::fmt::Write;

use ppcjit::interp::Interpreter;
use ppcjit::lir;
use ppcjit::{Options, Target};

use self::toy::{Dispatch, Toy, Work};
use crate::machines::{Machine, on_every_machine};

const TARGETS: [Target; 3] = [Target::PPC32, Target::X86, Target::X86_64];

on_every_machine!(a_warm_run_never_returns_to_the_host, a_cycle_of_links_keeps_its_depth, a_table_has_65536_cases);

fn a_warm_run_never_returns_to_the_host(machine: Machine) {
    let program = toy::program();
    let expected = program.iter().fold(0_i32, |sum, &opcode| sum.wrapping_mul(3).wrapping_add(opcode.into()));
    for dispatch in [Dispatch::Table, Dispatch::Guards] {
        let mut toy = Toy::new(machine.jit(), dispatch);
        for _ in 0..2 {
            assert_eq!((toy.run(&program), toy.exits), (expected, 256));
        }
    }
}

fn a_cycle_of_links_keeps_its_depth(machine: Machine) {
    assert_eq!(toy::stack_growth(machine.jit(), 100_000), 0);
}

fn a_table_has_65536_cases(machine: Machine) {
    let mut text = String::from(".begin table(i) i\n n = arg 0\n g = xtbl n 65536\n.end\n");
    text += ".begin negate(i) i\n n = arg 0\n negated = negi n\n reti negated\n.end\n";
    (0..65536).step_by(3).for_each(|index| writeln!(text, ".patch table.g[{index}] -> negate").unwrap());
    let (module, mut jit) = (lir::parse(&text, machine.target()).unwrap(), machine.jit());
    let table = jit.install_module(&module, &Options::default()).unwrap()[0];
    let mut interpreter = Interpreter::new(&module, machine.target());
    for index in (0..65536).step_by(101).chain(32766..32770).chain(65532..65540).chain([-1, i32::MIN, 1 << 30]) {
        let expected = match index {
            0..65536 if index % 3 == 0 => format!("Output is: {}", -index),
            0..65536 => format!("Exited block on line: 3, case {index}"),
            _ => "Exited block on line: 3, case default".into(),
        };
        assert_eq!(jit.call(table, &[index.into()]).unwrap().result_line().unwrap(), expected);
        let interpreted = interpreter.call("table", &[index.into()], &mut String::new()).unwrap();
        assert_eq!(interpreted.result_line().unwrap(), expected);
    }
}

#[test]
fn a_table_costs_the_same_for_every_opcode_and_guards_do_not() {
    for target in TARGETS {
        let [table, guards] = [Dispatch::Table, Dispatch::Guards].map(|dispatch| {
            let mut toy = Toy::new(toy::counting(target), dispatch);
            toy.run(&toy::program());
            toy.dispatch_costs()
        });
        assert!(table.iter().all(|&cost| cost == table[0] && cost <= 8), "{target}: {table:?}");
        assert!(guards[255] > guards[0] + 255, "{target}: {guards:?}");
    }
}

#[test]
fn a_link_between_traces_only_changes_frames_and_jumps() {
    for target in TARGETS {
        for work in Work::ALL {
            let cost = work.link_cost(target);
            // On x86 a `nop` may have to align the jump.
            let limit = if target == Target::PPC32 { 3 } else { 4 };
            assert!((1..=limit).contains(&cost), "{work:?} on {target}: {cost}");
        }
    }
}
