//! How a run ends, and how lirasm reports that.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::Exit;
use crate::lir::Datum;

/// How a function finished.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned, with its result if it has one.
    Return(Option<Datum>),
    /// It left through an exit that is not linked.
    Exit {
        /// Which one. After a link or a tail call it is not in the function that was called.
        exit: Exit,
        /// The values that the exit passes.
        values: Vec<Datum>,
    },
}

impl Outcome {
    /// The line that lirasm prints when `main` ends this way, without its newline. There is none without a result.
    pub fn result_line(&self) -> Option<String> {
        match self {
            Outcome::Return(result) => result.map(|result| format!("Output is: {}", show(result))),
            Outcome::Exit { exit, .. } => Some(format!("Exited block on line: {exit}")),
        }
    }
}

fn show(datum: Datum) -> String {
    match datum {
        Datum::I32(x) => x.to_string(),
        Datum::I64(x) => x.to_string(),
        Datum::F64(x) => percent_g(x),
        Datum::F32(x) if x.is_nan() => "NAN".into(),
        Datum::F32(x) if x.is_infinite() => percent_g(x.into()).to_ascii_uppercase(),
        Datum::F32(x) => percent_g(x.into()),
        Datum::F32x4(lanes) => lanes.map(|lane| show(lane.into())).join(","),
        Datum::V128(_) => format!("{:#034x}", datum.bits()),
    }
}

/// C's `%g`.
fn percent_g(x: f64) -> String {
    fn trimmed(digits: &str) -> &str {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
    }
    let scientific = format!("{x:.5e}");
    let Some((digits, Ok(exponent))) = scientific.split_once('e').map(|(digits, e)| (digits, e.parse::<i32>())) else {
        return format!("{}{}", if x.is_sign_negative() { "-" } else { "" }, if x.is_nan() { "nan" } else { "inf" });
    };
    match exponent {
        -4..=5 => trimmed(&format!("{x:.*}", (5 - exponent) as usize)).into(),
        _ => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}
