use std::vec::Vec;

use proptest::prelude::*;

use super::{Fault, FragmentId, Heap, Outcome};
use crate::lir::{Case, Datum};

fn shown(datum: impl Into<Datum>) -> std::string::String {
    Outcome::Return(Some(datum.into())).result_line().unwrap().strip_prefix("Output is: ").unwrap().into()
}

/// The expected text is what C's `printf("%g")` gives.
#[test]
fn doubles_print_as_percent_g() {
    let cases = [
        (2.0, "2"),
        (-0.0, "-0"),
        (100000.0, "100000"),
        (-62.96666, "-62.9667"),
        (999999.4, "999999"),
        (999999.5, "1e+06"),
        (100000.5, "100000"),
        (1000005.0, "1e+06"),
        (1000015.0, "1.00002e+06"),
        (4294967295.0, "4.29497e+09"),
        (0.0001, "0.0001"),
        (0.000099999996, "0.0001"),
        (0.00001234, "1.234e-05"),
        (1e100, "1e+100"),
        (5e-324, "4.94066e-324"),
        (f64::NEG_INFINITY, "-inf"),
        (f64::NAN.copysign(-1.0), "-nan"),
    ];
    for (x, text) in cases {
        assert_eq!(shown(x), text);
    }
}

#[test]
fn result_lines_are_lirasms() {
    assert_eq!(shown([1e10, -0.0, f32::NAN.copysign(-1.0), f32::NEG_INFINITY]), "1e+10,-0,NAN,-INF");
    assert_eq!(shown(i64::MIN), "-9223372036854775808");
    for (case, end) in [(None, "7"), (Some(Case::Index(2)), "7, case 2"), (Some(Case::Default), "7, case default")] {
        let outcome = Outcome::Exit { exit: FragmentId::first(0).exit(7).with_case(case), values: Vec::new() };
        assert_eq!(outcome.result_line().unwrap().strip_prefix("Exited block on line: "), Some(end));
    }
    assert_eq!(Outcome::Return(None).result_line(), None);
}

#[test]
fn the_heap_refuses_bad_frees_and_runs_out() {
    let mut heap = Heap::new(0..100);
    assert_eq!(heap.allocate(u64::MAX), None);
    assert_eq!(heap.allocate(64), Some(16));
    assert_eq!(heap.allocate(17), None);
    assert_eq!(heap.free(32), Err(Fault::BadFree(32)));
    assert_eq!(heap.free(0), Ok(()));
    assert_eq!(heap.free(16), Ok(()));
    assert_eq!(heap.free(16), Err(Fault::BadFree(16)));
}

proptest! {
    #[test]
    fn blocks_never_overlap_and_merge_again(steps in prop::collection::vec((0..300_u64, any::<bool>()), 0..80)) {
        let (mut heap, mut live) = (Heap::new(4096..8192), Vec::<(u64, u64)>::new());
        for (n, frees) in steps {
            if frees && !live.is_empty() {
                heap.free(live.swap_remove(n as usize % live.len()).0).unwrap();
            } else if let Some(start) = heap.allocate(n) {
                let end = start + n.max(1);
                prop_assert!(start % 16 == 0 && start >= 4096 && end <= heap.extent().end && end <= 8192);
                prop_assert!(live.iter().all(|other| end <= other.0 || other.1 <= start));
                live.push((start, end));
            }
        }
        live.iter().try_for_each(|block| heap.free(block.0)).unwrap();
        prop_assert_eq!(heap.allocate(4096), Some(4096));
    }
}
