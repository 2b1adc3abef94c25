//! Calls in both directions with Rust's own types.

use super::{FragmentId, InstallError, Jit};
use crate::lir::{CType, Datum, Signature, Type};
use crate::runtime::{Fault, Memory, Outcome, RunError};
use crate::target::Target;

/// A guest address, which is an `i` or a `q` by the target's word size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

/// An argument list: `()`, one value, or a tuple of up to twelve. A value is a `bool`, an integer of 8 to 64 bits,
/// an `f32`, `f64`, `[f32; 4]` or [`Address`]. Each stands for the [`CType`] of its size and sign.
pub trait Params: sealed::List {}

/// A result: `()` or one value, as in [`Params`].
pub trait Returned: Params {}

mod sealed {
    use super::*;

    pub trait Value: Sized {
        fn ty(target: Target) -> CType;
        fn to_bits(self) -> u128;
        fn from_bits(bits: u128) -> Self;
    }

    pub trait List: Sized {
        fn types(target: Target) -> impl AsRef<[CType]>;
        fn into_data(self, target: Target) -> impl AsRef<[Datum]>;
        /// `data` has the right types.
        fn from_data(data: &[Datum]) -> Self;
    }
}

use sealed::{List, Value};

macro_rules! values {
    ($($rust:ty: $ty:expr, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl Value for $rust {
            fn ty(target: Target) -> CType {
                $ty(target).into()
            }

            fn to_bits(self) -> u128 {
                $to_bits(self)
            }

            fn from_bits(bits: u128) -> Self {
                $from_bits(bits)
            }
        }

        impl List for $rust {
            fn types(target: Target) -> impl AsRef<[CType]> {
                <(Self,)>::types(target)
            }

            fn into_data(self, target: Target) -> impl AsRef<[Datum]> {
                (self,).into_data(target)
            }

            fn from_data(data: &[Datum]) -> Self {
                <(Self,)>::from_data(data).0
            }
        }

        impl Params for $rust {}
        impl Returned for $rust {}
    )*};
}

values! {
    i32: |_| Type::I32, |x| x as u128, |bits| bits as i32;
    u32: |_| CType::U32, u128::from, |bits| bits as u32;
    i16: |_| CType::I16, |x| x as u128, |bits| bits as i16;
    u16: |_| CType::U16, u128::from, |bits| bits as u16;
    i8: |_| CType::I8, |x| x as u128, |bits| bits as i8;
    u8: |_| CType::U8, u128::from, |bits| bits as u8;
    bool: |_| CType::Bool, u128::from, |bits| bits as u8 != 0;
    i64: |_| Type::I64, |x| x as u128, |bits| bits as i64;
    u64: |_| Type::I64, u128::from, |bits| bits as u64;
    f32: |_| Type::F32, |x| Datum::F32(x).bits(), |bits| f32::from_bits(bits as u32);
    f64: |_| Type::F64, |x| Datum::F64(x).bits(), |bits| f64::from_bits(bits as u64);
    [f32; 4]: |_| Type::F32x4, |x| Datum::F32x4(x).bits(), lanes;
    u128: |_| Type::V128, |bits| bits, |bits| bits;
    Address: Type::pointer, |Address(x)| u128::from(x), |bits| Address(bits as u64);
}

fn lanes(bits: u128) -> [f32; 4] {
    let Datum::F32x4(lanes) = Datum::from_bits(Type::F32x4, bits) else { unreachable!() };
    lanes
}

impl List for () {
    fn types(_: Target) -> impl AsRef<[CType]> {
        []
    }

    fn into_data(self, _: Target) -> impl AsRef<[Datum]> {
        []
    }

    fn from_data(_: &[Datum]) {}
}

impl Params for () {}
impl Returned for () {}

/// For the tuple of all of these, and for each of its prefixes.
macro_rules! tuples {
    ($($name:ident $index:tt)*;) => {};
    ($($name:ident $index:tt)*; $next:ident $next_index:tt $($rest:tt)*) => {
        tuples!(@one $($name $index)* $next $next_index);
        tuples!($($name $index)* $next $next_index; $($rest)*);
    };
    (@one $($name:ident $index:tt)*) => {
        impl<$($name: Value),*> List for ($($name,)*) {
            fn types(target: Target) -> impl AsRef<[CType]> {
                [$($name::ty(target)),*]
            }

            fn into_data(self, target: Target) -> impl AsRef<[Datum]> {
                [$(Datum::from_bits($name::ty(target).ty(), self.$index.to_bits())),*]
            }

            fn from_data(data: &[Datum]) -> Self {
                ($($name::from_bits(data[$index].bits()),)*)
            }
        }

        impl<$($name: Value),*> Params for ($($name,)*) {}
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

fn result_type<R: Returned>(target: Target) -> Option<CType> {
    R::types(target).as_ref().first().copied()
}

impl<'a> Jit<'a> {
    /// [`call`](Self::call) for a function that is expected to return an `R`. Nothing runs unless the types are the
    /// function's, and an exit that is not linked gives [`Fault::Exited`].
    pub fn call_typed<R: Returned>(&mut self, id: FragmentId, args: impl Params) -> Result<R, RunError> {
        let target = self.target();
        let expected = result_type::<R>(target).map(CType::ty);
        if let Some(found) = self.signature(id).map(Signature::result).filter(|&found| found != expected) {
            return Err(RunError::at(Fault::WrongResult { expected, found }, self.name(id).unwrap_or_default(), None));
        }
        match self.call(id, args.into_data(target).as_ref())? {
            Outcome::Return(result) => Ok(R::from_data(result.as_slice())),
            Outcome::Exit { exit, .. } => Err(Fault::Exited(exit.number).into()),
        }
    }

    /// [`define`](Self::define) with the signature that `body`'s types give.
    pub fn define_typed<P: Params, R: Returned>(
        &mut self,
        name: &str,
        body: impl Fn(&mut Jit<'a>, P) -> Result<R, RunError> + 'a,
    ) -> Result<u64, InstallError> {
        let target = self.target();
        let signature = Signature::of_c(P::types(target).as_ref(), result_type::<R>(target));
        self.define(name, signature, move |jit, args| {
            Ok(body(jit, P::from_data(args))?.into_data(target).as_ref().first().copied())
        })
    }
}
