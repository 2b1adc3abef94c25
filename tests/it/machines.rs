//! Runs one test on every machine that this build has.

use ppcjit::Target;
use ppcjit::jit::Jit;

#[derive(Clone, Copy)]
pub struct Machine {
    target: Target,
    is_native: bool,
}

impl Machine {
    #[cfg(feature = "unicorn")]
    pub fn emulated(target: Target) -> Option<Machine> {
        Some(Machine { target, is_native: false })
    }

    #[cfg(feature = "unicorn")]
    pub fn darwin() -> Option<Machine> {
        Machine::emulated(Target::PPC32.with_abi(ppcjit::target::Abi::Darwin).unwrap())
    }

    /// Says that the test is skipped, on a host with no native engine.
    pub fn native() -> Option<Machine> {
        let host = Target::host().filter(|_| cfg!(native_engine));
        if host.is_none() {
            crate::support::say_skipped("the native engine needs the `native` feature, and x86-64 or PowerPC Linux");
        }
        host.map(|target| Machine { target, is_native: true })
    }

    pub fn target(self) -> Target {
        self.target
    }

    #[cfg(feature = "unicorn")]
    pub fn is_emulated_powerpc(self) -> bool {
        !self.is_native && ![Target::X86, Target::X86_64].contains(&self.target)
    }

    pub fn jit<'a>(self) -> Jit<'a> {
        if self.is_native { crate::support::native_jit() } else { Jit::emulated(self.target) }.unwrap()
    }
}

/// Makes a test for each machine from each of these functions, which take a [`Machine`].
macro_rules! on_every_machine {
    ($($test:ident),+ $(,)?) => {
        on_every_machine!(@ "unicorn" ppc32 Machine::emulated(ppcjit::Target::PPC32), $($test)+);
        on_every_machine!(@ "unicorn" darwin Machine::darwin(), $($test)+);
        on_every_machine!(@ "unicorn" ppc64 Machine::emulated(ppcjit::Target::PPC64), $($test)+);
        on_every_machine!(@ "unicorn" ppc64le Machine::emulated(ppcjit::Target::PPC64LE), $($test)+);
        on_every_machine!(@ "unicorn" x86 Machine::emulated(ppcjit::Target::X86), $($test)+);
        on_every_machine!(@ "unicorn" x86_64 Machine::emulated(ppcjit::Target::X86_64), $($test)+);
        on_every_machine!(@ "native" native Machine::native(), $($test)+);
    };
    (@ $feature:literal $name:ident $machine:expr, $($test:ident)+) => {
        #[cfg(feature = $feature)]
        mod $name {
            use crate::machines::Machine;

            $(#[test]
            fn $test() {
                $machine.into_iter().for_each(super::$test);
            })+
        }
    };
}

pub(crate) use on_every_machine;
