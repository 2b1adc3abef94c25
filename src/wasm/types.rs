//! The types of values, and of what modules import and export.

use std::fmt;
use std::sync::Arc;

use wasmparser::{AbstractHeapType, HeapType};

use crate::lir::Type;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValType {
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE single.
    F32,
    /// An IEEE double.
    F64,
    /// A 128-bit vector.
    V128,
    /// A function, or null.
    FuncRef,
    /// A value of the host's, or null.
    ExternRef,
    /// An exception, or null.
    ExnRef,
}

impl ValType {
    /// The type of a valid module.
    pub(super) fn of(ty: wasmparser::ValType) -> ValType {
        ValType::alone(ty)[0]
    }

    /// The same as a list of one.
    pub(super) fn alone(ty: wasmparser::ValType) -> &'static [ValType] {
        match ty {
            wasmparser::ValType::I32 => &[ValType::I32],
            wasmparser::ValType::I64 => &[ValType::I64],
            wasmparser::ValType::F32 => &[ValType::F32],
            wasmparser::ValType::F64 => &[ValType::F64],
            wasmparser::ValType::V128 => &[ValType::V128],
            wasmparser::ValType::Ref(reference) => match reference.heap_type() {
                HeapType::Abstract { ty: AbstractHeapType::Func, .. } => &[ValType::FuncRef],
                HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => &[ValType::ExternRef],
                _ => &[ValType::ExnRef],
            },
        }
    }

    /// What stands for it in code. A reference is a 32-bit number on every target, and null is zero.
    pub(super) fn in_lir(self) -> Type {
        match self {
            ValType::I32 | ValType::FuncRef | ValType::ExternRef | ValType::ExnRef => Type::I32,
            ValType::I64 => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
        }
    }

    /// Whether it is a reference.
    pub fn is_ref(self) -> bool {
        self == ValType::FuncRef || self.is_collected()
    }

    /// Whether it refers to something that is dropped once nothing does.
    pub(super) fn is_collected(self) -> bool {
        matches!(self, ValType::ExternRef | ValType::ExnRef)
    }
}

impl fmt::Display for ValType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Types in brackets, as the specification writes a list of them.
pub(super) fn list(types: impl IntoIterator<Item = ValType>) -> String {
    format!("[{}]", Vec::from_iter(types.into_iter().map(|ty| ty.to_string())).join(" "))
}

/// What a function takes and gives. A tag has one with no results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FuncType {
    types: Arc<[ValType]>,
    params: usize,
}

impl FuncType {
    /// The type with these parameters and results.
    pub fn new(params: impl IntoIterator<Item = ValType>, results: impl IntoIterator<Item = ValType>) -> FuncType {
        let mut types = Vec::from_iter(params);
        let params = types.len();
        types.extend(results);
        FuncType { types: types.into(), params }
    }

    /// The types of the parameters.
    pub fn params(&self) -> &[ValType] {
        &self.types[..self.params]
    }

    /// The types of the results.
    pub fn results(&self) -> &[ValType] {
        &self.types[self.params..]
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", list(self.params().iter().copied()), list(self.results().iter().copied()))
    }
}

/// The size that a memory or a table has at least, and may have at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Limits(u32, Option<u32>);

impl Limits {
    fn is_within(self, wanted: Limits) -> bool {
        self.0 >= wanted.0 && wanted.1.is_none_or(|most| self.1.is_some_and(|ours| ours <= most))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.1.map_or(Ok(()), |most| write!(f, " {most}"))
    }
}

/// The size of a memory, in pages of 64 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryType(Limits);

impl MemoryType {
    /// A memory of at least `minimum` pages, and at most `maximum`.
    pub fn new(minimum: u32, maximum: Option<u32>) -> MemoryType {
        MemoryType(Limits(minimum, maximum))
    }

    /// The pages that it has at least.
    pub fn minimum(&self) -> u32 {
        self.0.0
    }

    /// The pages that it may grow to.
    pub fn maximum(&self) -> Option<u32> {
        self.0.1
    }
}

/// What a table holds, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableType(ValType, Limits);

impl TableType {
    /// A table of at least `minimum` references of the type `element`, and at most `maximum`.
    pub fn new(element: ValType, minimum: u32, maximum: Option<u32>) -> TableType {
        TableType(element, Limits(minimum, maximum))
    }

    /// The type of its references.
    pub fn element(&self) -> ValType {
        self.0
    }

    /// The elements that it has at least.
    pub fn minimum(&self) -> u32 {
        self.1.0
    }

    /// The elements that it may grow to.
    pub fn maximum(&self) -> Option<u32> {
        self.1.1
    }
}

/// Whether a global may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// It may not.
    Const,
    /// It may.
    Var,
}

/// What a global holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalType(ValType, Mutability);

impl GlobalType {
    /// A global that holds a value of the type `content`.
    pub fn new(content: ValType, mutability: Mutability) -> GlobalType {
        GlobalType(content, mutability)
    }

    /// The type of its value.
    pub fn content(&self) -> ValType {
        self.0
    }

    /// Whether it may change.
    pub fn mutability(&self) -> Mutability {
        self.1
    }
}

/// The type of an import or an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExternType {
    /// A function.
    Func(FuncType),
    /// A table.
    Table(TableType),
    /// A memory.
    Memory(MemoryType),
    /// A global.
    Global(GlobalType),
    /// An exception's tag.
    Tag(FuncType),
}

impl ExternType {
    /// Whether something of this type may be given for an import of the type `wanted`.
    pub(super) fn suits(&self, wanted: &ExternType) -> bool {
        match (self, wanted) {
            (ExternType::Table(ours), ExternType::Table(wanted)) => ours.0 == wanted.0 && ours.1.is_within(wanted.1),
            (ExternType::Memory(ours), ExternType::Memory(wanted)) => ours.0.is_within(wanted.0),
            _ => self == wanted,
        }
    }
}

impl fmt::Display for ExternType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExternType::Func(ty) => write!(f, "func {ty}"),
            ExternType::Table(TableType(element, limits)) => write!(f, "table {limits} {element}"),
            ExternType::Memory(MemoryType(limits)) => write!(f, "memory {limits}"),
            ExternType::Global(GlobalType(content, Mutability::Const)) => write!(f, "global {content}"),
            ExternType::Global(GlobalType(content, Mutability::Var)) => write!(f, "global mut {content}"),
            ExternType::Tag(ty) => write!(f, "tag {ty}"),
        }
    }
}
