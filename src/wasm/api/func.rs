//! Functions, called with values of any type.

use std::rc::Rc;

use super::store::HostFn;
use super::{AsContext, AsContextMut, Caller, IntoFunc, StoreContextMut};
use crate::wasm::runtime::Body;
use crate::wasm::{Error, Func, FuncType, Result, Val};

impl Func {
    /// A host function of type `ty`. `body` gets the arguments, and the results to fill in, which start as zero or null.
    pub fn new<T>(
        mut store: impl AsContextMut<Data = T>,
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + 'static,
    ) -> Result<Func> {
        Func::of_host(store.as_context_mut(), &ty, Rc::new(body))
    }

    /// A host function with the type that `body` has. That may take a [`Caller`] first, and may return a [`Result`].
    pub fn wrap<T, Params, Results>(
        mut store: impl AsContextMut<Data = T>,
        body: impl IntoFunc<T, Params, Results>,
    ) -> Func {
        let (ty, body) = body.into_func();
        Func::of_host(store.as_context_mut(), &ty, body).expect("a closure has few parameters")
    }

    pub(super) fn of_host<T>(store: StoreContextMut<'_, T>, ty: &FuncType, body: Rc<HostFn<T>>) -> Result<Func> {
        let StoreContextMut { mut runtime, host } = store;
        let layout = runtime.host_layout(ty)?;
        let index = runtime.add_func(layout, Body::Host(host.funcs.len() as u32));
        host.funcs.push(body);
        Ok(Func(runtime.handle(index)))
    }

    /// What it takes and gives.
    pub fn ty(&self, store: impl AsContext) -> FuncType {
        let state = store.as_context().state;
        state.funcs[state.index(self.0)].layout.ty.clone()
    }

    /// Calls it with `args`, and puts what it gives in `results`, which must have room for just so many.
    pub fn call(&self, store: impl AsContextMut, args: &[Val], results: &mut [Val]) -> Result<()> {
        let (count, room) = (self.ty(&store).results().len(), results.len());
        if count != room {
            return Err(Error::Mismatch(format!("the function has {count} results, and there is room for {room}")));
        }
        self.invoke(store, args).map(|values| results.clone_from_slice(&values))
    }

    /// Calls it with `args`, and gives its results.
    pub fn invoke(&self, mut store: impl AsContextMut, args: &[Val]) -> Result<Vec<Val>> {
        let StoreContextMut { mut runtime, host } = store.as_context_mut();
        runtime.call(host, runtime.index(self.0) as u32, args)
    }
}
