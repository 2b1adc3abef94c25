//! What a function takes and gives, as LIR sees it and as C does.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use super::Type;
use crate::UnknownName;
use crate::named::named;
use crate::target::Target;

named! {
    /// How a function takes its arguments, and what it keeps for its caller.
    #[derive(Default)]
    pub enum Convention("convention") {
        /// The target's ABI.
        #[default]
        C = "c",
        /// For fragments that are linked to each other. It saves no register and takes many more arguments in
        /// registers, so a link costs almost nothing, and a call costs more.
        Trace = "trace",
    }
}

impl Convention {
    /// How many integer arguments it passes in registers on `target`. The rest go on the stack.
    pub fn integer_registers(self, target: Target) -> usize {
        match self {
            Convention::C => target.abi_spec().int_args.len(),
            Convention::Trace => target.pins_and_trace_args().1.len(),
        }
    }
}

/// The type of a parameter or a result as C knows it. All but `Plain` are an `i` inside a function, and are converted
/// and extended where they cross a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CType {
    /// A LIR type, whose integers are signed.
    Plain(Type),
    /// `uint32_t`, written `u`.
    U32,
    /// `int16_t`, written `s`.
    I16,
    /// `uint16_t`, written `us`.
    U16,
    /// `int8_t`, written `c`.
    I8,
    /// `uint8_t`, written `uc`.
    U8,
    /// `bool`, written `b`. Any `i` but zero is passed as 1.
    Bool,
}

impl CType {
    const NAMED: [(&'static str, CType); 6] = [
        ("u", CType::U32),
        ("s", CType::I16),
        ("us", CType::U16),
        ("c", CType::I8),
        ("uc", CType::U8),
        ("b", CType::Bool),
    ];

    /// The type that a signature calls `name` on `target`.
    pub fn named(name: &str, target: Target) -> Result<CType, UnknownName> {
        const CHOICES: &[&str] = &["i", "q", "f", "d", "f4", "p", "u", "s", "us", "c", "uc", "b"];
        match CType::NAMED.iter().find(|entry| entry.0 == name) {
            Some(&(_, narrow)) => Ok(narrow),
            None if name == "p" => Ok(Type::pointer(target).into()),
            None => name.parse().map(CType::Plain).map_err(|unknown| UnknownName { choices: CHOICES, ..unknown }),
        }
    }

    /// The type of the value that stands for it.
    pub const fn ty(self) -> Type {
        if let CType::Plain(ty) = self { ty } else { Type::I32 }
    }

    fn is_plain(self) -> bool {
        matches!(self, CType::Plain(_))
    }
}

impl From<Type> for CType {
    fn from(ty: Type) -> CType {
        CType::Plain(ty)
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(CType::NAMED.iter().find(|entry| entry.1 == *self).map_or(self.ty().name(), |entry| entry.0))
    }
}

/// What a function takes and gives. Clones share their memory, so they are cheap to make and to compare.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature(Arc<SignatureData>);

/// What the clones of a [`Signature`] share. Only this crate can see inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SignatureData {
    pub(crate) params: Vec<Type>,
    /// Several only after legalisation has split a result into parts.
    pub(crate) results: Vec<Type>,
    pub(crate) convention: Convention,
    /// Empty if all the parameters are plain.
    c_params: Vec<CType>,
    /// The first result as C knows it.
    c_result: Option<CType>,
    /// The results after the first, which go through the last parameter.
    pub(crate) further: Vec<Type>,
}

impl Clone for Signature {
    #[inline]
    fn clone(&self) -> Signature {
        Signature(self.0.clone())
    }

    #[inline]
    fn clone_from(&mut self, source: &Signature) {
        if !Arc::ptr_eq(&self.0, &source.0) {
            *self = source.clone();
        }
    }
}

#[doc(hidden)]
impl Deref for Signature {
    type Target = SignatureData;

    #[inline(always)]
    fn deref(&self) -> &SignatureData {
        &self.0
    }
}

impl Signature {
    /// The signature with these parameters and this result, if any.
    pub fn new(params: &[Type], result: Option<Type>) -> Signature {
        let (params, results, c_result) = (params.into(), result.as_slice().into(), result.map(CType::Plain));
        Signature(SignatureData { params, results, c_result, ..SignatureData::default() }.into())
    }

    /// The same, with types that may be unsigned or narrow.
    ///
    /// ```
    /// use ppcjit::lir::{CType, Signature, Type};
    ///
    /// let is_ram = Signature::of_c(&[CType::U32, Type::F64.into()], Some(CType::Bool));
    /// assert_eq!((is_ram.to_string(), is_ram.result()), ("(u d) b".into(), Some(Type::I32)));
    /// ```
    pub fn of_c(params: &[CType], result: Option<CType>) -> Signature {
        Signature(Arc::new(SignatureData {
            params: params.iter().map(|param| param.ty()).collect(),
            results: result.map(CType::ty).as_slice().into(),
            convention: Convention::C,
            c_params: if params.iter().all(|param| param.is_plain()) { Vec::new() } else { params.into() },
            c_result: result,
            further: Vec::new(),
        }))
    }

    /// The same, in another convention than C's.
    #[must_use]
    pub fn with_convention(mut self, convention: Convention) -> Signature {
        if convention != self.convention {
            Arc::make_mut(&mut self.0).convention = convention;
        }
        self
    }

    /// The same, with results after the first. Its [parameters](Self::params) gain a last one, which points to
    /// [where those go](Self::further_results), as a C function's would. A builder passes and uses that by itself. If there
    /// is no first result, the first of `types` becomes it.
    ///
    /// ```
    /// use ppcjit::{Target, lir::{Signature, Type}};
    ///
    /// let split = Signature::new(&[Type::F64], Some(Type::I32)).with_further_results(&[Type::I32, Type::F64], Target::PPC32);
    /// assert_eq!(split.to_string(), "(d) i i d");
    /// assert_eq!(Vec::from_iter(split.further_results()), [(Type::I32, 0), (Type::F64, 8)]);
    /// ```
    #[must_use]
    pub fn with_further_results(mut self, mut types: &[Type], target: Target) -> Signature {
        if types.is_empty() {
            return self;
        }
        let data = Arc::make_mut(&mut self.0);
        if data.results.is_empty() {
            (data.results, data.c_result, types) = (types[..1].into(), Some(types[0].into()), &types[1..]);
        }
        if data.further.is_empty() && !types.is_empty() {
            data.params.push(Type::pointer(target));
            data.c_params.extend((!data.c_params.is_empty()).then_some(CType::Plain(Type::pointer(target))));
        }
        data.further.extend_from_slice(types);
        self
    }

    /// Each result after the first, with its offset from the last argument: the next multiple of its size, or of 8.
    pub fn further_results(&self) -> impl Iterator<Item = (Type, u32)> {
        self.further.iter().scan(0_u32, |end, &ty| {
            let offset = end.next_multiple_of(ty.bytes().min(8));
            *end = offset + ty.bytes();
            Some((ty, offset))
        })
    }

    /// The same with the pointer to any further results as a plain parameter.
    pub(crate) fn flattened(&self) -> Signature {
        Signature(SignatureData { further: Vec::new(), ..SignatureData::clone(self) }.into())
    }

    #[inline]
    pub(crate) fn has_results_of(&self, other: &Signature) -> bool {
        self.c_result == other.c_result && self.further.iter().eq(&other.further)
    }

    /// How it is called.
    #[inline]
    pub fn convention(&self) -> Convention {
        self.convention
    }

    /// The types of the parameters.
    #[inline]
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The same without the pointer to any further results.
    pub(crate) fn stated_params(&self) -> &[Type] {
        &self.params[..self.params.len() - usize::from(!self.further.is_empty())]
    }

    /// The type of the result.
    #[inline]
    pub fn result(&self) -> Option<Type> {
        self.results.first().copied()
    }

    /// The types of the parameters, as C knows them.
    pub fn c_params(&self) -> impl ExactSizeIterator<Item = CType> + Clone {
        self.params.iter().enumerate().map(|(index, &ty)| self.c_params.get(index).copied().unwrap_or(ty.into()))
    }

    /// The type of the result, as C knows it.
    #[inline]
    pub fn c_result(&self) -> Option<CType> {
        self.c_result
    }

    #[inline]
    pub(crate) fn has_plain_params(&self) -> bool {
        self.c_params.is_empty()
    }

    /// Whether the two differ at most in how their integers are extended.
    pub(crate) fn has_types_of(&self, other: &Signature) -> bool {
        (&self.params, &self.results, &self.further, self.convention)
            == (&other.params, &other.results, &other.further, other.convention)
    }

    /// Whether a function of this signature may leave it to one of the `other` to return for it.
    #[cfg(feature = "object")]
    pub(crate) fn ends_like(&self, other: &Signature) -> bool {
        (self.c_result(), self.convention) == (other.c_result(), other.convention)
    }

    /// What a function of this signature must leave for, if it passes `types`.
    #[cfg(feature = "object")]
    pub(crate) fn passing(&self, types: &[Type]) -> Signature {
        Signature(SignatureData { params: types.into(), c_params: Vec::new(), ..SignatureData::clone(self) }.into())
    }

    /// Puts the `parts` of each type that has any in its place.
    pub(crate) fn split(&mut self, parts: impl Fn(Type) -> Option<&'static [Type]>) {
        let has_parts = |types: &[Type]| types.iter().any(|&ty| parts(ty).is_some());
        if has_parts(&self.params) || has_parts(&self.results) {
            Arc::make_mut(&mut self.0).split(&parts);
        }
    }
}

impl SignatureData {
    fn split(&mut self, parts: &dyn Fn(Type) -> Option<&'static [Type]>) {
        for param in core::mem::take(&mut self.c_params) {
            match parts(param.ty()) {
                Some(parts) => self.c_params.extend(parts.iter().copied().map(CType::Plain)),
                None => self.c_params.push(param),
            }
        }
        for types in [&mut self.params, &mut self.results] {
            for ty in core::mem::take(types) {
                types.extend_from_slice(parts(ty).unwrap_or(&[ty]));
            }
        }
        self.c_result = self.c_result.map(|result| if result.is_plain() { self.results[0].into() } else { result });
    }
}

/// As in a `.begin` line: `(i d) d`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (i, param) in self.c_params().take(self.stated_params().len()).enumerate() {
            write!(f, "{}{param}", if i == 0 { "" } else { " " })?;
        }
        f.write_str(")")?;
        self.c_result().iter().try_for_each(|result| write!(f, " {result}"))?;
        self.results.iter().skip(1).chain(&self.further).try_for_each(|part| write!(f, " {part}"))?;
        if self.convention == Convention::C { Ok(()) } else { write!(f, " {}", self.convention) }
    }
}
