//! Accesses with a stated byte order.

use ppcjit::lir::Datum;
use ppcjit::{OptLevel, Options, Target, compile};

use super::{mnemonics, on_every_engine, parse};
use crate::machines::{Machine, on_every_machine};

on_every_machine!(values_have_the_bytes_that_rust_gives_them);

const QUALIFIERS: &[&str] = &["", "volatile", "precise"];
/// Each load, its type and its store.
const FORMS: [(&str, &str, &str); 7] = [
    ("lds2i", "i", "sti2s"),
    ("ldus2ui", "i", "sti2s"),
    ("ldi", "i", "sti"),
    ("ldq", "q", "stq"),
    ("ldf", "f", "stf"),
    ("ldd", "d", "std"),
    ("ldf4", "f4", "stf4"),
];

fn getter(name: &str, (load, ty, _): (&str, &str, &str), access: &str) -> String {
    format!(".begin get{name}(p) {ty}|p = arg 0|x = {load} p 1 {access}|ret{ty} x|.end|")
}

fn putter(name: &str, (_, ty, store): (&str, &str, &str), access: &str) -> String {
    format!(".begin put{name}(p {ty})|p = arg 0|x = arg 1|{store} x p 1 {access}|ret|.end|")
}

fn values_have_the_bytes_that_rust_gives_them(machine: Machine) {
    let lanes = [1.1_f32, -2.2, 3.3, 4.4];
    // Each with the size of its units, and its little-endian bytes.
    let values: [(Datum, usize, Vec<u8>); 7] = [
        ((-300).into(), 2, (-300_i16).to_le_bytes().into()),
        (0x81f2.into(), 2, 0x81f2_u16.to_le_bytes().into()),
        (0x1234_5687.into(), 4, 0x1234_5687_i32.to_le_bytes().into()),
        (0x0102_0384_8506_0788_i64.into(), 8, 0x0102_0384_8506_0788_i64.to_le_bytes().into()),
        (1.1_f32.into(), 4, 1.1_f32.to_le_bytes().into()),
        (1.1_f64.into(), 8, 1.1_f64.to_le_bytes().into()),
        (lanes.into(), 4, lanes.iter().flat_map(|lane| lane.to_le_bytes()).collect()),
    ];
    for (order, qualifier) in QUALIFIERS.iter().flat_map(|qualifier| [("le", qualifier), ("be", qualifier)]) {
        let access = format!("{order} {qualifier}");
        let text = String::from_iter(FORMS.map(|form| getter(form.0, form, &access) + &putter(form.0, form, &access)));
        on_every_engine(machine, &text, |engine, at| {
            for ((name, ..), (value, unit, mut bytes)) in FORMS.into_iter().zip(values.clone()) {
                bytes.chunks_mut(unit).filter(|_| order == "be").for_each(<[u8]>::reverse);
                bytes.insert(0, 0);
                bytes.resize(24, 0);
                let (full, empty) = (engine.block(&bytes), engine.block(&[0; 24]));
                assert_eq!(engine.call(&format!("get{name}"), &[full]), Ok(Some(value)), "{name} {access} in {at}");
                engine.call(&format!("put{name}"), &[empty, value]).unwrap();
                assert_eq!(engine.bytes::<24>(empty)[..], bytes, "{name} {access} in {at}");
            }
        });
    }
}

#[test]
fn the_access_does_the_swap() {
    let targets = [(Target::PPC32, "le", [1, 1, 1, 2, 1, 2]), (Target::PPC64LE, "be", [1; 6])];
    for (target, order, counts) in targets {
        for (&level, qualifier) in OptLevel::ALL.iter().flat_map(|level| QUALIFIERS.iter().map(move |it| (level, it))) {
            let access = format!("{order} {qualifier}");
            for (form, count) in FORMS.into_iter().zip(counts) {
                for text in [getter("", form, &access), putter("", form, &access)] {
                    let code = mnemonics(&text, target, level);
                    let loads_again = text.contains("get") && !form.1.contains(['f', 'd']) && code.contains("z ");
                    assert_eq!((code.matches("brx").count(), loads_again), (count, false), "-O{level} {text}: {code}");
                }
            }
        }
    }
}

#[test]
fn a_target_of_the_other_order_refuses_the_function() {
    let module = parse(&getter("", FORMS[2], "le"), Target::X86);
    let error = compile(&module.functions[0], Target::PPC32, &Options::default()).unwrap_err();
    assert!(error.cause.contains("byte order"), "{error}");
}

#[test]
fn a_store_does_the_swap_when_the_loaded_word_is_needed_as_it_is_too() {
    let text = ".begin f(p) i|p = arg 0|x = ldi p 0|y = bswapi x|z = addi x x|sti y p 8|reti z|.end";
    for level in [OptLevel::O1, OptLevel::O2] {
        let code = mnemonics(text, Target::PPC32, level);
        assert!(code.contains("stwbrx") && !code.contains("rlwimi"), "-O{level}: {code}");
    }
}
