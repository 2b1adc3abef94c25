//! One thread runs native code while another installs, links and frees it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{mem, ptr, thread};

use ppcjit::jit::{CodeCache, NativeSpace, Unlinked};
use ppcjit::lir::{Builder, Callee, Datum, Op, Signature, Type};
use ppcjit::{Code, Options, Target, compile};

const ROUNDS: i32 = 300;

fn signature() -> Signature {
    Signature::new(&[Type::I32], Some(Type::I32))
}

fn build(name: &str, body: impl FnOnce(&mut Builder)) -> Code {
    let mut b = Builder::new(name, signature(), Target::X86_64);
    body(&mut b);
    compile(&b.finish().unwrap(), Target::X86_64, &Options::default()).unwrap()
}

fn adder(name: &str, addend: i32) -> Code {
    build(name, |b| {
        let x = b.arg(0);
        let sum = b.binary_imm(Op::Add, x, addend);
        b.ret(sum);
    })
}

static CACHE: Mutex<Option<CodeCache<NativeSpace>>> = Mutex::new(None);
static SERVED: AtomicU32 = AtomicU32::new(0);

extern "C" fn serve(_: usize, key: usize, saved: usize) -> usize {
    let guard = CACHE.lock().unwrap();
    let cache = guard.as_ref().unwrap();
    // SAFETY: the cache asks only for what the handler left on this thread's stack.
    let read = |from: u64, to: &mut [u8]| unsafe { ptr::copy(from as *const u8, to.as_mut_ptr(), to.len()) };
    assert!(matches!(cache.unlinked(key as u64), Some(Unlinked::Exit { .. })));
    assert!(matches!(cache.passed(key as u64, saved as u64, read).unwrap()[..], [Datum::I32(_)]));
    SERVED.fetch_add(1, Ordering::Relaxed);
    cache.address(cache.find("same").unwrap()).unwrap() as usize
}

#[test]
fn one_thread_installs_links_and_frees_while_another_runs() {
    let callback = serve as *const () as u64;
    let mut cache = CodeCache::with_callback(NativeSpace::new().unwrap(), Target::X86_64, callback, 0).unwrap();
    cache.install(adder("same", 0)).unwrap();
    let mut called = cache.install(adder("called", 0)).unwrap();
    let root = build("root", |b| {
        let (callee, x) = (b.declare(Callee::named("called", signature())), b.arg(0));
        let y = b.call(callee, &[x]).unwrap();
        b.exit(1, &[y]);
    });
    let root = cache.install(root).unwrap();
    // SAFETY: it has this signature, and is never freed.
    let entry: extern "C" fn(i32) -> i32 = unsafe { mem::transmute(cache.address(root).unwrap() as usize) };
    let (mut executor, before) = (cache.executor(), cache.used());
    *CACHE.lock().unwrap() = Some(cache);
    let (latest, done) = (AtomicU32::new(0), AtomicBool::new(false));

    thread::scope(|scope| {
        let runner = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                let _running = executor.enter();
                // The callee adds its round to the low half, and the link to the high half. Code in reused space would
                // add to the wrong one, or take the low half back.
                let result = entry(0) as u32;
                assert!(result & 0xffff >= latest.load(Ordering::Relaxed) & 0xffff && result >> 16 <= ROUNDS as u32);
                latest.store(result, Ordering::Relaxed);
            }
        });
        let change = |change: &mut dyn FnMut(&mut CodeCache<NativeSpace>), expected: i32| {
            change(CACHE.lock().unwrap().as_mut().unwrap());
            while latest.load(Ordering::Relaxed) != expected as u32 && !runner.is_finished() {
                thread::yield_now();
            }
        };
        for round in 1..=ROUNDS {
            let mut linked = root;
            let mut link = |cache: &mut CodeCache<_>| {
                let old = mem::replace(&mut called, cache.install(adder("called", round)).unwrap());
                cache.free(old).unwrap();
                linked = cache.install(adder("linked", round << 16)).unwrap();
                cache.link(root.exit(1), linked).unwrap();
            };
            change(&mut link, round << 16 | round);
            change(&mut |cache| cache.free(linked).unwrap(), round);
        }
        done.store(true, Ordering::Relaxed);
    });
    let mut cache = CACHE.lock().unwrap().take().unwrap();
    cache.reclaim();
    assert_eq!(cache.used(), before);
    assert!(SERVED.load(Ordering::Relaxed) >= ROUNDS as u32);
}
