//! Fragments, and the calls and links between them. Each reaches only earlier ones, so all of them end.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::memory::Place;
use super::scope::Body;
use super::{Generator, Name};
use crate::fuzz::program::ADDRESS_OF;
use crate::lir::{Builtin, Type};
use crate::target::Arch;

/// At most how many statements one call site runs in one call of its fragment.
const MAX_CALL_COST: u32 = 1500;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Param {
    Arena,
    /// The address of bytes to read and write, which may be in the arena or in a caller's frame.
    Scratch,
    Data(Type),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Interface {
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub is_trace: bool,
}

pub(super) struct Fragment {
    pub interface: Interface,
    cost: u32,
}

impl Generator<'_> {
    /// Writes a few small fragments, and last the one that `main` calls.
    pub(super) fn fragments(&mut self) {
        self.part(|g| line!(g, ".extern {ADDRESS_OF}(i) p"));
        if self.one_in(4) {
            self.part(Self::leaf);
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 2, 3]) {
            let room = self.pick(&[0, 1, 2, 5]);
            self.part(|g| g.fragment(room));
        }
        let room = if self.one_in(100) { 150 } else { self.pick(&[4, 8, 16, 28]) };
        self.fragment(room);
    }

    fn interface(&mut self) -> Interface {
        let earlier = self.rng.choice(&self.fragments).map(|fragment| fragment.interface.clone());
        // A link needs the same signature, and a tail call the same result and convention.
        let (result, is_trace) = match (earlier, self.rng.u8(..6)) {
            (Some(earlier), 0 | 1) => return earlier,
            (Some(mut earlier), 2) => {
                earlier.params.push(Param::Data(self.any_type()));
                return earlier;
            }
            (Some(earlier), 3) => (earlier.result, earlier.is_trace),
            _ => ((!self.one_in(8)).then(|| self.any_type()), self.one_in(3)),
        };
        let count = if self.one_in(6) { self.rng.u8(6..24) } else { self.rng.u8(1..5) };
        let mut params: Vec<Param> = (0..count).map(|_| Param::Data(self.any_type())).collect();
        params.push(Param::Arena);
        params.extend(self.rng.bool().then_some(Param::Scratch));
        self.rng.shuffle(&mut params);
        Interface { params, result, is_trace }
    }

    fn fragment(&mut self, room: u32) {
        let (number, interface) = (self.fragments.len(), self.interface());
        let letter = |param: &Param| if let Param::Data(ty) = param { ty.name() } else { "p" };
        let params = interface.params.iter().map(letter).collect::<Vec<_>>().join(" ");
        let result = interface.result.map_or(String::new(), |ty| format!(" {ty}"));
        line!(self, ".begin f{number}({params}){result}{}", if interface.is_trace { " trace" } else { "" });
        self.body = Body { interface: interface.clone(), room, trips: 1, ..Body::default() };
        self.receive_arguments();
        for _ in 0..if self.one_in(16) { self.rng.u32(8..30) } else { self.rng.u32(0..=room.min(4)) } {
            self.part(Self::declare_variable);
        }
        if room == 0 {
            // Often small enough to be inlined, loop and all.
            let write = self.pick(&[Self::array_loop as fn(&mut Self), Self::trace_loop, Self::call]);
            self.part(write);
        }
        while self.body.room > 0 {
            self.statement();
        }
        for variable in self.body.variables.clone() {
            let last = self.get(&variable);
            self.offer(last, variable.ty);
        }
        self.observe_from(0);
        self.leave();
        line!(self, ".end");
        self.link_guards(number);
        self.fragments.push(Fragment { interface, cost: self.body.cost });
    }

    /// A fragment that needs no frame, and may return its first argument early: on a comparison, or on an overflow.
    fn leaf(&mut self) {
        let params = [Param::Data(Type::I32), Param::Data(Type::I32), Param::Arena].into();
        line!(self, ".begin f{}(i i p) i", self.fragments.len());
        line!(self, "x = arg 0");
        line!(self, "y0 = arg 1");
        let steps = self.rng.u32(1..5);
        for step in 0..steps {
            line!(self, "k{step} = immi {}", self.pick(&[1, -1, 77, 32767, -32768]));
            line!(self, "c{step} = {}i x y{step}", self.pick(&["eq", "lt", "ge", "ltu", "gtu"]));
            line!(self, "{} c{step} early{}", self.pick(&["jt", "jf"]), self.pick(&["", "", " likely", " unlikely"]));
            line!(self, "s{step} = {}jovi y{step} k{step} early", self.pick(&["add", "sub"]));
            line!(self, "y{} = xori s{step} y{step}", step + 1);
        }
        line!(self, "reti y{steps}");
        line!(self, "early: reti x");
        line!(self, ".end");
        let interface = Interface { params, result: Some(Type::I32), is_trace: false };
        self.fragments.push(Fragment { interface, cost: steps });
    }

    fn receive_arguments(&mut self) {
        let mut scratch = None;
        for (index, param) in self.body.interface.params.clone().into_iter().enumerate() {
            let pointer = |g: &mut Self| match g.one_in(4) {
                true => def!(g, "param{} {index} 0", g.pick(&["p", g.pointer.name()])),
                false => def!(g, "arg {index}"),
            };
            match param {
                Param::Arena => self.body.arena = pointer(self),
                Param::Scratch => scratch = Some(pointer(self)),
                Param::Data(ty) => drop(self.produce(ty, |g| def!(g, "arg {index}"))),
            }
        }
        self.lay_out_memory(scratch);
    }

    fn link_guards(&mut self, number: usize) {
        let twins: Vec<usize> = (0..number).filter(|&n| self.fragments[n].interface == self.body.interface).collect();
        for guard in self.body.guards.clone() {
            if let Some(&to) = self.rng.choice(&twins).filter(|_| !self.one_in(4)) {
                self.body.cost += self.fragments[to].cost;
                self.part(|g| line!(g, ".patch f{number}.{guard} -> f{to}"));
            }
        }
    }

    /// An earlier fragment that `suits`, and is cheap enough to call from here.
    fn callee(&mut self, suits: impl Fn(&Interface) -> bool) -> Option<usize> {
        let cost = |number: usize| self.fragments[number].cost * self.body.trips;
        let callees = (0..self.fragments.len()).filter(|&n| suits(&self.fragments[n].interface));
        let number = self.rng.choice(callees.filter(|&n| cost(n) <= MAX_CALL_COST).collect::<Vec<_>>())?;
        self.body.cost += cost(number);
        Some(number)
    }

    /// Writes a call, direct or not, that starts with `assignment`.
    fn write_call(&mut self, assignment: &str, opcode: &str, number: usize) {
        let keeps_frame = opcode != "tailcall";
        let abi = self.pick(&["cdecl", "cdecl", "fastcall", "stdcall", "thiscall"]);
        let mut args = String::from(if self.fragments[number].interface.is_trace { "trace" } else { abi });
        let address = self.one_in(3).then(|| {
            let number = self.integer(Type::I32, number as i64);
            def!(self, "callp {ADDRESS_OF} cdecl {number}")
        });
        for param in self.fragments[number].interface.params.clone() {
            let arg = match param {
                Param::Arena => self.body.arena,
                Param::Scratch => {
                    let place = self.known_place(|place: &Place| place.writable && (keeps_frame || !place.in_frame));
                    self.start_of(place)
                }
                Param::Data(ty) => self.operand(ty),
            };
            args += &format!(" {arg}");
        }
        let direct = format!("{assignment}{opcode} f{number} {args}");
        match address {
            Some(address) if self.rng.bool() => {
                let global = self.rng.u16(..1000);
                line!(self, "putg copied {address}");
                let copy = def!(self, "getg copied");
                line!(self, "putg global{global} {copy}");
                if keeps_frame && self.one_in(3) {
                    let ty = self.any_type();
                    args += &format!(" {}", self.operand(ty));
                }
                self.program.direct_calls.push((self.program.lines.len(), direct));
                line!(self, "{assignment}g{opcode} global{global} {args}");
            }
            Some(address) => {
                self.program.direct_calls.push((self.program.lines.len(), direct));
                line!(self, "{assignment}i{opcode} {address} {args}");
            }
            None => self.program.lines.push(direct),
        }
    }

    pub(super) fn call(&mut self) {
        let Some(number) = self.callee(|_| true) else { return };
        let Some(ty) = self.fragments[number].interface.result else { return self.write_call("", "callv", number) };
        let result = self.compute(ty, |g| {
            let (result, opcode) = (g.name(), format!("call{}", g.suffix(ty)));
            g.write_call(&format!("{result} = "), &opcode, number);
            result
        });
        self.offer(result, ty);
    }

    /// Writes a tail call, if there is a fragment whose arguments need no more of the stack than this one's.
    pub(super) fn tail_call(&mut self) -> bool {
        let (own, target) = (self.body.interface.clone(), self.vocabulary.target);
        let has_registers = target.arch() != Arch::X86;
        // A pair may skip a register, and on Darwin a double uses up two.
        let registers = |param: &Param| match param {
            Param::Data(ty) if ty.is_pair(target) => 3,
            Param::Data(Type::F64) => 8 / target.word_bytes(),
            _ => 1,
        };
        let in_registers = |params: &[Param]| {
            params.iter().map(registers).sum::<u32>() <= 6 && !params.contains(&Param::Data(Type::F32x4))
        };
        let fits = |params: &[Param]| own.params.starts_with(params) || (has_registers && in_registers(params));
        self.callee(|callee| {
            callee.result == own.result && callee.is_trace == own.is_trace && (own.is_trace || fits(&callee.params))
        })
        .map(|number| self.write_call("", "tailcall", number))
        .is_some()
    }

    pub(super) fn call_builtin(&mut self) {
        let builtin = self.pick(Builtin::ALL);
        let signature = builtin.signature(self.vocabulary.target);
        match signature.result().filter(|ty| !ty.is_int() && self.types.contains(ty)) {
            Some(ty) => {
                let result = self.compute(ty, |g| {
                    let args: Vec<Name> = signature.params().iter().map(|&ty| g.operand(ty)).collect();
                    let args = args.iter().map(|arg| format!(" {arg}")).collect::<String>();
                    def!(g, "call{ty} {builtin} cdecl{args}")
                });
                self.offer(result, ty);
            }
            None => line!(self, "callv printi cdecl {}", self.operand(Type::I32)),
        }
    }
}
