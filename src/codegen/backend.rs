//! What a back end supplies. Control flow, calls, register allocation and frame layout are done for it.

use super::assembly::{DataLabel, Encoder, Label};
use super::convention::Location;
use super::emit::Emitter;
use super::lower::Lowering;
use super::vcode::{Recipe, RecipeCost, Registers, VReg};
use crate::lir::{Function, Inst, Trap, Type, Value};
use crate::opt::Repertoire;
use crate::options::Options;
use crate::target::{Reg, Target};

/// A comparison of an unsigned index with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexTest {
    Equal,
    AtLeast,
}

/// Between two of a back end's own instructions the allocator may put any of `copy`, `load`, `store` and `make`, so
/// those must leave conditions and carries as they are.
pub(crate) trait Backend: Encoder {
    /// An instruction, or a short fixed sequence, whose registers are yet to be chosen.
    type Op: Copy;

    /// What [`lower`](Self::lower) can be given.
    const REPERTOIRE: &'static Repertoire;

    /// Whether most instructions overwrite an operand.
    const IS_TWO_ADDRESS: bool = false;

    fn registers(target: Target) -> Registers;

    /// Changes the `registers` for a `function` that has vectors.
    fn admit_vectors(_registers: &mut Registers, _function: &Function, _target: Target) {}

    fn recipe_cost(_target: Target, _options: &Options, _recipe: &Recipe) -> RecipeCost {
        RecipeCost { instructions: 1, is_pooled: false }
    }

    /// The instructions that a register pointing at the constant pool saves each access. If none, it is never asked for.
    fn pool_distance(_target: Target, _options: &Options) -> u8 {
        0
    }

    fn point_at_pool(_out: &mut Emitter<'_, Self>, _base: Reg) {}

    /// Where the address for an indirect call goes: no argument, and no register that an epilogue changes.
    fn call_register(target: Target) -> Reg;

    /// Lowers an instruction that is neither a call nor a terminator.
    fn lower(cx: &mut Lowering<'_, Self>, inst: &Inst);

    /// Lowers a `Branch` or an overflow operation, and gives the condition for taking its first edge.
    fn lower_test(cx: &mut Lowering<'_, Self>, inst: &Inst) -> Self::Cond;

    /// The condition that takes 1 from the count register and holds if some is left, if `function` can use one.
    fn count_down(_function: &Function, _options: &Options) -> Option<Self::Cond> {
        None
    }

    /// A count of zero, unless it is known to be some other, means 2^32.
    fn set_count(_cx: &mut Lowering<'_, Self>, _count: Value, _is_nonzero: bool) {}

    /// Asks for whatever [`jump_through_table`](Self::jump_through_table) needs in the frame.
    fn prepare_switch(_cx: &mut Lowering<'_, Self>) {}

    /// A 32-bit `value` in a 64-bit register with its sign or with zeros, for an ABI that asks for that.
    fn extend(cx: &mut Lowering<'_, Self>, value: Value, _is_signed: bool) -> VReg {
        cx.vreg(value)
    }

    fn invert(cond: Self::Cond) -> Self::Cond;

    /// Whether `cond` may hold when it should not, so that its edge must start with [`confirm`](Self::confirm).
    fn needs_confirming(_cond: Self::Cond) -> bool {
        false
    }

    /// Goes back to `resume` after a false alarm.
    fn confirm(_out: &mut Emitter<'_, Self>, _resume: Label) {}

    /// `regs` has a register for each operand, in the order that lowering gave them.
    fn emit(out: &mut Emitter<'_, Self>, op: &Self::Op, regs: &[Reg]);

    fn copy(out: &mut Emitter<'_, Self>, to: Reg, from: Reg, ty: Type);

    /// Loads from `offset` bytes above the stack pointer.
    fn load(out: &mut Emitter<'_, Self>, to: Reg, offset: u32, ty: Type);

    fn store(out: &mut Emitter<'_, Self>, from: Reg, offset: u32, ty: Type);

    fn make(out: &mut Emitter<'_, Self>, to: Reg, recipe: Recipe);

    /// Loads an integer from the pool.
    fn load_data(out: &mut Emitter<'_, Self>, to: Reg, data: DataLabel, ty: Type);

    /// On entry, traps if `depth` bytes below the stack pointer is below the address that is kept at `offset` from `base`.
    fn check_stack(out: &mut Emitter<'_, Self>, base: Location, offset: i16, depth: u32);

    /// Comes before the header of a hot loop that has no other inside it.
    fn align_loop(_out: &mut Emitter<'_, Self>) {}

    fn prologue(out: &mut Emitter<'_, Self>);

    /// Restores the saved registers and pops the frame.
    fn epilogue(out: &mut Emitter<'_, Self>);

    fn ret(out: &mut Emitter<'_, Self>);

    /// After a call, puts its result where `convention` says, if the ABI has it elsewhere, and restores what it must.
    fn receive(_out: &mut Emitter<'_, Self>, _result: Option<Type>) {}

    fn trap(out: &mut Emitter<'_, Self>, trap: Trap);

    /// Calls a trace function, where that takes more than a call instruction. `jump` goes to it.
    fn call_trace(_out: &mut Emitter<'_, Self>, _jump: impl FnOnce(&mut Emitter<'_, Self>)) -> bool {
        false
    }

    /// Tells a variadic callee how many floating-point registers have arguments. If `address` is the register of an
    /// indirect call, gives the one that then holds it.
    fn announce_floats(out: &mut Emitter<'_, Self>, count: u32, address: Option<Reg>) -> Option<Reg>;

    fn call_indirect(out: &mut Emitter<'_, Self>, address: Reg);

    fn jump_indirect(out: &mut Emitter<'_, Self>, address: Reg);

    /// Goes to the address in the call register, once there are homes for the register arguments.
    fn jump_with_homes(_out: &mut Emitter<'_, Self>) {
        unreachable!("only ELFv2 leaves out the homes")
    }

    fn test_index(out: &mut Emitter<'_, Self>, index: Reg, test: IndexTest, constant: u32) -> Self::Cond;

    /// Goes to the address in `table[index]`, which is known to be in range. If `leaving`, that entry's own address is
    /// left where a veneer leaves its cell's.
    fn jump_through_table(out: &mut Emitter<'_, Self>, index: Reg, table: DataLabel, leaving: bool);
}
