//! The memory that LIR code sees.

use core::ptr;
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::lir::{Datum, Type};
use crate::target::{Endian, Target};

/// An access to memory that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryFault {
    /// A read at this address.
    #[error("invalid read at address {0:#x}")]
    Read(u64),
    /// A write at this address.
    #[error("invalid write at address {0:#x}")]
    Write(u64),
    /// A call or jump to this address.
    #[error("no code at address {0:#x}")]
    Execute(u64),
    /// An access that the CPU refused without saying where, as x86-64 does for an address that is not canonical.
    #[error("invalid access outside the address space")]
    Unaddressable,
}

/// Guest memory. Accesses need no alignment.
pub trait Memory {
    /// The target, which decides the word size and byte order.
    fn target(&self) -> Target;

    /// Fills `bytes` from `address` on.
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryFault>;

    /// Copies `bytes` to `address`.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault>;

    /// Reads a `ty` in the target's byte order.
    fn load(&self, address: u64, ty: Type) -> Result<Datum, MemoryFault> {
        let bytes = &mut [0; 16][..ty.bytes() as usize];
        self.read(address, bytes)?;
        Ok(decode_datum(self.target(), ty, bytes))
    }

    /// Writes `datum` in the target's byte order.
    fn store(&mut self, address: u64, datum: Datum) -> Result<(), MemoryFault> {
        let bytes = &mut [0; 16][..datum.ty().bytes() as usize];
        match self.target().endian() {
            Endian::Big => encode::<BigEndian>(datum, bytes),
            Endian::Little => encode::<LittleEndian>(datum, bytes),
        }
        self.write(address, bytes)
    }

    /// Reads 16 bits in the target's byte order.
    fn load_u16(&self, address: u64) -> Result<u16, MemoryFault> {
        let mut bytes = [0; 2];
        self.read(address, &mut bytes)?;
        Ok(match self.target().endian() {
            Endian::Big => BigEndian::read_u16(&bytes),
            Endian::Little => LittleEndian::read_u16(&bytes),
        })
    }

    /// Writes 16 bits in the target's byte order.
    fn store_u16(&mut self, address: u64, value: u16) -> Result<(), MemoryFault> {
        let mut bytes = [0; 2];
        match self.target().endian() {
            Endian::Big => BigEndian::write_u16(&mut bytes, value),
            Endian::Little => LittleEndian::write_u16(&mut bytes, value),
        }
        self.write(address, &bytes)
    }
}

/// The `ty` that `bytes` hold, in `target`'s byte order.
#[inline]
pub(crate) fn decode_datum(target: Target, ty: Type, bytes: &[u8]) -> Datum {
    match target.endian() {
        Endian::Big => decode::<BigEndian>(ty, bytes),
        Endian::Little => decode::<LittleEndian>(ty, bytes),
    }
}

fn decode<Order: ByteOrder>(ty: Type, bytes: &[u8]) -> Datum {
    match ty {
        Type::I32 | Type::F32 => Datum::from_bits(ty, Order::read_u32(bytes).into()),
        Type::I64 | Type::F64 => Datum::from_bits(ty, Order::read_u64(bytes).into()),
        Type::F32x4 => Datum::F32x4(core::array::from_fn(|lane| Order::read_f32(&bytes[4 * lane..]))),
        Type::V128 => Order::read_u128(bytes).into(),
    }
}

fn encode<Order: ByteOrder>(datum: Datum, bytes: &mut [u8]) {
    match datum {
        Datum::I32(_) | Datum::F32(_) => Order::write_u32(bytes, datum.bits() as u32),
        Datum::I64(_) | Datum::F64(_) => Order::write_u64(bytes, datum.bits() as u64),
        Datum::F32x4(lanes) => Order::write_f32_into(&lanes, bytes),
        Datum::V128(_) => Order::write_u128(bytes, datum.bits()),
    }
}

/// Copies `bytes` into code. An aligned instruction or pointer is one store, so a CPU that runs it sees all or none of it.
///
/// # Safety
/// `to` must be writable for that many bytes, and no reference may point there.
#[allow(unsafe_code, reason = "code memory is not Rust's")]
pub(crate) unsafe fn write_code(to: *mut u8, bytes: &[u8]) {
    // It matters only for the size of a word, which is a power of two.
    let is_aligned = to.addr() & bytes.len().wrapping_sub(1) == 0;
    // SAFETY: the caller's promise, and the words are aligned.
    unsafe {
        match (bytes.try_into(), bytes.try_into()) {
            (Ok(word), _) if is_aligned => {
                AtomicU32::from_ptr(to.cast()).store(u32::from_ne_bytes(word), Ordering::Release)
            }
            (_, Ok(word)) if is_aligned => {
                AtomicUsize::from_ptr(to.cast()).store(usize::from_ne_bytes(word), Ordering::Release);
            }
            _ => ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()),
        }
    }
}
