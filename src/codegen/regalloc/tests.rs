//! Random code, on register files small enough to force every kind of spill, judged by the checker.

use alloc::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Allocator, Place, check};
use crate::codegen::vcode::{
    Clobbers, Operand, Recipe, RecipeCost, Registers, Role, VBlock, VBlockData, VCode, VEdge, VInst, VReg, VRegData,
};
use crate::codegen::wrap::Wrap;
use crate::entity::Span;
use crate::lir::{Datum, Type};
use crate::target::{Reg, RegClass, RegSet};

fn registers(count: u8) -> Registers {
    Registers {
        allocatable: RegSet::range(Reg::int(1), Reg::int(count)),
        callee_saved: RegSet::range(Reg::int(4), Reg::int(count)),
        floats: RegSet::class(RegClass::Float),
        vectors: RegSet::class(RegClass::Float),
        scratch: [Reg::int(0), Reg::float(0)],
        spare: RegSet::EMPTY,
        rotates: count.is_multiple_of(2),
        save_cost: f32::from(count % 3),
    }
}

struct Maker {
    rng: TestRng,
    code: VCode,
    /// What the current block may use.
    available: Vec<VReg>,
}

impl Maker {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn fresh(&mut self) -> VReg {
        self.code.vregs.push(VRegData::new(Type::I32, crate::lir::Value(0)))
    }

    fn read(&mut self, role: Role) {
        let index = self.below(self.available.len());
        self.code.operands.push(Operand { vreg: self.available[index], role });
    }

    fn inst(&mut self) {
        let (first, vreg) = (self.code.operands.len(), self.fresh());
        let fixed = |number| Role::UseFixed(Reg::int(number));
        let (def, uses, clobbers) = match self.below(8) {
            0 => (Role::DefFixed(Reg::int(1)), [fixed(1), fixed(2)], Clobbers::Call),
            1 => (Role::DefFixed(Reg::int(2)), [fixed(1), Role::Use], Clobbers::None),
            2 => (Role::DefTied(1), [Role::Use, fixed(3)], Clobbers::None),
            3 => (Role::DefTied(1), [Role::Use; 2], Clobbers::None),
            4 => (Role::DefEarly, [Role::Use; 2], Clobbers::None),
            _ => (Role::Def, [Role::Use; 2], Clobbers::None),
        };
        self.code.operands.push(Operand { vreg, role: def });
        uses.into_iter().for_each(|role| self.read(role));
        self.code.insts.push(VInst { operands: Span::new(first..self.code.operands.len()), clobbers });
        self.available.push(vreg);
    }
}

/// A chain of blocks with further edges in both directions. A block uses its own values and the first block's.
fn random_code(seed: u64, shared_values: usize) -> VCode {
    let rng = TestRng::from_seed(RngAlgorithm::XorShift, &(u128::from(seed) << 1 | 1).to_le_bytes());
    let mut maker = Maker { rng, code: VCode::default(), available: Vec::new() };
    maker.code.clear();
    for index in 0..3 {
        maker.available.push(maker.code.add_recipe(Type::I32, Recipe::Constant(Datum::I32(index))));
        maker.code.recipe_costs.push(RecipeCost { instructions: 1 + index as u8, is_pooled: false });
    }
    let count = 2 + maker.below(8);
    for index in 0..count {
        let params: Vec<VReg> = (0..if index == 0 { 0 } else { maker.below(7) }).map(|_| maker.fresh()).collect();
        let params = Span::append(&mut maker.code.params, params);
        let frequency = (1 << maker.below(8)) as f32 / 4.0;
        maker.code.blocks.push(VBlockData { params, frequency, cold: index + 1 == count, ..VBlockData::default() });
    }
    let mut dominating = 0;
    for block in maker.code.blocks.ids() {
        maker.available.extend_from_slice(maker.code.params(block));
        let first_inst = maker.code.insts.len();
        (0..if block.0 == 0 { shared_values } else { maker.below(6 + shared_values / 2) }).for_each(|_| maker.inst());
        let (first_operand, first_edge) = (maker.code.operands.len(), maker.code.edges.len());
        let next = Some(block.next()).filter(|next| (next.0 as usize) < count);
        for to in next.into_iter().chain([VBlock(1 + maker.below(count - 1) as u32)]) {
            let first = maker.code.operands.len();
            (0..maker.code.params(to).len()).for_each(|_| maker.read(Role::Pass));
            let (args, frequency) = (Span::new(first..maker.code.operands.len()), (1 << maker.below(8)) as f32 / 8.0);
            maker.code.edges.push(VEdge { from: block, to, args, frequency });
            if to <= block {
                maker.code.blocks[to].loop_end = block.0 + 1;
                (to.0..=block.0).for_each(|inside| maker.code.blocks[VBlock(inside)].header = Some(to));
            }
        }
        let code = &mut maker.code;
        code.insts.push(VInst { operands: Span::new(first_operand..code.operands.len()), clobbers: Clobbers::None });
        code.blocks[block].insts = Span::new(first_inst..code.insts.len());
        code.blocks[block].edges = Span::new(first_edge..code.edges.len());
        if block.0 == 0 {
            dominating = maker.available.len();
        }
        maker.available.truncate(dominating);
    }
    maker.code.link_predecessors();
    maker.code
}

fn allocated(code: &VCode, registers: &Registers) -> Allocator {
    let mut allocator = Allocator::default();
    allocator.run(code, registers, &Wrap::default());
    allocator
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10_000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_allocation_is_proved(seed: u64, count in 4..12u8, shared_values in 1..14usize) {
        let (code, registers) = (random_code(seed, shared_values), registers(count));
        prop_assert_eq!(check(&code, &registers, &allocated(&code, &registers).allocation), Ok(()));
    }
}

#[test]
fn values_too_many_to_track_stay_in_memory() {
    let mut in_memory = 0;
    for seed in 0..10 {
        let (code, registers) = (random_code(seed, 400), registers(8));
        let allocator = allocated(&code, &registers);
        assert_eq!(check(&code, &registers, &allocator.allocation), Ok(()));
        in_memory += allocator.ranges.values.iter().filter(|value| value.in_memory).count();
    }
    assert!(in_memory > 0);
}

#[test]
fn the_checker_refuses_a_wrong_register_a_lost_reload_and_a_shared_slot() {
    let (code, registers) = (random_code(1, 30), registers(5));
    let spoilt = |spoil: &dyn Fn(&mut super::Allocation)| {
        let mut allocator = allocated(&code, &registers);
        spoil(&mut allocator.allocation);
        check(&code, &registers, &allocator.allocation).is_err()
    };
    assert!(!spoilt(&|_| {}));
    let read =
        code.operands.iter().position(|operand| operand.role == Role::Use && !code.has_recipe(operand.vreg)).unwrap();
    assert!(spoilt(&|allocation| allocation.regs[read] = Reg::int(allocation.regs[read].number() % 5 + 1)));
    assert!(spoilt(&|allocation| {
        let reload = allocation.moves.iter_mut().find(|one| matches!(one.from, Place::Slot(_))).unwrap();
        reload.from = reload.to;
    }));
    assert!(spoilt(&|allocation| allocation.slot_offsets.reset(code.vregs.len(), 0)));
}
