//! Values, and the handles of what a store owns.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::{Error, Result, ValType, types};

/// An index into one of a store's lists, with the number of that store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stored {
    pub store: usize,
    pub index: u32,
}

macro_rules! handles {
    ($($(#[$doc:meta])* $handle:ident $($into:ident)?,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $handle(pub(super) Stored);

        $(impl From<$handle> for Extern {
            fn from(handle: $handle) -> Extern {
                Extern::$handle(handle)
            }
        }

        impl Extern {
            #[doc = concat!("The [`", stringify!($handle), "`], if it is one.")]
            pub fn $into(self) -> Option<$handle> {
                if let Extern::$handle(handle) = self { Some(handle) } else { None }
            }
        })?
    )*};
}

handles! {
    /// A function of an instance, or of the host.
    Func into_func,
    /// A list of references.
    Table into_table,
    /// A linear memory. Its numbers are little-endian on every target.
    Memory into_memory,
    /// A variable or a constant.
    Global into_global,
    /// A kind of exception.
    Tag into_tag,
    /// A module with its imports and its state.
    Instance,
}

/// What can be imported or exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// A memory.
    Memory(Memory),
    /// A global.
    Global(Global),
    /// An exception's tag.
    Tag(Tag),
}

/// A value of the host's, which a module can hold but not look into. It equals only its own clones.
#[derive(Clone, Debug)]
pub struct ExternRef(Arc<dyn Any + Send + Sync>);

impl ExternRef {
    /// A reference to `data`, which is dropped some time after the last reference is.
    pub fn new(data: impl Any + Send + Sync) -> ExternRef {
        ExternRef(Arc::new(data))
    }

    /// What it refers to.
    pub fn data(&self) -> &(dyn Any + Send + Sync) {
        &*self.0
    }
}

impl PartialEq for ExternRef {
    fn eq(&self, other: &ExternRef) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// An exception. It equals only its own clones.
#[derive(Clone, Debug)]
pub struct ExnRef(Arc<Exception>);

#[derive(Debug)]
struct Exception {
    tag: Tag,
    payload: Vec<Val>,
    weight: usize,
}

impl ExnRef {
    /// Dropping an exception recurses into those that it holds, so their number is bounded.
    const MAX_WEIGHT: usize = 2048;

    /// An exception whose `payload` suits its `tag`.
    pub(super) fn of(tag: Tag, payload: Vec<Val>) -> Result<ExnRef> {
        let weight = 1 + payload.iter().map(Val::weight).sum::<usize>();
        if weight > ExnRef::MAX_WEIGHT {
            return Err(Error::Limit(format!("an exception holds more than {} values", ExnRef::MAX_WEIGHT)));
        }
        Ok(ExnRef(Arc::new(Exception { tag, payload, weight })))
    }

    /// Its kind.
    pub fn tag(&self) -> Tag {
        self.0.tag
    }

    /// The values that it was thrown with.
    pub fn payload(&self) -> &[Val] {
        &self.0.payload
    }
}

impl PartialEq for ExnRef {
    fn eq(&self, other: &ExnRef) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A value. Floats are kept as their bits, so that each NaN stays itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Val {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// The bits of a single.
    F32(u32),
    /// The bits of a double.
    F64(u64),
    /// A vector, whose lane 0 is least significant.
    V128(u128),
    /// A function, or null.
    FuncRef(Option<Func>),
    /// A value of the host's, or null.
    ExternRef(Option<ExternRef>),
    /// An exception, or null.
    ExnRef(Option<ExnRef>),
}

impl Val {
    /// Zero, or null.
    pub fn default_for(ty: ValType) -> Val {
        match ty {
            ValType::I32 => Val::I32(0),
            ValType::I64 => Val::I64(0),
            ValType::F32 => Val::F32(0),
            ValType::F64 => Val::F64(0),
            ValType::V128 => Val::V128(0),
            ValType::FuncRef => Val::FuncRef(None),
            ValType::ExternRef => Val::ExternRef(None),
            ValType::ExnRef => Val::ExnRef(None),
        }
    }

    /// Its type.
    pub fn ty(&self) -> ValType {
        match self {
            Val::I32(_) => ValType::I32,
            Val::I64(_) => ValType::I64,
            Val::F32(_) => ValType::F32,
            Val::F64(_) => ValType::F64,
            Val::V128(_) => ValType::V128,
            Val::FuncRef(_) => ValType::FuncRef,
            Val::ExternRef(_) => ValType::ExternRef,
            Val::ExnRef(_) => ValType::ExnRef,
        }
    }

    /// The number, if it is an `i32`.
    pub fn i32(&self) -> Option<i32> {
        if let Val::I32(x) = *self { Some(x) } else { None }
    }

    /// The number, if it is an `i64`.
    pub fn i64(&self) -> Option<i64> {
        if let Val::I64(x) = *self { Some(x) } else { None }
    }

    /// The number, if it is an `f32`.
    pub fn f32(&self) -> Option<f32> {
        if let Val::F32(bits) = *self { Some(f32::from_bits(bits)) } else { None }
    }

    /// The number, if it is an `f64`.
    pub fn f64(&self) -> Option<f64> {
        if let Val::F64(bits) = *self { Some(f64::from_bits(bits)) } else { None }
    }

    /// The bits, if it is a `v128`.
    pub fn v128(&self) -> Option<u128> {
        if let Val::V128(bits) = *self { Some(bits) } else { None }
    }

    /// The number of values that it keeps alive, with itself.
    pub(super) fn weight(&self) -> usize {
        if let Val::ExnRef(Some(exception)) = self { exception.0.weight } else { 1 }
    }
}

/// Checks that `values`, which are `what`, have the `expected` types.
pub(super) fn check_types(what: &str, values: &[Val], expected: &[ValType]) -> Result<()> {
    let (found, expected) = (values.iter().map(Val::ty), expected.iter().copied());
    if found.clone().eq(expected.clone()) {
        return Ok(());
    }
    Err(Error::Mismatch(format!("{what} must be {}, not {}", types::list(expected), types::list(found))))
}

/// Integers are signed decimals, and a vector is 32 hexadecimal digits.
impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Val::I32(x) => x.fmt(f),
            Val::I64(x) => x.fmt(f),
            Val::F32(bits) => f32::from_bits(bits).fmt(f),
            Val::F64(bits) => f64::from_bits(bits).fmt(f),
            Val::V128(bits) => write!(f, "{bits:#034x}"),
            Val::FuncRef(None) | Val::ExternRef(None) | Val::ExnRef(None) => f.pad("null"),
            _ => self.ty().fmt(f),
        }
    }
}
