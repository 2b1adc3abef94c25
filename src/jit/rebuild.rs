//! Making a function's `Code` again from its record and the bytes in the space, so that the cache need not keep it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::details::{Note, Reader};
use super::fragment::Fragment;
use super::port::{Port, Way};
use super::sorted::{halves, pair};
use super::space::encode_word;
use super::{CodeCache, CodeSpace, FragmentId};
use crate::codegen::code::{Code, ExitSite, Guard, PatchableConstant, Relocation, RelocationKind, RemovedExit, Symbol};
use crate::entity::{Span, sort};
use crate::lir::CalleeId;

impl<Space: CodeSpace> CodeCache<Space> {
    /// A function as it was compiled, without its relocations, patches and annotations. The first call makes a copy,
    /// which lasts as the function does. [`name`](Self::name) and [`signature`](Self::signature) make none.
    pub fn code(&self, id: FragmentId) -> Option<&Code> {
        self.fragment(id).map(|fragment| fragment.code.get_or_init(|| Box::new(self.rebuild(fragment))))
    }

    pub(super) fn rebuild(&self, fragment: &Fragment) -> Code {
        let mut bytes = vec![0; fragment.extent.code_len as usize];
        self.space.read(fragment.at(&self.layout, 0), &mut bytes);
        let mut code =
            Code::foreign(fragment.name(), self.layout.target, self.signatures[fragment.signature].clone(), bytes);
        let (mut details, mut run) = (Reader(&fragment.details), (0, 0));
        let [text_len, best_alignment, runs] = details.header();
        (code.text_len, code.best_alignment, code.short_branches) = (text_len, best_alignment, fragment.short_branches);
        for _ in 0..runs {
            run = details.run(run);
            code.tags.push(run);
        }

        if let Some(extras) = &fragment.extras {
            (code.recoveries, code.constants) = (extras.recoveries.to_vec(), extras.constants.to_vec());
            code.frame.clone_from(&extras.frame);
        }
        for recovery in &code.recoveries {
            code.bytes[recovery.site as usize..][..recovery.original.len()].copy_from_slice(&recovery.original);
        }
        for &PatchableConstant { offset, first, .. } in &code.constants {
            let restore = |word: &[u8]| code.bytes[offset as usize..][..word.len()].copy_from_slice(word);
            encode_word(self.layout.target, first.bits() as u64, first.ty().bytes(), restore);
        }

        let (mut callees, mut relocations) = (Vec::new(), Vec::new());
        for note in details {
            match note {
                Note::Own { kind, offset, target } => {
                    relocations.push(Relocation { offset, kind, symbol: Symbol::Own(target) })
                }
                Note::Call { index, offset, .. } => {
                    let symbol = Symbol::Callee(CalleeId(index));
                    relocations.push(Relocation { offset, kind: RelocationKind::Branch, symbol });
                }
                Note::Trap { offset, trap } => code.traps.push((offset, trap)),
                Note::Callee { index, callee } => callees.push(pair(index, callee)),
            }
        }
        let mut exits = Vec::new();
        for (port, entry) in (0..).zip(&fragment.ports) {
            match entry.way {
                Way::Exit { jump, .. } => exits.push(pair(jump, port)),
                Way::Call { callee, index, .. } => callees.push(pair(index, callee)),
                Way::Case { .. } => {}
            }
        }
        sort(&mut callees);
        code.callees.extend(callees.iter().map(|&key| self.callees[halves(key).1].clone()));
        sort(&mut exits);
        self.rebuild_exits(fragment, exits.iter().map(|&key| halves(key).1), &mut code, &mut relocations);

        let mut order =
            Vec::from_iter(relocations.iter().zip(0..).map(|(relocation, index)| pair(relocation.offset, index)));
        sort(&mut order);
        code.relocations.extend(order.iter().map(|&key| relocations[halves(key).1 as usize]));
        for relocation in &code.relocations {
            self.clear_field(relocation.kind, &mut code.bytes[relocation.offset as usize..]);
        }
        code
    }

    /// Adds the exits at `ports` to `code`, and undoes what links did to their guards and tables.
    fn rebuild_exits(
        &self,
        fragment: &Fragment,
        ports: impl Iterator<Item = u32>,
        code: &mut Code,
        relocations: &mut Vec<Relocation>,
    ) {
        let (isa, mut removed, mut latest) = (self.layout.isa, Vec::new(), None);
        for port in ports {
            let Way::Exit { number, jump, guard, hint, types } = fragment.port(port).way else { continue };
            let (passed, table) = (self.signatures[types].params(), fragment.table(port).map(|(table, _)| table));
            let same = latest.filter(|span: &Span| code.exit_types[span.range()] == *passed);
            let types =
                *latest.insert(same.unwrap_or_else(|| Span::append(&mut code.exit_types, passed.iter().copied())));
            if jump == Port::REMOVED {
                removed.push(RemovedExit { number, types, cases: table.map(|table| table.count) });
                continue;
            }
            let field = isa.retarget_jump(&code.bytes[jump as usize..], jump.into(), jump.into());
            let (kind, symbol) = (RelocationKind::Branch, Symbol::Exit(code.exits.len() as u32));
            relocations.extend(field.map(|field| Relocation { offset: field.address as u32, kind, symbol }));
            let guard = (guard != 0).then(|| Guard { offset: jump.wrapping_add_signed(guard.into()), hint });
            if let Some(Guard { offset, .. }) = guard
                && let Some(bytes) = code.bytes[offset as usize..].first_chunk_mut::<4>()
                && let Some(word) = isa.retarget_guard(bytes, offset.into(), jump.into(), hint, false)
            {
                *bytes = word.bytes;
            }
            if let Some(table) = table {
                code.bytes[table.offset as usize..][..(table.count * self.layout.word_bytes) as usize].fill(0);
            }
            code.exits.push(ExitSite { number, types, jump, guard, table });
        }
        code.removed_exits = removed.into();
    }

    /// Makes a relocated `field` what the encoder left there, which is nearly always zero.
    fn clear_field(&self, kind: RelocationKind, field: &mut [u8]) {
        // On PowerPC a field is part of an instruction, so it is relocated by the distance that gives zero.
        let address = match kind {
            RelocationKind::Absolute64 => return field[..8].fill(0),
            // The encoder puts this there, to make the field four bytes long.
            RelocationKind::RelativeBack32(_) => return field[..4].copy_from_slice(&i32::MAX.to_le_bytes()),
            _ if !self.layout.target.arch().is_power_pc() => return field[..4].fill(0),
            RelocationKind::RelativeLow16 => 8,
            _ => 0,
        };
        self.layout.isa.relocate(kind, field, address, 0).expect("every field can hold zero");
    }
}
