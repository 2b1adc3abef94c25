//! Where the guest's state is kept. Every block takes the address of guest memory and then the hot registers, and finds
//! the rest at an offset from that address.

use ppcjit::Target;
use ppcjit::lir::{Convention, Signature, Type};

/// Guest addresses wrap at this size, so the guest reaches nothing but its own memory.
pub const MEMORY_BYTES: u32 = 1 << 19;
/// The offset of a word for each register that is not hot.
pub const REGISTERS: i32 = -128;
/// The offset of the count of guest instructions, in the word that `x0` has no use for.
pub const RETIRED: i32 = REGISTERS;
/// The offset of the dispatch table. For each even guest address it holds the address of that block's code, or zero.
/// The gap is for an access that starts in the last bytes of memory.
pub const TABLE: i32 = MEMORY_BYTES as i32 + 16;

/// An exit's number is the guest address that it leads to. This one is no such address, and passes it as a last value.
pub const TABLE_MISS: u32 = 1;

/// The registers, about in the order in which gcc takes them: a0 to a7, the temporaries, and so on.
const BY_USE: [u32; 31] =
    [15, 14, 13, 10, 12, 11, 16, 17, 6, 28, 29, 30, 31, 5, 7, 8, 9, 2, 1, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 3, 4];

/// The registers that stay in the machine's own from block to block.
pub fn hot_registers(target: Target) -> &'static [u32] {
    // One argument is the memory, and a miss passes one more.
    &BY_USE[..BY_USE.len().min(Convention::Trace.integer_registers(target) - 2)]
}

/// The signature of every block.
pub fn signature(target: Target) -> Signature {
    let mut params = vec![Type::pointer(target)];
    params.extend(hot_registers(target).iter().map(|_| Type::I32));
    Signature::new(&params, None).with_convention(Convention::Trace)
}

/// The bytes of dispatch table for each byte of guest memory.
pub fn table_scale(target: Target) -> u32 {
    Type::pointer(target).bytes() / 2
}
