//! A machine to install code in: a code cache, an engine, a heap and host functions.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::fmt;
use core::ops::{Deref, Range};
use core::ptr::NonNull;
use core::time::Duration;
use std::io;
use std::path::Path;

use super::lazy::NotAFunction;
use super::names::Language;
use super::reservation::Reservations;
use super::{AfterFault, CodeCache, CodeSpace, Exit, FragmentId, InstallError};
use crate::codegen::code::Code;
use crate::compile::Compiler;
use crate::lir::{Builtin, Datum, Function, Link, Module, Signature};
use crate::machine::{self, Engine};
use crate::opt::Linking;
use crate::options::Options;
use crate::runtime::{Counters, Fault, Heap, Memory, MemoryFault, RunError, call_builtin};
use crate::target::{Reg, Target};
use crate::timing::InstructionProfile;

/// The stub that a call from the host returns to.
pub(super) const RETURN_STUB: u32 = 0;
/// The code cache's handler.
pub(super) const UNLINKED_STUB: u32 = 1;
/// Host functions' stubs follow in order of definition.
pub(super) const FIRST_HOST_STUB: u32 = 2;

type HostBody<'a> = dyn Fn(&mut Jit<'a>, &[Datum]) -> Result<Option<Datum>, RunError> + 'a;

pub(super) struct Host<'a> {
    pub signature: Signature,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Closure(Box<HostBody<'a>>),
    /// The server of the call knows it by this number.
    Declared(u32),
}

/// Installs and runs generated code. Its host functions and output may borrow for `'a`.
///
/// It dereferences to its [`CodeCache`], for `find`, `address`, `listing` and the other queries. Guest memory is reached
/// through [`Memory`]. After any error it stays usable.
///
/// ```
/// # #[cfg(feature = "unicorn")] {
/// use ppcjit::{Options, Target, jit::Jit, lir};
///
/// let source = ".begin double(i) i \n x = arg 0 \n sum = addi x x \n reti sum \n .end";
/// let mut jit = Jit::emulated(Target::PPC32)?;
/// let double = jit.install_module(&lir::parse(source, Target::PPC32)?, &Options::default())?[0];
/// assert_eq!(jit.call_typed::<i32>(double, 21)?, 42);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Jit<'a> {
    pub(super) cache: CodeCache<EngineSpace>,
    pub(super) hosts: Vec<Rc<Host<'a>>>,
    pub(super) timeout: Option<Duration>,
    pub(super) after_fault: AfterFault,
    pub(super) reservations: Reservations,
    /// What each call from the host starts with in these pinned registers.
    pub(super) pins: Vec<(Reg, Datum)>,
    /// Where the stack pointer starts.
    pub(super) stack_top: u64,
    /// The number of calls from the host so far.
    pub(super) calls: u64,
    /// The number of calls from the host that have not ended.
    pub(super) depth: u32,
    /// The return address of each host function that has not ended.
    pub(super) resumes: Vec<u64>,
    /// How much stack may be searched for freed code.
    pub(super) search_credit: u64,
    pub(super) not_a_function: Option<Rc<NotAFunction<'a>>>,
    compiler: Box<Compiler>,
    heap: Heap,
    output: Box<dyn fmt::Write + 'a>,
}

/// There is no `DerefMut`: a change to the code must take the stack into account, and with one
/// `jit.link(exit, jit.find(name)?)` would not compile.
impl Deref for Jit<'_> {
    type Target = CodeCache<EngineSpace>;

    fn deref(&self) -> &CodeCache<EngineSpace> {
        &self.cache
    }
}

/// The code memory of a [`Jit`].
pub struct EngineSpace(pub(super) Box<dyn Engine>);

impl CodeSpace for EngineSpace {
    fn range(&self) -> Range<u64> {
        self.0.layout().code.clone()
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.0.read(address, bytes).expect("code that has been written can be read");
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.0.write_code(address, bytes);
    }

    fn flush(&mut self, range: Range<u64>) {
        self.0.flush_code(range);
    }

    /// Its code runs only on the thread that owns the `Jit`.
    fn is_shared(&self) -> bool {
        false
    }
}

struct Stdout;

impl fmt::Write for Stdout {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        io::Write::write_all(&mut io::stdout(), text.as_bytes()).map_err(|_| fmt::Error)
    }
}

impl<'a> Jit<'a> {
    /// A machine that emulates `target`, with the [`Builtin`]s defined. It needs the `unicorn` feature.
    pub fn emulated(target: Target) -> Result<Self, Fault> {
        machine::emulated(target).map(Jit::new)
    }

    /// A machine that runs [`Target::host`]'s code on this CPU, with the [`Builtin`]s defined. It needs the `native`
    /// feature.
    ///
    /// The first one installs handlers for `SIGSEGV`, `SIGBUS`, `SIGILL` and `SIGFPE`, which pass on whatever
    /// generated code did not raise. A handler that is installed later must do the same.
    ///
    /// # Safety
    /// Guest addresses are this process's, and nothing checks them. So the code that this `Jit` runs, the functions
    /// given to [`define_at`](Self::define_at), and each access through [`Memory`] must be as sound as a C function
    /// that the program called: they touch only memory that is theirs to touch, and call only what has the signature
    /// that they use. A trap, a stack overflow and an access to an unmapped page are errors, not undefined behaviour.
    ///
    /// ```compile_fail
    /// let jit = ppcjit::jit::Jit::native();
    /// ```
    #[allow(unsafe_code, reason = "generated code can reach the whole process")]
    pub unsafe fn native() -> Result<Self, Fault> {
        machine::native(0).map(Jit::new)
    }

    /// The same, for [`Target::host`] [with pinned registers](Target::with_pins).
    ///
    /// # Safety
    /// As for [`native`](Self::native).
    #[allow(unsafe_code, reason = "generated code can reach the whole process")]
    pub unsafe fn native_with_pins(count: usize) -> Result<Self, Fault> {
        machine::native(count).map(Jit::new)
    }

    /// Says what becomes of each access that [names a label](crate::lir::Builder::load_or), once it has faulted.
    pub fn set_after_fault(&mut self, after: AfterFault) {
        self.after_fault = after;
    }

    /// As [`CodeCache::set_constant`].
    pub fn set_constant(&mut self, id: FragmentId, number: u32, word: u64) -> Result<(), InstallError> {
        self.cache.set_constant(id, number, word)
    }

    fn new(mut engine: Box<dyn Engine>) -> Self {
        let (target, heap) = (engine.target(), Heap::new(engine.layout().heap.clone()));
        let stack_top = engine.layout().stack.end;
        let handler = engine.stub(UNLINKED_STUB).expect("every engine has the fixed stubs");
        let mut cache = CodeCache::new(EngineSpace(engine), target, 0);
        cache.layout.handler = cache.describe(handler).expect("the space is empty");
        cache.retirement.is_manual = true;
        let (compiler, output) = (Box::default(), Box::new(Stdout));
        let (hosts, resumes, search_credit) = Default::default();
        let mut jit = Jit {
            cache,
            hosts,
            timeout: None,
            after_fault: AfterFault::Retry,
            reservations: Vec::new(),
            pins: Vec::new(),
            stack_top,
            calls: 0,
            depth: 0,
            resumes,
            search_credit,
            not_a_function: None,
            compiler,
            heap,
            output,
        };
        for &builtin in Builtin::ALL {
            let body = move |jit: &mut Jit<'a>, args: &[Datum]| Ok(jit.builtin(builtin, args)?);
            jit.define(builtin.name(), builtin.signature(target), body).expect("nothing is installed yet");
        }
        jit
    }

    fn builtin(&mut self, builtin: Builtin, args: &[Datum]) -> Result<Option<Datum>, Fault> {
        let engine = &mut self.cache.space.0;
        let result = call_builtin(builtin, args, engine.as_mut(), &mut self.heap, self.output.as_mut())?;
        engine.grow_heap(self.heap.extent().end)?;
        Ok(result)
    }

    pub(super) fn engine(&self) -> &dyn Engine {
        self.cache.space.0.as_ref()
    }

    pub(super) fn engine_mut(&mut self) -> &mut dyn Engine {
        self.cache.space.0.as_mut()
    }

    /// Sends what the builtins print to `output` rather than to standard output.
    pub fn set_output(&mut self, output: impl fmt::Write + 'a) {
        self.output = Box::new(output);
    }

    /// Limits the time of each later call, together with all that it calls. A host function is never interrupted.
    pub fn set_timeout(&mut self, limit: Option<Duration>) {
        self.timeout = limit;
    }

    /// Limits the stack of each later call to `bytes`, or to all that the engine has. It fails while code is running.
    pub fn set_stack_limit(&mut self, bytes: u64) -> Result<(), Fault> {
        if self.depth > 0 {
            return Err(Fault::Host("the stack cannot move while code is running".into()));
        }
        let Range { start, end } = self.engine().layout().stack;
        self.stack_top = start + (bytes.min(end - start) & !15);
        Ok(())
    }

    /// Has each later call from the host start with `word` in [pinned register](Target::with_pins) number `index`.
    pub fn set_pin(&mut self, index: u8, word: u64) -> Result<(), Fault> {
        let (target, missing) = (self.target(), || Fault::Host(format!("there is no pinned register {index}")));
        let &reg = target.pins_and_trace_args().0.get(usize::from(index)).ok_or_else(missing)?;
        self.pins.retain(|pin| pin.0 != reg);
        self.pins.push((reg, Datum::pointer(target, word)));
        Ok(())
    }

    /// Counts what is executed from now on, which makes it slower. Only an emulated machine can.
    pub fn start_counting(&mut self) -> Result<(), Fault> {
        self.engine_mut().start_counting()
    }

    /// Counts, and also puts what is executed through the CPU's [timing model](crate::timing), if it has one.
    pub fn start_modelling(&mut self) -> Result<(), Fault> {
        self.engine_mut().start_modelling()
    }

    /// The modelled cycles since modelling started. Host functions take none.
    pub fn cycles(&self) -> Option<u64> {
        Some(self.engine().model()?.cycles())
    }

    /// Where those went, by address. [`locate`](CodeCache::locate) gives an address's function and tag.
    pub fn profile(&self) -> Option<Vec<InstructionProfile>> {
        Some(self.engine().model()?.profile())
    }

    /// What has been executed since counting started. An instruction that traps or faults does not count.
    pub fn counters(&self) -> Option<Counters> {
        self.engine().counters()
    }

    /// Makes `name` mean a Rust function, and gives the address at which code can also call it.
    ///
    /// `body` gets this `Jit`, through which it may call, install and link. Its error ends the innermost
    /// [`call`](Self::call), which gives it back. [`RunError::custom`] carries any error of the client's.
    pub fn define(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl Fn(&mut Jit<'a>, &[Datum]) -> Result<Option<Datum>, RunError> + 'a,
    ) -> Result<u64, InstallError> {
        self.add_host(name, signature, Body::Closure(Box::new(body)))
    }

    pub(super) fn add_host(&mut self, name: &str, signature: Signature, body: Body<'a>) -> Result<u64, InstallError> {
        let number = FIRST_HOST_STUB + self.hosts.len() as u32;
        let address = self.engine_mut().stub(number).and_then(|stub| self.cache.describe(stub));
        let address = address.ok_or_else(|| InstallError::TooManyHosts(name.into()))?;
        self.cache.define_in(Language::Rust, name, signature.clone(), address)?;
        self.hosts.push(Rc::new(Host { signature, body }));
        Ok(address)
    }

    /// As [`CodeCache::define`]. On a native machine `address` may be any C function's, which then runs on the code's stack.
    pub fn define_at(&mut self, name: &str, signature: Signature, address: u64) -> Result<(), InstallError> {
        self.cache.define(name, signature, address)
    }

    /// Places `code` wherever it fits. A name that it calls means its latest definition, or else the next.
    pub fn install(&mut self, code: impl Borrow<Code>) -> Result<FragmentId, InstallError> {
        self.making_room(|cache| cache.install(code.borrow()))
    }

    /// Places `code` at `offset` in the code space. The offset must be a multiple of 16.
    pub fn install_at(&mut self, code: impl Borrow<Code>, offset: u64) -> Result<FragmentId, InstallError> {
        self.reclaim_off_stack();
        self.cache.install_at(code, offset)
    }

    /// Compiles `function` for this machine, and [installs](Self::install) it.
    pub fn install_function(&mut self, function: &Function, options: &Options) -> Result<FragmentId, InstallError> {
        let code = self.compiler.compile(function, self.target(), options)?;
        self.install(code)
    }

    /// Compiles, installs and links the functions of `module`, sets its globals, and gives them in its order.
    ///
    /// A call that [`Pass::Inline`](crate::Pass::Inline) has replaced keeps its callee's body when that is freed.
    pub fn install_module(&mut self, module: &Module, options: &Options) -> Result<Vec<FragmentId>, InstallError> {
        let codes = self.compiler.compile_module(module, Linking::Open, self.target(), options)?;
        let ids = self.install_linked(codes, &module.links)?;
        self.put_globals(&module.globals).inspect_err(|_| _ = self.free_all(&ids))?;
        Ok(ids)
    }

    /// As [`CodeCache::install_linked`].
    pub fn install_linked(&mut self, codes: Vec<Code>, links: &[Link]) -> Result<Vec<FragmentId>, InstallError> {
        self.install_unit(&codes, links)
    }

    /// As [`CodeCache::install_unit`].
    pub fn install_unit(&mut self, codes: &[Code], links: &[Link]) -> Result<Vec<FragmentId>, InstallError> {
        self.making_room(|cache| cache.install_unit(codes, links))
    }

    /// As [`CodeCache::link`].
    pub fn link(&mut self, exit: Exit, to: FragmentId) -> Result<(), InstallError> {
        self.cache.link(exit, to)
    }

    /// Makes `exit` return to the host again.
    pub fn unlink(&mut self, exit: Exit) -> Result<(), InstallError> {
        self.cache.unlink(exit)
    }

    /// As [`CodeCache::set_limit`].
    pub fn set_code_limit(&mut self, bytes: u64) {
        self.cache.set_limit(bytes);
    }

    /// As [`CodeCache::used`].
    pub fn code_used(&self) -> u64 {
        self.cache.used()
    }

    /// Adds the name of each function, from now on and so far, to a map for Linux's `perf`. Without a `path` that is
    /// `/tmp/perf-PID.map`, where `perf` looks. Only a native machine can.
    #[cfg_attr(not(native_engine), expect(unused_variables, reason = "no machine is native"))]
    pub fn start_perf_map(&mut self, path: Option<&Path>) -> io::Result<()> {
        #[cfg(native_engine)]
        if self.engine().is_native() {
            return self.cache.start_perf_map(path);
        }
        Err(io::Error::new(io::ErrorKind::Unsupported, "only the native engine's code can be profiled"))
    }

    /// As [`CodeCache::add_observer`].
    pub fn add_observer(&mut self, observer: impl super::Observer + 'static) {
        self.cache.add_observer(observer);
    }

    /// The address of a new block of guest memory, from the heap that `malloc` uses, unless there is no room.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let address = self.heap.allocate(bytes)?;
        let end = self.heap.extent().end;
        if self.engine_mut().grow_heap(end).is_err() {
            self.heap.free(address).ok()?;
            return None;
        }
        Some(address)
    }

    /// Lets code read and write the host's `memory` in place, and gives the address at which it sees that. An emulated
    /// machine takes whole pages of 4,096 bytes, and at most 1 GiB in all.
    ///
    /// # Safety
    /// The memory must outlast this `Jit`, and no reference to it may be in use while code runs.
    #[allow(unsafe_code, reason = "the guest gets the host's memory")]
    pub unsafe fn share(&mut self, memory: NonNull<[u8]>) -> Result<u64, Fault> {
        // SAFETY: the caller's promise.
        unsafe { self.engine_mut().share(memory) }
    }

    /// Gives back a block from [`allocate`](Self::allocate) or `malloc`.
    pub fn deallocate(&mut self, address: u64) -> Result<(), Fault> {
        self.heap.free(address)
    }
}

impl Memory for Jit<'_> {
    fn target(&self) -> Target {
        self.engine().target()
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault> {
        self.engine().read(address, bytes)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        self.engine_mut().write(address, bytes)
    }
}
