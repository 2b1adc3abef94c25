//! Calls and returns. A trace goes on into its callee, unless that is recursive or too deep. Then it jumps to the
//! callee's own trace, whose return jumps to the trace for the instruction after the call.

use byteorder::ByteOrder;

use super::Recorder;
use super::state::{Call, Form, Known};
use crate::lir::{Callee, Op, Value as Ssa};
use crate::vm::builtins::Behaviour;
use crate::vm::frames::Window;
use crate::vm::heap::Value;
use crate::vm::heap::layout::frame::{ARGUMENTS, CALLEE, LINK, THIS};
use crate::vm::heap::layout::{STACK_LIMIT, object};
use crate::vm::object::Class;
use crate::vm::program::Program;

const MAX_INLINED: usize = 8;
/// How many frames of one function a trace may be in at once.
const MAX_RECURSION: usize = 2;
/// In registers. The stack is checked once for all the frames that are inlined.
const MAX_INLINED_BASE: i32 = 4096;
/// After this many callees, a call looks up its callee's trace each time.
const MAX_CALLEES: u32 = 3;
const MAX_APPLIED: u32 = 16;

/// The global through which traces call the function with this entry.
pub fn global_for(program: &Program<'_>, entry: u32) -> String {
    format!("{}_{entry}", program.function_at(entry).label())
}

/// A call's parts, which `call` and `apply` may have rearranged.
pub struct Invocation {
    pub callee: Known,
    pub this: Known,
    pub arguments: Vec<Known>,
}

impl<B: ByteOrder> Recorder<'_, '_, B> {
    /// Gives the result if the callee is a native.
    pub fn call(&mut self, window: Window) -> Option<Option<Form>> {
        let (callee, this) = (self.read(window.base + CALLEE), self.read(window.base + THIS));
        let arguments = (0..window.arguments).map(|index| self.read(window.base + ARGUMENTS + index)).collect();
        let mut call = Invocation { callee, this, arguments };
        let mut detours = 0..MAX_INLINED;
        while self.vm.is_a(call.callee.now, Class::Native) {
            detours.next()?;
            self.guard_identity(call.callee);
            let behaviour = self.vm.native(call.callee.now).behaviour;
            if matches!(behaviour, Behaviour::Run(_) | Behaviour::Construct(_)) {
                return self.call_native(&call).map(Some);
            }
            let this =
                if call.arguments.is_empty() { self.constant(Value::UNDEFINED) } else { call.arguments.remove(0) };
            (call.callee, call.this) = (call.this, this);
            if let (Behaviour::Apply, Some(&list)) = (behaviour, call.arguments.first()) {
                call.arguments = self.spread(list)?;
            }
        }
        let has_room = self.vm.current_frame().above(window.base).at < STACK_LIMIT;
        (self.vm.is_a(call.callee.now, Class::Closure) && has_room)
            .then(|| self.call_closure(window, call))?
            .map(|()| None)
    }

    fn spread(&mut self, list: Known) -> Option<Vec<Known>> {
        let object = list.now.as_object()?;
        let (count, length) = (self.vm.count(object), self.get_length(list)?);
        let is_whole = (0..count).all(|index| count <= MAX_APPLIED && self.vm.element(object, index).is_some());
        (is_whole && self.vm.length_quickly(list.now) == Some(Value::number(count))).then_some(())?;
        let length = self.payload(length);
        self.guard_that(Op::Eq, length, count as i32);
        let element = |now: i32| {
            let index = self.b.constant(now);
            self.load_element(list, (index, now))
        };
        Some((0..count as i32).map(element).collect())
    }

    fn call_closure(&mut self, window: Window, mut call: Invocation) -> Option<()> {
        let (program, code, count) = (self.vm.program, self.vm.code_of(call.callee.now), call.arguments.len() as u32);
        let function = &program.functions[code as usize];
        let limit = self.b.address(STACK_LIMIT.into());
        let limit = self.b.add(self.memory, limit);
        self.guard_between(Op::LtU, self.frame, limit);

        if self.retries() >= MAX_CALLEES && function.arity() <= count {
            self.guard_class(call.callee);
            let (arity, entry) =
                (self.field(call.callee, object::ARITY, "closure"), self.field(call.callee, object::ENTRY, "closure"));
            self.guard_that(Op::LeU, arity, count as i32);
            self.push_frame(window, &call, function.entry);
            // What this callee ignores, another may read.
            self.store_registers(THIS..ARGUMENTS + count);
            let frame = self.depart();
            self.dispatch(frame, entry);
            return Some(());
        }
        if self.vm.closures[code as usize] == 1 && self.retries() == 0 || matches!(call.callee.form, Form::Constant(_))
        {
            call.callee = self.guard_identity(call.callee);
        } else {
            self.guard_class(call.callee);
            let known = self.field(call.callee, object::CODE, "closure");
            self.guard_that(Op::Eq, known, code as i32);
        }
        let undefined = self.constant(Value::UNDEFINED);
        call.arguments.resize(count.max(function.parameters) as usize, undefined);
        if function.uses_arguments {
            let elements = Vec::from_iter(call.arguments.iter().map(|argument| argument.form));
            (!function.uses_callee && !elements.is_empty()).then_some(())?;
            let form = self.allocate_object(self.vm.realm.arguments_shape, &elements, count)?;
            call.arguments.truncate(function.parameters as usize);
            call.arguments.push(Known { form, ..undefined });
        }
        let depth = self.state.frames().filter(|frame| program.notes[frame.pc as usize].function == code).count();
        self.push_frame(window, &call, function.entry);
        if depth >= MAX_RECURSION || self.state.calls.len() > MAX_INLINED || self.state.base > MAX_INLINED_BASE {
            self.callees.push(function.entry);
            let (frame, entry) = (self.depart(), self.b.constant(function.entry as i32));
            self.go_to(
                Callee::global(&global_for(program, function.entry), super::signature(self.target)),
                &[],
                frame,
                entry,
            );
        }
        Some(())
    }

    fn push_frame(&mut self, window: Window, call: &Invocation, entry: u32) {
        let (base, pc) = (self.state.base, self.state.pc);
        self.state.calls.push(Call { base, pc });
        (self.state.base, self.state.pc) = (base + window.base as i32, entry);
        self.write(LINK, Form::Constant(window.link(pc + 1)));
        (THIS..)
            .zip([&call.this, &call.callee].into_iter().chain(&call.arguments))
            .for_each(|(register, &part)| self.write(register, part));
    }

    /// Counts the current instruction and stores all that is live, for a jump to another trace. Gives the frame.
    fn depart(&mut self) -> Ssa {
        self.executed += 1;
        self.store_dirty(|_| true);
        self.frame_at(self.state.base)
    }

    pub fn leave_function(&mut self, result: Known) {
        let base = self.state.base;
        self.state.slots.retain(|&slot, _| slot < base || slot == base + CALLEE as i32);
        self.write(CALLEE, result);
        if let Some(caller) = self.state.calls.pop() {
            self.state.base = caller.base;
            return;
        }
        self.store_registers(CALLEE..CALLEE + 1);
        let [distance, pc] =
            self.halves(self.slot_address(base + LINK as i32)).map(|half| self.load_word(half, "frame"));
        let (frame, distance) = (self.depart(), self.b.pointer_sized(distance));
        let caller = self.b.sub(frame, distance);
        self.dispatch(caller, pc);
    }
}
