//! `switch`: a table if its cases are integers that lie close together, and otherwise a test for each.

use oxc_ast::ast;

use super::Compiler;
use super::assembler::{Label, count, register, small};
use super::expression::literal_number;
use crate::vm::bytecode::{Assembler, Operation, Type};
use crate::vm::heap::Value;
use crate::vm::operators::exact_int;

const MIN_CASES: usize = 4;
/// The most entries that a table may have for each case.
const MAX_SPREAD: usize = 8;

/// The lowest case, and the label for it and each integer after it.
fn table(cases: &[(&ast::Expression<'_>, Label)], default: Label) -> Option<(i32, Vec<Label>)> {
    let keys: Vec<i32> =
        cases.iter().map(|(test, _)| exact_int(Value::double(literal_number(test)?))).collect::<Option<_>>()?;
    let (lowest, highest) = (*keys.iter().min()?, *keys.iter().max()?);
    let last = highest.abs_diff(lowest) as usize;
    (keys.len() >= MIN_CASES && last < MAX_SPREAD * keys.len()).then(|| {
        let mut labels = vec![default; last + 1];
        keys.iter().zip(cases).rev().for_each(|(key, case)| labels[key.abs_diff(lowest) as usize] = case.1);
        (lowest, labels)
    })
}

impl<'a> Compiler<'a, '_, '_> {
    pub fn switch(&mut self, switch: &'a ast::SwitchStatement<'a>, end: Label) {
        let labels = Vec::from_iter(switch.cases.iter().map(|_| self.label()));
        let all = || switch.cases.iter().zip(labels.iter().copied());
        let default = all().find(|(case, _)| case.test.is_none()).map_or(end, |(_, label)| label);
        let tests = Vec::from_iter(all().filter_map(|(case, label)| Some((case.test.as_ref()?, label))));
        let subject = self.temporary();
        self.expression_in(&switch.discriminant, subject);
        self.in_scope(self.scopes.index(&switch.scope_id), |this| {
            if let Some((lowest, table)) = table(&tests, default) {
                this.op(
                    Operation::Switch,
                    &[register(subject), small(lowest), Type::Cases.of(table.len() as u32 + 1)],
                    None,
                );
                table.into_iter().for_each(|label| this.jump(label));
            } else {
                for &(test, label) in &tests {
                    let (mark, value) = (this.body.next, this.expression(test, None));
                    this.finish(
                        mark,
                        Operation::JumpIfSame,
                        &[register(subject), value, count(true), label.into()],
                        None,
                    );
                }
            }
            this.jump(default);
            for (case, label) in all() {
                this.place(label);
                this.statements(&case.consequent);
            }
        });
    }
}
