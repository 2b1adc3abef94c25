//! A function that C is building: its builder, and what its handles and strings mean. One draft serves many functions in turn.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::c_char;
use core::mem;
use core::sync::atomic::{AtomicU32, Ordering};

use super::data::{array, optional, parse_signature, string};
use super::handle::{Label, UnitHandle, ValueHandle};
use super::memo::{Memo, ShortMemo};
use super::status::{Failure, Fallible, Status};
use crate::lir::{Access, Block, Builder, Callee, CalleeId, Op, Region, Signature, Type, Value};
use crate::{Code, Compiler, OptLevel, Options, Target};

/// The kind of a label's handle. That of a value's is its type, which is less.
const LABEL: u32 = 7;
/// A draft that has named more regions is not used again.
const MOST_REGIONS: usize = 32;
/// The steps that a draft is given if the heap has no limit.
pub const UNLIMITED: usize = usize::MAX;
/// Bounds on the heap for a step, and for a string that a memo holds.
pub const STEP_BYTES: usize = 384;
const MEANING_BYTES: usize = 256;

/// What an opcode means.
#[derive(Clone, Copy)]
#[repr(align(4))]
pub struct Form {
    pub op: Op,
    pub ty: Type,
    pub result: Type,
    /// It converts to or from a pointer of 32 bits, and so does nothing.
    pub is_identity: bool,
}

/// What the name, signature and qualifiers of a call mean.
struct Call {
    callee: Callee,
    is_tail: bool,
    /// The serial of the latest function to declare the callee, and its id there. Each declares it once.
    declared: Option<(u32, CalleeId)>,
}

pub struct Draft {
    pub unit: UnitHandle,
    /// With a kind added, the upper half of each value's and label's handle. The lower half is its number.
    serial: u32,
    mistake: Option<Failure>,
    /// How many steps it was given, and has left. A step is a `ppcjit_lir_` call, or an item of an array that one takes.
    steps_given: usize,
    steps_left: usize,
    /// The most steps of any earlier function, whose memory it has kept.
    steps_before: usize,
    pub tag: u64,
    pub target: Target,
    pub builder: Builder,
    /// The operands of the call or exit at hand.
    pub values: Vec<Value>,
    pub code: Code,
    opcodes: ShortMemo<Form, 128>,
    accesses: ShortMemo<Access, 16>,
    signatures: Memo<Signature>,
    calls: Memo<Call>,
    /// The first few that the builder has named. The memos refer to them, so it keeps them from one function to the next.
    regions: Vec<Region>,
    /// How many its function had, once compiled.
    pub instructions: usize,
    /// The next in a list of drafts.
    older: Option<Box<Draft>>,
}

/// Drafts, with the one that was used last in front.
#[derive(Default)]
pub struct Drafts(Option<Box<Draft>>);

impl Drafts {
    #[inline]
    pub fn push(&mut self, mut draft: Box<Draft>) {
        mem::swap(&mut draft.older, &mut self.0);
        mem::forget(self.0.replace(draft));
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Box<Draft>> {
        let mut draft = self.0.take()?;
        mem::swap(&mut draft.older, &mut self.0);
        Some(draft)
    }

    /// Brings the draft of `unit` to the front. It calls nothing, not even to drop, so its caller need save no register.
    #[inline(always)]
    pub fn find(&mut self, unit: UnitHandle) -> Option<&mut Draft> {
        if self.0.as_ref()?.unit != unit {
            let mut link = &mut self.0;
            while link.as_ref()?.unit != unit {
                link = &mut link.as_mut()?.older;
            }
            let mut found = link.take()?;
            mem::swap(link, &mut found.older);
            mem::swap(&mut found.older, &mut self.0);
            mem::forget(self.0.replace(found));
        }
        self.0.as_deref_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Draft> {
        core::iter::successors(self.0.as_deref(), |draft| draft.older.as_deref())
    }
}

impl Drop for Drafts {
    /// A long list must not be dropped by recursion.
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

#[cold]
pub fn mistake(message: String) -> Failure {
    Status::BadLir.because(message)
}

#[cold]
fn foreign(kind: &str) -> Failure {
    Status::BadHandle.because(format_args!("the handle is not that of a {kind} of this unit"))
}

#[cold]
fn too_large() -> Failure {
    Status::NoMemory.because("the function is too large for the session's `heap-limit`")
}

#[cold]
fn not_a_value() -> Failure {
    foreign("value")
}

impl Draft {
    #[cold]
    pub fn new(target: Target) -> Box<Draft> {
        Box::new(Draft {
            unit: 0,
            serial: 0,
            mistake: None,
            steps_given: 0,
            steps_left: 0,
            steps_before: 0,
            tag: 0,
            target,
            builder: Builder::new("", Signature::default(), target),
            values: Vec::new(),
            code: Code::default(),
            opcodes: ShortMemo::new(Form { op: Op::Add, ty: Type::I32, result: Type::I32, is_identity: false }),
            accesses: ShortMemo::new(Access::default()),
            signatures: Memo::default(),
            calls: Memo::default(),
            regions: Vec::new(),
            instructions: 0,
            older: None,
        })
    }

    /// Whether it is worth keeping for another function.
    pub fn is_reusable(&self) -> bool {
        self.regions.len() <= MOST_REGIONS
    }

    /// Itself with no more than its memos.
    #[cold]
    pub fn shrunk(mut self: Box<Draft>) -> Box<Draft> {
        self.builder.shrink(self.target);
        (self.values, self.code, self.steps_given, self.steps_left, self.steps_before) = Default::default();
        self
    }

    /// # Safety
    /// `signature` must be null or a C string.
    pub unsafe fn begin(
        &mut self,
        unit: UnitHandle,
        name: &str,
        signature: *const c_char,
        level: OptLevel,
    ) -> Fallible {
        // Counted across sessions, so that one session's values mean nothing in another.
        static DRAFTS_BEGUN: AtomicU32 = AtomicU32::new(0);
        // SAFETY: the caller's promise.
        let signature = unsafe { signature_of(&mut self.signatures, signature, self.target) }?;
        self.serial = DRAFTS_BEGUN.fetch_add(LABEL + 1, Ordering::Relaxed) | 1 << 31;
        (self.unit, self.tag, self.mistake) = (unit, 0, None);
        self.builder.set_level(level);
        self.builder.reset_keeping_regions(name, signature, self.target);
        Ok(())
    }

    /// Starts the count for a new function.
    #[inline]
    pub fn allow(&mut self, steps: usize) {
        self.steps_before = self.steps_before.max(self.steps_given - self.steps_left);
        (self.steps_given, self.steps_left) = (steps, steps);
    }

    /// Gives up the steps that it has left.
    pub fn seal(&mut self) {
        (self.steps_given, self.steps_left) = (self.steps_given - self.steps_left, 0);
    }

    #[inline(always)]
    pub fn spend(&mut self, steps: usize) -> Fallible {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(too_large)?;
        Ok(())
    }

    /// A bound on its heap, which counts the steps that it has left unless those are unlimited.
    pub fn heap(&self) -> usize {
        let steps = if self.steps_given == UNLIMITED { self.steps_given - self.steps_left } else { self.steps_given };
        let meanings = self.opcodes.len() + self.accesses.len() + self.signatures.len() + self.calls.len();
        let grown = steps.max(self.steps_before).saturating_mul(STEP_BYTES);
        grown.saturating_add(2 * size_of::<Draft>() + meanings * MEANING_BYTES + self.code.heap_bytes())
    }

    /// Keeps `failure` if it is the first mistake.
    #[cold]
    pub fn fail(&mut self, failure: &Failure) {
        if self.is_sound() {
            let (message, name, tag) = (&failure.message, self.builder.name(), self.tag);
            self.mistake = Some(failure.status.because(format_args!("{message} (in `{name}`, at tag {tag})")));
        }
    }

    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        self.mistake.is_none() && self.builder.error().is_none()
    }

    /// Fills `code`.
    #[inline]
    pub fn compile(&mut self, compiler: &mut Compiler, options: &Options) -> Fallible {
        self.mistake.take().map_or(Ok(()), Err)?;
        let function = self.builder.verify()?;
        self.instructions = function.instruction_count();
        Ok(compiler.compile_into(function, self.target, options, &mut self.code)?)
    }

    /// After a mistake every handle is 0.
    #[inline(always)]
    fn handle(&self, kind: u32, number: u32) -> u64 {
        if self.is_sound() { u64::from(self.serial | kind) << 32 | u64::from(number) } else { 0 }
    }

    /// The handle of a `value` whose type is known.
    #[inline(always)]
    pub fn made_as(&self, value: Value, ty: Type) -> Fallible<ValueHandle> {
        Ok(self.handle(ty as u32, value.number()))
    }

    #[inline]
    pub fn made(&self, value: Value) -> Fallible<ValueHandle> {
        self.made_as(value, self.builder.type_of(value).unwrap_or(Type::I32))
    }

    #[inline(always)]
    pub fn made_label(&self, block: Block) -> Fallible<Label> {
        Ok(self.handle(LABEL, block.number()))
    }

    /// The kind of `handle`, which is past every kind if it is of another function.
    #[inline(always)]
    fn kind(&self, handle: u64) -> u32 {
        (handle >> 32) as u32 ^ self.serial
    }

    #[inline(always)]
    pub fn value(&self, handle: ValueHandle) -> Fallible<Value> {
        if self.kind(handle) < LABEL { Ok(Value::numbered(handle as u32)) } else { Err(not_a_value()) }
    }

    #[inline(always)]
    pub fn label(&self, handle: Label) -> Fallible<Block> {
        if self.kind(handle) == LABEL { Ok(Block::numbered(handle as u32)) } else { Err(foreign("label")) }
    }

    /// Fills `values`.
    ///
    /// # Safety
    /// `handles` must be null or lead to `count` items.
    pub unsafe fn gather(&mut self, handles: *const ValueHandle, count: usize, what: &str) -> Fallible {
        // SAFETY: the caller's promise.
        let handles = unsafe { array(handles, count, what) }?;
        self.spend(count)?;
        self.values.clear();
        for &handle in handles {
            self.values.push(self.value(handle)?);
        }
        Ok(())
    }

    /// # Safety
    /// `opcode` must be null or a C string.
    #[inline(always)]
    pub unsafe fn form(&mut self, opcode: *const c_char) -> Fallible<Form> {
        // SAFETY: the caller's promise.
        unsafe { self.opcodes.recent(opcode).copied().map_or_else(|| self.find_form(opcode), Ok) }
    }

    #[cold]
    #[inline(never)]
    unsafe fn find_form(&mut self, opcode: *const c_char) -> Fallible<Form> {
        let pointer = Type::pointer(self.target);
        // SAFETY: the caller's promise.
        unsafe { self.opcodes.get(opcode, || parse_opcode(string(opcode, "opcode")?, pointer)) }
    }

    /// What `opcode` means, and its first operand. The builder checks the rest against that.
    ///
    /// # Safety
    /// `opcode` must be null or a C string.
    #[inline(always)]
    pub unsafe fn applied(&mut self, opcode: *const c_char, first: ValueHandle) -> Fallible<(Form, Value)> {
        // SAFETY: the caller's promise.
        unsafe {
            let (kind, form) = (self.kind(first), self.form(opcode)?);
            if kind == form.ty as u32 {
                Ok((form, Value::numbered(first as u32)))
            } else {
                Err(wrong_operand(opcode, form.ty, kind))
            }
        }
    }

    /// # Safety
    /// `qualifiers` must be null or a C string.
    #[inline(always)]
    pub unsafe fn access(&mut self, offset: i32, qualifiers: *const c_char) -> Fallible<Access> {
        if qualifiers.is_null() {
            return Ok(Access::at(offset));
        }
        // SAFETY: the caller's promise.
        let access =
            unsafe { self.accesses.recent(qualifiers).copied().map_or_else(|| self.find_access(qualifiers), Ok) };
        Ok(access?.with_offset(offset))
    }

    #[cold]
    #[inline(never)]
    unsafe fn find_access(&mut self, qualifiers: *const c_char) -> Fallible<Access> {
        let mut parser = Qualifiers { builder: &mut self.builder, regions: &mut self.regions };
        // SAFETY: the caller's promise.
        unsafe { self.accesses.get(qualifiers, || parser.access(string(qualifiers, "qualifiers")?)) }
    }

    /// Declares a callee, and says whether the call is a tail call.
    ///
    /// # Safety
    /// Each string must be null or a C string.
    #[inline]
    pub unsafe fn callee(
        &mut self,
        name: *const c_char,
        signature: *const c_char,
        qualifiers: *const c_char,
    ) -> Fallible<(CalleeId, bool)> {
        // SAFETY: the caller's promise.
        let call = unsafe {
            self.calls.get(&[name, signature, qualifiers], || {
                let name = (!name.is_null()).then(|| string(name, "name")).transpose()?;
                let signature = signature_of(&mut self.signatures, signature, self.target)?;
                let mut parser = Qualifiers { builder: &mut self.builder, regions: &mut self.regions };
                parser.call(name, signature, optional(qualifiers, "qualifiers")?)
            })
        }?;
        let id = match call.declared {
            Some((serial, id)) if serial == self.serial => id,
            _ => call.declared.insert((self.serial, self.builder.declare(call.callee.clone()))).1,
        };
        Ok((id, call.is_tail))
    }
}

/// # Safety
/// `text` must be null or a C string.
#[inline]
unsafe fn signature_of(memo: &mut Memo<Signature>, text: *const c_char, target: Target) -> Fallible<Signature> {
    // SAFETY: the caller's promise.
    unsafe { memo.get(&[text], || parse_signature(string(text, "signature")?, target)) }.cloned()
}

/// # Safety
/// `opcode` must be a C string.
#[cold]
unsafe fn wrong_operand(opcode: *const c_char, wanted: Type, kind: u32) -> Failure {
    // SAFETY: the caller's promise.
    match (unsafe { string(opcode, "opcode") }, Type::ALL.get(kind as usize)) {
        (Ok(mnemonic), Some(found)) => mistake(format!("`{mnemonic}` takes type {wanted}, not {found}")),
        _ => not_a_value(),
    }
}

/// What `mnemonic` means, where a last `p` stands for the type `pointer`.
fn parse_opcode(mnemonic: &str, pointer: Type) -> Fallible<Form> {
    let find = |stem: &str, suffix: &str| {
        let is_wanted = |name: &str| name.len() == stem.len() + suffix.len() && name.strip_suffix(suffix) == Some(stem);
        Op::ALL.iter().find_map(|&op| op.forms().iter().find(|form| is_wanted(form.1)).map(|form| (op, form.0)))
    };
    let resizing = match mnemonic {
        "i2p" => Some((Op::ToI64, Type::I32)),
        "ui2p" => Some((Op::UToI64, Type::I32)),
        "p2i" => Some((Op::ToI32, pointer)),
        _ => None,
    };
    let pointer_form = || {
        let [narrow, wide] = ["i", "q"].map(|suffix| find(mnemonic.strip_suffix('p')?, suffix));
        if pointer == Type::I32 { wide.and(narrow) } else { narrow.and(wide) }
    };
    let found = resizing.or_else(|| find(mnemonic, "")).or_else(pointer_form);
    let (op, ty) = found.ok_or_else(|| mistake(format!("unknown opcode `{mnemonic}`")))?;
    let is_identity = resizing.is_some() && pointer == Type::I32;
    Ok(Form { op, ty, result: op.shape().result(ty).filter(|_| !is_identity).unwrap_or(ty), is_identity })
}

/// Reads the qualifiers of an access or a call.
struct Qualifiers<'a> {
    builder: &'a mut Builder,
    regions: &'a mut Vec<Region>,
}

impl Qualifiers<'_> {
    fn region(&mut self, word: &str) -> Option<Region> {
        let region = self.builder.region(word.strip_prefix('@')?);
        if self.regions.len() <= MOST_REGIONS && !self.regions.contains(&region) {
            self.regions.push(region);
        }
        Some(region)
    }

    fn access(&mut self, qualifiers: &str) -> Fallible<Access> {
        qualifiers.split_ascii_whitespace().try_fold(Access::default(), |access, word| {
            self.region(word).map(|region| access.within(region)).or(access.qualified(word)).ok_or_else(|| {
                mistake(format!(
                    "`{word}` is not `volatile`, `precise`, `const`, `aligned`, `le`, `be` or a region such as `@heap`"
                ))
            })
        })
    }

    fn call(&mut self, name: Option<&str>, signature: Signature, qualifiers: &str) -> Fallible<Call> {
        let mut words = qualifiers.split_ascii_whitespace();
        let [is_global, is_tail] = ["global", "tail"].map(|wanted| words.clone().any(|word| word == wanted));
        let callee = match (name, is_global) {
            (Some(name), false) => Callee::named(name, signature),
            (Some(name), true) => Callee::global(name, signature),
            (None, false) => Callee::indirect(signature),
            (None, true) => return Err(mistake("a global needs a name".into())),
        };
        let callee = words.try_fold(callee, |callee, word| match (word, word.split_once('=')) {
            ("global" | "tail", _) => Ok(callee),
            ("variadic", _) => Ok(callee.variadic()),
            ("noreturn", _) => Ok(callee.never_returning()),
            (_, Some(("reads", list))) => Ok(callee.reading(&self.regions(list)?)),
            (_, Some(("writes", list))) => Ok(callee.writing(&self.regions(list)?)),
            _ => {
                Err(mistake(format!("`{word}` is not `tail`, `global`, `variadic`, `noreturn`, `reads=` or `writes=`")))
            }
        })?;
        Ok(Call { callee, is_tail, declared: None })
    }

    fn regions(&mut self, list: &str) -> Fallible<Vec<Region>> {
        if list == "none" {
            return Ok(Vec::new());
        }
        let regions = list.split(',').map(|word| self.region(word));
        let malformed = || mistake(format!("`{list}` is not `none` or a list of regions such as `@heap,@stack`"));
        regions.collect::<Option<_>>().ok_or_else(malformed)
    }
}
