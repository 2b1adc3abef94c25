//! From an assembly to code: gives everything its offset, and encodes it.

use alloc::vec::Vec;
use core::mem;

use super::{Assembly, Body, Branch, Encoder, Label, MissingInstruction, Relocated, Role};
use crate::codegen::code::{Code, ExitSite, Guard, PatchableConstant, Relocation, RelocationKind, Symbol};
use crate::codegen::relax::{Form, Position, Relaxation};
use crate::entity::{IdVec, align_up, sort};
use crate::lir::{Likelihood, TagId};
use crate::options::Pass;

/// An encoder may write this far past an instruction.
const OVERRUN: usize = 16;

impl<E: Encoder> Assembly<E> {
    /// Runs the peepholes, relaxes the branches and encodes, in place of the instructions that `code` had.
    pub fn finish(&mut self, tags: &IdVec<TagId, u64>, code: &mut Code) -> Result<(), MissingInstruction> {
        if self.recovers {
            self.add_landings();
        }
        if self.notes.are_wanted() {
            self.offsets.clear();
            self.offsets.resize(self.pushed as usize, None);
        }
        E::improve(self);
        let is_compact = E::is_compact(self.items.len()) && self.options.runs(Pass::ShortBranch);
        let text_len = if is_compact { self.lay_out_compactly() } else { self.lay_out() };
        let pool_start = align_up(text_len, self.pool.alignment.max(1));
        (code.target, code.text_len, code.best_alignment) = (self.target, text_len, 1);
        code.short_branches = self.options.runs(Pass::ShortBranch);
        // What it held is all written over.
        code.bytes.reserve((pool_start as usize + self.pool.bytes.len() + OVERRUN).saturating_sub(code.bytes.len()));
        code.bytes.resize(text_len as usize + OVERRUN, 0);
        code.relocations.clear();
        code.traps.clear();
        code.recoveries.clear();
        code.constants.clear();
        code.tags.clear();
        code.notes.clear();
        code.unwinding.clear();
        mem::swap(&mut code.exits, &mut self.exits);
        mem::swap(&mut code.exit_types, &mut self.exit_types);
        self.encode(is_compact, tags, pool_start, code)?;
        code.bytes.truncate(text_len as usize);
        if self.notes.are_wanted() {
            self.place_notes(code);
        }
        if self.recovers {
            self.record_recoveries(code);
        }
        if self.pool.alignment > 0 {
            self.append_pool(pool_start, code);
        }
        Ok(())
    }

    /// Like `lay_out`, with the first form for every branch.
    fn lay_out_compactly(&mut self) -> u32 {
        self.positions.reset(self.label_count(), Position::UNBOUND);
        self.relaxation.clear();
        let (positions, mut bytes) = (self.positions.as_mut_slice(), 0);
        for item in &self.items {
            match &item.body {
                Body::Inst(inst, _) => bytes += E::len(*inst),
                Body::Label(label) => positions[label.0 as usize] = Position { bytes, branches: 0 },
                Body::Branch(branch) => bytes += first_form::<E>(branch).len,
                Body::Placeholder(_) => unreachable!("a placeholder was left"),
            }
        }
        bytes
    }

    /// Places every label and branch, and gives the size of the instructions.
    #[inline(never)]
    fn lay_out(&mut self) -> u32 {
        self.positions.reset(self.label_count(), Position::UNBOUND);
        let mut end = self.place_labels(|inst, _, _| E::len(inst));
        self.relaxation.clear();
        let forms = [false, true].map(|is_conditional| E::forms(is_conditional, self.target, &self.options));
        for &(index, bytes) in &self.branches {
            if let Body::Branch(branch) = &self.items[index as usize].body {
                let forms = self.allowed(forms[usize::from(branch.cond.is_some())], branch.local);
                self.relaxation.add(bytes, self.position(branch.label), forms);
            }
        }
        self.relaxation.run(end.bytes);
        if self.padded {
            // Nothing grows, so every branch still reaches.
            end = self.place_labels(|inst, relaxation, at| E::len_at(inst, relaxation.offset(at)));
        }
        self.relaxation.offset(end)
    }

    /// Gives the position of the end.
    fn place_labels(&mut self, len: impl Fn(E::Inst, &Relaxation, Position) -> u32) -> Position {
        let mut at = Position::default();
        self.branches.clear();
        for (index, item) in self.items.iter().enumerate() {
            match item.body {
                Body::Inst(inst, _) => at.bytes += len(inst, &self.relaxation, at),
                Body::Label(label) => self.positions[label] = at,
                Body::Branch(_) => {
                    self.branches.push((index as u32, at.bytes));
                    at.branches += 1;
                }
                Body::Placeholder(_) => unreachable!("a placeholder was left"),
            }
        }
        at
    }

    /// Those of `forms` that a branch may take.
    #[inline]
    fn allowed(&self, forms: &'static [Form], is_local: bool) -> &'static [Form] {
        if is_local {
            &forms[..1]
        } else if self.options.runs(Pass::ShortBranch) {
            forms
        } else {
            &forms[forms.len() - 1..]
        }
    }

    #[inline(always)]
    fn position(&self, label: Label) -> Position {
        debug_assert!(self.positions[label] != Position::UNBOUND, "{label} is never bound");
        self.positions[label]
    }

    #[inline(always)]
    pub(super) fn offset(&self, label: Label) -> u32 {
        self.relaxation.offset(self.position(label))
    }

    fn encode(
        &mut self,
        is_compact: bool,
        tags: &IdVec<TagId, u64>,
        pool_start: u32,
        code: &mut Code,
    ) -> Result<(), MissingInstruction> {
        let (mut at, mut branches, mut run, encoder) = (0, 0, TagId(u32::MAX), E::new(self.target));
        self.guards.clear();
        for item in &self.items {
            let start = at;
            if item.tag != run && !matches!(item.body, Body::Label(_)) {
                run = item.tag;
                if code.tags.last().is_none_or(|last| last.1 != tags[run]) {
                    code.tags.push((at, tags[run]));
                }
            }
            match &item.body {
                Body::Inst(inst, role) => {
                    let encoded = match role {
                        Role::Plain | Role::Access { .. } | Role::Frame => encoder.encode(inst, None, at, code),
                        _ => encoder.encode(inst, record(*role, at, pool_start, code), at, code),
                    };
                    at = encoded.map_err(|mnemonic| MissingInstruction {
                        target: self.target,
                        mnemonic,
                        tag: tags[run],
                    })?;
                }
                Body::Branch(branch) => {
                    let form = if is_compact { first_form::<E>(branch) } else { self.relaxation.form(branches) };
                    let to = if is_compact { self.position(branch.label).bytes } else { self.offset(branch.label) };
                    encoder.encode_branch(branch, form, to, at, code);
                    (at, branches) = (at + form.len, branches + 1);
                    if !branch.local && code.short_branches {
                        self.notes.add(item.id, Pass::ShortBranch, form.name);
                        if branch.cond.is_some() && form.len == E::BRANCH_FORMS[0].len && E::PATCHES_GUARDS {
                            self.guards.push((to, start, branch.hint()));
                        }
                    }
                }
                Body::Label(_) | Body::Placeholder(_) => {}
            }
            if self.notes.are_wanted() {
                self.offsets[item.id as usize] = Some(start..at);
            }
        }
        assert!(at == code.text_len, "an instruction's length was misstated");
        attach_guards(&self.guards, &mut code.exits);
        Ok(())
    }

    #[cold]
    fn place_notes(&mut self, code: &mut Code) {
        let bytes = |id: u32| self.offsets[id as usize].as_ref();
        code.unwinding.extend(self.notes.unwinding.drain(..).filter_map(|(id, step)| Some((bytes(id)?.end, step))));
        let placed = self.notes.list.iter().enumerate().filter_map(|(index, (id, _))| Some((bytes(*id)?.start, index)));
        let mut order = Vec::from_iter(placed);
        sort(&mut order);
        code.notes.extend(order.into_iter().map(|(offset, index)| (offset, self.notes.list[index].1.clone())));
    }

    fn append_pool(&self, pool_start: u32, code: &mut Code) {
        code.bytes.resize(pool_start as usize, 0);
        code.bytes.extend_from_slice(&self.pool.bytes);
        code.constants
            .extend(self.constants.iter().map(|&it| PatchableConstant { offset: pool_start + it.offset, ..it }));
        code.exits.iter_mut().flat_map(|exit| &mut exit.table).for_each(|table| table.offset += pool_start);
        code.relocations.extend(self.pool.entries.iter().map(|&(entry, label)| Relocation {
            offset: pool_start + entry,
            kind: RelocationKind::pointer(self.target),
            symbol: Symbol::Own(self.offset(label)),
        }));
    }
}

#[inline(always)]
fn first_form<E: Encoder>(branch: &Branch<E::Cond>) -> &'static Form {
    if branch.cond.is_some() { &E::BRANCH_FORMS[0] } else { &E::JUMP_FORMS[0] }
}

/// Records the trap or exit of the instruction at `offset`, and gives its relocation.
#[inline(always)]
fn record(role: Role, offset: u32, pool_start: u32, code: &mut Code) -> Relocated {
    match role {
        Role::Plain | Role::Access { .. } | Role::Attempt(_) | Role::Frame | Role::Constant => None,
        Role::Data(kind, data) => Some((kind, Symbol::Own(pool_start + data.0))),
        Role::Trap(trap) => {
            code.traps.push((offset, trap));
            None
        }
        Role::Callee(callee) => Some((RelocationKind::Branch, Symbol::Callee(callee))),
        Role::Exit(exit) => {
            code.exits[exit as usize].jump = offset;
            Some((RelocationKind::Branch, Symbol::Exit(exit)))
        }
    }
}

/// Gives each exit the branch that goes to its jump, if there is just one.
fn attach_guards(guards: &[(u32, u32, Likelihood)], exits: &mut [ExitSite]) {
    let Some(first) = exits.first().map(|exit| exit.jump) else { return };
    for &(to, offset, hint) in guards.iter().filter(|guard| guard.0 >= first) {
        if let Ok(index) = exits.binary_search_by_key(&to, |exit| exit.jump) {
            // A second branch marks the exit with an offset that no guard has, for the loop below.
            let offset = if exits[index].guard.is_some() { u32::MAX } else { offset };
            exits[index].guard = Some(Guard { offset, hint });
        }
    }
    exits.iter_mut().for_each(|exit| _ = exit.guard.take_if(|guard| guard.offset == u32::MAX));
}
