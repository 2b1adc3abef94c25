//! The kernels of `ppc-fixtures`.

use std::fs;
use std::path::Path;

pub struct Kernel {
    pub name: String,
    pub source: String,
    /// What it gives for `n`.
    pub expected: i32,
    pub n: i64,
    pub bytes: usize,
}

pub fn reference() -> Vec<Kernel> {
    in_folder("kernels")
}

pub fn further() -> Vec<Kernel> {
    in_folder("kernels/more")
}

fn in_folder(folder: &str) -> Vec<Kernel> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ppc-fixtures").join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|found| found == "lir"));
    paths.sort();
    paths.iter().map(|path| read(path)).collect()
}

fn read(path: &Path) -> Kernel {
    let [source, c, out] = ["lir", "c", "out"].map(|end| fs::read_to_string(path.with_extension(end)).unwrap());
    let (n, bytes) = c.lines().find_map(|line| line.strip_prefix("// run: n=")?.split_once(" bytes=")).unwrap();
    Kernel {
        name: path.file_stem().unwrap().to_string_lossy().into(),
        source,
        expected: out.split_whitespace().last().unwrap().parse().unwrap(),
        n: n.parse().unwrap(),
        bytes: bytes.parse().unwrap(),
    }
}
