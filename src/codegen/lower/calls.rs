//! Arguments and results, coming in and going out.

use alloc::format;

use super::{Action, Lowering, Refusal};
use crate::codegen::backend::Backend;
use crate::codegen::convention::{Location, Placer, stack_area};
use crate::codegen::frame::Area;
use crate::codegen::vcode::{Clobbers, Operand, Role};
use crate::lir::{Convention, Function, Op, Value};

impl<B: Backend> Lowering<'_, B> {
    /// Stack arguments are read at once, so that a tail call is free to overwrite them.
    pub(super) fn lower_arguments(&mut self) {
        let (first, own) =
            (self.out.code.operands.len(), Placer::args(self.target, self.function.signature.convention));
        for (param, location) in self.locate(self.function.params(Function::ENTRY), own.clone()) {
            if let (Location::Reg(reg), Some(_)) = (location, self.out.vregs[param]) {
                self.add_operand(param, Role::DefFixed(reg));
            }
        }
        self.finish_inst(Action::Enter, first, Clobbers::None);
        for (param, location) in self.locate(self.function.params(Function::ENTRY), own.clone()) {
            if let (Location::Stack(offset), Some(vreg)) = (location, self.out.vregs[param]) {
                self.push_action(Action::LoadArg(offset), &[Operand { vreg, role: Role::Def }]);
            }
        }
    }

    pub(super) fn lower_call(&mut self) {
        let (function, call) = (self.function, self.value);
        let callee = function.insts[call].callee();
        let signature = &function.callees[callee].signature;
        let (first, _) = self.pass_arguments(Area::Outgoing, signature.convention);
        self.out.needs.outgoing_bytes = self.out.needs.outgoing_bytes.max(Some(stack_area(self.target, signature)));

        // A part that nothing uses may be gone, so each is found by its number.
        let after = (call.0 + 1..).map(Value).filter(|&value| !function.insts[value].op.is_floating());
        let parts = after.take_while(|&value| function.insts[value].op == Op::CallPart);
        let mut placer = Placer::results(self.target);
        for (number, &ty) in signature.results.iter().enumerate() {
            let part = parts.clone().find(|&part| function.insts[part].imm == number as u64);
            let result = if number == 0 { Some(call) } else { part }.filter(|&result| self.out.vregs[result].is_some());
            if let (Location::Reg(reg), Some(result)) = (placer.place(ty), result) {
                self.add_operand(result, Role::DefFixed(reg));
            }
        }
        let clobbers = if signature.convention == Convention::Trace { Clobbers::All } else { Clobbers::Call };
        self.finish_inst(Action::Call(callee), first, clobbers);
    }

    pub(super) fn lower_return(&mut self) {
        let first = self.out.code.operands.len();
        self.fix_registers(self.function.operands(self.value), Placer::results(self.target));
        self.finish_inst(Action::Return, first, Clobbers::None);
    }

    /// A tail call or an exit. Its stack arguments take the place of this function's own.
    pub(super) fn lower_departure(&mut self, action: Action<B>) -> Result<(), Refusal> {
        let own = &self.function.signature;
        let (first, needed) = self.pass_arguments(Area::Incoming, own.convention);
        self.finish_inst(action, first, Clobbers::None);
        let (arch, given) = (self.target.arch(), if needed == 0 { 0 } else { stack_area(self.target, own) });
        if needed > given {
            let cure = if own.convention == Convention::C { "; the trace convention has room for more" } else { "" };
            let cause =
                format!("on {arch} this passes {needed} bytes on the stack, where the function has {given}{cure}");
            return Err(Refusal { tag: self.function.tags[self.value], cause });
        }
        Ok(())
    }

    /// Stores the stack arguments and adds operands for the rest. Gives the first of those, and the stack space taken.
    fn pass_arguments(&mut self, area: Area, convention: Convention) -> (usize, u32) {
        let function = self.function;
        let inst = &function.insts[self.value];
        // An address or a table's index comes before the arguments.
        let has_selector = match inst.op {
            Op::Exit => false,
            Op::ExitTable => true,
            _ => function.callees[inst.callee()].name.is_none(),
        };
        let (selector, args) = function.operands(self.value).split_at(has_selector.into());
        let mut placer = Placer::args(self.target, convention);
        for &arg in args {
            if let Location::Stack(offset) = placer.place(function.type_of(arg)) {
                let vreg = self.vreg(arg);
                self.push_action(Action::StoreArg(area, offset), &[vreg.used()]);
            }
        }
        let first = self.out.code.operands.len();
        self.fix_registers(args, Placer::args(self.target, convention));
        for &selector in selector {
            self.add_operand(selector, Role::UseFixed(B::call_register(self.target)));
        }
        (first, placer.stack_bytes())
    }

    fn fix_registers(&mut self, values: &[Value], placer: Placer) {
        for (value, location) in self.locate(values.iter().copied(), placer) {
            if let Location::Reg(reg) = location {
                self.add_operand(value, Role::UseFixed(reg));
            }
        }
    }
}

impl<'a, B: Backend> Lowering<'a, B> {
    fn locate<I: Iterator<Item = Value>>(
        &self,
        values: I,
        mut placer: Placer,
    ) -> impl Iterator<Item = (Value, Location)> + use<'a, B, I> {
        let function = self.function;
        values.map(move |value| (value, placer.place(function.type_of(value))))
    }
}
