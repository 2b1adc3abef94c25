//! Functions with so many long expansions that they share routines.

use ppcjit::lir::{self, Datum, Trap};
use ppcjit::runtime::Outcome;
use ppcjit::{OptLevel, Options, Pass, Target, compile};

use crate::machines::{Machine, on_every_machine};

on_every_machine!(routines_give_rusts_results_beside_constants_and_tables, a_division_traps_at_its_own_line);

const SITES: i64 = 300;

/// Three forms with a routine each on a 32-bit target, around a jump table and constants that lie among the data.
fn mixture(convention: &str) -> String {
    let mut text = format!(".begin f(q q i) q {convention}\nx0 = arg 0\ny = arg 1\nway = arg 2\nscale = immd 1234.5\n");
    for site in 0..SITES {
        text += &format!("d{site} = q2d x{site}\ns{site} = muld d{site} scale\nq{site} = d2qsat s{site}\n");
        text += &format!("x{} = remq q{site} y\n", site + 1);
    }
    text += "jtbl way L0 L0 L1 L2 L3 L4\n";
    for way in 0..5 {
        text += &format!("L{way}:\nk{way} = immq {way}\nr{way} = addq x{SITES} k{way}\nretq r{way}\n");
    }
    text + ".end"
}

fn routines_give_rusts_results_beside_constants_and_tables(machine: Machine) {
    for (convention, level) in
        ["", "trace"].into_iter().flat_map(|it| OptLevel::ALL.iter().map(move |&level| (it, level)))
    {
        let (module, mut jit) = (lir::parse(&mixture(convention), machine.target()).unwrap(), machine.jit());
        jit.install_module(&module, &Options::new(level).checked()).unwrap();
        for (x, y, way) in [(7, 1_000_003, 0), (-5, 0x1234_5678_9abc, 4), (i64::MAX, -(1 << 62) - 9, 2)] {
            let expected = (0..SITES).fold(x, |x, _| (x as f64 * 1234.5) as i64 % y) + i64::from(way);
            let outcome = jit.call_named("f", &[Datum::I64(x), Datum::I64(y), Datum::I32(way)]).unwrap();
            assert_eq!(outcome, Outcome::Return(Some(Datum::I64(expected))), "{x}, {y} at -O{level} {convention}");
        }
    }
}

fn a_division_traps_at_its_own_line(machine: Machine) {
    // Each site has four lines, after the first four.
    let mut text = String::from(".begin f(q q) q\nx = arg 0\ny0 = arg 1\nsum0 = immq 0\n");
    for (site, next) in (0..SITES).zip(1..) {
        text += &format!("q{site} = divq x y{site}\nsum{next} = addq sum{site} q{site}\n");
        text += &format!("one{site} = immq 1\ny{next} = addq y{site} one{site}\n");
    }
    let module = lir::parse(&format!("{text}retq sum{SITES}\n.end"), machine.target()).unwrap();
    for &level in OptLevel::ALL {
        let mut jit = machine.jit();
        jit.install_module(&module, &Options::new(level).checked()).unwrap();
        for (x, trap, site) in [(9, Trap::DivisionByZero, 200), (i64::MIN, Trap::DivisionOverflow, 199)] {
            let error = jit.call_named("f", &[Datum::I64(x), Datum::I64(-200)]).unwrap_err();
            assert_eq!((error.cause, error.tag), (trap.into(), Some(5 + 4 * site)), "-O{level}");
        }
    }
}

#[test]
fn a_site_takes_little_more_than_a_call() {
    let function = &lir::parse(&mixture(""), Target::PPC32).unwrap().functions[0];
    for (level, most) in [(OptLevel::O0, 240), (OptLevel::O1, 100), (OptLevel::O2, 100)] {
        let options = Options::new(level);
        let [shared, in_line] = [options, options.without(&[Pass::Outline])]
            .map(|options| compile(function, Target::PPC32, &options).unwrap().bytes().len() as i64 / SITES);
        assert!(shared <= most && in_line >= 3 * shared, "{shared} bytes a site, and {in_line} in line");
    }
}
