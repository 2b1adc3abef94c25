//! What crosses the interface: data, events, strings, arrays and signatures.

use alloc::ffi::CString;
use alloc::format;
use alloc::vec::Vec;
use core::ffi::{c_char, c_void};
use core::{ptr, slice};

use super::handle::FunctionHandle;
use super::status::{Failure, Fallible, Status};
use crate::Target;
use crate::lir::{CType, Case, Convention, Datum, Signature, Type};

/// The case of an exit that is not a table.
pub const PPCJIT_NO_CASE: i32 = -1;
/// The case of an exit table for every index past its end.
pub const PPCJIT_DEFAULT_CASE: i32 = -2;

/// An argument or a result. The signature says which member counts.
#[derive(Clone, Copy)]
#[repr(C)]
pub union CDatum {
    pub i: i32,
    pub q: i64,
    pub p: *mut c_void,
    pub f: f32,
    pub d: f64,
    pub f4: [f32; 4],
    /// A 128-bit integer in the byte order of memory.
    pub v128: [u8; 16],
}

impl CDatum {
    pub(super) const ZERO: CDatum = CDatum { f4: [0.0; 4] };

    /// What a direct session's handler finds in the result of a call. No likely value has these bits.
    /// cbindgen:ignore
    pub(super) const UNSET: CDatum = CDatum { f4: [f32::from_bits(0xa5c3_96e1); 4] };

    /// Whether nothing has been stored over [`UNSET`](Self::UNSET).
    pub(super) fn is_unset(&self) -> bool {
        // SAFETY: every datum that the library makes has all its bytes set, and any bits are floats.
        unsafe { self.f4 == CDatum::UNSET.f4 }
    }

    /// What an exit that is not linked gives to generated code that wants a `result`.
    pub(super) fn after_exit(number: u32, result: Option<Type>) -> CDatum {
        if result == Some(Type::I32) { Datum::I32(number as i32).into() } else { CDatum::ZERO }
    }

    /// # Safety
    /// The member for `ty` must have been set.
    pub(super) unsafe fn read(&self, ty: Type) -> Datum {
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                Type::I32 => self.i.into(),
                Type::I64 => self.q.into(),
                Type::F32 => self.f.into(),
                Type::F64 => self.d.into(),
                Type::F32x4 => self.f4.into(),
                Type::V128 => u128::from_ne_bytes(self.v128).into(),
            }
        }
    }
}

impl From<Datum> for CDatum {
    fn from(datum: Datum) -> CDatum {
        let mut all = CDatum::ZERO;
        match datum {
            Datum::I32(x) => all.i = x,
            Datum::I64(x) => all.q = x,
            Datum::F32(x) => all.f = x,
            Datum::F64(x) => all.d = x,
            Datum::F32x4(lanes) => all.f4 = lanes,
            Datum::V128(_) => all.v128 = datum.bits().to_ne_bytes(),
        }
        all
    }
}

/// What code found unlinked. A handler returns 0 for a kind that it does not know, and leaves the result alone.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum EventKind {
    /// An exit.
    Exit = 0,
    /// A call of a name that is not defined.
    Call = 1,
    /// A call of a global that holds no function that suits it.
    Global = 2,
}

/// Code came to something that is not linked. The library owns this, and later versions may add to its end.
#[repr(C)]
pub struct Event {
    pub kind: EventKind,
    /// The function that was left or made the call, or 0 if that is freed or not known.
    pub function: FunctionHandle,
    /// An exit's number, which in LIR text is the guard's line.
    pub exit: u32,
    /// An index, `PPCJIT_DEFAULT_CASE` or `PPCJIT_NO_CASE`.
    pub exit_case: i32,
    /// The name that was called, or "".
    pub name: *const c_char,
    /// The exit's values or the call's arguments.
    pub values: *const CDatum,
    pub count: usize,
}

/// Any C function. Cast to and from its real type.
pub type Pointer = Option<unsafe extern "C" fn()>;

/// Serves an event, and may use the session to do so. It returns the function to go on in, which must take the values
/// or the first few of them, and have the result and convention that the code expects. Or else it returns 0.
pub type Handler =
    Option<unsafe extern "C" fn(user: *mut c_void, event: *const Event, result: *mut CDatum) -> FunctionHandle>;

/// An event, and what it points to. Its memory serves one event after another.
pub struct Report {
    pub event: Event,
    /// The exit's values or the call's arguments, which are set first.
    pub values: Vec<Datum>,
    name: Vec<u8>,
    converted: Vec<CDatum>,
}

impl Report {
    pub fn new(values: Vec<Datum>) -> Report {
        let (kind, name, exit_case) = (EventKind::Exit, c"".as_ptr(), PPCJIT_NO_CASE);
        let event = Event { kind, function: 0, exit: 0, exit_case, name, values: ptr::null(), count: 0 };
        Report { event, values, name: Vec::new(), converted: Vec::new() }
    }

    pub fn set_call(&mut self, kind: EventKind, function: FunctionHandle, name: &str) {
        self.set_exit(function, 0, None);
        self.name = c_string(name).into_bytes_with_nul();
        (self.event.kind, self.event.name) = (kind, self.name.as_ptr().cast());
    }

    pub fn set_exit(&mut self, function: FunctionHandle, exit: u32, case: Option<Case>) {
        self.converted.clear();
        self.converted.extend(self.values.iter().map(|&value| CDatum::from(value)));
        let exit_case = match case {
            None => PPCJIT_NO_CASE,
            Some(Case::Default) => PPCJIT_DEFAULT_CASE,
            Some(Case::Index(index)) => index as i32,
        };
        let (kind, name, values, count) = (EventKind::Exit, c"".as_ptr(), self.converted.as_ptr(), self.values.len());
        self.event = Event { kind, function, exit, exit_case, name, values, count };
    }
}

#[inline]
pub fn case(number: i32) -> Fallible<Option<Case>> {
    match number {
        PPCJIT_NO_CASE => Ok(None),
        PPCJIT_DEFAULT_CASE => Ok(Some(Case::Default)),
        0.. => Ok(Some(Case::Index(number as u32))),
        _ => Err(Status::Misuse.because(format!("{number} is not a case"))),
    }
}

pub fn c_string(text: impl AsRef<str>) -> CString {
    let escaped =
        text.as_ref().as_bytes().iter().flat_map(|byte| if *byte == 0 { b"\\0" } else { slice::from_ref(byte) });
    CString::new(Vec::from_iter(escaped.copied())).unwrap_or_default()
}

#[inline(always)]
pub fn required<T>(argument: Option<T>, what: &str) -> Fallible<T> {
    argument.ok_or_else(|| bad_argument(what, "is null"))
}

#[cold]
fn bad_argument(what: &str, fault: &str) -> Failure {
    Status::Misuse.because(format_args!("`{what}` {fault}"))
}

/// Stores a result that the client need not ask for.
///
/// # Safety
/// `to` must be null or writable.
pub unsafe fn give<T>(to: *mut T, value: T) {
    if !to.is_null() {
        // SAFETY: the caller's promise.
        unsafe { ptr::write(to, value) };
    }
}

/// # Safety
/// `start` must be null or a C string that outlives the result.
pub unsafe fn string<'a>(start: *const c_char, what: &str) -> Fallible<&'a str> {
    let start = required((!start.is_null()).then_some(start), what)?;
    // SAFETY: the caller's promise.
    unsafe {
        // One pass finds the end, and whether the text is ASCII, as nearly all is.
        let (start, mut len, mut bits) = (start.cast::<u8>(), 0, 0);
        while let byte @ 1.. = *start.add(len) {
            (len, bits) = (len + 1, bits | byte);
        }
        let bytes = slice::from_raw_parts(start, len);
        match bits.is_ascii() {
            true => Ok(str::from_utf8_unchecked(bytes)),
            false => str::from_utf8(bytes).map_err(|_| bad_argument(what, "is not UTF-8")),
        }
    }
}

/// The same, where null stands for no text.
///
/// # Safety
/// As for [`string`].
pub unsafe fn optional<'a>(start: *const c_char, what: &str) -> Fallible<&'a str> {
    // SAFETY: the caller's promise.
    if start.is_null() { Ok("") } else { unsafe { string(start, what) } }
}

/// # Safety
/// `start` must be null, or lead to `count` items that outlive the result.
#[inline]
pub unsafe fn array<'a, T>(start: *const T, count: usize, what: &str) -> Fallible<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(bad_argument(what, &format!("cannot have {count} items")));
    }
    // SAFETY: the caller's promise.
    required((!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, count) }), what)
}

pub fn parse_type(name: &str, target: Target) -> Fallible<Type> {
    Ok(if name == "p" { Type::pointer(target) } else { name.parse()? })
}

/// Reads what follows the name in a `.begin` line.
pub fn parse_signature(text: &str, target: Target) -> Fallible<Signature> {
    let malformed = || Status::Misuse.because(format!("`{text}` is not a signature, such as `(i p) d`"));
    let (params, rest) = text.trim().strip_prefix('(').and_then(|text| text.split_once(')')).ok_or_else(malformed)?;
    let params =
        params.split_ascii_whitespace().map(|name| CType::named(name, target)).collect::<Result<Vec<_>, _>>()?;
    let mut rest = rest.split_ascii_whitespace().peekable();
    let result = rest.next_if(|word| word.parse::<Convention>().is_err()).map(|name| CType::named(name, target));
    let further = core::iter::from_fn(|| rest.next_if(|word| word.parse::<Convention>().is_err()));
    let further = further.map(|name| parse_type(name, target)).collect::<Fallible<Vec<_>>>()?;
    let convention = rest.next().map_or(Ok(Convention::C), str::parse)?;
    match rest.next() {
        None => Ok(Signature::of_c(&params, result.transpose()?)
            .with_further_results(&further, target)
            .with_convention(convention)),
        Some(_) => Err(malformed()),
    }
}
