//! The one table of instructions.

use crate::target::Features;

const SSSE3: Features = Features::SSSE3;
const SSE41: Features = Features::SSE41;
const SSE42: Features = Features::SSE42;
const BMI: Features = Features::BMI;

/// Where an instruction's registers go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A ModRM byte names a register, and a register or memory.
    RegRm,
    /// A ModRM byte names a register or memory, and holds this further digit of the opcode.
    Rm(u8),
    /// Like `RegRm`, after a VEX prefix that names a third register, whose number is given as the immediate.
    Vex,
    /// The opcode's low bits name a register.
    InOpcode,
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prefix {
    None,
    Always(u8),
    /// The one that makes an SSE instruction work on a single, a double or four singles.
    OfType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Immediate {
    None,
    Bytes(u8),
    /// Four bytes, or one if that holds it, which adds 2 to the opcode.
    Shortest,
}

/// The operand that is one byte wide. Its register needs a REX prefix to be other than the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ByteOperand {
    None,
    Reg,
    Rm,
}

/// An instruction's part in conditions. One that changes the flags only in passing has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum FlagUse {
    #[default]
    None,
    Sets,
    Reads,
}

#[derive(Debug)]
pub(super) struct Row {
    pub prefix: Prefix,
    /// With its escape bytes: 0x0f, 0x0f38 or 0x0f3a.
    pub code: u32,
    pub form: Form,
    pub immediate: Immediate,
    pub byte_operand: ByteOperand,
    pub flags: FlagUse,
    pub needs: Features,
}

impl Row {
    const fn new(code: u32, form: Form) -> Row {
        Row {
            prefix: Prefix::None,
            code,
            form,
            immediate: Immediate::None,
            byte_operand: ByteOperand::None,
            flags: FlagUse::None,
            needs: Features::empty(),
        }
    }

    const fn prefix(self, byte: u8) -> Row {
        Row { prefix: Prefix::Always(byte), ..self }
    }

    const fn typed(self) -> Row {
        Row { prefix: Prefix::OfType, ..self }
    }

    const fn imm(self, bytes: u8) -> Row {
        Row { immediate: Immediate::Bytes(bytes), ..self }
    }

    const fn shortest_imm(self) -> Row {
        Row { immediate: Immediate::Shortest, ..self }
    }

    const fn flags(self, flags: FlagUse) -> Row {
        Row { flags, ..self }
    }

    const fn needs(self, needs: Features) -> Row {
        Row { needs, ..self }
    }

    const fn byte(self, byte_operand: ByteOperand) -> Row {
        Row { byte_operand, ..self }
    }
}

macro_rules! instructions {
    ($($name:ident($code:literal, $form:expr) $(.$fact:ident($($arg:expr)?))*;)*) => {
        /// An instruction without its operands or their type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode {
            $($name,)*
        }

        impl Opcode {
            pub(super) const ALL: &'static [Opcode] = &[$(Opcode::$name),*];

            pub(super) const fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }

            #[inline]
            pub(super) const fn row(self) -> &'static Row {
                use Form::*;
                const ROWS: &[Row] = &[$(Row::new($code, $form)$(.$fact($($arg)?))*),*];
                &ROWS[self as usize]
            }
        }
    };
}

instructions! {
    // Moves
    Mov(0x8b, RegRm);
    MovImm(0xb8, InOpcode).imm(4);
    MovImm64(0xb8, InOpcode).imm(8);
    Movsx8(0x0fbe, RegRm).byte(ByteOperand::Rm);
    Movzx8(0x0fb6, RegRm).byte(ByteOperand::Rm);
    Movsx16(0x0fbf, RegRm);
    Movzx16(0x0fb7, RegRm);
    Movsxd(0x63, RegRm);
    Store(0x89, RegRm);
    Store8(0x88, RegRm).byte(ByteOperand::Reg);
    Store16(0x89, RegRm).prefix(0x66);
    StoreImm(0xc7, Rm(0)).imm(4);
    StoreImm8(0xc6, Rm(0)).imm(1);
    StoreImm16(0xc7, Rm(0)).prefix(0x66).imm(2);
    Lea(0x8d, RegRm);
    Xchg(0x87, RegRm);
    Push(0x50, InOpcode);
    Pop(0x58, InOpcode);

    // Integer arithmetic
    Add(0x03, RegRm).flags(FlagUse::Sets);
    Or(0x0b, RegRm).flags(FlagUse::Sets);
    Adc(0x13, RegRm).flags(FlagUse::Reads);
    Sbb(0x1b, RegRm).flags(FlagUse::Reads);
    And(0x23, RegRm).flags(FlagUse::Sets);
    Sub(0x2b, RegRm).flags(FlagUse::Sets);
    Xor(0x33, RegRm).flags(FlagUse::Sets);
    Cmp(0x3b, RegRm).flags(FlagUse::Sets);
    Test(0x85, RegRm).flags(FlagUse::Sets);
    Imul(0x0faf, RegRm).flags(FlagUse::Sets);
    AddImm(0x81, Rm(0)).shortest_imm().flags(FlagUse::Sets);
    OrImm(0x81, Rm(1)).shortest_imm().flags(FlagUse::Sets);
    AdcImm(0x81, Rm(2)).shortest_imm().flags(FlagUse::Reads);
    SbbImm(0x81, Rm(3)).shortest_imm().flags(FlagUse::Reads);
    AndImm(0x81, Rm(4)).shortest_imm().flags(FlagUse::Sets);
    SubImm(0x81, Rm(5)).shortest_imm().flags(FlagUse::Sets);
    XorImm(0x81, Rm(6)).shortest_imm().flags(FlagUse::Sets);
    CmpImm(0x81, Rm(7)).shortest_imm().flags(FlagUse::Sets);
    TestImm(0xf7, Rm(0)).imm(4).flags(FlagUse::Sets);
    ImulImm(0x69, RegRm).shortest_imm().flags(FlagUse::Sets);
    Not(0xf7, Rm(2));
    Neg(0xf7, Rm(3));
    MulWide(0xf7, Rm(4));
    ImulWide(0xf7, Rm(5));
    Div(0xf7, Rm(6));
    Idiv(0xf7, Rm(7));
    Cdq(0x99, Bare);
    Rol(0xd3, Rm(0));
    Ror(0xd3, Rm(1));
    Shl(0xd3, Rm(4));
    Shr(0xd3, Rm(5));
    Sar(0xd3, Rm(7));
    RolImm(0xc1, Rm(0)).imm(1);
    RorImm(0xc1, Rm(1)).imm(1);
    ShlImm(0xc1, Rm(4)).imm(1);
    ShrImm(0xc1, Rm(5)).imm(1);
    SarImm(0xc1, Rm(7)).imm(1);
    Shld(0x0fa5, RegRm);
    Shrd(0x0fad, RegRm);
    ShldImm(0x0fa4, RegRm).imm(1);
    ShrdImm(0x0fac, RegRm).imm(1);
    Bsf(0x0fbc, RegRm).flags(FlagUse::Sets);
    Bsr(0x0fbd, RegRm).flags(FlagUse::Sets);
    Bswap(0x0fc8, InOpcode);

    // Atomic operations. `xchg` with memory needs no prefix.
    LockXadd(0x0fc1, RegRm).prefix(0xf0);
    LockCmpxchg(0x0fb1, RegRm).prefix(0xf0).flags(FlagUse::Sets);
    LockOrImm(0x81, Rm(1)).prefix(0xf0).shortest_imm();

    // These take a condition in the opcode's low four bits.
    Cmov(0x0f40, RegRm).flags(FlagUse::Reads);
    Set(0x0f90, Rm(0)).byte(ByteOperand::Rm).flags(FlagUse::Reads);
    JccShort(0x70, Bare).imm(1).flags(FlagUse::Reads);
    Jcc(0x0f80, Bare).imm(4).flags(FlagUse::Reads);

    // Control
    JmpShort(0xeb, Bare).imm(1);
    Jmp(0xe9, Bare).imm(4);
    JmpIndirect(0xff, Rm(4));
    Call(0xe8, Bare).imm(4);
    CallIndirect(0xff, Rm(2));
    Ret(0xc3, Bare);
    Ud2(0x0f0b, Bare);

    // SSE and SSE2
    LoadFloat(0x0f10, RegRm).typed();
    StoreFloat(0x0f11, RegRm).typed();
    Movaps(0x0f28, RegRm);
    MovToXmm(0x0f6e, RegRm).prefix(0x66);
    MovFromXmm(0x0f7e, RegRm).prefix(0x66);
    Movmskps(0x0f50, RegRm);
    Pshufd(0x0f70, RegRm).prefix(0x66).imm(1);
    Punpckldq(0x0f62, RegRm).prefix(0x66);
    AddFloat(0x0f58, RegRm).typed();
    MulFloat(0x0f59, RegRm).typed();
    SubFloat(0x0f5c, RegRm).typed();
    MinFloat(0x0f5d, RegRm).typed();
    DivFloat(0x0f5e, RegRm).typed();
    SqrtFloat(0x0f51, RegRm).typed();
    CmpFloat(0x0fc2, RegRm).typed().imm(1);
    Andps(0x0f54, RegRm);
    Orps(0x0f56, RegRm);
    Xorps(0x0f57, RegRm);
    Ucomiss(0x0f2e, RegRm).flags(FlagUse::Sets);
    Ucomisd(0x0f2e, RegRm).prefix(0x66).flags(FlagUse::Sets);
    Cvtsi2ss(0x0f2a, RegRm).prefix(0xf3);
    Cvtsi2sd(0x0f2a, RegRm).prefix(0xf2);
    Cvttss2si(0x0f2c, RegRm).prefix(0xf3);
    Cvttsd2si(0x0f2c, RegRm).prefix(0xf2);
    Cvtss2si(0x0f2d, RegRm).prefix(0xf3);
    Cvtsd2si(0x0f2d, RegRm).prefix(0xf2);
    CvtOtherFloat(0x0f5a, RegRm).typed();
    Ldmxcsr(0x0fae, Rm(2));
    Stmxcsr(0x0fae, Rm(3));

    // Vectors, with SSE2
    Andnps(0x0f55, RegRm);
    Cvtdq2ps(0x0f5b, RegRm);
    Cvtps2pd(0x0f5a, RegRm);
    Maxps(0x0f5f, RegRm);
    Shufps(0x0fc6, RegRm).imm(1);
    Addpd(0x0f58, RegRm).prefix(0x66);
    Mulpd(0x0f59, RegRm).prefix(0x66);
    Subpd(0x0f5c, RegRm).prefix(0x66);
    Minpd(0x0f5d, RegRm).prefix(0x66);
    Divpd(0x0f5e, RegRm).prefix(0x66);
    Maxpd(0x0f5f, RegRm).prefix(0x66);
    Sqrtpd(0x0f51, RegRm).prefix(0x66);
    Cvtpd2ps(0x0f5a, RegRm).prefix(0x66);
    Cvttpd2dq(0x0fe6, RegRm).prefix(0x66);
    Movmskpd(0x0f50, RegRm).prefix(0x66);
    Pmovmskb(0x0fd7, RegRm).prefix(0x66);
    Cmppd(0x0fc2, RegRm).prefix(0x66).imm(1);
    Pinsrw(0x0fc4, RegRm).prefix(0x66).imm(1);
    Pextrw(0x0fc5, RegRm).prefix(0x66).imm(1);
    Cvttps2dq(0x0f5b, RegRm).prefix(0xf3);
    Cvtdq2pd(0x0fe6, RegRm).prefix(0xf3);
    Pshufhw(0x0f70, RegRm).prefix(0xf3).imm(1);
    Pshuflw(0x0f70, RegRm).prefix(0xf2).imm(1);
    Pand(0x0fdb, RegRm).prefix(0x66);
    Pandn(0x0fdf, RegRm).prefix(0x66);
    Por(0x0feb, RegRm).prefix(0x66);
    Pxor(0x0fef, RegRm).prefix(0x66);
    Pcmpeqb(0x0f74, RegRm).prefix(0x66);
    Pcmpeqw(0x0f75, RegRm).prefix(0x66);
    Pcmpeqd(0x0f76, RegRm).prefix(0x66);
    Pcmpgtb(0x0f64, RegRm).prefix(0x66);
    Pcmpgtw(0x0f65, RegRm).prefix(0x66);
    Pcmpgtd(0x0f66, RegRm).prefix(0x66);
    Paddb(0x0ffc, RegRm).prefix(0x66);
    Paddw(0x0ffd, RegRm).prefix(0x66);
    Paddd(0x0ffe, RegRm).prefix(0x66);
    Paddq(0x0fd4, RegRm).prefix(0x66);
    Psubb(0x0ff8, RegRm).prefix(0x66);
    Psubw(0x0ff9, RegRm).prefix(0x66);
    Psubd(0x0ffa, RegRm).prefix(0x66);
    Psubq(0x0ffb, RegRm).prefix(0x66);
    Paddsb(0x0fec, RegRm).prefix(0x66);
    Paddsw(0x0fed, RegRm).prefix(0x66);
    Paddusb(0x0fdc, RegRm).prefix(0x66);
    Paddusw(0x0fdd, RegRm).prefix(0x66);
    Psubsb(0x0fe8, RegRm).prefix(0x66);
    Psubsw(0x0fe9, RegRm).prefix(0x66);
    Psubusb(0x0fd8, RegRm).prefix(0x66);
    Psubusw(0x0fd9, RegRm).prefix(0x66);
    Pminub(0x0fda, RegRm).prefix(0x66);
    Pminsw(0x0fea, RegRm).prefix(0x66);
    Pmaxub(0x0fde, RegRm).prefix(0x66);
    Pmaxsw(0x0fee, RegRm).prefix(0x66);
    Pavgb(0x0fe0, RegRm).prefix(0x66);
    Pavgw(0x0fe3, RegRm).prefix(0x66);
    Pmullw(0x0fd5, RegRm).prefix(0x66);
    Pmulhw(0x0fe5, RegRm).prefix(0x66);
    Pmulhuw(0x0fe4, RegRm).prefix(0x66);
    Pmuludq(0x0ff4, RegRm).prefix(0x66);
    Pmaddwd(0x0ff5, RegRm).prefix(0x66);
    Packsswb(0x0f63, RegRm).prefix(0x66);
    Packssdw(0x0f6b, RegRm).prefix(0x66);
    Packuswb(0x0f67, RegRm).prefix(0x66);
    Punpcklbw(0x0f60, RegRm).prefix(0x66);
    Punpcklwd(0x0f61, RegRm).prefix(0x66);
    Punpcklqdq(0x0f6c, RegRm).prefix(0x66);
    Punpckhbw(0x0f68, RegRm).prefix(0x66);
    Punpckhwd(0x0f69, RegRm).prefix(0x66);
    Punpckhdq(0x0f6a, RegRm).prefix(0x66);
    Punpckhqdq(0x0f6d, RegRm).prefix(0x66);
    Psllw(0x0ff1, RegRm).prefix(0x66);
    Pslld(0x0ff2, RegRm).prefix(0x66);
    Psllq(0x0ff3, RegRm).prefix(0x66);
    Psrlw(0x0fd1, RegRm).prefix(0x66);
    Psrld(0x0fd2, RegRm).prefix(0x66);
    Psrlq(0x0fd3, RegRm).prefix(0x66);
    Psraw(0x0fe1, RegRm).prefix(0x66);
    Psrad(0x0fe2, RegRm).prefix(0x66);
    PsllwImm(0x0f71, Rm(6)).prefix(0x66).imm(1);
    PslldImm(0x0f72, Rm(6)).prefix(0x66).imm(1);
    PsllqImm(0x0f73, Rm(6)).prefix(0x66).imm(1);
    PsrlwImm(0x0f71, Rm(2)).prefix(0x66).imm(1);
    PsrldImm(0x0f72, Rm(2)).prefix(0x66).imm(1);
    PsrlqImm(0x0f73, Rm(2)).prefix(0x66).imm(1);
    PsrawImm(0x0f71, Rm(4)).prefix(0x66).imm(1);
    PsradImm(0x0f72, Rm(4)).prefix(0x66).imm(1);
    PslldqImm(0x0f73, Rm(7)).prefix(0x66).imm(1);
    PsrldqImm(0x0f73, Rm(3)).prefix(0x66).imm(1);

    // Later extensions
    Pshufb(0x0f3800, RegRm).prefix(0x66).needs(SSSE3);
    Pmaddubsw(0x0f3804, RegRm).prefix(0x66).needs(SSSE3);
    Pmulhrsw(0x0f380b, RegRm).prefix(0x66).needs(SSSE3);
    Pabsb(0x0f381c, RegRm).prefix(0x66).needs(SSSE3);
    Pabsw(0x0f381d, RegRm).prefix(0x66).needs(SSSE3);
    Pabsd(0x0f381e, RegRm).prefix(0x66).needs(SSSE3);
    Palignr(0x0f3a0f, RegRm).prefix(0x66).imm(1).needs(SSSE3);
    Pmovsxbw(0x0f3820, RegRm).prefix(0x66).needs(SSE41);
    Pmovsxwd(0x0f3823, RegRm).prefix(0x66).needs(SSE41);
    Pmovsxdq(0x0f3825, RegRm).prefix(0x66).needs(SSE41);
    Pmovzxbw(0x0f3830, RegRm).prefix(0x66).needs(SSE41);
    Pmovzxwd(0x0f3833, RegRm).prefix(0x66).needs(SSE41);
    Pmovzxdq(0x0f3835, RegRm).prefix(0x66).needs(SSE41);
    Pmuldq(0x0f3828, RegRm).prefix(0x66).needs(SSE41);
    Pcmpeqq(0x0f3829, RegRm).prefix(0x66).needs(SSE41);
    Packusdw(0x0f382b, RegRm).prefix(0x66).needs(SSE41);
    Pminsb(0x0f3838, RegRm).prefix(0x66).needs(SSE41);
    Pminsd(0x0f3839, RegRm).prefix(0x66).needs(SSE41);
    Pminuw(0x0f383a, RegRm).prefix(0x66).needs(SSE41);
    Pminud(0x0f383b, RegRm).prefix(0x66).needs(SSE41);
    Pmaxsb(0x0f383c, RegRm).prefix(0x66).needs(SSE41);
    Pmaxsd(0x0f383d, RegRm).prefix(0x66).needs(SSE41);
    Pmaxuw(0x0f383e, RegRm).prefix(0x66).needs(SSE41);
    Pmaxud(0x0f383f, RegRm).prefix(0x66).needs(SSE41);
    Pmulld(0x0f3840, RegRm).prefix(0x66).needs(SSE41);
    Roundps(0x0f3a08, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Roundpd(0x0f3a09, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Roundss(0x0f3a0a, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Roundsd(0x0f3a0b, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pblendw(0x0f3a0e, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pextrb(0x0f3a14, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pextrd(0x0f3a16, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pinsrb(0x0f3a20, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Insertps(0x0f3a21, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pinsrd(0x0f3a22, RegRm).prefix(0x66).imm(1).needs(SSE41);
    Pcmpgtq(0x0f3837, RegRm).prefix(0x66).needs(SSE42);
    Popcnt(0x0fb8, RegRm).prefix(0xf3).needs(SSE42);
    Tzcnt(0x0fbc, RegRm).prefix(0xf3).needs(BMI);
    Lzcnt(0x0fbd, RegRm).prefix(0xf3).needs(BMI);
    Shlx(0x0f38f7, Vex).prefix(0x66).needs(BMI);
    Sarx(0x0f38f7, Vex).prefix(0xf3).needs(BMI);
    Shrx(0x0f38f7, Vex).prefix(0xf2).needs(BMI);

    // x87, which cdecl returns floating point in
    Fld32(0xd9, Rm(0));
    Fld64(0xdd, Rm(0));
    Fstp32(0xd9, Rm(3));
    Fstp64(0xdd, Rm(3));
}

impl Opcode {
    pub(super) fn is_in(self, features: Features) -> bool {
        features.contains(self.row().needs)
    }
}
