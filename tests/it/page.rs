//! The page that `--html` writes, in headless Chromium.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::cli::{assert_mentions, ppcjit};
use crate::support::skip;

const LOOP: &str = "ppc-fixtures/loop.lir";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1400,1000 --dump-dom";

fn page(args: &[&str], stdin: &str, status: i32) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    ppcjit(&[args, &["--html", file.path().to_str().unwrap()]].concat(), stdin, status);
    fs::read_to_string(file.path()).unwrap()
}

/// What the JavaScript statements `probe` return on `page`, unless there is no browser.
pub fn evaluate(page: &str, probe: &str) -> Option<Value> {
    let has = |program: &&str| Command::new(program).arg("--version").output().is_ok();
    let Some(browser) = ["chromium", "chromium-browser", "google-chrome"].into_iter().find(has) else {
        skip("Chromium is not on PATH");
        return None;
    };
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("page.html");
    let script = format!(
        "onload = () => {{
         const all = selector => [...document.querySelectorAll(selector)];
         const texts = selector => all(selector).map(node => node.textContent);
         const count = selector => all(selector).length;
         const result = (() => {{ try {{ {probe} }} catch (error) {{ return error.stack; }} }})();
         document.documentElement.replaceChildren(JSON.stringify(result).replace(/[<>&]/g, c => '\\\\u00' + c.charCodeAt().toString(16)));
         }};"
    );
    fs::write(&path, format!("{page}<script>{script}</script>")).unwrap();
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new(browser)
        .args(FLAGS.split(' ').chain(is_root.then_some("--no-sandbox")))
        .arg(format!("--user-data-dir={}", directory.path().join("profile").display()))
        .arg(&path)
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let result = dom.split_once("<html lang=\"en\">").and_then(|(_, rest)| rest.split_once("</html>"));
    let result = result.and_then(|(json, _)| serde_json::from_str(json).ok());
    Some(result.unwrap_or_else(|| panic!("{dom}\n{}", String::from_utf8_lossy(&output.stderr))))
}

#[test]
fn lir_and_assembly_are_linked_heated_and_charted() {
    let probe = r##"
        const point = (type, row) => row.dispatchEvent(new MouseEvent(type, { bubbles: true }));
        const row = (pane, text) => all(pane + " .row").find(row => row.textContent.includes(text));
        const shade = row => +getComputedStyle(row).backgroundColor.match(/[\d.]+/g)[3];
        const hottest = pane => all(pane + " .row").sort((a, b) => shade(b) - shade(a))[0];
        const holds = (row, y) => row.getBoundingClientRect().top < y && y < row.getBoundingClientRect().bottom;
        const branch = all("#pipeline .row b").at(-1).textContent, link = row("#assembly", branch).querySelector("a");
        const spans = ({ top, bottom }) => holds(document.querySelector(link.hash), top) && holds(link, bottom);
        point("mouseover", row("#lir", "muli hash"));
        point("click", row("#assembly", "divw"));
        return {
            hovered: texts("#assembly .hovered b"),
            picked: texts("#lir .picked .text"),
            hottest: [hottest("#lir").lastChild.textContent, hottest("#assembly").querySelector("b").textContent],
            loopArrows: all(".arrows .back").filter(path => spans(path.getBoundingClientRect())).length,
            widestStage: all("#pipeline .track .runs").sort((a, b) => b.offsetWidth - a.offsetWidth)[0]
                .closest(".row").querySelector("b").textContent,
            chart: texts("#effects tr > :first-child").slice(1),
            hasBarsAndDifferences: count("#effects .bar") > 0 && count("#differences .differs") > 0,
            outside: count("[src], link, [href]:not([href^='#'])"),
        };"##;
    let Some(seen) = evaluate(&page(&["compare", LOOP, "-O1", "--disable", "strength"], "", 0), probe) else { return };
    let expected = json!({
        "hovered": ["mulli"],
        "picked": ["tenth = divi i ten"],
        "hottest": ["tenth = divi i ten", "divw"],
        "loopArrows": 1,
        "widestStage": "divw",
        "chart": ["all on", "all off", "no swap", "no hint", "no strength", "no short-branch"],
        "hasBarsAndDifferences": true,
        "outside": 0,
    });
    assert_eq!(seen, expected);
}

#[test]
fn names_and_comments_stay_text() {
    const MARKUP: &str = "\"'></script></title><img src=x onerror=document.title=1>&amp; café";
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join(MARKUP.replace('/', ""));
    let source = format!("; {MARKUP}\nn = immi 7 ; {MARKUP}\nreti n\n");
    fs::write(&file, &source).unwrap();
    let probe = "return [count('img'), count('script'), document.title, texts('h1'), texts('#lir .text')];";
    let Some(seen) = evaluate(&page(&["compare", file.to_str().unwrap()], "", 0), probe) else { return };
    // The second script is the probe.
    assert_eq!(seen, json!([0, 2, format!("{} · ppcjit", file.display()), [file], Vec::from_iter(source.lines())]));
}

#[test]
fn a_functions_name_stays_text() {
    use ppcjit::lir::{Builder, Module, Signature, Type};
    use ppcjit::report::{Page, Profile, Runner, SideBySide};
    use ppcjit::{Options, Pass, Target};

    // Only the builder allows such a name.
    const NAME: &str = "</script><img src=x onerror=document.title=1>";
    let mut b = Builder::new(NAME, Signature::new(&[Type::I32], Some(Type::I32)), Target::PPC32);
    let x = b.arg(0);
    b.ret(x);
    let (mut module, options) = (Module::default(), Options::default());
    module.functions.push(b.finish().unwrap());
    let profile = Profile::new(&module, None, &Runner::new(Target::PPC32, options).calling(NAME, &[1.into()])).unwrap();
    let both = SideBySide::new(&module, Target::PPC32, &options, Pass::PEEPHOLES).unwrap();
    let page = Page::new("", "", &profile).with_side_by_side(&both).to_string();
    let Some(seen) = evaluate(&page, "return [count('img'), all('h3').map(h => h.firstChild.data)];") else { return };
    let title = format!("{NAME}(i) i");
    assert_eq!(seen, json!([0, [title, title]]));
}

#[test]
fn a_large_program_opens_at_its_hottest_line_and_a_click_finds_the_way_back() {
    let filler = "callv printi cdecl one\n".repeat(3000);
    let source = format!(
        "one = immi 1\ns = allocp 4\n{filler}n = immi 900\nsti n s 0\n\
         top: i = ldi s 0\nj = subi i one\nsti j s 0\njt j top\nreti j"
    );
    let probe = r##"
        const inSight = row => {
            const [inner, outer] = [row, row.closest(".pane")].map(node => node.getBoundingClientRect());
            return outer.top <= inner.top && inner.bottom <= outer.bottom;
        };
        const hottest = all("[data-hottest]").map(inSight), call = all("#assembly [data-line='1500']")[0];
        const before = inSight(call);
        all("#lir [data-line='1500']")[0].click();
        return [hottest, before, inSight(call)];"##;
    let Some(seen) = evaluate(&page(&["list", "-", "-O1"], &source, 0), probe) else { return };
    assert_eq!(seen, json!([[true, true], false, true]));
}

#[test]
fn a_page_says_what_it_cannot_show() {
    let x86 = page(&["list", LOOP, "--target", "x86-64"], "", 0);
    assert_mentions(&x86, &["has no timing model", "imul", "no strength", "<path"]);
    assert!(!x86.contains("modelled cycles"));
    let fault = page(&["list", "-"], "p = immp 8\nn = ldi p 0\nreti n", 3);
    assert_mentions(&fault, &["did not finish", "invalid read at address 0x8", "bad\" data-line=\"2\""]);
    assert_mentions(&page(&["list", "-"], ".begin f\nx\n.end", 0), &["no fragment to run", "exit.2"]);
}

#[test]
fn an_unwritable_page_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("absent/page.html");
    let path = path.to_str().unwrap();
    for command in ["list", "compare"] {
        assert_mentions(&ppcjit(&[command, LOOP, "--html", path], "", 1).stderr, &["cannot write", path]);
    }
    ppcjit(&["compare", LOOP, LOOP, "--html", path], "", 2);
}
