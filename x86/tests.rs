//! Checks the encoder against iced-x86's decoder, and the patching of finished code.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::inst::{Cond, Inst, Mem, Operands, Rm, SP};
use super::table::Opcode;
use super::{decoder, isa};
use crate::codegen::code::RelocationKind;
use crate::codegen::isa::OutOfReach;
use crate::lir::Type;
use crate::target::{Features, Reg, Target};

/// An operand as the manual lists it. A size is in bytes, and `TYPED` stands for that of the type.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The `reg` operand as an integer register.
    R(u32),
    /// The `reg` operand as an SSE register.
    X,
    /// The `rm` operand as an integer register or memory.
    RM(u32),
    /// The `rm` operand as an SSE register or memory.
    XM(u32),
    /// The `rm` operand, which must be an integer register, an SSE register, or memory.
    OnlyR(u32),
    OnlyX,
    OnlyM(u32),
    /// The `rm` operand as an address that is not accessed.
    Address,
    Imm(u32),
    /// A byte that is not extended.
    Count,
    Relative(u32),
    Cl,
    /// The register that a VEX prefix names, whose number is the immediate.
    Third,
}

const TYPED: u32 = 0;
const WORD: u32 = u32::MAX;
const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

/// What each opcode should be: its types, its mnemonic and its operands. In a mnemonic, `*` is a condition, `#` is
/// SSE's suffix for the type, and `|` parts the names for the first type and the second. With none, it is the opcode's name.
#[rustfmt::skip]
fn manual(opcode: Opcode) -> (&'static [Type], &'static str, &'static [Kind]) {
    use {Kind::*, Opcode::*};
    const INTS: &[Type] = &[Type::I32, Type::I64];
    const FLOATS: &[Type] = &[Type::F32, Type::F64, Type::V128];
    const VECTOR: &[Type] = &[Type::V128];
    const NARROW: &[Type] = &[Type::I32];
    const WIDE: &[Type] = &[Type::I64];
    const R_RM: &[Kind] = &[R(TYPED), RM(TYPED)];
    const RM_R: &[Kind] = &[RM(TYPED), R(TYPED)];
    const RM_IMM: &[Kind] = &[RM(TYPED), Imm(4)];
    const RM_CL: &[Kind] = &[RM(TYPED), Cl];
    const RM_COUNT: &[Kind] = &[RM(TYPED), Count];
    const UNARY: &[Kind] = &[RM(TYPED)];
    const SSE: &[Kind] = &[X, XM(TYPED)];
    const PACKED: &[Kind] = &[X, XM(16)];
    match opcode {
        Mov => (INTS, "mov", R_RM),
        MovImm => (NARROW, "mov", &[OnlyR(4), Imm(4)]),
        MovImm64 => (WIDE, "mov", &[OnlyR(8), Imm(8)]),
        Movsx8 => (INTS, "movsx", &[R(TYPED), RM(1)]),
        Movzx8 => (INTS, "movzx", &[R(TYPED), RM(1)]),
        Movsx16 => (INTS, "movsx", &[R(TYPED), RM(2)]),
        Movzx16 => (INTS, "movzx", &[R(TYPED), RM(2)]),
        Movsxd => (WIDE, "movsxd", &[R(8), RM(4)]),
        Store => (INTS, "mov", RM_R),
        Store8 => (NARROW, "mov", &[OnlyM(1), R(1)]),
        Store16 => (NARROW, "mov", &[OnlyM(2), R(2)]),
        StoreImm => (INTS, "mov", RM_IMM),
        StoreImm8 => (NARROW, "mov", &[OnlyM(1), Imm(1)]),
        StoreImm16 => (NARROW, "mov", &[OnlyM(2), Imm(2)]),
        Lea => (INTS, "lea", &[R(TYPED), Address]),
        Xchg => (INTS, "xchg", RM_R),
        Push => (NARROW, "push", &[OnlyR(WORD)]),
        Pop => (NARROW, "pop", &[OnlyR(WORD)]),
        Add => (INTS, "add", R_RM),
        Or => (INTS, "or", R_RM),
        Adc => (INTS, "adc", R_RM),
        Sbb => (INTS, "sbb", R_RM),
        And => (INTS, "and", R_RM),
        Sub => (INTS, "sub", R_RM),
        Xor => (INTS, "xor", R_RM),
        Cmp => (INTS, "cmp", R_RM),
        Test => (INTS, "test", RM_R),
        Imul => (INTS, "imul", R_RM),
        AddImm => (INTS, "add", RM_IMM),
        OrImm => (INTS, "or", RM_IMM),
        AdcImm => (INTS, "adc", RM_IMM),
        SbbImm => (INTS, "sbb", RM_IMM),
        AndImm => (INTS, "and", RM_IMM),
        SubImm => (INTS, "sub", RM_IMM),
        XorImm => (INTS, "xor", RM_IMM),
        CmpImm => (INTS, "cmp", RM_IMM),
        TestImm => (INTS, "test", RM_IMM),
        ImulImm => (INTS, "imul", &[R(TYPED), RM(TYPED), Imm(4)]),
        Not => (INTS, "not", UNARY),
        Neg => (INTS, "neg", UNARY),
        MulWide => (INTS, "mul", UNARY),
        ImulWide => (INTS, "imul", UNARY),
        Div => (INTS, "div", UNARY),
        Idiv => (INTS, "idiv", UNARY),
        Cdq => (INTS, "cdq|cqo", &[]),
        Rol => (INTS, "rol", RM_CL),
        Ror => (INTS, "ror", RM_CL),
        Shl => (INTS, "shl", RM_CL),
        Shr => (INTS, "shr", RM_CL),
        Sar => (INTS, "sar", RM_CL),
        RolImm => (INTS, "rol", RM_COUNT),
        RorImm => (INTS, "ror", RM_COUNT),
        ShlImm => (INTS, "shl", RM_COUNT),
        ShrImm => (INTS, "shr", RM_COUNT),
        SarImm => (INTS, "sar", RM_COUNT),
        Shld => (INTS, "shld", &[RM(TYPED), R(TYPED), Cl]),
        Shrd => (INTS, "shrd", &[RM(TYPED), R(TYPED), Cl]),
        ShldImm => (INTS, "shld", &[RM(TYPED), R(TYPED), Count]),
        ShrdImm => (INTS, "shrd", &[RM(TYPED), R(TYPED), Count]),
        Bsf => (INTS, "bsf", R_RM),
        Bsr => (INTS, "bsr", R_RM),
        Bswap => (INTS, "bswap", &[OnlyR(TYPED)]),
        LockXadd => (INTS, "xadd", &[OnlyM(TYPED), R(TYPED)]),
        LockCmpxchg => (INTS, "cmpxchg", &[OnlyM(TYPED), R(TYPED)]),
        LockOrImm => (INTS, "or", &[OnlyM(TYPED), Imm(4)]),
        Cmov => (INTS, "cmov*", R_RM),
        Set => (NARROW, "set*", &[RM(1)]),
        JccShort => (NARROW, "j*", &[Relative(1)]),
        Jcc => (NARROW, "j*", &[Relative(4)]),
        JmpShort => (NARROW, "jmp", &[Relative(1)]),
        Jmp => (NARROW, "jmp", &[Relative(4)]),
        JmpIndirect => (NARROW, "jmp", &[RM(WORD)]),
        Call => (NARROW, "call", &[Relative(4)]),
        CallIndirect => (NARROW, "call", &[RM(WORD)]),
        Ret => (NARROW, "ret", &[]),
        Ud2 => (NARROW, "ud2", &[]),
        LoadFloat => (FLOATS, "movss|movsd|movups", SSE),
        StoreFloat => (FLOATS, "movss|movsd|movups", &[XM(TYPED), X]),
        Movaps => (FLOATS, "movaps", PACKED),
        MovToXmm => (INTS, "movd|movq", &[X, RM(TYPED)]),
        MovFromXmm => (INTS, "movd|movq", &[RM(TYPED), X]),
        Movmskps => (NARROW, "movmskps", &[R(4), OnlyX]),
        Pshufd => (FLOATS, "pshufd", &[X, XM(16), Count]),
        Punpckldq => (FLOATS, "punpckldq", PACKED),
        AddFloat => (FLOATS, "add#", SSE),
        MulFloat => (FLOATS, "mul#", SSE),
        SubFloat => (FLOATS, "sub#", SSE),
        MinFloat => (FLOATS, "min#", SSE),
        DivFloat => (FLOATS, "div#", SSE),
        SqrtFloat => (FLOATS, "sqrt#", SSE),
        CmpFloat => (FLOATS, "cmp#", &[X, XM(TYPED), Count]),
        Andps => (FLOATS, "andps", PACKED),
        Orps => (FLOATS, "orps", PACKED),
        Xorps => (FLOATS, "xorps", PACKED),
        Ucomiss => (&[Type::F32], "ucomiss", SSE),
        Ucomisd => (&[Type::F64], "ucomisd", SSE),
        Cvtsi2ss => (INTS, "cvtsi2ss", &[X, RM(TYPED)]),
        Cvtsi2sd => (INTS, "cvtsi2sd", &[X, RM(TYPED)]),
        Cvttss2si => (INTS, "cvttss2si", &[R(TYPED), XM(4)]),
        Cvttsd2si => (INTS, "cvttsd2si", &[R(TYPED), XM(8)]),
        CvtOtherFloat => (&[Type::F32, Type::F64], "cvtss2sd|cvtsd2ss", SSE),
        Cvtss2si => (INTS, "cvtss2si", &[R(TYPED), XM(4)]),
        Cvtsd2si => (INTS, "cvtsd2si", &[R(TYPED), XM(8)]),
        Ldmxcsr => (NARROW, "ldmxcsr", &[OnlyM(4)]),
        Stmxcsr => (NARROW, "stmxcsr", &[OnlyM(4)]),
        Fld32 => (&[Type::F32], "fld", &[OnlyM(4)]),
        Fld64 => (&[Type::F64], "fld", &[OnlyM(8)]),
        Fstp32 => (&[Type::F32], "fstp", &[OnlyM(4)]),
        Fstp64 => (&[Type::F64], "fstp", &[OnlyM(8)]),
        Popcnt | Tzcnt | Lzcnt => (INTS, "", R_RM),
        Shlx | Sarx | Shrx => (INTS, "", &[R(TYPED), RM(TYPED), Third]),
        Movmskpd | Pmovmskb => (NARROW, "", &[R(4), OnlyX]),
        Pextrw => (NARROW, "", &[R(4), OnlyX, Count]),
        Pextrb => (NARROW, "", &[OnlyR(4), X, Count]),
        Pextrd => (INTS, "pextrd|pextrq", &[RM(TYPED), X, Count]),
        Pinsrb | Pinsrw => (NARROW, "", &[X, OnlyR(4), Count]),
        Pinsrd => (INTS, "pinsrd|pinsrq", &[X, RM(TYPED), Count]),
        Roundss | Insertps => (VECTOR, "", &[X, XM(4), Count]),
        Roundsd => (VECTOR, "", &[X, XM(8), Count]),
        Shufps | Cmppd | Pshufhw | Pshuflw | Palignr | Roundps | Roundpd | Pblendw => (VECTOR, "", &[X, XM(16), Count]),
        PsllwImm | PslldImm | PsllqImm | PsrlwImm | PsrldImm | PsrlqImm | PsrawImm | PsradImm | PslldqImm | PsrldqImm => (VECTOR, "", &[OnlyX, Count]),
        Cvtps2pd | Cvtdq2pd | Pmovsxbw | Pmovsxwd | Pmovsxdq | Pmovzxbw | Pmovzxwd | Pmovzxdq => (VECTOR, "", &[X, XM(8)]),
        _ => (VECTOR, "", PACKED),
    }
}

/// An operand, as it was meant or as it was decoded.
#[derive(Debug, PartialEq)]
enum Operand {
    Register(Register),
    Memory { base: Register, index: Option<(Register, u32)>, offset: i32, size: u32 },
    Number(i64),
}

fn integer(reg: Reg, size: u32) -> Register {
    let number = u32::from(reg.number());
    match size {
        1 if number < 4 => Register::AL + number,
        1 => Register::SPL + (number - 4),
        2 => Register::AX + number,
        4 => Register::EAX + number,
        _ => Register::RAX + number,
    }
}

fn signed(value: i64, size: u32) -> i64 {
    value << (64 - 8 * size) >> (64 - 8 * size)
}

/// `None` if the instruction cannot take these operands.
fn meant(kind: Kind, operands: &Operands, word: u32) -> Option<Operand> {
    let bytes = |size| match size {
        TYPED => operands.ty.bytes(),
        WORD => word,
        _ => size,
    };
    let int = |reg: Reg, size| {
        (size != 1 || word == 8 || reg.number() < 4).then(|| Operand::Register(integer(reg, bytes(size))))
    };
    let sse = |reg: Reg| Some(Operand::Register(Register::XMM0 + u32::from(reg.number())));
    let memory = |Mem { base, index, offset }, size| {
        let implied = if word == 8 && index.is_none() { Register::RIP } else { Register::None };
        let index = index.map(|(index, shift)| (integer(index, word), 1 << shift));
        Some(Operand::Memory { base: base.map_or(implied, |base| integer(base, word)), index, offset, size })
    };
    match (kind, operands.rm) {
        (Kind::R(size), _) => int(operands.reg, size),
        (Kind::X, _) => sse(operands.reg),
        (Kind::RM(size) | Kind::OnlyR(size), Rm::Reg(reg)) => int(reg, size),
        (Kind::XM(_) | Kind::OnlyX, Rm::Reg(reg)) => sse(reg),
        (Kind::RM(size) | Kind::XM(size) | Kind::OnlyM(size), Rm::Mem(mem)) => memory(mem, bytes(size)),
        (Kind::Address, Rm::Mem(mem)) => memory(mem, 0),
        (Kind::Imm(size) | Kind::Relative(size), _) => {
            (signed(operands.imm, size) == operands.imm).then_some(Operand::Number(operands.imm))
        }
        (Kind::Count, _) => u8::try_from(operands.imm).ok().map(|count| Operand::Number((count as i8).into())),
        (Kind::Third, _) => int(Reg::int(u8::try_from(operands.imm).ok().filter(|&n| n < 2 * word as u8)?), TYPED),
        (Kind::Cl, _) => Some(Operand::Register(Register::CL)),
        _ => None,
    }
}

fn decoded(inst: &Instruction, index: u32) -> Operand {
    match inst.op_kind(index) {
        OpKind::Register => Operand::Register(inst.op_register(index)),
        OpKind::Memory => {
            let (base, index) = (inst.memory_base(), inst.memory_index());
            let origin = if base == Register::RIP { inst.next_ip32() } else { 0 };
            Operand::Memory {
                base,
                index: (index != Register::None).then(|| (index, inst.memory_index_scale())),
                offset: inst.memory_displacement32().wrapping_sub(origin) as i32,
                size: inst.memory_size().size() as u32,
            }
        }
        OpKind::NearBranch32 | OpKind::NearBranch64 => {
            Operand::Number(signed(inst.near_branch_target().wrapping_sub(inst.next_ip()) as i64, 4))
        }
        OpKind::Immediate8 => Operand::Number(signed(inst.immediate(index) as i64, 1)),
        OpKind::Immediate16 => Operand::Number(signed(inst.immediate(index) as i64, 2)),
        OpKind::Immediate32 => Operand::Number(signed(inst.immediate(index) as i64, 4)),
        _ => Operand::Number(inst.immediate(index) as i64),
    }
}

/// Every addressing mode, every pair of registers, and every edge immediate under every condition.
fn operand_cases(word: u32) -> Vec<Operands> {
    let regs = || (0..2 * word as u8).map(Reg::int);
    let scaled = regs().filter(|&reg| reg != SP).flat_map(|reg| (0..4).map(move |shift| Some((reg, shift))));
    let mut cases = Vec::new();
    for index in scaled.chain([None]) {
        for base in regs().map(Some).chain([None]) {
            for offset in [0, 127, 128, -128, -129, i32::MIN, i32::MAX] {
                let reg = Reg::int((cases.len() % regs().len()) as u8);
                cases.push(Operands { reg, rm: Rm::Mem(Mem { base, index, offset }), imm: 1, ..Operands::NONE });
            }
        }
    }
    for (reg, other) in regs().flat_map(|reg| regs().map(move |other| (reg, other))) {
        cases.extend([Rm::Reg(other), Rm::Mem(Mem::at(other, 0))].map(|rm| Operands { reg, rm, ..Operands::NONE }));
    }
    let powers = [0, 5, 6, 7, 8, 15, 31, 32, 63].map(|bits| 1_i64 << bits);
    for imm in powers.into_iter().flat_map(|power| [power.wrapping_sub(1), power]).flat_map(|imm| [imm, !imm]) {
        for rm in [Rm::None, Rm::Reg(Reg::int(3)), Rm::Mem(Mem::default()), Rm::Mem(Mem::at(SP, 300))] {
            cases.extend((0..16).map(|cond| Operands { rm, imm, cond: Cond(cond), ..Operands::NONE }));
        }
    }
    cases
}

/// Ours for a feature that the manual says an instruction needs.
fn extension(feature: &CpuidFeature) -> Features {
    match feature {
        CpuidFeature::SSSE3 => Features::SSSE3,
        CpuidFeature::SSE4_1 => Features::SSE41,
        CpuidFeature::SSE4_2 | CpuidFeature::POPCNT => Features::SSE42,
        CpuidFeature::BMI1 | CpuidFeature::BMI2 | CpuidFeature::LZCNT => Features::BMI,
        _ => Features::empty(),
    }
}

/// Checks each of `cases` that `opcode` can take with its type number `variant`, and gives how many that was.
fn check(opcode: Opcode, variant: usize, word: u32, cases: &[Operands]) -> usize {
    let (types, names, kinds) = manual(opcode);
    let (ty, name) = (types[variant], names.split('|').nth(variant).unwrap_or(names));
    let name = if name.is_empty() { opcode.name().trim_end_matches("Imm").to_lowercase() } else { name.into() };
    let name = name.replace('#', ["ss", "sd", "ps"][variant]);
    let mnemonics = CONDITIONS.map(|condition| name.replace('*', condition));
    let has_rm = !matches!(kinds, [] | [Kind::Relative(_)]);
    let mut checked = 0;
    for case in cases.iter().filter(|case| (case.cond.0 == 0 || name.contains('*')) && has_rm == (case.rm != Rm::None))
    {
        let operands = Operands { ty, ..*case };
        let Some(expected): Option<Vec<_>> = kinds.iter().map(|&kind| meant(kind, &operands, word)).collect() else {
            continue;
        };
        let inst = Inst::new(opcode, operands);
        let seen = Decoder::with_ip(8 * word, inst.bytes(), 0x1000, DecoderOptions::NONE).decode();
        let found: Vec<_> = (0..seen.op_count()).map(|index| decoded(&seen, index)).collect();
        assert_eq!(
            (&format!("{:?}", seen.mnemonic()).to_lowercase(), found, seen.len()),
            (&mnemonics[usize::from(case.cond.0)], expected, inst.bytes().len()),
            "{opcode:?} {operands:?} gave {:02x?} for words of {word} bytes",
            inst.bytes()
        );
        assert_eq!(opcode.row().needs, seen.cpuid_features().iter().map(extension).collect(), "{opcode:?}");
        checked += 1;
    }
    checked
}

#[test]
fn every_form_decodes_as_it_was_meant() {
    for word in [4, 8] {
        let cases = operand_cases(word);
        for &opcode in Opcode::ALL {
            for (variant, _) in manual(opcode).0.iter().enumerate().filter(|&(_, &ty)| word == 8 || ty != Type::I64) {
                assert!(check(opcode, variant, word, &cases) > 0, "no case fits {opcode:?}");
            }
        }
    }
}

/// The lengths are those that GNU as gives.
#[test]
fn offsets_and_immediates_take_no_more_room_than_they_need() {
    let len = |opcode, rm, imm| Inst::new(opcode, Operands { rm, imm, ..Operands::NONE }).bytes().len();
    let at = |number, offset| len(Opcode::Mov, Rm::Mem(Mem::at(Reg::int(number), offset)), 0);
    assert_eq!([0, 127, -128, 128, -129].map(|offset| at(1, offset)), [2, 3, 3, 6, 6]);
    assert_eq!([4, 5, 8, 12, 13].map(|base| at(base, 0)), [3, 3, 3, 4, 4]);
    assert_eq!([127, -128, 128, -129].map(|imm| len(Opcode::AddImm, Rm::Reg(Reg::int(1)), imm)), [3, 3, 6, 6]);
}

fn listing(target: Target, bytes: &[u8], address: u64) -> Vec<String> {
    let (mut texts, mut offset) = (Vec::new(), 0);
    while offset < bytes.len() {
        let instruction = decoder(target).disassemble(&bytes[offset..], address + offset as u64);
        offset += instruction.len as usize;
        texts.push(instruction.text);
    }
    texts
}

#[test]
fn a_call_reaches_two_gibibytes_or_all_of_a_32_bit_space() {
    let call = |target, address: u64, symbol| {
        let mut bytes = [0xe8, 0, 0, 0, 0];
        isa(target).relocate(RelocationKind::Branch, &mut bytes[1..], address + 1, symbol)?;
        Ok(decoder(target).disassemble(&bytes, address).target)
    };
    let (address, end) = (1 << 40, (1 << 40) + 5);
    for (near, far) in [(end + (1 << 31) - 1, end + (1 << 31)), (end - (1 << 31), end - (1 << 31) - 1)] {
        assert_eq!([near, far].map(|symbol| call(Target::X86_64, address, symbol)), [Ok(Some(near)), Err(OutOfReach)]);
    }
    for (address, symbol) in [(0x10, 0xffff_fff0), (0xffff_fff0, 0x10)] {
        assert_eq!(call(Target::X86, address, symbol), Ok(Some(symbol)));
    }
    assert_eq!(call(Target::X86, 0, 1 << 32), Err(OutOfReach));
}

#[test]
fn a_veneer_jumps_through_its_cell() {
    for (target, expected) in [
        (Target::X86, ["mov ecx,0x1040", "jmp dword ptr [ecx]", "int3"]),
        (Target::X86_64, ["lea r11,[rip+0x39]", "jmp qword ptr [r11]", "int3"]),
    ] {
        let mut bytes = vec![0; isa(target).veneer_len() as usize];
        isa(target).write_veneer(&mut bytes, 0x1000, 0x1040).unwrap();
        assert_eq!(listing(target, &bytes, 0x1000)[..3], expected);
    }
}

#[test]
fn bytes_that_are_no_instruction_are_listed_as_data() {
    assert_eq!(listing(Target::X86_64, &[0x06, 0xc3, 0xe8], 0), [".byte 0x06", "ret", ".byte 0xe8"]);
}
