//! Reads calls: `FUNCTION ABI value...`, where an indirect call has an address for its function.

use alloc::format;
use alloc::vec::Vec;

use super::error::{Parsed, problem};
use super::fragment::Reader;
use super::outline::Called;
use super::signatures::describe;
use crate::lir::{Callee, CalleeId, Convention, Datum, Op, Signature, Type, Value};

/// All but the last name conventions of 32-bit x86, and are taken to mean the target's own.
const ABIS: [&str; 5] = ["cdecl", "fastcall", "stdcall", "thiscall", "trace"];

/// The word for `convention` in a call.
pub(super) fn abi_word(convention: Convention) -> &'static str {
    if convention == Convention::C { ABIS[0] } else { convention.name() }
}

fn convention_of(abi: &str) -> Convention {
    if abi == Convention::Trace.name() { Convention::Trace } else { Convention::C }
}

impl<'o, 'a> Reader<'o, 'a> {
    /// A call whose opcode asks for a result of type `wanted`.
    pub fn call(&mut self, wanted: Option<Type>, indirect: bool) -> Parsed<'a, Option<Value>> {
        if indirect {
            let (callee, args) = self.indirect(wanted)?;
            return Ok(self.builder.call(callee, &args));
        }
        let (name, called) = self.function()?;
        let (callee, args) = self.direct(name, called)?;
        let result = self.builder.call(callee, &args);
        let given = result.and_then(|value| self.builder.type_of(value));
        match (called, wanted) {
            (Called::Builtin(_), _) => Ok(result),
            (_, None) => Ok(None),
            _ if given == wanted => Ok(result),
            (Called::Fragment(index), Some(ty)) if self.interfaces[index].only_exits => {
                Ok(Some(self.builder.constant(Datum::from_bits(ty, 0))))
            }
            (_, Some(ty)) => {
                let (mnemonic, given) = (self.mnemonic, describe(given));
                Err(problem!(mnemonic, "`{mnemonic}` needs a result of type {ty}, but `{name}` returns {given}"))
            }
        }
    }

    pub fn tail_call(&mut self, indirect: bool) -> Parsed<'a, ()> {
        let (callee, args) = if indirect {
            self.indirect(self.signature().result())?
        } else {
            let (name, called) = self.function()?;
            self.direct(name, called)?
        };
        self.builder.tail_call(callee, &args);
        Ok(())
    }

    fn function(&mut self) -> Parsed<'a, (&'a str, Called<'o>)> {
        let name = self.operands.word("a function")?;
        Ok((name, self.outline.resolve(name, self.index)?))
    }

    fn direct(&mut self, name: &'a str, called: Called<'_>) -> Parsed<'a, (CalleeId, Vec<Value>)> {
        let abi = self.abi()?;
        let (symbol, signature, drops_extras) = match called {
            Called::Builtin(_) if abi != ABIS[0] => return Err(problem!(abi, "builtin `{name}` is `{}`", ABIS[0])),
            Called::Builtin(builtin) => (name, builtin.signature(self.target), false),
            Called::Extern(callee) => (name, callee.signature().clone(), false),
            Called::Fragment(index) => {
                let fragment = &self.outline.fragments[index];
                (&*fragment.symbol, self.interfaces[index].signature.clone(), fragment.declared.is_none())
            }
        };
        if convention_of(abi) != signature.convention() {
            return Err(problem!(abi, "`{name}{signature}` is not `{abi}`")
                .help(format!("call it with `{}`", abi_word(signature.convention()))));
        }
        let (mut args, given) = (Vec::new(), self.operands.count());
        while !self.operands.is_empty() {
            let (arg, value, found) = self.any_value()?;
            match signature.params().get(args.len()) {
                Some(&expected) if expected == found => args.push(value),
                Some(Type::I64) if found == Type::I32 => args.push(self.builder.unary(Op::ToI64, value)),
                Some(expected) => {
                    return Err(problem!(
                        arg,
                        "`{arg}` has type {found}, but `{name}{signature}` needs type {expected} here"
                    ));
                }
                None => {}
            }
        }
        let needed = signature.params().len();
        if given < needed || (given > needed && !drops_extras) {
            let plural = if needed == 1 { "" } else { "s" };
            return Err(problem!(name, "`{name}{signature}` takes {needed} argument{plural}, but is given {given}"));
        }
        let declare = || {
            self.builder.declare(if let Called::Extern(callee) = called {
                callee.clone()
            } else {
                Callee::named(symbol, signature)
            })
        };
        Ok((*self.callees.entry(name).or_insert_with(declare), args))
    }

    fn indirect(&mut self, result: Option<Type>) -> Parsed<'a, (CalleeId, Vec<Value>)> {
        let mut args = Vec::from([self.value(self.pointer())?]);
        let signature = self.implied_signature(result, &mut args)?;
        Ok((self.builder.declare(Callee::indirect(signature)), args))
    }

    pub fn through_global(&mut self, result: Option<Type>) -> Parsed<'a, (CalleeId, Vec<Value>)> {
        let (name, mut args) = (self.operands.word("a global")?, Vec::new());
        let signature = self.implied_signature(result, &mut args)?;
        Ok((self.builder.declare(Callee::global(name, signature)), args))
    }

    /// Reads `ABI value...` into `args`, where the call site alone says what the signature is.
    fn implied_signature(&mut self, result: Option<Type>, args: &mut Vec<Value>) -> Parsed<'a, Signature> {
        let (mut params, convention) = (Vec::new(), convention_of(self.abi()?));
        while !self.operands.is_empty() {
            let (_, value, ty) = self.any_value()?;
            args.push(value);
            params.push(ty);
        }
        Ok(Signature::new(&params, result).with_convention(convention))
    }

    fn abi(&mut self) -> Parsed<'a, &'a str> {
        match self.operands.word("a calling convention, such as `cdecl`")? {
            abi if ABIS.contains(&abi) => Ok(abi),
            other => Err(problem!(other, "unknown calling convention `{other}`")
                .help("write `cdecl` before the arguments")
                .suggest(ABIS)),
        }
    }
}
