//! x86 and x86-64 under Unicorn.

use iced_x86::{Decoder, DecoderOptions, EncodingKind, Mnemonic};
use unicorn_engine::{Arch, Mode, RegisterX86 as Id, uc_error};

use super::{Guest, KNOWN_REGISTER};
use crate::lir::{Datum, Type};
use crate::machine::unicorn::{Hooked, Uc};
use crate::target::{Reg, RegClass, Target};

pub(super) struct X86 {
    pub wide: bool,
}

const NARROW: [Id; 8] = [Id::EAX, Id::ECX, Id::EDX, Id::EBX, Id::ESP, Id::EBP, Id::ESI, Id::EDI];
#[rustfmt::skip]
const WIDE: [Id; 16] = [
    Id::RAX, Id::RCX, Id::RDX, Id::RBX, Id::RSP, Id::RBP, Id::RSI, Id::RDI,
    Id::R8, Id::R9, Id::R10, Id::R11, Id::R12, Id::R13, Id::R14, Id::R15,
];

/// The upper half of a register that passes 32 bits is undefined, and code that counts on zero should fail here too.
const UNDEFINED_HALF: u64 = 0xdead_beef << 32;

impl X86 {
    fn id(&self, reg: Reg) -> i32 {
        match reg.class() {
            RegClass::Int if self.wide => WIDE[usize::from(reg.number())] as i32,
            RegClass::Int => NARROW[usize::from(reg.number())] as i32,
            RegClass::Float => Id::XMM0 as i32 + i32::from(reg.number()),
        }
    }

    fn returns_on_x87(&self, ty: Type) -> bool {
        !self.wide && matches!(ty, Type::F32 | Type::F64)
    }
}

impl Guest for X86 {
    fn open(&self, _: Target) -> Result<Uc, uc_error> {
        let mode = if self.wide { Mode::MODE_64 } else { Mode::MODE_32 };
        let mut uc = Uc::new_with_data(Arch::X86, mode, Hooked::default())?;
        // Unicorn starts these at zero. A process starts with exceptions masked, full precision and no x87 values.
        for (id, value) in [(Id::MXCSR, 0x1f80), (Id::FPCW, 0x037f), (Id::FPTAG, 0xffff)] {
            uc.reg_write(id, value)?;
        }
        Ok(uc)
    }

    fn length_if_harmless(&self, bytes: &[u8], target: Target) -> Option<u64> {
        let inst = Decoder::new(8 * target.word_bytes(), bytes, DecoderOptions::NONE).decode();
        // Unicorn fetches a byte of these twice, to tell them from VEX.
        let is_reread = matches!(inst.mnemonic(), Mnemonic::Lds | Mnemonic::Les);
        // It runs AVX wrongly, but not BMI2's shifts.
        let is_sound = inst.encoding() == EncodingKind::Legacy
            || matches!(inst.mnemonic(), Mnemonic::Shlx | Mnemonic::Shrx | Mnemonic::Sarx);
        let is_odd = inst.is_invalid() || inst.is_privileged() || !is_sound || is_reread;
        (!is_odd).then_some(inst.len() as u64)
    }

    fn pc(&self, uc: &Uc) -> u64 {
        uc.reg_read(if self.wide { Id::RIP } else { Id::EIP }).expect(KNOWN_REGISTER)
    }

    fn register(&self, uc: &Uc, reg: Reg, ty: Type) -> Datum {
        let bits = match reg.class() {
            RegClass::Int => uc.reg_read(self.id(reg)).expect(KNOWN_REGISTER).into(),
            RegClass::Float => read_long(uc, self.id(reg)),
        };
        Datum::from_bits(ty, bits)
    }

    fn set_register(&self, uc: &mut Uc, reg: Reg, datum: Datum) {
        match datum {
            Datum::I32(x) if self.wide => uc.reg_write(self.id(reg), UNDEFINED_HALF | u64::from(x as u32)),
            _ if reg.class() == RegClass::Int => uc.reg_write(self.id(reg), datum.bits() as u64),
            _ => uc.reg_write_long(self.id(reg), &datum.bits().to_le_bytes()),
        }
        .expect(KNOWN_REGISTER);
    }

    fn receive_result(&self, uc: &mut Uc, ty: Type) {
        if self.returns_on_x87(ty) {
            let x = pop_x87(uc).expect(KNOWN_REGISTER);
            self.set_register(uc, Reg::float(0), if ty == Type::F32 { Datum::F32(x as f32) } else { Datum::F64(x) });
        }
    }

    fn deliver_result(&self, uc: &mut Uc, ty: Type) {
        if self.returns_on_x87(ty) {
            let x = match self.register(uc, Reg::float(0), ty) {
                Datum::F32(x) => x.into(),
                datum => f64::from_bits(datum.bits() as u64),
            };
            push_x87(uc, x).expect(KNOWN_REGISTER);
        }
    }
}

fn read_long(uc: &Uc, id: i32) -> u128 {
    uc.reg_read_long(id).expect(KNOWN_REGISTER).iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// Where the status word has the number of the register that is st(0).
const TOP_SHIFT: u32 = 11;
/// A register's two bits of the tag word when it holds nothing.
const EMPTY: u64 = 3;

/// Moves the top of the x87 stack by `step`, and gives where it was.
fn move_top(uc: &mut Uc, step: i64) -> Result<u64, uc_error> {
    let status = uc.reg_read(Id::FPSW)?;
    let top = status >> TOP_SHIFT & 7;
    uc.reg_write(Id::FPSW, status & !(7 << TOP_SHIFT) | (top.wrapping_add_signed(step) & 7) << TOP_SHIFT)?;
    Ok(top)
}

fn push_x87(uc: &mut Uc, x: f64) -> Result<(), uc_error> {
    let top = (move_top(uc, -1)? + 7) % 8;
    uc.reg_write(Id::FPTAG, uc.reg_read(Id::FPTAG)? & !(EMPTY << (2 * top)))?;
    uc.reg_write_long(Id::ST0, &to_extended(x).to_le_bytes())
}

fn pop_x87(uc: &mut Uc) -> Result<f64, uc_error> {
    let x = from_extended(read_long(uc, Id::ST0 as i32));
    let top = move_top(uc, 1)?;
    uc.reg_write(Id::FPTAG, uc.reg_read(Id::FPTAG)? | EMPTY << (2 * top))?;
    Ok(x)
}

// The 80-bit format: a sign, 15 bits of exponent, and a 64-bit significand whose leading one is stored.
const BIAS: i32 = 0x3fff;
const NOT_FINITE: i32 = 0x7fff;

fn to_extended(x: f64) -> u128 {
    let (exponent, significand) = match libm::frexp(x.abs()) {
        _ if !x.is_finite() => (NOT_FINITE, 1 << 63 | x.to_bits() << 11),
        (0.0, _) => (0, 0),
        (fraction, exponent) => (exponent - 1 + BIAS, libm::scalbn(fraction, 64) as u64),
    };
    u128::from(x.is_sign_negative()) << 79 | (exponent as u128) << 64 | u128::from(significand)
}

fn from_extended(bits: u128) -> f64 {
    let (exponent, significand) = ((bits >> 64) as i32 & NOT_FINITE, bits as u64);
    let magnitude = match exponent {
        NOT_FINITE => f64::from_bits(f64::INFINITY.to_bits() | significand >> 11),
        _ => libm::scalbn(significand as f64, exponent - BIAS - 63),
    };
    if bits >> 79 == 0 { magnitude } else { -magnitude }
}
