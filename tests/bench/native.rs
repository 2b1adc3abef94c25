//! Run time of the kernels on this x86-64 host, beside that of gcc's code.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ppcjit::report::{EngineKind, Runner};
use ppcjit::{Options, Target, lir};

use crate::table::{Table, geometric_mean};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ppc-fixtures/kernels");
/// With these gcc does the same work as the LIR: no fused multiply-add, no `memset` for a loop, and no vectors.
const GCC_FLAGS: [&str; 4] = ["-O2", "-ffp-contract=off", "-fno-tree-loop-distribute-patterns", "-fno-tree-vectorize"];
const LEAST_TIME: Duration = Duration::from_millis(100);
const RUNS: usize = 7;

const C_MAIN: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int kernel(unsigned char *mem, int n);
int main(int argc, char **argv) {
    unsigned char *mem = malloc(atoi(argv[1]));
    int n = atoi(argv[2]), result = 0;
    for (int calls = atoi(argv[3]); calls > 0; calls--) result = kernel(mem, n);
    printf("Output is: %d", result);
}"#;

#[derive(Clone, Copy, Debug)]
struct Work {
    n: u32,
    calls: u32,
}

struct Kernel {
    /// Without its `main`.
    lir: String,
    /// gcc's program, and the bytes of memory that it passes.
    program: PathBuf,
    bytes: u32,
    n: u32,
}

/// The processor time of a run, and the line that it printed.
type Run = (Duration, String);

impl Kernel {
    fn build(c: &Path, scratch: &Path) -> Kernel {
        let (source, program, main) = (fs::read_to_string(c).unwrap(), scratch.join("kernel"), scratch.join("main.c"));
        fs::write(&main, C_MAIN).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(GCC_FLAGS).arg(c).arg(main).arg("-o").arg(&program);
        assert!(gcc.status().expect("gcc is installed").success(), "gcc failed on {}", c.display());
        let settings = source.lines().find_map(|line| line.strip_prefix("// run:")).unwrap();
        let setting = |key| settings.split_whitespace().find_map(|word| word.strip_prefix(key)?.parse().ok()).unwrap();
        let lir = fs::read_to_string(c.with_extension("lir")).unwrap();
        let lir = lir.split_once(".begin main").unwrap().0.to_owned();
        Kernel { lir, program, bytes: setting("bytes="), n: setting("n=") }
    }

    fn ours(&self, Work { n, calls }: Work) -> Run {
        let Kernel { lir, bytes, .. } = self;
        // Through a global, the kernel cannot be inlined and so learn its n.
        let source = format!(
            "{lir}
            .global apart = kernel
            .begin main
                size = immp {bytes}
                n = immp {n}
                calls = immi {calls}
                one = immi 1
                mem = callp malloc cdecl size
                left = allocp 4
                sti calls left 0
            again:
                result = gcalli apart cdecl mem n
                before = ldi left 0
                after = subi before one
                sti after left 0
                more = gti before one
                jt more again
                reti result
            .end"
        );
        let module = lir::parse(&source, Target::X86_64).unwrap();
        let runner = Runner::new(Target::X86_64, Options::default()).on(EngineKind::Native);
        timed(libc::RUSAGE_SELF, || {
            runner.run(&module, &mut String::new()).unwrap().outcome.unwrap().result_line().unwrap()
        })
    }

    fn gccs(&self, Work { n, calls }: Work) -> Run {
        timed(libc::RUSAGE_CHILDREN, || {
            let output =
                Command::new(&self.program).args([self.bytes, n, calls].map(|arg| arg.to_string())).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        })
    }

    /// Raises one figure of the work until gcc's best time is long enough, and gives the best times for that work.
    fn measure(&self, name: &str, raised: fn(&mut Work) -> &mut u32) -> (Work, [Duration; 2]) {
        let mut work = Work { n: self.n, calls: 1 };
        loop {
            let mut time = self.gccs(work).0;
            if time >= LEAST_TIME {
                let best = self.best_times(name, work);
                if best[1] >= LEAST_TIME {
                    return (work, best);
                }
                time = best[1];
            }
            let figure = raised(&mut work);
            *figure = (f64::from(*figure) * (1.3 * LEAST_TIME.div_duration_f64(time)).min(20.0)).ceil() as u32;
            assert!(i32::try_from(*figure).is_ok(), "{name} takes no longer with more work");
        }
    }

    /// Our best time and gcc's. The two take turns, so that a busy spell slows both.
    fn best_times(&self, name: &str, work: Work) -> [Duration; 2] {
        (0..RUNS).fold([Duration::MAX; 2], |best, _| {
            let (ours, gccs) = (self.ours(work), self.gccs(work));
            assert_eq!(ours.1, gccs.1, "{name} with {work:?}");
            [best[0].min(ours.0), best[1].min(gccs.0)]
        })
    }
}

/// The processor time that `who` spends on `run`, and its result.
pub fn timed<T>(who: libc::c_int, run: impl FnOnce() -> T) -> (Duration, T) {
    let spent = || {
        // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            assert_eq!(libc::getrusage(who, &mut usage), 0);
            usage
        };
        let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        duration(usage.ru_utime) + duration(usage.ru_stime)
    };
    let (start, result) = (spent(), run());
    (spent() - start, result)
}

fn report_on(folder: &Path, raised: fn(&mut Work) -> &mut u32, title: &str) {
    let mut sources: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.extension().is_some_and(|end| end == "c") && path.with_extension("lir").exists());
    sources.sort();
    let mut table = Table::new(&["Kernel", "n", "Calls", "-O2, ms", "gcc -O2, ms", "-O2 / gcc"]);
    let (scratch, mut ratios) = (tempfile::tempdir().unwrap(), vec![]);
    for c in sources {
        let (name, kernel) = (c.file_stem().unwrap().to_string_lossy(), Kernel::build(&c, scratch.path()));
        let (work, full) = kernel.measure(&name, raised);
        let empty = kernel.best_times(&name, Work { n: 0, ..work });
        let [ours, gccs] = [0, 1].map(|side| (full[side] - empty[side]).as_secs_f64() * 1e3);
        ratios.push(ours / gccs);
        table.row([
            name.into(),
            work.n.to_string(),
            work.calls.to_string(),
            format!("{ours:.0}"),
            format!("{gccs:.0}"),
            format!("{:.2}", ours / gccs),
        ]);
    }
    let mean = format!("{:.2}", geometric_mean(&ratios));
    table.row(["Geometric mean", "", "", "", "", &mean].map(String::from));
    table.print(title);
}

pub fn report() {
    report_on(Path::new(FOLDER), |work| &mut work.n, "Processor time on x86-64, less that at n = 0");
    // Some of these index memory by n, or do less as it grows.
    report_on(&Path::new(FOLDER).join("more"), |work| &mut work.calls, "The same for the further kernels");
}
