//! One way of building, compiling and running a program.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use fastrand::Rng;

use crate::report::EngineKind;
use crate::target::Arch;
use crate::{OptLevel, Options, Pass, Target};

/// What the builder does to instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// It keeps them as they are.
    Plain,
    /// It folds and shares them.
    Folding,
    /// It is set for `-O0`, and only folds. LIR text has no such way in, and takes this as `Folding`.
    Quick,
}

impl Mode {
    pub const ALL: [Mode; 3] = [Mode::Plain, Mode::Folding, Mode::Quick];
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Config {
    pub target: Target,
    pub level: OptLevel,
    pub disabled: Vec<Pass>,
    /// Whether the compiler verifies its passes and its register allocation.
    pub checked: bool,
    pub mode: Mode,
    pub position_independent: bool,
    /// Whether it is translated to JavaScript, in every form, rather than compiled.
    pub javascript: bool,
}

impl Config {
    pub fn random(arch: Arch, may_check: bool, rng: &mut Rng) -> Config {
        let (cpu, abi) = (arch.cpus()[rng.usize(..arch.cpus().len())], arch.abis()[rng.usize(..arch.abis().len())]);
        // The higher of two, since higher levels have more to get wrong.
        let level = OptLevel::ALL[rng.usize(..OptLevel::ALL.len()).max(rng.usize(..OptLevel::ALL.len()))];
        let off_in_ten = [0, 0, 0, 1, 5][rng.usize(..5)];
        let drawn = Target::new(arch).with_cpu(cpu).expect("it is its own").with_abi(abi).expect("it is its own");
        let drawn = if arch.is_power_pc() && rng.u8(..5) == 0 { drawn.without_os() } else { drawn };
        Config {
            // Without the emulator, only what the host runs will do.
            target: Target::host()
                .filter(|host| !cfg!(feature = "unicorn") && host.arch() == arch && !host.runs(drawn))
                .unwrap_or(drawn),
            level,
            disabled: Pass::ALL.iter().copied().filter(|_| rng.u8(..10) < off_in_ten).collect(),
            checked: rng.u8(..4) == 0 && may_check,
            mode: [Mode::Plain, Mode::Plain, Mode::Folding, Mode::Quick][rng.usize(..4)],
            position_independent: rng.u8(..6) == 0,
            javascript: false,
        }
    }

    /// Gives its target at least one pinned register.
    pub fn pin(&mut self, rng: &mut Rng) {
        let counts = [if rng.bool() { 12 } else { 1 }, 4, 1];
        self.target =
            counts.into_iter().find_map(|count| self.target.with_pins(count).ok()).expect("one can be spared");
    }

    pub fn options(&self) -> Options {
        let options = Options::new(self.level).without(&self.disabled);
        let options = if self.position_independent { options.position_independent() } else { options };
        if self.checked { options.checked() } else { options }
    }

    /// Those that are one step nearer to what `ppcjit run` does with no options.
    pub fn plainer(&self) -> Vec<Config> {
        let plain = Target::new(self.target.arch()).with_pins(self.target.pins());
        let mut configs = Vec::from([
            Config { checked: false, ..self.clone() },
            Config { mode: Mode::Plain, ..self.clone() },
            Config { position_independent: false, ..self.clone() },
            Config { target: plain.expect("the instruction set is the same"), ..self.clone() },
        ]);
        for pass in &self.disabled {
            let disabled = self.disabled.iter().copied().filter(|other| other != pass).collect();
            configs.push(Config { disabled, ..self.clone() });
        }
        configs.retain(|config| config != self);
        configs
    }

    /// The engine that runs its code on this host. If it is the emulator and there is none, the program fails.
    pub fn engine(&self) -> EngineKind {
        if Target::host().zip(self.target.with_pins(0).ok()).is_some_and(|(host, target)| host.runs(target)) {
            EngineKind::Native
        } else {
            EngineKind::Unicorn
        }
    }

    /// The options that `run` and `replay` share.
    pub fn flags(&self) -> String {
        let machine = format!("--target {} --cpu {} ", self.target.arch(), self.target.cpu());
        let mut flags = format!("{}-O{}", if self.javascript { "" } else { &machine }, self.level);
        if self.target.arch().abis().len() > 1 {
            flags += &format!(" --abi {}", self.target.abi());
        }
        if !self.target.has_os() && !self.javascript {
            flags += " --no-os";
        }
        if self.target.pins() > 0 {
            flags += &format!(" --pins {}", self.target.pins());
        }
        if !self.disabled.is_empty() {
            flags += " --disable ";
            flags += &self.disabled.iter().map(|pass| pass.name()).collect::<Vec<_>>().join(",");
        }
        flags
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ways = [
            (self.checked, ", checked"),
            (self.mode == Mode::Folding, ", through the folding builder"),
            (self.mode == Mode::Quick, ", through the builder for -O0"),
            (self.position_independent, ", position-independent"),
        ];
        f.write_str(&self.flags())?;
        ways.into_iter().filter(|way| way.0).try_for_each(|way| f.write_str(way.1))
    }
}
