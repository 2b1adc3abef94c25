//! Several results, pinned registers, fault labels, patchable constants and stack limits, on every target and at every level.

use ppcjit::interp::Interpreter;
use ppcjit::jit::{AfterFault, Jit};
use ppcjit::lir::{self, Datum, Module, Trap, Type};
use ppcjit::runtime::{Fault, Memory, Outcome};
use ppcjit::target::Arch;
use ppcjit::{OptLevel, Options, Target, report};

/// Lines may be parted by commas.
fn parse(source: &str, target: Target) -> Module {
    lir::parse(&source.replace(',', "\n"), target).unwrap_or_else(|error| panic!("{error} in\n{source}"))
}

/// Runs `check` on each engine with `source` installed, for targets with one pinned register.
fn everywhere(source: &str, check: impl Fn(&mut Jit<'_>)) {
    let emulated = Arch::ALL.iter().map(|&arch| Jit::emulated(Target::new(arch).with_pins(1).unwrap()).unwrap());
    #[cfg(native_engine)]
    #[allow(unsafe_code, reason = "it runs code natively")]
    // SAFETY: these programs touch only their own memory and the null page.
    let emulated = emulated.chain([unsafe { Jit::native_with_pins(1) }.unwrap()]);
    for mut jit in emulated {
        for &level in OptLevel::ALL {
            println!("{} at -O{level}", jit.target());
            jit.install_module(&parse(source, jit.target()), &Options::new(level).checked()).unwrap();
            check(&mut jit);
        }
    }
}

/// Checks that `main` gives `expected` everywhere, and in the interpreter, also once it has been printed and read back.
fn assert_gives(source: &str, expected: Result<i32, Trap>) {
    let expected = expected.map(|result| Outcome::Return(Some(result.into()))).map_err(Fault::from);
    everywhere(source, |jit| assert_eq!(jit.call_named("main", &[]).map_err(|error| error.cause), expected));
    let target = Target::PPC64.with_pins(1).unwrap();
    let module = parse(source, target);
    for module in [&lir::parse(&module.to_string(), target).unwrap(), &module] {
        let outcome = Interpreter::new(module, target).call("main", &[], &mut String::new());
        assert_eq!(outcome.map_err(|error| error.cause), expected);
    }
}

fn refusal(source: &str) -> String {
    lir::parse(&source.replace(',', "\n"), Target::PPC32.with_pins(1).unwrap()).unwrap_err().to_string()
}

const DIVIDE: &str =
    ".begin divide(i i) i i d q, x = arg 0, y = arg 1, q = divi x y, r = remi x y, d = i2d x, w = i2q y,
                      ret q r d w, .end";

#[test]
fn several_results_come_back_through_calls_and_tail_calls() {
    let main = ".begin swapped(i i) i i d q, x = arg 0, y = arg 1, tailcall divide cdecl y x, .end,
                .global held = swapped,
                .begin main, seven = immi 7, n = immi 100, address = getg held,
                q = icalli address (i i) i i d q cdecl seven n, r = result 1, d = result 2, w = result 3,
                x = d2i d, y = q2i w, a = muli q n, b = addi a r, c = muli b n, e = addi c x, f = addi e y, reti f, .end";
    assert_gives(&format!("{DIVIDE}, {main}"), Ok((14 * 100 + 2) * 100 + 100 + 7));
}

#[test]
fn the_host_finds_further_results_as_c_lays_out_a_structure() {
    everywhere(DIVIDE, |jit| {
        let (area, target) = (jit.allocate(24).unwrap(), jit.target());
        let first = jit.call_named("divide", &[100.into(), 7.into(), Datum::pointer(target, area)]).unwrap();
        let further =
            [(0, Type::I32), (8, Type::F64), (16, Type::I64)].map(|(at, ty)| jit.load(area + at, ty).unwrap());
        assert_eq!((first, further), (Outcome::Return(Some(14.into())), [2.into(), 100.0.into(), Datum::I64(7)]));
    });
}

#[test]
fn misuses_are_named() {
    for (source, cause) in [
        (".begin f(i) i i, x = arg 0, reti x, .end", "2"),
        (".begin f(i) i d, x = arg 0, ret x x, .end", "type"),
        (".begin f(i) i i, x = arg 0, xt x, ret x x, .end", "cannot exit"),
        (".begin f(i) i i, x = arg 0, ret x x, .end, .begin g(i) i, x = arg 0, tailcall f cdecl x, .end", "tail call"),
        (".begin f(i) i i, x = arg 1, ret x x, .end", "`f(i) i i` has no argument 1"),
        (".begin f(p) i i, x = paramp 1 0, ret x x, .end", "argument 1"),
        ("x = result 1", "no call with several results"),
        ("x = getpinp 1", "no pinned register 1"),
        ("x = patchablei 1 5, y = patchablei 1 6", "different values"),
        ("s = allocp 4, stacklimit s 0", "first argument or a pinned register"),
    ] {
        assert!(refusal(source).contains(cause), "{source}: {}", refusal(source));
    }
}

#[test]
fn a_trace_function_leaves_with_more_on_the_stack_than_it_got() {
    let each = |line: &dyn Fn(u32) -> String| (0..60).map(line).collect::<String>();
    let source = format!(
        ".begin sum({}) i trace, s0 = immi 0, {} reti s60, .end,
         .begin spread(i) i trace, x0 = arg 0, one = immi 1, {} tailcall sum trace{}, .end,
         .begin main, x = immi 1, y = calli spread trace x, reti y, .end",
        each(&|_| "i ".into()),
        each(&|k| format!("a{k} = arg {k}, s{} = addi s{k} a{k},", k + 1)),
        each(&|k| format!("x{} = addi x{k} one,", k + 1)),
        each(&|k| format!(" x{k}")),
    );
    assert_gives(&source, Ok((1..=60).sum()));
}

#[test]
fn a_pin_is_inherited_and_only_a_trace_function_changes_it_for_good() {
    let bump = |name, convention| {
        format!(
            ".begin {name}() i {convention}, old = getpinp 0, ten = immp 10, new = mulp old ten, setpinp 0 new,
                 seen = calli peek cdecl, reti seen, .end,"
        )
    };
    let source = format!(
        ".begin peek() i, word = getpinp 0, low = p2i word, reti low, .end, {} {}
         .begin main, three = immp 3, setpinp 0 three, a = calli undone cdecl, b = calli peek cdecl, c = calli kept trace,
         d = calli peek cdecl, e = addi a b, f = muli e c, g = addi f d, reti g, .end",
        bump("undone", ""),
        bump("kept", "trace"),
    );
    assert_gives(&source, Ok((30 + 3) * 30 + 30));
}

#[test]
fn a_pin_that_stays_is_read_where_it_is() {
    let target = Target::PPC32.with_pins(2).unwrap();
    let module =
        parse(".begin f(i) i, base = getpinp 1, at = arg 0, p = addp base at, x = ldi p 0, reti x, .end", target);
    for &level in OptLevel::ALL {
        let listing = report::list(&module, None, target, &Options::new(level)).unwrap();
        assert!(listing.contains("r3,r15,r3") && listing.contains("8 bytes"), "{listing}");
    }
}

/// Sums what a pointer leads to, or 1000 on the odd trips, when it is null. Forty other values are live throughout.
fn faulting_loop() -> String {
    let each = |line: &dyn Fn(u32) -> String| (0..40).map(line).collect::<String>();
    format!(
        ".begin main, p = allocp 16, zero = immi 0, one = immi 1, null = immp 0, five = immq 0x500000005, stq five p 0,
         count = allocp 4, sum = allocp 4, sti zero sum 0, six = immi 6, sti six count 0, {}
         top:, n = ldi count 0, s = ldi sum 0, odd = andi n one, at = cmovp odd null p,
         sti n at 8 else missed, wide = ldq at 0 else missed, x = q2i wide, byte = ldc2i at 4 else missed, t = addi s x,
         sti t sum 0, j next,
         missed:, k = immi 1000, u = addi s k, sti u sum 0,
         next:, less = subi n one, sti less count 0, jt less top, t0 = ldi sum 0, {} reti t40, .end",
        each(&|k| format!("v{k} = ldi p 0 volatile,")),
        each(&|k| format!("t{} = addi t{k} v{k},", k + 1)),
    )
}

#[test]
fn a_fault_goes_on_at_its_label_with_all_values_intact() {
    assert_gives(&faulting_loop(), Ok(3 * 1000 + 3 * 5 + 40 * 5));
}

#[test]
fn a_diverted_access_goes_to_its_label_always() {
    let source =
        ".begin fetch(p) i, p = arg 0, x = ldi p 0 else slow, reti x, slow:, missing = immi -1, reti missing, .end";
    for (after, expected) in [(AfterFault::Retry, [7, -1, 7]), (AfterFault::Divert, [7, -1, -1])] {
        everywhere(source, |jit| {
            let (fetch, word) = (jit.find("fetch").unwrap(), jit.allocate(4).unwrap());
            jit.store(word, 7.into()).unwrap();
            jit.set_after_fault(after);
            let outcomes = [word, 0, word].map(|at| jit.call(fetch, &[Datum::pointer(jit.target(), at)]).unwrap());
            assert_eq!(outcomes, expected.map(|result| Outcome::Return(Some(result.into()))));
        });
    }
}

#[test]
fn a_fault_with_no_label_still_stops_the_program() {
    everywhere("null = immp 0, x = ldi null 0 else next, next:, y = ldi null 8 volatile, reti y", |jit| {
        assert_eq!(jit.call_named("main", &[]).unwrap_err().cause.to_string(), "invalid read at address 0x8");
    });
}

#[test]
fn a_patchable_constant_changes_after_installation() {
    let source = ".begin main, a = patchablei 7 40, b = patchablep 9 2, unused = patchablei 11 0, c = p2i b, d = addi a c, reti d, .end";
    assert_gives(source, Ok(42));
    everywhere(source, |jit| {
        let main = jit.find("main").unwrap();
        let before = jit.code(main).unwrap().clone();
        [(7, 100), (9, 11), (11, 5)]
            .into_iter()
            .for_each(|(number, word)| jit.set_constant(main, number, word).unwrap());
        assert_eq!(jit.call_typed::<i32>(main, ()).unwrap(), 111);
        assert!(jit.set_constant(main, 8, 0).unwrap_err().to_string().contains("no patchable constant 8"));
        assert_eq!(jit.code(main), Some(&before));
    });
    let module = parse(source, Target::PPC32);
    let mut interpreter = Interpreter::new(&module, Target::PPC32);
    interpreter.set_constant("main", 7, 100).unwrap();
    assert_eq!(interpreter.call("main", &[], &mut String::new()), Ok(Outcome::Return(Some(102.into()))));
}

#[test]
fn a_stack_limit_counts_the_frame_that_is_to_be_made() {
    let source = |holder: &str, frame_bytes: u32, depth: u32| {
        format!(
            ".begin deep(p i) i, context = arg 0, n = arg 1, holder = {holder}, stacklimit holder 8,
             frame = allocp {frame_bytes}, sti n frame 0 volatile, jf n end, one = immi 1, less = subi n one,
             below = calli deep cdecl context less, end:, mine = ldi frame 0 volatile, reti mine, .end,
             .begin main, context = allocp 16, margin = immp 100000, limit = subp context margin, stp limit context 8,
             setpinp 0 context, n = immi {depth}, x = calli deep cdecl context n, reti x, .end"
        )
    };
    for holder in ["arg 0", "getpinp 0"] {
        assert_gives(&source(holder, 1000, 50), Ok(50));
        assert_gives(&source(holder, 1000, 100), Err(Trap::StackLimit));
        assert_gives(&source(holder, 95_000, 0), Ok(0));
        assert_gives(&source(holder, 100_000, 0), Err(Trap::StackLimit));
    }
}

#[test]
fn a_narrow_load_that_faults_stays_in_its_range() {
    let source = ".begin fetch(p) i, p = arg 0, x = lduc2ui p 0 else missed, reti x,
                  missed:, most = immi 255, fits = leui x most, mask = immi 255, low = andi x mask, same = eqi low x,
                  eight = immi 8, sum = addi x fits, high = rshui sum eight, y = addi same high, reti y, .end,
                  .begin main, p = immp 0x7fc, r = calli fetch cdecl p, reti r, .end";
    assert_gives(source, Ok(1));
}

#[test]
fn a_stores_label_does_not_catch_the_fault_of_a_load_before_it() {
    let source =
        ".begin bump(p) i, p = arg 0, x = ldi p 0 precise, one = immi 1, y = addi x one, sti y p 0 else missed,
                  reti one, missed:, seven = immi 7, reti seven, .end,
                  .begin main, p = immp 16, r = calli bump cdecl p, reti r, .end";
    everywhere(source, |jit| assert!(jit.call_named("main", &[]).is_err()));
}

#[test]
fn a_c_call_through_a_global_keeps_the_pins_from_a_trace() {
    let source = ".begin g() i trace, nine = immp 9, setpinp 0 nine, zero = immi 0, reti zero, .end, .global held = g,
                  .begin main, five = immp 5, setpinp 0 five, r = gcalli held cdecl, s = getpinp 0, t = p2i s, reti t, .end";
    assert_gives(source, Ok(5));
}

/// On x86 a pin and two variables leave four registers, and a shift of a pair by a variable count needs them all.
#[test]
fn an_instruction_may_need_every_register_that_is_left() {
    let target = Target::X86.with_pins(1).unwrap();
    let mut jit = Jit::emulated(target).unwrap();
    let operations = ["lshq q n", "rshq q n", "rshuq q n", "rolq q n", "mulq q q", "mulhq q q"];
    for operation in operations {
        for [x, y, z] in [["high", "w1", "w0"], ["w0", "w1", "high"], ["n", "w0", "w1"], ["w1", "high", "n"]] {
            let source = format!(
                ".begin f(p) i, p = arg 0, a = allocp 4, b = allocp 4, c32 = immi 32, q = ldq p 0, m = ldi p 0, n = ldi p 8,
                 sti m a 0, sti n b 0, w = {operation}, h = rshuq w c32, w0 = q2i w, w1 = q2i h, hq = rshuq q c32,
                 high = q2i hq, t = subi {x} {y}, s = subi t {z}, u = ldi a 0, v = ldi b 0, d = subi u v, r = addi s d,
                 reti r, .end,
                 .begin main, p = allocp 16, q = immq 0x123456789abcdef0, stq q p 0, n = immi 13, sti n p 8,
                 r = calli f cdecl p, reti r, .end"
            );
            let module = parse(&source, target);
            let expected = Interpreter::new(&module, target).call("main", &[], &mut String::new()).unwrap();
            for &level in OptLevel::ALL {
                jit.install_module(&module, &Options::new(level).checked()).unwrap();
                assert_eq!(jit.call_named("main", &[]).unwrap(), expected, "{source}");
            }
        }
    }
}

#[test]
fn a_byte_swap_beside_an_access_leaves_it_its_label() {
    for (lines, swapped) in [
        ("x = ldi p 0 else missed, y = bswapi x", 0x0403_0201),
        ("x = ldi p 0 else missed, z = bswapi x, y = addi x z", 0x0505_0505),
        ("w = ldi good 0, x = bswapi w, sti x p 0 else missed, y = ldi p 0", 0x0403_0201),
        ("w = ldi p 0 else missed, x = bswapi w, sti x p 0 else missed, y = ldi p 0", 0x0403_0201),
    ] {
        let source = format!(
            ".begin f(p p) i, p = arg 0, good = arg 1, {lines}, reti y, missed:, one = immi 1, reti one, .end,
             .begin main, null = immp 0, p = allocp 4, k = immi 0x01020304, sti k p 0,
             a = calli f cdecl null p, b = calli f cdecl p p, r = addi a b, reti r, .end"
        );
        assert_gives(&source, Ok(swapped + 1));
    }
}

/// Three blocks each count a step, and may go on to any of the three. Values from before them stay live throughout.
#[test]
fn values_outlive_loops_that_overlap_or_are_entered_from_the_side() {
    let (target, options) = (Target::X86, Options::new(OptLevel::O0));
    let mut jit = Jit::emulated(target).unwrap();
    for shape in 0..81_usize {
        let [first, ways @ ..] = [1, 3, 9, 27].map(|digit| shape / digit % 3);
        let block = |k: usize| {
            format!(
                "b{k}:, n{k} = ldi p 0, m{k} = addi n{k} one, sti m{k} p 0, s{k} = ldi p 4, t{k} = muli s{k} v{k},
                 u{k} = xori t{k} n{k}, w{k} = rshi u{k} m{k}, x{k} = addi w{k} u{k}, sti x{k} p 4, c{k} = lti m{k} last,
                 odd{k} = andi x{k} c{k}, jt odd{k} b{},",
                ways[k]
            )
        };
        let source = format!(
            ".begin f(p i) i, p = arg 0, side = arg 1, one = immi 1, last = immi 20, v0 = ldi p 4, v1 = addi v0 last,
             v2 = muli v0 v1, jt side b{first}, {} sum = ldi p 4, result = addi sum v1, reti result, .end,
             .begin main, p = allocp 8, zero = immi 0, seed = immi 12345, sti zero p 0, sti seed p 4,
             x = calli f cdecl p zero, sti zero p 0, y = calli f cdecl p seed, r = xori x y, reti r, .end",
            String::from_iter((0..3).map(block))
        );
        let module = parse(&source, target);
        let expected = Interpreter::new(&module, target).call("main", &[], &mut String::new()).unwrap();
        jit.install_module(&module, &options).unwrap();
        assert_eq!(jit.call_named("main", &[]).unwrap(), expected, "{source}");
    }
}
