//! PowerPC. The words are from GNU as.

use alloc::vec::Vec;

use unicorn_engine::RegisterPPC;

use super::*;
use crate::target::Cpu;

const CODE: u64 = 0x1000_0000;
const HEAP: u64 = 0x2000_0000;

const BLR: u32 = 0x4e80_0020;
const NOP: u32 = 0x6000_0000;
const TRAP: u32 = 0x7fe0_0008;
/// `lwz r3,0(r4)`
const LOAD: u32 = 0x8064_0000;
/// `stw r3,0(r4)`
const STORE: u32 = 0x9064_0000;
/// `li r3,0`
const LI: u32 = 0x3860_0000;

fn write(engine: &mut Emulator, address: u64, words: &[u32]) {
    engine.put_code(address, &words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>());
}

fn loaded(words: &[u32]) -> Emulator {
    let mut engine = Emulator::new(Target::PPC32).unwrap();
    write(&mut engine, CODE, words);
    engine
}

/// Calls the code with these in r3 and r4.
fn call(engine: &mut Emulator, r3: u64, r4: u64) -> Stop {
    for (number, value) in [(1, engine.layout().stack.end - 16), (3, r3), (4, r4)] {
        engine.set_register(Reg::int(number), Datum::I32(value as i32));
    }
    let stub = engine.stub(0).unwrap();
    engine.push_return(stub).unwrap();
    engine.run(CODE)
}

fn r3(engine: &Emulator) -> u64 {
    engine.register(Reg::int(3), Type::I32).bits() as u64
}

#[test]
fn a_call_to_a_stub_stops_there_and_can_be_resumed() {
    // mflr r4; bl stub 5; mtlr r4; blr
    let mut engine = loaded(&[0x7c88_02a6, 0x4bff_ffe5, 0x7c88_03a6, BLR]);
    assert_eq!(call(&mut engine, 0, 0), Stop::Stub(5));
    assert_eq!(engine.pop_return(), Ok(CODE + 8));
    assert_eq!(engine.run(CODE + 8), RETURNED);
}

#[test]
fn each_cpu_gets_its_own_model() {
    // mfpvr r3. The upper half of the version register names the family.
    let families = [(Cpu::Ppc750, 0x0008), (Cpu::Ppc7400, 0x000c), (Cpu::Ppc7450, 0x8000), (Cpu::Ppc970, 0x8002)];
    for (cpu, family) in families {
        let mut engine = Emulator::new(Target::PPC32.with_cpu(cpu).unwrap()).unwrap();
        // It is privileged, and a clear MSR is the supervisor's.
        engine.uc.reg_write(RegisterPPC::MSR, 0).unwrap();
        write(&mut engine, CODE, &[0x7c7f_42a6, BLR]);
        assert_eq!(call(&mut engine, 0, 0), RETURNED);
        assert_eq!(r3(&engine) >> 16, family, "{cpu}");
    }
}

#[test]
fn floating_point_is_on_and_holds_singles_as_doubles() {
    // fadds f1,f1,f1
    let mut engine = loaded(&[0xec21_082a, BLR]);
    for _ in 0..2 {
        engine.set_register(Reg::float(1), Datum::F32(1.25));
        assert_eq!(call(&mut engine, 0, 0), RETURNED);
        assert_eq!(engine.register(Reg::float(1), Type::F32), Datum::F32(2.5));
        assert_eq!(engine.register(Reg::float(1), Type::F64), Datum::F64(2.5));
        engine.recover();
    }
}

#[test]
fn traps_and_illegal_instructions_give_their_own_address() {
    // The last is fsqrt, which the 750 lacks.
    for word in [TRAP, 0, 0xfc20_082c] {
        assert_eq!(call(&mut loaded(&[NOP, word, NOP, BLR]), 0, 0), Stop::Trap { pc: CODE + 4 });
    }
}

#[test]
fn faults_give_the_exact_instruction_and_address() {
    let mut engine = loaded(&[NOP, LOAD, STORE, BLR]);
    engine.grow_heap(HEAP + 1).unwrap();
    for _ in 0..2 {
        for address in [0, 0x123, HEAP + PAGE + 8, 0xdead_beec, 0xffff_fffc] {
            assert_eq!(call(&mut engine, 0, address), fault(CODE + 4, MemoryFault::Read(address)));
        }
        assert_eq!(call(&mut engine, 0, HEAP + PAGE - 2), fault(CODE + 4, MemoryFault::Read(HEAP + PAGE)));
        assert_eq!(call(&mut engine, 0, CODE + 12), fault(CODE + 8, MemoryFault::Write(CODE + 12)));
        assert_eq!(call(&mut engine, 0, HEAP + 1), RETURNED);
    }
    assert_eq!(engine.run(HEAP), fault(HEAP, MemoryFault::Execute(HEAP)));
    assert_eq!(engine.run(0), fault(0, MemoryFault::Execute(0)));

    engine.grow_heap(HEAP + (40 << 20)).unwrap();
    assert_eq!(call(&mut engine, 0, HEAP + PAGE + 8), RETURNED);
    assert_eq!(call(&mut engine, 0, HEAP + (1 << 20) - 2), RETURNED);
}

#[test]
fn the_host_has_the_same_rights_as_the_guest() {
    let mut engine = loaded(&[BLR]);
    engine.grow_heap(HEAP + 1).unwrap();
    assert_eq!(engine.load(CODE, Type::I32), Ok(Datum::I32(BLR as i32)));
    assert_eq!(engine.write(CODE, &[0]), Err(MemoryFault::Write(CODE)));
    assert_eq!(engine.write(HEAP + PAGE - 1, &[0, 0]), Err(MemoryFault::Write(HEAP + PAGE)));
    assert_eq!(engine.read(u64::MAX, &mut [0; 2]), Err(MemoryFault::Read(u64::MAX)));
}

#[test]
fn a_frame_of_any_size_overflows_into_the_gap() {
    // stwux r1,r1,r3
    let mut engine = loaded(&[0x7c21_196e, BLR]);
    assert_eq!(call(&mut engine, (48_u64 << 20).wrapping_neg(), 0), RETURNED);
    for size in [64_u64 << 20, 1 << 30, 1 << 31] {
        assert_eq!(call(&mut engine, size.wrapping_neg(), 0), fault(CODE, Fault::StackOverflow));
    }
    // A stray pointer into the gap is not an overflow.
    assert_eq!(call(&mut loaded(&[STORE]), 0, 0xdead_beec), fault(CODE, MemoryFault::Write(0xdead_beec)));
}

#[test]
fn written_code_replaces_its_translation() {
    let mut engine = loaded(&[LI | 1, BLR]);
    assert_eq!((call(&mut engine, 0, 0), r3(&engine)), (RETURNED, 1));
    // This is why there is `flush_code`.
    engine.uc.mem_write(CODE, &(LI | 2).to_be_bytes()).unwrap();
    assert_eq!((call(&mut engine, 0, 0), r3(&engine)), (RETURNED, 1));
    write(&mut engine, CODE, &[LI | 3]);
    assert_eq!((call(&mut engine, 0, 0), r3(&engine)), (RETURNED, 3));
}

#[test]
fn only_recovery_clears_the_overflow_flags() {
    // addo r3,r3,r4; mfxer r3
    let mut engine = loaded(&[0x7c63_2614, 0x7c61_02a6, BLR]);
    call(&mut engine, 0x7fff_ffff, 1);
    engine.uc.reg_write(RegisterPPC::XER, 0).unwrap();
    assert_eq!((call(&mut engine, 0, 0), r3(&engine)), (RETURNED, 0x8000_0000));
    engine.recover();
    assert_eq!((call(&mut engine, 0, 0), r3(&engine)), (RETURNED, 0));
}

#[test]
fn counts_are_exact_across_patches_and_faults() {
    // mtctr r3; 1: lwz; stw; bdnz 1b; blr
    let mut engine = loaded(&[0x7c69_03a6, LOAD, STORE, 0x4200_fff8, BLR]);
    engine.grow_heap(HEAP + 1).unwrap();
    call(&mut engine, 10, HEAP);
    assert_eq!(engine.counters(), None);

    engine.start_counting().unwrap();
    call(&mut engine, 1000, HEAP);
    assert_eq!(counts(&engine), [3002, 1000, 1000, 1001]);

    write(&mut engine, CODE + 4, &[NOP]);
    call(&mut engine, 1000, HEAP);
    assert_eq!(counts(&engine), [6004, 1000, 2000, 2002]);

    assert_eq!(call(&mut engine, 1000, 0), fault(CODE + 8, MemoryFault::Write(0)));
    assert_eq!(counts(&engine), [6006, 1000, 2000, 2002]);

    write(&mut engine, CODE + 8, &[TRAP]);
    call(&mut engine, 1000, 0);
    assert_eq!(counts(&engine), [6008, 1000, 2000, 2002]);
}

#[test]
fn long_blocks_are_counted_once() {
    let mut engine = loaded(&[[LOAD; 5000].as_slice(), &[BLR]].concat());
    engine.start_counting().unwrap();
    assert_eq!(call(&mut engine, 0, CODE), RETURNED);
    assert_eq!(counts(&engine), [5001, 5000, 0, 1]);
}

#[test]
fn a_timeout_stops_an_empty_loop_and_then_is_forgotten() {
    // nop; b .
    let mut engine = loaded(&[NOP, 0x4800_0000]);
    engine.set_timeout(Some(Duration::from_millis(20))).unwrap();
    assert!(matches!(call(&mut engine, 0, 0), Stop::Fault { cause: Fault::Timeout, .. }));
    engine.set_timeout(Some(Duration::MAX)).unwrap();
    write(&mut engine, CODE + 4, &[BLR]);
    assert_eq!(call(&mut engine, 0, 0), RETURNED);
}
