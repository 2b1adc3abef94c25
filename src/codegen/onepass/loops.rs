//! Loops as ranges of the layout. A header is any block that an edge goes back to, and its range reaches to the last block
//! from which control can come back without first going further up.

use super::OnePass;
use crate::codegen::backend::Backend;
use crate::codegen::vcode::VBlock;
use crate::target::RegSet;

/// The end of a loop that can be entered without passing its header.
const OPEN_ENDED: VBlock = VBlock(u32::MAX);

/// A loop whose end has not been passed.
#[derive(Clone, Copy)]
pub(super) struct Open {
    header: VBlock,
    end: VBlock,
    /// The first block with an edge into the rest of the range.
    entered_from: VBlock,
}

impl<B: Backend> OnePass<'_, B> {
    /// Gives each block its depth, and each header its end.
    #[inline(never)]
    pub(super) fn find_loops(&mut self) {
        let (function, layout) = (self.cx.function, self.cx.layout);
        let (blocks, open) = (&mut self.buffers.blocks, &mut self.buffers.open);
        self.buffers.written_in.fill(VBlock(u32::MAX));
        for from in layout.order.ids().rev() {
            for edge in function.edges(layout.order[from]) {
                let to = layout.position[edge.to];
                if to > from {
                    blocks[to].first_pred = from;
                } else {
                    blocks[to].loop_end.get_or_insert(from);
                }
            }
        }
        for block in layout.order.ids() {
            let entry = &mut blocks[block];
            if let Some(inner) = open.last_mut() {
                inner.entered_from = inner.entered_from.min(entry.first_pred);
            }
            if let Some(end) = entry.loop_end {
                open.push(Open { header: block, end, entered_from: block });
            }
            entry.depth = open.len() as u32;
            while let Some(Open { header, end, entered_from }) = open.pop_if(|inner| inner.end <= block) {
                blocks[header].loop_end = Some(if entered_from < header { OPEN_ENDED } else { end });
                if let Some(outer) = open.last_mut() {
                    (outer.end, outer.entered_from) = (outer.end.max(end), outer.entered_from.min(entered_from));
                }
            }
        }
    }

    /// If the block at hand is a header, reloads there each value whose register its loop writes.
    #[inline(always)]
    pub(super) fn close_loop(&mut self) {
        let (position, written_in) = (self.cx.block, &mut self.buffers.written_in);
        self.written.for_each(|reg| written_in[reg.index()] = position);
        if let Some(end) = self.buffers.blocks[position].loop_end {
            self.reload_at_header(end);
        }
    }

    #[inline(never)]
    fn reload_at_header(&mut self, end: VBlock) {
        let (position, written_in) = (self.cx.block, &mut self.buffers.written_in);
        let dirty: RegSet = self.occupied.filter(|reg| written_in[reg.index()] <= end).collect();
        dirty.for_each(|reg| written_in[reg.index()] = position);
        dirty.for_each(|reg| self.evict(reg));
    }
}
