//! Random programs, checked against node. `./dev fuzz-vm COUNT [SEED]` runs more of them.

use std::{env, fs};

use ppcjit::Target;
use ppcjit::vm::Runner;

use super::generate::program;
use super::{assert_prints, jits, node_prints, with_low_thresholds_too};
use crate::support::has_node;

const BATCH: usize = 100;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn programs_whose_types_change_print_what_node_does() {
    let (first, folder) = (setting("PPCJIT_SEED", 1), tempfile::tempdir().unwrap());
    let mut runners = with_low_thresholds_too(jits(&[Target::PPC32, Target::PPC64LE, Target::X86]));
    runners.push(Runner::new().with_jit(false));
    for seeds in Vec::from_iter(first..first + setting("PPCJIT_COUNT", 60)).chunks(BATCH).filter(|_| has_node()) {
        let sources = Vec::from_iter(seeds.iter().map(|&seed| program(seed)));
        let paths = Vec::from_iter((0..seeds.len()).map(|index| folder.path().join(format!("{index}.js"))));
        paths.iter().zip(&sources).for_each(|(path, source)| fs::write(path, source).unwrap());
        let expected = node_prints(&paths);
        assert_eq!(expected.lines().count(), seeds.len());
        for ((seed, source), line) in seeds.iter().zip(&sources).zip(expected.split_inclusive('\n')) {
            runners.iter().for_each(|runner| assert_prints(runner, &format!("{source}\nSeed {seed}"), source, line));
        }
    }
}
