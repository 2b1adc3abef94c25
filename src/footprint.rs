//! Bounds on the heap that parsing and compiling take, for a client that must know before it starts.
//!
//! Rust cannot recover from a failed allocation, so these are estimates with a margin. `tests/it/footprint.rs` holds them
//! above what is measured.

use crate::codegen::code::Code;
use crate::compile::Compiler;
use crate::lir::{Function, Inst, Module, Op, Shape, Type};
use crate::options::{OptLevel, Options};
use crate::target::Target;

/// What a parser or compiler takes however little it is given.
const LEAST_BYTES: usize = 32 << 10;
const BYTES_PER_LINE: usize = 512;
const BYTES_PER_CHARACTER: usize = 20;

/// How many plain instructions `inst` may be worth, once it has been expanded.
fn weight(inst: &Inst, target: Target) -> usize {
    use Op::*;
    let is_split = |ty: Type| ty.is_int() && ty.bytes() > target.word_bytes();
    let parts = if inst.ty.is_vector() { 4 } else { 1 + usize::from(is_split(inst.ty)) };
    let whole = match (inst.op, inst.op.shape()) {
        (ExitTable, _) => 1 + inst.cases().unwrap_or(0) as usize / 8,
        (Div | DivU | Rem | RemU | DivNoTrap | DivUNoTrap | RemNoTrap | RemUNoTrap, _) if is_split(inst.ty) => 40,
        (Sqrt | ToI64 | SaturateI64 | SaturateU64, _) if !inst.ty.is_int() => 48,
        (_, Shape::Vector(_)) => 64,
        (Store, _) if inst.ty.is_vector() => 8,
        (MulAdd | DynamicSqrt | DynamicToI64, _) => 160,
        (_, Shape::DynamicConvert(_) | Shape::Atomic(_) | Shape::AtomicStore | Shape::Carrying) => 24,
        (Add | Sub | And | Or | Xor | Not | Neg | Extend8 | Extend16, _) => 1,
        (Mul | ByteSwap | ToI32 | ToI64 | UToI64, _) | (_, Shape::Shift | Shape::Compare) if parts == 1 => 2,
        (_, Shape::Unary | Shape::Binary | Shape::Shift | Shape::Convert(_) | Shape::Overflow) => 16,
        (_, Shape::Compare | Shape::Select | Shape::DynamicBinary) => 3,
        _ => 1,
    };
    whole * parts
}

impl Compiler {
    /// A bound on the heap that compiling `function` adds at its peak, its [`Code`] included. The compiler may keep as much.
    pub fn heap_bound(function: &Function, target: Target, options: &Options) -> usize {
        let instructions: usize = function.insts.iter().map(|inst| weight(inst, target)).sum();
        // Each variable may become a parameter of each block.
        let arguments = function.slots.len().saturating_mul(function.edges.len()) / 16 + function.lists.len();
        let bytes_each = match options.level() {
            OptLevel::O0 => 512,
            // A loop may be peeled and unrolled.
            OptLevel::O2 if function.has_back_edges => 1280,
            _ => 768,
        };
        // A guard becomes two blocks, with their edges.
        let flow = function.blocks.len() + function.edges.len() + 5 * function.exits.len();
        let size = (instructions + flow).saturating_add(arguments);
        size.saturating_mul(bytes_each).saturating_add(LEAST_BYTES)
    }
}

impl Module {
    /// A bound on the heap that [parsing](crate::lir::parse) `source` takes at its peak, the module included.
    pub fn heap_bound(source: &[u8]) -> usize {
        let lines = source.iter().filter(|&&byte| byte == b'\n').count().saturating_mul(BYTES_PER_LINE);
        source.len().saturating_mul(BYTES_PER_CHARACTER).saturating_add(lines).saturating_add(LEAST_BYTES)
    }
}

impl Code {
    /// About how much heap it holds.
    pub fn heap_bytes(&self) -> usize {
        fn held<T>(items: &alloc::vec::Vec<T>) -> usize {
            items.capacity() * size_of::<T>()
        }
        let lists = held(&self.relocations) + held(&self.callees) + held(&self.exits) + held(&self.exit_types);
        let marks = held(&self.traps) + held(&self.tags) + 2 * held(&self.notes) + held(&self.unwinding);
        size_of::<Code>() + self.name.len() + held(&self.bytes) + size_of_val(&*self.removed_exits) + lists + marks
    }
}
