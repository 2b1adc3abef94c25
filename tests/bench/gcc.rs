//! A kernel as gcc compiles it for PowerPC, run on the same emulator and counters as ours.

use std::path::Path;

use ppcjit::jit::Jit;
use ppcjit::lir::Datum;
use ppcjit::runtime::Counters;
use ppcjit::target::Arch;
use ppcjit::timing::Model;
use ppcjit::{Code, Target};

use crate::foreign::{OFFSET, link, run, section};

/// With these, gcc does the same work as the LIR: no fused multiply-add, no `memset` for a loop and no vectors.
pub const FLAGS: [&str; 4] = ["-O2", "-ffp-contract=off", "-fno-tree-loop-distribute-patterns", "-fno-tree-vectorize"];

pub struct Compiled {
    image: Code,
    /// Those of every function, without constant data.
    pub text_bytes: u64,
    /// How many of their instructions the timing model does not know.
    unmodelled: u64,
}

impl Compiled {
    pub fn new(source: &Path, target: Target) -> Compiled {
        let compiled = Compiled::with_flags(source, target, &FLAGS);
        assert_eq!(compiled.unmodelled, 0, "the model does not know all of gcc's code for {source:?}");
        compiled
    }

    pub fn with_flags(source: &Path, target: Target, flags: &[&str]) -> Compiled {
        let folder = tempfile::tempdir().unwrap();
        let (folder, cpu) = (folder.path(), format!("-mcpu={}", target.cpu()));
        let gcc = if target.arch() == Arch::Ppc32 { "powerpc-linux-gnu-gcc" } else { "powerpc64le-linux-gnu-gcc" };
        // A traceback table after each function would be taken for code.
        let more = ["-w", "-mtraceback=no", &cpu, "-c", source.to_str().unwrap(), "-o", "kernel.o"];
        run(gcc, &[flags, &more].concat(), folder);
        let text = section(&folder.join("kernel.o"), ".text");
        let unmodelled = Model::new(target.cpu()).map_or(0, |model| {
            let mut model = model.reading(target.endian());
            model.execute(0, &text);
            model.unknown_instructions()
        });
        Compiled { image: link(target, folder, &["kernel.o"], "kernel", 2), text_bytes: text.len() as u64, unmodelled }
    }

    /// The line that `ppcjit run` would print, what it executed, and its modelled cycles or else zero.
    pub fn run(&self, n: u32, bytes: u64) -> (String, Counters, u64) {
        let target = self.image.target();
        let mut jit = Jit::emulated(target).unwrap();
        let (kernel, memory) = (jit.install_at(self.image.clone(), OFFSET).unwrap(), jit.allocate(bytes).unwrap());
        if Model::new(target.cpu()).is_some() { jit.start_modelling() } else { jit.start_counting() }.unwrap();
        let outcome = jit.call(kernel, &[memory, n.into()].map(|word| Datum::pointer(target, word))).unwrap();
        (outcome.result_line().unwrap(), jit.counters().unwrap(), jit.cycles().unwrap_or(0))
    }
}
