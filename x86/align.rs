//! `align`: keeps a short loop within one line of the instruction cache. Across two, each iteration takes two fetches.

use super::X86;
use super::encoder::Item;
use crate::codegen::assembly::{self, Body, Encoder};
use crate::codegen::code::Code;

const LINE: u32 = 64;
const MAX_PADDING: u32 = 31;

/// One `nop` of each length from 1 up. From 3 on it has a memory operand, which is not accessed.
const LONG_NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// What goes before a loop of at most this many bytes. Zero stands for one that is too long to gain.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Padding(u32);

impl Padding {
    /// For the loop whose label comes first in `items`.
    pub(super) fn before(items: &[assembly::Item<X86>]) -> Padding {
        let Body::Label(top) = items[0].body else { unreachable!("a loop starts with its label") };
        let (mut len, mut loop_len) = (0, 0);
        for item in items {
            let is_latch = matches!(item.body, Body::Branch(branch) if branch.label == top);
            len += match item.body {
                Body::Inst(Item::LoopPadding(_), _) => break,
                Body::Inst(inst, _) => X86::len(inst),
                Body::Branch(_) => X86::BRANCH_FORMS[usize::from(!is_latch)].len,
                Body::Label(_) | Body::Placeholder(_) => 0,
            };
            if len > LINE {
                break;
            }
            if is_latch {
                loop_len = len;
            }
        }
        Padding(loop_len)
    }

    pub(super) fn most(self) -> u32 {
        self.0.saturating_sub(1).min(MAX_PADDING)
    }

    pub(super) fn len_at(self, offset: u32) -> u32 {
        Some(offset.wrapping_neg() % LINE).filter(|&gap| gap <= self.most()).unwrap_or(0)
    }

    pub(super) fn encode(self, at: u32, code: &mut Code) {
        if self.0 > 0 {
            code.best_alignment = LINE;
        }
        for nop in code.bytes[at as usize..][..self.len_at(at) as usize].chunks_mut(LONG_NOPS.len()) {
            nop.copy_from_slice(LONG_NOPS[nop.len() - 1]);
        }
    }
}
