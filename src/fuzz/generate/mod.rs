//! Writes random programs that end, and that observe nothing which LIR leaves open.
//!
//! Nothing is known about a value in scope: it may be any NaN, or zero. An instruction that needs more of an operand
//! makes sure of it on the spot, within its own [`Part`]. That is what lets the shrinker put any value for any other.
//!
//! To add a kind of statement, write a method and give it a row in [`STATEMENTS`].

/// Writes a line.
macro_rules! line {
    ($g:expr, $($format:tt)*) => {{
        let line = alloc::format!($($format)*);
        $g.program.lines.push(line);
    }};
}

/// Writes an instruction, and gives the name of its result.
macro_rules! def {
    ($g:expr, $($format:tt)*) => {{
        let name = $g.name();
        let line = alloc::format!("{name} = {}", format_args!($($format)*));
        $g.program.lines.push(line);
        name
    }};
}

mod arithmetic;
mod bodies;
mod calls;
mod checks;
mod conditions;
mod constants;
mod driver;
mod edges;
mod effects;
mod flow;
mod idioms;
mod loops;
mod machine;
mod memory;
mod scope;
mod streams;
mod vectors;

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use fastrand::Rng;

use self::calls::Fragment;
use self::scope::Body;
use super::program::{Name, Part, Program};
use super::script;
use crate::Target;
use crate::lir::{self, Op, Type};

type Statement = fn(&mut Generator<'_>);

/// Each kind of statement, its usual weight, and whether it holds others.
const STATEMENTS: &[(Statement, u32, bool)] = &[
    (|g| g.any_operation(), 40, false),
    (|g| g.chain(), 12, false),
    (|g| g.idiom(), 8, false),
    (|g| g.use_comparison(), 10, false),
    (|g| g.carry_chain(), 3, false),
    (|g| g.in_rounding_mode(), 3, false),
    (|g| g.repeat(), 5, false),
    (|g| g.one_form_often(), 1, false),
    (|g| g.oddity(), 1, false),
    (|g| g.any_load(), 8, false),
    (|g| g.any_store(), 10, false),
    (|g| g.atomic(), 3, false),
    (|g| g.overlap(), 4, false),
    (|g| g.update_variable(), 10, false),
    (|g| g.permute_variables(), 2, false),
    (|g| g.array_access(), 6, false),
    (|g| g.guard(), 3, false),
    (|g| g.check(), 2, false),
    (|g| g.overflow(), 3, false),
    (|g| g.escape(), 3, false),
    (|g| g.call(), 6, false),
    (|g| g.call_builtin(), 2, false),
    (|g| g.call_with_effects(), 6, false),
    (|g| g.recurse(), 3, false),
    (|g| g.several_results(), 2, false),
    (|g| g.pinned_register(), 4, false),
    (|g| g.patchable_constant(), 3, false),
    (|g| g.attempt(), 3, false),
    (|g| g.diamond(), 4, false),
    (|g| g.cold_guard(), 3, true),
    (|g| g.join(), 3, true),
    (|g| g.early_leave(), 1, true),
    (|g| g.conditional(), 5, true),
    (|g| g.switch(), 1, true),
    (|g| g.counted_loop(), 5, true),
    (|g| g.array_loop(), 5, true),
    (|g| g.stream_loop(), 3, true),
    (|g| g.trace_loop(), 4, true),
    (|g| g.calling_loop(), 2, true),
    (|g| g.flag(), 6, true),
    (|g| g.tangle(), 2, true),
    (|g| g.crowd(), 1, true),
    (|g| g.state_machine(), 2, true),
    (|g| g.gather_loop(), 3, true),
    (|g| g.neighbours(), 2, true),
    (|g| g.twins(), 2, true),
    (|g| g.bounded_number(), 2, false),
];

/// What programs for one target may say.
pub(super) struct Vocabulary {
    target: Target,
    mnemonics: BTreeSet<String>,
    /// The operations that only compute a value.
    operations: Vec<(Op, Type)>,
}

impl Vocabulary {
    pub fn new(target: Target) -> Vocabulary {
        let mnemonics = BTreeSet::from_iter(lir::mnemonics(target));
        let mut operations = Vec::new();
        for &op in Op::ALL.iter().filter(|op| arithmetic::computes(op.shape())) {
            let forms = op.forms().iter().filter(|(_, mnemonic)| mnemonics.contains(*mnemonic));
            operations.extend(forms.map(|&(ty, _)| (op, ty)));
        }
        Vocabulary { target, mnemonics, operations }
    }

    /// Whether a seed gives the same program in both.
    pub fn is_like(&self, other: &Vocabulary) -> bool {
        (self.target.word_bytes(), self.passes_in_registers())
            == (other.target.word_bytes(), other.passes_in_registers())
    }

    fn passes_in_registers(&self) -> bool {
        lir::Convention::C.integer_registers(self.target) > 0
    }
}

struct Generator<'a> {
    vocabulary: &'a Vocabulary,
    rng: Rng,
    program: Program,
    /// Whether it writes a script, and so may use all of the builder.
    is_script: bool,
    has_accessors: bool,
    has_pins: bool,
    /// The types that the fragment with several results takes, if there is one.
    reversed: Vec<Type>,
    pointer: Type,
    /// The widest integer type that this program favours.
    widest: Type,
    names: u32,
    /// Each program leaves out some types and statements and favours others, so that rare meetings happen.
    types: Vec<Type>,
    weights: Vec<u32>,
    /// Inputs and constants are often near these, so that comparisons meet their boundaries.
    palette: [i64; 3],
    /// Those that are finished, which later ones may call and link to.
    fragments: Vec<Fragment>,
    /// The bytes of the arena that have been given to one use each.
    reserved: i32,
    body: Body,
}

pub(super) fn program(vocabulary: &Vocabulary, is_script: bool, mut rng: Rng) -> Program {
    let pointer = Type::pointer(vocabulary.target);
    let mut types = Vec::from([Type::I32, Type::I32, pointer, pointer]);
    // Half the programs for a 32-bit target keep to words, as most of its real ones do.
    let widest = if rng.bool() { Type::I64 } else { pointer };
    if widest != pointer {
        types.extend([widest; 4].iter().take(rng.usize(1..=4)));
    }
    for (ty, one_in) in [(Type::F64, 2), (Type::F32, 3), (Type::F32x4, 6), (Type::V128, 2)] {
        if rng.u8(..one_in) == 0 {
            types.extend([ty; 6].iter().take(rng.usize(1..=6)));
        }
    }
    let weights = STATEMENTS.iter().map(|&(_, weight, _)| weight * [0, 1, 1, 1, 4][rng.usize(..5)]).collect();
    let mut g = Generator {
        vocabulary,
        is_script,
        has_accessors: is_script && rng.bool(),
        has_pins: is_script && rng.u8(..3) == 0,
        reversed: Vec::new(),
        rng,
        program: Program::default(),
        pointer,
        widest,
        names: 0,
        types,
        weights,
        palette: [0; 3],
        fragments: Vec::new(),
        reserved: memory::RESERVED.start,
        body: Body::default(),
    };
    g.palette = [Type::I32, Type::I32, widest].map(|ty| g.edge_integer(ty));
    g.program.lines.extend(is_script.then(|| script::HEADING.into()));
    g.fragments();
    g.main();
    g.program
}

impl Generator<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn integer_type(&mut self) -> Type {
        self.pick(&[Type::I32, self.widest])
    }

    fn number(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn name(&mut self) -> Name {
        Name(self.number())
    }

    /// The letter for `ty` in an opcode that also has a pointer form.
    fn suffix(&mut self, ty: Type) -> &'static str {
        if ty == self.pointer && self.one_in(6) { "p" } else { ty.name() }
    }

    /// One of the spellings of an opcode.
    fn spell(&mut self, op: Op, ty: Type) -> &str {
        let mnemonic = op.mnemonic(ty).expect("the operation takes the type");
        let has_both = op.mnemonic(Type::I32).and(op.mnemonic(Type::I64)).is_some();
        let stem = mnemonic.strip_suffix(ty.name()).filter(|_| has_both && self.suffix(ty) == "p");
        stem.and_then(|stem| self.vocabulary.mnemonics.get(&[stem, "p"].concat())).map_or(mnemonic, String::as_str)
    }

    fn unary(&mut self, op: Op, ty: Type, x: Name) -> Name {
        def!(self, "{} {x}", self.spell(op, ty))
    }

    fn binary(&mut self, op: Op, ty: Type, x: Name, y: Name) -> Name {
        if ty == Type::V128 {
            let mnemonic = op.mnemonic(Type::I32).and_then(|mnemonic| mnemonic.strip_suffix('i'));
            let sign = if op == Op::Max { "_s" } else { "" };
            return def!(self, "i32x4.{}{sign} {x} {y}", mnemonic.expect("it is arithmetic"));
        }
        def!(self, "{} {x} {y}", self.spell(op, ty))
    }

    /// Arithmetic or a comparison with a constant.
    fn with(&mut self, op: Op, ty: Type, x: Name, y: i64) -> Name {
        let y = self.integer(if op.shape() == lir::Shape::Shift { Type::I32 } else { ty }, y);
        self.binary(op, ty, x, y)
    }

    /// Writes lines that the shrinker may remove together.
    fn part<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (start, result) = (self.program.lines.len(), write(self));
        self.program.parts.push(Part { lines: start..self.program.lines.len(), result: None });
        result
    }

    /// Writes lines whose result the shrinker may replace.
    fn compute(&mut self, ty: Type, write: impl FnOnce(&mut Self) -> Name) -> Name {
        let (start, result) = (self.program.lines.len(), write(self));
        self.program.parts.push(Part { lines: start..self.program.lines.len(), result: Some((result, ty)) });
        self.program.data.insert(result, ty);
        result
    }

    fn statement(&mut self) {
        let may_nest = self.body.has_room_to_nest();
        let weight = |index: usize| if STATEMENTS[index].2 && !may_nest { 0 } else { self.weights[index].max(1) };
        let mut choice = self.rng.u32(..(0..STATEMENTS.len()).map(weight).sum::<u32>());
        let mut index = 0;
        while let Some(rest) = choice.checked_sub(weight(index)) {
            (choice, index) = (rest, index + 1);
        }
        self.body.count_statement();
        self.part(STATEMENTS[index].0);
    }
}
