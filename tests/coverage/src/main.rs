//! libFuzzer's targets. `./dev cover` builds this with coverage, and names one in `PPCJIT_COVER`.

#![no_main]

mod builder;
mod pipeline;

use std::sync::LazyLock;

use ppcjit::lir;

use self::pipeline::Setting;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("PPCJIT_COVER").as_deref() {
    Ok("parser") => parser,
    Ok("builder") => builder::build,
    Ok("icemaker") => icemaker,
    name => panic!("there is no target {name:?}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

fn parser(bytes: &[u8]) {
    // Going by the length leaves every input an ordinary file.
    let (source, setting) = (String::from_utf8_lossy(bytes), Setting::numbered(bytes.len()));
    let parse = if setting.folds { lir::parse_simplified } else { lir::parse };
    match parse(&source, setting.target) {
        Ok(module) => setting.exercise(&module, Some(&source)),
        Err(error) => assert!(source.get(error.span.clone()).is_some(), "{error} points outside the text"),
    }
}

fn icemaker(bytes: &[u8]) {
    let description = String::from_utf8_lossy(bytes);
    if let Err(mistake) = ppcjit::icemaker::generate(&description) {
        let lines = description.split(['\n', '\r']).count();
        assert!((1..=lines).contains(&mistake.line), "{mistake} is outside the text");
    }
}
