//! Switching between the host's stack and generated code's.
//!
//! [`resume`] loads a [`Context`] and jumps. Code comes back through a stub, which moves r10 to xmm15, puts its number
//! in r10 and jumps to the gate, which finds the context. Neither touches the stack, which may be full.

use alloc::vec::Vec;
use core::arch::asm;
use core::mem::offset_of;

use super::space::INVALID;

/// The size of a stub, with padding that stops a call which just misses the next.
pub(super) const STUB_BYTES: u64 = 32;
pub(super) const GATE_BYTES: u64 = STUB_BYTES;

/// The registers of generated code while it is stopped.
#[derive(Default)]
#[repr(C)]
pub(super) struct Context {
    /// Where the gate goes on to. The gate's code expects it first.
    landing: u64,
    host_stack: u64,
    /// By number. A stop saves them all, and a run loads all but r11, which carries nothing into a function.
    pub ints: [u64; 16],
    /// Only those that carry arguments, since a call preserves none.
    pub vectors: [u128; 8],
}

/// The code that leaves for the host with `context`, once r10 is set.
pub(super) fn gate(context: *mut Context) -> Vec<u8> {
    let rax = context as u64 + offset_of!(Context, ints) as u64;
    let (store_rax, load_rax, jump_through_rax) = ([0x48, 0xa3], [0x48, 0xb8], [0xff, 0x20]);
    let parts: [&[u8]; 5] =
        [&store_rax, &rax.to_le_bytes(), &load_rax, &(context as u64).to_le_bytes(), &jump_through_rax];
    let mut code = parts.concat();
    code.resize(GATE_BYTES as usize, INVALID);
    code
}

/// The code of the stub at `address`: `movq xmm15, r10`, `mov r10d, number` and `jmp gate`.
pub(super) fn stub(number: u32, address: u64, gate: u64) -> [u8; STUB_BYTES as usize] {
    let [a, b, c, d] = number.to_le_bytes();
    let [e, f, g, h] = (gate.wrapping_sub(address + 16) as u32).to_le_bytes();
    let mut code = [INVALID; STUB_BYTES as usize];
    code[..16].copy_from_slice(&[0x66, 0x4d, 0x0f, 0x6e, 0xfa, 0x41, 0xba, a, b, c, d, 0xe9, e, f, g, h]);
    code
}

/// Runs from `pc` with the registers in `context`, until the code reaches that context's gate. Gives r10.
///
/// # Safety
/// `context` must be valid, with a stack of its own, and the code must leave the host's data alone.
#[inline]
pub(super) unsafe fn resume(context: *mut Context, pc: u64) -> u64 {
    let reason;
    // SAFETY: rbx, rbp and rsp are put back, and every other register is declared lost.
    unsafe {
        asm!(
            "push rbx",
            "push rbp",
            "mov [rax + {host_stack}], rsp",
            "lea rcx, [rip + 2f]",
            "mov [rax], rcx",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            r"movups xmm\n, [rax + {vectors} + 16 * \n]",
            ".endr",
            "mov rcx, [rax + {ints} + 8 * 1]",
            "mov rdx, [rax + {ints} + 8 * 2]",
            "mov rbx, [rax + {ints} + 8 * 3]",
            "mov rsp, [rax + {ints} + 8 * 4]",
            "mov rbp, [rax + {ints} + 8 * 5]",
            "mov rsi, [rax + {ints} + 8 * 6]",
            "mov rdi, [rax + {ints} + 8 * 7]",
            ".irp n, 8, 9, 10, 12, 13, 14, 15",
            r"mov r\n, [rax + {ints} + 8 * \n]",
            ".endr",
            "mov rax, [rax + {ints}]",
            "jmp r11",

            // The gate has saved rax, and put the context there.
            "2:",
            "mov [rax + {ints} + 8 * 1], rcx",
            "mov [rax + {ints} + 8 * 2], rdx",
            "mov [rax + {ints} + 8 * 3], rbx",
            "mov [rax + {ints} + 8 * 4], rsp",
            "mov [rax + {ints} + 8 * 5], rbp",
            "mov [rax + {ints} + 8 * 6], rsi",
            "mov [rax + {ints} + 8 * 7], rdi",
            ".irp n, 8, 9, 11, 12, 13, 14, 15",
            r"mov [rax + {ints} + 8 * \n], r\n",
            ".endr",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            r"movups [rax + {vectors} + 16 * \n], xmm\n",
            ".endr",
            "movq [rax + {ints} + 8 * 10], xmm15",
            "mov rsp, [rax + {host_stack}]",
            "pop rbp",
            "pop rbx",
            host_stack = const offset_of!(Context, host_stack),
            ints = const offset_of!(Context, ints),
            vectors = const offset_of!(Context, vectors),
            inout("rax") context => _,
            inout("r11") pc => _,
            out("r10") reason,
            out("r12") _,
            out("r13") _,
            out("r14") _,
            out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    reason
}
