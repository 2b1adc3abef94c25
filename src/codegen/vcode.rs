//! Lowered code as the register allocator sees it: blocks in reverse postorder, whose instructions are nothing but
//! operands and clobbers. What each instruction does is kept beside it, in `Lowered`.

use alloc::vec::Vec;
use core::ops::Range;

use crate::entity::{Id, IdVec, Span, id};
use crate::lir::{Datum, SlotId, Type, Value};
use crate::target::{Reg, RegClass, RegSet};

id! {
    /// A virtual register. It has one definition, which dominates its uses, or else a [`Recipe`].
    pub(crate) struct VReg("%")
}

id! {
    /// A block, by its place in the layout. Each but the first has a predecessor before it.
    pub(crate) struct VBlock("B")
}

/// How to make a value from nothing, wherever it is wanted. Such a value is never spilled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recipe {
    Constant(Datum),
    /// The address of this `Op::Slot`.
    Slot(SlotId),
    /// What this pinned register holds throughout the function.
    Pin(Reg),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VRegData {
    pub ty: Type,
    /// The value that it holds, or else that it is a step toward.
    pub origin: Value,
    pub has_recipe: bool,
    /// An index into `VCode::recipes`, if it has one.
    recipe: u32,
    // The rest is the state of the one-pass generator, which so needs no second array.
    /// Where the code below expects it.
    pub reg: Option<Reg>,
    /// The register in which it arrives, as an argument or as the parameter of a block that is done.
    pub hint: Option<Reg>,
    /// Its register belongs to a variable or a parameter, and it only reads that.
    pub is_pinned: bool,
    /// Something reloads it, so its definition must store it.
    pub is_spilled: bool,
}

impl VRegData {
    #[inline(always)]
    pub fn new(ty: Type, origin: Value) -> VRegData {
        VRegData {
            ty,
            origin,
            has_recipe: false,
            recipe: 0,
            reg: None,
            hint: None,
            is_pinned: false,
            is_spilled: false,
        }
    }

    #[inline(always)]
    pub fn pinned_to(self, reg: Option<Reg>) -> VRegData {
        VRegData { reg, is_pinned: reg.is_some(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Read from a register that the instruction neither clobbers nor has fixed for another operand.
    Use,
    /// Read from this register.
    UseFixed(Reg),
    /// Read from this pinned register, where it is.
    UsePinned(Reg),
    /// Passed along an edge, from wherever it is.
    Pass,
    /// Written after every use has been read.
    Def,
    /// Like `Def`, and best given the register of a use that dies here.
    DefReusing,
    /// Written while uses are still needed, so it shares a register with none.
    DefEarly,
    /// Like `DefEarly`, except that it may share the register of this operand, and does if that one dies here.
    DefTied(u8),
    /// Written to this register.
    DefFixed(Reg),
}

impl Role {
    #[inline(always)]
    pub fn is_def(self) -> bool {
        matches!(self, Role::Def | Role::DefReusing | Role::DefEarly | Role::DefTied(_) | Role::DefFixed(_))
    }

    /// Whether it is a definition that may have the register of the operand at `position`.
    #[inline(always)]
    pub fn may_overwrite(self, position: usize) -> bool {
        matches!(self, Role::Def | Role::DefReusing | Role::DefFixed(_)) || self == Role::DefTied(position as u8)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub vreg: VReg,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clobbers {
    None,
    /// Every register that the ABI lets a callee change.
    Call,
    All,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VInst {
    pub operands: Span,
    pub clobbers: Clobbers,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VEdge {
    pub from: VBlock,
    pub to: VBlock,
    /// `Pass` operands of the terminator, one for each of the target's parameters.
    pub args: Span,
    /// How often it is taken, for one run of the function.
    pub frequency: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VBlockData {
    /// Never empty. The last is the terminator, which defines nothing.
    pub insts: Span,
    pub params: Span,
    pub edges: Span,
    pub preds: Span,
    pub frequency: f32,
    /// The client said that it seldom runs, or only such blocks lead to it.
    pub cold: bool,
    /// It calls, or names a part of the frame.
    pub needs_frame: bool,
    /// It does nothing but trap.
    pub only_traps: bool,
    /// The header of its innermost loop. A header names itself.
    pub header: Option<VBlock>,
    /// For a header: the header of the loop around its own, the number of the block after its loop's last, and how many
    /// levels of loops are inside.
    pub outer: Option<VBlock>,
    pub loop_end: u32,
    pub height: u32,
    /// For a header: how often its loop is entered there, and whether it can be entered elsewhere too.
    pub entering: f32,
    pub is_irreducible: bool,
}

/// What it takes to make a value from its recipe.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecipeCost {
    pub instructions: u8,
    /// It is read from the function's constant pool.
    pub is_pooled: bool,
}

#[derive(Debug, Default)]
pub(crate) struct VCode {
    pub vregs: IdVec<VReg, VRegData>,
    pub recipes: Vec<Recipe>,
    /// Beside each recipe, for the allocator.
    pub recipe_costs: Vec<RecipeCost>,
    pub blocks: IdVec<VBlock, VBlockData>,
    pub insts: Vec<VInst>,
    pub operands: Vec<Operand>,
    pub params: Vec<VReg>,
    pub edges: Vec<VEdge>,
    /// Indices into `edges`, grouped by target and in layout order of their sources.
    pub preds: Vec<u32>,
}

/// The registers that a back end gives the allocator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Registers {
    pub allocatable: RegSet,
    pub callee_saved: RegSet,
    /// Those of the floating-point class that can hold a single or a double, and those that can hold a vector.
    pub floats: RegSet,
    pub vectors: RegSet,
    /// By class, where a value waits while a cycle of moves turns. Not allocatable.
    pub scratch: [Reg; 2],
    /// Those that no instruction names, and that code can do without. Variables may have them.
    pub spare: RegSet,
    /// Whether to take registers in turn, which leaves a scheduler fewer false dependences.
    pub rotates: bool,
    /// About how many instructions it takes to save and restore one more callee-saved register.
    pub save_cost: f32,
}

impl Registers {
    #[inline(always)]
    pub fn clobbered(&self, clobbers: Clobbers) -> RegSet {
        match clobbers {
            Clobbers::None => RegSet::EMPTY,
            Clobbers::Call => self.allocatable - self.callee_saved,
            Clobbers::All => self.allocatable,
        }
    }

    /// Those that can hold a `ty`, allocatable or not.
    #[inline(always)]
    pub fn suiting(&self, ty: Type) -> RegSet {
        match ty {
            Type::I32 | Type::I64 => RegSet::class(RegClass::Int),
            Type::F32 | Type::F64 => self.floats,
            Type::F32x4 | Type::V128 => self.vectors,
        }
    }

    #[inline]
    pub fn of_class(&self, class: RegClass) -> RegSet {
        self.allocatable & RegSet::class(class)
    }
}

impl VCode {
    /// Never holds a value of the program: its stack slot is for turning a cycle of moves that goes through memory.
    pub const SPARE: VReg = VReg(0);

    #[inline]
    pub fn clear(&mut self) {
        self.vregs.clear();
        self.vregs.push(VRegData::new(Type::V128, Value(0)));
        self.recipes.clear();
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.params.clear();
        self.edges.clear();
        self.preds.clear();
    }

    pub fn has_vectors(&self) -> bool {
        // The first is `SPARE`.
        self.vregs.iter().skip(1).any(|vreg| vreg.ty == Type::V128)
    }

    pub fn has_floats(&self) -> bool {
        self.vregs.iter().any(|vreg| matches!(vreg.ty, Type::F32 | Type::F64))
    }

    /// Fills in each block's predecessors from the edges.
    pub fn link_predecessors(&mut self) {
        for edge in &self.edges {
            self.blocks[edge.to].preds.end += 1;
        }
        let mut start = 0;
        for block in self.blocks.ids() {
            let count = core::mem::replace(&mut self.blocks[block].preds, Span { start, end: start }).end;
            start += count;
        }
        self.preds.resize(self.edges.len(), 0);
        for block in self.blocks.ids() {
            for index in self.blocks[block].edges.range() {
                let preds = &mut self.blocks[self.edges[index].to].preds;
                self.preds[preds.end as usize] = index as u32;
                preds.end += 1;
            }
        }
    }

    #[inline]
    pub fn class(&self, vreg: VReg) -> RegClass {
        self.vregs[vreg].ty.class()
    }

    #[inline]
    pub fn has_recipe(&self, vreg: VReg) -> bool {
        self.vregs[vreg].has_recipe
    }

    #[inline(always)]
    pub fn add_recipe(&mut self, ty: Type, recipe: Recipe) -> VReg {
        let index = self.recipes.len() as u32;
        self.recipes.push(recipe);
        self.vregs.push(VRegData { has_recipe: true, recipe: index, ..VRegData::new(ty, Value(u32::MAX)) })
    }

    #[inline(always)]
    pub fn recipe(&self, vreg: VReg) -> Option<&Recipe> {
        let data = &self.vregs[vreg];
        data.has_recipe.then(|| &self.recipes[data.recipe as usize])
    }

    pub fn recipe_cost(&self, vreg: VReg) -> RecipeCost {
        self.recipe_costs[self.vregs[vreg].recipe as usize]
    }

    /// Unlike `==`, it tells the two zeros apart.
    pub fn has_same_recipe(&self, one: VReg, other: VReg) -> bool {
        match (self.recipe(one), self.recipe(other)) {
            (Some(Recipe::Constant(Datum::I32(a))), Some(Recipe::Constant(Datum::I32(b)))) => a == b,
            (Some(Recipe::Constant(a)), Some(Recipe::Constant(b))) => a.ty() == b.ty() && a.bits() == b.bits(),
            _ => one == other,
        }
    }

    #[inline]
    pub fn operand_range(&self, inst: usize) -> Range<usize> {
        self.insts[inst].operands.range()
    }

    #[inline]
    pub fn params(&self, block: VBlock) -> &[VReg] {
        &self.params[self.blocks[block].params.range()]
    }

    #[inline]
    pub fn edges(&self, block: VBlock) -> &[VEdge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn preds(&self, block: VBlock) -> impl ExactSizeIterator<Item = &VEdge> + Clone {
        self.preds[self.blocks[block].preds.range()].iter().map(|&index| &self.edges[index as usize])
    }

    /// Each parameter of the edge's target, after its argument.
    #[inline]
    pub fn bindings(&self, edge: &VEdge) -> impl Iterator<Item = (VReg, VReg)> {
        self.operands[edge.args.range()].iter().map(|arg| arg.vreg).zip(self.params(edge.to).iter().copied())
    }

    #[inline]
    pub fn is_header(&self, block: VBlock) -> bool {
        self.blocks[block].header == Some(block)
    }

    pub fn leaves_loop(&self, edge: &VEdge) -> bool {
        self.blocks[edge.from]
            .header
            .is_some_and(|header| !(header.0..self.blocks[header].loop_end).contains(&edge.to.0))
    }

    /// The instructions of the loop that `header` heads.
    pub fn loop_insts(&self, header: VBlock) -> Span {
        Span { end: self.blocks[VBlock(self.blocks[header].loop_end - 1)].insts.end, ..self.blocks[header].insts }
    }

    /// Whether its cost hardly matters. A loop matters even on a cold path.
    pub fn is_rare(&self, block: VBlock) -> bool {
        let data = &self.blocks[block];
        data.cold && data.header.is_none_or(|header| !self.blocks[header].cold)
    }
}

impl VReg {
    #[inline(always)]
    pub fn in_role(self, role: Role) -> Operand {
        Operand { vreg: self, role }
    }

    #[inline(always)]
    pub fn used(self) -> Operand {
        Operand { vreg: self, role: Role::Use }
    }

    #[inline(always)]
    pub fn defined(self) -> Operand {
        Operand { vreg: self, role: Role::Def }
    }
}

impl VBlock {
    pub fn next(self) -> VBlock {
        VBlock::new(self.index() + 1)
    }
}
