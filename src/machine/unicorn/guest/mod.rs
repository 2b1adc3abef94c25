//! What the emulator must know about each instruction set.

mod ppc;
mod x86;

use unicorn_engine::uc_error;

use super::Uc;
use crate::lir::{Datum, Type};
use crate::target::{Arch, Reg, Target};

const KNOWN_REGISTER: &str = "Unicorn has every register of the ABI";

pub(super) trait Guest {
    /// A CPU that is ready for generated code.
    fn open(&self, target: Target) -> Result<Uc, uc_error>;

    /// The length of the instruction that `bytes` start with, unless Unicorn should not be given it.
    fn length_if_harmless(&self, bytes: &[u8], target: Target) -> Option<u64>;

    fn pc(&self, uc: &Uc) -> u64;

    /// The address of the instruction whose exception ended the run.
    fn exception_pc(&self, uc: &Uc) -> u64 {
        self.pc(uc)
    }

    fn register(&self, uc: &Uc, reg: Reg, ty: Type) -> Datum;

    fn set_register(&self, uc: &mut Uc, reg: Reg, datum: Datum);

    /// Unicorn's number for the register in which a call leaves its return address, if not on the stack.
    fn link_register(&self) -> Option<i32> {
        None
    }

    /// See [`Engine::receive_result`](crate::machine::Engine::receive_result).
    fn receive_result(&self, _: &mut Uc, _: Type) {}

    /// See [`Engine::deliver_result`](crate::machine::Engine::deliver_result).
    fn deliver_result(&self, _: &mut Uc, _: Type) {}
}

pub(super) fn guest(target: Target) -> &'static dyn Guest {
    match target.arch() {
        Arch::Ppc32 | Arch::Ppc64 | Arch::Ppc64Le => &ppc::Ppc,
        Arch::X86 => &x86::X86 { wide: false },
        Arch::X86_64 => &x86::X86 { wide: true },
    }
}
