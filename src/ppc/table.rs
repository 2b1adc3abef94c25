//! The one table of instructions, from which they are encoded, decoded, printed and scheduled.

use super::operand::*;
use super::resource::Resources;
use super::row::{Fields, Row};
use crate::target::Features;
use crate::target::Work::*;

const CR: Resources = Resources::CR;
const CR6: Resources = Resources::cr_field(6);
const CA: Resources = Resources::CA;
const XER: Resources = Resources::XER;
const LR: Resources = Resources::LR;
const CTR: Resources = Resources::CTR;

const P8: Features = Features::POWER8;
const P9: Features = Features::POWER9;
const VMX: Features = Features::ALTIVEC;
const WIDE: Features = Features::DOUBLEWORD;

pub(super) const RC: u32 = 1;
const LK: u32 = 1;
pub(super) const OE: u32 = 1 << 10;
/// A vector comparison sets cr6.
const VECTOR_RC: u32 = 1 << 10;
/// A comparison is of 64 bits.
const L: u32 = 1 << 21;

/// A move to or from the CR is of a single field.
const ONE_FIELD: u32 = 1 << 20;

/// A VSX operand is in the upper 32 registers.
const TX: u32 = 1;
const BX: u32 = 1 << 1;
const AX: u32 = 1 << 2;

const fn op(primary: u32) -> u32 {
    primary << 26
}

const fn x(extended: u32) -> u32 {
    op(31) | extended << 1
}

const fn xl(extended: u32) -> u32 {
    op(19) | extended << 1
}

const fn md(extended: u32) -> u32 {
    op(30) | extended << 2
}

const fn single(extended: u32) -> u32 {
    op(59) | extended << 1
}

const fn double(extended: u32) -> u32 {
    op(63) | extended << 1
}

const fn vx(extended: u32) -> u32 {
    op(4) | extended
}

const fn xx2(extended: u32) -> u32 {
    op(60) | extended << 2
}

const fn xx3(extended: u32) -> u32 {
    op(60) | extended << 3 | TX | AX | BX
}

const fn spr(number: u32) -> u32 {
    (number % 32) << 16 | (number / 32) << 11
}

macro_rules! instructions {
    (
        $($name:ident($mnemonic:literal, $bits:expr, $operands:expr) $(.$fact:ident($($arg:expr)?))*;)*
        @vector
        $($vector:ident($word:literal, $form:expr, $parts:expr) $(.$also:ident($($what:expr)?))*;)*
        @foreign
        $($foreign:ident($text:literal, $code:expr, $fields:expr) $(.$more:ident($($value:expr)?))*;)*
    ) => {
        /// An instruction without its operands. A name that ends in `Dot` is a record form.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode {
            $($name,)*
            $(#[cfg(not(feature = "only-750"))] $vector,)*
            $(#[cfg(feature = "std")] $foreign,)*
        }

        impl Opcode {
            /// Those that every build has. The rest are for timing other compilers' code.
            pub const OWN: &'static [Opcode] = &[$(Opcode::$name,)* $(#[cfg(not(feature = "only-750"))] Opcode::$vector,)*];
            #[cfg(not(feature = "std"))]
            pub const ALL: &'static [Opcode] = Opcode::OWN;
            #[cfg(feature = "std")]
            pub const ALL: &'static [Opcode] =
                &[$(Opcode::$name,)* $(#[cfg(not(feature = "only-750"))] Opcode::$vector,)* $(Opcode::$foreign,)*];

            #[inline(always)]
            pub(super) const fn row(self) -> &'static Row {
                const ROWS: &[Row] = &[
                    $(Row::new($mnemonic, $bits, &$operands)$(.$fact($($arg)?))*,)*
                    $(#[cfg(not(feature = "only-750"))] Row::new($word, $form, &$parts)$(.$also($($what)?))*,)*
                    $(#[cfg(feature = "std")] Row::new($text, $code, &$fields)$(.$more($($value)?))*,)*
                ];
                &ROWS[self as usize]
            }

            #[inline(always)]
            pub(super) const fn fields(self) -> &'static Fields {
                const FIELDS: &[Fields] = &[
                    $(Fields::of(Opcode::$name.row()),)*
                    $(#[cfg(not(feature = "only-750"))] Fields::of(Opcode::$vector.row()),)*
                    $(#[cfg(feature = "std")] Fields::of(Opcode::$foreign.row()),)*
                ];
                &FIELDS[self as usize]
            }
        }
    };
}

instructions! {
    // Arithmetic
    Add("add", x(266), [RT, RA, RB]);
    AddDot("add.", x(266) | RC, [RT, RA, RB]).records();
    AddoDot("addo.", x(266) | OE | RC, [RT, RA, RB]).overflows().records();
    Addi("addi", op(14), [RT, RA_OR_0, SI]);
    Addis("addis", op(15), [RT, RA_OR_0, SI_UPPER]);
    Addic("addic", op(12), [RT, RA, SI]).writes(CA);
    AddicDot("addic.", op(13), [RT, RA, SI]).writes(CA).records();
    Addc("addc", x(10), [RT, RA, RB]).writes(CA);
    Adde("adde", x(138), [RT, RA, RB]).reads(CA).writes(CA).takes(Carry);
    Addze("addze", x(202), [RT, RA]).reads(CA).writes(CA).takes(Carry);
    AddzeDot("addze.", x(202) | RC, [RT, RA]).reads(CA).writes(CA).records().takes(Carry);
    Addme("addme", x(234), [RT, RA]).reads(CA).writes(CA).takes(Carry);
    Subf("subf", x(40), [RT, RA, RB]);
    SubfDot("subf.", x(40) | RC, [RT, RA, RB]).records();
    SubfoDot("subfo.", x(40) | OE | RC, [RT, RA, RB]).overflows().records();
    Subfc("subfc", x(8), [RT, RA, RB]).writes(CA);
    Subfe("subfe", x(136), [RT, RA, RB]).reads(CA).writes(CA).takes(Carry);
    Subfze("subfze", x(200), [RT, RA]).reads(CA).writes(CA).takes(Carry);
    Subfme("subfme", x(232), [RT, RA]).reads(CA).writes(CA).takes(Carry);
    Subfic("subfic", op(8), [RT, RA, SI]).writes(CA);
    Neg("neg", x(104), [RT, RA]);
    NegDot("neg.", x(104) | RC, [RT, RA]).records();
    Mulli("mulli", op(7), [RT, RA, SI]).takes(Multiply16);
    Mullw("mullw", x(235), [RT, RA, RB]).takes(Multiply);
    MullwDot("mullw.", x(235) | RC, [RT, RA, RB]).records().takes(Multiply);
    MullwoDot("mullwo.", x(235) | OE | RC, [RT, RA, RB]).overflows().records().takes(Multiply);
    Mulhw("mulhw", x(75), [RT, RA, RB]).takes(Multiply);
    Mulhwu("mulhwu", x(11), [RT, RA, RB]).takes(UnsignedMultiply);
    Divw("divw", x(491), [RT, RA, RB]).takes(Divide);
    Divwu("divwu", x(459), [RT, RA, RB]).takes(Divide);

    // Logic
    And("and", x(28), [RA_OUT, RS, RB]);
    AndDot("and.", x(28) | RC, [RA_OUT, RS, RB]).records();
    Andc("andc", x(60), [RA_OUT, RS, RB]);
    AndcDot("andc.", x(60) | RC, [RA_OUT, RS, RB]).records();
    AndiDot("andi.", op(28), [RA_OUT, RS, UI]).records();
    AndisDot("andis.", op(29), [RA_OUT, RS, UI]).records();
    Or("or", x(444), [RA_OUT, RS, RB]);
    OrDot("or.", x(444) | RC, [RA_OUT, RS, RB]).records();
    Orc("orc", x(412), [RA_OUT, RS, RB]);
    Ori("ori", op(24), [RA_OUT, RS, UI]);
    Oris("oris", op(25), [RA_OUT, RS, UI]);
    Xor("xor", x(316), [RA_OUT, RS, RB]);
    XorDot("xor.", x(316) | RC, [RA_OUT, RS, RB]).records();
    Xori("xori", op(26), [RA_OUT, RS, UI]);
    Xoris("xoris", op(27), [RA_OUT, RS, UI]);
    Nand("nand", x(476), [RA_OUT, RS, RB]);
    Nor("nor", x(124), [RA_OUT, RS, RB]);
    NorDot("nor.", x(124) | RC, [RA_OUT, RS, RB]).records();
    Eqv("eqv", x(284), [RA_OUT, RS, RB]);
    Cntlzw("cntlzw", x(26), [RA_OUT, RS]);
    Extsb("extsb", x(954), [RA_OUT, RS]);
    ExtsbDot("extsb.", x(954) | RC, [RA_OUT, RS]).records();
    Extsh("extsh", x(922), [RA_OUT, RS]);
    ExtshDot("extsh.", x(922) | RC, [RA_OUT, RS]).records();

    // Shifts and rotates
    Slw("slw", x(24), [RA_OUT, RS, RB]).takes(Rotate);
    SlwDot("slw.", x(24) | RC, [RA_OUT, RS, RB]).records().takes(Rotate);
    Srw("srw", x(536), [RA_OUT, RS, RB]).takes(Rotate);
    SrwDot("srw.", x(536) | RC, [RA_OUT, RS, RB]).records().takes(Rotate);
    Sraw("sraw", x(792), [RA_OUT, RS, RB]).writes(CA).takes(SignedShift);
    SrawDot("sraw.", x(792) | RC, [RA_OUT, RS, RB]).writes(CA).records().takes(SignedShift);
    Srawi("srawi", x(824), [RA_OUT, RS, SH]).writes(CA).takes(SignedShift);
    SrawiDot("srawi.", x(824) | RC, [RA_OUT, RS, SH]).writes(CA).records().takes(SignedShift);
    Rlwinm("rlwinm", op(21), [RA_OUT, RS, SH, MB, ME]).takes(Rotate);
    RlwinmDot("rlwinm.", op(21) | RC, [RA_OUT, RS, SH, MB, ME]).records().takes(Rotate);
    Rlwnm("rlwnm", op(23), [RA_OUT, RS, RB, MB, ME]).takes(Rotate);
    Rlwimi("rlwimi", op(20), [RA_IN_OUT, RS, SH, MB, ME]).takes(Insert);

    // Comparisons, the CR and special registers
    Cmpw("cmpw", x(0), [BF, RA, RB]).compares();
    Cmpwi("cmpwi", op(11), [BF, RA, SI]).compares();
    Cmplw("cmplw", x(32), [BF, RA, RB]).compares();
    Cmplwi("cmplwi", op(10), [BF, RA, UI]).compares();
    Fcmpu("fcmpu", double(0), [BF, FRA, FRB]).takes(FloatCompare);
    Cror("cror", xl(449), [BT, BA, BB]).takes(CrLogic);
    Crorc("crorc", xl(417), [BT, BA, BB]).takes(CrLogic);
    Crnor("crnor", xl(33), [BT, BA, BB]).takes(CrLogic);
    Crand("crand", xl(257), [BT, BA, BB]).takes(CrLogic);
    Crandc("crandc", xl(129), [BT, BA, BB]).takes(CrLogic);
    Crnand("crnand", xl(225), [BT, BA, BB]).takes(CrLogic);
    Crxor("crxor", xl(193), [BT, BA, BB]).takes(CrLogic);
    Creqv("creqv", xl(289), [BT, BA, BB]).takes(CrLogic);
    Mcrf("mcrf", xl(0), [BF, BFA]).takes(CrLogic);
    Mtcrf("mtcrf", x(144), [FXM, RS]).reads(CR).writes(CR).takes(Special);
    Mfcr("mfcr", x(19), [RT]).reads(CR).takes(Special);
    Mfocrf("mfocrf", x(19) | ONE_FIELD, [RT, FXM]).reads(CR).needs(Features::MFOCRF).takes(CrLogic);
    Mcrxr("mcrxr", x(512), [BF]).reads(XER).writes(XER).needs(Features::MCRXR).takes(Special);
    Mfxer("mfxer", x(339) | spr(1), [RT]).reads(XER).takes(Special);
    Mtxer("mtxer", x(467) | spr(1), [RS]).writes(XER).takes(Special);
    Mflr("mflr", x(339) | spr(8), [RT]).reads(LR).takes(FromBranchUnit);
    Mtlr("mtlr", x(467) | spr(8), [RS]).writes(LR).takes(ToBranchUnit);
    Mfctr("mfctr", x(339) | spr(9), [RT]).reads(CTR).takes(FromBranchUnit);
    Mtctr("mtctr", x(467) | spr(9), [RS]).writes(CTR).takes(ToBranchUnit);

    // Loads
    Lbz("lbz", op(34), [RT, D, RA_OR_0]).loads(1);
    Lbzx("lbzx", x(87), [RT, RA_OR_0, RB]).loads(1);
    Lhz("lhz", op(40), [RT, D, RA_OR_0]).loads(2);
    Lhzx("lhzx", x(279), [RT, RA_OR_0, RB]).loads(2);
    Lha("lha", op(42), [RT, D, RA_OR_0]).loads(2).takes(SignedLoad);
    Lhax("lhax", x(343), [RT, RA_OR_0, RB]).loads(2).takes(SignedLoad);
    Lwz("lwz", op(32), [RT, D, RA_OR_0]).loads(4);
    Lwzx("lwzx", x(23), [RT, RA_OR_0, RB]).loads(4);
    Lfs("lfs", op(48), [FRT, D, RA_OR_0]).loads(4).takes(FloatLoad);
    Lfsx("lfsx", x(535), [FRT, RA_OR_0, RB]).loads(4).takes(FloatLoad);
    Lfd("lfd", op(50), [FRT, D, RA_OR_0]).loads(8).takes(FloatLoad);
    Lfdx("lfdx", x(599), [FRT, RA_OR_0, RB]).loads(8).takes(FloatLoad);
    Lbzu("lbzu", op(35), [RT, D, RA_UPDATED]).loads(1);
    Lhzu("lhzu", op(41), [RT, D, RA_UPDATED]).loads(2);
    Lhau("lhau", op(43), [RT, D, RA_UPDATED]).loads(2).takes(SignedLoad);
    Lfsu("lfsu", op(49), [FRT, D, RA_UPDATED]).loads(4).takes(FloatLoad);
    Lfdu("lfdu", op(51), [FRT, D, RA_UPDATED]).loads(8).takes(FloatLoad);
    Lwzu("lwzu", op(33), [RT, D, RA_UPDATED]).loads(4);
    Lbzux("lbzux", x(119), [RT, RA_UPDATED, RB]).loads(1);
    Lhzux("lhzux", x(311), [RT, RA_UPDATED, RB]).loads(2);
    Lhaux("lhaux", x(375), [RT, RA_UPDATED, RB]).loads(2).takes(SignedLoad);
    Lwzux("lwzux", x(55), [RT, RA_UPDATED, RB]).loads(4);
    Lfsux("lfsux", x(567), [FRT, RA_UPDATED, RB]).loads(4).takes(FloatLoad);
    Lfdux("lfdux", x(631), [FRT, RA_UPDATED, RB]).loads(8).takes(FloatLoad);
    Lhbrx("lhbrx", x(790), [RT, RA_OR_0, RB]).loads(2);
    Lwbrx("lwbrx", x(534), [RT, RA_OR_0, RB]).loads(4);

    // Stores
    Stb("stb", op(38), [RS, D, RA_OR_0]).stores(1);
    Stbx("stbx", x(215), [RS, RA_OR_0, RB]).stores(1);
    Sth("sth", op(44), [RS, D, RA_OR_0]).stores(2);
    Sthx("sthx", x(407), [RS, RA_OR_0, RB]).stores(2);
    Stw("stw", op(36), [RS, D, RA_OR_0]).stores(4);
    Stwx("stwx", x(151), [RS, RA_OR_0, RB]).stores(4);
    Stfs("stfs", op(52), [FRS, D, RA_OR_0]).stores(4).takes(FloatStore);
    Stfsx("stfsx", x(663), [FRS, RA_OR_0, RB]).stores(4).takes(FloatStore);
    Stfd("stfd", op(54), [FRS, D, RA_OR_0]).stores(8).takes(FloatStore);
    Stfdx("stfdx", x(727), [FRS, RA_OR_0, RB]).stores(8).takes(FloatStore);
    Stfiwx("stfiwx", x(983), [FRS, RA_OR_0, RB]).stores(4).takes(FloatStore);
    Stbu("stbu", op(39), [RS, D, RA_UPDATED]).stores(1);
    Sthu("sthu", op(45), [RS, D, RA_UPDATED]).stores(2);
    Stfsu("stfsu", op(53), [FRS, D, RA_UPDATED]).stores(4).takes(FloatStore);
    Stfdu("stfdu", op(55), [FRS, D, RA_UPDATED]).stores(8).takes(FloatStore);
    Stwu("stwu", op(37), [RS, D, RA_UPDATED]).stores(4);
    Stfsux("stfsux", x(695), [FRS, RA_UPDATED, RB]).stores(4).takes(FloatStore);
    Stfdux("stfdux", x(759), [FRS, RA_UPDATED, RB]).stores(8).takes(FloatStore);
    Stbux("stbux", x(247), [RS, RA_UPDATED, RB]).stores(1);
    Sthux("sthux", x(439), [RS, RA_UPDATED, RB]).stores(2);
    Stwux("stwux", x(183), [RS, RA_UPDATED, RB]).stores(4);
    Sthbrx("sthbrx", x(918), [RS, RA_OR_0, RB]).stores(2);
    Stwbrx("stwbrx", x(662), [RS, RA_OR_0, RB]).stores(4);

    // Floating point
    Fadd("fadd", double(21), [FRT, FRA, FRB]).takes(Float);
    Fadds("fadds", single(21), [FRT, FRA, FRB]).takes(Float);
    Fsub("fsub", double(20), [FRT, FRA, FRB]).takes(Float);
    Fsubs("fsubs", single(20), [FRT, FRA, FRB]).takes(Float);
    Fmul("fmul", double(25), [FRT, FRA, FRC]).takes(DoubleMultiply);
    Fmuls("fmuls", single(25), [FRT, FRA, FRC]).takes(Float);
    Fmadd("fmadd", double(29), [FRT, FRA, FRC, FRB]).takes(DoubleMultiply);
    Fmadds("fmadds", single(29), [FRT, FRA, FRC, FRB]).takes(Float);
    Fmsub("fmsub", double(28), [FRT, FRA, FRC, FRB]).takes(DoubleMultiply);
    Fmsubs("fmsubs", single(28), [FRT, FRA, FRC, FRB]).takes(Float);
    Fnmadd("fnmadd", double(31), [FRT, FRA, FRC, FRB]).takes(DoubleMultiply);
    Fnmadds("fnmadds", single(31), [FRT, FRA, FRC, FRB]).takes(Float);
    Fnmsub("fnmsub", double(30), [FRT, FRA, FRC, FRB]).takes(DoubleMultiply);
    Fnmsubs("fnmsubs", single(30), [FRT, FRA, FRC, FRB]).takes(Float);
    Fdiv("fdiv", double(18), [FRT, FRA, FRB]).takes(DoubleDivide);
    Fdivs("fdivs", single(18), [FRT, FRA, FRB]).takes(SingleDivide);
    Fsqrt("fsqrt", double(22), [FRT, FRB]).needs(Features::SQRT).takes(DoubleDivide);
    Fsqrts("fsqrts", single(22), [FRT, FRB]).needs(Features::SQRT).takes(SingleDivide);
    Fneg("fneg", double(40), [FRT, FRB]).takes(Float);
    Fabs("fabs", double(264), [FRT, FRB]).takes(Float);
    Fnabs("fnabs", double(136), [FRT, FRB]).takes(Float);
    Fmr("fmr", double(72), [FRT, FRB]).takes(Float);
    Frsp("frsp", double(12), [FRT, FRB]).takes(Float);
    Fctiwz("fctiwz", double(15), [FRT, FRB]).takes(Float);
    Fsel("fsel", double(23), [FRT, FRA, FRC, FRB]).takes(Float);

    // 64 bits
    Mulld("mulld", x(233), [RT, RA, RB]).needs(WIDE).takes(WideMultiply);
    MulldoDot("mulldo.", x(233) | OE | RC, [RT, RA, RB]).needs(WIDE).overflows().records().takes(WideMultiply);
    Mulhd("mulhd", x(73), [RT, RA, RB]).needs(WIDE).takes(WideMultiply);
    Mulhdu("mulhdu", x(9), [RT, RA, RB]).needs(WIDE).takes(WideMultiply);
    Divd("divd", x(489), [RT, RA, RB]).needs(WIDE).takes(WideDivide);
    Divdu("divdu", x(457), [RT, RA, RB]).needs(WIDE).takes(WideDivide);
    Cntlzd("cntlzd", x(58), [RA_OUT, RS]).needs(WIDE);
    Extsw("extsw", x(986), [RA_OUT, RS]).needs(WIDE);
    ExtswDot("extsw.", x(986) | RC, [RA_OUT, RS]).needs(WIDE).records();
    Sld("sld", x(27), [RA_OUT, RS, RB]).needs(WIDE).takes(Rotate);
    Srd("srd", x(539), [RA_OUT, RS, RB]).needs(WIDE).takes(Rotate);
    Srad("srad", x(794), [RA_OUT, RS, RB]).needs(WIDE).writes(CA).takes(SignedShift);
    Sradi("sradi", x(826), [RA_OUT, RS, SH6]).needs(WIDE).writes(CA).takes(SignedShift);
    SradiDot("sradi.", x(826) | RC, [RA_OUT, RS, SH6]).needs(WIDE).writes(CA).records().takes(SignedShift);
    Rldicl("rldicl", md(0), [RA_OUT, RS, SH6, MB6]).needs(WIDE).takes(Rotate);
    RldiclDot("rldicl.", md(0) | RC, [RA_OUT, RS, SH6, MB6]).needs(WIDE).records().takes(Rotate);
    Rldicr("rldicr", md(1), [RA_OUT, RS, SH6, MB6]).needs(WIDE).takes(Rotate);
    RldicrDot("rldicr.", md(1) | RC, [RA_OUT, RS, SH6, MB6]).needs(WIDE).records().takes(Rotate);
    Rldic("rldic", md(2), [RA_OUT, RS, SH6, MB6]).needs(WIDE).takes(Rotate);
    RldicDot("rldic.", md(2) | RC, [RA_OUT, RS, SH6, MB6]).needs(WIDE).records().takes(Rotate);
    Rldimi("rldimi", md(3), [RA_IN_OUT, RS, SH6, MB6]).needs(WIDE).takes(Rotate);
    Rldcl("rldcl", md(4), [RA_OUT, RS, RB, MB6]).needs(WIDE).takes(Rotate);
    Cmpd("cmpd", x(0) | L, [BF, RA, RB]).needs(WIDE).compares();
    Cmpdi("cmpdi", op(11) | L, [BF, RA, SI]).needs(WIDE).compares();
    Cmpld("cmpld", x(32) | L, [BF, RA, RB]).needs(WIDE).compares();
    Cmpldi("cmpldi", op(10) | L, [BF, RA, UI]).needs(WIDE).compares();
    Ld("ld", op(58), [RT, DS, RA_OR_0]).needs(WIDE).loads(8);
    Ldx("ldx", x(21), [RT, RA_OR_0, RB]).needs(WIDE).loads(8);
    Ldu("ldu", op(58) | 1, [RT, DS, RA_UPDATED]).needs(WIDE).loads(8);
    Lwa("lwa", op(58) | 2, [RT, DS, RA_OR_0]).needs(WIDE).loads(4).takes(SignedLoad);
    Lwax("lwax", x(341), [RT, RA_OR_0, RB]).needs(WIDE).loads(4).takes(SignedLoad);
    Std("std", op(62), [RS, DS, RA_OR_0]).needs(WIDE).stores(8);
    Stdx("stdx", x(149), [RS, RA_OR_0, RB]).needs(WIDE).stores(8);
    Stdu("stdu", op(62) | 1, [RS, DS, RA_UPDATED]).needs(WIDE).stores(8);
    Stdux("stdux", x(181), [RS, RA_UPDATED, RB]).needs(WIDE).stores(8);
    Fcfid("fcfid", double(846), [FRT, FRB]).needs(WIDE).takes(Float);
    Fctidz("fctidz", double(815), [FRT, FRB]).needs(WIDE).takes(Float);
    Tdi("tdi", op(2), [TO, RA, SI]).needs(WIDE).traps();

    // POWER8. The first 32 of its VSX registers hold the floating-point ones.
    Isel("isel", x(15), [RT, RA_OR_0, RB, BC]).needs(P8);
    Popcntw("popcntw", x(378), [RA_OUT, RS]).needs(P8);
    Popcntd("popcntd", x(506), [RA_OUT, RS]).needs(P8);
    Ldbrx("ldbrx", x(532), [RT, RA_OR_0, RB]).needs(P8).loads(8);
    Stdbrx("stdbrx", x(660), [RS, RA_OR_0, RB]).needs(P8).stores(8);
    Mtfprd("mtfprd", x(179), [FRT, RA]).needs(P8);
    Mtfprwa("mtfprwa", x(211), [FRT, RA]).needs(P8);
    Mtfprwz("mtfprwz", x(243), [FRT, RA]).needs(P8);
    Mffprd("mffprd", x(51), [RA_OUT, FRS]).needs(P8);
    Mffprwz("mffprwz", x(115), [RA_OUT, FRS]).needs(P8);
    Fcfids("fcfids", single(846), [FRT, FRB]).needs(P8).takes(Float);
    Fcfidu("fcfidu", double(974), [FRT, FRB]).needs(P8).takes(Float);
    Fcfidus("fcfidus", single(974), [FRT, FRB]).needs(P8).takes(Float);
    Friz("friz", double(424), [FRT, FRB]).needs(P8).takes(Float);
    Frip("frip", double(456), [FRT, FRB]).needs(P8).takes(Float);
    Frim("frim", double(488), [FRT, FRB]).needs(P8).takes(Float);
    Fcpsgn("fcpsgn", double(8), [FRT, FRA, FRB]).needs(P8).takes(Float);

    // POWER9
    Modsw("modsw", x(779), [RT, RA, RB]).needs(P9).takes(Divide);
    Moduw("moduw", x(267), [RT, RA, RB]).needs(P9).takes(Divide);
    Modsd("modsd", x(777), [RT, RA, RB]).needs(P9).takes(WideDivide);
    Modud("modud", x(265), [RT, RA, RB]).needs(P9).takes(WideDivide);
    Cnttzw("cnttzw", x(538), [RA_OUT, RS]).needs(P9);
    Cnttzd("cnttzd", x(570), [RA_OUT, RS]).needs(P9);
    Extswsli("extswsli", x(890), [RA_OUT, RS, SH6]).needs(P9).takes(Rotate);
    Mcrxrx("mcrxrx", x(576), [BF]).needs(P9).reads(CA).reads(Resources::OV).takes(Compare);

    // The rounding mode
    Fctiw("fctiw", double(14), [FRT, FRB]).takes(Float);
    Fctid("fctid", double(814), [FRT, FRB]).needs(WIDE).takes(Float);
    Mffs("mffs", double(583), [FRT]).serialises().takes(Float);
    Mtfsf("mtfsf", double(711), [FLM, FRB]).serialises().takes(Float);
    Mtfsb0("mtfsb0", double(70), [TO]).serialises().takes(Float);
    Mtfsb1("mtfsb1", double(38), [TO]).serialises().takes(Float);

    // Synchronisation. A CPU that is older than `lwsync` takes it for `sync`.
    Lwarx("lwarx", x(20), [RT, RA_OR_0, RB]).loads(4);
    Ldarx("ldarx", x(84), [RT, RA_OR_0, RB]).needs(WIDE).loads(8);
    StwcxDot("stwcx.", x(150) | RC, [RS, RA_OR_0, RB]).stores(4).records();
    StdcxDot("stdcx.", x(214) | RC, [RS, RA_OR_0, RB]).needs(WIDE).stores(8).records();
    Sync("sync", x(598), []).serialises().takes(Special);
    Lwsync("lwsync", x(598) | L, []).serialises().takes(Special);
    Isync("isync", xl(150), []).serialises().takes(Special);

    // Branches and traps
    B("b", op(18), [LI]).branches();
    Bl("bl", op(18) | LK, [LI]).branches().writes(LR);
    Bc("bc", op(16), [BO, BI, BD]).branches();
    Bcl("bcl", op(16) | LK, [BO, BI, BD]).branches().writes(LR);
    Bclr("bclr", xl(16), [BO, BI]).branches().reads(LR);
    Bcctr("bcctr", xl(528), [BO, BI]).branches().reads(CTR);
    Bctrl("bctrl", BO.insert(xl(528), BO_ALWAYS) | LK, []).branches().reads(CTR).writes(LR);
    Tw("tw", x(4), [TO, RA, RB]).traps();
    Td("td", x(68), [TO, RA, RB]).needs(WIDE).traps();
    Twi("twi", op(3), [TO, RA, SI]).traps();

    // A build for the 750 alone leaves these out.
    @vector
    // AltiVec
    Lvx("lvx", x(103), [VRT, RA_OR_0, RB]).needs(VMX).loads(16).takes(VectorLoad);
    Lvsl("lvsl", x(6), [VRT, RA_OR_0, RB]).needs(VMX).takes(VectorLoad);
    Lvsr("lvsr", x(38), [VRT, RA_OR_0, RB]).needs(VMX).takes(VectorLoad);
    Stvx("stvx", x(231), [VRS, RA_OR_0, RB]).needs(VMX).stores(16).takes(VectorStore);
    Mfvrsave("mfvrsave", x(339) | spr(256), [RT]).needs(VMX).serialises().takes(Special);
    Mtvrsave("mtvrsave", x(467) | spr(256), [RS]).needs(VMX).serialises().takes(Special);
    Vand("vand", vx(1028), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vandc("vandc", vx(1092), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vor("vor", vx(1156), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vxor("vxor", vx(1220), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vnor("vnor", vx(1284), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsel("vsel", vx(42), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorSimple);
    Vaddubm("vaddubm", vx(0), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vadduhm("vadduhm", vx(64), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vadduwm("vadduwm", vx(128), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vaddubs("vaddubs", vx(512), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vadduhs("vadduhs", vx(576), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vaddsbs("vaddsbs", vx(768), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vaddshs("vaddshs", vx(832), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsububm("vsububm", vx(1024), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsubuhm("vsubuhm", vx(1088), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsubuwm("vsubuwm", vx(1152), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsububs("vsububs", vx(1536), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsubuhs("vsubuhs", vx(1600), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsubsbs("vsubsbs", vx(1792), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsubshs("vsubshs", vx(1856), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxub("vmaxub", vx(2), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxuh("vmaxuh", vx(66), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxuw("vmaxuw", vx(130), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxsb("vmaxsb", vx(258), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxsh("vmaxsh", vx(322), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vmaxsw("vmaxsw", vx(386), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminub("vminub", vx(514), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminuh("vminuh", vx(578), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminuw("vminuw", vx(642), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminsb("vminsb", vx(770), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminsh("vminsh", vx(834), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vminsw("vminsw", vx(898), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vavgub("vavgub", vx(1026), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vavguh("vavguh", vx(1090), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vrlb("vrlb", vx(4), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vrlh("vrlh", vx(68), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vrlw("vrlw", vx(132), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vslb("vslb", vx(260), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vslh("vslh", vx(324), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vslw("vslw", vx(388), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsrb("vsrb", vx(516), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsrh("vsrh", vx(580), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsrw("vsrw", vx(644), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsrab("vsrab", vx(772), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsrah("vsrah", vx(836), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vsraw("vsraw", vx(900), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    Vcmpequb("vcmpequb", vx(6), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpequbDot("vcmpequb.", vx(6) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpequh("vcmpequh", vx(70), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpequhDot("vcmpequh.", vx(70) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpequw("vcmpequw", vx(134), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpequwDot("vcmpequw.", vx(134) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtub("vcmpgtub", vx(518), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtubDot("vcmpgtub.", vx(518) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtuh("vcmpgtuh", vx(582), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtuhDot("vcmpgtuh.", vx(582) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtuw("vcmpgtuw", vx(646), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtuwDot("vcmpgtuw.", vx(646) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtsb("vcmpgtsb", vx(774), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtsbDot("vcmpgtsb.", vx(774) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtsh("vcmpgtsh", vx(838), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtshDot("vcmpgtsh.", vx(838) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vcmpgtsw("vcmpgtsw", vx(902), [VRT, VRA, VRB]).needs(VMX).takes(VectorSimple);
    VcmpgtswDot("vcmpgtsw.", vx(902) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorSimple);
    Vmuloub("vmuloub", vx(8), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmulouh("vmulouh", vx(72), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmulosb("vmulosb", vx(264), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmulosh("vmulosh", vx(328), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmuleub("vmuleub", vx(520), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmuleuh("vmuleuh", vx(584), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmulesb("vmulesb", vx(776), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmulesh("vmulesh", vx(840), [VRT, VRA, VRB]).needs(VMX).takes(VectorComplex);
    Vmhraddshs("vmhraddshs", vx(33), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorComplex);
    Vmladduhm("vmladduhm", vx(34), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorComplex);
    Vmsumuhm("vmsumuhm", vx(38), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorComplex);
    Vmsumshm("vmsumshm", vx(40), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorComplex);
    Vperm("vperm", vx(43), [VRT, VRA, VRB, VRC]).needs(VMX).takes(VectorPermute);
    Vsldoi("vsldoi", vx(44), [VRT, VRA, VRB, SHB]).needs(VMX).takes(VectorPermute);
    Vmrghb("vmrghb", vx(12), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vmrghh("vmrghh", vx(76), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vmrghw("vmrghw", vx(140), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vmrglb("vmrglb", vx(268), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vmrglh("vmrglh", vx(332), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vmrglw("vmrglw", vx(396), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkuhum("vpkuhum", vx(14), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkuwum("vpkuwum", vx(78), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkshus("vpkshus", vx(270), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkswus("vpkswus", vx(334), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkshss("vpkshss", vx(398), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vpkswss("vpkswss", vx(462), [VRT, VRA, VRB]).needs(VMX).takes(VectorPermute);
    Vupkhsb("vupkhsb", vx(526), [VRT, VRB]).needs(VMX).takes(VectorPermute);
    Vupkhsh("vupkhsh", vx(590), [VRT, VRB]).needs(VMX).takes(VectorPermute);
    Vupklsb("vupklsb", vx(654), [VRT, VRB]).needs(VMX).takes(VectorPermute);
    Vupklsh("vupklsh", vx(718), [VRT, VRB]).needs(VMX).takes(VectorPermute);
    Vspltb("vspltb", vx(524), [VRT, VRB, UIM4]).needs(VMX).takes(VectorPermute);
    Vsplth("vsplth", vx(588), [VRT, VRB, UIM3]).needs(VMX).takes(VectorPermute);
    Vspltw("vspltw", vx(652), [VRT, VRB, UIM]).needs(VMX).takes(VectorPermute);
    Vspltisb("vspltisb", vx(780), [VRT, SIM]).needs(VMX).takes(VectorPermute);
    Vspltish("vspltish", vx(844), [VRT, SIM]).needs(VMX).takes(VectorPermute);
    Vspltisw("vspltisw", vx(908), [VRT, SIM]).needs(VMX).takes(VectorPermute);
    Vaddfp("vaddfp", vx(10), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloat);
    Vsubfp("vsubfp", vx(74), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloat);
    Vmaddfp("vmaddfp", vx(46), [VRT, VRA, VRC, VRB]).needs(VMX).takes(VectorFloat);
    Vminfp("vminfp", vx(1098), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloatCompare);
    Vmaxfp("vmaxfp", vx(1034), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloatCompare);
    Vcmpeqfp("vcmpeqfp", vx(198), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloatCompare);
    VcmpeqfpDot("vcmpeqfp.", vx(198) | VECTOR_RC, [VRT, VRA, VRB]).needs(VMX).writes(CR6).takes(VectorFloatCompare);
    Vcmpgefp("vcmpgefp", vx(454), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloatCompare);
    Vcmpgtfp("vcmpgtfp", vx(710), [VRT, VRA, VRB]).needs(VMX).takes(VectorFloatCompare);
    Vrfin("vrfin", vx(522), [VRT, VRB]).needs(VMX).takes(VectorFloat);
    Vrfiz("vrfiz", vx(586), [VRT, VRB]).needs(VMX).takes(VectorFloat);
    Vrfip("vrfip", vx(650), [VRT, VRB]).needs(VMX).takes(VectorFloat);
    Vrfim("vrfim", vx(714), [VRT, VRB]).needs(VMX).takes(VectorFloat);
    Vcfux("vcfux", vx(778), [VRT, VRB, UIM5]).needs(VMX).takes(VectorFloat);
    Vcfsx("vcfsx", vx(842), [VRT, VRB, UIM5]).needs(VMX).takes(VectorFloat);
    Vctuxs("vctuxs", vx(906), [VRT, VRB, UIM5]).needs(VMX).takes(VectorFloat);
    Vctsxs("vctsxs", vx(970), [VRT, VRB, UIM5]).needs(VMX).takes(VectorFloat);
    // POWER8's additions to AltiVec
    Vaddudm("vaddudm", vx(192), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vsubudm("vsubudm", vx(1216), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vrld("vrld", vx(196), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vsld("vsld", vx(1476), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vsrd("vsrd", vx(1732), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vsrad("vsrad", vx(964), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vcmpequd("vcmpequd", vx(199), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    VcmpequdDot("vcmpequd.", vx(199) | VECTOR_RC, [VRT, VRA, VRB]).needs(P8).writes(CR6).takes(VectorSimple);
    Vcmpgtsd("vcmpgtsd", vx(967), [VRT, VRA, VRB]).needs(P8).takes(VectorSimple);
    Vpopcntb("vpopcntb", vx(1795), [VRT, VRB]).needs(P8).takes(VectorSimple);
    Vmuluwm("vmuluwm", vx(137), [VRT, VRA, VRB]).needs(P8).takes(VectorComplex);
    Vmulouw("vmulouw", vx(136), [VRT, VRA, VRB]).needs(P8).takes(VectorComplex);
    Vmulosw("vmulosw", vx(392), [VRT, VRA, VRB]).needs(P8).takes(VectorComplex);
    Vmuleuw("vmuleuw", vx(648), [VRT, VRA, VRB]).needs(P8).takes(VectorComplex);
    Vmulesw("vmulesw", vx(904), [VRT, VRA, VRB]).needs(P8).takes(VectorComplex);
    Vpkudum("vpkudum", vx(1102), [VRT, VRA, VRB]).needs(P8).takes(VectorPermute);
    Vbpermq("vbpermq", vx(1356), [VRT, VRA, VRB]).needs(P8).takes(VectorPermute);
    Vupkhsw("vupkhsw", vx(1614), [VRT, VRB]).needs(P8).takes(VectorPermute);
    Vupklsw("vupklsw", vx(1742), [VRT, VRB]).needs(P8).takes(VectorPermute);
    Mtvrd("mtvrd", x(179) | TX, [VRT, RA]).needs(P8).takes(VectorMove);
    Mtvrwz("mtvrwz", x(243) | TX, [VRT, RA]).needs(P8).takes(VectorMove);
    Mfvrd("mfvrd", x(51) | TX, [RA_OUT, VRS]).needs(P8).takes(VectorMove);
    Mfvrwz("mfvrwz", x(115) | TX, [RA_OUT, VRS]).needs(P8).takes(VectorMove);
    // VSX
    Lxvd2x("lxvd2x", x(844) | TX, [XT, RA_OR_0, RB]).needs(P8).loads(16).takes(VectorLoad);
    Stxvd2x("stxvd2x", x(972) | TX, [XS, RA_OR_0, RB]).needs(P8).stores(16).takes(VectorStore);
    Xvaddsp("xvaddsp", xx3(64), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvsubsp("xvsubsp", xx3(72), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvmulsp("xvmulsp", xx3(80), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvadddp("xvadddp", xx3(96), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvsubdp("xvsubdp", xx3(104), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvmuldp("xvmuldp", xx3(112), [XT, XA, XB]).needs(P8).takes(VectorFloat);
    Xvdivsp("xvdivsp", xx3(88), [XT, XA, XB]).needs(P8).takes(SingleDivide);
    Xvdivdp("xvdivdp", xx3(120), [XT, XA, XB]).needs(P8).takes(DoubleDivide);
    Xvsqrtsp("xvsqrtsp", xx2(139) | TX | BX, [XT, XB]).needs(P8).takes(SingleDivide);
    Xvsqrtdp("xvsqrtdp", xx2(203) | TX | BX, [XT, XB]).needs(P8).takes(DoubleDivide);
    Xvminsp("xvminsp", xx3(200), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvmaxsp("xvmaxsp", xx3(192), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvmindp("xvmindp", xx3(232), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvmaxdp("xvmaxdp", xx3(224), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvcmpeqsp("xvcmpeqsp", xx3(67), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    XvcmpeqspDot("xvcmpeqsp.", xx3(195), [XT, XA, XB]).needs(P8).writes(CR6).takes(VectorFloatCompare);
    Xvcmpgtsp("xvcmpgtsp", xx3(75), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvcmpgesp("xvcmpgesp", xx3(83), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvcmpeqdp("xvcmpeqdp", xx3(99), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvcmpgtdp("xvcmpgtdp", xx3(107), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvcmpgedp("xvcmpgedp", xx3(115), [XT, XA, XB]).needs(P8).takes(VectorFloatCompare);
    Xvnegsp("xvnegsp", xx2(441) | TX | BX, [XT, XB]).needs(P8).takes(VectorSimple);
    Xvabssp("xvabssp", xx2(409) | TX | BX, [XT, XB]).needs(P8).takes(VectorSimple);
    Xvnegdp("xvnegdp", xx2(505) | TX | BX, [XT, XB]).needs(P8).takes(VectorSimple);
    Xvabsdp("xvabsdp", xx2(473) | TX | BX, [XT, XB]).needs(P8).takes(VectorSimple);
    Xvrspic("xvrspic", xx2(171) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrspiz("xvrspiz", xx2(153) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrspip("xvrspip", xx2(169) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrspim("xvrspim", xx2(185) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrdpic("xvrdpic", xx2(235) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrdpiz("xvrdpiz", xx2(217) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrdpip("xvrdpip", xx2(233) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvrdpim("xvrdpim", xx2(249) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvdpsxws("xvcvdpsxws", xx2(216) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvdpuxws("xvcvdpuxws", xx2(200) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvsxwsp("xvcvsxwsp", xx2(184) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvuxwsp("xvcvuxwsp", xx2(168) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvsxwdp("xvcvsxwdp", xx2(248) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvuxwdp("xvcvuxwdp", xx2(232) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvdpsp("xvcvdpsp", xx2(393) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xvcvspdp("xvcvspdp", xx2(457) | TX | BX, [XT, XB]).needs(P8).takes(VectorFloat);
    Xxpermdi("xxpermdi", xx3(10), [XT, XA, XB, DM]).needs(P8).takes(VectorPermute);
    Xxmrghd("xxmrghd", op(60) | 10 << 3 | TX, [XT, XA_SCALAR, XB_SCALAR]).needs(P8).takes(VectorPermute);
    Xscpsgndp("xscpsgndp", op(60) | 176 << 3 | AX | BX, [XT_SCALAR, XA, XB]).needs(P8).takes(VectorSimple);
    Xscvdpspn("xscvdpspn", xx2(267) | TX, [XT, XB_SCALAR]).needs(P8).takes(VectorFloat);
    Xscvspdpn("xscvspdpn", xx2(331) | BX, [XT_SCALAR, XB]).needs(P8).takes(VectorFloat);
    // POWER9
    Lxv("lxv", op(61) | 0b1001, [XT, DQ, RA_OR_0]).needs(P9).loads(16).takes(VectorLoad);
    Stxv("stxv", op(61) | 0b1101, [XS, DQ, RA_OR_0]).needs(P9).stores(16).takes(VectorStore);
    Lxvx("lxvx", x(268) | TX, [XT, RA_OR_0, RB]).needs(P9).loads(16).takes(VectorLoad);
    Stxvx("stxvx", x(396) | TX, [XS, RA_OR_0, RB]).needs(P9).stores(16).takes(VectorStore);
    Xxspltib("xxspltib", op(60) | 360 << 1 | TX, [XT, IMM8]).needs(P9).takes(VectorPermute);

    // What only other compilers and hand-written code use. The timing model also takes the record and overflow forms
    // of any row. A row that the back end comes to emit must move above this mark.
    @foreign
    Lmw("lmw", op(46), [RT, D, RA_OR_0]).loads(0);
    Stmw("stmw", op(47), [RS, D, RA_OR_0]).stores(0);
    Ldux("ldux", x(53), [RT, RA_UPDATED, RB]).needs(WIDE).loads(8);
    Lwaux("lwaux", x(373), [RT, RA_UPDATED, RB]).needs(WIDE).loads(4).takes(SignedLoad);
    Lfiwax("lfiwax", x(855), [FRT, RA_OR_0, RB]).needs(P8).loads(4).takes(FloatLoad);
    Lfiwzx("lfiwzx", x(887), [FRT, RA_OR_0, RB]).needs(P8).loads(4).takes(FloatLoad);
    Dcbt("dcbt", x(278), [RA_OR_0, RB]).takes(Load);
    Dcbtst("dcbtst", x(246), [RA_OR_0, RB]).takes(Load);
    Dcbz("dcbz", x(1014), [RA_OR_0, RB]).takes(Store);
    Blrl("blrl", BO.insert(xl(16), BO_ALWAYS) | LK, []).branches().reads(LR).writes(LR);
    Mtocrf("mtocrf", x(144) | ONE_FIELD, [FXM, RS]).writes(CR).needs(Features::MFOCRF).takes(CrLogic);
    Rldcr("rldcr", md(4) | 2, [RA_OUT, RS, RB, MB6]).needs(WIDE).takes(Rotate);
    Cmpb("cmpb", x(508), [RA_OUT, RS, RB]).needs(P8);
    Setb("setb", x(128), [RT, BFA]).needs(P9);
    Addex("addex", x(170), [RT, RA, RB, CY]).needs(P9).reads(Resources::OV).writes(Resources::OV).takes(Carry);
    Maddhd("maddhd", op(4) | 48, [RT, RA, RB, ADDEND]).needs(P9).takes(WideMultiply);
    Maddhdu("maddhdu", op(4) | 49, [RT, RA, RB, ADDEND]).needs(P9).takes(WideMultiply);
    Maddld("maddld", op(4) | 51, [RT, RA, RB, ADDEND]).needs(P9).takes(WideMultiply);
    Fctiwuz("fctiwuz", double(143), [FRT, FRB]).needs(P8).takes(Float);
    Fctiduz("fctiduz", double(943), [FRT, FRB]).needs(P8).takes(Float);
    Frin("frin", double(392), [FRT, FRB]).needs(P8).takes(Float);
    Xxlor("xxlor", op(60) | 146 << 3, [XT_SCALAR, XA_SCALAR, XB_SCALAR]).needs(P8).takes(Float);
    Xxlxor("xxlxor", op(60) | 154 << 3, [XT_SCALAR, XA_SCALAR, XB_SCALAR]).needs(P8).takes(Float);
}

impl Opcode {
    /// Whether this load or store can have `offset` as its displacement.
    #[inline]
    pub(super) fn takes_offset(self, offset: i32) -> bool {
        self.row().operands[1].holds(offset)
    }

    /// Whether this load or store takes its address from two registers.
    #[inline]
    pub(super) fn is_indexed(self) -> bool {
        self.row().operands.last() == Some(&RB)
    }

    /// The record form with the same operands, if the table has it. That of `addi` sets the carry too.
    pub(super) fn recording(self) -> Option<Opcode> {
        use Opcode::*;
        Some(match self {
            Addi => AddicDot,
            Add => AddDot,
            Subf => SubfDot,
            Neg => NegDot,
            And => AndDot,
            Andc => AndcDot,
            Or => OrDot,
            Xor => XorDot,
            Nor => NorDot,
            Extsb => ExtsbDot,
            Extsh => ExtshDot,
            Slw => SlwDot,
            Srw => SrwDot,
            Sraw => SrawDot,
            Srawi => SrawiDot,
            Rlwinm => RlwinmDot,
            Extsw => ExtswDot,
            Sradi => SradiDot,
            Rldicl => RldiclDot,
            Rldicr => RldicrDot,
            Rldic => RldicDot,
            _ => return None,
        })
    }
}
