//! The peepholes that work on finished instructions.

mod hint;
mod swap;

use super::Assembler;
use crate::options::Pass;

pub(super) fn run(assembler: &mut Assembler) {
    if assembler.options().runs(Pass::Swap) {
        swap::run(assembler);
    }
    if assembler.options().runs(Pass::Hint) {
        hint::run(assembler);
    }
}
