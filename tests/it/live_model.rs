//! Random changes to a code cache, also while its code is on the stack, against a model that has no addresses.
//!
//! Every function is `(sum, fuel) -> sum`. It mixes its salt into the sum, may call a name or a global, and leaves by
//! a way that the sum chooses. A new kind of change is an arm of [`World::change`].

use std::collections::HashMap;

use fastrand::Rng;
use ppcjit::jit::{CodeCache, Executor, Exit, FragmentId, InstallError, Unlinked};
use ppcjit::lir::{Builder, Callee, Case, Convention, Datum, Op, Signature, Type};
use ppcjit::runtime::Fault;
use ppcjit::target::Arch;
use ppcjit::{Code, Options, Pass, Target, compile};

use crate::board::{Board, Stop, passed};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// Each exit is taken if these bits of the sum are clear. Two sites share a number.
const GUARDS: [(i32, u32); 3] = [(0x3, 1), (0xc, 2), (0x180, 1)];
const LIMIT: u64 = 4 << 10;
const TABLE: u32 = 3;
const CASES: u32 = 5;
/// Within a conditional branch's reach of the first, past that, and past any branch's on PowerPC.
const REGIONS: [u64; 5] = [4 << 10, 16 << 10, 64 << 10, 33 << 20, 70 << 20];

/// A function, which stays in the model when it is freed.
struct Node {
    name: &'static str,
    salt: i32,
    calls: Option<&'static str>,
    /// Whether that name is a global's.
    is_lazy: bool,
    callee: Option<FragmentId>,
}

#[derive(Default)]
struct Model {
    nodes: HashMap<FragmentId, Node>,
    live: Vec<FragmentId>,
    freed: Vec<FragmentId>,
    names: HashMap<&'static str, FragmentId>,
    globals: HashMap<&'static str, FragmentId>,
    links: HashMap<Exit, FragmentId>,
    /// The functions that are in a call, with their fuel.
    stack: Vec<(FragmentId, i32)>,
}

/// Why a run stopped. After an exit or a call it goes on as if that had returned the sum.
#[derive(Debug, PartialEq)]
enum Event {
    Returned(i32),
    Exit(Exit, [i32; 2]),
    Call(String, [i32; 2]),
}

enum State {
    Entering(FragmentId, i32),
    Leaving(FragmentId, i32),
    Returning,
}

impl Model {
    fn bind_calls(&mut self) {
        for node in self.nodes.values_mut().filter(|node| node.callee.is_none()) {
            node.callee = node.calls.and_then(|name| self.names.get(name).copied());
        }
    }

    fn install(&mut self, id: FragmentId, node: Node) {
        self.names.insert(node.name, id);
        self.live.push(id);
        assert!(self.nodes.insert(id, node).is_none(), "{id} was given out before");
        self.bind_calls();
    }

    fn free(&mut self, ids: &[FragmentId]) {
        self.freed.extend(self.live.extract_if(.., |id| ids.contains(id)));
        self.names.retain(|_, id| !ids.contains(id));
        self.globals.retain(|_, id| !ids.contains(id));
        self.links.retain(|_, id| !ids.contains(id));
        for (id, node) in &mut self.nodes {
            node.callee.take_if(|callee| callee != id && ids.contains(callee));
        }
        self.bind_calls();
    }

    fn run(&mut self, mut state: State, mut sum: i32) -> Event {
        loop {
            state = match state {
                State::Entering(id, fuel) => {
                    let (node, fuel) = (&self.nodes[&id], fuel - 1);
                    sum = sum.wrapping_mul(31).wrapping_add(node.salt);
                    match node.calls {
                        _ if fuel < 0 => State::Returning,
                        None => State::Leaving(id, fuel),
                        Some(name) => {
                            self.stack.push((id, fuel));
                            let callee = if node.is_lazy { self.globals.get(name).copied() } else { node.callee };
                            let Some(callee) = callee else { return Event::Call(name.into(), [sum, fuel >> 1]) };
                            State::Entering(callee, fuel >> 1)
                        }
                    }
                }
                State::Leaving(id, fuel) => {
                    let index = (sum >> 4 & 7) as u32;
                    let exit = match GUARDS.iter().find(|(bits, _)| sum & bits == 0) {
                        Some(&(_, number)) => id.exit(number),
                        None => {
                            id.exit(TABLE).with_case(if index < CASES { Case::Index(index) } else { Case::Default })
                        }
                    };
                    let Some(&to) = self.links.get(&exit) else { return Event::Exit(exit, [sum, fuel]) };
                    State::Entering(to, fuel)
                }
                State::Returning => match self.stack.pop() {
                    Some((id, fuel)) => State::Leaving(id, fuel),
                    None => return Event::Returned(sum),
                },
            }
        }
    }
}

struct World {
    rng: Rng,
    target: Target,
    signature: Signature,
    cache: CodeCache<Board>,
    model: Model,
    /// A C function that calls its first argument with the other two.
    enter: u64,
    /// It returns the sum.
    give_up: u64,
    /// How often each thing happened, to show that the test reaches it.
    seen: HashMap<&'static str, u32>,
}

impl World {
    fn new(target: Target, convention: Convention, shared: bool, seed: u64) -> World {
        let signature = Signature::new(&[Type::I32; 2], Some(Type::I32)).with_convention(convention);
        let mut cache = Board::cache(target, shared);
        let mut install = |b: Builder| {
            let id = cache.install(compile(&b.finish().unwrap(), target, &Options::default()).unwrap()).unwrap();
            cache.address(id).unwrap()
        };
        let params = [Type::pointer(target), Type::I32, Type::I32];
        let mut b = Builder::new("enter", Signature::new(&params, Some(Type::I32)), target);
        let (callee, args) = (b.declare(Callee::indirect(signature.clone())), [0, 1, 2].map(|index| b.arg(index)));
        let result = b.call(callee, &args);
        b.ret(result);
        let enter = install(b);
        let mut b = Builder::new("give_up", signature.clone(), target);
        let sum = b.arg(0);
        b.ret(sum);
        let give_up = install(b);
        cache.set_limit(LIMIT);
        let (rng, model, seen) = (Rng::with_seed(seed), Model::default(), HashMap::new());
        World { rng, target, signature, cache, model, enter, give_up, seen }
    }

    fn saw(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    fn compile(&mut self, node: &Node) -> Code {
        let mut b = Builder::new(node.name, self.signature.clone(), self.target);
        let (sum, fuel) = (b.arg(0), b.arg(1));
        let (scaled, fuel) = (b.binary_imm(Op::Mul, sum, 31), b.binary_imm(Op::Sub, fuel, 1));
        let mut sum = b.binary_imm(Op::Add, scaled, node.salt);
        let has_fuel = b.binary_imm(Op::Ge, fuel, 0);
        b.guard(has_fuel, |b| b.ret(sum));
        if let Some(name) = node.calls {
            let two = b.constant(2);
            let half = b.binary(Op::Div, fuel, two);
            // A call through a global may pass an argument too many.
            let args = &[sum, half, two][..if node.is_lazy { self.rng.usize(2..4) } else { 2 }];
            let called = Signature::new(&[Type::I32; 3][..args.len()], Some(Type::I32))
                .with_convention(self.signature.convention());
            let callee =
                b.declare(if node.is_lazy { Callee::global(name, called) } else { Callee::named(name, called) });
            sum = b.call(callee, args).unwrap();
        }
        for (bits, number) in GUARDS {
            let set = b.binary_imm(Op::And, sum, bits);
            b.guard(set, |b| b.exit(number, &[sum, fuel]));
        }
        let field = b.binary_imm(Op::And, sum, 7 << 4);
        let index = b.binary_imm(Op::Div, field, 16);
        b.exit_table(TABLE, index, CASES, &[sum, fuel]);
        let off: &[Pass] = if self.rng.u8(..8) == 0 { &[Pass::ShortBranch] } else { &[] };
        compile(&b.finish().unwrap(), self.target, &Options::default().without(off)).unwrap()
    }

    fn install(&mut self) {
        let (name, calls) = (NAMES[self.rng.usize(..NAMES.len())], NAMES.get(self.rng.usize(..2 * NAMES.len())));
        let node = Node {
            name,
            salt: self.rng.i32(..) >> self.rng.u32(..32),
            calls: calls.copied(),
            is_lazy: self.rng.bool(),
            callee: None,
        };
        let code = self.compile(&node);
        let installed = match REGIONS.get(self.rng.usize(..=REGIONS.len())) {
            Some(region) => self.cache.install_at(code, region + 16 * self.rng.u64(..128)),
            None => self.cache.install(code),
        };
        match installed {
            Ok(id) => self.model.install(id, node),
            Err(InstallError::Full(_)) => self.saw("a full cache"),
            Err(error) => assert!(matches!(error, InstallError::BadPlace { .. }), "{error}"),
        }
    }

    /// A function that is usually live, if there has been any.
    fn pick(&mut self) -> Option<FragmentId> {
        let among = if self.rng.u8(..16) == 0 { &self.model.freed } else { &self.model.live };
        self.rng.choice(among).copied()
    }

    fn pick_exit(&mut self) -> Option<Exit> {
        let id = self.pick()?;
        Some(match self.rng.u32(..CASES + 5) {
            case @ ..CASES => id.exit(TABLE).with_case(Case::Index(case)),
            CASES => id.exit(TABLE).with_case(Case::Default),
            other => id.exit(1 + other % 2),
        })
    }

    /// Checks that an operation on `ids` failed just if one is stale, and says whether it worked.
    fn worked(&mut self, result: Result<(), InstallError>, ids: &[FragmentId]) -> bool {
        let stale = ids.iter().find(|id| !self.model.live.contains(id));
        assert_eq!(result, stale.map_or(Ok(()), |&id| Err(InstallError::UnknownFragment(id))));
        stale.inspect(|_| self.saw("a stale handle")).is_none()
    }

    fn link(&mut self, exit: Exit) -> Option<()> {
        let to = self.pick()?;
        let result = self.cache.link(exit, to);
        if self.worked(result, &[exit.fragment, to]) {
            self.model.links.insert(exit, to);
            self.saw(match self.cache.address(exit.fragment)?.abs_diff(self.cache.address(to)?) {
                ..0x8000 => "a near link",
                0x8000..0x200_0000 => "a link over 32 KiB",
                _ => "a link over 32 MiB",
            });
        }
        Some(())
    }

    fn put(&mut self) -> Option<()> {
        let (name, id) = (NAMES[self.rng.usize(..NAMES.len())], self.pick()?);
        let address = self.cache.address(id);
        self.cache.put_global(name, address.unwrap_or(1));
        match address {
            Some(_) => self.model.globals.insert(name, id),
            None => self.model.globals.remove(name),
        };
        if self.rng.u8(..32) == 0 {
            self.cache.set_patching(self.rng.u8(..4) != 0);
        }
        Some(())
    }

    /// Goes on through each call of a global that holds a function.
    fn link_globals(&mut self, mut stop: Stop) -> Stop {
        while let Stop::Callback { key, .. } = stop
            && let Some(Unlinked::Global { .. }) = self.cache.unlinked(key)
        {
            let entry = match self.cache.link_global(key) {
                Err(Fault::NotAFunction(_)) => break,
                Err(Fault::CacheFull(_)) => {
                    self.cache.set_limit(u64::MAX);
                    let entry = self.cache.link_global(key);
                    self.cache.set_limit(LIMIT);
                    entry
                }
                entry => entry,
            };
            self.saw("a lazy call");
            stop = self.cache.space_mut().go_on(entry.unwrap());
        }
        stop
    }

    fn change(&mut self) -> Option<()> {
        match self.rng.u8(..24) {
            ..4 => self.install(),
            4..17 => self.pick_exit().and_then(|exit| self.link(exit))?,
            17..19 => {
                let exit = self.pick_exit()?;
                let result = self.cache.unlink(exit);
                if self.worked(result, &[exit.fragment]) {
                    self.model.links.remove(&exit);
                }
            }
            19..23 => self.put()?,
            _ => {
                let ids = (0..self.rng.u8(1..4)).map(|_| self.pick()).collect::<Option<Vec<_>>>()?;
                let result = self.cache.free_all(&ids);
                if self.worked(result, &ids) {
                    self.model.free(&ids);
                    if self.model.stack.iter().any(|(id, _)| ids.contains(id)) {
                        self.saw("a free of running code");
                    }
                }
            }
        }
        Some(())
    }

    fn event(&self, stop: Stop) -> Event {
        let (key, saved) = match stop {
            Stop::Returned(sum) => return Event::Returned(sum),
            Stop::Callback { key, saved } => (key, saved),
        };
        let [Datum::I32(sum), Datum::I32(fuel), ..] = passed(&self.cache, key, saved)[..] else {
            panic!("wrong types")
        };
        match self.cache.unlinked(key) {
            Some(Unlinked::Exit { exit, .. }) => Event::Exit(exit, [sum, fuel]),
            Some(Unlinked::Call { name, .. } | Unlinked::Global { name, .. }) => Event::Call(name.into(), [sum, fuel]),
            other => panic!("{other:?}"),
        }
    }

    /// Runs a function on both sides, and makes changes each time that it stops.
    fn run(&mut self, executor: &mut Executor) -> Option<()> {
        let _running = executor.enter();
        let (id, sum, fuel) = (self.pick()?, self.rng.i32(..), self.rng.i32(0..20));
        let args = [self.cache.address(id)?, sum as u32 as u64, fuel as u64];
        let mut stop = self.cache.space_mut().call(self.enter, args);
        let mut expected = self.model.run(State::Entering(id, fuel), sum);
        loop {
            stop = self.link_globals(stop);
            assert_eq!(self.event(stop), expected);
            let (Event::Exit(_, [sum, _]) | Event::Call(_, [sum, _])) = expected else { return Some(()) };
            match expected {
                Event::Exit(exit, _) if self.rng.bool() => _ = self.link(exit),
                Event::Call(..) => self.saw("a call of nothing"),
                _ => {}
            }
            (0..self.rng.u8(..3)).for_each(|_| _ = self.change());
            stop = self.cache.space_mut().go_on(self.give_up);
            expected = self.model.run(State::Returning, sum);
        }
    }

    fn play(&mut self) {
        let (mut executor, empty) = (self.cache.executor(), self.cache.used());
        for _ in 0..200 {
            self.change();
            self.run(&mut executor);
            for name in NAMES {
                assert_eq!(self.cache.find(name), self.model.names.get(name).copied());
            }
        }
        self.cache.free_all(&self.model.live).unwrap();
        assert_eq!(self.cache.used(), empty);
    }
}

fn agrees_with_the_model(arch: Arch) {
    let mut seen = HashMap::new();
    for seed in 0..24 {
        let (convention, shared) = (if seed % 2 == 0 { Convention::C } else { Convention::Trace }, seed % 4 < 2);
        println!("seed {seed}");
        let mut world = World::new(Target::new(arch), convention, shared, seed);
        world.play();
        world.seen.into_iter().for_each(|(what, count)| *seen.entry(what).or_insert(0) += count);
    }
    assert!(seen.len() >= 8 && seen.values().all(|&count| count >= 10), "{seen:?}");
}

#[test]
fn ppc32_agrees_with_the_model() {
    agrees_with_the_model(Arch::Ppc32);
}

#[test]
fn x86_agrees_with_the_model() {
    agrees_with_the_model(Arch::X86);
}

#[test]
fn x86_64_agrees_with_the_model() {
    agrees_with_the_model(Arch::X86_64);
}
