//! The tutorial's example works on every machine, and the page shows it as it is.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../docs/examples/pebble/main.rs"]
mod pebble;

use std::cell::RefCell;

use ppcjit::runtime::RunError;

use crate::machines::{Machine, on_every_machine};

const PAGE: &str = include_str!("../../docs/tutorial.md");
const PRIMES: &str = include_str!("../../docs/examples/pebble/primes.pebble");

on_every_machine!(the_program_prints_what_the_page_says, errors_name_their_line);

/// The page's fenced blocks in `language`.
fn blocks(language: &str) -> Vec<Vec<&'static str>> {
    let fenced = PAGE.split("```").skip(1).step_by(2).map(lines);
    fenced.filter(|block| block[0] == language).map(|block| block[1..].to_vec()).collect()
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).collect()
}

#[test]
fn every_excerpt_is_from_the_example() {
    let rust =
        [include_str!("../../docs/examples/pebble/main.rs"), include_str!("../../docs/examples/pebble/translate.rs")];
    for (language, source) in [("rust", rust.concat()), ("pebble", PRIMES.into())] {
        let (source, excerpts) = (lines(&source), blocks(language));
        assert!(!excerpts.is_empty());
        for excerpt in excerpts {
            assert!(source.windows(excerpt.len()).any(|part| part == excerpt), "not in the example: {excerpt:#?}");
        }
    }
}

fn the_program_prints_what_the_page_says(machine: Machine) {
    let printed = RefCell::new(Vec::new());
    let result = pebble::run(machine.jit(), PRIMES, |n| printed.borrow_mut().push(n.to_string())).unwrap();
    printed.borrow_mut().push(format!("main returned {result}"));
    assert_eq!(printed.into_inner(), blocks("output")[0]);
}

fn errors_name_their_line(machine: Machine) {
    let error = |source| pebble::run(machine.jit(), source, |_| {}).unwrap_err();
    let division = error("fn main() { return half(0); }\nfn half(n) {\n return 1 / n; }").to_string();
    assert_eq!(division, "division by zero (in `half`, at tag 3)");
    assert!(PAGE.contains(&division));
    assert!(error("fn main() { return main() + 1; }").to_string().starts_with("stack overflow (in `main`"));
    assert_eq!(error("fn main() {\n if 1 { let x = 1; }\n x = 2; }").to_string(), "line 3: unknown variable `x`");
    assert_eq!(error("fn main() {\n missing(); }").to_string(), "unknown function `missing` (in `main`, at tag 2)");
    assert_eq!(
        error("fn main() { print(); }").to_string(),
        "`main` calls `print() i`, which is defined as `print(i) i`"
    );

    let failed = error("fn main() { check(1 < 2);\n check(2 < 1); }").downcast::<RunError>().unwrap();
    assert!(failed.downcast_ref::<pebble::CheckFailed>().is_some());
    assert_eq!(failed.tag, Some(2));
}
