//! The guest machine. It runs compiled blocks, and compiles and links the next whenever one exits.

use std::collections::HashMap;

use object::read::elf::ElfFile32;
use object::{Architecture, LittleEndian, Object, ObjectSegment};
use ppcjit::Options;
use ppcjit::jit::{FragmentId, Jit};
use ppcjit::lir::{Datum, Type};
use ppcjit::runtime::{Memory, Outcome};

use super::layout::{MEMORY_BYTES, REGISTERS, RETIRED, TABLE, TABLE_MISS, hot_registers, table_scale};
use super::{Result, translate};

/// The return address of a call from the host. It never gets a block, so a jump to it always misses the table.
const HOST: u32 = 0;

pub struct Guest<'a> {
    pub jit: Jit<'a>,
    pub entry: u32,
    /// The first address above the program.
    pub heap: u32,
    /// Whether the blocks that are compiled from now on count the guest instructions that they run.
    pub counts: bool,
    /// How often compiled code has come back to the host.
    pub exits: u64,
    memory: u64,
    blocks: HashMap<u32, FragmentId>,
}

impl<'a> Guest<'a> {
    pub fn load(mut jit: Jit<'a>, elf: &[u8]) -> Result<Guest<'a>> {
        let elf = ElfFile32::<LittleEndian>::parse(elf)?;
        if elf.architecture() != Architecture::Riscv32 {
            return Err("this is not a RISC-V program".into());
        }
        let bytes = (TABLE - REGISTERS) as u32 + MEMORY_BYTES * table_scale(jit.target());
        let state = jit.allocate(bytes.into()).ok_or("there is no room for the guest")?;
        jit.write(state, &vec![0; bytes as usize])?;
        let (memory, mut heap) = (state + u64::from(REGISTERS.unsigned_abs()), 0);
        for segment in elf.segments() {
            let data = segment.data()?;
            heap = heap.max(segment.address() + segment.size().max(data.len() as u64));
            if heap > MEMORY_BYTES.into() {
                return Err("the program does not fit in the guest's memory".into());
            }
            jit.write(memory + segment.address(), data)?;
        }
        let (entry, heap) = (elf.entry() as u32, heap.next_multiple_of(16) as u32);
        Ok(Guest { jit, entry, heap, counts: false, exits: 0, memory, blocks: HashMap::new() })
    }

    /// Calls the guest function at `address`, with up to eight arguments.
    pub fn call(&mut self, address: u32, args: &[u32]) -> Result<u32> {
        const RA: u32 = 1;
        const SP: u32 = 2;
        const A0: u32 = 10;
        for (register, &value) in [(RA, &HOST), (SP, &MEMORY_BYTES)].into_iter().chain((A0..A0 + 8).zip(args)) {
            self.jit.store(self.home(register), Datum::I32(value as i32))?;
        }
        let (target, hot) = (self.jit.target(), hot_registers(self.jit.target()));
        let mut values = vec![Datum::pointer(target, self.memory)];
        for &register in hot {
            values.push(self.jit.load(self.home(register), Type::I32)?);
        }
        let values = self.run(address % MEMORY_BYTES, values)?;
        for (&register, &value) in hot.iter().zip(&values[1..]) {
            self.jit.store(self.home(register), value)?;
        }
        Ok(self.jit.load(self.home(A0), Type::I32)?.bits() as u32)
    }

    /// Runs from `pc` until the guest returns. `values` are a block's arguments, before and after.
    fn run(&mut self, mut pc: u32, mut values: Vec<Datum>) -> Result<Vec<Datum>> {
        let mut unlinked = None;
        while pc != HOST {
            let block = self.block(pc)?;
            if let Some(exit) = unlinked {
                self.jit.link(exit, block)?;
            }
            let Outcome::Exit { exit, values: passed } = self.jit.call(block, &values)? else {
                unreachable!("no block returns");
            };
            values = passed;
            self.exits += 1;
            (pc, unlinked) = match values.pop_if(|_| exit.number == TABLE_MISS) {
                Some(wanted) => (wanted.bits() as u32, None),
                None => (exit.number, Some(exit)),
            };
        }
        Ok(values)
    }

    /// The block at `pc`, which is compiled and put in the dispatch table when it is first wanted.
    fn block(&mut self, pc: u32) -> Result<FragmentId> {
        if let Some(&block) = self.blocks.get(&pc) {
            return Ok(block);
        }
        let function = translate::block(&self.jit, self.memory, pc, self.counts)?;
        let block = self.jit.install_function(&function, &Options::default())?;
        let (target, code) = (self.jit.target(), self.jit.address(block).expect("it has just been installed"));
        let entry = self.memory + TABLE as u64 + u64::from(pc * table_scale(target));
        self.jit.store(entry, Datum::pointer(target, code))?;
        self.blocks.insert(pc, block);
        Ok(block)
    }

    fn home(&self, register: u32) -> u64 {
        self.memory.wrapping_add_signed(REGISTERS.into()) + 4 * u64::from(register)
    }

    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The guest instructions that counting blocks have run.
    pub fn retired(&self) -> Result<u32> {
        Ok(self.jit.load(self.memory.wrapping_add_signed(RETIRED.into()), Type::I32)?.bits() as u32)
    }
}
