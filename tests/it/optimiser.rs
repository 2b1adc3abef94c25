//! Each pass of `-O2` firing and declining, by what is executed. Every run is held to the interpreter's output.

use ppcjit::jit::Jit;
use ppcjit::lir::{self, Module};
use ppcjit::report::{Runner, compare_passes};
use ppcjit::runtime::Counters;
use ppcjit::{Compiler, Linking, OptLevel, Options, Pass, Target};

use crate::support::interpret;

const TARGET: Target = Target::PPC32;
const ARTICLE: &str = include_str!("../../ppc-fixtures/cases/article-loop.lir");
/// What `n` is, and so how often a loop goes round.
const TRIPS: u64 = 100;

/// Lines may be parted by commas.
fn parse(source: &str) -> Module {
    lir::parse(&source.replace(',', "\n"), TARGET).unwrap_or_else(|error| panic!("{error} in\n{source}"))
}

/// A `main` that calls `lines` with two zeroed arrays `p` and `q` and the number `n`, and prints what the arrays begin
/// with. The slot `s` is the result.
fn program(others: &str, lines: &str) -> String {
    let zeros: String = (0..256).map(|word| format!("sti zero p {},", word * 4)).collect();
    let prints: String =
        (0..16).map(|i| format!("w{i} = ldi p {}, callv printi cdecl w{i},", i / 2 * 4 + i % 2 * 512)).collect();
    format!(
        "{others}, .begin f(p p i) i, p = arg 0, q = arg 1, n = arg 2, zero = immi 0, one = immi 1, two = immi 2,
         s = allocp 4, sti zero s 0, {lines}, result = ldi s 0, reti result, .end,
         .global entry = f, .begin main, p = allocp 1024, half = immi 512, q = addp p half, zero = immi 0, {zeros}
         n = immi {TRIPS}, result = gcalli entry cdecl p q n, {prints} reti result, .end"
    )
}

/// `for (i = 0; i < n; i++) { body }`
fn repeat(body: &str) -> String {
    format!(
        "count = allocp 4, sti zero count 0, top:, i = ldi count 0, more = lti i n, jf more end, {body},
         next = addi i one, sti next count 0, j top, end:"
    )
}

/// `s += value`
fn add(value: &str) -> String {
    format!("old{value} = ldi s 0, new{value} = addi old{value} {value}, sti new{value} s 0")
}

fn measure(module: &Module, off: &[Pass]) -> Counters {
    let (runner, mut output) = (Runner::new(TARGET, Options::default().without(off).checked()), String::new());
    let run = runner.counting(true).run(module, &mut output).unwrap();
    output += &(run.outcome.unwrap().result_line().unwrap() + "\n");
    assert_eq!(output, interpret(module, TARGET), "without {off:?}");
    run.stats.executed.unwrap()
}

/// How many fewer instructions, loads and stores run with `pass`. Unrolling would hide some of that, so it is off.
fn saving(pass: Pass, others: &str, lines: &str) -> [u64; 3] {
    let module = parse(&program(others, lines));
    let base = Vec::from_iter((pass != Pass::Unroll).then_some(Pass::Unroll));
    let [on, off] = [&[][..], &[pass]]
        .map(|off| measure(&module, &[&base, off].concat()))
        .map(|c| [c.instructions, c.loads, c.stores]);
    std::array::from_fn(|i| off[i].saturating_sub(on[i]))
}

#[track_caller]
fn assert_saves(pass: Pass, lines: &str, least: [u64; 3]) {
    let saved = saving(pass, "", lines);
    assert!(saved.iter().zip(least).all(|(&saved, least)| saved >= least), "{pass} saved {saved:?} on {lines}");
}

fn changes(pass: Pass, others: &str, lines: &str) -> bool {
    let module = parse(&program(others, lines));
    measure(&module, &[]);
    let [on, off] = [&[][..], &[pass]].map(|off| Runner::new(TARGET, Options::default().without(off)).compile(&module));
    on.unwrap().0 != off.unwrap().0
}

#[track_caller]
fn assert_declines(pass: Pass, lines: &str) {
    assert!(!changes(pass, "", lines), "{pass} changed {lines}");
}

#[test]
fn gvn_forwards_across_a_join_unless_an_arm_may_write() {
    let lines = |store| format!("sti n p 0 @a, jf n join, sti one q 0 {store}, join:, x = ldi p 0 @a, {}", add("x"));
    assert_saves(Pass::Gvn, &lines("@b"), [0, 1, 0]);
    assert_declines(Pass::Gvn, &lines(""));
}

#[test]
fn a_store_is_dead_unless_something_may_read_it() {
    let lines = |between| format!("sti n p 0, {between}, sti one p 0");
    assert_saves(Pass::DeadStores, &lines("sti two q 0"), [1, 0, 1]);
    for between in ["xf n", "x = ldi q 0, sti x s 0", "callv printi cdecl n"] {
        assert_declines(Pass::DeadStores, &lines(between));
    }
    assert_declines(Pass::DeadStores, "sti n p 0 volatile, sti one p 0");
}

#[test]
fn thread_skips_a_test_of_a_flag() {
    let lines = |second| {
        format!("sti one s 0, jt n join, sti n q 0, sti {second} s 0, join:, x = ldi s 0, jf x out, sti n p 0, out:")
    };
    assert_saves(Pass::Thread, &lines("zero"), [1, 0, 0]);
    assert_declines(Pass::Thread, "x = ldi q 0, jt n join, sti n q 0, join:, jf x out, sti n p 0, out:");
}

#[test]
fn hoist_masks_a_shifts_count_before_the_loop() {
    // The count is above 31, and its bit 5 is set.
    assert_saves(Pass::Hoist, &repeat(&format!("x = lshi i n, {}", add("x"))), [TRIPS - 2, 0, 0]);
}

#[test]
fn ranges_remove_only_checks_that_cannot_fail() {
    assert_saves(Pass::Ranges, &repeat(&format!("inside = ltui i n, xf inside, {}", add("i"))), [TRIPS, 0, 0]);
    assert_saves(Pass::Ranges, "x = lduc2ui p 0, y = addxovi x two, sti y s 0", [1, 0, 0]);
    assert_declines(Pass::Ranges, "y = addxovi n two, sti y s 0");
}

#[test]
fn hoist_moves_a_load_that_the_loop_cannot_change() {
    let lines = |load, store| repeat(&format!("x = ldi p 0 {load}, y = addi x i, sti y q 0 {store} volatile"));
    assert!(saving(Pass::Hoist, "", &repeat(&format!("x = muli n n, y = xori x i, {}", add("y"))))[0] >= TRIPS / 2);
    let loads = |load, store| measure(&parse(&program("", &lines(load, store))), &[Pass::Peel]).loads;
    assert!(loads("@a", "@b") + TRIPS - 1 <= loads("@a", ""));
    assert!(loads("const", "") + TRIPS - 1 <= loads("@a volatile", "@b"));
}

#[test]
fn nothing_that_may_fault_or_trap_rises_above_its_guard() {
    let null = "z = ldi p 0";
    for risk in ["x = ldi z 0 const", "x = divi n z", "sti n z 0 @a, x = immi 1"] {
        let guarded = repeat(&format!("jf z skip, {risk}, {}, skip:, sti i q 0 @b", add("x")));
        let never_entered = repeat(&format!("{risk}, {}", add("x"))).replace("lti i n", "lti i z");
        for lines in [guarded, never_entered] {
            measure(&parse(&program("", &format!("{null}, {lines}"))), &[]);
        }
    }
}

#[test]
fn peel_frees_a_loop_of_a_guard_that_does_not_change() {
    let body = format!("xf q, x = ldi q 0, y = xori x i, {}", add("y"));
    assert_saves(Pass::Peel, &repeat(&body), [TRIPS, TRIPS - 1, 0]);
    assert_declines(Pass::Peel, &repeat(&add("i")));
}

#[test]
fn cells_stay_in_registers_unless_something_may_see_them() {
    let lines = |other: &str| repeat(&format!("x = ldi p 0 @a, y = addi x i, sti y p 0 @a, {other}"));
    assert_saves(Pass::Cells, &lines("sti i q 0 @b volatile"), [TRIPS, TRIPS - 2, TRIPS - 2]);
    for other in ["sti i q 0 volatile", "callv printi cdecl i", "xbarrier", "z = ldi p 0 volatile", "sti2c i p 1"] {
        assert_declines(Pass::Cells, &lines(other));
    }
}

#[test]
fn counted_loops_are_rotated_stepped_counted_and_unrolled() {
    let sum = repeat(&format!("offset = lshi i two, at = addp p offset, x = ldi at 0, {}", add("x")));
    for pass in [Pass::Rotate, Pass::Induction, Pass::Ctr, Pass::Unroll] {
        assert_saves(pass, &sum, [TRIPS / 4, 0, 0]);
    }
    assert!(changes(Pass::Update, "", &sum));
    let chase = "top:, x = ldi s 0, at = addp p x, y = ldi at 0, sti y s 0, jt y top";
    for pass in [Pass::Rotate, Pass::Induction, Pass::Ctr, Pass::Unroll, Pass::Update] {
        assert_declines(pass, chase);
    }
}

#[test]
fn sink_leaves_to_an_exit_what_only_it_needs() {
    let lines = |rest| repeat(&format!("x = xori i two, is = eqi i q, jf is on likely, sti x p 0, x, on:, {rest}"));
    assert_saves(Pass::Sink, &lines(add("i")), [TRIPS - 1, 0, 0]);
    assert_declines(Pass::Sink, &lines(add("x")));
}

#[test]
fn if_convert_takes_only_branches_with_no_hint() {
    let lines = |hint| format!("less = lti n two, jf less out {hint}, sti one s 0, out:");
    assert!(changes(Pass::IfConvert, "", &lines("")));
    assert_declines(Pass::IfConvert, &lines("likely"));
}

/// A number that is zero, for all that the compiler knows, and may differ each time.
const UNKNOWN: &str = "u = ldi q 0 volatile";

/// How many instructions run each time round a loop with this body.
fn per_trip(off: &[Pass], lines: impl Fn(&str) -> String) -> u64 {
    let [short, long] =
        ["immi 0", "arg 2"].map(|n| measure(&parse(&program("", &lines(&format!("limit = {n}")))), off));
    (long.instructions - short.instructions) / TRIPS
}

#[test]
fn reassociate_adds_before_the_loop_what_it_does_not_change() {
    let at = "index = lshi u two, within = addi n index, at = addp p within";
    let swapped = |at| format!("{UNKNOWN}, {at}, raw = ldi at 8, x = bswapi raw, {}", add("x"));
    let shared = format!(
        "{UNKNOWN}, v = ldi q 4 volatile, w = ldi q 8 volatile, a = addi u v, b = addi u w, pa = addp p a, pb = addp p b,
         sti i pa 0, sti i pb 0"
    );
    for body in [format!("{UNKNOWN}, {at}, x = ldi at 0, {}", add("x")), swapped(at), swapped("at = addp p u"), shared]
    {
        assert_saves(Pass::Reassociate, &repeat(&body), [TRIPS - 5, 0, 0]);
    }
    let rare = format!("{UNKNOWN}, jf u skip likely, {at}, sti i at 0, skip:");
    let needed = format!("{UNKNOWN}, {at}, sti within at 0");
    for body in [rare, needed] {
        assert_declines(Pass::Reassociate, &repeat(&body));
    }
}

/// The loop's 32-bit addresses are small, or else `p` is moved so that they are large, or that they wrap to small ones.
#[test]
fn version_shares_an_extension_unless_an_address_may_wrap() {
    let target = Target::PPC64LE;
    let run = |start: i64, first: i64, off: &[Pass]| {
        let access = |k: i64| {
            let at = first + 4 * k;
            format!(
                "k{k} = immi {at}, x{k} = addi u k{k}, e{k} = ui2p x{k}, a{k} = addp base e{k}, sti i a{k} 0, v{k} = ldi a{k} 8,"
            )
        };
        let body = format!("{UNKNOWN}, {} {}", (0..4).map(access).collect::<String>(), add("v1"));
        let below = (start + first) as u32;
        let lines = format!(
            "x = immi {start}, sti x q 0 volatile, below = immq {below}, base = subp p below, {}",
            repeat(&body)
        );
        let source = program("", &lines).replace("half = immi", "half = immq").replace(',', "\n");
        let (module, mut output) = (lir::parse(&source, target).unwrap(), String::new());
        let runner = Runner::new(target, Options::default().without(off).checked());
        let run = runner.counting(true).run(&module, &mut output).unwrap();
        output += &(run.outcome.unwrap().result_line().unwrap() + "\n");
        assert_eq!(output, interpret(&module, target), "from {start} + {first}");
        run.stats.executed.unwrap().instructions
    };
    for (start, first, is_fast) in
        [(0, 4, true), (i32::MAX.into(), 4, true), (16, -16, true), (-4, 4, false), (3, -16, false)]
    {
        let [on, off] = [&[][..], &[Pass::Version]].map(|off| run(start, first, off));
        assert_eq!(on + 2 * TRIPS <= off, is_fast, "from {start} + {first}: {on} and {off}");
    }
}

#[test]
fn a_branch_on_a_fault_is_not_threaded() {
    let lines = "jt n join, sti n q 0, join:, x = ldi p 0 else bad, sti n s 0, bad:";
    assert_declines(Pass::Thread, lines);
}

#[test]
fn swapped_accesses_share_the_loops_variable_as_their_index() {
    let copy = |limit: &str| {
        format!(
            "{limit}, jf limit end, top:, i = ldi s 0, from = addp p i, raw = ldi from 4, x = bswapi raw, y = addi x one,
             back = bswapi y, to = addp q i, sti back to 8, next = addi i one, sti next s 0, more = lti next limit,
             jt more top, end:"
        )
    };
    // The load, the addition, the store, the step and the branch.
    assert_eq!(per_trip(&[], copy), 5);
}

#[test]
fn thread_takes_a_state_machine_straight_to_its_next_state() {
    let machine = "state = allocp 4, sti zero state 0, top:, now = ldi state 0, jtbl now end first second end end end,
        first:, a = ldi s 0, b = addi a one, sti b s 0, sti one state 0, j top,
        second:, c = ldi s 0, sti c q 0 volatile, full = gei c n, jt full end, sti zero state 0, j top, end:";
    assert_saves(Pass::Thread, machine, [4 * TRIPS, 0, 0]);
}

#[test]
fn gvn_keeps_one_of_two_variables_that_keep_their_distance() {
    let lines = |step| {
        format!(
            "b = allocp 4, first = addi n one, sti n s 0, sti first b 0, top:, low = ldi s 0, high = ldi b 0,
             sti low q 0 volatile, next = addi high {step}, sti high s 0, sti next b 0, far = immi 200, more = lti high far,
             jt more top"
        )
    };
    assert_saves(Pass::Gvn, &lines("one"), [TRIPS - 5, 0, 0]);
    assert_declines(Pass::Gvn, &lines("two"));
}

#[test]
fn a_zero_that_was_just_tested_is_not_made_again() {
    let body = "t = ldi s 0, sti zero s 0, jf t quiet, u = ldi q 0 volatile, sti u s 0, quiet:, v = ldi s 0, sti v p 0 volatile";
    assert_saves(Pass::Gvn, &format!("w = ldi q 4, sti w s 0, {}", repeat(body)), [TRIPS - 5, 0, 0]);
}

#[test]
fn ranges_follow_bits_round_a_loop() {
    let lines = |load| {
        let body = format!(
            "b = ldi s 0, mask = immi 255, m = andi b mask, sti m p 0 volatile, {UNKNOWN}, jf u same, c = {load} q 4, sti c s 0, same:"
        );
        format!("top:, {body}, k = ldi p 8 volatile, l = addi k one, sti l p 8 volatile, more = ltui l n, jt more top")
    };
    assert_saves(Pass::Ranges, &lines("lduc2ui"), [TRIPS - 5, 0, 0]);
    assert_declines(Pass::Ranges, &lines("ldus2ui"));
}

#[test]
fn ranges_drop_the_check_of_a_switch_that_cannot_miss() {
    let lines = |mask| {
        let cases: String = (0..4).map(|k| format!("c{k}:, sti n p {}, j out,", 4 * k)).collect();
        format!("mask = immi {mask}, k = andi n mask, jtbl k out c0 c1 c2 c3, {cases} out:")
    };
    assert_saves(Pass::Ranges, &lines(3), [2, 0, 0]);
    assert_declines(Pass::Ranges, &lines(7));
}

#[test]
fn a_switch_takes_in_a_small_bias() {
    let lines = |bias| {
        let cases: String = (0..5).map(|k| format!("c{k}:, sti i p {}, j out,", 4 * k)).collect();
        repeat(&format!(
            "sti i q 0 volatile, {UNKNOWN}, bias = immi {bias}, k = subi u bias, jtbl k out c0 c1 c2 c3 c4, {cases} out:"
        ))
    };
    let [small, large] = [3, 30].map(|bias| measure(&parse(&program("", &lines(bias))), &[]).instructions);
    assert!(small + TRIPS / 2 <= large, "{small} and {large}");
}

#[test]
fn a_bound_on_a_magnitude_settles_comparisons_of_the_number() {
    let lines = |jump, low| {
        format!(
            "x = ldd q 0, size = absd x, high = immd 8, fits = ltd size high, {jump} fits out, low = immd {low},
             above = ged x low, jf above out, sti n p 0, out:"
        )
    };
    assert_saves(Pass::Ranges, &lines("jf", -8), [2, 0, 0]);
    assert_declines(Pass::Ranges, &lines("jf", -7));
    assert_declines(Pass::Ranges, &lines("jt", -8));
}

#[test]
fn a_loop_that_steps_to_its_limit_is_counted_only_if_it_lands_there() {
    let lines = |limit| {
        format!(
            "top:, i = ldi s 0, step = immi 12, next = addi i step, sti next s 0, sti i p 0 volatile, far = immi 2000,
             past = gti next far, jt past end, limit = immi {limit}, more = nei next limit, jt more top, end:"
        )
    };
    assert_saves(Pass::Ranges, &lines(1200), [TRIPS, 0, 0]);
    assert_saves(Pass::Induction, &lines(1200), [TRIPS - 5, 0, 0]);
    assert_declines(Pass::Induction, &lines(1201));
}

#[test]
fn sink_takes_work_and_addresses_to_the_arm_that_needs_them() {
    let work = format!("{UNKNOWN}, x = muli i i, y = xori x n, jf u skip, sti y p 0, skip:");
    assert_saves(Pass::Sink, &repeat(&work), [2 * TRIPS - 5, 0, 0]);
    let address = format!("{UNKNOWN}, at = addp p u, x = ldi at 0, jf x skip, sti i at 4, sti n at 8, skip:");
    assert_saves(Pass::Sink, &repeat(&address), [TRIPS - 5, 0, 0]);
}

#[test]
fn a_dispatch_loop_is_not_rotated_and_its_cases_keep_their_work() {
    let labels: String = (0..40).map(|k| format!(" c{k}")).collect();
    let case = |k| {
        format!(
            "c{k}:, k{k} = immi {k}, x{k} = muli n k{k}, y{k} = xori x{k} p, z{k} = andi y{k} one, sti z{k} p {}, j top,",
            4 * k
        )
    };
    let cases: String = (0..40).map(case).collect();
    let lines = format!(
        "top:, i = ldi s 0, next = addi i one, sti next s 0, done = gei i n, jt done end, jtbl i top{labels}, {cases} end:"
    );
    assert_declines(Pass::Rotate, &lines);
    assert_declines(Pass::Hoist, &lines);
}

#[test]
fn variables_that_would_swell_every_edge_stay_in_memory_but_for_the_hottest() {
    let variables: String = (0..100).map(|v| format!("v{v} = allocp 4, sti n v{v} 0,")).collect();
    let step = |k| {
        let (to, from) = (k % 100, k * 7 % 100);
        format!("a{k} = ldi v{from} 0, b{k} = addi a{k} n, sti b{k} v{to} 0, t{k} = eqi b{k} one, jt t{k} done,")
    };
    let total: String = (0..100).map(|v| format!("e{v} = ldi v{v} 0, {},", add(&format!("e{v}")))).collect();
    let steps: String = (0..400).map(step).collect();
    let with_loop = |hot: &str| parse(&program("", &format!("{variables} {hot}, {steps} done:, {total}")));
    let hot = repeat("x = ldi v50 0, y = addi x i, sti y v50 0");
    let compile = |level| Compiler::default().compile(&with_loop(&hot).functions[0], TARGET, &Options::new(level));
    let bytes = [OptLevel::O0, OptLevel::O1, OptLevel::O2].map(|level| compile(level).unwrap().bytes().len());
    assert!(bytes.iter().all(|&size| size <= bytes[0] * 3 / 2), "{bytes:?}");
    let [looping, straight] = [&hot, ""].map(|hot| measure(&with_loop(hot), &[Pass::Cells]).stores);
    assert!(looping < straight + TRIPS / 2, "{looping} stores, and {straight} with no loop");
}

const CALLS: &str = "x = calli g cdecl p i, old = ldi s 0, new = addi old x, sti new s 0";

fn callee(name: &str, lines: &str) -> String {
    format!(".begin {name}(p i) i, p = arg 0, i = arg 1, {lines}, .end,")
}

#[test]
fn inline_takes_small_callees_and_theirs() {
    let leaf = callee("h", "x = addi i i, reti x");
    for g in ["y = calli h cdecl p i, x = xori y i, reti x", "tailcall h cdecl p i", "xt i, reti i"] {
        let [instructions, ..] = saving(Pass::Inline, &(leaf.clone() + &callee("g", g)), &repeat(CALLS));
        assert!(instructions >= 2 * TRIPS, "{g}: {instructions}");
    }
    let stores = |count| (0..count).map(|at| format!("sti i p {at},")).collect::<String>() + "reti i";
    assert!(changes(Pass::Inline, &callee("g", &stores(30)), &repeat(CALLS)));
    assert!(!changes(Pass::Inline, &callee("g", &stores(30)), &CALLS.replace("p i", "p n")));
    assert!(!changes(Pass::Inline, &callee("g", &stores(100)), &repeat(CALLS)));
}

#[test]
fn inline_weighs_how_often_a_call_runs_and_its_constants() {
    let stores = |count| callee("g", &((0..count).map(|at| format!("sti i p {at},")).collect::<String>() + "reti i"));
    assert!(!changes(Pass::Inline, &stores(30), &repeat(&format!("{UNKNOWN}, jf u skip likely, {CALLS}, skip:"))));
    assert!(!changes(Pass::Inline, &stores(13), &CALLS.replace("p i", "p n")));
    assert!(changes(Pass::Inline, &stores(13), &CALLS.replace("p i", "p two")));
}

#[test]
fn a_sibling_call_is_made_only_where_nothing_could_tell() {
    let large = (0..70).map(|at| format!("sti i p {at} volatile,")).collect::<String>();
    let changes_with = |g: &str, h: &str| {
        let others = callee("h", &format!("{large} {h}")) + &callee("g", &format!("{large} {g}"));
        changes(Pass::SiblingCalls, &others, "x = calli g cdecl p n, sti x q 0")
    };
    let call = "x = calli h cdecl p i, reti x";
    assert!(changes_with(call, "reti i"));
    let joined = "r = allocp 4, sti i r 0, jf i out, x = calli h cdecl p i, sti x r 0, out:, y = ldi r 0, reti y";
    assert!(changes_with(joined, "reti i"));
    assert!(!changes_with("x = calli h cdecl p i, reti i", "reti p"));
    assert!(!changes_with("own = allocp 128, x = calli h cdecl own i, reti x", "reti i"));
    assert!(!changes_with(call, "xt i, reti i"));
    assert!(!changes_with(call, "jt i out, y = calli g cdecl p i, out:, reti i"));
}

#[test]
fn a_fast_path_gets_its_own_return_and_no_frame() {
    let lines = "jt n out, callv printi cdecl n, sti n s 0, callv printi cdecl q, out:";
    assert_saves(Pass::ShrinkWrap, lines, [4, 1, 2]);
}

#[test]
fn inline_ends_on_recursion() {
    let down = |next| format!("jt i on, reti i, on:, one = immi 1, j = subi i one, x = calli {next} cdecl p j, reti x");
    assert!(!changes(Pass::Inline, &callee("g", &down("g")), &repeat(CALLS)));
    assert!(changes(Pass::Inline, &(callee("g", &down("h")) + &callee("h", &down("g"))), &repeat(CALLS)));
}

#[test]
fn an_inlined_promise_lasts_for_one_call() {
    let spin = "k = allocp 4, sti i k 0, top:, c = ldi k 0, v = ldi p 0 const, sti v p 4 @a, one = immi 1,
                d = rshui c one, sti d k 0, jt d top, reti v";
    for g in ["v = ldi p 0 const, reti v", "v = ldi p 0 @a, reti v", spin] {
        assert!(changes(Pass::Inline, &callee("g", g), &repeat(&format!("sti i p 0 @b, {CALLS}"))), "{g}");
    }
}

#[test]
fn a_guard_that_may_be_linked_is_not_inlined() {
    let others = callee("g", "out = xt i, reti i") + &callee("h", "reti i");
    assert!(!changes(Pass::Inline, &(others.clone() + ".patch g.out -> h"), &repeat(CALLS)));

    let (mut jit, module) =
        (Jit::emulated(TARGET).unwrap(), parse(&program(&others.replace("xt i", "xt i as 7"), &repeat(CALLS))));
    let ids = jit.install_module(&module, &Options::default()).unwrap();
    assert_eq!(jit.call_typed::<i32>(ids[2], (0, 0, 5)), Ok(4 * 7));
    let three = jit.install_module(&parse(".begin three() i, n = immi 3, reti n, .end"), &Options::default()).unwrap();
    jit.link(ids[0].exit(7), three[0]).unwrap();
    assert_eq!(jit.call_typed::<i32>(ids[2], (0, 0, 5)), Ok(4 * 3));
}

#[test]
fn a_trap_or_fault_in_inlined_code_names_its_line() {
    for risk in ["divi p i", "ldi i 0"] {
        let module = parse(&program(&callee("g", &format!("x = {risk}, reti x")), &repeat(CALLS)));
        let run = Runner::new(TARGET, Options::default()).run(&module, &mut String::new()).unwrap();
        let error = run.outcome.unwrap_err();
        assert_eq!((error.function.as_deref(), error.tag), (Some("f"), Some(4)));
    }
}

#[test]
fn the_articles_loop_takes_seven_instructions_and_no_store() {
    let module = lir::parse(ARTICLE, TARGET).unwrap();
    for off in [&[][..], &[Pass::Inline]] {
        let Counters { instructions, loads, stores, .. } = measure(&module, off);
        assert!(instructions <= 21_001_000 && stores <= 100, "{instructions} instructions, {stores} stores");
        // One load each time round, which can only be of the flag.
        assert!((2_999_999..3_000_100).contains(&loads), "{loads}");
    }
}

#[test]
fn the_articles_loop_leaves_memory_right_at_every_exit() {
    let short = ARTICLE.replace("immi 2999999", "immi 50").replace("    reti sum", "callv printi cdecl line\nreti sum");
    let mut sources = vec![short.clone(), short.replace("sti zero flag 0", "up = immi 1\nsti up flag 0")];
    for left in [0, 1, 2, 3, 40] {
        sources.push(short.replace("j0 = immi 0", &format!("j0 = immi {}", i32::MAX - left)));
        sources.push(
            short.replace("sti zero globals 1552", &format!("i0 = immi {}\nsti i0 globals 1552", i32::MAX - left)),
        );
    }
    for source in sources {
        measure(&lir::parse(&source, TARGET).unwrap(), &[]);
    }
}

/// The flag here is a word that the loop itself sets on its fourth time round.
#[test]
fn a_volatile_flag_is_polled_each_time_round() {
    let body = "flag = ldi q 0 volatile @b, xt flag, x = ldi p 0 @a, y = addi x two, sti y p 0 @a,
                up = gti i two, sti up q 0 volatile @b";
    measure(&parse(&program("", &repeat(body))), &[]);
}

#[test]
fn size_is_near_linear_in_guards_and_stores() {
    // An exit that stores a value of the loop's cannot share all its code with others.
    for exit in ["", "sti i q 0 @b,"] {
        let bytes = |size: u64| {
            let step = |k| {
                format!(
                    "x{k} = ldi p {0} @a, y{k} = addi x{k} i, sti y{k} p {0} @a, k{k} = immi {1}, is{k} = eqi y{k} k{k},
                     jf is{k} on{k} likely, {exit} x, on{k}:,",
                    k * 4,
                    if k == 2 { 45 } else { -1 - k as i64 }
                )
            };
            let module = parse(&program("", &repeat(&(0..size).map(step).collect::<String>())));
            measure(&module, &[]);
            let codes = Compiler::default().compile_module(&module, Linking::Open, TARGET, &Options::default());
            codes.unwrap()[0].bytes().len() as u64
        };
        let sizes = [6, 12, 24, 48].map(|size| bytes(size) / size);
        assert!(sizes.iter().all(|&each| each <= sizes[0] * 5 / 4), "bytes for each guard and store: {sizes:?}");
    }
}

#[test]
fn a_comparison_has_a_row_for_each_pass() {
    let runner = Runner::new(TARGET, Options::default());
    let comparison = compare_passes(&parse(&program("", &repeat(&add("i")))), &runner, Pass::ALL).unwrap();
    let names = comparison.variants()[2..].iter().map(|variant| variant.name.clone());
    assert!(comparison.agrees() && names.eq(Pass::ALL.iter().map(|pass| format!("no {pass}"))), "{comparison}");
}

#[test]
fn a_short_value_keeps_its_register_among_more_long_ones_than_are_tracked() {
    let values: String = (0..300).map(|v| format!("v{v} = ldi p 0 volatile,")).collect();
    let step = |k| {
        let (test, kept) = (format!("y{k} = ldi p 0 volatile, t{k} = andi y{k} one, jt t{k} skip{k}"), k % 300);
        format!("{test}, z{k} = addi y{k} v{kept}, sti z{k} p 4 volatile, skip{k}:,")
    };
    let steps: String = (0..1200).map(step).collect();
    let module = parse(&program("", &format!("{values} {steps}")));
    let code = Compiler::default().compile(&module.functions[0], TARGET, &Options::default().annotated()).unwrap();
    let spills = ppcjit::report::Listing::new(&code).to_string().matches("; spill").count();
    assert!(spills <= 300, "{spills} spills of 300 long values");
}

#[test]
fn a_trace_with_a_loop_is_compiled_as_well_when_a_call_in_it_is_inlined() {
    let body = repeat("k = immi 123456789, x = muli i k, y = xori x k, sti y p 0 volatile");
    let bytes = |first: &str| {
        let text = format!(
            ".begin same(i) i, x = arg 0, reti x, .end,
             .begin f(p i) trace, p = arg 0, m = arg 1, zero = immi 0, one = immi 1, n = {first}, {body}, ret, .end"
        );
        let codes = Compiler::default().compile_module(&parse(&text), Linking::Closed, TARGET, &Options::default());
        codes.unwrap()[1].bytes().to_vec()
    };
    assert_eq!(bytes("calli same cdecl m"), bytes("ori m zero"));
}
