//! x86 in both widths. Most of the bytes mean the same in each, with addresses as wide as a pointer.

use unicorn_engine::RegisterX86;

use super::*;

const BOTH: [Target; 2] = [Target::X86, Target::X86_64];
const AX: Reg = Reg::int(0);
const CX: Reg = Reg::int(1);
const XMM0: Reg = Reg::float(0);

const NOP: &[u8] = &[0x90];
const RET: &[u8] = &[0xc3];
const UD2: &[u8] = &[0x0f, 0x0b];
/// `mov eax,[ecx]`
const LOAD: &[u8] = &[0x8b, 0x01];
/// `mov [ecx],eax`
const STORE: &[u8] = &[0x89, 0x01];
/// `cdq; idiv ecx`
const DIVIDE: &[u8] = &[0x99, 0xf7, 0xf9];

/// An engine that holds `instructions`, and the addresses of its code and of its one page of heap.
fn loaded(target: Target, instructions: &[&[u8]]) -> (Emulator, u64, u64) {
    let mut engine = Emulator::new(target).unwrap();
    let (code, heap) = (engine.layout().code.start, engine.layout().heap.start);
    engine.put_code(code, &instructions.concat());
    engine.grow_heap(heap + 1).unwrap();
    (engine, code, heap)
}

/// Calls the code with these in eax and ecx.
fn call(engine: &mut Emulator, ax: u64, cx: u64) -> Stop {
    for (reg, value) in [(engine.target.abi_spec().stack_pointer, engine.layout().stack.end - 16), (AX, ax), (CX, cx)] {
        engine.set_register(reg, Datum::pointer(engine.target, value));
    }
    let stub = engine.stub(0).unwrap();
    engine.push_return(stub).unwrap();
    engine.run(engine.layout().code.start)
}

fn eax(engine: &Emulator) -> u32 {
    engine.register(AX, Type::I32).bits() as u32
}

#[test]
fn a_call_to_a_stub_stops_there_and_can_be_resumed() {
    for target in BOTH {
        // call stub 5
        let (mut engine, code, _) = loaded(target, &[&[0xe8, 0xe3, 0xff, 0xff, 0xff], RET]);
        assert_eq!(code > u32::MAX.into(), target == Target::X86_64);
        assert_eq!(call(&mut engine, 0, 0), Stop::Stub(5));
        assert_eq!(engine.pop_return(), Ok(code + 5));
        assert_eq!(engine.run(code + 5), RETURNED);
        assert_eq!(engine.stack_pointer(), engine.layout().stack.end - 16);
    }
}

#[test]
fn every_register_is_the_one_that_instructions_mean() {
    for target in BOTH {
        for number in (0..target.word_bytes() as u8 * 2).filter(|&number| number != 4) {
            let (rex, modrm) = (if number < 8 { NOP } else { &[0x41] }, 0xc0 | (number % 8));
            // mov eax,reg; movaps xmm0,reg
            let (mut engine, ..) = loaded(target, &[rex, &[0x8b, modrm], rex, &[0x0f, 0x28, modrm], RET]);
            let vector = Datum::from_bits(Type::F32x4, 0x3f80_0001_4000_0002_4040_0003_4080_0004);
            engine.set_register(Reg::int(number), Datum::I32(7));
            engine.set_register(Reg::float(number), vector);
            let [ax, cx] = [0, 1].map(|other| if other == number { 7 } else { 0 });
            assert_eq!(call(&mut engine, ax, cx), RETURNED);
            assert_eq!((eax(&engine), engine.register(XMM0, Type::F32x4)), (7, vector), "{target} {number}");
        }
    }
}

#[test]
fn half_a_register_leaves_the_rest_undefined() {
    let (mut engine, ..) = loaded(Target::X86_64, &[]);
    engine.set_register(AX, Datum::I32(1));
    assert_eq!(engine.register(AX, Type::I32), Datum::I32(1));
    assert_ne!(engine.register(AX, Type::I64), Datum::I64(1));
}

#[test]
fn sse_keeps_denormals_and_raises_nothing() {
    for target in BOTH {
        // divsd xmm0,xmm1
        let (mut engine, ..) = loaded(target, &[&[0xf2, 0x0f, 0x5e, 0xc1], RET]);
        for (x, y) in [(1.0, 3.0), (1.0, 0.0), (f64::MIN_POSITIVE, 3.0), (5e-324, 0.5)] {
            engine.set_register(XMM0, Datum::F64(x));
            engine.set_register(Reg::float(1), Datum::F64(y));
            assert_eq!(call(&mut engine, 0, 0), RETURNED);
            assert_eq!(engine.register(XMM0, Type::F64), Datum::F64(x / y));
            engine.recover();
        }
    }
}

fn x87_depth(engine: &Emulator) -> u64 {
    let [status, tags] = [RegisterX86::FPSW, RegisterX86::FPTAG].map(|id| engine.uc.reg_read(id).unwrap());
    let depth = (0..8).filter(|index| tags >> (2 * index) & 3 != 3).count() as u64;
    assert_eq!((depth + (status >> 11)) % 8, 0, "the top is at the last value pushed");
    depth
}

#[test]
fn cdecl_results_pass_through_the_x87_stack_unchanged() {
    let doubles = [0.0, -0.0, 1.0, -0.1, 5e-324, -1e-310, f64::MIN_POSITIVE, f64::MAX, f64::NEG_INFINITY, f64::NAN];
    let singles = [-0.0, 0.1, 1e-45, f32::MIN, f32::INFINITY, f32::NAN];
    for datum in doubles.map(Datum::F64).into_iter().chain(singles.map(Datum::F32)) {
        let (ty, opcode) = (datum.ty(), if datum.ty() == Type::F64 { 0xdd } else { 0xd9 });
        // fstp [ecx]; fld [ecx]
        let (mut engine, _, heap) = loaded(Target::X86, &[&[opcode, 0x19, opcode, 0x01], RET]);
        engine.set_register(XMM0, datum);
        engine.deliver_result(ty);
        assert_eq!(x87_depth(&engine), 1);
        engine.set_register(XMM0, Datum::F64(7.0));
        assert_eq!(call(&mut engine, 0, heap), RETURNED);
        assert_eq!(engine.load(heap, ty).unwrap().bits(), datum.bits(), "{datum:?}");
        engine.receive_result(ty);
        assert_eq!((engine.register(XMM0, ty).bits(), x87_depth(&engine)), (datum.bits(), 0), "{datum:?}");
    }
}

#[test]
fn other_results_and_errors_leave_the_x87_stack_empty() {
    for (target, ty) in [(Target::X86, Type::F32x4), (Target::X86, Type::I32), (Target::X86_64, Type::F64)] {
        // fld1
        let (mut engine, code, _) = loaded(target, &[&[0xd9, 0xe8], UD2]);
        engine.deliver_result(ty);
        assert_eq!(x87_depth(&engine), 0);
        assert_eq!((call(&mut engine, 0, 0), x87_depth(&engine)), (Stop::Trap { pc: code + 2 }, 1));
        engine.recover();
        assert_eq!(x87_depth(&engine), 0);
    }
}

/// Unicorn never delivers a divide error, so without recovery the second is a double fault and the third a reset.
#[test]
fn every_divide_error_traps_at_its_instruction() {
    for target in BOTH {
        let (mut engine, code, _) = loaded(target, &[DIVIDE, RET]);
        for (x, y) in [(1, 0), (0x8000_0000, 0xffff_ffff)].repeat(3) {
            assert_eq!(call(&mut engine, x, y), Stop::Trap { pc: code + 1 });
            engine.recover();
        }
        assert_eq!((call(&mut engine, 42, 6), eax(&engine)), (RETURNED, 7));
    }
}

#[test]
fn faults_give_the_exact_instruction_and_address() {
    for target in BOTH {
        let (mut engine, code, heap) = loaded(target, &[NOP, LOAD, STORE, RET]);
        let truncated = if target == Target::X86_64 { heap & 0xffff_ffff } else { 4 };
        for address in [0, 0x123, heap + PAGE + 8, 0xdead_beec, 0xffff_fffc, truncated] {
            assert_eq!(call(&mut engine, 0, address), fault(code + 1, MemoryFault::Read(address)));
        }
        assert_eq!(call(&mut engine, 0, heap + PAGE - 2), fault(code + 1, MemoryFault::Read(heap + PAGE)));
        assert_eq!(call(&mut engine, 0, code + 12), fault(code + 3, MemoryFault::Write(code + 12)));
        assert_eq!(call(&mut engine, 0, heap + 1), RETURNED);
        assert_eq!(engine.run(heap), fault(heap, MemoryFault::Execute(heap)));
    }
    let (mut engine, code, heap) = loaded(Target::X86_64, &[LOAD, RET]);
    for address in [1 << 63 | heap, u64::MAX - 7] {
        assert_eq!(call(&mut engine, 0, address), fault(code, MemoryFault::Read(address)));
    }
}

/// Each miss makes Unicorn rewrite the CPU's record of how the flags were last set.
#[test]
fn flags_survive_a_miss_in_the_tlb() {
    for target in BOTH {
        // cmp eax,1; mov [ecx],eax; mov eax,0; adc eax,[ecx+0x1000]
        let instructions = [&[0x83, 0xf8, 0x01], STORE, &[0xb8, 0, 0, 0, 0], &[0x13, 0x81, 0, 0x10, 0, 0], RET];
        for (x, below) in [(0, 1), (1, 0)] {
            let (mut engine, _, heap) = loaded(target, &instructions);
            engine.grow_heap(heap + 2 * PAGE).unwrap();
            assert_eq!((call(&mut engine, x, heap), eax(&engine)), (RETURNED, below));
        }
    }
}

/// A real CPU faults, so only a native run shows that vectors are aligned.
#[test]
fn a_misaligned_vector_goes_unnoticed() {
    // movaps xmm0,[ecx]
    let (mut engine, _, heap) = loaded(Target::X86, &[&[0x0f, 0x28, 0x01], RET]);
    assert_eq!(call(&mut engine, 0, heap + 4), RETURNED);
}

#[test]
fn a_frame_of_any_size_overflows_into_the_gap() {
    for target in BOTH {
        let rex = if target == Target::X86_64 { &[0x48] } else { NOP };
        // sub esp,eax; push eax
        let (mut engine, code, _) = loaded(target, &[rex, &[0x29, 0xc4, 0x50], UD2]);
        assert_eq!(call(&mut engine, 48 << 20, 0), Stop::Trap { pc: code + 4 });
        for size in [64 << 20, 1 << 30, 1 << 31] {
            assert_eq!(call(&mut engine, size, 0), fault(code + 3, Fault::StackOverflow));
        }
    }
}

#[test]
fn counts_are_exact_across_patches_and_faults() {
    for target in BOTH {
        // 1: add [ecx],eax; dec eax; jnz 1b
        let (mut engine, code, heap) = loaded(target, &[&[0x01, 0x01, 0xff, 0xc8, 0x75, 0xfa], RET]);
        call(&mut engine, 10, heap);
        engine.start_counting().unwrap();
        assert_eq!(call(&mut engine, 1000, heap), RETURNED);
        assert_eq!(counts(&engine), [3001, 1001, 1000, 1001]);

        engine.put_code(code, &[0x90, 0x90]);
        call(&mut engine, 1000, heap);
        assert_eq!(counts(&engine), [7002, 1002, 1000, 2002]);

        for (done, last) in (1..).zip([STORE, UD2, &DIVIDE[1..]]) {
            engine.put_code(code + 2, last);
            assert_ne!(call(&mut engine, 1, 0), RETURNED);
            assert_eq!(counts(&engine), [7002 + 2 * done, 1002, 1000, 2002]);
            engine.recover();
        }
    }
}

#[test]
fn long_blocks_are_counted_once() {
    for target in BOTH {
        // The `nop` makes some instructions straddle pages.
        let (mut engine, code, _) = loaded(target, &[NOP, &LOAD.repeat(5000), RET]);
        engine.start_counting().unwrap();
        assert_eq!(call(&mut engine, 0, code), RETURNED);
        assert_eq!(counts(&engine), [5002, 5001, 0, 1]);
    }
}

#[test]
fn a_timeout_stops_an_empty_loop() {
    for target in BOTH {
        // jmp .
        let (mut engine, code, _) = loaded(target, &[&[0xeb, 0xfe]]);
        engine.set_timeout(Some(Duration::from_millis(20))).unwrap();
        assert_eq!(call(&mut engine, 0, 0), fault(code, Fault::Timeout));
    }
}
