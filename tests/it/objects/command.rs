//! `ppcjit obj`.

use std::fs;

use object::{Architecture, Object, ObjectSymbol};

use crate::cli::{assert_mentions, ppcjit};

const PROGRAM: &str = ".extern log(d) d
    .begin logarithm(d) d \n x = arg 0 \n y = calld log cdecl x \n retd y \n .end
    .begin main \n zero = immi 0 \n reti zero \n .end";

#[test]
fn fragments_are_global_and_main_is_there_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.o");
    for (options, architecture, expected) in [
        (&[][..], Architecture::PowerPc, &["logarithm", "?log"][..]),
        (&["--with-main", "--target", "ppc64le"], Architecture::PowerPc64, &["logarithm", "main", "?log"]),
        (&["--target", "x86-64", "-O0"], Architecture::X86_64, &["logarithm", "?log"]),
    ] {
        let finished = ppcjit(&[&["obj", "-", "-o", path.to_str().unwrap()], options].concat(), PROGRAM, 0);
        assert_eq!(finished.stdout + &finished.stderr, "");
        let bytes = fs::read(&path).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let globals = file.symbols().filter(ObjectSymbol::is_global);
        let names: Vec<_> =
            globals.map(|it| format!("{}{}", if it.is_undefined() { "?" } else { "" }, it.name().unwrap())).collect();
        assert_eq!(file.architecture(), architecture);
        assert_eq!(names, expected);
    }
    let finished = ppcjit(&["obj", "-", "-o", path.to_str().unwrap()], "one = immi 1 \n reti one", 0);
    assert_mentions(&finished.stderr, &["warning", "--with-main"]);
}

#[test]
fn a_failure_leaves_the_folder_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let [old, nowhere] = ["old.o", "missing/x.o"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&old, "old").unwrap();
    assert_mentions(&ppcjit(&["obj", "-", "-o", &old], "x = nonsense", 1).stderr, &["<stdin>:1", "nonsense"]);
    assert_mentions(&ppcjit(&["obj", "-", "-o", &old, "--abi", "darwin"], "", 2).stderr, &["darwin", "ELF"]);
    assert_mentions(&ppcjit(&["obj", "-", "-o", &old, "--stats", &nowhere], PROGRAM, 1).stderr, &["cannot write"]);
    assert_mentions(&ppcjit(&["obj", "-", "-o", &nowhere], PROGRAM, 1).stderr, &["cannot write", "x.o"]);
    assert_eq!(fs::read_to_string(old).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
