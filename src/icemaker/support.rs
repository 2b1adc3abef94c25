/// What an operand's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code)]
pub enum Kind {
    /// A register's number.
    Register,
    /// A run of registers: the first in the low 16 bits, and how many in the high 16.
    Registers,
    /// Whatever the VM likes.
    Immediate,
    /// The index of an instruction that may come next.
    Label,
    /// How many of the instructions that follow may come next.
    Table,
}

/// An opcode's row in the instruction table.
#[derive(Debug)]
#[allow(dead_code, missing_docs)]
pub struct Info {
    pub name: &'static str,
    pub result: Type,
    pub operands: &'static [Type],
    pub cost: u32,
    /// Whether it never goes on to the next instruction.
    pub ends: bool,
    /// Whether it may go to an exception handler, without writing its result.
    pub throws: bool,
}

#[derive(Clone, Copy)]
struct Route {
    cost: u32,
    /// The type after the first conversion, and its instruction if it needs one.
    first: Option<(Type, Option<Opcode>)>,
}

fn route(from: Type, to: Type, may_coerce: bool) -> Option<Route> {
    (if may_coerce { COERCING_ROUTES } else { EXACT_ROUTES })[from as usize][to as usize]
}

/// An operand, as a compiler knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Operand {
    pub ty: Type,
    pub bits: u32,
}

impl Type {
    /// What the bits of such an operand stand for.
    pub fn kind(self) -> Kind {
        KINDS[self as usize]
    }

    /// The operand of this type with these bits.
    pub const fn of(self, bits: u32) -> Operand {
        Operand { ty: self, bits }
    }
}

impl Opcode {
    /// Its row in the instruction table.
    pub fn info(self) -> &'static Info {
        &OPCODES[self as usize]
    }
}

impl Operation {
    /// The variant that costs least on `operands`, with its conversions. Of equals, it is the one declared first.
    pub fn select(self, operands: &[Operand], with_overloads: bool) -> Option<Opcode> {
        let variants = VARIANTS[self as usize];
        let price = |&opcode: &Opcode| {
            let (info, pairs) = (opcode.info(), operands.iter().zip(opcode.info().operands));
            let conversions = pairs.map(|(given, &wanted)| Some(route(given.ty, wanted, opcode == variants[0])?.cost));
            let cost = info.cost + conversions.sum::<Option<u32>>()?;
            (info.operands.len() == operands.len()).then_some((cost, opcode))
        };
        let candidates = if with_overloads { variants } else { &variants[..1] };
        candidates.iter().filter_map(price).min_by_key(|&(cost, _)| cost).map(|(_, opcode)| opcode)
    }
}

/// One instruction. Its result's register, if it has one, comes before its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Instruction {
    pub opcode: Opcode,
    pub operands: [u32; WIDTH],
}

#[allow(dead_code)]
impl Instruction {
    fn new(opcode: Opcode, mut bits: impl Iterator<Item = u32>) -> Instruction {
        Instruction { opcode, operands: [(); WIDTH].map(|()| bits.next().unwrap_or(0)) }
    }

    /// The register that it writes.
    pub fn result(&self) -> Option<u32> {
        self.operands.first().copied().filter(|_| self.opcode.info().result != Type::Void)
    }

    /// What it is given.
    pub fn inputs(&self) -> impl Iterator<Item = Operand> {
        let bits = self.operands.into_iter().skip(self.result().iter().len());
        self.opcode.info().operands.iter().zip(bits).map(|(ty, bits)| ty.of(bits))
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = u32> {
        self.inputs().flat_map(|Operand { ty, bits }| match ty.kind() {
            Kind::Register => bits..bits + 1,
            Kind::Registers => bits & 0xffff..(bits & 0xffff) + (bits >> 16),
            _ => 0..0,
        })
    }

    /// What may follow it if it is at `index`, apart from exception handlers.
    pub fn successors(&self, index: u32) -> impl Iterator<Item = u32> {
        let jumps = self.inputs().flat_map(move |Operand { ty, bits }| match ty.kind() {
            Kind::Label => bits..bits + 1,
            Kind::Table => index + 1..index + 1 + bits,
            _ => 0..0,
        });
        jumps.chain((!self.opcode.info().ends).then_some(index + 1))
    }

    /// Replaces each of its labels.
    pub fn relabel(&mut self, new: impl Fn(u32) -> u32) {
        let first = self.result().iter().len();
        for (ty, bits) in self.opcode.info().operands.iter().zip(&mut self.operands[first..]) {
            if ty.kind() == Kind::Label {
                *bits = new(*bits);
            }
        }
    }

    /// It as text, with each immediate as `show` gives it.
    pub fn disassemble(&self, show: impl Fn(Operand) -> String) -> String {
        let operands = Vec::from_iter(self.inputs().map(|operand| match (operand.ty.kind(), operand.bits) {
            (Kind::Register, bits) => format!("r{bits}"),
            (Kind::Registers, bits) => format!("r{}..r{}", bits & 0xffff, (bits & 0xffff) + (bits >> 16)),
            (Kind::Label, bits) => format!("@{bits}"),
            (Kind::Table, bits) => format!("next {bits}"),
            (Kind::Immediate, _) => show(operand),
        }));
        let result = self.result().map_or(String::new(), |register| format!("r{register} = "));
        format!("{result}{} {}", self.opcode.info().name, operands.join(", ")).trim_end().into()
    }
}

/// What a bytecode compiler supplies, and what it gets in return.
#[allow(dead_code)]
pub trait Assembler {
    /// A register that holds nothing yet.
    fn temporary(&mut self) -> u32;

    /// Appends an instruction.
    fn push(&mut self, instruction: Instruction);

    /// Whether anything but an operation's `impl` may be selected.
    fn uses_overloads(&self) -> bool {
        true
    }

    /// Appends the cheapest variant of `operation`, after conversions of its operands from left to right, and gives its
    /// result. That goes in the register `into`, or else a temporary. Gives `None` if no variant takes such operands.
    fn emit(&mut self, operation: Operation, operands: &[Operand], into: Option<u32>) -> Option<Operand> {
        let opcode = operation.select(operands, self.uses_overloads())?;
        let (info, may_coerce) = (opcode.info(), opcode == VARIANTS[operation as usize][0]);
        let convert = |(&given, &wanted)| Some(self.convert(given, wanted, may_coerce, None)?.bits);
        let operands = operands.iter().zip(info.operands).map(convert).collect::<Option<Vec<_>>>()?;
        let result = (info.result != Type::Void).then(|| into.unwrap_or_else(|| self.temporary()));
        self.push(Instruction::new(opcode, result.into_iter().chain(operands)));
        Some(info.result.of(result.unwrap_or(0)))
    }

    /// Converts `operand` the cheapest way, if there is one. Any instructions write `into`, or else a temporary.
    fn convert(&mut self, mut operand: Operand, to: Type, may_coerce: bool, mut into: Option<u32>) -> Option<Operand> {
        while let Some((next, opcode)) = route(operand.ty, to, may_coerce)?.first {
            if let Some(opcode) = opcode {
                let result = *into.get_or_insert_with(|| self.temporary());
                self.push(Instruction::new(opcode, [result, operand.bits].into_iter()));
                operand.bits = result;
            }
            operand.ty = next;
        }
        Some(operand)
    }
}

/// For each instruction, the registers that it or a later one may read before they are written.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    words: usize,
    bits: Vec<u64>,
}

#[allow(dead_code)]
impl Liveness {
    /// Analyses `code`, whose labels are indices in it. `handler` says where an instruction goes if it throws.
    pub fn new(code: &[Instruction], registers: u32, handler: impl Fn(u32) -> Option<u32>) -> Liveness {
        let words = (registers as usize).div_ceil(64);
        let mut liveness = Liveness { words, bits: vec![0; words * code.len()] };
        let (mut live, mut changed) = (vec![0; words], true);
        while std::mem::take(&mut changed) {
            for (index, instruction) in (0..code.len() as u32).zip(code).rev() {
                let join = |live: &mut [u64], next| live.iter_mut().zip(liveness.row(next)).for_each(|(a, b)| *a |= b);
                live.fill(0);
                instruction.successors(index).for_each(|next| join(&mut live, next));
                if let Some(register) = instruction.result() {
                    live[register as usize / 64] &= !(1 << (register % 64));
                }
                if let Some(handler) = handler(index).filter(|_| instruction.opcode.info().throws) {
                    join(&mut live, handler);
                }
                instruction.reads().for_each(|register| live[register as usize / 64] |= 1 << (register % 64));
                changed |= live != liveness.row(index);
                liveness.bits[index as usize * words..][..words].copy_from_slice(&live);
            }
        }
        liveness
    }

    fn row(&self, index: u32) -> &[u64] {
        self.bits.get(index as usize * self.words..(index as usize + 1) * self.words).unwrap_or(&[])
    }

    /// Whether `register` is live just before the instruction at `index`.
    pub fn is_live(&self, index: u32, register: u32) -> bool {
        self.row(index).get(register as usize / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }
}
