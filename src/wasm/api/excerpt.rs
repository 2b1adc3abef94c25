//! Some of an instance's functions, ready for a listing or a profile.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{AsContext, AsContextMut};
use crate::jit::FragmentId;
use crate::report::{Profile, Run};
use crate::wasm::module::write_function;
use crate::wasm::translate::offset_of;
use crate::wasm::{Error, Instance, Result};
use crate::{Code, Options};

/// The text and the annotated code of some functions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Excerpt {
    /// Their instructions, one to a line.
    pub source: String,
    /// Their code, whose tags are the numbers of those lines.
    pub codes: Vec<Code>,
    /// The index in `codes` of each that has been installed.
    installed: HashMap<FragmentId, usize>,
}

impl Instance {
    /// The indices of the functions that have been compiled. Those with the most modelled cycles come first.
    pub fn hottest(&self, store: impl AsContext) -> Vec<u32> {
        let (store, mut cycles) = (store.as_context(), HashMap::<_, u64>::new());
        for cost in store.jit.profile().into_iter().flatten() {
            *cycles.entry(store.jit.locate(cost.address).map(|site| site.fragment)).or_default() += cost.cycles;
        }
        let instance = &store.state.instances[store.state.index(self.0)];
        let fragment = |index: u32| store.state.funcs[instance.funcs[index as usize] as usize].fragment;
        let mut compiled = Vec::from_iter(instance.module.functions().filter(|&index| fragment(index).is_some()));
        compiled.sort_by_key(|&index| Reverse(cycles.get(&fragment(index))));
        compiled
    }

    /// Compiles the functions at `indices` in the module with `options`. The store's own options give the code that runs.
    pub fn excerpt(&self, mut store: impl AsContextMut, indices: &[u32], options: Options) -> Result<Excerpt> {
        let (mut runtime, mut excerpt, mut lines) = (store.as_context_mut().runtime, Excerpt::default(), 0);
        let instance = runtime.instances[runtime.index(self.0)].clone();
        for &index in indices {
            if !instance.module.functions().contains(&index) {
                return Err(Error::Link(format!("function {index} has no body in the module")));
            }
            let func = instance.funcs[index as usize];
            let mut code = runtime.compile(func, options.annotated(), |_, code, _| code.clone())?;
            let offsets = write_function(&instance.module, index, &mut excerpt.source)?;
            code.map_tags(|tag| lines + offsets.partition_point(|&offset| offset <= offset_of(tag)).max(1) as u64);
            lines += offsets.len() as u64;
            excerpt.installed.extend(runtime.funcs[func as usize].fragment.map(|id| (id, excerpt.codes.len())));
            excerpt.codes.push(code);
        }
        Ok(excerpt)
    }
}

impl Excerpt {
    /// Its listing, with what each instruction cost in the `run` that `store` has [counted](crate::wasm::Config::counting).
    pub fn profile(&self, store: impl AsContext, run: Option<Run>) -> Profile {
        let store = store.as_context();
        let place = |address| {
            let site = store.jit.locate(address)?;
            Some((*self.installed.get(&site.fragment)?, site.offset))
        };
        let (listed, costs) = ((&*self.codes, Some(&*self.source)), store.jit.profile().unwrap_or_default());
        Profile::of_codes(store.state.target, listed, run, costs, place)
    }
}
