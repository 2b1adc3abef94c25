//! Input that is too large is refused by name, and input that is deep takes no stack.

use ppcjit::js::{self, Flow, Translator};
use ppcjit::lir::{self, Builder, Signature};
use ppcjit::report::Runner;
use ppcjit::target::Arch;
use ppcjit::{Options, Target};

use crate::cli::{assert_mentions, ppcjit};
use crate::support::interpret;

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn each_limit_is_named() {
    let linked =
        format!(".begin f({})\n a = arg 0\n{}.end\n", "i ".repeat(4096), each(4097, |i| format!("g{i} = xt a\n")));
    let cases = [
        ("x\n".repeat(4194305), "4194304 instructions"),
        ("a = allocp 268435456\nb = allocp 1".into(), "268435456 bytes of slots"),
        ("a = immi 0\nxtbl a 1048577".into(), "1048576 cases in one table"),
        (format!("a = immi 0\nL: jtbl a L{}", " L".repeat(1048577)), "1048576 cases in one table"),
        (".begin f\na = immi 0\nxtbl a 1048576\n.end\n".repeat(5), "4194304 cases in exit tables"),
        (format!(".begin f({})\nret\n.end", "i ".repeat(65537)), "65536 parameters"),
        (format!("a = immi 0\nicallv a cdecl{}", " a".repeat(65537)), "65536 parameters"),
        (linked + &each(4097, |i| format!(".patch f.g{i} -> f\n")), "16777216 values passed"),
        (" ".repeat(lir::MAX_SOURCE_BYTES + 1), "268435456 bytes"),
    ];
    for (source, limit) in cases {
        assert_mentions(&lir::parse(&source, Target::PPC32).unwrap_err().cause, &[&format!("more than {limit}")]);
    }

    let mut b = Builder::plain("f", Signature::new(&[], None), Target::PPC32);
    (0..4194304).for_each(|_| b.barrier());
    b.ret(None);
    assert_mentions(&b.finish().unwrap_err().to_string(), &["more than 4194304 instructions"]);
}

#[test]
fn what_never_ends_is_cut_short() {
    #[cfg(unix)]
    assert_mentions(&ppcjit(&["run", "/dev/zero"], "", 1).stderr, &["/dev/zero", "more than 268435456 bytes"]);
    let chatter = "n = immi 4096\n p = callp malloc cdecl n\n w = immi 0x61616161\n".to_owned()
        + &each(1000, |i| format!("sti w p {}\n", 4 * i))
        + "L: r = calli puts cdecl p\n j L";
    assert_mentions(&ppcjit(&["compare", "-"], chatter, 1).stderr, &["more than 67108864 bytes"]);
}

#[test]
fn the_largest_frame_overflows_the_stack_and_too_much_heap_is_null() {
    let frame = "a = allocp 268435456\n stp a a 0 volatile";
    let heap = "n = immp 0x7fff0000\n p = callp malloc cdecl n\n retp p";
    for engine in ["unicorn", "interp"] {
        for target in Arch::ALL {
            let args = ["run", "-", "--engine", engine, "--target", target.name()];
            assert_mentions(&ppcjit(&args, frame, 3).stderr, &["stack overflow"]);
            assert_eq!(ppcjit(&args, heap, 0).stdout, "Output is: 0\n");
        }
    }
}

#[test]
fn depth_takes_no_stack() {
    // Even the smallest frame for each level would overflow this stack.
    const DEPTH: usize = 3000;
    const STACK_BYTES: usize = 96 << 10;
    let main = |body: String| {
        format!(
            "p = allocp 4\n s = allocp 4\n one = immi 1\n sti one p 0 volatile\n v0 = ldi p 0 volatile
            sti one s 0\n{body} sum = ldi s 0\n reti sum"
        )
    };
    let add = |i| format!("L{i}: a{i} = ldi s 0\n b{i} = addi a{i} v0\n sti b{i} s 0\n");
    let test = |i| format!("c{i} = ldi p 0 volatile\n jf c{i} L{i}\n");
    let step = |i: usize| format!("v{} = {} v{i} v{}\n", i + 1, ["addi", "roli", "xori", "mini"][i % 4], i / 2);
    let call = |i| format!(".begin f{i}() i\n r = calli f{} cdecl\n reti r\n.end\n", i + 1);
    let shapes = [
        main(each(DEPTH, add) + &each(DEPTH, |i| test(DEPTH - 1 - i))),
        main(each(DEPTH, test) + &each(DEPTH, |i| add(DEPTH - 1 - i))),
        main(each(DEPTH, step) + &format!("sti v{DEPTH} s 0\n")),
        each(DEPTH, call).replacen("f0", "main", 1) + &format!(".begin f{DEPTH}() i\n n = immi 7\n reti n\n.end"),
    ];
    let work = move || {
        for source in shapes {
            let module = lir::parse(&source, js::TARGET).unwrap();
            let expected = interpret(&module, js::TARGET);
            for target in [Target::PPC32, Target::X86] {
                let run = Runner::new(target, Options::default()).run(&module, &mut String::new()).unwrap();
                assert_eq!(run.ending() + "\n", expected);
            }
            for &flow in Flow::ALL {
                Translator::new().with_flow(flow).script(&module).unwrap();
            }
        }
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
}
