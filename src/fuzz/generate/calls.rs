//! Fragments, and the calls and links between them. Each reaches only earlier ones, and itself a few times, so all end.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::memory::{Place, RECURSIONS};
use super::scope::Body;
use super::{Generator, Name};
use crate::fuzz::program::ADDRESS_OF;
use crate::lir::{Builtin, Op, Type};

/// At most how many statements one call site runs in one call of its fragment.
const MAX_CALL_COST: u32 = 1500;
/// C's integers that are an `i` inside a fragment.
const NARROW: &[&str] = &["u", "s", "us", "c", "uc", "b"];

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
    /// The parameters that C knows as one of `NARROW`, by their positions, and the result if it is such.
    narrow_params: Vec<(usize, &'static str)>,
    narrow_result: Option<&'static str>,
}

impl Interface {
    fn is_plain(&self) -> bool {
        self.narrow_params.is_empty() && self.narrow_result.is_none()
    }

    /// `( TYPE... ) [TYPE]`
    fn types(&self) -> String {
        let mut types = Vec::from_iter(self.params.iter().map(|param| match param {
            Param::Data(ty) => ty.name(),
            _ => "p",
        }));
        self.narrow_params.iter().for_each(|&(index, name)| types[index] = name);
        types.push(")");
        types.extend(self.narrow_result.or(self.result.map(Type::name)));
        format!("( {}", types.join(" "))
    }
}

pub(super) struct Fragment {
    pub interface: Interface,
    cost: u32,
}

impl Generator<'_> {
    /// Writes a few small fragments, and last the one that `main` calls.
    pub(super) fn fragments(&mut self) {
        self.part(|g| line!(g, ".extern {ADDRESS_OF} ( i ) p"));
        if self.has_accessors {
            self.accessors();
        }
        if self.is_script && self.rng.bool() {
            self.part(Self::reverser);
        }
        if self.one_in(4) {
            self.part(Self::leaf);
            self.part(Self::wrapper);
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
        let has_narrow = self.one_in(4);
        let narrow = |g: &mut Self, ty| (has_narrow && ty == Some(Type::I32)).then(|| g.pick(NARROW));
        let (result, narrow_result, is_trace) = match (earlier, self.rng.u8(..6)) {
            (Some(earlier), 0 | 1) => return earlier,
            (Some(mut earlier), 2) => {
                earlier.params.push(Param::Data(self.any_type()));
                return earlier;
            }
            (Some(earlier), 3) => (earlier.result, earlier.narrow_result, earlier.is_trace),
            _ => {
                let result = (!self.one_in(8)).then(|| self.any_type());
                (result, narrow(self, result), self.one_in(3))
            }
        };
        let count = if self.one_in(6) { self.rng.u8(6..24) } else { self.rng.u8(1..5) };
        let mut params: Vec<Param> = (0..count).map(|_| Param::Data(self.any_type())).collect();
        params.push(Param::Arena);
        params.extend(self.rng.bool().then_some(Param::Scratch));
        self.rng.shuffle(&mut params);
        let types = params.iter().map(|&param| if let Param::Data(ty) = param { Some(ty) } else { None });
        let narrow_params = types.enumerate().filter_map(|(index, ty)| Some((index, narrow(self, ty)?))).collect();
        Interface { params, result, is_trace, narrow_params, narrow_result }
    }

    fn fragment(&mut self, room: u32) {
        let (number, interface) = (self.fragments.len(), self.interface());
        line!(self, ".begin f{number} {}{}", interface.types(), if interface.is_trace { " trace" } else { "" });
        self.body = Body { interface: interface.clone(), room, trips: 1, ..Body::default() };
        self.receive_arguments();
        let has_many = self.one_in(if self.is_script { 8 } else { 16 });
        for _ in 0..if has_many { self.rng.u32(8..36) } else { self.rng.u32(0..=room.min(4)) } {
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
        line!(self, ".begin f{} ( i i p ) i", self.fragments.len());
        line!(self, "x = arg 0");
        line!(self, "y0 = arg 1");
        let steps = self.rng.u32(1..5);
        for step in 0..steps {
            line!(self, "k{step} = immi {}", self.pick(&[1, -1, 77, 32767, -32768]));
            self.part(|g| {
                line!(g, "c{step} = {}i x y{step}", g.pick(&["eq", "lt", "ge", "ltu", "gtu"]));
                line!(g, "{} c{step} early{}", g.pick(&["jt", "jf"]), g.pick(&["", "", " likely", " unlikely"]));
            });
            line!(self, "s{step} = {}jovi y{step} k{step} early", self.pick(&["add", "sub"]));
            line!(self, "y{} = xori s{step} y{step}", step + 1);
        }
        line!(self, "reti y{steps}");
        line!(self, "early:");
        line!(self, "reti x");
        line!(self, ".end");
        let interface = Interface { params, result: Some(Type::I32), ..Interface::default() };
        self.fragments.push(Fragment { interface, cost: steps });
    }

    /// A fragment that mostly returns what the [leaf](Self::leaf) just written does, and so can make a sibling call.
    fn wrapper(&mut self) {
        let leaf = self.fragments.len() - 1;
        line!(self, ".begin f{} ( i i p ) i", leaf + 1);
        line!(self, "x = arg 0");
        line!(self, "y = arg 1");
        line!(self, "p = arg 2");
        line!(self, "z = {}i x y", self.pick(&["add", "xor", "mul"]));
        self.part(|g| line!(g, "{} z early", g.pick(&["jt", "jf", "jf"])));
        line!(self, "r = calli f{leaf} cdecl {} p", self.pick(&["x y", "y x", "z x", "y z"]));
        line!(self, "reti r");
        line!(self, "early:");
        line!(self, "reti y");
        line!(self, ".end");
        let Fragment { interface, cost } = &self.fragments[leaf];
        self.fragments.push(Fragment { interface: interface.clone(), cost: cost + 1 });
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
        for (guard, to) in self.body.links.clone() {
            self.part(|g| line!(g, ".patch f{number}.{guard} -> f{to}"));
        }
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

    /// The interface of a fragment, which may be the one being written.
    fn interface_of(&self, number: usize) -> Interface {
        self.fragments.get(number).map_or(&self.body.interface, |fragment| &fragment.interface).clone()
    }

    /// Values for `params`, each after a space.
    fn arguments(&mut self, params: &[Param], keeps_frame: bool) -> String {
        let argument = |&param| match param {
            Param::Arena => self.body.arena,
            Param::Scratch => {
                let place = self.known_place(|place: &Place| place.writable && (keeps_frame || !place.in_frame));
                self.start_of(place)
            }
            Param::Data(ty) => self.operand(ty),
        };
        params.iter().map(argument).map(|arg| format!(" {arg}")).collect()
    }

    /// The clause with which a script's exit passes what the fragment `to` takes, or else what this one does, or nothing.
    pub(super) fn exit_values(&mut self, to: Option<usize>) -> String {
        let mut clause = String::new();
        if to.is_some() || self.is_script && self.one_in(3) {
            let params = self.interface_of(to.unwrap_or(self.fragments.len())).params;
            self.scoped(|g| clause = format!(" with{}", g.arguments(&params, false)));
        }
        clause
    }

    /// Writes a call, direct or not, that starts with `assignment`.
    fn write_call(&mut self, assignment: &str, opcode: &str, number: usize) {
        let (keeps_frame, callee) = (opcode != "tailcall", self.interface_of(number));
        let abi = self.pick(&["cdecl", "cdecl", "fastcall", "stdcall", "thiscall"]);
        let address = self.one_in(3).then(|| {
            if !self.is_script && number < self.fragments.len() && self.one_in(4) {
                return def!(self, "addr f{number}");
            }
            let number = self.integer(Type::I32, number as i64);
            def!(self, "callp {ADDRESS_OF} cdecl {number}")
        });
        let mut args =
            format!("{}{}", if callee.is_trace { "trace" } else { abi }, self.arguments(&callee.params, keeps_frame));
        let effects = if number < self.fragments.len() { self.fragment_effects() } else { "" };
        let direct = format!("{assignment}{opcode} f{number} {args}{effects}");
        match address {
            Some(address) if callee.is_plain() && self.rng.bool() => {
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
                let types = if callee.is_plain() { String::new() } else { callee.types() + " " };
                line!(self, "{assignment}i{opcode} {address} {types}{args}{effects}");
            }
            None => self.program.lines.push(direct),
        }
    }

    pub(super) fn call(&mut self) {
        self.callee(|_| true).into_iter().for_each(|number| self.call_fragment(number));
    }

    fn call_fragment(&mut self, number: usize) {
        let Some(ty) = self.interface_of(number).result else { return self.write_call("", "callv", number) };
        let result = self.compute(ty, |g| {
            let (result, opcode) = (g.name(), format!("call{}", g.suffix(ty)));
            g.write_call(&format!("{result} = "), &opcode, number);
            result
        });
        self.offer(result, ty);
    }

    /// Has the fragment call itself, while the count that all fragments share lasts.
    pub(super) fn recurse(&mut self) {
        if self.body.has_huge_frame {
            return;
        }
        let (arena, number, skip) = (self.body.arena, self.fragments.len(), self.label());
        let count = def!(self, "ldi {arena} {RECURSIONS}");
        let left = self.with(Op::And, Type::I32, count, 3);
        self.jump("jf", left, skip);
        line!(self, "sti {} {arena} {RECURSIONS}", self.with(Op::Sub, Type::I32, left, 1));
        let first = self.body.values.len();
        self.scoped(|g| {
            if g.one_in(4) {
                return g.write_call("", "tailcall", number);
            }
            g.call_fragment(number);
            g.observe_from(first);
        });
        self.place_label(skip);
    }

    /// Writes a tail call, if there is a fragment to go to.
    pub(super) fn tail_call(&mut self) -> bool {
        self.successor().map(|number| self.write_call("", "tailcall", number)).is_some()
    }

    /// A fragment that can return for this one, and whose arguments need no more of the stack than this one's.
    pub(super) fn successor(&mut self) -> Option<usize> {
        let (own, target) = (self.body.interface.clone(), self.vocabulary.target);
        let has_registers = self.vocabulary.passes_in_registers();
        // A pair may skip a register, and on Darwin a double uses up two.
        let registers = |param: &Param| match param {
            Param::Data(ty) if ty.is_pair(target) => 3,
            Param::Data(Type::F64) => 8 / target.word_bytes(),
            _ => 1,
        };
        let in_registers = |params: &[Param]| {
            params.iter().map(registers).sum::<u32>() <= 6
                && !params.iter().any(|param| matches!(param, Param::Data(ty) if ty.is_vector()))
        };
        let fits = |params: &[Param]| own.params.starts_with(params) || (has_registers && in_registers(params));
        let ending = |of: &Interface| (of.result, of.narrow_result, of.is_trace);
        self.callee(|callee| ending(callee) == ending(&own) && (own.is_trace || fits(&callee.params)))
    }

    pub(super) fn call_builtin(&mut self) {
        let builtin = self.pick(Builtin::ALL);
        let signature = builtin.signature(self.vocabulary.target);
        match signature.result().filter(|ty| !ty.is_int() && self.types.contains(ty)) {
            Some(ty) => {
                let result = self.compute(ty, |g| {
                    let args: Vec<Name> = signature.params().iter().map(|&ty| g.operand(ty)).collect();
                    let args = args.iter().map(|arg| format!(" {arg}")).collect::<String>();
                    let effects = if g.is_script && g.rng.bool() { " reads writes" } else { "" };
                    def!(g, "call{ty} {builtin} cdecl{args}{effects}")
                });
                self.offer(result, ty);
            }
            None => line!(self, "callv printi cdecl {}", self.operand(Type::I32)),
        }
    }
}
