//! What comes out of the first pass, and what it must leave alone.

use alloc::format;

use super::{count, simplified};
use crate::Target;
use crate::lir::cfg::{Cfg, Uses};
use crate::lir::{self, Builder, Function, Likelihood, Op, Signature, Type};

/// `lines` are parted by commas, and may use the arguments `x`, `p` and `q` and the 8-byte slot `s`.
fn optimise(lines: &str) -> Function {
    let source = format!(".begin f(i p p) i, x = arg 0, p = arg 1, q = arg 2, s = allocp 8, {lines}, .end");
    simplified(&lir::parse(&source.replace(',', "\n"), Target::PPC32).unwrap().functions[0])
}

/// How many of two loads remain, with `between` between them.
fn loads(access: &str, between: &str) -> usize {
    count(&optimise(&format!("a = ldi p {access}, {between}, b = ldi p {access}, c = addi a b, reti c")), Op::Load)
}

#[test]
fn a_load_is_shared_until_something_may_change_it() {
    for (access, between) in [
        ("0", "sti x p 4"),
        ("0", "sti2c x p -1"),
        ("0", "sti x p 0"),
        ("0 @a", "sti x q 0 @b"),
        ("0 const", "sti x q 0"),
        ("0", "xf x"),
        ("0", "jt x on, sti x q 0, reti x, on:"),
    ] {
        assert_eq!(loads(access, between), 1, "{access}, {between}");
    }
    for (access, between) in [
        ("0", "sti x q 4"),
        ("0", "sti2c x p 3"),
        ("0", "sti x p -3"),
        ("0", "sti x p 0 volatile"),
        ("0 @a", "sti x q 0"),
        ("0 volatile", ""),
        ("0", "xbarrier"),
        ("0", "callv free cdecl q"),
        ("0", "jt x on, sti x q 0, on:"),
    ] {
        assert_eq!(loads(access, between), 2, "{access}, {between}");
    }
}

#[test]
fn only_tidy_slots_leave_memory() {
    let stays = |lines: &str| count(&optimise(&format!("sti x s 0, {lines}, r = ldi s 0, reti r")), Op::Slot) == 1;
    assert!(!stays("sti2c x s 4, sti2s x s 6, xbarrier, callv free cdecl p"));
    for lines in [
        "stp s p 0",
        "sti x s 0 volatile",
        "sti2c x s 0",
        "sti x s 2",
        "sti x s 6",
        "sti x s -4",
        "f = i2f x, stf f s 0",
    ] {
        assert!(stays(lines), "{lines}");
    }
}

#[test]
fn a_slot_that_was_never_written_holds_zero() {
    let function = optimise("r = ldi s 4, reti r");
    assert_eq!(function.int(function.operands(function.terminator(Function::ENTRY))[0]), Some(0));
}

#[test]
fn needless_blocks_and_masks_go() {
    assert_eq!(optimise("j a, b:, reti x, a:, k = immi 1, jt k b, sti x p 0, j b").blocks.len(), 1);
    assert_eq!(optimise("jt x a, sti x p 0, jt q b, sti x q 0, b:, a:, reti x").blocks.len(), 4);
    assert_eq!(optimise("k = immi 1, y = addxovi k k, jtbl y a a a b, a:, trap, b:, reti y").blocks.len(), 1);
    let masks = optimise("k = immi 255, a = lduc2ui p 0, b = andi a k, c = andi x k, sti2c c q 0, reti b");
    assert_eq!(count(&masks, Op::And), 0);
}

#[test]
fn a_client_shares_past_guards_and_into_loops() {
    let mut b = Builder::new("f", Signature::new(&[Type::I32; 2], None), Target::PPC32);
    let (x, p, head) = (b.arg(0), b.arg(1), b.block());
    let loaded = b.load(Op::Load, Type::I32, p, 0);
    b.guard(x, |b| {
        b.store(Op::Store, x, p, 0);
        b.exit(0, &[]);
    });
    assert_eq!(b.load(Op::Load, Type::I32, p, 0), loaded);
    let sum = b.add(x, p);
    b.start(head);
    assert_eq!(b.add(p, x), sum);
    assert_ne!(b.load(Op::Load, Type::I32, p, 0), loaded);
    b.jump_if(x, head, Likelihood::Unknown);
    b.ret(None);
    b.finish().unwrap();
}

#[test]
fn kernels_come_out_as_clean_ssa() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/ppc-fixtures/kernels")).unwrap();
    let paths =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "lir"));
    let (mut cfg, mut uses, mut params) = (Cfg::default(), Uses::default(), 0);
    for path in paths {
        let module = lir::parse(&std::fs::read_to_string(&path).unwrap(), Target::PPC32).unwrap();
        let function = simplified(module.function("kernel").unwrap());
        assert!(function.insts.iter().all(|inst| inst.op != Op::Slot), "{path:?}");
        cfg.compute(&function);
        uses.compute(&function, &cfg);
        assert_eq!(cfg.rpo().len(), function.blocks.len(), "{path:?}");
        for &block in &cfg.rpo()[1..] {
            for (index, param) in function.params(block).enumerate() {
                let args =
                    cfg.preds(block).iter().map(|&(pred, edge)| function.args(function.edges(pred)[edge])[index]);
                let others = args.filter(|&arg| arg != param);
                assert!(uses.is_live(param) && others.clone().min() != others.max(), "{path:?}: {param}\n{function}");
                params += 1;
            }
        }
    }
    assert!(params > 0);
}
