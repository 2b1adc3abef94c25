//! A machine with no `Jit`: a bare code cache, and a CPU that sees a write only once it is flushed.

use std::collections::BTreeSet;
use std::ops::Range;

use ppcjit::Target;
use ppcjit::jit::{CodeCache, CodeSpace};
use ppcjit::lir::Datum;
use ppcjit::target::Arch;
use unicorn_engine::{self as uc, Mode, Prot, RegisterPPC as Ppc, RegisterX86 as X86, Unicorn};

const CODE: Range<u64> = 0x1000_0000..0x1500_0000;
const STACK: Range<u64> = 0x2000_0000..0x2010_0000;
// Neither has memory, so a jump there stops the CPU.
const CALLBACK: u64 = 0x8765_9000;
const RETURN: u64 = 0x3000_0000;
const CONTEXT: u64 = 0xfedc_ba98;

pub struct Board {
    cpu: Unicorn<'static, ()>,
    arch: Arch,
    shared: bool,
    /// What has been written, flushed or not.
    memory: Vec<u8>,
    unflushed: BTreeSet<u64>,
    /// How many words have been patched.
    pub patches: usize,
}

/// Why the CPU stopped.
pub enum Stop {
    Returned(i32),
    Callback { key: u64, saved: u64 },
}

impl CodeSpace for Board {
    fn range(&self) -> Range<u64> {
        CODE
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.memory[(address - CODE.start) as usize..][..bytes.len()]);
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        assert_eq!(self.unflushed.first(), None, "this write could lead to one that is not flushed");
        let (len, word) = (bytes.len() as u64, self.word());
        let old = &mut self.memory[(address - CODE.start) as usize..][..bytes.len()];
        // Every function takes more.
        if len < 16 {
            self.patches += 1;
            assert!(len == 4 || len == word, "a patch of {len} bytes");
            assert!(!self.shared || address.is_multiple_of(len), "an unaligned patch under another thread");
            let is_bc = self.arch == Arch::Ppc32 && old[0] >> 2 == 16;
            assert!(!(self.shared && is_bc), "a conditional branch patched under another thread");
        }
        old.copy_from_slice(bytes);
        self.unflushed.extend(address..address + len);
    }

    fn flush(&mut self, range: Range<u64>) {
        let bytes = &self.memory[(range.start - CODE.start) as usize..(range.end - CODE.start) as usize];
        self.cpu.mem_write(range.start, bytes).unwrap();
        self.cpu.ctl_remove_cache(range.start, range.end).unwrap();
        self.unflushed.retain(|address| !range.contains(address));
    }

    fn is_shared(&self) -> bool {
        self.shared
    }
}

impl Board {
    /// It knows nothing of descriptors, and so of ELFv1.
    pub fn cache(target: Target, shared: bool) -> CodeCache<Board> {
        let arch = target.arch();
        let mut cpu = match arch {
            Arch::Ppc32 => Unicorn::new(uc::Arch::PPC, Mode::PPC32 | Mode::BIG_ENDIAN),
            Arch::Ppc64 | Arch::Ppc64Le => Unicorn::new(uc::Arch::PPC, Mode::PPC64 | Mode::BIG_ENDIAN),
            Arch::X86 => Unicorn::new(uc::Arch::X86, Mode::MODE_32),
            _ => Unicorn::new(uc::Arch::X86, Mode::MODE_64),
        }
        .unwrap();
        if arch.is_power_pc() {
            let (floating_point, little_endian) = (0x2000, u64::from(arch == Arch::Ppc64Le));
            let wide_with_vectors = if target.word_bytes() == 8 { 1 << 63 | 0x0280_0000 } else { 0 };
            let msr = cpu.reg_read(Ppc::MSR).unwrap() & !1 | floating_point | little_endian | wide_with_vectors;
            cpu.reg_write(Ppc::MSR, msr).unwrap();
            cpu.ctl_set_tlb_type(uc::TlbType::VIRTUAL).unwrap();
        }
        for range in [CODE, STACK] {
            cpu.mem_map(range.start, range.end - range.start, Prot::ALL).unwrap();
        }
        let memory = vec![0; (CODE.end - CODE.start) as usize];
        let board = Board { cpu, arch, shared, memory, unflushed: BTreeSet::new(), patches: 0 };
        CodeCache::with_callback(board, target, CALLBACK, CONTEXT).unwrap()
    }

    fn word(&self) -> u64 {
        Target::new(self.arch).word_bytes().into()
    }

    /// The program counter, the stack pointer and the result's register.
    fn registers(&self) -> [i32; 3] {
        match self.arch {
            arch if arch.is_power_pc() => [Ppc::PC, Ppc::R1, Ppc::R3].map(Into::into),
            Arch::X86 => [X86::EIP, X86::ESP, X86::EAX].map(Into::into),
            _ => [X86::RIP, X86::RSP, X86::RAX].map(Into::into),
        }
    }

    fn argument_registers(&self) -> Option<[i32; 3]> {
        match self.arch {
            arch if arch.is_power_pc() => Some([Ppc::R3, Ppc::R4, Ppc::R5].map(Into::into)),
            Arch::X86 => None,
            _ => Some([X86::RDI, X86::RSI, X86::RDX].map(Into::into)),
        }
    }

    fn get(&self, register: i32) -> u64 {
        self.cpu.reg_read(register).unwrap()
    }

    /// Word number `index` of an x86 stack.
    fn stacked(&self, index: u64) -> u64 {
        let mut bytes = [0; 8];
        let address = self.get(self.registers()[1]) + index * self.word();
        self.cpu.mem_read(address, &mut bytes[..self.word() as usize]).unwrap();
        u64::from_le_bytes(bytes)
    }

    /// Calls a C function of three words.
    pub fn call(&mut self, address: u64, args: [u64; 3]) -> Stop {
        let mut top = STACK.end - 64;
        if self.arch.is_power_pc() {
            self.cpu.reg_write(Ppc::LR, RETURN).unwrap();
        } else {
            top -= self.word();
            for (index, word) in (0..).zip([RETURN].into_iter().chain(args)) {
                self.cpu.mem_write(top + index * self.word(), &word.to_le_bytes()).unwrap();
            }
        }
        self.cpu.reg_write(self.registers()[1], top).unwrap();
        for (register, arg) in self.argument_registers().into_iter().flatten().zip(args) {
            self.cpu.reg_write(register, arg).unwrap();
        }
        self.run(address)
    }

    /// Returns `address` from the callback, which has spoilt its arguments.
    pub fn go_on(&mut self, address: u64) -> Stop {
        let [_, stack_pointer, result] = self.registers();
        self.argument_registers().into_iter().flatten().for_each(|register| self.cpu.reg_write(register, 1).unwrap());
        self.cpu.reg_write(result, address).unwrap();
        if self.arch.is_power_pc() {
            return self.run(self.get(Ppc::LR.into()));
        }
        let resume = self.stacked(0);
        self.cpu.reg_write(stack_pointer, self.get(stack_pointer) + self.word()).unwrap();
        self.run(resume)
    }

    fn run(&mut self, pc: u64) -> Stop {
        assert_eq!(self.unflushed.first(), None, "code is about to run with a byte that is not flushed");
        let stopped = self.cpu.emu_start(pc, 0, 0, 0);
        let [pc, stack_pointer, result] = self.registers().map(|register| self.get(register));
        if pc == RETURN {
            return Stop::Returned(result as i32);
        }
        assert_eq!(pc, CALLBACK, "{stopped:?} at {pc:#x}");
        let pushed = if self.arch.is_power_pc() { 0 } else { self.word() };
        assert_eq!((stack_pointer + pushed) % 16, 0, "the callback's stack is not aligned");
        let [context, key, saved] = match self.argument_registers() {
            Some(registers) => registers.map(|register| self.get(register)),
            None => [1, 2, 3].map(|index| self.stacked(index)),
        };
        assert_eq!(context, CONTEXT);
        Stop::Callback { key, saved }
    }
}

/// The values that code brought to the callback.
pub fn passed(cache: &CodeCache<Board>, key: u64, saved: u64) -> Vec<Datum> {
    cache.passed(key, saved, |address, bytes| cache.space().cpu.mem_read(address, bytes).unwrap()).unwrap()
}
