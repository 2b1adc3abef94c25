//! The numbers that stand for references in code, and dropping the exceptions and host values that it no longer has.

use super::Runtime;
use super::context::{AREA, AREA_BYTES, record};
use crate::lir::Datum;
use crate::wasm::{Error, Func, Result, Val, ValType};

/// The number of the first handle. Few integers are near it, so few are taken for references.
const FIRST: u32 = 0x6e00_0000;
/// The most values that a store's exceptions and host references may keep alive.
const MAX_WEIGHT: usize = 1 << 22;
const LEAST_BETWEEN_COLLECTIONS: usize = 1024;

#[derive(Default)]
pub(super) struct Handles {
    /// By number, from [`FIRST`].
    values: Vec<Option<Val>>,
    free: Vec<usize>,
    /// The sum of the values' weights, and what it may be before the next collection.
    weight: usize,
    allowance: usize,
}

impl Handles {
    fn add(&mut self, value: &Val) -> u32 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.values.push(None);
            self.values.len() - 1
        });
        (self.values[index], self.weight) = (Some(value.clone()), self.weight + value.weight());
        FIRST + index as u32
    }

    fn keep_only(&mut self, roots: &[u32]) {
        let mut is_kept = vec![false; self.values.len()];
        for root in roots {
            is_kept.get_mut(root.wrapping_sub(FIRST) as usize).into_iter().for_each(|kept| *kept = true);
        }
        for (index, value) in self.values.iter_mut().enumerate().filter(|&(index, _)| !is_kept[index]) {
            if let Some(value) = value.take() {
                self.weight -= value.weight();
                self.free.push(index);
            }
        }
        // So that the work of collecting stays in proportion to that of allocating.
        self.allowance = 2 * self.weight + (roots.len() + self.values.len()) / 4;
    }
}

impl Runtime<'_> {
    /// What code has for `value`.
    pub fn lower(&mut self, value: &Val) -> Result<Datum> {
        Ok(match *value {
            Val::I32(x) => x.into(),
            Val::I64(x) => x.into(),
            Val::F32(bits) => f32::from_bits(bits).into(),
            Val::F64(bits) => f64::from_bits(bits).into(),
            Val::V128(bits) => bits.into(),
            Val::FuncRef(None) | Val::ExternRef(None) | Val::ExnRef(None) => 0.into(),
            Val::FuncRef(Some(func)) => (self.reference(self.index(func.0) as u32)? as i32).into(),
            Val::ExternRef(Some(_)) | Val::ExnRef(Some(_)) => (self.handles.add(value) as i32).into(),
        })
    }

    /// The reverse.
    pub fn lift(&self, ty: ValType, datum: Datum) -> Val {
        match (ty, datum.bits()) {
            (_, 0) => Val::default_for(ty),
            (ValType::I32, bits) => Val::I32(bits as i32),
            (ValType::I64, bits) => Val::I64(bits as i64),
            (ValType::F32, bits) => Val::F32(bits as u32),
            (ValType::F64, bits) => Val::F64(bits as u64),
            (ValType::V128, bits) => Val::V128(bits),
            (ValType::FuncRef, bits) => Val::FuncRef(Some(Func(self.handle(self.referent(bits as u32))))),
            (ValType::ExternRef | ValType::ExnRef, bits) => {
                self.handles.values[(bits as u32 - FIRST) as usize].clone().expect("a root has kept it")
            }
        }
    }

    /// The number that refers to the function at index `func`.
    pub fn reference(&mut self, func: u32) -> Result<u32> {
        if self.funcs[func as usize].reference == 0 {
            let end = self.context.allocate(record::BYTES)? + record::BYTES as i32;
            let (data, resolver) = (&self.funcs[func as usize], super::intrinsics::Intrinsic::Resolve);
            let (ty, address) = (data.layout.number, data.address);
            let code = address.map_or_else(|| self.define_intrinsic(resolver), Ok)?;
            self.store_word(end + record::CODE, code);
            self.store(end + record::TYPE, ty as i32);
            self.store(end + record::FUNC, func as i32);
            self.funcs[func as usize].reference = end.unsigned_abs();
        }
        Ok(self.funcs[func as usize].reference)
    }

    /// The reverse.
    pub(super) fn referent(&self, reference: u32) -> u32 {
        self.load_u32(record::FUNC - reference as i32)
    }

    /// Drops what code no longer refers to, if enough has been added. No handle may be on its way into or out of code.
    pub fn collect(&mut self) -> Result<()> {
        if self.handles.weight < self.handles.allowance + LEAST_BETWEEN_COLLECTIONS {
            return Ok(());
        }
        let mut roots = self.jit.roots();
        let globals = self.globals.iter().filter(|global| global.ty.content().is_collected());
        let cells = (AREA..AREA + AREA_BYTES).step_by(4).chain(globals.map(|global| global.cell));
        roots.extend(cells.map(|cell| self.load_u32(cell)));
        for index in (0..self.tables.len()).filter(|&index| self.tables[index].ty.element().is_collected()) {
            roots.extend(self.read_table(index, 0, self.tables[index].ty.minimum())?);
        }
        self.handles.keep_only(&roots);
        match self.handles.weight {
            ..=MAX_WEIGHT => Ok(()),
            _ => Err(Error::Limit(format!("the store's exceptions and references hold more than {MAX_WEIGHT} values"))),
        }
    }
}
