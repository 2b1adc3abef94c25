//! What stands for `vector` in a build for the 750 alone, whose legalisation leaves no vector.

use super::Cx;
use crate::codegen::vcode::RecipeCost;
use crate::lir::{Inst, Op};
use crate::opt::VectorRepertoire;
use crate::options::Options;
use crate::ppc::backend::Out;
use crate::ppc::{Cond, Opcode};
use crate::target::{Reg, Target};

pub(in crate::ppc) const REPERTOIRE: VectorRepertoire =
    VectorRepertoire { lowers: |_, _, _| false, shuffles: |_, _| false, stores_unaligned: |_| false };

pub(super) fn is_test(_: &Inst) -> bool {
    false
}

macro_rules! never_called {
    ($(fn $name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {$(
        pub(in crate::ppc) fn $name($(_: $param),*) $(-> $result)? {
            unreachable!()
        }
    )*};
}

never_called! {
    fn lower(&mut Cx<'_>, &Inst);
    fn test(&mut Cx<'_>, &Inst) -> Cond;
    fn mover(Target, Op) -> Opcode;
    fn cost(Target, &Options, u128) -> RecipeCost;
    fn make(&mut Out<'_>, Reg, u128);
    fn copy(&mut Out<'_>, Reg, Reg);
    fn save(&mut Out<'_>);
    fn restore(&mut Out<'_>);
}
