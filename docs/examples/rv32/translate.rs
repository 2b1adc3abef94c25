//! Turns a run of RV32IM instructions into one function of LIR.

use ppcjit::Target;
use ppcjit::lir::{Access, Builder, Callee, Function, Likelihood, Op, Region, Type, Value};
use ppcjit::runtime::Memory;
use ppcjit::target::Endian;

use super::Result;
use super::layout::{MEMORY_BYTES, REGISTERS, RETIRED, TABLE, TABLE_MISS, hot_registers, signature, table_scale};

const MAX_INSTRUCTIONS: i32 = 64;

/// The block at `start`, in guest memory at the address `memory`. It runs on past forward branches.
pub fn block(machine: &impl Memory, memory: u64, start: u32, counts: bool) -> Result<Function> {
    let target = machine.target();
    let mut b = Builder::new(&format!("block_{start:x}"), signature(target), target);
    let args = (0..=hot_registers(target).len()).map(|index| b.arg(index)).collect();
    let (state, ram) = (b.region("state"), b.region("ram"));
    let mut block = Block { b, target, args, state, ram, pc: start, length: 0, counts };
    while block.b.is_open() && block.length < MAX_INSTRUCTIONS {
        let mut bytes = [0; 4];
        machine.read(memory + u64::from(block.pc), &mut bytes)?;
        let word = u32::from_le_bytes(bytes);
        block.b.set_tag(block.pc.into());
        block.length += 1;
        if !block.pc.is_multiple_of(4) || block.instruction(word).is_none() {
            if block.pc == start {
                return Err(format!("cannot run {word:#010x} at {start:#x}").into());
            }
            // It is an error only if the guest gets there.
            block.length -= 1;
            break;
        }
        block.pc = block.relative(4);
    }
    if block.b.is_open() {
        block.exit(block.pc);
    }
    Ok(block.b.finish()?)
}

struct Block {
    b: Builder,
    target: Target,
    /// What the next block is passed: the address of guest memory, then the hot registers as they now are.
    args: Vec<Value>,
    state: Region,
    ram: Region,
    pc: u32,
    length: i32,
    counts: bool,
}

impl Block {
    /// Gives `None` if `word` is no instruction of RV32IM, or needs an operating system.
    fn instruction(&mut self, word: u32) -> Option<()> {
        let field = |low: u32, bits: u32| word >> low & ((1 << bits) - 1);
        // An immediate whose bits from `bit` up copy the word's sign.
        let signed = |bit: u32, low_bits: u32| (word as i32 >> 31) << bit | low_bits as i32;
        let (rd, funct3, funct7, immediate) = (field(7, 5), field(12, 3), field(25, 7), word as i32 >> 20);
        let (rs1, rs2, upper) = (field(15, 5), field(20, 5), (word & !0xfff) as i32);
        let result = match field(0, 7) {
            0x37 => self.b.constant(upper),
            0x17 => self.b.constant(upper.wrapping_add_unsigned(self.pc)),
            0x13 => {
                let (x, y) = (self.get(rs1), self.b.constant(immediate));
                let is_shift = funct3 & 3 == 1;
                self.arithmetic(funct3, if is_shift { funct7 } else { 0 }, x, y)?
            }
            0x33 => {
                let (x, y) = (self.get(rs1), self.get(rs2));
                if funct7 == 1 { self.multiply_or_divide(funct3, x, y) } else { self.arithmetic(funct3, funct7, x, y)? }
            }
            0x03 => self.load(funct3, rs1, immediate)?,
            0x23 => return self.store(funct3, rs1, immediate & !31 | rd as i32, rs2),
            0x63 => {
                let offset = signed(12, field(7, 1) << 11 | field(25, 6) << 5 | field(8, 4) << 1);
                return self.branch(funct3, rs1, rs2, offset);
            }
            0x6f => {
                self.set_return_address(rd);
                self.exit(self.relative(signed(20, field(12, 8) << 12 | field(20, 1) << 11 | field(21, 10) << 1)));
                return Some(());
            }
            0x67 if funct3 == 0 => {
                let to = self.wrapped(rs1, immediate, MEMORY_BYTES - 2);
                self.set_return_address(rd);
                self.jump_indirect(to);
                return Some(());
            }
            // With one hart, a fence has nothing to order.
            0x0f if funct3 == 0 => return Some(()),
            _ => return None,
        };
        self.set(rd, result);
        Some(())
    }

    fn arithmetic(&mut self, funct3: u32, funct7: u32, x: Value, y: Value) -> Option<Value> {
        let op = match (funct7, funct3) {
            (0, _) => [Op::Add, Op::Shl, Op::Lt, Op::LtU, Op::Xor, Op::ShrU, Op::Or, Op::And][funct3 as usize],
            (0x20, 0) => Op::Sub,
            (0x20, 5) => Op::Shr,
            _ => return None,
        };
        Some(self.b.binary(op, x, y))
    }

    fn multiply_or_divide(&mut self, funct3: u32, x: Value, y: Value) -> Value {
        use Op::{DivNoTrap, DivUNoTrap, Mul, MulHigh, MulHighU, RemNoTrap, RemUNoTrap};
        let op = [Mul, MulHigh, MulHighU, MulHighU, DivNoTrap, DivUNoTrap, RemNoTrap, RemUNoTrap][funct3 as usize];
        let result = self.b.binary(op, x, y);
        match funct3 {
            // In `mulhsu` a negative x is 2^32 less than it was taken to be.
            2 => {
                let sign = self.b.binary_imm(Op::Shr, x, 31);
                let excess = self.b.and(sign, y);
                self.b.sub(result, excess)
            }
            // A zero divisor gives -1 in RISC-V, and 0 in LIR.
            4 | 5 => {
                let by_zero = self.b.binary_imm(Op::Eq, y, 0);
                self.b.sub(result, by_zero)
            }
            _ => result,
        }
    }

    fn load(&mut self, funct3: u32, base: u32, offset: i32) -> Option<Value> {
        let (op, bits) = match funct3 {
            0 | 4 => (Op::Load8U, 8),
            1 | 5 => (Op::Load16U, 16),
            2 => (Op::Load, 32),
            _ => return None,
        };
        let address = self.address(base, offset);
        let loaded = self.b.load(op, Type::I32, address, Access::at(0).within(self.ram));
        let value = self.little_endian(loaded, bits);
        Some(match funct3 {
            0 => self.b.unary(Op::Extend8, value),
            1 => self.b.unary(Op::Extend16, value),
            _ => value,
        })
    }

    fn store(&mut self, funct3: u32, base: u32, offset: i32, source: u32) -> Option<()> {
        let op = *[Op::Store8, Op::Store16, Op::Store].get(funct3 as usize)?;
        let (address, value) = (self.address(base, offset), self.get(source));
        let value = self.little_endian(value, 8 << funct3);
        self.b.store(op, value, address, Access::at(0).within(self.ram));
        Some(())
    }

    /// The low `bits` of `value` in the guest's byte order. PowerPC does the swap in the load or the store.
    fn little_endian(&mut self, value: Value, bits: i32) -> Value {
        if bits == 8 || self.target.endian() == Endian::Little {
            return value;
        }
        let swapped = self.b.unary(Op::ByteSwap, value);
        self.b.binary_imm(Op::ShrU, swapped, 32 - bits)
    }

    fn branch(&mut self, funct3: u32, rs1: u32, rs2: u32, offset: i32) -> Option<()> {
        let op = [Some(Op::Eq), Some(Op::Ne), None, None, Some(Op::Lt), Some(Op::Ge), Some(Op::LtU), Some(Op::GeU)];
        let (op, x, y) = (op[funct3 as usize]?, self.get(rs1), self.get(rs2));
        let (holds, taken, not_taken) = (self.b.binary(op, x, y), self.b.block(), self.b.block());
        let closes_loop = offset <= 0;
        self.b.branch(holds, taken, not_taken, if closes_loop { Likelihood::Likely } else { Likelihood::Unlikely });
        self.b.start(taken);
        self.exit(self.relative(offset));
        self.b.start(not_taken);
        if closes_loop {
            self.exit(self.relative(4));
        }
        Some(())
    }

    fn exit(&mut self, to: u32) {
        self.count();
        self.b.exit(to, &self.args);
    }

    /// Goes to the code that the dispatch table holds for the guest address `to`, or to the host if there is none.
    fn jump_indirect(&mut self, to: Value) {
        self.count();
        let index = self.b.binary_imm(Op::Mul, to, table_scale(self.target) as i32);
        let (entry, pointer) = (self.past_memory(index), Type::pointer(self.target));
        let (code, null) = (self.b.load(Op::Load, pointer, entry, TABLE), self.b.address(0));
        let found = self.b.ne(code, null);
        self.b.guard(found, |b| b.exit(TABLE_MISS, &[&self.args[..], &[to]].concat()));
        let block = self.b.declare(Callee::indirect(signature(self.target)));
        self.b.tail_call(block, &[&[code], &self.args[..]].concat());
    }

    fn count(&mut self) {
        if self.counts {
            let retired = self.b.load(Op::Load, Type::I32, self.args[0], RETIRED);
            let retired = self.b.binary_imm(Op::Add, retired, self.length);
            self.b.store(Op::Store, retired, self.args[0], RETIRED);
        }
    }

    fn get(&mut self, register: u32) -> Value {
        match self.argument(register) {
            _ if register == 0 => self.b.constant(0),
            Some(index) => self.args[index],
            None => self.b.load(Op::Load, Type::I32, self.args[0], self.home(register)),
        }
    }

    fn set(&mut self, register: u32, value: Value) {
        match self.argument(register) {
            _ if register == 0 => {}
            Some(index) => self.args[index] = value,
            None => self.b.store(Op::Store, value, self.args[0], self.home(register)),
        }
    }

    fn set_return_address(&mut self, register: u32) {
        let next = self.b.constant(self.relative(4) as i32);
        self.set(register, next);
    }

    fn argument(&self, register: u32) -> Option<usize> {
        hot_registers(self.target).iter().position(|&hot| hot == register).map(|index| index + 1)
    }

    fn home(&self, register: u32) -> Access {
        Access::at(REGISTERS + 4 * register as i32).within(self.state)
    }

    fn relative(&self, offset: i32) -> u32 {
        self.pc.wrapping_add_signed(offset) % MEMORY_BYTES
    }

    /// The machine's address for the guest's `offset(base)`.
    fn address(&mut self, base: u32, offset: i32) -> Value {
        let address = self.wrapped(base, offset, MEMORY_BYTES - 1);
        self.past_memory(address)
    }

    fn wrapped(&mut self, base: u32, offset: i32, mask: u32) -> Value {
        let base = self.get(base);
        let sum = self.b.binary_imm(Op::Add, base, offset);
        self.b.binary_imm(Op::And, sum, mask as i32)
    }

    fn past_memory(&mut self, offset: Value) -> Value {
        let offset = self.b.pointer_sized(offset);
        self.b.add(self.args[0], offset)
    }
}
