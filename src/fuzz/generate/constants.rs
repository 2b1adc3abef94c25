//! Constants, most of them at the edge of something.

use alloc::format;
use alloc::string::String;

use super::{Generator, Name};
use crate::lir::Type;

/// The limits of immediate fields and of the narrower types.
const LIMITS: &[i64] = &[0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
const HALVES: &[i64] = &[0, 0, 1, 0x7fff, 0x8000, 0x8000, 0xffff, 0x00ff, 0xff00];
const DOUBLES: &[f64] = &[
    0.5,
    0.499_999_999_999_999_94,
    1.0,
    1.5,
    2.0,
    2.5,
    0.1,
    2_147_483_647.5,
    4_294_967_295.5,
    16_777_217.0,
    5e-324,
    1e-45,
    f32::MIN_POSITIVE as f64,
    f32::MAX as f64,
    f64::MIN_POSITIVE,
    f64::MAX,
];

/// The low bits of `x` that `ty` holds, sign-extended.
pub(super) fn wrap(ty: Type, x: i64) -> i64 {
    if ty == Type::I32 { (x as i32).into() } else { x }
}

impl Generator<'_> {
    pub(super) fn edge_integer(&mut self, ty: Type) -> i64 {
        let near = self.pick(&[0, 0, 0, 1, -1]);
        let x = match self.rng.u8(..10) {
            0 => self.rng.i64(-2..=2),
            1 | 2 => self.rng.i64(..).rem_euclid(70),
            3 | 4 => self.pick(LIMITS) + near,
            5 => (1_i64 << self.rng.u32(..ty.bits())).wrapping_add(near),
            6 => (0..4).fold(0, |bits, _| bits << 16 | self.pick(HALVES)),
            7 => (1_i64 << (ty.bits() - 1)).wrapping_add(near),
            8 => self.mask(ty),
            _ => self.rng.i64(..) >> self.pick(&[0, 0, 32, 48]),
        };
        wrap(ty, if self.one_in(4) { x.wrapping_neg() } else { x })
    }

    /// A run of ones, which may wrap round.
    pub(super) fn mask(&mut self, ty: Type) -> i64 {
        let ones = u64::MAX >> (63 - self.rng.u32(..ty.bits()));
        let turn = if self.rng.bool() { 0 } else { self.rng.u32(..ty.bits()) };
        if ty == Type::I32 { (ones as i32).rotate_left(turn).into() } else { ones.rotate_left(turn) as i64 }
    }

    pub(super) fn any_integer(&mut self, ty: Type) -> i64 {
        if self.one_in(3) {
            let palette = self.palette;
            return wrap(ty, self.pick(&palette).wrapping_add(self.pick(&[0, 0, 1, -1])));
        }
        self.edge_integer(ty)
    }

    pub(super) fn any_float(&mut self, ty: Type) -> f64 {
        let x = match self.rng.u8(..9) {
            0 | 1 => self.pick(&[0.0, 0.0, 0.0, f64::INFINITY, f64::NAN]),
            2 | 3 => self.pick(DOUBLES),
            4 => {
                // Where conversions and rounding change their ways, and the numbers on either side.
                let power = (1_u128 << self.pick(&[22, 23, 24, 31, 31, 32, 51, 52, 53, 63, 64])) as f64;
                let step = self.rng.i64(-1..=1) << if ty == Type::F64 { 0 } else { 29 };
                f64::from_bits(power.to_bits().wrapping_add_signed(step))
            }
            5 => f64::from(self.rng.i32(..).rem_euclid(40)) / 4.0,
            6 => self.any_integer(Type::I64) as f64,
            _ => self.rng.f64() * self.pick(&[1.0, 100.0, 1e10]),
        };
        if self.one_in(3) { -x } else { x }
    }

    pub(super) fn integer(&mut self, ty: Type, x: i64) -> Name {
        def!(self, "imm{} {}", self.suffix(ty), wrap(ty, x))
    }

    pub(super) fn float(&mut self, ty: Type, x: f64) -> Name {
        match ty {
            Type::F32x4 => def!(self, "immf4 {0} {0} {0} {0}", single(x)),
            Type::V128 => self.vector(x.to_bits().into()),
            Type::F32 => def!(self, "immf {}", single(x)),
            _ if x.is_finite() => def!(self, "immd {x:?}"),
            _ => {
                let narrow = self.float(Type::F32, x);
                def!(self, "f2d {narrow}")
            }
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Name {
        let name = match ty {
            Type::I32 | Type::I64 => {
                let x = self.any_integer(ty);
                self.integer(ty, x)
            }
            Type::V128 => self.any_vector(),
            Type::F32x4 => def!(self, "immf4 {}", [(); 4].map(|()| single(self.any_float(ty))).join(" ")),
            _ => {
                let x = self.any_float(ty);
                self.float(ty, x)
            }
        };
        self.program.data.insert(name, ty);
        name
    }
}

fn single(x: f64) -> String {
    if x.is_nan() { "nan".into() } else { format!("{:?}", x as f32) }
}
