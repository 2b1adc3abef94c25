//! The JavaScript VM: its interpreter and its JIT beside node, the article's loop, and its memory.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use ppcjit::Target;
use ppcjit::vm::Runner;

use crate::process::{kib, timed};
use crate::table::{Table, geometric_mean};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vm");
const PPCJIT: &str = env!("CARGO_BIN_EXE_ppcjit");
const LEAST_SECONDS: f64 = 1.0;

pub fn report() {
    let scratch = tempfile::tempdir().unwrap();
    programs(&scratch.path().join("program.js"));
    article_loop();
    memory(&scratch.path().join("garbage.js"));
}

/// The processor time of a whole process, and what it printed.
fn time(program: &str, args: &[&str], script: &Path) -> (f64, Vec<u8>) {
    let (time, output) =
        timed(libc::RUSAGE_CHILDREN, || Command::new(program).args(args).arg(script).output().unwrap());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (time.as_secs_f64(), output.stdout)
}

fn programs(script: &Path) {
    let print = &format!("{FOLDER}/print.cjs")[..];
    let others = [(PPCJIT, &["vm"][..]), (PPCJIT, &["vm", "--jit=off", "--no-overloads"]), ("node", &[print])];
    let (interpreter, jitless) =
        (|| time(PPCJIT, &["vm", "--jit=off"], script), || time("node", &["--jitless", print], script));
    let mut paths =
        Vec::from_iter(fs::read_dir(format!("{FOLDER}/programs")).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let seconds = ["Interpreter", "JIT", "node --jitless", "node"];
    let mut table = Table::new(
        &[&["Program"][..], &seconds, &["Interpreter / jitless", "Gain from overloads", "Gain from JIT", "Compiled"]]
            .concat(),
    );
    let mut columns = [const { Vec::new() }; 3];
    for path in paths {
        let (source, mut rounds) = (fs::read_to_string(&path).unwrap(), 100.0);
        let (source, plain, theirs) = loop {
            let scaled = source.replace("rounds = 1;", &format!("rounds = {rounds:.0};"));
            fs::write(script, &scaled).unwrap();
            let (plain, theirs) = (interpreter(), jitless());
            match plain.0.min(theirs.0) {
                LEAST_SECONDS.. => break (scaled, plain, theirs),
                shorter => rounds *= 1.25 * LEAST_SECONDS / shorter,
            }
        };
        let [jit, generic, node] = others.map(|(program, args)| time(program, args, script));
        assert!(
            [&plain, &jit, &generic, &theirs].iter().all(|run| run.1 == node.1),
            "{} differs from node",
            path.display()
        );
        let ratios = [plain.0 / theirs.0, generic.0 / plain.0, plain.0 / jit.0];
        columns.iter_mut().zip(ratios).for_each(|(column, ratio)| column.push(ratio));
        let figures = [plain.0, jit.0, theirs.0, node.0].into_iter().chain(ratios).map(|figure| format!("{figure:.2}"));
        let share = Runner::new().run(&source, &mut io::sink()).stats.compiled_share();
        let name = path.file_stem().unwrap().to_string_lossy().into();
        table.row([name].into_iter().chain(figures).chain([format!("{:.1}%", 100.0 * share)]));
    }
    let means = columns.map(|column| format!("{:.2}", geometric_mean(&column)));
    table.row(
        ["Geometric mean".into()].into_iter().chain(seconds.map(|_| String::new())).chain(means).chain([String::new()]),
    );
    table.print("Seconds of processor time, with start-up and compilation");
}

fn article_loop() {
    const TURNS: u32 = 2_999_999;
    let source = format!("var i, j = 0; for (i = 0; i < {TURNS}; i++) {{ j += 2; }} print(j);");
    let stats = Runner::new().emulating(Target::PPC32).counting(true).run(&source, &mut io::sink()).stats;
    let executed = stats.code.executed.unwrap();
    let mut table = Table::new(&["", "Instructions", "Loads", "Stores"]);
    let counts = [executed.instructions, executed.loads, executed.stores];
    table.row(["In all".into()].into_iter().chain(counts.map(|count| count.to_string())));
    table.row(
        ["An iteration".into()]
            .into_iter()
            .chain(counts.map(|count| format!("{:.3}", count as f64 / f64::from(TURNS)))),
    );
    table.print("The article's loop in JavaScript, on ppc32");
}

fn memory(script: &Path) {
    // A turn makes over 1,000 bytes of objects, arrays, closures and strings. The last print makes the script wait.
    let source = "var recent = [], text = 'x'.repeat(100);
        for (var i = 0; i < 1e7; i++) {
            recent[i % 1000] = { list: new Array(110), get: function () { return i; }, name: text + i, pair: [i, { i: i }] };
        }
        for (;;) print(text);";
    fs::write(script, source).unwrap();
    let mut table = Table::new(&["JIT", "Peak resident MB"]);
    for jit in ["on", "off"] {
        let mut child = Command::new(PPCJIT)
            .args(["vm", "--jit", jit])
            .arg(script)
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let peak = kib(child.id(), "VmHWM");
        table.row([jit.into(), (peak.unwrap() * 1024 / 1_000_000).to_string()]);
        drop(child.stdout.take());
        child.wait().unwrap();
    }
    table.print("Memory for a script that allocates over 10 GB");
}
