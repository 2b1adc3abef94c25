//! Accesses that go on at a label if they fault.
//!
//! Moves and arithmetic may lie between such an access and the end of its block. So it gets a landing out of line, which
//! repeats those and then jumps. Whoever takes the fault only has to change the program counter.

use alloc::vec::Vec;
use core::mem;

use super::{Assembly, Body, Branch, Encoder, Item, Label, Role};
use crate::codegen::code::{Code, Recovery};
use crate::target::Reg;

impl<E: Encoder> Assembly<E> {
    /// Says that control goes to `label` from here if an [attempt](Role::Attempt) since the last time has faulted.
    pub fn recover(&mut self, label: Label) {
        self.recovers = true;
        self.add(Body::Branch(Branch { is_recovery: true, ..Branch::new(None, label) }));
    }

    /// Says that the instruction at this `index` is an attempt, and which integer register it loads.
    pub fn mark_attempt(&mut self, index: usize, loaded: Option<Reg>) {
        if let Body::Inst(_, role) = &mut self.items[index].body {
            *role = Role::Attempt(loaded);
        }
    }

    /// Fences each attempt in, so that no peephole moves anything past it, and appends its landing.
    #[cold]
    pub(super) fn add_landings(&mut self) {
        let (items, mut landings) = (mem::take(&mut self.items), Vec::new());
        self.recoveries.clear();
        for (index, &item) in items.iter().enumerate() {
            self.tag = item.tag;
            match item.body {
                Body::Inst(_, Role::Attempt(_)) => {
                    let labels @ [site, access, landing] = [(); 3].map(|()| self.new_label());
                    self.bind(site);
                    E::DIVERSION.inspect(|&diversion| self.push(diversion));
                    self.bind(access);
                    self.items.push(item);
                    self.fence();
                    self.fences.extend(labels);
                    let number = self.recoveries.len();
                    mem::swap(&mut self.items, &mut landings);
                    self.bind_named(landing, format_args!("F{number}"));
                    self.repeat_until_recovery(&items[index..]);
                    mem::swap(&mut self.items, &mut landings);
                    self.recoveries.push(labels);
                }
                Body::Branch(Branch { is_recovery: true, .. }) => {}
                _ => self.items.push(item),
            }
        }
        self.items.append(&mut landings);
    }

    fn repeat_until_recovery(&mut self, items: &[Item<E>]) {
        // A short sequence may skip forward over its own instructions.
        let mut renamed: Vec<(Label, Label)> = Vec::new();
        for item in items {
            match item.body {
                // Later code may count on a narrow load's range, so its register must not keep what it held.
                Body::Inst(_, Role::Attempt(loaded)) => loaded.into_iter().for_each(|reg| self.push(E::zero(reg))),
                Body::Branch(Branch { is_recovery: true, label, .. }) => return self.jump(label),
                Body::Branch(branch) if branch.local => {
                    let label = self.new_label();
                    renamed.push((branch.label, label));
                    self.skip(branch.cond, label);
                }
                Body::Label(label) => renamed.iter().filter(|pair| pair.0 == label).for_each(|pair| self.bind(pair.1)),
                body => self.add(body),
            }
        }
        unreachable!("an attempt has no recovery");
    }

    #[cold]
    pub(super) fn record_recoveries(&self, code: &mut Code) {
        for labels in &self.recoveries {
            let [site, access, landing] = labels.map(|label| self.offset(label));
            let original = *code.bytes[site as usize..].first_chunk().expect("the landing follows");
            code.recoveries.push(Recovery { access, landing, site, original });
        }
    }
}
