//! Icemaker, through the example VM: what it generates is compiled and run.

use std::fs;
use std::process::Command;

use ppcjit::icemaker::generate;

const ABACUS: &str = include_str!("../../docs/examples/abacus/abacus.vm");

/// What the example prints for `sum`, if it is built on `description`.
fn calculate(description: &str, sum: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("abacus.rs"), generate(description).unwrap()).unwrap();
    let (source, program) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/abacus/main.rs"), folder.path().join("abacus"));
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Dwarnings", source, "-o"]).arg(&program).env("OUT_DIR", folder.path());
    assert!(rustc.status().unwrap().success());
    String::from_utf8(Command::new(program).args(sum.split(' ')).output().unwrap().stdout).unwrap()
}

#[test]
fn an_overload_is_selected_as_soon_as_it_is_described() {
    let sum = "6 7 x 8 + 4 /";
    let start = "r0 = Load 6\nr1 = Load 7\nr2 = MultiplyWholeWhole r0, r1\nr3 = AddWholeDigits r2, 8\nr4 = Widen r3\n";
    assert_eq!(
        calculate(ABACUS, sum),
        format!("{start}r5 = Load 4\nr5 = Widen r5\nr6 = Divide r4, r5\nPrint r6\n12.5\n")
    );

    let generic = "[[ $$ = a / b; ]]";
    let edited =
        ABACUS.replace(generic, &format!("{generic} overload real(real a, digits b) [[ $$ = a / b as f64; ]]"));
    assert_eq!(calculate(&edited, sum), format!("{start}r5 = DivideRealDigits r4, 4\nPrint r5\n12.5\n"));

    let dear = edited.replace("(real a, digits b)", "(real a, digits b) costs 21");
    assert!(calculate(&dear, sum).contains("r6 = Divide r4, r5"));
}

#[test]
fn only_an_impl_gets_a_coercion() {
    let rounding = "conversion Round coerces whole(real x) costs 0 [[ $$ = x as i64; ]]\noperation Add";
    assert!(calculate(&ABACUS.replace("operation Add", rounding), "1 2 / 3 +").ends_with("\n3.5\n"));
}

#[test]
fn mistakes_are_reported_with_their_line() {
    for (right, wrong, cause) in [
        ("impl real(real a, real b) [[", "impl real(rael a, real b) [[", "unknown type `rael`"),
        ("impl real(real a, real b) [[", "impl real(real a, real a) [[", "the operand `a` is declared twice"),
        ("impl real(real a, real b) [[", "impl real(real a real b) [[", "expected `,` or `)`, found `real`"),
        ("impl real(real a, real b) [[", "impl digits(real a, real b) [[", "a result goes in a register"),
        ("impl void(real x)", "overload void(real x)", "expected `impl`, found `overload`"),
        ("impl void(real x)", "impl void(real fn)", "`fn` is reserved"),
        ("impl void(real x)", "impl void(void x)", "only a result can be `void`"),
        ("overload void(whole n)", "overload void()", "as many operands"),
        ("overload void(whole n)", "overload void(real n)", "the same types as its `impl`"),
        ("(whole a, digits b)", "(whole a, whole b)", "`AddWholeWhole` is declared twice"),
        ("operation Divide", "operation Add", "the operation `Add` is declared twice"),
        ("[[ $$ = a / b; ]]", "[[ a / b ]]", "never sets its result"),
        ("[[ $$ = a / b; ]]", "", "`Divide` has no body for `run`"),
        ("[[ $$ = a / b; ]]", "[[ $$ = a / b;]]", "is not closed"),
        ("costs 5 [[ $$ = n; ]]", "costs -1 [[ $$ = n; ]]", "expected a number"),
        (
            "conversion Widen real(whole n)",
            "conversion Widen whole(digits n)",
            "already a way from `digits` to `whole`",
        ),
        ("conversion Widen", "conversion digits -> real conversion Widen", "needs a name and a body"),
        ("type digits immediate", "type digits constant", "expected `register`"),
    ] {
        let line = ABACUS[..ABACUS.find(right).unwrap()].matches('\n').count() + 1;
        let mistake = generate(&ABACUS.replacen(right, wrong, 1)).unwrap_err();
        assert!(mistake.line == line && mistake.cause.contains(cause), "{wrong}: {mistake}");
    }
}

#[test]
fn a_description_may_be_saved_in_any_way_or_cut_short() {
    let clean = generate(ABACUS).unwrap();
    for saved in [ABACUS.replace('\n', "\r\n"), ABACUS.replace('\n', "\r"), format!("\u{feff}{ABACUS}// é")] {
        assert_eq!(generate(&saved).unwrap(), clean);
    }
    for end in 0..ABACUS.find("operation Multiply").unwrap() - 3 {
        assert!(generate(&ABACUS[..end]).unwrap_err().line <= ABACUS[..end].lines().count().max(1));
    }
}
