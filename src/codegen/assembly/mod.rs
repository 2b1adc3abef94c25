//! A function as machine instructions and labels, before anything has an address.

mod finish;
mod recovery;

use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt::Display;
use core::ops::Range;

use super::code::{Code, ExitSite, Note, PatchableConstant, RelocationKind, Symbol, Table, Unwind};
pub(crate) use super::pool::DataLabel;
use super::pool::Pool;
use super::relax::{Form, Position, Relaxation};
use crate::entity::{IdVec, Span, id};
use crate::lir::{Access, CalleeId, Datum, Flags, Likelihood, Region, TagId, Trap, Type};
use crate::options::{HAS_RUST_CLIENTS, Options, Pass};
use crate::target::{Reg, RegSet, Target};

id! {
    /// A place among the instructions.
    pub(crate) struct Label("label")
}

/// What an [`Assembly`] needs to know about an instruction set.
pub(crate) trait Encoder: Copy {
    type Inst: Copy;
    type Cond: Copy;

    /// The forms of a conditional branch. The first is a single instruction, which a link may patch.
    const BRANCH_FORMS: &'static [Form];
    const JUMP_FORMS: &'static [Form];

    /// Whether a link may patch a conditional branch.
    const PATCHES_GUARDS: bool;

    /// What goes before an access that may be diverted, unless a jump can safely take the access's own place.
    const DIVERSION: Option<Self::Inst> = None;

    fn new(target: Target) -> Self;

    /// Those of the two lists that a function uses.
    fn forms(is_conditional: bool, _: Target, _: &Options) -> &'static [Form] {
        if is_conditional { Self::BRANCH_FORMS } else { Self::JUMP_FORMS }
    }

    /// Whether the first form of every branch is sure to reach in a function of so many `items`.
    fn is_compact(_items: usize) -> bool {
        false
    }

    /// Clears an integer register, and leaves the conditions alone.
    fn zero(reg: Reg) -> Self::Inst;

    /// A direct call, to be relocated.
    fn call() -> Self::Inst;

    /// A direct call that one aligned store can redirect.
    fn patchable_call() -> Self::Inst {
        Self::call()
    }

    /// A direct jump out of the function, to be relocated.
    fn leave() -> Self::Inst;

    /// Runs the peepholes that the options ask for.
    fn improve(assembly: &mut Assembly<Self>);

    /// The most bytes that `inst` can take.
    fn len(inst: Self::Inst) -> u32;

    /// The bytes that it takes at `offset`, which only for padding or a patchable call may be fewer.
    fn len_at(inst: Self::Inst, _offset: u32) -> u32 {
        Self::len(inst)
    }

    /// Writes `inst` at an offset and gives its end, or else its mnemonic if the code's target lacks it. Like the next, it
    /// may spoil a few bytes past that end.
    fn encode(&self, inst: &Self::Inst, relocation: Relocated, at: u32, code: &mut Code) -> Result<u32, &'static str>;

    /// Writes `branch` in `form`, going to the offset `to`.
    fn encode_branch(&self, branch: &Branch<Self::Cond>, form: &Form, to: u32, at: u32, code: &mut Code);
}

/// The relocation of an instruction, if it has one.
pub(crate) type Relocated = Option<(RelocationKind, Symbol)>;

/// An instruction that the target lacks was emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{target} has no `{mnemonic}` instruction")]
pub(crate) struct MissingInstruction {
    pub target: Target,
    pub mnemonic: &'static str,
    pub tag: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Item<E: Encoder> {
    pub body: Body<E>,
    /// How many were pushed before it, by which notes follow it as it moves.
    pub id: u32,
    pub tag: TagId,
}

#[derive(Clone, Copy)]
pub(crate) enum Body<E: Encoder> {
    Inst(E::Inst, Role),
    Label(Label),
    Branch(Branch<E::Cond>),
    /// It keeps a place for whoever pushed it, who takes it out again before the peepholes run.
    Placeholder(u32),
}

/// What is known about an instruction beyond its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing. If it accesses memory, that may be anywhere.
    Plain,
    /// A load or store that the client wrote.
    Access {
        region: Region,
        flags: Flags,
    },
    /// One that [recovers](Assembly::recover) from a fault, with the integer register that it loads.
    Attempt(Option<Reg>),
    /// An access to a part of the frame that the client has no pointer to.
    Frame,
    /// It holds part of the address of constant data, which it may load.
    Data(RelocationKind, DataLabel),
    /// It reads constant data through a register that points at the pool.
    Constant,
    Trap(Trap),
    Callee(CalleeId),
    /// The jump of this entry of `Code::exits`.
    Exit(u32),
}

/// A branch to a label.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch<C> {
    /// `None` for a jump.
    pub cond: Option<C>,
    pub label: Label,
    /// What lowering expects of it.
    pub likelihood: Likelihood,
    /// Whether the CPU is told that.
    pub hinted: bool,
    /// Its unlikely way leads to an exit, which a link may turn into the usual way.
    pub guards_exit: bool,
    /// Whether the registers that matter where it leads are known.
    pub has_live: bool,
    /// It is known to reach in the shortest form.
    pub local: bool,
    /// It stands for the way that a fault takes, and is gone before the peepholes run.
    is_recovery: bool,
}

impl<C> Branch<C> {
    fn new(cond: Option<C>, label: Label) -> Branch<C> {
        let likelihood = Likelihood::Unknown;
        Branch {
            cond,
            label,
            likelihood,
            hinted: false,
            guards_exit: false,
            has_live: false,
            local: false,
            is_recovery: false,
        }
    }

    pub fn hint(&self) -> Likelihood {
        if self.hinted { self.likelihood } else { Likelihood::Unknown }
    }
}

/// The notes for a listing, by [`Item::id`].
#[derive(Default)]
pub(crate) struct Notes {
    wanted: bool,
    list: Vec<(u32, Note)>,
    unwinding: Vec<(u32, Unwind)>,
}

impl Notes {
    #[inline(always)]
    fn are_wanted(&self) -> bool {
        HAS_RUST_CLIENTS && self.wanted
    }

    /// Says what `pass` did to an item. The text is formatted only for a listing.
    #[inline]
    pub fn add(&mut self, id: u32, pass: Pass, text: impl Display) {
        if self.are_wanted() {
            self.describe(id, pass, &text);
        }
    }

    #[cold]
    fn describe(&mut self, id: u32, pass: Pass, text: &dyn Display) {
        self.attach(id, Note::Pass(pass, text.to_string()));
    }

    pub fn attach(&mut self, id: u32, note: Note) {
        self.list.push((id, note));
    }
}

/// Collects a function between [`start`](Self::start) and [`finish`](Self::finish), keeping its buffers for the next.
pub(crate) struct Assembly<E: Encoder> {
    pub items: Vec<Item<E>>,
    pub notes: Notes,
    /// By item id, what matters beyond each branch that [says so](Branch::has_live).
    live: Vec<(u32, RegSet)>,
    /// All the code after this label seldom runs, so it is not worth ordering.
    pub first_rare: Option<Label>,
    target: Target,
    options: Options,
    /// The tag of the items to come.
    pub tag: TagId,
    pushed: u32,
    /// Whether some instruction's length may depend on its offset.
    padded: bool,
    labels: u32,
    fences: Vec<Label>,
    recovers: bool,
    /// For each attempt: its site, the access itself and its landing.
    recoveries: Vec<[Label; 3]>,
    /// Their offsets are in the pool.
    constants: Vec<PatchableConstant>,
    exits: Vec<ExitSite>,
    exit_types: Vec<Type>,
    pool: Pool,
    positions: IdVec<Label, Position>,
    /// Each branch's index among the items, and the size of all before it that is not a branch.
    branches: Vec<(u32, u32)>,
    relaxation: Relaxation,
    /// For each branch that a link could patch: the offset that it goes to, its own, and its hint.
    guards: Vec<(u32, u32, Likelihood)>,
    /// By item id, for the notes. An item that a peephole removed has none.
    offsets: Vec<Option<Range<u32>>>,
}

impl<E: Encoder> Default for Assembly<E> {
    fn default() -> Self {
        Assembly {
            items: Vec::new(),
            notes: Notes::default(),
            target: Target::default(),
            options: Options::default(),
            live: Vec::new(),
            first_rare: None,
            tag: TagId(0),
            pushed: 0,
            padded: false,
            labels: 0,
            fences: Vec::new(),
            recovers: false,
            recoveries: Vec::new(),
            constants: Vec::new(),
            exits: Vec::new(),
            exit_types: Vec::new(),
            pool: Pool::default(),
            positions: IdVec::default(),
            branches: Vec::new(),
            relaxation: Relaxation::default(),
            guards: Vec::new(),
            offsets: Vec::new(),
        }
    }
}

impl<E: Encoder> Assembly<E> {
    /// Begins a function, forgetting the last.
    pub fn start(&mut self, target: Target, options: &Options) {
        (self.target, self.options) = (target, *options);
        (self.pushed, self.padded, self.labels) = (0, false, 0);
        self.tag = TagId(0);
        self.live.clear();
        self.first_rare = None;
        self.items.clear();
        self.notes.wanted = options.annotates();
        self.notes.list.clear();
        self.notes.unwinding.clear();
        self.fences.clear();
        self.recovers = false;
        self.constants.clear();
        self.exits.clear();
        self.exit_types.clear();
        self.pool.clear();
    }

    #[inline(always)]
    pub fn target(&self) -> Target {
        self.target
    }

    #[inline(always)]
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Labels are numbered from zero.
    #[inline(always)]
    pub fn new_label(&mut self) -> Label {
        self.new_labels(1)
    }

    /// The first of `count` labels in a row.
    #[inline(always)]
    pub fn new_labels(&mut self, count: usize) -> Label {
        self.labels += count as u32;
        Label(self.labels - count as u32)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.add(Body::Label(label));
    }

    /// Binds a label that a listing shows. The name is formatted only for a listing.
    #[inline(always)]
    pub fn bind_named(&mut self, label: Label, name: impl Display) {
        self.bind(label);
        if self.notes.are_wanted() {
            self.note(Note::Label(name.to_string()));
        }
    }

    pub fn label_count(&self) -> usize {
        self.labels as usize
    }

    /// The label of each entry of each jump table.
    pub fn table_labels(&self) -> impl Iterator<Item = Label> {
        self.pool.entries.iter().map(|&(_, label)| label)
    }

    /// The id of the item that was pushed last.
    pub fn last_id(&self) -> Option<u32> {
        self.pushed.checked_sub(1)
    }

    #[inline]
    pub fn keep_place(&mut self, key: u32) {
        self.add(Body::Placeholder(key));
    }

    /// Notes something about the last item, if a listing is wanted.
    #[inline(always)]
    pub fn note(&mut self, note: Note) {
        if let (true, Some(item)) = (self.notes.are_wanted(), self.items.last()) {
            self.notes.list.push((item.id, note));
        }
    }

    /// Notes what holds after the last item, for a debugger.
    #[inline(always)]
    pub fn unwind(&mut self, step: Unwind) {
        if let (true, Some(item)) = (self.notes.are_wanted(), self.items.last()) {
            self.notes.unwinding.push((item.id, step));
        }
    }

    /// Notes something about each item from index `first` on.
    #[inline(always)]
    pub fn note_since(&mut self, first: usize, note: &Note) {
        if self.notes.are_wanted() {
            self.notes.list.extend(self.items[first..].iter().map(|item| (item.id, note.clone())));
        }
    }

    /// Says what `pass` did to make the last item. The text is formatted only for a listing.
    pub fn note_pass(&mut self, pass: Pass, text: impl Display) {
        if let Some(item) = self.items.last() {
            self.notes.add(item.id, pass, text);
        }
    }

    #[inline]
    pub fn push(&mut self, inst: E::Inst) {
        self.add(Body::Inst(inst, Role::Plain));
    }

    /// Like `push`, in line, for the commonest instructions.
    #[inline(always)]
    pub fn push_inline(&mut self, inst: E::Inst) {
        self.add(Body::Inst(inst, Role::Plain));
    }

    /// Pushes a load or store of the client's. The offset in `access` plays no part.
    #[inline(always)]
    pub fn push_access(&mut self, inst: E::Inst, access: Access) {
        self.add(Body::Inst(inst, Role::Access { region: access.region, flags: access.flags }));
    }

    /// Pushes a load or store that no access of the client's can overlap: a spill, a saved register, an argument.
    #[inline]
    pub fn push_frame(&mut self, inst: E::Inst) {
        self.add(Body::Inst(inst, Role::Frame));
    }

    pub fn push_constant_load(&mut self, inst: E::Inst) {
        self.add(Body::Inst(inst, Role::Constant));
    }

    /// Pushes an instruction whose field of this `kind` is to hold the address of `data`.
    pub fn push_relocated(&mut self, inst: E::Inst, kind: RelocationKind, data: DataLabel) {
        self.add(Body::Inst(inst, Role::Data(kind, data)));
    }

    /// Pushes an instruction that may trap, with what that would mean.
    pub fn push_trap(&mut self, inst: E::Inst, trap: Trap) {
        self.add(Body::Inst(inst, Role::Trap(trap)));
    }

    /// Pushes something whose length depends on its offset.
    pub fn push_padding(&mut self, inst: E::Inst) {
        self.padded = true;
        self.push(inst);
    }

    /// Branches to a label at any distance, perhaps through the back end's scratch registers.
    #[inline]
    pub fn branch(&mut self, cond: E::Cond, label: Label, likelihood: Likelihood) {
        self.add(Body::Branch(Branch { likelihood, ..Branch::new(Some(cond), label) }));
    }

    /// Says that the last branch [guards an exit](Branch::guards_exit).
    pub fn mark_guard(&mut self) {
        if let Some(Item { body: Body::Branch(branch), .. }) = self.items.last_mut() {
            branch.guards_exit = true;
        }
    }

    /// Says what the last branch leaves live, so that work on other registers may cross it.
    pub fn leave_live(&mut self, regs: RegSet) {
        if let Some(Item { body: Body::Branch(branch), id, .. }) = self.items.last_mut() {
            branch.has_live = true;
            self.live.push((*id, regs));
        }
    }

    /// What the branch with this item id was said to leave live.
    pub fn live_after(&self, id: u32) -> RegSet {
        self.live[self.live.partition_point(|entry| entry.0 < id)].1
    }

    /// The index of the label that [`first_rare`](Self::first_rare) names, or else the number of items.
    pub fn rare_start(&self) -> usize {
        let is_first = |item: &Item<E>| matches!(item.body, Body::Label(label) if Some(label) == self.first_rare);
        self.first_rare.and_then(|_| self.items.iter().rposition(is_first)).unwrap_or(self.items.len())
    }

    /// A place that no instruction is moved past.
    pub fn fence(&mut self) {
        let label = self.new_label();
        self.bind(label);
        self.fences.push(label);
    }

    /// Removes the labels that control only falls into.
    pub fn drop_unused_labels(&mut self) {
        let mut used = alloc::vec![false; self.label_count()];
        let targets = self
            .items
            .iter()
            .filter_map(|item| if let Body::Branch(branch) = item.body { Some(branch.label) } else { None });
        targets
            .chain(self.table_labels())
            .chain(self.fences.iter().copied().chain(self.first_rare))
            .for_each(|label| used[label.0 as usize] = true);
        self.items.retain(|item| !matches!(item.body, Body::Label(label) if !used[label.0 as usize]));
    }

    /// Branches over a few instructions, always in the shortest form, so scratch registers survive.
    pub fn skip(&mut self, cond: Option<E::Cond>, label: Label) {
        self.add(Body::Branch(Branch { local: true, ..Branch::new(cond, label) }));
    }

    #[inline]
    pub fn jump(&mut self, label: Label) {
        self.add(Body::Branch(Branch::new(None, label)));
    }

    pub fn call(&mut self, callee: CalleeId) {
        self.add(Body::Inst(E::call(), Role::Callee(callee)));
    }

    pub fn patchable_call(&mut self, callee: CalleeId) {
        self.padded = true;
        self.add(Body::Inst(E::patchable_call(), Role::Callee(callee)));
    }

    pub fn tail_call(&mut self, callee: CalleeId) {
        self.add(Body::Inst(E::leave(), Role::Callee(callee)));
    }

    /// Makes room for so many exits. Their list goes with the code, so its memory may be new each time.
    #[inline]
    pub fn expect_exits(&mut self, count: usize) {
        self.exits.reserve(count);
    }

    /// Pushes the patchable jump of an exit whose values have these types.
    pub fn exit(&mut self, number: u32, types: impl ExactSizeIterator<Item = Type> + Clone) {
        self.add(Body::Inst(E::leave(), Role::Exit(self.exits.len() as u32)));
        // Most of a function's exits pass the same types, which are then stored once.
        let is_same = |last: &Span| {
            last.len() == types.len() && self.exit_types[last.range()].iter().zip(types.clone()).all(|(&a, b)| a == b)
        };
        let same = self.exits.last().map(|exit| exit.types).filter(is_same);
        let types = same.unwrap_or_else(|| Span::append(&mut self.exit_types, types));
        self.exits.push(ExitSite { number, types, jump: 0, guard: None, table: None });
    }

    /// Room for the `count` cases of an exit table.
    pub fn cells(&mut self, count: u32) -> DataLabel {
        self.pool.reserve(self.target.word_bytes(), count as usize)
    }

    /// Makes the last exit the default case of a table with these `cells`.
    pub fn attach_table(&mut self, cells: DataLabel, count: u32) {
        self.exits.last_mut().expect("the exit comes first").table = Some(Table { offset: cells.0, count });
    }

    /// An integer of `bytes` bytes in the target's byte order, aligned to its size. Equal constants are shared.
    pub fn constant(&mut self, bits: impl Into<u128>, bytes: u32) -> DataLabel {
        self.pool.constant(bits.into(), bytes, self.target)
    }

    /// Gives the next patchable constant a word of its own.
    #[cold]
    pub fn add_patchable_constant(&mut self, number: u32, first: Datum) {
        let offset = self.pool.unshared(first.bits(), first.ty().bytes(), self.target).0;
        self.constants.push(PatchableConstant { number, offset, first });
    }

    pub fn patchable_constant(&self, index: u32) -> DataLabel {
        DataLabel(self.constants[index as usize].offset)
    }

    /// A table of the labels' addresses.
    pub fn jump_table(&mut self, labels: &[Label]) -> DataLabel {
        self.pool.jump_table(labels, self.target)
    }

    #[inline(always)]
    fn add(&mut self, body: Body<E>) {
        self.items.push(Item { body, id: self.pushed, tag: self.tag });
        self.pushed += 1;
    }
}
