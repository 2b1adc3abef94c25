//! Loops of vectors, which `stream` checks once: at any alignment, overlapping, and running off the end of memory.

use ppcjit::target::Cpu;
use ppcjit::wasm::{Error, Trap};
use ppcjit::{OptLevel, Options, Pass, Target};

use super::{config, instantiate};

const END: usize = 1 << 16;
/// Each function takes two addresses and a length.
const LOOPS: &str = r#"(module (memory (export "memory") 1 1)
    (func (export "add") (param $to i32) (param $from i32) (param $length i32) (result i32) (local $at i32)
        (loop
            (v128.store (i32.add (local.get $to) (local.get $at))
                (i16x8.add (v128.load (i32.add (local.get $from) (local.get $at)))
                           (v128.load offset=3 (i32.add (local.get $from) (local.get $at)))))
            (br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $length))))
        (local.get $at))
    (func (export "dot") (param $a i32) (param $b i32) (param $length i32) (result i32) (local $sum v128)
        (loop
            (local.set $sum (i32x4.add (local.get $sum)
                (i32x4.mul (v128.load16x4_s (local.get $a)) (v128.load16x4_s (local.get $b)))))
            (local.set $sum (i32x4.add (local.get $sum)
                (i32x4.mul (v128.load16x4_s offset=8 (local.get $a)) (v128.load16x4_s offset=8 (local.get $b)))))
            (local.set $a (i32.add (local.get $a) (i32.const 16)))
            (local.set $b (i32.add (local.get $b) (i32.const 16)))
            (br_if 0 (local.tee $length (i32.sub (local.get $length) (i32.const 16)))))
        (i32x4.extract_lane 1 (local.get $sum))))"#;

fn targets() -> [Target; 5] {
    let [g4, big, power9] =
        [(Target::PPC32, Cpu::Ppc7450), (Target::PPC64, Cpu::Power8), (Target::PPC64LE, Cpu::Power9)]
            .map(|(target, cpu)| target.with_cpu(cpu).unwrap());
    [g4, Target::PPC64, big, Target::PPC64LE, power9]
}

fn halves(memory: &[u8], at: usize) -> Option<[i16; 8]> {
    let bytes = memory.get(at..at + 16)?;
    Some(std::array::from_fn(|lane| i16::from_le_bytes([bytes[2 * lane], bytes[2 * lane + 1]])))
}

/// What a function does, or `None` where it traps.
fn model(name: &str, memory: &mut [u8], [x, y, length]: [usize; 3]) -> Option<i32> {
    (0..length).step_by(16).try_fold(0_i32, |result, at| {
        if name == "dot" {
            let (a, b) = (halves(memory, x + at)?, halves(memory, y + at)?);
            return Some(
                [1, 5].iter().fold(result, |sum, &lane| sum.wrapping_add(i32::from(a[lane]) * i32::from(b[lane]))),
            );
        }
        let (a, b) = (halves(memory, y + at)?, halves(memory, y + at + 3)?);
        let sums = Vec::from_iter((0..8).flat_map(|lane| a[lane].wrapping_add(b[lane]).to_le_bytes()));
        memory.get_mut(x + at..x + at + 16)?.copy_from_slice(&sums);
        Some(result + 16)
    })
}

#[test]
fn results_stores_and_traps_are_exact() {
    let mut cases = Vec::from_iter((0..=16).flat_map(|skew| [[1024, 2048 + skew, 320], [1024 + skew, 2048, 320]]));
    cases.extend([16, 128, 144, 160].map(|length| [1024, 2051, length]));
    cases.extend([0, 5, 16, 32].map(|behind| [1024, 1024 - behind, 320]));
    for short in [0, 3, 8, 16, 19, 24, 32, 100, 304, 312, 320] {
        cases.extend([[END - 320 + short, 1024, 320], [1024, END - 323 + short, 320], [1024, END - 320 + short, 320]]);
    }
    cases.push([u32::MAX as usize - 63, 1024, 320]);
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = Vec::from_iter((0..END).map(|_| rng.u8(..)));
    for (target, name) in targets().into_iter().flat_map(|target| [(target, "add"), (target, "dot")]) {
        let (mut store, instance) = instantiate(&config(Some(target), OptLevel::O2), LOOPS);
        let memory = instance.get_memory(&store, "memory").unwrap();
        let function = instance.get_typed_func::<(u32, u32, u32), i32>(&store, name).unwrap();
        for &case in &cases {
            let mut expected = noise.clone();
            memory.data_mut(&mut store).copy_from_slice(&noise);
            let result =
                function.call(&mut store, case.map(|number| number as u32).into()).map_err(|error| error.trap());
            let wanted = model(name, &mut expected, case).ok_or(Some(Trap::MemoryOutOfBounds));
            assert_eq!(result, wanted, "{name} of {case:?} on {target:?}");
            assert!(memory.data(&store) == expected, "{name} of {case:?} on {target:?}");
        }
    }
}

#[test]
fn a_load_that_is_in_bounds_is_not_blamed_for_its_neighbour() {
    let offset = |target, level| {
        let (mut store, instance) = instantiate(&config(Some(target), level), LOOPS);
        let dot = instance.get_typed_func::<(u32, u32, u32), i32>(&store, "dot").unwrap();
        let Err(Error::Trap(_, Some(at))) = dot.call(&mut store, (END as u32 - 200, 0, 320)) else { panic!("no trap") };
        at.offset
    };
    for target in targets() {
        assert_eq!(offset(target, OptLevel::O2), offset(target, OptLevel::O0), "{target:?}");
    }
}

#[test]
fn a_long_loop_executes_fewer_instructions() {
    for (target, name) in targets().into_iter().flat_map(|target| [(target, "add"), (target, "dot")]) {
        let [on, off] = [&[][..], &[Pass::Stream]].map(|off| {
            let mut config = config(Some(target), OptLevel::O2);
            let (mut store, instance) =
                instantiate(config.options(Options::default().without(off)).counting(true), LOOPS);
            instance
                .get_typed_func::<(u32, u32, u32), i32>(&store, name)
                .unwrap()
                .call(&mut store, (0, 8193, 4096))
                .unwrap();
            store.stats().executed.unwrap().instructions
        });
        assert!(4 * on < 3 * off, "{name} on {target:?}: {on} and {off}");
    }
}
