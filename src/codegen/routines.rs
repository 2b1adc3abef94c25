//! Joins a routine that was compiled apart to the code that calls it.

use alloc::format;
use core::iter::repeat_n;

use super::code::{Code, Note, Relocation, Symbol, Unwind};
use super::isa::{Isa, OutOfReach};
use crate::entity::align_up;
use crate::lir::CalleeId;
use crate::options::{Options, Pass};

/// Data that moves by a multiple of this stays aligned.
const DATA_ALIGNMENT: u32 = 16;

impl Code {
    /// Puts `routine` after the instructions and its constants after the data, and points the calls of `callee` at it.
    /// A routine has no call, exit, trap or table. After an error the code is of no use.
    pub(crate) fn add_routine(
        &mut self,
        callee: CalleeId,
        routine: &Code,
        isa: &dyn Isa,
        options: &Options,
    ) -> Result<(), OutOfReach> {
        let (start, count) = (self.text_len, self.relocations.len());
        for call in self.relocations.iter().filter(|it| it.symbol == Symbol::Callee(callee)) {
            isa.relocate(call.kind, &mut self.bytes[call.offset as usize..], call.offset.into(), start.into())?;
        }
        self.relocations.retain(|it| it.symbol != Symbol::Callee(callee));
        if self.relocations.len() == count {
            return Ok(());
        }
        self.move_data(align_up(routine.text_len, DATA_ALIGNMENT));
        self.text_len += routine.text_len;
        self.bytes[start as usize..self.text_len as usize].copy_from_slice(routine.text());
        let data_shift = align_up(self.bytes.len() as u32 - routine.text_len, DATA_ALIGNMENT);
        self.bytes.resize((routine.text_len + data_shift) as usize, 0);
        self.bytes.extend_from_slice(&routine.bytes[routine.text_len as usize..]);

        let place = |offset| offset + if offset < routine.text_len { start } else { data_shift };
        let in_data = self.relocations.split_off(self.relocations.partition_point(|it| it.offset < start));
        self.relocations.extend(routine.relocations.iter().map(|it| it.moved(place)));
        self.relocations.extend_from_slice(&in_data);
        self.tags.extend(routine.tags.iter().map(|&(offset, tag)| (start + offset, tag)));
        if options.annotates() {
            self.notes.push((start, Note::Pass(Pass::Outline, format!("the routine for `{}`", routine.name))));
            // Its labels would repeat the function's.
            let remarks = routine.notes.iter().filter(|(_, note)| !matches!(note, Note::Label(_)));
            self.notes.extend(remarks.map(|(offset, note)| (start + offset, note.clone())));
            // A trace function's return address starts in a frame, and a routine's in the link register.
            self.unwinding.extend([(start, Unwind::Forget), (start, Unwind::LinkRestored)]);
            self.unwinding.extend(routine.unwinding.iter().map(|&(offset, step)| (start + offset, step)));
        }
        Ok(())
    }

    /// Opens a gap of `bytes` after the instructions.
    fn move_data(&mut self, bytes: u32) {
        let text_len = self.text_len;
        self.bytes.splice(text_len as usize..text_len as usize, repeat_n(0, bytes as usize));
        let place = |offset| if offset < text_len { offset } else { offset + bytes };
        self.relocations.iter_mut().for_each(|it| *it = it.moved(place));
        self.constants.iter_mut().for_each(|constant| constant.offset += bytes);
        self.exits.iter_mut().flat_map(|exit| &mut exit.table).for_each(|table| table.offset += bytes);
    }
}

impl Relocation {
    fn moved(self, place: impl Fn(u32) -> u32) -> Relocation {
        let symbol = if let Symbol::Own(offset) = self.symbol { Symbol::Own(place(offset)) } else { self.symbol };
        Relocation { offset: place(self.offset), symbol, ..self }
    }
}
