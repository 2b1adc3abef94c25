//! Pinned registers, fault labels, patchable constants, stack limits and several results. JavaScript lacks most of them,
//! so only scripts have them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Generator;
use super::memory::Place;
use crate::lir::Type;

impl Generator<'_> {
    /// A fragment that gives its arguments back in the opposite order, and may check the stack against a limit first.
    pub(super) fn reverser(&mut self) {
        self.reversed = (0..self.rng.usize(2..6)).map(|_| self.any_type()).collect();
        let names = Vec::from_iter(self.reversed.iter().map(|ty| ty.name()));
        let results = Vec::from_iter(names.iter().rev().copied());
        line!(self, ".begin reverse ( p {} ) {}", names.join(" "), results.join(" "));
        if self.rng.bool() {
            line!(self, "limit = arg 0");
            line!(self, "stacklimit limit 0");
        }
        (1..=names.len()).for_each(|index| line!(self, "a{index} = arg {index}"));
        line!(self, "ret{}", (1..=names.len()).rev().map(|index| format!(" a{index}")).collect::<String>());
        line!(self, ".end");
    }

    pub(super) fn several_results(&mut self) {
        let Some(&last) = self.reversed.last() else { return self.call() };
        let (limit, null, types) = (def!(self, "allocp 8"), def!(self, "immp 0"), self.reversed.clone());
        line!(self, "stp {null} {limit} 0");
        let args: String = types.iter().map(|&ty| format!(" {}", self.operand(ty))).collect();
        line!(self, "call{last} reverse cdecl {limit}{args}");
        for (index, &ty) in types.iter().rev().enumerate() {
            self.produce(ty, |g| def!(g, "result {index}"));
        }
    }

    /// A pinned register keeps a word across a call, and then gets back the one that it had.
    pub(super) fn pinned_register(&mut self) {
        if !self.has_pins {
            return self.any_operation();
        }
        let pointer = self.pointer;
        let old = self.produce(pointer, |g| def!(g, "getpinp 0"));
        if self.one_in(3) {
            let new = self.operand(pointer);
            line!(self, "setpinp 0 {new}");
            self.part(Self::call);
            self.produce(pointer, |g| def!(g, "getpinp 0"));
            line!(self, "setpinp 0 {old}");
        }
    }

    pub(super) fn patchable_constant(&mut self) {
        if !self.is_script {
            return self.any_operation();
        }
        let ty = self.pick(&[Type::I32, self.pointer]);
        self.produce(ty, |g| def!(g, "patchable{} {} {}", g.suffix(ty), g.number(), g.any_integer(ty)));
    }

    /// An access that names a label, at an address that is sometimes in the null page.
    pub(super) fn attempt(&mut self) {
        if !self.is_script {
            return self.any_store();
        }
        let (ty, place, label) = (self.any_type(), self.known_place(|place| place.writable), self.label());
        let (start, null, faults) = (self.start_of(place), def!(self, "immp 64"), self.condition());
        let place = Place { base: def!(self, "cmovp {faults} {null} {start}"), offset: 0, ..place };
        let (outcome, before, is_load) = (def!(self, "allocp 16"), self.operand(ty), self.rng.bool());
        line!(self, "st{ty} {before} {outcome} 0");
        self.scoped(|g| {
            let (op, bytes) = g.access(ty, is_load);
            let (operand, at) = (g.operand(ty), g.address_in(place, bytes, is_load) + g.byte_order());
            let swaps = matches!(ty, Type::I32 | Type::I64) && g.one_in(3);
            let after = if is_load {
                let loaded = def!(g, "{} {at} else {label}", g.spell(op, ty));
                if swaps { def!(g, "bswap{ty} {loaded}") } else { loaded }
            } else {
                let value = if swaps { def!(g, "bswap{ty} {operand}") } else { g.without_nan(operand, ty) };
                line!(g, "{} {value} {at} else {label}", g.spell(op, ty));
                value
            };
            line!(g, "st{ty} {after} {outcome} 0");
        });
        self.place_label(label);
        self.produce(ty, |g| def!(g, "ld{ty} {outcome} 0"));
    }
}
