//! A toy interpreter of 256 opcodes whose cases are linked on demand, and pairs of linked fragments. The tests hold
//! these to their limits, and the benchmark prints what they cost.

use ppcjit::jit::{FragmentId, Jit};
use ppcjit::lir::{Access, Builder, Callee, Convention, Datum, Op, Signature, Type, Value};
use ppcjit::runtime::{Memory, Outcome};
use ppcjit::{Options, Target};

pub fn counting(target: Target) -> Jit<'static> {
    let mut jit = Jit::emulated(target).unwrap();
    jit.start_counting().unwrap();
    jit
}

/// The instructions that a call executes.
fn cost(jit: &mut Jit<'_>, id: FragmentId, args: &[Datum]) -> u64 {
    let before = jit.counters().unwrap().instructions;
    assert!(matches!(jit.call(id, args).unwrap(), Outcome::Return(_)));
    jit.counters().unwrap().instructions - before
}

pub fn install_trace<const N: usize>(
    jit: &mut Jit<'_>,
    params: [Type; N],
    build: impl FnOnce(&mut Builder, [Value; N]),
) -> FragmentId {
    let signature = Signature::new(&params, Some(Type::I32)).with_convention(Convention::Trace);
    let mut b = Builder::new("trace", signature, jit.target());
    let args = std::array::from_fn(|index| b.arg(index));
    build(&mut b, args);
    jit.install_function(&b.finish().unwrap(), &Options::default()).unwrap()
}

#[derive(Clone, Copy)]
pub enum Dispatch {
    Table,
    /// One guard for each opcode, whose exit has that number.
    Guards,
}

/// Each opcode makes the accumulator `accumulator * 3 + opcode`.
pub struct Toy {
    pub jit: Jit<'static>,
    /// How often an opcode that had no code has come back to the host.
    pub exits: u32,
    dispatcher: FragmentId,
    cases: [Option<FragmentId>; 256],
}

/// The opcode, the address of the next, the end of the program, and the accumulator.
fn state(target: Target) -> [Type; 4] {
    [Type::I32, Type::pointer(target), Type::pointer(target), Type::I32]
}

impl Toy {
    pub fn new(mut jit: Jit<'static>, dispatch: Dispatch) -> Toy {
        let params = state(jit.target());
        let dispatcher = install_trace(&mut jit, params, |b, state| match dispatch {
            Dispatch::Table => b.exit_table(0, state[0], 256, &state),
            Dispatch::Guards => {
                for opcode in 0..256 {
                    let differs = b.binary_imm(Op::Ne, state[0], opcode);
                    b.guard(differs, |b| b.exit(opcode as u32, &state));
                }
                b.trap();
            }
        });
        Toy { jit, exits: 0, dispatcher, cases: [None; 256] }
    }

    pub fn run(&mut self, program: &[u8]) -> i32 {
        let start = self.jit.allocate(program.len() as u64).unwrap();
        self.jit.write(start, program).unwrap();
        let mut state = self.arguments(program[0], start + 1, start + program.len() as u64).to_vec();
        loop {
            match self.jit.call(self.dispatcher, &state).unwrap() {
                Outcome::Return(Some(Datum::I32(accumulator))) => return accumulator,
                Outcome::Exit { exit, values } => {
                    self.exits += 1;
                    let code = self.compile(values[0].bits() as u8);
                    self.jit.link(exit, code).unwrap();
                    state = values;
                }
                other => panic!("{other:?}"),
            }
        }
    }

    fn compile(&mut self, opcode: u8) -> FragmentId {
        let params = state(self.jit.target());
        let code = install_trace(&mut self.jit, params, |b, [_, pc, end, accumulator]| {
            let tripled = b.binary_imm(Op::Mul, accumulator, 3);
            let accumulator = b.binary_imm(Op::Add, tripled, i32::from(opcode));
            let (more, one) = (b.ne(pc, end), b.address(1));
            b.guard(more, |b| b.ret(accumulator));
            let state = [b.load(Op::Load8U, Type::I32, pc, 0), b.add(pc, one), end, accumulator];
            b.exit(0, &state);
        });
        self.jit.link(code.exit(0), self.dispatcher).unwrap();
        self.cases[usize::from(opcode)] = Some(code);
        code
    }

    fn arguments(&self, opcode: u8, pc: u64, end: u64) -> [Datum; 4] {
        let pointer = |address| Datum::pointer(self.jit.target(), address);
        [i32::from(opcode).into(), pointer(pc), pointer(end), 0.into()]
    }

    /// For each opcode, all of which have run: the instructions from its being in a register to its case's first.
    pub fn dispatch_costs(&mut self) -> Vec<u64> {
        let dispatch = |opcode| {
            let (last, case) = (self.arguments(opcode, 0, 0), self.cases[usize::from(opcode)].unwrap());
            cost(&mut self.jit, self.dispatcher, &last) - cost(&mut self.jit, case, &last)
        };
        (0..=u8::MAX).map(dispatch).collect()
    }
}

/// Every opcode, four times each, out of order.
pub fn program() -> Vec<u8> {
    (0..1024_u32).map(|position| (position * 77 + position / 256) as u8).collect()
}

/// What each of two linked fragments does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Arithmetic,
    Frame,
    FrameAndCall,
}

impl Work {
    pub const ALL: [Work; 3] = [Work::Arithmetic, Work::Frame, Work::FrameAndCall];

    fn build(self, b: &mut Builder, x: Value) -> Value {
        let mut x = b.mul(x, x);
        if self != Work::Arithmetic {
            let slot = b.slot(64);
            b.store(Op::Store, x, slot, Access::at(0).volatile());
        }
        if self == Work::FrameAndCall {
            let negate = b.declare(Callee::named("negate", Signature::new(&[Type::I32], Some(Type::I32))));
            let negated = b.call(negate, &[x]).unwrap();
            x = b.mul(x, negated);
        }
        x
    }

    /// The instructions that two linked fragments execute beyond those of one that does the work of both.
    pub fn link_cost(self, target: Target) -> u64 {
        let mut jit = counting(target);
        let negate = ppcjit::lir::parse(".begin negate(i) i\n x = arg 0\n y = negi x\n reti y\n.end", target).unwrap();
        jit.install_module(&negate, &Options::default()).unwrap();
        let first = install_trace(&mut jit, [Type::I32], |b, [x]| {
            let x = self.build(b, x);
            b.exit(0, &[x]);
        });
        let [second, whole] = [1, 2].map(|times| {
            install_trace(&mut jit, [Type::I32], |b, [x]| {
                let x = (0..times).fold(x, |x, _| self.build(b, x));
                b.ret(x);
            })
        });
        jit.link(first.exit(0), second).unwrap();
        let args = [3.into()];
        assert_eq!(jit.call(first, &args).unwrap(), jit.call(whole, &args).unwrap());
        cost(&mut jit, first, &args) - cost(&mut jit, whole, &args)
    }
}

/// How many bytes deeper the stack is after `laps` of two linked fragments with frames, than after none.
pub fn stack_growth(mut jit: Jit<'_>, laps: i32) -> i32 {
    let is_wide = Type::pointer(jit.target()) == Type::I64;
    let [first, second] = [64, 4000].map(|frame_bytes| {
        install_trace(&mut jit, [Type::I32], |b, [left]| {
            let slot = b.slot(frame_bytes);
            b.store(Op::Store, left, slot, Access::at(0).volatile());
            b.guard(left, |b| {
                let depth = if is_wide { b.unary(Op::ToI32, slot) } else { slot };
                b.ret(depth);
            });
            let fewer = b.binary_imm(Op::Sub, left, 1);
            b.exit(0, &[fewer]);
        })
    });
    jit.link(first.exit(0), second).unwrap();
    jit.link(second.exit(0), first).unwrap();
    let [before, after] = [0, 2 * laps].map(|links| jit.call_typed::<i32>(first, links).unwrap());
    before.wrapping_sub(after)
}
