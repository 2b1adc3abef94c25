//! One function as text, an instruction to a line, for listings.

use std::fmt::Write;

use wasmparser::Operator;

use super::Module;
use crate::wasm::Result;

/// What a mnemonic may have before its dot.
const PREFIXES: &str =
    "i32 i64 f32 f64 v128 i8x16 i16x8 i32x4 i64x2 f32x4 f64x2 local global memory table ref data elem";

macro_rules! visitor_names {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        fn visitor_name(operator: &Operator<'_>) -> &'static str {
            match operator {
                $(Operator::$op { .. } => stringify!($visit),)*
                _ => "",
            }
        }
    };
}

wasmparser::for_each_operator!(visitor_names);

/// Adds the function at `index` to `text`, and gives the offset in the binary of each line that it adds.
pub(in crate::wasm) fn write_function(module: &Module, index: u32, text: &mut String) -> Result<Vec<usize>> {
    let (body, name) = (module.body(index), |index| name_of(module, index));
    let mut offsets = vec![body.range().start];
    _ = writeln!(text, "(func {} ;; {}", name(index), module.func_type(index));
    for item in body.get_operators_reader()?.into_iter_with_offsets() {
        let (operator, offset) = item?;
        let operands = match operator {
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => name(function_index),
            Operator::F32Const { value } => format!("{:?}", f32::from_bits(value.bits())),
            Operator::F64Const { value } => format!("{:?}", f64::from_bits(value.bits())),
            Operator::BrTable { ref targets } => {
                let depths = targets.targets().map_while(Result::ok).chain([targets.default()]);
                Vec::from_iter(depths.map(|depth| depth.to_string())).join(" ")
            }
            _ => immediates(&operator),
        };
        _ = writeln!(text, "{}", format!("{} {operands}", mnemonic(&operator)).trim_end());
        offsets.push(offset);
    }
    text.push_str(")\n");
    offsets.push(body.range().end);
    Ok(offsets)
}

fn name_of(module: &Module, index: u32) -> String {
    module.function_name(index).map_or(index.to_string(), |name| format!("${}", name.escape_debug()))
}

fn mnemonic(operator: &Operator<'_>) -> String {
    let name = visitor_name(operator).trim_start_matches("visit_").trim_start_matches("typed_");
    match name.split_once('_') {
        Some((prefix, rest)) if PREFIXES.split(' ').any(|known| known == prefix) => format!("{prefix}.{rest}"),
        _ => name.into(),
    }
}

/// The numbers among an operator's fields. Of a memory argument only the offset matters.
fn immediates(operator: &Operator<'_>) -> String {
    let debug = format!("{operator:?}");
    let words = Vec::from_iter(debug.split([' ', ',', '[', ']']).filter(|word| !word.is_empty()));
    let shown = words.windows(2).filter_map(|pair| match (pair[0], pair[1].parse::<i64>().ok()?) {
        ("align:" | "max_align:" | "memory:" | "mem:" | "src_mem:" | "dst_mem:", _) | ("offset:", 0) => None,
        ("offset:", offset) => Some(format!("offset={offset}")),
        (_, number) => Some(number.to_string()),
    });
    Vec::from_iter(shown).join(" ")
}
