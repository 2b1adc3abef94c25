//! The import order of `docs/architecture.md`, checked on the sources. Unit tests may import anything.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const ARCHITECTURE: &str = include_str!("../../docs/architecture.md");
const LIB: &str = include_str!("../../src/lib.rs");

/// The paths in the first column of each row of the table of modules.
fn rows() -> Vec<Vec<&'static str>> {
    let table = ARCHITECTURE.lines().skip_while(|&line| line != "| Path | Job |").skip(2);
    let first_cells = table.map_while(|line| line.split('|').nth(1));
    first_cells.map(|cell| cell.split('`').skip(1).step_by(2).collect()).collect()
}

fn module_name(path: &Path) -> String {
    path.file_stem().unwrap().to_string_lossy().into()
}

/// Each Rust file at or under `path`, without its comments and unit tests.
fn sources(path: impl AsRef<Path>) -> Vec<(PathBuf, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if module_name(&path) == "tests" || path.extension().is_some_and(|extension| extension != "rs") {
        return Vec::new();
    } else if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| sources(entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(&path).unwrap();
    let lines = text.lines().take_while(|&line| line != "mod tests {");
    vec![(path, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))]
}

/// The names that come straight after `prefix` in `code`: `a` for `prefix::a::b`, and also `c` for `prefix::{a::b, c}`.
fn names_after<'a>(prefix: &str, code: &'a str) -> BTreeSet<&'a str> {
    let name = |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut names = BTreeSet::new();
    for rest in code.split(&format!("{prefix}::")).skip(1) {
        names.insert(name(rest));
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (..=0, _) => break,
                (1, '{' | ',') => _ = names.insert(name(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

/// The module that `crate::name` is, or that the crate's root takes it from.
fn module_of(name: &str) -> &str {
    let exports = LIB.lines().filter_map(|line| line.strip_prefix("pub use ")?.split_once("::"));
    let mut sources = exports.filter(|(_, names)| names.split(|c: char| !c.is_alphanumeric()).any(|word| word == name));
    sources.next().map_or(name, |(module, _)| module)
}

#[test]
fn a_module_imports_only_from_the_rows_above_its_own() {
    let (mut above, mut faults) = (BTreeSet::new(), Vec::new());
    // The command is a crate of its own, which can see only the public API.
    for row in rows().into_iter().filter(|row| row != &["src/cli/"]) {
        for path in &row {
            for (file, code) in sources(path) {
                let modules = names_after("crate", &code).into_iter().map(module_of);
                let wrong = modules.filter(|&module| module != module_name(path.as_ref()) && !above.contains(module));
                faults.extend(wrong.map(|module| format!("{} imports `{module}`", file.display())));
            }
        }
        above.extend(row.iter().map(|path| module_name(path.as_ref())));
    }
    assert!(faults.is_empty(), "{faults:#?}");

    let product = LIB.replace("#[cfg(test)]\nmod", "");
    let declared = product.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    assert_eq!(above, declared.map(|name| name.trim_end_matches(';').into()).collect(), "each module has a row");
}

#[test]
fn the_clients_name_no_private_module() {
    let private = Vec::from_iter(LIB.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')));
    for client in ["capi", "fuzz", "vm", "wasm"] {
        for (file, code) in sources(format!("src/{client}")) {
            let found = names_after("crate", &code).into_iter().find(|name| *name != client && private.contains(name));
            assert_eq!(found, None, "{}", file.display());
        }
    }
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use crate::a::{x, y};\nuse crate::{\n B, c::{z, w},\n d,\n};\nlet v = crate::e::f({ 1 }, g);";
    assert_eq!(names_after("crate", code), BTreeSet::from(["a", "B", "c", "d", "e"]));
    assert_eq!(["Linking", "compile", "lir"].map(module_of), ["opt", "compile", "lir"]);
}

#[test]
fn a_file_of_the_c_interface_imports_only_from_those_before_it() {
    let declared = include_str!("../../src/capi/mod.rs").lines().filter_map(|line| line.strip_prefix("mod "));
    let order = Vec::from_iter(declared.map(|name| name.trim_end_matches(';')));
    for (index, name) in order.iter().enumerate() {
        let (_, code) = &sources(format!("src/capi/{name}.rs"))[0];
        let later = names_after("super", code).into_iter().find(|import| !order[..index].contains(import));
        assert_eq!(later, None, "{name}.rs");
    }
}
