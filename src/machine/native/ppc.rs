//! The PowerPC part of the engine, for either word size: switching stacks, signals and the instruction cache.
//!
//! [`resume`] loads a [`Context`] and jumps. Code comes back through a stub, which puts its number in r0 and jumps to the
//! gate, which finds the context. Neither touches the stack, which may be full.

use alloc::vec::Vec;
use core::arch::asm;
use core::ffi::{c_int, c_void};
use core::mem::offset_of;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering};

use libc::{SIGBUS, SIGILL, SIGSEGV, SIGTRAP, siginfo_t};

use super::Space;
use crate::compile::decoder;
use crate::lir::{Datum, Type};
use crate::machine::single;
use crate::ppc::{Inst, Opcode, load_immediate};
use crate::runtime::MemoryFault;
use crate::target::{Reg, RegClass, Target};

const TARGET: Target = Target::of_build().expect("the engine is built only for a target");
const WORD: usize = size_of::<usize>();
const R0: Reg = Reg::int(0);
const R11: Reg = Reg::int(11);

pub(super) const SIGNALS: [c_int; 4] = [SIGSEGV, SIGBUS, SIGILL, SIGTRAP];
/// A word of these is never an instruction.
pub(super) const INVALID: u8 = 0;
pub(super) const STUB_BYTES: u64 = 16;
pub(super) const GATE_BYTES: u64 = 64;

#[cfg(target_pointer_width = "32")]
macro_rules! text {
    (load) => {
        "lwz"
    };
    (store) => {
        "stw"
    };
    // r2 is the thread's pointer.
    (kept) => {
        "1"
    };
}

#[cfg(target_pointer_width = "64")]
macro_rules! text {
    (load) => {
        "ld"
    };
    (store) => {
        "std"
    };
    (kept) => {
        "1, 2"
    };
}

/// The same as `.irp` over `$numbers`.
macro_rules! each {
    ($($numbers:expr),+; $($line:expr),+) => {
        concat!(".irp n", $(", ", $numbers,)+ "\n", $($line,)+ "\n.endr")
    };
}

/// Moves the registers that a call preserves, to or from the [`Registers`] at `$at` past r11.
macro_rules! preserved {
    ($int:expr, $float:literal, $at:literal) => {
        concat!(
            each!(text!(kept); $int, r" \n, ", $at, r" + {word} * \n(11)"),
            "\n",
            each!("14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31";
                $int, r" \n, ", $at, r" + {word} * \n(11)", "\n", $float, r" \n, ", $at, r" + {floats} + 8 * \n(11)"),
        )
    };
}

/// Stores them with LR and CR, through r0.
macro_rules! save {
    ($at:literal) => {
        concat!(
            "mflr 0\n",
            text!(store),
            " 0, ",
            $at,
            " + {link}(11)\n",
            "mfcr 0\n",
            text!(store),
            " 0, ",
            $at,
            " + {conditions}(11)\n",
            preserved!(text!(store), "stfd", $at),
        )
    };
}

macro_rules! restore {
    ($at:literal) => {
        concat!(
            text!(load),
            " 0, ",
            $at,
            " + {link}(11)\nmtlr 0\n",
            text!(load),
            " 0, ",
            $at,
            " + {conditions}(11)\nmtcrf 255, 0\n",
            preserved!(text!(load), "lfd", $at),
        )
    };
}

/// Moves the guest's other registers, but for r0 and r11.
macro_rules! volatile {
    ($int:expr, $float:literal) => {
        concat!(
            each!("3, 4, 5, 6, 7, 8, 9, 10, 12"; $int, r" \n, {word} * \n(11)"),
            "\n",
            each!("1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13"; $float, r" \n, {floats} + 8 * \n(11)"),
        )
    };
}

#[derive(Default)]
#[repr(C)]
struct Registers {
    ints: [usize; 32],
    /// A single is in the format of a double.
    floats: [u64; 32],
    link: usize,
    conditions: usize,
}

/// The registers of generated code while it is stopped, and the host's while it runs.
#[derive(Default)]
#[repr(C)]
pub(super) struct Context {
    guest: Registers,
    host: Registers,
    /// Where the gate goes on to.
    landing: usize,
}

impl Context {
    pub fn register(&self, reg: Reg, ty: Type) -> Datum {
        let number = usize::from(reg.number());
        match (reg.class(), ty) {
            (RegClass::Int, _) => Datum::from_bits(ty, self.guest.ints[number] as u128),
            (RegClass::Float, Type::F32) => Datum::F32(single::from_register(self.guest.floats[number])),
            (RegClass::Float, _) => Datum::from_bits(ty, self.guest.floats[number].into()),
        }
    }

    pub fn set_register(&mut self, reg: Reg, datum: Datum) {
        let number = usize::from(reg.number());
        match (reg.class(), datum) {
            (RegClass::Int, Datum::I32(x)) => self.guest.ints[number] = x as usize,
            (RegClass::Int, _) => self.guest.ints[number] = datum.bits() as usize,
            (RegClass::Float, Datum::F32(x)) => self.guest.floats[number] = single::to_register(x),
            (RegClass::Float, _) => self.guest.floats[number] = datum.bits() as u64,
        }
    }

    pub fn link_register(&mut self) -> Option<&mut usize> {
        Some(&mut self.guest.link)
    }
}

/// Sets the rounding mode, and gives what it was.
///
/// # Safety
/// No floating-point arithmetic of Rust's may run until the mode is put back.
#[inline]
pub(super) unsafe fn exchange_rounding(mode: u32) -> u32 {
    let fpscr: f64;
    // SAFETY: the caller's promise, and only the mode changes.
    unsafe {
        core::arch::asm!("mffs {}", out(freg) fpscr, options(nostack));
        let old = fpscr.to_bits() as u32 & 3;
        if old != mode {
            let new = f64::from_bits(fpscr.to_bits() ^ u64::from(old ^ mode));
            core::arch::asm!("mtfsf 1, {}", in(freg) new, options(nostack));
        }
        old
    }
}

fn assemble(insts: impl IntoIterator<Item = Inst>, len: u64) -> Vec<u8> {
    let mut code = Vec::from_iter(insts.into_iter().flat_map(|inst| inst.encode().to_ne_bytes()));
    code.resize(len as usize, INVALID);
    code
}

/// The code that leaves for the host with `context`, once r0 is set.
pub(super) fn gate(context: *mut Context) -> Vec<u8> {
    let (load, store) = if WORD == 8 { (Opcode::Ld, Opcode::Std) } else { (Opcode::Lwz, Opcode::Stw) };
    let field = |opcode, offset: usize| Inst::new(opcode, &[R0, R11], &[offset as i32]);
    let on = |opcode, reg| Inst::new(opcode, &[reg], &[]);
    let mut code = Vec::from([on(Opcode::Mtctr, R11)]);
    load_immediate(R11, context as isize as i64, &mut |inst| code.push(inst));
    code.extend([field(store, 0), on(Opcode::Mfctr, R0), field(store, R11.index() * WORD)]);
    code.extend([field(load, offset_of!(Context, landing)), on(Opcode::Mtctr, R0), Inst::bctr()]);
    assemble(code, GATE_BYTES)
}

/// The code of the stub at `address`.
pub(super) fn stub(number: u32, address: u64, gate: u64) -> Vec<u8> {
    let mut code = Vec::new();
    load_immediate(R0, number.into(), &mut |inst| code.push(inst));
    code.push(Inst::new(Opcode::B, &[], &[gate.wrapping_sub(address + 4 * code.len() as u64) as i32]));
    assemble(code, STUB_BYTES)
}

/// `asm!` for code that may trap before it has restored the vector registers that a call preserves.
#[cfg(target_arch = "powerpc64")]
macro_rules! switch {
    ($($body:tt)*) => {
        asm!(
            $($body)*
            out("v20") _, out("v21") _, out("v22") _, out("v23") _, out("v24") _, out("v25") _,
            out("v26") _, out("v27") _, out("v28") _, out("v29") _, out("v30") _, out("v31") _,
        )
    };
}

// 32-bit Rust keeps nothing in vector registers.
#[cfg(not(target_arch = "powerpc64"))]
use asm as switch;

/// Runs from `pc` with the registers in `context`, until the code reaches that context's gate. Gives r0.
///
/// # Safety
/// `context` must be valid, with a stack of its own, and the code must leave the host's data alone.
#[inline]
pub(super) unsafe fn resume(context: *mut Context, pc: u64) -> u64 {
    // SAFETY: what a call preserves is put back, or named as changed.
    unsafe {
        switch!(
            "mtctr 12",
            save!("{host}"),
            "bcl 20, 31, 2f",

            // The gate has saved r0 and r11, and put the context in r11.
            save!("0"),
            volatile!(text!(store), "stfd"),
            restore!("{host}"),
            "b 3f",

            "2:",
            "mflr 0",
            concat!(text!(store), " 0, {landing}(11)"),
            restore!("0"),
            volatile!(text!(load), "lfd"),
            concat!(text!(load), " 11, {word} * 11(11)"),
            "bctr",
            "3:",
            word = const WORD,
            floats = const offset_of!(Registers, floats),
            link = const offset_of!(Registers, link),
            conditions = const offset_of!(Registers, conditions),
            host = const offset_of!(Context, host),
            landing = const offset_of!(Context, landing),
            in("r11") context,
            in("r12") pc as usize,
            clobber_abi("C"),
        );
        (*context).guest.ints[0] as u64
    }
}

/// The instruction at `pc`, or an invalid one if that is not in the code.
fn word_at(space: &Space, pc: u64) -> [u8; 4] {
    let mut bytes = [INVALID; 4];
    if space.layout.code.contains(&pc) {
        space.code.read(pc, &mut bytes);
    }
    bytes
}

/// Lets the instruction at `pc` say what kind of access failed, since each family of CPUs reports that in its own way.
pub(super) fn refine(space: &Space, pc: u64, fault: MemoryFault) -> MemoryFault {
    let MemoryFault::Read(address) = fault else { return fault };
    match decoder(TARGET).classify(&word_at(space, pc)) {
        kind if kind.stores => MemoryFault::Write(address),
        kind if kind.loads => fault,
        _ => MemoryFault::Execute(pc),
    }
}

/// Whether the instruction at `pc`, which has just faulted, is one that stores at and moves r1.
pub(super) fn opens_frame(space: &Space, pc: u64) -> bool {
    let word = u32::from_ne_bytes(word_at(space, pc));
    let updates = |inst: Inst| matches!(inst.opcode(), Opcode::Stwu | Opcode::Stwux | Opcode::Stdu | Opcode::Stdux);
    word >> 16 & 31 == 1 && Inst::decode(word).is_some_and(updates)
}

/// The registers of a thread that a signal has stopped: Linux's `pt_regs`, as far as `link`.
pub(super) struct Interrupted<'a>(&'a mut [usize; 37]);

impl Interrupted<'_> {
    const NIP: usize = 32;
    const CTR: usize = 35;
    const LINK: usize = 36;

    /// # Safety
    /// `context` must be a signal handler's.
    pub unsafe fn new(context: *mut c_void) -> Self {
        // SAFETY: the kernel's `ucontext` has `uc_mcontext.gp_regs` here on a 64-bit system, and else `uc_regs`.
        Interrupted(unsafe {
            let registers: *mut c_void = if WORD == 8 { context.byte_add(232) } else { *context.byte_add(48).cast() };
            &mut *registers.cast()
        })
    }

    pub fn pc(&self) -> u64 {
        self.0[Self::NIP] as u64
    }

    pub fn set_pc(&mut self, pc: u64) {
        self.0[Self::NIP] = pc as usize;
    }

    /// If the thread is in [`try_copy`], makes that fail at `address`.
    pub fn abandon_copy(&mut self, address: u64) -> bool {
        let label = COPY_LABEL.load(Ordering::Relaxed);
        let is_copying = label != 0 && (8..16).contains(&self.0[Self::NIP].wrapping_sub(label));
        if is_copying {
            (self.0[0], self.0[Self::NIP]) = (address as usize, label + 20);
        }
        is_copying
    }

    /// The bad access at `address` that raised a signal, unless that was a trap. A write is taken for a read.
    pub fn fault(&self, signal: c_int, _: &siginfo_t, address: u64, text: &Range<u64>) -> Option<MemoryFault> {
        let (pc, [ctr, link]) = (self.pc(), [Self::CTR, Self::LINK].map(|index| self.0[index] as u64));
        // For a failed fetch qemu-user gives the address of the fault before.
        let has_just_left_text = pc == ctr && text.contains(&link) && !text.contains(&pc);
        match signal {
            SIGILL | SIGTRAP => None,
            _ if address == pc || has_just_left_text => Some(MemoryFault::Execute(pc)),
            _ => Some(MemoryFault::Read(address)),
        }
    }
}

/// Where label 2 of [`try_copy`] is, once that has run.
static COPY_LABEL: AtomicUsize = AtomicUsize::new(0);

/// Copies `len` bytes, or gives the address that faulted.
///
/// # Safety
/// A catcher must have been made, and whatever is mapped at `to` must be free to change.
#[inline(never)]
pub(super) unsafe fn try_copy(to: *mut u8, from: *const u8, mut len: usize) -> Result<(), u64> {
    let mut fault = 0_usize;
    if len != 0 {
        // SAFETY: the caller's promise. After a fault the handler sets r0, and goes on past the loop.
        unsafe {
            asm!(
                "mtctr {len}",
                "bcl 20, 31, 2f",
                "2: mflr 0",
                concat!(text!(store), " 0, 0({label})"),
                "3: lbzu 0, 1({from})",
                "stbu 0, 1({to})",
                "bdnz 3b",
                "mfctr {len}",
                len = inout(reg_nonzero) len,
                label = in(reg_nonzero) COPY_LABEL.as_ptr(),
                from = inout(reg_nonzero) from.wrapping_sub(1) => _,
                to = inout(reg_nonzero) to.wrapping_sub(1) => _,
                out("r0") fault,
                out("ctr") _,
                out("lr") _,
            );
        }
    }
    if len == 0 { Ok(()) } else { Err(fault as u64) }
}

/// Makes what was stored in `range`, through any mapping, the instructions that are fetched from it.
///
/// # Safety
/// The range must be readable.
pub(super) unsafe fn flush(range: Range<u64>) {
    // From Linux's asm/auxvec.h.
    const AT_DCACHEBSIZE: libc::c_ulong = 19;
    const AT_ICACHEBSIZE: libc::c_ulong = 20;
    static LINE_BYTES: std::sync::LazyLock<[usize; 2]> = std::sync::LazyLock::new(|| {
        // SAFETY: a missing entry gives zero. No PowerPC has a line shorter than 16 bytes.
        [AT_DCACHEBSIZE, AT_ICACHEBSIZE].map(|entry| (unsafe { libc::getauxval(entry) } as usize).max(16))
    });
    let (start, end) = (range.start as usize, range.end as usize);
    let [data_lines, instruction_lines] = LINE_BYTES.map(|bytes| (start - start % bytes..end).step_by(bytes));
    // SAFETY: these count as loads from the range, and change no data.
    unsafe {
        data_lines.for_each(|line| asm!("dcbst 0, {}", in(reg) line, options(nostack, preserves_flags)));
        asm!("sync", options(nostack, preserves_flags));
        instruction_lines.for_each(|line| asm!("icbi 0, {}", in(reg) line, options(nostack, preserves_flags)));
        asm!("sync", "isync", options(nostack, preserves_flags));
    }
}

pub(super) fn constant_function(constant: u8) -> Vec<u8> {
    assemble([Inst::li(Reg::int(3), constant.into()), Inst::blr()], 8)
}

/// # Safety
/// A [`constant_function`] must be at `address`.
pub(super) unsafe fn call(address: u64) -> u8 {
    let result: usize;
    // SAFETY: the code sets r3 and returns. A Rust call would take the address for a descriptor under ELFv1.
    unsafe { asm!("mtctr {}", "bctrl", in(reg) address as usize, out("r3") result, out("ctr") _, out("lr") _) };
    result as u8
}
