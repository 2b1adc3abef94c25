//! Traps. A conditional one is a single instruction, and its block goes on.

use super::Builder;
use crate::lir::{Inst, Op, Type, Value};

impl Builder {
    /// Ends the block by stopping the program.
    pub fn trap(&mut self) {
        self.leave(Op::Trap, &[], 0);
    }

    /// The same, reported as [`Trap::Code`](crate::lir::Trap::Code).
    pub fn trap_with(&mut self, code: u16) {
        self.leave(Op::Trap, &[], u64::from(code) + 1);
    }

    /// Stops the program with `code` if `condition` is not zero, and otherwise carries on. On PowerPC, this and a
    /// comparison of integers are one instruction.
    pub fn trap_if(&mut self, condition: Value, code: u16) {
        self.emit_check(Op::TrapIf, condition, code, 0);
    }

    /// The same if `condition` is zero.
    pub fn trap_unless(&mut self, condition: Value, code: u16) {
        self.emit_check(Op::TrapUnless, condition, code, 0);
    }

    /// Stops the program with `code` unless the unsigned `i` `index` is less than `limit`, for a precise access that follows.
    ///
    /// The compiler leaves the check out where it knows that `index` is less than `limit + slack`, as it does for `i + 4` after
    /// a check of `i`. So from `limit` on there must be guard pages, for four times `slack` past any offset.
    pub fn check_bound(&mut self, index: Value, limit: u32, slack: u32, code: u16) {
        let is_within = self.binary_imm(Op::LtU, index, limit as i32);
        self.emit_check(Op::TrapUnless, is_within, code, slack);
    }

    fn emit_check(&mut self, op: Op, condition: Value, code: u16, slack: u32) {
        let check =
            Inst { imm: (u64::from(code) + 1) | u64::from(slack) << 32, ..Inst::new(op, Type::I32, &[condition]) };
        self.emit_typed(check, true, [Type::I32], move |b| b.function.insts[condition].op == Op::Const);
    }
}
