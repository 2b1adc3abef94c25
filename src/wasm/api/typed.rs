//! Functions whose types Rust knows.

use std::marker::PhantomData;
use std::rc::Rc;

use super::store::HostFn;
use super::{AsContext, AsContextMut, Caller};
use crate::wasm::{Error, ExnRef, ExternRef, Func, FuncType, Result, Val, ValType};

/// A Rust type that stands for one of WebAssembly's.
pub trait WasmTy: Into<Val> {
    /// Which one.
    const TYPE: ValType;

    /// What `value` holds, if it has that type.
    fn from_val(value: Val) -> Option<Self>;
}

macro_rules! wasm_types {
    ($($rust:ty => $variant:ident: |$x:ident| $to:expr, $from:expr;)*) => {$(
        impl From<$rust> for Val {
            fn from($x: $rust) -> Val {
                Val::$variant($to)
            }
        }

        impl WasmTy for $rust {
            const TYPE: ValType = ValType::$variant;

            fn from_val(value: Val) -> Option<$rust> {
                if let Val::$variant($x) = value { Some($from) } else { None }
            }
        }
    )*};
}

wasm_types! {
    i32 => I32: |x| x, x;
    u32 => I32: |x| x as i32, x as u32;
    i64 => I64: |x| x, x;
    u64 => I64: |x| x as i64, x as u64;
    f32 => F32: |x| x.to_bits(), f32::from_bits(x);
    f64 => F64: |x| x.to_bits(), f64::from_bits(x);
    u128 => V128: |x| x, x;
    Option<Func> => FuncRef: |x| x, x;
    Option<ExternRef> => ExternRef: |x| x, x;
    Option<ExnRef> => ExnRef: |x| x, x;
}

/// Parameters or results: one [`WasmTy`], or a tuple of up to 16.
pub trait WasmTypes: Sized {
    /// The type of each.
    const TYPES: &'static [ValType];

    /// Each as a value.
    fn into_vals(self) -> Vec<Val>;

    /// The reverse, if the `values` have those types.
    fn from_vals(values: &[Val]) -> Option<Self>;
}

impl<A: WasmTy> WasmTypes for A {
    const TYPES: &'static [ValType] = &[A::TYPE];

    fn into_vals(self) -> Vec<Val> {
        vec![self.into()]
    }

    fn from_vals(values: &[Val]) -> Option<A> {
        <(A,)>::from_vals(values).map(|alone| alone.0)
    }
}

/// What a host function may return: its results, or a [`Result`] of them.
pub trait HostResult {
    /// The results.
    type Results: WasmTypes;

    /// The same, as a result.
    fn into_result(self) -> Result<Self::Results>;
}

impl<R: WasmTypes> HostResult for R {
    type Results = R;

    fn into_result(self) -> Result<R> {
        Ok(self)
    }
}

impl<R: WasmTypes> HostResult for Result<R> {
    type Results = R;

    fn into_result(self) -> Result<R> {
        self
    }
}

/// A closure that can be a host function in a store with data of type `T`.
pub trait IntoFunc<T, Params, Results> {
    /// Its type, and a closure that calls it with values of that type.
    fn into_func(self) -> (FuncType, Rc<HostFn<T>>);
}

fn func_type<P: WasmTypes, R: WasmTypes>() -> FuncType {
    FuncType::new(P::TYPES.iter().copied(), R::TYPES.iter().copied())
}

fn with_values<T: 'static, P: WasmTypes + 'static, R: HostResult + 'static>(
    body: impl Fn(Caller<'_, T>, P) -> R + 'static,
) -> (FuncType, Rc<HostFn<T>>) {
    let untyped = move |caller: Caller<'_, T>, args: &[Val], results: &mut [Val]| {
        let args = P::from_vals(args).ok_or_else(|| Error::Mismatch("the arguments have other types".into()))?;
        body(caller, args).into_result().map(|given| results.clone_from_slice(&given.into_vals()))
    };
    (func_type::<P, R::Results>(), Rc::new(untyped))
}

macro_rules! tuples {
    () => { tuples!(@); };
    ($first:ident $x:ident $($rest:tt)*) => {
        tuples!(@ $first $x $($rest)*);
        tuples!($($rest)*);
    };
    (@ $($A:ident $a:ident)*) => {
        impl<$($A: WasmTy),*> WasmTypes for ($($A,)*) {
            const TYPES: &'static [ValType] = &[$($A::TYPE),*];

            fn into_vals(self) -> Vec<Val> {
                let ($($a,)*) = self;
                vec![$($a.into()),*]
            }

            fn from_vals(values: &[Val]) -> Option<Self> {
                let [$($a),*] = values else { return None };
                Some(($($A::from_val($a.clone())?,)*))
            }
        }

        impl<T: 'static, Body, $($A: WasmTy + 'static,)* R: HostResult + 'static> IntoFunc<T, ($($A,)*), R> for Body
        where
            Body: Fn($($A),*) -> R + 'static,
        {
            fn into_func(self) -> (FuncType, Rc<HostFn<T>>) {
                with_values(move |_, ($($a,)*): ($($A,)*)| self($($a),*))
            }
        }

        impl<T: 'static, Body, $($A: WasmTy + 'static,)* R: HostResult + 'static>
            IntoFunc<T, (Caller<'static, T>, $($A,)*), R> for Body
        where
            Body: Fn(Caller<'_, T>, $($A),*) -> R + 'static,
        {
            fn into_func(self) -> (FuncType, Rc<HostFn<T>>) {
                with_values(move |caller, ($($a,)*): ($($A,)*)| self(caller, $($a),*))
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);

/// A function that takes `Params` and gives `Results`.
pub struct TypedFunc<Params, Results>(Func, PhantomData<fn(Params) -> Results>);

impl<Params, Results> Clone for TypedFunc<Params, Results> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Params, Results> Copy for TypedFunc<Params, Results> {}

impl Func {
    /// The same function, if it has these types.
    pub fn typed<Params: WasmTypes, Results: WasmTypes>(
        &self,
        store: impl AsContext,
    ) -> Result<TypedFunc<Params, Results>> {
        match (self.ty(store), func_type::<Params, Results>()) {
            (found, wanted) if found == wanted => Ok(TypedFunc(*self, PhantomData)),
            (found, wanted) => Err(Error::Mismatch(format!("the function has the type {found}, not {wanted}"))),
        }
    }
}

impl<Params: WasmTypes, Results: WasmTypes> TypedFunc<Params, Results> {
    /// Calls it.
    pub fn call(&self, store: impl AsContextMut, args: Params) -> Result<Results> {
        Ok(Results::from_vals(&self.0.invoke(store, &args.into_vals())?).expect("its type has been checked"))
    }

    /// The same function, without its types.
    pub fn func(&self) -> Func {
        self.0
    }
}
