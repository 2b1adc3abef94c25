//! From a valid function's body to LIR, in one pass. Locals are variables, and the operand stack holds SSA values.

mod calls;
mod control;
mod memory;
mod numeric;
mod state;
mod vector;
mod visitor;

use std::rc::Rc;

use hashbrown::HashMap;
use wasmparser::Operator;

use self::calls::Routine;
use self::control::Frame;
use super::runtime::context::{BASE_PIN, CAPACITY_PIN};
use super::runtime::convention::Layout;
use super::runtime::intrinsics::Intrinsic;
use super::runtime::{Body, InstanceData, Runtime};
use super::{Error, Result, Trap, ValType};
use crate::lir::{Builder, CalleeId, Datum, Function, Op, Region, Signature, Value, Variable};
use crate::{OptLevel, Target};

/// The most LIR instructions and operands of one function. A few bytes can ask for thousands, so it is checked on the way.
const MAX_SIZE: usize = 1 << 22;
/// What an operation adds to that size if some CPU needs a long sequence for it. All targets then refuse alike.
const EXPANSION_SIZE: usize = 64;

/// A tag is twice an instruction's offset in the binary, and one more for a call that a `try_table` is around.
pub(super) fn is_catching(tag: u64) -> bool {
    tag & 1 == 1
}

pub(super) fn offset_of(tag: u64) -> usize {
    (tag >> 1) as usize
}

/// The parts of memory that never overlap.
#[derive(Clone, Copy)]
struct Regions {
    memory: Region,
    globals: Region,
    elements: Region,
    /// The cells that only the host writes: functions' records, and the sizes and addresses of memories and tables.
    records: Region,
    /// The area and the fixed cells.
    calls: Region,
}

/// What one function's translation leaves for the next.
pub(super) struct Workbench {
    builder: Builder,
    regions: Regions,
}

struct Translator<'t, 'r> {
    b: &'t mut Builder,
    runtime: &'t mut Runtime<'r>,
    instance: &'t InstanceData,
    /// The instance's index in the store.
    number: u32,
    layout: &'t Layout,
    regions: Regions,
    /// The context's base.
    base: Value,
    locals: Vec<Variable>,
    stack: Vec<Value>,
    frames: Vec<Frame<'t>>,
    callees: HashMap<Routine, CalleeId>,
    /// That of the instruction at hand.
    tag: u64,
    /// How many operations count for [`EXPANSION_SIZE`].
    expansions: usize,
}

impl Workbench {
    pub fn new(target: Target) -> Workbench {
        let mut builder = Builder::new("", Signature::default(), target);
        let [memory, globals, elements, records, calls] =
            ["memory", "globals", "elements", "records", "calls"].map(|name| builder.region(name));
        Workbench { builder, regions: Regions { memory, globals, elements, records, calls } }
    }

    /// Translates the function at index `func` in the store, for compiling at `level`.
    pub fn translate(&mut self, runtime: &mut Runtime<'_>, func: u32, level: OptLevel) -> Result<&Function> {
        let (layout, target) = (runtime.funcs[func as usize].layout.clone(), runtime.target);
        let Body::Wasm { instance: number, index } = runtime.funcs[func as usize].body else {
            unreachable!("the host's functions are not compiled")
        };
        let (instance, b) = (Rc::clone(&runtime.instances[number as usize]), &mut self.builder);
        let body = instance.module.body(index);
        b.set_level(level);
        b.reset_keeping_regions(runtime.callee(func).name().unwrap_or_default(), layout.signature.clone(), target);
        b.set_tag(2 * body.range().start as u64);
        if target.pins() > usize::from(CAPACITY_PIN) {
            b.assume_pin(CAPACITY_PIN, runtime.context.capacity);
        }
        let (base, regions, instance, layout) = (b.pin(BASE_PIN), self.regions, &*instance, &*layout);
        let (locals, stack, frames, callees, tag, expansions) = Default::default();
        let mut translator = Translator {
            b,
            runtime,
            instance,
            number,
            layout,
            regions,
            base,
            locals,
            stack,
            frames,
            callees,
            tag,
            expansions,
        };
        translator.enter();
        for declaration in body.get_locals_reader()? {
            let (count, ty) = declaration?;
            let zero = translator.b.constant(Datum::from_bits(ValType::of(ty).in_lir(), 0));
            (0..count).for_each(|_| translator.add_local(zero));
        }
        let mut operators = body.get_operators_reader()?;
        while !translator.frames.is_empty() {
            translator.tag = 2 * operators.original_position() as u64;
            operators.visit_operator(&mut translator)??;
        }
        self.builder.verify().map_err(|error| Error::Engine(error.to_string()))
    }
}

impl Translator<'_, '_> {
    /// Most instructions only move values. They cannot trap and add little, so they need no tag and no check of the size.
    #[inline(always)]
    fn step(&mut self, operator: Operator<'_>) -> Result<()> {
        match operator {
            Operator::LocalGet { local_index } => self.if_reached(|this| this.get_local(local_index)),
            Operator::LocalSet { local_index } => self.if_reached(|this| {
                let value = this.pop();
                this.b.set(this.locals[local_index as usize], value);
            }),
            Operator::LocalTee { local_index } => {
                self.if_reached(|this| this.b.set(this.locals[local_index as usize], this.top(1)[0]));
            }
            Operator::I32Const { value } => self.if_reached(|this| this.push_constant(value)),
            _ => return self.compute(&operator),
        }
        Ok(())
    }

    #[inline(always)]
    fn if_reached(&mut self, translate: impl FnOnce(&mut Self)) {
        if self.b.is_open() {
            translate(self);
        }
    }

    fn get_local(&mut self, index: u32) {
        self.stack.push(self.b.get(self.locals[index as usize]));
    }

    #[inline(never)]
    fn compute(&mut self, operator: &Operator<'_>) -> Result<()> {
        self.b.set_tag(self.tag);
        if !self.b.is_open() {
            self.pass_over(operator);
            return self.check_size();
        }
        match *operator {
            Operator::I64Const { value } => self.push_constant(value),
            Operator::F32Const { value } => self.push_constant(f32::from_bits(value.bits())),
            Operator::F64Const { value } => self.push_constant(f64::from_bits(value.bits())),
            Operator::Nop => {}
            Operator::Drop => _ = self.pop(),
            Operator::Select | Operator::TypedSelect { .. } => {
                let [if_true, if_false, condition] = self.pop_all();
                self.stack.push(self.b.select(condition, if_true, if_false));
            }

            Operator::Unreachable => self.b.trap_with(Trap::UnreachableCodeReached as u16),
            Operator::Block { blockty } => self.begin_block(blockty),
            Operator::Loop { blockty } => self.begin_loop(blockty),
            Operator::If { blockty } => self.begin_if(blockty),
            Operator::TryTable { ref try_table } => self.begin_try(try_table),
            Operator::Else => self.begin_else(),
            Operator::End => self.end(),
            Operator::Br { relative_depth } => self.branch(relative_depth),
            Operator::BrIf { relative_depth } => self.branch_if(relative_depth),
            Operator::BrTable { ref targets } => self.branch_by_table(targets)?,
            Operator::Return => self.leave(),
            Operator::Throw { tag_index } => self.throw(tag_index),
            Operator::ThrowRef => self.throw_ref(),
            Operator::Call { function_index } => self.call_directly(function_index, false),
            Operator::ReturnCall { function_index } => self.call_directly(function_index, true),
            Operator::CallIndirect { type_index, table_index } => self.call_indirectly(type_index, table_index, false),
            Operator::ReturnCallIndirect { type_index, table_index } => {
                self.call_indirectly(type_index, table_index, true);
            }

            Operator::GlobalGet { global_index } => self.get_global(global_index),
            Operator::GlobalSet { global_index } => self.set_global(global_index),
            Operator::RefNull { .. } => self.push_constant(0),
            Operator::RefIsNull => self.is_zero(),
            Operator::RefFunc { function_index } => {
                let reference = self.runtime.reference(self.instance.funcs[function_index as usize])?;
                self.push_constant(reference as i32);
            }
            Operator::TableGet { table } => self.get_element(table, Trap::TableOutOfBounds),
            Operator::TableSet { table } => self.set_element(table),
            Operator::TableSize { table } => {
                let size = self.table_size(table);
                self.stack.push(size);
            }
            Operator::TableGrow { table } => self.ask_host(Intrinsic::TableGrow, 2, &[self.table(table)]),
            Operator::TableFill { table } => self.ask_host(Intrinsic::TableFill, 3, &[self.table(table)]),
            Operator::TableCopy { dst_table, src_table } => {
                self.ask_host(Intrinsic::TableCopy, 3, &[self.table(dst_table), self.table(src_table)]);
            }
            Operator::TableInit { elem_index, table } => {
                self.ask_host(Intrinsic::TableInit, 3, &[self.number, elem_index, self.table(table)]);
            }
            Operator::ElemDrop { elem_index } => self.ask_host(Intrinsic::ElemDrop, 0, &[self.number, elem_index]),

            Operator::MemorySize { .. } => self.push_pages(),
            Operator::MemoryGrow { .. } => self.ask_host(Intrinsic::MemoryGrow, 1, &[self.instance.memories[0]]),
            Operator::MemoryInit { data_index, .. } => {
                self.ask_host(Intrinsic::MemoryInit, 3, &[self.number, data_index, self.instance.memories[0]]);
            }
            Operator::DataDrop { data_index } => self.ask_host(Intrinsic::DataDrop, 0, &[self.number, data_index]),
            Operator::MemoryCopy { .. } => self.copy_memory(),
            Operator::MemoryFill { .. } => self.fill_memory(),
            _ if self.numeric(operator) || self.access(operator) => {}
            _ => {
                let is_known = self.vector(operator);
                assert!(is_known, "validation refuses {operator:?}");
                self.expansions += 1;
            }
        }
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        match self.b.size() + EXPANSION_SIZE * self.expansions {
            ..=MAX_SIZE => Ok(()),
            _ => Err(Error::Limit(format!("`{}` takes more than {MAX_SIZE} instructions of LIR", self.b.name()))),
        }
    }

    fn add_local(&mut self, first: Value) {
        let local = self.b.variable(self.b.type_of(first).expect("it is a value"));
        self.b.set(local, first);
        self.locals.push(local);
    }

    fn push_constant(&mut self, datum: impl Into<Datum>) {
        self.stack.push(self.b.constant(datum));
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().expect("the function is valid")
    }

    /// The top `N` operands, the deepest first.
    fn pop_all<const N: usize>(&mut self) -> [Value; N] {
        let all = self.top(N).try_into().expect("there are so many");
        self.stack.truncate(self.stack.len() - N);
        all
    }

    fn top(&self, count: usize) -> &[Value] {
        &self.stack[self.stack.len() - count..]
    }

    /// Traps unless `x` and `y` compare as `op` says.
    fn require(&mut self, op: Op, x: Value, y: Value, trap: Trap) {
        let holds = self.b.binary(op, x, y);
        self.b.trap_unless(holds, trap as u16);
    }
}
