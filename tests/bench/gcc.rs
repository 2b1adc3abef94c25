//! A kernel as gcc compiles it for PowerPC, run on the same emulator and counters as ours.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use ppcjit::jit::Jit;
use ppcjit::lir::{Datum, Signature, Type};
use ppcjit::runtime::Counters;
use ppcjit::target::Arch;
use ppcjit::timing::Model;
use ppcjit::{Code, Target};

/// With these, gcc does the same work as the LIR: no fused multiply-add, no `memset` for a loop and no vectors.
pub const FLAGS: [&str; 4] = ["-O2", "-ffp-contract=off", "-fno-tree-loop-distribute-patterns", "-fno-tree-vectorize"];

/// Where in the code space it goes.
const OFFSET: u64 = 1 << 20;

pub struct Compiled {
    image: Code,
    /// Those of every function, without constant data.
    pub text_bytes: u64,
}

fn run(target: Target, program: &str, args: &[&str], folder: &Path) {
    let program =
        format!("{}-linux-gnu-{program}", if target.arch() == Arch::Ppc32 { "powerpc" } else { "powerpc64le" });
    let status = Command::new(&program).args(args).current_dir(folder).status();
    assert!(status.is_ok_and(|status| status.success()), "{program} {args:?} failed");
}

impl Compiled {
    pub fn new(source: &Path, target: Target) -> Compiled {
        let signature = Signature::new(&[Type::pointer(target); 2], Some(Type::I32));
        let code = |bytes| Code::foreign("kernel", target, signature.clone(), bytes);
        // Every emulator has the same layout, so a trial shows the address to link for.
        let mut jit = Jit::emulated(target).unwrap();
        let trial = jit.install_at(code(vec![0; 4]), OFFSET).unwrap();
        let address = jit.address(trial).unwrap();

        let folder = tempfile::tempdir().unwrap();
        let (folder, cpu) = (folder.path(), format!("-mcpu={}", target.cpu()));
        let script = format!(
            "SECTIONS {{ .all {address} : {{ entry.o(.text) *(.text* .rodata* .sdata* .data* .toc* .got*) }} /DISCARD/ : {{ *(*) }} }}"
        );
        fs::write(folder.join("script"), script).unwrap();
        // On ELFv2 a function finds its TOC from its own address in r12, and a direct branch would skip that.
        let by_address = ".abiversion 2\n li 12,kernel@higher\n sldi 12,12,32\n oris 12,12,kernel@high
            ori 12,12,kernel@l\n mtctr 12\n bctr\n";
        fs::write(folder.join("entry.s"), if target.word_bytes() == 4 { "b kernel\n" } else { by_address }).unwrap();
        let run = |program, args: &[&str], folder| run(target, program, args, folder);
        run("gcc", &[&FLAGS[..], &["-w", &cpu, "-c", source.to_str().unwrap(), "-o", "kernel.o"]].concat(), folder);
        run("as", &["entry.s", "-o", "entry.o"], folder);
        run(
            "ld",
            &["-T", "script", "--no-warn-rwx-segments", "-znoexecstack", "entry.o", "kernel.o", "-o", "linked"],
            folder,
        );
        let section = |file: &str, name: &str| {
            let bytes = fs::read(folder.join(file)).unwrap();
            object::File::parse(&*bytes).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
        };
        let text = section("kernel.o", ".text");
        if let Some(mut model) = Model::new(target.cpu()) {
            model.execute(0, &text);
            assert_eq!(model.unknown_instructions(), 0, "the model does not know all of gcc's code for {source:?}");
        }
        Compiled { image: code(section("linked", ".all")), text_bytes: text.len() as u64 }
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
