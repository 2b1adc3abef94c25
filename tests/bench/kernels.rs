//! Executed instructions and code size on the kernels, beside gcc's and nanojit's.

use std::fs;
use std::path::{Path, PathBuf};

use ppcjit::report::{Runner, Stats};
use ppcjit::{OptLevel, Options, Pass, Target, lir};

use crate::gcc::Compiled;
use crate::table::{Table, geometric_mean};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ppc-fixtures");

/// The folders of kernels, each with what to call it.
pub const GROUPS: [(&str, &str); 2] = [("kernels", "the reference kernels"), ("kernels/more", "further kernels")];

pub struct Kernel {
    pub name: String,
    pub c_file: PathBuf,
    pub source: String,
    pub expected: String,
    pub repeats: u32,
    pub bytes: u64,
}

pub struct Reference {
    pub instructions: u64,
    pub cycles: u64,
    pub bytes: u64,
}

pub fn group(folder: &str) -> Vec<Kernel> {
    let paths = fs::read_dir(Path::new(FIXTURES).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut kernels: Vec<Kernel> =
        paths.filter(|path| path.extension().is_some_and(|found| found == "lir")).map(Kernel::at).collect();
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    kernels
}

impl Kernel {
    fn at(path: PathBuf) -> Kernel {
        let read = |extension| fs::read_to_string(path.with_extension(extension)).unwrap();
        let c = read("c");
        let (repeats, bytes) =
            c.lines().find_map(|line| line.strip_prefix("// run: n=")?.split_once(" bytes=")).unwrap();
        Kernel {
            name: path.file_stem().unwrap().to_string_lossy().into(),
            c_file: path.with_extension("c"),
            source: read("lir"),
            expected: read("out").trim().into(),
            repeats: repeats.parse().unwrap(),
            bytes: bytes.parse().unwrap(),
        }
    }

    /// Our figures at the kernel's n, and at n = 0.
    pub fn ours(&self, target: Target, options: Options) -> [Stats; 2] {
        [self.repeats, 0].map(|n| {
            let source = self.source.replace(&format!("n = immp {}\n", self.repeats), &format!("n = immp {n}\n"));
            let run = Runner::new(target, options)
                .counting(true)
                .run(&lir::parse(&source, target).unwrap(), &mut String::new())
                .unwrap();
            assert!(n == 0 || run.outcome.unwrap().result_line().unwrap() == self.expected, "{} went wrong", self.name);
            run.stats
        })
    }

    /// gcc's figures at the kernel's n less those at n = 0.
    pub fn gcc(&self, target: Target) -> Reference {
        let compiled = Compiled::new(&self.c_file, target);
        let (full, empty) = (compiled.run(self.repeats, self.bytes), compiled.run(0, self.bytes));
        assert_eq!(full.0, self.expected, "{} from gcc", self.name);
        Reference {
            instructions: full.1.instructions - empty.1.instructions,
            cycles: full.2 - empty.2,
            bytes: compiled.text_bytes,
        }
    }

    /// From the table of reference figures, since nanojit itself is not at hand.
    fn nanojit(&self) -> Option<u64> {
        let page = fs::read_to_string(format!("{FIXTURES}/kernels/README.md")).unwrap();
        let row = page.lines().find(|row| row.starts_with(&format!("| {} |", self.name)))?;
        row.split('|').nth(6)?.trim().replace(',', "").parse().ok()
    }
}

pub fn instructions([full, empty]: [Stats; 2]) -> u64 {
    full.executed.unwrap().instructions - empty.executed.unwrap().instructions
}

pub fn report() {
    for (folder, title) in GROUPS {
        compare(&group(folder)).print(&format!("Executed ppc32 instructions on the 750 and code size, for {title}"));
    }
    article_loop().print("article-loop, 2,999,999 iterations on ppc32");
}

fn compare(kernels: &[Kernel]) -> Table {
    let ratios = ["-O2 / gcc", "-O1 / gcc", "-O1 / nanojit"];
    let mut table = Table::new(&[&["Kernel", "-O2", "gcc -O2"][..], &ratios, &["Bytes", "gcc's"]].concat());
    let (target, levels) = (Target::PPC32, [OptLevel::O1, OptLevel::O2].map(Options::new));
    let (mut columns, mut sizes): ([Vec<f64>; 3], _) = (Default::default(), [0, 0]);
    let format = |figure: Option<f64>| figure.map_or("n/a".into(), |figure| format!("{figure:.2}"));
    for kernel in kernels {
        let ([fast, best], Reference { instructions: gcc, bytes: gcc_bytes, .. }) =
            (levels.map(|options| kernel.ours(target, options)), kernel.gcc(target));
        let bytes = best[0].code_bytes;
        let ratio = |ours, theirs: u64| instructions(ours) as f64 / theirs as f64;
        let figures =
            [Some(ratio(best, gcc)), Some(ratio(fast, gcc)), kernel.nanojit().map(|count| ratio(fast, count))];
        columns.iter_mut().zip(figures).for_each(|(column, figure)| column.extend(figure));
        sizes = [sizes[0] + bytes, sizes[1] + gcc_bytes];
        let [a, b, c] = figures.map(format);
        table.row([
            kernel.name.clone(),
            instructions(best).to_string(),
            gcc.to_string(),
            a,
            b,
            c,
            bytes.to_string(),
            gcc_bytes.to_string(),
        ]);
    }
    let mean = |column: usize| (!columns[column].is_empty()).then(|| geometric_mean(&columns[column]));
    let ([a, b, c], blank) = (std::array::from_fn(|column| format(mean(column))), String::new);
    table.row([
        "Geometric mean, or total".into(),
        blank(),
        blank(),
        a,
        b,
        c,
        sizes[0].to_string(),
        sizes[1].to_string(),
    ]);
    table
}

fn article_loop() -> Table {
    let source = fs::read_to_string(format!("{FIXTURES}/cases/article-loop.lir")).unwrap();
    let (module, mut table) =
        (lir::parse(&source, Target::PPC32).unwrap(), Table::new(&["Options", "Instructions", "Loads", "Stores"]));
    let best = Options::new(OptLevel::O2);
    for (name, options) in
        [("-O1", Options::new(OptLevel::O1)), ("-O2", best), ("-O2 --disable inline", best.without(&[Pass::Inline]))]
    {
        let counts = Runner::new(Target::PPC32, options)
            .counting(true)
            .run(&module, &mut String::new())
            .unwrap()
            .stats
            .executed
            .unwrap();
        table.row(
            [name.into()]
                .into_iter()
                .chain([counts.instructions, counts.loads, counts.stores].map(|count| count.to_string())),
        );
    }
    table
}
